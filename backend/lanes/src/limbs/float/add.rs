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
        let [large_high, small_high, distance, exponent, room] = large.unpack_with(small);

        let [low, high] =
            shift_sticky([small.low << 8, small_high], distance).map(|limb| limb ^ subtract);
        // The free bits at the bottom take the one that completes a negation.
        let base = Number::unsigned(&[(large.low << 7) - subtract, large_high]);
        let sum = base.add(&Number::unsigned(&[low, high]), WORD);

        let spare = room >> (sum.top() >> 14);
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

    /// The high limbs of both significands, the larger's with its leading bit one below the top to
    /// leave room for a carry; how far the smaller must move right; the larger's exponent; and how far
    /// the sum may move left without a look at that exponent.
    fn unpack_with(self, small: Float<'w>) -> [Limb<'w>; 5] {
        let (exponent, lesser) = (self.exponent(), small.exponent());
        let [large_high, small_high] = [
            (self.upper_fraction() | SIGN) >> 1,
            small.upper_fraction() | SIGN,
        ];
        let distance = exponent - lesser + 1;
        let usual = [
            large_high,
            small_high,
            distance,
            exponent,
            exponent.constant(2),
        ];
        (lesser >> 1).equals(0).if_any(usual, || {
            let [large_tiny, small_tiny] = [exponent, lesser].map(|stored| stored.equals(0));
            [
                large_high - (large_tiny << 14),
                small_high - (small_tiny << 15),
                distance + large_tiny - small_tiny,
                exponent + large_tiny,
                exponent.greater(1) << 1,
            ]
        })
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
