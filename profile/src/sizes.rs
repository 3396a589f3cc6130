//! The trip counts of loops that were spread over cells or threads.
//!
//! Their own tests never run. Instead the run stops where a job starts, and reads the counts
//! that its launcher left in the words below the job, the first highest.

use connex_asm::Executable;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::{Error, Loop, section};

/// A worker, and the loops that one of its jobs stands for, each after the one around it.
#[derive(Serialize, Deserialize)]
pub struct Launch {
    pub worker: String,
    pub loops: Vec<CountedLoop>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct CountedLoop {
    /// The number of the condition that ends it.
    pub exit: u32,
    /// The place of the loop around it.
    pub outer: Option<usize>,
    /// `None` if the job has them.
    pub trips: Option<u32>,
}

/// By the address of a worker, its loops and what they have done so far.
#[derive(Default)]
pub struct Sizes(FxHashMap<u32, Vec<(CountedLoop, Loop)>>);

impl Sizes {
    pub fn new(executable: &Executable) -> Result<Sizes, Error> {
        let mut sizes = Sizes::default();
        for part in section::read(executable)? {
            for (launch, &worker) in part.survey.launches().zip(&part.workers) {
                let loops = launch.loops.iter().map(|&each| (each, Loop::default()));
                sizes.0.insert(worker, loops.collect());
            }
        }
        Ok(sizes)
    }

    /// The address of each worker. Its first argument is a job.
    pub fn workers(&self) -> impl Iterator<Item = u32> {
        self.0.keys().copied()
    }

    /// Counts one job, given a way to read main memory.
    pub fn count(&mut self, worker: u32, job: u32, word: impl Fn(u32) -> Option<i32>) {
        let (mut address, mut iterations) = (job, Vec::new());
        for (counted, total) in self.0.get_mut(&worker).into_iter().flatten() {
            let trips = counted.trips.unwrap_or_else(|| {
                address = address.wrapping_sub(4);
                word(address).map_or(0, |trips| trips.max(0) as u32)
            });
            let outer = counted.outer.and_then(|place| iterations.get(place));
            let entries: u64 = outer.copied().unwrap_or(1);
            let more = Loop {
                entries,
                iterations: entries.saturating_mul(trips.into()),
                ..Loop::default()
            };
            iterations.push(more.iterations);
            total.add(more);
        }
    }

    /// What a worker's loops have done, each with the condition that ends it.
    pub(crate) fn of(&self, worker: u32) -> impl Iterator<Item = (usize, Loop)> {
        let loops = self.0.get(&worker).into_iter().flatten();
        loops.map(|&(counted, total)| (counted.exit as usize, total))
    }
}
