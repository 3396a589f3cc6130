//! Assembler, linker and ELF files for a described machine.

mod elf;
mod executable;
mod object;
mod record;
mod shape;

pub use self::object::{
    Binding, Home, Object, Relocation, Section, SectionKind, Symbol, SymbolKind,
};
pub use elf::{FormatError, is_elf};
pub use executable::{Executable, Segment};
pub use record::MachineRecord;
pub use shape::{Element, Shape};
