//! A thread's registers and other state, and the calling convention over them.

use crate::Mode;

/// A register's number: its place in [`crate::Machine::registers`] and its value in an encoding.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Register(pub u8);

/// A set of registers, one bit each. A machine has at most 64.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct RegisterSet(pub u64);

impl RegisterSet {
    pub fn contains(self, register: Register) -> bool {
        register.0 < 64 && self.0 >> register.0 & 1 == 1
    }

    /// The members, lowest first.
    pub fn iter(self) -> impl Iterator<Item = Register> {
        let mut left = self.0;
        std::iter::from_fn(move || {
            let lowest = (left != 0).then(|| Register(left.trailing_zeros() as u8));
            left &= left.wrapping_sub(1);
            lowest
        })
    }
}

impl FromIterator<Register> for RegisterSet {
    fn from_iter<I: IntoIterator<Item = Register>>(registers: I) -> RegisterSet {
        RegisterSet(registers.into_iter().fold(0, |set, r| set | 1 << r.0))
    }
}

/// What a machine says of one register. The registers of one mode form a *bank*.
#[derive(Clone, Debug)]
pub struct RegisterInfo {
    /// The name that is printed.
    pub name: String,
    /// Other names that the assembler accepts.
    pub aliases: Vec<String>,
    pub mode: Mode,
    /// Whether it always reads 0 and ignores writes.
    pub zero: bool,
    pub dwarf: u16,
}

/// A place in [`crate::Machine::states`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct StateId(pub u8);

/// Per-thread state that instructions reach without naming it, such as the high half of a product.
///
/// The program counter, mask depth, shift register and mailbox belong to RTL primitives and are
/// not listed.
#[derive(Clone, Debug)]
pub struct State {
    pub name: String,
    pub kind: StateKind,
    /// Its value at reset.
    pub reset: u32,
    pub doc: String,
}

/// The shape of a [`State`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum StateKind {
    Scalar,
    Vector,
    /// One bit in each cell.
    Flag,
}

impl StateKind {
    /// Its name in a description.
    pub fn name(self) -> &'static str {
        match self {
            StateKind::Flag => "flag",
            _ => self.mode().name(),
        }
    }

    /// The mode in which RTL reads and writes it.
    pub fn mode(self) -> Mode {
        match self {
            StateKind::Scalar => Mode::Scalar,
            StateKind::Vector | StateKind::Flag => Mode::Vector,
        }
    }
}

/// The calling convention. Lists hold registers of both banks unless their name says otherwise.
///
/// A register in neither `caller_saved` nor `callee_saved` is never allocated. No [`State`]
/// survives a call.
#[derive(Clone, Debug, Default)]
pub struct Convention {
    pub arguments: Vec<Register>,
    /// The result, then the high word of a 64-bit one.
    pub results: Vec<Register>,
    pub vector_arguments: Vec<Register>,
    pub vector_results: Vec<Register>,
    /// In order of preference. Includes the link register.
    pub caller_saved: Vec<Register>,
    /// In order of preference. Includes the frame pointer.
    pub callee_saved: Vec<Register>,
    pub link: Register,
    pub stack_pointer: Register,
    pub frame_pointer: Register,
    /// Points into local memory; present when the machine has an array.
    pub vector_stack_pointer: Option<Register>,
    /// In bytes.
    pub stack_alignment: u32,
}
