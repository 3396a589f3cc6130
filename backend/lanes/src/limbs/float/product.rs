//! Multiplication and division, which differ only in what they do with two significands.

use super::super::divide::rough_reciprocal;

use super::{Float, INFINITY, Limb, Number, SIGN, Shape, WORD, shift_sticky, shift_up};

/// Exponents beyond those of any finite result, which carry a special one to the rounding step.
const TO_ZERO: i32 = -1000;
const TO_INFINITY: i32 = 1000;
const TO_NAN: i32 = 2000;

impl<'w> Float<'w> {
    pub fn multiply(self, other: Float<'w>) -> Float<'w> {
        let ([a, b], exponent) = self.factors(other, false);
        let product = a.multiply(&b, Shape::unsigned(3));
        let word = [product.limb(1) | product.low().truth(), product.top()];
        Float::finish(self.high ^ other.high, exponent, word)
    }

    /// Long division in three digits. A digit is estimated from a reciprocal that errs low by less
    /// than one part in 1024, so the remainder stays below twice the divisor.
    pub fn divide(self, other: Float<'w>) -> Float<'w> {
        let ([mut remainder, divisor], exponent) = self.factors(other, true);
        let reciprocal = rough_reciprocal(divisor.shift_right(8).low());
        let [first, second, third] = [8, 9, 9].map(|bits| {
            let digit = remainder.shift_right(9).low().times_high(reciprocal) >> (14 - bits);
            let taken = divisor.multiply(&digit.into(), WORD);
            remainder = remainder
                .shift_left(bits as usize, WORD)
                .subtract(&taken, WORD);
            remainder.limbs[1] = remainder.limbs[1].between(0, 0x1ff);
            digit
        });
        let exact = remainder.folded().equals(0) | remainder.equals(&divisor);
        let last = (third + 1 - remainder.less(&divisor)) << 5 | exact ^ 1;
        let quotient = Number::unsigned(&[second << 14, (first << 7) + (second >> 2)]);
        let quotient = quotient.add(&last.into(), WORD);
        Float::finish(
            self.high ^ other.high,
            exponent,
            [quotient.low(), quotient.top()],
        )
    }

    /// Both significands, of 24 bits with the top one set, and the exponent for [`Float::finish`].
    fn factors(self, other: Float<'w>, divides: bool) -> ([Number<'w>; 2], Limb<'w>) {
        let combine = |a: Limb<'w>, b: Limb<'w>| if divides { a - b + 126 } else { a + b - 127 };
        let ([a_low, a_high, a], [b_low, b_high, b]) = (self.parts(), other.parts());
        let unusual = (a - 1).above(253) | (b - 1).above(253);
        let usual = [a_low, a_high, b_low, b_high, combine(a, b)];
        let [a_low, a_high, b_low, b_high, exponent] = unusual.if_any(usual, || {
            let [a_class, b_class] = [self.class(), other.class()];
            let subnormal = (a_class - 1).below(0x7f) | (b_class - 1).below(0x7f);
            let mut parts = subnormal.if_any(usual, || {
                let ([a_low, a_high, a], [b_low, b_high, b]) = (self.normal(), other.normal());
                [a_low, a_high, b_low, b_high, combine(a, b)]
            });
            let [shrinks, grows] = if divides {
                [INFINITY, 0]
            } else {
                [0, INFINITY]
            };
            let zero = a_class.equals(0) | b_class.equals(shrinks);
            let infinite = a_class.equals(INFINITY) | b_class.equals(grows);
            let nan = a_class.above(INFINITY) | b_class.above(INFINITY) | zero & infinite;
            parts[4] = nan.select(
                TO_NAN,
                infinite.select(TO_INFINITY, zero.select(TO_ZERO, parts[4])),
            );
            parts
        });
        let significands = [[a_low, a_high], [b_low, b_high]];
        (significands.map(|limbs| Number::unsigned(&limbs)), exponent)
    }

    /// The significand of a normal number, and its exponent.
    fn parts(self) -> [Limb<'w>; 3] {
        [self.low, self.high & 0x7f | 0x80, self.exponent()]
    }

    /// The same for a subnormal number too, whose exponent then falls below 1.
    fn normal(self) -> [Limb<'w>; 3] {
        let [low, high, exponent] = self.parts();
        let tiny = exponent.equals(0);
        let significand = Number::unsigned(&[low, high - (tiny << 7)]);
        let count = (significand.spare_bits() - 8) & 31;
        let moved = significand.shift_left_by(count, WORD);
        [
            moved.low(),
            moved.top() & 0x7f | 0x80,
            exponent + tiny - count,
        ]
    }

    /// Rounds a significand whose leading bit is one of the top two.
    fn finish(sign: Limb<'w>, exponent: Limb<'w>, word: [Limb<'w>; 2]) -> Float<'w> {
        let spare = word[1].greater(-1);
        let ([low, high], exponent) = (shift_up(word, spare), exponent - spare);
        let usual = [low, high, exponent, sign];
        let [low, high, exponent, sign] = exponent.above(253).if_any(usual, || {
            let deficit = -exponent & exponent.sign();
            let [low, high] = shift_sticky([low, high], deficit);
            let (beyond, nan) = (exponent.greater(253), exponent.greater(TO_INFINITY));
            [
                beyond.select(0, low),
                beyond.select(nan << 14 | SIGN, high),
                beyond.select(254, exponent + deficit),
                sign & (nan - 1),
            ]
        });
        Float::round(exponent, [low, high]).signed_as(sign)
    }
}
