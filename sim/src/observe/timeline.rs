//! When threads ran and waited, and when transfers had the bus.

use std::ops::Range;

use connex_isa::Event;

use crate::devices::Transfer;
use crate::state::thread::MOST_THREADS;

/// A timeline stops growing at this many entries.
pub const TIMELINE_LIMIT: usize = 1 << 20;

/// What a thread was doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activity {
    /// From its start until it stops. The other activities lie within.
    Running,
    WaitingForTransfers,
    TakingTimerInterrupt,
    TakingSoftwareInterrupt,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Span {
    pub thread: usize,
    pub activity: Activity,
    pub cycles: Range<u64>,
    /// Where the thread went on.
    pub address: u32,
}

/// Spans and transfers, each in the order in which they began.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Timeline {
    pub spans: Vec<Span>,
    /// Those that have ended.
    pub transfers: Vec<Transfer>,
    /// Whether entries past [`TIMELINE_LIMIT`] were dropped.
    pub truncated: bool,
    open: Open,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Open {
    /// The place of each thread's `Running` span, until it stops.
    running: [Option<usize>; MOST_THREADS],
    /// The end of each thread's last recorded wait.
    waited: [u64; MOST_THREADS],
}

/// A timeline's length and open spans at one moment.
pub(crate) struct Mark {
    spans: usize,
    transfers: usize,
    open: Open,
}

impl Timeline {
    pub(crate) fn mark(&self) -> Mark {
        Mark {
            spans: self.spans.len(),
            transfers: self.transfers.len(),
            open: self.open,
        }
    }

    pub(crate) fn rewind(&mut self, mark: Mark) {
        self.spans.truncate(mark.spans);
        self.transfers.truncate(mark.transfers);
        (self.open, self.truncated) = (mark.open, false);
    }

    fn has_room(&mut self) -> bool {
        self.truncated |= self.spans.len() + self.transfers.len() >= TIMELINE_LIMIT;
        !self.truncated
    }

    pub(crate) fn add(
        &mut self,
        thread: usize,
        activity: Activity,
        cycles: Range<u64>,
        address: u32,
    ) {
        if self.has_room() {
            if activity == Activity::Running {
                self.open.running[thread] = Some(self.spans.len());
            }
            self.spans.push(Span {
                thread,
                activity,
                cycles,
                address,
            });
        }
    }

    pub(crate) fn add_transfer(&mut self, transfer: Transfer) {
        if self.has_room() {
            self.transfers.push(transfer);
        }
    }

    /// Notes the wait of a thread that has just issued, if it is new.
    pub(crate) fn add_wait(
        &mut self,
        thread: usize,
        event: Event,
        cycles: Range<u64>,
        address: u32,
    ) {
        if event == Event::Transfers && cycles.end > self.open.waited[thread].max(cycles.start) {
            self.open.waited[thread] = cycles.end;
            self.add(thread, Activity::WaitingForTransfers, cycles, address);
        }
    }

    pub(crate) fn stop(&mut self, thread: usize, cycle: u64) {
        if let Some(span) = self.open.running[thread].take() {
            self.spans[span].cycles.end = cycle;
        }
    }
}
