//! How many iterations a counted loop makes, as an expression for its preheader.

use connex_ir::{Binary, Block, Builder, Condition, Function, Op, Terminator, Type, Value};

use super::affine::Linear;
use crate::analysis::{Counter, NEAR_OFFSETS, Range, Ranges, Shape, comparison};

/// How many dominators are searched for the test that guards a loop.
const GUARDS: usize = 16;

/// How many times the counter's test runs if no other exit is taken, modulo 2³². The bound must not
/// vary. Leaves instructions in the preheader, which die unless the count is built.
pub(super) fn iterations(
    function: &mut Function,
    ranges: Option<&Ranges>,
    shape: &Shape,
    counter: &Counter,
) -> Option<Linear> {
    let (stride, rising) = (counter.step.unsigned_abs(), counter.step > 0);
    if function[counter.tested].ty != Type::I32 || stride == 0 || stride > 1 << 20 {
        return None;
    }
    // From the value that a test before the first would have seen, to the bound.
    let before = Linear::of(function, counter.induction.start)
        .plus_constant((counter.offset - counter.step) as i32);
    let distance = Linear::of(function, counter.bound)
        .plus(&before, -1)
        .times(counter.step.signum() as i32);
    let inclusive = matches!(counter.condition, Condition::Le | Condition::LeUnsigned);
    let rounding = match counter.condition {
        Condition::Ne => 0,
        Condition::Eq => return None,
        _ if counter.reversed == rising => return None,
        _ if !is_guarded(function, ranges, shape, counter) => {
            return (stride == 1 && !inclusive)
                .then(|| at_least_once(function, shape, counter, &before, &distance));
        }
        _ => stride as i32 - 1 + i32::from(inclusive),
    };
    let lands = stride == 1 && !inclusive;
    let safe = lands || (stride.is_power_of_two() && must_end_by_counting(function, shape));
    let bounded = has_margin(function, counter);
    let distance = distance.plus_constant(rounding).cancelled(function);
    match distance.as_constant() {
        _ if stride == 1 => (safe || bounded).then_some(distance),
        Some(known) if known > 0 && counter.condition == Condition::Ne => (known as u64)
            .is_multiple_of(stride)
            .then(|| Linear::constant(known / stride as i32)),
        Some(known) if known > 0 => {
            (safe || bounded).then(|| Linear::constant(known / stride as i32))
        }
        _ if safe => {
            let mut builder = Builder::new(function, shape.preheader);
            let distance = distance.build(&mut builder);
            Some(Linear::term(builder.binary_with(
                Binary::ShrUnsigned,
                distance,
                stride.ilog2().into(),
            )))
        }
        _ => None,
    }
}

/// Such a loop would run for ever, with nothing to show for it, if its variable stepped over the
/// bound and wrapped. C lets that be ruled out.
fn must_end_by_counting(function: &Function, shape: &Shape) -> bool {
    let is_observable = |&inst: &Value| match function[inst].op {
        Op::Load(access) | Op::Store(access) => access.volatile,
        op => matches!(op, Op::Call(_) | Op::Asm(_)),
    };
    shape.exits(function).len() == 1 && !shape.instructions(function).iter().any(is_observable)
}

/// Whether the bound is a constant that the variable can pass without wrapping.
fn has_margin(function: &Function, counter: &Counter) -> bool {
    let margin = counter.step.abs();
    let lowest = match counter.condition {
        Condition::Lt | Condition::Le => i64::from(i32::MIN) + margin,
        _ if counter.step > 0 => 0,
        _ => margin,
    };
    let allowed = lowest..i64::from(i32::MAX) - margin;
    function
        .signed_of(counter.bound)
        .is_some_and(|bound| allowed.contains(&bound))
}

/// Whether a test before the first would have stayed in the loop.
fn is_guarded(
    function: &mut Function,
    ranges: Option<&Ranges>,
    shape: &Shape,
    counter: &Counter,
) -> bool {
    let (start, lag) = (counter.induction.start, counter.offset - counter.step);
    let range = |value: Value| match (ranges, function.signed_of(value)) {
        (_, Some(constant)) => Range::constant(constant),
        (Some(ranges), _) => ranges.at(function, value, shape.preheader),
        _ => Range::full(Type::I32),
    };
    let mut pair = [
        range(start).binary(Binary::Add, Type::I32, Range::constant(lag)),
        range(counter.bound),
    ];
    pair.rotate_left(counter.reversed.into());
    if pair[0].compare(counter.condition, Type::I32, pair[1]) == Some(true) {
        return true;
    }
    let mut wanted = [
        Linear::of(function, start).plus_constant(lag as i32),
        Linear::of(function, counter.bound),
    ];
    let is_object = matches!(wanted[0].terms[..], [(base, 1)] if function[base].op.is_floating());
    if is_object
        && wanted[0].terms == wanted[1].terms
        && wanted
            .iter()
            .all(|it| NEAR_OFFSETS.contains(&it.constant.into()))
    {
        return (wanted[0].constant < wanted[1].constant) != counter.reversed
            && wanted[0] != wanted[1];
    }
    wanted.rotate_left(counter.reversed.into());
    let dominators = std::iter::successors(Some(shape.preheader), |&block| {
        shape.flow.dominators.parent(block)
    });
    dominators.take(GUARDS).any(|block| {
        entry_test(function, shape, block).is_some_and(|(condition, pair)| {
            let [a, b] = pair.map(|value| Linear::of(function, value));
            match condition {
                Condition::Ne if b == Linear::default() => {
                    let least =
                        Linear::constant((counter.condition == Condition::LeUnsigned).into());
                    matches!(
                        counter.condition,
                        Condition::LtUnsigned | Condition::LeUnsigned
                    ) && [least, a] == wanted
                }
                _ => condition == counter.condition && [a, b] == wanted,
            }
        })
    })
}

/// The comparison that holds on the only edge into a block.
fn entry_test(function: &Function, shape: &Shape, block: Block) -> Option<(Condition, [Value; 2])> {
    let &[from] = shape.flow.cfg.predecessors(block) else {
        return None;
    };
    let Terminator::Branch {
        condition, edges, ..
    } = &function[from].terminator
    else {
        return None;
    };
    comparison(function, *condition, edges[0].to == block)
        .filter(|&(_, [a, _])| function[a].ty == Type::I32)
}

/// Makes the branch that ends `block` stay in the loop until `value` equals `end`.
pub(super) fn retest(function: &mut Function, block: Block, exit: usize, value: Value, end: Value) {
    let mut builder = Builder::ending(function, block);
    let test = builder.compare(
        if exit == 1 {
            Condition::Ne
        } else {
            Condition::Eq
        },
        value,
        end,
    );
    if let Terminator::Branch { condition, .. } = &mut function[block].terminator {
        *condition = test;
    }
}

/// The iterations of a loop that steps by one and that nothing tests before its first.
fn at_least_once(
    function: &mut Function,
    shape: &Shape,
    counter: &Counter,
    before: &Linear,
    distance: &Linear,
) -> Linear {
    let mut builder = Builder::new(function, shape.preheader);
    let mut pair = [
        before
            .clone()
            .plus_constant(counter.step as i32)
            .build(&mut builder),
        counter.bound,
    ];
    pair.rotate_left(counter.reversed.into());
    let repeats = builder.compare(counter.condition, pair[0], pair[1]);
    let all = distance.build(&mut builder);
    let one = builder.int(1);
    Linear::term(builder.select(repeats, all, one))
}
