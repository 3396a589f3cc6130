//! What compiled code counts for the profile. One counter serves a whole path of instructions.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::observe::profile::Stall;
use crate::observe::profiler::{Profiler, RowId};

/// An instruction on a path.
#[derive(Clone, Copy)]
pub(super) struct Passed {
    pub row: RowId,
    pub taken: bool,
    pub refill: u32,
}

/// What a counter counts.
pub(super) enum Tally {
    /// Runs of a path. A thread that ran `alone` has stalled for each of its latencies.
    Path {
        path: Vec<Passed>,
        alone: bool,
    },
    Stalls(RowId, Stall),
    /// The cells that were active at each of these instructions.
    ActiveCells(Vec<RowId>),
    KeptAll(RowId),
    KeptNone(RowId),
    KeptSome(RowId),
}

/// Each counter is boxed, since code holds its address.
#[derive(Default)]
pub(super) struct Tallies(Vec<(Tally, Box<AtomicU64>)>);

impl Tallies {
    /// The address of a new counter.
    pub fn counter(&mut self, tally: Tally) -> *mut u64 {
        self.0.push_mut((tally, Box::default())).1.as_ptr()
    }

    pub fn clear(&self) {
        self.0
            .iter()
            .for_each(|(_, counter)| counter.store(0, Relaxed));
    }

    pub fn add_to(&self, profiler: &mut Profiler) {
        for (tally, counter) in &self.0 {
            let count = counter.load(Relaxed);
            match tally {
                _ if count == 0 => {}
                Tally::Path { path, alone } => path
                    .iter()
                    .for_each(|passed| passed.add_to(profiler, count, *alone)),
                Tally::Stalls(row, stall) => profiler.counters(*row).stalls[*stall] += count,
                Tally::ActiveCells(rows) => rows
                    .iter()
                    .for_each(|row| profiler.counters(*row).active_cells += count),
                Tally::KeptAll(row) => profiler.counters(*row).masks.all += count,
                Tally::KeptNone(row) => profiler.counters(*row).masks.none += count,
                Tally::KeptSome(row) => profiler.counters(*row).masks.some += count,
            }
        }
    }
}

impl Passed {
    fn add_to(&self, profiler: &mut Profiler, times: u64, alone: bool) {
        let (on_array, _) = profiler.uses_mask(self.row);
        let counters = profiler.counters(self.row);
        counters.executed += times;
        counters.taken += times * u64::from(self.taken);
        counters.on_array += times * u64::from(on_array);
        if alone {
            counters.stalls[Stall::Refill] += times * u64::from(self.refill);
            profiler.count_latency(self.row, times);
        }
    }
}
