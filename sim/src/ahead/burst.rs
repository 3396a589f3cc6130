//! A *burst*: one thread running ahead, from where its trace has drained.
//!
//! In a burst the thread counts cycles as if it were alone. Among at most four threads, each of
//! those takes from one to four real cycles, which bounds when its instructions will issue. An
//! instruction that ends a burst *waits its turn*: it runs once the merging has come to it.

use super::Records;
use super::merge::{Merged, merge};
use super::rights::{Conflict, Unit};
use super::trace::LONGEST_TRACE;
use crate::Simulator;
use crate::engine::Pause;
use crate::engine::step::{Action, Kernel};
use crate::state::local::LINE_STEP;
use crate::state::permit::Permits;
use crate::state::thread::{DEPTH_LINE, MOST_THREADS, Thread};

/// The most real cycles that one of a thread's own can take.
const MOST_DELAY: u64 = MOST_THREADS as u64;

/// The horizon of a burst from `cycle` whose instructions must all issue before `real`. The first
/// is known to.
fn own_horizon(cycle: u64, real: u64) -> u64 {
    cycle + (real.saturating_sub(cycle) / MOST_DELAY).clamp(1, LONGEST_TRACE as u64)
}

impl Simulator {
    /// Issues instructions before `horizon`, running each thread ahead whenever its trace drains.
    /// With `PROFILE` it counts them.
    pub(crate) fn run_ahead<const PROFILE: bool>(&mut self, horizon: u64) -> Pause {
        let ends = self.ahead.epoch.as_ref().map_or(0, |epoch| epoch.ends);
        let horizon = horizon.min(ends.max(self.clock.next + 1));
        let (records, local) = (&raw mut *self.records(), &raw mut self.system.local);
        for thread in &mut self.threads {
            (thread.reach.stamper.records, thread.reach.stamper.local) = (records, local);
        }
        loop {
            let records = self.ahead.records.as_mut().expect("in an epoch");
            let profiler = self.profiler.as_mut().filter(|_| PROFILE);
            let merged = merge(
                (&mut records.traces, &mut records.phrases),
                &mut self.threads,
                &mut self.clock,
                horizon,
                profiler,
            );
            let outcome = match merged {
                Merged::Drained(index, cycle) => {
                    self.go_on::<PROFILE>(index, cycle, [horizon, ends])
                }
                Merged::Held if self.timeline.is_none() => continue,
                Merged::Held => return Pause::Held,
                Merged::Horizon => return Pause::Horizon,
            };
            match outcome {
                Ok(None) if !self.system.memory.code_overwritten() => {}
                Ok(Some(pause)) => return pause,
                Ok(None) | Err(Conflict) => {
                    self.ahead.fail_if(true);
                    return Pause::Horizon;
                }
            }
        }
    }

    fn records(&mut self) -> &mut Records {
        self.ahead.records.as_deref_mut().expect("in an epoch")
    }

    /// Runs a thread that has drained and issues in `cycle`, before `horizon`, in an epoch that `ends`.
    #[inline]
    fn go_on<const PROFILE: bool>(
        &mut self,
        index: usize,
        mut cycle: u64,
        [horizon, ends]: [u64; 2],
    ) -> Result<Option<Pause>, Conflict> {
        let mut at = self.next_op(index);
        if !self.code.site_of(at).waits_turn && self.burst::<PROFILE>(index, cycle, ends)? {
            return Ok(None);
        }
        loop {
            if let Some(pause) = self.take_turn::<PROFILE>(index, at, cycle)? {
                return Ok(Some(pause));
            }
            (at, cycle) = (self.next_op(index), self.threads[index].ready);
            if !self.code.site_of(at).waits_turn {
                break;
            }
            let is_later = |other: &Thread| other.index as usize == index || other.ready > cycle;
            if cycle >= horizon || !self.threads.iter().all(is_later) {
                return Ok(None);
            }
        }
        // Each of the other threads may issue once between this one's being ready and its issue.
        if cycle + MOST_DELAY < ends.min(self.interruption(index)) {
            self.burst::<PROFILE>(index, cycle, ends - MOST_DELAY)?;
        }
        Ok(None)
    }

    /// The first op of a thread's next instruction.
    #[inline(always)]
    fn next_op(&mut self, index: usize) -> usize {
        let (runner, threads, _) = &mut self.runner();
        runner.code.find(threads[index].pc, &mut runner.source)
    }

    /// The first cycle in which the timer can interrupt a thread.
    #[inline]
    fn interruption(&self, index: usize) -> u64 {
        let pending = self.system.devices.timer.pending_from();
        let interrupts = self.machine.interrupts.as_ref();
        let is_enabled = |all: &connex_isa::Interrupts| {
            pending != u64::MAX && self.is_set(&self.threads[index], all.hardware.enable)
        };
        interrupts
            .filter(|all| is_enabled(all))
            .map_or(u64::MAX, |_| pending)
    }

    /// Issues one instruction of a thread that has drained, from the op `at`, in `cycle`.
    #[inline]
    fn take_turn<const PROFILE: bool>(
        &mut self,
        index: usize,
        at: usize,
        cycle: u64,
    ) -> Result<Option<Pause>, Conflict> {
        self.threads[index].reach.permits = Permits::ahead(index) | Permits::IN_ORDER;
        let pause = loop {
            let (mut runner, threads, clock) = self.runner();
            match runner.one::<PROFILE>(&mut threads[index], clock, at, cycle) {
                Some(Pause::Bailed(op)) if self.grant(index, op, true)? => {}
                pause => break pause,
            }
        };
        self.threads[index].reach.permits = Permits::PLAIN;
        self.ahead.count_turn(1);
        Ok(pause)
    }

    /// Runs a thread ahead from `cycle`, and says whether any instruction ran.
    fn burst<const PROFILE: bool>(
        &mut self,
        index: usize,
        cycle: u64,
        ends: u64,
    ) -> Result<bool, Conflict> {
        let horizon = own_horizon(cycle, ends.min(self.interruption(index)));
        let records = self.ahead.records.as_mut().expect("in an epoch");
        let (thread, clock) = (&mut self.threads[index], self.clock);
        records.traces[index].clear();
        thread.reach.trace = &raw mut *records.traces[index];
        records.rights.begin_burst(index, &mut thread.reach.stamper);
        thread.reach.permits = Permits::ahead(index);
        let timing = (
            std::mem::replace(&mut thread.ready, cycle),
            thread.shift_ends,
            thread.held_until,
            thread.held_by,
        );
        loop {
            let (mut runner, threads, clock) = self.runner();
            match runner.alone::<true, PROFILE>(&mut threads[index], clock, horizon) {
                Pause::Bailed(op) if self.grant(index, op, false)? => {}
                Pause::Bailed(op) => break self.code.site_of(op).waits_turn = true,
                Pause::Held | Pause::Horizon => break,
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
        let trace = &mut self.records().traces[index];
        trace.close();
        let ran = trace.length as u64;
        self.ahead.count_turn(ran);
        Ok(ran > 0)
    }

    /// Tries to get the rights for want of which an op may have bailed.
    fn grant(&mut self, index: usize, op: usize, in_order: bool) -> Result<bool, Conflict> {
        let records = self.ahead.records.as_mut().expect("in an epoch");
        let others = records.threads_ahead() & !Permits::ahead(index);
        let thread = &self.threads[index];
        let system = &mut self.system;
        let rights = &mut records.rights;
        let (action, op) = (self.code.steps[op].action, &self.code.ops[op]);
        let mut acquire = |(unit, access), in_order| match unit {
            Unit::Granule(granule) => rights.acquire(
                &mut system.memory,
                (granule, access),
                (index, in_order),
                others,
            ),
            Unit::Line(line) => {
                rights.acquire(&mut system.local, (line, access), (index, in_order), others)
            }
        };
        if let Some(wanted) = op.touched(thread) {
            return acquire(wanted, in_order);
        }
        let Action::Array(Kernel::CheckColumns(access)) = action else {
            return Ok(false);
        };
        let columns = (thread.line(op.inputs[0]).iter()).zip(thread.line(DEPTH_LINE));
        let lines = columns
            .filter_map(|(address, depth)| (*depth == 0).then_some(address / LINE_STEP as u16));
        let mut gained = false;
        for line in lines.clone() {
            gained |= acquire((Unit::Line(line.into()), access), in_order)?;
        }
        // The check is quickest where the lines between are permitted too.
        for line in lines.clone().min().unwrap_or(0)..lines.max().filter(|_| gained).unwrap_or(0) {
            acquire((Unit::Line(line.into()), access), false)?;
        }
        Ok(gained)
    }
}
