//! Addition: order by magnitude, align, add, normalize, round.

use super::{Float, INFINITY, Limb, NAN, Number, SIGN, WORD, shift_sticky, shift_up};

impl<'w> Float<'w> {
    pub fn add(self, other: Float<'w>) -> Float<'w> {
        let exchange = (self.high << 1).below((other.high << 1) + self.low.below(other.low));
        let [large, small] = [(other, self), (self, other)].map(|(a, b)| Float {
            high: exchange.select(a.high, b.high),
            low: exchange.select(a.low, b.low),
        });
        let subtract = (large.high ^ small.high).sign();
        let stored = large.exponent();
        let tiny = stored.equals(0);
        let exponent = stored + tiny;

        let [small_low, small_high] = small.aligned(exponent).map(|limb| limb ^ subtract);
        // The leading bit goes one below the top, to leave room for a carry. The free bits at the
        // bottom take the one that completes a negation.
        let high = ((large.upper_fraction() | SIGN) >> 1) - (tiny << 14);
        let base = Number::unsigned(&[(large.low << 7) - subtract, high]);
        let sum = base.add(&Number::unsigned(&[small_low, small_high]), WORD);

        let spare = sum.top().greater(-1) + (sum.top().below(0x4000) & stored.greater(1));
        let [low, high] = shift_up([sum.low(), sum.top()], spare);
        let usual = [low, high, exponent - spare, large.high];
        let [low, high, exponent, sign] =
            (high.greater(-1)).if_any(usual, || after_cancellation(usual, subtract));

        let magnitude = Float::round(exponent, [low, high]);
        let result = magnitude.signed_as(sign);
        let [low, high] = stored.greater(253).if_any([result.low, result.high], || {
            let special = stored.equals(255);
            let nan = large.is_nan() | special & high.equals(0);
            let beyond = special | magnitude.high.above(INFINITY - 1);
            let high = beyond.select(sign & SIGN | INFINITY, result.high);
            [beyond.select(0, result.low), nan.select(NAN, high)]
        });
        Float { high, low }
    }

    /// The significand in the scale where that of `exponent` has its leading bit one below the top.
    fn aligned(self, exponent: Limb<'w>) -> [Limb<'w>; 2] {
        let own = self.exponent();
        let normal = own.truth();
        let word = [self.low << 8, self.upper_fraction() | normal << 15];
        shift_sticky(word, exponent - own + normal)
    }
}

/// Moves the leading bit to the top, or as far as the least exponent allows.
fn after_cancellation<'w>(usual: [Limb<'w>; 4], subtract: Limb<'w>) -> [Limb<'w>; 4] {
    let [low, high, exponent, sign] = usual;
    let empty = high.equals(0);
    let [low, high, exponent, sign] = empty.if_any(usual, || {
        let (zero, far) = ((low | high).equals(0), empty & exponent.greater(15));
        [
            far.select(0, low),
            far.select(low, high),
            zero.select(0, exponent - (far << 4)),
            zero.select(sign & !subtract, sign),
        ]
    });
    let count = high.spare_bits().min(exponent);
    let [low, high] = shift_up([low, high], count);
    [low, high, exponent - count, sign]
}
