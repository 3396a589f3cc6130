//! Recognizes `if (x < least) least = x, place = i`, where one variable is the *key* of another.

use connex_ir::{Binary, Condition, Loop, Op, Value};
use rustc_hash::FxHashSet;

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
    let (strict, better) = improvement(nest, &reductions[key])?;
    let Op::Compare(condition) = function[test].op else {
        return None;
    };
    let [a, b] = [0, 1].map(|side| function[test].args[side]);
    for used in nest.uses_in(id).filter(|used| used.value == test) {
        let select = used.user.filter(|&user| function[user].op == Op::Select)?;
        let follower = reductions.iter().position(|it| it.steps == [select])?;
        follows(nest, id, [&reductions[key], &reductions[follower]]).then_some(())?;
        let Rule::Choice(choice) = &mut reductions[follower].rule else {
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
fn improvement(nest: &Nest, key: &Reduction) -> Option<(Condition, [Value; 2])> {
    let Rule::Fold(Fold {
        op: Op::Binary(op), ..
    }) = key.rule
    else {
        return None;
    };
    let [step] = key.steps[..] else { return None };
    let operands = &nest.function[step].args;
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

/// Whether a follower goes wherever its key does: the two pass through the same joins and selections,
/// and each has one step, which takes them from the same point to the same point.
fn follows(nest: &Nest, id: Loop, [key, follower]: [&Reduction; 2]) -> bool {
    let (function, uses) = (&nest.function, Vec::from_iter(nest.uses_in(id)));
    let sources = |reduction: &Reduction, member: Value| -> Vec<Value> {
        let inputs = uses.iter().filter(|used| used.user == Some(member));
        let own = inputs.filter(|used| reduction.web.contains(&used.value));
        own.map(|used| used.value).collect()
    };
    let (mut seen, mut pending) = (FxHashSet::default(), vec![[key.param, follower.param]]);
    while let Some(pair @ [ours, theirs]) = pending.pop() {
        let (one, other) = (&function[ours], &function[theirs]);
        let is_alike = match (key.steps == [ours], follower.steps == [theirs]) {
            (true, true) => true,
            (false, false) if (one.op, other.op) == (Op::Param, Op::Param) => {
                nest.homes[ours] == nest.homes[theirs]
            }
            (false, false) => {
                (one.op, other.op) == (Op::Select, Op::Select) && one.args[0] == other.args[0]
            }
            _ => false,
        };
        if !is_alike {
            return false;
        }
        if seen.insert(pair) {
            let pairs = sources(key, ours)
                .into_iter()
                .zip(sources(follower, theirs));
            pending.extend(pairs.map(<[Value; 2]>::from));
        }
    }
    true
}
