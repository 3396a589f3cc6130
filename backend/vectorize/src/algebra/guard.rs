//! Conditions on a nest's invariants. What the compiler cannot decide, the launcher tests.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::poly::{Atom, Poly};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Guard {
    NotNegative(Poly),
    /// From 0 to the bound, which stays right when the evaluation wraps.
    Within(Poly, u32),
    All(Vec<Guard>),
    Any(Vec<Guard>),
}

impl Guard {
    pub const TRUE: Guard = Guard::All(Vec::new());
    pub const FALSE: Guard = Guard::Any(Vec::new());

    pub fn known(holds: bool) -> Guard {
        if holds { Guard::TRUE } else { Guard::FALSE }
    }

    pub fn at_least(poly: impl Into<Poly>, least: impl Into<Poly>) -> Guard {
        let excess = poly.into() - least;
        excess
            .constant()
            .map_or(Guard::NotNegative(excess), |value| Guard::known(value >= 0))
    }

    pub fn between(poly: impl Into<Poly>, low: i64, high: i64) -> Guard {
        let poly = poly.into();
        match poly.constant() {
            Some(value) => Guard::known((low..=high).contains(&value)),
            None if low > high => Guard::FALSE,
            None => Guard::Within(poly - low, (high - low) as u32),
        }
    }

    pub fn zero(poly: impl Into<Poly>) -> Guard {
        Guard::between(poly, 0, 0)
    }

    pub fn not_zero(poly: &Poly) -> Guard {
        Guard::any([Guard::at_least(poly, 1), Guard::at_least(-poly.clone(), 1)])
    }

    /// Their conjunction. Guards that differ only in constants become the strictest of them.
    pub fn all(guards: impl IntoIterator<Item = Guard>) -> Guard {
        let (mut kept, mut places) = (Vec::<Guard>::new(), FxHashMap::default());
        for guard in guards.into_iter().flat_map(Guard::conjuncts) {
            if guard == Guard::FALSE {
                return guard;
            }
            let place = *places.entry(guard.shape()).or_insert(kept.len());
            match kept.get(place).and_then(|other| other.strictest(&guard)) {
                Some(merged) => kept[place] = merged,
                None => kept.push(guard),
            }
        }
        if kept.len() == 1 {
            kept.remove(0)
        } else {
            Guard::All(kept)
        }
    }

    /// Their disjunction; those after one that is true are not computed.
    pub fn any(guards: impl IntoIterator<Item = Guard>) -> Guard {
        let mut kept = Vec::new();
        for guard in guards {
            match guard {
                guard if guard == Guard::TRUE => return guard,
                Guard::Any(more) => kept.extend(more),
                guard if !kept.contains(&guard) => kept.push(guard),
                _ => {}
            }
        }
        if kept.len() == 1 {
            kept.remove(0)
        } else {
            Guard::Any(kept)
        }
    }

    pub fn conjuncts(self) -> Vec<Guard> {
        if let Guard::All(parts) = self {
            parts
        } else {
            vec![self]
        }
    }

    /// A hash of all but its constants.
    fn shape(&self) -> u64 {
        let mix = |hash, part| FxBuildHasher.hash_one((hash, part));
        let start = FxBuildHasher.hash_one(std::mem::discriminant(self));
        match self {
            Guard::NotNegative(poly) | Guard::Within(poly, _) => {
                let terms = poly.terms().filter(|term| !term.0.is_empty());
                terms
                    .map(|term| FxBuildHasher.hash_one(term))
                    .fold(start, mix)
            }
            Guard::All(parts) | Guard::Any(parts) => {
                parts.iter().map(Guard::shape).fold(start, mix)
            }
        }
    }

    /// One guard of the same shape that implies both, if they have one shape.
    fn strictest(&self, other: &Guard) -> Option<Guard> {
        let each = |ours: &[Guard], theirs: &[Guard]| {
            let pairs = (ours.len() == theirs.len()).then(|| ours.iter().zip(theirs))?;
            pairs
                .map(|(one, other)| one.strictest(other))
                .collect::<Option<Vec<_>>>()
        };
        match (self, other) {
            (Guard::NotNegative(a), Guard::NotNegative(b)) => {
                let excess = (a.clone() - b).constant()?;
                Some(if excess > 0 { other } else { self }.clone())
            }
            (Guard::Within(a, ours), Guard::Within(b, theirs)) => {
                let excess = (a.clone() - b).constant()?;
                Some(Guard::between(
                    a,
                    excess.max(0),
                    i64::from(*ours).min(excess + i64::from(*theirs)),
                ))
            }
            (Guard::All(ours), Guard::All(theirs)) => each(ours, theirs).map(Guard::All),
            (Guard::Any(ours), Guard::Any(theirs)) => each(ours, theirs).map(Guard::Any),
            _ => None,
        }
    }

    pub fn holds(&self, value: &impl Fn(Atom) -> i64) -> bool {
        match self {
            Guard::NotNegative(poly) => poly.evaluate(value) >= 0,
            Guard::Within(poly, bound) => (0..=i64::from(*bound)).contains(&poly.evaluate(value)),
            Guard::All(parts) => parts.iter().all(|part| part.holds(value)),
            Guard::Any(parts) => parts.iter().any(|part| part.holds(value)),
        }
    }

    /// The polynomials that it compares.
    pub fn polys(&self) -> Vec<&Poly> {
        match self {
            Guard::NotNegative(poly) | Guard::Within(poly, _) => vec![poly],
            Guard::All(parts) | Guard::Any(parts) => parts.iter().flat_map(Guard::polys).collect(),
        }
    }
}
