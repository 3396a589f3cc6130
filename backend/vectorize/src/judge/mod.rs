//! Reaches a verdict on every loop of a function, after fusing and distributing what gains by it.

mod decide;
mod describe;
mod propose;

use connex_ir::{Cfg, Function, Location};
use connex_optimize::analysis::Ranges;
use connex_optimize::{Context, clean_up, loops};
use decide::Decider;
pub use decide::{Parts, Verdict};

use crate::Options;
use crate::emit::{self, Order, Runtime};
use crate::hardware::Hardware;
use crate::plan::Plan;
use crate::prepare::Site;
use crate::reshape::{Dissolved, dissolve_arrays, fuse_loops};

/// By the location of each source loop.
pub type Verdicts = Vec<(Location, Verdict)>;

#[derive(Clone, Copy)]
pub struct Judge<'a> {
    pub context: &'a Context<'a>,
    pub hardware: &'a Hardware,
    pub options: &'a Options<'a>,
    pub runtime: &'a Runtime,
}

impl Judge<'_> {
    /// Leaves the function with canonical loops, which the verdicts refer to.
    pub fn judge(&self, function: &mut Function) -> Verdicts {
        let cfg = Cfg::new(function);
        let count = cfg
            .order()
            .iter()
            .filter(|&&block| function[block].source_loop.is_some())
            .count();
        if count == 0 || self.context.calls_returns_twice(function) {
            return Vec::new();
        }
        if count > 1 && self.hardware.cells > 0 {
            if let Some(verdicts) = self.without_scratch(function) {
                return verdicts;
            }
            fuse_loops(function, self.context);
        }
        self.with_splits(function)
    }

    /// Dissolves the function's scratch arrays, if that takes a loop around them to the array.
    fn without_scratch(&self, original: &mut Function) -> Option<Verdicts> {
        let Dissolved {
            mut function,
            unrolled,
        } = dissolve_arrays(original, self.context)?;
        fuse_loops(&mut function, self.context);
        let mut verdicts = self.with_splits(&mut function);
        let is_host = |location: &&Location| {
            let mut own = verdicts.iter().filter(|each| each.0 == **location);
            own.any(
                |each| matches!(&each.1, Verdict::Offloaded(_, _, plans) if plans[0].uses_array()),
            )
        };
        let within = unrolled.iter().filter_map(|(location, around)| {
            Some((*location, Verdict::Within(*around.iter().find(is_host)?)))
        });
        let within: Verdicts = within.collect();
        (!within.is_empty()).then(|| {
            *original = function;
            verdicts.extend(within);
            verdicts
        })
    }

    /// The verdicts on a function's loops and, for those that are split, on their parts.
    fn with_splits(&self, function: &mut Function) -> Verdicts {
        let has_array = self.hardware.cells > 0;
        let (mut distributed, others): (Verdicts, Verdicts) = self
            .verdicts(function, has_array)
            .into_iter()
            .partition(|each| matches!(each.1, Verdict::Distributed(..)));
        if distributed.is_empty() {
            return others;
        }
        for (_, verdict) in &distributed {
            let Verdict::Distributed(preheader, nest, parts) = verdict else {
                continue;
            };
            let header = function[*preheader].terminator.edges()[0].to;
            let order = Order {
                nest,
                plan: &Plan::verbatim(nest),
                hardware: self.hardware,
                runtime: self.runtime,
            };
            match parts {
                Parts::Statements(parts) => emit::distribute(order, parts, function, *preheader),
                Parts::Stretches(parts) => emit::stretch(order, parts, function, *preheader),
                Parts::Search(parts) => emit::split_search(order, parts, function, *preheader),
            }
            // A modulus that turns out small leaves all the work to the original loop, which is then judged again too.
            if !matches!(parts, Parts::Stretches(it) if it.has_unknown_modulus(nest)) {
                function[header].source_loop = None;
            }
        }
        clean_up(function, self.context);
        distributed.extend(self.verdicts(function, false));
        distributed
    }

    fn verdicts(&self, function: &mut Function, distributes: bool) -> Verdicts {
        let Judge {
            context,
            hardware,
            options,
            ..
        } = *self;
        let flow = &loops::canonicalize(function);
        let ranges =
            &std::cell::LazyCell::new(|| Ranges::new(function, &flow.cfg, &flow.dominators));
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
            distributes,
        };
        let verdicts = flow
            .loops
            .roots()
            .flat_map(|id| decider.decide(id, &[]).verdicts);
        verdicts
            .filter_map(|(id, verdict)| {
                Some((
                    function[flow.loops[id].header].source_loop?.location,
                    verdict,
                ))
            })
            .collect()
    }
}

/// The function's parameters that settle all the counts of an offloaded nest.
pub fn sizes(function: &Function, verdicts: &Verdicts) -> Vec<usize> {
    let nests = verdicts.iter().filter_map(|each| match &each.1 {
        Verdict::Offloaded(_, nest, _) => Some(nest),
        _ => None,
    });
    let place = |size| function.params().iter().position(|&param| param == size);
    let sizes = nests.filter_map(|nest| {
        nest.sizes()?
            .into_iter()
            .map(place)
            .collect::<Option<Vec<_>>>()
    });
    sizes.flatten().collect()
}
