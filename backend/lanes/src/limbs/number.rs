//! Integers of several limbs, and their arithmetic.
//!
//! A number holds only the limbs that matter; those above repeat its sign or are zero. An operation
//! that can outgrow its operands is told the [`Shape`] of its result, and wraps to it.

use connex_ir::{Binary, Condition, Op, Type, Unary};
use connex_optimize::analysis::Range;
use smallvec::SmallVec;

use super::limb::{Limb, Operand, Writer};

pub type Limbs<'w> = SmallVec<[Limb<'w>; 2]>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    pub limbs: usize,
    pub signed: bool,
}

impl Shape {
    pub fn unsigned(limbs: usize) -> Shape {
        let signed = false;
        Shape { limbs, signed }
    }

    /// The fewest limbs that hold every value of a range.
    pub fn of(range: Range) -> Shape {
        let signed = range.low < 0;
        let largest = range.high.max(!range.low).max(0);
        let bits = 64 - largest.leading_zeros() + u32::from(signed);
        let limbs = bits.div_ceil(16).max(1) as usize;
        Shape { limbs, signed }
    }

    /// The number whose limbs `limb` gives, lowest first.
    pub fn with<'w>(self, limb: impl FnMut(usize) -> Limb<'w>) -> Number<'w> {
        Number {
            limbs: (0..self.limbs).map(limb).collect(),
            signed: self.signed,
        }
    }
}

#[derive(Clone)]
pub struct Number<'w> {
    /// Lowest first, and at least one.
    pub limbs: Limbs<'w>,
    pub signed: bool,
}

impl<'w> From<Limb<'w>> for Number<'w> {
    fn from(limb: Limb<'w>) -> Number<'w> {
        Number::unsigned(&[limb])
    }
}

impl<'w> Number<'w> {
    pub fn unsigned(limbs: &[Limb<'w>]) -> Number<'w> {
        Shape::unsigned(limbs.len()).with(|index| limbs[index])
    }

    pub fn signed(limbs: &[Limb<'w>]) -> Number<'w> {
        let (limbs, signed) = (limbs.into(), true);
        Number { limbs, signed }
    }

    pub fn constant(writer: &'w Writer<'w>, value: u128) -> Number<'w> {
        let limbs = (128 - value.leading_zeros()).div_ceil(16).max(1);
        let limb = |index| i32::from((value >> (16 * index)) as u16).limb(writer);
        Shape::unsigned(limbs as usize).with(limb)
    }

    pub fn shape(&self) -> Shape {
        Shape {
            limbs: self.limbs.len(),
            signed: self.signed,
        }
    }

    pub fn low(&self) -> Limb<'w> {
        self.limbs[0]
    }

    pub fn top(&self) -> Limb<'w> {
        self.limbs[self.limbs.len() - 1]
    }

    /// −1 where it is negative, else 0.
    pub fn sign(&self) -> Limb<'w> {
        let top = self.top();
        if self.signed {
            top.sign()
        } else {
            top.constant(0)
        }
    }

    pub fn limb(&self, index: usize) -> Limb<'w> {
        self.limbs
            .get(index)
            .copied()
            .unwrap_or_else(|| self.sign())
    }

    /// The most that its limbs can be, read as unsigned.
    pub fn most(&self) -> u128 {
        let limbs = self.limbs.iter().rev();
        limbs.fold(0, |most, limb| most << 16 | u128::from(limb.most()))
    }

    /// Its value, if that is a constant and not negative.
    pub fn value(&self) -> Option<u128> {
        let known = self.limbs.iter().all(|limb| limb.range.value().is_some());
        (known && !(self.signed && self.top().range.low < 0)).then(|| self.most())
    }

    /// Extends or wraps it.
    pub fn fit(&self, shape: Shape) -> Number<'w> {
        let mut limbs = self.limbs.clone();
        limbs.resize(shape.limbs, self.limb(shape.limbs - 1));
        shape.with(|index| limbs[index])
    }

    /// The same number, known to lie in a range.
    pub fn within(&self, range: Range) -> Number<'w> {
        let fitted = self.fit(Shape::of(range));
        fitted.shape().with(|index| {
            let count = Range::constant(16 * index as i64);
            let part = range.binary(Binary::Shr, Type::I64, count);
            fitted.limbs[index].within(Range::of(Op::Line, Type::Vector, Type::I64, &[part]))
        })
    }

    /// Its bits in a type of this many limbs, read as unsigned.
    pub fn as_unsigned(&self, limbs: usize) -> Number<'w> {
        let limbs = if self.signed { limbs } else { self.limbs.len() };
        self.fit(Shape::unsigned(limbs))
    }

    /// The shape that holds this number as signed.
    pub fn signed_shape(&self) -> Shape {
        let grows = !self.signed && self.top().range.low < 0;
        Shape {
            limbs: self.limbs.len() + usize::from(grows),
            signed: true,
        }
    }

    /// The shape that holds either number.
    pub fn common(&self, other: &Number) -> Shape {
        let shapes = match self.signed || other.signed {
            true => [self.signed_shape(), other.signed_shape()],
            false => [self.shape(), other.shape()],
        };
        shapes[usize::from(shapes[0].limbs < shapes[1].limbs)]
    }

    pub fn map(&self, mut change: impl FnMut(Limb<'w>) -> Limb<'w>) -> Number<'w> {
        self.shape().with(|index| change(self.limbs[index]))
    }

    pub fn select(condition: Limb<'w>, a: &Number<'w>, b: &Number<'w>, shape: Shape) -> Number<'w> {
        let (a, b) = (a.fit(shape), b.fit(shape));
        shape.with(|index| condition.select(a.limbs[index], b.limbs[index]))
    }

    /// A limb that is zero exactly where the number is.
    pub fn folded(&self) -> Limb<'w> {
        self.limbs[1..]
            .iter()
            .fold(self.low(), |all, &limb| all | limb)
    }

    pub fn add(&self, other: &Number<'w>, shape: Shape) -> Number<'w> {
        let carrying = |a: Limb<'w>, b: Limb<'w>| match a + b {
            sum if a.most() + b.most() <= 0xffff => (sum, a.constant(0)),
            sum => (sum, sum.below(a)),
        };
        self.chain(other, shape, carrying)
    }

    pub fn subtract(&self, other: &Number<'w>, shape: Shape) -> Number<'w> {
        self.chain(other, shape, |a, b| (a - b, a.below(b)))
    }

    /// Ripples a carry or a borrow, which `step` gives beside its result.
    fn chain(
        &self,
        other: &Number<'w>,
        shape: Shape,
        step: impl Fn(Limb<'w>, Limb<'w>) -> (Limb<'w>, Limb<'w>),
    ) -> Number<'w> {
        let (a, b) = (self.fit(shape), other.fit(shape));
        let mut carry = self.low().constant(0);
        shape.with(|index| {
            let (a, mut b) = (a.limbs[index], b.limbs[index]);
            // A carry that the second limb has room for cannot cause another.
            if b.most() < 0xffff && index + 1 < shape.limbs {
                (b, carry) = (b + carry, b.constant(0));
            }
            let (partial, first) = step(a, b);
            let (result, second) = step(partial, carry);
            carry = first | second;
            result
        })
    }

    /// Negates it in the cells where `sign` is −1 and not 0.
    pub fn with_sign(&self, sign: Limb<'w>, shape: Shape) -> Number<'w> {
        let flipped = self.fit(shape).map(|limb| limb ^ sign);
        match shape.limbs {
            1 => flipped.map(|limb| limb - sign),
            _ => flipped.add(&(sign & 1).into(), shape),
        }
    }

    pub fn magnitude(&self) -> Number<'w> {
        match self.limbs[..] {
            [only] if self.signed => only.unary(Unary::Abs).into(),
            _ if !self.signed => self.clone(),
            _ => {
                let (top, shape) = (self.top().range, Shape::unsigned(self.limbs.len()));
                let mut magnitude = self.with_sign(self.sign(), shape);
                if top.low > -0x8000 {
                    magnitude.limbs[shape.limbs - 1] =
                        magnitude.top().between(0, top.high.max(-top.low));
                }
                magnitude
            }
        }
    }

    pub fn multiply(&self, other: &Number<'w>, shape: Shape) -> Number<'w> {
        if let Shape {
            limbs: 1,
            signed: true,
        } = self.common(other)
        {
            let (a, b) = (self.low(), other.low());
            return Number::signed(&[a * b, a.binary(Binary::MulHigh, b)]).fit(shape);
        }
        let whole = Shape {
            limbs: shape.limbs.min(self.limbs.len() + other.limbs.len()),
            signed: self.signed || other.signed,
        };
        let mut product = Number::constant(self.low().writer, 0);
        let places = |number: &Number| 0..number.limbs.len();
        let mut pairs: Vec<_> = places(self)
            .flat_map(|i| places(other).map(move |j| (i, j)))
            .collect();
        // The products of one diagonal do not overlap, so the first ones are added for nothing.
        pairs.sort_by_key(|&(i, j)| i.abs_diff(j));
        for (i, j) in pairs.into_iter().filter(|(i, j)| i + j < whole.limbs) {
            let (a, b) = (self.limbs[i], other.limbs[j]);
            let part = Number::unsigned(&[a * b, a.times_high(b)]);
            product = product.add(&part.shift_left(16 * (i + j), whole), whole);
        }
        // The limbs of a negative factor, read as unsigned, are too large by one whole number.
        for (factor, by) in [(self, other), (other, self)] {
            let sign = factor.sign();
            let excess = Number::unsigned(&by.limbs).map(|limb| limb & sign);
            product = product.subtract(&excess.shift_left(16 * factor.limbs.len(), whole), whole);
        }
        product.fit(shape)
    }

    pub fn equals(&self, other: &Number<'w>) -> Limb<'w> {
        let shape = self.common(other);
        let (a, b) = (self.fit(shape), other.fit(shape));
        match shape.limbs {
            1 => a.low().equals(b.low()),
            _ => (shape.with(|index| a.limbs[index] ^ b.limbs[index]).folded()).equals(0),
        }
    }

    pub fn less(&self, other: &Number<'w>) -> Limb<'w> {
        let shape = self.common(other);
        let (a, b) = (self.fit(shape), other.fit(shape));
        let mut less = self.low().constant(0);
        for (index, (&a, &b)) in a.limbs.iter().zip(&b.limbs).enumerate() {
            let signed = shape.signed && index + 1 == shape.limbs;
            let (condition, b_has_room, a_has_room) = match signed {
                true => (Condition::Lt, b.range.high < 0x7fff, a.range.low > -0x8000),
                false => (
                    Condition::LtUnsigned,
                    b.most() < 0xffff,
                    !a.range.contains(0),
                ),
            };
            less = if b_has_room || less.is_zero() {
                a.compare(condition, b + less)
            } else if a_has_room {
                (a - less).compare(condition, b)
            } else {
                a.compare(condition, b) | a.equals(b) & less
            };
        }
        less
    }

    /// The zeros above the highest one of its limbs, but one too few for zero.
    pub fn spare_bits(&self) -> Limb<'w> {
        let (mut highest, mut skipped) = (self.top(), self.top().constant(0));
        for &limb in self.limbs.iter().rev().skip(1) {
            let empty = highest.equals(0);
            (highest, skipped) = (empty.select(limb, highest), skipped + empty);
        }
        (skipped << 4) + highest.spare_bits()
    }
}
