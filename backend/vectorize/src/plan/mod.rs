//! Chooses how a nest runs: every [`Schedule`] that is legal, in every tuning that fits, is priced
//! by one cost model, and the cheapest becomes the [`Plan`].

mod access;
mod cost;
mod dependence;
mod explain;
mod lookup;
mod resident;
mod sample;
mod schedule;
mod search;
mod sizes;
mod split;
mod tiled;

pub use access::Access;
pub use cost::{Estimate, scalar_cycles};
pub use lookup::{Lookup, Lookups, Purpose};
pub use resident::{Resident, Sheet, Spot, Written};
use sample::Samples;
use schedule::Candidate;
pub use schedule::{Role, Schedule};
pub use sizes::{Sizes, UNCOUNTED};
pub use split::{Distribution, SplitSearch, Stretches, Wrap, distribute, split_search, stretches};
pub use tiled::{Axis, Column, Layout, Part, Piece, Ring, Source, Stream, Tail, Write};

use crate::Options;
use crate::algebra::Guard;
use crate::hardware::Hardware;
use crate::nest::{Nest, Reduction, Reference};
use crate::obstacle::{Obstacle, Result};

/// Lines that each thread keeps for the values that do not fit its registers.
const SPILL_LINES: i64 = 14;

/// Lines that a thread needs beside the tables.
const LEAST_LINES: i64 = 24;

/// Each schedule compares every two loops of a nest, and every two accesses that may conflict.
/// The loops of a larger nest go to the array separately.
const MOST_LOOPS: usize = 32;
const MOST_COMPARISONS: usize = 150_000;

#[derive(Clone)]
pub struct Plan {
    pub schedule: Schedule,
    /// For each of the nest's references.
    pub accesses: Vec<Access>,
    pub lookups: Lookups,
    pub layout: Layout,
    /// The arrays that stay in local memory, if the nest is not tiled.
    pub resident: Option<Resident>,
    pub threads: i64,
    /// What the launcher tests, in order.
    pub guard: Guard,
    /// Where this fails, one thread does all the tiles.
    pub unordered: Guard,
    /// Whether something that is read may be written, so that no iteration can be done twice.
    pub in_place: bool,
    pub tail: Tail,
    /// The fewest rows or blocks that make a tile worth its overhead.
    pub least_tile: i64,
    /// Fewer rows or blocks than this are not worth waking other threads for.
    pub least_shared: i64,
    pub estimate: Estimate,
    /// Why a plan for the threads alone has no better rival.
    pub array_obstacle: Option<Obstacle>,
}

pub struct Planner<'a> {
    nest: &'a Nest,
    hardware: &'a Hardware,
    options: &'a Options<'a>,
    samples: Samples,
    reductions: Vec<Reduction>,
    scans: Vec<Reduction>,
    /// Holds if promoted accumulators are alone at their addresses, and what is read again is unchanged.
    exclusion: Guard,
}

impl<'a> Planner<'a> {
    pub fn new(
        nest: &'a Nest,
        hardware: &'a Hardware,
        options: &'a Options,
    ) -> Result<Planner<'a>> {
        let scans = nest.scans();
        let reductions = nest.reductions(nest.root, options.fast_math, &scans)?;
        if nest.searches() {
            search::check_search(nest, &[&reductions[..], &scans].concat())?;
        }
        let samples = Samples::new(nest);
        if samples.is_empty() {
            return Err(Obstacle::new("it cannot run long enough to gain"));
        }
        let exclusion = Guard::all([dependence::exclusion(nest), dependence::rereadable(nest)]);
        if !samples.allow(&exclusion) {
            return Err(Obstacle::new(
                "a total in memory is also accessed through another address",
            ));
        }
        Ok(Planner {
            nest,
            hardware,
            options,
            samples,
            reductions,
            scans,
            exclusion,
        })
    }

    /// The cheapest way to use the array.
    pub fn on_array(&self) -> Result<Plan> {
        if self.hardware.cells == 0 {
            return Err(Obstacle::new("-fno-vectorize keeps it off the array"));
        }
        if self.nest.loops().any(|id| self.nest.hints(id).no_vectorize) {
            return Err(Obstacle::new("a pragma turns vectorizing off"));
        }
        let candidates = schedule::candidates(self.nest);
        if self.nest.loops().count() > MOST_LOOPS
            || candidates.len() * self.conflicts() > MOST_COMPARISONS
        {
            return Err(Obstacle::new(
                "it has too many loops and accesses to plan as one",
            ));
        }
        let (mut best, mut obstacle) = (None, None);
        for candidate in candidates {
            match self.tuned(&candidate) {
                Ok(plan) if best.as_ref().is_none_or(|best| self.beats(&plan, best)) => {
                    best = Some(plan)
                }
                Ok(_) => {}
                Err(found) => obstacle = obstacle.or(Some(found)),
            }
        }
        best.ok_or_else(|| obstacle.expect("there is always a candidate"))
    }

    /// How many pairs of a store and an access there are that may lie in one object.
    fn conflicts(&self) -> usize {
        let others = |store: &Reference| {
            let all = self.nest.references.iter();
            all.filter(|other| !store.is_apart_from(other)).count()
        };
        self.nest.stores().map(others).sum()
    }

    fn beats(&self, plan: &Plan, earlier: &Plan) -> bool {
        let root = self.nest.root;
        // Arrays of unknown size may not fit, and then a tiled plan is the safer bet.
        let is_risky = plan.may_not_fit() && earlier.resident.is_none();
        // Tiles serve a root over the cells at least as well, if they can at all.
        let is_needless =
            plan.schedule.role(root) == Some(Role::Sweep) && earlier.schedule.lane() == Some(root);
        !is_risky && !is_needless && plan.estimate.cycles < earlier.estimate.cycles
    }

    /// The root's iterations shared among the threads, with all else left as it is.
    pub fn on_threads(&self) -> Option<Plan> {
        let moves_blocks = self.nest.loops().any(|id| self.nest.hints(id).block_move);
        let is_possible = !self.nest.searches()
            && self.hardware.threads > 1
            && self.scans.is_empty()
            && !moves_blocks;
        is_possible.then(|| self.tuned(&Candidate::THREADS).ok())?
    }

    /// Whether a plan for the threads is needed for the sizes that are too small for the array.
    pub fn leaves_gap(&self, plan: &Plan, rival: &Plan) -> bool {
        cost::leaves_gap(self.nest, self.hardware, plan, rival)
    }

    /// Completes a plan's guard. Unless it is wanted at `any_size`, that includes the sizes at which it gains.
    pub fn worthwhile(&self, mut plan: Plan, rival: Option<&Plan>, any_size: bool) -> Result<Plan> {
        let threshold = if any_size {
            Guard::TRUE
        } else {
            cost::threshold(self.nest, self.hardware, &plan, rival)
        };
        plan.guard = Guard::all(self.nest.assumptions.iter().cloned().chain([
            threshold,
            self.exclusion.clone(),
            self.payloads_last(&plan.schedule),
            self.speculation(&plan),
            plan.guard,
        ]));
        match plan.guard == Guard::FALSE {
            true => Err(Obstacle::new("the controller alone is faster")),
            false => Ok(plan),
        }
    }

    fn tuned(&self, candidate: &Candidate) -> Result<Plan> {
        let nest = self.nest;
        let totals = [&self.reductions[..], &self.scans];
        let schedule = Schedule::new(nest, candidate, totals, self.options.fast_math)?;
        if !self.samples.allow(&self.payloads_last(&schedule)) {
            return Err(Obstacle::new(
                "it keeps a value from memory that it may also overwrite",
            ));
        }
        let (accesses, lookups) = access::classify(nest, &schedule)?;
        if !self.scans.is_empty() && !lookups.0.is_empty() {
            return Err(Obstacle::new("it has both a running total and a table"));
        }
        let threads = self.threads(&lookups)?;
        let plan = Plan {
            threads,
            schedule,
            accesses,
            lookups,
            ..Plan::verbatim(nest)
        };
        match (candidate.role, plan.schedule.tiled()) {
            (Role::Sweep, _) => self.resident(plan),
            (_, Some(_)) => self.tiled(plan),
            (_, None) => self.tiled(Plan { threads: 1, ..plan }),
        }
    }

    /// Holds if the loads that the original might not make cannot fault. Tables have guards of their own.
    fn speculation(&self, plan: &Plan) -> Guard {
        let loads = (self.nest.references.iter().zip(&plan.accesses)).filter(|(it, access)| {
            let is_safe = it.writes || it.is_private(self.nest) || it.is_fixed_in_object();
            self.nest.speculates && !is_safe && !matches!(access, Access::Indexed(..))
        });
        Guard::all(loads.map(|(load, _)| load.readable(self.nest, self.hardware)))
    }

    /// Holds if what a variable was assigned from memory is still there at the end.
    fn payloads_last(&self, schedule: &Schedule) -> Guard {
        let reductions = schedule.reductions.values().flatten();
        let loads = reductions.flat_map(|it| it.rereads(self.nest));
        dependence::unwritten(self.nest, &loads.collect())
    }

    /// As many as have room beside the tables.
    fn threads(&self, lookups: &Lookups) -> Result<i64> {
        let fits = |&threads: &i64| {
            lookups
                .lines(threads)
                .last()
                .is_some_and(|shared| shared + LEAST_LINES * threads <= self.hardware.lines)
        };
        let found = (1..=self.hardware.threads).rev().find(fits);
        found.or(lookups.0.is_empty().then_some(1)).ok_or_else(|| {
            let largest = lookups
                .0
                .iter()
                .max_by_key(|lookup| lookup.entries())
                .expect("there is a table");
            Obstacle::new(format!(
                "{} has {} entries, more than local memory holds",
                largest.subject,
                largest.entries()
            ))
        })
    }
}

impl Plan {
    /// The nest as it is, on one thread of the controller.
    pub fn verbatim(nest: &Nest) -> Plan {
        Plan {
            schedule: Schedule::serial(nest),
            accesses: vec![Access::Scalar; nest.references.len()],
            lookups: Lookups::default(),
            layout: Layout::default(),
            resident: None,
            threads: 1,
            guard: Guard::TRUE,
            unordered: Guard::TRUE,
            in_place: false,
            tail: Tail::Staged,
            least_tile: 1,
            least_shared: 2,
            estimate: Estimate::default(),
            array_obstacle: None,
        }
    }

    pub fn shared_lines(&self) -> i64 {
        self.lookups
            .lines(self.threads)
            .last()
            .copied()
            .unwrap_or(0)
    }

    /// Whether the loops inside need plans of their own, for when this one turns out too large.
    pub fn may_not_fit(&self) -> bool {
        self.resident
            .as_ref()
            .is_some_and(|resident| !resident.fits)
    }

    pub fn splits_sweeps(&self) -> bool {
        self.resident
            .iter()
            .any(|resident| !resident.splits.is_empty())
    }

    /// Whether it is one loop whose threads mostly wait for the bus, so that unrolling would gain nothing.
    pub fn spares_slots(&self) -> bool {
        let is_shared = self.threads > 1 && self.unordered == Guard::TRUE;
        is_shared && self.schedule.roles.len() == 1 && 2.0 * self.estimate.slots < self.estimate.bus
    }

    pub fn uses_array(&self) -> bool {
        self.schedule.uses_array()
    }
}
