//! Division of numbers: by the array's divider where they fit it, by multiplying where the divisor
//! is a constant, and otherwise by multiplying repeatedly with a rough reciprocal.

use connex_ir::Binary;

use super::limb::Limb;
use super::number::{Limbs, Number, Shape};

/// The bits of a quotient that a [`rough_reciprocal`] is sure to get right.
const DIGIT: u32 = 12;

/// The quotient, rounded toward zero, and the remainder. Dead code removal drops the unused one.
pub fn divide<'w>(a: &Number<'w>, b: &Number<'w>) -> [Number<'w>; 2] {
    let constant = b.value().filter(|&divisor| divisor > 0);
    if let Some(divisor) = constant.filter(|divisor| divisor.is_power_of_two()) {
        return by_power_of_two(a, divisor);
    }
    let multiplies = constant.is_some() && !a.signed;
    if !multiplies && a.signed_shape().limbs == 1 && b.signed_shape().limbs == 1 {
        let (a, b) = (a.low(), b.low());
        let quotient = a.binary(Binary::Div, b);
        // The minimum divided by −1 is positive, and needs the second limb to say so.
        let sign = (quotient & (a ^ b)).sign();
        let remainder = a.binary(Binary::Rem, b);
        return [
            Number::signed(&[quotient, sign]),
            Number::signed(&[remainder]),
        ];
    }
    let [quotient, remainder] = magnitudes(&a.magnitude(), b);
    if !a.signed && !b.signed {
        return [quotient, remainder];
    }
    [(quotient, a.sign() ^ b.sign()), (remainder, a.sign())]
        .map(|(number, sign)| number.with_sign(sign, number.signed_shape()))
}

fn by_power_of_two<'w>(a: &Number<'w>, divisor: u128) -> [Number<'w>; 2] {
    let (sign, below) = (a.sign(), Number::constant(a.low().writer, divisor - 1));
    let (bias, shape) = (below.map(|limb| limb & sign), a.common(&below));
    let biased = a.add(&bias, shape);
    let kept = shape.with(|index| biased.limb(index) & below.limb(index));
    let quotient = biased.shift_right(divisor.trailing_zeros() as usize);
    [quotient, kept.subtract(&bias, shape)]
}

/// Divides a number that is not negative by the magnitude of another.
fn magnitudes<'w>(a: &Number<'w>, divisor: &Number<'w>) -> [Number<'w>; 2] {
    let b = &divisor.magnitude();
    if let Some(both) = b.value().and_then(|divisor| by_halves(a, b, divisor)) {
        return both;
    }
    if let Some((factor, count)) = b.value().and_then(|divisor| reciprocal(divisor, a.most())) {
        let factor = Number::constant(a.low().writer, factor);
        let whole = Shape::unsigned(a.limbs.len() + factor.limbs.len());
        let quotient = a.multiply(&factor, whole).shift_right(count);
        let remainder = a.subtract(&quotient.multiply(b, b.shape()), b.shape());
        return [quotient, remainder];
    }
    let split = a.limbs.len();
    if split == 1 && b.limbs.len() == 1 {
        return [Binary::DivUnsigned, Binary::RemUnsigned]
            .map(|op| a.low().binary(op, b.low()).into());
    }
    // Wide variables mostly hold small values.
    let beyond = |number: &Number<'w>| {
        number.limbs[1..]
            .iter()
            .fold(number.low() >> 15, |all, &limb| all | limb)
    };
    let large = (beyond(a) | beyond(b)).truth();
    let small = |op, shape| {
        Number::from(a.low().binary(op, b.low() | large))
            .fit(shape)
            .limbs
    };
    let mut usual = small(Binary::Div, a.shape());
    usual.extend(small(Binary::Rem, b.shape()));
    // What follows from a divisor that all cells share can leave the loop, but not from a rare path.
    let is_shared = divisor.limbs.iter().all(|limb| limb.is_shared());
    let early = is_shared.then(|| Inverse::of(b));
    let both = large.if_any(usual, || {
        early.unwrap_or_else(|| Inverse::of(b)).divide(a, b)
    });
    [&both[..split], &both[split..]].map(Number::unsigned)
}

/// A factor and a shift that divide every number up to `most` by `divisor`.
fn reciprocal(divisor: u128, most: u128) -> Option<(u128, usize)> {
    (16..127).filter(|_| divisor > 0).find_map(|count| {
        let factor = (1u128 << count).div_ceil(divisor);
        let error = (factor * divisor - (1 << count)).checked_mul(most)?;
        (error >> count == 0).then_some((factor, count))
    })
}

/// Short division of a number that is a few bits too wide for a limb, by a small constant.
fn by_halves<'w>(a: &Number<'w>, b: &Number<'w>, divisor: u128) -> Option<[Number<'w>; 2]> {
    let extra = (128 - a.most().leading_zeros()).checked_sub(15)? as usize;
    if a.limbs.len() != 2 || !(1..=0x8000 >> extra.min(16)).contains(&divisor) {
        return None;
    }
    let [upper, rest] = magnitudes(&a.shift_right(extra).low().between(0, 0x7fff).into(), b);
    let rest = rest.low().between(0, divisor as i64 - 1) << extra as i32;
    let [lower, remainder] = magnitudes(&(rest | a.low() & ((1 << extra) - 1)).into(), b);
    let mut quotient = upper.shift_left(extra, a.shape());
    quotient.limbs[0] = quotient.low() | lower.low();
    Some([quotient, remainder])
}

/// Just under 2³¹ over a limb whose top bit is set, and over the next number too: seven bits from
/// the divider, which one step of Newton's method takes past [`DIGIT`].
pub fn rough_reciprocal(limb: Limb) -> Limb {
    let estimate = limb.constant(0x7fff).binary(Binary::Div, (limb >> 8) + 1) << 8;
    let error = 0x7ffe - estimate.times_high(limb);
    estimate + estimate.times_high(error << 1)
}

/// A factor and a shift that take a number to just under its quotient by a divisor.
struct Inverse<'w> {
    factor: Limb<'w>,
    /// Beyond the limb that the factor adds.
    count: Limb<'w>,
}

impl<'w> Inverse<'w> {
    fn of(b: &Number<'w>) -> Inverse<'w> {
        let (spare, last) = (b.spare_bits(), 16 * b.limbs.len() as i32 - 1);
        let spare = spare.between(0, last.into());
        Inverse {
            factor: rough_reciprocal(b.shift_left_by(spare, b.shape()).top()),
            count: last - spare,
        }
    }

    /// The limbs of the quotient, shaped as `a`, then those of the remainder, shaped as `b`. Each
    /// round finds a digit more of the quotient, and in the end it is at most one short.
    fn divide(self, a: &Number<'w>, b: &Number<'w>) -> Limbs<'w> {
        let (shape, writer) = (a.shape(), self.factor.writer);
        let (mut quotient, mut rest) = (Number::constant(writer, 0), a.clone());
        for _ in 0..(128 - a.most().leading_zeros()).div_ceil(DIGIT) {
            let product = rest.multiply(&self.factor.into(), Shape::unsigned(shape.limbs + 1));
            let part = product.shift_right(16).shift_right_by(self.count);
            rest = rest.subtract(&part.multiply(b, shape), shape);
            quotient = quotient.add(&part, shape);
        }
        let exact = rest.less(b);
        let mut limbs = quotient.add(&(exact ^ 1).into(), shape).limbs;
        limbs.extend(Number::select(exact, &rest, &rest.subtract(b, shape), b.shape()).limbs);
        limbs
    }
}
