//! The addresses of a place that the user names.

use super::Session;
use crate::program::{InlinedCall, Row, SHOWN_FRAMES, SourceLine};

use connex_asm::{Symbol, SymbolKind};
use rustc_hash::FxHashMap;
use std::path::Path;

impl Session {
    /// The addresses of `[file:]function`, `[file:]line` or `*address`; of nothing, the present one.
    pub(crate) fn addresses(&self, place: &str) -> Result<Vec<u32>, String> {
        let (file, within) = place.rsplit_once(':').unwrap_or(("", place));
        if place.is_empty() {
            Ok(vec![self.scope().frame.site])
        } else if let Some(address) = place.strip_prefix('*') {
            Ok(vec![self.scope().integer_of_text(address)? as u32])
        } else if let Ok(number) = within.parse() {
            self.line_addresses(&self.find_files(file)?, number)
        } else {
            let mut starts = self.function_starts(within);
            if !file.is_empty() {
                let files = self.find_files(file)?;
                starts.retain(|&start| {
                    let (_, line) = self.program.frame_of_place(start, place);
                    line.is_some_and(|line| files.contains(&line.file))
                });
            }
            match starts.is_empty() {
                true => Err(format!(
                    "there is no function `{place}`, or optimization left no code of it"
                )),
                false => Ok(starts),
            }
        }
    }

    /// Where each function of this name starts, and each inlined copy; or else a label in code.
    fn function_starts(&self, name: &str) -> Vec<u32> {
        let program = &self.program;
        let functions = program
            .functions
            .iter()
            .filter(|function| function.name == name && !program.is_offloaded_loop(function));
        let copies = program.inlined.iter().filter(|call| call.name == name);
        let mut starts: Vec<u32> = functions
            .map(|function| program.body_start(&self.simulator, function))
            .chain(copies.map(InlinedCall::entry))
            .collect();
        if starts.is_empty() {
            let is_code = |symbol: &&Symbol| {
                symbol.kind != SymbolKind::Variable
                    && program.decode(&self.simulator, symbol.address).is_some()
            };
            let label = program.executable.symbol(name).filter(is_code);
            starts.extend(label.map(|symbol| symbol.address));
        }
        starts
    }

    /// The files whose paths end in `name`, of which there is at least one. The user's hide libconnex's.
    fn find_files(&self, name: &str) -> Result<Vec<usize>, String> {
        if name.is_empty() {
            return Ok(vec![self.present_file()?]);
        }
        let files = &self.program.files;
        let named = (0..files.len()).filter(|&file| files[file].is_called(Path::new(name)));
        let (library, own): (Vec<_>, _) = named.partition(|&file| files[file].is_library());
        [own, library]
            .into_iter()
            .find(|files| !files.is_empty())
            .ok_or_else(|| format!("the program has no file `{name}`"))
    }

    /// The user's file that the program is in.
    fn present_file(&self) -> Result<usize, String> {
        let program = &self.program;
        let frames = self.frames().skip(self.depth);
        let lines = frames.take(SHOWN_FRAMES).filter_map(|frame| frame.line);
        let main = || program.line(program.executable.symbol("main")?.address);
        let lines = lines.chain(std::iter::once_with(main).flatten());
        let mut files = lines.map(|line| line.file).chain(0..program.files.len());
        files
            .find(|&file| !program.files[file].is_library())
            .ok_or_else(|| "the program has no source lines; build it without -g0".into())
    }

    /// Where each pass through the line starts, or through the next line that has code.
    fn line_addresses(&self, files: &[usize], wanted: u32) -> Result<Vec<u32>, String> {
        let program = &self.program;
        let lines = program
            .rows
            .iter()
            .map(|row| row.line)
            .chain(program.inlined.iter().filter_map(|call| call.line));
        let later = lines.filter(|line| line.number >= wanted && files.contains(&line.file));
        let number = later.map(|line| line.number).min().ok_or_else(|| {
            let line = SourceLine {
                file: files[0],
                number: wanted,
            };
            format!("there is no code at or after {}", program.line_name(line))
        })?;
        let passes = |&file: &usize| self.passes_through(SourceLine { file, number });
        Ok(files.iter().flat_map(passes).collect())
    }

    fn passes_through(&self, line: SourceLine) -> Vec<u32> {
        let program = &self.program;
        let own: Vec<_> = program.rows.iter().filter(|row| row.line == line).collect();
        let Some(first) = own.first() else {
            // Any code that it has is that of inlined calls.
            let made_here = program
                .inlined
                .iter()
                .filter(|call| call.line == Some(line));
            return made_here.map(InlinedCall::entry).collect();
        };
        // A line that calls come back to, or that others interleave with, has several runs of code.
        // Each pass has one from the first column, or from the first that is left of its copy.
        let copy_of = |row: &Row| {
            let function = program.function(row.addresses.start);
            (function.map(|it| it.addresses.start), row.inlined)
        };
        let mut columns = FxHashMap::default();
        for row in &own {
            let column = columns.entry(copy_of(row)).or_insert(row.column);
            if row.column == first.column {
                *column = first.column;
            }
        }
        let address = |row: &&Row| match program.function(row.addresses.start) {
            Some(function) if function.addresses.start == row.addresses.start => {
                program.body_start(&self.simulator, function)
            }
            _ => row.addresses.start,
        };
        own.iter()
            .filter(|row| row.column == columns[&copy_of(row)])
            .map(address)
            .collect()
    }
}
