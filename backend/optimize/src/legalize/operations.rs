//! Replaces the optional arithmetic that the target lacks by other arithmetic or library calls.

use connex_ir::{Binary, Builder, Condition, Function, Op, Type, Unary, Value};

use super::runtime::{Runtime, mode};
use crate::Target;
use crate::edit::{has_op, rewrite};

pub(super) fn division_name(op: Binary, ty: Type) -> String {
    let stem = match op {
        Binary::Div => "div",
        Binary::DivUnsigned => "udiv",
        Binary::Rem => "mod",
        _ => "umod",
    };
    format!("__{stem}{}3", mode(ty))
}

pub(crate) fn lower_operations(
    function: &mut Function,
    target: &Target,
    runtime: &Runtime,
) -> bool {
    let lowering = Lowering { target, runtime };
    let is_optional = |op| match op {
        Op::Unary(op) => !matches!(
            op,
            Unary::Neg | Unary::Not | Unary::Extend8 | Unary::Extend16
        ),
        Op::Binary(op) => !is_basic(op),
        _ => false,
    };
    has_op(function, is_optional)
        && rewrite(function, |builder, inst| {
            let inst = &builder.function[inst];
            match (inst.op, &inst.args[..]) {
                (Op::Unary(op), &[a]) => lowering.unary(builder, op, a),
                (Op::Binary(op), &[a, b]) => lowering.binary(builder, op, a, b),
                _ => None,
            }
        })
}

fn is_basic(op: Binary) -> bool {
    use Binary::*;
    matches!(op, Add | Sub | And | Or | Xor | Shl | Shr | ShrUnsigned)
}

struct Lowering<'a> {
    target: &'a Target,
    runtime: &'a Runtime,
}

impl Lowering<'_> {
    fn unary(&self, builder: &mut Builder, op: Unary, a: Value) -> Option<Value> {
        let ty = builder.ty(a);
        let scalar = ty == Type::I32;
        Some(match op {
            Unary::Neg | Unary::Not | Unary::Extend8 | Unary::Extend16 => return None,
            _ if self.target.has(Op::Unary(op), ty) => return None,
            Unary::Abs if !scalar => return None,
            Unary::Abs => {
                let zero = builder.int(0);
                let negative = builder.compare(Condition::Lt, a, zero);
                let negated = builder.unary(Unary::Neg, a);
                builder.select(negative, negated, a)
            }
            Unary::LeadingZeros if scalar => self.runtime.call(builder, "__clzsi2", ty, &[a]),
            Unary::TrailingZeros if scalar => self.runtime.call(builder, "__ctzsi2", ty, &[a]),
            Unary::LeadingZeros => {
                let smeared = fold_down(builder, Binary::Or, a, &[1, 2, 4, 8]);
                let above = builder.unary(Unary::Not, smeared);
                count_ones(builder, above)
            }
            Unary::TrailingZeros => {
                let less = builder.binary_with(Binary::Add, a, -1);
                let clear = builder.unary(Unary::Not, a);
                let below = builder.binary(Binary::And, less, clear);
                count_ones(builder, below)
            }
            Unary::CountOnes => count_ones(builder, a),
            Unary::SwapBytes if scalar => {
                let [even, odd] = fields(builder, a, 8, 0x00ff_00ff);
                let raised = builder.binary_with(Binary::Shl, even, 8);
                let (halves, count) = (builder.binary(Binary::Or, raised, odd), builder.int(16));
                self.emit(builder, Binary::RotateRight, halves, count)
            }
            Unary::SwapBytes => builder.binary_with(Binary::RotateRight, a, 8),
        })
    }

    fn emit(&self, builder: &mut Builder, op: Binary, a: Value, b: Value) -> Value {
        (self.binary(builder, op, a, b)).unwrap_or_else(|| builder.binary(op, a, b))
    }

    fn binary(&self, builder: &mut Builder, op: Binary, a: Value, b: Value) -> Option<Value> {
        use Binary::*;
        let ty = builder.ty(a);
        Some(match op {
            _ if is_basic(op) || self.target.has(Op::Binary(op), ty) => return None,
            DivUnsigned | RemUnsigned if ty == Type::Vector => divide_cells(builder, op, a, b),
            _ if ty == Type::Vector => return None,
            Mul => self.runtime.call(builder, "__mulsi3", ty, &[a, b]),
            MulHigh | MulHighUnsigned => self.multiply_high(builder, op, a, b),
            Div | DivUnsigned | Rem | RemUnsigned => {
                (self.runtime).call(builder, &division_name(op, ty), ty, &[a, b])
            }
            RotateRight => {
                let back = match builder.function.bits_of(b) {
                    Some(count) => builder.int(-(count as i64) & 31),
                    None => builder.unary(Unary::Neg, b),
                };
                let low = builder.binary(ShrUnsigned, a, b);
                let high = builder.binary(Shl, a, back);
                builder.binary(Or, low, high)
            }
            _ => {
                let signed = matches!(op, Min | Max);
                let less = if signed {
                    Condition::Lt
                } else {
                    Condition::LtUnsigned
                };
                let below = builder.compare(less, a, b);
                let [x, y] = if matches!(op, Min | MinUnsigned) {
                    [a, b]
                } else {
                    [b, a]
                };
                builder.select(below, x, y)
            }
        })
    }

    /// From the product of the other signedness, or failing that from products of halves.
    fn multiply_high(&self, builder: &mut Builder, op: Binary, a: Value, b: Value) -> Value {
        use Binary::*;
        if op == MulHighUnsigned && !self.target.has_scalar(MulHigh) {
            let [a0, a1] = fields(builder, a, 16, 0xffff);
            let [b0, b1] = fields(builder, b, 16, 0xffff);
            let accumulate = |builder: &mut Builder, x, y, addend| {
                let product = self.emit(builder, Mul, x, y);
                let sum = builder.binary(Add, product, addend);
                (sum, fields(builder, sum, 16, 0xffff))
            };
            let zero = builder.int(0);
            let (_, [_, carry]) = accumulate(builder, a0, b0, zero);
            let (_, [middle, high]) = accumulate(builder, a1, b0, carry);
            let (_, [_, carry]) = accumulate(builder, a0, b1, middle);
            let (top, _) = accumulate(builder, a1, b1, high);
            return builder.binary(Add, top, carry);
        }
        let (other, correct) = if op == MulHigh {
            (MulHighUnsigned, Sub)
        } else {
            (MulHigh, Add)
        };
        let mut result = self.emit(builder, other, a, b);
        for (x, y) in [(a, b), (b, a)] {
            let sign = builder.binary_with(Shr, x, 31);
            let excess = builder.binary(And, y, sign);
            result = builder.binary(correct, result, excess);
        }
        result
    }
}

/// `value & mask` and `value >> distance & mask`.
fn fields(builder: &mut Builder, value: Value, distance: i64, mask: i64) -> [Value; 2] {
    let lowered = builder.binary_with(Binary::ShrUnsigned, value, distance);
    [value, lowered].map(|part| builder.binary_with(Binary::And, part, mask))
}

/// Combines a value with itself shifted right, by each distance in turn.
fn fold_down(builder: &mut Builder, op: Binary, value: Value, distances: &[i64]) -> Value {
    distances.iter().fold(value, |value, &distance| {
        let lowered = builder.binary_with(Binary::ShrUnsigned, value, distance);
        builder.binary(op, value, lowered)
    })
}

fn count_ones(builder: &mut Builder, value: Value) -> Value {
    let [_, odd] = fields(builder, value, 1, 0x5555_5555);
    let pairs = builder.binary(Binary::Sub, value, odd);
    let [low, high] = fields(builder, pairs, 2, 0x3333_3333);
    let nibbles = builder.binary(Binary::Add, low, high);
    let bytes = fold_down(builder, Binary::Add, nibbles, &[4]);
    let bytes = builder.binary_with(Binary::And, bytes, 0x0f0f_0f0f);
    let distances: &[i64] = if builder.ty(value) == Type::Vector {
        &[8]
    } else {
        &[8, 16]
    };
    let total = fold_down(builder, Binary::Add, bytes, distances);
    builder.binary_with(Binary::And, total, 63)
}

/// Unsigned division from signed: halving the dividend leaves the quotient at most one short, and a
/// divisor with its top bit set goes at most once.
fn divide_cells(builder: &mut Builder, op: Binary, a: Value, b: Value) -> Value {
    let zero = builder.constant(Type::Vector, 0);
    let half = builder.binary_with(Binary::ShrUnsigned, a, 1);
    let estimate = builder.binary(Binary::Div, half, b);
    let estimate = builder.binary(Binary::Max, estimate, zero);
    let estimate = builder.binary_with(Binary::Shl, estimate, 1);
    let remainder = |builder: &mut Builder, quotient| {
        let product = builder.binary(Binary::Mul, quotient, b);
        builder.binary(Binary::Sub, a, product)
    };
    let rest = remainder(builder, estimate);
    let short = builder.compare(Condition::LeUnsigned, b, rest);
    let quotient = builder.binary(Binary::Add, estimate, short);
    match op {
        Binary::DivUnsigned => quotient,
        _ => remainder(builder, quotient),
    }
}
