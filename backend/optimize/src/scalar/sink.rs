//! Moves instructions below branches, to where their results are wanted.

use connex_ir::{Block, Function, Op, Table, Value};

use crate::analysis::Flow;

/// How far up from its uses a place is looked for.
const CLIMB: usize = 12;

pub(crate) fn sink_instructions(function: &mut Function) -> bool {
    let flow = Flow::new(function);
    if flow.cfg.order().len() < 3 {
        return false;
    }
    // The lowest block that dominates all the uses seen of each value.
    let mut wanted: Table<Value, Option<Block>> = Table::filled(function.values.len(), None);
    let mut arrivals: Table<Block, Vec<Value>> = Table::filled(function.blocks.len(), Vec::new());
    let note = |function: &Function,
                wanted: &mut Table<Value, Option<Block>>,
                value: Value,
                block: Block| {
        if !function[value].op.is_floating() && function[value].op != Op::Param {
            wanted[value] =
                Some(wanted[value].map_or(block, |other| flow.dominators.common(block, other)));
        }
    };
    for &block in flow.cfg.order().iter().rev() {
        function[block]
            .terminator
            .uses()
            .for_each(|value| note(function, &mut wanted, value, block));
        let (mut insts, mut written) = (std::mem::take(&mut function[block].insts), false);
        insts.reverse();
        insts.retain(|&inst| {
            let op = function[inst].op;
            let place = wanted[inst]
                .and_then(|lowest| destination(&flow, block, lowest))
                .filter(|&place| match op {
                    Op::Load(access) => {
                        !access.volatile && !written && flow.cfg.predecessors(place) == [block]
                    }
                    _ => op.is_pure(),
                });
            written |= op.has_effects();
            function[inst]
                .args
                .iter()
                .for_each(|&arg| note(function, &mut wanted, arg, place.unwrap_or(block)));
            place.inspect(|&place| arrivals[place].push(inst)).is_none()
        });
        insts.reverse();
        function[block].insts = insts;
    }
    let mut changed = false;
    for (block, insts) in arrivals.iter().filter(|(_, insts)| !insts.is_empty()) {
        function[block]
            .insts
            .splice(0..0, insts.iter().rev().copied());
        changed = true;
    }
    changed
}

/// The lowest arm of a branch between two blocks that runs no more often than `home`.
fn destination(flow: &Flow, home: Block, lowest: Block) -> Option<Block> {
    let path = std::iter::successors(Some(lowest), |&block| flow.dominators.parent(block));
    path.take_while(|&block| block != home)
        .take(CLIMB)
        .find(|&block| {
            let around = |block| {
                flow.loops
                    .of(block)
                    .is_none_or(|id| flow.loops.contains(id, home))
            };
            matches!(*flow.cfg.predecessors(block), [from] if around(from) && around(block))
        })
}
