//! Division of numbers: by the array's divider where they fit it, by multiplying where the divisor
//! is a constant, and otherwise a bit at a time.

use connex_ir::Binary;

use super::number::{Limbs, Number, Shape};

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
    let [quotient, remainder] = magnitudes(&a.magnitude(), &b.magnitude());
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

fn magnitudes<'w>(a: &Number<'w>, b: &Number<'w>) -> [Number<'w>; 2] {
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
    let both = large.if_any(usual, || bit_by_bit(a, b));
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

/// The limbs of the quotient, shaped as `a`, then those of the remainder, shaped as `b`.
fn bit_by_bit<'w>(a: &Number<'w>, b: &Number<'w>) -> Limbs<'w> {
    let split = a.limbs.len();
    let rest = Shape::unsigned(b.signed_shape().limbs.min(split));
    let whole = Shape::unsigned(split + rest.limbs);
    let state = a
        .low()
        .writer
        .repeat(16 * split as u32, &a.fit(whole).limbs, |state| {
            let mut state = Number::unsigned(state)
                .shift_left(1, whole)
                .limbs
                .into_vec();
            let remainder = Number::unsigned(&state.split_off(split));
            let short = remainder.less(b);
            state[0] = state[0] | short ^ 1;
            state.extend(
                Number::select(short, &remainder, &remainder.subtract(b, rest), rest).limbs,
            );
            state
        });
    let mut limbs = Limbs::from(&state[..split]);
    limbs.extend(Number::unsigned(&state[split..]).fit(b.shape()).limbs);
    limbs
}
