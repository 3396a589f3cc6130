//! Variables that a loop carries and yet can be computed in any order.
//!
//! A variable's *web* is every value that it flows into within the loop. It is a reduction if the
//! web only ever applies one associative operator, and nothing else looks at it.

use connex_ir::{Binary, Block, Condition, FloatBinary, Loop, Op, Type, Value};
use rustc_hash::FxHashSet;

use super::{Narrowing, Nest};
use crate::cone::cone;
use crate::obstacle::{Obstacle, Result};

#[derive(Clone, Debug)]
pub struct Reduction {
    pub param: Value,
    pub web: FxHashSet<Value>,
    /// The members that bring something new in.
    pub steps: Vec<Value>,
    pub rule: Rule,
}

#[derive(Clone, Debug)]
pub enum Rule {
    Fold(Fold),
    Choice(Choice),
}

#[derive(Clone, Debug)]
pub struct Fold {
    pub op: Op,
    pub ty: Type,
    /// The bits that every part starts from.
    pub identity: i64,
    pub narrowing: Option<Narrowing>,
}

/// The variable keeps what one iteration gave it: the last to assign, or the one with the best key.
/// Parts carry that iteration's number, and the value is computed from it at the end.
#[derive(Clone, Debug)]
pub struct Choice {
    /// What is assigned: an invariant, or arithmetic on the loop's inductions.
    pub payload: Value,
    /// The place of the minimum or maximum that decides.
    pub key: Option<usize>,
    /// Whether the last of equal keys wins.
    pub last: bool,
}

impl Reduction {
    /// Whether the iteration of `id` alone does not say which value a choice keeps.
    pub fn chooses_within(&self, nest: &Nest, id: Loop) -> bool {
        let Rule::Choice(choice) = &self.rule else {
            return false;
        };
        let is_nested = |value: Value| nest.defines(id, value) && nest.loop_of(value) != Some(id);
        let mut sources = cone(&nest.function, [choice.payload], |value| {
            nest.invariant[value]
        });
        sources.any(|value| nest.function[value].op == Op::Param && is_nested(value))
            || choice.key.is_some() && self.steps.iter().any(|&step| is_nested(step))
    }
}

type Use = (Block, Option<Value>, Value);

impl Nest {
    /// Whether no iteration of the root looks at what the one before left in a variable.
    pub fn is_overwritten(&self, param: Value) -> bool {
        !self
            .uses()
            .any(|(block, _, value)| value == param && self.contains(self.root, block))
    }

    /// A variable's reduction, if it is one by itself.
    pub fn reduction_of(&self, id: Loop, param: Value) -> Option<Reduction> {
        let uses: Vec<Use> = self
            .uses()
            .filter(|&(block, ..)| self.contains(id, block))
            .collect();
        self.reduction(id, param, &uses, false)
            .ok()
            .filter(|found| found.1.is_empty())
            .map(|found| found.0)
    }

    /// The root's variables that would be reductions if the loop did not also use them as it goes.
    pub fn scans(&self) -> Vec<Reduction> {
        let root = self.root;
        let uses: Vec<Use> = self
            .uses()
            .filter(|&(block, ..)| self.contains(root, block))
            .collect();
        let scan = |param: Value| {
            let (mut slice, mut pending) = (FxHashSet::default(), vec![param]);
            while let Some(value) = pending.pop() {
                let joins = self.function[value].op == Op::Param
                    && self.defines(root, value)
                    && !self.params(root).contains(&value);
                if slice.insert(value) {
                    pending.extend(
                        uses.iter()
                            .filter(|used| used.1 == Some(value) || joins && used.1.is_none())
                            .map(|used| used.2),
                    );
                }
            }
            let within = |used: &&Use| {
                used.1.is_none_or(|user| slice.contains(&user)) && slice.contains(&used.2)
            };
            let (scan, tests) = self
                .reduction(
                    root,
                    param,
                    &uses.iter().filter(within).copied().collect::<Vec<_>>(),
                    false,
                )
                .ok()?;
            let is_used = uses.iter().any(|used| {
                scan.web.contains(&used.2)
                    && used.1.is_some_and(|user| {
                        !scan.web.contains(&user)
                            && !matches!(self.function[user].op, Op::Compare(_))
                    })
            });
            let is_alone = self
                .carried(root)
                .all(|other| other == param || !slice.contains(&other));
            let by_shifts = matches!(&scan.rule, Rule::Fold(fold) if !fold.ty.is_float() && fold.op != Op::Binary(Binary::Mul));
            (tests.is_empty() && is_used && is_alone && by_shifts).then_some(scan)
        };
        self.carried(root)
            .filter(|_| self.flow.loops.all.len() == 1)
            .filter_map(scan)
            .collect()
    }

    /// All that a loop carries besides inductions and these scans.
    pub fn reductions(
        &self,
        id: Loop,
        fast_math: bool,
        scans: &[Reduction],
    ) -> Result<Vec<Reduction>> {
        let uses: Vec<Use> = self
            .uses()
            .filter(|&(block, ..)| self.contains(id, block))
            .collect();
        let params = self
            .carried(id)
            .filter(|&param| id != self.root || !self.is_overwritten(param));
        let mut found = Vec::new();
        for param in params.filter(|&param| scans.iter().all(|scan| scan.param != param)) {
            found.push(
                self.reduction(id, param, &uses, fast_math)
                    .map_err(|obstacle| {
                        let next = self.function[self.incoming(id, param)[1]].location;
                        obstacle.at(if next.line == 0 {
                            self.location(id)
                        } else {
                            next
                        })
                    })?,
            );
        }
        let (mut reductions, tests): (Vec<Reduction>, Vec<Vec<Value>>) = found.into_iter().unzip();
        for (key, tests) in tests.into_iter().enumerate() {
            for test in tests {
                self.attach(id, &mut reductions, key, test, &uses)
                    .ok_or_else(|| carried().at(self.function[test].location))?;
            }
        }
        Ok(reductions)
    }

    /// A variable's reduction, and the comparisons that look at it.
    fn reduction(
        &self,
        id: Loop,
        param: Value,
        uses: &[Use],
        fast_math: bool,
    ) -> Result<(Reduction, Vec<Value>)> {
        let (mut web, mut pending, mut tests) =
            (FxHashSet::from_iter([param]), vec![param], Vec::new());
        while let Some(member) = pending.pop() {
            for &(_, user, _) in uses.iter().filter(|used| used.2 == member) {
                let user = user.ok_or_else(carried)?;
                if matches!(self.function[user].op, Op::Compare(_)) {
                    tests.push(user);
                } else if web.insert(user) {
                    pending.push(user);
                }
            }
        }
        let [first, next] = self.incoming(id, param);
        if !web.contains(&next)
            || self
                .params(id)
                .iter()
                .any(|other| *other != param && web.contains(other))
        {
            return Err(carried());
        }
        let mut members: Vec<Value> = web.iter().copied().collect();
        members.sort();
        let (mut operators, mut narrowings, mut steps, mut operands) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for &member in &members {
            let inst = &self.function[member];
            let inputs: Vec<Value> = match inst.op {
                Op::Param => uses
                    .iter()
                    .filter(|used| used.1 == Some(member))
                    .map(|used| used.2)
                    .collect(),
                Op::Select if !web.contains(&inst.args[0]) => inst.args[1..].to_vec(),
                _ => inst.args.to_vec(),
            };
            let outside: Vec<Value> = inputs
                .iter()
                .copied()
                .filter(|input| !web.contains(input))
                .collect();
            let operator = match inst.op {
                _ if let Some(narrowing) = Narrowing::of(&self.function, member) => {
                    narrowings.push(narrowing);
                    continue;
                }
                Op::Param | Op::Select
                    if inputs.len() == inst.args.len() && inst.op == Op::Select =>
                {
                    return Err(carried());
                }
                Op::Param | Op::Select if outside.is_empty() => continue,
                Op::Param | Op::Select => Op::Select,
                _ if outside.len() != 1 => return Err(carried()),
                Op::Binary(Binary::Sub) if web.contains(&inputs[0]) => Op::Binary(Binary::Add),
                Op::FloatBinary(FloatBinary::Sub) if web.contains(&inputs[0]) => {
                    Op::FloatBinary(FloatBinary::Add)
                }
                op => op,
            };
            operators.push(operator);
            steps.push(member);
            operands.extend(outside);
        }
        operators.dedup();
        narrowings.dedup();
        let ty = self.function[param].ty;
        let stays_narrow =
            |it: &Narrowing| self.ranges[param].is_within(it.range().0, it.range().1);
        let rule = match (&operators[..], &narrowings[..]) {
            ([Op::Select], [])
                if operands.iter().all(|&other| other == operands[0])
                    && self.is_payload(id, operands[0]) =>
            {
                Rule::Choice(Choice {
                    payload: operands[0],
                    key: None,
                    last: true,
                })
            }
            ([Op::FloatBinary(FloatBinary::Add | FloatBinary::Mul)], []) if !fast_math => {
                return Err(Obstacle::new(
                    "reordering a sum or product of floats would change its rounding",
                )
                .remedy("allow that with -ffast-math"));
            }
            (&[op], [] | [_]) if narrowings.iter().all(stays_narrow) => {
                // Only a step that is sure to be taken lets the identity ignore the initial value.
                let runs = self.counts[id]
                    .as_ref()
                    .is_some_and(|count| count.sure && !count.trips.has_counters());
                let always = runs && steps == [next];
                let bounds = operands
                    .iter()
                    .chain((!always).then_some(&first))
                    .map(|&value| self.ranges[value]);
                let range = bounds
                    .reduce(|all, one| all.join(one))
                    .ok_or_else(carried)?;
                let identity =
                    identity(op, ty, (range.low, range.high), narrowings.first().copied())
                        .ok_or_else(carried)?;
                Rule::Fold(Fold {
                    op,
                    ty,
                    identity,
                    narrowing: narrowings.first().copied(),
                })
            }
            _ => return Err(carried()),
        };
        Ok((
            Reduction {
                param,
                web,
                steps,
                rule,
            },
            tests,
        ))
    }

    /// Whether a value can be computed again from the counters of a loop and of those inside it.
    pub fn is_payload(&self, id: Loop, value: Value) -> bool {
        let is_outside = |value| !self.defines(id, value);
        cone(&self.function, [value], is_outside).all(|source| match self.function[source].op {
            _ if is_outside(source) => self.invariant[source],
            Op::Param => self.inductions.contains_key(&source),
            op => !op.may_fault(),
        })
    }

    /// Makes the variables that `test` chooses for follow the minimum or maximum that it compares with.
    fn attach(
        &self,
        id: Loop,
        reductions: &mut [Reduction],
        key: usize,
        test: Value,
        uses: &[Use],
    ) -> Option<()> {
        let function = &self.function;
        let is_only_step = |it: &Reduction, step: Value| {
            // The variable may pass through the header of one inner loop.
            let next = self.incoming(id, it.param)[1];
            let inner = self.homes[next]
                .and_then(|home| self.flow.loops.of(home))
                .filter(|&inner| inner != id && self.params(inner).contains(&next));
            let last = inner.map_or(next, |inner| self.incoming(inner, next)[1]);
            it.steps == [step] && it.web.len() == 2 + usize::from(inner.is_some()) && last == step
        };
        let Reduction {
            ref web,
            ref steps,
            rule: Rule::Fold(Fold {
                op: Op::Binary(op), ..
            }),
            ..
        } = reductions[key]
        else {
            return None;
        };
        let step = *steps
            .first()
            .filter(|&&step| is_only_step(&reductions[key], step))?;
        let (&param, &candidate) = (
            function[step].args.iter().find(|arg| web.contains(arg))?,
            function[step].args.iter().find(|arg| !web.contains(arg))?,
        );
        let (strict, rises) = match op {
            Binary::Max | Binary::Min => (Condition::Lt, op == Binary::Max),
            Binary::MaxUnsigned | Binary::MinUnsigned => {
                (Condition::LtUnsigned, op == Binary::MaxUnsigned)
            }
            _ => return None,
        };
        let better = if rises {
            [param, candidate]
        } else {
            [candidate, param]
        };
        let Op::Compare(condition) = function[test].op else {
            return None;
        };
        let sides = [function[test].args[0], function[test].args[1]];
        for &(_, user, _) in uses.iter().filter(|used| used.2 == test) {
            let select = user.filter(|&user| function[user].op == Op::Select)?;
            let follower = reductions.iter_mut().find(|it| is_only_step(it, select))?;
            let Rule::Choice(choice) = &mut follower.rule else {
                return None;
            };
            let (condition, sides) = match function[select].args[1] == choice.payload {
                true => (condition, sides),
                false => (condition.opposite(), [sides[1], sides[0]]),
            };
            if sides != better || ![strict, strict.opposite()].contains(&condition) {
                return None;
            }
            (choice.key, choice.last) = (Some(key), condition != strict);
        }
        Some(())
    }
}

/// What leaves any value in `range` as it is. The narrower it is, the fewer cells' worth a part takes.
fn identity(
    op: Op,
    ty: Type,
    (low, high): (i64, i64),
    narrowing: Option<Narrowing>,
) -> Option<i64> {
    let float = |value: f64| {
        if ty == Type::F32 {
            (value as f32).to_bits().into()
        } else {
            value.to_bits() as i64
        }
    };
    Some(match op {
        Op::Binary(Binary::Add | Binary::Or | Binary::Xor) => 0,
        Op::Binary(Binary::Mul) => 1,
        Op::Binary(Binary::And) if let Some(narrowing @ Narrowing::Unsigned(_)) = narrowing => {
            narrowing.range().1
        }
        Op::Binary(Binary::And) => -1,
        _ if narrowing.is_some() => return None,
        Op::Binary(Binary::Max) => low,
        Op::Binary(Binary::Min) => high,
        Op::Binary(Binary::MaxUnsigned) => 0,
        Op::Binary(Binary::MinUnsigned) => {
            if low >= 0 {
                high
            } else {
                -1
            }
        }
        Op::FloatBinary(FloatBinary::Add) => float(-0.0),
        Op::FloatBinary(FloatBinary::Mul) => float(1.0),
        _ => return None,
    })
}

fn carried() -> Obstacle {
    Obstacle::new("each iteration needs a variable that the one before computes")
}
