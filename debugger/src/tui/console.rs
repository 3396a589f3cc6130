//! The program's terminal inside the interface.

use connex_sim::{Console, Stream};
use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard};

#[derive(Clone, Default)]
pub(super) struct SharedConsole(Arc<Mutex<Buffers>>);

#[derive(Default)]
struct Buffers {
    /// Both streams, up to the furthest point that the run has reached.
    printed: Vec<u8>,
    notice: Option<String>,
    /// An empty piece ends the input.
    typed: VecDeque<Vec<u8>>,
    starved: bool,
}

impl SharedConsole {
    pub fn new(whole_input: Option<Vec<u8>>) -> Self {
        let console = Self::default();
        console.buffers().typed.extend(
            whole_input
                .into_iter()
                .flat_map(|input| [input, Vec::new()]),
        );
        console
    }

    fn buffers(&self) -> MutexGuard<'_, Buffers> {
        self.0.lock().expect("no holder of the lock panics")
    }

    /// The last `most` of the first `count` bytes printed, and the simulator's latest notice.
    pub fn text(&self, count: u64, most: usize) -> String {
        let buffers = self.buffers();
        let end = buffers.printed.len().min(count as usize);
        let notice = buffers
            .notice
            .as_ref()
            .map_or(String::new(), |notice| format!("\n[{notice}]"));
        String::from_utf8_lossy(&buffers.printed[end.saturating_sub(most)..end]).into_owned()
            + &notice
    }

    pub fn truncate(&self, count: u64) {
        self.buffers().printed.truncate(count as usize);
    }

    pub fn send(&self, input: Vec<u8>) {
        self.buffers().typed.push_back(input);
    }

    /// Whether the program has asked in vain for input since this was last called.
    pub fn is_starved(&self) -> bool {
        std::mem::take(&mut self.buffers().starved)
    }
}

impl Console for SharedConsole {
    fn write(&mut self, _: Stream, bytes: &[u8]) {
        self.buffers().printed.extend_from_slice(bytes);
    }

    fn read(&mut self) -> Option<Vec<u8>> {
        let mut buffers = self.buffers();
        buffers.starved = buffers.typed.is_empty();
        // The end of input stays, for a run that an edit sends down another path.
        if buffers.typed.front()?.is_empty() {
            Some(Vec::new())
        } else {
            buffers.typed.pop_front()
        }
    }

    fn notice(&mut self, message: &str) {
        self.buffers().notice = Some(message.into());
    }
}
