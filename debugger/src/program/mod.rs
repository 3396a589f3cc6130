//! What is known of a program before it runs: its lines, functions, variables, types and frames.

mod code;
mod dwarf;
mod inlined;
mod source;
mod statics;
mod types;
mod unwind;

pub(crate) use inlined::InlinedCall;
pub(crate) use source::{SourceFile, SourceLine};
pub(crate) use types::{Member, Type};
pub(crate) use unwind::{Frame, SHOWN_FRAMES};

use crate::text::printable;
use connex_asm::{Executable, Storage};
use connex_isa::Machine;
use rustc_hash::FxHashMap;
use statics::Names;
use std::cell::OnceCell;
use std::fmt::Write;
use std::ops::Range;
use std::sync::Arc;

/// An executable, with its debugging information read.
pub struct Program {
    pub executable: Executable,
    pub machine: Arc<Machine>,
    pub(crate) files: Vec<SourceFile>,
    /// Sorted by address, as are `functions` and `frames`.
    pub(crate) rows: Vec<Row>,
    pub(crate) functions: Vec<Function>,
    pub(crate) globals: Vec<Variable>,
    names: Names,
    /// The first thread's thread-local variables, and the table of how far each thread's are from them.
    thread_locals: Option<(Range<u32>, u32)>,
    pub(crate) inlined: Vec<InlinedCall>,
    line_starts: OnceCell<Vec<u32>>,
    frames: Vec<unwind::Rule>,
    /// By offset in `.debug_info`.
    types: FxHashMap<usize, Type>,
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
    /// As for a variable.
    pub unit: Option<usize>,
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
    /// The file that declares it.
    pub file: Option<usize>,
    /// Whether other files can name it.
    pub external: bool,
}

#[derive(Clone, Copy)]
pub(crate) enum Home {
    Static(u32),
    Moving(Storage),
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
            names,
            ..
        } = found;
        rows.sort_by_key(|row| row.addresses.start);
        functions.sort_by_key(|function| function.addresses.start);
        let frames = unwind::rules(&executable, &machine);
        Self {
            thread_locals: statics::thread_locals(&executable),
            names,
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

    /// Whether a variable was declared in one of the user's files.
    pub(crate) fn is_own(&self, variable: &Variable) -> bool {
        variable
            .unit
            .is_some_and(|unit| !self.files[unit].is_library())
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

    /// Whether it is only a loop of the function whose name it has, as the symbol `main.loop71` is.
    pub(crate) fn is_offloaded_loop(&self, function: &Function) -> bool {
        let symbol = self.executable.symbol_at(function.addresses.start);
        symbol.is_some_and(|symbol| symbol.name.contains(".loop"))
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
}
