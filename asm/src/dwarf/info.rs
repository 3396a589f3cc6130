//! `.debug_info` for C: functions, the calls inlined in them, and variables.

use super::code::number;
use super::inlined::{self, Call, Calls, Files};
use super::types::Types;
use super::unit::{CompilationUnit, text};
use super::{DW_AT_LAST_LINE, FunctionDebug, Storage, Whereabouts};
use crate::{Label, Unit};
use connex_ir::debug::{Inlined, SourceType, SourceTypeData, VariableData};
use connex_ir::{Linkage, Location, Module, Symbol};
use connex_isa::Machine;
use gimli::write::{self, AttributeValue as Value, UnitEntryId};
use gimli::{DwAt, constants as dw};
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;

impl Unit {
    /// Appends the description of `module`'s functions, variables and types.
    pub fn describe(&mut self, machine: &Machine, module: &Module, functions: &[FunctionDebug]) {
        let files = Files::of(module);
        let calls = inlined::find(&mut self.statements, module, &files, functions);
        let unit = CompilationUnit::new(&files.names, dw::DW_LANG_C11);
        let types = Types::new(&module.debug, machine.array.map_or(1, |array| array.cells));
        let inlined = module.debug.inlined.values().map(|mark| mark.definition);
        let mut describer = Describer {
            machine,
            module,
            unit,
            types,
            files,
            definitions: inlined.map(in_order).collect(),
            origins: FxHashMap::default(),
        };
        describer.static_variables();
        for (function, calls) in functions.iter().zip(&calls) {
            describer.function(function, calls);
        }
        describer.types.finish(&mut describer.unit.dwarf.unit);
        describer.unit.emit(&mut self.statements);
    }
}

struct Describer<'a> {
    machine: &'a Machine,
    module: &'a Module,
    unit: CompilationUnit,
    types: Types<'a>,
    files: Files,
    /// Where each function that was inlined somewhere starts in the source.
    definitions: BTreeSet<Position>,
    /// The entry that all inlined copies of a function refer to.
    origins: FxHashMap<Symbol, UnitEntryId>,
}

/// A location that sorts by file, line and column.
type Position = (u16, u32, u16);

fn in_order(location: Location) -> Position {
    (location.file, location.line, location.column)
}

type Local<'a> = (&'a VariableData, &'a Whereabouts);

impl<'a> Describer<'a> {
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
        self.place(entry, [dw::DW_AT_decl_file, dw::DW_AT_decl_line], location);
        entry
    }

    fn place(&mut self, entry: UnitEntryId, [file, line]: [DwAt; 2], location: Location) {
        let number = usize::from(self.files.number(location.file));
        if let Some(&id) = self.unit.files.get(number).filter(|_| location.line != 0) {
            self.set(entry, file, Value::FileIndex(Some(id)));
            self.set(entry, line, Value::Udata(location.line.into()));
        }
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

    fn function(&mut self, function: &FunctionDebug, calls: &Calls) {
        let module = self.module;
        let (result, mut parameters_left) = match function.result.map(|ty| &module.debug.types[ty])
        {
            Some(SourceTypeData::Function { result, parameters }) => {
                (Some(*result), parameters.len())
            }
            _ => (function.result, 0),
        };
        // A loop that was made a function goes by the name of the one that it was written in.
        let (name, definition) = match module.debug.inlined.get(&function.location.file) {
            Some(mark) => (self.callee_name(mark), in_order(mark.definition)),
            None => (function.name.as_str(), in_order(function.location)),
        };
        let entry = self.declare(None, dw::DW_TAG_subprogram, name, function.location, result);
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
        let mut locals = self.locals_by_owner(function, definition);
        for (data, whereabouts) in locals.remove(&definition).unwrap_or_default() {
            // Code that was inlined without a mark leaves its parameters here, as locals.
            let follows_name =
                data.location.file == function.location.file && data.location > function.location;
            let is_parameter = data.parameter && follows_name && parameters_left > 0;
            parameters_left -= usize::from(is_parameter);
            let variable = self.variable(Some(entry), data, is_parameter);
            self.locate(variable, whereabouts, |ranges| ranges);
        }
        self.inlined_calls(entry, calls, &locals);
    }

    fn inlined_calls(
        &mut self,
        entry: UnitEntryId,
        calls: &Calls,
        locals: &FxHashMap<Position, Vec<Local>>,
    ) {
        let mut entries = Vec::new();
        for call in &calls.calls {
            let own = self.call(
                call.parent.map_or(entry, |parent| entries[parent]),
                call,
                calls,
            );
            entries.push(own);
            let (first, last) = (call.runs[0].start, call.runs[call.runs.len() - 1].end);
            let cuts = |label: &Label| calls.cuts_before.get(label).copied().unwrap_or(0);
            for (data, whereabouts) in locals
                .get(&in_order(call.mark.definition))
                .into_iter()
                .flatten()
            {
                // All copies of a function share its variables. Each takes the ranges that meet its code.
                let variable = self.variable(Some(own), data, data.parameter);
                self.locate(variable, whereabouts, |ranges| {
                    let ranges = &ranges[ranges.partition_point(|it| cuts(&it.1) <= first)..];
                    &ranges[..ranges.partition_point(|it| cuts(&it.0) <= last)]
                });
            }
        }
    }

    /// A function's variables in the order of the source, by the definition that they stand in.
    fn locals_by_owner<'f>(
        &self,
        function: &'f FunctionDebug,
        own: Position,
    ) -> FxHashMap<Position, Vec<Local<'f>>>
    where
        'a: 'f,
    {
        let module = self.module;
        let mut owners = FxHashMap::<_, Vec<Local>>::default();
        for (variable, whereabouts) in &function.variables {
            let data = &module.debug.variables[*variable];
            let here = in_order(data.location);
            let owner = match module.is_built_in(data.location) {
                true if module.is_built_in(function.location) => None,
                true => continue,
                false => self.definitions.range((here.0, 0, 0)..=here).next_back(),
            };
            let owner = owner
                .copied()
                .filter(|&it| !(it..=here).contains(&own))
                .unwrap_or(own);
            owners.entry(owner).or_default().push((data, whereabouts));
        }
        for locals in owners.values_mut() {
            locals.sort_by_key(|(data, _)| data.location);
        }
        owners
    }

    fn call(&mut self, parent: UnitEntryId, call: &Call, calls: &Calls) -> UnitEntryId {
        let origin = self.origin(call);
        let (unit, addresses) = (&mut self.unit.dwarf.unit, &mut self.unit.addresses);
        let entry = unit.add(parent, dw::DW_TAG_inlined_subroutine);
        let ranges = call.runs.iter().map(|run| write::Range::StartEnd {
            begin: addresses.of(calls.cuts[run.start].clone(), 0),
            end: addresses.of(calls.cuts[run.end].clone(), 0),
        });
        let ranges = unit.ranges.add(write::RangeList(ranges.collect()));
        self.set(entry, dw::DW_AT_abstract_origin, Value::UnitRef(origin));
        self.set(entry, dw::DW_AT_ranges, Value::RangeListRef(ranges));
        self.place(
            entry,
            [dw::DW_AT_call_file, dw::DW_AT_call_line],
            call.mark.call,
        );
        entry
    }

    fn callee_name(&self, mark: &Inlined) -> &'a str {
        let symbol = self.module.name(mark.callee);
        symbol.split('.').next().unwrap_or_default()
    }

    fn origin(&mut self, Call { mark, .. }: &Call) -> UnitEntryId {
        if let Some(&known) = self.origins.get(&mark.callee) {
            return known;
        }
        let name = self.callee_name(mark);
        let entry = self.declare(None, dw::DW_TAG_subprogram, name, mark.definition, None);
        self.set(entry, dw::DW_AT_inline, Value::Inline(dw::DW_INL_inlined));
        self.origins.insert(mark.callee, entry);
        entry
    }

    /// Says where a variable is, in those of its ranges that `choose` keeps.
    fn locate<'w>(
        &mut self,
        variable: UnitEntryId,
        whereabouts: &'w Whereabouts,
        choose: impl Fn(&'w [(Label, Label, Storage)]) -> &'w [(Label, Label, Storage)],
    ) {
        let location = match whereabouts {
            Whereabouts::Always(storage) => Value::Exprloc(expression(self.machine, *storage)),
            Whereabouts::During(ranges) => {
                let located =
                    |(begin, end, storage): &(Label, Label, Storage)| write::Location::StartEnd {
                        begin: self.unit.addresses.of(begin.clone(), 0),
                        end: self.unit.addresses.of(end.clone(), 0),
                        data: expression(self.machine, *storage),
                    };
                let list: Vec<_> = choose(ranges).iter().map(located).collect();
                if list.is_empty() {
                    return;
                }
                Value::LocationListRef(
                    self.unit
                        .dwarf
                        .unit
                        .locations
                        .add(write::LocationList(list)),
                )
            }
        };
        self.set(variable, dw::DW_AT_location, location);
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
        Storage::Aligned(offset, align) => {
            expression.op_fbreg(offset.into());
            expression.op_consts(-i64::from(align));
            expression.op(dw::DW_OP_and);
        }
        Storage::Based(register, offset) => {
            expression.op_breg(number(machine, register), offset.into())
        }
        Storage::Constant(value) => expression.op_implicit_value(value.to_le_bytes().into()),
    }
    expression
}
