//! The commands that show and change the state.

use super::{Arguments, Reply};
use crate::Session;
use crate::program::{SourceLine, Type};
use crate::value::{Radix, Scope};
use connex_isa::INSTRUCTION_BYTES;
use connex_sim::Location;

/// About how many numbers one `print` shows, and one variable in a list.
const PRINT_BUDGET: usize = 200;
const LIST_BUDGET: usize = 10;
const MAX_EXAMINED: u32 = 4096;

fn radix(letter: char) -> Result<Radix, String> {
    Radix::of_letter(letter)
        .ok_or_else(|| format!("`{letter}` is not a format; x, d, u, t and c are"))
}

pub(super) fn print(session: &mut Session, arguments: Arguments) -> Reply {
    let scope = session.scope();
    let radix = arguments.format.chars().next().map(radix).transpose()?;
    let text = scope.format(
        &scope.evaluate_text(arguments.rest)?,
        radix.unwrap_or_default(),
        &mut { PRINT_BUDGET },
    )?;
    Ok(format!("{} = {text}", arguments.rest))
}

pub(super) fn examine(session: &mut Session, arguments: Arguments) -> Reply {
    let scope = session.scope();
    let start = scope.integer_of_text(arguments.rest)? as u32;
    let letters = arguments
        .format
        .trim_start_matches(|c: char| c.is_ascii_digit());
    let count = match &arguments.format[..arguments.format.len() - letters.len()] {
        "" => 1,
        digits => digits.parse().unwrap_or(u32::MAX).min(MAX_EXAMINED),
    };
    let mut bytes = if letters.contains('c') { 1 } else { 4 };
    let mut format = Radix::Hexadecimal;
    for letter in letters.chars() {
        match letter {
            'i' => return Ok(instructions(session, start, count)),
            's' => {
                return scope
                    .string(start, None)
                    .ok_or_else(|| format!("cannot read memory at {start:#x}"));
            }
            _ if let Some(place) = "bhwg".find(letter) => bytes = 1 << place,
            _ => format = radix(letter)?,
        }
    }
    let address = |index: u32| start.wrapping_add(index * bytes);
    let ty = Type::Integer {
        bytes,
        signed: true,
    };
    let item = |index| scope.format(&scope.object(&ty, address(index)), format, &mut 1);
    let items = (0..count).map(item).collect::<Result<Vec<_>, _>>()?;
    let per_row = (16 / bytes).min(8);
    let row = |(row, items): (u32, &[String])| {
        format!("{:#010x}: {}", address(row * per_row), items.join(" "))
    };
    Ok((0..)
        .zip(items.chunks(per_row as usize))
        .map(row)
        .collect::<Vec<_>>()
        .join("\n"))
}

fn instructions(session: &Session, start: u32, count: u32) -> String {
    let line = |index: u32| {
        let address = start.wrapping_add(index * INSTRUCTION_BYTES);
        let mark = if address == session.simulator.pc(session.thread) {
            "=>"
        } else {
            "  "
        };
        format!(
            "{mark} {address:#010x}  {}",
            session
                .program
                .instruction(&session.simulator, address)
                .unwrap_or("(illegal)".into())
        )
    };
    (0..count).map(line).collect::<Vec<_>>().join("\n")
}

pub(super) fn disassemble(session: &mut Session, arguments: Arguments) -> Reply {
    let address = session.addresses(arguments.rest)?[0];
    Ok(match session.program.function(address) {
        Some(function) => instructions(
            session,
            function.addresses.start,
            MAX_EXAMINED.min(function.addresses.len() as u32 / INSTRUCTION_BYTES),
        ),
        None => instructions(session, address, 16),
    })
}

pub(super) fn list(session: &mut Session, arguments: Arguments) -> Reply {
    let program = &session.program;
    let line = match arguments.rest {
        "" => session.scope().frame.line,
        place => {
            program
                .frame_of_place(session.addresses(place)?[0], place)
                .1
        }
    };
    let line = line.ok_or("this code has no source lines")?;
    let shown = |number| {
        Some(format!(
            "{number:<5} {}",
            program.text(SourceLine { number, ..line })?
        ))
    };
    let lines: Vec<_> = (line.number.saturating_sub(5)..line.number.saturating_add(5))
        .filter_map(shown)
        .collect();
    if lines.is_empty() {
        Err(format!("cannot read {}", program.files[line.file].name))
    } else {
        Ok(lines.join("\n"))
    }
}

pub(super) fn set(session: &mut Session, arguments: Arguments) -> Reply {
    let text = ["var ", "variable "]
        .iter()
        .find_map(|word| arguments.rest.strip_prefix(word))
        .unwrap_or(arguments.rest);
    let assigns = |&(at, _): &(usize, _)| {
        !text[..at].ends_with(['=', '!', '<', '>']) && !text[at..].starts_with("==")
    };
    let (at, _) = text
        .match_indices('=')
        .find(assigns)
        .ok_or("`set` takes TARGET = VALUE")?;
    let (name, source) = (&text[..at], &text[at + 1..]);
    let scope = session.scope();
    let target = scope.evaluate_text(name)?;
    let number = scope.number(&scope.evaluate_text(source)?)?;
    session.edit(&target, number)?;
    Ok(format!(
        "{} = {}",
        name.trim(),
        session.scope().show(&target, Radix::Natural, LIST_BUDGET)
    ))
}

pub(super) fn info(session: &mut Session, arguments: Arguments) -> Reply {
    let topics = [
        "locals",
        "args",
        "registers",
        "breakpoints",
        "watchpoints",
        "threads",
        "transfers",
    ];
    let lines = match topics
        .into_iter()
        .find(|topic| !arguments.rest.is_empty() && topic.starts_with(arguments.rest))
    {
        Some(topic @ ("locals" | "args")) => session.scope().variable_list(Some(topic == "args")),
        Some("registers") => registers(&session.scope()),
        Some("breakpoints" | "watchpoints") => super::points::list(session),
        Some("threads") => session
            .threads()
            .map(|thread| session.thread_summary(thread))
            .collect(),
        Some(_) => transfers(session),
        None => return Err(format!("`info` takes one of {}", topics.join(", "))),
    };
    Ok(if lines.is_empty() {
        "None".into()
    } else {
        lines.join("\n")
    })
}

fn registers(scope: &Scope) -> Vec<String> {
    let machine = &*scope.program.machine;
    let line = |location: Location| {
        let (name, value) = (location.name(machine), scope.located(location));
        match scope.simulator.word(scope.thread, location) {
            Some(word) => format!("{name:10} {word:#010x} {}", word as i32),
            None => format!(
                "{name:10} {}",
                scope.show(&value, Radix::Natural, LIST_BUDGET)
            ),
        }
    };
    Location::all(machine).map(line).collect()
}

fn transfers(session: &Session) -> Vec<String> {
    let line = |transfer: &connex_sim::Transfer| {
        let main = session
            .program
            .label(transfer.main_address)
            .unwrap_or_else(|| format!("{:#x}", transfer.main_address));
        let lines = &transfer.lines;
        let way = if transfer.to_main { "to" } else { "from" };
        format!(
            "{} lines at {} {way} {main}, for thread {}, in cycles {} to {}",
            lines.len(),
            lines.start,
            transfer.thread,
            transfer.begins,
            transfer.ends
        )
    };
    session.simulator.transfers().map(line).collect()
}

impl Scope<'_> {
    /// `name = value` for the parameters, for the other variables, or for both.
    pub(crate) fn variable_list(&self, parameters: Option<bool>) -> Vec<String> {
        let chosen = self
            .locals()
            .filter(|variable| parameters.is_none_or(|wanted| wanted == variable.parameter));
        chosen
            .map(|variable| {
                format!(
                    "{} = {}",
                    variable.name,
                    self.show(&self.variable(variable), Radix::Natural, LIST_BUDGET)
                )
            })
            .collect()
    }
}
