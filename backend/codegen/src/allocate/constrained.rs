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

impl Allocator<'_> {
    /// Puts the operands in place and the surviving values out of harm's way; gives the operands' registers.
    pub(super) fn arrange(&mut self, inst: &mut Inst, after: &[(Reg, u32)]) -> Result<Bits, Error> {
        let mut overwritten = self.job.target.overwritten_by(inst);
        let mut wanted: SmallVec<[(Register, Reg); 8]> = SmallVec::new();
        for arg in &mut inst.args {
            match *arg {
                Arg::Def(_, Constraint::Fixed(register)) => overwritten |= bit(register),
                Arg::Def(reg, _) => overwritten |= reg.physical().map_or(0, bit),
                Arg::Use(value, Constraint::Fixed(register)) if value.is_virtual() => {
                    if wanted
                        .iter()
                        .any(|&(other, held)| other == register && held != value)
                    {
                        return Err(Error::new(
                            self.location,
                            "two operands need the same register",
                        ));
                    }
                    wanted.push((register, value));
                    *arg = Arg::read(register);
                }
                _ => {}
            }
        }
        wanted.dedup();
        // The text of an `asm` may overwrite a register before it reads its operands.
        let barred = if matches!(inst.opcode, Opcode::Asm(_)) {
            overwritten
        } else {
            0
        };
        let spare = if inst.is_call() {
            bit(self.job.target.jump_register)
        } else {
            0
        };
        let mut inputs = wanted
            .iter()
            .fold(0, |bits, &(register, _)| bits | bit(register));
        for position in 0..inst.args.len() {
            let (Arg::Use(value, _), true) =
                (inst.args[position], inst.args[position].is_allocated())
            else {
                continue;
            };
            let barred = barred | self.job.target.refused(inst, position);
            let register = match self
                .registers
                .of(value)
                .filter(|&register| (inputs | barred) & bit(register) == 0)
            {
                Some(register) => register,
                // A call's target is loaded into a register that the call overwrites anyway.
                None if spare & !inputs & !barred != 0 => self.job.target.jump_register,
                None => self.choose(value, inputs | barred)?,
            };
            inputs |= bit(register);
            wanted.push((register, value));
            inst.args[position] = Arg::read(register);
        }
        let source = |value: Reg| {
            self.registers
                .of(value)
                .map_or(Place::Home(value), Place::Register)
        };
        let mut moves: Vec<Move> = wanted
            .iter()
            .map(|&(register, value)| Move {
                to: Place::Register(register),
                from: source(value),
                value,
            })
            .collect();
        let before = self.registers.occupied;
        after
            .iter()
            .for_each(|&(value, next)| self.next_use[value] = next);
        self.evacuate(overwritten, inputs, &wanted, &mut moves);
        self.resolve(moves, before | inputs | self.registers.occupied);
        Ok(inputs)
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
