//! How a command ends when it cannot do its job.

use std::fmt::{self, Display};
use std::path::Path;
use std::process::ExitCode;

/// What to say on standard error, and the status to exit with.
#[derive(Debug)]
pub struct Failure {
    text: String,
    status: u8,
}

impl Failure {
    /// Bad input: status 1.
    pub fn new(cause: impl Display) -> Self {
        Self::rendered(format_args!("error: {cause}"))
    }

    /// Bad usage: status 2.
    pub fn usage(cause: impl Display) -> Self {
        Self::new(cause).with_status(2)
    }

    /// Something wrong with one file as a whole.
    pub fn in_file(path: impl AsRef<Path>, cause: impl Display) -> Self {
        Self::new(format_args!("{}: {cause}", path.as_ref().display()))
    }

    /// Bad input whose messages are complete as they stand, or have been shown already.
    pub fn rendered(text: impl Display) -> Self {
        Self {
            text: text.to_string().trim_end().into(),
            status: 1,
        }
    }

    pub fn with_status(self, status: u8) -> Self {
        Self { status, ..self }
    }

    /// Writes the message to standard error, and gives the status.
    pub fn report(&self) -> u8 {
        if !self.text.is_empty() {
            crate::output::eprint(&format!("{self}\n"));
        }
        self.status
    }
}

impl<E: std::error::Error> From<E> for Failure {
    fn from(cause: E) -> Self {
        Self::new(cause)
    }
}

impl Display for Failure {
    /// A file's name or contents must not be able to send commands to the terminal.
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.text.replace(
            |c: char| c.is_control() && !matches!(c, '\n' | '\t'),
            "\u{fffd}",
        ))
    }
}

/// The body of a command's `main`.
pub fn run(command: impl FnOnce() -> Result<(), Failure>) -> ExitCode {
    command().map_or_else(|failure| failure.report().into(), |()| ExitCode::SUCCESS)
}
