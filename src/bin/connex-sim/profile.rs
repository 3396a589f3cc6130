//! The files that are made from a run's counts.

use crate::arguments::Arguments;
use connex::{Failure, output};
use connex_debugger::Program;
use connex_debugger::profile::{CallGraph, Recording, perfetto};
use connex_profile::Executed;
use connex_sim::{Simulator, TIMELINE_LIMIT};

impl Arguments {
    /// Whether an output needs the counts of each instruction.
    pub fn wants_profile(&self) -> bool {
        [&self.profile, &self.report, &self.callgrind, &self.timeline]
            .iter()
            .any(|path| path.is_some())
    }
}

pub fn write_all(
    arguments: &Arguments,
    program: &Program,
    simulator: &Simulator,
    calls: Option<CallGraph>,
) -> Result<(), Failure> {
    let mut recording = Recording::new(program, simulator);
    recording.calls = calls.map_or(Vec::new(), |calls| calls.finish(program, simulator));
    if let Some(path) = &arguments.profile {
        let text = json(program, simulator, &recording)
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
        connex_profile::collect(&program.executable, recording.cycles, executed)?
            .to_json(recording),
    )
}
