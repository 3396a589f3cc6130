//! Tells a guard that real programs pass from one that only a degenerate run could.
//!
//! `a[i] = a[i - n]` is safe for some `n`, and `a[i] = a[i - 1]` only if the loop runs once. Both
//! give a guard; trying it on made-up sizes and addresses shows which is worth testing at run time.

use connex_ir::Entity;
use rustc_hash::FxHashMap;

use crate::algebra::{Atom, Guard};
use crate::nest::Nest;

const TRIES: u64 = 400;
const KEPT: usize = 48;
/// In a sample, each loop of unknown length runs at least this often.
const LEAST_TRIPS: i64 = 12;
const SIZES: [i64; 12] = [0, 1, 1, 2, 5, 20, 64, 64, 300, 300, 2000, -3];

/// The large sizes grow by these until some are enough, as for a loop that starts at 48,000.
const SCALES: [i64; 4] = [1, 16, 256, 4096];

pub struct Samples(Vec<FxHashMap<Atom, i64>>);

impl Samples {
    pub fn new(nest: &Nest) -> Samples {
        let atoms = nest.atoms();
        let trips = nest.counts.values().flatten().map(|count| &count.trips);
        let unknown = trips.filter(|trips| trips.constant().is_none() && !trips.has_counters());
        let long = Guard::all(
            unknown
                .map(|trips| Guard::at_least(trips, LEAST_TRIPS))
                .chain(nest.assumptions.iter().cloned()),
        );
        let at_scale = |scale| {
            let samples = (0..TRIES).map(|seed| sample(nest, &atoms, seed, scale));
            let long = samples.filter(|sample| long.holds(&|atom| sample[&atom]));
            Samples(long.take(KEPT).collect())
        };
        let mut tried = SCALES.into_iter().map(at_scale);
        tried
            .find(|it| !it.is_empty())
            .unwrap_or(Samples(Vec::new()))
    }

    /// Whether each condition of a guard holds in some sample.
    pub fn allow(&self, guard: &Guard) -> bool {
        let holds = |part: &Guard| {
            self.0
                .iter()
                .any(|sample| part.holds(&|atom| sample.get(&atom).copied().unwrap_or(0)))
        };
        guard.clone().conjuncts().iter().all(holds)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

fn sample(nest: &Nest, atoms: &[Atom], seed: u64, scale: i64) -> FxHashMap<Atom, i64> {
    let mut state = seed.wrapping_mul(0x9E37_79B9_7F4A_7C15);
    let mut values: FxHashMap<Atom, i64> = FxHashMap::default();
    for &atom in atoms {
        state = state
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1_442_695_040_888_963_407);
        let random = (state >> 33) as usize;
        let is_base = || {
            nest.references
                .iter()
                .any(|reference| reference.address.coefficient(atom).constant() == Some(1))
        };
        let size = SIZES[(random >> 1) % SIZES.len()];
        let size = if size >= 300 { size * scale } else { size };
        let value = match atom {
            Atom::Symbol(symbol) => ((symbol.index() % 31) as i64 + 1) << 22,
            Atom::Quotient(place) => {
                let (dividend, divisor) = &nest.quotients[place as usize];
                let [dividend, divisor] = [dividend, divisor]
                    .map(|poly| poly.evaluate(|atom| values.get(&atom).copied().unwrap_or(0)));
                dividend.checked_div(divisor).unwrap_or(0)
            }
            Atom::Value(value) if nest.ranges[value].is_within(-0x8000, 0xFFFF) => {
                size.clamp(nest.ranges[value].low, nest.ranges[value].high)
            }
            _ if random & 1 == 0 && is_base() => (((random >> 1) % 31) as i64 + 32) << 22,
            _ => size,
        };
        values.insert(atom, value);
    }
    values
}
