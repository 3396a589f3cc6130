//! `--tui`, `--batch` and `--trace`.

use crate::arguments::Arguments;
use crate::run::{self, Ending};
use connex::{Failure, input, output};
use connex_debugger::{Program, Session, trace, tui};
use connex_sim::Simulator;
use std::path::Path;

/// Hands the run to the debugger, and says how it had ended, if it had, when a script was over.
pub fn session(
    arguments: &Arguments,
    program: Program,
    simulator: Simulator,
) -> Result<(Program, Simulator, Option<Ending>), Failure> {
    let mut session = Session::new(program, simulator);
    let mut ending = None;
    if let Some(script) = &arguments.batch {
        run_script(&mut session, script)?;
        ending = session
            .fault()
            .cloned()
            .map(Ending::Fault)
            .or(session.simulator().exit_status().map(Ending::Exited));
    } else {
        session = tui::run(
            session,
            &arguments
                .program
                .file_name()
                .unwrap_or_default()
                .to_string_lossy(),
        )?;
    }
    let (program, simulator) = session.into_parts();
    Ok((program, simulator, ending))
}

/// Standard output is the program's, so the replies go to standard error.
fn run_script(session: &mut Session, path: &Path) -> Result<(), Failure> {
    let script = input::read(path)?;
    for (number, line) in (1..).zip(connex_asm::decode_text(&script).lines()) {
        let reply = session.execute(line, &mut |_| true);
        run::flush(session.simulator())?;
        let reply = reply
            .map_err(|cause| Failure::new(format_args!("{}:{number}: {cause}", path.display())))?;
        if !reply.is_empty() {
            output::eprint(&(reply + "\n"));
        }
        if session.is_finished() {
            break;
        }
    }
    Ok(())
}

/// Runs to the end, one instruction at a time, logging each to `path`.
pub fn traced(
    program: &Program,
    simulator: &mut Simulator,
    max_cycles: Option<u64>,
    path: &Path,
) -> Result<Ending, Failure> {
    let mut file = output::Stream::create(path)?;
    file.write(trace::HEADING.as_bytes())?;
    let mut tracer = trace::Tracer::new(program);
    let ending = run::to_end(simulator, max_cycles, |simulator, limit| {
        loop {
            match simulator.step(limit) {
                Ok(issue) => file.write(tracer.line(&issue).as_bytes())?,
                Err(stop) => return Ok(stop),
            }
        }
    })?;
    file.finish().map(|()| ending)
}
