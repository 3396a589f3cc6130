//! Where all the calls of a function are known and agree on a constant or an address, the function
//! uses that instead of its parameter.

use connex_ir::{Module, Op, Symbol, Table};

use super::CallGraph;
use crate::edit::{Replacements, arguments, instructions, matches_signature};

pub(crate) fn propagate_arguments(module: &mut Module, graph: &CallGraph) {
    let mut agreed: Table<Symbol, Option<Vec<Option<Op>>>> =
        Table::filled(module.symbols.len(), None);
    for caller in &module.functions {
        for call in instructions(caller) {
            let Some(symbol) = caller
                .callee(call)
                .filter(|&symbol| graph.has_known_callers(symbol))
            else {
                continue;
            };
            let Some(callee) = graph.body(symbol).map(|index| &module.functions[index]) else {
                continue;
            };
            let args = arguments(&caller[call]);
            let constants = args.iter().map(|&arg| {
                Some(caller[arg].op).filter(|op| matches!(op, Op::Const(_) | Op::Address(..)))
            });
            let known = agreed[symbol].get_or_insert_with(|| constants.clone().collect());
            if !matches_signature(caller, call, callee) {
                known.clear();
            }
            for (index, (known, constant)) in known.iter_mut().zip(constants).enumerate() {
                let passes_on = caller.symbol == symbol && args[index] == caller.params()[index];
                *known = known.filter(|_| passes_on || *known == constant);
            }
        }
    }
    for function in &mut module.functions {
        // A `restrict` pointer says more than the name of its object would.
        let known = agreed[function.symbol].iter_mut().flatten().enumerate();
        let mut replacements = Replacements::default();
        for (index, known) in known {
            *known = known.filter(|_| index >= 64 || function.restrict >> index & 1 == 0);
            if let Some(op) = *known {
                let param = function.params()[index];
                replacements.insert(param, function.floating(op, function[param].ty));
            }
        }
        replacements.apply(function);
    }
    for caller in &mut module.functions {
        for call in instructions(caller).collect::<Vec<_>>() {
            let known = caller
                .callee(call)
                .and_then(|callee| agreed[callee].as_ref());
            for (index, _) in known
                .into_iter()
                .flatten()
                .enumerate()
                .filter(|it| it.1.is_some())
            {
                let ty = caller[caller[call].args[index + 1]].ty;
                caller[call].args[index + 1] = caller.floating(Op::Undefined, ty);
            }
        }
    }
}
