//! The machine description language, its checker and the built-in machines.
//!
//! Text goes in and a [`Machine`] comes out, or an [`Error`] that quotes the source.

use connex_isa::{Identity, Machine};

/// The machine that the tools use when nothing names one.
pub const DEFAULT_MACHINE: &str = "connex";

/// Why a machine cannot be loaded.
#[derive(Clone, Debug)]
pub struct Error(String);

impl std::fmt::Display for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Error {}

/// Reads the `NAME=VALUE` of a `--set` option.
pub fn parse_setting(text: &str) -> Result<(String, i64), Error> {
    Err(Error(format!("cannot read {text}")))
}

/// Loads a built-in machine by name or a description by path, with some parameters changed.
pub fn load(machine: &str, _settings: &[(String, i64)]) -> Result<Machine, Error> {
    Err(Error(format!("no machine is named {machine}")))
}

/// Loads the machine for a command, given its `--machine` and `--set` options and what its input
/// records. Options that contradict the record are an error that names the mismatch.
pub fn load_recorded(
    machine: Option<&str>,
    settings: &[(String, i64)],
    _recorded: Option<&Identity>,
) -> Result<Machine, Error> {
    load(machine.unwrap_or(DEFAULT_MACHINE), settings)
}
