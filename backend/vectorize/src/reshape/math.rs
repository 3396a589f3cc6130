//! Brings the library's short functions of floats into the loops that call them, where they become
//! arithmetic that cells can do.

use connex_ir::{
    Conversion, Definition, Function, Inlining, Linkage, Module, Op, Symbol, Type, Value,
};
use connex_optimize::analysis::Flow;
use connex_optimize::edit::{self, import_function};
use rustc_hash::{FxHashMap, FxHashSet};

use super::promises::{Reach, parallel_loops};
use crate::Library;

/// Those that neither work in double precision nor look up a table.
const SHORT: &str = "fminf fmaxf fdimf copysignf fabsf truncf ceilf floorf roundf rintf nearbyintf lroundf lrintf sqrtf";
/// Those of `double` that give for floats what their namesakes give.
const EXACT: &str = "fmin fmax copysign fabs trunc ceil floor round rint nearbyint sqrt";

/// For a module as the frontend leaves it. The optimizer's early passes then inline the copies.
pub fn import_math(module: &mut Module, library: Library) {
    narrow_calls(module);
    let declared: Vec<Symbol> = SHORT
        .split(' ')
        .filter_map(|name| module.find(name))
        .collect();
    if declared.is_empty() {
        return;
    }
    let (own, definitions) = (module.functions.len(), module.definitions());
    let (mut copies, sharing_errno) = (FxHashMap::default(), roots_beside_calls(module));
    // The list grows: a copy may call another of them.
    let mut index = 0;
    while index < module.functions.len() {
        for (call, callee) in short_calls(module, index, index < own) {
            let is_own = (definitions.get(callee)).is_some_and(|&it| it != Definition::Elsewhere);
            if is_own || sharing_errno.contains(&(index, call)) {
                continue;
            }
            let copy = *copies.entry(callee).or_insert_with(|| {
                let name = module.name(callee).to_owned();
                let copy = import_function(module, &library(&name)?, &name)?;
                module.symbols[copy].attributes.inlining = Inlining::Always;
                Some(copy)
            });
            let function = &mut module.functions[index];
            function[call].args[0] =
                function.floating(Op::Address(copy.unwrap_or(callee), 0), Type::I32);
        }
        index += 1;
    }
}

/// The calls of `sqrtf`, each with its function's index, that a parallel loop makes along with calls that may
/// use `errno`. Inlined, they would set that of the thread that starts the loop.
fn roots_beside_calls(module: &Module) -> FxHashSet<(usize, Value)> {
    let Some(root) = module.find("sqrtf") else {
        return FxHashSet::default();
    };
    let calls_others = |reach: &Reach| {
        (reach.unseen.iter()).any(|callee| !callee.is_some_and(|it| is_short(module, it)))
    };
    let (mut blocks, mut functions) = (Vec::new(), FxHashSet::default());
    for reach in parallel_loops(module).into_iter().filter(calls_others) {
        blocks.extend(reach.blocks.iter().map(|&block| (reach.owner, block)));
        functions.extend(reach.functions);
    }
    for index in functions {
        blocks.extend((module.functions[index].blocks.keys()).map(|block| (index, block)));
    }
    let calls = blocks.into_iter().flat_map(|(index, block)| {
        let function = &module.functions[index];
        let roots =
            (function[block].insts.iter()).filter(move |&&it| function.callee(it) == Some(root));
        roots.map(move |&call| (index, call))
    });
    calls.collect()
}

fn is_short(module: &Module, callee: Symbol) -> bool {
    SHORT.split(' ').any(|name| name == module.name(callee))
}

/// `fabs(x)` of a float is `fabsf(x)`, and so on. A root is the same only if it is rounded to a float at once.
fn narrow_calls(module: &mut Module) {
    let definitions = module.definitions();
    let is_library = |module: &Module, name: &str| {
        (module.find(name)).is_none_or(|it| {
            definitions
                .get(it)
                .is_none_or(|&it| it == Definition::Elsewhere)
        })
    };
    let mut singles = FxHashMap::default();
    for name in EXACT.split(' ') {
        let single = format!("{name}f");
        if let Some(double) = module.find(name)
            && is_library(module, name)
            && is_library(module, &single)
        {
            singles.insert(double, (module.intern(&single), name == "sqrt"));
        }
    }
    for function in module.functions.iter_mut().filter(|_| !singles.is_empty()) {
        narrow_in(function, &singles);
    }
}

fn narrow_in(function: &mut Function, singles: &FxHashMap<Symbol, (Symbol, bool)>) {
    const RESIZE: Op = Op::Convert(Conversion::FloatResize);
    let mut used_whole = FxHashSet::default();
    for block in function.blocks.values() {
        used_whole.extend(block.terminator.uses());
        let others = block
            .insts
            .iter()
            .filter(|&&inst| function[inst].op != RESIZE);
        used_whole.extend(others.flat_map(|&inst| function[inst].args.iter().copied()));
    }
    let mut widened = FxHashMap::default();
    edit::rewrite(function, |builder, inst| {
        let function = &*builder.function;
        if function[inst].op == RESIZE {
            return widened.get(&function[inst].args[0]).copied();
        }
        let &(single, rounds) = singles.get(&function.callee(inst)?)?;
        let narrow = |&arg: &Value| {
            (function[arg].op == RESIZE && function[arg].ty == Type::F64)
                .then(|| function[arg].args[0])
        };
        let args: Vec<Value> = function[inst].args[1..]
            .iter()
            .map(narrow)
            .collect::<Option<_>>()?;
        (function[inst].ty == Type::F64 && !(rounds && used_whole.contains(&inst))).then(|| {
            let result = builder.call(single, Type::F32, &args);
            let wide = builder.convert(Conversion::FloatResize, Type::F64, result);
            widened.insert(wide, result);
            wide
        })
    });
}

fn short_calls(module: &Module, index: usize, only_in_loops: bool) -> Vec<(Value, Symbol)> {
    let function = &module.functions[index];
    let mut calls = Vec::new();
    for (block, data) in function.blocks.iter() {
        let direct = data
            .insts
            .iter()
            .filter_map(|&call| Some((block, call, function.callee(call)?)));
        calls.extend(direct.filter(|&(.., callee)| is_short(module, callee)));
    }
    // A helper that is itself inlined into a loop shows no loop yet.
    let is_helper = module.symbols[function.symbol].linkage != Linkage::External;
    if only_in_loops && !is_helper && !calls.is_empty() {
        let flow = Flow::new(function);
        calls.retain(|&(block, ..)| flow.loops.of(block).is_some());
    }
    calls
        .into_iter()
        .map(|(_, call, callee)| (call, callee))
        .collect()
}
