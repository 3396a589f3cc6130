//! What must hold for a tiled plan to be right: its dependences, and the limits of transfers and cells.

use super::order;
use crate::algebra::{Domain, Guard, Poly};
use crate::hardware::LOWEST_ADDRESS;
use crate::nest::{Counters, MOST_TRIPS, Reference};
use crate::obstacle::{Obstacle, Result};
use crate::plan::{Access, Plan, Planner, Purpose, Stream};

/// Transfers may run this far past the program's data without leaving main memory.
const SLACK_BYTES: i64 = 1 << 19;

/// The most that one cell may count for one entry of a histogram.
const MOST_HITS: i64 = 0x7FF0;

/// Holds if ragged rows have a rectangle around them.
fn around_rows(plan: &Plan) -> Guard {
    let Some(ragged) = &plan.schedule.ragged else {
        return Guard::TRUE;
    };
    Guard::all([
        ragged.valid.clone(),
        Guard::between(&ragged.lanes, 1, MOST_TRIPS),
    ])
}

impl Planner<'_> {
    pub fn legalize(&self, plan: &mut Plan) -> Result<()> {
        let (nest, layout) = (self.nest, &plan.layout);
        let legality = order::check(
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
        let fits = Guard::all(movable.chain(readable).chain([
            self.countable(plan),
            self.loads_ahead(plan),
            around_rows(plan),
        ]));
        if !self.samples.allow(&fits) {
            return Err(Obstacle::new(
                "its strides or counts are too large for transfers and cells",
            ));
        }
        plan.in_place = legality.in_place;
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
            .is_some_and(|reach| (-LOWEST_ADDRESS..=SLACK_BYTES).contains(&reach));
        let certain = |place: usize| nest.is_sure(nest.references[place].block) && !nest.searches();
        let spare = plan
            .schedule
            .ragged
            .as_ref()
            .map_or(Poly::default(), |ragged| ragged.lanes.clone());
        if !near
            || !spare.is_zero()
            || !stream
                .members
                .iter()
                .any(|member| certain(member.reference))
        {
            let mut domain = Domain::default();
            let first = &nest.references[stream.members[0].reference];
            let address = first
                .anywhere(nest, &Counters::default(), &mut domain)
                .unwrap_or_default();
            let before = plan
                .schedule
                .ragged
                .as_ref()
                .filter(|ragged| !ragged.first.is_zero())
                .map_or(Poly::default(), |_| spare.clone());
            let beyond = &stride * &(domain.unknown(spare + width) - before);
            guards.push(domain.confined(&(address + beyond), 0, self.hardware.memory_end - 4096));
        }
        Guard::all(guards)
    }

    /// Holds if the controller can make its loads for iterations that the program does not have: those
    /// around ragged rows, and those after a search's exit, where other conditions may hold than before it.
    fn loads_ahead(&self, plan: &Plan) -> Guard {
        let nest = self.nest;
        let is_unproven = |load: &Reference| {
            let is_probed = nest
                .flow
                .dominators
                .dominates(load.block, nest.latch(nest.root));
            nest.searches() && !is_probed && !load.is_fixed_in_object()
        };
        let loads = nest
            .references
            .iter()
            .zip(&plan.accesses)
            .filter(|(it, access)| {
                matches!(access, Access::Scalar)
                    && plan.schedule.spanning_at(nest, it.block).is_some()
                    && (plan.schedule.ragged.is_some() || is_unproven(it))
            });
        Guard::all(loads.map(|(load, _)| load.readable(nest, self.hardware)))
    }

    /// Holds if no cell's count in a histogram can outgrow 15 bits.
    fn countable(&self, plan: &Plan) -> Guard {
        let nest = self.nest;
        let counts = |access: &Access| match access {
            Access::Indexed(table, _) => plan.lookups.0[*table].purpose != Purpose::Summing,
            _ => false,
        };
        let counting = nest
            .references
            .iter()
            .zip(&plan.accesses)
            .filter(|(it, access)| it.writes && counts(access));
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
                let spans = plan.schedule.spans(id) && !plan.schedule.is_folded();
                product =
                    &product * &(count.trips.clone() + if spans { plan.layout.width } else { 0 });
            }
            hits = hits + product;
        }
        Guard::between(hits, 0, MOST_HITS * self.hardware.cells)
    }
}
