//! A loaded machine: everything the tools ask of an instruction.
//!
//! `connex_md::load` reads a description and gives a [`Machine`]. Its iterators are expanded and
//! its parameters folded, so it is flat, concrete and immutable; share it with an `Arc`.
//!
//! Start at [`Machine`]. An [`Instruction`] holds its syntax, encoding, cost and meaning; the
//! meaning is a list of [`Effect`]s over [`Expr`] trees. [`Machine::decode`], [`Machine::encode`]
//! and [`Machine::print`] go between words, operands and text. An [`Expansion`] tells the selector
//! how to do what no single instruction does.

mod encoding;
mod expansion;
mod identity;
mod instruction;
mod machine;
mod notation;
mod operator;
mod print;
mod register;
mod rtl;
mod suggestion;
mod system;

pub use encoding::{Decoded, EncodeError, Field, Operation, Relocation, RelocationId, Slice};
pub use expansion::{
    Alias, Argument, Expansion, Pattern, Replacement, Step, Variable, VariableKind,
};
pub use identity::{Identity, IdentityError};
pub use instruction::{
    Immediate, Instruction, InstructionId, MAX_OPERANDS, Operand, OperandKind, Piece, RiderId,
    Syntax,
};
pub use machine::{Index, Machine, Note, Origin, Parameter, Spelling};
pub use notation::Notation;
pub use operator::{BinaryOp, Mode, Reduction, UnaryOp};
pub use register::{Convention, Register, RegisterInfo, RegisterSet, State, StateId, StateKind};
pub use rtl::{
    Access, Counter, Direction, Effect, Event, Expr, ExprKind, FaultCause, Fill, Half, MaskChange,
    Place, Space,
};
pub use suggestion::suggestion;
pub use system::{
    Array, Device, DeviceKind, Fetch, Interrupt, Interrupts, Memory, Process, Target,
};

/// The size of every instruction, in bytes. Words are stored little-endian.
pub const INSTRUCTION_BYTES: u32 = 4;
