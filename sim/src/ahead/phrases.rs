//! Issue orders that have been worked out before.
//!
//! Threads in loops keep meeting in the same few ways, which a host's branch predictor cannot learn.
//! A *phrase* is the next twenty or so issues. It depends only on when each thread is ready and on
//! its next few codes, so it is looked up by those.

use super::trace::ESCAPE;

/// A phrase issues nothing this many cycles after its start.
pub(super) const SPAN: u64 = 32;
/// How many of each thread's codes it may use.
const CODES: u8 = 7;
const MOST_GAPS: usize = 5;
const TABLE_BITS: u32 = 11;
/// What finding a phrase saves and what missing one costs. Asking whether to look earns 1.
const FOUND: i32 = 1;
const MISSED: i32 = 4;
const MOST_CREDIT: i32 = MISSED << TABLE_BITS;

/// For each turn, that thread's codes with its wait above them.
pub(super) type Key = [u64; 4];

/// A thread's part of a key, given eight codes and the cycles until it is ready.
#[inline(always)]
pub(super) fn part_of_key(codes: u64, wait: u64) -> u64 {
    let part = codes & (u64::MAX >> 8) | wait << 56;
    std::hint::select_unpredictable(wait < SPAN, part, u64::MAX)
}

/// Cycles in which nothing issues. Then the thread with this `turn` does, having `used` so many codes.
#[derive(Clone, Copy, Default)]
pub(super) struct Gap {
    pub cycles: [u8; 2],
    pub turn: u8,
    pub used: u8,
}

/// Its cycles count from its start. It fills one line of the host's cache.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub(super) struct Phrase {
    key: Key,
    /// For each turn, the instructions that issue and when the thread is ready after them.
    pub used: [u8; 4],
    pub ready: [u8; 4],
    /// The cycle after its last issue, and the turn that had it.
    pub cycles: u8,
    pub last: u8,
    /// Whether no phrase can follow, because an instruction with a detail does or a long wait.
    pub is_final: bool,
    gap_count: u8,
    gaps: [Gap; MOST_GAPS],
}

impl Phrase {
    #[inline(never)]
    fn work_out(key: Key) -> Self {
        let mut phrase = Self {
            key,
            ready: key.map(|part| (part >> 56) as u8),
            last: 3,
            ..Self::default()
        };
        loop {
            // The soonest thread, and among equals the one whose turn is next.
            let rank = |wait: u8| {
                let ready = phrase.ready[usize::from(phrase.last + 1 + wait) % 4];
                u16::from(ready.max(phrase.cycles)) << 2 | u16::from(wait)
            };
            let best = rank(0).min(rank(1)).min(rank(2).min(rank(3)));
            let (cycle, turn) = ((best >> 2) as u8, (phrase.last + 1 + best as u8 % 4) % 4);
            let used = phrase.used[usize::from(turn)];
            let code = (key[usize::from(turn)] >> (8 * used)) as u8;
            if u64::from(cycle) >= SPAN || used == CODES || code >= ESCAPE {
                phrase.is_final = phrase.cycles == 0 || used < CODES && code >= ESCAPE;
                return phrase;
            } else if cycle > phrase.cycles {
                let Some(gap) = phrase.gaps.get_mut(usize::from(phrase.gap_count)) else {
                    return phrase;
                };
                let cycles = [phrase.cycles, cycle];
                (*gap, phrase.gap_count) = (Gap { cycles, turn, used }, phrase.gap_count + 1);
            }
            phrase.used[usize::from(turn)] += 1;
            phrase.ready[usize::from(turn)] = cycle + code;
            (phrase.cycles, phrase.last) = (cycle + 1, turn);
        }
    }

    pub fn gaps(&self) -> &[Gap] {
        &self.gaps[..self.gap_count.into()]
    }
}

/// A direct-mapped cache. No key is all zeros, since no code is.
pub(super) struct Phrases {
    table: Box<[Phrase]>,
    /// It runs out where most phrases are new, and slowly comes back.
    credit: i32,
}

impl Phrases {
    pub fn new() -> Self {
        Self {
            // SAFETY: a phrase holds only integers and a flag, for which zero is valid.
            table: unsafe { Box::new_zeroed_slice(1 << TABLE_BITS).assume_init() },
            credit: MOST_CREDIT,
        }
    }

    #[inline(always)]
    pub fn is_worth_asking(&mut self) -> bool {
        self.credit = MOST_CREDIT.min(self.credit + 1);
        self.credit > 0
    }

    #[inline(always)]
    pub fn find(&mut self, key: Key) -> &Phrase {
        const ODD: Key = [
            0x9E37_79B9_7F4A_7C15,
            0xBF58_476D_1CE4_E5B9,
            0x94D0_49BB_1331_11EB,
            0xD6E8_FEB8_6659_FD93,
        ];
        let mixed = |turn: usize| (key[turn] ^ key[turn] >> 29).wrapping_mul(ODD[turn]);
        let hash = mixed(0) ^ mixed(1) ^ (mixed(2) ^ mixed(3));
        let phrase = &mut self.table[(hash >> (64 - TABLE_BITS)) as usize];
        if (0..4).fold(0, |unlike, turn| unlike | phrase.key[turn] ^ key[turn]) == 0 {
            self.credit += FOUND;
        } else {
            *phrase = Phrase::work_out(key);
            self.credit -= MISSED;
        }
        phrase
    }
}
