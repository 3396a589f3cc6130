//! The note by which assembly, objects and executables say which machine they were made for.

use crate::FormatError;
use std::fmt::Write;

const HEADING: &str = "connex-machine";
const VERSION: u32 = 1;

/// A machine and the parameter values that a file depends on.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct MachineRecord {
    /// A built-in machine's name, or the absolute path of a description.
    pub description: String,
    /// A hash of the description's text, which tells an edited file from a moved one.
    pub fingerprint: Option<u64>,
    /// Compiled code lists every parameter; hand-written assembly, only those that were set.
    pub parameters: Vec<(String, i64)>,
}

impl MachineRecord {
    pub(crate) const SECTION: &str = ".connex.machine";

    /// The section's contents: one `key value` pair to a NUL-terminated string.
    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        let mut text = format!("{HEADING} {VERSION}\0description {}\0", self.description);
        if let Some(fingerprint) = self.fingerprint {
            let _ = write!(text, "fingerprint {fingerprint:x}\0");
        }
        for (name, value) in &self.parameters {
            let _ = write!(text, "set {name}={value}\0");
        }
        text.into_bytes()
    }

    pub(crate) fn parse(bytes: &[u8]) -> Result<Self, FormatError> {
        let damaged = || FormatError::new("its machine record is damaged");
        let text = str::from_utf8(bytes).map_err(|_| damaged())?;
        let mut record = Self::default();
        for entry in text.split_terminator('\0') {
            match entry.split_once(' ').ok_or_else(damaged)? {
                (HEADING, version) if version.parse() == Ok(VERSION) => {}
                (HEADING, version) => {
                    return Err(FormatError::new(format!(
                        "it has format version {}, and this toolchain reads version {VERSION}; rebuild it",
                        version.escape_debug()
                    )));
                }
                ("description", name) => record.description = name.to_owned(),
                ("fingerprint", hash) => {
                    record.fingerprint = Some(u64::from_str_radix(hash, 16).map_err(|_| damaged())?)
                }
                ("set", setting) => {
                    let (name, value) = setting.split_once('=').ok_or_else(damaged)?;
                    let value = value.parse().map_err(|_| damaged())?;
                    record.parameters.push((name.to_owned(), value));
                }
                _ => return Err(damaged()),
            }
        }
        Ok(record)
    }
}
