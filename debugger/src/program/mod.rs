//! What is known of a program before it runs: its lines, functions, variables, types and frames.

mod dwarf;
mod inlined;
mod types;
mod unwind;

pub(crate) use inlined::InlinedCall;
pub(crate) use types::{Member, Type};
pub(crate) use unwind::Frame;

use connex_asm::{Executable, Storage, decode_text};
use connex_isa::{Decoded, Effect, INSTRUCTION_BYTES, Machine, Place};
use connex_sim::Simulator;
use rustc_hash::FxHashMap;
use std::cell::OnceCell;
use std::fmt::Write;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

const MAX_SOURCE_BYTES: u64 = 64 << 20;

pub struct Program {
    pub executable: Executable,
    pub machine: Arc<Machine>,
    pub(crate) files: Vec<SourceFile>,
    /// Sorted by address, as are `functions` and `frames`.
    pub(crate) rows: Vec<Row>,
    pub(crate) functions: Vec<Function>,
    pub(crate) globals: Vec<Variable>,
    pub(crate) inlined: Vec<InlinedCall>,
    line_starts: OnceCell<Vec<u32>>,
    frames: Vec<unwind::Rule>,
    /// By offset in `.debug_info`.
    types: FxHashMap<usize, Type>,
}

pub(crate) struct SourceFile {
    /// As the compiler was given it.
    pub name: String,
    path: PathBuf,
    lines: OnceCell<Vec<String>>,
}

/// A file, by its place in [`Program::files`], and a line of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct SourceLine {
    pub file: usize,
    pub number: u32,
}

/// A run of instructions from one place in the source.
#[derive(Clone, Debug)]
pub(crate) struct Row {
    pub addresses: Range<u32>,
    pub line: SourceLine,
    pub column: u32,
    /// The innermost inlined call that it belongs to, as a place in [`Program::inlined`].
    pub inlined: Option<usize>,
    ends_prologue: bool,
}

pub(crate) struct Function {
    pub name: String,
    pub addresses: Range<u32>,
    pub result: Type,
    pub variables: Vec<Variable>,
    first_line: u32,
}

pub(crate) struct Variable {
    pub name: String,
    pub ty: Type,
    pub parameter: bool,
    /// The source lines of its scope.
    pub scope: Range<u32>,
    /// Where it is while the program is within each range.
    pub homes: Vec<(Range<u32>, Home)>,
    /// The inlined call that it belongs to.
    pub inlined: Option<usize>,
    /// The file that its compilation unit is named for.
    pub unit: Option<usize>,
}

#[derive(Clone, Copy)]
pub(crate) enum Home {
    Static(u32),
    Moving(Storage),
}

impl SourceFile {
    pub fn is_library(&self) -> bool {
        self.name.starts_with(connex_library::FOLDER)
    }

    pub fn short_name(&self) -> &str {
        self.name.rsplit('/').next().unwrap_or_default()
    }
}

/// `text` with nothing in it that a terminal would obey.
pub(crate) fn printable(text: &str) -> String {
    let mut shown = String::new();
    let mut column = 0;
    for c in text.chars() {
        let width = if c == '\t' { 8 - column % 8 } else { 1 };
        column += width;
        shown.extend(std::iter::repeat_n(
            if c == '\t' {
                ' '
            } else if c.is_control() {
                '\u{fffd}'
            } else {
                c
            },
            width,
        ));
    }
    shown
}

/// The item of a sorted list whose range holds `address`.
fn holding<T>(items: &[T], address: u32, range: impl Fn(&T) -> &Range<u32>) -> Option<&T> {
    let after = items.partition_point(|item| range(item).start <= address);
    items[..after]
        .last()
        .filter(|item| range(item).contains(&address))
}

impl Program {
    /// Debugging information that is absent or damaged is done without.
    pub fn new(executable: Executable, machine: Arc<Machine>) -> Self {
        let found = dwarf::read(&executable, &machine);
        let dwarf::Found {
            files,
            mut rows,
            mut functions,
            globals,
            inlined,
            types,
        } = found;
        rows.sort_by_key(|row| row.addresses.start);
        functions.sort_by_key(|function| function.addresses.start);
        let frames = unwind::rules(&executable, &machine);
        Self {
            executable,
            machine,
            files,
            rows: inlined::divide(rows, &inlined),
            functions,
            globals,
            inlined,
            line_starts: OnceCell::new(),
            frames,
            types,
        }
    }

    pub(crate) fn row(&self, address: u32) -> Option<&Row> {
        holding(&self.rows, address, |row| &row.addresses)
    }

    pub(crate) fn line(&self, address: u32) -> Option<SourceLine> {
        self.row(address).map(|row| row.line)
    }

    pub(crate) fn function(&self, address: u32) -> Option<&Function> {
        holding(&self.functions, address, |function| &function.addresses)
    }

    pub(crate) fn rows_within(&self, addresses: &Range<u32>) -> &[Row] {
        let place = |address| {
            self.rows
                .partition_point(|row| row.addresses.start < address)
        };
        &self.rows[place(addresses.start)..place(addresses.end.max(addresses.start))]
    }

    /// Whether the code at `address` belongs to a function of libconnex, not merely inlined from it.
    pub(crate) fn in_library(&self, address: u32) -> bool {
        let rows = self
            .function(address)
            .map(|function| self.rows_within(&function.addresses));
        let own = rows
            .or(self.row(address).map(std::slice::from_ref))
            .unwrap_or_default();
        !own.is_empty() && own.iter().all(|row| self.files[row.line.file].is_library())
    }

    /// The text of a file; empty if it cannot be read.
    pub(crate) fn source(&self, file: usize) -> &[String] {
        let file = &self.files[file];
        file.lines.get_or_init(|| {
            let bytes = match file.name.strip_prefix(connex_library::FOLDER) {
                Some(name) => {
                    let header = || {
                        connex_library::Library::for_port(&self.machine.target.port)?.header(name)
                    };
                    connex_library::File::at(name)
                        .or_else(header)
                        .map(|found| found.text.as_bytes().to_vec())
                }
                None => {
                    let plain = |path: &PathBuf| {
                        path.metadata()
                            .is_ok_and(|found| found.is_file() && found.len() < MAX_SOURCE_BYTES)
                    };
                    [file.path.clone(), file.name.as_str().into()]
                        .into_iter()
                        .find(plain)
                        .and_then(|path| std::fs::read(path).ok())
                }
            };
            decode_text(&bytes.unwrap_or_default())
                .lines()
                .map(printable)
                .collect()
        })
    }

    pub(crate) fn text(&self, line: SourceLine) -> Option<&str> {
        self.source(line.file)
            .get((line.number as usize).checked_sub(1)?)
            .map(String::as_str)
    }

    /// `file.c:12`
    pub(crate) fn line_name(&self, line: SourceLine) -> String {
        format!("{}:{}", self.files[line.file].short_name(), line.number)
    }

    /// The function or label that `address` lies in. An inlined function counts.
    pub(crate) fn name(&self, address: u32) -> String {
        self.name_of(address, self.inlined_at(address))
    }

    /// The name of an inlined call or, without one, of the code around `address`.
    pub(crate) fn name_of(&self, address: u32, inlined: Option<usize>) -> String {
        let function = || self.function(address).map(|function| function.name.clone());
        inlined
            .map(|call| self.inlined[call].name.clone())
            .or_else(function)
            .or_else(|| Some(printable(&self.executable.symbol_at(address)?.name)))
            .unwrap_or_else(|| "??".into())
    }

    /// `symbol+offset`, if `address` lies in a symbol.
    pub(crate) fn label(&self, address: u32) -> Option<String> {
        let symbol = self.executable.symbol_at(address)?;
        Some(match address - symbol.address {
            0 => printable(&symbol.name),
            offset => format!("{}+{offset}", printable(&symbol.name)),
        })
    }

    /// `0x00002180 in main (file.c:12)`, or as much of that as is known.
    pub fn place(&self, address: u32) -> String {
        self.place_of(address, self.inlined_at(address), self.line(address))
    }

    fn place_of(&self, address: u32, inlined: Option<usize>, line: Option<SourceLine>) -> String {
        let mut text = format!("{address:#010x}");
        if self.executable.symbol_at(address).is_some() {
            let _ = write!(text, " in {}", self.name_of(address, inlined));
        }
        if let Some(line) = line {
            let _ = write!(text, " ({}:{})", self.files[line.file].name, line.number);
        }
        text
    }

    /// The files of the user's that the program was compiled from, as far as they are known.
    pub fn source_paths(&self) -> impl Iterator<Item = &std::path::Path> {
        let own = self.files.iter().filter(|file| !file.is_library());
        own.map(|file| file.path.as_path())
    }

    pub(crate) fn decode(&self, simulator: &Simulator, address: u32) -> Option<Decoded> {
        let word = simulator
            .main(address, INSTRUCTION_BYTES as usize)
            .filter(|_| address.is_multiple_of(INSTRUCTION_BYTES))?;
        self.machine
            .decode(u32::from_le_bytes(*word.first_chunk()?), address)
    }

    /// The text of the instruction at `address`, if there is one.
    pub fn instruction(&self, simulator: &Simulator, address: u32) -> Option<String> {
        Some(
            self.machine
                .print_with(&self.decode(simulator, address)?, |target| {
                    self.label(target)
                }),
        )
    }

    fn jumps(&self, decoded: &Decoded) -> bool {
        self.machine[decoded.main.id]
            .effects
            .iter()
            .any(|effect| matches!(effect, Effect::Jump { .. }))
    }

    pub(crate) fn is_call(&self, simulator: &Simulator, address: u32) -> bool {
        let link = self.machine.convention.link;
        self.decode(simulator, address).is_some_and(|decoded| {
            let links = |(place, _)| match place {
                Place::Operand(position) => {
                    decoded.main.operands[usize::from(position)] == i64::from(link.0)
                }
                _ => place == Place::Register(link),
            };
            self.jumps(&decoded) && self.machine[decoded.main.id].sets().any(links)
        })
    }

    /// The first address that every call reaches with the frame made and the parameters in place.
    pub(crate) fn body_start(&self, simulator: &Simulator, function: &Function) -> u32 {
        let mut addresses = function
            .addresses
            .clone()
            .step_by(INSTRUCTION_BYTES as usize);
        let first_jump = addresses.find(|&address| {
            self.decode(simulator, address)
                .is_none_or(|decoded| self.jumps(&decoded))
        });
        let rows = self.rows_within(
            &(function.addresses.start..first_jump.map_or(function.addresses.end, |at| at + 1)),
        );
        let heading =
            |row: &&Row| row.line.number == function.first_line && row.column == rows[0].column;
        let made = &rows[rows.iter().position(|row| row.ends_prologue).unwrap_or(0)..];
        made.iter()
            .find(|row| !heading(row))
            .or(made.first())
            .map_or(function.addresses.start, |row| row.addresses.start)
    }

    /// Where a step may end, in order: at each row of the user's that is past its function's prologue.
    pub(crate) fn line_starts(&self, simulator: &Simulator) -> &[u32] {
        self.line_starts.get_or_init(|| {
            let (mut prologue, mut starts) = (0..0, Vec::new());
            for row in (self.rows.iter()).filter(|row| !self.files[row.line.file].is_library()) {
                let start = row.addresses.start;
                if let Some(function) = self.function(start)
                    && function.addresses.start != prologue.start
                {
                    prologue = function.addresses.start..self.body_start(simulator, function);
                }
                starts.extend((!prologue.contains(&start)).then_some(start));
            }
            starts
        })
    }
}
