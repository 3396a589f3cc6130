//! A compilation unit and its files, for C and for assembly alike.

use super::writer::{Addresses, ENCODING, Writer};
use crate::Statement;
use gimli::write::{self, AttributeValue as Value, DwarfUnit, FileId, LineProgram, LineString};
use gimli::{DwLang, SectionId, constants as dw};

pub(super) fn text(text: &str) -> Value {
    Value::String(clean(text))
}

fn clean(text: &str) -> Vec<u8> {
    let text = text.replace('\0', "");
    if text.is_empty() {
        "?".into()
    } else {
        text.into()
    }
}

fn working_folder() -> String {
    std::env::current_dir().map_or(".".into(), |folder| folder.to_string_lossy().into())
}

/// A program with no rows yet, and its name for each of `files`.
pub(super) fn line_program(files: &[String]) -> (LineProgram, Vec<FileId>) {
    let string = |text: &str| LineString::String(clean(text));
    let first = files.first().map_or("", String::as_str);
    let mut program = LineProgram::new(
        ENCODING,
        Default::default(),
        string(&working_folder()),
        None,
        string(first),
        None,
    );
    let folder = program.default_directory();
    let names = [first]
        .into_iter()
        .chain(files.iter().skip(1).map(String::as_str));
    let files = names
        .map(|name| program.add_file(string(name), folder, None))
        .collect();
    (program, files)
}

pub(super) struct CompilationUnit {
    pub dwarf: DwarfUnit,
    pub files: Vec<FileId>,
    pub addresses: Addresses,
    pub ranges: Vec<write::Range>,
}

impl CompilationUnit {
    pub fn new(names: &[String], language: DwLang) -> Self {
        let mut dwarf = DwarfUnit::new(ENCODING);
        let (mut program, files) = line_program(names);
        // `gimli` refers to a line program only if it is not empty. The assembler writes the real one.
        program.begin_sequence(None);
        program.end_sequence(0);
        dwarf.unit.line_program = program;
        let root = dwarf.unit.get_mut(dwarf.unit.root());
        root.set(
            dw::DW_AT_producer,
            text(concat!("connex ", env!("CARGO_PKG_VERSION"))),
        );
        root.set(dw::DW_AT_language, Value::Language(language));
        root.set(
            dw::DW_AT_name,
            text(names.first().map_or("", String::as_str)),
        );
        root.set(dw::DW_AT_comp_dir, text(&working_folder()));
        Self {
            dwarf,
            files,
            addresses: Addresses::default(),
            ranges: Vec::new(),
        }
    }

    pub fn emit(mut self, out: &mut Vec<Statement>) {
        let unit = &mut self.dwarf.unit;
        if !self.ranges.is_empty() {
            let ranges = unit.ranges.add(write::RangeList(self.ranges));
            unit.get_mut(unit.root())
                .set(dw::DW_AT_ranges, Value::RangeListRef(ranges));
        }
        let mut sections = write::Sections::new(Writer::default());
        self.dwarf
            .write(&mut sections)
            .expect("the entries are well formed");
        // The entries take as much memory as the statements will.
        drop(self.dwarf);
        for id in [
            SectionId::DebugInfo,
            SectionId::DebugAbbrev,
            SectionId::DebugRngLists,
            SectionId::DebugLocLists,
        ] {
            if let Some(writer) = sections.get_mut(id) {
                writer.emit(id, &self.addresses, out);
            }
        }
    }
}
