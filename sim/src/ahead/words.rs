//! Granules that threads contend for, taken a word at a time.
//!
//! A lock often lies beside a table that is only read, and a job's record beside its thread's stack
//! frames. So such a granule is *split*: nobody has a right to it, and each access looks at the stamps
//! of its own word. Only the words that have had a conflict wait their turn.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::rights::Conflict;
use crate::fault::Access;
use crate::state::memory::GRANULE_BITS;
use crate::state::thread::MOST_THREADS;

const WORDS: usize = (1 << GRANULE_BITS) / 4;

#[derive(Clone, Copy, Default)]
struct Word {
    /// For each thread, the last bursts that loaded it and that stored to it.
    stamps: [[u32; 2]; MOST_THREADS],
    is_contended: bool,
}

#[derive(Default)]
pub(super) struct Words {
    words: Vec<Word>,
    /// Where each granule's words begin.
    firsts: FxHashMap<usize, usize>,
    /// How many have turned out to be contended.
    pub contended: usize,
}

impl Words {
    #[inline(always)]
    fn word(&mut self, address: usize) -> &mut Word {
        let granule = address >> GRANULE_BITS;
        let first = self.firsts.get(&granule).copied();
        let first = first.unwrap_or_else(|| self.split(granule));
        &mut self.words[first + address / 4 % WORDS]
    }

    #[cold]
    fn split(&mut self, granule: usize) -> usize {
        let first = self.words.len();
        self.words.resize(first + WORDS, Word::default());
        self.firsts.insert(granule, first);
        first
    }

    /// Stamps an access in a `burst` of `thread`, unless it must wait its turn. `is_pending` says of
    /// another thread and a burst whether that has yet to issue.
    #[inline]
    pub fn stamp(
        &mut self,
        (address, access): (usize, Access),
        (thread, burst): (usize, u32),
        is_pending: impl Fn(usize, u32) -> bool,
    ) -> bool {
        let word = self.word(address);
        let is_free = !word.is_contended && !word.is_in_use(access, is_pending);
        if is_free {
            word.stamps[thread][usize::from(access == Access::Store)] = burst;
        }
        is_free
    }

    /// Before an access in issue order to some `bytes` of one granule.
    #[inline]
    pub fn claim(
        &mut self,
        bytes: Range<usize>,
        access: Access,
        is_pending: impl Fn(usize, u32) -> bool,
    ) -> Result<(), Conflict> {
        let mut outcome = Ok(());
        for address in (bytes.start & !3..bytes.end).step_by(4) {
            let word = self.word(address);
            if !word.is_contended && word.is_in_use(access, &is_pending) {
                word.is_contended = true;
                self.contended += 1;
                outcome = Err(Conflict);
            }
        }
        outcome
    }
}

impl Word {
    #[inline]
    fn is_in_use(&self, access: Access, is_pending: impl Fn(usize, u32) -> bool) -> bool {
        let mut stamps = self.stamps.iter().enumerate();
        stamps.any(|(thread, &[loaded, stored])| {
            is_pending(thread, stored) || access == Access::Store && is_pending(thread, loaded)
        })
    }
}
