//! The program's source files. Each is read when its text is first wanted.

use super::Program;
use crate::text::printable;
use connex_asm::decode_text;
use connex_library::{FOLDER, File, Library};
use std::cell::OnceCell;
use std::path::{Path, PathBuf};

const MAX_SOURCE_BYTES: u64 = 64 << 20;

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

impl SourceFile {
    pub(super) fn new(name: String, path: PathBuf) -> Self {
        Self {
            name,
            path,
            lines: OnceCell::new(),
        }
    }

    /// A file of the user's is looked for where it was compiled, and then from the working folder.
    fn read(&self, port: &str) -> Option<Vec<u8>> {
        if let Some(name) = self.name.strip_prefix(FOLDER) {
            let file = File::at(name).or_else(|| Library::for_port(port)?.header(name))?;
            return Some(file.text.as_bytes().to_vec());
        }
        let is_plain = |path: &&Path| {
            path.metadata()
                .is_ok_and(|found| found.is_file() && found.len() < MAX_SOURCE_BYTES)
        };
        std::fs::read(
            [&self.path, Path::new(&self.name)]
                .into_iter()
                .find(is_plain)?,
        )
        .ok()
    }

    /// Whether its name, or its whole path, ends in `name`.
    pub fn is_called(&self, name: &Path) -> bool {
        Path::new(&self.name).ends_with(name) || self.path.ends_with(name)
    }

    pub fn is_library(&self) -> bool {
        self.name.starts_with(FOLDER)
    }

    pub fn short_name(&self) -> &str {
        self.name.rsplit('/').next().unwrap_or_default()
    }
}

impl Program {
    /// The text of a file; empty if it cannot be read.
    pub(crate) fn source(&self, file: usize) -> &[String] {
        let file = &self.files[file];
        file.lines.get_or_init(|| {
            let bytes = file.read(&self.machine.target.port).unwrap_or_default();
            decode_text(&bytes).lines().map(printable).collect()
        })
    }

    pub(crate) fn text(&self, line: SourceLine) -> Option<&str> {
        let index = (line.number as usize).checked_sub(1)?;
        self.source(line.file).get(index).map(String::as_str)
    }

    /// `file.c:12`
    pub(crate) fn line_name(&self, line: SourceLine) -> String {
        format!("{}:{}", self.files[line.file].short_name(), line.number)
    }

    /// The same, or the address for code that has no line.
    pub(crate) fn line_or_address(&self, line: Option<SourceLine>, address: u32) -> String {
        line.map_or_else(|| format!("{address:#010x}"), |line| self.line_name(line))
    }

    /// The files of the user's that the program was compiled from, as far as they are known.
    pub fn source_paths(&self) -> impl Iterator<Item = &Path> {
        let own = self.files.iter().filter(|file| !file.is_library());
        own.map(|file| file.path.as_path())
    }
}
