//! How long each loop is taken to run, and so how often each block.

use connex_ir::{Block, Loop, Table, Terminator};

use crate::algebra::{Atom, Poly};
use crate::nest::Nest;

/// The trips of a loop that only its data ends.
pub const UNCOUNTED: f64 = 8.0;

/// The trips of a loop whose count is a run-time value: among others like it, and alone.
const AMONG_OTHERS: f64 = 500.0;
const ALONE: f64 = 8000.0;

/// The same for each side of a window that slides in two or more dimensions.
const WINDOW: f64 = 7.0;

#[derive(Clone)]
pub struct Sizes(Table<Loop, f64>);

impl Sizes {
    /// What a profile says, or else enough to fill the array many times.
    pub fn usual(nest: &Nest) -> Sizes {
        // A profile has the average of a triangular loop, which is half its longest.
        let longest =
            |id, trips| f64::from(trips) * (1.0 + f64::from(nest.trips(id).has_counters()));
        let unknown = nest.loops().filter(|&id| Sizes::is_unknown(nest, id));
        let is_alone = nest.is_outermost && unknown.eq([nest.root]);
        let usual = if is_alone { ALONE } else { AMONG_OTHERS };
        let is_window = nest.loops().filter(|&id| slides(nest, id)).count() > 1;
        Sizes::new(nest, |id| match nest.hints(id).trips {
            Some(trips) => longest(id, trips),
            None if is_window && slides(nest, id) => WINDOW,
            None => usual,
        })
    }

    /// `unknown` gives the trips of each loop whose count is a run-time value.
    pub fn new(nest: &Nest, unknown: impl Fn(Loop) -> f64) -> Sizes {
        let mut trips = Table::filled(nest.flow.loops.all.len(), 0.0);
        for id in trips.keys().rev() {
            let profiled = nest.hints(id).trips;
            let midway = |poly: &Poly| {
                poly.evaluate(|atom| {
                    atom.counter()
                        .map_or(0, |outer| (trips[outer] / 2.0) as i64)
                })
            };
            let average = match &nest.counts[id] {
                None => profiled.map_or(UNCOUNTED, f64::from),
                Some(count) if Sizes::is_unknown(nest, id) => {
                    unknown(id) / if count.trips.has_counters() { 2.0 } else { 1.0 }
                }
                Some(count) if !count.only_exit && id != nest.root => {
                    midway(&count.trips) as f64 / 2.0
                }
                Some(count) => midway(&count.trips) as f64,
            };
            trips[id] = average.max(1.0);
        }
        Sizes(trips)
    }

    pub fn is_unknown(nest: &Nest, id: Loop) -> bool {
        nest.counts[id].as_ref().is_some_and(|count| {
            count
                .trips
                .atoms()
                .any(|atom| !matches!(atom, Atom::Counter(_)))
        })
    }

    pub fn trips(&self, id: Loop) -> f64 {
        self.0[id]
    }

    /// How often a block runs if each loop around it runs `trips` times.
    pub fn runs(nest: &Nest, block: Block, trips: impl Fn(Loop) -> f64) -> f64 {
        nest.flow.loops.around(block).map(trips).product()
    }
}

/// Whether a loop moves a load just as a loop around it does.
fn slides(nest: &Nest, id: Loop) -> bool {
    let around = || nest.flow.loops.around(nest.preheader(id));
    let mut loads = nest
        .references
        .iter()
        .filter(|it| !it.writes && it.moves_with(id));
    loads.any(|load| around().any(|outer| load.address.stride(outer) == load.address.stride(id)))
}

/// For each block, the share of its loop's iterations that come to it, times that of the loop's own entry.
pub fn chances(nest: &Nest) -> Table<Block, f64> {
    let mut chances = Table::filled(nest.function.blocks.len(), 0.0);
    for &block in nest.blocks(nest.root) {
        let own = nest.flow.loops.of(block).expect("the root holds it");
        let from = |&from: &Block| match &nest.function[from].terminator {
            _ if !nest.contains(own, from) || nest.flow.loops.of(from) != Some(own) => {
                chances[from]
            }
            Terminator::Branch { edges, hint, .. } => {
                let first = hint.taken.map_or(0.5, |taken| f64::from(taken) / 65535.0);
                chances[from]
                    * if edges[0].to == block {
                        first
                    } else {
                        1.0 - first
                    }
            }
            other => chances[from] / other.edges().len() as f64,
        };
        chances[block] = match nest.flow.dominators.dominates(block, nest.latch(own)) {
            true if own == nest.root => 1.0,
            true => chances[nest.preheader(own)],
            false => nest
                .flow
                .cfg
                .predecessors(block)
                .iter()
                .map(from)
                .sum::<f64>()
                .min(1.0),
        };
    }
    chances
}
