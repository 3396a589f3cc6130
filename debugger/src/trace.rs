//! One line of text for each instruction that issues, with what it changed.

use crate::Program;
use connex_isa::{Decoded, Event, Machine};
use connex_sim::{Change, Issue};
use rustc_hash::FxHashMap;
use std::fmt::Write;

/// The cells shown of a vector.
const CELLS_SHOWN: usize = 8;

pub const HEADING: &str = "     cycle thread address   instruction                      effects\n";

/// Writes the lines of one run.
pub struct Tracer<'a> {
    program: &'a Program,
    /// The address and text of each instruction met, as its lines show them.
    known: FxHashMap<(u32, Decoded), String>,
    line: String,
}

impl<'a> Tracer<'a> {
    pub fn new(program: &'a Program) -> Self {
        Self {
            program,
            known: FxHashMap::default(),
            line: String::new(),
        }
    }

    pub fn line(&mut self, issue: &Issue) -> &str {
        let (program, line) = (self.program, &mut self.line);
        let instruction = self
            .known
            .entry((issue.address, issue.decoded))
            .or_insert_with(|| {
                let text =
                    (program.machine).print_with(&issue.decoded, |target| program.label(target));
                format!("{:08x}  {text:32}", issue.address)
            });
        line.clear();
        let _ = write!(line, "{:10} {:6} {instruction}", issue.cycle, issue.thread);
        effects(&program.machine, issue, line);
        line
    }
}

fn effects(machine: &Machine, issue: &Issue, text: &mut String) {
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
