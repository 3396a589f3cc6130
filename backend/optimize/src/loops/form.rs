//! Canonical form: a loop is entered by a jump from its preheader, has one back edge, and leaves
//! only to blocks that nothing else leads to.

use connex_ir::{Block, Cfg, Edge, Function, Loop, Operands, Table, Terminator};

use crate::analysis::{Flow, Shape};
use crate::edit::{edges_to, split_edge};
use crate::scalar::clear_unreachable;

/// Of a nest, only this many of the innermost levels are worked on.
const DEEPEST: u32 = 8;

/// Gives every loop a [`Shape`], and returns the new analyses.
pub fn canonicalize(function: &mut Function) -> Flow {
    let (flow, before) = (Flow::new(function), function.blocks.len());
    clear_unreachable(function, &flow.cfg);
    for &block in flow.cfg.order() {
        let Some(id) = flow.loops.of(block) else {
            continue;
        };
        for index in 0..function[block].terminator.edges().len() {
            let to = function[block].terminator.edges()[index].to;
            if flow.cfg.predecessors(to).len() > 1 && !flow.loops.contains(id, to) {
                split_edge(function, block, index);
            }
        }
    }
    let cfg = (function.blocks.len() != before).then(|| Cfg::new(function));
    let cfg = cfg.as_ref().unwrap_or(&flow.cfg);
    for data in flow.loops.all.values() {
        let (entries, latches) = cfg.forward_and_back(data.header);
        let is_old = |from: &&Block| flow.cfg.is_reachable(**from);
        let irreducible = latches
            .iter()
            .filter(is_old)
            .any(|&from| !flow.dominators.dominates(data.header, from));
        let has_preheader =
            entries.len() == 1 && matches!(function[entries[0]].terminator, Terminator::Jump(_));
        if !irreducible && !has_preheader {
            gather(function, entries, data.header);
        }
        if !irreducible && latches.len() > 1 {
            gather(function, latches, data.header);
        }
    }
    if function.blocks.len() == before {
        flow
    } else {
        Flow::new(function)
    }
}

/// Sends the edges from `sources` to `to` through one new block.
fn gather(function: &mut Function, sources: &[Block], to: Block) {
    let middle = function.add_block();
    let mut sources = sources.to_vec();
    sources.dedup();
    let mut incoming: Vec<Operands> = Vec::new();
    for &from in &sources {
        for edge in edges_to(function, from, to) {
            edge.to = middle;
            incoming.push(std::mem::take(&mut edge.args));
        }
    }
    let differs = |index: usize| {
        incoming
            .iter()
            .any(|args| args[index] != incoming[0][index])
    };
    let varying: Vec<usize> = (0..incoming[0].len())
        .filter(|&index| differs(index))
        .collect();
    let mut args = incoming[0].clone();
    for &index in &varying {
        args[index] = function.add_param(middle, function[args[index]].ty);
    }
    let mut incoming = incoming.iter();
    for from in sources {
        for (edge, old) in edges_to(function, from, middle).zip(&mut incoming) {
            edge.args = varying.iter().map(|&index| old[index]).collect();
        }
    }
    function[middle].terminator = Terminator::Jump(Edge { to, args });
    function[middle].location = function[to].location;
}

/// The loops that have a shape and few enough loops inside them, inner ones first.
pub(super) fn shapes<'a>(function: &Function, flow: &'a Flow) -> Vec<Shape<'a>> {
    let mut heights: Table<Loop, u32> = Table::filled(flow.loops.all.len(), 0);
    for (id, data) in flow.loops.all.iter() {
        if let Some(parent) = data.parent {
            heights[parent] = heights[parent].max(heights[id] + 1);
        }
    }
    let ids = heights.keys().filter(|&id| heights[id] < DEEPEST);
    ids.filter_map(|id| Shape::new(function, flow, id))
        .collect()
}
