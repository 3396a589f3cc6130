//! Values that are computed again instead of being spilled: constants, addresses in the frame, and
//! parameters that are on the stack already.

use connex_ir::{Location, Table};
use smallvec::SmallVec;

use crate::Job;
use crate::code::{Arg, Cells, Code, Inst, Opcode, Reg, Role};

/// The most instructions in a recipe.
const LONGEST: usize = 2;

pub struct Recipes {
    /// For each value, the last step of its recipe. A step reads at most the result of the one before.
    last_steps: Table<Reg, Option<u32>>,
    steps: Vec<Inst>,
}

impl Recipes {
    /// Takes the instructions that make such values out of the code, and leaves only their names.
    pub fn take(code: &mut Code, job: &Job) -> Recipes {
        let mut recipes = Recipes {
            last_steps: Table::filled(code.classes.len(), None),
            steps: Vec::new(),
        };
        for &block in &job.flow.order {
            for inst in &mut code.blocks[block].insts {
                let Some(result) = inst.result() else {
                    continue;
                };
                let mut inputs = inst.uses().filter(|reg| reg.is_virtual());
                let continues = |input| {
                    code.classes[input] == code.classes[result]
                        && (1..LONGEST).contains(&recipes.length(input))
                };
                let is_recipe = match inst.opcode {
                    Opcode::Define | Opcode::Incoming | Opcode::IncomingAddress => {
                        inst.role == Role::Plain
                    }
                    _ => {
                        inputs.next().is_none_or(continues)
                            && inputs.next().is_none()
                            && job.is_movable(inst)
                            && job.target.traits(inst).writes == 0
                            && !job.target.traits(inst).restricted
                    }
                };
                drop(inputs);
                if is_recipe {
                    recipes.last_steps[result] = Some(recipes.steps.len() as u32);
                    let name = Inst::new(Opcode::Define, &[Arg::write(result)], inst.location);
                    recipes.steps.push(std::mem::replace(inst, name));
                }
            }
        }
        recipes
    }

    /// The steps for a value, last first.
    fn steps(&self, value: Reg) -> impl Iterator<Item = &Inst> {
        let step = |value: Reg| self.last_steps[value].map(|number| &self.steps[number as usize]);
        std::iter::successors(step(value), move |inst| {
            inst.uses().find(|reg| reg.is_virtual()).and_then(step)
        })
    }

    pub fn has(&self, value: Reg) -> bool {
        self.last_steps[value].is_some()
    }

    pub fn length(&self, value: Reg) -> usize {
        self.steps(value).count()
    }

    /// Computes a value that has a recipe into a register.
    pub fn write(&self, value: Reg, to: Reg, location: Location, out: &mut Vec<Inst>) {
        for step in self
            .steps(value)
            .collect::<SmallVec<[_; LONGEST]>>()
            .into_iter()
            .rev()
        {
            let mut inst = Inst {
                location,
                // It may outlast the mask under which it is first needed.
                cells: Cells::All,
                value: step.result(),
                ..step.clone()
            };
            for arg in &mut inst.args {
                if let Arg::Use(reg, _) | Arg::Def(reg, _) = arg
                    && reg.is_virtual()
                {
                    *reg = to;
                }
            }
            out.push(inst);
        }
    }
}
