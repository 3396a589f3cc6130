//! Merging several threads' traces into issue order.
//!
//! `take_turns` and `issue_one` can merge anything. The other ways are quicker where they apply:
//! `solo` for one thread, `crowd` for three or four, and `rotate` while none misses its turn.

use std::hint::{black_box, select_unpredictable};
use std::ops::Range;

use super::trace::{END, ESCAPE, Trace, WAITS_FOR_TRANSFERS};
use crate::profile::Profiler;
use crate::schedule::Clock;
use crate::thread::{STOPPED, Thread};

/// Why merging stopped.
pub(super) enum Merged {
    /// This thread issues next, in this cycle, and has nothing left in its trace.
    Drained(usize, u64),
    Held,
    Horizon,
}

/// Issues traced instructions in order, before `horizon`.
#[inline]
pub(super) fn merge(
    traces: &mut [Box<Trace>; 4],
    threads: &mut [Thread],
    clock: &mut Clock,
    horizon: u64,
    profiler: Option<&mut Profiler>,
) -> Merged {
    let mut merger = Merger {
        ready: std::array::from_fn(|index| {
            threads.get(index).map_or(STOPPED, |thread| thread.ready)
        }),
        positions: std::array::from_fn(|index| traces[index].issued),
        traces: traces.each_ref().map(|trace| &**trace),
        clock: *clock,
        threads,
        horizon,
        profiler,
    };
    let merged = match merger.profiler {
        Some(_) => merger.run::<true>(),
        None => merger.run::<false>(),
    };
    let Merger {
        ready, positions, ..
    } = merger;
    *clock = merger.clock;
    for (index, thread) in threads.iter_mut().enumerate() {
        (thread.ready, traces[index].issued) = (ready[index], positions[index]);
    }
    merged
}

/// The threads in the order of their turns, with their ready cycles and next codes.
type Turns = ([usize; 4], [u64; 4], [*const u8; 4]);

struct Merger<'a> {
    traces: [&'a Trace; 4],
    positions: [usize; 4],
    ready: [u64; 4],
    threads: &'a mut [Thread],
    clock: Clock,
    horizon: u64,
    profiler: Option<&'a mut Profiler>,
}

impl Merger<'_> {
    #[inline(always)]
    fn run<const PROFILE: bool>(&mut self) -> Merged {
        let mut patience = 8;
        loop {
            let stopped = if self.is_crowded::<PROFILE>() {
                self.crowd::<PROFILE>(patience)
            } else {
                let is_solo = !PROFILE && self.solo() >= 8;
                self.take_turns::<PROFILE>(if is_solo { 2 } else { patience })
            };
            if let Some((index, cycle)) = stopped
                && let Some(merged) = self.issue_one::<PROFILE>(index % 4, cycle)
            {
                return merged;
            }
            // Where the order is irregular, looking for a steady one wastes time.
            patience = match self.rotate::<PROFILE>() {
                ..8 => 128.min(2 * patience),
                _ => 2.max(patience / 4),
            };
        }
    }

    /// Issues the plain instructions of the thread that is ready first, for as long as no other is.
    /// Gives how many.
    #[inline(always)]
    fn solo(&mut self) -> usize {
        let [a, b, c, d] = self.ready;
        let first = a.min(b).min(c.min(d));
        let second = a.max(b).min(c.max(d)).min(a.min(b).max(c.min(d)));
        let (mut cycle, until) = (first.max(self.clock.next), second.min(self.horizon));
        if cycle + 16 >= until {
            return 0;
        }
        let index =
            usize::from(b == first) + 2 * usize::from(c == first) + 3 * usize::from(d == first);
        let (trace, start) = (self.traces[index % 4], self.positions[index % 4]);
        let mut position = start;
        while let Some(cycles) = trace
            .cycles_of_eight(position)
            .filter(|cycles| cycle + cycles <= until)
        {
            (cycle, position) = (cycle + cycles, position + 8);
        }
        while cycle < until && trace.codes[position] < ESCAPE {
            (cycle, position) = (cycle + u64::from(trace.codes[position]), position + 1);
        }
        if position > start {
            (self.ready[index % 4], self.positions[index % 4]) = (cycle, position);
            self.clock
                .issue(index, cycle - u64::from(trace.codes[position - 1]));
        }
        position - start
    }

    /// Whether a thread is ready now, and enough others will be that few cycles go unused.
    #[inline(always)]
    fn is_crowded<const PROFILE: bool>(&self) -> bool {
        let next = self.clock.next;
        let ready_by = |cycle| self.ready.iter().filter(|&&ready| ready <= cycle).count();
        let is_counted = !PROFILE
            || self
                .profiler
                .as_ref()
                .is_some_and(|all| all.counted >= next);
        ready_by(next) > 0 && ready_by(next + 6) >= 3 && next + 4 <= self.horizon && is_counted
    }

    #[inline(always)]
    fn turns(&self) -> Turns {
        let order: [usize; 4] = std::array::from_fn(|turn| (self.clock.last + 1 + turn) % 4);
        let code = |index: usize| self.traces[index].codes[self.positions[index]..].as_ptr();
        (order, order.map(|index| self.ready[index]), order.map(code))
    }

    /// Like [`Merger::take_turns`], but it also stops at an unused cycle. In a crowd it is hard to
    /// predict who misses a turn, so this does not branch on that.
    #[inline(always)]
    fn crowd<const PROFILE: bool>(&mut self, rounds: usize) -> Option<(usize, u64)> {
        let (order, mut ready, mut codes) = self.turns();
        let (mut cycle, mut last) = (self.clock.next, 3);
        let last_round = (self.horizon - 4).min(cycle + 4 * rounds as u64);
        let stopped = 'rounds: loop {
            let start = cycle;
            macro_rules! turns {
                ($($turn:literal)*) => {$(
                    let issues = ready[$turn] <= cycle;
                    // SAFETY: no turn goes past a code with a detail, and one ends every trace.
                    let code = u64::from(unsafe { *codes[$turn] });
                    if code >= ESCAPE.into() && black_box(issues) {
                        break 'rounds Some((order[$turn], cycle));
                    }
                    ready[$turn] = select_unpredictable(issues, cycle + code, ready[$turn]);
                    last = select_unpredictable(issues, $turn, last);
                    codes[$turn] = codes[$turn].wrapping_add(issues.into());
                    cycle += u64::from(issues);
                )*};
            }
            turns!(0 1 2 3);
            if cycle == start || cycle > last_round {
                break None;
            }
        };
        self.end_turns::<PROFILE>((order, ready, codes), last, cycle);
        stopped
    }

    /// Records where [`Merger::turns`] have got to. The `last` of them issued just before `next`.
    #[inline(always)]
    fn end_turns<const PROFILE: bool>(
        &mut self,
        (order, ready, codes): Turns,
        last: usize,
        next: u64,
    ) {
        self.clock = Clock {
            next: next.max(self.clock.next),
            last: order[last % 4],
        };
        for (turn, index) in order.into_iter().enumerate() {
            self.move_on::<PROFILE>(index, codes[turn], ready[turn]);
        }
        if PROFILE {
            self.count_stalls(0, next..next);
        }
    }

    /// Goes round the threads so many times. If it stops sooner, at the horizon or an instruction
    /// with a detail, it gives the thread that issues next and its cycle.
    #[inline(always)]
    fn take_turns<const PROFILE: bool>(&mut self, rounds: usize) -> Option<(usize, u64)> {
        let (order, mut ready, mut codes) = self.turns();
        let soonest = |[a, b, c, d]: [u64; 4]| a.min(b).min(c.min(d));
        let (mut next, mut last, horizon) = (self.clock.next, 3, self.horizon);
        let mut cycle = next.max(soonest(ready));
        // The clock may have moved on through cycles that are not counted yet.
        if PROFILE && let Some(profiler) = &self.profiler {
            next = profiler.counted.min(next);
        }
        let stopped = 'rounds: {
            // Unrolled, every thread's state is in host registers.
            macro_rules! turns {
                ($($turn:literal)*) => {$(
                    if ready[$turn] <= cycle {
                        // SAFETY: no turn goes past a code with a detail, and one ends every trace.
                        let code = unsafe { *codes[$turn] };
                        if code >= ESCAPE || cycle >= horizon {
                            break 'rounds Some((order[$turn], cycle));
                        }
                        if PROFILE && cycle > next {
                            self.move_on::<true>(order[$turn], codes[$turn], ready[$turn]);
                            self.count_stalls(order[$turn], next..cycle);
                        }
                        (ready[$turn], codes[$turn]) = (cycle + u64::from(code), codes[$turn].wrapping_add(1));
                        (next, last) = (cycle + 1, $turn);
                        cycle = next;
                        if ready[($turn + 1) % 4] > next {
                            cycle = next.max(soonest(ready));
                        }
                    }
                )*};
            }
            for _ in 0..rounds {
                turns!(0 1 2 3);
            }
            None
        };
        self.end_turns::<PROFILE>((order, ready, codes), last, next);
        stopped
    }

    /// Records that a thread has issued the plain instructions before `code`, and is then `ready`.
    #[inline(always)]
    fn move_on<const PROFILE: bool>(&mut self, index: usize, code: *const u8, ready: u64) {
        let trace = self.traces[index];
        let position = code.addr() - trace.codes.as_ptr().addr();
        self.ready[index] = ready;
        if std::mem::replace(&mut self.positions[index], position) != position
            && PROFILE
            && let Some(profiler) = &mut self.profiler
        {
            let issued = ready - u64::from(trace.codes[position - 1]);
            profiler.remember(trace.rows[position - 1], &self.threads[index], issued);
        }
    }

    /// Counts `idle` cycles, after which a thread issues. Those before them have all been used.
    #[inline(always)]
    fn count_stalls(&mut self, index: usize, idle: Range<u64>) {
        if let Some(profiler) = &mut self.profiler {
            profiler.counted = profiler.counted.max(idle.start);
            profiler.stall_until(index, idle.end);
        }
    }

    #[inline(always)]
    fn issue_one<const PROFILE: bool>(&mut self, index: usize, cycle: u64) -> Option<Merged> {
        let (trace, position) = (self.traces[index], self.positions[index]);
        let code = trace.codes[position];
        self.ready[index] = match code {
            _ if cycle >= self.horizon => return Some(Merged::Horizon),
            ..ESCAPE => cycle + u64::from(code),
            END => return Some(Merged::Drained(index, cycle)),
            _ => trace.ready_after(position, &mut self.threads[index], cycle),
        };
        self.positions[index] += 1;
        self.clock.issue(index, cycle);
        self.count::<PROFILE>(index, cycle);
        (code == WAITS_FOR_TRANSFERS).then_some(Merged::Held)
    }

    #[inline(always)]
    fn count<const PROFILE: bool>(&mut self, index: usize, cycle: u64) {
        if PROFILE && let Some(profiler) = &mut self.profiler {
            let row = self.traces[index].rows[self.positions[index] - 1];
            profiler.issue(row, &self.threads[index], cycle);
        }
    }

    /// Issues whole rounds at once, and gives how many. If `n` threads are each ready for their turn,
    /// they take turns in every cycle for as long as none of their instructions takes over `n`.
    #[inline(always)]
    fn rotate<const PROFILE: bool>(&mut self) -> usize {
        let (start, mut until) = (self.clock.next, self.horizon);
        let (mut members, mut count) = ([0; 4], 0);
        for turn in 1..=4 {
            let index = (self.clock.last + turn) % 4;
            if self.ready[index] <= start + count as u64 {
                members[count % 4] = index;
                count += 1;
            } else {
                until = until.min(self.ready[index]);
            }
        }
        if count < 2 || until <= start {
            return 0;
        }
        let (members, period) = (&members[..count], count as u64);
        let most = (until - start).min(u32::MAX.into()) as u32 / period as u32;
        let mut rounds = 0;
        loop {
            let mut run = 8;
            for index in members {
                run = run.min(
                    self.traces[index % 4].quick_run(self.positions[index % 4] + rounds, period),
                );
            }
            rounds += run;
            if run < 8 || rounds >= most as usize {
                break;
            }
        }
        let rounds = rounds.min(most as usize);
        if rounds == 0 {
            return 0;
        }
        let last_round = start + (rounds as u64 - 1) * period;
        if PROFILE && let Some(profiler) = &mut self.profiler {
            profiler.counted = last_round;
        }
        for (cycle, index) in (last_round..).zip(members.iter().map(|index| index % 4)) {
            self.positions[index] += rounds;
            self.ready[index] =
                cycle + u64::from(self.traces[index].codes[self.positions[index] - 1]);
            self.clock.issue(index, cycle);
            self.count::<PROFILE>(index, cycle);
        }
        rounds
    }
}
