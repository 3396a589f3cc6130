//! The order of events: which thread issues when, where transfers end and interrupts are taken,
//! and which engine gets the cycles in between.

mod issue;

use connex_isa::{Interrupt, StateId};

use crate::devices::CALLING;
use crate::engine::code::Source;
use crate::engine::{Pause, Runner};
use crate::fault::Fault;
use crate::observe::profile::Stall;
use crate::observe::timeline::Activity;
use crate::observe::watch::Writer;
use crate::state::thread::{MOST_THREADS, STOPPED, Thread};
use crate::{Engine, Simulator};
pub use issue::Issue;

/// With fewer cycles than this to itself, a thread is run interleaved with the others.
const SHORTEST_SOLO: u64 = 24;
/// The longest that threads are interleaved before the scheduler sees whether one is left alone.
const LONGEST_INTERLEAVING: u64 = 4096;

/// Why a run stopped.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stop {
    /// The program ended with this status. Running again does nothing.
    Exited(i32),
    /// Running again gives the same fault, unless the state is edited.
    Fault(Fault),
    /// The cycle that the run was limited to has been reached.
    Limit,
    /// The instruction at `address` is about to issue.
    Breakpoint { thread: usize, address: u32 },
    /// The watchpoint at this place in the list has just been touched.
    Watchpoint { index: usize, writer: Writer },
    /// The console has no input yet. Running again asks it again.
    NeedsInput,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Clock {
    /// The first cycle whose issue slot is still free.
    pub next: u64,
    /// The thread that issued last.
    pub last: usize,
}

impl Clock {
    /// The thread that issues next and its cycle, unless an interrupt comes first.
    #[inline(always)]
    pub fn choose(&self, threads: &[Thread]) -> (usize, u64) {
        let count = threads.len();
        let (mut index, mut soonest) = (self.last, (0, STOPPED));
        for _ in 0..count {
            index = if index + 1 >= count { 0 } else { index + 1 };
            let ready = threads[index].ready;
            if ready <= self.next {
                return (index, self.next);
            } else if ready < soonest.1 {
                soonest = (index, ready);
            }
        }
        soonest
    }

    #[inline(always)]
    pub fn issue(&mut self, thread: usize, cycle: u64) {
        (self.last, self.next) = (thread, cycle + 1);
    }
}

impl Simulator {
    /// Runs until the program ends or something stops it. No instruction issues in cycle `limit`
    /// or later; `u64::MAX` sets no limit.
    pub fn run(&mut self, limit: u64) -> Stop {
        self.connect();
        if self.last_snapshot.is_none() {
            self.system.host.forget_past();
        }
        loop {
            let outcome = self.advance(limit);
            if let (true, Err(stop)) = (self.confirm(outcome.is_err()), outcome) {
                return stop;
            }
        }
    }

    /// Issues one instruction before cycle `limit`, whatever the breakpoints and watchpoints.
    pub fn step(&mut self, limit: u64) -> Result<Issue, Stop> {
        let issue = loop {
            match self.next_issue(limit) {
                Ok((thread, cycle)) => break self.issue(thread, cycle),
                Err(Stop::Watchpoint { .. }) => {}
                Err(stop) => break Err(stop),
            }
        };
        self.watches.hit = None;
        issue
    }

    /// Runs at least one instruction, unless the run stops.
    fn advance(&mut self, limit: u64) -> Result<(), Stop> {
        let (thread, cycle) = self.next_issue(limit)?;
        if self.ahead.has_failed() {
            return Ok(());
        }
        let bailed = self.bailed.take();
        if self.engine != Engine::Reference && bailed.is_none() {
            if self.system.memory.code_overwritten() || self.code.is_full() {
                self.forget_code();
            }
            if let Pause::Bailed(op) = self.run_engine(thread, cycle, limit) {
                self.bailed = Some(op);
            }
            self.note_wait();
            return Ok(());
        } else if bailed.is_some_and(|op| self.start_transfer(thread, cycle, op)) {
            return Ok(());
        }
        let address = self.threads[thread].pc;
        if self.watches.breakpoints.contains(&address)
            && self.reported.replace(cycle) != Some(cycle)
        {
            return Err(Stop::Breakpoint { thread, address });
        }
        let queued = self.system.devices.transfers.queue.len();
        self.system.host_is_barred = self.ahead.is_any_ahead();
        let issued = self.issue(thread, cycle);
        self.system.host_is_barred = false;
        self.spare_changes = issued?.changes;
        self.claim_issued(queued);
        if let Some(site) = self
            .code
            .site_at(address)
            .filter(|_| self.system.touched.device)
        {
            self.code.sites[site].bails = true;
        }
        Ok(())
    }

    fn run_engine(&mut self, index: usize, cycle: u64, limit: u64) -> Pause {
        let counting = self.is_counting(cycle);
        self.jit.set_counting(counting, self.profiler.as_mut());
        let replay_ends = self.profiler.as_ref().map(|profiler| profiler.counted);
        let limit = limit.min(replay_ends.filter(|_| !counting).unwrap_or(u64::MAX));
        let horizon = self.horizon(limit).max(cycle + 1);
        let others = self
            .threads
            .iter()
            .filter(|thread| thread.index as usize != index);
        let company = others.map(|thread| thread.ready).min().unwrap_or(STOPPED);
        if self.should_run_ahead(cycle, company, limit) {
            return match counting {
                true => self.run_ahead::<true>(horizon),
                false => self.run_ahead::<false>(horizon),
            };
        }
        let (mut runner, threads, clock) = self.runner();
        if company <= cycle + SHORTEST_SOLO {
            let horizon = horizon.min(cycle + LONGEST_INTERLEAVING);
            return match counting {
                true => runner.interleaved::<true>(threads, clock, horizon),
                false => runner.interleaved::<false>(threads, clock, horizon),
            };
        }
        let (thread, horizon) = (&mut threads[index], horizon.min(company));
        thread.ready = cycle;
        match counting {
            true => runner.alone::<false, true>(thread, clock, horizon),
            false => runner.alone::<false, false>(thread, clock, horizon),
        }
    }

    #[inline(always)]
    pub(crate) fn runner(&mut self) -> (Runner<'_>, &mut [Thread], &mut Clock) {
        let source = Source {
            machine: &self.machine,
            layout: &self.layout,
            memory: &mut self.system.memory,
            watches: &self.watches,
            profiler: self.profiler.as_mut(),
        };
        let (code, jit) = (&mut self.code, &mut self.jit);
        (
            Runner { code, jit, source },
            &mut self.threads,
            &mut self.clock,
        )
    }

    /// Whether `cycle` belongs in the profile and timeline, which count no cycle twice.
    pub(crate) fn is_counting(&self, cycle: u64) -> bool {
        self.profiler
            .as_ref()
            .is_some_and(|profiler| cycle >= profiler.counted)
    }

    /// The first cycle in which something other than an instruction may happen.
    fn horizon(&self, limit: u64) -> u64 {
        let mut horizon = limit.min(self.system.devices.transfers.next_end());
        let Some(interrupts) = &self.machine.interrupts else {
            return horizon;
        };
        let pending = self.system.devices.timer.pending_from();
        for thread in &self.threads {
            if pending < horizon && self.is_set(thread, interrupts.hardware.enable) {
                horizon = horizon.min(pending.max(thread.ready));
            }
        }
        self.called().fold(horizon, |horizon, thread| {
            horizon.min(self.threads[thread].ready)
        })
    }

    pub(crate) fn is_set(&self, thread: &Thread, state: StateId) -> bool {
        thread.read(self.layout.state(state), 0) != 0
    }

    /// The threads that would take a call, in the order of its senders.
    #[inline(always)]
    fn called(&self) -> impl Iterator<Item = usize> {
        let mailboxes = self.system.devices.mailboxes.iter();
        let any = mailboxes.fold(0, |any, [low, _]| any | low) & CALLING != 0;
        (0..if any { MOST_THREADS } else { 0 }).filter_map(|sender| self.called_by(sender))
    }

    /// The thread that a mailbox calls, if it would take the call.
    fn called_by(&self, sender: usize) -> Option<usize> {
        let [low, _] = self.system.devices.mailboxes[sender];
        let thread = self
            .threads
            .get(low as usize % MOST_THREADS)
            .filter(|_| low & CALLING != 0)?;
        let enable = self.machine.interrupts.as_ref()?.software.enable;
        self.is_set(thread, enable).then_some(thread.index as usize)
    }

    /// Does everything that precedes the next instruction, and gives its thread and cycle.
    fn next_issue(&mut self, limit: u64) -> Result<(usize, u64), Stop> {
        loop {
            if let Some((index, writer)) = self.watches.hit.take() {
                self.bailed = None;
                return Err(Stop::Watchpoint { index, writer });
            }
            if let Some(status) = self.exit_status() {
                return Err(Stop::Exited(status));
            }
            let (index, mut cycle) = self.clock.choose(&self.threads);
            if self
                .called()
                .any(|thread| !self.threads[thread].is_running())
            {
                cycle = self.clock.next;
            }
            let is_ready = |thread: &Thread| thread.ready <= cycle || !thread.is_running();
            let called = self
                .called()
                .find(|&thread| is_ready(&self.threads[thread]));
            let transfer_ends = self.system.devices.transfers.next_end();
            if cycle.min(transfer_ends) >= limit {
                self.clock.next = self.clock.next.max(limit);
                self.bailed = None;
                return Err(Stop::Limit);
            } else if transfer_ends <= cycle {
                self.end_transfer();
            } else if let Some(thread) = called {
                self.take_interrupt(thread, cycle, Activity::TakingSoftwareInterrupt);
            } else if self.timer_interrupts(index, cycle) {
                self.take_interrupt(index, cycle, Activity::TakingTimerInterrupt);
                self.clock.issue(index, cycle);
            } else {
                self.clock.next = cycle;
                return Ok((index, cycle));
            }
            self.bailed = None;
        }
    }

    fn timer_interrupts(&self, thread: usize, cycle: u64) -> bool {
        let enabled = |enable| self.is_set(&self.threads[thread], enable);
        self.system.devices.timer.pending_from() <= cycle
            && self
                .machine
                .interrupts
                .is_some_and(|all| enabled(all.hardware.enable))
    }

    fn end_transfer(&mut self) {
        self.claim_ending_transfer();
        let system = &mut self.system;
        let transfer = (system.devices.transfers).finish(&mut system.memory, &mut system.local);
        self.clock.next = self.clock.next.max(transfer.ends);
        if self.watches.is_watching() {
            self.watches.transfer_ended(&transfer);
        }
        let is_new = |last: &crate::Transfer| last.started < transfer.started;
        if let Some(timeline) = &mut self.timeline
            && timeline.transfers.last().is_none_or(is_new)
        {
            timeline.add_transfer(transfer);
        }
    }

    fn take_interrupt(&mut self, index: usize, cycle: u64, activity: Activity) {
        let interrupts = self
            .machine
            .interrupts
            .expect("only its enables allow an interrupt");
        let (watched, counting) = (self.watched_values(), self.is_counting(cycle));
        self.claim_thread(index);
        let was_disabled = !self.is_set(&self.threads[index], interrupts.hardware.enable);
        let (thread, layout) = (&mut self.threads[index], &self.layout);
        let (address, was_running) = (thread.pc, thread.is_running());
        let Interrupt {
            vector,
            link,
            enable,
        } = match activity {
            Activity::TakingSoftwareInterrupt => {
                thread.fill(
                    layout.state(interrupts.hardware_was_disabled),
                    was_disabled.into(),
                );
                interrupts.software
            }
            _ => interrupts.hardware,
        };
        thread.fill(layout.state(enable), 0);
        thread.fill(layout.state(interrupts.hardware.enable), 0);
        if was_running {
            thread.fill(layout.register(link), address);
        }
        (thread.pc, thread.ready) = (vector, cycle + u64::from(interrupts.latency));
        self.clock.next = cycle;
        if let Some(profiler) = self.profiler.as_mut().filter(|_| counting) {
            profiler.stall_until(index, cycle);
            profiler.hold(&self.machine, thread, Stall::Interrupt);
        }
        if let Some(timeline) = self.timeline.as_mut().filter(|_| counting) {
            if !was_running {
                timeline.add(index, Activity::Running, cycle..u64::MAX, vector);
            }
            timeline.add(index, activity, cycle..thread.ready, vector);
        }
        let writer = Writer {
            thread: index,
            address,
            cycle,
            by_transfer: false,
        };
        self.compare_watched(&watched, writer);
    }
}
