//! The files that are made from a run's counts.

use crate::arguments::Arguments;
use connex::{Failure, output};
use connex_debugger::Program;
use connex_debugger::profile::{CallGraph, Recording, perfetto};
use connex_profile::{Executed, Sizes};
use connex_sim::{Location, Simulator, Stop, TIMELINE_LIMIT};
use std::collections::BTreeSet;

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
    /// The runtime's functions that take a job and its worker, before other threads start.
    launchers: Vec<u32>,
    /// The workers that have had no job yet, and the jobs since one had its first.
    unseen: BTreeSet<u32>,
    repeats: u32,
}

/// A stop amid busy threads is slow, so after this many jobs only a nest that is new is waited for.
const MOST_REPEATS: u32 = 64;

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
            watchers.unseen = watchers.sizes.workers().collect();
            let address = |name| Some(program.executable.symbol(name)?.address);
            watchers.launchers = connex_vectorize::LAUNCHERS
                .into_iter()
                .filter_map(address)
                .collect();
            simulator.set_breakpoints(watchers.launchers.iter().copied());
        }
        // The call graph stops at every function, and so at the launcher too.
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
            self.count_job(simulator, thread, address);
        }
    }

    fn count_job(&mut self, simulator: &mut Simulator, thread: usize, address: u32) {
        let registers = &simulator.machine().convention.arguments;
        let argument =
            |place: usize| simulator.word(thread, Location::Register(*registers.get(place)?));
        let worker = match self.launchers.contains(&address) {
            true => argument(1),
            false => self.unseen.get(&address).copied(),
        };
        let Some((job, worker)) = argument(0).zip(worker) else {
            return;
        };
        let word = |address| Some(i32::from_le_bytes(*simulator.main(address, 4)?.as_array()?));
        self.sizes.count(worker, job, word);
        self.repeats = if self.unseen.remove(&worker) {
            0
        } else {
            self.repeats.saturating_add(1)
        };
        match self.repeats {
            _ if self.calls.is_some() => {}
            0 => simulator.set_breakpoints(self.launchers.iter().copied()),
            MOST_REPEATS => simulator.set_breakpoints(self.unseen.iter().copied()),
            _ => {}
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
