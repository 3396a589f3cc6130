//! Running several threads as fast as one.
//!
//! Switching threads after every instruction costs more than most instructions do. So each thread
//! *runs ahead* on its own, through the same engines as a lone thread, and leaves the latencies of
//! its instructions in a trace. Merging the traces gives the exact issue order and cycles. An
//! instruction that reaches a device, or memory to which the thread has no right, waits until the
//! merging has come to it.
//!
//! The result is exact unless a thread turns out to have run ahead wrongly: past a conflict over
//! memory, an interrupt, or the end of the run. This happens in *epochs* that begin with a snapshot,
//! and an epoch that fails is run again in issue order. The host's journal keeps that unseen.

mod burst;
mod rights;
mod trace;

use std::ops::Range;

use crate::fault::Access;
use crate::memory::GRANULE_BITS;
use crate::permit::Permits;
use crate::profile::Profiler;
use crate::timeline::{Mark, Timeline};
use crate::{Change, Engine, Simulator, Snapshot};
use rights::{Rights, Unit};
pub(crate) use trace::{Detail, Trace};

/// When running ahead pays, in cycles.
#[derive(Clone, Copy)]
struct Policy {
    shortest_epoch: u64,
    longest_epoch: u64,
    /// A thread runs as usual if the others sleep for this long.
    solitude: u64,
    /// An epoch has not paid if threads ran ahead by fewer instructions at a time.
    shortest_burst: u64,
}

const USUAL: Policy = Policy {
    shortest_epoch: 1 << 15,
    longest_epoch: 1 << 23,
    solitude: 2048,
    shortest_burst: 10,
};
const EAGER: Policy = Policy {
    shortest_epoch: 64,
    solitude: 64,
    shortest_burst: 0,
    ..USUAL
};

struct Epoch {
    start: Snapshot,
    reported: Option<u64>,
    profiler: Option<Profiler>,
    timeline: Option<Mark>,
    /// Every trace has drained by this cycle.
    ends: u64,
    failed: bool,
    bursts: u64,
    instructions: u64,
}

pub(crate) struct Ahead {
    /// `None` for an engine that never runs ahead.
    policy: Option<Policy>,
    traces: Option<[Box<Trace>; 4]>,
    rights: Rights,
    epoch: Option<Epoch>,
    /// The length of the next epoch, which begins no earlier than `resumes`.
    span: u64,
    resumes: Option<u64>,
    /// How long to stay in issue order after the next epoch that does not pay.
    penalty: u64,
}

impl Ahead {
    pub fn new(engine: Engine) -> Self {
        let policy = match engine {
            Engine::Auto => Some(USUAL),
            Engine::Jit => Some(EAGER),
            Engine::Interpreter | Engine::Reference => None,
        };
        Self {
            policy,
            traces: None,
            rights: Rights::default(),
            epoch: None,
            span: 0,
            resumes: None,
            penalty: 0,
        }
    }

    /// The permits of the threads that are ahead.
    fn threads_ahead(&self) -> Permits {
        let mut ahead = Permits::NONE;
        if let Some(traces) = &self.traces {
            for index in (0..4).filter(|&index| !traces[index].is_drained()) {
                ahead = ahead | Permits::ahead(index);
            }
        }
        ahead
    }

    pub fn is_any_ahead(&self) -> bool {
        self.epoch.is_some() && self.threads_ahead() != Permits::NONE
    }

    pub fn has_failed(&self) -> bool {
        self.epoch.as_ref().is_some_and(|epoch| epoch.failed)
    }

    fn fail_if(&mut self, failed: bool) {
        if let Some(epoch) = &mut self.epoch {
            epoch.failed |= failed;
        }
    }

    /// Forgets how recent epochs went, because the run has moved to another time.
    pub fn reconsider(&mut self, cycle: u64) {
        self.resumes = self.resumes.map(|resumes| resumes.min(cycle));
    }
}

impl Simulator {
    /// Whether to run ahead from `cycle`, where another thread is ready at `company`. It begins an
    /// epoch if need be.
    pub(crate) fn should_run_ahead(&mut self, cycle: u64, company: u64, limit: u64) -> bool {
        let ahead = &mut self.ahead;
        let Some(policy) = ahead.policy else {
            return false;
        };
        let alone = company > cycle + policy.solitude;
        if ahead.epoch.is_some() {
            return !alone || ahead.is_any_ahead();
        } else if alone || self.watches.is_recording() {
            return false;
        }
        let resumes = *ahead.resumes.get_or_insert(cycle + policy.shortest_epoch);
        if cycle < resumes || limit - cycle < policy.shortest_epoch {
            return false;
        }
        ahead.span = ahead
            .span
            .clamp(policy.shortest_epoch, policy.longest_epoch);
        ahead
            .traces
            .get_or_insert_with(|| std::array::from_fn(|_| Trace::new()));
        (0..4).for_each(|index| ahead.rights.publish(&mut self.system, index));
        self.jit.settle(self.profiler.as_mut());
        self.ahead.epoch = Some(Epoch {
            start: self.save(),
            reported: self.reported,
            profiler: self.profiler.clone(),
            timeline: self.timeline.as_ref().map(Timeline::mark),
            ends: limit.min(cycle + self.ahead.span),
            failed: false,
            bursts: 0,
            instructions: 0,
        });
        true
    }

    /// Ends the epoch if it is due or the run is `stopping`. Gives false if it has failed instead,
    /// and the run has gone back to its start.
    #[inline]
    pub(crate) fn confirm(&mut self, stopping: bool) -> bool {
        let Some(epoch) = &self.ahead.epoch else {
            return true;
        };
        let overwritten = self.system.memory.code_overwritten();
        let due = stopping || overwritten || self.clock.next >= epoch.ends;
        let failed = epoch.failed || due && self.ahead.is_any_ahead();
        if due || failed {
            self.end_epoch(failed);
        }
        !failed
    }

    fn end_epoch(&mut self, failed: bool) {
        let ahead = &mut self.ahead;
        let (Some(epoch), Some(policy)) = (ahead.epoch.take(), ahead.policy) else {
            return;
        };
        self.jit.effort.epochs += 1;
        self.jit.effort.failed_epochs += u64::from(failed);
        let now = self.clock.next;
        let resumes = if failed || epoch.instructions < epoch.bursts * policy.shortest_burst {
            ahead.span /= 8;
            ahead.penalty =
                (2 * ahead.penalty + policy.shortest_epoch / 4).min(policy.longest_epoch);
            now + ahead.penalty
        } else {
            (ahead.span, ahead.penalty) = (2 * ahead.span, ahead.penalty / 2);
            now
        };
        if failed {
            // Rights that outlive their use are the usual cause, so all are handed out anew.
            ahead.rights.revoke_all(&mut self.system);
            ahead
                .traces
                .iter_mut()
                .flatten()
                .for_each(|trace| trace.clear());
            self.restore(&epoch.start);
            self.reported = epoch.reported;
            self.jit.settle(None);
            if let (Some(profiler), Some(earlier)) = (&mut self.profiler, epoch.profiler) {
                profiler.rewind(earlier);
            }
            if let (Some(timeline), Some(mark)) = (&mut self.timeline, epoch.timeline) {
                timeline.rewind(mark);
            }
        }
        self.ahead.resumes = Some(resumes);
    }

    /// After the reference has issued an instruction, before which `queued` transfers had started.
    pub(crate) fn claim_issued(&mut self, index: usize, queued: usize) {
        if self.ahead.epoch.is_none() {
            return;
        }
        let ahead = self.ahead.threads_ahead();
        self.ahead
            .fail_if(self.system.touched.memory && ahead != Permits::NONE);
        // These are where a thread hands what it has written to another, or to the bus.
        let hands_over = |change: &Change| matches!(change, Change::Mailbox { .. } | Change::Stop);
        if self.system.devices.transfers.queue.len() > queued
            || self.spare_changes.iter().any(hands_over)
        {
            self.ahead.rights.publish(&mut self.system, index);
        }
        if let Some(transfer) = self.system.devices.transfers.queue.get(queued) {
            let (access, lines) = (transfer.accesses().1, transfer.lines.clone());
            // Its thread's rights stay: the transfer's hold is enough for one that is not ahead.
            let holders = !Permits::ahead(transfer.thread);
            self.claim(
                lines.start as usize..lines.end as usize,
                Unit::Line,
                access,
                holders,
            );
        }
    }

    /// Before the running transfer moves its data.
    pub(crate) fn claim_ending_transfer(&mut self) {
        let transfer = self.system.devices.transfers.queue.front();
        if let Some(transfer) = transfer.filter(|_| self.ahead.epoch.is_some()) {
            let access = transfer.accesses().0;
            for span in transfer.spans() {
                let granules = span.start >> GRANULE_BITS..span.end.div_ceil(1 << GRANULE_BITS);
                self.claim(granules, Unit::Granule, access, Permits::AHEAD);
            }
        }
    }

    /// Before a thread takes an interrupt.
    pub(crate) fn claim_thread(&mut self, index: usize) {
        self.ahead
            .fail_if(self.ahead.threads_ahead().meets(Permits::ahead(index)));
    }

    fn claim(
        &mut self,
        numbers: Range<usize>,
        unit: impl Fn(usize) -> Unit,
        access: Access,
        holders: Permits,
    ) {
        let ahead = self.ahead.threads_ahead();
        for number in numbers {
            if self
                .ahead
                .rights
                .revoke(&mut self.system, unit(number), access, holders, ahead)
                .is_err()
            {
                return self.ahead.fail_if(true);
            }
        }
    }
}
