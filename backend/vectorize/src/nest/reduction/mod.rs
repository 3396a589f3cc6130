//! Variables that a loop carries and yet can be computed in any order.
//!
//! [`web`] finds what one variable does by itself, and [`key`] ties the variables that keep a position
//! to the minimum or maximum that they follow.

mod key;
mod web;

use connex_ir::{Binary, Loop, Op, Type, Value};
use rustc_hash::FxHashSet;
use web::Web;

use super::{Narrowing, Nest, Reference, Use};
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
    /// What is assigned: an invariant, or arithmetic on the loop's inductions and on what it loads.
    pub payload: Value,
    /// The place of the minimum or maximum that decides.
    pub key: Option<usize>,
    /// Whether the last of equal keys wins.
    pub last: bool,
}

impl Reduction {
    pub fn is_choice(&self) -> bool {
        matches!(self.rule, Rule::Choice(_))
    }

    /// Whether `value` is the payload that `user` chooses, rather than its condition.
    pub fn keeps(&self, nest: &Nest, user: Value, value: Value) -> bool {
        matches!(&self.rule, Rule::Choice(choice) if choice.payload == value)
            && self.steps.contains(&user)
            && nest.function[user].args.first() != Some(&value)
    }

    /// The loads that are made again for the iteration that a choice keeps.
    pub fn rereads(&self, nest: &Nest) -> Vec<Value> {
        let Rule::Choice(choice) = &self.rule else {
            return Vec::new();
        };
        let sources = cone(&nest.function, [choice.payload], |_| false);
        let is_load = |&value: &Value| nest.references.iter().any(|it| it.inst == value);
        sources.filter(is_load).collect()
    }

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

impl Nest {
    /// Whether no iteration of the root looks at what the one before left in a variable.
    pub fn is_overwritten(&self, param: Value) -> bool {
        self.uses_in(self.root).all(|used| used.value != param)
    }

    /// Whether a variable is a reduction by itself.
    pub fn is_reduction(&self, id: Loop, param: Value) -> bool {
        let uses: Vec<Use> = self.uses_in(id).collect();
        Web::new(self, id, param, &uses)
            .is_ok_and(|web| web.tests.is_empty() && web.reduction(false).is_ok())
    }

    /// The root's variables that would be reductions if the loop did not also use them as it goes.
    pub fn scans(&self) -> Vec<Reduction> {
        if self.flow.loops.all.len() > 1 {
            return Vec::new();
        }
        let uses: Vec<Use> = self.uses_in(self.root).collect();
        self.carried(self.root)
            .filter_map(|param| self.scan(param, &uses))
            .collect()
    }

    fn scan(&self, param: Value, uses: &[Use]) -> Option<Reduction> {
        let root = self.root;
        let (mut slice, mut pending) = (FxHashSet::default(), vec![param]);
        while let Some(value) = pending.pop() {
            // What comes to a join depends on the conditions too.
            let joins = self.function[value].op == Op::Param
                && self.defines(root, value)
                && !self.params(root).contains(&value);
            if slice.insert(value) {
                let feeding = uses
                    .iter()
                    .filter(|used| used.user.map_or(joins, |user| user == value));
                pending.extend(feeding.map(|used| used.value));
            }
        }
        let is_within = |used: &Use| {
            used.user.is_none_or(|user| slice.contains(&user)) && slice.contains(&used.value)
        };
        let within: Vec<Use> = uses.iter().copied().filter(is_within).collect();
        let web = Web::new(self, root, param, &within)
            .ok()
            .filter(|web| web.tests.is_empty())?;
        let scan = web.reduction(false).ok()?;
        let is_outsider =
            |user| !scan.web.contains(&user) && !matches!(self.function[user].op, Op::Compare(_));
        let is_used = uses
            .iter()
            .any(|used| scan.web.contains(&used.value) && used.user.is_some_and(is_outsider));
        let is_alone = self
            .carried(root)
            .all(|other| other == param || !slice.contains(&other));
        let by_shifts = matches!(&scan.rule, Rule::Fold(fold) if !fold.ty.is_float() && fold.op != Op::Binary(Binary::Mul));
        (is_used && is_alone && by_shifts && !self.reads_back(&slice)).then_some(scan)
    }

    /// Whether one of these values is loaded from where its own iteration may have stored a running total.
    fn reads_back(&self, values: &FxHashSet<Value>) -> bool {
        let mut loads = self.references.iter().enumerate();
        loads.any(|(place, load)| {
            let meets = |store: &Reference| {
                let distance = (load.address.clone() - &store.address).constant();
                store.writes && distance.is_some_and(|it| -load.bytes() < it && it < store.bytes())
            };
            values.contains(&load.inst) && self.references[..place].iter().any(meets)
        })
    }

    /// All that a loop carries besides inductions and these scans.
    pub fn reductions(
        &self,
        id: Loop,
        fast_math: bool,
        scans: &[Reduction],
    ) -> Result<Vec<Reduction>> {
        let uses: Vec<Use> = self.uses_in(id).collect();
        let (mut reductions, mut tests) = (Vec::new(), Vec::new());
        for param in self.carried(id) {
            if id == self.root && self.is_overwritten(param)
                || scans.iter().any(|scan| scan.param == param)
            {
                continue;
            }
            let next = self.function[self.incoming(id, param)[1]].location;
            let place = |obstacle: Obstacle| {
                obstacle.at(if next.line == 0 {
                    self.location(id)
                } else {
                    next
                })
            };
            let web = Web::new(self, id, param, &uses).map_err(place)?;
            tests.extend(web.tests.iter().map(|&test| (reductions.len(), test)));
            reductions.push(web.reduction(fast_math).map_err(place)?);
        }
        for (key, test) in tests {
            key::attach(self, id, &mut reductions, key, test)
                .ok_or_else(|| carried().at(self.function[test].location))?;
        }
        Ok(reductions)
    }

    /// Whether a value can be computed again from memory, and from the counters of a loop and of those inside it.
    pub fn is_payload(&self, id: Loop, value: Value) -> bool {
        let is_outside = |value| !self.defines(id, value);
        cone(&self.function, [value], is_outside).all(|source| match self.function[source].op {
            _ if is_outside(source) => self.invariant[source],
            Op::Param => self.inductions.contains_key(&source),
            op => matches!(op, Op::Load(_)) || !op.may_fault(),
        })
    }
}

fn carried() -> Obstacle {
    Obstacle::new("each iteration needs a variable that the one before computes")
}
