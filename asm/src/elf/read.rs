//! ELF bytes to [`Object`] and [`Executable`]. Every index in the result has been checked.

use super::{FormatError, RECORD_SECTION, is_elf};
use crate::object::MAX_ALIGNMENT;
use crate::{
    Binding, Executable, Home, Object, Relocation, Section, SectionKind, Segment, Symbol,
    SymbolKind,
};
use object::read::elf::{FileHeader, ProgramHeader, Rela, SectionHeader, SectionTable, Sym};
use object::{LittleEndian as LE, elf};

type Header = elf::FileHeader32<LE>;

impl Object {
    /// Reads a relocatable object.
    pub fn parse(bytes: &[u8]) -> Result<Self, FormatError> {
        let header = header(bytes)?;
        if header.e_type(LE) != elf::ET_REL {
            return Err(FormatError::new("it is a linked program, not an object"));
        }
        contents(header, bytes)
    }
}

pub(crate) fn read_executable(bytes: &[u8]) -> Result<Executable, FormatError> {
    let header = header(bytes)?;
    match header.e_type(LE) {
        elf::ET_EXEC => {}
        elf::ET_REL => return Err(FormatError::new("it is an object; link it first")),
        _ => return Err(FormatError::new("it is not a static executable")),
    }
    let mut segments = Vec::new();
    let mut budget = Budget::new(bytes);
    for program in header.program_headers(LE, bytes)? {
        if program.p_type(LE) != elf::PT_LOAD || program.p_memsz(LE) == 0 {
            continue;
        }
        let (address, size) = (program.p_vaddr(LE), program.p_memsz(LE));
        let data = program
            .data(LE, bytes)
            .ok()
            .filter(|data| data.len() <= size as usize && address.checked_add(size).is_some())
            .ok_or_else(|| FormatError::new("it is damaged or cut short (bad segment)"))?;
        segments.push(Segment {
            address,
            size,
            bytes: budget.take(data)?.to_vec(),
            writable: program.p_flags(LE).0 & elf::PF_W.0 != 0,
            executable: program.p_flags(LE).0 & elf::PF_X.0 != 0,
        });
    }
    let object = contents(header, bytes)?;
    Ok(Executable::new(object, header.e_entry(LE), segments))
}

/// Bounds what is copied out of a file whose headers name the same bytes many times.
struct Budget(usize);

impl Budget {
    fn new(file: &[u8]) -> Self {
        Self(16 * file.len())
    }

    fn take<'a>(&mut self, bytes: &'a [u8]) -> Result<&'a [u8], FormatError> {
        self.0 = (self.0.checked_sub(bytes.len()))
            .ok_or_else(|| FormatError::new("it is damaged (its parts overlap)"))?;
        Ok(bytes)
    }
}

fn header(bytes: &[u8]) -> Result<&Header, FormatError> {
    if !is_elf(bytes) {
        return Err(FormatError::new("it is not an ELF file"));
    }
    if bytes.get(4..6).is_some_and(|class| class != [1, 1]) {
        return Err(FormatError::new(
            "it is for another machine: not 32-bit little-endian ELF",
        ));
    }
    Ok(Header::parse(bytes)?)
}

fn contents(header: &Header, bytes: &[u8]) -> Result<Object, FormatError> {
    let table = header.sections(LE, bytes)?;
    let mut budget = Budget::new(bytes);
    let mut object = Object {
        elf_machine: header.e_machine(LE).0,
        elf_flags: header.e_flags(LE).0,
        ..Object::default()
    };
    // Our index for each ELF section that has one.
    let mut kept = vec![None; table.len()];
    for (index, section) in table.enumerate() {
        let name = String::from_utf8_lossy(budget.take(table.section_name(LE, section)?)?);
        if name == RECORD_SECTION {
            let record = String::from_utf8_lossy(budget.take(section.data(LE, bytes)?)?).parse();
            object.record = Some(record.map_err(|cause| FormatError::new(format!("{cause}")))?);
        } else if let Some(kind) = section_kind(section) {
            let alignment = section.sh_addralign(LE).max(1);
            let size = section.sh_size(LE);
            if !alignment.is_power_of_two()
                || alignment > MAX_ALIGNMENT
                || section.sh_addr(LE).checked_add(size).is_none()
            {
                return Err(FormatError::new(format!(
                    "its section {name:?} has a bad size or alignment"
                )));
            }
            kept[index.0] = Some(object.sections.len() as u32);
            object.sections.push(Section {
                alignment,
                address: section.sh_addr(LE),
                size,
                bytes: budget.take(section.data(LE, bytes)?)?.to_vec(),
                ..Section::new(name, kind)
            });
        }
    }
    object.symbols = symbols(&table, bytes, &kept, &mut budget)?;
    relocations(&table, bytes, &kept, &mut object, &mut budget)?;
    Ok(object)
}

fn section_kind(section: &elf::SectionHeader32<LE>) -> Option<SectionKind> {
    let has = |flag: elf::SectionFlags| section.sh_flags(LE).0 & flag.0 != 0;
    Some(match section.sh_type(LE) {
        elf::SHT_NOBITS if has(elf::SHF_ALLOC) => SectionKind::Zero,
        elf::SHT_NOBITS => SectionKind::Local,
        _ if has(elf::SHF_EXECINSTR) => SectionKind::Code,
        _ if has(elf::SHF_ALLOC) && has(elf::SHF_WRITE) => SectionKind::Data,
        _ if has(elf::SHF_ALLOC) => SectionKind::ReadOnly,
        elf::SHT_PROGBITS => SectionKind::Metadata,
        _ => return None,
    })
}

/// Every symbol but the null one, so that ELF's index `n` becomes `n - 1`.
fn symbols(
    table: &SectionTable<Header>,
    bytes: &[u8],
    kept: &[Option<u32>],
    budget: &mut Budget,
) -> Result<Vec<Symbol>, FormatError> {
    let symbols = table.symbols(LE, bytes, elf::SHT_SYMTAB)?;
    let read = |(index, symbol): (_, &elf::Sym32<LE>)| {
        let home = match symbol.st_shndx(LE) {
            _ if symbol.st_type() == elf::STT_FILE => Home::Undefined,
            elf::SHN_ABS => Home::Absolute,
            elf::SHN_COMMON => Home::Common,
            _ => (symbols.symbol_section(LE, symbol, index)?)
                .and_then(|section| *kept.get(section.0)?)
                .map_or(Home::Undefined, Home::Section),
        };
        Ok(Symbol {
            name: String::from_utf8_lossy(budget.take(symbols.symbol_name(LE, symbol)?)?).into(),
            binding: match symbol.st_bind() {
                elf::STB_LOCAL => Binding::Local,
                elf::STB_WEAK => Binding::Weak,
                _ => Binding::Global,
            },
            kind: match symbol.st_type() {
                elf::STT_FUNC => SymbolKind::Function,
                elf::STT_OBJECT => SymbolKind::Variable,
                elf::STT_SECTION => SymbolKind::Section,
                _ => SymbolKind::Label,
            },
            home,
            address: symbol.st_value(LE),
            size: symbol.st_size(LE),
        })
    };
    symbols.enumerate().skip(1).map(read).collect()
}

fn relocations(
    table: &SectionTable<Header>,
    bytes: &[u8],
    kept: &[Option<u32>],
    object: &mut Object,
    budget: &mut Budget,
) -> Result<(), FormatError> {
    for header in table.iter() {
        let target = kept.get(header.sh_info(LE) as usize).copied().flatten();
        let (Some((entries, _)), Some(target)) = (header.rela(LE, bytes)?, target) else {
            continue;
        };
        budget.take(header.data(LE, bytes)?)?;
        let section = &mut object.sections[target as usize];
        for entry in entries.iter().filter(|entry| entry.r_sym(LE) != 0) {
            let (offset, symbol) = (entry.r_offset(LE), entry.r_sym(LE) - 1);
            if offset as usize >= section.bytes.len() || symbol as usize >= object.symbols.len() {
                return Err(FormatError::new("it is damaged (bad relocation)"));
            }
            section.relocations.push(Relocation {
                offset,
                number: entry.r_type(LE).0,
                symbol,
                addend: entry.r_addend(LE),
            });
        }
    }
    Ok(())
}
