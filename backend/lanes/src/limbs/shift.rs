//! Shifts of numbers, by constants and by counts that differ between cells.

use super::limb::Limb;
use super::number::{Number, Shape};

impl<'w> Number<'w> {
    pub fn shift_left(&self, count: usize, shape: Shape) -> Number<'w> {
        let (whole, bits) = (count / 16, self.low().constant(count as i32 % 16));
        let zero = bits.constant(0);
        let moved = shape.with(|index| index.checked_sub(whole).map_or(zero, |at| self.limb(at)));
        moved.funnel_left(bits)
    }

    /// Copies the sign of a signed number.
    pub fn shift_right(&self, count: usize) -> Number<'w> {
        let (whole, bits) = (count / 16, self.low().constant(count as i32 % 16));
        let shape = Shape {
            limbs: self.limbs.len().saturating_sub(whole).max(1),
            signed: self.signed,
        };
        shape
            .with(|index| self.limb(index + whole))
            .funnel_right(bits)
    }

    /// The count must be known to lie from 0 to 63.
    pub fn shift_left_by(&self, count: Limb<'w>, shape: Shape) -> Number<'w> {
        if let Some(count) = count.range.value() {
            return self.shift_left(count as usize, shape);
        }
        let mut moved = self.fit(shape);
        for stride in [2, 1] {
            let further = moved.shift_left(16 * stride, shape);
            moved = Number::select(count & (16 * stride as i32), &further, &moved, shape);
        }
        let mut result = moved.funnel_left(count & 15);
        if count.most() < 32 {
            result.limbs[0] = self.low() << count;
        }
        result
    }

    /// The count must be known to lie from 0 to 63.
    pub fn shift_right_by(&self, count: Limb<'w>) -> Number<'w> {
        if let Some(count) = count.range.value() {
            return self.shift_right(count as usize);
        }
        if self.limbs.len() == 1 && count.most() < 32 {
            return self.funnel_right(count);
        }
        let mut moved = self.clone();
        for stride in [2, 1] {
            let (further, shape) = (moved.shift_right(16 * stride), self.shape());
            moved = Number::select(count & (16 * stride as i32), &further, &moved, shape);
        }
        moved.funnel_right(count & 15)
    }

    /// Shifts left by 0 to 16 bits.
    pub fn funnel_left(&self, bits: Limb<'w>) -> Number<'w> {
        let back = 16 - bits;
        self.shape().with(|index| match index {
            0 => self.low() << bits,
            _ => self.limbs[index] << bits | self.limbs[index - 1] >> back,
        })
    }

    /// Shifts right by 0 to 16 bits.
    fn funnel_right(&self, bits: Limb<'w>) -> Number<'w> {
        let back = 16 - bits;
        self.shape().with(|index| match self.limbs.get(index + 1) {
            Some(&above) => self.limbs[index] >> bits | above << back,
            None if self.signed => self.top().shift_signed(bits),
            None => self.top() >> bits,
        })
    }
}
