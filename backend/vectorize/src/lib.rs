//! Offloads loop nests to the array and the idle threads.
//!
//! A module comes in after the optimizer's early passes, and goes out with a worker function for
//! each offloaded nest and a launcher in front of the original loop. The folders are the steps:
//!
//! | Module | Step |
//! |---|---|
//! | `reshape` | dissolve scratch arrays, fuse neighbouring loops, and copy functions for constant sizes |
//! | `prepare` | copy a nest aside and tidy it |
//! | `nest` | describe its counts, addresses and reductions as polynomials (`algebra`) |
//! | `plan` | try schedules, test their dependences, fit them to local memory, and price them |
//! | `judge` | take each loop through those steps, and weigh its plan against those of the loops inside |
//! | `emit` | write the launcher, and the worker as a lane program that `connex-lanes` widens |
//! | `offload` | put them in the module, and say what was done |
//!
//! Start with [`vectorize`].

mod algebra;
mod cone;
mod emit;
mod hardware;
mod judge;
mod nest;
mod obstacle;
mod offload;
mod options;
mod plan;
mod prepare;
mod reshape;

use connex_ir::{Function, Module, Space};
use connex_isa::Machine;
use connex_optimize::Context;
pub use emit::{CountedLoop, LAUNCHERS, Launch};
use hardware::Hardware;
use judge::{Judge, Verdicts};
pub use offload::{Remark, Report};
pub use options::{Library, Options};
use rayon::prelude::*;
pub use reshape::{import_math, withdraw_promises};

/// In bytes.
const SMALLEST_ARRAY: u32 = 32;

/// Rewrites a module's nests.
pub fn vectorize(module: &mut Module, machine: &Machine, options: &Options) -> Report {
    let Some(hardware) = &Hardware::new(machine, options) else {
        return Report::default();
    };
    align_arrays(module);
    let runtime = &emit::Runtime::declare(module);
    let judge_all = |module: &Module, functions: &mut [Function]| -> Vec<Verdicts> {
        let context = &Context::new(module, &options.optimizer);
        let judge = Judge {
            context,
            hardware,
            options,
            runtime,
        };
        let functions = functions.par_iter_mut().with_max_len(1);
        functions.map(|function| judge.judge(function)).collect()
    };

    let mut functions = std::mem::take(&mut module.functions);
    let mut verdicts = judge_all(module, &mut functions);
    let sizes = |(function, verdicts)| judge::sizes(function, verdicts);
    let sizes: Vec<_> = functions.iter().zip(&verdicts).map(sizes).collect();
    let mut copies = reshape::specialize(&mut functions, &sizes, module, &options.optimizer);
    verdicts.extend(judge_all(module, &mut copies));
    functions.extend(copies);

    let context = &Context::new(module, &options.optimizer);
    let judge = Judge {
        context,
        hardware,
        options,
        runtime,
    };
    let judged = functions.par_iter().zip(verdicts).with_max_len(1);
    let outcomes = judged
        .map(|(function, verdicts)| judge.outcomes(function.symbol, verdicts))
        .collect();
    let report = offload::install(module, functions, outcomes, runtime, &options.optimizer);
    if hardware.cells > 0 && !options.optimizer.no_builtins {
        offload::transfer_block_moves(module);
    }
    report
}

/// Arrays that start on a word let workers read their narrow elements a word at a time.
fn align_arrays(module: &mut Module) {
    for data in &mut module.data {
        if data.space == Space::Main && data.section.is_none() && data.size >= SMALLEST_ARRAY {
            data.align = data.align.max(4);
        }
    }
}
