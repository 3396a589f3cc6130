//! Running several threads as fast as one.
//!
//! Switching threads after every instruction costs more than most instructions do. So each thread
//! *runs ahead* on its own, through the same engines as a lone thread, and leaves the latencies of
//! its instructions in a trace. Merging the traces gives the exact issue order and cycles. An
//! instruction that reaches a device, or memory to which the thread has no right, waits until the
//! merging has come to it. `burst` drives all this, `rights` and `words` say what may be touched
//! early, and `merge` finds the order.
//!
//! The result is exact unless a thread turns out to have run ahead wrongly: past a conflict over
//! memory, an interrupt, or the end of the run. This happens in *epochs* that begin with a snapshot,
//! and an epoch that fails is run again, in issue order if need be. The host's journal keeps that
//! unseen.

mod burst;
mod merge;
mod phrases;
mod records;
mod rights;
mod trace;
mod words;

use crate::engine::jit::Outcome;
use crate::observe::profiler::Profiler;
use crate::observe::timeline::{Mark, Timeline};
use crate::state::permit::Permits;
use crate::{Engine, Simulator, Snapshot};
pub(crate) use records::Records;
pub(crate) use rights::{Stamper, Unit};
pub(crate) use trace::{Detail, Trace};

/// When running ahead pays, in cycles.
#[derive(Clone, Copy)]
struct Policy {
    shortest_epoch: u64,
    longest_epoch: u64,
    /// A thread runs as usual if the others sleep for this long.
    solitude: u64,
    /// An epoch has not paid if threads ran fewer instructions at a time.
    shortest_turn: u64,
    /// Whether epochs wait for the compiler's budget, and stay short beside the run so far.
    is_thrifty: bool,
}

const USUAL: Policy = Policy {
    shortest_epoch: 1 << 15,
    longest_epoch: 1 << 23,
    solitude: 2048,
    shortest_turn: 4,
    is_thrifty: true,
};
const EAGER: Policy = Policy {
    shortest_epoch: 64,
    solitude: 64,
    shortest_turn: 0,
    is_thrifty: false,
    ..USUAL
};

/// How often in a row a failed epoch is tried again, with what its failure has taught.
const MOST_RETRIES: u32 = 32;

struct Epoch {
    start: Snapshot,
    reported: Option<u64>,
    profiler: Option<Profiler>,
    timeline: Option<Mark>,
    /// Every trace has drained by this cycle.
    ends: u64,
    failed: bool,
    /// How many units and words were known to be contended at its start.
    contended: usize,
    /// How many instructions had been interpreted at its start.
    interpreted: u64,
    turns: u64,
    instructions: u64,
}

pub(crate) struct Ahead {
    /// `None` for an engine that never runs ahead.
    policy: Option<Policy>,
    /// Boxed, because the engines change them through a pointer while the simulator is borrowed.
    records: Option<Box<Records>>,
    epoch: Option<Epoch>,
    /// The length of the next epoch, which begins no earlier than `resumes`.
    span: u64,
    resumes: Option<u64>,
    /// How long to stay in issue order after the next epoch that does not pay.
    penalty: u64,
    retries: u32,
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
            records: None,
            epoch: None,
            span: 0,
            resumes: None,
            penalty: 0,
            retries: 0,
        }
    }

    /// The records, if any thread is ahead.
    fn pending(&mut self) -> Option<&mut Records> {
        (self.records.as_deref_mut()).filter(|records| records.threads_ahead() != Permits::NONE)
    }

    pub fn is_any_ahead(&mut self) -> bool {
        self.pending().is_some()
    }

    pub fn has_failed(&self) -> bool {
        self.epoch.as_ref().is_some_and(|epoch| epoch.failed)
    }

    fn fail_if(&mut self, failed: bool) {
        if let Some(epoch) = &mut self.epoch {
            epoch.failed |= failed;
        }
    }

    /// Counts a burst, or an instruction that has waited its turn.
    #[inline]
    fn count_turn(&mut self, instructions: u64) {
        if let Some(epoch) = &mut self.epoch {
            epoch.turns += 1;
            epoch.instructions += instructions;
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
        } else if policy.is_thrifty {
            if !self.jit.budget.allows_epoch() {
                return false;
            }
            // A failure then wastes little of the run.
            let issued: u64 = self.threads.iter().map(|thread| thread.issued).sum();
            ahead.span = ahead.span.min(issued / 32);
        }
        ahead.span = ahead
            .span
            .clamp(policy.shortest_epoch, policy.longest_epoch);
        let records = (ahead.records).get_or_insert_with(|| Records::new(&self.system).into());
        let contended = records.contended();
        self.jit.settle(self.profiler.as_mut());
        self.ahead.epoch = Some(Epoch {
            start: self.save(),
            reported: self.reported,
            profiler: self.profiler.clone(),
            timeline: self.timeline.as_ref().map(Timeline::mark),
            ends: limit.min(cycle + self.ahead.span),
            failed: false,
            contended,
            interpreted: self.jit.effort.interpreted_instructions,
            turns: 0,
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
        let (Some(epoch), Some(policy), Some(records)) =
            (ahead.epoch.take(), ahead.policy, &mut ahead.records)
        else {
            return;
        };
        self.jit.effort.epochs += 1;
        self.jit.effort.failed_epochs += u64::from(failed);
        let interpreted = self.jit.effort.interpreted_instructions - epoch.interpreted;
        self.jit.budget.ran_ahead(Outcome {
            instructions: epoch.instructions,
            interpreted,
            turns: epoch.turns,
            failed,
        });
        let now = self.clock.next;
        let has_learnt = records.contended() > epoch.contended;
        let resumes = if failed && has_learnt && ahead.retries < MOST_RETRIES {
            (ahead.span, ahead.retries) = (ahead.span / 8, ahead.retries + 1);
            epoch.start.cycle()
        } else if failed || epoch.instructions < epoch.turns * policy.shortest_turn {
            ahead.span /= 8;
            ahead.penalty =
                (2 * ahead.penalty + policy.shortest_epoch / 4).min(policy.longest_epoch);
            now + ahead.penalty
        } else {
            (ahead.span, ahead.penalty) = (2 * ahead.span, ahead.penalty / 2);
            ahead.retries = ahead.retries.saturating_sub(1);
            now
        };
        if failed {
            records.discard(&mut self.system);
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

    /// After an instruction has issued outside the engines. Before it, `queued` transfers had started.
    pub(crate) fn claim_issued(&mut self, queued: usize) {
        let Some(records) = self.ahead.pending() else {
            return;
        };
        let started = self.system.devices.transfers.queue.get(queued);
        let conflicts = |transfer| records.claim_lines(&self.system, transfer).is_err();
        let failed = self.system.touched.memory || started.is_some_and(conflicts);
        self.ahead.fail_if(failed);
    }

    /// Before the running transfer moves its data.
    pub(crate) fn claim_ending_transfer(&mut self) {
        if let Some(records) = self.ahead.pending()
            && let Some(transfer) = self.system.devices.transfers.queue.front()
        {
            let failed = records.claim_main(&self.system, transfer).is_err();
            self.ahead.fail_if(failed);
        }
    }

    /// Before a thread takes an interrupt.
    pub(crate) fn claim_thread(&mut self, index: usize) {
        let ahead = self.ahead.pending().map(|records| records.threads_ahead());
        (self.ahead).fail_if(ahead.is_some_and(|ahead| ahead.meets(Permits::ahead(index))));
    }
}
