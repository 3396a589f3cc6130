//! A variable's *web* is every value that it flows into within its loop. The variable is a reduction
//! if the web only ever applies one associative operator, and nothing else looks at it.

use connex_ir::{Binary, FloatBinary, Loop, Op, Type, Value};
use rustc_hash::FxHashSet;

use super::{Choice, Fold, Reduction, Rule, carried};
use crate::nest::{Narrowing, Nest, Use};
use crate::obstacle::{Obstacle, Result};

pub struct Web<'a> {
    nest: &'a Nest,
    id: Loop,
    param: Value,
    uses: &'a [Use],
    members: FxHashSet<Value>,
    /// The comparisons that look at a member.
    pub tests: Vec<Value>,
}

/// What the members of a web do.
#[derive(Default)]
struct Actions {
    /// The members that bring something new in, and what they bring.
    steps: Vec<Value>,
    operands: Vec<Value>,
    /// Of the steps. [`Op::Select`] stands for any way to replace the variable.
    operators: Vec<Op>,
    narrowings: Vec<Narrowing>,
}

impl<'a> Web<'a> {
    /// Fails if a branch tests the variable, or another variable takes it in.
    pub fn new(nest: &'a Nest, id: Loop, param: Value, uses: &'a [Use]) -> Result<Web<'a>> {
        let mut members = FxHashSet::from_iter([param]);
        let (mut pending, mut tests) = (vec![param], Vec::new());
        while let Some(member) = pending.pop() {
            for used in uses.iter().filter(|used| used.value == member) {
                let user = used.user.ok_or_else(carried)?;
                if matches!(nest.function[user].op, Op::Compare(_)) {
                    tests.push(user);
                } else if members.insert(user) {
                    pending.push(user);
                }
            }
        }
        let is_other = |other: &Value| *other != param && members.contains(other);
        if !members.contains(&nest.incoming(id, param)[1]) || nest.params(id).iter().any(is_other) {
            return Err(carried());
        }
        Ok(Web {
            nest,
            id,
            param,
            uses,
            members,
            tests,
        })
    }

    pub fn reduction(self, fast_math: bool) -> Result<Reduction> {
        let actions = self.actions().ok_or_else(carried)?;
        let rule = match actions.operators[..] {
            [Op::Select] => self.choice(&actions).map(Rule::Choice),
            [Op::FloatBinary(FloatBinary::Add | FloatBinary::Mul)] if !fast_math => {
                let obstacle = Obstacle::new(
                    "reordering a sum or product of floats would change its rounding",
                );
                return Err(obstacle.remedy("allow that with -ffast-math"));
            }
            [op] => self.fold(op, &actions).map(Rule::Fold),
            _ => None,
        };
        Ok(Reduction {
            param: self.param,
            web: self.members,
            steps: actions.steps,
            rule: rule.ok_or_else(carried)?,
        })
    }

    fn actions(&self) -> Option<Actions> {
        let function = &self.nest.function;
        let mut members: Vec<Value> = self.members.iter().copied().collect();
        members.sort();
        let mut actions = Actions::default();
        for member in members {
            if let Some(narrowing) = Narrowing::of(function, member) {
                actions.narrowings.push(narrowing);
                continue;
            }
            let inputs = self.inputs(member)?;
            let outside: Vec<Value> = inputs
                .iter()
                .copied()
                .filter(|input| !self.members.contains(input))
                .collect();
            actions.operators.push(match function[member].op {
                Op::Param | Op::Select if outside.is_empty() => continue,
                Op::Param | Op::Select => Op::Select,
                _ if outside.len() != 1 => return None,
                Op::Binary(Binary::Sub) if self.members.contains(&inputs[0]) => {
                    Op::Binary(Binary::Add)
                }
                Op::FloatBinary(FloatBinary::Sub) if self.members.contains(&inputs[0]) => {
                    Op::FloatBinary(FloatBinary::Add)
                }
                op => op,
            });
            actions.steps.push(member);
            actions.operands.extend(outside);
        }
        actions.operators.dedup();
        actions.narrowings.dedup();
        Some(actions)
    }

    /// What a member is made of or chosen among, unless the variable decides that choice.
    fn inputs(&self, member: Value) -> Option<Vec<Value>> {
        let inst = &self.nest.function[member];
        match inst.op {
            Op::Param => {
                let passed = self.uses.iter().filter(|used| used.user == Some(member));
                Some(passed.map(|used| used.value).collect())
            }
            Op::Select if self.members.contains(&inst.args[0]) => None,
            Op::Select => Some(inst.args[1..].to_vec()),
            _ => Some(inst.args.to_vec()),
        }
    }

    fn choice(&self, actions: &Actions) -> Option<Choice> {
        let payload = actions.operands[0];
        let is_only =
            actions.narrowings.is_empty() && actions.operands.iter().all(|&other| other == payload);
        (is_only && self.nest.is_payload(self.id, payload)).then_some(Choice {
            payload,
            key: None,
            last: true,
        })
    }

    /// Whether the variable is known to be narrow, or starts so and is narrowed after every step.
    fn stays_narrow(&self, narrowing: Narrowing, steps: &[Value]) -> bool {
        let (nest, [first, _]) = (self.nest, self.nest.incoming(self.id, self.param));
        let narrows = |user| Narrowing::of(&nest.function, user).is_some();
        let mut uses = self.uses.iter().filter(|used| steps.contains(&used.value));
        narrowing.keeps(nest.ranges[self.param])
            || narrowing.keeps(nest.ranges[first])
                && uses.all(|used| used.user.is_some_and(narrows))
    }

    fn fold(&self, op: Op, actions: &Actions) -> Option<Fold> {
        let Web {
            nest, id, param, ..
        } = *self;
        let narrowing = match actions.narrowings[..] {
            [] => None,
            [only] if self.stays_narrow(only, &actions.steps) => Some(only),
            _ => return None,
        };
        // The identity may ignore the initial value only if a step is sure to be taken before any use.
        let [first, next] = nest.incoming(id, param);
        let is_own = |user| user == next || self.tests.contains(&user);
        let mut uses = nest.uses_in(id).filter(|used| used.value == param);
        let is_sure = nest.always_runs(id)
            && actions.steps == [next]
            && uses.all(|used| used.user.is_some_and(is_own));
        let values = actions.operands.iter().chain((!is_sure).then_some(&first));
        let range = values
            .map(|&value| nest.ranges[value])
            .reduce(|all, one| all.join(one))?;
        let ty = nest.function[param].ty;
        let identity = identity(op, ty, (range.low, range.high), narrowing)?;
        Some(Fold {
            op,
            ty,
            identity,
            narrowing,
        })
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
