//! Assembler, linker and ELF files for a described machine.
//!
//! Assembly text ([`assemble`]) or a compiler's [`Unit`] of statements goes in and an [`Object`]
//! comes out; a [`Linker`] joins objects into an [`Executable`]. Both can be written as ELF, read
//! back and disassembled. Start reading at `unit.rs`, then `assemble/` and `link/`.
//!
//! ```
//! use connex_asm::{Linker, Options, Role, assemble};
//!
//! let machine = connex_md::load("connex", &[])?;
//! let assembled = assemble(&machine, "loop.s", "again: jmp again", &Options::default())?;
//! let mut linker = Linker::new(&machine);
//! linker.add("loop.s", assembled.object, Role::Program);
//! assert_eq!(linker.link()?.to_raw(), 0xC400_0000_u32.to_le_bytes());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod assemble;
mod diagnostic;
mod disassemble;
mod dwarf;
mod elf;
mod executable;
mod expression;
mod link;
mod listing;
mod object;
mod print;
mod text;
mod unit;

pub use self::object::{
    Binding, Home, Object, Relocation, Section, SectionKind, Symbol, SymbolKind,
};
pub use assemble::{Assembled, Assembly, Options, assemble, parameter_macro};
pub use diagnostic::{AssemblyError, Diagnostic, Place};
pub use disassemble::View;
pub use dwarf::{
    DW_AT_LAST_LINE, Element, FunctionDebug, Marked, Shape, SourceLines, Storage, Whereabouts,
};
pub use elf::{FormatError, is_elf, is_object};
pub use executable::{Executable, Segment};
pub use expression::{Expression, Label, Operator};
pub use link::{
    LOCAL_LINES, LOCAL_MEMORY, LinkError, Linker, Role, default_local_lines, is_archive,
    read_archive,
};
pub use listing::Listing;
pub use text::{decode_text, recorded_machine};
pub use unit::{FrameRule, Statement, Symbolic, Unit};
