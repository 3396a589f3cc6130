//! Copies a function with offloaded loops for each call that gives it constant sizes, so that its
//! plans are made for those sizes and need fewer tests.

use connex_ir::{Function, Linkage, Module, Op, Symbol, Type, Value};
use connex_optimize::{Context, clean_up, edit, loops};

/// The most copies of one function.
const MOST_COPIES: usize = 3;
/// The most instructions in a function that is copied.
const LARGEST: usize = 600;

/// For each parameter, its constant if it has one.
type Constants = Vec<Option<Op>>;

/// `sized` has, for each function, the parameters that its offloaded loops count by. The calls are
/// redirected, and the copies returned.
pub fn specialize(
    functions: &mut [Function],
    sized: &[Vec<usize>],
    module: &mut Module,
    options: &connex_optimize::Options,
) -> Vec<Function> {
    let mut copies = Vec::new();
    let sized = sized.iter().enumerate();
    for (callee, sizes) in sized.filter(|(_, sizes)| !sizes.is_empty()) {
        let original = functions[callee].clone();
        if original.variadic
            || original.values.len() > LARGEST
            || module.symbols[original.symbol].linkage == Linkage::Weak
        {
            continue;
        }
        let mut made: Vec<(Constants, Symbol)> = Vec::new();
        for caller in functions.iter_mut() {
            let calls: Vec<Value> = caller
                .blocks
                .values()
                .flat_map(|block| &block.insts)
                .copied()
                .filter(|&inst| caller.callee(inst) == Some(original.symbol))
                .collect();
            for call in calls {
                let Some(constants) = constants(caller, call, &original)
                    .filter(|constants| sizes.iter().all(|&size| constants[size].is_some()))
                else {
                    continue;
                };
                if made.len() < MOST_COPIES && made.iter().all(|(other, _)| *other != constants) {
                    let copy = copy(&original, &constants, module, options);
                    made.push((constants.clone(), copy.symbol));
                    copies.push(copy);
                }
                if let Some(&(_, symbol)) = made.iter().find(|(other, _)| *other == constants) {
                    caller[call].args[0] = caller.floating(Op::Address(symbol, 0), Type::I32);
                }
            }
        }
    }
    copies
}

fn constants(caller: &Function, call: Value, callee: &Function) -> Option<Constants> {
    let args = &caller[call].args[1..];
    let agrees = args.len() == callee.params().len()
        && args
            .iter()
            .zip(callee.params())
            .all(|(&arg, &param)| caller[arg].ty == callee[param].ty);
    agrees.then(|| {
        args.iter()
            .map(|&arg| {
                Some(caller[arg].op).filter(|op| matches!(op, Op::Const(_) | Op::Address(..)))
            })
            .collect()
    })
}

fn copy(
    original: &Function,
    constants: &Constants,
    module: &mut Module,
    options: &connex_optimize::Options,
) -> Function {
    let mut copy = original.clone();
    copy.symbol = module.fresh(&format!("{}.sized", module.name(original.symbol)));
    module.symbols[copy.symbol].attributes = module.symbols[original.symbol].attributes.clone();
    for (&param, op) in original.params().iter().zip(constants) {
        if let Some(constant) = op.map(|op| copy.floating(op, original[param].ty)) {
            copy.map_uses(|value| if value == param { constant } else { value });
        }
    }
    clean_up(&mut copy, &Context::new(module, options));
    loops::canonicalize(&mut copy);
    edit::compact(&mut copy);
    copy
}
