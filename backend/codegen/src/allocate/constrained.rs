//! Instructions that want their operands in certain registers, or overwrite some: calls, returns and
//! inline assembly. Everything that must move for one of them moves at once.

use connex_isa::Register;
use smallvec::SmallVec;

use super::Allocator;
use super::moves::{Move, Place};
use super::needs::DEAD;
use super::registers::{Bits, Held, bit, members};
use crate::Error;
use crate::code::{Arg, Constraint, Inst, Opcode, Reg};

/// The register in which each operand is to be.
type Wanted = SmallVec<[(Register, Reg); 8]>;

fn registers_of(wanted: &Wanted) -> Bits {
    wanted
        .iter()
        .fold(0, |bits, &(register, _)| bits | bit(register))
}

/// The registers that an instruction writes whatever the allocator decides.
pub fn claimed(inst: &Inst) -> Bits {
    let registers = inst.args.iter().filter_map(|arg| match *arg {
        Arg::Def(_, Constraint::Fixed(register)) => Some(register),
        Arg::Def(reg, _) => reg.physical(),
        _ => None,
    });
    registers.fold(0, |bits, register| bits | bit(register))
}

impl Allocator<'_> {
    /// Puts the operands in place and the surviving values out of harm's way; gives the operands' registers.
    pub(super) fn arrange(&mut self, inst: &mut Inst, after: &[(Reg, u32)]) -> Result<Bits, Error> {
        let overwritten = self.job.target.overwritten_by(inst) | claimed(inst);
        let mut wanted = self.fixed_operands(inst)?;
        self.free_operands(inst, overwritten, &mut wanted)?;
        let source = |value: Reg| {
            self.registers
                .of(value)
                .map_or(Place::Home(value), Place::Register)
        };
        let bring = |&(register, value): &(Register, Reg)| Move {
            to: Place::Register(register),
            from: source(value),
            value,
        };
        let mut moves: Vec<Move> = wanted.iter().map(bring).collect();
        let (before, inputs) = (self.registers.occupied, registers_of(&wanted));
        for &(value, next) in after {
            self.next_use[value] = next;
        }
        self.evacuate(overwritten, inputs, &wanted, &mut moves);
        self.resolve(moves, before | inputs | self.registers.occupied);
        Ok(inputs)
    }

    fn fixed_operands(&self, inst: &mut Inst) -> Result<Wanted, Error> {
        let mut wanted = Wanted::new();
        for arg in &mut inst.args {
            let Arg::Use(value, Constraint::Fixed(register)) = *arg else {
                continue;
            };
            match wanted.iter().find(|&&(other, _)| other == register) {
                None => wanted.push((register, value)),
                Some(&(_, held)) if held == value => {}
                Some(_) => {
                    return Err(Error::new(
                        self.location,
                        "two operands need the same register",
                    ));
                }
            }
            *arg = Arg::read(register);
        }
        Ok(wanted)
    }

    fn free_operands(
        &mut self,
        inst: &mut Inst,
        overwritten: Bits,
        wanted: &mut Wanted,
    ) -> Result<(), Error> {
        let target = self.job.target;
        // The text of an `asm` may overwrite a register before it reads its operands.
        let is_asm = matches!(inst.opcode, Opcode::Asm(_));
        for position in 0..inst.args.len() {
            let arg = inst.args[position];
            let (Arg::Use(value, _), true) = (arg, arg.is_allocated()) else {
                continue;
            };
            let barred = registers_of(wanted)
                | target.refused(inst, position)
                | if is_asm { overwritten } else { 0 };
            // A call's target can be loaded into a register that the call overwrites anyway.
            let spare = inst.is_call().then_some(target.jump_register);
            let mut handy = self.registers.of(value).into_iter().chain(spare);
            let register = match handy.find(|&register| barred & bit(register) == 0) {
                Some(register) => register,
                None => self.choose(value, barred)?,
            };
            wanted.push((register, value));
            inst.args[position] = Arg::read(register);
        }
        Ok(())
    }

    /// Finds other places for the values that outlive the instruction and are in its way.
    fn evacuate(
        &mut self,
        overwritten: Bits,
        inputs: Bits,
        wanted: &[(Register, Reg)],
        moves: &mut Vec<Move>,
    ) {
        let mut displaced: SmallVec<[Held; 8]> = SmallVec::new();
        for held in members(self.registers.occupied)
            .map(|register| self.registers.at(register))
            .collect::<SmallVec<[_; 16]>>()
        {
            let is_wanted_by_another =
                inputs & bit(held.register) != 0 && !wanted.contains(&(held.register, held.value));
            if self.next_use[held.value] == DEAD {
                self.registers.release(held.value);
            } else if overwritten & bit(held.register) != 0 || is_wanted_by_another {
                displaced.push(held);
            }
        }
        displaced.sort_by(|a, b| {
            self.cost_of_calls(b.value)
                .total_cmp(&self.cost_of_calls(a.value))
        });
        for held in displaced {
            let mut free =
                self.bank(held.value) & !(overwritten | inputs | self.registers.occupied);
            let (cost, copy) = (self.cost_of_calls(held.value), self.frequency());
            if cost < self.saving_cost() + copy {
                free &= !self.untouched;
            }
            // The copy must save more than itself.
            let pays = held.dirty
                || self.needs.values[held.value]
                    .crossings
                    .min(self.needs.values[held.value].uses)
                    > 1.5 * copy;
            match pays.then(|| self.pick(held.value, free)).flatten() {
                Some(register) => {
                    moves.push(Move {
                        to: Place::Register(register),
                        from: Place::Register(held.register),
                        value: held.value,
                    });
                    self.registers.release(held.value);
                    self.registers.hold(Held { register, ..held });
                }
                None => self.send_home(held),
            }
        }
    }
}
