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

mod rights;
mod trace;

use std::ops::Range;

use crate::engine::Pause;
use crate::engine::step::{Action, Kernel, Scalar};
use crate::fault::Access;
use crate::memory::GRANULE_BITS;
use crate::permit::Permits;
use crate::profile::Profiler;
use crate::thread::DEPTH_LINE;
use crate::timeline::{Mark, Timeline};
use crate::{Engine, Simulator, Snapshot};
use rights::{Conflict, Rights, Unit};
pub(crate) use trace::{Detail, Trace};
use trace::{LONGEST_TRACE, Merged, merge};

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
    /// Whether each thread's last burst ended at an instruction that must run in issue order.
    blocked: [bool; 4],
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
            blocked: [false; 4],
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
        ahead.rights.revoke_all(&mut self.system);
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

    /// Issues instructions before `horizon`, running each thread ahead whenever its trace drains.
    pub(crate) fn run_ahead(&mut self, horizon: u64, counting: bool) -> Pause {
        let ends = self.ahead.epoch.as_ref().map_or(0, |epoch| epoch.ends);
        let horizon = horizon.min(ends.max(self.clock.next + 1));
        loop {
            let traces = self.ahead.traces.as_mut().expect("an epoch has traces");
            let profiler = self.profiler.as_mut().filter(|_| counting);
            let (index, cycle) = match merge(
                traces,
                &mut self.threads,
                &mut self.clock,
                horizon,
                profiler,
            ) {
                Merged::Drained(index, cycle) => (index, cycle),
                Merged::Held => return Pause::Held,
                Merged::Horizon => return Pause::Horizon,
            };
            match self.burst(index, cycle, ends, counting) {
                Ok(Some(op)) => return Pause::Bailed(op),
                Ok(None) if !self.system.memory.code_overwritten() => {}
                Ok(None) | Err(Conflict) => {
                    self.ahead.fail_if(true);
                    return Pause::Horizon;
                }
            }
        }
    }

    /// Runs a thread ahead from `cycle`, in which it issues, by no more than can issue before `ends`.
    /// Gives the op that bailed if not even one instruction could run.
    fn burst(
        &mut self,
        index: usize,
        cycle: u64,
        ends: u64,
        counting: bool,
    ) -> Result<Option<usize>, Conflict> {
        let horizon = cycle + self.lead(index, cycle, ends);
        let (thread, clock) = (&mut self.threads[index], self.clock);
        let timing = (
            thread.ready,
            thread.shift_ends,
            thread.held_until,
            thread.held_by,
        );
        let trace = &mut *self.ahead.traces.as_mut().expect("an epoch has traces")[index];
        trace.clear();
        (thread.reach.trace, thread.ready) = (trace, cycle);
        let issued = thread.issued;

        let mut pause = Pause::Bailed(0);
        if !self.ahead.blocked[index] {
            pause = self.run_granting(index, horizon, None, counting)?;
        }
        if self.threads[index].issued == issued {
            pause =
                self.run_granting(index, cycle + 1, Some(self.ahead.threads_ahead()), counting)?;
            if pause == Pause::Horizon && self.threads[index].ready < horizon {
                self.threads[index].at_entry = true;
                pause = self.run_granting(index, horizon, None, counting)?;
            }
        }

        let thread = &mut self.threads[index];
        (
            thread.ready,
            thread.shift_ends,
            thread.held_until,
            thread.held_by,
        ) = timing;
        (thread.reach.permits, self.clock) = (Permits::PLAIN, clock);
        self.ahead.traces.as_mut().expect("an epoch has traces")[index].close();
        let ran = thread.issued - issued;
        self.ahead.blocked[index] = ran > 0 && matches!(pause, Pause::Bailed(_));
        if let Some(epoch) = &mut self.ahead.epoch {
            (epoch.bursts, epoch.instructions) = (epoch.bursts + 1, epoch.instructions + ran);
        }
        Ok(match pause {
            Pause::Bailed(op) if ran == 0 => Some(op),
            _ => None,
        })
    }

    /// How many of its own cycles a thread can run ahead and still issue them all before `ends`, and
    /// before the timer can interrupt it. Among `n` threads, each takes at most `n` real ones.
    fn lead(&self, index: usize, cycle: u64, mut ends: u64) -> u64 {
        let enable = self
            .machine
            .interrupts
            .map(|interrupts| interrupts.hardware.enable);
        if enable.is_some_and(|enable| self.is_set(&self.threads[index], enable)) {
            ends = ends.min(self.system.devices.timer.pending_from());
        }
        (ends.saturating_sub(cycle) / 4).clamp(1, LONGEST_TRACE as u64)
    }

    /// Runs a thread with the rights that it has or can get. See [`Rights::acquire`] for `others`.
    fn run_granting(
        &mut self,
        index: usize,
        horizon: u64,
        others: Option<Permits>,
        counting: bool,
    ) -> Result<Pause, Conflict> {
        let in_order = others.map_or(Permits::NONE, |_| Permits::IN_ORDER);
        self.threads[index].reach.permits = Permits::ahead(index) | in_order;
        loop {
            let (mut runner, threads, clock) = self.runner();
            let pause = match counting {
                true => runner.alone::<true, true>(&mut threads[index], clock, horizon),
                false => runner.alone::<true, false>(&mut threads[index], clock, horizon),
            };
            match pause {
                Pause::Bailed(op) if self.grant(index, op, others)? => {}
                _ => return Ok(pause),
            }
        }
    }

    /// Tries to get the rights for want of which an op may have bailed.
    fn grant(
        &mut self,
        index: usize,
        op: usize,
        others: Option<Permits>,
    ) -> Result<bool, Conflict> {
        let (action, op, thread) = (
            self.code.steps[op].action,
            self.code.ops[op],
            &self.threads[index],
        );
        let (rights, system) = (&mut self.ahead.rights, &mut self.system);
        let mut acquire = |unit, access| rights.acquire(system, unit, access, index, others);
        let address = op.word(thread) as usize;
        match action {
            Action::Scalar(Scalar::Load { .. }) => {
                acquire(Unit::Granule(address >> GRANULE_BITS), Access::Load)
            }
            Action::Scalar(Scalar::Store { .. }) => {
                acquire(Unit::Granule(address >> GRANULE_BITS), Access::Store)
            }
            Action::Scalar(Scalar::CheckLine(access)) => acquire(Unit::Line(address / 4), access),
            Action::Array(Kernel::CheckColumns(access)) => {
                let columns = thread
                    .line(op.inputs[0])
                    .iter()
                    .zip(thread.line(DEPTH_LINE));
                let mut lines = columns
                    .filter(|(_, depth)| **depth == 0)
                    .map(|(address, _)| usize::from(address / 4));
                lines.try_fold(false, |gained, line| {
                    Ok(acquire(Unit::Line(line), access)? || gained)
                })
            }
            _ => Ok(false),
        }
    }

    /// After the reference has issued an instruction, before which `queued` transfers had started.
    pub(crate) fn claim_issued(&mut self, queued: usize) {
        if self.ahead.epoch.is_none() {
            return;
        }
        let ahead = self.ahead.threads_ahead();
        self.ahead
            .fail_if(self.system.touched.memory && ahead != Permits::NONE);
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
        self.ahead.blocked[index] = false;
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
