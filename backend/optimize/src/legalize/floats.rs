//! Floats become integers of the same width, and their operations library calls.

use connex_ir::{
    Binary, Builder, Condition, Conversion, FloatBinary, FloatCondition, Function, Inst, Op, Table,
    Type, Value,
};

use super::runtime::{Runtime, mode};
use crate::edit::rewrite;

fn integer(ty: Type) -> Type {
    match ty {
        Type::F32 => Type::I32,
        Type::F64 => Type::I64,
        other => other,
    }
}

pub(crate) fn lower_floats(function: &mut Function, runtime: &Runtime) -> bool {
    function.result = integer(function.result);
    if !function.values.values().any(|inst| inst.ty.is_float()) {
        return false;
    }
    // Helpers are named after the types that values had.
    let sources: Table<Value, (Type, Type)> = (function.values.values())
        .map(|inst| {
            (
                inst.args
                    .first()
                    .map_or(Type::Void, |&arg| function[arg].ty),
                inst.ty,
            )
        })
        .collect();
    let mut renamed: Table<Value, Value> = function.values.keys().collect();
    for value in sources.keys() {
        let (op, ty) = (function[value].op, function[value].ty);
        if !op.is_floating() {
            function[value].ty = integer(ty);
        } else if ty.is_float() {
            renamed[value] = function.floating(op, integer(ty));
        }
    }
    function.map_uses(|value| renamed[value]);
    rewrite(function, |builder, inst| {
        let (from, to) = sources[inst];
        let inst = (from.is_float() || to.is_float()).then(|| builder.function[inst].clone())?;
        lower(builder, runtime, &inst, from, to)
    });
    true
}

fn lower(
    builder: &mut Builder,
    runtime: &Runtime,
    inst: &Inst,
    from: Type,
    to: Type,
) -> Option<Value> {
    let (source, target) = (mode(from), mode(to));
    let name = match inst.op {
        Op::FloatNeg => {
            return Some(builder.binary_with(Binary::Xor, inst.args[0], 1 << (to.bits() - 1)));
        }
        Op::FloatCompare(condition) => {
            let (name, sign) = match condition {
                FloatCondition::Eq => ("eq", Condition::Eq),
                FloatCondition::Ne => ("ne", Condition::Ne),
                FloatCondition::Lt => ("lt", Condition::Lt),
                FloatCondition::Le => ("le", Condition::Le),
                FloatCondition::Unordered => ("unord", Condition::Ne),
            };
            let order = runtime.call(builder, &format!("__{name}{source}2"), inst.ty, &inst.args);
            let zero = builder.int(0);
            return Some(builder.compare(sign, order, zero));
        }
        Op::FloatBinary(FloatBinary::Add) => format!("__add{target}3"),
        Op::FloatBinary(FloatBinary::Sub) => format!("__sub{target}3"),
        Op::FloatBinary(FloatBinary::Mul) => format!("__mul{target}3"),
        Op::FloatBinary(FloatBinary::Div) => format!("__div{target}3"),
        Op::Convert(Conversion::SignedToFloat) => format!("__float{source}{target}"),
        Op::Convert(Conversion::UnsignedToFloat) => format!("__floatun{source}{target}"),
        Op::Convert(Conversion::FloatToSigned) => format!("__fix{source}{target}"),
        Op::Convert(Conversion::FloatToUnsigned) => format!("__fixuns{source}{target}"),
        Op::Convert(_) if from.bits() == to.bits() => return Some(inst.args[0]),
        Op::Convert(_) if to == Type::F64 => "__extendsfdf2".into(),
        Op::Convert(_) => "__truncdfsf2".into(),
        _ => return None,
    };
    Some(runtime.call(builder, &name, inst.ty, &inst.args))
}
