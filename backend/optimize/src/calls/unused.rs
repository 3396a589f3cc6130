//! Drops the functions and data that nothing outside the module can reach.

use connex_ir::{Definition, Function, Linkage, Module, Op, Symbol, Table};
use rayon::prelude::*;

use super::graph::named_in_assembly;

/// Functions must be compact, so that every address in them is in use.
pub fn remove_unused(module: &mut Module) {
    let definitions = module.definitions();
    let is_root = |&symbol: &Symbol| {
        let data = &module.symbols[symbol];
        let placed = match definitions[symbol] {
            Definition::Data(index) => module.data[index].section.is_some(),
            _ => data.attributes.section.is_some(),
        };
        placed || data.used || matches!(data.linkage, Linkage::External | Linkage::Weak)
    };
    let mut pending: Vec<Symbol> = module.symbols.keys().filter(is_root).collect();
    pending.extend(named_in_assembly(module));
    let named: Vec<_> = module.functions.par_iter().map(named_in).collect();
    let mut reached = Table::filled(module.symbols.len(), false);
    while let Some(symbol) = pending.pop() {
        if std::mem::replace(&mut reached[symbol], true) {
            continue;
        }
        match definitions[symbol] {
            Definition::Function(index) => pending.extend(&named[index]),
            Definition::Data(index) => {
                pending.extend(
                    module.data[index]
                        .relocations
                        .iter()
                        .map(|word| word.symbol),
                );
            }
            Definition::Alias(target) => pending.push(target),
            Definition::Elsewhere => {}
        }
    }
    module.functions.retain(|function| reached[function.symbol]);
    module.data.retain(|data| reached[data.symbol]);
    module.aliases.retain(|&(alias, _)| reached[alias]);
}

fn named_in(function: &Function) -> Vec<Symbol> {
    let named = function.values.values().filter_map(|inst| match inst.op {
        Op::Address(symbol, _) => Some(symbol),
        _ => None,
    });
    named.collect()
}

/// Forgets the bodies that were only there to be inlined.
pub(crate) fn remove_inline_only(module: &mut Module) {
    let symbols = &mut module.symbols;
    module
        .functions
        .retain(|function| symbols[function.symbol].linkage != Linkage::InlineOnly);
    for data in symbols
        .values_mut()
        .filter(|data| data.linkage == Linkage::InlineOnly)
    {
        data.linkage = Linkage::External;
    }
}
