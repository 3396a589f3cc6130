//! Turns what `gimli` writes into statements, with a label wherever it wanted an address.

use crate::{Expression, Label, SectionKind, Statement};
use gimli::write::{Address, EndianVec, RelocateWriter, Relocation, RelocationTarget};
use gimli::{Encoding, Format, LittleEndian, SectionId};

pub(super) const ENCODING: Encoding = Encoding {
    format: Format::Dwarf32,
    version: 5,
    address_size: 4,
};

#[derive(Clone)]
pub(super) struct Writer {
    bytes: EndianVec<LittleEndian>,
    relocations: Vec<Relocation>,
}

impl Default for Writer {
    fn default() -> Self {
        Self {
            bytes: EndianVec::new(LittleEndian),
            relocations: Vec::new(),
        }
    }
}

impl RelocateWriter for Writer {
    type Writer = EndianVec<LittleEndian>;

    fn writer(&self) -> &Self::Writer {
        &self.bytes
    }

    fn writer_mut(&mut self) -> &mut Self::Writer {
        &mut self.bytes
    }

    fn relocate(&mut self, relocation: Relocation) {
        self.relocations.push(relocation);
    }
}

/// The labels behind the symbol numbers that `gimli` is given.
#[derive(Default)]
pub(super) struct Addresses(Vec<Label>);

impl Addresses {
    pub fn of(&mut self, label: Label, offset: u32) -> Address {
        self.0.push(label);
        Address::Symbol {
            symbol: self.0.len() - 1,
            addend: offset.into(),
        }
    }
}

/// Names the start of this file's part of a section.
pub(super) fn section_label(id: SectionId) -> Label {
    Label::named(&format!(".L{}", &id.name()[1..]))
}

impl Writer {
    /// Appends the statements that make section `id`, unless it is empty.
    pub fn emit(&mut self, id: SectionId, addresses: &Addresses, out: &mut Vec<Statement>) {
        let bytes = self.bytes.slice();
        if bytes.is_empty() {
            return;
        }
        out.push(Statement::Section(id.name().into(), SectionKind::Metadata));
        out.push(Statement::Label(section_label(id)));
        let mut relocations = std::mem::take(&mut self.relocations);
        relocations.sort_by_key(|relocation| relocation.offset);
        let mut copied = 0;
        for relocation in relocations {
            if copied < relocation.offset {
                out.push(Statement::Bytes(bytes[copied..relocation.offset].to_vec()));
            }
            let label = match relocation.target {
                RelocationTarget::Symbol(index) => addresses.0[index].clone(),
                RelocationTarget::Section(id) => section_label(id),
            };
            out.push(Statement::word(Expression::Address(
                label,
                relocation.addend,
            )));
            copied = relocation.offset + usize::from(relocation.size);
        }
        if copied < bytes.len() {
            out.push(Statement::Bytes(bytes[copied..].to_vec()));
        }
    }
}
