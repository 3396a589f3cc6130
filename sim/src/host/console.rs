//! Where a program's standard streams lead.

use std::io::{self, BufRead, BufWriter, Write};
use std::sync::{Arc, Mutex, MutexGuard};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    Output,
    Error,
}

/// The program's terminal. A replayed run never reaches it.
pub trait Console: Send {
    fn write(&mut self, stream: Stream, bytes: &[u8]);

    /// The next piece of input, empty at its end. `None` stops the run with
    /// [`Stop::NeedsInput`](crate::Stop::NeedsInput), to ask again when it resumes.
    fn read(&mut self) -> Option<Vec<u8>>;

    /// Tells the user why the simulator refused a request.
    fn notice(&mut self, message: &str) {
        self.write(Stream::Error, format!("connex-sim: {message}\n").as_bytes());
    }

    /// Sends on what is buffered. An error means that output was lost.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Drops all output and has no input.
pub(super) struct Silent;

impl Console for Silent {
    fn write(&mut self, _: Stream, _: &[u8]) {}

    fn read(&mut self) -> Option<Vec<u8>> {
        Some(Vec::new())
    }
}

/// The standard streams of this process.
pub struct StandardConsole {
    output: BufWriter<io::Stdout>,
    failure: Option<io::Error>,
}

impl Default for StandardConsole {
    fn default() -> Self {
        Self {
            output: BufWriter::new(io::stdout()),
            failure: None,
        }
    }
}

impl StandardConsole {
    fn remember(&mut self, outcome: io::Result<()>) {
        self.failure = self.failure.take().or(outcome.err());
    }
}

impl Console for StandardConsole {
    fn write(&mut self, stream: Stream, bytes: &[u8]) {
        let outcome = match stream {
            Stream::Output => self.output.write_all(bytes),
            Stream::Error => (self.output.flush()).and_then(|()| io::stderr().write_all(bytes)),
        };
        self.remember(outcome);
    }

    fn read(&mut self) -> Option<Vec<u8>> {
        let outcome = self.output.flush();
        self.remember(outcome);
        let mut input = io::stdin().lock();
        let bytes = input.fill_buf().unwrap_or_default().to_vec();
        input.consume(bytes.len());
        Some(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.failure.take().map_or_else(|| self.output.flush(), Err)
    }
}

/// A console in memory. Clones share it: give one to the simulator and read the other.
#[derive(Clone, Default)]
pub struct CapturedConsole(Arc<Mutex<Captured>>);

#[derive(Default)]
struct Captured {
    input: Vec<u8>,
    output: Vec<u8>,
    error: Vec<u8>,
}

impl CapturedConsole {
    pub fn with_input(input: impl Into<Vec<u8>>) -> Self {
        let console = Self::default();
        console.captured().input = input.into();
        console
    }

    pub fn output(&self) -> Vec<u8> {
        self.captured().output.clone()
    }

    pub fn error(&self) -> Vec<u8> {
        self.captured().error.clone()
    }

    fn captured(&self) -> MutexGuard<'_, Captured> {
        self.0.lock().expect("no holder of the lock panics")
    }
}

impl Console for CapturedConsole {
    fn write(&mut self, stream: Stream, bytes: &[u8]) {
        match stream {
            Stream::Output => self.captured().output.extend_from_slice(bytes),
            Stream::Error => self.captured().error.extend_from_slice(bytes),
        }
    }

    fn read(&mut self) -> Option<Vec<u8>> {
        Some(std::mem::take(&mut self.captured().input))
    }
}
