//! `CopyBytes` and `FillBytes` become loads and stores when they are short, and otherwise calls.

use connex_ir::{Access, Binary, Builder, Function, Inst, Op, Type, Value};

use super::runtime::Runtime;
use crate::Context;
use crate::edit::{has_op, rewrite};

pub(crate) fn lower_block_moves(
    function: &mut Function,
    context: &Context,
    runtime: &Runtime,
) -> bool {
    has_op(function, |op| {
        matches!(op, Op::CopyBytes { .. } | Op::FillBytes { .. })
    }) && rewrite(function, |builder, inst| {
        let name = match builder.function[inst].op {
            Op::CopyBytes { .. } => "memcpy",
            Op::FillBytes { .. } => "memset",
            _ => return None,
        };
        let args = builder.function[inst].args.clone();
        expand(builder, context, inst)
            .or_else(|| Some(runtime.call(builder, name, Type::I32, &args)))
    })
}

/// A word with the low byte of `byte` in each of its bytes.
pub(crate) fn repeated_byte(builder: &mut Builder, byte: Value) -> Value {
    let byte = builder.binary_with(Binary::And, byte, 0xff);
    builder.binary_with(Binary::Mul, byte, 0x0101_0101)
}

fn expand(builder: &mut Builder, context: &Context, inst: Value) -> Option<Value> {
    let (Op::CopyBytes { align } | Op::FillBytes { align }) = builder.function[inst].op else {
        return None;
    };
    let Inst { op, args, .. } = builder.function[inst].clone();
    let (to, from, size) = (args[0], args[1], builder.function.bits_of(args[2])? as u32);
    let copies = matches!(op, Op::CopyBytes { .. });
    let addresses = &args[..1 + usize::from(copies)];
    let known = addresses
        .iter()
        .map(|&address| context.alignment(builder.function, address));
    let unit = known.min()?.max(align.into()).min(4);
    let most_accesses = if context.level.is_for_speed() { 16 } else { 4 };
    if size.div_ceil(unit) > most_accesses {
        return None;
    }
    let pattern = (!copies).then(|| repeated_byte(builder, from));
    let mut offset = 0;
    while offset < size {
        let access = Access::plain(unit.min(1 << (size - offset).ilog2()) as u8);
        let value = pattern.unwrap_or_else(|| {
            let address = builder.binary_with(Binary::Add, from, offset.into());
            builder.load(Type::I32, access, address)
        });
        let address = builder.binary_with(Binary::Add, to, offset.into());
        builder.store(access, address, value);
        offset += u32::from(access.bytes);
    }
    Some(inst)
}
