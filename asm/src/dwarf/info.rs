//! `.debug_info`: the compilation unit, its functions and its variables.

use super::code::number;
use super::types::Types;
use super::writer::{Addresses, ENCODING, Writer};
use super::{DW_AT_LAST_LINE, FunctionDebug, Storage, Whereabouts};
use crate::{Label, Statement, Unit};
use connex_ir::debug::{SourceType, SourceTypeData, VariableData};
use connex_ir::{Linkage, Location, Module};
use connex_isa::Machine;
use gimli::write::{
    self, AttributeValue as Value, DwarfUnit, FileId, LineProgram, LineString, UnitEntryId,
};
use gimli::{DwAt, DwLang, SectionId, constants as dw};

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
    dwarf: DwarfUnit,
    files: Vec<FileId>,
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
        for id in [
            SectionId::DebugInfo,
            SectionId::DebugAbbrev,
            SectionId::DebugRngLists,
            SectionId::DebugLocLists,
        ] {
            sections
                .get(id)
                .into_iter()
                .for_each(|writer| writer.emit(id, &self.addresses, out));
        }
    }
}

impl Unit {
    /// Appends the description of `module`'s functions, variables and types.
    pub fn describe(&mut self, machine: &Machine, module: &Module, functions: &[FunctionDebug]) {
        let files: Vec<String> = module.files.values().cloned().collect();
        let unit = CompilationUnit::new(&files, dw::DW_LANG_C11);
        let types = Types::new(&module.debug, machine.array.map_or(1, |array| array.cells));
        let mut describer = Describer {
            machine,
            module,
            unit,
            types,
        };
        describer.static_variables();
        functions
            .iter()
            .for_each(|function| describer.function(function));
        describer.types.finish(&mut describer.unit.dwarf.unit);
        describer.unit.emit(&mut self.statements);
    }
}

struct Describer<'a> {
    machine: &'a Machine,
    module: &'a Module,
    unit: CompilationUnit,
    types: Types<'a>,
}

impl Describer<'_> {
    fn set(&mut self, entry: UnitEntryId, name: DwAt, value: Value) {
        self.unit.dwarf.unit.get_mut(entry).set(name, value);
    }

    /// An entry with a name, a place in the source and a type.
    fn declare(
        &mut self,
        parent: Option<UnitEntryId>,
        tag: gimli::DwTag,
        name: &str,
        location: Location,
        ty: Option<SourceType>,
    ) -> UnitEntryId {
        let unit = &mut self.unit.dwarf.unit;
        let entry = unit.add(parent.unwrap_or(unit.root()), tag);
        unit.get_mut(entry).set(dw::DW_AT_name, text(name));
        if let Some(ty) = ty {
            self.types.set_type(unit, entry, ty);
        }
        if let Some(&file) = self
            .unit
            .files
            .get(usize::from(location.file))
            .filter(|_| location.line != 0)
        {
            self.set(entry, dw::DW_AT_decl_file, Value::FileIndex(Some(file)));
            self.set(
                entry,
                dw::DW_AT_decl_line,
                Value::Udata(location.line.into()),
            );
        }
        entry
    }

    fn variable(
        &mut self,
        parent: Option<UnitEntryId>,
        data: &VariableData,
        is_parameter: bool,
    ) -> UnitEntryId {
        let tag = if is_parameter {
            dw::DW_TAG_formal_parameter
        } else {
            dw::DW_TAG_variable
        };
        let entry = self.declare(parent, tag, &data.name, data.location, Some(data.ty));
        if data.last_line != 0 {
            self.set(entry, DW_AT_LAST_LINE, Value::Udata(data.last_line.into()));
        }
        entry
    }

    fn static_variables(&mut self) {
        for data in &self.module.data {
            let Some(variable) = data.variable else {
                continue;
            };
            let entry = self.variable(None, &self.module.debug.variables[variable], false);
            let symbol = &self.module.symbols[data.symbol];
            let mut location = write::Expression::new();
            location.op_addr(self.unit.addresses.of(Label::named(&symbol.name), 0));
            self.set(entry, dw::DW_AT_location, Value::Exprloc(location));
            if symbol.linkage != Linkage::Internal {
                self.set(entry, dw::DW_AT_external, Value::FlagPresent);
            }
        }
    }

    fn function(&mut self, function: &FunctionDebug) {
        let module = self.module;
        let (result, mut parameters_left) = match function.result.map(|ty| &module.debug.types[ty])
        {
            Some(SourceTypeData::Function { result, parameters }) => {
                (Some(*result), parameters.len())
            }
            _ => (function.result, 0),
        };
        let entry = self.declare(
            None,
            dw::DW_TAG_subprogram,
            &function.name,
            function.location,
            result,
        );
        let [begin, end] =
            [&function.start, &function.end].map(|label| self.unit.addresses.of(label.clone(), 0));
        self.unit.ranges.push(write::Range::StartEnd { begin, end });
        self.set(entry, dw::DW_AT_low_pc, Value::Address(begin));
        self.set(entry, dw::DW_AT_high_pc, Value::Address(end));
        let mut frame_base = write::Expression::new();
        frame_base.op(dw::DW_OP_call_frame_cfa);
        self.set(entry, dw::DW_AT_frame_base, Value::Exprloc(frame_base));
        if function.external {
            self.set(entry, dw::DW_AT_external, Value::FlagPresent);
        }
        // Inlining has brought in other functions' variables. Their parameters are locals here.
        let mut variables: Vec<_> = function
            .variables
            .iter()
            .map(|(variable, whereabouts)| (&module.debug.variables[*variable], whereabouts))
            .collect();
        variables.retain(|(data, _)| {
            module.is_built_in(function.location) || !module.is_built_in(data.location)
        });
        variables.sort_by_key(|(data, _)| data.location);
        for (data, whereabouts) in variables {
            let follows_name =
                data.location.file == function.location.file && data.location > function.location;
            let is_parameter = data.parameter && follows_name && parameters_left > 0;
            parameters_left -= usize::from(is_parameter);
            let variable = self.variable(Some(entry), data, is_parameter);
            if let Some(location) = self.whereabouts(whereabouts) {
                self.set(variable, dw::DW_AT_location, location);
            }
        }
    }

    fn whereabouts(&mut self, whereabouts: &Whereabouts) -> Option<Value> {
        match whereabouts {
            Whereabouts::Always(storage) => {
                Some(Value::Exprloc(expression(self.machine, *storage)))
            }
            Whereabouts::During(ranges) if ranges.is_empty() => None,
            Whereabouts::During(ranges) => {
                let ranges = ranges
                    .iter()
                    .map(|(begin, end, storage)| write::Location::StartEnd {
                        begin: self.unit.addresses.of(begin.clone(), 0),
                        end: self.unit.addresses.of(end.clone(), 0),
                        data: expression(self.machine, *storage),
                    });
                let list = write::LocationList(ranges.collect());
                Some(Value::LocationListRef(
                    self.unit.dwarf.unit.locations.add(list),
                ))
            }
        }
    }
}

fn expression(machine: &Machine, storage: Storage) -> write::Expression {
    let mut expression = write::Expression::new();
    match storage {
        Storage::Register(register) => expression.op_reg(number(machine, register)),
        Storage::Pair(low, high) => {
            for half in [low, high] {
                expression.op_reg(number(machine, half));
                expression.op_piece(4);
            }
        }
        Storage::Frame(offset) => expression.op_fbreg(offset.into()),
        Storage::Based(register, offset) => {
            expression.op_breg(number(machine, register), offset.into())
        }
        Storage::Constant(value) => expression.op_implicit_value(value.to_le_bytes().into()),
    }
    expression
}
