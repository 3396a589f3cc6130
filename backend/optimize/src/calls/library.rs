//! Calls of C library functions whose meaning the IR can state itself.

use connex_ir::{Builder, Function, Op, Purity, Type, Unary, Value};

use crate::Context;
use crate::edit::{arguments, instructions, rewrite};

/// What the standard promises of a function that the module only declares.
pub(crate) fn standard_purity(name: &str) -> Purity {
    match name {
        "strlen" | "strnlen" | "strcmp" | "strncmp" | "memcmp" | "memchr" | "strchr"
        | "strrchr" | "strstr" | "strspn" | "strcspn" | "strpbrk" => Purity::OnlyReads,
        _ => Purity::Writes,
    }
}

pub(crate) fn expand_library_calls(function: &mut Function, context: &Context) -> bool {
    let name = |function: &Function, inst| {
        function
            .callee(inst)
            .and_then(|callee| context.library_name(callee))
    };
    let is_known = |name| {
        matches!(
            name,
            "memcpy" | "memset" | "abs" | "labs" | "llabs" | "strlen"
        )
    };
    let any = instructions(function).any(|inst| name(function, inst).is_some_and(is_known));
    any && rewrite(function, |builder, inst| {
        expand(builder, context, name(builder.function, inst)?, inst)
    })
}

fn expand(builder: &mut Builder, context: &Context, name: &str, call: Value) -> Option<Value> {
    let ty = builder.ty(call);
    let args = arguments(&builder.function[call]).to_vec();
    let words = args.iter().all(|&arg| builder.ty(arg) == Type::I32)
        && matches!(ty, Type::I32 | Type::Void);
    match (name, &args[..]) {
        ("memcpy" | "memset", &[to, _, _]) if words => {
            let op = if name == "memcpy" {
                Op::CopyBytes { align: 1 }
            } else {
                Op::FillBytes { align: 1 }
            };
            builder.inst(op, Type::Void, &args);
            Some(to)
        }
        ("abs" | "labs" | "llabs", &[value]) if builder.ty(value) == ty && !ty.is_float() => {
            Some(builder.unary(Unary::Abs, value))
        }
        ("strlen", &[text]) if words => {
            let Op::Address(symbol, offset) = builder.function[text].op else {
                return None;
            };
            let data = context.constant_data(symbol)?;
            let start = usize::try_from(offset).ok()?;
            let mut bytes =
                (start..data.size as usize).map(|at| data.bytes.get(at).copied().unwrap_or(0));
            let length = bytes
                .position(|byte| byte == 0)
                .filter(|_| data.relocations.is_empty())?;
            Some(builder.int(length as i64))
        }
        _ => None,
    }
}
