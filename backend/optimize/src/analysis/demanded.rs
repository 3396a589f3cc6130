//! Which bits of each value can affect anything.

use connex_ir::{Binary, Conversion, Function, Op, Table, Type, Unary, Value};

use crate::edit::incoming;

/// The demanded bits of every value, or of each cell of it. An instruction that may fault demands its
/// operands even if nothing demands its result, since it may still run.
pub fn demanded_bits(function: &Function) -> Table<Value, u64> {
    let mut demanded = Table::filled(function.values.len(), 0);
    let mut pending: Vec<(Value, u64)> = Vec::new();
    let arguments = incoming(function);
    for block in function.blocks.values() {
        for &inst in block
            .insts
            .iter()
            .filter(|&&inst| function[inst].op.may_fault())
        {
            pending.extend(operands(function, inst, u64::MAX));
        }
        pending.extend(block.terminator.operand().map(|value| (value, u64::MAX)));
    }
    while let Some((value, bits)) = pending.pop() {
        let bits = demanded[value] | function[value].ty.wrap(bits);
        if std::mem::replace(&mut demanded[value], bits) != bits {
            pending.extend(operands(function, value, bits));
            pending.extend(arguments.of(value).map(|arg| (arg, bits)));
        }
    }
    demanded
}

fn operands(function: &Function, inst: Value, result: u64) -> impl Iterator<Item = (Value, u64)> {
    let args = function[inst].args.iter().enumerate();
    args.map(move |(index, &arg)| (arg, needed(function, inst, index, result)))
}

/// The bits of one operand that these bits of the result depend on.
fn needed(function: &Function, inst: Value, index: usize, result: u64) -> u64 {
    let (inst, all) = (&function[inst], u64::MAX);
    let constant = inst
        .args
        .get(1)
        .and_then(|&arg| function.bits_of(arg))
        .filter(|_| index == 0);
    let (width, and_below) = (inst.ty.bits(), all >> result.leading_zeros().min(63));
    let modulus = u64::from(width.max(32));
    let extended =
        |bits: u32| (result | u64::from(result >> bits != 0) << (bits - 1)) & all >> (64 - bits);
    match inst.op {
        Op::Binary(op) if op.shifts() && index == 1 => modulus - 1,
        Op::Binary(op) => match (op, constant) {
            (Binary::And, Some(mask)) => result & mask,
            (Binary::Or, Some(mask)) => result & !mask,
            (Binary::And | Binary::Or | Binary::Xor, _) => result,
            (Binary::Shl, Some(count)) => result >> (count % modulus),
            (Binary::ShrUnsigned, Some(count)) => result << (count % modulus),
            (Binary::Shr, Some(count)) => {
                let signs = result & !(inst.ty.wrap(all) >> (count % modulus));
                result << (count % modulus) | u64::from(signs != 0) << (width - 1)
            }
            (Binary::Add | Binary::Sub | Binary::Mul | Binary::Shl, _) => and_below,
            _ => all,
        },
        Op::Unary(Unary::Not) => result,
        Op::Unary(Unary::Neg) => and_below,
        Op::Unary(Unary::Extend8) => extended(8),
        Op::Unary(Unary::Extend16) => extended(16),
        Op::Convert(Conversion::SignExtend) => extended(32),
        Op::Convert(Conversion::ZeroExtend | Conversion::Low) | Op::Splat | Op::Line | Op::Cell => {
            result
        }
        Op::Convert(Conversion::High) => result << 32,
        Op::Select if index > 0 && !inst.ty.is_float() => result,
        Op::Store(access) if index == 1 && function[inst.args[1]].ty == Type::I32 => {
            all >> (64 - 8 * access.bytes)
        }
        _ => all,
    }
}
