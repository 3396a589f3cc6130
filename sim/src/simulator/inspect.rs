//! Reading and editing the state between runs.
//!
//! An edit changes what happens next, so the host forgets the answers that it gave in any later
//! part of the run, and asks and prints anew. Threads and cells are numbered from 0, and a number
//! that the machine lacks is the caller's error.

use connex_isa::Event;

use crate::Simulator;
use crate::devices::Transfer;
use crate::state::location::Location;
use crate::state::thread::Home;

/// What a thread is doing in the present cycle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Stopped,
    Ready,
    /// Held by its last instruction's latency, a refill or an interrupt.
    Busy {
        until: u64,
    },
    Waiting {
        event: Event,
        until: u64,
    },
}

impl Simulator {
    /// The cells of the array; 0 on a machine with none.
    pub fn cells(&self) -> usize {
        self.layout.cells
    }

    /// The thread that is next in issue order, if any is running.
    pub fn next_thread(&self) -> Option<usize> {
        let (thread, _) = self.clock.choose(&self.threads);
        self.threads[thread].is_running().then_some(thread)
    }

    pub fn status(&self, thread: usize) -> Status {
        let (thread, now) = (&self.threads[thread], self.clock.next);
        match thread.ready {
            _ if !thread.is_running() => Status::Stopped,
            until if thread.held_until > now => Status::Waiting {
                event: thread.held_by,
                until,
            },
            until if until > now => Status::Busy { until },
            _ => Status::Ready,
        }
    }

    /// The address of a thread's next instruction.
    pub fn pc(&self, thread: usize) -> u32 {
        self.threads[thread].pc
    }

    /// How many instructions a thread has issued.
    pub fn issued(&self, thread: usize) -> u64 {
        self.threads[thread].issued
    }

    /// The value of a scalar location; `None` for one of the array.
    pub fn word(&self, thread: usize, location: Location) -> Option<u32> {
        let home = location.home(&self.layout);
        matches!(home, Home::Slot(_)).then(|| self.threads[thread].read(home, 0))
    }

    /// The cells of a location of the array; `None` for a scalar one.
    pub fn vector(&self, thread: usize, location: Location) -> Option<&[u16]> {
        match location.home(&self.layout) {
            Home::Slot(_) => None,
            Home::Line(line) => Some(self.threads[thread].line(line)),
        }
    }

    pub fn mailbox(&self, thread: usize) -> u64 {
        let [low, high] = self.system.devices.mailboxes[thread];
        u64::from(high) << 32 | u64::from(low)
    }

    /// Bytes of main memory, if all of them exist.
    pub fn main(&self, address: u32, length: usize) -> Option<&[u8]> {
        self.system.memory.bytes(address, length)
    }

    /// A line of local memory, by number.
    pub fn line(&self, line: u32) -> Option<&[u16]> {
        let lines = &self.system.local.lines;
        ((line as usize) < lines.count()).then(|| lines.line(line as usize))
    }

    /// The transfers that have started and not ended, in order.
    pub fn transfers(&self) -> impl Iterator<Item = &Transfer> {
        self.system.devices.transfers.queue.iter()
    }

    /// How many bytes the program has printed by now, on both streams.
    pub fn bytes_printed(&self) -> u64 {
        self.system.host.state.bytes_printed
    }

    pub fn set_pc(&mut self, thread: usize, address: u32) {
        self.edit();
        self.threads[thread].pc = address;
    }

    /// Sets a scalar location, or one cell or every cell of a location of the array.
    pub fn set(&mut self, thread: usize, location: Location, cell: Option<usize>, value: u32) {
        self.edit();
        let value = if location.is_flag(&self.machine) {
            value.min(1)
        } else {
            value
        };
        let thread = &mut self.threads[thread];
        match (location.home(&self.layout), cell) {
            (Home::Line(line), Some(cell)) => thread.line_mut(line)[cell] = value as u16,
            (home, _) => thread.fill(home, value),
        }
        thread.update_mask();
    }

    pub fn main_mut(&mut self, address: u32, length: usize) -> Option<&mut [u8]> {
        self.edit();
        self.system.memory.bytes_mut(address, length)
    }

    pub fn line_mut(&mut self, line: u32) -> Option<&mut [u16]> {
        self.edit();
        let lines = &mut self.system.local.lines;
        ((line as usize) < lines.count()).then(|| lines.line_mut(line as usize))
    }

    fn edit(&mut self) {
        self.bailed = None;
        self.system.host.forget_future();
    }
}
