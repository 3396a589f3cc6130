//! Parallel moves among registers and slots, and the ones that each jump needs.

use connex_ir::Block;
use connex_isa::Register;

use super::Allocator;
use super::needs::DEAD;
use super::registers::{Bits, bit, members};
use super::slots::{BORROWED, CYCLE, Slots};
use crate::code::{Arg, Inst, Opcode, Reg};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Register(Register),
    /// Of the moved value's mode.
    Slot(i32),
    /// Wherever this value's home is, provided that no move overwrites it.
    Home(Reg),
}

#[derive(Clone, Copy, Debug)]
pub struct Move {
    pub to: Place,
    pub from: Place,
    pub value: Reg,
}

impl Allocator<'_> {
    /// Adds to a block that ends in a jump what puts each value where its successor expects it.
    pub(super) fn connect(&mut self, block: Block, slots: &Slots, insts: &mut Vec<Inst>) {
        let data = &self.code.blocks[block];
        let (Opcode::Jump, &[next]) = (data.last().opcode, &data.successors[..]) else {
            return;
        };
        self.registers.clear();
        self.exits[block]
            .iter()
            .flatten()
            .for_each(|&held| self.registers.hold(held));
        self.location = data.last().location;
        let (mut moves, mut busy) = (Vec::new(), 0);
        for (position, &(value, distance)) in self.needs.blocks[next].incoming.iter().enumerate() {
            let source = data.arguments.get(position).copied().unwrap_or(value);
            let held = self
                .registers
                .of(source)
                .map(|register| self.registers.at(register));
            if distance == DEAD {
                continue;
            }
            let expected = self.entries[next]
                .iter()
                .find(|held| held.value == value)
                .copied();
            let home = |value: Reg| slots.of(value).map_or(Place::Home(value), Place::Slot);
            let from = held.map_or_else(|| home(source), |held| Place::Register(held.register));
            let shares_home = home(value) == home(source);
            if shares_home && expected.is_none_or(|expected| !expected.dirty) {
                held.inspect(|&held| self.store(held));
            }
            match expected {
                Some(expected) => {
                    busy |= bit(expected.register);
                    moves.push(Move {
                        to: Place::Register(expected.register),
                        from,
                        value,
                    });
                }
                None if shares_home => {}
                None => moves.push(Move {
                    to: home(value),
                    from,
                    value,
                }),
            }
        }
        self.resolve(moves, busy);
        let end = insts.len() - 1;
        insts.splice(end..end, self.out.drain(..));
    }

    /// Appends moves that have the effect of making these at once. They may overwrite any register
    /// that is neither `busy` nor a source.
    pub(super) fn resolve(&mut self, mut moves: Vec<Move>, busy: Bits) {
        moves.retain(|it| it.to != it.from);
        while !moves.is_empty() {
            let is_read = |it: &Move| {
                moves.iter().any(|other| {
                    other.from == it.to && self.bank(other.value) == self.bank(it.value)
                })
            };
            let sources = moves.iter().fold(0, |bits, it| {
                bits | if let Place::Register(register) = it.from {
                    bit(register)
                } else {
                    0
                }
            });
            let spare =
                |value: Reg| members(self.bank(value) & !(busy | sources | self.untouched)).next();
            if let Some(ready) = moves.iter().position(|it| !is_read(it)) {
                let spare = spare(moves[ready].value);
                self.write(moves.remove(ready), spare);
                continue;
            }
            let Move {
                to: blocked, value, ..
            } = moves[0];
            let aside = spare(value).map_or(Place::Slot(CYCLE), Place::Register);
            self.write(
                Move {
                    to: aside,
                    from: blocked,
                    value,
                },
                None,
            );
            for other in moves
                .iter_mut()
                .filter(|other| other.from == blocked && self.bank(other.value) == self.bank(value))
            {
                other.from = aside;
            }
        }
    }

    fn write(&mut self, Move { to, from, value }: Move, spare: Option<Register>) {
        let location = self.location;
        match (to, from) {
            (Place::Register(to), Place::Register(from)) => self.out.push(Inst {
                value: Some(value),
                ..Inst::copy(to.into(), from.into(), location)
            }),
            (Place::Register(to), Place::Home(source)) => self.load(source, to),
            (Place::Register(to), Place::Slot(slot)) => self.out.push(Inst::new(
                Opcode::Reload,
                &[Arg::write(to), Arg::Number(slot)],
                location,
            )),
            (Place::Slot(slot), Place::Register(from)) => self.out.push(Inst::new(
                Opcode::Spill,
                &[Arg::Number(slot), Arg::read(from)],
                location,
            )),
            (Place::Slot(_), _) => {
                let any = members(self.bank(value) & !self.untouched)
                    .chain(members(self.bank(value)))
                    .next();
                let between =
                    Place::Register(spare.or(any).expect("a bank that has values has registers"));
                let kept = Place::Slot(BORROWED);
                let steps = [
                    (kept, between),
                    (between, from),
                    (to, between),
                    (between, kept),
                ];
                for (to, from) in steps[if spare.is_some() { 1..3 } else { 0..4 }]
                    .iter()
                    .copied()
                {
                    self.write(Move { to, from, value }, None);
                }
            }
            (Place::Home(_), _) => unreachable!("a parameter without a register has a slot"),
        }
    }
}
