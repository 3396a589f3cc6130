//! Allocation within a block: bringing operands in, choosing registers, and making room.

use connex_isa::Register;
use smallvec::SmallVec;

use super::constrained::claimed;
use super::needs::DEAD;
use super::registers::{Bits, Held, bit, members};
use super::slots::spill;
use super::{Allocator, Definition};
use crate::Error;
use crate::code::{Arg, Cells, Constraint, Inst, Opcode, Reg, Role};

impl Allocator<'_> {
    pub(super) fn walk(&mut self) -> Result<(), Error> {
        let (code, block) = (self.code, self.block);
        let insts = &code.blocks[block].insts;
        // For each operand, last first, the position of the next use after its instruction.
        let mut later = Vec::with_capacity(3 * insts.len());
        self.needs.blocks[block]
            .incoming
            .iter()
            .for_each(|&(value, _)| self.next_use[value] = DEAD);
        let next_use = &mut self.next_use;
        self.needs
            .outgoing(code, self.job, block, |value, distance| {
                next_use[value] = next_use[value].min(distance)
            });
        for (position, inst) in insts.iter().enumerate().rev() {
            let operands = || inst.args.iter().rev().filter(|arg| arg.is_allocated());
            later.extend(
                operands()
                    .filter_map(|arg| arg.reg())
                    .map(|value| next_use[value]),
            );
            for arg in operands() {
                if let Arg::Use(value, _) = *arg {
                    next_use[value] = position as u32;
                }
            }
        }
        self.out.reserve(insts.len() + 4);
        for (position, inst) in insts.iter().enumerate() {
            (self.position, self.location) = (position as u32, inst.location);
            let operands = inst
                .args
                .iter()
                .filter(|arg| arg.is_allocated())
                .filter_map(|arg| arg.reg());
            let after: SmallVec<[(Reg, u32); 4]> = operands
                .map(|value| (value, later.pop().unwrap_or(DEAD)))
                .collect();
            self.instruction(inst, &after)?;
        }
        self.exits[block] = Some(self.registers.snapshot());
        let next_use = &mut self.next_use;
        self.needs
            .outgoing(code, self.job, block, |value, _| next_use[value] = DEAD);
        Ok(())
    }

    fn instruction(&mut self, original: &Inst, after: &[(Reg, u32)]) -> Result<(), Error> {
        if original.opcode == Opcode::Define && original.role == Role::Plain {
            after
                .iter()
                .for_each(|&(value, next)| self.next_use[value] = next);
            return Ok(());
        }
        let mut inst = original.clone();
        let target = self.job.target;
        let is_bound = inst.is_call()
            || target.traits(&inst).restricted
            || claimed(&inst) & target.allocatable().0 != 0
            || inst
                .args
                .iter()
                .any(|arg| matches!(arg, Arg::Use(_, Constraint::Fixed(_))));
        let mut inputs = match is_bound {
            true => self.arrange(&mut inst, after)?,
            false => self.bring_operands(&mut inst, after)?,
        };
        inputs |= self.tie_results(original, &mut inst, inputs, after)?;
        for &(value, next) in after {
            self.next_use[value] = next;
            if next == DEAD {
                self.registers.release(value);
            }
        }
        self.place_results(original, &mut inst, inputs)?;
        self.out.push(Inst {
            value: original.result().filter(|value| value.is_virtual()),
            ..inst
        });
        if original.opcode == Opcode::Define {
            self.entries[self.block] = self.registers.snapshot();
        }
        for value in original.defs().filter(|value| value.is_virtual()) {
            if let Some(register) = self.registers.of(value) {
                self.note_definition(value, register);
            }
            if self.next_use[value] == DEAD {
                self.registers.release(value);
            }
        }
        Ok(())
    }

    pub(super) fn note_definition(&mut self, value: Reg, register: Register) {
        self.definitions.push(Definition {
            value,
            block: self.block,
            position: self.out.len(),
            register,
        });
        if let Some((next, _)) = self.needs.values[value].toward {
            self.wish[next].get_or_insert(register);
        }
    }

    /// Loads the operands that are at home, and gives the registers of all.
    fn bring_operands(&mut self, inst: &mut Inst, after: &[(Reg, u32)]) -> Result<Bits, Error> {
        let held = after
            .iter()
            .filter_map(|&(value, _)| self.registers.of(value));
        let mut inputs = held.fold(0, |bits, register| bits | bit(register));
        for position in 0..inst.args.len() {
            let arg @ Arg::Use(value, constraint) = inst.args[position] else {
                continue;
            };
            if !arg.is_allocated() {
                continue;
            }
            let register = match self.registers.of(value) {
                Some(register) => register,
                None => self.load_operand(inst, value, after.contains(&(value, DEAD)), inputs)?,
            };
            inputs |= bit(register);
            inst.args[position] = Arg::Use(register.into(), constraint);
        }
        Ok(inputs)
    }

    fn load_operand(
        &mut self,
        inst: &Inst,
        value: Reg,
        dies: bool,
        inputs: Bits,
    ) -> Result<Register, Error> {
        // A tied operand is loaded straight into the result's register.
        let tied = inst.args.iter().find_map(|arg| match *arg {
            Arg::Def(result, Constraint::Tied(input)) => {
                (inst.args[usize::from(input)].reg() == Some(value)).then_some(result)
            }
            _ => None,
        });
        let register = self.choose(tied.unwrap_or(value), inputs)?;
        let start = self.out.len();
        self.load(value, register);
        self.registers.hold(Held {
            value,
            register,
            dirty: false,
        });
        // What only a masked instruction reads can be loaded without closing its region.
        if let (Cells::Only(guard) | Cells::AtLeast(guard), None, true) =
            (inst.cells, tied, dies && self.code.is_vector(value))
        {
            self.out[start..]
                .iter_mut()
                .for_each(|load| load.cells = Cells::AtLeast(guard));
        }
        Ok(register)
    }

    /// Gives each tied operand a register that may be overwritten, and gives those registers.
    fn tie_results(
        &mut self,
        original: &Inst,
        inst: &mut Inst,
        inputs: Bits,
        after: &[(Reg, u32)],
    ) -> Result<Bits, Error> {
        let mut tied = 0;
        for (position, arg) in original.args.iter().enumerate() {
            let Arg::Def(result, Constraint::Tied(input)) = *arg else {
                continue;
            };
            let refused = self.job.target.refused(original, position);
            let base = original.args[usize::from(input)].reg();
            let shared = inst.args[usize::from(input)].reg();
            // The text of an `asm` may write this operand before it reads another of the same value.
            let is_read_again = matches!(inst.opcode, Opcode::Asm(_))
                && inst.uses().filter(|&reg| Some(reg) == shared).count() > 1;
            let operand = &mut inst.args[usize::from(input)];
            let (Some(base), Some(from)) = (base, shared.and_then(Reg::physical)) else {
                unreachable!("a tied operand is a register")
            };
            let survives = after
                .iter()
                .any(|&(value, next)| value == base && next != DEAD)
                && self.registers.of(base) == Some(from);
            // A constant that no loop keeps is as cheap to load again as to copy.
            let is_cheap = self.recipes.length(base) == 1 && self.promised & bit(from) == 0;
            let mut register = from;
            let is_needed = is_read_again || survives && !is_cheap;
            if !base.is_virtual() || (tied | refused) & bit(from) != 0 || is_needed {
                register = self.choose(result, inputs | tied | refused | claimed(original))?;
                self.out
                    .push(Inst::copy(register.into(), from.into(), self.location));
                *operand = Arg::read(register);
            } else if self.registers.of(base) == Some(from) {
                self.registers.release(base);
            }
            tied |= bit(register);
            self.registers.hold(Held {
                value: result,
                register,
                dirty: true,
            });
            // It must not look dead, or be sent home, before the instruction has run.
            self.next_use[result] = self.position;
        }
        Ok(tied)
    }

    fn place_results(
        &mut self,
        original: &Inst,
        inst: &mut Inst,
        inputs: Bits,
    ) -> Result<(), Error> {
        let mut taken = claimed(original);
        for (position, arg) in original.args.iter().enumerate() {
            if let Arg::Def(_, Constraint::Tied(input)) = *arg {
                let register = inst.args[usize::from(input)]
                    .reg()
                    .expect("a tied operand is a register");
                inst.args[position] = Arg::Def(register, Constraint::Tied(input));
                taken |= 1 << register.0;
            }
        }
        for (position, arg) in inst
            .args
            .iter_mut()
            .enumerate()
            .filter(|(_, arg)| arg.is_allocated())
        {
            let Arg::Def(value, constraint) = *arg else {
                continue;
            };
            let barred = taken | self.job.target.refused(original, position);
            let register = match constraint {
                Constraint::Fixed(register) => register,
                Constraint::Early => self.choose(value, barred | inputs)?,
                _ => self.choose(value, barred)?,
            };
            taken |= bit(register);
            self.registers.hold(Held {
                value,
                register,
                dirty: true,
            });
            *arg = Arg::Def(register.into(), constraint);
        }
        Ok(())
    }

    /// Appends what brings a value from home into a register.
    pub(super) fn load(&mut self, value: Reg, register: Register) {
        if self.recipes.has(value) {
            self.recipes
                .write(value, register.into(), self.location, &mut self.out);
        } else {
            let reload = Inst::new(
                Opcode::Reload,
                &[Arg::write(register), Arg::Number(0)],
                self.location,
            );
            self.out.push(Inst {
                value: Some(value),
                ..reload
            });
        }
    }

    /// Appends a store of a value to its slot, which is dropped if it is stored where it is made.
    pub(super) fn store(&mut self, held: Held) {
        if held.dirty {
            self.out
                .push(spill(held.value, held.register, self.location));
        }
    }

    pub(super) fn send_home(&mut self, held: Held) {
        self.store(held);
        self.spilled[held.value] = !self.recipes.has(held.value);
        self.registers.release(held.value);
    }

    /// A free register for a value, outside `barred`; room is made if there is none.
    pub(super) fn choose(&mut self, value: Reg, barred: Bits) -> Result<Register, Error> {
        let allowed = self.bank(value) & !barred;
        let free = allowed & !self.registers.occupied;
        let victim = |this: &Self| this.victim(allowed);
        // Loading a constant again may cost less than saving another register.
        let is_dear = free & !self.untouched == 0 && self.frequency() <= self.saving_cost();
        let cheap = is_dear
            .then(|| victim(self))
            .flatten()
            .filter(|held| self.recipes.has(held.value) && !self.wants_saved(value));
        if let Some(held) = cheap.or_else(|| (free == 0).then(|| victim(self)).flatten()) {
            self.send_home(held);
        }
        let register = self.pick(value, allowed & !self.registers.occupied);
        register.ok_or_else(|| {
            Error::new(
                self.location,
                "this statement needs more registers than the machine has",
            )
        })
    }

    /// The value among some registers that will be missed least.
    pub(super) fn victim(&self, among: Bits) -> Option<Held> {
        members(among & self.registers.occupied)
            .map(|register| self.registers.at(register))
            .max_by_key(|held| {
                let distance =
                    u64::from(self.next_use[held.value].saturating_sub(self.position)) + 1;
                distance
                    * match self.recipes.length(held.value) {
                        1 => 8,
                        _ if !held.dirty => 4,
                        _ => 2,
                    }
            })
    }

    /// What saving and restoring one more register costs, in loads and stores that run.
    pub(super) fn saving_cost(&self) -> f32 {
        2.0 * self
            .needs
            .frame_point
            .map_or(1.0, |block| self.job.flow.frequency[block])
    }

    /// The loads and stores that a value, with those that it becomes, would need because of calls.
    pub(super) fn cost_of_calls(&self, value: Reg) -> f32 {
        let needs = self.needs.values[value];
        let reloads = needs.crossings.min(needs.uses.max(self.frequency()));
        reloads
            + if self.recipes.has(value) {
                -self.frequency().min(reloads)
            } else {
                self.frequency().min(needs.crossings)
            }
    }

    fn wants_saved(&self, value: Reg) -> bool {
        let has_frame = self
            .needs
            .frame_point
            .is_some_and(|point| self.job.flow.dominators.dominates(point, self.block));
        has_frame && self.cost_of_calls(value) > 0.2 * self.frequency()
    }

    /// The best of some free registers for a value.
    pub(super) fn pick(&mut self, value: Reg, free: Bits) -> Option<Register> {
        let saved = self.job.target.callee_saved.0;
        let (mut wished, mut crosses) = (None, false);
        for next in self.needs.successors(value) {
            let needs = &self.needs.values[next];
            crosses |= self.wants_saved(next);
            let fixed = needs.fixed.filter(|_| !crosses);
            wished = [self.wish[next], fixed]
                .into_iter()
                .flatten()
                .find(|&register| free & bit(register) != 0);
            if wished.is_some() {
                break;
            }
        }
        let worth_saving = crosses && self.cost_of_calls(value) >= self.saving_cost();
        let lasting = if worth_saving {
            saved
        } else if crosses {
            saved & !self.untouched
        } else {
            0
        };
        let wished = wished.filter(|&register| {
            self.promised & bit(register) != 0
                || !self.wants_saved(value)
                || free & lasting == 0
                || lasting & bit(register) != 0
        });
        let (cheap, spare) = (free & !self.untouched, !self.promised);
        let tiers = [
            wished.map_or(0, bit),
            cheap & lasting & spare,
            free & lasting & spare,
            cheap & !saved & spare,
            cheap & spare,
            cheap,
            free,
        ];
        let tier = tiers.into_iter().find(|&tier| tier != 0)?;
        // Scalars keep away from the argument registers. Vectors take turns, which leaves
        // neighbouring instructions free to change places.
        let register = if self.code.is_vector(value) {
            self.turn = (tier.rotate_right(self.turn + 1).trailing_zeros() + self.turn + 1) % 64;
            Register(self.turn as u8)
        } else {
            Register(tier.ilog2() as u8)
        };
        self.untouched &= !bit(register);
        Some(register)
    }
}
