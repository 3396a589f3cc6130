//! Chooses how a nest runs: every [`Schedule`] that is legal, in every tuning that fits, is priced
//! by one cost model, and the cheapest becomes the [`Plan`].

mod access;
mod column;
mod cost;
mod dependence;
mod explain;
mod layout;
mod lookup;
mod sample;
mod schedule;
mod sizes;
mod stream;

pub use access::Access;
pub use column::{Column, Part, Piece, Source, Write};
use connex_ir::{Loop, Op};
pub use cost::{Estimate, scalar_cycles};
pub use layout::Layout;
use layout::Tuning;
pub use lookup::{Lookup, Lookups};
use sample::Samples;
pub use schedule::{Role, Schedule};
pub use sizes::Sizes;
pub use stream::Stream;

use crate::Options;
use crate::algebra::{Domain, Guard, Poly};
use crate::hardware::Hardware;
use crate::nest::{Counters, Nest, Reduction};
use crate::obstacle::{Obstacle, Result};

/// Lines that each thread keeps for the values that do not fit its registers.
const SPILL_LINES: i64 = 14;
/// Transfers may run this far past the program's data without leaving main memory.
const SLACK_BYTES: i64 = 1 << 19;

#[derive(Clone)]
pub struct Plan {
    pub schedule: Schedule,
    /// For each of the nest's references.
    pub accesses: Vec<Access>,
    pub lookups: Lookups,
    pub layout: Layout,
    pub threads: i64,
    /// What the launcher tests, in order.
    pub guard: Guard,
    /// Where this fails, one thread does all the tiles.
    pub unordered: Guard,
    /// Whether a last, partial block may instead be a whole one that does some iterations again.
    pub overlaps: bool,
    /// The fewest rows or blocks that make a tile worth its overhead.
    pub least_tile: i64,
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
}

impl<'a> Planner<'a> {
    pub fn new(nest: &'a Nest, hardware: &'a Hardware, options: &'a Options) -> Result<Planner<'a>> {
        let reductions = nest.reductions(nest.root, options.fast_math)?;
        if nest.searches() {
            check_search(nest, &reductions)?;
        }
        let samples = Samples::new(nest);
        if samples.is_empty() {
            return Err(Obstacle::new("it cannot run long enough to gain"));
        }
        Ok(Planner {
            nest,
            hardware, options, samples,
            reductions,
        })
    }

    /// The cheapest way to use the array.
    pub fn on_array(&self) -> Result<Plan> {
        let (mut best, mut obstacle): (Option<Plan>, _) = (None, None);
        let mut candidates = schedule::candidates(self.nest);
        candidates.retain(|(root, ..)| !self.nest.searches() || *root == Role::Lane);
        for candidate in &candidates {
            match self.tuned(candidate) {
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
        let plan = best.ok_or_else(|| obstacle.expect("there is always a candidate"))?;
        self.worthwhile(plan, self.options.always)
    }

    /// The root's iterations shared among the threads, with all else left as it is. If the programmer has `asked`
    /// for that, it is done at any size.
    pub fn on_threads(&self, asked: bool) -> Result<Plan> {
        if self.nest.searches() || self.hardware.threads == 1 {
            return Err(Obstacle::new("it has one thread to run on"));
        }
        self.worthwhile(self.tuned(&(Role::Row, Role::Lane, Vec::new()))?, asked)
    }

    fn worthwhile(&self, mut plan: Plan, asked: bool) -> Result<Plan> {
        let threshold = if asked {
            Guard::TRUE
        } else {
            cost::threshold(self.nest, self.hardware, &plan)
        };
        plan.guard = Guard::all(
            self.nest
                .assumptions
                .iter()
                .cloned()
                .chain([threshold, plan.guard]),
        );
        match plan.guard == Guard::FALSE {
            true => Err(Obstacle::new("the controller alone is faster")),
            false => Ok(plan),
        }
    }

    fn tuned(&self, candidate: &schedule::Outline) -> Result<Plan> {
        let (nest, hardware) = (self.nest, self.hardware);
        let schedule = Schedule::new(nest, candidate, &self.reductions, self.options.fast_math)?;
        let (accesses, lookups) = access::classify(nest, &schedule)?;
        let mut plan = Plan {
            threads: self.threads(&lookups)?,
            schedule,
            accesses,
            lookups,
            layout: Layout::default(),
            guard: Guard::TRUE,
            unordered: Guard::TRUE,
            overlaps: false,
            least_tile: 1,
            estimate: Estimate::default(),
            array_obstacle: None,
        };
        let share = (hardware.lines - plan.shared_lines()) / plan.threads;
        let budget = share - SPILL_LINES.min(share / 3);
        let mut best: Option<Plan> = None;
        for tuning in self.tunings(&plan.schedule) {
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
                (plan.guard, plan.unordered, plan.overlaps) =
                    (best.guard.clone(), best.unordered.clone(), best.overlaps);
            }
            cost::price(nest, hardware, &mut plan);
            if best
                .as_ref()
                .is_none_or(|best| plan.estimate.cycles < 0.97 * best.estimate.cycles)
            {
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

    /// The plainest first, which a later one must beat by a margin.
    fn tunings(&self, schedule: &Schedule) -> Vec<Tuning> {
        let nest = self.nest;
        let ragged = |row: Loop| {
            schedule
                .roles
                .keys()
                .any(|&id| !nest.trips(id).stride(row).is_zero())
        };
        let jams = schedule
            .row()
            .filter(|&row| schedule.spanning().next().is_some() && !ragged(row));
        let rows = jams.map_or(1, |row| nest.trips(row).constant().unwrap_or(i64::MAX));
        let jams = [1, 2, 4, 8]
            .into_iter()
            .filter(|&jam| jam == 1 || jam <= rows);
        let neighbours = nest.references.len() > 2 && schedule.spanning().next().is_some();
        let reaches = &[0, 1, 16][..if neighbours { 3 } else { 1 }];
        jams.flat_map(|jam| reaches.iter().map(move |&reach| Tuning { jam, reach }))
            .collect()
    }

    fn legalize(&self, plan: &mut Plan) -> Result<()> {
        let (nest, layout) = (self.nest, &plan.layout);
        let legality = dependence::check(
            nest,
            &plan.schedule,
            &plan.accesses,
            &layout.streams,
            &self.samples,
        )?;
        let movable = layout
            .streams
            .iter()
            .map(|stream| self.movable(plan, stream));
        let readable = plan
            .lookups
            .0
            .iter()
            .map(|lookup| lookup.readable(self.hardware));
        let fits = Guard::all(movable.chain(readable).chain([self.countable(plan)]));
        if !self.samples.allow(&fits) {
            return Err(Obstacle::new(
                "its strides or counts are too large for transfers and cells",
            ));
        }
        let accumulates = !self.reductions.is_empty()
            || plan
                .lookups
                .0
                .iter()
                .any(|lookup| lookup.increment.is_some());
        plan.overlaps = plan.schedule.lane().is_some()
            && !(legality.in_place || layout.updates() || accumulates || nest.searches());
        plan.guard = Guard::all([fits, legality.required]);
        plan.unordered = if self.samples.allow(&legality.unordered) {
            legality.unordered
        } else {
            Guard::FALSE
        };
        Ok(())
    }

    /// Holds if the engine can move a stream's lines, although they may take in more than the program reads.
    fn movable(&self, plan: &Plan, stream: &Stream) -> Guard {
        let (nest, width, stride) = (self.nest, plan.layout.width, stream.lane_stride());
        let mut guards: Vec<Guard> = stream
            .axes
            .iter()
            .map(|axis| Guard::not_zero(&axis.stride))
            .collect();
        guards.push(Guard::between(
            stride.clone() * stride.likely_sign(),
            1,
            2 * SLACK_BYTES,
        ));
        let reach = stride.clone() * width;
        let near = reach
            .constant()
            .is_some_and(|reach| (-4096..=SLACK_BYTES).contains(&reach));
        let certain = |place: usize| nest.is_sure(nest.references[place].block) && !nest.searches();
        if !near
            || !stream
                .members
                .iter()
                .any(|member| certain(member.reference))
        {
            let (mut domain, first) = (
                Domain::default(),
                &nest.references[stream.members[0].reference],
            );
            let address = first
                .anywhere(nest, &Counters::default(), &mut domain)
                .unwrap_or_default();
            let beyond = &stride * &domain.unknown(Poly::from(width));
            guards.push(domain.confined(&(address + beyond), 0, self.hardware.memory_end - 4096));
        }
        Guard::all(guards)
    }

    /// Holds if no cell's count in a histogram can outgrow 15 bits.
    fn countable(&self, plan: &Plan) -> Guard {
        let nest = self.nest;
        let counting = nest
            .references
            .iter()
            .zip(&plan.accesses)
            .filter(|(it, access)| it.writes && matches!(access, Access::Indexed(..)));
        let mut hits = Poly::default();
        for (reference, _) in counting {
            let mut product = Poly::from(1);
            for id in nest.flow.loops.around(reference.block) {
                let Some(count) = nest.counts[id]
                    .as_ref()
                    .filter(|count| !count.trips.has_counters())
                else {
                    return Guard::FALSE;
                };
                let spans = plan.schedule.spanning().any(|other| other == id)
                    && plan.schedule.role(nest.root) != Some(Role::Folded);
                product =
                    &product * &(count.trips.clone() + if spans { plan.layout.width } else { 0 });
            }
            hits = hits + product;
        }
        Guard::between(hits, 0, 0x7FF0 * self.hardware.cells)
    }
}

impl Plan {
    pub fn shared_lines(&self) -> i64 {
        self.lookups
            .lines(self.threads)
            .last()
            .copied()
            .unwrap_or(0)
    }

    pub fn uses_array(&self) -> bool {
        self.schedule.spanning().next().is_some()
    }
}

/// Cells run ahead of the exit, so a search may do nothing that could be seen or go wrong.
fn check_search(nest: &Nest, reductions: &[Reduction]) -> Result<()> {
    let reaches_far = |inst| {
        nest.references
            .iter()
            .any(|it| it.inst == inst && !it.is_affine() && it.object_bytes.is_none())
    };
    for (_, inst) in nest.instructions(nest.root) {
        let data = &nest.function[inst];
        let harmless = match data.op {
            Op::Load(_) => !reaches_far(inst),
            Op::Binary(op) if op.divides() => !nest.ranges[data.args[1]].contains(0),
            op => !op.may_fault(),
        };
        if !harmless {
            return Err(
                Obstacle::new("it may leave early, and also writes or may fault")
                    .at(data.location)
                    .remedy("find the end in one loop, and do the work in another"),
            );
        }
    }
    let ends = |id: Loop| id == nest.root || nest.counts[id].is_some();
    match reductions.is_empty() && nest.flow.loops.all.keys().all(ends) {
        true => Ok(()),
        false => Err(Obstacle::new(
            "it may leave early, and also keeps a total or loops on its data",
        )
        .remedy("find the end in one loop, and do the work in another")),
    }
}
