//! Merging several threads' traces into issue order.
//!
//! `take_turns` and `issue_one` can merge anything. The other ways are quicker where they apply:
//! `apart` for one or two threads, `rotate` while none misses its turn, and `recite` in loops.

use std::hint::select_unpredictable;
use std::ops::Range;

use super::phrases::{Phrases, SPAN, part_of_key};
use super::trace::{END, ESCAPE, Trace, WAITS_FOR_TRANSFERS};
use crate::observe::profiler::Profiler;
use crate::schedule::Clock;
use crate::state::thread::{STOPPED, Thread};

/// A thread counts as asleep if it is not ready within this many cycles of the first that is.
const ASLEEP: u64 = 12;
/// The most cycles that two threads go apart at a time. One of them may have to go over them twice.
const LONGEST_DUET: u64 = 1024;

/// Phrases seldom repeat until a merge has gone on for this many cycles.
const SETTLED: u64 = 400;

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
    (traces, phrases): (&mut [Box<Trace>; 4], &mut Phrases),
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
        Some(_) => merger.run::<true>(phrases),
        None => merger.run::<false>(phrases),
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

struct Merger<'a> {
    traces: [&'a Trace; 4],
    positions: [usize; 4],
    ready: [u64; 4],
    threads: &'a mut [Thread],
    clock: Clock,
    horizon: u64,
    profiler: Option<&'a mut Profiler>,
}

#[inline(always)]
fn soonest([a, b, c, d]: [u64; 4]) -> u64 {
    a.min(b).min(c.min(d))
}

impl Merger<'_> {
    #[inline(always)]
    fn run<const PROFILE: bool>(&mut self, phrases: &mut Phrases) -> Merged {
        // Most merges end within a few instructions, at a thread that waits its turn.
        for _ in 0..4 {
            let rank = |index: usize| {
                let turn = index.wrapping_sub(self.clock.last + 1) % 4;
                self.ready[index].max(self.clock.next).min(STOPPED / 4) * 4 + turn as u64
            };
            let best = soonest(std::array::from_fn(rank));
            let index = (self.clock.last + 1 + best as usize % 4) % 4;
            if let Some(merged) = self.issue_one::<PROFILE>(index, best / 4) {
                return merged;
            }
        }
        let (mut patience, start) = (4, self.clock.next);
        loop {
            let awake_by = (self.clock.next.max(soonest(self.ready))).saturating_add(ASLEEP);
            let awake = self.ready.iter().filter(|&&ready| ready <= awake_by);
            let is_steady = match awake.count() {
                count if count <= 2 - usize::from(PROFILE) => self.apart::<PROFILE>() >= 16,
                _ => self.rotate::<PROFILE>() >= 8,
            };
            // Where the order is irregular, looking for a steady one wastes time.
            patience = if is_steady { 2 } else { 128.min(2 * patience) };
            let recites =
                !is_steady && self.clock.next > start + SETTLED && phrases.is_worth_asking();
            if recites {
                self.recite::<PROFILE>(phrases, patience);
            }
            if let Some((index, cycle)) =
                self.take_turns::<PROFILE>(if recites { 1 } else { patience })
                && let Some(merged) = self.issue_one::<PROFILE>(index % 4, cycle)
            {
                return merged;
            }
        }
    }

    /// Issues the instructions of the one or two threads that are awake, while they cannot want the
    /// same cycle. Two cannot if one has the even cycles, the other the odd ones, and all their
    /// instructions take an even number. Gives how many.
    #[inline(always)]
    fn apart<const PROFILE: bool>(&mut self) -> usize {
        // Each key has a ready cycle above the thread's number.
        let [a, b, c, d] =
            std::array::from_fn(|index| self.ready[index].min(STOPPED / 4) * 4 + index as u64);
        let (low, high) = ([a.min(b), c.min(d)], [a.max(b), c.max(d)]);
        let middle = [low[0].max(low[1]), high[0].min(high[1])];
        let keys = [
            low[0].min(low[1]),
            middle[0].min(middle[1]),
            middle[0].max(middle[1]),
        ];
        let [first, second, _] = keys.map(|key| key as usize % 4);
        let [start, other_start, third] = keys.map(|key| (key / 4).max(self.clock.next));
        let own = (self.positions[first], start);
        let others = (self.positions[second], other_start);
        if other_start.min(self.horizon) > start + ASLEEP {
            let reached = self.traces[first].unhindered(own, other_start.min(self.horizon), ESCAPE);
            if PROFILE {
                self.count_solo(first, own, reached.0);
            }
            return self.skip_to(first, reached);
        }
        let until = third.min(self.horizon).min(start + LONGEST_DUET);
        if PROFILE || (start ^ other_start) & 1 == 0 || until <= other_start + ASLEEP {
            return 0;
        }
        let mut reached = self.traces[first].unhindered(own, until, ESCAPE | 1);
        let until = until.min(reached.1);
        let other_reached = self.traces[second].unhindered(others, until, ESCAPE | 1);
        if other_reached.1 < until {
            reached = self.traces[first].unhindered(own, other_reached.1, ESCAPE | 1);
        }
        self.skip_to(first, reached) + self.skip_to(second, other_reached)
    }

    /// Issues a thread's plain instructions before `position`, after which it is `ready`. Gives how
    /// many.
    #[inline(always)]
    fn skip_to(&mut self, index: usize, (position, ready): (usize, u64)) -> usize {
        let count = position - std::mem::replace(&mut self.positions[index], position);
        if count > 0 {
            self.ready[index] = ready;
            let issued = ready - u64::from(self.traces[index].codes[position - 1]);
            if issued >= self.clock.next {
                self.clock.issue(index, issued);
            }
        }
        count
    }

    /// Counts the stalls of a thread that issues alone from a position and cycle up to `end`.
    #[inline(always)]
    fn count_solo(&mut self, index: usize, (position, mut cycle): (usize, u64), end: usize) {
        let trace = self.traces[index];
        if let Some(profiler) = self.profiler.as_mut().filter(|_| position < end) {
            profiler.stall_until(index, cycle);
            for (&row, &code) in trace.rows[position..end - 1]
                .iter()
                .zip(&trace.codes[position..])
            {
                profiler.count_gap(row, code.into());
                cycle += u64::from(code);
            }
            profiler.counted = cycle;
            profiler.issue(trace.rows[end - 1], &self.threads[index], cycle);
        }
    }

    /// The threads in the order of their turns.
    #[inline(always)]
    fn order(&self) -> [usize; 4] {
        std::array::from_fn(|turn| (self.clock.last + 1 + turn) % 4)
    }

    /// Issues at most so many phrases.
    #[inline(always)]
    fn recite<const PROFILE: bool>(&mut self, phrases: &mut Phrases, count: usize) {
        for _ in 0..count {
            let (start, order) = (self.clock.next, self.order());
            if start + SPAN > self.horizon {
                return;
            }
            let positions = order.map(|index| self.positions[index]);
            let phrase = phrases.find(std::array::from_fn(|turn| {
                let codes = self.traces[order[turn]].eight(positions[turn]);
                part_of_key(codes, self.ready[order[turn]].saturating_sub(start))
            }));
            for gap in phrase.gaps().iter().filter(|_| PROFILE) {
                let [from, to] = gap.cycles.map(|cycle| start + u64::from(cycle));
                let turn = usize::from(gap.turn % 4);
                self.move_on::<true>(order[turn], positions[turn] + usize::from(gap.used), to);
                self.count_stalls(order[turn], from..to);
            }
            for (turn, index) in order.into_iter().enumerate() {
                let (used, ready) = (phrase.used[turn], start + u64::from(phrase.ready[turn]));
                let ready = select_unpredictable(used > 0, ready, self.ready[index]);
                self.move_on::<PROFILE>(index, positions[turn] + usize::from(used), ready);
            }
            self.clock = Clock {
                next: start + u64::from(phrase.cycles),
                last: (self.clock.last + 1 + usize::from(phrase.last)) % 4,
            };
            if PROFILE {
                self.count_stalls(0, self.clock.next..self.clock.next);
            }
            if phrase.is_final {
                return;
            }
        }
    }

    /// Goes round the threads so many times. If it stops sooner, at the horizon or an instruction
    /// with a detail, it gives the thread that issues next and its cycle.
    #[inline(always)]
    fn take_turns<const PROFILE: bool>(&mut self, rounds: usize) -> Option<(usize, u64)> {
        let order = self.order();
        let mut ready = order.map(|index| self.ready[index]);
        let firsts = order.map(|index| self.traces[index].codes.as_ptr());
        let mut codes: [_; 4] =
            std::array::from_fn(|turn| firsts[turn].wrapping_add(self.positions[order[turn]]));
        let position = |turn: usize, code: *const u8| code.addr() - firsts[turn].addr();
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
                            self.move_on::<true>(order[$turn], position($turn, codes[$turn]), ready[$turn]);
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
        self.clock = Clock {
            next: next.max(self.clock.next),
            last: order[last],
        };
        for (turn, index) in order.into_iter().enumerate() {
            self.move_on::<PROFILE>(index, position(turn, codes[turn]), ready[turn]);
        }
        if PROFILE {
            self.count_stalls(0, next..next);
        }
        stopped
    }

    /// Records that a thread has issued the plain instructions before `position`, and is then `ready`.
    #[inline(always)]
    fn move_on<const PROFILE: bool>(&mut self, index: usize, position: usize, ready: u64) {
        let trace = self.traces[index];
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
