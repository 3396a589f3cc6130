//! Carries out the verdicts on one function, and says what they were.
//!
//! Building workers only reads the module, so it is done in parallel.
//! Installing a worker names it and replaces its loop by a launch.

use connex_ir::{Block, Function, Inlining, Location, Module, Symbol};
use connex_optimize::{clean_up, edit, scalar};
use rayon::prelude::*;

use crate::Remark;
use crate::decide::Verdict;
use crate::emit::{self, Order, Runtime};
use crate::hardware::Hardware;
use crate::judge::{Judge, Verdicts};
use crate::nest::Nest;
use crate::obstacle::Result;
use crate::plan::Plan;

/// What becomes of one source loop.
pub struct Outcome {
    remark: Remark,
    worker: Option<Worker>,
}

struct Worker {
    preheader: Block,
    nest: Box<Nest>,
    plan: Box<Plan>,
    /// It has no name of its own yet.
    function: Function,
    hardware: Hardware,
    /// What becomes of the loops in a worker that runs on threads.
    inner: Vec<Outcome>,
}

impl Judge<'_> {
    pub fn outcomes(&self, owner: Symbol, verdicts: Verdicts) -> Vec<Outcome> {
        let outcome = |(location, verdict)| {
            let said = remark(location, &verdict);
            let Verdict::Offloaded(preheader, nest, plan) = verdict else {
                return Outcome {
                    remark: said,
                    worker: None,
                };
            };
            match self.worker(owner, preheader, nest, plan) {
                Ok(worker) => Outcome {
                    remark: said,
                    worker: Some(worker),
                },
                Err(obstacle) => Outcome {
                    remark: remark(location, &Verdict::Stays(obstacle)),
                    worker: None,
                },
            }
        };
        verdicts.into_par_iter().map(outcome).collect()
    }

    fn worker(
        &self,
        owner: Symbol,
        preheader: Block,
        nest: Box<Nest>,
        plan: Box<Plan>,
    ) -> Result<Worker> {
        let Judge {
            context,
            hardware,
            options,
            runtime,
        } = *self;
        let mut function = emit::worker(
            Order {
                nest: &nest,
                plan: &plan,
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
                optimizer: &options.optimizer,
                coherence: options.coherence,
                costs: hardware.costs,
            };
            connex_lanes::widen(&mut function, context, &options)?;
        }
        clean_up(&mut function, context);
        edit::compact(&mut function);
        let within = Judge {
            hardware: &hardware.share(),
            ..*self
        };
        let verdicts = if plan.uses_array() {
            Vec::new()
        } else {
            within.judge(&mut function)
        };
        Ok(Worker {
            preheader,
            nest,
            plan,
            function,
            hardware: *hardware,
            inner: within.outcomes(owner, verdicts),
        })
    }
}

fn remark(location: Location, verdict: &Verdict) -> Remark {
    let (summary, details) = match verdict {
        Verdict::Offloaded(_, nest, plan) => {
            let stopped = plan.array_obstacle.iter().flat_map(|it| {
                [format!("not on the array: {}", it.reason)]
                    .into_iter()
                    .chain(it.details(location))
            });
            (
                plan.summary(nest),
                plan.details(nest).into_iter().chain(stopped).collect(),
            )
        }
        Verdict::Distributed(_, _, distribution) => (
            format!("is distributed into {} loops", distribution.parts.len()),
            Vec::new(),
        ),
        Verdict::Within(outer) => (
            format!("runs as part of the nest at line {}", outer.line),
            Vec::new(),
        ),
        Verdict::Stays(obstacle) => (
            format!("stays on the controller: {}", obstacle.reason),
            obstacle.details(location),
        ),
    };
    Remark {
        location,
        offloaded: !matches!(verdict, Verdict::Stays(_)),
        summary,
        details,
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
            Worker {
                nest,
                plan,
                hardware,
                ..
            },
        ) = (&mut *self.module, &worker);
        let symbol = module.fresh(&format!(
            "{}.loop{}",
            module.name(function.symbol),
            nest.location(nest.root).line
        ));
        module.symbols[symbol].attributes.inlining = Inlining::Never;
        let frame = plan
            .uses_array()
            .then(|| module.intern(&format!("{}.frame", module.name(symbol))));
        emit::launch(
            Order {
                nest,
                plan,
                hardware,
                runtime: self.runtime,
            },
            function,
            worker.preheader,
            symbol,
            frame,
        );
        worker.function.symbol = symbol;
        worker
    }
}
