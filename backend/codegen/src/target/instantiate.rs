//! Turns a step of a tile into an instruction.

use connex_ir::Location;
use smallvec::SmallVec;

use super::Target;
use super::matcher::MAX_HOLES;
use super::tile::{Source, Step};
use crate::code::{Arg, Cells, Constraint, Guard, Inst, Known, Opcode, Reg};

/// What a hole stands for.
#[derive(Clone, Copy, Debug, Default)]
pub enum Filled {
    #[default]
    Nothing,
    Reg(Reg),
    Known(Known),
    Guard(Guard),
}

/// The holes and temporaries of one use of a tile.
#[derive(Clone, Debug, Default)]
pub struct Filling {
    pub holes: [Filled; MAX_HOLES],
    pub temporaries: SmallVec<[Reg; 4]>,
}

impl Target<'_> {
    pub fn instantiate(&self, step: &Step, filling: &Filling, location: Location) -> Inst {
        let mut inst = Inst::new(step.opcode, &[], location);
        let written = match step.opcode {
            Opcode::Machine(id) => self.traits_of(id).written,
            _ => 1,
        };
        for (position, source) in step.sources.iter().enumerate() {
            inst.args.push(match self.argument(source, filling) {
                Arg::Use(reg, _) if written >> position & 1 == 1 => Arg::write(reg),
                other => other,
            });
        }
        if let Some(source) = &step.tied {
            let position = written.trailing_zeros() as usize;
            let result = inst.args[position].reg().expect("a result is a register");
            inst.args[position] = Arg::Def(result, Constraint::Tied(inst.args.len() as u8));
            inst.args.push(self.argument(source, filling));
        }
        if let Some(Filled::Guard(guard)) = step.guard.map(|hole| filling.holes[usize::from(hole)])
        {
            inst.cells = Cells::Only(guard);
        }
        inst
    }

    fn argument(&self, source: &Source, filling: &Filling) -> Arg {
        let hole = |hole: u8| match filling.holes[usize::from(hole)] {
            Filled::Reg(reg) => Arg::read(reg),
            Filled::Known(known) => known.into(),
            Filled::Nothing | Filled::Guard(_) => Arg::Number(0),
        };
        match *source {
            Source::Hole(number) => hole(number),
            Source::Temporary(number) => Arg::read(filling.temporaries[usize::from(number)]),
            Source::Register(register) => Arg::read(register),
            Source::Number(number) => Arg::Number(number),
            Source::Computed(ref expr) => {
                let numbers = filling.holes.map(|filled| match filled {
                    Filled::Known(Known::Number(number)) => number as u32,
                    _ => 0,
                });
                Arg::Number(expr.evaluate_with(&numbers).unwrap_or_default() as i32)
            }
            Source::Relocated(relocation, number) => match hole(number) {
                Arg::Address(base, offset, _) => Arg::Address(base, offset, Some(relocation)),
                Arg::Number(number) => {
                    Arg::Number(self.machine[relocation].operand(number as u32) as i32)
                }
                other => other,
            },
        }
    }
}
