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
mod variants;

pub use accumulate::{narrowed, readable};
use connex_ir::{Binary, Block, Function, Loop, LoopData, Op, Terminator, Value};
use connex_optimize::analysis::{Flow, Shape};
use connex_optimize::{Context, clean_up, edit, loops, scalar};
pub use outline::{Outline, Site, outline};
pub use screen::{LARGEST, screen};
pub use variants::{Variant, promoted, variants};

/// Inner loops up to this length are unrolled, so that their accesses become a stencil's or a record's.
const UNROLLED_TRIPS: u32 = 8;
/// Over bytes, unrolling also lets two iterations share a cell.
const UNROLLED_BYTE_TRIPS: u32 = 16;
const UNROLLED_SIZE: usize = 480;
/// The instructions of a condition's two arms that are cheaper to run than to mask.
const CONVERTED_SIZE: usize = 3;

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
