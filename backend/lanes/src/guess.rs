//! What a scalar instruction is likely to cost once widened, before any range is known.

use connex_ir::{Binary, Conversion, FloatBinary, Function, Op, Type, Unary, Value};

/// The issue slots of one instruction whose operands differ between cells, or `None` if the array
/// cannot run it. Words are taken to fit one limb more often than not.
pub fn slots(function: &Function, inst: Value) -> Option<f32> {
    let data = &function[inst];
    let from = data.args.last().map_or(data.ty, |&arg| function[arg].ty);
    let has = |ty: Type| data.ty == ty || from == ty;
    let by_constant = || function.bits_of(data.args[1]).is_some();
    let narrow = match data.op {
        Op::FloatBinary(_) | Op::FloatCompare(_) | Op::Convert(_) if has(Type::F64) => return None,
        Op::FloatBinary(FloatBinary::Add | FloatBinary::Sub) => return Some(110.0),
        Op::FloatBinary(FloatBinary::Mul) => return Some(70.0),
        Op::FloatBinary(FloatBinary::Div) => return Some(150.0),
        Op::FloatCompare(_) => return Some(22.0),
        Op::Convert(Conversion::SignedToFloat | Conversion::UnsignedToFloat) => 40.0,
        Op::Convert(Conversion::FloatToSigned | Conversion::FloatToUnsigned) => 35.0,
        Op::Convert(_) | Op::Pair | Op::Cell | Op::Line | Op::Splat | Op::Param => 0.0,
        Op::Unary(Unary::Extend16) => 0.0,
        Op::Unary(Unary::LeadingZeros | Unary::TrailingZeros | Unary::CountOnes) => 20.0,
        Op::Unary(_) | Op::FloatNeg | Op::Compare(_) | Op::CellIndex => 1.5,
        Op::Binary(op) if op.divides() => {
            if by_constant() {
                5.0
            } else {
                8.0
            }
        }
        Op::Binary(Binary::MulHigh | Binary::MulHighUnsigned) => 20.0,
        Op::Binary(Binary::Add | Binary::Sub | Binary::And | Binary::Or | Binary::Xor) => 1.3,
        Op::Binary(op) if op.shifts() => 1.5,
        Op::Binary(Binary::Mul) | Op::CellShift(..) | Op::Reduce(_) => 2.0,
        Op::Binary(_) | Op::Select => 3.0,
        Op::Load(access) | Op::Store(access) if access.is_line() => 1.0,
        op if op.is_floating() => 0.0,
        _ => return None,
    };
    Some(if has(Type::I64) { 6.0 * narrow } else { narrow })
}
