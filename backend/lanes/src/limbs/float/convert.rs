//! Conversions between floats and integers.

use super::{Float, Number, SIGN, Shape};

impl<'w> Float<'w> {
    pub fn nearest(number: &Number<'w>) -> Float<'w> {
        let magnitude = number.magnitude();
        let spare = magnitude.spare_bits();
        let mut limbs = magnitude.shift_left_by(spare, magnitude.shape()).limbs;
        let zero = spare.constant(0);
        let exponent = (125 + 16 * limbs.len() as i32) - spare;
        let [high, low] = [(); 2].map(|()| limbs.pop().unwrap_or(zero));
        let lost = limbs.into_iter().fold(zero, |all, limb| all | limb);
        let rounded = Float::round(exponent & high.sign(), [low | lost.truth(), high]);
        rounded.signed_as(if number.signed { number.top() } else { zero })
    }

    /// Toward zero, saturating; a NaN gives 0.
    pub fn truncated(self, shape: Shape) -> Number<'w> {
        let (bits, whole) = (16 * shape.limbs, Shape::unsigned(shape.limbs));
        let sign = self.high.sign();
        let significand = Number::unsigned(&[self.low << 8, self.upper_fraction() | SIGN]);
        let count = (126 + bits as i32) - self.exponent();
        let shifted =
            (significand.shift_left(bits - 32, whole)).shift_right_by(count & (bits as i32 - 1));
        let whole_part = (count - bits as i32).sign();
        let usual = match shape.signed {
            true => shifted.map(|limb| limb & whole_part).with_sign(sign, shape),
            false => {
                let kept = whole_part & !sign;
                shifted.map(|limb| limb & kept)
            }
        };
        let beyond = count.less(i32::from(shape.signed));
        let limbs = beyond.if_any(usual.limbs.clone(), || {
            let mut limit = shape.with(|_| !sign);
            if shape.signed {
                limit.limbs[shape.limbs - 1] = sign ^ !SIGN;
            }
            let ordered = self.is_nan() - 1;
            Number::select(beyond, &limit.map(|limb| limb & ordered), &usual, shape).limbs
        });
        shape.with(|index| limbs[index])
    }
}
