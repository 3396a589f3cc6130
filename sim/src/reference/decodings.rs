//! The words that the reference has decoded lately. A traced loop brings it the same ones again.

use connex_isa::{Decoded, INSTRUCTION_BYTES, Machine};

const ENTRIES: usize = 256;

/// A direct-mapped cache. An entry is found by its word as well as its address, so none goes stale.
pub(crate) struct Decodings(Vec<Option<(u32, u32, Decoded)>>);

impl Decodings {
    pub fn new() -> Self {
        Self(vec![None; ENTRIES])
    }

    pub fn decode(&mut self, machine: &Machine, word: u32, address: u32) -> Option<&Decoded> {
        let entry = &mut self.0[(address / INSTRUCTION_BYTES) as usize % ENTRIES];
        if !matches!(*entry, Some((known, at, _)) if (known, at) == (word, address)) {
            *entry = Some((word, address, machine.decode(word, address)?));
        }
        entry.as_ref().map(|(.., decoded)| decoded)
    }
}
