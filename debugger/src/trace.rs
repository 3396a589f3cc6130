//! One line of text for each instruction that issues, with what it changed.
//!
//! A trace has millions of lines, so their usual parts are put together without `write!`.

use crate::Program;
use connex_isa::{Decoded, Event, Half, Machine};
use connex_sim::{Change, Issue};
use rustc_hash::FxHashMap;
use std::io::Write;

/// The cells shown of a vector.
const CELLS_SHOWN: usize = 8;

pub const HEADING: &str = "     cycle thread address   instruction                      effects\n";

/// Writes the lines of one run.
pub struct Tracer<'a> {
    program: &'a Program,
    /// The last instruction met at each address, and that address with its text.
    known: FxHashMap<u32, (Decoded, String)>,
    line: Line,
}

impl<'a> Tracer<'a> {
    pub fn new(program: &'a Program) -> Self {
        Self {
            program,
            known: FxHashMap::default(),
            line: Line(Vec::new()),
        }
    }

    pub fn line(&mut self, issue: &Issue) -> &str {
        let (program, line) = (self.program, &mut self.line);
        let describe = || {
            let text = program.print(&issue.decoded);
            (issue.decoded, format!(" {:08x}  {text:32}", issue.address))
        };
        let known = self.known.entry(issue.address).or_insert_with(describe);
        if known.0 != issue.decoded {
            *known = describe();
        }
        line.0.clear();
        line.digits::<10>(issue.cycle, 10)
            .digits::<10>(issue.thread as u64, 7)
            .text(&known.1);
        for change in &issue.changes {
            line.change(change, &program.machine);
        }
        line.0.truncate(line.0.trim_ascii_end().len());
        str::from_utf8(&line.text("\n").0).expect("it is made of texts and digits")
    }
}

pub(crate) fn awaited(event: Event) -> &'static str {
    match event {
        Event::Shift => "its shift",
        Event::Transfers => "its transfers",
    }
}

struct Line(Vec<u8>);

impl Line {
    fn text(&mut self, text: &str) -> &mut Self {
        self.0.extend_from_slice(text.as_bytes());
        self
    }

    /// A number, with spaces before it to make up `width`.
    fn digits<const RADIX: u64>(&mut self, mut value: u64, width: usize) -> &mut Self {
        const MOST_DIGITS: usize = 20;
        let (mut digits, mut first) = ([b' '; MOST_DIGITS], MOST_DIGITS);
        while value > 0 || first == MOST_DIGITS {
            first -= 1;
            digits[first] = b"0123456789abcdef"[(value % RADIX) as usize];
            value /= RADIX;
        }
        self.0
            .extend_from_slice(&digits[first.min(MOST_DIGITS - width)..]);
        self
    }

    fn decimal(&mut self, value: impl Into<u64>) -> &mut Self {
        self.digits::<10>(value.into(), 0)
    }

    fn hexadecimal(&mut self, value: u32) -> &mut Self {
        self.text("0x").digits::<16>(value.into(), 0)
    }

    fn cells(&mut self, cells: impl ExactSizeIterator<Item = u16>) -> &mut Self {
        let end = if cells.len() > CELLS_SHOWN {
            ",...}"
        } else {
            "}"
        };
        self.text("{");
        for (index, cell) in cells.take(CELLS_SHOWN).enumerate() {
            self.0.extend((index > 0).then_some(b','));
            self.0.extend(((cell as i16) < 0).then_some(b'-'));
            self.decimal((cell as i16).unsigned_abs());
        }
        self.text(end)
    }

    fn change(&mut self, change: &Change, machine: &Machine) -> &mut Self {
        self.text(" ");
        match *change {
            Change::Word(location, value) => self
                .text(location.name(machine))
                .text("=")
                .hexadecimal(value),
            Change::Cells(location, ref cells) => self
                .text(location.name(machine))
                .text("=")
                .cells(cells.iter().copied()),
            Change::Main {
                address,
                bytes,
                value,
            } => {
                self.text("[").hexadecimal(address).text("]:");
                self.decimal(bytes).text("=").hexadecimal(value)
            }
            Change::Local(ref writes) => match writes.first() {
                Some(&(line, ..)) if writes.iter().all(|write| write.0 == line) => {
                    self.text("line[").decimal(line).text("]=");
                    self.cells(writes.iter().map(|write| write.2))
                }
                _ => self
                    .decimal(writes.len() as u64)
                    .text(" cells of local memory"),
            },
            Change::Jump(target) => self.text("pc=").hexadecimal(target),
            Change::Mailbox {
                thread,
                half,
                value,
            } => {
                let half = if half == Half::Low { "low" } else { "high" };
                let _ = write!(self.0, "mailbox[{thread}].{half}=");
                self.hexadecimal(value)
            }
            Change::ShiftEnds(cycle) => self.text("shifts until ").decimal(cycle),
            Change::Wait(event) => self.text("waits for ").text(awaited(event)),
            Change::Stop => self.text("stops"),
            Change::SystemCall => self.text("calls the host"),
        }
    }
}
