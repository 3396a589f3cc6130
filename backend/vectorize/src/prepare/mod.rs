//! Brings an outlined nest into the shape that the analysis reads best.

mod accumulate;
mod clamp;
mod pair;
mod remember;

use connex_ir::{Access, Binary, Block, Function, Op, Terminator, Type, Value};
use connex_optimize::analysis::{Flow, Shape};
use connex_optimize::{Context, clean_up, edit, loops, scalar};

use crate::nest::Nest;
use crate::outline::Outline;

/// The most accumulators and remembered values in a nest.
const MOST_REWRITES: usize = 12;
/// The most loads that clamped indices are split into.
const MOST_SPLITS: usize = 64;
/// Inner loops up to this length are unrolled, so that their accesses become a stencil's or a record's.
const UNROLLED_TRIPS: u32 = 8;
/// Over bytes, unrolling also lets two iterations share a cell.
const UNROLLED_BYTE_TRIPS: u32 = 16;
const UNROLLED_SIZE: usize = 480;
/// The instructions of a condition's two arms that are cheaper to run than to mask.
const CONVERTED_SIZE: usize = 3;

/// If it unrolls anything, returns the nest as it was without that: short rows may be better joined end to end.
pub fn prepare(function: &mut Function, context: &Context) -> Option<Function> {
    expand_block_moves(function);
    rejoin_equal_values(function);
    clean_up(function, context);
    let convert = |function: &mut Function| {
        if scalar::convert_branches(function, CONVERTED_SIZE) {
            clean_up(function, context);
        }
    };
    convert(function);
    let (rolled, mut unrolled) = (function.clone(), 0);
    while unroll_one(function) {
        clean_up(function, context);
        convert(function);
        unrolled += 1;
    }
    (unrolled == 1).then_some(rolled)
}

/// Other shapes of a prepared nest that may plan better, each with whether it pairs iterations.
pub fn variants(outline: &Outline, nest: Option<&Nest>, context: &Context) -> Vec<(Outline, bool)> {
    let (mut variants, mut variant) = (Vec::new(), outline.clone());
    let mut slid = outline.clone();
    if nest
        .and_then(Nest::pairable_loop)
        .is_some_and(|(header, trips)| {
            trips % 2 == 0 && pair::pair_inner(&mut slid.function, header)
        })
    {
        clean_up(&mut slid.function, context);
        variants.push((slid, false));
    }
    let mut kept = outline.clone();
    if nest
        .and_then(Nest::forwarded)
        .and_then(|pair| remember::keep_stored(&mut kept.function, pair))
        .is_some()
    {
        clean_up(&mut kept.function, context);
        variants.push((kept, false));
    }
    let function = &mut variant.function;
    let rewrites = (0..MOST_REWRITES).take_while(|_| {
        let rewritten = accumulate::promote_one(function) || remember::rewrite_one(function);
        if rewritten {
            clean_up(function, context);
        }
        rewritten
    });
    let rewritten = rewrites.count();
    let splits = (0..MOST_SPLITS)
        .take_while(|_| clamp::split_one(function))
        .count();
    if rewritten + splits > 0 {
        prepare(&mut variant.function, context);
        variants.push((variant.clone(), false));
    }
    if pair::pair_iterations(&mut variant.function) {
        clean_up(&mut variant.function, context);
        variants.push((variant, true));
    }
    variants
}

fn is_linear(op: Op) -> bool {
    matches!(
        op,
        Op::Binary(Binary::Add | Binary::Sub | Binary::Mul | Binary::Shl)
    )
}

/// What each edge to a block gives one of its parameters.
fn incoming(function: &Function, flow: &Flow, block: Block, param: Value) -> Vec<Value> {
    let position = function[block]
        .params
        .iter()
        .position(|&other| other == param);
    let edges = flow
        .cfg
        .predecessors(block)
        .iter()
        .flat_map(|&from| function[from].terminator.edges());
    edges
        .filter(|edge| edge.to == block)
        .filter_map(|edge| Some(edge.args[position?]))
        .collect()
}

/// Jump threading may leave a counter's step in each arm of a condition. This takes it once, after them.
fn rejoin_equal_values(function: &mut Function) {
    let flow = Flow::new(function);
    let is_join = |&&block: &&Block| {
        flow.loops
            .of(block)
            .is_some_and(|id| flow.loops[id].header != block)
    };
    for &block in flow.cfg.order().iter().filter(is_join) {
        for param in function[block].params.clone() {
            let values = incoming(function, &flow, block, param);
            let first = function[values[0]].clone();
            let is_same = |&value: &Value| {
                (function[value].op, &function[value].args) == (first.op, &first.args)
            };
            if matches!(first.op, Op::Binary(Binary::Add | Binary::Sub))
                && values.iter().all(is_same)
            {
                let once = function.add_inst(first.op, first.ty, &first.args, first.location);
                function[block].insts.insert(0, once);
                function.map_uses(|value| if value == param { once } else { value });
            }
        }
    }
}

/// Copies and fills of small structs become their loads and stores.
fn expand_block_moves(function: &mut Function) {
    edit::rewrite(function, |builder, inst| {
        let data = builder.function[inst].clone();
        let (Op::CopyBytes { align } | Op::FillBytes { align }) = data.op else {
            return None;
        };
        let bytes = builder
            .function
            .signed_of(data.args[2])
            .filter(|&bytes| bytes <= 32)?;
        let access = Access::plain(align.min(4).min(1 << bytes.trailing_zeros().min(2)));
        let offsets = (0..bytes).step_by(access.bytes.into());
        let read = |offset| match data.op {
            Op::CopyBytes { .. } => {
                let from = builder.binary_with(Binary::Add, data.args[1], offset);
                builder.load(Type::I32, access, from)
            }
            _ => {
                let byte = builder.binary_with(Binary::And, data.args[1], 0xFF);
                builder.binary_with(Binary::Mul, byte, 0x0101_0101)
            }
        };
        let values: Vec<_> = offsets.clone().map(read).collect();
        for (offset, value) in offsets.zip(values) {
            let to = builder.binary_with(Binary::Add, data.args[0], offset);
            builder.store(access, to, value);
        }
        Some(data.args[0])
    });
}

fn unroll_one(function: &mut Function) -> bool {
    let flow = loops::canonicalize(function);
    let inner = flow
        .loops
        .all
        .iter()
        .filter(|(_, data)| data.parent.is_some() && data.children.is_empty());
    let short = inner.filter_map(|(id, _)| Shape::new(function, &flow, id)).find_map(|shape| {
        let over_bytes = |&inst: &Value| matches!(function[inst].op, Op::Load(access) | Op::Store(access) if access.bytes == 1);
        let most = if shape.instructions(function).iter().any(over_bytes) { UNROLLED_BYTE_TRIPS } else { UNROLLED_TRIPS };
        let trips = shape.simulated_trips(function, most).filter(|&trips| trips <= most)?;
        (shape.size(function) * trips as usize <= UNROLLED_SIZE).then_some((shape, trips))
    });
    short
        .map(|(shape, trips)| loops::unroll_fully(function, &shape, trips))
        .is_some()
}

/// Makes each back edge a jump, and gives each exit a block of its own without parameters.
pub fn isolate_edges(function: &mut Function) {
    let flow = loops::canonicalize(function);
    for &block in flow.cfg.order() {
        let Some(id) = flow
            .loops
            .of(block)
            .filter(|_| !matches!(function[block].terminator, Terminator::Jump(_)))
        else {
            continue;
        };
        for index in 0..function[block].terminator.edges().len() {
            let to = function[block].terminator.edges()[index].to;
            if to == flow.loops[id].header || !flow.loops.contains(id, to) {
                edit::split_edge(function, block, index);
            }
        }
    }
}
