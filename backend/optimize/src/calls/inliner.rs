//! Decides which calls to inline. Callees are optimized before their callers, so their sizes are real.

use connex_ir::{Block, BlockData, Function, Inlining, Op, SlotData, Space, Terminator, Value};

use super::origins::locations;
use super::{CallGraph, Draft, Origins};
use crate::analysis::Flow;
use crate::edit::{arguments, can_inline, compact, inline_call, instructions};
use crate::{Context, Level};

/// A caller of this size takes only callees that are no larger than their calls.
const LARGEST_CALLER: usize = 2500;
/// Even `always_inline` stops here, since each level of such calls can double the code.
const LARGEST_FORCED: usize = 20_000;
/// Slots are not shared, so inlining may add only this many bytes to a frame.
const FRAME_GROWTH: u32 = 1536;
/// Local memory is scarcer by about this much.
const LOCAL_WEIGHT: u32 = 16;
/// Code is optimized again for each call that it is inlined through, so their number is limited.
const LAYERS: u32 = 6;

const RECURSION_DEPTH: usize = 2;
const LARGEST_RECURSION: usize = 72;

/// A function that is ready to be inlined.
pub(crate) struct Callee {
    pub function: Function,
    size: usize,
    frame: u32,
    has_loops: bool,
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
        Callee {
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

/// `ready` has, at each function's index, those that are finished. Returns the function's
/// number of layers, which is 0 if nothing was inlined.
pub(crate) fn inline_calls(
    function: &mut Function,
    context: &Context,
    graph: &CallGraph,
    ready: &[Option<Callee>],
    (origins, draft): (&Origins, &mut Draft),
) -> u32 {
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
    if sites.is_empty() {
        return 0;
    }
    let flow = Flow::new(function);
    sites.retain(|site| flow.cfg.is_reachable(site.block));
    sites
        .iter_mut()
        .for_each(|site| site.depth = flow.loops.depth(site.block));
    let mut by_merit: Vec<usize> = (0..sites.len()).collect();
    by_merit.sort_by_key(|&index| {
        (
            std::cmp::Reverse(sites[index].depth.min(3)),
            sites[index].callee.size,
        )
    });
    let (mut total, mut chosen) = (size(function), vec![false; sites.len()]);
    let limit = (2 * total + 800).min(LARGEST_CALLER);
    let (mut frame, mut layers) = (0u32, 0);
    for index in by_merit {
        let site = &sites[index];
        let fits =
            frame.saturating_add(site.callee.frame) <= FRAME_GROWTH && site.callee.layers < LAYERS;
        let room = if fits { limit.saturating_sub(total) } else { 0 };
        if wants(function, context, graph, site, room) {
            chosen[index] = true;
            total += site.callee.size;
            frame = frame.saturating_add(site.callee.frame);
            layers = layers.max(site.callee.layers + 1);
        }
    }
    // From the end, so that splitting a block leaves the earlier calls where they were.
    for (site, _) in sites.iter().zip(&chosen).rev().filter(|it| *it.1) {
        let (call, callee) = (function[site.call].location, &site.callee.function);
        let values = function.values.len();
        let rest = inline_call(function, site.block, site.call, callee);
        // What follows the call is the first new block, and the caller's own.
        let blocks = rest.0 as usize + 1;
        if !context.module.is_built_in(callee.location) {
            let (copied, mut last) = (locations(function, [values, blocks]), None);
            for location in copied.filter(|it| it.line != 0 && call.line != 0 && **it != call) {
                let file = location.file;
                location.file = match last {
                    Some((from, to)) if from == file => to,
                    _ => origins.mark(draft, file, callee, call),
                };
                last = Some((file, location.file));
            }
        } else if !context.module.is_built_in(call) {
            // Steps and profiles should show the user's line, not those of the toolchain's headers.
            let insts = function.values.values_mut().skip(values);
            insts.for_each(|inst| inst.location = call);
            let blocks = function.blocks.values_mut().skip(blocks);
            blocks.for_each(|block| block.location = call);
        }
    }
    layers
}

/// Inlines a small recursive function into itself, which spares most of the calls that would only
/// have met the base case.
pub(crate) fn inline_recursion(function: &mut Function, context: &Context) -> bool {
    let inlining = context.module.symbols[function.symbol].attributes.inlining;
    let allowed = matches!(context.level, Level::O2 | Level::O3)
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
    let (symbol, attributes) = (
        callee.function.symbol,
        &symbols[callee.function.symbol].attributes,
    );
    let args = arguments(&caller[site.call]);
    match attributes.inlining {
        Inlining::Always => return callee.size <= LARGEST_FORCED,
        Inlining::Never => return false,
        _ if context.level == Level::O0 || context.options.no_inlining => return false,
        _ if attributes.section != symbols[caller.symbol].attributes.section => return false,
        _ if callee.size <= 3 + args.len() && callee.frame <= 64 => return true,
        _ if attributes.cold || attributes.no_return => {
            return false;
        }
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
