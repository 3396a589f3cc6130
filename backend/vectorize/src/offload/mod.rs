//! Carries out the verdicts on a module's loops.
//!
//! Building workers only reads the module, so it is done here, in parallel. [`install`] then names
//! each worker and launches it from its loop.

mod bypass;
mod install;
mod moves;
mod remark;

use connex_ir::{Block, Function, Location, Symbol};
use connex_optimize::{clean_up, edit, scalar};
pub use install::{Report, install};
pub use moves::transfer_block_moves;
use rayon::prelude::*;
pub use remark::Remark;

use crate::emit::{self, Order};
use crate::hardware::Hardware;
use crate::judge::{Judge, Verdict, Verdicts};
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
        let outcome = |(location, verdict)| self.outcome(owner, location, verdict);
        verdicts.into_par_iter().map(outcome).collect()
    }

    fn outcome(&self, owner: Symbol, location: Location, verdict: Verdict) -> Outcome {
        let remark = Remark::new(location, &verdict);
        let Verdict::Offloaded(preheader, nest, plans) = verdict else {
            return Outcome {
                remark,
                offload: None,
            };
        };
        let worker = |(place, plan)| self.worker(owner, &nest, plan, place == 0);
        match plans.into_iter().enumerate().map(worker).collect() {
            Ok(workers) => Outcome {
                remark,
                offload: Some(Offload {
                    preheader,
                    nest,
                    hardware: *self.hardware,
                    workers,
                }),
            },
            Err(obstacle) => Outcome {
                remark: Remark::new(location, &Verdict::Stays(obstacle)),
                offload: None,
            },
        }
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
