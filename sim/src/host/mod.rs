//! The world outside the machine: the console, files, arguments and the clock.
//!
//! Whatever comes in is written to a journal, and whatever goes out is counted. A run that was taken
//! back to a snapshot is answered from the journal and stays silent until it passes its furthest
//! point, so no side effect happens twice.

mod calls;
mod console;
mod files;

use std::collections::VecDeque;
use std::io;
use std::path::PathBuf;

pub(crate) use calls::Outcome;
pub use console::{CapturedConsole, Console, StandardConsole, Stream};
use files::Files;

/// The program wants input that the console does not have yet.
#[derive(Debug)]
pub(crate) struct NeedsInput;

/// What the host said to one request.
#[derive(Clone, Default)]
struct Answer {
    result: i32,
    bytes: Vec<u8>,
}

/// How far the program has got in its exchange with the host. Snapshots keep it.
#[derive(Clone, Default)]
pub(crate) struct HostState {
    answers_used: usize,
    pub bytes_printed: u64,
    input: VecDeque<u8>,
    input_ended: bool,
    heap_end: u32,
}

pub(crate) struct Host {
    pub state: HostState,
    pub console: Box<dyn Console>,
    files: Files,
    arguments: Vec<Vec<u8>>,
    /// The addresses that `brk` may hand out.
    heap: std::ops::Range<u32>,
    journal: Vec<Answer>,
    bytes_shown: u64,
}

impl Host {
    pub fn new(
        folders: &[PathBuf],
        arguments: Vec<Vec<u8>>,
        heap: std::ops::Range<u32>,
    ) -> io::Result<Self> {
        Ok(Self {
            state: HostState {
                heap_end: heap.start,
                ..HostState::default()
            },
            console: Box::new(console::Silent),
            files: Files::new(folders)?,
            arguments,
            heap,
            journal: Vec::new(),
            bytes_shown: 0,
        })
    }

    /// Makes the present the furthest point, because an edit has changed what will happen next.
    pub fn forget_future(&mut self) {
        self.journal.truncate(self.state.answers_used);
        self.bytes_shown = self.state.bytes_printed;
    }

    /// Drops the journal, since no snapshot can need it.
    pub fn forget_past(&mut self) {
        self.journal
            .drain(..std::mem::take(&mut self.state.answers_used));
    }

    pub fn restore(&mut self, state: &HostState) {
        self.state.clone_from(state);
        self.state.answers_used = state.answers_used.min(self.journal.len());
    }

    /// The recorded answer to the next request or, past the journal's end, the one that `ask` gets.
    fn answer(
        &mut self,
        ask: impl FnOnce(&mut Self) -> Result<Answer, NeedsInput>,
    ) -> Result<Answer, NeedsInput> {
        if self.state.answers_used == self.journal.len() {
            let answer = ask(self)?;
            self.journal.push(answer);
        }
        self.state.answers_used += 1;
        Ok(self.journal[self.state.answers_used - 1].clone())
    }

    pub fn print(&mut self, stream: Stream, bytes: &[u8]) {
        self.state.bytes_printed += bytes.len() as u64;
        if self.state.bytes_printed > self.bytes_shown {
            self.bytes_shown = self.state.bytes_printed;
            self.console.write(stream, bytes);
        }
    }

    /// The input that has arrived, after waiting for some. It is empty only at the end of input, so
    /// a run does not depend on how fast its input comes.
    pub fn input(&mut self) -> Result<&mut VecDeque<u8>, NeedsInput> {
        if self.state.input.is_empty() && !self.state.input_ended {
            let answer = self.answer(|host| {
                let bytes = host.console.read().ok_or(NeedsInput)?;
                Ok(Answer { result: 0, bytes })
            })?;
            self.state.input_ended = answer.bytes.is_empty();
            self.state.input = answer.bytes.into();
        }
        Ok(&mut self.state.input)
    }
}
