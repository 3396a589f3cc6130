//! Brings the library's short functions of floats into the loops that call them, where they become
//! arithmetic that cells can do.

use connex_ir::{Definition, Inlining, Linkage, Module, Op, Symbol, Type, Value};
use connex_optimize::analysis::Flow;
use connex_optimize::edit::import_function;
use rustc_hash::FxHashMap;

use crate::Library;

/// Those that neither work in double precision nor look up a table.
const SHORT: &str = "fminf fmaxf fdimf copysignf fabsf truncf ceilf floorf roundf rintf nearbyintf lroundf lrintf sqrtf";

/// For a module as the frontend leaves it. The optimizer's early passes then inline the copies.
pub fn import_math(module: &mut Module, library: Library) {
    let declared: Vec<Symbol> = SHORT
        .split(' ')
        .filter_map(|name| module.find(name))
        .collect();
    if declared.is_empty() {
        return;
    }
    let (own, definitions) = (module.functions.len(), module.definitions());
    let mut copies = FxHashMap::default();
    // The list grows: a copy may call another of them.
    let mut index = 0;
    while index < module.functions.len() {
        for (call, callee) in short_calls(module, index, index < own) {
            if definitions
                .get(callee)
                .is_some_and(|&found| found != Definition::Elsewhere)
            {
                continue;
            }
            let copy = *copies.entry(callee).or_insert_with(|| {
                let name = module.name(callee).to_owned();
                let copy = import_function(module, &library(&name)?, &name)?;
                module.symbols[copy].attributes.inlining = Inlining::Always;
                Some(copy)
            });
            let function = &mut module.functions[index];
            function[call].args[0] =
                function.floating(Op::Address(copy.unwrap_or(callee), 0), Type::I32);
        }
        index += 1;
    }
}

fn short_calls(module: &Module, index: usize, only_in_loops: bool) -> Vec<(Value, Symbol)> {
    let function = &module.functions[index];
    let mut calls = Vec::new();
    for (block, data) in function.blocks.iter() {
        let direct = data
            .insts
            .iter()
            .filter_map(|&call| Some((block, call, function.callee(call)?)));
        calls.extend(
            direct.filter(|&(.., callee)| SHORT.split(' ').any(|name| name == module.name(callee))),
        );
    }
    // A helper that is itself inlined into a loop shows no loop yet.
    let is_helper = module.symbols[function.symbol].linkage != Linkage::External;
    if only_in_loops && !is_helper && !calls.is_empty() {
        let flow = Flow::new(function);
        calls.retain(|&(block, ..)| flow.loops.of(block).is_some());
    }
    calls
        .into_iter()
        .map(|(_, call, callee)| (call, callee))
        .collect()
}
