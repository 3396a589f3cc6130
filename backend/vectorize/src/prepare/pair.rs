//! Takes the root's iterations two at a time, where what it does repeats with that period: buffers
//! that change places at each step, or an index that is halved. The original loop runs an odd one out.

use connex_ir::{Binary, Builder, Condition, Function, Op, Terminator, Value};
use connex_optimize::analysis::Shape;
use connex_optimize::{edit, loops};

pub fn pair_iterations(function: &mut Function) -> bool {
    let flow = loops::canonicalize(function);
    let Some(shape) = flow
        .loops
        .roots()
        .find_map(|id| Shape::new(function, &flow, id))
    else {
        return false;
    };
    let Some(counter) = shape.counter(function, shape.header) else {
        return false;
    };
    let homes = function.homes(&flow.cfg);
    let is_fixed = homes
        .get(counter.bound)
        .copied()
        .flatten()
        .is_none_or(|home| !shape.contains(home));
    let starts_low = function
        .signed_of(counter.induction.start)
        .is_some_and(|start| start >= 0)
        && counter.step > 0;
    let is_monotone = matches!(counter.condition, Condition::Lt | Condition::Le)
        || starts_low && !matches!(counter.condition, Condition::Eq | Condition::Ne);
    let is_idle = function[shape.header]
        .insts
        .iter()
        .all(|&inst| !function[inst].op.may_fault())
        && shape.latch != shape.header;
    if !(is_fixed
        && is_monotone
        && is_idle
        && shape.exits(function).len() == 1
        && alternates(function, &shape, counter.induction.param, counter.step))
    {
        return false;
    }
    let mut cloner = edit::Cloner::default();
    cloner.clone_blocks(function, shape.blocks());
    let second = cloner.block(shape.header);
    for (latch, old, new) in [
        (shape.latch, shape.header, second),
        (cloner.block(shape.latch), second, shape.header),
    ] {
        function[latch]
            .terminator
            .edges_mut()
            .iter_mut()
            .filter(|edge| edge.to == old)
            .for_each(|edge| edge.to = new);
    }
    let mut edges = function[shape.header].terminator.edges().to_vec();
    edges.rotate_left(1 - counter.exit);
    function[second].source_loop = None;
    function[second].terminator =
        Terminator::Jump(function[second].terminator.edges()[1 - counter.exit].clone());
    let mut builder = Builder::new(function, shape.header);
    let ahead = builder.binary_with(Binary::Add, counter.tested, counter.step);
    let [a, b] = if counter.reversed {
        [counter.bound, ahead]
    } else {
        [ahead, counter.bound]
    };
    let stays = builder.compare(counter.condition, a, b);
    builder.branch(stays, edges[0].clone(), edges[1].clone());
    true
}

fn alternates(function: &Function, shape: &Shape, counter: Value, step: i64) -> bool {
    let next = |param| shape.arguments(function, param).map(|[_, next]| next);
    let swaps = |&param: &Value| {
        next(param).is_some_and(|other| other != param && next(other) == Some(param))
    };
    let halves = |&inst: &Value| {
        let (Op::Binary(op), &[value, by]) = (function[inst].op, &function[inst].args[..]) else {
            return false;
        };
        let counts = value == counter
            || function[value].op == Op::Binary(Binary::Add) && function[value].args[0] == counter;
        let two = match op {
            Binary::Shr | Binary::ShrUnsigned | Binary::And => 1,
            _ if op.divides() => 2,
            _ => return false,
        };
        counts && step % 2 != 0 && function.signed_of(by) == Some(two)
    };
    function[shape.header].params.iter().any(swaps)
        || shape.instructions(function).iter().any(halves)
}
