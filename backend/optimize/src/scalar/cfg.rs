//! Tidies control flow: decides constant branches, skips empty blocks, joins straight lines, and
//! drops unreachable blocks and parameters that only ever have one value.

use connex_ir::{Block, BlockData, Cfg, Edge, Function, Op, Table, Terminator, Value};

use crate::edit::{Replacements, for_each_use, retain_params};

/// Each round is linear, and the rare function that needs more is finished by a later call.
const ROUNDS: usize = 4;

pub fn simplify_cfg(function: &mut Function) -> bool {
    let mut changed = false;
    for _ in 0..ROUNDS {
        let mut progress = false;
        for block in function.blocks.keys() {
            if let Some(edge) = only_edge(function, block) {
                function[block].terminator = Terminator::Jump(edge);
                progress = true;
            }
        }
        let mut cfg = Cfg::new(function);
        clear_unreachable(function, &cfg);
        let mut again = remove_trivial_params(function, &cfg);
        if skip_empty_blocks(function, &cfg) {
            cfg = Cfg::new(function);
            clear_unreachable(function, &cfg);
            again = true;
        }
        changed |= join_lines(function, &cfg) | progress | again;
        if !again {
            break;
        }
    }
    changed
}

pub(crate) fn clear_unreachable(function: &mut Function, cfg: &Cfg) {
    for block in function.blocks.keys() {
        if !cfg.is_reachable(block) {
            function[block] = BlockData::default();
        }
    }
}

/// The edge that a branch or a switch is bound to take.
fn only_edge(function: &Function, block: Block) -> Option<Edge> {
    let terminator = &function[block].terminator;
    let edges = terminator.edges();
    let tested = terminator.operand().filter(|_| !edges.is_empty())?;
    let index = match (function[tested].op, terminator) {
        (Op::Const(bits), _) => terminator.edge_taken(bits),
        (Op::Undefined, _) => edges.len() - 1,
        _ => {
            let mut real = edges.iter().filter(|edge| !function.is_dead_end(edge.to));
            let first = real.next().unwrap_or(&edges[0]);
            return real.all(|edge| edge == first).then(|| first.clone());
        }
    };
    Some(edges[index].clone())
}

/// What is known to arrive in a parameter.
#[derive(Clone, Copy, PartialEq)]
enum Arrivals {
    None,
    One(Value),
    Several,
}

/// Optimistic, so that parameters which only pass a value round among themselves go too.
fn remove_trivial_params(function: &mut Function, cfg: &Cfg) -> bool {
    let params = || {
        cfg.order()[1..]
            .iter()
            .flat_map(|&block| &function[block].params)
    };
    if params().next().is_none() {
        return false;
    }
    let mut arrivals = Table::filled(function.values.len(), Arrivals::Several);
    params().for_each(|&param| arrivals[param] = Arrivals::None);
    let mut incoming: Table<Block, Vec<&Edge>> = Table::filled(function.blocks.len(), Vec::new());
    for &block in cfg.order() {
        let edges = function[block].terminator.edges().iter();
        for edge in edges.filter(|edge| !edge.args.is_empty()) {
            incoming[edge.to].push(edge);
        }
    }
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for &block in &cfg.order()[1..] {
            for (index, &param) in function[block].params.iter().enumerate() {
                if arrivals[param] != Arrivals::Several {
                    let args = incoming[block].iter().map(|edge| edge.args[index]);
                    let new = meet(function, &arrivals, param, args);
                    changed |= std::mem::replace(&mut arrivals[param], new) != new;
                }
            }
        }
    }
    let mut replacements = Replacements::default();
    for &param in params() {
        if let Arrivals::One(value) = arrivals[param] {
            replacements.insert(param, value);
        }
    }
    let changed = replacements.apply(function);
    if changed {
        retain_params(function, |param| !replacements.contains(param));
    }
    changed
}

fn meet(
    function: &Function,
    arrivals: &Table<Value, Arrivals>,
    param: Value,
    args: impl Iterator<Item = Value>,
) -> Arrivals {
    let mut result = Arrivals::None;
    for arg in args.filter(|&arg| arg != param) {
        let value = match arrivals[arg] {
            Arrivals::None => continue,
            Arrivals::One(value) => value,
            Arrivals::Several => arg,
        };
        // An undefined value may be any other that needs no definition to dominate the block.
        let yields = |one: Value, other: Value| {
            function[one].op == Op::Undefined && function[other].op.is_floating()
        };
        result = match result {
            _ if value == param => result,
            Arrivals::One(known) if known == value || yields(value, known) => result,
            Arrivals::One(known) if !yields(known, value) => return Arrivals::Several,
            _ => Arrivals::One(value),
        };
    }
    result
}

/// Sends edges straight past blocks that only jump on. Loop headers stay, or loops would merge.
fn skip_empty_blocks(function: &mut Function, cfg: &Cfg) -> bool {
    let mut skippable = Table::filled(function.blocks.len(), false);
    let mut owners = Table::default();
    for &block in &cfg.order()[1..] {
        let data = &function[block];

        skippable[block] = data.insts.is_empty()
            && matches!(data.terminator, Terminator::Jump(_))
            && cfg.forward_and_back(block).1.is_empty();
        for &param in data.params.iter().filter(|_| skippable[block]) {
            owners.grow(function.values.len(), None);
            owners[param] = Some(block);
        }
    }
    if !owners.is_empty() {
        for_each_use(function, cfg, |user, value| match owners[value] {
            Some(owner) if owner != user => skippable[owner] = false,
            _ => {}
        });
    }
    let mut changed = false;
    for &block in cfg.order().iter().rev() {
        for index in 0..function[block].terminator.edges().len() {
            let edge = &function[block].terminator.edges()[index];
            if skippable[edge.to] {
                function[block].terminator.edges_mut()[index] = continued(function, edge);
                changed = true;
            }
        }
    }
    changed
}

/// The edge that leaves the empty block that `edge` enters, in terms of the arguments of `edge`.
fn continued(function: &Function, edge: &Edge) -> Edge {
    let mut onward = function[edge.to].terminator.edges()[0].clone();
    for arg in &mut onward.args {
        *arg = function.before_edge(edge, *arg);
    }
    onward
}

/// Appends each block to its only predecessor, if that has no other successor.
fn join_lines(function: &mut Function, cfg: &Cfg) -> bool {
    let (mut replacements, mut changed) = (Replacements::default(), false);
    for &block in cfg.order() {
        while let Terminator::Jump(edge) = &function[block].terminator
            && cfg.predecessors(edge.to).len() == 1
        {
            let edge = edge.clone();
            let next = std::mem::take(&mut function[edge.to]);
            for (&param, &arg) in next.params.iter().zip(&edge.args) {
                replacements.insert(param, arg);
            }
            let data = &mut function[block];
            data.insts.extend(next.insts);
            (data.terminator, data.location) = (next.terminator, next.location);
            changed = true;
        }
    }
    replacements.apply(function);
    changed
}
