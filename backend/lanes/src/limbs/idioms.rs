//! Sums and differences of 16-bit values need a 17th bit, but their usual uses do not: halving,
//! taking the magnitude, saturating. Nor does a comparison with a wide value that all cells share.

use connex_ir::{Binary, Block, Condition, Op, Type, Unary, Value};

use super::Splitter;
use super::limb::Limb;
use super::number::{Number, Shape};

const LEAST: i64 = i16::MIN as i64;
const MOST: i64 = i16::MAX as i64;

/// Two limbs that are added or subtracted, both signed or both not.
struct Terms<'w> {
    a: Limb<'w>,
    b: Limb<'w>,
    signed: bool,
}

impl<'w> Splitter<'w> {
    /// A cheaper way to a varying instruction's result, if it is one of these.
    pub(super) fn idiom(&self, inst: Value, block: Block) -> Option<Number<'w>> {
        let data = &self.source[inst];
        let constant = |value| self.source.signed_of(value);
        match (data.op, &data.args[..]) {
            (Op::Binary(op @ (Binary::Shr | Binary::ShrUnsigned)), &[sum, count])
                if constant(count) == Some(1) =>
            {
                self.average(sum, block)
                    .or_else(|| self.half_difference(sum, block))
                    .filter(|mean| op == Binary::Shr || !mean.signed)
            }
            (Op::Unary(Unary::Abs), &[difference]) => {
                let Terms { a, b, signed } = self.terms(Binary::Sub, difference, block)?;
                Some(less(a, b, signed).select(b - a, a - b).into())
            }
            (Op::Binary(op @ (Binary::Min | Binary::Max)), &[value, bound]) => {
                let beyond = match (op, constant(bound)?) {
                    (Binary::Min, MOST) => self.overflows(value, block)?[1],
                    (Binary::Max, LEAST) => self.overflows(value, block)?[0],
                    _ => return None,
                };
                let [bound, value] = [bound, value].map(|value| self.number(value, block));
                Some(Number::select(
                    beyond,
                    &bound,
                    &value,
                    Shape::of(self.range(inst)),
                ))
            }
            (Op::Compare(Condition::Lt), &[a, b]) if constant(a) == Some(MOST) => {
                Some(self.overflows(b, block)?[1].into())
            }
            (Op::Compare(Condition::Lt), &[a, b]) if constant(b) == Some(LEAST) => {
                Some(self.overflows(a, block)?[0].into())
            }
            (Op::Compare(condition @ (Condition::Lt | Condition::Le)), &[a, b]) => {
                let strict = condition == Condition::Lt;
                let holds = match self.varying[a] {
                    true => self.below_shared(a, b, !strict, block)?,
                    false => self.below_shared(b, a, strict, block)?.equals(0),
                };
                Some(holds.into())
            }
            _ => None,
        }
    }

    /// The operands of a sum or a difference that outgrows the one limb that each of them fits.
    fn terms(&self, op: Binary, value: Value, block: Block) -> Option<Terms<'w>> {
        let data = &self.source[value];
        if data.op != Op::Binary(op)
            || !self.varying[value]
            || Shape::of(self.range(value)).limbs == 1
        {
            return None;
        }
        let [a, b] = [0, 1].map(|index| self.number(data.args[index], block));
        let Shape { limbs, signed } = a.common(&b);
        (limbs == 1).then_some(Terms {
            a: a.low(),
            b: b.low(),
            signed,
        })
    }

    /// Half of `a + b`, or of `a + b + 1`.
    fn average(&self, sum: Value, block: Block) -> Option<Number<'w>> {
        let data = &self.source[sum];
        let rounds =
            data.op == Op::Binary(Binary::Add) && self.source.signed_of(data.args[1]) == Some(1);
        let Terms { a, b, signed } =
            self.terms(Binary::Add, if rounds { data.args[0] } else { sum }, block)?;
        let half = if signed {
            (a ^ b).shift_signed(1)
        } else {
            (a ^ b) >> 1
        };
        let mean = if rounds {
            (a | b) - half
        } else {
            (a & b) + half
        };
        Some(Shape { limbs: 1, signed }.with(|_| mean))
    }

    /// Half of `a - b`, rounded down.
    fn half_difference(&self, difference: Value, block: Block) -> Option<Number<'w>> {
        let Terms { a, b, signed } = self.terms(Binary::Sub, difference, block)?;
        let differing = a ^ b;
        let half = match signed {
            true => differing.shift_signed(1),
            false => differing >> 1,
        };
        Some(Number::signed(&[half - (differing & b)]))
    }

    /// Where a signed sum or difference is below a limb's range, and where it is above. One that has
    /// been clamped on one side is so on the other.
    fn overflows(&self, value: Value, block: Block) -> Option<[Limb<'w>; 2]> {
        let data = &self.source[value];
        let Op::Binary(op) = data.op else { return None };
        if let (Binary::Max, Some(LEAST)) | (Binary::Min, Some(MOST)) =
            (op, self.source.signed_of(data.args[1]))
        {
            let mut sides = self.overflows(data.args[0], block)?;
            sides[usize::from(op == Binary::Min)] = sides[0].constant(0);
            return Some(sides);
        }
        let is_term = matches!(op, Binary::Add | Binary::Sub);
        let Terms { a, b, .. } = is_term
            .then(|| self.terms(op, value, block))?
            .filter(|terms| terms.signed)?;
        // It has wrapped if it moved the other way than the second term's sign says.
        let negative = b >> 15;
        Some(match op {
            Binary::Add => {
                let fell = (a + b).less(a);
                [fell.below(negative), negative.below(fell)]
            }
            _ => {
                let rose = a.less(a - b);
                [negative.below(rose), rose.below(negative)]
            }
        })
    }

    /// Whether a limb is below a wide value, or at most it, that the loop around it does not change.
    /// The controller brings that value into the limb's range, once.
    fn below_shared(
        &self,
        own: Value,
        shared: Value,
        or_equal: bool,
        block: Block,
    ) -> Option<Limb<'w>> {
        let range = self.ranges.at(self.source, own, block);
        let (shape, wide) = (Shape::of(range), self.ranges.at(self.source, shared, block));
        let repeats = self.flow.loops.of(block)?;
        let is_fixed =
            self.homes[shared].is_some_and(|home| !self.flow.loops.contains(repeats, home));
        if shape.limbs > 1
            || Shape::of(range.join(wide)).limbs == 1
            || self.varying[shared]
            || !is_fixed
            || self.source[own].ty != Type::I32
        {
            return None;
        }
        let top = if shape.signed { MOST } else { 0xffff };
        let step = i64::from(or_equal);
        let [bound, always] = self.writer.build(|builder| {
            let raised = builder.binary_with(Binary::Max, shared, range.low - step);
            let within = builder.binary_with(Binary::Min, raised, top.min(range.high + 1) - step);
            let bound = builder.binary_with(Binary::Add, within, step);
            let last = builder.int(top - step);
            let always = if range.high < top {
                builder.int(0)
            } else {
                builder.compare(Condition::Lt, last, shared)
            };
            [bound, always].map(|scalar| builder.splat(scalar))
        });
        let [bound, always] = [bound, always].map(|vector| self.writer.limb(vector));
        Some(less(self.number(own, block).low(), bound, shape.signed) | always.between(0, 1))
    }
}

fn less<'w>(a: Limb<'w>, b: Limb<'w>, signed: bool) -> Limb<'w> {
    if signed { a.less(b) } else { a.below(b) }
}
