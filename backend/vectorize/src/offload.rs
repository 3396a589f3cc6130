//! Carries out the verdicts on one function, and says what they were.
//!
//! Building workers only reads the module, so it is done in parallel.
//! Installing a worker names it and replaces its loop by a launch.

use connex_ir::{Block, Function, Inlining, Location, Module, Symbol};
use connex_optimize::{clean_up, edit, scalar};
use rayon::prelude::*;

use crate::Remark;
use crate::bypass::Finished;
use crate::decide::{Parts, Verdict};
use crate::emit::{self, Launch, Order, Runtime};
use crate::hardware::Hardware;
use crate::judge::{Judge, Verdicts};
use crate::nest::Nest;
use crate::obstacle::Result;
use crate::plan::Plan;

/// What becomes of one source loop.
pub struct Outcome {
    remark: Remark,
    offload: Option<Offload>,
}

struct Offload {
    preheader: Block,
    nest: Box<Nest>,
    hardware: Hardware,
    workers: Vec<Worker>,
}

struct Worker {
    plan: Plan,
    /// It has no name of its own yet.
    function: Function,
    /// What becomes of the loops in a worker that runs on threads.
    inner: Vec<Outcome>,
}

impl Judge<'_> {
    pub fn outcomes(&self, owner: Symbol, verdicts: Verdicts) -> Vec<Outcome> {
        let outcome = |(location, verdict)| {
            let said = remark(location, &verdict);
            let Verdict::Offloaded(preheader, nest, plans) = verdict else {
                return Outcome {
                    remark: said,
                    offload: None,
                };
            };
            let workers = plans
                .into_iter()
                .enumerate()
                .map(|(place, plan)| self.worker(owner, &nest, plan, place == 0));
            match workers.collect() {
                Ok(workers) => Outcome {
                    remark: said,
                    offload: Some(Offload {
                        preheader,
                        nest,
                        hardware: *self.hardware,
                        workers,
                    }),
                },
                Err(obstacle) => Outcome {
                    remark: remark(location, &Verdict::Stays(obstacle)),
                    offload: None,
                },
            }
        };
        verdicts.into_par_iter().map(outcome).collect()
    }

    fn worker(&self, owner: Symbol, nest: &Nest, plan: Plan, is_first: bool) -> Result<Worker> {
        let Judge {
            context,
            hardware,
            options,
            runtime,
        } = *self;
        let mut function = emit::worker(
            Order {
                nest,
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
        let verdicts = if is_first && !plan.uses_array() {
            within.judge(&mut function)
        } else {
            Vec::new()
        };
        Ok(Worker {
            plan,
            function,
            inner: within.outcomes(owner, verdicts),
        })
    }
}

fn remark(location: Location, verdict: &Verdict) -> Remark {
    let (summary, details) = match verdict {
        Verdict::Offloaded(_, nest, plans) => {
            let plan = &plans[0];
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
        Verdict::Distributed(_, _, Parts::Search(_)) => (
            "is split into a search for its exit and the work before that".into(),
            Vec::new(),
        ),
        Verdict::Distributed(_, _, Parts::Statements(distribution)) => (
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
    /// Each function and, if it has gained launches, those that leave their loops nothing to do.
    pub functions: Vec<(Function, Option<Vec<Finished>>)>,
    pub remarks: Vec<Remark>,
    pub launches: Vec<Launch>,
}

impl Installer<'_> {
    pub fn install(&mut self, mut function: Function, outcomes: Vec<Outcome>) {
        let (mut workers, mut finished) = (Vec::new(), Vec::new());
        for Outcome { remark, offload } in outcomes {
            self.remarks.push(remark);
            if let Some(mut offload) = offload {
                self.launch(&mut function, &mut offload, &mut finished);
                workers.extend(offload.workers);
            }
        }
        self.functions
            .push((function, (!workers.is_empty()).then_some(finished)));
        for Worker {
            function, inner, ..
        } in workers
        {
            self.install(function, inner);
        }
    }

    fn launch(
        &mut self,
        function: &mut Function,
        offload: &mut Offload,
        finished: &mut Vec<Finished>,
    ) {
        let Offload {
            preheader,
            nest,
            hardware,
            workers,
        } = offload;
        let (module, header) = (
            &mut *self.module,
            function[*preheader].terminator.edges()[0].to,
        );
        for Worker {
            plan,
            function: worker,
            ..
        } in workers
        {
            let symbol = module.fresh(&format!(
                "{}.loop{}",
                module.name(function.symbol),
                nest.location(nest.root).line
            ));
            module.symbols[symbol].attributes.inlining = Inlining::Never;
            worker.symbol = symbol;
            self.launches.push(Launch::new(symbol, nest, plan));
            let frame = plan
                .uses_array()
                .then(|| module.intern(&format!("{}.frame", module.name(symbol))));
            let [done, declined] = emit::launch(
                Order {
                    nest,
                    plan,
                    hardware,
                    runtime: self.runtime,
                },
                function,
                *preheader,
                symbol,
                frame,
            );
            finished.extend(
                (!nest.leaves_last && !nest.searches()).then_some(Finished { done, header }),
            );
            *preheader = declined;
        }
    }
}
