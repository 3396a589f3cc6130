//! A program ready to load: ours, another toolchain's static ELF, or a raw image.

use crate::elf::{self, FormatError};
use crate::object::MAX_BYTES;
use crate::{Binding, Home, Object, Section, SectionKind, Symbol, SymbolKind};
use connex_isa::Identity;
use std::fmt::Write;

#[derive(Clone, Debug)]
pub struct Executable {
    pub entry: u32,
    /// What to put in main memory before the run. Start-up code fills local memory.
    pub segments: Vec<Segment>,
    /// The sections and symbols, at their final addresses.
    pub object: Object,
    /// The symbols that name main memory, by address, the best name of an address last.
    by_address: Vec<u32>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Segment {
    pub address: u32,
    /// At least `bytes.len()`; the rest is zeros.
    pub size: u32,
    pub bytes: Vec<u8>,
    pub writable: bool,
    pub executable: bool,
}

impl Executable {
    pub(crate) fn new(object: Object, entry: u32, segments: Vec<Segment>) -> Self {
        let names_memory = |symbol: &Symbol| {
            let loaded = |index: u32| object.sections[index as usize].kind.in_main_memory();
            matches!(symbol.home, Home::Section(index) if loaded(index)) && symbol.is_shown()
        };
        let mut by_address: Vec<u32> = (0..object.symbols.len() as u32)
            .filter(|&index| names_memory(&object.symbols[index as usize]))
            .collect();
        by_address.sort_by_key(|&index| {
            let symbol = &object.symbols[index as usize];
            let public = !symbol.name.starts_with("__");
            (symbol.address, symbol.kind != SymbolKind::Label, public)
        });
        Self {
            entry,
            segments,
            object,
            by_address,
        }
    }

    /// Reads an ELF executable; anything that does not begin as ELF is a raw image from address 0.
    pub fn parse(bytes: &[u8]) -> Result<Self, FormatError> {
        if elf::is_elf(bytes) {
            return elf::read_executable(bytes);
        }
        let size = match u32::try_from(bytes.len()) {
            Ok(0) => return Err(FormatError::new("it is empty")),
            Ok(size) if size <= MAX_BYTES => size,
            _ => return Err(FormatError::new("it is larger than 512 MiB")),
        };
        let text = Section {
            size,
            bytes: bytes.to_vec(),
            ..Section::new(".text", SectionKind::Code)
        };
        let segment = Segment {
            address: 0,
            size,
            bytes: bytes.to_vec(),
            writable: true,
            executable: true,
        };
        let object = Object {
            sections: vec![text],
            ..Object::default()
        };
        Ok(Self::new(object, 0, vec![segment]))
    }

    /// The machine that the program was built for, if our tools built it.
    pub fn record(&self) -> Option<&Identity> {
        self.object.record.as_ref()
    }

    /// The contents of a section such as `.debug_line`.
    pub fn section(&self, name: &str) -> Option<&[u8]> {
        let mut sections = self.object.sections.iter();
        Some(&sections.find(|section| section.name == name)?.bytes)
    }

    /// Every defined symbol that has a name.
    pub fn symbols(&self) -> impl Iterator<Item = &Symbol> {
        let symbols = self.object.symbols.iter();
        symbols.filter(|symbol| symbol.home != Home::Undefined && !symbol.name.is_empty())
    }

    /// The symbol called `name`: the global one, or else the first `static` one.
    pub fn symbol(&self, name: &str) -> Option<&Symbol> {
        self.symbols()
            .filter(|symbol| *symbol.name == *name)
            .min_by_key(|symbol| symbol.binding == Binding::Local)
    }

    /// Whether the symbol's address is one of local memory.
    pub fn in_local_memory(&self, symbol: &Symbol) -> bool {
        let local = |index: u32| self.object.sections[index as usize].kind == SectionKind::Local;
        matches!(symbol.home, Home::Section(index) if local(index))
    }

    /// The function, variable or label that a main-memory address lies in.
    pub fn symbol_at(&self, address: u32) -> Option<&Symbol> {
        let symbol = |index: &u32| &self.object.symbols[*index as usize];
        let after = (self.by_address).partition_point(|index| symbol(index).address <= address);
        let nearest = symbol(self.by_address[..after].last()?);
        let Home::Section(section) = nearest.home else {
            return None;
        };
        let section = &self.object.sections[section as usize];
        let inside = match nearest.size {
            0 => address.wrapping_sub(section.address) < section.size,
            size => address - nearest.address < size,
        };
        inside.then_some(nearest)
    }

    pub fn to_elf(&self) -> Vec<u8> {
        elf::write_executable(self)
    }

    /// Main memory from the origin, where the program starts, to the last initialized byte.
    pub fn to_raw(&self) -> Vec<u8> {
        let origin = self
            .segments
            .iter()
            .map(|each| each.address)
            .fold(self.entry, u32::min);
        let mut image = Vec::new();
        for segment in self.segments.iter().filter(|each| !each.bytes.is_empty()) {
            let start = (segment.address - origin) as usize;
            let end = start + segment.bytes.len();
            image.resize(image.len().max(end), 0);
            image[start..end].copy_from_slice(&segment.bytes);
        }
        image
    }

    /// The raw image for Verilog's `$readmemh`: one byte a line.
    pub fn to_readmemh(&self) -> String {
        let mut text = String::new();
        for byte in self.to_raw() {
            let _ = writeln!(text, "{byte:02x}");
        }
        text
    }
}
