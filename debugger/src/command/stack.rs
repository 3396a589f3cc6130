//! The commands that show and select threads and frames.

use super::{Arguments, Reply};
use crate::Session;
use crate::program::{Frame, SHOWN_FRAMES, Variable};
use crate::value::{Radix, Scope};

/// How far out a frame can be listed or selected, since a damaged stack may have no end.
const MAX_DEPTH: u64 = 100_000;

pub(super) fn backtrace(session: &mut Session, arguments: Arguments) -> Reply {
    let most = arguments
        .count(session, SHOWN_FRAMES as u64)?
        .min(MAX_DEPTH) as usize;
    let mut lines = session.call_stack(most + 1);
    if let Some(beyond) = lines.get_mut(most) {
        *beyond = "More frames follow; `backtrace N` lists N of them".into();
    }
    Ok(lines.join("\n"))
}

fn select_frame(session: &mut Session, depth: Option<u64>) -> Reply {
    let exists = |&depth: &u64| depth < MAX_DEPTH && session.frames().nth(depth as usize).is_some();
    session.depth = depth.filter(exists).ok_or("there is no such frame")? as usize;
    Ok(session.whereabouts())
}

pub(super) fn frame(session: &mut Session, arguments: Arguments) -> Reply {
    select_frame(
        session,
        Some(arguments.count(session, session.depth as u64)?),
    )
}

pub(super) fn up(session: &mut Session, arguments: Arguments) -> Reply {
    select_frame(
        session,
        (session.depth as u64).checked_add(arguments.count(session, 1)?),
    )
}

pub(super) fn down(session: &mut Session, arguments: Arguments) -> Reply {
    select_frame(
        session,
        (session.depth as u64).checked_sub(arguments.count(session, 1)?),
    )
}

pub(super) fn thread(session: &mut Session, arguments: Arguments) -> Reply {
    let thread = arguments.count(session, session.thread as u64)?;
    let count = session.threads().end;
    if thread >= count as u64 {
        return Err(format!("the threads are 0 to {}", count - 1));
    }
    (session.thread, session.depth) = (thread as usize, 0);
    Ok(session.whereabouts())
}

impl Session {
    /// A line for each of the selected thread's first `most` frames.
    pub(crate) fn call_stack(&self, most: usize) -> Vec<String> {
        let (program, simulator) = (&self.program, &self.simulator);
        let line = |(depth, frame): (usize, Frame)| {
            let place = program.line_or_address(frame.line, frame.site);
            let scope = Scope {
                program,
                simulator,
                thread: self.thread,
                frame,
            };
            let argument = |variable: &Variable| {
                format!(
                    "{}={}",
                    variable.name,
                    scope.show(&scope.variable(variable), Radix::Natural, 3)
                )
            };
            let arguments: Vec<_> = scope
                .locals()
                .filter(|variable| variable.parameter)
                .map(argument)
                .collect();
            format!(
                "#{depth} {} ({}) at {place}",
                program.name_of(scope.frame.site, scope.frame.inlined),
                arguments.join(", ")
            )
        };
        self.frames().take(most).enumerate().map(line).collect()
    }

    pub(crate) fn thread_summary(&self, thread: usize) -> String {
        let pc = self.simulator.pc(thread);
        let mark = if thread == self.thread { '*' } else { ' ' };
        if self.simulator.status(thread) == connex_sim::Status::Stopped {
            return format!("{mark}{thread} {}", self.activity(thread));
        }
        let line = self.program.line_or_address(self.program.line(pc), pc);
        format!(
            "{mark}{thread} {}, in {} at {line}",
            self.activity(thread),
            self.program.name(pc)
        )
    }
}
