//! Recognizes `if (x < least) least = x, place = i`, where one variable is the *key* of another.

use connex_ir::{Binary, Condition, Loop, Op, Value};

use super::{Fold, Reduction, Rule};
use crate::nest::Nest;

/// Makes the variables that `test` chooses for follow the minimum or maximum that it compares with,
/// which is reduction number `key`. Fails if the test has any other use.
pub fn attach(
    nest: &Nest,
    id: Loop,
    reductions: &mut [Reduction],
    key: usize,
    test: Value,
) -> Option<()> {
    let function = &nest.function;
    let (strict, better) = improvement(nest, id, &reductions[key])?;
    let Op::Compare(condition) = function[test].op else {
        return None;
    };
    let [a, b] = [0, 1].map(|side| function[test].args[side]);
    for used in nest.uses_in(id).filter(|used| used.value == test) {
        let select = used.user.filter(|&user| function[user].op == Op::Select)?;
        let follower = reductions
            .iter_mut()
            .find(|it| only_step(nest, id, it) == Some(select))?;
        let Rule::Choice(choice) = &mut follower.rule else {
            return None;
        };
        let (condition, sides) = match function[select].args[1] == choice.payload {
            true => (condition, [a, b]),
            false => (condition.opposite(), [b, a]),
        };
        if sides != better || ![strict, strict.opposite()].contains(&condition) {
            return None;
        }
        (choice.key, choice.last) = (Some(key), condition != strict);
    }
    Some(())
}

/// The comparison under which a minimum or maximum changes.
fn improvement(nest: &Nest, id: Loop, key: &Reduction) -> Option<(Condition, [Value; 2])> {
    let Rule::Fold(Fold {
        op: Op::Binary(op), ..
    }) = key.rule
    else {
        return None;
    };
    let operands = &nest.function[only_step(nest, id, key)?].args;
    let &so_far = operands.iter().find(|arg| key.web.contains(arg))?;
    let &candidate = operands.iter().find(|arg| !key.web.contains(arg))?;
    match op {
        Binary::Min => Some((Condition::Lt, [candidate, so_far])),
        Binary::Max => Some((Condition::Lt, [so_far, candidate])),
        Binary::MinUnsigned => Some((Condition::LtUnsigned, [candidate, so_far])),
        Binary::MaxUnsigned => Some((Condition::LtUnsigned, [so_far, candidate])),
        _ => None,
    }
}

/// The one instruction that changes a variable, which may also pass through the header of one inner loop.
fn only_step(nest: &Nest, id: Loop, reduction: &Reduction) -> Option<Value> {
    let next = nest.incoming(id, reduction.param)[1];
    let inner = nest
        .loop_of(next)
        .filter(|&inner| inner != id && nest.params(inner).contains(&next));
    let last = inner.map_or(next, |inner| nest.incoming(inner, next)[1]);
    (reduction.steps == [last] && reduction.web.len() == 2 + usize::from(inner.is_some()))
        .then_some(last)
}
