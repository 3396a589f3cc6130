//! Seeded choices for generators of test programs, so that a program can be made again from its number.

use std::ops::Range;

/// SplitMix64, from any seed.
pub struct Random(pub u64);

impl Random {
    /// The seeds that a test is to try: those of `SEEDS=FIRST..END` in the environment, or its usual ones.
    pub fn seeds(usual: Range<u64>) -> Range<u64> {
        let Ok(asked) = std::env::var("SEEDS") else {
            return usual;
        };
        let range = |(first, end): (&str, &str)| Some(first.parse().ok()?..end.parse().ok()?);
        let seeds = asked.split_once("..").and_then(range);
        seeds.expect("`SEEDS` is a range such as `0..1000`")
    }

    pub fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    pub fn below(&mut self, count: usize) -> usize {
        (self.bits() % count as u64) as usize
    }

    /// Either bound may come.
    pub fn between(&mut self, low: i64, high: i64) -> i64 {
        low + self.below(high.abs_diff(low) as usize + 1) as i64
    }

    /// True this many times in a hundred.
    pub fn chance(&mut self, percent: i64) -> bool {
        self.between(0, 99) < percent
    }

    pub fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())].clone()
    }

    /// Mostly small, or next to a power of two.
    pub fn number(&mut self) -> i64 {
        let power = 1i64 << self.pick(&[1, 2, 3, 4, 7, 8, 15, 16, 24, 31, 32, 63]);
        match self.below(8) {
            0..=3 => self.below(12) as i64 - 3,
            4 => power,
            5 => power.wrapping_sub(1),
            6 => power.wrapping_neg(),
            _ => self.bits() as i64 >> self.below(64),
        }
    }

    /// Bits that favour the edges of every width.
    pub fn edgy(&mut self) -> u64 {
        let power = 1u64 << self.pick(&[0, 1, 3, 7, 8, 14, 15, 16, 17, 23, 31, 32, 47, 48, 63]);
        let magnitude = match self.below(5) {
            0 => power.wrapping_add(self.below(3) as u64).wrapping_sub(1),
            1 => self.below(20) as u64,
            2 => self.bits() & (power - 1),
            3 => self.bits() << self.below(64),
            _ => self.bits(),
        };
        if self.below(4) == 0 {
            magnitude.wrapping_neg()
        } else {
            magnitude
        }
    }
}
