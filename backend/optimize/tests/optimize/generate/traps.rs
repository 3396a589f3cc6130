//! Puts a fault in every block that a program never enters, to catch a pass that runs such code early.

use connex_ir::interpret::Datum;
use connex_ir::{Access, Binary, Block, Builder, Data, Function, Module, Type};

use crate::run::run;

/// Lets `write` put instructions at the start of a block.
fn prepend<T>(function: &mut Function, block: Block, write: impl FnOnce(&mut Builder) -> T) -> T {
    let rest = std::mem::take(&mut function[block].insts);
    let result = write(&mut Builder::new(function, block));
    function[block].insts.extend(rest);
    result
}

/// A number for a block that a program is unlikely to print by itself.
fn tag(function: &Function, block: Block) -> u64 {
    0x7ab5 << 48 | u64::from(function.symbol.0) << 24 | u64::from(block.0)
}

/// What the program prints when each block first prints its tag; `None` if it then takes too long.
fn trace(module: &Module) -> Option<Vec<u64>> {
    let mut traced = module.clone();
    let print = traced.intern("print");
    for function in &mut traced.functions {
        for block in function.blocks.keys() {
            let tag = function.constant(Type::I64, tag(function, block) as i64);
            prepend(function, block, |it| it.call(print, Type::Void, &[tag]));
        }
    }
    let (printed, _) = run(&traced).ok()?;
    Some(printed.iter().map(Datum::bits).collect())
}

/// Each trap divides by a zero that the optimizer cannot know, and loads from it.
pub fn set_traps(module: &mut Module) {
    let Some(trace) = trace(module) else { return };
    let [zero, result] = ["zero", "result"].map(|name| module.intern(name));
    (module.data).extend([zero, result].map(|symbol| Data::zeroed(symbol, 4, 4)));
    for function in &mut module.functions {
        let zero = prepend(function, Function::ENTRY, |builder| {
            let address = builder.address(zero, 0);
            builder.load(Type::I32, Access::WORD, address)
        });
        for block in function.blocks.keys().skip(1) {
            if trace.contains(&tag(function, block)) {
                continue;
            }
            prepend(function, block, |builder| {
                let (number, result) = (builder.int(block.0.into()), builder.address(result, 0));
                let quotient = builder.binary(Binary::Div, number, zero);
                let loaded = builder.load(Type::I32, Access::WORD, zero);
                let sum = builder.binary(Binary::Add, quotient, loaded);
                builder.store(Access::WORD, result, sum);
            });
        }
    }
}
