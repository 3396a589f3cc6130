//! The commands that manage breakpoints and watchpoints.

use super::{Arguments, Reply};
use crate::Session;
use crate::session::{Point, Trigger};
use rustc_hash::FxHashSet;

/// What comes before and after `if`.
fn split_condition(text: &str) -> (&str, &str) {
    let parts = text
        .strip_prefix("if ")
        .map(|condition| ("", condition))
        .or(text.split_once(" if "));
    parts.map_or((text, ""), |(subject, condition)| {
        (subject.trim(), condition.trim())
    })
}

fn add_breakpoint(session: &mut Session, arguments: Arguments, temporary: bool) -> Reply {
    let (place, condition) = split_condition(arguments.rest);
    let (program, addresses) = (&session.program, session.addresses(place)?);
    let (inlined, line) = program.frame_of_place(addresses[0], place);
    let mut text = program.line_or_address(line, addresses[0]);
    text += &match addresses.len() {
        1 => format!(" in {}", program.name_of(addresses[0], inlined)),
        count => format!(" ({count} places)"),
    };
    let point = Point {
        place: place.into(),
        temporary,
        ..Point::new(&text, Trigger::Reaching(addresses))
    };
    let number = session.add_point(point, condition)?;
    Ok(format!("Breakpoint {number} at {text}"))
}

pub(super) fn breakpoint(session: &mut Session, arguments: Arguments) -> Reply {
    add_breakpoint(session, arguments, false)
}

pub(super) fn temporary(session: &mut Session, arguments: Arguments) -> Reply {
    add_breakpoint(session, arguments, true)
}

pub(super) fn watch(session: &mut Session, arguments: Arguments) -> Reply {
    let (subject, condition) = split_condition(arguments.rest);
    let value = session.scope().evaluate_text(subject)?;
    let point = Point::watching(subject, value, &session.program)?;
    let number = session.add_point(point, condition)?;
    Ok(format!(
        "Watchpoint {number}: {subject} is {}",
        session.watched_text(number)
    ))
}

/// The points with these numbers; with none, all of them.
fn chosen<'a>(session: &'a mut Session, numbers: &str) -> Result<Vec<&'a mut Point>, String> {
    let number = |text: &str| {
        let point = text.parse().ok().and_then(|number| session.point(number));
        let number = point.map(|point| point.number);
        number.ok_or_else(|| format!("there is no breakpoint or watchpoint {text}"))
    };
    let numbers = numbers
        .split_whitespace()
        .map(number)
        .collect::<Result<Vec<_>, _>>()?;
    let is_chosen = |point: &&mut Point| numbers.is_empty() || numbers.contains(&point.number);
    Ok(session.points.iter_mut().filter(is_chosen).collect())
}

pub(super) fn condition(session: &mut Session, arguments: Arguments) -> Reply {
    let (number, condition) = arguments
        .rest
        .split_once(' ')
        .unwrap_or((arguments.rest, ""));
    if number.is_empty() {
        return Err("`condition` takes the number of a breakpoint or a watchpoint".into());
    }
    let condition = session.condition(condition.trim())?;
    chosen(session, number)?[0].condition = condition;
    Ok(String::new())
}

pub(super) fn delete(session: &mut Session, arguments: Arguments) -> Reply {
    let numbers: FxHashSet<u32> = chosen(session, arguments.rest)?
        .iter()
        .map(|point| point.number)
        .collect();
    session
        .points
        .retain(|point| !numbers.contains(&point.number));
    Ok(String::new())
}

fn switch(session: &mut Session, arguments: Arguments, on: bool) -> Reply {
    chosen(session, arguments.rest)?
        .into_iter()
        .for_each(|point| point.enabled = on);
    Ok(String::new())
}

pub(super) fn enable(session: &mut Session, arguments: Arguments) -> Reply {
    switch(session, arguments, true)
}

pub(super) fn disable(session: &mut Session, arguments: Arguments) -> Reply {
    switch(session, arguments, false)
}

pub(super) fn list(session: &Session) -> Vec<String> {
    let line = |point: &Point| {
        let kind = if point.addresses().is_empty() {
            "watch"
        } else {
            "break"
        };
        let condition = point
            .condition
            .as_ref()
            .map_or(String::new(), |(text, _)| format!(" if {text}"));
        format!(
            "{:<3}{kind} {}{condition}{}",
            point.number,
            point.text,
            if point.enabled { "" } else { " (disabled)" }
        )
    };
    session.points.iter().map(line).collect()
}
