//! What threads have done ahead of their time, and the checks against it.

use super::phrases::Phrases;
use super::rights::{Conflict, Rights};
use super::trace::Trace;
use super::words::Words;
use crate::devices::{System, Transfer};
use crate::fault::Access;
use crate::state::local::Local;
use crate::state::memory::GRANULE_BITS;
use crate::state::permit::Permits;
use crate::state::thread::{MOST_THREADS, Thread};

pub(crate) struct Records {
    pub(super) traces: [Box<Trace>; MOST_THREADS],
    pub(super) rights: Rights,
    pub(super) phrases: Phrases,
    words: Words,
}

impl Records {
    pub(super) fn new(system: &System) -> Self {
        Self {
            traces: std::array::from_fn(|_| Trace::new()),
            rights: Rights::new(system),
            phrases: Phrases::new(),
            words: Words::default(),
        }
    }

    /// The permits of the threads that are ahead.
    #[inline]
    pub(super) fn threads_ahead(&self) -> Permits {
        let ahead = (0..MOST_THREADS).filter(|&index| !self.traces[index].is_drained());
        ahead.fold(Permits::NONE, |all, index| all | Permits::ahead(index))
    }

    /// How many units and words threads are known to contend for.
    pub(super) fn contended(&self) -> usize {
        self.rights.contended_units() + self.words.contended
    }

    /// Forgets an epoch that has failed. No thread may keep a right to what it has shown to be
    /// contended.
    pub(super) fn discard(&mut self, system: &mut System) {
        self.rights.revoke_all(system);
        self.traces.iter_mut().for_each(|trace| trace.clear());
    }

    /// Whether `thread` may now make an access to a word of a split granule. If it is refused in its
    /// turn, the reference makes the access, and that fails the epoch.
    #[inline]
    pub fn admit(&mut self, thread: &Thread, address: u32, access: Access) -> bool {
        let (own, address, bursts) = (thread.index as usize, address as usize, self.rights.bursts);
        let is_pending = |other: usize, burst| {
            burst == bursts[other] && other != own && !self.traces[other].is_drained()
        };
        match thread.reach.permits.is_in_burst() {
            true => (self.words).stamp(
                (address, access),
                (own, bursts[own % MOST_THREADS]),
                is_pending,
            ),
            false => (self.words.claim(address..address + 1, access, is_pending)).is_ok(),
        }
    }

    /// Tries to get a thread in a burst the right to a line.
    #[inline]
    pub fn acquire_line(
        &mut self,
        local: &mut Local,
        thread: usize,
        wanted: (usize, Access),
    ) -> bool {
        let others = self.threads_ahead() & !Permits::ahead(thread);
        (self.rights.acquire(local, wanted, (thread, false), others)).unwrap_or(false)
    }

    /// Before a transfer that has started holds its lines.
    pub(super) fn claim_lines(
        &mut self,
        system: &System,
        transfer: &Transfer,
    ) -> Result<(), Conflict> {
        let (ahead, access, mut outcome) = (self.threads_ahead(), transfer.accesses().1, Ok(()));
        for line in transfer.lines.clone() {
            outcome = outcome.and(
                self.rights
                    .claim(&system.local, line as usize, access, ahead),
            );
        }
        outcome
    }

    /// Before a transfer touches main memory. It finds every conflict, so that one failure is enough.
    pub(super) fn claim_main(
        &mut self,
        system: &System,
        transfer: &Transfer,
    ) -> Result<(), Conflict> {
        let (ahead, access, mut outcome) = (self.threads_ahead(), transfer.accesses().0, Ok(()));
        let bursts = self.rights.bursts;
        let is_pending =
            |thread: usize, burst| burst == bursts[thread] && ahead.meets(Permits::ahead(thread));
        for span in transfer.spans() {
            for granule in span.start >> GRANULE_BITS..span.end.div_ceil(1 << GRANULE_BITS) {
                outcome = outcome.and(if system.memory.permits(granule).meets(Permits::SPLIT) {
                    let start = span.start.max(granule << GRANULE_BITS);
                    let end = span.end.min((granule + 1) << GRANULE_BITS);
                    self.words.claim(start..end, access, is_pending)
                } else {
                    self.rights.claim(&system.memory, granule, access, ahead)
                });
            }
        }
        outcome
    }
}
