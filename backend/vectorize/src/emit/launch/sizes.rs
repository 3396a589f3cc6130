//! Lets a profile learn how long offloaded loops are, though their own tests never run.
//!
//! The launcher leaves each count that is not a constant in a word below the job, the first
//! highest, and the simulator reads them as the worker starts.

use connex_ir::{Binary, Loop, Space, Symbol, Terminator};

use crate::emit::Emitter;
use crate::emit::copy::Copy;
use crate::emit::job::Job;
use crate::nest::Nest;
use crate::plan::Plan;

/// A worker, and the loops that one of its jobs stands for, each after the one around it.
pub struct Launch {
    pub worker: Symbol,
    pub loops: Vec<CountedLoop>,
}

pub struct CountedLoop {
    /// The number of the source condition that ends it.
    pub exit: u32,
    /// The place of the loop around it.
    pub outer: Option<usize>,
    /// `None` if the job has them.
    pub trips: Option<u32>,
}

impl Launch {
    pub(crate) fn new(worker: Symbol, nest: &Nest, plan: &Plan) -> Launch {
        let loops = counted_loops(nest, plan).into_iter().map(|each| each.1);
        let loops = loops.collect();
        Launch { worker, loops }
    }
}

fn counted_loops(nest: &Nest, plan: &Plan) -> Vec<(Loop, CountedLoop)> {
    let (mut found, mut pending) = (Vec::new(), vec![(nest.root, None)]);
    while let Some((id, outer)) = pending.pop() {
        let count = nest.counts[id].as_ref().filter(|count| count.only_exit);
        if let Some(count) = count.filter(|_| plan.schedule.role(id).is_some())
            && let Some(block) = count.exit
            && let Terminator::Branch { hint, .. } = nest.function[block].terminator
            && let Some(probe) = hint.probe
        {
            let inner = nest.flow.loops[id].children.iter();
            pending.extend(inner.map(|&inner| (inner, Some(found.len()))));
            let (exit, trips) = (probe.condition, count.trips.constant());
            let trips = trips.map(|trips| trips.max(0) as u32);
            found.push((id, CountedLoop { exit, outer, trips }));
        }
    }
    found
}

impl Emitter<'_, '_> {
    /// A job with its sizes. A count that follows an outer counter is taken halfway through that.
    pub fn new_job(&mut self) -> Job {
        let loops = counted_loops(self.nest, self.plan);
        let below = 4 * loops.iter().filter(|each| each.1.trips.is_none()).count() as i64;
        let slot = self.slot(Space::Main, below + self.job_bytes());
        let (mut halfway, mut offset) = (Copy::default(), below);
        for (id, counted) in loops {
            let trips = self.poly(&halfway, self.nest.trips(id));
            halfway.counters.insert(id, self.op(Binary::Shr, trips, 1));
            if counted.trips.is_none() {
                offset -= 4;
                let address = self.add(slot, offset);
                self.set(address, trips);
            }
        }
        Job::new(self.nest, self.add(slot, below))
    }
}
