//! DWARF 5, written with `gimli`.
//!
//! Types and variables (`info`) need no addresses but labels, so they become ordinary data
//! statements, which survive as assembly text. Lines and frames (`code`) are encoded by the
//! assembler once it has laid the code out. `lines` and `shape` read a little of it back.

pub(crate) mod code;
mod info;
mod inlined;
mod lines;
mod shape;
mod types;
mod unit;
mod writer;

pub use lines::SourceLines;
pub use shape::{Element, Shape};

use crate::Label;
use connex_ir::Location;
use connex_ir::debug::{SourceType, Variable};
use connex_isa::Register;

/// A vendor attribute of a local variable: the last source line of its scope.
pub const DW_AT_LAST_LINE: gimli::DwAt = gimli::DwAt(0x3f00);

/// A compiled function, for [`crate::Unit::describe`].
#[derive(Clone, Debug)]
pub struct FunctionDebug {
    /// As the source has it.
    pub name: String,
    pub external: bool,
    pub location: Location,
    pub result: Option<SourceType>,
    pub start: Label,
    /// Just past its last instruction.
    pub end: Label,
    /// Parameters, in order, and locals.
    pub variables: Vec<(Variable, Whereabouts)>,
    pub probes: Vec<Marked>,
}

/// The labels before and after an instruction, and its probe.
pub type Marked = (Label, Label, connex_ir::Probe);

/// Where a local variable is while its function runs.
#[derive(Clone, Debug)]
pub enum Whereabouts {
    Always(Storage),
    /// From one label up to another, and nowhere outside these ranges.
    During(Vec<(Label, Label, Storage)>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    Register(Register),
    /// The low and the high word of a 64-bit value.
    Pair(Register, Register),
    /// In main memory, at this offset from the stack pointer's value at entry.
    Frame(i32),
    /// The same, with the address rounded down to this power of two.
    Aligned(i32, u32),
    /// In memory at a register plus an offset. Vectors are in local memory.
    Based(Register, i32),
    Constant(i64),
}
