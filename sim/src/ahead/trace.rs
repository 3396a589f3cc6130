//! The timing of one thread's instructions that have run ahead.

use connex_isa::Event;

use crate::engine::code::Timing;
use crate::observe::profiler::RowId;
use crate::state::thread::Thread;

/// The most instructions that a thread runs ahead.
pub(crate) const LONGEST_TRACE: usize = 1 << 14;
/// Compiled code writes, and merging reads, a word of codes at a time.
const ROOM: usize = LONGEST_TRACE + 16;

/// A code below this is the cycles until the thread is ready again. The others have a [`Detail`].
pub(super) const ESCAPE: u8 = 0x80;
const SLOW: u8 = ESCAPE;
const STARTS_SHIFT: u8 = ESCAPE + 1;
const WAITS_FOR_SHIFT: u8 = ESCAPE + 2;
pub(super) const WAITS_FOR_TRANSFERS: u8 = ESCAPE + 3;
pub(super) const END: u8 = 0xFF;
/// A 1 in each of eight codes, and the bits that show whether any has a detail.
const EACH: u64 = u64::MAX / 0xFF;
const ESCAPES: u64 = ESCAPE as u64 * EACH;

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
    pub(super) issued: usize,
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

    pub fn is_drained(&self) -> bool {
        self.issued == self.length
    }

    /// The cycle in which the thread is ready after the instruction at `position` issues in `cycle`.
    pub(super) fn ready_after(&self, position: usize, thread: &mut Thread, cycle: u64) -> u64 {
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

    /// The codes of the eight instructions from `position`, the first lowest.
    #[inline(always)]
    pub(super) fn eight(&self, position: usize) -> u64 {
        u64::from_le_bytes(*self.codes[position..].first_chunk().expect("there is room"))
    }

    /// How many of them take at most `cycles`, before one does not.
    #[inline(always)]
    pub(super) fn quick_run(&self, position: usize, cycles: u64) -> usize {
        let codes = self.eight(position);
        let slow = (codes.wrapping_add((0x7F - cycles) * EACH) | codes) & ESCAPES;
        slow.trailing_zeros() as usize / 8
    }

    /// Where a thread gets to that issues the instruction at `position` in `cycle`, and each after it
    /// as soon as it is ready. It stops at `until`, or at a code that has any `barred` bit.
    #[inline(always)]
    pub(super) fn unhindered(
        &self,
        (mut position, mut cycle): (usize, u64),
        until: u64,
        barred: u8,
    ) -> (usize, u64) {
        const EACH_PAIR: u64 = u64::MAX / 0xFFFF;
        loop {
            let codes = self.eight(position);
            let pairs = codes.wrapping_add(codes >> 8) & (0xFF * EACH_PAIR);
            let after = cycle + (pairs.wrapping_mul(EACH_PAIR) >> 48);
            if codes & (u64::from(barred) * EACH) != 0 || after > until {
                break;
            }
            (position, cycle) = (position + 8, after);
        }
        while cycle < until && self.codes[position] & barred == 0 {
            (position, cycle) = (position + 1, cycle + u64::from(self.codes[position]));
        }
        (position, cycle)
    }
}
