//! Offloads loop nests to the array and the idle threads.
//!
//! A module comes in after the optimizer's early passes, and goes out with a worker function for
//! each offloaded nest and a launcher in front of the original loop. For each loop, in turn:
//!
//! | Module | Step |
//! |---|---|
//! | `outline`, `prepare` | copy the nest aside and tidy it |
//! | `nest` | describe its counts, addresses and reductions as polynomials (`algebra`) |
//! | `plan` | try schedules, test their dependences, fit them to local memory, and price them |
//! | `decide` | weigh the best plan against those of the loops inside |
//! | `emit` | write the launcher, and the worker as a lane program that `connex-lanes` widens |

mod algebra;
mod decide;
mod emit;
mod hardware;
mod math;
mod nest;
mod obstacle;
mod offload;
mod options;
mod outline;
mod plan;
mod prepare;

use connex_ir::Module;
use connex_isa::Machine;
use connex_optimize::Context;
use hardware::Hardware;
pub use math::import_math;
use offload::Offloader;
pub use options::{Library, Options, Remark};
use rayon::prelude::*;

/// Rewrites a module's nests, and tells what became of each source loop, in the order of the source.
pub fn vectorize(module: &mut Module, machine: &Machine, options: &Options) -> Vec<Remark> {
    let Some(hardware) = &Hardware::new(machine, options)
        .filter(|hardware| hardware.cells > 0 || hardware.threads > 1)
    else {
        return Vec::new();
    };
    let mut functions = std::mem::take(&mut module.functions);
    let context = &Context::new(module, &options.optimizer);
    let verdicts: Vec<_> = functions
        .par_iter_mut()
        .map(|function| offload::judge(function, context, hardware, options))
        .collect();
    let mut offloader = Offloader {
        module,
        options,
        workers: Vec::new(),
        remarks: Vec::new(),
    };
    for (function, verdicts) in functions.iter_mut().zip(verdicts) {
        offloader.apply(function, verdicts, hardware);
    }
    let Offloader {
        workers,
        mut remarks,
        ..
    } = offloader;
    module
        .functions
        .splice(..0, functions.into_iter().chain(workers));
    remarks.sort_by_key(|remark| {
        (
            remark.location.file,
            remark.location.line,
            remark.location.column,
        )
    });
    remarks.dedup();
    remarks
}
