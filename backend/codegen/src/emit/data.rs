//! All of a module but its functions.

use connex_asm::{Binding, Expression, Label, SectionKind, Statement, SymbolKind};
use connex_ir::{Data, Linkage, Module, Space, Symbol, Table};
use connex_isa::Machine;

use super::define;

/// What goes before the functions: the names of source files, and assembly outside any function.
pub fn emit_heading(module: &Module, debug: bool) -> Vec<Statement> {
    let files = module.files.iter().filter(|_| debug);
    let files = files.map(|(file, name)| Statement::File(file.0 as u16, name.as_str().into()));
    let texts = module.file_scope_asm.iter();
    files
        .chain(texts.flat_map(|text| {
            [
                Statement::section(".text"),
                Statement::Text(text.as_str().into()),
            ]
        }))
        .collect()
}

/// What goes after them. `contents` has the bytes of each variable.
pub fn emit_data(
    module: &Module,
    contents: Vec<Vec<u8>>,
    machine: &Machine,
    labels: &Table<Symbol, Label>,
) -> Vec<Statement> {
    let mut out = Vec::new();
    for (data, bytes) in module.data.iter().zip(contents) {
        emit_variable(data, bytes, module, machine, labels, &mut out);
    }
    emit_symbols(module, labels, &mut out);
    out
}

fn emit_symbols(module: &Module, labels: &Table<Symbol, Label>, out: &mut Vec<Statement>) {
    for (symbol, _) in module
        .symbols
        .iter()
        .filter(|(_, data)| data.linkage == Linkage::Weak)
    {
        out.push(Statement::Binding(labels[symbol].clone(), Binding::Weak));
    }
    for &(alias, target) in &module.aliases {
        if module.symbols[alias].linkage == Linkage::External {
            out.push(Statement::Binding(labels[alias].clone(), Binding::Global));
        }
        out.push(Statement::Equate(
            labels[alias].clone(),
            Box::new(labels[target].clone().into()),
        ));
    }
}

fn emit_variable(
    data: &Data,
    bytes: Vec<u8>,
    module: &Module,
    machine: &Machine,
    labels: &Table<Symbol, Label>,
    out: &mut Vec<Statement>,
) {
    let (label, name) = (&labels[data.symbol], module.name(data.symbol));
    let is_zero = data.relocations.is_empty() && bytes.iter().all(|&byte| byte == 0);
    let section = match (&data.section, data.space) {
        (_, Space::Local) if is_zero => format!(".local.bss.{name}"),
        (_, Space::Local) => ".local.data".into(),
        (Some(section), _) => section.clone(),
        _ if data.read_only => format!(".rodata.{name}"),
        _ if is_zero => format!(".bss.{name}"),
        _ => format!(".data.{name}"),
    };
    let kind = match SectionKind::of_name(&section) {
        SectionKind::Zero if !is_zero => SectionKind::Data,
        kind => kind,
    };
    out.push(Statement::Section(section.into(), kind));
    out.push(Statement::align(if data.space == Space::Local {
        4
    } else {
        data.align
    }));
    out.extend(define(
        label,
        module.symbols[data.symbol].linkage,
        SymbolKind::Variable,
    ));
    let size = Statement::Size(
        label.clone(),
        Box::new(Expression::Number(data.size.into())),
    );
    if data.space == Space::Main && !is_zero {
        emit_contents(data, bytes, data.size, labels, out);
        return out.push(size);
    }
    out.extend([Statement::zeros(data.size), size]);
    if let Some(array) = machine.array.filter(|_| !is_zero) {
        out.extend([Statement::section(".local.image"), Statement::align(4)]);
        emit_contents(data, bytes, data.size / 4 * 2 * array.cells, labels, out);
    }
}

fn emit_contents(
    data: &Data,
    mut bytes: Vec<u8>,
    size: u32,
    labels: &Table<Symbol, Label>,
    out: &mut Vec<Statement>,
) {
    let plain = |given: Vec<u8>, length: u32, out: &mut Vec<Statement>| {
        let rest = length.saturating_sub(given.len() as u32);
        out.extend((!given.is_empty()).then_some(Statement::Bytes(given)));
        out.extend((rest > 0).then(|| Statement::zeros(rest)));
    };
    let mut relocations = data.relocations.clone();
    relocations.sort_by_key(|relocation| relocation.offset);
    bytes.truncate(size as usize);
    let mut done = 0;
    for relocation in relocations {
        let end = bytes.len().min(relocation.offset as usize);
        let given = bytes.get(done as usize..end).unwrap_or_default();
        plain(given.into(), relocation.offset.saturating_sub(done), out);
        out.push(Statement::word(Expression::Address(
            labels[relocation.symbol].clone(),
            relocation.addend.into(),
        )));
        done = relocation.offset + 4;
    }
    bytes.drain(..bytes.len().min(done as usize));
    plain(bytes, size.saturating_sub(done), out);
}
