//! Gives a lane program the shape that the other passes rely on:
//!
//! - it returns from one block;
//! - a loop is entered by a jump from its *preheader*, and repeated by a jump from its *latch*;
//! - a value leaves its loop only as the argument of an edge, so that it can vary outside the loop
//!   although it is uniform inside;
//! - a few edges into one block first meet where they parted, so that selects nest as branches do.

use std::collections::BTreeMap;

use connex_ir::{
    Binary, Block, Builder, Condition, Edge, Function, Loop, Op, Terminator, Type, Value,
};
use connex_optimize::analysis::Flow;
use connex_optimize::edit::{new_slot, reload_uses, whole};
use connex_optimize::scalar::promote_slots;

use crate::Obstacle;

/// Nested selects keep a value and a condition alive for each level.
const MOST_NESTED_EDGES: usize = 5;

/// A block, and the number of one of its edges.
pub type Source = (Block, usize);

pub fn canonicalize(function: &mut Function) -> Result<(), Obstacle> {
    unify_returns(function);
    shape_loops(function)?;
    nest_joins(function);
    let flow = Flow::new(function);
    let deepest = flow.loops.all.values().map(|data| data.depth).max();
    for depth in (1..=deepest.unwrap_or(0)).rev() {
        let level = flow
            .loops
            .all
            .iter()
            .filter(|(_, data)| data.depth == depth);
        level.for_each(|(id, _)| close_loop(function, &flow, id));
        promote_slots(function);
    }
    Ok(())
}

/// The edges into a block.
pub fn sources(function: &Function, flow: &Flow, to: Block) -> Vec<Source> {
    let mut blocks = flow.cfg.predecessors(to).to_vec();
    blocks.dedup();
    let edges_of = |from: Block| {
        let edges = function[from].terminator.edges().iter().enumerate();
        edges.filter_map(move |(index, edge)| (edge.to == to).then_some((from, index)))
    };
    blocks.into_iter().flat_map(edges_of).collect()
}

/// Leads edges with one target through a new block, which takes the arguments that differ.
fn merge(function: &mut Function, edges: &[Source]) -> Block {
    let middle = function.add_block();
    let take = |&(from, index): &Source| {
        std::mem::replace(
            &mut function[from].terminator.edges_mut()[index],
            middle.into(),
        )
    };
    let old: Vec<Edge> = edges.iter().map(take).collect();
    let mut onward = old[0].clone();
    for (position, arg) in onward.args.iter_mut().enumerate() {
        if old.iter().any(|edge| edge.args[position] != *arg) {
            *arg = function.add_param(middle, function[*arg].ty);
            for (&(from, index), edge) in edges.iter().zip(&old) {
                function[from].terminator.edges_mut()[index]
                    .args
                    .push(edge.args[position]);
            }
        }
    }
    function[middle].location = function[edges[0].0].location;
    function[middle].terminator = Terminator::Jump(onward);
    middle
}

fn unify_returns(function: &mut Function) {
    let returns = |&block: &Block| matches!(function[block].terminator, Terminator::Return(_));
    let blocks: Vec<Block> = function.blocks.keys().filter(returns).collect();
    if blocks.len() > 1 {
        let (last, ty) = (function.add_block(), function.result);
        let result = (ty != Type::Void).then(|| function.add_param(last, ty));
        function[last].terminator = Terminator::Return(result);
        for block in blocks {
            let given = function[block].terminator.operand();
            function[block].terminator = Terminator::Jump(Edge::new(last, given.as_slice()));
        }
    }
}

fn shape_loops(function: &mut Function) -> Result<(), Obstacle> {
    let flow = Flow::new(function);
    for &block in flow.cfg.order() {
        let retreats = |edge: &Source| flow.cfg.position(edge.0) >= flow.cfg.position(block);
        let (back, entries): (Vec<_>, Vec<_>) = sources(function, &flow, block)
            .into_iter()
            .partition(retreats);
        if let Some(&(from, _)) = back
            .iter()
            .find(|edge| !flow.dominators.dominates(block, edge.0))
        {
            return Err(Obstacle::new(
                function[from].location,
                "it jumps into the middle of a loop",
            ));
        }
        if !back.is_empty() {
            merge(function, &entries);
            merge(function, &back);
        }
    }
    Ok(())
}

fn nest_joins(function: &mut Function) {
    let flow = Flow::new(function);
    for &join in flow.cfg.order() {
        if !(3..=MOST_NESTED_EDGES).contains(&flow.cfg.predecessors(join).len()) {
            continue;
        }
        // Each edge, with the block that stands for it in the dominator tree.
        let edges = sources(function, &flow, join).into_iter();
        let mut edges: Vec<(Source, Block)> = edges.map(|edge| (edge, edge.0)).collect();
        while let Some(fork) = latest_fork(&flow, join, &edges) {
            let below = edges.extract_if(.., |edge| flow.dominators.dominates(fork, edge.1));
            let below: Vec<Source> = below.map(|edge| edge.0).collect();
            edges.push(((merge(function, &below), 0), fork));
        }
    }
}

/// The last block at which some, but not all, of the ways to a join part.
fn latest_fork(flow: &Flow, join: Block, edges: &[(Source, Block)]) -> Option<Block> {
    let pairs = edges
        .iter()
        .enumerate()
        .flat_map(|(at, one)| edges[..at].iter().map(move |other| (one, other)));
    pairs
        .map(|(one, other)| flow.dominators.common(one.1, other.1))
        .filter(|&fork| {
            Some(fork) != flow.dominators.parent(join) && flow.loops.of(fork) == flow.loops.of(join)
        })
        .max_by_key(|&fork| flow.cfg.position(fork))
}

/// Makes the uses after a loop read slots, which are set from new parameters where it is left.
/// Exits that share a target keep sharing it, so that one register gathers their results.
fn close_loop(function: &mut Function, flow: &Flow, id: Loop) {
    let homes = function.homes(&flow.cfg);
    let inside = |block| flow.loops.contains(id, block);
    let outside = || {
        flow.cfg
            .order()
            .iter()
            .copied()
            .filter(|&block| !inside(block))
    };
    let mut escaping: BTreeMap<Value, (Block, Value)> = BTreeMap::new();
    for block in outside() {
        reload_uses(function, block, |function, value| {
            let home = (*homes.get(value)?).filter(|&home| inside(home))?;
            let new = || (home, new_slot(function, function[value].ty));
            Some(escaping.entry(value).or_insert_with(new).1)
        });
    }
    let is_exit = |&block: &Block| {
        flow.cfg
            .predecessors(block)
            .iter()
            .any(|&from| inside(from))
    };
    for exit in outside().filter(is_exit) {
        let body = std::mem::take(&mut function[exit].insts);
        for (&value, &(home, slot)) in &escaping {
            if !flow.dominators.dominates(home, exit) {
                continue;
            }
            let ty = function[value].ty;
            let param = function.add_param(exit, ty);
            Builder::new(function, exit).store(whole(ty), slot, param);
            for (from, index) in sources(function, flow, exit) {
                let arg = if inside(from) {
                    value
                } else {
                    Builder::new(function, from).load(ty, whole(ty), slot)
                };
                function[from].terminator.edges_mut()[index].args.push(arg);
            }
        }
        function[exit].insts.extend(body);
    }
}

/// Replaces the switch that ends a block by a chain of branches, one for each distinct edge.
pub fn expand_switch(function: &mut Function, block: Block) {
    let Terminator::Switch {
        value,
        cases,
        edges,
    } = function[block].terminator.clone()
    else {
        return;
    };
    let mut builder = Builder::new(function, block);
    builder.location = builder.function[block].location;
    let default = &edges[cases.len()];
    for (index, edge) in edges.iter().enumerate() {
        if edge == default || edges[..index].contains(edge) {
            continue;
        }
        let mut taken = builder.int(0);
        for (&case, _) in cases.iter().zip(&edges).filter(|(_, other)| *other == edge) {
            let case = builder
                .function
                .floating(Op::Const(case), builder.ty(value));
            let equal = builder.compare(Condition::Eq, value, case);
            taken = builder.binary(Binary::Or, equal, taken);
        }
        let rest = builder.function.add_block();
        builder.branch(taken, edge.clone(), rest);
        builder.block = rest;
    }
    builder.terminate(Terminator::Jump(default.clone()));
}
