//! RTL's scalar operators in Cranelift IR, folded where their operands are known.

use connex_isa::{BinaryOp, Mode, UnaryOp};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I16, I32};
use cranelift_codegen::ir::{InstBuilder, Value};
use cranelift_frontend::FunctionBuilder;

/// A word while a region is translated.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Operand {
    Constant(u32),
    Value(Value),
    /// The 0 or 1 of a comparison, which a branch can use as it is.
    Truth {
        word: Value,
        condition: Value,
    },
}

impl Operand {
    pub fn value(self, builder: &mut FunctionBuilder) -> Value {
        match self {
            Self::Constant(word) => builder.ins().iconst(I32, i64::from(word)),
            Self::Value(word) | Self::Truth { word, .. } => word,
        }
    }

    /// A value of any width that is zero when the word is.
    pub fn condition(self, builder: &mut FunctionBuilder) -> Value {
        match self {
            Self::Truth { condition, .. } => condition,
            _ => self.value(builder),
        }
    }
}

pub(super) fn unary(builder: &mut FunctionBuilder, op: UnaryOp, a: Operand) -> Operand {
    if let Operand::Constant(a) = a {
        return Operand::Constant(op.apply(Mode::Scalar, a));
    }
    let a = a.value(builder);
    Operand::Value(match op {
        UnaryOp::Neg => builder.ins().ineg(a),
        UnaryOp::Not => builder.ins().bnot(a),
        UnaryOp::Abs => builder.ins().iabs(a),
        UnaryOp::SignExtend8 | UnaryOp::SignExtend16 => {
            let narrow = builder
                .ins()
                .ireduce(if op == UnaryOp::SignExtend8 { I8 } else { I16 }, a);
            builder.ins().sextend(I32, narrow)
        }
        UnaryOp::LeadingZeros => builder.ins().clz(a),
        UnaryOp::TrailingZeros => builder.ins().ctz(a),
        UnaryOp::Popcount => builder.ins().popcnt(a),
    })
}

pub(super) fn binary(
    builder: &mut FunctionBuilder,
    op: BinaryOp,
    a: Operand,
    b: Operand,
) -> Operand {
    use {BinaryOp::*, Operand::Constant};
    match (op, a, b) {
        (_, Constant(a), Constant(b)) => return Constant(op.apply(Mode::Scalar, a, b)),
        (Add | Sub | Or | Xor, same, Constant(0)) | (Add | Or | Xor, Constant(0), same) => {
            return same;
        }
        (Ne, truth @ Operand::Truth { .. }, Constant(0)) => return truth,
        _ => {}
    }
    let (a, b) = (a.value(builder), b.value(builder));
    let mut compare = |code, a, b| {
        let condition = builder.ins().icmp(code, a, b);
        Operand::Truth {
            word: builder.ins().uextend(I32, condition),
            condition,
        }
    };
    Operand::Value(match op {
        Eq => return compare(IntCC::Equal, a, b),
        Ne => return compare(IntCC::NotEqual, a, b),
        LtS => return compare(IntCC::SignedLessThan, a, b),
        LeS => return compare(IntCC::SignedLessThanOrEqual, a, b),
        GtS => return compare(IntCC::SignedGreaterThan, a, b),
        GeS => return compare(IntCC::SignedGreaterThanOrEqual, a, b),
        LtU => return compare(IntCC::UnsignedLessThan, a, b),
        LeU => return compare(IntCC::UnsignedLessThanOrEqual, a, b),
        GtU => return compare(IntCC::UnsignedGreaterThan, a, b),
        GeU => return compare(IntCC::UnsignedGreaterThanOrEqual, a, b),
        Carry => {
            let sum = Operand::Value(builder.ins().iadd(a, b));
            return binary(builder, LtU, sum, Operand::Value(a));
        }
        Add => builder.ins().iadd(a, b),
        Sub => builder.ins().isub(a, b),
        Mul => builder.ins().imul(a, b),
        MulHighS => builder.ins().smulhi(a, b),
        MulHighU => builder.ins().umulhi(a, b),
        DivS | DivU | RemS | RemU => divide(builder, op, a, b),
        And => builder.ins().band(a, b),
        Or => builder.ins().bor(a, b),
        Xor => builder.ins().bxor(a, b),
        Shl => builder.ins().ishl(a, b),
        ShrU => builder.ins().ushr(a, b),
        ShrS => builder.ins().sshr(a, b),
        RotateRight => builder.ins().rotr(a, b),
        MinS => builder.ins().smin(a, b),
        MaxS => builder.ins().smax(a, b),
        MinU => builder.ins().umin(a, b),
        MaxU => builder.ins().umax(a, b),
    })
}

/// Cranelift's division traps on 0 and may on -1, so those take a path of their own.
fn divide(builder: &mut FunctionBuilder, op: BinaryOp, a: Value, b: Value) -> Value {
    let [usual, special, done] = [(); 3].map(|()| builder.create_block());
    let result = builder.append_block_param(done, I32);
    let is_usual = if matches!(op, BinaryOp::DivS | BinaryOp::RemS) {
        let next = builder.ins().iadd_imm_u(b, 1);
        builder
            .ins()
            .icmp_imm_u(IntCC::UnsignedGreaterThan, next, 1)
    } else {
        b
    };
    builder.ins().brif(is_usual, usual, &[], special, &[]);

    builder.switch_to_block(usual);
    let value = match op {
        BinaryOp::DivS => builder.ins().sdiv(a, b),
        BinaryOp::DivU => builder.ins().udiv(a, b),
        BinaryOp::RemS => builder.ins().srem(a, b),
        _ => builder.ins().urem(a, b),
    };
    builder.ins().jump(done, &[value.into()]);

    builder.set_cold_block(special);
    builder.switch_to_block(special);
    let (by_minus_one, by_zero) = match op {
        BinaryOp::DivS | BinaryOp::DivU => (
            builder.ins().ineg(a),
            Operand::Constant(u32::MAX).value(builder),
        ),
        _ => (Operand::Constant(0).value(builder), a),
    };
    let value = builder.ins().select(b, by_minus_one, by_zero);
    builder.ins().jump(done, &[value.into()]);
    builder.switch_to_block(done);
    result
}
