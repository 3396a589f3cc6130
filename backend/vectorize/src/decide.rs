//! Chooses, for a loop and the loops inside it, the level at which to offload.

use connex_ir::{Block, Location, Loop};
use connex_optimize::Context;

use crate::Options;
use crate::describe::expected_trips;
use crate::hardware::Hardware;
use crate::nest::Nest;
use crate::obstacle::{Obstacle, Result};
use crate::outline::Site;
use crate::plan::{self, Distribution, Estimate, Plan, Planner, Sizes, SplitSearch};
use crate::prepare;

/// The share of their cycles that inner offloads keep when threads overlap their waits.
const OVERLAPPED: f64 = 0.45;
/// The estimates of small jobs are on the low side, which adds up where an outer loop launches many.
const MANY_LAUNCHES: f64 = 1.3;
/// A plan for arrays that may not fit runs only on small ones, where the launches that it saves weigh more.
const IF_SMALL: f64 = 0.6;

/// What becomes of a loop. The block is its preheader.
pub enum Verdict {
    /// Where one plan's guard fails, the next is tried.
    Offloaded(Block, Box<Nest>, Vec<Plan>),
    /// It becomes several loops, which are judged anew.
    Distributed(Block, Box<Nest>, Parts),
    Stays(Obstacle),
    /// A loop around it is offloaded.
    Within(Location),
}

pub enum Parts {
    Statements(Distribution),
    Search(SplitSearch),
}

/// The verdicts on a loop and those inside it, with the cycles of one run through it that they save and leave.
#[derive(Default)]
pub struct Decision {
    pub verdicts: Vec<(Loop, Verdict)>,
    saved: f64,
    remaining: f64,
    /// Those of the remaining cycles in which the bus or the issue slots are in use.
    busy: f64,
}

/// The best plan for one shape of a nest.
struct Proposal {
    nest: Nest,
    plans: Vec<Plan>,
    /// Whether the original loop may be left a whole iteration.
    leaves_work: bool,
    paired: bool,
    /// As a share of the cycles on the controller alone.
    share: f64,
}

/// The shares of a loop's cycles that are left with only its inner loops offloaded.
#[derive(Clone, Copy)]
struct Below {
    alone: f64,
    /// What no number of threads can overlap.
    busy: f64,
}

pub struct Decider<'a> {
    pub site: &'a Site<'a>,
    pub context: &'a Context<'a>,
    pub hardware: &'a Hardware,
    pub options: &'a Options<'a>,
    pub distributes: bool,
}

impl Decider<'_> {
    /// `expected` has the trips that the loops around suggest for those inside them.
    pub fn decide(&self, id: Loop, expected: &[(Location, u32)]) -> Decision {
        let analyzed = self
            .outline(id, expected)
            .map(|outlined| (self.analyze(id, outlined.1.clone()), outlined));
        let own = match &analyzed {
            Ok((Ok(nest), _)) => expected_trips(nest),
            _ => Vec::new(),
        };
        let mut inner = Decision::default();
        for &child in &self.site.flow.loops[id].children {
            inner.extend(self.decide(child, &[&own, expected].concat()));
        }
        let (plain, (preheader, outline, rolled)) = match analyzed {
            Ok(analyzed) => analyzed,
            Err(obstacle) => return inner.with(id, Verdict::Stays(obstacle), 8.0),
        };
        let sized = |nest: &Nest| {
            (
                plan::scalar_cycles(nest, self.hardware),
                Sizes::usual(nest).trips(nest.root),
            )
        };
        let (scalar, trips) = plain.as_ref().map_or((0.0, 8.0), sized);
        let share = |cycles: f64| {
            if scalar > 0.0 {
                (cycles / scalar).min(1.0)
            } else {
                1.0
            }
        };
        let below = Below {
            alone: share((scalar - trips * inner.saved).max(trips * inner.remaining)),
            busy: share(trips * inner.busy),
        };
        let variants = prepare::variants(&outline, plain.as_ref().ok(), self.context)
            .into_iter()
            .chain(rolled.map(|rolled| (rolled, false)));
        let others = variants.filter_map(|(outline, paired)| {
            self.propose(self.analyze(id, outline).ok()?, paired, below)
                .ok()
        });
        let (best, distribution) = (
            others.min_by(|one, other| one.share.total_cmp(&other.share)),
            plain.as_ref().ok().filter(|_| self.distributes).cloned(),
        );
        let proposal = match (
            plain.and_then(|nest| self.propose(nest, false, below)),
            best,
        ) {
            (Ok(plain), Some(other)) if plain.share < other.share && !self.options.always => {
                Ok(plain)
            }
            (_, Some(other)) => Ok(other),
            (plain, None) => plain,
        };
        match proposal {
            Ok(proposal) => inner.absorbed(id, preheader, proposal, self.hardware),
            Err(obstacle) => {
                let split = distribution.and_then(|nest| Some((self.split(&nest)?, nest)));
                let verdict = split.map_or(Verdict::Stays(obstacle), |(parts, nest)| {
                    Verdict::Distributed(preheader, Box::new(nest), parts)
                });
                inner.with(id, verdict, trips)
            }
        }
    }

    fn split(&self, nest: &Nest) -> Option<Parts> {
        match nest.searches() {
            true => plan::split_search(nest, self.hardware, self.options).map(Parts::Search),
            false => {
                plan::distribute(nest, self.hardware, self.options.always).map(Parts::Statements)
            }
        }
    }

    /// The plan that beats offloading only the inner loops.
    fn propose(
        &self,
        nest: Nest,
        paired: bool,
        Below { alone: below, busy }: Below,
    ) -> Result<Proposal> {
        let (planner, always) = (
            Planner::new(&nest, self.hardware, self.options)?,
            self.options.always,
        );
        let hints = |header: Block| nest.function[header].source_loop.unwrap_or_default();
        let asked = hints(nest.header(nest.root)).parallel;
        let on_threads = planner
            .on_threads()
            .and_then(|plan| planner.worthwhile(plan, None, asked).ok());
        let on_array = match self.hardware.cells {
            0 => Err(Obstacle::new("-fno-vectorize keeps it off the array")),
            _ if nest
                .flow
                .loops
                .all
                .values()
                .any(|data| hints(data.header).no_vectorize) =>
            {
                Err(Obstacle::new("a pragma turns vectorizing off"))
            }
            _ => planner
                .on_array()
                .and_then(|plan| planner.worthwhile(plan, on_threads.as_ref(), always)),
        };
        let (below, busy) = if below < 1.0 {
            ((MANY_LAUNCHES * below).min(0.99), MANY_LAUNCHES * busy)
        } else {
            (below, busy)
        };
        let share_of = |plan: &Plan| plan.estimate.cycles / plan.estimate.scalar;
        let array_share = on_array.as_ref().map_or(f64::INFINITY, |plan| {
            share_of(plan) * if plan.may_not_fit() { IF_SMALL } else { 1.0 }
        });
        // A split sweep has found a conflict that the inner loops' own tests would only meet at run time.
        let splits = |plan: &Plan| {
            plan.resident
                .as_ref()
                .is_some_and(|resident| !resident.splits.is_empty())
        };
        let forced = on_array
            .as_ref()
            .is_ok_and(|plan| always || splits(plan) && array_share < 1.0);
        let threads_share = on_threads.as_ref().map_or(f64::INFINITY, |plan| {
            if below < 1.0 {
                (OVERLAPPED * below).max(busy)
            } else {
                share_of(plan)
            }
        });
        let (share, plans) = match on_threads {
            Some(plan)
                if !forced && threads_share < array_share && (threads_share < below || asked) =>
            {
                (
                    threads_share,
                    vec![Plan {
                        array_obstacle: on_array.err(),
                        estimate: Estimate {
                            cycles: threads_share * plan.estimate.scalar,
                            ..plan.estimate
                        },
                        ..plan
                    }],
                )
            }
            rival if array_share < below || forced => {
                let plan = on_array?;
                let fallback = rival.filter(|rival| !always && planner.leaves_gap(&plan, rival));
                (array_share, [plan].into_iter().chain(fallback).collect())
            }
            _ => {
                let slower = if below < 1.0 {
                    "its inner loops run faster on their own"
                } else {
                    "the controller alone is faster"
                };
                return Err(on_array.err().unwrap_or(Obstacle::new(slower)));
            }
        };
        let leaves_work = paired || nest.leaves_last || plans[0].may_not_fit();
        Ok(Proposal {
            nest,
            plans,
            leaves_work,
            share,
            paired,
        })
    }
}

impl Decision {
    fn extend(&mut self, sibling: Decision) {
        self.verdicts.extend(sibling.verdicts);
        self.saved += sibling.saved;
        self.remaining += sibling.remaining;
        self.busy += sibling.busy;
    }

    fn with(mut self, id: Loop, verdict: Verdict, trips: f64) -> Decision {
        self.verdicts.push((id, verdict));
        Decision {
            saved: trips * self.saved,
            remaining: trips * self.remaining,
            busy: trips * self.busy,
            ..self
        }
    }

    /// The inner loops keep their own plans only for the work that the original nest is left. A worker
    /// for threads alone has its loops judged when it is made.
    fn absorbed(
        self,
        id: Loop,
        preheader: Block,
        proposal: Proposal,
        hardware: &Hardware,
    ) -> Decision {
        let Proposal {
            mut nest,
            plans,
            leaves_work,
            share,
            paired,
        } = proposal;
        nest.leaves_last |= paired;
        let (location, scalar) = (
            nest.location(nest.root),
            plan::scalar_cycles(&nest, hardware),
        );
        let within = |(id, verdict)| match verdict {
            Verdict::Offloaded(..) if leaves_work => Some((id, verdict)),
            _ => plans[0]
                .uses_array()
                .then_some((id, Verdict::Within(location))),
        };
        let Estimate { bus, slots, .. } = plans[0].estimate;
        let mut verdicts: Vec<_> = self.verdicts.into_iter().filter_map(within).collect();
        verdicts.push((id, Verdict::Offloaded(preheader, Box::new(nest), plans)));
        Decision {
            verdicts,
            saved: (1.0 - share) * scalar,
            remaining: share * scalar,
            busy: bus.max(slots).min(share * scalar),
        }
    }
}
