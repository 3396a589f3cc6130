//! Sections, symbols and relocations: what the assembler makes and the linker joins.
//!
//! An [`Object`] is relocatable while its sections' addresses are zero. The linker's output has the
//! same shape, with addresses filled in and no relocations left.

use connex_isa::{Identity, Machine};
use std::sync::Arc;

/// The most code and data that one assembly file or raw image may have.
pub(crate) const MAX_BYTES: u32 = 512 << 20;
/// The largest alignment, in bytes.
pub(crate) const MAX_ALIGNMENT: u32 = 1 << 28;

/// The contents of one ELF file.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Object {
    /// ELF's `e_machine`.
    pub elf_machine: u16,
    pub elf_flags: u32,
    /// Absent from files that other toolchains made.
    pub record: Option<Identity>,
    pub sections: Vec<Section>,
    pub symbols: Vec<Symbol>,
}

/// What a section holds, which decides where the linker puts it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum SectionKind {
    Code,
    ReadOnly,
    Data,
    /// Main memory that starts as zeros and takes no room in the file.
    Zero,
    /// Lines of local memory, four bytes of address each, with no contents.
    Local,
    /// Never loaded: debugging information and the like.
    Metadata,
}

impl SectionKind {
    /// The kind that a section has when only its name is given.
    pub fn of_name(name: &str) -> Self {
        Self::implied_by(name).unwrap_or(Self::Data)
    }

    /// The kind that goes with one of the usual names.
    pub(crate) fn implied_by(name: &str) -> Option<Self> {
        let among = |bases: &[&str]| bases.iter().any(|base| in_family(name, base));
        Some(if among(&[".text", ".vectors"]) {
            Self::Code
        } else if among(&[".rodata", ".srodata", ".local.image"]) {
            Self::ReadOnly
        } else if among(&[".bss", ".sbss"]) {
            Self::Zero
        } else if among(&[".local"]) {
            Self::Local
        } else if name.starts_with(".debug_") || among(&[".comment", ".note"]) {
            Self::Metadata
        } else if among(&[".data"]) {
            Self::Data
        } else {
            return None;
        })
    }

    pub fn has_contents(self) -> bool {
        !matches!(self, Self::Zero | Self::Local)
    }

    pub fn is_writable(self) -> bool {
        matches!(self, Self::Data | Self::Zero)
    }

    pub fn in_main_memory(self) -> bool {
        !matches!(self, Self::Local | Self::Metadata)
    }
}

/// Whether `name` is `base` or `base.something`.
pub(crate) fn in_family(name: &str, base: &str) -> bool {
    name.strip_prefix(base)
        .is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Section {
    pub name: String,
    pub kind: SectionKind,
    /// A power of two.
    pub alignment: u32,
    /// In a relocatable object, 0 unless `(address)` has fixed it.
    pub address: u32,
    pub size: u32,
    /// `size` bytes, or none if the kind has no contents.
    pub bytes: Vec<u8>,
    pub relocations: Vec<Relocation>,
}

impl Section {
    pub fn new(name: impl Into<String>, kind: SectionKind) -> Self {
        Self {
            name: name.into(),
            kind,
            alignment: 1,
            address: 0,
            size: 0,
            bytes: Vec::new(),
            relocations: Vec::new(),
        }
    }
}

/// A field that the linker fills with a symbol's address plus an addend.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Relocation {
    pub offset: u32,
    /// The ELF number of one of the description's relocations.
    pub number: u32,
    /// An index into [`Object::symbols`].
    pub symbol: u32,
    pub addend: i32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Symbol {
    /// Empty for a symbol that stands for its section.
    pub name: Arc<str>,
    pub binding: Binding,
    pub kind: SymbolKind,
    pub home: Home,
    /// The address; in a relocatable object, the offset in its section, or a common block's alignment.
    pub address: u32,
    /// Bytes of address: four for each line of local memory.
    pub size: u32,
}

impl Symbol {
    /// Whether it has a name worth showing. Other toolchains mark code and data with `$` names.
    pub(crate) fn is_shown(&self) -> bool {
        !self.name.is_empty() && !self.name.starts_with('$')
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Binding {
    #[default]
    Local,
    Global,
    Weak,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SymbolKind {
    /// A plain label or constant.
    #[default]
    Label,
    Function,
    Variable,
    Section,
}

/// Where a symbol is defined.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Home {
    Undefined,
    Absolute,
    /// A tentative definition, merged with others of its name.
    Common,
    /// An index into [`Object::sections`].
    Section(u32),
}

/// Refuses what was made for another machine. The message goes after the name of the file.
pub(crate) fn check_record(record: &Identity, machine: &Machine) -> Result<(), String> {
    let (made, wanted) = (record.summary(), machine.identity.summary());
    if *record == machine.identity {
        Ok(())
    } else if made == wanted {
        Err(format!(
            "was made for another description of {wanted}; compile it again"
        ))
    } else {
        Err(format!("was made for {made}, but the machine is {wanted}"))
    }
}

impl Object {
    /// An object with nothing in it.
    pub fn for_machine(machine: &Machine) -> Self {
        Self {
            elf_machine: machine.target.elf_machine,
            elf_flags: machine.target.elf_flags,
            record: Some(machine.identity.clone()),
            ..Self::default()
        }
    }

    /// The names that this object offers to others.
    pub fn defined(&self) -> impl Iterator<Item = &Arc<str>> {
        self.symbols
            .iter()
            .filter(|symbol| symbol.binding != Binding::Local && symbol.home != Home::Undefined)
            .map(|symbol| &symbol.name)
    }

    /// The names that it needs from others. Weak references need nothing.
    pub fn undefined(&self) -> impl Iterator<Item = &Arc<str>> {
        self.symbols
            .iter()
            .filter(|symbol| symbol.binding == Binding::Global && symbol.home == Home::Undefined)
            .map(|symbol| &symbol.name)
    }
}
