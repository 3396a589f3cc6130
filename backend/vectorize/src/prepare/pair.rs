//! Takes a loop's iterations two at a time.

use connex_ir::{Binary, Block, Builder, Condition, Function, Op, Terminator, Value};
use connex_optimize::analysis::{Counter, Shape};
use connex_optimize::{edit, loops};

use crate::nest::Nest;

/// Pairs the root, where what it does repeats with a period of up to `longest`: buffers that change places
/// at each step, or an index that is divided by a power of two. The original loop runs an odd one out.
pub fn pair_iterations(function: &mut Function, longest: i64) -> bool {
    let flow = loops::canonicalize(function);
    let Some(shape) = super::root(function, &flow) else {
        return false;
    };
    let counter = counter(function, &shape).filter(|counter| {
        alternates(function, &shape, counter, longest) && only_marks_follow(function, &shape)
    });
    counter
        .map(|counter| pair(function, &shape, counter))
        .is_some()
}

/// Other code after the root may have been simplified by what holds at its exit, which pairing moves.
fn only_marks_follow(function: &Function, shape: &Shape) -> bool {
    let blocks = shape.flow.cfg.order().iter();
    let outside = blocks.filter(|&&block| !shape.contains(block));
    outside
        .flat_map(|&block| &function[block].insts)
        .all(|&inst| {
            let data = &function[inst];
            !matches!(data.op, Op::Store(_))
                || function[shape.header].params.contains(&data.args[1])
        })
}

/// Pairs an inner loop of even length, so that every other one of its lines can come from the shift network.
pub fn pair_inner(function: &mut Function, header: Block) -> bool {
    let flow = loops::canonicalize(function);
    let Some(shape) = flow
        .loops
        .of(header)
        .and_then(|id| Shape::new(function, &flow, id))
    else {
        return false;
    };
    counter(function, &shape)
        .map(|counter| pair(function, &shape, counter))
        .is_some()
}

/// A test at the top which, if it passes in one iteration, has passed in the one before.
fn counter(function: &Function, shape: &Shape) -> Option<Counter> {
    let counter = shape.counter(function, shape.header)?;
    let is_fixed =
        function.homes(&shape.flow.cfg)[counter.bound].is_none_or(|home| !shape.contains(home));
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
    (is_fixed && is_monotone && is_idle && shape.exits(function).len() == 1).then_some(counter)
}

/// The header tests for the second iteration of each pair.
fn pair(function: &mut Function, shape: &Shape, counter: Counter) {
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
    let [stay, leave] = [1 - counter.exit, counter.exit]
        .map(|index| function[shape.header].terminator.edges()[index].clone());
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
    builder.branch(stays, stay, leave);
}

fn alternates(function: &Function, shape: &Shape, counter: &Counter, longest: i64) -> bool {
    let (counter, step) = (counter.induction.param, counter.step);
    let next = |param| shape.arguments(function, param).map(|[_, next]| next);
    let swaps = |&param: &Value| {
        next(param).is_some_and(|other| other != param && next(other) == Some(param))
    };
    let divides = |&inst: &Value| {
        let (Op::Binary(op), &[value, by]) = (function[inst].op, &function[inst].args[..]) else {
            return false;
        };
        let counts = value == counter
            || function[value].op == Op::Binary(Binary::Add) && function[value].args[0] == counter;
        let period = match (op, function.signed_of(by)) {
            (Binary::Shr | Binary::ShrUnsigned, Some(bits @ 1..16)) => 1 << bits,
            (Binary::Div | Binary::DivUnsigned, Some(by)) if by.count_ones() == 1 => by,
            (Binary::And, Some(1)) | (Binary::Rem | Binary::RemUnsigned, Some(2)) => 2,
            _ => return false,
        };
        counts && (2..=longest).contains(&period) && step % period != 0
    };
    function[shape.header].params.iter().any(swaps)
        || shape.instructions(function).iter().any(divides)
}

/// The header and length of an inner loop that gains from running two iterations at a time: it
/// moves a load as a loop around it does, like a filter's taps, or it reads a row of narrow elements.
pub fn pairable_loop(nest: &Nest) -> Option<(Block, i64)> {
    nest.references
        .iter()
        .filter(|reference| !reference.writes)
        .find_map(|reference| {
            let address = &reference.address;
            let id = nest
                .flow
                .loops
                .of(reference.block)
                .filter(|&id| id != nest.root && nest.flow.loops[id].children.is_empty())?;
            let stride = address.stride(id).constant().filter(|&stride| stride > 0)?;
            let slides = address
                .loops()
                .into_iter()
                .any(|other| other != id && address.stride(other).constant() == Some(stride));
            let count = nest.counts[id].as_ref().filter(|count| {
                count.only_exit && (slides || stride == 2 && reference.object_bytes.is_some())
            })?;
            Some((nest.header(id), count.trips.constant()?))
        })
}
