//! Integer sets bounded by polynomials, and the one test that all dependence questions come to:
//! can the distance between two addresses fall in a small range?
//!
//! The answer is a [`Guard`] under which it cannot. Extremes come from eliminating unknowns from
//! the inside out, which is exact for nested rectangular and triangular bounds and so settles the
//! ZIV and SIV cases. Taking the distance modulo each stride settles the GCD and MIV cases, and
//! splits a flat `a[i * n + j]` into its dimensions without knowing `n`.

use super::guard::Guard;
use super::poly::{Atom, Poly};

/// Unknown `n` runs from 0 to `lasts[n]`, which may mention earlier unknowns.
#[derive(Clone, Debug, Default)]
pub struct Domain {
    lasts: Vec<Poly>,
}

/// The least and greatest values of a polynomial, wherever `valid` holds.
pub struct Bounds {
    pub low: Poly,
    pub high: Poly,
    pub valid: Guard,
}

impl Domain {
    /// A new unknown that takes `count` values from 0.
    pub fn unknown(&mut self, count: Poly) -> Poly {
        self.lasts.push(count - 1);
        Atom::Unknown(self.lasts.len() as u32 - 1).into()
    }

    pub fn bounds(&self, poly: &Poly) -> Bounds {
        let mut signs = Vec::new();
        let high = self.greatest(poly.clone(), &mut signs);
        let low = -self.greatest(-poly.clone(), &mut signs);
        Bounds {
            low,
            high,
            valid: Guard::all(signs),
        }
    }

    fn greatest(&self, mut poly: Poly, signs: &mut Vec<Guard>) -> Poly {
        for (number, last) in self.lasts.iter().enumerate().rev() {
            let unknown = Atom::Unknown(number as u32);
            let slope = poly.coefficient(unknown);
            if slope.is_zero() {
                continue;
            }
            let (rises, linear) = (slope.likely_sign(), !has_unknowns(&slope));
            signs.push(if linear {
                Guard::at_least(slope * rises, 0)
            } else {
                Guard::FALSE
            });
            poly = poly.with(
                unknown,
                &if rises > 0 {
                    last.clone()
                } else {
                    Poly::default()
                },
            );
        }
        poly
    }

    /// Holds if `poly` stays from `low` to `high`.
    pub fn confined(&self, poly: &Poly, low: i64, high: i64) -> Guard {
        let bounds = self.bounds(poly);
        Guard::all([
            bounds.valid,
            Guard::between(bounds.low, low, high),
            Guard::between(bounds.high, low, high),
        ])
    }

    /// Holds if an access of `first` bytes never overlaps one of `second` bytes that starts
    /// `distance` below it, because one lies wholly above the other.
    pub fn separated(&self, distance: &Poly, first: i64, second: i64) -> Guard {
        let Bounds { low, high, valid } = self.bounds(distance);
        Guard::all([
            valid,
            Guard::any([Guard::at_least(low, second), Guard::at_least(-high, first)]),
        ])
    }

    /// As [`Domain::separated`], but also if the accesses interleave without touching.
    pub fn disjoint(&self, distance: &Poly, first: i64, second: i64) -> Guard {
        if self
            .lasts
            .iter()
            .any(|last| last.constant().is_some_and(|last| last < 0))
        {
            return Guard::TRUE;
        }
        let slopes =
            (0..self.lasts.len() as u32).map(|number| distance.coefficient(Atom::Unknown(number)));
        let mut strides: Vec<Poly> = slopes
            .filter(|slope| !slope.is_zero() && !has_unknowns(slope))
            .map(|slope| slope.clone() * slope.likely_sign())
            .collect();
        strides.extend(
            strides
                .iter()
                .filter_map(Poly::constant)
                .reduce(gcd)
                .map(Poly::from),
        );
        strides.sort();
        strides.dedup();
        let interleaved = strides
            .iter()
            .map(|stride| self.interleaved(distance, stride, first, second));
        Guard::any(
            [self.separated(distance, first, second)]
                .into_iter()
                .chain(interleaved),
        )
    }

    /// Holds if the distance stays strictly between two neighbouring multiples of the stride.
    fn interleaved(&self, distance: &Poly, stride: &Poly, first: i64, second: i64) -> Guard {
        let Bounds { low, high, valid } = self.bounds(&distance.divide(stride).1);
        let above = |multiple: i64| {
            let floor = stride.clone() * multiple;
            Guard::all([
                Guard::at_least(low.clone() - &floor, second),
                Guard::at_least(floor + stride - &high, first),
            ])
        };
        let gap = match (low.constant(), stride.constant()) {
            (Some(low), Some(stride)) => above(low.div_euclid(stride)),
            _ => Guard::any([above(0), above(-1)]),
        };
        Guard::all([valid, gap])
    }
}

fn has_unknowns(poly: &Poly) -> bool {
    poly.atoms().any(|atom| matches!(atom, Atom::Unknown(_)))
}

fn gcd(a: i64, b: i64) -> i64 {
    if b == 0 { a } else { gcd(b, a % b) }
}

#[cfg(test)]
mod tests {
    use connex_ir::Value;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const SIZE: Atom = Atom::Value(Value(0));

    /// Whether any point of the domain, from unknown `point.len()` on, makes the accesses overlap.
    fn overlaps(
        domain: &Domain,
        distance: &Poly,
        sizes: (i64, i64),
        size: i64,
        point: &mut Vec<i64>,
    ) -> bool {
        let at = |poly: &Poly, point: &[i64]| {
            poly.evaluate(|atom| {
                if let Atom::Unknown(number) = atom {
                    point[number as usize]
                } else {
                    size
                }
            })
        };
        let Some(last) = domain.lasts.get(point.len()) else {
            return (1 - sizes.0..sizes.1).contains(&at(distance, point));
        };
        (0..=at(last, point)).any(|value| {
            point.push(value);
            let found = overlaps(domain, distance, sizes, size, point);
            point.pop();
            found
        })
    }

    fn linear(constant: i64, times_size: i64) -> Poly {
        Poly::from(SIZE) * times_size + constant
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 4000, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

        #[test]
        fn no_overlap_is_missed(
            unknowns in prop::collection::vec((-1..5i64, 0..2i64, -1..2i64, -6..7i64, -2..3i64), 0..4),
            offset in (-20..20i64, -4..5i64),
            sizes in (1..5i64, 1..5i64),
            size in -2..7i64,
        ) {
            let (mut domain, mut previous) = (Domain::default(), Poly::default());
            let mut distance = linear(offset.0, offset.1);
            for (count, count_size, triangle, stride, stride_size) in unknowns {
                previous = domain.unknown(linear(count, count_size) + previous * triangle);
                distance = distance + &linear(stride, stride_size) * &previous;
            }
            if domain.disjoint(&distance, sizes.0, sizes.1).holds(&|_| size) {
                prop_assert!(!overlaps(&domain, &distance, sizes, size, &mut Vec::new()));
            }
        }

        #[test]
        fn one_unknown_with_a_dense_stride_is_exact(count in 1..9i64, stride in -4..5i64, offset in -40..40i64) {
            let mut domain = Domain::default();
            let distance = domain.unknown(count.into()) * (2 * stride) + 2 * offset;
            let independent = domain.disjoint(&distance, 2, 2) == Guard::TRUE;
            prop_assert_eq!(independent, !overlaps(&domain, &distance, (2, 2), 0, &mut Vec::new()));
        }
    }

    #[test]
    fn a_column_of_a_flat_matrix_is_apart_from_the_columns_after_it() {
        let mut domain = Domain::default();
        let (row, other_row) = (domain.unknown(SIZE.into()), domain.unknown(SIZE.into()));
        let column = domain.unknown(linear(-1, 1)) + 1;
        let distance = (&(row - other_row) * &SIZE.into() + column) * 4;
        assert!(domain.disjoint(&distance, 4, 4).holds(&|_| 100));
    }
}
