//! The interpreter's two loops: one for a thread on its own, which hands hot code to the JIT, and
//! one that interleaves threads in issue order.
//!
//! Both run until a *horizon*, the first cycle in which anything but an instruction can happen.
//! With `PROFILE` they count each instruction in the profiler.

use connex_isa::{Event, INSTRUCTION_BYTES};

use super::code::Timing;
use super::step::{Ended, Flow, Op};
use super::{Pause, Runner};
use crate::ahead::Unit;
use crate::reference::refill;
use crate::schedule::Clock;
use crate::state::permit::Permits;
use crate::state::thread::{MOST_THREADS, Thread};

/// A burst ends where compiled code stops within this many cycles of its horizon. Going on would
/// leave the rest of a loop's turn to the interpreter.
const NEARLY_SPENT: u64 = 2048;

impl Runner<'_> {
    /// Runs `thread` from the cycle in which it is ready, as if no other could issue. With `AHEAD`
    /// others can: its cycles are then only lower bounds, and its timing goes to its trace.
    pub fn alone<const AHEAD: bool, const PROFILE: bool>(
        &mut self,
        thread: &mut Thread,
        clock: &mut Clock,
        horizon: u64,
    ) -> Pause {
        loop {
            if let Some(cycle) = self.run_compiled::<AHEAD, PROFILE>(thread, horizon) {
                clock.issue(thread.index as usize, cycle);
                if AHEAD && horizon - thread.ready < NEARLY_SPENT.min(thread.ready - cycle) {
                    thread.at_entry = true;
                    return Pause::Horizon;
                }
            }
            let issued = thread.issued;
            let pause = self.interpret::<AHEAD, PROFILE>(thread, clock, horizon);
            self.jit.interpreted(thread.issued - issued, AHEAD);
            thread.at_entry = matches!(pause, None | Some(Pause::Held));
            if let Some(pause) = pause {
                return pause;
            }
        }
    }

    /// Runs the next instruction of `thread`, which begins with the op `at` and issues in `cycle`.
    #[inline]
    pub fn one<const PROFILE: bool>(
        &mut self,
        thread: &mut Thread,
        clock: &mut Clock,
        mut at: usize,
        cycle: u64,
    ) -> Option<Pause> {
        let inactive = thread.inactive;
        let flow = self.run_one::<false>(thread, &mut at, cycle);
        if flow == Flow::Bail {
            return Some(Pause::Bailed(at));
        }
        self.issue::<PROFILE>(thread, clock, (at, flow), cycle, inactive);
        (flow == Flow::Held && thread.held_by == Event::Transfers).then_some(Pause::Held)
    }

    /// Accounts for a single instruction that has run. See [`Runner::finish`].
    #[inline(always)]
    pub fn issue<const PROFILE: bool>(
        &mut self,
        thread: &mut Thread,
        clock: &mut Clock,
        (at, flow): (usize, Flow),
        cycle: u64,
        inactive: u32,
    ) {
        let op = self.code.ops[at];
        thread.ready = self.finish::<false, PROFILE>(thread, &op, flow, cycle, inactive);
        (thread.issued, thread.at_entry) = (thread.issued + 1, true);
        clock.issue(thread.index as usize, cycle);
        self.jit.interpreted(1, true);
    }

    /// Gives `None` on reaching hot code.
    fn interpret<const AHEAD: bool, const PROFILE: bool>(
        &mut self,
        thread: &mut Thread,
        clock: &mut Clock,
        horizon: u64,
    ) -> Option<Pause> {
        let (mut cycle, mut issued, mut last_issue) = (thread.ready, 0, 0);
        let mut at = self.code.find(thread.pc, &mut self.source);
        let hot = self.jit.threshold();
        let pause = loop {
            let (inactive, first) = (thread.inactive, self.code.ops[at]);
            let run_ends = cycle + u64::from(first.cycles_left);
            let flow = if !AHEAD && !PROFILE && run_ends < horizon {
                let flow = self.run_through(thread, &mut at, run_ends);
                // Any cycle of the thread's will do for its last issue, since it also issues next.
                let op = &self.code.ops[at];
                last_issue = if op.instructions_left < first.instructions_left {
                    cycle
                } else {
                    last_issue
                };
                cycle = run_ends - u64::from(op.cycles_left);
                issued += u64::from(first.instructions_left - op.instructions_left);
                flow
            } else {
                self.run_one::<AHEAD>(thread, &mut at, cycle)
            };
            let op = self.code.ops[at];
            if matches!(flow, Flow::Bail | Flow::Continue) {
                thread.pc = op.address;
                if flow == Flow::Bail {
                    break Some(Pause::Bailed(at));
                }
                at = self.code.find(thread.pc, &mut self.source);
                continue;
            }
            (last_issue, issued) = (cycle, issued + 1);
            let ready = self.finish::<AHEAD, PROFILE>(thread, &op, flow, cycle, inactive);
            (cycle, at) = (ready, self.following(thread, at, flow));
            if flow == Flow::Held && thread.held_by == Event::Transfers {
                break Some(Pause::Held);
            } else if cycle >= horizon {
                break Some(Pause::Horizon);
            } else if flow == Flow::Jump && self.code.site_of(at).warm() >= hot {
                break None;
            }
        };
        if issued > 0 {
            (thread.issued, thread.ready) = (thread.issued + issued, cycle);
            clock.issue(thread.index as usize, last_issue);
        }
        pause
    }

    /// Runs one instruction from the op `at`, and leaves there the op that ended it.
    #[inline(always)]
    fn run_one<const AHEAD: bool>(
        &mut self,
        thread: &mut Thread,
        at: &mut usize,
        cycle: u64,
    ) -> Flow {
        loop {
            let op = &self.code.ops[*at];
            let touched = if AHEAD { op.touched(thread) } else { None };
            // SAFETY: the scheduler connects its threads, and lowering checks before it reaches.
            let flow = unsafe { (op.handler)(thread, op, cycle) };
            let is_last = op.last;
            if let Some((unit, access)) = touched.filter(|_| flow != Flow::Bail) {
                let place = unit.place(thread.reach.local_lines);
                // SAFETY: the thread is in a burst, and the op has found its permit.
                unsafe { thread.reach.stamper.stamp(place..place + 1, access) };
                if let Unit::Granule(granule) = unit
                    && self.source.memory.permits(granule).meets(Permits::SPLIT)
                    && !std::mem::replace(&mut self.code.site_of(*at).meets_split, true)
                {
                    self.jit.retire_ahead(self.code.ops[*at].address);
                }
            }
            if flow != Flow::Next || is_last {
                return flow;
            }
            *at += 1;
        }
    }

    /// The same for as many instructions as follow each other, in a run that would end in `run_ends`.
    #[inline(always)]
    fn run_through(&mut self, thread: &mut Thread, at: &mut usize, run_ends: u64) -> Flow {
        let ops = self.code.ops.as_ptr();
        // SAFETY: as in `run_one`, and a run ends with an op that never lets the next follow.
        unsafe {
            let mut first = ops.add(*at);
            loop {
                let Ended { op, flow } = ((*first).chained)(thread, first, run_ends);
                if flow != Flow::Fall {
                    *at = op.offset_from_unsigned(ops);
                    return flow;
                }
                self.code.sites[(*op).site as usize].branches.fall();
                first = op.add(1);
            }
        }
    }

    /// The op after the one at `at`, which has ended an instruction.
    #[inline(always)]
    fn following(&mut self, thread: &Thread, at: usize, flow: Flow) -> usize {
        match flow {
            Flow::Jump => self.code.find(thread.pc, &mut self.source),
            _ => at + 1,
        }
    }

    /// Records an instruction that issued in `cycle` with so many cells `inactive` and has ended
    /// with `op`. Sets the thread's next address, and gives the cycle in which it is ready.
    #[inline(always)]
    fn finish<const AHEAD: bool, const PROFILE: bool>(
        &mut self,
        thread: &mut Thread,
        op: &Op,
        flow: Flow,
        cycle: u64,
        inactive: u32,
    ) -> u64 {
        let site = &mut self.code.sites[op.site as usize];
        let refill = if flow == Flow::Jump {
            site.branches.take(thread.pc);
            refill(self.source.machine, op.address, thread.pc)
        } else {
            site.branches.fall();
            thread.pc = op.address.wrapping_add(INSTRUCTION_BYTES);
            op.cycles - site.latency
        };
        if AHEAD {
            site.waits_turn = false;
            let timing = match site.timing {
                Timing::Waits(_) if flow != Flow::Held => Timing::Fixed,
                timing => timing,
            };
            let shift = thread.shift_ends.wrapping_sub(cycle) as u32;
            // SAFETY: a thread that runs ahead has a trace of its own.
            unsafe { &mut *thread.reach.trace }.push(
                timing,
                [site.latency, refill, shift],
                site.row,
            );
        }
        if PROFILE && let Some(profiler) = &mut self.source.profiler {
            profiler.count(site.row, [inactive, thread.inactive], flow == Flow::Jump);
            if !AHEAD {
                profiler.issue(site.row, thread, cycle);
            }
        }
        let waited = if flow == Flow::Held {
            thread.held_until
        } else {
            cycle + u64::from(site.latency)
        };
        waited + u64::from(refill)
    }

    /// Runs all the threads.
    pub fn interleaved<const PROFILE: bool>(
        &mut self,
        threads: &mut [Thread],
        clock: &mut Clock,
        horizon: u64,
    ) -> Pause {
        let (mut cursors, mut issued, mut kernels) = ([0; MOST_THREADS], 0, 0);
        for thread in threads.iter().filter(|thread| thread.is_running()) {
            cursors[thread.index as usize] = self.code.find(thread.pc, &mut self.source);
        }
        let pause = loop {
            let (index, cycle) = clock.choose(threads);
            if cycle >= horizon {
                break Pause::Horizon;
            }
            let (thread, at) = (&mut threads[index], &mut cursors[index % MOST_THREADS]);
            let (inactive, flow) = (thread.inactive, self.run_one::<false>(thread, at, cycle));
            let op = self.code.ops[*at];
            kernels += u64::from(op.kernels);
            thread.ready = match flow {
                Flow::Next if !PROFILE => cycle + u64::from(op.cycles),
                Flow::Bail => break Pause::Bailed(*at),
                Flow::Continue => {
                    *at = self.code.find(op.address, &mut self.source);
                    continue;
                }
                _ => self.finish::<false, PROFILE>(thread, &op, flow, cycle, inactive),
            };
            *at = self.following(thread, *at, flow);
            if flow == Flow::Jump {
                self.code.site_of(*at).warm();
            }
            (thread.issued, issued) = (thread.issued + 1, issued + 1);
            clock.issue(index, cycle);
            if flow == Flow::Held && thread.held_by == Event::Transfers {
                break Pause::Held;
            }
        };
        for thread in threads.iter_mut().filter(|thread| thread.is_running()) {
            thread.pc = self.code.ops[cursors[thread.index as usize]].address;
            thread.at_entry = false;
        }
        self.jit.budget.set_pace(issued, kernels);
        self.jit.interpreted(issued, true);
        pause
    }
}
