//! Keeps in a variable what a loop updates at one address, so that it can be a reduction.
//!
//! That is right only if nothing else in the loop touches the address, which is for the launcher to
//! test. So the store after the loop is left volatile, at the loop's location, for the analysis to find.

use connex_ir::{Access, Builder, Function, Op, Type, Value};
use connex_optimize::analysis::Shape;
use connex_optimize::{edit, loops, scalar};

use crate::nest::Narrowing;

/// Promotes one address, in the outermost loop that allows it.
pub fn promote_one(function: &mut Function) -> bool {
    let flow = loops::canonicalize(function);
    let found = flow.loops.all.keys().rev().find_map(|id| {
        let shape = Shape::new(function, &flow, id)?;
        Some((shape, candidate(function, &shape)?))
    });
    found
        .map(|(shape, load)| promote(function, &shape, load))
        .is_some()
}

fn promote(function: &mut Function, shape: &Shape, load: Value) {
    let Op::Load(access) = function[load].op else {
        unreachable!("it is a load")
    };
    let (ty, address) = (function[load].ty, function[load].args[0]);
    let variable = edit::new_slot(function, ty);
    let members = accesses(function, shape, address);
    let (from, index) = shape.exits(function)[0];
    let is_root = shape.flow.loops[shape.id].parent.is_none();
    let mut builder = Builder::new(function, shape.preheader);
    let first = builder.load(ty, access, address);
    builder.store(edit::whole(ty), variable, first);
    // The original root resumes at its header, so it is the value there that goes back to memory.
    let body = std::mem::take(&mut function[shape.header].insts);
    let at_header = Builder::new(function, shape.header).load(ty, edit::whole(ty), variable);
    function[shape.header].insts.extend(body);
    let after = edit::split_edge(function, from, index);
    let mut builder = Builder::new(function, after);
    builder.location = builder.function[shape.header]
        .source_loop
        .unwrap_or_default()
        .location;
    let last = if is_root {
        at_header
    } else {
        builder.load(ty, edit::whole(ty), variable)
    };
    let marked = Access {
        volatile: true,
        ..access
    };
    builder.store(marked, address, last);
    edit::rewrite(function, |builder, inst| {
        let data = builder.function[inst].clone();
        match data.op {
            _ if !members.contains(&inst) => None,
            Op::Load(own) => {
                let value = builder.load(ty, edit::whole(ty), variable);
                Some(narrowed(builder, own, value))
            }
            _ => {
                let value = narrowed(builder, access, data.args[1]);
                builder.store(edit::whole(ty), variable, value);
                Some(value)
            }
        }
    });
    scalar::promote_slots(function);
}

pub fn narrowed(builder: &mut Builder, access: Access, value: Value) -> Value {
    let narrowing = if access.signed {
        Narrowing::Signed
    } else {
        Narrowing::Unsigned
    };
    if access.bytes < 4 {
        narrowing(8 * u32::from(access.bytes)).apply(builder, value)
    } else {
        value
    }
}

fn accesses(function: &Function, shape: &Shape, address: Value) -> Vec<Value> {
    let at = |&inst: &Value| {
        matches!(function[inst].op, Op::Load(_) | Op::Store(_)) && function[inst].args[0] == address
    };
    shape
        .instructions(function)
        .into_iter()
        .filter(at)
        .collect()
}

/// A load that every iteration makes, of a fixed address that the loop also stores to.
fn candidate(function: &Function, shape: &Shape) -> Option<Value> {
    // A parallel loop may hold calls, which could touch the address.
    let is_unseen = |&inst: &Value| {
        function[inst].op.has_effects() && !matches!(function[inst].op, Op::Store(_))
    };
    if shape.exits(function).len() != 1 || shape.instructions(function).iter().any(is_unseen) {
        return None;
    }
    let homes = function.homes(&shape.flow.cfg);
    let sure = shape.blocks().iter().filter(|&&block| {
        shape.always_runs(block)
            || shape.flow.loops.of(block) != Some(shape.id) && is_nested_surely(shape, block)
    });
    let mut loads = sure.flat_map(|&block| &function[block].insts).copied();
    loads.find(|&load| {
        let Op::Load(access) = function[load].op else {
            return false;
        };
        let (address, ty) = (function[load].args[0], function[load].ty);
        if homes[address].is_some_and(|home| shape.contains(home))
            || matches!(function[address].op, Op::Slot(_) | Op::Const(_))
        {
            return false;
        }
        let members = accesses(function, shape, address);
        let alike = |&inst: &Value| match function[inst].op {
            Op::Store(other) => {
                !other.volatile
                    && other.bytes == access.bytes
                    && function[function[inst].args[1]].ty == ty
            }
            other => {
                other
                    == Op::Load(Access {
                        signed: !access.signed,
                        ..access
                    })
                    && ty == Type::I32
                    || other == Op::Load(access) && function[inst].ty == ty
            }
        };
        members.iter().all(alike)
            && members
                .iter()
                .any(|&inst| matches!(function[inst].op, Op::Store(_)))
    })
}

/// Whether each iteration of each loop from a block's own out to `shape` comes to it, given that none of them is empty.
fn is_nested_surely(shape: &Shape, mut block: connex_ir::Block) -> bool {
    let flow = shape.flow;
    for id in flow.loops.around(block).take_while(|&id| id != shape.id) {
        if !flow.dominators.dominates(block, flow.loops[id].latches[0]) {
            return false;
        }
        block = flow.loops[id].header;
    }
    shape.always_runs(block)
}
