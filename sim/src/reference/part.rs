//! The parts of a decoded instruction, and what their operands stand for.

use connex_isa::{Decoded, Effect, Instruction, Machine, OperandKind, Place, Register};

use crate::state::location::Location;

/// The main half of an instruction or its rider, with its operands' values.
#[derive(Clone, Copy)]
pub(crate) struct Part<'a> {
    pub instruction: &'a Instruction,
    pub(super) operands: &'a [i64],
    /// Whether its vector effects spare inactive cells.
    pub masked: bool,
}

/// What an operand stands for in one decoded instruction.
pub(crate) enum Bound {
    Location(Location),
    Immediate(u32),
}

impl<'a> Part<'a> {
    pub fn both(machine: &'a Machine, decoded: &'a Decoded) -> impl Iterator<Item = Self> {
        let main = Self {
            instruction: &machine[decoded.main.id],
            operands: &decoded.main.operands,
            masked: true,
        };
        let rider = decoded.rider.as_ref().map(|rider| Self {
            instruction: &machine[rider.id],
            operands: &rider.operands,
            masked: false,
        });
        [main].into_iter().chain(rider)
    }

    pub fn operand(&self, position: u8) -> Bound {
        let value = self.operands[usize::from(position)];
        match self.instruction.operands()[usize::from(position)].kind {
            OperandKind::Register { .. } => {
                Bound::Location(Location::Register(Register(value as u8)))
            }
            OperandKind::Immediate(_) => Bound::Immediate(value as u32),
        }
    }

    /// Whether an effect sets `location`.
    pub fn writes(&self, location: Location) -> bool {
        let mut effects = self.instruction.effects.iter();
        effects.any(|effect| match effect {
            Effect::Set { place, .. } => self.location(*place) == location,
            Effect::Mask(_) => location == Location::Depth,
            Effect::ShiftCells { .. } => location == Location::ShiftRegister,
            _ => false,
        })
    }

    pub fn location(&self, place: Place) -> Location {
        match place {
            Place::Operand(position) => {
                Location::Register(Register(self.operands[usize::from(position)] as u8))
            }
            Place::Register(register) => Location::Register(register),
            Place::State(state) => Location::State(state),
        }
    }
}
