//! Chooses between masking and jumping for the arms of Vector-C's `where`.
//!
//! The frontend puts a jump over every arm that can do without running when no cell is active. Only
//! those that pay are kept.

use connex_ir::{Block, Entity, Function, Module, Op, Reduction, Terminator, Type, Value};

use crate::cost::{Prices, UNKNOWN_TRIPS, entering};

/// For a module as the frontend leaves it, whose arms are runs of consecutive blocks.
pub fn choose_where_paths(module: &mut Module, prices: Prices) {
    for function in &mut module.functions {
        for block in function.blocks.keys() {
            let Terminator::Branch {
                condition,
                ref edges,
                hint,
            } = function[block].terminator
            else {
                continue;
            };
            if function[condition].op != Op::Reduce(Reduction::Any) {
                continue;
            }
            let arm = (edges[0].to.index()..edges[1].to.index()).map(Block::new);
            let (start, cost) = (edges[0].clone(), cost_of(function, arm, prices));
            let pays = prices.test_pays(hint, cost);
            match &mut function[block].terminator {
                Terminator::Branch { hint, .. } if pays => hint.taken = entering(*hint),
                terminator => *terminator = Terminator::Jump(start),
            }
        }
    }
}

/// Variables are still in memory, but will not stay there; everything after a loop starts is taken
/// to be inside it.
fn cost_of(function: &Function, arm: impl Iterator<Item = Block>, prices: Prices) -> f32 {
    let cost = |&inst: &Value| match (function[inst].op, &function[inst].args[..]) {
        (Op::Store(_), [_, _, _]) => prices.instruction(Op::Select),
        (Op::Load(_) | Op::Store(_), [address, ..])
            if matches!(function[*address].op, Op::Slot(_)) =>
        {
            0.0
        }
        (op, _) if function[inst].ty == Type::Vector => prices.instruction(op),
        _ => 0.0,
    };
    let mut trips = 1.0;
    let of_block = |block: Block| {
        if let Some(source) = function[block].source_loop {
            trips = source.trips.unwrap_or(UNKNOWN_TRIPS) as f32;
        }
        trips * function[block].insts.iter().map(cost).sum::<f32>()
    };
    arm.map(of_block).sum()
}
