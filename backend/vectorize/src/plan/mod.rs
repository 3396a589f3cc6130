//! Chooses how a nest runs: every [`Schedule`] that is legal, in every tuning that fits, is priced
//! by one cost model, and the cheapest becomes the [`Plan`].

mod access;
mod column;
mod cost;
mod dependence;
mod distribute;
mod explain;
mod interleave;
mod layout;
mod legal;
mod lookup;
mod ragged;
mod resident;
mod sample;
mod schedule;
mod sizes;
mod split_search;
mod stream;
mod tail;
mod tuning;

pub use access::Access;
pub use column::{Column, Part, Piece, Source, Write};

pub use cost::{Estimate, scalar_cycles};
pub use distribute::{Distribution, distribute};

pub use layout::{Layout, Ring};
pub use lookup::{Lookup, Lookups};
pub use resident::{Resident, Sheet, Spot, Written};
use sample::Samples;
pub use schedule::{Role, Schedule};
pub use sizes::Sizes;
pub use split_search::{SplitSearch, split_search};
pub use stream::{Axis, Stream};
pub use tail::Tail;

use crate::Options;
use crate::algebra::Guard;
use crate::hardware::Hardware;
use crate::nest::{Nest, Reduction};
use crate::obstacle::{Obstacle, Result};

/// Lines that each thread keeps for the values that do not fit its registers.
const SPILL_LINES: i64 = 14;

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
    /// Holds if promoted accumulators are alone at their addresses.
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
            legal::check_search(nest, &[&reductions[..], &scans].concat())?;
        }
        let samples = Samples::new(nest);
        if samples.is_empty() {
            return Err(Obstacle::new("it cannot run long enough to gain"));
        }
        let exclusion = dependence::exclusion(nest);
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
        let (mut best, mut obstacle): (Option<Plan>, _) = (None, None);
        let mut candidates = schedule::candidates(self.nest);
        candidates.retain(|(root, ..)| !self.nest.searches() || *root == Role::Lane);
        candidates.sort_by_key(|candidate| match candidate {
            (Role::Serial, Role::Strip, _) => 2,
            (_, role, _) => u8::from(*role == Role::Sweep),
        });
        for candidate in &candidates {
            match self.tuned(candidate) {
                // Arrays of unknown size may not fit, and then a tiled plan is the safer bet.
                Ok(plan)
                    if plan.may_not_fit()
                        && best.as_ref().is_some_and(|best| best.resident.is_none()) => {}
                // Tiles serve a root over the cells at least as well, if they can at all.
                Ok(_)
                    if candidate.0 == Role::Sweep
                        && best
                            .as_ref()
                            .is_some_and(|best| best.schedule.lane() == Some(self.nest.root)) => {}
                Ok(plan)
                    if best
                        .as_ref()
                        .is_none_or(|best| plan.estimate.cycles < best.estimate.cycles) =>
                {
                    best = Some(plan)
                }
                Ok(_) => {}
                Err(found) => drop(obstacle.get_or_insert(found)),
            }
        }
        best.ok_or_else(|| obstacle.expect("there is always a candidate"))
    }

    /// The root's iterations shared among the threads, with all else left as it is.
    pub fn on_threads(&self) -> Option<Plan> {
        let is_possible =
            !self.nest.searches() && self.hardware.threads > 1 && self.scans.is_empty();
        is_possible.then(|| self.tuned(&(Role::Row, Role::Lane, Vec::new())).ok())?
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
            plan.guard,
        ]));
        match plan.guard == Guard::FALSE {
            true => Err(Obstacle::new("the controller alone is faster")),
            false => Ok(plan),
        }
    }

    fn tuned(&self, candidate: &schedule::Outline) -> Result<Plan> {
        let (nest, hardware) = (self.nest, self.hardware);
        let schedule = Schedule::new(
            nest,
            candidate,
            [&self.reductions, &self.scans],
            self.options.fast_math,
        )?;
        let (accesses, lookups) = access::classify(nest, &schedule)?;
        if !self.scans.is_empty() && !lookups.0.is_empty() {
            return Err(Obstacle::new("it has both a running total and a table"));
        }
        let is_alone = schedule.tiled().is_none() && candidate.1 != Role::Sweep;
        let threads = self
            .threads(&lookups)?
            .min(if is_alone { 1 } else { i64::MAX });
        let mut plan = Plan {
            threads,
            schedule,
            accesses,
            lookups,
            ..Plan::verbatim(nest)
        };
        if candidate.1 == Role::Sweep {
            return self.resident(plan);
        }

        let mut best: Option<Plan> = None;
        for tuning in self.tunings(&plan) {
            plan.threads = tuning.threads;
            let share = (hardware.lines - plan.shared_lines()) / plan.threads;
            let budget = share - SPILL_LINES.min(share / 3);
            match Layout::fit(
                nest,
                &plan.schedule,
                &plan.accesses,
                tuning,
                hardware.cells,
                budget,
            ) {
                Ok(layout) => plan.layout = layout,
                Err(_) if best.is_some() => continue,
                Err(obstacle) => return Err(obstacle),
            }
            if best
                .as_ref()
                .is_none_or(|best| !best.layout.chunks.keys().eq(plan.layout.chunks.keys()))
            {
                match self.legalize(&mut plan) {
                    Err(_) if best.is_some() => continue,
                    result => result?,
                }
            } else if let Some(best) = &best {
                (plan.guard, plan.unordered, plan.in_place) =
                    (best.guard.clone(), best.unordered.clone(), best.in_place);
            }
            plan.tail = plan.choose_tail(nest);
            cost::price(nest, hardware, &mut plan);

            if best.as_ref().is_none_or(|best| {
                plan.estimate.cycles < tuning.margin(best) * best.estimate.cycles
            }) {
                best = Some(plan.clone());
            }
        }
        Ok(best.expect("the first tuning gives a plan or an obstacle"))
    }

    /// As many as have room beside the tables.
    fn threads(&self, lookups: &Lookups) -> Result<i64> {
        let fits = |&threads: &i64| {
            lookups
                .lines(threads)
                .last()
                .is_some_and(|shared| shared + 24 * threads <= self.hardware.lines)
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

    /// Whether it is one loop whose threads mostly wait for the bus, so that unrolling would gain nothing.
    pub fn spares_slots(&self) -> bool {
        let is_shared = self.threads > 1 && self.unordered == Guard::TRUE;
        is_shared && self.schedule.roles.len() == 1 && 2.0 * self.estimate.slots < self.estimate.bus
    }

    pub fn uses_array(&self) -> bool {
        self.schedule.spanning().next().is_some()
    }
}
