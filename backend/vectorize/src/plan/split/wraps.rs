//! Finds the indices that move by one at a time until they wrap round, as those of a ring buffer do.

use connex_ir::{Binary, Condition, Op, Type, Value};

use crate::nest::Nest;

/// How far back an index's arithmetic is followed.
const DEEPEST: u32 = 8;

/// While `value` stays below its modulus and is not negative, each iteration adds `step` to it.
pub struct Wrap {
    pub value: Value,
    pub step: i64,
    /// What it is the remainder of, if that must not be negative either.
    pub dividend: Option<Value>,
    pub modulus: Modulus,
}

/// An invariant plus a constant.
pub struct Modulus {
    pub bound: Value,
    pub excess: i64,
    /// Whether it has to be a power of two.
    pub is_mask: bool,
}

/// Those that addresses depend on, unless their modulus is known to be below `least`.
pub fn wraps(nest: &Nest, least: i64) -> Vec<Wrap> {
    let mut finder = Finder {
        nest,
        least,
        wraps: Vec::new(),
    };
    for &(index, _) in nest.references.iter().flat_map(|it| &it.irregular) {
        finder.step(index, DEEPEST);
    }
    finder.wraps
}

struct Finder<'a> {
    nest: &'a Nest,
    least: i64,
    wraps: Vec<Wrap>,
}

impl Finder<'_> {
    /// What an iteration adds to a value while nothing wraps round.
    fn step(&mut self, value: Value, depth: u32) -> Option<i64> {
        let (nest, inst) = (self.nest, &self.nest.function[value]);
        let depth = depth.checked_sub(1).filter(|_| inst.ty == Type::I32)?;
        let wrap = match (inst.op, &inst.args[..]) {
            _ if nest.invariant[value] => return Some(0),
            _ if let Some(it) = nest.inductions.get(&value) => {
                return it.poly.stride(nest.root).constant();
            }
            _ if let Some(it) = self.wraps.iter().find(|it| it.value == value) => {
                return Some(it.step);
            }
            (Op::Binary(Binary::Add), &[a, b]) => {
                return Some(self.step(a, depth)? + self.step(b, depth)?);
            }
            (Op::Binary(Binary::Sub), &[a, b]) => {
                return Some(self.step(a, depth)? - self.step(b, depth)?);
            }
            (Op::Param, _) => Wrap {
                value,
                step: 1,
                dividend: None,
                modulus: self.cycle(value)?,
            },
            _ => {
                let (dividend, modulus) = self.remainder(value)?;
                let step = self.step(dividend, depth).filter(|step| step.abs() == 1)?;
                Wrap {
                    value,
                    step,
                    dividend: Some(dividend).filter(|_| !modulus.is_mask),
                    modulus,
                }
            }
        };
        let Modulus {
            bound,
            excess,
            is_mask,
        } = wrap.modulus;
        let fits = |it: i64| it >= self.least && (!is_mask || it.count_ones() == 1);
        let step = wrap.step;
        (nest
            .function
            .signed_of(bound)
            .is_none_or(|bound| fits(bound + excess)))
        .then(|| {
            self.wraps.push(wrap);
            step
        })
    }

    /// The dividend and the modulus of `a % m` or `a & mask`.
    fn remainder(&self, value: Value) -> Option<(Value, Modulus)> {
        let (inst, invariant) = (&self.nest.function[value], &self.nest.invariant);
        let (dividend, bound, is_mask) = match (inst.op, &inst.args[..]) {
            (Op::Binary(Binary::Rem | Binary::RemUnsigned), &[a, b]) => (a, b, false),
            (Op::Binary(Binary::And), &[a, b]) if invariant[a] => (b, a, true),
            (Op::Binary(Binary::And), &[a, b]) => (a, b, true),
            _ => return None,
        };
        let excess = i64::from(is_mask);
        invariant[bound].then_some((
            dividend,
            Modulus {
                bound,
                excess,
                is_mask,
            },
        ))
    }

    /// For a variable that goes round as in `p = (p + 1) % m` or `if (++p == m) p = 0`.
    fn cycle(&self, param: Value) -> Option<Modulus> {
        let (nest, function) = (self.nest, &self.nest.function);
        nest.params(nest.root).contains(&param).then_some(())?;
        let is_successor = |value: Value| {
            let inst = &function[value];
            inst.op == Op::Binary(Binary::Add)
                && inst.args[0] == param
                && function.signed_of(inst.args[1]) == Some(1)
        };
        let [_, next] = nest.incoming(nest.root, param);
        let (Op::Select, &[test, then, otherwise]) = (function[next].op, &function[next].args[..])
        else {
            return self
                .remainder(next)
                .filter(|it| is_successor(it.0))
                .map(|it| it.1);
        };
        let (Op::Compare(condition), &[a, b]) = (function[test].op, &function[test].args[..])
        else {
            return None;
        };
        let (tested, bound) = if nest.invariant[b] { (a, b) } else { (b, a) };
        let holds_below = condition == Condition::Ne || condition != Condition::Eq && tested == a;
        let counts = is_successor(if holds_below { then } else { otherwise })
            && (tested == param || is_successor(tested))
            && nest.invariant[bound];
        counts.then_some(Modulus {
            bound,
            excess: i64::from(tested == param),
            is_mask: false,
        })
    }
}
