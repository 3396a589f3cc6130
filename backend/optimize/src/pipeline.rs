//! The order of the passes.

use connex_ir::{Function, Inlining, Module};
use rayon::prelude::*;

use crate::analysis::Flow;
use crate::calls::{self, CallGraph, Callee, Marker, Marks};
use crate::context::Facts;
use crate::legalize::{self, MaskUse, Runtime};
use crate::{Context, Level, Options, combine, edit, loops, scalar};

/// How often a group of passes is repeated while it finds more to do.
const ROUNDS: usize = 3;

/// Runs each `pass(arguments)` on a function, and tells whether any changed it.
macro_rules! passes {
    ($function:ident, $context:ident: $($module:ident::$pass:ident($($arg:expr),*);)+) => {{
        let mut changed = false;
        $(
            let pass = |function: &mut Function| $module::$pass(function $(, $arg)*);
            changed |= $context.run(stringify!($pass), $function, pass);
        )+
        changed
    }};
}

/// Simplifies a module from the frontend. Its loops keep the shape that the source gave them, in
/// [canonical form](loops::canonicalize).
pub fn early(module: &mut Module, options: &Options) {
    let must_inline = module
        .symbols
        .values()
        .any(|data| data.attributes.inlining == Inlining::Always);
    if options.level == Level::O0 && !must_inline {
        return;
    }
    calls::remove_unused(module);
    each_function(module, Facts::new(module), options, |function, context| {
        if is_optimized(function, context) {
            passes!(function, context: calls::expand_library_calls(context););
            clean_up(function, context);
            passes!(function, context: calls::loop_tail_recursion(context););
        }
    });
    calls::remove_unused(module);
    let graph = &CallGraph::new(module);
    if options.level != Level::O0 {
        calls::propagate_arguments(module, graph);
    }
    inline_bottom_up(module, options, graph);
    calls::remove_unused(module);
}

/// Returns how many layers of calls it has inlined.
fn inline_and_simplify(
    function: &mut Function,
    context: &Context,
    graph: &CallGraph,
    ready: &[Option<Callee>],
    marker: &mut Marker,
) -> u32 {
    if context.calls_returns_twice(function) {
        return 0;
    }
    let mut inline = |function: &mut Function| {
        let pass = |it: &mut Function| calls::inline_calls(it, context, graph, ready, marker);
        context.run("inline_calls", function, pass)
    };
    let first = inline(function);
    let mut layers = first.layers;
    if is_optimized(function, context) {
        simplify(function, context, layers > 0);
        if first.exposes_calls
            && let more @ 1.. = inline(function).layers
        {
            layers += more;
            simplify(function, context, true);
        }
        if passes!(function, context: calls::inline_recursion(context);) {
            simplify(function, context, true);
        }
    }
    layers
}

fn is_optimized(function: &Function, context: &Context) -> bool {
    context.level != Level::O0 && !context.calls_returns_twice(function)
}

/// Tidies a function after any change: promotes slots, folds, numbers values, forwards loads, and
/// removes dead code and needless blocks.
pub fn clean_up(function: &mut Function, context: &Context) {
    passes!(function, context:
        scalar::promote_slots();
        scalar::simplify_cfg();
    );
    tidy(function, context);
    for _ in 0..ROUNDS {
        if !passes!(function, context: scalar::split_slots(context);) {
            break;
        }
        passes!(function, context: scalar::promote_slots(););
        tidy(function, context);
    }
}

fn tidy(function: &mut Function, context: &Context) {
    passes!(function, context:
        combine::combine(context);
        scalar::remove_dead_code(context);
        scalar::simplify_cfg();
    );
}

fn thread(function: &mut Function, context: &Context) {
    for _ in 0..ROUNDS {
        if !passes!(function, context: scalar::thread_jumps(context);) {
            break;
        }
        passes!(function, context:
            scalar::remove_dead_code(context);
            scalar::simplify_cfg();
        );
    }
}

fn canonical_loops(function: &mut Function, context: &Context) -> Flow {
    context.run("canonicalize", function, loops::canonicalize)
}

fn simplify(function: &mut Function, context: &Context, has_grown: bool) {
    if passes!(function, context: calls::expand_library_calls(context);) | has_grown {
        clean_up(function, context);
    }
    thread(function, context);
    passes!(function, context:
        scalar::propagate_constants();
        scalar::form_selects(context);
        scalar::drop_undemanded();
    );
    tidy(function, context);
    let dropped_stores = passes!(function, context: scalar::remove_dead_stores(context););
    let flow = &canonical_loops(function, context);
    if dropped_stores {
        passes!(function, context: scalar::remove_dead_code(context););
    }
    let moved = flow.has_loops()
        && passes!(function, context:
            loops::carry_keys(flow);
            loops::hoist_invariants(context, flow);
            loops::delete_loops(context, flow);
        );
    if moved {
        tidy(function, context);
        canonical_loops(function, context);
    }
}

/// Finishes optimizing, and legalizes the module for code generation.
pub fn late(module: &mut Module, options: &Options) {
    calls::remove_inline_only(module);
    if options.level != Level::O0 {
        scalar::tabulate_switches(module);
    }
    let runtime = &Runtime::declare(module);
    let masks = &MaskUse::new(module);
    let facts = facts(module, options);
    each_function(module, facts, options, |function, context| {
        if context.level == Level::O0 {
            passes!(function, context: scalar::promote_temporaries(););
        }
        let masked =
            passes!(function, context: legalize::resolve_caller_mask(context, masks, runtime););
        if is_optimized(function, context) {
            let reshaped = reshape(function, context);
            if lower_types(function, context, runtime) | masked | reshaped {
                passes!(function, context: scalar::drop_undemanded(););
                tidy(function, context);
                thread(function, context);
                passes!(function, context: scalar::remove_dead_stores(context););
            }
            tune_loops(function, context);
            passes!(function, context: scalar::expand_multiplications(context););
            lower_operations(function, context, runtime);
            arrange(function, context, runtime);
        } else {
            lower_types(function, context, runtime);
            lower_operations(function, context, runtime);
        }
        passes!(function, context: scalar::remove_dead_code(context););
    });
    calls::remove_unused(module);
}

/// What needs the program's own types, and the ranges that a test at the top of a loop gives.
fn reshape(function: &mut Function, context: &Context) -> bool {
    let joined = passes!(function, context: scalar::join_conditions(););
    let mut flow = canonical_loops(function, context);
    let has_loops = flow.has_loops();
    for _ in 0..ROUNDS {
        if !passes!(function, context: loops::unroll_short_loops(context, &flow);) {
            break;
        }
        clean_up(function, context);
        flow = canonical_loops(function, context);
    }
    if passes!(function, context: loops::thread_state_machines(context, &flow);) {
        tidy(function, context);
        flow = canonical_loops(function, context);
    }
    let changed = passes!(function, context:
        scalar::expand_divisions(context, &flow);
        loops::rotate_loops(context, &flow);
    );
    if has_loops {
        passes!(function, context: scalar::simplify_cfg(););
    }
    changed || joined || has_loops
}

fn lower_types(function: &mut Function, context: &Context, runtime: &Runtime) -> bool {
    passes!(function, context:
        legalize::lower_block_moves(context, runtime);
        legalize::lower_switches(context);
        legalize::lower_floats(runtime);
        legalize::split_words(runtime);
    )
}

fn tune_loops(function: &mut Function, context: &Context) {
    let flow = &canonical_loops(function, context);
    if !flow.has_loops() {
        return;
    }
    passes!(function, context: loops::hoist_invariants(context, flow););
    let fewer_accesses = passes!(function, context:
        loops::promote_places(context, flow);
        loops::reuse_across_iterations(context, flow);
    );
    if fewer_accesses {
        passes!(function, context: scalar::remove_dead_code(context););
    }
    passes!(function, context:
        loops::reduce_strength(context, flow);
        scalar::remove_dead_code(context);
        loops::unroll_counted_loops(context, flow);
    );
    tidy(function, context);
}

fn lower_operations(function: &mut Function, context: &Context, runtime: &Runtime) {
    passes!(function, context:
        legalize::lower_operations(context.target, runtime);
        legalize::lower_selects(context.target);
        legalize::lower_masked_calls(runtime);
    );
}

/// Splitting words again puts each `Pair`, `Low` and `High` back beside its call.
fn arrange(function: &mut Function, context: &Context, runtime: &Runtime) {
    passes!(function, context:
        scalar::sign_extend_loads();
        scalar::sink_instructions();
        scalar::simplify_cfg();
        legalize::split_words(runtime);
        scalar::localize(context.target);
        calls::mark_tail_calls(context);
    );
}

fn facts(module: &Module, options: &Options) -> Facts {
    match options.level {
        Level::O0 => Facts::new(module),
        _ => Facts::with_effects(module, options),
    }
}

fn each_function(
    module: &mut Module,
    facts: Facts,
    options: &Options,
    work: impl Fn(&mut Function, &Context) + Sync,
) {
    let mut functions = std::mem::take(&mut module.functions);
    let context = Context::knowing(facts, module, options);
    let mut longest_first: Vec<&mut Function> = functions.iter_mut().collect();
    longest_first.sort_by_key(|function| std::cmp::Reverse(function.values.len()));
    longest_first.into_iter().par_bridge().for_each(|function| {
        work(function, &context);
        edit::compact(function);
    });
    module.functions = functions;
}

/// Inlines into each function and simplifies it, callees first.
fn inline_bottom_up(module: &mut Module, options: &Options, graph: &CallGraph) {
    let facts = facts(module, options);
    let mut waiting: Vec<Option<Function>> = module.functions.drain(..).map(Some).collect();
    let mut ready: Vec<Option<Callee>> = waiting.iter().map(|_| None).collect();
    let mut marks = Marks::of(module);
    let context = Context::knowing(facts, module, options);
    for wave in graph.bottom_up() {
        let functions: Vec<Function> = wave
            .iter()
            .filter_map(|&index| waiting[index].take())
            .collect();
        let finish = |mut function: Function| {
            let mut marker = marks.marker(module);
            let layers = inline_and_simplify(&mut function, &context, graph, &ready, &mut marker);
            edit::compact(&mut function);
            (Callee::new(function, &context, layers), marker.draft)
        };
        let finished: Vec<_> = functions
            .into_par_iter()
            .with_max_len(1)
            .map(finish)
            .collect();
        for (index, (mut callee, draft)) in wave.into_iter().zip(finished) {
            marks.adopt(&mut callee.function, draft);
            ready[index] = Some(callee);
        }
    }
    marks.store(module);
    module.functions = ready
        .into_iter()
        .flatten()
        .map(|callee| callee.function)
        .collect();
}
