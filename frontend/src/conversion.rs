//! The IR operations that convert a value between two types. Folding and lowering both follow them.

use crate::types::{Type, Types};
use connex_ir::{self as ir, Binary, Condition, Conversion, FloatCondition, Op, Unary};
use smallvec::SmallVec;

/// An operation on the value so far.
#[derive(Clone, Copy)]
pub struct Step {
    pub op: Op,
    pub result: ir::Type,
    /// A second operand, of the first one's type.
    pub constant: Option<u64>,
}

/// `from` and `to` are scalars or vectors.
#[inline]
pub fn steps(types: &Types, from: Type, to: Type) -> SmallVec<[Step; 2]> {
    use ir::Type::{I32, I64, Vector};
    let mut steps = SmallVec::new();
    let (from, to) = (types.plain(from), types.plain(to));
    if from == to {
        return steps;
    }
    let (source, target) = (types.representation(from), types.representation(to));
    if to == Type::BOOL {
        steps.push(is_not_zero(source));
        return steps;
    }
    let mut push = |op, result, constant| {
        steps.push(Step {
            op,
            result,
            constant,
        })
    };
    let held = if target == Vector && source != Vector {
        I32
    } else {
        target
    };
    let is_signed = |ty| types.is_signed(ty) || types.size(ty) < 4;
    let conversion = match (source, held) {
        _ if source == held => None,
        (I32, I64) if types.is_signed(from) || types.pointee(from).is_some() => {
            Some(Conversion::SignExtend)
        }
        (I32, I64) => Some(Conversion::ZeroExtend),
        (I64, I32) => Some(Conversion::Low),
        (I32 | I64, _) if is_signed(from) => Some(Conversion::SignedToFloat),
        (I32 | I64, _) => Some(Conversion::UnsignedToFloat),
        (_, I32 | I64) if is_signed(to) => Some(Conversion::FloatToSigned),
        (_, I32 | I64) => Some(Conversion::FloatToUnsigned),
        _ => Some(Conversion::FloatResize),
    };
    if let Some(conversion) = conversion {
        push(Op::Convert(conversion), held, None);
    }
    match (types.size(to), types.is_signed(to)) {
        _ if held != target => push(Op::Splat, Vector, None),
        (4.., _) => {}
        _ if holds_every_value(types, from, to) => {}
        (1, true) => push(Op::Unary(Unary::Extend8), I32, None),
        (_, true) => push(Op::Unary(Unary::Extend16), I32, None),
        (bytes, false) => push(Op::Binary(Binary::And), I32, Some((1 << (8 * bytes)) - 1)),
    }
    steps
}

/// The comparison that gives 1 for every value of this type but zero.
pub fn is_not_zero(ty: ir::Type) -> Step {
    let op = if ty.is_float() {
        Op::FloatCompare(FloatCondition::Ne)
    } else {
        Op::Compare(Condition::Ne)
    };
    Step {
        op,
        result: if ty == ir::Type::Vector {
            ty
        } else {
            ir::Type::I32
        },
        constant: Some(0),
    }
}

fn holds_every_value(types: &Types, from: Type, to: Type) -> bool {
    from == Type::BOOL
        || types.is_integer(from)
            && match (types.is_signed(from), types.is_signed(to)) {
                (true, false) => false,
                (false, true) => types.size(from) < types.size(to),
                _ => types.size(from) <= types.size(to),
            }
}
