//! When threads ran and waited, and when transfers had the bus.

use std::ops::Range;

use connex_isa::Event;

use crate::devices::Transfer;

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
    /// The place of each thread's open `Running` span.
    running: [Option<usize>; 4],
    /// The end of each thread's last recorded wait.
    waited: [u64; 4],
}

/// A timeline's length and open spans at one moment.
pub(crate) struct Mark([usize; 2], [Option<usize>; 4], [u64; 4]);

impl Timeline {
    pub(crate) fn mark(&self) -> Mark {
        Mark(
            [self.spans.len(), self.transfers.len()],
            self.running,
            self.waited,
        )
    }

    pub(crate) fn rewind(&mut self, Mark([spans, transfers], running, waited): Mark) {
        self.spans.truncate(spans);
        self.transfers.truncate(transfers);
        (self.running, self.waited, self.truncated) = (running, waited, false);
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
                self.running[thread] = Some(self.spans.len());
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
        if event == Event::Transfers && cycles.end > self.waited[thread].max(cycles.start) {
            self.waited[thread] = cycles.end;
            self.add(thread, Activity::WaitingForTransfers, cycles, address);
        }
    }

    pub(crate) fn stop(&mut self, thread: usize, cycle: u64) {
        if let Some(span) = self.running[thread].take() {
            self.spans[span].cycles.end = cycle;
        }
    }
}
