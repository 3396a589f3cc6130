//! The IR's integer operations on numbers. `width` is the limbs of the operands' type, and `shape`
//! holds the result.

use connex_ir::{Binary, Condition, Unary};

use super::divide::divide;
use super::limb::Limb;
use super::number::{Number, Shape};

pub fn unary<'w>(op: Unary, a: &Number<'w>, width: usize, shape: Shape) -> Number<'w> {
    let (low, whole) = (a.low(), Shape::unsigned(width));
    match op {
        Unary::Neg if shape.limbs == 1 => shape.with(|_| -low),
        Unary::Neg => Number::constant(low.writer, 0).subtract(a, shape),
        Unary::Not => a.fit(shape).map(|limb| !limb),
        Unary::Abs => a.magnitude(),
        Unary::Extend8 if low.range.is_within(-128, 127) => Number::signed(&[low]),
        Unary::Extend8 => Number::signed(&[low.unary(op)]),
        Unary::Extend16 => Number::signed(&[low]),
        Unary::LeadingZeros => {
            let bits = a.as_unsigned(width);
            let absent = 16 * (width - bits.limbs.len()) as i32;
            (bits.spare_bits() + bits.folded().equals(0) + absent).into()
        }
        Unary::TrailingZeros => {
            let lowest = unary(Unary::Neg, a, width, a.shape());
            let lowest = Shape::unsigned(a.limbs.len()).with(|at| a.limbs[at] & lowest.limbs[at]);
            let place = (16 * a.limbs.len() as i32 - 1) - lowest.spare_bits();
            a.folded().select(place, 16 * width as i32).into()
        }
        Unary::CountOnes => {
            let counts = a
                .as_unsigned(width)
                .limbs
                .into_iter()
                .map(|limb| limb.unary(op));
            counts
                .fold(low.constant(0), |sum, count| sum + count)
                .into()
        }
        Unary::SwapBytes => whole.with(|at| a.limb(width - 1 - at).binary(Binary::RotateRight, 8)),
    }
}

pub fn binary<'w>(op: Binary, [a, b]: [&Number<'w>; 2], width: usize, shape: Shape) -> Number<'w> {
    let unsigned = || [a, b].map(|number| number.as_unsigned(width));
    let as_signed = |op| binary(op, unsigned().each_ref(), width, shape);
    let count = |limb: Limb<'w>| limb & (16 * width as i32 - 1);
    match op {
        Binary::Add => a.add(b, shape),
        Binary::Sub => a.subtract(b, shape),
        Binary::Mul => a.multiply(b, shape),
        Binary::MulHigh => a
            .multiply(b, Shape::unsigned(2 * width))
            .shift_right(16 * width),
        Binary::Div | Binary::Rem => divide(a, b)[usize::from(op == Binary::Rem)].clone(),
        Binary::And | Binary::Or | Binary::Xor => {
            shape.with(|at| a.limb(at).binary(op, b.limb(at)))
        }
        Binary::Shl => a.shift_left_by(count(b.low()), shape),
        Binary::Shr => a.shift_right_by(count(b.low())),
        Binary::ShrUnsigned => a.as_unsigned(width).shift_right_by(count(b.low())),
        Binary::RotateRight => {
            let right = a.as_unsigned(width).shift_right_by(count(b.low()));
            let left = a.shift_left_by(count(-b.low()), shape);
            binary(Binary::Or, [&right, &left], width, shape)
        }
        Binary::Min | Binary::Max => extreme(op, a, b, shape),
        Binary::MulHighUnsigned => as_signed(Binary::MulHigh),
        Binary::DivUnsigned => as_signed(Binary::Div),
        Binary::RemUnsigned => as_signed(Binary::Rem),
        Binary::MinUnsigned => as_signed(Binary::Min),
        Binary::MaxUnsigned => as_signed(Binary::Max),
    }
}

fn extreme<'w>(op: Binary, a: &Number<'w>, b: &Number<'w>, shape: Shape) -> Number<'w> {
    let common = a.common(b);
    let narrow = match op {
        _ if common.signed => op,
        Binary::Min => Binary::MinUnsigned,
        _ => Binary::MaxUnsigned,
    };
    match (common.limbs, op) {
        (1, _) => common.with(|_| a.low().binary(narrow, b.low())),
        (_, Binary::Min) => Number::select(b.less(a), b, a, shape),
        _ => Number::select(a.less(b), b, a, shape),
    }
}

pub fn compare<'w>(condition: Condition, [a, b]: [&Number<'w>; 2], width: usize) -> Limb<'w> {
    let common = a.common(b);
    let unsigned = matches!(condition, Condition::LtUnsigned | Condition::LeUnsigned);
    // Extending both by their signs keeps their unsigned order.
    let read = Shape {
        limbs: common.limbs.min(width),
        signed: common.signed && !unsigned,
    };
    let (a, b) = (a.fit(read), b.fit(read));
    let narrow = match condition {
        Condition::Lt if !read.signed => Condition::LtUnsigned,
        Condition::Le if !read.signed => Condition::LeUnsigned,
        other => other,
    };
    match condition {
        _ if read.limbs == 1 => a.low().compare(narrow, b.low()),
        Condition::Eq => a.equals(&b),
        Condition::Ne => a.equals(&b).equals(0),
        Condition::Lt | Condition::LtUnsigned => a.less(&b),
        Condition::Le | Condition::LeUnsigned => b.less(&a).equals(0),
    }
}
