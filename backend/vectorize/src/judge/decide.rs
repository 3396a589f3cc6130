//! Chooses, for a loop and the loops inside it, the level at which to offload.

use connex_ir::{Block, Location, Loop};
use connex_optimize::Context;

use super::describe::expected_trips;
use super::propose::{Below, Proposal};
use crate::Options;
use crate::hardware::Hardware;
use crate::nest::Nest;
use crate::obstacle::{Obstacle, Result};
use crate::plan::{self, Distribution, Estimate, Plan, Sizes, SplitSearch, Stretches, UNCOUNTED};
use crate::prepare::{self, Outline, Site, Variant};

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
    Stretches(Stretches),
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
        let prepared = match self.prepare(id, expected) {
            Ok(prepared) => prepared,
            Err(obstacle) => {
                return self
                    .inside(id, expected)
                    .with(id, Verdict::Stays(obstacle), UNCOUNTED);
            }
        };
        let plain = self.analyze(id, prepared.outline.clone());
        let own = plain.as_ref().map_or(Vec::new(), expected_trips);
        let inner = self.inside(id, &[&own, expected].concat());
        let trips = plain
            .as_ref()
            .map_or(UNCOUNTED, |nest| Sizes::usual(nest).trips(nest.root));
        let scalar = plain
            .as_ref()
            .map_or(0.0, |nest| plan::scalar_cycles(nest, self.hardware));
        let below = inner.shares(trips, scalar);

        let to_split = plain.as_ref().ok().filter(|_| self.distributes).cloned();
        let variants = prepare::variants(
            &prepared.outline,
            plain.as_ref().ok(),
            self.context,
            self.hardware,
        );
        let variants = variants
            .into_iter()
            .chain(prepared.rolled.map(Variant::unpaired));
        let propose =
            |Variant { outline, paired }| self.propose(self.analyze(id, outline)?, paired, below);
        let best = variants
            .flat_map(propose)
            .min_by(|one, other| one.share.total_cmp(&other.share));
        let plain = plain.and_then(|nest| self.propose(nest, false, below));
        let best = self.better(plain, best);
        let split = to_split.and_then(|nest| self.split(id, &prepared.outline, nest, &best));
        let mut decision = match best {
            Ok(best) => inner.absorbed(id, prepared.preheader, best, self.hardware),
            Err(obstacle) => inner.with(id, Verdict::Stays(obstacle), trips),
        };
        // A split loop has no loops inside it, and is taken to gain as much as it would whole.
        if let Some((parts, nest)) = split {
            decision.verdicts = vec![(
                id,
                Verdict::Distributed(prepared.preheader, Box::new(nest), parts),
            )];
        }
        decision
    }

    /// Of a nest's own proposal, and the best of its variants.
    fn better(&self, plain: Result<Proposal>, variant: Option<Proposal>) -> Result<Proposal> {
        match (plain, variant) {
            (Ok(plain), Some(variant)) if variant.share > plain.share && !self.options.always => {
                Ok(plain)
            }
            (plain, variant) => variant.map_or(plain, Ok),
        }
    }

    /// For one iteration of a loop, the decisions on the loops inside it.
    fn inside(&self, id: Loop, expected: &[(Location, u32)]) -> Decision {
        let mut inner = Decision::default();
        for &child in &self.site.flow.loops[id].children {
            inner.extend(self.decide(child, expected));
        }
        inner
    }

    /// A way to make several loops of one that has no better proposal than `whole`.
    fn split(
        &self,
        id: Loop,
        outline: &Outline,
        nest: Nest,
        whole: &Result<Proposal>,
    ) -> Option<(Parts, Nest)> {
        let (hardware, options) = (self.hardware, self.options);
        let has_plan = whole.as_ref().is_ok_and(|it| it.plans[0].uses_array());
        let stretches =
            |nest: &Nest| plan::stretches(nest, has_plan, hardware, options).map(Parts::Stretches);
        let parts = stretches(&nest).or_else(|| match whole {
            Ok(_) => None,
            Err(_) if nest.searches() => {
                plan::split_search(&nest, hardware, options).map(Parts::Search)
            }
            Err(_) => plan::distribute(&nest, hardware, options.always).map(Parts::Statements),
        });
        if parts.is_some() || has_plan || !nest.is_gather() {
            return parts.zip(Some(nest));
        }
        // A ring's position may be kept in memory.
        let nest = self
            .analyze(id, prepare::promoted(outline, self.context)?)
            .ok()?;
        stretches(&nest).zip(Some(nest))
    }
}

impl Decision {
    fn extend(&mut self, sibling: Decision) {
        self.verdicts.extend(sibling.verdicts);
        self.saved += sibling.saved;
        self.remaining += sibling.remaining;
        self.busy += sibling.busy;
    }

    /// For a loop of so many trips around these, which takes `scalar` cycles as it is.
    fn shares(&self, trips: f64, scalar: f64) -> Below {
        let share = |cycles: f64| {
            if scalar > 0.0 {
                (cycles / scalar).min(1.0)
            } else {
                1.0
            }
        };
        Below {
            alone: share((scalar - trips * self.saved).max(trips * self.remaining)),
            busy: share(trips * self.busy),
        }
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
        let Proposal { nest, plans, share } = proposal;
        // Whether the original loop may be left a whole iteration.
        let leaves_work = nest.leaves_last || plans[0].may_not_fit();
        let location = nest.location(nest.root);
        let scalar = plan::scalar_cycles(&nest, hardware);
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
