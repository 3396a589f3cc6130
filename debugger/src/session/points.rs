//! The user's breakpoints and watchpoints: the places that they name, and what a watched write was.

use super::Session;
use crate::program::{InlinedCall, Program, Row, SHOWN_FRAMES, SourceFile, SourceLine, Type};
use crate::value::{Expression, Place, Radix, Value, parse};
use connex_sim::Watchpoint;

/// About how many numbers of a watched value are shown.
const WATCH_BUDGET: usize = 12;

pub(crate) struct Point {
    pub number: u32,
    /// What was asked for, to show.
    pub text: String,
    /// A breakpoint's place as it was typed.
    pub place: String,
    pub trigger: Trigger,
    pub condition: Option<(String, Expression)>,
    pub enabled: bool,
    /// Deleted when it first stops a move.
    pub temporary: bool,
}

pub(crate) enum Trigger {
    Reaching(Vec<u32>),
    Writing(Value, Watchpoint),
}

impl Point {
    /// It has no number until it is added to a session.
    pub fn new(text: &str, trigger: Trigger) -> Self {
        Self {
            number: 0,
            text: text.into(),
            place: String::new(),
            trigger,
            condition: None,
            enabled: true,
            temporary: false,
        }
    }

    pub fn watching(text: &str, value: Value, program: &Program) -> Result<Self, String> {
        let watchpoint = value.watchpoint(program)?;
        Ok(Self::new(text, Trigger::Writing(value, watchpoint)))
    }

    pub fn addresses(&self) -> &[u32] {
        match &self.trigger {
            Trigger::Reaching(addresses) => addresses,
            Trigger::Writing(..) => &[],
        }
    }

    /// What the simulator is to watch for it, unless it is disabled.
    pub fn watchpoint(&self) -> Option<&Watchpoint> {
        match &self.trigger {
            Trigger::Writing(_, watchpoint) if self.enabled => Some(watchpoint),
            _ => None,
        }
    }

    pub fn set_condition(&mut self, text: &str) -> Result<(), String> {
        self.condition = if text.is_empty() {
            None
        } else {
            Some((text.into(), parse(text)?))
        };
        Ok(())
    }
}

impl Session {
    pub(crate) fn point(&self, number: u32) -> Option<&Point> {
        self.points.iter().find(|point| point.number == number)
    }

    /// Gives its number.
    pub(crate) fn add_point(&mut self, mut point: Point, condition: &str) -> Result<u32, String> {
        point.set_condition(condition)?;
        self.points_made += 1;
        point.number = self.points_made;
        self.points.push(point);
        Ok(self.points_made)
    }

    /// The addresses of `function`, `line`, `file:line` or `*address`; of nothing, the present one.
    pub(crate) fn addresses(&self, place: &str) -> Result<Vec<u32>, String> {
        let (program, scope) = (&self.program, self.scope());
        let (file, number) = place.rsplit_once(':').unwrap_or(("", place));
        if place.is_empty() {
            return Ok(vec![scope.frame.site]);
        } else if let Some(address) = place.strip_prefix('*') {
            return Ok(vec![scope.integer(&parse(address)?)? as u32]);
        } else if let Ok(number) = number.parse() {
            return self.line_addresses(SourceLine {
                file: self.find_file(file)?,
                number,
            });
        }
        let functions = program
            .functions
            .iter()
            .filter(|function| function.name == place && !program.is_offloaded_loop(function));
        let starts: Vec<u32> = functions
            .map(|function| program.body_start(&self.simulator, function))
            .chain(
                program
                    .inlined
                    .iter()
                    .filter(|call| call.name == place)
                    .map(InlinedCall::entry),
            )
            .collect();
        match program.executable.symbol(place) {
            _ if !starts.is_empty() => Ok(starts),
            Some(symbol)
                if program.decode(&self.simulator, symbol.address).is_some()
                    && symbol.kind != connex_asm::SymbolKind::Variable =>
            {
                Ok(vec![symbol.address])
            }
            _ => Err(format!(
                "there is no function `{place}`, or optimization left no code of it"
            )),
        }
    }

    /// The file whose path ends in `name`; with no name, the user's file that the program is in.
    fn find_file(&self, name: &str) -> Result<usize, String> {
        let program = &self.program;
        if name.is_empty() {
            let frames = self.frames().skip(self.depth);
            let main = program
                .executable
                .symbol("main")
                .and_then(|symbol| program.line(symbol.address));
            let lines = frames.take(SHOWN_FRAMES).filter_map(|frame| frame.line);
            let files = lines.chain(main).map(|line| line.file);
            let own = files
                .chain(0..program.files.len())
                .find(|&file| !program.files[file].is_library());
            return own
                .ok_or_else(|| "the program has no source lines; build it without -g0".into());
        }
        let named = |file: &SourceFile| std::path::Path::new(&file.name).ends_with(name);
        program
            .files
            .iter()
            .position(named)
            .ok_or_else(|| format!("the program has no file `{name}`"))
    }

    /// Where each pass through the line starts, or through the next line that has code.
    fn line_addresses(&self, wanted: SourceLine) -> Result<Vec<u32>, String> {
        let (rows, calls) = (&self.program.rows, &self.program.inlined);
        let line = rows
            .iter()
            .map(|row| row.line)
            .chain(calls.iter().filter_map(|call| call.line))
            .filter(|line| line.file == wanted.file && *line >= wanted)
            .min();
        let line = line.ok_or_else(|| {
            format!(
                "there is no code at or after {}",
                self.program.line_name(wanted)
            )
        })?;
        // A line that calls come back to, or that others interleave with, has several runs of code.
        // Each copy of the line, though, has a run from its first column.
        let own: Vec<_> = rows.iter().filter(|row| row.line == line).collect();
        if own.is_empty() {
            // All its code is that of inlined calls.
            let made_here = calls.iter().filter(|call| call.line == Some(line));
            return Ok(made_here.map(InlinedCall::entry).collect());
        }
        let address = |row: &&Row| match self.program.function(row.addresses.start) {
            Some(function) if function.addresses.start == row.addresses.start => {
                self.program.body_start(&self.simulator, function)
            }
            _ => row.addresses.start,
        };
        Ok(own
            .iter()
            .filter(|row| row.column == own[0].column)
            .map(address)
            .collect())
    }

    /// What watchpoint `number` covers, as it is now.
    pub(crate) fn watched_text(&self, number: u32) -> String {
        match self.point(number).map(|point| &point.trigger) {
            Some(Trigger::Writing(value, _)) => {
                self.scope_of(self.thread)
                    .show(value, Radix::Natural, WATCH_BUDGET)
            }
            _ => String::new(),
        }
    }

    /// Where the transfer that ends now takes the data from that it is about to put at `place`.
    pub(crate) fn transfer_source(&self, place: Place) -> Option<Value> {
        let transfer = self
            .simulator
            .transfers()
            .next()
            .filter(|transfer| transfer.ends == self.simulator.cycle())?;
        let line_start = |line: u32| {
            (i64::from(transfer.main_address)
                + i64::from(line - transfer.lines.start) * transfer.line_stride) as u32
        };
        let source = match place {
            Place::Main(address) if transfer.to_main => {
                transfer.lines.clone().rev().find_map(|line| {
                    let offset = address.wrapping_sub(line_start(line));
                    let cell = offset / transfer.cell_stride;
                    (cell < transfer.cells && offset % transfer.cell_stride < 2).then_some(
                        Place::Local {
                            line,
                            cell: Some(cell as usize),
                        },
                    )
                })?
            }
            Place::Local {
                line,
                cell: Some(cell),
            } if !transfer.to_main && transfer.lines.contains(&line) => {
                Place::Main(line_start(line).wrapping_add(cell as u32 * transfer.cell_stride))
            }
            _ => return None,
        };
        Some(Value {
            ty: Type::SHORT,
            place: source,
        })
    }
}
