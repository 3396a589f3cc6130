//! Plans in which each thread brings a *tile* of its arrays to local memory, works on it and sends it back.
//!
//! References that move in step form a [`Stream`], which is cut into [`Column`]s of 16 bits. A [`Layout`]
//! gives those their lines, and is made for each [`tuning`] of the schedule.

mod column;
mod interleave;
mod layout;
mod legal;
mod neighbours;
mod order;
mod stream;
mod tail;
mod tuning;

pub use column::{Column, Part, Piece, Source, Write};
pub use layout::{Layout, Ring};
pub use stream::{Axis, Stream};
pub use tail::Tail;

use super::{Plan, Planner, SPILL_LINES, cost};
use crate::obstacle::Result;

impl Planner<'_> {
    /// Completes a plan that has no sweeps, in its cheapest tuning. If the plainest fails, they all do.
    pub(super) fn tiled(&self, mut plan: Plan) -> Result<Plan> {
        let (nest, hardware) = (self.nest, self.hardware);
        let mut best: Option<Plan> = None;
        for tuning in self.tunings(&plan) {
            plan.threads = tuning.threads;
            let share = (hardware.lines - plan.shared_lines()) / plan.threads;
            let budget = share - SPILL_LINES.min(share / 3);
            let fitted = Layout::fit(
                nest,
                &plan.schedule,
                &plan.accesses,
                tuning,
                hardware.cells,
                budget,
            );
            match fitted.and_then(|layout| self.adopt(&mut plan, layout, best.as_ref())) {
                Err(_) if best.is_some() => continue,
                result => result?,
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

    /// Gives a plan a layout and its guards. Those are as another tuning's if the same loops run in chunks.
    fn adopt(&self, plan: &mut Plan, layout: Layout, other: Option<&Plan>) -> Result<()> {
        plan.layout = layout;
        let Some(other) =
            other.filter(|other| other.layout.chunks.keys().eq(plan.layout.chunks.keys()))
        else {
            return self.legalize(plan);
        };
        plan.guard = other.guard.clone();
        plan.unordered = other.unordered.clone();
        plan.in_place = other.in_place;
        Ok(())
    }
}
