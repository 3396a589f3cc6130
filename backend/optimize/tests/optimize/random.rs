//! Seeded choices of numbers and operations.

use connex_ir::{Binary, Condition, Unary};

pub struct Random(pub u64);

impl Random {
    pub fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    pub fn below(&mut self, count: usize) -> usize {
        (self.bits() % count as u64) as usize
    }

    pub fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.below(items.len())]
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
}

pub const BINARIES: [Binary; 20] = {
    use Binary::*;
    [
        Add,
        Sub,
        Mul,
        And,
        Or,
        Xor,
        Shl,
        Shr,
        ShrUnsigned,
        MulHigh,
        MulHighUnsigned,
        Div,
        DivUnsigned,
        Rem,
        RemUnsigned,
        RotateRight,
        Min,
        MinUnsigned,
        Max,
        MaxUnsigned,
    ]
};
pub const UNARIES: [Unary; 9] = {
    use Unary::*;
    [
        Neg,
        Not,
        Abs,
        Extend8,
        Extend16,
        LeadingZeros,
        TrailingZeros,
        CountOnes,
        SwapBytes,
    ]
};
pub const CONDITIONS: [Condition; 6] = {
    use Condition::*;
    [Eq, Ne, Lt, Le, LtUnsigned, LeUnsigned]
};
