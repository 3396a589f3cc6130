//! What a caller tells the frontend: the language dialect, the machine, and where headers are.

use crate::diagnostic::Warnings;
use connex_ir::InstructionBuiltin;
use std::path::PathBuf;

/// Finds a header built into the toolchain by its `#include` name.
pub type EmbeddedHeaders<'a> = &'a (dyn Fn(&str) -> Option<&'static str> + Sync);

#[derive(Clone)]
pub struct Options<'a> {
    /// `-iquote`: searched for `"name"` only, after the including file's folder.
    pub quote_paths: Vec<PathBuf>,
    /// `-I`.
    pub include_paths: Vec<PathBuf>,
    /// `-isystem`: searched after `-I`; their headers give no warnings.
    pub system_paths: Vec<PathBuf>,
    /// Searched last.
    pub embedded_headers: EmbeddedHeaders<'a>,
    /// The main file is itself embedded: its name is resolved like an embedded header's, the file
    /// system is never consulted, and `#include "x.h"` first asks for `x.h` in the file's folder.
    pub embedded_source: bool,
    /// The machine's macros, then `-D` and `-U` in command-line order.
    pub macros: Vec<MacroOption>,
    /// `-include`.
    pub forced_includes: Vec<PathBuf>,
    pub standard: Standard,
    pub warnings: Warnings,
    pub char_is_signed: bool,
    /// The cell count, if the machine has an array.
    pub cells: Option<u32>,
    /// The hardware threads, each of which has its own copy of a thread-local vector.
    pub threads: u32,
    /// Off with `-fno-builtin`: whether library functions such as `memcpy` have their known meaning.
    pub builtins: bool,
    /// The machine's instructions that C reaches as `__builtin_<mnemonic>`.
    pub instructions: Vec<InstructionBuiltin>,
    /// `-g`: describe types and variables. Source lines are always recorded.
    pub debug_info: bool,
    /// Off with `-fno-strict-aliasing`.
    pub strict_aliasing: bool,
    /// `-fgnu89-inline`; `-std=gnu89` implies it.
    pub gnu89_inline: bool,
    /// Off with `-P`: whether `-E` output has `# line "file"` markers.
    pub line_markers: bool,
    /// `-dM`: `-E` prints the macros defined at the end instead of the text.
    pub list_macros: bool,
    /// Whether diagnostics carry terminal colours.
    pub color: bool,
    /// The calling thread has a stack of [`STACK_BYTES`](crate::limits::STACK_BYTES), so that the
    /// frontend need not start one of its own.
    pub has_large_stack: bool,
}

impl Default for Options<'_> {
    fn default() -> Self {
        Options {
            quote_paths: Vec::new(),
            include_paths: Vec::new(),
            system_paths: Vec::new(),
            embedded_headers: &|_| None,
            embedded_source: false,
            macros: Vec::new(),
            forced_includes: Vec::new(),
            standard: Standard::default(),
            warnings: Warnings::default(),
            char_is_signed: true,
            cells: None,
            threads: 4,
            builtins: true,
            instructions: Vec::new(),
            debug_info: false,
            strict_aliasing: true,
            gnu89_inline: false,
            line_markers: true,
            list_macros: false,
            color: false,
            has_large_stack: false,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum MacroOption {
    /// The argument of `-D`: `NAME`, `NAME=VALUE` or `NAME(a,b)=VALUE`.
    Define(String),
    Undefine(String),
}

/// The value of `-std=`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Standard {
    /// 1989, 1999, 2011, 2017 or 2023.
    pub year: u16,
    pub gnu: bool,
}

impl Default for Standard {
    fn default() -> Self {
        Standard {
            year: 2017,
            gnu: true,
        }
    }
}

impl Standard {
    /// Reads `c99`, `gnu17` and the like.
    pub fn from_name(name: &str) -> Option<Standard> {
        let prefixes = [
            ("gnu", true),
            ("c", false),
            ("iso9899:19", false),
            ("iso9899:20", false),
        ];
        let (version, gnu) = prefixes
            .iter()
            .find_map(|&(prefix, gnu)| Some((name.strip_prefix(prefix)?, gnu)))?;
        let year = match version {
            "89" | "90" => 1989,
            "99" | "9x" => 1999,
            "11" | "1x" => 2011,
            "17" | "18" => 2017,
            "23" | "2x" => 2023,
            _ => return None,
        };
        Some(Standard { year, gnu })
    }
}
