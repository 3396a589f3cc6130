//! Finds the block parameters that are always 0 or 1, such as a mask that a loop carries.

use connex_ir::{Binary, Function, Op, Table, Value};

use crate::flow::Flow;

/// A few rounds settle all but deeply nested loops, whose parameters are then left unknown.
const ROUNDS: usize = 8;

/// Assumes that every value is a truth value, and withdraws that until nothing contradicts it.
pub fn boolean_params(function: &Function, flow: &Flow, optimizing: bool) -> Table<Value, bool> {
    let unknown = || Table::filled(function.values.len(), false);
    if !optimizing {
        return unknown();
    }
    let assumed = |op| matches!(op, Op::Const(0 | 1)) || !op.is_floating();
    let mut boolean: Table<Value, bool> = function
        .values
        .values()
        .map(|inst| assumed(inst.op))
        .collect();
    function
        .params()
        .iter()
        .for_each(|&param| boolean[param] = false);
    for _ in 0..ROUNDS {
        let mut settled = true;
        for &block in flow.cfg.order() {
            for &value in &function[block].insts {
                let operand = |position: usize| boolean[function[value].args[position]];
                boolean[value] = match function[value].op {
                    Op::Compare(_) | Op::Reduce(connex_ir::Reduction::Any) => true,
                    Op::Binary(Binary::And) => operand(0) || operand(1),
                    Op::Binary(Binary::Or | Binary::Xor) => operand(0) && operand(1),
                    Op::Select => operand(1) && operand(2),
                    Op::Splat => operand(0),
                    _ => false,
                };
            }
            for edge in function[block].terminator.edges() {
                for (&param, &arg) in function[edge.to].params.iter().zip(&edge.args) {
                    if boolean[param] && !boolean[arg] {
                        boolean[param] = false;
                        settled &= flow.cfg.position(edge.to) > flow.cfg.position(block);
                    }
                }
            }
        }
        if settled {
            return boolean;
        }
    }
    unknown()
}
