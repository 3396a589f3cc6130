//! Adds workers to the module, and launchers to the functions that they came from.

use connex_ir::{Function, Inlining, Location, Module};
use connex_optimize::{Context, clean_up, edit};
use rayon::prelude::*;

use super::bypass::{Finished, bypass};
use super::{Offload, Outcome, Remark};
use crate::emit::{self, Launch, Order, Runtime};

#[derive(Default)]
pub struct Report {
    /// What became of each source loop, in the order of the source.
    pub remarks: Vec<Remark>,
    /// What profiles need to know of the workers.
    pub launches: Vec<Launch>,
}

/// Gives a module back its functions, each followed by its workers.
pub fn install(
    module: &mut Module,
    functions: Vec<Function>,
    outcomes: Vec<Vec<Outcome>>,
    runtime: &Runtime,
    options: &connex_optimize::Options,
) -> Report {
    let mut installer = Installer {
        module,
        runtime,
        functions: Vec::new(),
        report: Report::default(),
    };
    for (function, outcomes) in functions.into_iter().zip(outcomes) {
        installer.install(function, outcomes);
    }
    let Installer {
        functions,
        mut report,
        ..
    } = installer;

    let context = &Context::new(module, options);
    let tidied = functions.into_par_iter().map(|(mut function, launches)| {
        if let Some(finished) = launches {
            bypass(&mut function, &finished);
            clean_up(&mut function, context);
            edit::compact(&mut function);
        }
        function
    });
    module.functions = tidied.collect();

    let remarks = &mut report.remarks;
    for remark in remarks.iter_mut() {
        remark.location = module.debug.in_source(remark.location);
    }
    remarks.sort_by_key(|remark| {
        let Location { file, line, column } = remark.location;
        (file, line, column)
    });
    remarks.dedup_by(|one, other| (one.location, &one.summary) == (other.location, &other.summary));
    report
}

struct Installer<'a> {
    module: &'a mut Module,
    runtime: &'a Runtime,
    /// Each function and, if it has gained launches, those that leave their loops nothing to do.
    functions: Vec<(Function, Option<Vec<Finished>>)>,
    report: Report,
}

impl Installer<'_> {
    fn install(&mut self, mut function: Function, outcomes: Vec<Outcome>) {
        let (mut workers, mut finished) = (Vec::new(), Vec::new());
        for Outcome { remark, offload } in outcomes {
            self.report.remarks.push(remark);
            if let Some(mut offload) = offload {
                self.launch(&mut function, &mut offload, &mut finished);
                workers.extend(offload.workers);
            }
        }
        self.functions
            .push((function, (!workers.is_empty()).then_some(finished)));
        for worker in workers {
            self.install(worker.function, worker.inner);
        }
    }

    /// Each worker is tried where the one before has declined.
    fn launch(
        &mut self,
        function: &mut Function,
        offload: &mut Offload,
        finished: &mut Vec<Finished>,
    ) {
        let (module, nest) = (&mut *self.module, &*offload.nest);
        let mut preheader = offload.preheader;
        let header = function[preheader].terminator.edges()[0].to;
        let line = nest.location(nest.root).line;
        for worker in &mut offload.workers {
            let plan = &worker.plan;
            let symbol = module.fresh(&format!("{}.loop{line}", module.name(function.symbol)));
            module.symbols[symbol].attributes.inlining = Inlining::Never;
            worker.function.symbol = symbol;
            self.report.launches.push(Launch::new(symbol, nest, plan));
            let frame = plan
                .uses_array()
                .then(|| module.intern(&format!("{}.frame", module.name(symbol))));
            let order = Order {
                nest,
                plan,
                hardware: &offload.hardware,
                runtime: self.runtime,
            };
            let [done, declined] = emit::launch(order, function, preheader, symbol, frame);
            if !nest.leaves_last && !nest.searches() {
                finished.push(Finished { done, header });
            }
            preheader = declined;
        }
    }
}
