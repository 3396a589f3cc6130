//! Carries out the decisions on one function, and says what they were.
//!
//! Judging loops and building their workers only reads the module, so it is done in parallel.
//! Installing a worker names it and replaces its loop by a launch.

use connex_ir::{Cfg, Function, Inlining, Location, Module, Symbol};
use connex_optimize::analysis::Ranges;
use connex_optimize::{Context, clean_up, edit, loops, scalar};
use rayon::prelude::*;

use crate::decide::{Decider, Offload, Verdict};
use crate::emit::{self, Order, Runtime};
use crate::hardware::Hardware;
use crate::obstacle::Result;
use crate::outline::Site;
use crate::{Options, Remark};

/// The verdict on each source loop of a function, which is left with canonical loops.
type Verdicts = Vec<(Location, Verdict)>;

fn judge(
    function: &mut Function,
    context: &Context,
    hardware: &Hardware,
    options: &Options,
) -> Verdicts {
    let cfg = Cfg::new(function);
    if cfg
        .order()
        .iter()
        .all(|&block| function[block].source_loop.is_none())
        || context.calls_returns_twice(function)
    {
        return Vec::new();
    }
    let flow = &loops::canonicalize(function);
    let ranges = &std::cell::LazyCell::new(|| Ranges::new(function, &flow.cfg, &flow.dominators));
    let range_at = &|value, block| ranges.at(function, value, block);
    let site = &Site {
        module: context.module,
        function,
        flow,
        range_at,
    };
    let decider = Decider {
        site,
        context,
        hardware,
        options,
    };
    let verdicts = flow
        .loops
        .roots()
        .flat_map(|id| decider.decide(id).verdicts);
    verdicts
        .filter_map(|(id, verdict)| {
            Some((
                function[flow.loops[id].header].source_loop?.location,
                verdict,
            ))
        })
        .collect()
}

/// What becomes of one source loop.
pub struct Outcome {
    remark: Remark,
    worker: Option<Worker>,
}

struct Worker {
    offload: Box<Offload>,
    /// It has no name of its own yet.
    function: Function,
    hardware: Hardware,
    /// What becomes of the loops in a worker that runs on threads.
    inner: Vec<Outcome>,
}

#[derive(Clone, Copy)]
pub struct Offloader<'a> {
    pub context: &'a Context<'a>,
    pub options: &'a Options<'a>,
    pub runtime: &'a Runtime,
}

impl Offloader<'_> {
    pub fn outcomes(self, function: &mut Function, hardware: &Hardware) -> Vec<Outcome> {
        let verdicts = judge(function, self.context, hardware, self.options);
        let outcome = |(location, verdict)| {
            let outcome = self.outcome(function.symbol, location, verdict, hardware);
            outcome.unwrap_or_else(|obstacle| Outcome {
                remark: Remark {
                    location,
                    offloaded: false,
                    summary: format!("stays on the controller: {}", obstacle.reason),
                    details: obstacle.details(location),
                },
                worker: None,
            })
        };
        verdicts.into_par_iter().map(outcome).collect()
    }

    fn outcome(
        self,
        owner: Symbol,
        location: Location,
        verdict: Verdict,
        hardware: &Hardware,
    ) -> Result<Outcome> {
        let (summary, details, worker) = match verdict {
            Verdict::Offloaded(offload) => {
                let Offload { nest, plan, .. } = &*offload;
                let stopped = plan.array_obstacle.iter().flat_map(|it| {
                    [format!("not on the array: {}", it.reason)]
                        .into_iter()
                        .chain(it.details(location))
                });
                let details = plan.details(nest).into_iter().chain(stopped).collect();
                (
                    plan.summary(nest),
                    details,
                    Some(self.worker(owner, offload, hardware)?),
                )
            }
            Verdict::Within(outer) => (
                format!("runs as part of the nest at line {}", outer.line),
                Vec::new(),
                None,
            ),
            Verdict::Stays(obstacle) => return Err(obstacle),
        };
        let remark = Remark {
            location,
            offloaded: true,
            summary,
            details,
        };
        Ok(Outcome { remark, worker })
    }

    fn worker(self, owner: Symbol, offload: Box<Offload>, hardware: &Hardware) -> Result<Worker> {
        let Offloader {
            context, runtime, ..
        } = self;
        let Offload { nest, plan, .. } = &*offload;
        let mut function = emit::worker(
            Order {
                nest,
                plan,
                hardware,
                runtime,
            },
            owner,
        );
        scalar::promote_slots(&mut function);
        scalar::remove_dead_code(&mut function, context);
        scalar::simplify_cfg(&mut function);
        if plan.uses_array() {
            let options = connex_lanes::Options {
                optimizer: &self.options.optimizer,
                coherence: self.options.coherence,
                costs: hardware.costs,
            };
            connex_lanes::widen(&mut function, context, &options)?;
        }
        clean_up(&mut function, context);
        edit::compact(&mut function);
        let inner = match plan.uses_array() {
            true => Vec::new(),
            false => self.outcomes(&mut function, &hardware.share()),
        };
        Ok(Worker {
            offload,
            function,
            hardware: *hardware,
            inner,
        })
    }
}

pub struct Installer<'a> {
    pub module: &'a mut Module,
    pub runtime: &'a Runtime,
    /// Each function, and whether it has gained a launch and so needs tidying.
    pub functions: Vec<(Function, bool)>,
    pub remarks: Vec<Remark>,
}

impl Installer<'_> {
    pub fn install(&mut self, mut function: Function, outcomes: Vec<Outcome>) {
        let mut workers = Vec::new();
        for Outcome { remark, worker } in outcomes {
            self.remarks.push(remark);
            workers.extend(worker.map(|worker| self.launch(&mut function, worker)));
        }
        self.functions.push((function, !workers.is_empty()));
        for Worker {
            function, inner, ..
        } in workers
        {
            self.install(function, inner);
        }
    }

    fn launch(&mut self, function: &mut Function, mut worker: Worker) -> Worker {
        let (
            module,
            Offload {
                preheader,
                nest,
                plan,
            },
        ) = (&mut *self.module, &*worker.offload);
        let line = nest.location(nest.root).line;
        let symbol = module.fresh(&format!("{}.loop{line}", module.name(function.symbol)));
        module.symbols[symbol].attributes.inlining = Inlining::Never;
        worker.function.symbol = symbol;
        let frame =
            (plan.uses_array()).then(|| module.intern(&format!("{}.frame", module.name(symbol))));
        let order = Order {
            nest,
            plan,
            hardware: &worker.hardware,
            runtime: self.runtime,
        };
        emit::launch(order, function, *preheader, symbol, frame);
        worker
    }
}
