//! Chooses, for a loop and the loops inside it, the level at which to offload.

use connex_ir::{Block, Location, Loop};
use connex_optimize::Context;
use connex_optimize::analysis::Shape;

use crate::Options;
use crate::hardware::Hardware;
use crate::nest::Nest;
use crate::obstacle::{Obstacle, Result};
use crate::outline::{self, Site};
use crate::plan::{self, Plan, Planner, Sizes};
use crate::prepare::prepare;

/// Nests are analyzed from this many levels above their innermost loops.
const TALLEST: u32 = 7;
/// No launch pays for a loop that runs fewer instructions than this.
const LEAST_WORK: usize = 250;
/// The share of their cycles that inner offloads keep when threads overlap their waits.
const OVERLAPPED: f64 = 0.45;

pub struct Offload {
    pub preheader: Block,
    pub nest: Nest,
    pub plan: Plan,
}

/// What becomes of a loop.
pub enum Verdict {
    Offloaded(Box<Offload>),
    Stays(Obstacle),
    /// A loop around it is offloaded.
    Within(Location),
}

/// The verdicts on a loop and those inside it, with the cycles of one run through it before and after.
#[derive(Default)]
pub struct Decision {
    pub verdicts: Vec<(Loop, Verdict)>,
    saved: f64,
    remaining: f64,
    height: u32,
}

pub struct Decider<'a> {
    pub site: &'a Site<'a>,
    pub context: &'a Context<'a>,
    pub hardware: &'a Hardware,
    pub options: &'a Options<'a>,
}

impl Decider<'_> {
    pub fn decide(&self, id: Loop) -> Decision {
        let mut inner = Decision::default();
        for &child in &self.site.flow.loops[id].children {
            let decision = self.decide(child);
            inner.verdicts.extend(decision.verdicts);
            (inner.saved, inner.remaining) = (
                inner.saved + decision.saved,
                inner.remaining + decision.remaining,
            );
            inner.height = inner.height.max(decision.height + 1);
        }
        let (preheader, nest) = match self.analyze(id, inner.height) {
            Ok(analyzed) => analyzed,
            Err(obstacle) => return inner.staying(id, obstacle, 8.0),
        };
        let (scalar, trips) = (
            plan::scalar_cycles(&nest, self.hardware),
            Sizes::usual(&nest).trips(nest.root),
        );
        let below = (scalar - trips * inner.saved)
            .max(trips * inner.remaining)
            .min(scalar);
        match self.best_plan(&nest, scalar, below) {
            Ok((plan, cycles)) => {
                let location = nest.location(nest.root);
                let absorbed = inner.verdicts.into_iter().filter(|_| plan.uses_array());
                let mut verdicts: Vec<_> = absorbed
                    .map(|(id, _)| (id, Verdict::Within(location)))
                    .collect();
                verdicts.push((
                    id,
                    Verdict::Offloaded(Box::new(Offload {
                        preheader,
                        nest,
                        plan,
                    })),
                ));
                Decision {
                    verdicts,
                    saved: scalar - cycles,
                    remaining: cycles,
                    height: inner.height,
                }
            }
            Err(obstacle) => inner.staying(id, obstacle, trips),
        }
    }

    fn analyze(&self, id: Loop, height: u32) -> Result<(Block, Nest)> {
        let Site {
            module,
            function,
            flow,
            ..
        } = *self.site;
        if height >= TALLEST {
            return Err(Obstacle::new(format!(
                "it holds loops more than {TALLEST} deep"
            )));
        }
        outline::screen(module, function, flow, id)?;
        let shape = Shape::new(function, flow, id)
            .filter(|shape| function[shape.header].source_loop.is_some());
        let shape = shape.ok_or_else(|| Obstacle::new("a jump leads into it"))?;
        let brief = |trips: u32| {
            shape.is_innermost() && shape.size(function) * (trips as usize) < LEAST_WORK
        };
        if shape.simulated_trips(function, 32).is_some_and(brief)
            && !function[shape.header]
                .source_loop
                .is_some_and(|it| it.parallel)
        {
            return Err(Obstacle::new("the controller alone is faster"));
        }
        let mut outline = outline::outline(self.site, id, shape.preheader);
        prepare(&mut outline.function, self.context);
        let nest = Nest::analyze(outline, module)?;
        match nest.marks.len() == function[shape.header].params.len() {
            true => Ok((shape.preheader, nest)),
            false => Err(Obstacle::new("it never ends")),
        }
    }

    /// The plan that beats `below`, the cycles with only inner loops offloaded, and its own cycles.
    fn best_plan(&self, nest: &Nest, scalar: f64, below: f64) -> Result<(Plan, f64)> {
        let planner = Planner::new(nest, self.hardware, self.options)?;
        let hints = nest.function[nest.header(nest.root)]
            .source_loop
            .unwrap_or_default();
        let on_array = match self.hardware.cells {
            0 => Err(Obstacle::new("-fno-vectorize keeps it off the array")),
            _ if nest.flow.loops.all.values().any(|it| {
                nest.function[it.header]
                    .source_loop
                    .is_some_and(|it| it.no_vectorize)
            }) =>
            {
                Err(Obstacle::new("a pragma turns vectorizing off"))
            }
            _ => planner.on_array(),
        };
        let array_cycles = on_array
            .as_ref()
            .map_or(f64::INFINITY, |plan| plan.estimate.cycles);
        let forced = self.options.always && on_array.is_ok();
 if !forced && array_cycles > OVERLAPPED * below && let Ok(mut plan) = planner.on_threads(hints.parallel)
        {
            let cycles = if below < scalar {
                OVERLAPPED * below
            } else {
                plan.estimate.cycles
            };
            if cycles < array_cycles && (cycles < below || hints.parallel) {
                plan.array_obstacle = on_array.err();
                return Ok((plan, cycles));
            }
        }
        match on_array? {
            plan if array_cycles < below || self.options.always => Ok((plan, array_cycles)),
            _ if below < scalar => Err(Obstacle::new("its inner loops run faster on their own")),
            _ => Err(Obstacle::new("the controller alone is faster")),
        }
    }
}

impl Decision {
    fn staying(mut self, id: Loop, obstacle: Obstacle, trips: f64) -> Decision {
        self.verdicts.push((id, Verdict::Stays(obstacle)));
        Decision {
            saved: trips * self.saved,
            remaining: trips * self.remaining,
            ..self
        }
    }
}
