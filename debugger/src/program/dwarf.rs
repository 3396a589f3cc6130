//! Reads lines, functions, variables and types from DWARF, with `gimli`.

use super::{
    Function, Home, InlinedCall, Member, Names, Row, SourceFile, SourceLine, Type, Variable,
};
use crate::text::printable;
use connex_asm::{DW_AT_LAST_LINE, Executable, Storage};
use connex_isa::{Machine, Register};
use gimli::{AttributeValue, DwAt, EndianSlice, LittleEndian, Operation, constants as dw};
use rustc_hash::FxHashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

pub(super) type Reader<'a> = EndianSlice<'a, LittleEndian>;
type Unit<'a> = gimli::UnitRef<'a, Reader<'a>>;
type Entry<'a> = gimli::DebuggingInformationEntry<Reader<'a>>;

const MAX_INLINED_DEPTH: usize = 64;

#[derive(Default)]
pub(super) struct Found {
    pub files: Vec<SourceFile>,
    pub rows: Vec<Row>,
    pub functions: Vec<Function>,
    pub globals: Vec<Variable>,
    pub inlined: Vec<InlinedCall>,
    pub types: FxHashMap<usize, Type>,
    pub names: Names,
    /// The offsets and tags of the structures that a unit only declares.
    incomplete: Vec<(usize, String)>,
}

pub(super) fn read(executable: &Executable, machine: &Machine) -> Found {
    let mut found = Found::default();
    let load = |id: gimli::SectionId| {
        Ok::<_, std::convert::Infallible>(Reader::new(
            executable.section(id.name()).unwrap_or_default(),
            LittleEndian,
        ))
    };
    let Ok(dwarf) = gimli::Dwarf::load(load);
    let (mut headers, mut by_path) = (dwarf.units(), FxHashMap::default());
    while let Ok(Some(header)) = headers.next() {
        // What one unit lacks, the others may still have.
        let _ = dwarf.unit(header).and_then(|unit| {
            let mut reader = UnitReader {
                unit: unit.unit_ref(&dwarf),
                machine,
                found: &mut found,
                files: Vec::new(),
                first_file: 0,
            };
            reader.lines(&mut by_path)?;
            reader.entries()
        });
    }
    for (offset, tag) in &found.incomplete {
        if let Some((_, definition)) = found.names.types.get(tag).and_then(|all| all.first()) {
            found.types.insert(*offset, definition.clone());
        }
    }
    found
}

pub(super) fn register(machine: &Machine, number: gimli::Register) -> Option<Register> {
    machine
        .each_register()
        .find_map(|(register, info)| (info.dwarf == number.0).then_some(register))
}

fn number(entry: &Entry, name: DwAt) -> Option<u32> {
    entry.attr_value(name)?.udata_value()?.try_into().ok()
}

/// `None` for code that the linker left out.
fn addresses(range: gimli::Range) -> Option<Range<u32>> {
    Some(range.begin.try_into().ok()?..range.end.try_into().ok()?).filter(|range| !range.is_empty())
}

struct UnitReader<'a, 'b> {
    unit: Unit<'a>,
    machine: &'b Machine,
    found: &'b mut Found,
    /// The places in [`Found::files`] of those that the unit numbers from `first_file`.
    files: Vec<usize>,
    first_file: u64,
}

impl<'a> UnitReader<'a, '_> {
    fn text(&self, value: Option<AttributeValue<Reader<'a>>>) -> String {
        value
            .and_then(|value| self.unit.attr_string(value).ok())
            .map_or(String::new(), |text| printable(&text.to_string_lossy()))
    }

    fn name(&self, entry: &Entry<'a>) -> String {
        self.text(entry.attr_value(dw::DW_AT_name))
    }

    fn type_of(&self, entry: &Entry) -> Type {
        match entry.attr_value(dw::DW_AT_type) {
            Some(AttributeValue::UnitRef(offset)) => {
                Type::Reference(self.unit.offset().0.wrapping_add(offset.0))
            }
            _ => Type::Void,
        }
    }

    fn file(&self, number: u64) -> Option<usize> {
        let index = number.wrapping_sub(self.first_file);
        self.files.get(index as usize).copied()
    }

    fn file_in(&self, entry: &Entry, name: DwAt) -> Option<usize> {
        match entry.attr_value(name)? {
            AttributeValue::FileIndex(number) => self.file(number),
            _ => None,
        }
    }

    /// Adds the files of a line table, each unless another unit has named it.
    fn list_files(
        &mut self,
        header: &gimli::LineProgramHeader<Reader<'a>>,
        by_path: &mut FxHashMap<PathBuf, usize>,
    ) {
        let working_folder = self.text(self.unit.comp_dir.map(AttributeValue::String));
        for file in header.file_names() {
            let name = self.text(Some(file.path_name()));
            let folder = self.text(
                file.directory(header)
                    .filter(|_| file.directory_index() != 0),
            );
            // A name in angle brackets is of no file on the host.
            let base = if name.starts_with('<') {
                ""
            } else {
                &working_folder
            };
            let path = Path::new(base).join(folder).join(&name);
            let place = by_path.entry(path.clone()).or_insert_with(|| {
                self.found.files.push(SourceFile::new(name, path));
                self.found.files.len() - 1
            });
            self.files.push(*place);
        }
        self.first_file = u64::from(header.version() < 5);
    }

    fn lines(&mut self, by_path: &mut FxHashMap<PathBuf, usize>) -> gimli::Result<()> {
        let Some(program) = self.unit.line_program.clone() else {
            return Ok(());
        };
        self.list_files(program.header(), by_path);
        let (mut rows, mut open) = (program.rows(), None::<gimli::LineRow>);
        while let Some((_, next)) = rows.next_row()? {
            let complete = |row: gimli::LineRow| {
                Some(Row {
                    addresses: addresses(gimli::Range {
                        begin: row.address(),
                        end: next.address(),
                    })?,
                    line: SourceLine {
                        file: self.file(row.file_index())?,
                        number: row.line()?.get() as u32,
                    },
                    column: if let gimli::ColumnType::Column(column) = row.column() {
                        column.get() as u32
                    } else {
                        0
                    },
                    inlined: None,
                    ends_prologue: row.prologue_end(),
                })
            };
            let row = open.and_then(complete);
            self.found.rows.extend(row);
            open = (!next.end_sequence()).then_some(*next);
        }
        Ok(())
    }

    fn entries(&mut self) -> gimli::Result<()> {
        let unit = self.unit;
        let (mut entries, mut in_function) = (unit.entries(), false);
        // The inlined calls that the entry lies in, with their depths in the tree.
        let mut calls = Vec::<(isize, usize)>::new();
        while let Some(entry) = entries.next_dfs()? {
            in_function &= entry.depth() > 1;
            while calls.pop_if(|(depth, _)| *depth >= entry.depth()).is_some() {}
            let inlined = calls.last().map(|&(_, call)| call);
            match entry.tag() {
                dw::DW_TAG_inlined_subroutine if in_function && calls.len() < MAX_INLINED_DEPTH => {
                    let call = self.inlined_call(entry, inlined)?;
                    if !call.ranges.is_empty() {
                        calls.push((entry.depth(), self.found.inlined.len()));
                        self.found.inlined.push(call);
                    }
                }
                dw::DW_TAG_subprogram => {
                    let Some(addresses) = unit.die_ranges(entry)?.next()?.and_then(addresses)
                    else {
                        continue;
                    };
                    let first_line = number(entry, dw::DW_AT_decl_line).unwrap_or(0);
                    let function = Function {
                        name: self.name(entry),
                        addresses,
                        result: self.type_of(entry),
                        variables: Vec::new(),
                        unit: self.files.first().copied(),
                        first_line,
                    };
                    self.found.functions.push(function);
                    in_function = true;
                }
                dw::DW_TAG_variable | dw::DW_TAG_formal_parameter => {
                    let variable = self.variable(entry, inlined)?;
                    match self.found.functions.last_mut() {
                        _ if variable.name.is_empty() => {}
                        Some(function) if in_function => function.variables.push(variable),
                        _ if entry.depth() == 1 && !variable.homes.is_empty() => {
                            let namesakes = self.found.names.variables.entry(variable.name.clone());
                            namesakes.or_default().push(self.found.globals.len());
                            self.found.globals.push(variable)
                        }
                        _ => {}
                    }
                }
                _ if let Some(ty) = self.ty(entry)? => self.add_type(entry, ty),
                _ => {}
            }
        }
        Ok(())
    }

    fn add_type(&mut self, entry: &Entry<'a>, ty: Type) {
        let (name, unit) = (self.name(entry), self.files.first().copied());
        let names = &mut self.found.names;
        if let Type::Enumeration { values, .. } = &ty {
            for (name, value) in values.iter() {
                names
                    .enumerators
                    .entry(name.clone())
                    .or_default()
                    .push((unit, *value));
            }
        }
        let keyword = match entry.tag() {
            _ if name.is_empty() => None,
            dw::DW_TAG_structure_type => Some("struct "),
            dw::DW_TAG_union_type => Some("union "),
            dw::DW_TAG_enumeration_type => Some("enum "),
            dw::DW_TAG_typedef => Some(""),
            _ => None,
        };
        let offset = self.unit.offset().0.wrapping_add(entry.offset().0);
        match (keyword.map(|keyword| format!("{keyword}{name}")), &ty) {
            (Some(tag), Type::Record { bytes: 0, .. }) => self.found.incomplete.push((offset, tag)),
            (Some(name), _) => names
                .types
                .entry(name)
                .or_default()
                .push((unit, ty.clone())),
            (None, _) => {}
        }
        self.found.types.insert(offset, ty);
    }

    fn inlined_call(&self, entry: &Entry<'a>, parent: Option<usize>) -> gimli::Result<InlinedCall> {
        let (mut listed, mut ranges) = (self.unit.die_ranges(entry)?, Vec::new());
        while let Some(range) = listed.next()? {
            ranges.extend(addresses(range));
        }
        let file = self.file_in(entry, dw::DW_AT_call_file);
        let line = file.zip(number(entry, dw::DW_AT_call_line));
        Ok(InlinedCall {
            name: match entry.attr_value(dw::DW_AT_abstract_origin) {
                Some(AttributeValue::UnitRef(origin)) => self.name(&self.unit.entry(origin)?),
                _ => "??".into(),
            },
            ranges,
            line: line.map(|(file, number)| SourceLine { file, number }),
            parent,
        })
    }

    fn variable(&self, entry: &Entry<'a>, inlined: Option<usize>) -> gimli::Result<Variable> {
        let mut homes = Vec::new();
        if let Some(location) = entry.attr_value(dw::DW_AT_location) {
            homes.extend(
                location
                    .exprloc_value()
                    .and_then(|expression| Some((0..u32::MAX, self.home(expression)?))),
            );
            if let Some(mut list) = self.unit.attr_locations(location)? {
                while let Some(each) = list.next()? {
                    homes.extend(addresses(each.range).zip(self.home(each.data)));
                }
            }
        }
        let last_line = number(entry, DW_AT_LAST_LINE);
        Ok(Variable {
            name: self.name(entry),
            ty: self.type_of(entry),
            parameter: entry.tag() == dw::DW_TAG_formal_parameter,
            scope: last_line.map_or(0..u32::MAX, |last| {
                number(entry, dw::DW_AT_decl_line).unwrap_or(0)..last.saturating_add(1)
            }),
            homes,
            inlined,
            unit: self.files.first().copied(),
            file: self.file_in(entry, dw::DW_AT_decl_file),
            external: entry.attr_value(dw::DW_AT_external).is_some(),
        })
    }

    fn home(&self, expression: gimli::Expression<Reader<'a>>) -> Option<Home> {
        let mut operations = expression.operations(self.unit.encoding());
        let operations: Vec<_> = std::iter::from_fn(|| operations.next().ok()?).collect();
        let own = |number| register(self.machine, number);
        Some(Home::Moving(match operations[..] {
            [Operation::Address { address }] if address < u32::MAX.into() => {
                return Some(Home::Static(address as u32));
            }
            [Operation::Register { register }] => Storage::Register(own(register)?),
            [
                Operation::Register { register: low },
                Operation::Piece { .. },
                Operation::Register { register: high },
                Operation::Piece { .. },
            ] => Storage::Pair(own(low)?, own(high)?),
            [Operation::FrameOffset { offset }] => Storage::Frame(offset as i32),
            [
                Operation::FrameOffset { offset },
                Operation::SignedConstant { value },
                Operation::And,
            ] => Storage::Aligned(offset as i32, value.wrapping_neg() as u32),
            [
                Operation::RegisterOffset {
                    register, offset, ..
                },
            ] => Storage::Based(own(register)?, offset as i32),
            [Operation::ImplicitValue { data }] => Storage::Constant(
                data.iter()
                    .rev()
                    .fold(0, |value, &byte| value << 8 | i64::from(byte)),
            ),
            _ => return None,
        }))
    }

    fn children<T>(&self, entry: &Entry, read: impl Fn(&Entry<'a>) -> T) -> gimli::Result<Vec<T>> {
        let mut tree = self.unit.entries_tree(Some(entry.offset()))?;
        let (mut children, mut items) = (tree.root()?.children(), Vec::new());
        while let Some(child) = children.next()? {
            items.push(read(child.entry()));
        }
        Ok(items)
    }

    fn ty(&self, entry: &Entry<'a>) -> gimli::Result<Option<Type>> {
        let bytes = number(entry, dw::DW_AT_byte_size).unwrap_or(0);
        let inner = self.type_of(entry);
        Ok(Some(match entry.tag() {
            dw::DW_TAG_base_type => match entry.attr_value(dw::DW_AT_encoding) {
                _ if !(1..=8).contains(&bytes) => Type::Void,
                Some(AttributeValue::Encoding(dw::DW_ATE_float)) => Type::Float { bytes },
                encoding => Type::Integer {
                    bytes,
                    signed: matches!(
                        encoding,
                        Some(AttributeValue::Encoding(
                            dw::DW_ATE_signed | dw::DW_ATE_signed_char
                        ))
                    ),
                },
            },
            dw::DW_TAG_pointer_type => inner.pointer(),
            dw::DW_TAG_array_type if entry.attr_value(dw::DW_AT_GNU_vector).is_some() => {
                Type::Vector {
                    signed: self.name(entry) == "vector",
                }
            }
            dw::DW_TAG_array_type => {
                let length = |range: &Entry| {
                    number(range, dw::DW_AT_count)
                        .or_else(|| number(range, dw::DW_AT_upper_bound)?.checked_add(1))
                };
                let lengths = self.children(entry, length)?.into_iter().take(32);
                lengths.rev().fold(inner, |element, length| {
                    Type::Array(element.into(), length.unwrap_or(0))
                })
            }
            dw::DW_TAG_structure_type | dw::DW_TAG_union_type => Type::Record {
                bytes,
                members: self.children(entry, |member| self.member(member))?.into(),
            },
            dw::DW_TAG_enumeration_type => {
                let value = |each: &Entry<'a>| {
                    (
                        self.name(each),
                        each.attr_value(dw::DW_AT_const_value)
                            .and_then(|value| value.sdata_value())
                            .unwrap_or(0),
                    )
                };
                Type::Enumeration {
                    bytes: bytes.clamp(1, 8),
                    signed: entry.attr_value(dw::DW_AT_encoding)
                        != Some(AttributeValue::Encoding(dw::DW_ATE_unsigned)),
                    values: self.children(entry, value)?.into(),
                }
            }
            dw::DW_TAG_subroutine_type => Type::Function,
            dw::DW_TAG_typedef
            | dw::DW_TAG_const_type
            | dw::DW_TAG_volatile_type
            | dw::DW_TAG_restrict_type
            | dw::DW_TAG_atomic_type => inner,
            _ => return Ok(None),
        }))
    }

    fn member(&self, entry: &Entry<'a>) -> Member {
        let offset = |name| u64::from(number(entry, name).unwrap_or(0));
        Member {
            name: self.name(entry),
            ty: self.type_of(entry),
            first_bit: 8 * offset(dw::DW_AT_data_member_location)
                + offset(dw::DW_AT_data_bit_offset),
            width: number(entry, dw::DW_AT_bit_size).map(|width| width.clamp(1, 64)),
        }
    }
}
