//! The files that are made from a run's counts.

use crate::arguments::Arguments;
use connex::{Failure, output};
use connex_debugger::Program;
use connex_debugger::profile::{CallGraph, Recording, perfetto};
use connex_profile::{Executed, Sizes};
use connex_sim::{Location, Simulator, Stop, TIMELINE_LIMIT};
use std::collections::BTreeMap;

impl Arguments {
    /// Whether an output needs the counts of each instruction.
    pub fn wants_profile(&self) -> bool {
        [&self.profile, &self.report, &self.callgrind, &self.timeline]
            .iter()
            .any(|path| path.is_some())
    }
}

/// What has to stop the run in order to count.
#[derive(Default)]
pub struct Watchers {
    calls: Option<CallGraph>,
    sizes: Sizes,
    /// By the address of each worker that is still watched.
    jobs_left: BTreeMap<u32, u32>,
}

/// Each stop slows the run, so a nest's lengths are taken from its first jobs.
const MOST_JOBS: u32 = 256;

impl Watchers {
    /// Sets the simulator's breakpoints.
    pub fn start(
        arguments: &Arguments,
        program: &Program,
        simulator: &mut Simulator,
    ) -> Result<Watchers, Failure> {
        let mut watchers = Watchers::default();
        if arguments.profile.is_some() {
            watchers.sizes = Sizes::new(&program.executable)
                .map_err(|cause| Failure::in_file(&arguments.program, cause))?;
            watchers.jobs_left = watchers
                .sizes
                .workers()
                .map(|worker| (worker, MOST_JOBS))
                .collect();
            simulator.set_breakpoints(watchers.sizes.workers());
        }
        // The call graph stops at every function, and so at the workers too.
        watchers.calls = arguments
            .calls
            .then(|| CallGraph::start(program, simulator));
        Ok(watchers)
    }

    pub fn run(&mut self, simulator: &mut Simulator, limit: u64) -> Stop {
        loop {
            let stop = simulator.run(limit);
            let Stop::Breakpoint { thread, address } = stop else {
                return stop;
            };
            if let Some(calls) = &mut self.calls {
                calls.reach(simulator, thread, address);
            }
            let registers = &simulator.machine().convention.arguments;
            let argument =
                |place: usize| simulator.word(thread, Location::Register(*registers.get(place)?));
            let word = |address| Some(i32::from_le_bytes(*simulator.main(address, 4)?.as_array()?));
            let (Some(job), Some(0), Some(left)) =
                (argument(0), argument(1), self.jobs_left.get_mut(&address))
            else {
                continue;
            };
            self.sizes.count(address, job, word);
            *left -= 1;
            if *left == 0 {
                self.jobs_left.remove(&address);
                if self.calls.is_none() {
                    simulator.set_breakpoints(self.jobs_left.keys().copied());
                }
            }
        }
    }
}

pub fn write_all(
    arguments: &Arguments,
    program: &Program,
    simulator: &Simulator,
    Watchers { calls, sizes, .. }: Watchers,
) -> Result<(), Failure> {
    let mut recording = Recording::new(program, simulator);
    recording.calls = calls.map_or(Vec::new(), |calls| calls.finish(program, simulator));
    if let Some(path) = &arguments.profile {
        let text = json(program, simulator, &recording, &sizes)
            .map_err(|cause| Failure::in_file(&arguments.program, cause))?;
        output::write(path, text.as_bytes())?;
    }
    if let Some(path) = &arguments.report {
        output::write(path, recording.report(program).as_bytes())?;
    }
    if let Some(path) = &arguments.callgrind {
        output::write(path, recording.to_callgrind().as_bytes())?;
    }
    if let Some((path, timeline)) = arguments.timeline.as_ref().zip(simulator.timeline()) {
        if timeline.truncated {
            output::warn(format_args!(
                "the timeline has only its first {TIMELINE_LIMIT} entries"
            ));
        }
        output::write(path, perfetto(program, &timeline).as_bytes())?;
    }
    Ok(())
}

/// What the compiler reads, about conditions and loops, and the recording beside it.
fn json(
    program: &Program,
    simulator: &Simulator,
    recording: &Recording,
    sizes: &Sizes,
) -> Result<String, connex_profile::Error> {
    let counters = simulator.profile().unwrap_or_default().0;
    let executed = |address| {
        let counters = counters.get(&address).copied().unwrap_or_default();
        Executed {
            times: counters.executed,
            jumped: counters.taken,
            kept_all: counters.masks.all,
            kept_none: counters.masks.none,
        }
    };
    Ok(
        connex_profile::collect(&program.executable, recording.cycles, executed, sizes)?
            .to_json(recording),
    )
}
