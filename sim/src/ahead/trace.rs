//! The timing of instructions that have run ahead, and the merging of several threads' timing into
//! issue order.

use std::ops::Range;

use connex_isa::Event;

use crate::engine::code::Timing;
use crate::profile::{Profiler, RowId};
use crate::schedule::Clock;
use crate::thread::{STOPPED, Thread};

/// The most instructions that a thread runs ahead.
pub(crate) const LONGEST_TRACE: usize = 1 << 14;
/// Compiled code writes, and merging reads, a word of codes at a time.
const ROOM: usize = LONGEST_TRACE + 16;

/// A code below this is the cycles until the thread is ready again. The others have a [`Detail`].
const ESCAPE: u8 = 0x80;
const SLOW: u8 = ESCAPE;
const STARTS_SHIFT: u8 = ESCAPE + 1;
const WAITS_FOR_SHIFT: u8 = ESCAPE + 2;
const WAITS_FOR_TRANSFERS: u8 = ESCAPE + 3;
const END: u8 = 0xFF;

/// An instruction's latency, the refill after it, and the duration of the shift that it starts.
pub(crate) type Detail = [u32; 3];

/// One thread's instructions that have run but not yet issued, by their position in each array.
#[repr(C)]
pub(crate) struct Trace {
    pub codes: [u8; ROOM],
    pub details: [Detail; ROOM],
    /// Filled only while there is a profile.
    pub rows: [RowId; ROOM],
    pub length: usize,
    /// How many have issued.
    issued: usize,
}

impl Trace {
    pub fn new() -> Box<Self> {
        // SAFETY: it holds only integers. Untouched zeroed pages cost nothing.
        let mut trace: Box<Self> = unsafe { Box::new_zeroed().assume_init() };
        trace.close();
        trace
    }

    /// The code of an instruction, and whether it needs its detail.
    #[inline(always)]
    pub fn code(timing: Timing, [latency, refill, shift]: Detail) -> (u8, bool) {
        match timing {
            // A shift that ends before the thread is ready can affect nothing.
            Timing::StartsShift if shift > latency => (STARTS_SHIFT, true),
            Timing::Waits(Event::Shift) => (WAITS_FOR_SHIFT, true),
            Timing::Waits(Event::Transfers) => (WAITS_FOR_TRANSFERS, true),
            _ if latency + refill >= ESCAPE.into() => (SLOW, true),
            _ => ((latency + refill) as u8, false),
        }
    }

    #[inline(always)]
    pub fn push(&mut self, timing: Timing, detail: Detail, row: RowId) {
        let (code, detailed) = Self::code(timing, detail);
        (self.codes[self.length], self.rows[self.length]) = (code, row);
        if detailed {
            self.details[self.length] = detail;
        }
        self.length += 1;
    }

    pub fn clear(&mut self) {
        (self.length, self.issued) = (0, 0);
        self.close();
    }

    /// Ends a run of pushes.
    pub fn close(&mut self) {
        self.codes[self.length] = END;
    }

    pub fn remaining(&self) -> usize {
        self.length - self.issued
    }

    pub fn is_drained(&self) -> bool {
        self.issued == self.length
    }

    /// The cycle in which the thread is ready after the instruction at `position` issues in `cycle`.
    fn ready_after(&self, position: usize, thread: &mut Thread, cycle: u64) -> u64 {
        let [latency, refill, shift] = self.details[position].map(u64::from);
        refill
            + match self.codes[position] {
                WAITS_FOR_SHIFT => thread.wait(Event::Shift, cycle + latency),
                WAITS_FOR_TRANSFERS => thread.wait(Event::Transfers, cycle + latency),
                STARTS_SHIFT => {
                    thread.shift_ends = cycle + shift;
                    cycle + latency
                }
                _ => cycle + latency,
            }
    }

    /// How many of the eight instructions from `position` take at most `cycles`, before one does not.
    #[inline(always)]
    fn quick_run(&self, position: usize, cycles: u64) -> usize {
        const EACH: u64 = u64::MAX / 0xFF;
        let codes =
            u64::from_le_bytes(*self.codes[position..].first_chunk().expect("there is room"));
        let slow =
            (codes.wrapping_add((0x7F - cycles) * EACH) | codes) & (u64::from(ESCAPE) * EACH);
        slow.trailing_zeros() as usize / 8
    }
}

/// Why merging stopped.
pub(super) enum Merged {
    /// This thread issues next, in this cycle, and has nothing left in its trace.
    Drained(usize, u64),
    Held,
    Horizon,
}

/// Issues traced instructions in order, before `horizon`.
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
            if !self.take_turns::<PROFILE>(patience)
                && let Some(merged) = self.issue_one::<PROFILE>()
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

    /// Goes round the threads so many times. Gives false if it stopped sooner, at the horizon or an
    /// instruction with a detail.
    #[inline(always)]
    fn take_turns<const PROFILE: bool>(&mut self, rounds: usize) -> bool {
        let order: [usize; 4] = std::array::from_fn(|turn| (self.clock.last + 1 + turn) % 4);
        let mut ready = order.map(|index| self.ready[index]);
        let mut codes =
            order.map(|index| self.traces[index].codes[self.positions[index]..].as_ptr());
        let soonest = |[a, b, c, d]: [u64; 4]| a.min(b).min(c.min(d));
        let (mut next, mut last, horizon) = (self.clock.next, 3, self.horizon);
        let mut cycle = next.max(soonest(ready));
        // The clock may have moved on through cycles that are not counted yet.
        if PROFILE && let Some(profiler) = &self.profiler {
            next = profiler.counted.min(next);
        }
        let finished = 'rounds: {
            // Unrolled, every thread's state is in host registers.
            macro_rules! turns {
                ($($turn:literal)*) => {$(
                    if ready[$turn] <= cycle {
                        // SAFETY: no turn goes past a code with a detail, and one ends every trace.
                        let code = unsafe { *codes[$turn] };
                        if code >= ESCAPE || cycle >= horizon {
                            break 'rounds false;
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
            true
        };
        self.clock = Clock {
            next: next.max(self.clock.next),
            last: order[last],
        };
        for (turn, index) in order.into_iter().enumerate() {
            self.move_on::<PROFILE>(index, codes[turn], ready[turn]);
        }
        if PROFILE {
            self.count_stalls(0, next..next);
        }
        finished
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
    fn issue_one<const PROFILE: bool>(&mut self) -> Option<Merged> {
        let (index, cycle) = self.clock.choose_by(4, |index| self.ready[index % 4]);
        let index = index % 4;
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
