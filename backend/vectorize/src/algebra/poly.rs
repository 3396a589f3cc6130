//! Polynomials with integer coefficients: addresses, trip counts and the terms of run-time tests.
//!
//! Arithmetic here is on true integers. Code evaluates a polynomial modulo 2³², which is the same
//! wherever the nest's assumptions hold.

use std::ops::{Add, Mul, Neg, Sub};

use connex_ir::{Loop, Symbol, Value};
use smallvec::SmallVec;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Atom {
    /// The address of a symbol.
    Symbol(Symbol),
    /// A value that is not looked into.
    Value(Value),
    /// A place in the nest's list of quotients.
    Quotient(u32),
    /// The number of iterations that a loop has finished.
    Counter(Loop),
    /// An unknown of a dependence test.
    Unknown(u32),
}

impl Atom {
    pub fn value(self) -> Option<Value> {
        match self {
            Atom::Value(value) => Some(value),
            _ => None,
        }
    }

    pub fn counter(self) -> Option<Loop> {
        match self {
            Atom::Counter(id) => Some(id),
            _ => None,
        }
    }
}

type Monomial = SmallVec<[Atom; 3]>;

/// Terms are sorted by degree and then by atoms, and no coefficient is zero.
#[derive(Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Poly {
    terms: Vec<(Monomial, i64)>,
}

/// A derived clone would copy each monomial atom by atom, and planning clones all the time.
impl Clone for Poly {
    fn clone(&self) -> Poly {
        let terms = self
            .terms()
            .map(|(atoms, factor)| (Monomial::from_slice(atoms), factor));
        Poly {
            terms: terms.collect(),
        }
    }
}

impl From<i64> for Poly {
    fn from(constant: i64) -> Poly {
        Poly::from_terms([(Monomial::new(), constant)])
    }
}

impl From<Atom> for Poly {
    fn from(atom: Atom) -> Poly {
        Poly::from_terms([(Monomial::from_slice(&[atom]), 1)])
    }
}

impl Poly {
    fn from_terms(terms: impl IntoIterator<Item = (Monomial, i64)>) -> Poly {
        let mut terms: Vec<_> = terms.into_iter().collect();
        terms.sort_by(|a, b| (a.0.len(), &a.0).cmp(&(b.0.len(), &b.0)));
        terms.dedup_by(|later, kept| {
            let alike = later.0 == kept.0;
            kept.1 = kept.1.wrapping_add(if alike { later.1 } else { 0 });
            alike
        });
        terms.retain(|term| term.1 != 0);
        Poly { terms }
    }

    pub fn terms(&self) -> impl DoubleEndedIterator<Item = (&[Atom], i64)> {
        self.terms
            .iter()
            .map(|(atoms, factor)| (&atoms[..], *factor))
    }

    pub fn atoms(&self) -> impl Iterator<Item = Atom> {
        self.terms.iter().flat_map(|term| term.0.iter().copied())
    }

    pub fn mentions(&self, atom: Atom) -> bool {
        self.atoms().any(|other| other == atom)
    }

    pub fn has_counters(&self) -> bool {
        self.atoms().any(|atom| matches!(atom, Atom::Counter(_)))
    }

    pub fn is_zero(&self) -> bool {
        self.terms.is_empty()
    }

    /// Whether it is small enough to be worth looking into.
    pub fn is_modest(&self) -> bool {
        self.terms.len() <= 16
            && self
                .terms()
                .all(|(atoms, factor)| atoms.len() <= 4 && factor.abs() < 1 << 31)
    }

    pub fn constant(&self) -> Option<i64> {
        self.atoms().next().is_none().then(|| self.offset())
    }

    /// The constant term.
    pub fn offset(&self) -> i64 {
        self.terms()
            .next()
            .filter(|term| term.0.is_empty())
            .map_or(0, |term| term.1)
    }

    /// The sign that it has when every atom is large: that of its leading term.
    pub fn likely_sign(&self) -> i64 {
        self.terms.last().map_or(0, |term| term.1.signum())
    }

    /// The factor of `atom`: the terms that hold it, with one occurrence taken out.
    pub fn coefficient(&self, atom: Atom) -> Poly {
        Poly::from_terms(self.terms.iter().filter_map(|(atoms, factor)| {
            let place = atoms.iter().position(|&other| other == atom)?;
            let mut rest = Monomial::from_slice(atoms);
            rest.remove(place);
            Some((rest, *factor))
        }))
    }

    /// Replaces each atom for which `with` has a polynomial.
    pub fn substitute(&self, mut with: impl FnMut(Atom) -> Option<Poly>) -> Poly {
        let mut terms = Vec::with_capacity(self.terms.len());
        for (atoms, factor) in self.terms() {
            let (mut kept, mut product) = (Monomial::new(), None::<Poly>);
            for &atom in atoms {
                match with(atom) {
                    Some(next) => {
                        product = Some(match product {
                            Some(product) => &product * &next,
                            None => next,
                        })
                    }
                    None => kept.push(atom),
                }
            }
            match product {
                Some(product) => terms.extend(product.times(&kept, factor)),
                None => terms.push((kept, factor)),
            }
        }
        Poly::from_terms(terms)
    }

    /// Each term, multiplied by another.
    fn times(&self, more: &[Atom], by: i64) -> impl Iterator<Item = (Monomial, i64)> {
        self.terms().map(move |(atoms, factor)| {
            let mut product = Monomial::from_slice(atoms);
            product.extend_from_slice(more);
            product.sort();
            (product, factor.wrapping_mul(by))
        })
    }

    pub fn with(&self, atom: Atom, value: &Poly) -> Poly {
        self.substitute(|other| (other == atom).then(|| value.clone()))
    }

    /// A quotient and remainder such that `self = quotient × divisor + remainder`, leaving each
    /// coefficient as near zero as the divisor's leading term allows.
    pub fn divide(&self, divisor: &Poly) -> (Poly, Poly) {
        let (mut quotient, mut remainder) = (Poly::default(), self.clone());
        let Some((lead, by)) = divisor.terms.last() else {
            return (quotient, remainder);
        };
        let step = |(atoms, factor): &(Monomial, i64)| {
            let mut rest = atoms.clone();
            for atom in lead {
                rest.remove(rest.iter().position(|other| other == atom)?);
            }
            let times =
                (2 * factor.abs() + by.abs() - 1) / (2 * by.abs()) * factor.signum() * by.signum();
            (times != 0).then(|| Poly::from_terms([(rest, times)]))
        };
        while let Some(part) = remainder.terms.iter().rev().find_map(step) {
            remainder = remainder - &part * divisor;
            quotient = quotient + part;
        }
        (quotient, remainder)
    }

    /// The quotient, if the divisor divides every coefficient.
    pub fn exactly_over(&self, divisor: i64) -> Option<Poly> {
        let (quotient, remainder) = self.divide(&divisor.into());
        remainder.is_zero().then_some(quotient)
    }

    /// The factor of a loop's counter.
    pub fn stride(&self, id: Loop) -> Poly {
        self.coefficient(Atom::Counter(id))
    }

    /// The loops whose counters it mentions, inner ones first.
    pub fn loops(&self) -> Vec<Loop> {
        let mut loops: Vec<Loop> = self.atoms().filter_map(Atom::counter).collect();
        loops.sort();
        loops.dedup();
        loops
    }

    /// Orders strides by their likely size: a symbolic one is larger than any constant.
    pub fn magnitude(&self) -> (usize, i64) {
        self.terms
            .last()
            .map_or((0, 0), |(atoms, factor)| (atoms.len(), factor.abs()))
    }

    pub fn evaluate(&self, mut value: impl FnMut(Atom) -> i64) -> i64 {
        let term = |(atoms, factor): (&[Atom], i64)| {
            atoms
                .iter()
                .fold(factor, |all, &atom| all.wrapping_mul(value(atom)))
        };
        self.terms().map(term).fold(0, i64::wrapping_add)
    }
}

impl<T: Into<Poly>> Add<T> for Poly {
    type Output = Poly;
    fn add(self, other: T) -> Poly {
        Poly::from_terms(self.terms.into_iter().chain(other.into().terms))
    }
}

impl<T: Into<Poly>> Sub<T> for Poly {
    type Output = Poly;
    fn sub(self, other: T) -> Poly {
        self + -other.into()
    }
}

impl Neg for Poly {
    type Output = Poly;
    fn neg(self) -> Poly {
        self * -1
    }
}

impl Mul<i64> for Poly {
    type Output = Poly;
    fn mul(self, by: i64) -> Poly {
        Poly::from_terms(
            self.terms
                .into_iter()
                .map(|(atoms, factor)| (atoms, factor.wrapping_mul(by))),
        )
    }
}

impl Mul for &Poly {
    type Output = Poly;
    fn mul(self, other: &Poly) -> Poly {
        Poly::from_terms(
            self.terms()
                .flat_map(|(atoms, factor)| other.times(atoms, factor)),
        )
    }
}

impl From<&Poly> for Poly {
    fn from(poly: &Poly) -> Poly {
        poly.clone()
    }
}
