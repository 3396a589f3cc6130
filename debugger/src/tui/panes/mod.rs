//! The ten views. Each turns the session into lines of text, and keeps its own cursor.

mod cells;
mod code;
mod memory;
mod picture;
mod state;
mod timeline;

pub(super) use state::Registers;

use super::console::SharedConsole;
use super::theme::Theme;
use crate::Session;
use crate::program::{SourceLine, Type};
use crate::value::Place;
use connex_isa::INSTRUCTION_BYTES;
use ratatui::style::Style;
use ratatui::text::Line;
use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Pane {
    Source,
    Code,
    Threads,
    Array,
    Local,
    Memory,
    Picture,
    Stack,
    Output,
    Timeline,
}

impl Pane {
    pub const ALL: [Self; 10] = [
        Self::Source,
        Self::Code,
        Self::Threads,
        Self::Array,
        Self::Local,
        Self::Memory,
        Self::Picture,
        Self::Stack,
        Self::Output,
        Self::Timeline,
    ];

    pub fn key(self) -> char {
        b"1234567890"[self as usize].into()
    }

    pub fn name(self) -> &'static str {
        [
            "Source", "Code", "Threads", "Array", "Local", "Memory", "Picture", "Stack", "Output",
            "Time",
        ][self as usize]
    }
}

/// What a pane is drawn from, and into how much room.
pub(super) struct Context<'a> {
    pub session: &'a Session,
    pub theme: Theme,
    pub console: &'a SharedConsole,
    pub width: usize,
    pub height: usize,
    pub focused: bool,
    pub running: bool,
    pub hexadecimal: bool,
}

impl Context<'_> {
    /// The cursor's style for what `is_at_cursor` in the focused pane, and otherwise the `usual` one.
    fn cursor_or(&self, is_at_cursor: bool, usual: Style) -> Style {
        if is_at_cursor && self.focused {
            self.theme.cursor()
        } else {
            usual
        }
    }
}

/// Gives each value its share, from 0 to 1, of a scale that takes in 0, 1 and all the `values`.
fn scale<I: Iterator<Item = f64>>(values: I) -> impl Fn(f64) -> f64 + use<I> {
    let (low, high) = values.fold((0.0, 1.0), |(low, high), value| {
        (value.min(low), value.max(high))
    });
    move |value| (value - low) / (high - low)
}

/// What follows a pane's name in its title, and its lines.
type Rendered = (String, Vec<Line<'static>>);

/// A place along one direction, and the first place in sight.
#[derive(Clone, Copy, Default)]
struct Cursor {
    at: usize,
    first: usize,
}

impl Cursor {
    fn shift(&mut self, by: i64) {
        self.at = self.at.saturating_add_signed(by as isize);
    }

    /// Which of `count` places to show in `room`. It scrolls only as far as the cursor needs.
    fn window(&mut self, count: usize, room: usize) -> Range<usize> {
        let margin = room.saturating_sub(1) / 4;
        self.at = self.at.min(count.saturating_sub(1));
        if !(self.first.saturating_sub(room)..self.first + 2 * room).contains(&self.at) {
            self.first = self.at.saturating_sub(room / 2);
        }
        self.first = self
            .first
            .min(self.at.saturating_sub(margin))
            .max((self.at + margin + 1).saturating_sub(room))
            .min(count.saturating_sub(room));
        self.first..count.min(self.first + room)
    }
}

#[derive(Default)]
pub(super) struct Panes {
    pub has_array: bool,
    pub hexadecimal: bool,
    /// The registers before the last move, to mark what it changed.
    pub earlier: Registers,
    pub picture: picture::Picture,
    pub timeline: timeline::Timeline,
    file: Option<usize>,
    /// The row of each pane. Source lines count from 0, and code and memory in their own rows.
    rows: [Cursor; Pane::ALL.len()],
    /// Shared by the array and local memory.
    cell: Cursor,
    /// The address under the cursor of main memory.
    address: Option<u32>,
    bytes_per_row: u32,
    registers_per_row: usize,
}

impl Panes {
    fn row(&mut self, pane: Pane) -> &mut Cursor {
        &mut self.rows[pane as usize]
    }

    pub fn render(&mut self, pane: Pane, context: &Context) -> Rendered {
        if context.running && !context.focused {
            self.follow(context.session);
        }
        match pane {
            Pane::Array | Pane::Local if !self.has_array => {
                (String::new(), vec!["This machine has no array.".into()])
            }
            Pane::Source => self.source(context),
            Pane::Code => self.code(context),
            Pane::Threads => self.threads(context),
            Pane::Array => self.array(context),
            Pane::Local => self.local_memory(context),
            Pane::Memory => self.main_memory(context),
            Pane::Picture => self.picture.render(context),
            Pane::Stack => self.stack(context),
            Pane::Output => self.output(context),
            Pane::Timeline => self.timeline.render(context),
        }
    }

    /// Puts the source's and the code's cursors where the program is.
    pub fn follow(&mut self, session: &Session) {
        self.has_array = session.simulator.cells() > 0;
        let frame = session.scope().frame;
        self.row(Pane::Code).at = (frame.site / INSTRUCTION_BYTES) as usize;
        self.go_to_line(frame.line);
    }

    fn follow_code(&mut self, session: &Session) {
        self.go_to_line(session.program.line(self.code_address()));
    }

    fn go_to_line(&mut self, line: Option<SourceLine>) {
        if let Some(line) = line {
            (self.file, self.row(Pane::Source).at) =
                (Some(line.file), line.number.saturating_sub(1) as usize);
        }
    }

    fn code_address(&self) -> u32 {
        (self.rows[Pane::Code as usize].at as u32).wrapping_mul(INSTRUCTION_BYTES)
    }

    fn source_line(&self) -> Option<SourceLine> {
        Some(SourceLine {
            file: self.file?,
            number: self.rows[Pane::Source as usize].at as u32 + 1,
        })
    }

    pub fn move_cursor(&mut self, session: &Session, pane: Pane, rows: i64, columns: i64) {
        match pane {
            Pane::Picture => self.picture.move_cursor(rows, columns),
            Pane::Memory => {
                self.address = self.address.map(|at| {
                    at.saturating_add_signed(
                        (rows * i64::from(self.bytes_per_row) + columns) as i32,
                    )
                })
            }
            Pane::Threads => {
                let step = rows * self.registers_per_row as i64 + columns;
                self.row(pane).shift(step);
            }
            Pane::Output => self.row(pane).shift(-rows),
            _ => self.row(pane).shift(rows),
        }
        match pane {
            Pane::Array | Pane::Local => self.cell.shift(columns),
            Pane::Code => self.follow_code(session),
            Pane::Source => {
                if let Some(row) = session
                    .program
                    .rows
                    .iter()
                    .find(|row| Some(row.line) == self.source_line())
                {
                    self.row(Pane::Code).at = (row.addresses.start / INSTRUCTION_BYTES) as usize;
                }
            }
            _ => {}
        }
    }

    /// The place under the cursor, as `break` takes it.
    pub fn place(&self, session: &Session, pane: Pane) -> Result<String, String> {
        match (pane, self.source_line()) {
            (Pane::Source, Some(line)) => Ok(format!(
                "{}:{}",
                session.program.files[line.file].name, line.number
            )),
            (Pane::Code, _) => Ok(format!("*{:#x}", self.code_address())),
            _ => Err("this key works on a line of the source (1) or the code (2)".into()),
        }
    }

    /// The command that sets a breakpoint at the cursor, or deletes the one there.
    pub fn toggle_breakpoint(&self, session: &Session, pane: Pane) -> Result<String, String> {
        let place = self.place(session, pane)?;
        let addresses = session.addresses(&place)?;
        let existing = session
            .points
            .iter()
            .find(|point| point.addresses().contains(&addresses[0]));
        Ok(existing.map_or(format!("break {place}"), |point| {
            format!("delete {}", point.number)
        }))
    }

    /// An expression for the value under the cursor.
    pub fn selection(&self, session: &Session, pane: Pane) -> Option<String> {
        let machine = &*session.program.machine;
        let row = self.rows[pane as usize].at;
        let cell = self.cell.at;
        Some(match pane {
            Pane::Threads => format!(
                "${}",
                state::locations(session, false).get(row)?.name(machine)
            ),
            Pane::Array => format!(
                "${}[{cell}]",
                state::locations(session, true).get(row)?.name(machine)
            ),
            Pane::Local if self.has_array => format!("$line[{row}][{cell}]"),
            Pane::Memory => format!("*(unsigned char *){:#x}", self.address?),
            Pane::Picture => self.picture.selection()?,
            Pane::Stack => session.scope().locals().nth(row)?.name.clone(),
            _ => return None,
        })
    }

    /// How an expression for `show` starts, to go somewhere else in a pane.
    pub fn way_to_go(&self, pane: Pane) -> String {
        match pane {
            Pane::Local => "$line[".into(),
            Pane::Memory => "&".into(),
            Pane::Picture => format!("{}[", self.picture.name()),
            _ => String::new(),
        }
    }

    /// Moves the cursor of the pane that suits `text`, and gives that pane.
    pub fn show(&mut self, session: &Session, text: &str) -> Result<Pane, String> {
        let scope = session.scope();
        let names_code = session
            .program
            .functions
            .iter()
            .any(|function| function.name == text)
            || text.contains(':')
            || text.parse::<u32>().is_ok();
        if names_code {
            self.row(Pane::Code).at = (session.addresses(text)?[0] / INSTRUCTION_BYTES) as usize;
            self.follow_code(session);
            return Ok(Pane::Source);
        }
        let mut value = scope.evaluate_text(text)?;
        if self.picture.show(session, text, &value) {
            return Ok(Pane::Picture);
        } else if let Type::Pointer(target) = &value.ty {
            value = scope.object(target, scope.number(&value)?.integer() as u32);
        }
        match value.place {
            Place::Local { line, cell } => {
                (self.row(Pane::Local).at, self.cell.at) =
                    (line as usize, cell.unwrap_or(self.cell.at));
                return Ok(Pane::Local);
            }
            Place::Register { location, cell, .. }
                if let Some(row) = state::locations(session, true)
                    .iter()
                    .position(|&own| own == location) =>
            {
                (self.row(Pane::Array).at, self.cell.at) = (row, cell.unwrap_or(self.cell.at));
                return Ok(Pane::Array);
            }
            Place::Main(address) | Place::Bits { address, .. } => self.address = Some(address),
            _ => self.address = Some(scope.number(&value)?.integer() as u32),
        }
        Ok(Pane::Memory)
    }
}
