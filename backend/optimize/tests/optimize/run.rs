//! Optimizes and runs modules, verifying each function after each pass.

use std::time::Duration;

use connex_ir::interpret::{Datum, Interpreter, Limits, Memory, Trap};
use connex_ir::{Binary, Function, Module, Op, Type, Unary, evaluate, verify};
use connex_optimize::{Level, Observer, Options, Target};

struct Verifier;

impl Observer for Verifier {
    fn after_pass(&self, pass: &'static str, _: Duration, module: &Module, function: &Function) {
        if let Err(violation) = verify::function(function) {
            panic!(
                "@{} after {pass}: {violation}",
                module.name(function.symbol)
            );
        }
    }
}

/// A machine with an array, one with comparing branches and quick division, and one that lacks even
/// a multiplier.
pub fn targets() -> [Target; 3] {
    use Binary::*;
    let mut rich = Target::default();
    rich.native
        .extend([Op::Binary(RotateRight), Op::Unary(Unary::Abs)].map(|op| (op, Type::I32)));
    let mut wide = Target {
        scalar_registers: 27,
        immediates: -2048..=2047,
        narrow_offsets: true,
        comparing_branches: true,
        multiply_cost: 1,
        divide_cost: 1,
        ..Target::default()
    };
    wide.native
        .extend([DivUnsigned, RemUnsigned].map(|op| (Op::Binary(op), Type::I32)));
    [
        rich,
        wide,
        Target {
            native: Vec::new(),
            ..Target::default()
        },
    ]
}

pub fn options(level: Level, target: Target) -> Options<'static> {
    Options {
        level,
        target,
        observer: Some(&Verifier),
        ..Options::default()
    }
}

/// What `@main` returns, what it passes to `@print`, and how many steps it takes.
pub fn run(module: &Module) -> Result<(Vec<Datum>, u64), Trap> {
    let limits = Limits {
        cells: 4,
        lines: 256,
        stack_bytes: 1 << 16,
        steps: 400_000,
    };
    let (mut interpreter, mut printed) = (Interpreter::new(module, limits), Vec::new());
    let result = interpreter.call_with("main", &[], &mut |memory, name, args| match name {
        "print" => {
            printed.extend_from_slice(args);
            Ok(Datum::VOID)
        }
        _ => library(
            memory,
            name,
            &args.iter().map(Datum::bits).collect::<Vec<_>>(),
        )
        .map(Datum::Scalar),
    })?;
    printed.push(result);
    Ok((printed, interpreter.steps))
}

fn library(memory: &mut Memory, name: &str, args: &[u64]) -> Result<u64, Trap> {
    let ty = if name.ends_with("di3") {
        Type::I64
    } else {
        Type::I32
    };
    let binary = |op| evaluate::binary(op, ty, args[0], args[1]).ok_or(Trap::DivisionByZero);
    match name {
        "__mulsi3" => binary(Binary::Mul),
        "__divsi3" | "__divdi3" => binary(Binary::Div),
        "__udivsi3" | "__udivdi3" => binary(Binary::DivUnsigned),
        "__modsi3" | "__moddi3" => binary(Binary::Rem),
        "__umodsi3" | "__umoddi3" => binary(Binary::RemUnsigned),
        "__clzsi2" => Ok(evaluate::unary(Unary::LeadingZeros, ty, args[0])),
        "__ctzsi2" => Ok(evaluate::unary(Unary::TrailingZeros, ty, args[0])),
        "memset" | "memcpy" => {
            let bytes = match name {
                "memset" => vec![args[1] as u8; args[2] as usize],
                _ => memory.bytes(args[1] as u32, args[2] as u32)?.to_vec(),
            };
            memory
                .bytes(args[0] as u32, args[2] as u32)?
                .copy_from_slice(&bytes);
            Ok(args[0])
        }
        _ => Err(Trap::Undefined(name.into())),
    }
}
