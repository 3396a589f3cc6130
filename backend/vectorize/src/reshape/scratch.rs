//! Dissolves the small local arrays that a loop uses as scratch, such as a median's window. Once the short
//! loops that index one are unrolled, its elements become variables, of which each cell has its own.

use connex_ir::{
    Binary, Block, Builder, Cfg, Condition, Function, Location, Loop, Op, Slot, SourceLoop, Space,
    Type, Value,
};
use connex_optimize::analysis::{Flow, Shape};
use connex_optimize::{Context, clean_up, edit, loops};

use crate::cone::cone;
use crate::prepare::{LARGEST, screen};

/// In bytes.
const LARGEST_ARRAY: u32 = 256;
const MOST_TRIPS: u32 = 32;
/// About half of what unrolling adds folds away.
const MOST_GROWTH: usize = 2 * LARGEST;
/// The most elements among which data may pick.
const MOST_PICKED: u32 = 32;
/// Each round unrolls one level of loops.
const ROUNDS: usize = 6;

pub struct Dissolved {
    pub function: Function,
    /// Each loop that is gone, with the loops that were around it, innermost first.
    pub unrolled: Vec<(Location, Vec<Location>)>,
}

/// A load or store in a slot, at an offset that is not a constant.
struct Indexed {
    block: Block,
    inst: Value,
    slot: Slot,
}

/// A copy of the function without such arrays, unless it has none or one resists.
pub fn dissolve_arrays(original: &mut Function, context: &Context) -> Option<Dissolved> {
    let slots = scratch_slots(original, context);
    if slots.is_empty() {
        return None;
    }
    let (mut function, mut unrolled, mut room) = (original.clone(), Vec::new(), MOST_GROWTH);
    for _ in 0..ROUNDS {
        let flow = &loops::canonicalize(&mut function);
        let mut accesses = indexed_accesses(&function, flow);
        accesses.retain(|it| slots.contains(&it.slot));
        let nearest = |it: &Indexed| {
            flow.loops
                .around(it.block)
                .find_map(|id| short(&function, flow, id))
        };
        let mut chosen: Vec<(Shape, u32)> = accesses.iter().filter_map(nearest).collect();
        if chosen.is_empty() {
            let is_done = accesses.is_empty()
                || !unrolled.is_empty() && pick_all(&mut function, &accesses, room, context);
            return is_done.then_some(Dissolved { function, unrolled });
        }
        chosen.sort_by_key(|it| it.0.id);
        chosen.dedup_by_key(|it| it.0.id);
        let headers: Vec<Block> = chosen.iter().map(|it| it.0.header).collect();
        let holds_other = |shape: &Shape| {
            headers
                .iter()
                .any(|&it| it != shape.header && shape.contains(it))
        };
        chosen.retain(|it| !holds_other(&it.0));
        for (shape, trips) in &chosen {
            room = room.checked_sub(shape.size(&function) * *trips as usize)?;
            let source = |id: Loop| Some(function[flow.loops[id].header].source_loop?.location);
            let around = flow.loops.around(shape.preheader).filter_map(source);
            unrolled.extend(source(shape.id).map(|own| (own, around.collect())));
        }
        loops::unroll_fully(&mut function, flow, &chosen);
        clean_up(&mut function, context);
    }
    None
}

/// The small arrays that an inner loop writes, within a long loop that might be offloaded.
fn scratch_slots(function: &mut Function, context: &Context) -> Vec<Slot> {
    let is_small = |function: &Function, slot: Slot| {
        let data = &function.slots[slot];
        data.space == Space::Main && data.size <= LARGEST_ARRAY
    };
    if !function.slots.keys().any(|slot| is_small(function, slot)) {
        return Vec::new();
    }
    let (flow, function) = (&loops::canonicalize(function), &*function);
    let is_host = |id| {
        short(function, flow, id).is_none() && screen(context.module, function, flow, id).is_ok()
    };
    let is_shared = |it: &Indexed| {
        let mut hints = flow
            .loops
            .around(it.block)
            .map(|id| hints(function, flow, id));
        hints.any(|hints| hints.parallel && it.slot.0 < hints.first_slot)
    };
    let (accesses, mut slots) = (indexed_accesses(function, flow), Vec::new());
    for &Indexed { block, inst, slot } in &accesses {
        if matches!(function[inst].op, Op::Store(_))
            && is_small(function, slot)
            && !slots.contains(&slot)
            && flow.loops.around(block).skip(1).any(is_host)
        {
            slots.push(slot);
        }
    }
    slots.retain(|&slot| !accesses.iter().any(|it| it.slot == slot && is_shared(it)));
    slots
}

fn hints(function: &Function, flow: &Flow, id: Loop) -> SourceLoop {
    function[flow.loops[id].header]
        .source_loop
        .unwrap_or_default()
}

/// Tells whether that has dissolved their slots. If not, the function is spoilt: it writes elements that
/// other threads may own.
fn pick_all(function: &mut Function, accesses: &[Indexed], room: usize, context: &Context) -> bool {
    if accesses.len() * 2 * MOST_PICKED as usize > room {
        return false;
    }
    edit::rewrite(function, |builder, inst| {
        pick(
            builder,
            inst,
            accesses.iter().find(|it| it.inst == inst)?.slot,
        )
    });
    clean_up(function, context);
    let is_left = |value: Value| {
        accesses
            .iter()
            .any(|it| function[value].op == Op::Slot(it.slot))
    };
    Cfg::new(function).order().iter().all(|&block| {
        let operands = function[block]
            .insts
            .iter()
            .flat_map(|&inst| function[inst].args.iter().copied());
        !operands
            .chain(function[block].terminator.uses())
            .any(is_left)
    })
}

/// How many places in its slot an access may be at, if they are few.
fn elements(function: &Function, inst: Value, slot: Slot) -> Option<u32> {
    let (Op::Load(access) | Op::Store(access)) = function[inst].op else {
        return None;
    };
    let (data, bytes) = (&function.slots[slot], u32::from(access.bytes));
    let is_aligned = (1..=data.align.min(4)).contains(&bytes) && !access.volatile;
    is_aligned
        .then(|| data.size / bytes)
        .filter(|count| (1..=MOST_PICKED).contains(count))
}

/// An access whose index depends on data, as one to every element and a selection.
fn pick(builder: &mut Builder, inst: Value, slot: Slot) -> Option<Value> {
    let (count, data) = (
        elements(builder.function, inst, slot)?,
        builder.function[inst].clone(),
    );
    let (Op::Load(access) | Op::Store(access)) = data.op else {
        return None;
    };
    let (base, stored) = (
        builder.function.floating(Op::Slot(slot), Type::I32),
        data.args.get(1).copied(),
    );
    let ty = stored.map_or(data.ty, |it| builder.ty(it));
    let (offset, mut picked) = (builder.binary(Binary::Sub, data.args[0], base), None);
    for element in 0..count {
        let own = builder.int((element * u32::from(access.bytes)).into());
        let (address, is_it) = (
            builder.binary(Binary::Add, base, own),
            builder.compare(Condition::Eq, offset, own),
        );
        let old = builder.load(ty, access, address);
        if let Some(new) = stored {
            let value = builder.select(is_it, new, old);
            builder.store(access, address, value);
        }
        picked = Some(picked.map_or(old, |other| builder.select(is_it, old, other)));
    }
    picked
}

/// A loop that may be unrolled, with its trips.
fn short<'a>(function: &Function, flow: &'a Flow, id: Loop) -> Option<(Shape<'a>, u32)> {
    let (shape, hints) = (Shape::new(function, flow, id)?, hints(function, flow, id));
    let trips = shape.simulated_trips(function, MOST_TRIPS)?;
    let is_unique = |&inst: &Value| matches!(function[inst].op, Op::Asm(_) | Op::StackAllocate);
    let stays = hints.parallel
        || hints.unroll == Some(1)
        || shape.instructions(function).iter().any(is_unique);
    (!stays).then_some((shape, trips))
}

fn indexed_accesses(function: &Function, flow: &Flow) -> Vec<Indexed> {
    let is_term = |value: Value| function[value].op != Op::Binary(Binary::Add);
    let mut found = Vec::new();
    for &block in flow.cfg.order() {
        for &inst in &function[block].insts {
            if !matches!(function[inst].op, Op::Load(_) | Op::Store(_)) {
                continue;
            }
            let (mut base, mut varies) = (None, false);
            for term in cone(function, [function[inst].args[0]], is_term) {
                match function[term].op {
                    Op::Slot(slot) => base = Some(slot),
                    Op::Const(_) | Op::Binary(Binary::Add) => {}
                    _ => varies = true,
                }
            }
            found.extend(
                base.filter(|_| varies)
                    .map(|slot| Indexed { block, inst, slot }),
            );
        }
    }
    found
}
