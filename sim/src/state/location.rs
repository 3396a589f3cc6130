//! The names by which users and the reference know a thread's state.

use connex_isa::{Machine, Register, StateId, StateKind};

use super::thread::{DEPTH_LINE, Home, Layout, SHIFT_LINE};

/// A register or other state of one thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Location {
    Register(Register),
    State(StateId),
    Depth,
    ShiftRegister,
}

impl Location {
    pub(crate) fn home(self, layout: &Layout) -> Home {
        match self {
            Self::Register(register) => layout.register(register),
            Self::State(state) => layout.state(state),
            Self::Depth => Home::Line(DEPTH_LINE),
            Self::ShiftRegister => Home::Line(SHIFT_LINE),
        }
    }

    /// Every location of a thread: the mask's depth, the registers, the shift register, the states.
    pub fn all(machine: &Machine) -> impl Iterator<Item = Self> {
        let of_array = |location| machine.array.map(|_| location);
        let registers = machine
            .each_register()
            .map(|(register, _)| Self::Register(register));
        let states = (0..machine.states.len()).map(|state| Self::State(StateId(state as u8)));
        (of_array(Self::Depth).into_iter())
            .chain(registers)
            .chain(of_array(Self::ShiftRegister))
            .chain(states)
    }

    pub fn name(self, machine: &Machine) -> &str {
        match self {
            Self::Register(register) => &machine[register].name,
            Self::State(state) => &machine[state].name,
            Self::Depth => "depth",
            Self::ShiftRegister => "shift",
        }
    }

    /// Whether each of its cells holds only 0 or 1.
    pub fn is_flag(self, machine: &Machine) -> bool {
        matches!(self, Self::State(state) if machine[state].kind == StateKind::Flag)
    }
}
