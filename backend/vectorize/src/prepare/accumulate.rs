//! Keeps in a variable what a loop updates at one address, so that it can be a reduction.
//!
//! That is right only if nothing else in the loop touches the address, which is for the launcher to
//! test. So the store after the loop is left volatile, at the loop's location, for the analysis to find.

use connex_ir::{Access, Binary, Builder, Function, Op, Type, Value};
use connex_optimize::analysis::Shape;
use connex_optimize::{edit, loops, scalar};

use crate::hardware::{Hardware, LOWEST_ADDRESS};
use crate::nest::Narrowing;

/// An address that a loop writes, and how all its accesses there treat it.
#[derive(Clone, Copy)]
struct Place {
    address: Value,
    access: Access,
    ty: Type,
}

/// Promotes one address that every iteration reads, in the outermost loop that allows it.
pub fn promote_one(function: &mut Function) -> bool {
    let flow = loops::canonicalize(function);
    let found = flow.loops.all.keys().rev().find_map(|id| {
        let shape = Shape::new(function, &flow, id)?;
        let sure = shape.blocks().iter().copied().filter(|&block| {
            shape.always_runs(block)
                || flow.loops.of(block) != Some(id) && is_nested_surely(&shape, block)
        });
        let insts = sure.flat_map(|block| &function[block].insts).copied();
        let loads = insts.filter(|&inst| matches!(function[inst].op, Op::Load(_)));
        Some((shape, first_place(function, &shape, loads)?))
    });
    found
        .map(|(shape, place)| promote(function, &shape, place, place.address))
        .is_some()
}

/// Promotes, in the root, one address that the nest may never come to, as in `if (c) ++*count`.
/// The launcher writes back only a value that has changed.
pub fn promote_occasional(function: &mut Function, hardware: &Hardware) -> bool {
    let flow = loops::canonicalize(function);
    let Some(shape) = super::root(function, &flow) else {
        return false;
    };
    let mut insts = shape.instructions(function);
    // A load says how a narrow value is extended.
    insts.sort_by_key(|&inst| !matches!(function[inst].op, Op::Load(_)));
    let Some(place) = first_place(function, &shape, insts.into_iter()) else {
        return false;
    };
    let source = readable(
        &mut Builder::new(function, shape.preheader),
        place.address,
        place.access,
        hardware,
    );
    promote(function, &shape, place, source);
    true
}

/// Takes harmless arithmetic out of the root. The optimizer leaves it in blocks that may rarely run.
pub fn hoist_addresses(function: &mut Function) {
    let flow = loops::canonicalize(function);
    let Some(shape) = super::root(function, &flow) else {
        return;
    };
    let mut homes = function.homes(&flow.cfg);
    for &block in shape.blocks() {
        for inst in std::mem::take(&mut function[block].insts) {
            let data = &function[inst];
            let moves = super::is_linear(data.op)
                && data.args.iter().all(|&arg| !shape.defines(&homes, arg));
            let home = if moves { shape.preheader } else { block };
            function[home].insts.push(inst);
            homes[inst] = Some(home);
        }
    }
}

/// The address itself if a program could use it, and otherwise some other that can be read.
pub fn readable(
    builder: &mut Builder,
    address: Value,
    access: Access,
    hardware: &Hardware,
) -> Value {
    let bytes = i64::from(access.bytes);
    let raised = builder.binary_with(Binary::MaxUnsigned, address, LOWEST_ADDRESS);
    let within = builder.binary_with(Binary::MinUnsigned, raised, hardware.memory_end - bytes);
    builder.binary_with(Binary::And, within, -bytes.min(4))
}

/// The variable's first value is read from `source`.
fn promote(function: &mut Function, shape: &Shape, place: Place, source: Value) {
    let Place {
        address,
        access,
        ty,
    } = place;
    let variable = edit::new_slot(function, ty);
    let members = accesses(function, shape, address);
    let (from, index) = shape.exits(function)[0];
    let is_root = shape.flow.loops[shape.id].parent.is_none();
    let mut builder = Builder::new(function, shape.preheader);
    let first = builder.load(ty, access, source);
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
                Some(match own.signed == access.signed {
                    true => value,
                    false => narrowed(builder, own, value),
                })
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

/// The first place of one of these instructions that is fixed in the loop, and that it stores to.
fn first_place(
    function: &Function,
    shape: &Shape,
    insts: impl Iterator<Item = Value>,
) -> Option<Place> {
    // A parallel loop may hold calls, which could touch the address.
    let is_unseen = |&inst: &Value| {
        function[inst].op.has_effects() && !matches!(function[inst].op, Op::Store(_))
    };
    if shape.exits(function).len() != 1 || shape.instructions(function).iter().any(is_unseen) {
        return None;
    }
    let homes = function.homes(&shape.flow.cfg);
    let is_fixed = |address: Value| {
        !shape.defines(&homes, address)
            && !matches!(function[address].op, Op::Slot(_) | Op::Const(_))
    };
    let places = insts.filter_map(|inst| Place::of(function, inst));
    places.filter(|it| is_fixed(it.address)).find(|place| {
        let members = accesses(function, shape, place.address);
        let is_store = |&inst: &Value| matches!(function[inst].op, Op::Store(_));
        members.iter().any(is_store) && members.iter().all(|&inst| place.suits(function, inst))
    })
}

impl Place {
    fn of(function: &Function, inst: Value) -> Option<Place> {
        let data = &function[inst];
        let (access, ty) = match data.op {
            Op::Load(access) => (access, data.ty),
            Op::Store(access) => (access, function[data.args[1]].ty),
            _ => return None,
        };
        Some(Place {
            address: data.args[0],
            access,
            ty,
        })
    }

    fn suits(self, function: &Function, inst: Value) -> bool {
        Place::of(function, inst).is_some_and(|other| {
            !other.access.volatile && (other.access.bytes, other.ty) == (self.access.bytes, self.ty)
        })
    }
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
