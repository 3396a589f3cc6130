//! Copies a nest aside, and brings the copy into the shapes that the analysis reads best.

mod accumulate;
mod clamp;
mod extremes;
mod guards;
mod moves;
mod outline;
mod pair;
mod rank;
mod remember;
mod screen;

pub use accumulate::{narrowed, readable};
use connex_ir::{Binary, Block, Function, Loop, LoopData, Op, Terminator, Value};
use connex_optimize::analysis::{Flow, Shape};
use connex_optimize::{Context, clean_up, edit, loops, scalar};
pub use outline::{Outline, Site, outline};
pub use screen::{LARGEST, screen};

use crate::hardware::Hardware;
use crate::nest::Nest;

/// The most accumulators and remembered values in a nest.
const MOST_REWRITES: usize = 12;
/// The most loads that clamped indices are split into.
const MOST_SPLITS: usize = 64;
/// The most iterations that are taken together so that `a[i / 8]` moves in step with them.
const LONGEST_PERIOD: i64 = 8;
/// Inner loops up to this length are unrolled, so that their accesses become a stencil's or a record's.
const UNROLLED_TRIPS: u32 = 8;
/// Over bytes, unrolling also lets two iterations share a cell.
const UNROLLED_BYTE_TRIPS: u32 = 16;
const UNROLLED_SIZE: usize = 480;
/// The instructions of a condition's two arms that are cheaper to run than to mask.
const CONVERTED_SIZE: usize = 3;

pub struct Variant {
    pub outline: Outline,
    /// Whether each iteration of its root is two of the original's.
    pub paired: bool,
}

impl Variant {
    pub fn unpaired(outline: Outline) -> Variant {
        Variant {
            outline,
            paired: false,
        }
    }
}

/// If it unrolls anything, returns the nest as it was without that: short rows may be better joined end to end.
pub fn prepare(function: &mut Function, context: &Context) -> Option<Function> {
    moves::expand(function, context);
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

/// Other shapes of a prepared nest that may plan better.
pub fn variants(
    outline: &Outline,
    nest: Option<&Nest>,
    context: &Context,
    hardware: &Hardware,
) -> Vec<Variant> {
    let changed = |from: &Outline, change: &dyn Fn(&mut Function) -> bool| {
        let mut outline = from.clone();
        change(&mut outline.function).then(|| {
            clean_up(&mut outline.function, context);
            outline
        })
    };
    let mut outlines = Vec::new();
    if let Some((header, trips)) = nest.and_then(pair::pairable_loop)
        && trips % 2 == 0
    {
        outlines.extend(changed(outline, &|function| {
            pair::pair_inner(function, header)
        }));
    }
    if let Some(pair) = nest.and_then(remember::forwarded) {
        outlines.extend(changed(outline, &|function| {
            remember::keep_stored(function, pair).is_some()
        }));
    }
    let mut rewritten = outline.clone();
    if rewrite(&mut rewritten.function, context) {
        outlines.push(rewritten.clone());
    }
    if nest.is_some_and(Nest::skips_loop) {
        let mut sunk = rewritten.clone();
        outlines.extend(repeat(&mut sunk.function, context, guards::sink_one).then_some(sunk));
    }
    if nest.is_some_and(Nest::writes_one_place) {
        outlines.extend(fully_promoted(outline, context, hardware));
    }
    let longest: i64 = if nest.is_some_and(Nest::is_gather) {
        LONGEST_PERIOD
    } else {
        2
    };
    let pair = |outline: &Outline| changed(outline, &|it| pair::pair_iterations(it, longest));
    let paired = std::iter::successors(pair(outline), pair)
        .take(longest.ilog2() as usize)
        .map(|mut outline| {
            rewrite(&mut outline.function, context);
            Variant {
                outline,
                paired: true,
            }
        });
    outlines
        .into_iter()
        .map(Variant::unpaired)
        .chain(paired)
        .collect()
}

/// The nest with variables for what it updates at fixed addresses, if there is any such thing.
pub fn promoted(outline: &Outline, context: &Context) -> Option<Outline> {
    let mut outline = outline.clone();
    repeat(&mut outline.function, context, accumulate::promote_one).then_some(outline)
}

/// The same, if the nest also has a fixed address that only some iterations come to.
fn fully_promoted(outline: &Outline, context: &Context, hardware: &Hardware) -> Option<Outline> {
    let mut outline = outline.clone();
    accumulate::hoist_addresses(&mut outline.function);
    clean_up(&mut outline.function, context);
    repeat(&mut outline.function, context, accumulate::promote_one);
    let promote = |function: &mut Function| accumulate::promote_occasional(function, hardware);
    repeat(&mut outline.function, context, promote).then(|| {
        rewrite(&mut outline.function, context);
        outline
    })
}

/// Makes a change for as long as it applies. Tells whether it ever did.
fn repeat(
    function: &mut Function,
    context: &Context,
    change: impl Fn(&mut Function) -> bool,
) -> bool {
    let mut rewrites = 0;
    while rewrites < MOST_REWRITES && change(function) {
        prepare(function, context);
        rewrites += 1;
    }
    rewrites > 0
}

/// Trades accesses for variables and variables for accesses, ranks floats, frees extremes and splits
/// clamped loads. Tells whether there were any.
fn rewrite(function: &mut Function, context: &Context) -> bool {
    let mut rewrites = 0;
    while rewrites < MOST_REWRITES
        && (accumulate::promote_one(function) || remember::rewrite_one(function))
    {
        clean_up(function, context);
        rewrites += 1;
    }
    if rank::rank_floats(function) {
        clean_up(function, context);
        rewrites += 1;
    }
    if rewrites > 0 {
        prepare(function, context);
    }
    rewrites += usize::from(repeat(function, context, extremes::free_one));
    let splits = (0..MOST_SPLITS)
        .take_while(|_| clamp::split_one(function))
        .count();
    if splits > 0 {
        prepare(function, context);
    }
    rewrites + splits > 0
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

fn unroll_one(function: &mut Function) -> bool {
    let flow = loops::canonicalize(function);
    let short = |(id, data): (Loop, &LoopData)| {
        if data.parent.is_none() || !data.children.is_empty() {
            return None;
        }
        let shape = Shape::new(function, &flow, id)?;
        let is_bytewise = |&inst: &Value| match function[inst].op {
            Op::Load(access) | Op::Store(access) => access.bytes == 1,
            _ => false,
        };
        let most = match shape.instructions(function).iter().any(is_bytewise) {
            true => UNROLLED_BYTE_TRIPS,
            false => UNROLLED_TRIPS,
        };
        let trips = shape.simulated_trips(function, most)?;
        (trips <= most && shape.size(function) * trips as usize <= UNROLLED_SIZE)
            .then_some((shape, trips))
    };
    let Some(chosen) = flow.loops.all.iter().find_map(short) else {
        return false;
    };
    loops::unroll_fully(function, &flow, &[chosen]);
    true
}

/// The outermost loop of an outline.
fn root<'a>(function: &Function, flow: &'a Flow) -> Option<Shape<'a>> {
    flow.loops
        .roots()
        .find_map(|id| Shape::new(function, flow, id))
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
