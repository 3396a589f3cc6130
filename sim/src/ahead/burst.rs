//! A *burst*: one thread running ahead, from the cycle in which its trace has drained.
//!
//! In a burst the thread counts cycles as if it were alone. Among at most four threads, each of
//! those takes from one to four real cycles, which bounds when its instructions will issue.

use super::rights::{Conflict, Unit};
use super::trace::{LONGEST_TRACE, Merged, Trace, merge};
use crate::Simulator;
use crate::engine::Pause;
use crate::engine::step::{Action, Kernel, Scalar};
use crate::fault::Access;
use crate::memory::GRANULE_BITS;
use crate::permit::Permits;
use crate::thread::DEPTH_LINE;

/// The horizon of a burst from `cycle` whose instructions must all issue before `real`. The first
/// is known to.
fn own_horizon(cycle: u64, real: u64) -> u64 {
    cycle + (real.saturating_sub(cycle) / 4).clamp(1, LONGEST_TRACE as u64)
}

impl Simulator {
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
            let limit = own_horizon(cycle, ends.min(self.interruption(index)));
            let in_order = own_horizon(cycle, horizon.min(self.quiet_until(index)));
            match self.burst(index, cycle, [in_order.min(limit), limit], counting) {
                Ok(Some(op)) => return Pause::Bailed(op),
                Ok(None) if !self.system.memory.code_overwritten() => {}
                Ok(None) | Err(Conflict) => {
                    self.ahead.fail_if(true);
                    return Pause::Horizon;
                }
            }
        }
    }

    fn trace(&mut self, index: usize) -> &mut Trace {
        &mut self.ahead.traces.as_mut().expect("an epoch has traces")[index]
    }

    /// The first cycle in which the timer can interrupt a thread.
    fn interruption(&self, index: usize) -> u64 {
        let interrupts = self.machine.interrupts.as_ref();
        match interrupts.is_some_and(|all| self.is_set(&self.threads[index], all.hardware.enable)) {
            true => self.system.devices.timer.pending_from(),
            false => u64::MAX,
        }
    }

    /// Before this cycle, the other threads issue only what they have already run. Whatever this
    /// thread does until then is as good as in issue order.
    fn quiet_until(&mut self, index: usize) -> u64 {
        let others = (0..self.threads.len()).filter(|&other| other != index);
        let drains = others.map(|other| {
            self.threads[other]
                .ready
                .saturating_add(self.trace(other).remaining() as u64)
        });
        drains.min().unwrap_or(u64::MAX)
    }

    /// Runs a thread from `cycle`, in which it issues, up to `limit`. Before `in_order` it may also
    /// touch what threads contend for. Gives the op that bailed if not even one instruction ran.
    fn burst(
        &mut self,
        index: usize,
        cycle: u64,
        [in_order, limit]: [u64; 2],
        counting: bool,
    ) -> Result<Option<usize>, Conflict> {
        self.trace(index).clear();
        self.threads[index].reach.trace = self.trace(index);
        let (thread, clock) = (&mut self.threads[index], self.clock);
        let timing = (
            thread.ready,
            thread.shift_ends,
            thread.held_until,
            thread.held_by,
        );
        thread.ready = cycle;

        let mut pause = self.run_granting(index, limit, None, counting)?;
        if matches!(pause, Pause::Bailed(_)) && self.threads[index].ready < in_order {
            let others = self.ahead.threads_ahead() & !Permits::ahead(index);
            pause = self.run_granting(index, in_order, Some(others), counting)?;
            if pause == Pause::Horizon && self.threads[index].ready < limit {
                self.threads[index].at_entry = self.trace(index).length == 1;
                pause = self.run_granting(index, limit, None, counting)?;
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
        self.trace(index).close();
        let ran = self.trace(index).length as u64;
        if let Some(epoch) = &mut self.ahead.epoch {
            (epoch.bursts, epoch.instructions) = (epoch.bursts + 1, epoch.instructions + ran);
        }
        Ok(match pause {
            Pause::Bailed(op) if ran == 0 => Some(op),
            _ => None,
        })
    }

    /// Runs a thread with the rights that it has or can get. See `Rights::acquire` for `others`.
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
}
