//! The one constant evaluator, for the frontend, the optimizer and the interpreter.
//!
//! Values are bits in the form of [`Type::wrap`]. A vector operation is evaluated on one cell.

use crate::{Binary, Condition, Conversion, FloatBinary, FloatCondition, Op, Type, Unary};

/// The result, of type `ty`, of an operation whose first operand has type `from`. `None` if it
/// faults, or if it depends on more than its operands.
pub fn operation(op: Op, ty: Type, from: Type, args: &[u64]) -> Option<u64> {
    let bits = match (op, args) {
        (Op::Const(bits), []) => bits,
        (Op::Unary(op), &[a]) => unary(op, ty, a),
        (Op::Binary(op), &[a, b]) => binary(op, ty, a, b)?,
        (Op::Compare(condition), &[a, b]) => compare(condition, from, a, b).into(),
        (Op::Select, &[condition, a, b]) => {
            if condition != 0 {
                a
            } else {
                b
            }
        }
        (Op::FloatBinary(op), &[a, b]) => float_binary(op, ty, a, b),
        (Op::FloatNeg, &[a]) => a ^ 1 << (ty.bits() - 1),
        (Op::FloatCompare(condition), &[a, b]) => float_compare(condition, from, a, b).into(),
        (Op::Convert(conversion), &[a]) => convert(conversion, from, ty, a),
        (Op::Pair, &[low, high]) => high << 32 | low,
        (Op::Splat, &[a]) => a,
        _ => return None,
    };
    Some(ty.wrap(bits))
}

pub fn unary(op: Unary, ty: Type, a: u64) -> u64 {
    let unused = 64 - ty.bits();
    ty.wrap(match op {
        Unary::Neg => a.wrapping_neg(),
        Unary::Not => !a,
        Unary::Abs => ty.signed(a).unsigned_abs(),
        Unary::Extend8 => a as i8 as u64,
        Unary::Extend16 => a as i16 as u64,
        Unary::LeadingZeros => (a.leading_zeros() - unused).into(),
        Unary::TrailingZeros => a.trailing_zeros().min(ty.bits()).into(),
        Unary::CountOnes => a.count_ones().into(),
        Unary::SwapBytes => a.swap_bytes() >> unused,
    })
}

/// `None` for a division by zero.
pub fn binary(op: Binary, ty: Type, a: u64, b: u64) -> Option<u64> {
    let (width, x, y) = (ty.bits(), ty.signed(a), ty.signed(b));
    let count = b as u32 & (width.max(32) - 1);
    if op.divides() && b == 0 {
        return None;
    }
    Some(ty.wrap(match op {
        Binary::Add => a.wrapping_add(b),
        Binary::Sub => a.wrapping_sub(b),
        Binary::Mul => a.wrapping_mul(b),
        Binary::MulHigh => ((i128::from(x) * i128::from(y)) >> width) as u64,
        Binary::MulHighUnsigned => ((u128::from(a) * u128::from(b)) >> width) as u64,
        Binary::Div => x.wrapping_div(y) as u64,
        Binary::DivUnsigned => a / b,
        Binary::Rem => x.wrapping_rem(y) as u64,
        Binary::RemUnsigned => a % b,
        Binary::And => a & b,
        Binary::Or => a | b,
        Binary::Xor => a ^ b,
        Binary::Shl => a << count,
        Binary::Shr => (x >> count) as u64,
        Binary::ShrUnsigned => a >> count,
        Binary::RotateRight => a >> (count % width) | a << ((width - count % width) % width),
        Binary::Min => x.min(y) as u64,
        Binary::MinUnsigned => a.min(b),
        Binary::Max => x.max(y) as u64,
        Binary::MaxUnsigned => a.max(b),
    }))
}

/// Compares two operands of type `ty`.
pub fn compare(condition: Condition, ty: Type, a: u64, b: u64) -> bool {
    match condition {
        Condition::Eq => a == b,
        Condition::Ne => a != b,
        Condition::Lt => ty.signed(a) < ty.signed(b),
        Condition::Le => ty.signed(a) <= ty.signed(b),
        Condition::LtUnsigned => a < b,
        Condition::LeUnsigned => a <= b,
    }
}

/// The exact value of a float's bits.
pub fn float_value(ty: Type, bits: u64) -> f64 {
    if ty == Type::F32 {
        f32::from_bits(bits as u32).into()
    } else {
        f64::from_bits(bits)
    }
}

/// The bits of the float nearest to `value`.
pub fn float_bits(ty: Type, value: f64) -> u64 {
    match (ty, value.is_nan()) {
        (Type::F32, true) => 0x7fc0_0000,
        (Type::F32, false) => (value as f32).to_bits().into(),
        (_, true) => 0x7ff8 << 48,
        (_, false) => value.to_bits(),
    }
}

/// Single precision goes through double, which is wide enough that rounding twice changes nothing.
fn float_binary(op: FloatBinary, ty: Type, a: u64, b: u64) -> u64 {
    let (x, y) = (float_value(ty, a), float_value(ty, b));
    let result = match op {
        FloatBinary::Add => x + y,
        FloatBinary::Sub => x - y,
        FloatBinary::Mul => x * y,
        FloatBinary::Div => x / y,
    };
    float_bits(ty, result)
}

fn float_compare(condition: FloatCondition, ty: Type, a: u64, b: u64) -> bool {
    let (x, y) = (float_value(ty, a), float_value(ty, b));
    match condition {
        FloatCondition::Eq => x == y,
        FloatCondition::Ne => x != y,
        FloatCondition::Lt => x < y,
        FloatCondition::Le => x <= y,
        FloatCondition::Unordered => x.is_nan() || y.is_nan(),
    }
}

pub fn convert(conversion: Conversion, from: Type, to: Type, a: u64) -> u64 {
    let narrow = to.bits() == 32;
    to.wrap(match conversion {
        Conversion::SignExtend => from.signed(a) as u64,
        Conversion::ZeroExtend | Conversion::Low | Conversion::Reinterpret => a,
        Conversion::High => a >> 32,
        Conversion::SignedToFloat if narrow => (from.signed(a) as f32).to_bits().into(),
        Conversion::SignedToFloat => (from.signed(a) as f64).to_bits(),
        Conversion::UnsignedToFloat if narrow => (a as f32).to_bits().into(),
        Conversion::UnsignedToFloat => (a as f64).to_bits(),
        Conversion::FloatToSigned if narrow => float_value(from, a) as i32 as u64,
        Conversion::FloatToSigned => float_value(from, a) as i64 as u64,
        Conversion::FloatToUnsigned if narrow => (float_value(from, a) as u32).into(),
        Conversion::FloatToUnsigned => float_value(from, a) as u64,
        Conversion::FloatResize => float_bits(to, float_value(from, a)),
    })
}
