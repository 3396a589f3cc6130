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
use connex_optimize::{Context, clean_up, edit};
use hardware::Hardware;
pub use math::import_math;
use offload::{Installer, Offloader};
pub use options::{Library, Options, Remark};
use rayon::prelude::*;

/// Rewrites a module's nests, and tells what became of each source loop, in the order of the source.
pub fn vectorize(module: &mut Module, machine: &Machine, options: &Options) -> Vec<Remark> {
    let Some(hardware) = &Hardware::new(machine, options)
        .filter(|hardware| hardware.cells > 0 || hardware.threads > 1)
    else {
        return Vec::new();
    };
    let runtime = &emit::Runtime::declare(module);
    let mut functions = std::mem::take(&mut module.functions);
    let context = &Context::new(module, &options.optimizer);
    let offloader = Offloader {
        context,
        options,
        runtime,
    };
    let outcomes: Vec<_> = (functions.par_iter_mut().with_max_len(1))
        .map(|function| offloader.outcomes(function, hardware))
        .collect();
    let mut installer = Installer {
        module,
        runtime,
        functions: Vec::new(),
        remarks: Vec::new(),
    };
    for (function, outcomes) in functions.into_iter().zip(outcomes) {
        installer.install(function, outcomes);
    }
    let Installer {
        functions,
        mut remarks,
        ..
    } = installer;
    let context = &Context::new(module, &options.optimizer);
    let tidied = functions.into_par_iter().map(|(mut function, launches)| {
        if launches {
            clean_up(&mut function, context);
            edit::compact(&mut function);
        }
        function
    });
    module.functions = tidied.collect();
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
