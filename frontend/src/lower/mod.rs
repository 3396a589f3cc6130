//! A checked unit to an IR module.
//!
//! Only what the unit exports, and what that refers to, is lowered, so the unused `static inline`
//! functions of headers cost nothing here. Every local variable gets a stack slot; putting them in
//! registers is the optimizer's work.

mod access;
mod assembly;
mod atomic;
mod builtin;
mod call;
mod debug;
mod expression;
mod function;
mod initialize;
mod locate;
mod parallel;
mod place;
mod statement;
mod vector;

use crate::ast::{Definition, Flag, Image, Linkage, Object, ObjectData, Storage, Unit};
use crate::diagnostic::Diagnostics;
use crate::options::Options;
use crate::preprocess::Preprocessed;
use crate::types::{CONST, Type, VOLATILE};
use connex_ir::debug::SourceType;
use connex_ir::{self as ir, Data, Inlining, Module, Purity, Relocation, Space, Symbol, Table};
use locate::Locator;
use rustc_hash::FxHashMap;

/// The module being made.
struct Output<'a> {
    unit: &'a Unit,
    input: &'a Preprocessed,
    options: &'a Options<'a>,
    diagnostics: &'a mut Diagnostics,
    module: Module,
    symbols: Table<Object, Option<Symbol>>,
    /// Objects that have a symbol and whose definition is yet to be lowered.
    waiting: Vec<Object>,
    strings: FxHashMap<(&'a [u8], u32, Space), Symbol>,
    locator: Locator,
    source_types: FxHashMap<Type, SourceType>,
    /// The empty `asm` that keeps memory accesses in order.
    fence: Option<ir::Asm>,
}

pub fn module(
    unit: &Unit,
    input: &Preprocessed,
    options: &Options,
    diagnostics: &mut Diagnostics,
) -> Module {
    let mut output = Output {
        unit,
        input,
        options,
        diagnostics,
        module: Module::default(),
        symbols: Table::filled(unit.objects.len(), None),
        waiting: Vec::new(),
        strings: FxHashMap::default(),
        locator: Locator::default(),
        source_types: FxHashMap::default(),
        fence: None,
    };
    output.module.file_scope_asm = unit.file_scope_asm.clone();
    output.locator.file(
        input.sources.files[0].name,
        &input.names,
        &mut output.module,
    );
    for (object, _) in unit.objects.iter().filter(|(_, data)| is_root(data)) {
        output.symbol(object);
    }
    output.procedure_table(Flag::Constructor, ".init_array");
    output.procedure_table(Flag::Destructor, ".fini_array");
    let (mut functions, mut data) = (Vec::new(), Vec::new());
    while let Some(object) = output.waiting.pop() {
        let (token, symbol) = (unit.objects[object].token, output.symbol(object));
        match &unit.objects[object].definition {
            Definition::Function(body) => {
                functions.push((token, function::lower(&mut output, object, body)))
            }
            Definition::Tentative => data.push((token, output.object(object, &Image::default()))),
            Definition::Image(image) => data.push((token, output.object(object, image))),
            Definition::Alias(target) => {
                let target = output.symbol(*target);
                output.module.aliases.push((symbol, target));
            }
            Definition::None | Definition::Items(_) => {}
        }
    }
    output.module.functions.extend(in_source_order(functions));
    output.module.data.extend(in_source_order(data));
    output.module
}

fn in_source_order<T>(mut definitions: Vec<(u32, T)>) -> impl Iterator<Item = T> {
    definitions.sort_by_cached_key(|(token, _)| *token);
    definitions.into_iter().map(|(_, definition)| definition)
}

fn is_root(data: &ObjectData) -> bool {
    let is_defined = !matches!(data.definition, Definition::None) && !data.storage.is_automatic();
    is_defined
        && (matches!(linkage(data), ir::Linkage::External | ir::Linkage::Weak)
            || data.attributes.has(Flag::Used))
}

fn linkage(data: &ObjectData) -> ir::Linkage {
    let is_inline =
        matches!(data.definition, Definition::Function(_)) && data.attributes.has(Flag::Inline);
    match data.linkage {
        Linkage::None | Linkage::Internal => ir::Linkage::Internal,
        Linkage::External if data.attributes.has(Flag::Weak) => ir::Linkage::Weak,
        Linkage::External if is_inline && !data.attributes.has(Flag::Emitted) => {
            ir::Linkage::InlineOnly
        }
        Linkage::External => ir::Linkage::External,
    }
}

impl Output<'_> {
    /// The symbol of a static object, whose definition will now be lowered.
    fn symbol(&mut self, object: Object) -> Symbol {
        if let Some(symbol) = self.symbols[object] {
            return symbol;
        }
        let (unit, names) = (self.unit, &self.input.names);
        let data = &unit.objects[object];
        let space = unit.types.space(unit.objects[object].ty);
        let name = names.text(if data.attributes.asm_name.is_none() {
            data.name
        } else {
            data.attributes.asm_name
        });
        let symbol = match (&data.definition, data.storage, data.linkage) {
            (Definition::Image(image), Storage::String, _) => {
                let key = (&image.bytes[..], unit.types.align(data.ty), space);
                if let Some(&shared) = self.strings.get(&key) {
                    return shared;
                }
                *self.strings.entry(key).or_insert(self.module.fresh(".str"))
            }
            (_, _, Linkage::None) => self.module.fresh(&format!("{name}.local")),
            _ => self.module.intern(&name),
        };
        let attributes = self.attributes(data);
        let entry = &mut self.module.symbols[symbol];
        if !matches!(data.definition, Definition::None) || entry.linkage == ir::Linkage::External {
            (entry.linkage, entry.space, entry.attributes) = (linkage(data), space, attributes);
        }
        if matches!(data.definition, Definition::None)
            && entry.linkage == ir::Linkage::Internal
            && data.linkage == Linkage::Internal
        {
            entry.linkage = ir::Linkage::External;
        }
        entry.used |= data.attributes.has(Flag::Used);
        self.symbols[object] = Some(symbol);
        self.waiting.push(object);
        symbol
    }

    fn attributes(&self, data: &ObjectData) -> ir::Attributes {
        let has = |flag| data.attributes.has(flag);
        let Some(signature) = self.unit.types.signature(data.ty) else {
            return ir::Attributes::default();
        };
        // To the IR, an aggregate is read or written through a pointer.
        let is_indirect = |&ty: &Type| self.unit.types.is_aggregate(ty);
        ir::Attributes {
            spares_array: false,
            inlining: match () {
                _ if has(Flag::NoInline) => Inlining::Never,
                _ if has(Flag::AlwaysInline) => Inlining::Always,
                _ if has(Flag::Inline) => Inlining::Hinted,
                _ => Inlining::Default,
            },
            purity: match () {
                _ if is_indirect(&signature.result) || !has(Flag::Const) && !has(Flag::Pure) => {
                    Purity::Writes
                }
                _ if has(Flag::Const)
                    && signature.prototyped
                    && !signature.variadic
                    && !signature.parameters.iter().any(is_indirect) =>
                {
                    Purity::NoMemory
                }
                _ => Purity::OnlyReads,
            },
            no_return: has(Flag::NoReturn),
            returns_twice: has(Flag::ReturnsTwice),
            cold: has(Flag::Cold),
            section: self.section(data),
            align: data.attributes.align,
        }
    }

    fn section(&self, data: &ObjectData) -> Option<String> {
        let name = data.attributes.section;
        (!name.is_none()).then(|| self.input.names.text(name).into_owned())
    }

    fn object(&mut self, object: Object, image: &Image) -> Data {
        let (data, types) = (&self.unit.objects[object], &self.unit.types);
        let (symbol, space) = (self.symbol(object), types.space(data.ty));
        let align = types.align(data.ty).max(data.attributes.align.unwrap_or(1));
        let mut result = Data {
            space,
            read_only: data.storage == Storage::String
                || types.qualifiers(data.ty) & (CONST | VOLATILE) == CONST,
            section: self.section(data),
            variable: self.variable(object, data.ty),
            ..self.data(symbol, image, types.size(data.ty), align)
        };
        match (data.storage, space) {
            (Storage::Thread, Space::Main) => {
                (result.section, result.read_only) = (Some(".tdata".into()), false)
            }
            (Storage::Thread, Space::Local) => {
                result.bytes.resize(
                    result.size as usize * self.options.cells.unwrap_or(0) as usize / 2,
                    0,
                );
                result.bytes = result.bytes.repeat(self.options.threads as usize);
                result.size *= self.options.threads;
            }
            _ => {}
        }
        result
    }

    fn data(&mut self, symbol: Symbol, image: &Image, size: u32, align: u32) -> Data {
        let relocation = |(&offset, &(target, addend))| Relocation {
            offset,
            symbol: self.symbol(target),
            addend,
        };
        let relocations = image.addresses.iter().map(relocation).collect();
        Data {
            bytes: image.bytes.clone(),
            relocations,
            ..Data::zeroed(symbol, size.max(image.size), align)
        }
    }

    /// Lists the constructors or destructors, by priority, for the start-up code.
    fn procedure_table(&mut self, flag: Flag, section: &str) {
        let is_listed = |(_, data): &(Object, &ObjectData)| {
            data.attributes.has(flag) && matches!(data.definition, Definition::Function(_))
        };
        let mut procedures: Vec<_> = self.unit.objects.iter().filter(is_listed).collect();
        if procedures.is_empty() {
            return;
        }
        procedures.sort_by_key(|(_, data)| data.attributes.priority.unwrap_or(u16::MAX));
        let addresses = (0..)
            .step_by(4)
            .zip(procedures.iter().map(|&(object, _)| (object, 0)))
            .collect();
        let symbol = self.module.fresh(&format!("{section}.entries"));
        self.module.symbols[symbol].used = true;
        let table = self.data(
            symbol,
            &Image {
                addresses,
                ..Image::default()
            },
            4 * procedures.len() as u32,
            4,
        );
        self.module.data.push(Data {
            section: Some(section.into()),
            ..table
        });
    }
}
