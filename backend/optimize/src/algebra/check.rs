//! Both sides of every rule have the same value, on random values in random ranges.

use connex_ir::{Random, Type, evaluate};

use super::{Advice, Filler, Holes, MAX_HOLES, Rule, Term, lines, read};
use crate::analysis::Range;

/// How many trials must meet a rule's conditions, and how many may be made to find them.
const WANTED: usize = 1000;
const TRIALS: usize = 2_000_000;

/// The value in each hole, and a range that holds it.
#[derive(Clone, Debug, Default)]
struct Trial([Option<(u64, Range)>; MAX_HOLES]);

impl Holes for Trial {
    fn range(&self, hole: u8) -> Range {
        self.0[usize::from(hole)].unwrap().1
    }

    fn advises(&self, _: Advice, _: u8) -> bool {
        true
    }
}

impl Trial {
    /// Mostly the numbers at which rules change: counts, edges, and neighbours of those already drawn.
    fn draw(&self, ty: Type, random: &mut Random) -> u64 {
        if ty.is_float() && random.chance(90) {
            let power = 2f64.powi(random.between(-160, 160) as i32);
            let number = random.number() as f64;
            return evaluate::float_bits(ty, random.pick(&[power, number, number * power]));
        }
        ty.wrap(match (random.below(6), random.pick(&self.0)) {
            (0, _) => {
                let width = random.pick(&[16, 32, 64]);
                random.between(0, width) as u64
            }
            (1, _) => random.edgy(),
            (2 | 3, Some((other, _))) => other.wrapping_add_signed(random.between(-1, 1)),
            _ => random.number() as u64,
        })
    }

    fn fill(&mut self, hole: u8, ty: Type, bits: u64, others: usize, random: &mut Random) {
        let values = (0..others).map(|_| self.draw(ty, random)).chain([bits]);
        let ranges = values.map(|bits| Range::constant(ty.signed(bits)));
        self.0[usize::from(hole)] = ranges.reduce(Range::join).map(|range| (bits, range));
    }

    /// The type and the value of a term, with its empty holes filled; `None` if it faults.
    fn value(&mut self, term: &Term, rule: &Rule, random: &mut Random) -> Option<(Type, u64)> {
        match *term {
            Term::Hole(hole, ty, filler) => {
                if self.0[usize::from(hole)].is_none() {
                    let others = if filler == Filler::Constant {
                        0
                    } else {
                        random.below(3)
                    };
                    self.fill(hole, ty, self.draw(ty, random), others, random);
                }
                Some((ty, self.0[usize::from(hole)]?.0))
            }
            Term::Named(hole, ref term) => {
                let (ty, bits) = self.value(term, rule, random)?;
                self.fill(hole, ty, bits, random.below(3), random);
                Some((ty, bits))
            }
            Term::Node(op, ty, ref operands) => {
                let values = operands.iter().map(|it| self.value(it, rule, random));
                let (types, bits): (Vec<_>, Vec<_>) = values.collect::<Option<_>>()?;
                Some((ty, evaluate::operation(op, ty, types[0], &bits)?))
            }
            Term::Constant(ty, ref formula) => {
                Some((ty, ty.wrap(formula.value(rule.ty, self) as u64)))
            }
        }
    }
}

/// The values that refute a rule, if any do.
fn refutation(rule: &Rule) -> Option<Trial> {
    let (random, mut applied) = (&mut Random(1), 0);
    let mut latest = Trial::default();
    for _ in 0..TRIALS {
        // Some conditions are rarely met, so a trial keeps about half of the last one that met them.
        let mut trial = latest.clone();
        for hole in &mut trial.0 {
            *hole = hole.filter(|_| random.chance(40));
        }
        // The first round settles the named terms, which the pattern may use before it names them.
        trial.value(&rule.pattern, rule, random);
        let before = trial.value(&rule.pattern, rule, random);
        if before.is_none() || !rule.applies(&trial) {
            continue;
        }
        if trial.value(&rule.replacement, rule, random) != before {
            return Some(trial);
        }
        (applied, latest) = (applied + 1, trial);
        if applied == WANTED {
            return None;
        }
    }
    panic!("only {applied} trials meet the conditions of {rule:?}")
}

#[test]
fn every_rule_holds_on_random_values() {
    for (name, text) in lines() {
        let rules = read::rules(text);
        assert!(!rules.is_empty(), "{name} makes sense in no type");
        for rule in rules {
            let refutation = refutation(&rule);
            assert!(
                refutation.is_none(),
                "{name}, {:?}: {refutation:x?}",
                rule.ty
            );
        }
    }
}

#[test]
fn a_rule_without_its_condition_is_refuted() {
    for text in [
        "(le a #k) => (lt a (add #k 1))",
        "(div a #k) => (shr a (trailing_zeros #k))  when (lt 0 #k) (power #k)",
        "(shr a n) => (shr_unsigned a n)  when (le 0 (most a))",
        "(shl (shl a #j) #k) => (shl a (add #j #k))  when (is_count #j) (is_count #k)",
        "f32 f64 (float_div a #k) => (float_mul a (reciprocal #k))",
    ] {
        assert!(refutation(&read::rules(text)[0]).is_some(), "{text}");
    }
}
