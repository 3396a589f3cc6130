//! Tighter ranges for what loops carry, at the price of several walks.
//!
//! Each carried value is supposed to keep the range that it enters with, and the supposition is
//! widened until an iteration is seen to preserve it. A sum, which no iteration preserves, is bounded
//! by the loop's trips instead.

use connex_ir::{Binary, Block, Function, Op, Table, Value};
use rustc_hash::FxHashMap;

use super::{Flow, Range, Ranges, Shape};
use crate::edit::{Lists, incoming};

/// After this many walks a bound that still moves jumps to the next of [`STEPS`], and after twice
/// as many to the end of its type.
const EXACT_WALKS: u32 = 3;
const STEPS: [i64; 3] = [0x7fff, 0xffff, 0x7fff_ffff];

const MOST_WALKS: u32 = 16;

const MOST_SIMULATED: u32 = 256;
const LONGEST_SUM: u32 = 400;

/// The least and the most that is added to something.
type Growth = (i128, i128);

impl<'a> Ranges<'a> {
    pub fn inductive(function: &Function, flow: &'a Flow) -> Ranges<'a> {
        let plain = Ranges::new(function, &flow.cfg, &flow.dominators);
        let shapes = flow
            .loops
            .all
            .keys()
            .map(|id| Shape::new(function, flow, id));
        let Some(shapes) = shapes.collect::<Option<Vec<_>>>() else {
            return plain;
        };
        let (homes, arguments) = (&function.homes(&flow.cfg), &incoming(function));
        let trips = &shapes
            .iter()
            .map(|shape| (shape.header, (*shape, most_trips(function, shape, &plain))))
            .collect();
        let mut supposed = FxHashMap::default();
        for walk in 0..MOST_WALKS {
            let ranges = &plain.supposing(function, &supposed);
            let (mut proven, mut holds) = (FxHashMap::default(), true);
            for shape in &shapes {
                for &param in &function[shape.header].params {
                    let sums = Sums {
                        function,
                        ranges,
                        homes,
                        arguments,
                        trips,
                        param,
                        known: FxHashMap::default(),
                    };
                    let now = ranges.of(function, param);
                    let needed = sums.next_range(shape).meet(plain.of(function, param));
                    proven.insert(param, needed);
                    if now.join(needed) != now {
                        holds = false;
                        supposed.insert(
                            param,
                            widened(now, needed, walk).meet(Range::full(function[param].ty)),
                        );
                    }
                }
            }
            if holds {
                return plain.supposing(function, &proven);
            }
        }
        plain
    }
}

fn widened(now: Range, needed: Range, walk: u32) -> Range {
    let outward = |bound: i64| {
        let step = STEPS
            .into_iter()
            .find(|&step| step >= bound && walk < 2 * EXACT_WALKS);
        step.unwrap_or(i64::MAX)
    };
    let both = now.join(needed);
    match walk {
        ..EXACT_WALKS => both,
        _ => Range {
            low: if both.low < now.low && both.low < 0 {
                !outward(!both.low)
            } else if both.low < now.low {
                0
            } else {
                both.low
            },
            high: if both.high > now.high {
                outward(both.high)
            } else {
                both.high
            },
            zeros: 0,
            ones: 0,
        },
    }
}

/// How often the back edge is taken at most.
fn most_trips(function: &Function, shape: &Shape, ranges: &Ranges) -> Option<i128> {
    let counted = function[shape.header].params.iter().filter_map(|&param| {
        let step = i128::from(function.signed_of(shape.induction(function, param)?.step)?).abs();
        let range = ranges.of(function, param);
        let span = i128::from(range.high) - i128::from(range.low);
        (step > 0 && (span + step) >> (function[param].ty.bits() - 1) == 0).then(|| span / step)
    });
    counted
        .chain(
            shape
                .simulated_trips(function, MOST_SIMULATED)
                .map(i128::from),
        )
        .min()
}

/// Follows the additions to one parameter of a header.
struct Sums<'a> {
    function: &'a Function,
    ranges: &'a Ranges<'a>,
    homes: &'a Table<Value, Option<Block>>,
    arguments: &'a Lists<Value>,
    /// By header.
    trips: &'a FxHashMap<Block, (Shape<'a>, Option<i128>)>,
    param: Value,
    known: FxHashMap<Value, Option<Growth>>,
}

impl Sums<'_> {
    /// What the parameter can be if the suppositions have held so far.
    fn next_range(mut self, shape: &Shape) -> Range {
        let (function, full) = (self.function, Range::full(self.function[self.param].ty));
        let [first, _] = shape
            .arguments(function, self.param)
            .expect("it is the header's");
        let first = self.ranges.at(function, first, shape.preheader);
        let summed = self.over_loop(shape.header).and_then(|(least, most)| {
            let [low, high] =
                [i128::from(first.low) + least, i128::from(first.high) + most].map(i64::try_from);
            Some(Range::between(low.ok()?, high.ok()?))
                .filter(|it| it.is_within(full.low, full.high))
        });
        let returned = self
            .ranges
            .returning(self.param)
            .map_or(first, |later| first.join(later));
        summed.unwrap_or(returned)
    }

    fn over_loop(&mut self, header: Block) -> Option<Growth> {
        let (shape, trips) = &self.trips[&header];
        let [_, next] = shape.arguments(self.function, self.param)?;
        let (trips, (least, most)) = ((*trips)?, self.growth(next, shape, 0)?);
        Some((
            least.min(0).checked_mul(trips)?,
            most.max(0).checked_mul(trips)?,
        ))
        .filter(|(least, most)| most.abs().max(least.abs()) >> 64 == 0)
    }

    /// What one iteration has added to the parameter to get this value, if it is such a sum.
    fn growth(&mut self, value: Value, shape: &Shape, depth: u32) -> Option<Growth> {
        if value == self.param {
            return Some((0, 0));
        }
        let home = self.homes[value].filter(|&home| shape.contains(home) && depth < LONGEST_SUM)?;
        if let Some(&known) = self.known.get(&value) {
            return known;
        }
        self.known.insert(value, None);
        let (function, ranges, arguments) = (self.function, self.ranges, self.arguments);
        let term = |value| {
            let range = ranges.at(function, value, home);
            (i128::from(range.low), i128::from(range.high))
        };
        let plus = |a: Growth, b: Growth| (a.0 + b.0, a.1 + b.1);
        let either = |a: Growth, b: Growth| (a.0.min(b.0), a.1.max(b.1));
        let inner = self.trips.get(&home).map(|(inner, _)| {
            (
                inner,
                Sums {
                    param: value,
                    known: FxHashMap::default(),
                    ..*self
                },
            )
        });
        let mut of = |value| self.growth(value, shape, depth + 1);
        let growth = match (function[value].op, &function[value].args[..], inner) {
            (Op::Binary(Binary::Add), &[a, b], _) => of(a)
                .map(|sum| plus(sum, term(b)))
                .or_else(|| Some(plus(of(b)?, term(a)))),
            (Op::Binary(Binary::Sub), &[a, b], _) => {
                of(a).map(|sum| plus(sum, (-term(b).1, -term(b).0)))
            }
            (Op::Select, &[_, a, b], _) => Some(either(of(a)?, of(b)?)),
            (Op::Param, ..) if home == shape.header => None,
            (Op::Param, _, Some((inner, mut sums))) => Some(plus(
                of(inner.arguments(function, value)?[0])?,
                sums.over_loop(home)?,
            )),
            (Op::Param, ..) => arguments
                .of(value)
                .map(of)
                .reduce(|a, b| Some(either(a?, b?)))?,
            _ => None,
        };
        self.known.insert(value, growth);
        growth
    }
}
