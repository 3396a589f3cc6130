//! Gives the copies and fills that may be long, and that no nest has taken in, to the transfer engine.

use connex_ir::{Function, Module, Op, Type, Value};
use connex_optimize::edit;

use crate::emit::scalar_routine;

/// In bytes. The runtime makes the same test where the length is not known.
const SHORTEST: u64 = 512;

pub fn transfer_block_moves(module: &mut Module) {
    let is_long = |function: &Function, inst: Value| {
        let data = &function[inst];
        matches!(data.op, Op::CopyBytes { .. } | Op::FillBytes { .. })
            && function
                .bits_of(data.args[2])
                .is_none_or(|bytes| bytes >= SHORTEST)
    };
    let [copy, fill] =
        ["__offload_copy", "__offload_fill"].map(|name| scalar_routine(module, name));
    for function in &mut module.functions {
        if function.values.keys().any(|inst| is_long(function, inst)) {
            edit::rewrite(function, |builder, inst| {
                is_long(builder.function, inst).then(|| {
                    let data = builder.function[inst].clone();
                    let callee = if matches!(data.op, Op::CopyBytes { .. }) {
                        copy
                    } else {
                        fill
                    };
                    builder.call(callee, Type::Void, &data.args)
                })
            });
        }
    }
}
