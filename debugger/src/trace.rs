//! One line of text for each instruction that issues, with what it changed.

use crate::Program;
use connex_isa::Event;
use connex_sim::{Change, Issue};
use std::fmt::Write;

/// The cells shown of a vector.
const CELLS_SHOWN: usize = 8;

pub const HEADING: &str = "     cycle thread address   instruction                      effects\n";

/// Appends the line of `issue` to `text`.
pub fn write(program: &Program, issue: &Issue, text: &mut String) {
    let machine = &*program.machine;
    let instruction = machine.print_with(&issue.decoded, |target| program.label(target));
    let _ = write!(
        text,
        "{:10} {:6} {:08x}  {instruction:32}",
        issue.cycle, issue.thread, issue.address
    );
    for change in &issue.changes {
        let _ = match change {
            Change::Word(location, value) => write!(text, " {}={value:#x}", location.name(machine)),
            Change::Cells(location, cells) => write!(
                text,
                " {}={}",
                location.name(machine),
                sample(cells.iter().copied())
            ),
            Change::Main {
                address,
                bytes,
                value,
            } => write!(text, " [{address:#x}]:{bytes}={value:#x}"),
            Change::Local(writes) => match writes.first() {
                Some(&(line, ..)) if writes.iter().all(|write| write.0 == line) => {
                    write!(
                        text,
                        " line[{line}]={}",
                        sample(writes.iter().map(|write| write.2))
                    )
                }
                _ => write!(text, " {} cells of local memory", writes.len()),
            },
            Change::Jump(target) => write!(text, " pc={target:#x}"),
            Change::Mailbox {
                thread,
                half,
                value,
            } => write!(
                text,
                " mailbox[{thread}].{}={value:#x}",
                format!("{half:?}").to_lowercase()
            ),
            Change::ShiftEnds(cycle) => write!(text, " shifts until {cycle}"),
            Change::Wait(event) => write!(text, " waits for {}", awaited(*event)),
            Change::Stop => write!(text, " stops"),
            Change::SystemCall => write!(text, " calls the host"),
        };
    }
    text.truncate(text.trim_end().len());
    text.push('\n');
}

pub(crate) fn awaited(event: Event) -> &'static str {
    match event {
        Event::Shift => "its shift",
        Event::Transfers => "its transfers",
    }
}

fn sample(cells: impl ExactSizeIterator<Item = u16>) -> String {
    let more = if cells.len() > CELLS_SHOWN {
        ",..."
    } else {
        ""
    };
    let shown: Vec<_> = cells
        .take(CELLS_SHOWN)
        .map(|cell| (cell as i16).to_string())
        .collect();
    format!("{{{}{more}}}", shown.join(","))
}
