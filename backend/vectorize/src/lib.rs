//! Offloads loop nests to the array and the idle threads.
//!
//! A module comes in after the optimizer's early passes, and goes out with a worker function for
//! each offloaded nest and a launcher in front of the original loop. For each loop, in turn:
//!
//! | Module | Step |
//! |---|---|
//! | `outline`, `prepare`, `describe` | copy the nest aside and tidy it |
//! | `nest` | describe its counts, addresses and reductions as polynomials (`algebra`) |
//! | `plan` | try schedules, test their dependences, fit them to local memory, and price them |
//! | `decide` | weigh the best plan against those of the loops inside |
//! | `emit` | write the launcher, and the worker as a lane program that `connex-lanes` widens |
//!
//! `judge` takes a function through these steps, and `offload` acts on its verdicts. Beforehand,
//! `fuse` joins neighbouring loops and `specialize` copies functions for constant sizes.

mod algebra;
mod bypass;
mod cone;
mod decide;
mod describe;
mod emit;
mod fuse;
mod hardware;
mod judge;
mod math;
mod nest;
mod obstacle;
mod offload;
mod options;
mod outline;
mod plan;
mod prepare;
mod specialize;

use connex_ir::{Function, Module, Space};
use connex_isa::Machine;
use connex_optimize::{Context, clean_up, edit};
pub use emit::{CountedLoop, Launch};
use hardware::Hardware;
use judge::{Judge, Verdicts};
pub use math::import_math;
use offload::Installer;
pub use options::{Library, Options, Remark};
use rayon::prelude::*;

#[derive(Default)]
pub struct Report {
    /// What became of each source loop, in the order of the source.
    pub remarks: Vec<Remark>,
    /// What profiles need to know of the workers.
    pub launches: Vec<Launch>,
}

/// Rewrites a module's nests.
pub fn vectorize(module: &mut Module, machine: &Machine, options: &Options) -> Report {
    let Some(hardware) = &Hardware::new(machine, options)
        .filter(|hardware| hardware.cells > 0 || hardware.threads > 1)
    else {
        return Report::default();
    };
    // Arrays that start on a word let workers read their narrow elements a word at a time.
    let arrays = module
        .data
        .iter_mut()
        .filter(|data| data.space == Space::Main && data.section.is_none() && data.size >= 32);
    arrays.for_each(|data| data.align = data.align.max(4));
    let runtime = &emit::Runtime::declare(module);
    let mut functions = std::mem::take(&mut module.functions);
    let judge_all = |module: &Module, functions: &mut [Function]| -> Vec<Verdicts> {
        let judge = Judge {
            context: &Context::new(module, &options.optimizer),
            hardware,
            options,
            runtime,
        };
        functions
            .par_iter_mut()
            .with_max_len(1)
            .map(|function| judge.judge(function))
            .collect()
    };
    let mut verdicts = judge_all(module, &mut functions);
    let sizes: Vec<_> = functions
        .iter()
        .zip(&verdicts)
        .map(|(function, verdicts)| judge::sizes(function, verdicts))
        .collect();
    let mut copies = specialize::specialize(&mut functions, &sizes, module, &options.optimizer);
    verdicts.extend(judge_all(module, &mut copies));
    functions.extend(copies);

    let judge = Judge {
        context: &Context::new(module, &options.optimizer),
        hardware,
        options,
        runtime,
    };
    let judged = functions.par_iter().zip(verdicts).with_max_len(1);
    let outcomes: Vec<_> = judged
        .map(|(function, verdicts)| judge.outcomes(function.symbol, verdicts))
        .collect();
    let mut installer = Installer {
        module,
        runtime,
        functions: Vec::new(),
        remarks: Vec::new(),
        launches: Vec::new(),
    };
    for (function, outcomes) in functions.into_iter().zip(outcomes) {
        installer.install(function, outcomes);
    }
    let Installer {
        functions,
        mut remarks,
        launches,
        ..
    } = installer;
    let context = &Context::new(module, &options.optimizer);
    let tidied = functions.into_par_iter().map(|(mut function, launches)| {
        if let Some(finished) = launches {
            bypass::bypass(&mut function, &finished);
            clean_up(&mut function, context);
            edit::compact(&mut function);
        }
        function
    });
    module.functions = tidied.collect();
    for remark in &mut remarks {
        remark.location = module.debug.in_source(remark.location);
    }
    remarks.sort_by_key(|remark| {
        (
            remark.location.file,
            remark.location.line,
            remark.location.column,
        )
    });
    remarks.dedup_by(|one, other| (one.location, &one.summary) == (other.location, &other.summary));
    Report { remarks, launches }
}
