//! Decides which calls to inline. Callees are optimized before their callers, so their sizes are real.

use std::cmp::Reverse;

use connex_ir::{
    Block, BlockData, Function, Inlining, Op, SlotData, Space, Terminator, Type, Value,
};

use super::{CallGraph, Marker};
use crate::analysis::Flow;
use crate::edit::{arguments, can_inline, compact, inline_call, instructions};
use crate::{Context, Level};

/// A caller may double, and grow by this much more.
const GROWTH: usize = 800;
/// A caller of this size takes only callees that are no larger than their calls.
const LARGEST_CALLER: usize = 2500;
/// Even `always_inline` stops here, since each level of such calls can double the code.
const LARGEST_FORCED: usize = 20_000;
/// The limit for a callee without which a loop might run on the array.
const LARGEST_ELEMENTAL: usize = 240;
/// Slots are not shared, so inlining may add only this many bytes to a frame.
const FRAME_GROWTH: u32 = 1536;
/// Local memory is scarcer by about this much.
const LOCAL_WEIGHT: u32 = 16;
/// Code is optimized again for each call that it is inlined through, so their number is limited.
const LAYERS: u32 = 6;

/// How often a function is inlined into itself, and the size that it may reach.
const RECURSION_DEPTH: usize = 2;
const LARGEST_RECURSION: usize = 72;

/// A function that is ready to be inlined.
pub(crate) struct Callee {
    pub function: Function,
    size: usize,
    frame: u32,
    has_loops: bool,
    /// It has no call, and no loop that writes, so each cell of an array could run it.
    is_elemental: bool,
    /// It calls one of its parameters.
    is_higher_order: bool,
    /// Through how many calls its deepest code has been inlined.
    layers: u32,
    /// It does something that belongs to a frame of its own.
    needs_frame: bool,
}

fn size(function: &Function) -> usize {
    let cost = |inst: Value| match function[inst].op {
        Op::Call(_) => 1 + function[inst].args.len(),
        _ => 1,
    };
    let edges: usize = function
        .blocks
        .values()
        .map(|block| block.terminator.edges().len() / 2)
        .sum();
    instructions(function).map(cost).sum::<usize>() + edges
}

fn weight(slot: &SlotData) -> u32 {
    slot.size.saturating_mul(if slot.space == Space::Local {
        LOCAL_WEIGHT
    } else {
        1
    })
}

impl Callee {
    /// The function must be compact.
    pub fn new(function: Function, context: &Context, layers: u32) -> Callee {
        let retreats = |(block, data): (Block, &BlockData)| {
            data.terminator.edges().iter().any(|edge| edge.to <= block)
        };
        let has_loops = function.blocks.iter().any(retreats);
        let recurses =
            instructions(&function).any(|inst| function.callee(inst) == Some(function.symbol));
        let hinders = |inst: Value| match function[inst].op {
            _ if function[inst].ty == Type::Vector => true,
            Op::Store(access) => access.volatile || has_loops,
            op => op.has_effects(),
        };
        let calls_parameter = |inst: Value| {
            matches!(function[inst].op, Op::Call(_))
                && function.params().contains(&function[inst].args[0])
        };
        let is_elemental = !instructions(&function).any(hinders);
        let is_higher_order = instructions(&function).any(calls_parameter);
        Callee {
            is_elemental,
            is_higher_order,
            size: size(&function),
            layers,
            frame: function
                .slots
                .values()
                .map(weight)
                .fold(0, u32::saturating_add),
            has_loops,
            needs_frame: recurses || context.calls_returns_twice(&function),
            function,
        }
    }
}

struct Site<'a> {
    block: Block,
    call: Value,
    callee: &'a Callee,
    depth: u32,
}

/// What [`inline_calls`] did.
#[derive(Clone, Copy)]
pub(crate) struct Inlined {
    /// The function's number of layers, which is 0 if nothing was inlined.
    pub layers: u32,
    /// Whether calls through pointers may have become direct.
    pub exposes_calls: bool,
}

/// `ready` has, at each function's index, those that are finished.
pub(crate) fn inline_calls(
    function: &mut Function,
    context: &Context,
    graph: &CallGraph,
    ready: &[Option<Callee>],
    marker: &mut Marker,
) -> Inlined {
    let sites = find_sites(function, graph, ready);
    let chosen = choose(function, context, graph, &sites);
    // From the end, so that splitting a block leaves the earlier calls where they were.
    for site in chosen.iter().rev() {
        let (call, callee) = (function[site.call].location, &site.callee.function);
        let values = function.values.len();
        let rest = inline_call(function, site.block, site.call, callee);
        // What follows the call is the first new block, and the caller's own.
        marker.mark_copy(function, [values, rest.0 as usize + 1], callee, call);
    }
    let layers = chosen.iter().map(|site| site.callee.layers + 1);
    Inlined {
        layers: layers.max().unwrap_or(0),
        exposes_calls: chosen.iter().any(|site| site.callee.is_higher_order),
    }
}

/// The reachable calls that could be inlined, in the order of their blocks.
fn find_sites<'a>(
    function: &Function,
    graph: &CallGraph,
    ready: &'a [Option<Callee>],
) -> Vec<Site<'a>> {
    let mut sites = Vec::new();
    for (block, data) in function.blocks.iter() {
        for &call in &data.insts {
            let callee = function
                .callee(call)
                .and_then(|symbol| ready[graph.body(symbol)?].as_ref());
            let callee = callee.filter(|callee| {
                !callee.needs_frame && can_inline(function, call, &callee.function)
            });
            sites.extend(callee.map(|callee| Site {
                block,
                call,
                callee,
                depth: 0,
            }));
        }
    }
    if !sites.is_empty() {
        let flow = Flow::new(function);
        sites.retain(|site| flow.cfg.is_reachable(site.block));
        for site in &mut sites {
            site.depth = flow.loops.depth(site.block);
        }
    }
    sites
}

/// The sites to inline, in the order given. Room goes first to those in loops, then to small callees.
fn choose<'s, 'a>(
    caller: &Function,
    context: &Context,
    graph: &CallGraph,
    sites: &'s [Site<'a>],
) -> Vec<&'s Site<'a>> {
    let mut by_merit: Vec<_> = sites.iter().enumerate().collect();
    by_merit.sort_by_key(|(_, site)| (Reverse(site.depth.min(3)), site.callee.size));
    let (mut total, mut frame) = (size(caller), 0u32);
    let limit = (2 * total + GROWTH).min(LARGEST_CALLER);
    by_merit.retain(|(_, site)| {
        let grown = frame.saturating_add(site.callee.frame);
        let fits = grown <= FRAME_GROWTH && site.callee.layers < LAYERS;
        let room = if fits { limit.saturating_sub(total) } else { 0 };
        let wanted = wants(caller, context, graph, site, room);
        if wanted {
            (total, frame) = (total + site.callee.size, grown);
        }
        wanted
    });
    by_merit.sort_unstable_by_key(|&(index, _)| index);
    by_merit.into_iter().map(|(_, site)| site).collect()
}

/// Inlines a small recursive function into itself, which spares most of the calls that would only
/// have met the base case.
pub(crate) fn inline_recursion(function: &mut Function, context: &Context) -> bool {
    let inlining = context.module.symbols[function.symbol].attributes.inlining;
    let allowed = context.level.copies_freely()
        && inlining != Inlining::Never
        && !context.options.no_inlining;
    let recursions = |function: &Function| -> Vec<(Block, Value)> {
        let calls = function
            .blocks
            .iter()
            .flat_map(|(block, data)| data.insts.iter().map(move |&call| (block, call)));
        calls
            .filter(|&(_, call)| {
                function.callee(call) == Some(function.symbol)
                    && can_inline(function, call, function)
            })
            .collect()
    };
    if !allowed || !context.has_body(function.symbol) || recursions(function).is_empty() {
        return false;
    }
    compact(function);
    let (original, mut changed) = (function.clone(), false);
    for _ in 0..RECURSION_DEPTH {
        let sites = recursions(function);
        if !original.slots.is_empty()
            || size(function) + sites.len() * size(&original) > LARGEST_RECURSION
        {
            break;
        }
        for &(block, call) in sites.iter().rev() {
            inline_call(function, block, call, &original);
        }
        changed = true;
    }
    changed
}

fn wants(
    caller: &Function,
    context: &Context,
    graph: &CallGraph,
    site: &Site,
    room: usize,
) -> bool {
    let (callee, symbols) = (site.callee, &context.module.symbols);
    let symbol = callee.function.symbol;
    let attributes = &symbols[callee.function.symbol].attributes;
    let args = arguments(&caller[site.call]);
    match attributes.inlining {
        Inlining::Always => return callee.size <= LARGEST_FORCED,
        Inlining::Never => return false,
        _ if context.level == Level::O0 || context.options.no_inlining => return false,
        _ if attributes.section != symbols[caller.symbol].attributes.section => return false,
        _ if callee.size <= 3 + args.len() && callee.frame <= 64 => return true,
        _ if attributes.cold || attributes.no_return => return false,
        _ => {}
    }
    let is_only_call = graph.calls_to(symbol) == 1 && graph.has_known_callers(symbol);
    let never_returns = caller[site.block].terminator == Terminator::Unreachable;
    if context.level == Level::Size || never_returns {
        return is_only_call && callee.size <= room;
    }
    // A function with loops of its own repays its call, and keeps its registers to itself.
    let mut limit = match (callee.has_loops, site.depth) {
        (false, _) if is_only_call => 600,
        (true, 0) if is_only_call => 120,
        (true, _) if is_only_call => 400,
        (false, 0) => 24,
        (false, _) => 70,
        (true, 0) => 16,
        (true, _) => 40,
    };
    // A call would keep a loop off the array.
    let is_function =
        |&arg: &Value| matches!(caller[arg].op, Op::Address(it, 0) if graph.body(it).is_some());
    let frees_loop = callee.is_elemental && site.depth > 0
        || callee.is_higher_order && callee.has_loops && args.iter().any(is_function);
    if frees_loop && context.target.cells > 0 && context.level.copies_freely() {
        limit = limit.max(LARGEST_ELEMENTAL);
    }
    let known = args
        .iter()
        .filter(|&&arg| caller[arg].op.is_floating())
        .count();
    limit += 8 * known.min(4) + 2 * args.len();
    if attributes.inlining == Inlining::Hinted || context.level == Level::O3 {
        limit *= 2;
    } else if context.level == Level::O1 {
        limit /= 2;
    }
    callee.size <= limit.min(room)
}
