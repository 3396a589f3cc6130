//! Assembler, linker and ELF files for a described machine.

mod dwarf;
mod elf;
mod executable;
mod expression;
mod object;
mod shape;
mod unit;

pub use self::object::{
    Binding, Home, Object, Relocation, Section, SectionKind, Symbol, SymbolKind,
};
pub use dwarf::{FunctionDebug, Storage, Whereabouts};
pub use elf::{FormatError, is_elf};
pub use executable::{Executable, Segment};
pub use expression::{Expression, Label, Operator};
pub use shape::{Element, Shape};
pub use unit::{FrameRule, Statement, Symbolic, Unit};
