//! Weighs a nest's plans, for the array and for the threads alone, against offloading only the loops inside it.

use super::decide::Decider;
use crate::nest::Nest;
use crate::obstacle::{Obstacle, Result};
use crate::plan::{Plan, Planner};

/// The share of their cycles that inner offloads keep when threads overlap their waits.
const OVERLAPPED: f64 = 0.45;
/// The estimates of small jobs are on the low side, which adds up where an outer loop launches many.
const MANY_LAUNCHES: f64 = 1.3;
/// A plan for arrays that may not fit runs only on small ones, where the launches that it saves weigh more.
const IF_SMALL: f64 = 0.6;

/// The best plans for one shape of a nest.
pub struct Proposal {
    pub nest: Nest,
    /// Where one plan's guard fails, the next is tried.
    pub plans: Vec<Plan>,
    /// The cycles of the first, as a share of those on the controller alone.
    pub share: f64,
}

/// The shares of a loop's cycles that are left with only its inner loops offloaded.
#[derive(Clone, Copy)]
pub struct Below {
    pub alone: f64,
    /// What no number of threads can overlap.
    pub busy: f64,
}

impl Below {
    fn gains(self) -> bool {
        self.alone < 1.0
    }

    /// The share for a plan to beat.
    fn bar(self) -> f64 {
        if self.gains() {
            (MANY_LAUNCHES * self.alone).min(0.99)
        } else {
            1.0
        }
    }

    fn array_share(plan: &Plan) -> f64 {
        plan.estimate.share() * if plan.may_not_fit() { IF_SMALL } else { 1.0 }
    }

    /// Each thread goes on offloading the inner loops.
    fn threads_share(self, plan: &Plan) -> f64 {
        if self.gains() {
            (OVERLAPPED * self.bar()).max(MANY_LAUNCHES * self.busy)
        } else {
            plan.estimate.share()
        }
    }
}

impl Decider<'_> {
    /// `paired` says that each iteration of the nest is two of the original loop's.
    pub fn propose(&self, mut nest: Nest, paired: bool, below: Below) -> Result<Proposal> {
        let (share, plans) = self.plans(&nest, below)?;
        nest.leaves_last |= paired;
        Ok(Proposal { nest, plans, share })
    }

    fn plans(&self, nest: &Nest, below: Below) -> Result<(f64, Vec<Plan>)> {
        let planner = Planner::new(nest, self.hardware, self.options)?;
        let (always, asked) = (self.options.always, nest.hints(nest.root).parallel);
        let on_threads = planner
            .on_threads()
            .and_then(|plan| planner.worthwhile(plan, None, asked).ok());
        let on_array = planner
            .on_array()
            .and_then(|plan| planner.worthwhile(plan, on_threads.as_ref(), always));
        let array_share = on_array.as_ref().map_or(f64::INFINITY, Below::array_share);
        let threads_share = on_threads
            .as_ref()
            .map_or(f64::INFINITY, |plan| below.threads_share(plan));
        // A split sweep has found a conflict that the inner loops' own tests would only meet at run time.
        let is_forced = on_array
            .as_ref()
            .is_ok_and(|plan| always || plan.splits_sweeps() && array_share < 1.0);
        match on_threads {
            Some(mut plan)
                if !is_forced
                    && threads_share < array_share
                    && (threads_share < below.bar() || asked) =>
            {
                plan.array_obstacle = on_array.err();
                plan.estimate.cycles = threads_share * plan.estimate.scalar;
                Ok((threads_share, vec![plan]))
            }
            rival if array_share < below.bar() || is_forced => {
                let plan = on_array?;
                let fallback = rival.filter(|rival| !always && planner.leaves_gap(&plan, rival));
                Ok((array_share, [plan].into_iter().chain(fallback).collect()))
            }
            _ => {
                on_array?;
                Err(Obstacle::new(match below.gains() {
                    true => "its inner loops run faster on their own",
                    false => "the controller alone is faster",
                }))
            }
        }
    }
}
