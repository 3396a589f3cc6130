//! Carries out the decisions on one function, and says what they were.

use connex_ir::{Cfg, Function, Inlining, Location, Module};
use connex_optimize::analysis::Ranges;
use connex_optimize::{Context, clean_up, edit, loops, scalar};

use crate::decide::{Decider, Offload, Verdict};
use crate::emit::{self, Order, Runtime};
use crate::hardware::Hardware;
use crate::obstacle::{Obstacle, Result};
use crate::outline::Site;
use crate::{Options, Remark};

/// The verdict on each source loop of a function, which is left with canonical loops.
pub type Verdicts = Vec<(Location, Verdict)>;

pub fn judge(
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
        fast_math: options.fast_math,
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

pub struct Offloader<'a> {
    pub module: &'a mut Module,
    pub options: &'a Options<'a>,
    pub workers: Vec<Function>,
    pub remarks: Vec<Remark>,
}

impl Offloader<'_> {
    pub fn apply(&mut self, function: &mut Function, verdicts: Verdicts, hardware: &Hardware) {
        let mut changed = false;
        for (location, verdict) in verdicts {
            let remark = match verdict {
                Verdict::Offloaded(offload) => {
                    self.offload(function, &offload, hardware).map(|()| {
                        changed = true;
                        let Offload { nest, plan, .. } = &*offload;
                        let stopped = plan.array_obstacle.iter().flat_map(|it| {
                            [format!("not on the array: {}", it.reason)]
                                .into_iter()
                                .chain(it.details(location))
                        });
                        Remark {
                            location,
                            offloaded: true,
                            summary: plan.summary(nest),
                            details: plan.details(nest).into_iter().chain(stopped).collect(),
                        }
                    })
                }
                Verdict::Within(outer) => {
                    let summary = format!("runs as part of the nest at line {}", outer.line);
                    Ok(Remark {
                        location,
                        offloaded: true,
                        summary,
                        details: Vec::new(),
                    })
                }
                Verdict::Stays(obstacle) => Err(obstacle),
            };
            self.remarks
                .push(remark.unwrap_or_else(|obstacle: Obstacle| {
                    let summary = format!("stays on the controller: {}", obstacle.reason);
                    Remark {
                        location,
                        offloaded: false,
                        summary,
                        details: obstacle.details(location),
                    }
                }));
        }
        if changed {
            clean_up(
                function,
                &Context::new(self.module, &self.options.optimizer),
            );
            edit::compact(function);
        }
    }

    fn offload(
        &mut self,
        function: &mut Function,
        offload: &Offload,
        hardware: &Hardware,
    ) -> Result<()> {
        let Offload {
            preheader,
            nest,
            plan,
        } = offload;
        let stem = format!(
            "{}.loop{}",
            self.module.name(function.symbol),
            nest.location(nest.root).line
        );
        let (symbol, runtime) = (self.module.fresh(&stem), &Runtime::declare(self.module));
        self.module.symbols[symbol].attributes.inlining = Inlining::Never;
        let order = Order {
            nest,
            plan,
            hardware,
            runtime,
        };
        let mut worker = emit::worker(order, symbol);
        scalar::promote_slots(&mut worker);
        scalar::remove_dead_code(
            &mut worker,
            &Context::new(self.module, &self.options.optimizer),
        );
        scalar::simplify_cfg(&mut worker);
        if plan.uses_array() {
            let Options {
                optimizer,
                coherence,
                ..
            } = self.options;
            let options = connex_lanes::Options {
                optimizer,
                coherence: *coherence,
                costs: hardware.costs,
            };
            connex_lanes::widen(&mut worker, self.module, &options)?;
        }
        let context = &Context::new(self.module, &self.options.optimizer);
        clean_up(&mut worker, context);
        edit::compact(&mut worker);
        if !plan.uses_array() {
            let share = hardware.share();
            let verdicts = judge(&mut worker, context, &share, self.options);
            self.apply(&mut worker, verdicts, &share);
        }
        let frame = plan
            .uses_array()
            .then(|| format!("{}.frame", self.module.name(symbol)));
        emit::launch(
            order,
            function,
            *preheader,
            symbol,
            frame.map(|name| self.module.intern(&name)),
        );
        self.workers.push(worker);
        Ok(())
    }
}
