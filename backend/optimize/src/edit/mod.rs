//! The moves that passes are made of. Each leaves a valid function, and none decides what pays.

mod clone;
mod import;
mod inline;
mod lists;
mod rewrite;

use connex_ir::{Block, Cfg, Edge, Function, Op, Table, Terminator, Value};

pub(crate) use clone::remake_uses;
pub use clone::{Cloner, new_slot, reload_uses, spill_escaping, whole};
pub use import::import_function;
pub(crate) use inline::{arguments, can_inline, inline_call, matches_signature};
pub(crate) use lists::{Lists, incoming};
pub(crate) use rewrite::has_op;
pub use rewrite::{Replacements, rewrite};

/// Puts a new, empty block on edge number `index` of `from`.
pub fn split_edge(function: &mut Function, from: Block, index: usize) -> Block {
    let middle = function.add_block();
    let edge = std::mem::replace(
        &mut function[from].terminator.edges_mut()[index],
        middle.into(),
    );
    function[middle].terminator = Terminator::Jump(edge);
    function[middle].location = function[from].location;
    middle
}

/// Moves the instructions from `position` on, and the terminator, to a new block. `block` is left
/// for the caller to end.
pub fn split_block(function: &mut Function, block: Block, position: usize) -> Block {
    let rest = function.add_block();
    function[rest].insts = function[block].insts.split_off(position);
    function[rest].terminator = std::mem::take(&mut function[block].terminator);
    function[rest].location = function[block].location;
    rest
}

/// Moves all of the entry block but its parameters to a new block, which it then jumps to.
pub(crate) fn split_entry(function: &mut Function) -> Block {
    let body = split_block(function, Function::ENTRY, 0);
    function[Function::ENTRY].terminator = Terminator::Jump(body.into());
    function[Function::ENTRY].location = function.location;
    body
}

/// The edges from one block to another.
pub(crate) fn edges_to(
    function: &mut Function,
    from: Block,
    to: Block,
) -> impl Iterator<Item = &mut Edge> {
    let edges = function[from].terminator.edges_mut();
    edges.iter_mut().filter(move |edge| edge.to == to)
}

/// The first edge from one block to another, which must exist.
pub(crate) fn edge_to(function: &Function, from: Block, to: Block) -> &Edge {
    let mut edges = function[from].terminator.edges().iter();
    edges
        .find(|edge| edge.to == to)
        .expect("the blocks are joined")
}

/// Drops the parameters that `keep` refuses, and their arguments. The function's own stay.
pub(crate) fn retain_params(function: &mut Function, keep: impl Fn(Value) -> bool) {
    for block in function.blocks.keys() {
        for index in 0..function[block].terminator.edges().len() {
            let to = function[block].terminator.edges()[index].to;
            if function[to].params.iter().all(|&param| keep(param)) {
                continue;
            }
            let params = std::mem::take(&mut function[to].params);
            let mut kept = params.iter().map(|&param| keep(param));
            let edge = &mut function[block].terminator.edges_mut()[index];
            edge.args.retain(|_| kept.next() == Some(true));
            function[to].params = params;
        }
    }
    for block in function.blocks.keys().skip(1) {
        function[block].params.retain(|&param| keep(param));
    }
}

/// Calls `visit` with the block of every use in reachable code, and the value used.
pub(crate) fn for_each_use(function: &Function, cfg: &Cfg, mut visit: impl FnMut(Block, Value)) {
    for &block in cfg.order() {
        for &inst in &function[block].insts {
            function[inst]
                .args
                .iter()
                .for_each(|&arg| visit(block, arg));
        }
        let terminator = &function[block].terminator;
        terminator.uses().for_each(|arg| visit(block, arg));
    }
}

pub(crate) fn use_counts(function: &Function, cfg: &Cfg) -> Table<Value, u32> {
    let mut counts = Table::filled(function.values.len(), 0);
    for_each_use(function, cfg, |_, value| counts[value] += 1);
    counts
}

/// Every listed instruction, block by block.
pub(crate) fn instructions(function: &Function) -> impl Iterator<Item = Value> {
    let blocks = function.blocks.values();
    blocks.flat_map(|block| block.insts.iter().copied())
}

/// Compacts the function, and drops the slots that nothing names.
pub fn compact(function: &mut Function) {
    let values = &function.values;
    (function.bindings).retain(|binding| values[binding.value].op != Op::Undefined);
    function.compact();
    function.drop_unnamed_slots();
}
