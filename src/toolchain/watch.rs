//! Looking into the compiler: the time that each pass takes, and the IR that it leaves.

use crate::output;
use connex_ir::{Function, Module, verify};
use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

#[derive(Debug, Default)]
pub struct Watch {
    /// Whether to keep times for [`Watch::time_report`].
    pub timing: bool,
    /// Whether to check the IR after each pass, and panic where it is broken.
    pub verifying: bool,
    /// The stages and passes after which the IR goes to standard error.
    pub dumps: Vec<String>,
    times: Mutex<BTreeMap<String, Duration>>,
}

impl Watch {
    pub(super) fn time<T>(&self, pass: &str, work: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = work();
        self.record(pass, start.elapsed());
        result
    }

    pub(super) fn record(&self, pass: &str, time: Duration) {
        if self.timing {
            *self
                .times
                .lock()
                .expect("no thread panics with the lock")
                .entry(pass.into())
                .or_default() += time;
        }
    }

    pub(super) fn observer(&self) -> Option<&dyn connex_optimize::Observer> {
        (self.timing || self.verifying || !self.dumps.is_empty()).then_some(self)
    }

    pub(super) fn after_stage(&self, stage: &str, module: &Module) {
        if self.dumps.iter().any(|wanted| wanted == stage) {
            output::eprint(&format!("; after {stage}\n{module}\n"));
        }
        if self.verifying
            && let Err(violation) = verify::module(module)
        {
            panic!("the IR is broken after {stage}: {violation}");
        }
    }

    /// Each pass's time over all threads, longest first.
    pub fn time_report(&self) -> String {
        let times = self.times.lock().expect("no thread panics with the lock");
        let total: Duration = times.values().sum();
        let mut rows: Vec<_> = times
            .iter()
            .map(|(pass, &time)| (pass.as_str(), time))
            .collect();
        rows.sort_by_key(|&(_, time)| std::cmp::Reverse(time));
        let row = |(pass, time): (&str, Duration)| {
            format!(
                "{pass:28} {:9.2} ms {:5.1}%\n",
                1e3 * time.as_secs_f64(),
                100.0 * time.div_duration_f64(total)
            )
        };
        rows.into_iter()
            .chain([("total, over all threads", total)])
            .map(row)
            .collect()
    }
}

impl connex_optimize::Observer for Watch {
    fn after_pass(&self, pass: &'static str, time: Duration, module: &Module, function: &Function) {
        self.record(pass, time);
        if self
            .dumps
            .iter()
            .any(|wanted| wanted == pass || wanted == "all")
        {
            output::eprint(&format!("; after {pass}\n{}\n", function.display(module)));
        }
        if self.verifying
            && let Err(violation) = verify::function(function)
        {
            panic!(
                "the IR is broken after {pass}: {violation}\n{}",
                function.display(module)
            );
        }
    }
}
