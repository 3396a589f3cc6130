//! IEEE single precision in two limbs, rounding to nearest even.
//!
//! The straight path serves ordinary operands. Whatever is rare (subnormal numbers, infinities,
//! NaNs, deep cancellation) adjusts that path's values, in code that runs only if a cell needs it.

mod add;
mod convert;
mod product;

use connex_ir::FloatCondition;

use super::limb::Limb;
use super::number::{Number, Shape};

const SIGN: i32 = 0x8000;
/// The high limbs of infinity and of the canonical NaN.
const INFINITY: i32 = 0x7f80;
const NAN: i32 = 0x7fc0;

const WORD: Shape = Shape {
    limbs: 2,
    signed: false,
};

#[derive(Clone, Copy)]
pub struct Float<'w> {
    /// The sign, eight bits of exponent and seven of fraction.
    high: Limb<'w>,
    low: Limb<'w>,
}

impl<'w> From<&Number<'w>> for Float<'w> {
    fn from(bits: &Number<'w>) -> Float<'w> {
        let (low, high) = (bits.low(), bits.limb(1));
        Float { high, low }
    }
}

impl<'w> Float<'w> {
    pub fn bits(self) -> Number<'w> {
        Number::signed(&[self.low, self.high])
    }

    pub fn negated(self) -> Float<'w> {
        let high = self.high ^ SIGN;
        Float { high, ..self }
    }

    /// Biased, as it is stored.
    fn exponent(self) -> Limb<'w> {
        self.high << 1 >> 8
    }

    /// The high limb of the significand moved to the top of a word, without its leading bit.
    fn upper_fraction(self) -> Limb<'w> {
        self.high << 8 | self.low >> 8
    }

    /// Orders magnitudes coarsely: 0 only for zero, and above [`INFINITY`] only for a NaN.
    fn class(self) -> Limb<'w> {
        self.high & !SIGN | self.low.truth()
    }

    fn is_nan(self) -> Limb<'w> {
        self.class().above(INFINITY)
    }

    /// A number that is ordered as the float is, and the same for both zeros.
    fn rank(self) -> Number<'w> {
        let magnitude = Number::signed(&[self.low, self.high & !SIGN]);
        magnitude.with_sign(self.high.sign(), magnitude.shape())
    }

    pub fn compare(self, condition: FloatCondition, other: Float<'w>) -> Limb<'w> {
        let unordered = self.is_nan() | other.is_nan();
        let equal = || {
            let zeros = (self.class() | other.class()).equals(0);
            self.is_nan()
                .below(self.bits().equals(&other.bits()) | zeros)
        };
        match condition {
            FloatCondition::Eq => equal(),
            FloatCondition::Ne => equal().equals(0),
            FloatCondition::Lt => unordered.below(self.rank().less(&other.rank())),
            FloatCondition::Le => (unordered | other.rank().less(&self.rank())).equals(0),
            FloatCondition::Unordered => unordered,
        }
    }

    /// Rounds a significand whose leading bit is the top one of `[low, high]`, or which is subnormal.
    /// `exponent` is one less than the stored one, since that bit adds to it. The sign is left clear.
    fn round(exponent: Limb<'w>, [low, high]: [Limb<'w>; 2]) -> Float<'w> {
        let kept = high << 8 | low >> 8;
        let up = ((low & 0xff | kept & 1) + 0x7f) >> 8;
        let truncated = Number::unsigned(&[kept, (exponent << 7) + (high >> 8)]);
        Float::from(&truncated.add(&up.into(), WORD))
    }

    /// Gives a magnitude the sign that is the top bit of a limb.
    fn signed_as(self, sign: Limb<'w>) -> Float<'w> {
        let high = self.high | sign & SIGN;
        Float { high, ..self }
    }
}

/// Shifts a word right by a count that is not negative, leaving its lowest bit set if any one is lost.
fn shift_sticky<'w>([low, high]: [Limb<'w>; 2], count: Limb<'w>) -> [Limb<'w>; 2] {
    let far = count.greater(15);
    let (low, high) = (far.select(high | low.truth(), low), far.select(0, high));
    // Every count from 32 up, with its low bits all set, acts as 31.
    let bits = (count | (31 - count).sign()) & 15;
    let back = 16 - bits;
    [
        low >> bits | high << back | (low << back).truth(),
        high >> bits,
    ]
}

/// Shifts a word left by 0 to 16 bits.
fn shift_up<'w>(word: [Limb<'w>; 2], count: Limb<'w>) -> [Limb<'w>; 2] {
    let shifted = Number::unsigned(&word).funnel_left(count);
    [shifted.low(), shifted.top()]
}
