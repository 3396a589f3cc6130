//! Removes the instructions and parameters that no effect, branch or result depends on.

use connex_ir::{Function, Op, Table, Value};

use crate::Context;
use crate::edit::{incoming, retain_params};

pub fn remove_dead_code(function: &mut Function, context: &Context) -> bool {
    let live = live_values(function, context);
    let (mut changed, mut dead_params) = (false, false);
    for block in function.blocks.keys() {
        let data = &mut function[block];
        let before = data.insts.len();
        data.insts.retain(|&inst| live[inst]);
        changed |= data.insts.len() != before;
        dead_params |= block != Function::ENTRY && data.params.iter().any(|&param| !live[param]);
    }
    if dead_params {
        retain_params(function, |param| live[param]);
    }
    changed || dead_params
}

fn live_values(function: &Function, context: &Context) -> Table<Value, bool> {
    let mut pending = Vec::new();
    for block in function.blocks.values() {
        let roots = block.insts.iter();
        pending.extend(roots.filter(|&&inst| must_stay(function, context, inst)));
        pending.extend(block.terminator.operand());
    }
    let arguments = incoming(function);
    let mut live = Table::filled(function.values.len(), false);
    while let Some(value) = pending.pop() {
        if !std::mem::replace(&mut live[value], true) {
            pending.extend(function[value].args.iter().filter(|&&arg| !live[arg]));
            pending.extend(arguments.of(value));
        }
    }
    live
}

/// Whether an instruction matters even if nothing uses its result.
pub(crate) fn must_stay(function: &Function, context: &Context, inst: Value) -> bool {
    match function[inst].op {
        Op::Call(_) => !context.summary(function, inst).is_removable(),
        Op::AsmOutput(_) => true,
        op => op.has_effects(),
    }
}
