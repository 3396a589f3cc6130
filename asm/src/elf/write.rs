//! [`Object`] and [`Executable`] to ELF bytes. Equal inputs give equal files.

use super::{PAGE, RECORD_SECTION};
use crate::{Binding, Executable, Home, Object, Section, SectionKind, Segment, Symbol, SymbolKind};
use object::write::elf::{
    Encoder, FileHeader, FileHeaderLayout, ProgramHeader, Rel, SectionHeader, Sym,
};
use object::{LittleEndian, elf};

impl Object {
    /// The relocatable ELF file.
    pub fn to_elf(&self) -> Vec<u8> {
        File::new(self, &[]).finish(elf::ET_REL, 0)
    }
}

pub(crate) fn write_executable(executable: &Executable) -> Vec<u8> {
    File::new(&executable.object, &executable.segments).finish(elf::ET_EXEC, executable.entry)
}

struct File<'a> {
    object: &'a Object,
    encoder: Encoder<LittleEndian>,
    bytes: Vec<u8>,
    programs: Vec<ProgramHeader>,
    /// Without the null header, so `headers[n]` is ELF's section `n + 1`.
    headers: Vec<SectionHeader>,
    section_names: Vec<u8>,
}

fn add_string(table: &mut Vec<u8>, parts: &[&str]) -> u32 {
    let offset = table.len() as u32;
    table.extend(parts.iter().flat_map(|part| part.bytes()).chain([0]));
    offset
}

impl<'a> File<'a> {
    fn new(object: &'a Object, segments: &[Segment]) -> Self {
        let encoder = Encoder::new(LittleEndian, false, elf::Machine(object.elf_machine));
        let headers =
            encoder.file_header_size() + encoder.program_header_size() * segments.len() as u64;
        let mut file = Self {
            object,
            encoder,
            bytes: vec![0; headers as usize],
            programs: Vec::new(),
            headers: Vec::new(),
            section_names: vec![0],
        };
        segments.iter().for_each(|segment| file.segment(segment));
        object.sections.iter().for_each(|each| file.section(each));
        if let Some(record) = &object.record {
            let header = SectionHeader {
                sh_type: elf::SHT_PROGBITS,
                sh_addralign: 1,
                ..SectionHeader::default()
            };
            file.add(&[RECORD_SECTION], header, record.to_string().as_bytes());
        }
        file.symbols_and_relocations();
        file
    }

    fn segment(&mut self, segment: &Segment) {
        let padding = (segment.address as usize).wrapping_sub(self.bytes.len()) % PAGE as usize;
        self.bytes.resize(self.bytes.len() + padding, 0);
        let flag = |set: bool, flag: elf::ProgramFlags| if set { flag.0 } else { 0 };
        self.programs.push(ProgramHeader {
            p_type: elf::PT_LOAD,
            p_flags: elf::ProgramFlags(
                elf::PF_R.0
                    | flag(segment.writable, elf::PF_W)
                    | flag(segment.executable, elf::PF_X),
            ),
            p_offset: self.bytes.len() as u64,
            p_vaddr: segment.address.into(),
            p_paddr: segment.address.into(),
            p_filesz: segment.bytes.len() as u64,
            p_memsz: segment.size.into(),
            p_align: PAGE.into(),
        });
        self.bytes.extend(&segment.bytes);
    }

    fn section(&mut self, section: &Section) {
        let (sh_type, sh_flags) = match section.kind {
            SectionKind::Code => (elf::SHT_PROGBITS, elf::SHF_ALLOC | elf::SHF_EXECINSTR),
            SectionKind::ReadOnly => (elf::SHT_PROGBITS, elf::SHF_ALLOC),
            SectionKind::Data => (elf::SHT_PROGBITS, elf::SHF_ALLOC | elf::SHF_WRITE),
            SectionKind::Zero => (elf::SHT_NOBITS, elf::SHF_ALLOC | elf::SHF_WRITE),
            SectionKind::Local => (elf::SHT_NOBITS, elf::SectionFlags(0)),
            SectionKind::Metadata => (elf::SHT_PROGBITS, elf::SectionFlags(0)),
        };
        let header = SectionHeader {
            sh_type,
            sh_flags,
            sh_addr: section.address.into(),
            sh_addralign: section.alignment.into(),
            ..SectionHeader::default()
        };
        let address = u64::from(section.address);
        let below = self.programs.partition_point(|it| it.p_vaddr <= address);
        let loaded_at = self.programs[..below]
            .last()
            .filter(|_| section.kind.in_main_memory())
            .map(|program| program.p_offset + (address - program.p_vaddr).min(program.p_filesz));
        let contents = if loaded_at.is_some() {
            &[][..]
        } else {
            &section.bytes
        };
        let header = self.add(&[&section.name], header, contents);
        header.sh_size = section.size.into();
        header.sh_offset = loaded_at.unwrap_or(header.sh_offset);
    }

    fn add(&mut self, name: &[&str], header: SectionHeader, contents: &[u8]) -> &mut SectionHeader {
        self.bytes.resize(self.bytes.len().next_multiple_of(4), 0);
        let header = SectionHeader {
            sh_name: add_string(&mut self.section_names, name),
            sh_offset: self.bytes.len() as u64,
            sh_size: contents.len() as u64,
            ..header
        };
        self.bytes.extend(contents);
        self.headers.push_mut(header)
    }

    fn symbols_and_relocations(&mut self) {
        let (object, encoder) = (self.object, self.encoder);
        // ELF wants the local symbols first.
        let mut order: Vec<usize> = (0..object.symbols.len()).collect();
        order.sort_by_key(|&index| object.symbols[index].binding != Binding::Local);
        let locals = order.partition_point(|&i| object.symbols[i].binding == Binding::Local);
        let mut numbers = vec![0; order.len()];
        let mut table = vec![0; encoder.sym_size() as usize];
        let (mut names, mut far_sections) = (vec![0], vec![0; 4]);
        for (position, &index) in order.iter().enumerate() {
            numbers[index] = position as u32 + 1;
            let entry = symbol_entry(&object.symbols[index], &mut names);
            let far = encoder.symbol(&mut table, &entry);
            far_sections.extend(far.unwrap_or(0).to_le_bytes());
        }
        let symtab = self.headers.len() as u32 + 1;
        let header = encoder.symtab_section_header(symtab + 1, locals as u32 + 1);
        self.add(&[".symtab"], header, &table);
        self.add(&[".strtab"], encoder.strtab_section_header(), &names);
        if far_sections.iter().any(|&byte| byte != 0) {
            let header = encoder.symtab_shndx_section_header(symtab);
            self.add(&[".symtab_shndx"], header, &far_sections);
        }
        for (index, section) in object.sections.iter().enumerate() {
            if !section.relocations.is_empty() {
                self.relocations(section, index as u32 + 1, symtab, &numbers);
            }
        }
    }

    fn relocations(&mut self, section: &Section, index: u32, symtab: u32, numbers: &[u32]) {
        let mut table = Vec::new();
        for relocation in &section.relocations {
            let entry = Rel {
                r_offset: relocation.offset.into(),
                r_sym: numbers[relocation.symbol as usize],
                r_type: elf::RelocationType(relocation.number),
                r_addend: relocation.addend.into(),
            };
            self.encoder.relocation(&mut table, true, &entry);
        }
        let header = SectionHeader {
            sh_type: elf::SHT_RELA,
            sh_flags: elf::SHF_INFO_LINK,
            sh_link: symtab,
            sh_info: index,
            sh_addralign: 4,
            sh_entsize: self.encoder.rel_size(true),
            ..SectionHeader::default()
        };
        self.add(&[".rela", &section.name], header, &table);
    }

    fn finish(mut self, e_type: elf::FileType, entry: u32) -> Vec<u8> {
        let encoder = self.encoder;
        let mut names = self.section_names.clone();
        add_string(&mut names, &[".shstrtab"]);
        self.add(&[".shstrtab"], encoder.strtab_section_header(), &names);
        self.bytes.resize(self.bytes.len().next_multiple_of(4), 0);
        let layout = FileHeaderLayout {
            e_phoff: if self.programs.is_empty() {
                0
            } else {
                encoder.file_header_size()
            },
            segment_num: self.programs.len() as u32,
            e_shoff: self.bytes.len() as u64,
            section_num: self.headers.len() as u32 + 1,
            shstrtab_index: self.headers.len() as u32,
        };
        encoder.null_section_header(&mut self.bytes, &layout);
        for header in &self.headers {
            encoder.section_header(&mut self.bytes, header);
        }
        let header = FileHeader {
            os_abi: elf::ELFOSABI_NONE,
            abi_version: 0,
            e_type,
            e_machine: elf::Machine(self.object.elf_machine),
            e_entry: entry.into(),
            e_flags: elf::FileFlags(self.object.elf_flags),
        };
        let mut start = Vec::new();
        (encoder.file_header(&mut start, &header, &layout))
            .expect("the layout has section headers");
        for program in &self.programs {
            encoder.program_header(&mut start, program);
        }
        self.bytes[..start.len()].copy_from_slice(&start);
        self.bytes
    }
}

fn symbol_entry(symbol: &Symbol, names: &mut Vec<u8>) -> Sym {
    let binding = match symbol.binding {
        Binding::Local => elf::STB_LOCAL,
        Binding::Global => elf::STB_GLOBAL,
        Binding::Weak => elf::STB_WEAK,
    };
    let kind = match symbol.kind {
        SymbolKind::Label => elf::STT_NOTYPE,
        SymbolKind::Function => elf::STT_FUNC,
        SymbolKind::Variable => elf::STT_OBJECT,
        SymbolKind::Section => elf::STT_SECTION,
    };
    let (section, st_shndx) = match symbol.home {
        Home::Undefined => (None, elf::SHN_UNDEF),
        Home::Absolute => (None, elf::SHN_ABS),
        Home::Common => (None, elf::SHN_COMMON),
        Home::Section(index) => (Some(index + 1), elf::SHN_UNDEF),
    };
    Sym {
        section,
        st_name: if symbol.name.is_empty() {
            0
        } else {
            add_string(names, &[&symbol.name])
        },
        st_info: binding | kind,
        st_other: elf::SymbolOther(0),
        st_shndx,
        st_value: symbol.address.into(),
        st_size: symbol.size.into(),
    }
}
