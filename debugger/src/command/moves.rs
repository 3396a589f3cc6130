//! The commands that move through time, and what they say on stopping.

use super::{Arguments, Reply};

use crate::program::Frame;
use crate::session::{Event, Point, Step, Trigger, Way};
use crate::value::{Place, Radix, Value};
use crate::{Observer, Session};

/// About how many numbers of a function's result `finish` shows.
const RESULT_BUDGET: usize = 16;
/// How many frames of the library a stop looks through for one of the user's.
const LIBRARY_DEPTH: usize = 16;

pub(super) fn step(
    session: &mut Session,
    step: Step,
    way: Way,
    arguments: Arguments,
    observer: Observer,
) -> Reply {
    let count = arguments.count(session, 1)?;
    let frame = session.scope().frame;
    let result = session
        .program
        .function(frame.site)
        .filter(|_| frame.inlined.is_none())
        .map(|function| function.result.clone());
    session.step(step, way, count, observer)?;
    let mut reply = session.stopped(way);
    if matches!(
        step,
        Step::Cycle | Step::Instruction | Step::OverInstruction
    ) {
        let pc = session.simulator.pc(session.thread);
        reply.extend(
            session
                .program
                .instruction(&session.simulator, pc)
                .map(|text| format!("\n{pc:#010x}  {text}")),
        );
    } else if (step, way, &session.event) == (Step::Out, Way::Forward, &Event::Arrived) {
        let scope = session.scope();
        reply.extend(result.and_then(|ty| scope.result(&ty)).map(|value| {
            format!(
                "\nIt returned {}",
                scope.show(&value, Radix::Natural, RESULT_BUDGET)
            )
        }));
    }
    Ok(reply)
}

pub(super) fn until(session: &mut Session, arguments: Arguments, observer: Observer) -> Reply {
    let event = session.reach(
        session.addresses(arguments.rest)?,
        0,
        Way::Forward,
        observer,
    );
    session.settle(event);
    session.select_place(arguments.rest);
    Ok(session.stopped(Way::Forward))
}

pub(super) fn go_to(session: &mut Session, arguments: Arguments, observer: Observer) -> Reply {
    let event = session.go_to(
        arguments.count(session, session.simulator.cycle())?,
        observer,
    );
    session.settle(event);
    Ok(session.stopped(Way::Forward))
}

fn rewind(session: &mut Session) {
    session.go_to_start();
    (session.thread, session.depth) = (0, 0);
}

pub(super) fn start(session: &mut Session, _: Arguments, observer: Observer) -> Reply {
    rewind(session);
    let event = session.addresses("main").map_or(Event::Arrived, |main| {
        session.reach(main, 0, Way::Forward, observer)
    });
    session.settle(event);
    session.select_place("main");
    Ok(session.stopped(Way::Forward))
}

pub(super) fn run(session: &mut Session, arguments: Arguments, observer: Observer) -> Reply {
    if !arguments.rest.is_empty() {
        return Err("the program's arguments go after `--` on connex-sim's command line".into());
    }
    rewind(session);
    step(session, Step::Continue, Way::Forward, arguments, observer)
}

pub(super) fn origin(session: &mut Session, arguments: Arguments, observer: Observer) -> Reply {
    let mut value = session.scope().evaluate_text(arguments.rest)?;
    value.watchpoint(&session.program)?;
    let own_points = std::mem::take(&mut session.points);
    let (mut name, mut story) = (arguments.rest.to_owned(), String::new());
    let outcome = loop {
        if let Err(cause) = last_write(session, &value, observer) {
            break Err(cause);
        }
        let Event::Written { writer, after, .. } = session.event.clone() else {
            break Ok(());
        };
        match session
            .transfer_source(value.place)
            .filter(|_| writer.by_transfer)
        {
            Some(source) => {
                let mut from = expression_for(source.place);
                if let Place::Main(address) = source.place {
                    from.extend(
                        session
                            .program
                            .label(address)
                            .map(|label| format!(" <{label}>")),
                    );
                }
                story += &format!("{name} came by a transfer from {from}\n");
                (name, value) = (from, source);
            }
            None => {
                story += &format!("{name} is about to become {after}\n");
                session.event = Event::Arrived;
                break Ok(());
            }
        }
    };
    session.points = own_points;
    if session.event == Event::StartOfHistory {
        story += &format!("{name} has not been written since the start\n");
    }
    outcome.map(|()| story + &session.stopped(Way::Back))
}

fn last_write(session: &mut Session, value: &Value, observer: Observer) -> Result<(), String> {
    session.points = vec![Point::watching("", value.clone(), &session.program)?];
    session.step(Step::Continue, Way::Back, 1, observer)
}

/// An expression for a cell of local memory or a halfword of main memory.
fn expression_for(place: Place) -> String {
    match place {
        Place::Local { line, cell } => format!("$line[{line}][{}]", cell.unwrap_or(0)),
        Place::Main(address) => format!("*(short *){address:#x}"),
        _ => String::new(),
    }
}

impl Session {
    /// Why the last move ended, and where. A temporary point that ended it is deleted.
    fn stopped(&mut self, way: Way) -> String {
        let reason = match self.event.clone() {
            Event::Arrived => String::new(),
            Event::Breakpoint { number, .. } => {
                let point = self.point(number);
                let trouble =
                    point.and_then(|point| self.scope().holds(&point.condition.as_ref()?.1).err());
                self.points
                    .retain(|point| point.number != number || !point.temporary);
                format!(
                    "Breakpoint {number}{}\n",
                    trouble.map_or(String::new(), |cause| format!(
                        "; its condition fails: {cause}"
                    ))
                )
            }
            Event::Written {
                number,
                writer,
                after,
            } => self.written(number, writer, &after, way),
            Event::Exited(status) => {
                return format!(
                    "The program ended with status {status} after {} cycles",
                    self.simulator.cycles()
                );
            }
            Event::Fault(fault) => format!("Fault: {}\n", fault.cause),
            Event::NeedsInput => "The program is waiting for input\n".into(),
            Event::Interrupted => "Interrupted\n".into(),
            Event::StartOfHistory => "This is the start of the run\n".into(),
        };
        // The user's own line says more than one deep in the library.
        if matches!(
            self.event,
            Event::Written { .. } | Event::Fault(_) | Event::Interrupted | Event::NeedsInput
        ) {
            let is_own = |frame: Frame| !self.program.in_library(frame.site);
            let depth = self.frames().take(LIBRARY_DEPTH).position(is_own);
            self.depth = depth.unwrap_or(0);
        }
        reason + &self.whereabouts()
    }

    fn written(&self, number: u32, writer: connex_sim::Writer, after: &str, way: Way) -> String {
        let Some(point) = self.point(number) else {
            return String::new();
        };
        let change = match way {
            Way::Forward => format!("is now {}", self.watched_text(number)),
            Way::Back => format!(
                "is about to change from {} to {after}",
                self.watched_text(number)
            ),
        };
        let source = if let Trigger::Writing(value, _) = &point.trigger {
            self.transfer_source(value.place)
        } else {
            None
        };
        let place =
            (self.program).line_or_address(self.program.line(writer.address), writer.address);
        let cause = match source {
            Some(source) if writer.by_transfer => format!(
                "\nA transfer copies it from {0}; `origin {0}` goes on back",
                expression_for(source.place)
            ),
            _ if writer.by_transfer => ", by a transfer".into(),
            _ if way == Way::Forward => format!(", written at {place}"),
            _ => String::new(),
        };
        format!("Watchpoint {number}: {} {change}{cause}\n", point.text)
    }

    /// The cycle, the selected thread and frame, and the source line.
    pub(crate) fn whereabouts(&self) -> String {
        let program = &self.program;
        let Frame {
            site,
            inlined,
            line,
            ..
        } = self.scope().frame;
        let frame = if self.depth == 0 {
            String::new()
        } else {
            format!(", frame {}", self.depth)
        };
        let mut text = format!(
            "Cycle {}, thread {}{frame}: {} at ",
            self.simulator.cycle(),
            self.thread,
            program.name_of(site, inlined)
        );
        text += &program.line_or_address(line, site);
        if let Some(line) = line
            && let Some(source) = program.text(line)
        {
            text += &format!("\n{:<5} {}", line.number, source.trim());
        }
        text
    }
}
