//! Unrolls short loops completely, and small counted ones by a factor.

use connex_ir::{
    Binary, Block, Builder, Condition, Edge, Function, Op, SourceLoop, Table, Terminator, Type,
    Value,
};

use super::affine::Linear;
use super::count::{iterations, retest};
use super::form::shapes;
use crate::analysis::{Counter, Flow, Ranges, Shape, split_offset};
use crate::edit::{Cloner, edge_to, edges_to, spill_escaping};
use crate::scalar::promote_slots;
use crate::{Context, Level};

/// How many instructions one pass may add to one function.
const GROWTH: usize = 1500;
/// What a call adds to the weight of a loop.
const CALL_WEIGHT: usize = 24;
/// A count at which a loop gets the largest factor that its size allows.
const MANY_TRIPS: u32 = 1 << 10;

/// Replaces disjoint loops, whose back edges are taken at most so many times, by copies of their bodies.
/// The tests stay, for [`clean_up`](crate::clean_up) to decide.
pub fn unroll_fully(function: &mut Function, flow: &Flow, chosen: &[(Shape, u32)]) {
    separate(function, flow, chosen.iter().map(|it| &it.0));
    for (shape, trips) in chosen {
        flatten(function, shape, *trips);
    }
    promote_slots(function);
}

/// Sends the values that leave these disjoint loops through slots.
fn separate<'a>(function: &mut Function, flow: &Flow, chosen: impl Iterator<Item = &'a Shape<'a>>) {
    let mut owners = Table::filled(flow.cfg.block_count(), None);
    for shape in chosen {
        shape
            .blocks()
            .iter()
            .for_each(|&block| owners[block] = Some(shape.id));
    }
    spill_escaping(function, &flow.cfg, |home, user| {
        owners[home].is_some() && owners[home] != owners[user]
    });
}

/// Puts copies of the body between the preheader and the loop.
fn peel(
    function: &mut Function,
    shape: &Shape,
    count: u32,
    mut each: impl FnMut(&mut Function, &Cloner),
) {
    let mut from = shape.preheader;
    for _ in 0..count {
        let mut cloner = Cloner::default();
        cloner.clone_blocks(function, shape.blocks());
        let (header, latch) = (cloner.block(shape.header), cloner.block(shape.latch));
        function[header].source_loop = None;
        edges_to(function, latch, header).for_each(|edge| edge.to = shape.header);
        edges_to(function, from, shape.header).for_each(|edge| edge.to = header);
        each(function, &cloner);
        from = latch;
    }
}

fn flatten(function: &mut Function, shape: &Shape, trips: u32) {
    peel(function, shape, trips, |_, _| {});
    let never = function.add_block();
    edges_to(function, shape.latch, shape.header).for_each(|edge| *edge = never.into());
    function[shape.header].source_loop = None;
}

fn wishes(function: &Function, shape: &Shape) -> SourceLoop {
    function[shape.header].source_loop.unwrap_or_default()
}

/// The size of a loop that may be copied. A call counts for more, since copies of it gain little,
/// and the offset of an address for nothing.
fn weight(function: &Function, shape: &Shape) -> Option<usize> {
    let mut weight = shape.size(function);
    for inst in shape.instructions(function) {
        match function[inst].op {
            Op::Asm(_) | Op::StackAllocate => return None,
            Op::Call(_) => weight += CALL_WEIGHT,
            Op::Load(_) | Op::Store(_) if split_offset(function, function[inst].args[0]).1 != 0 => {
                weight = weight.saturating_sub(1).max(1)
            }
            _ => {}
        }
    }
    shape.is_innermost().then_some(weight)
}

pub(crate) fn unroll_short_loops(function: &mut Function, context: &Context, flow: &Flow) -> bool {
    let (longest, largest) = match context.level {
        Level::O3 => (32, 480),
        Level::O2 => (16, 200),
        _ => (4, 12),
    };
    let mut room = GROWTH;
    let mut plan = |shape: Shape<'_>| {
        let (weight, asked) = (weight(function, &shape)?, wishes(function, &shape).unroll);
        let trips = shape.simulated_trips(
            function,
            asked.map_or(longest, |asked| u32::from(asked).min(1024) - 1),
        )?;
        let growth = weight * trips as usize;
        room = room
            .checked_sub(growth)
            .filter(|_| asked.is_some() || growth <= largest)?;
        Some(trips)
    };
    let chosen: Vec<(Shape, u32)> = shapes(function, flow)
        .into_iter()
        .filter_map(|shape| Some((shape, plan(shape)?)))
        .collect();
    if chosen.is_empty() {
        return false;
    }
    unroll_fully(function, flow, &chosen);
    true
}

struct Plan<'a> {
    shape: Shape<'a>,
    counter: Counter,
    count: Linear,
    factor: u32,
}

pub(crate) fn unroll_counted_loops(
    function: &mut Function,
    context: &Context,
    flow: &Flow,
) -> bool {
    let homes = function.homes(&flow.cfg);
    let (mut plans, mut ranges, mut room) = (Vec::new(), None, GROWTH);
    for shape in shapes(function, flow) {
        let (Some(weight), Some(counter)) = (
            weight(function, &shape),
            shape.counter(function, shape.latch),
        ) else {
            continue;
        };
        let most = factor(function, context, &shape, weight, Some(MANY_TRIPS));
        if most < 2 || shape.defines(&homes, counter.bound) {
            continue;
        }
        let ranges =
            ranges.get_or_insert_with(|| Ranges::new(function, &flow.cfg, &flow.dominators));
        let Some(count) = iterations(function, Some(ranges), &shape, &counter) else {
            continue;
        };
        let known = count.as_constant().map(|count| count as u32);
        let factor = factor(function, context, &shape, weight, known);
        // Any other loop is more likely to be short, and costs more to count.
        let is_simple = counter.step.abs() == 1
            || (counter.condition == Condition::Ne
                && counter.step.unsigned_abs().is_power_of_two());
        if factor > 1
            && (is_simple || known.is_some())
            && let Some(left) = room.checked_sub(weight * factor as usize)
        {
            room = left;
            plans.push(Plan {
                shape,
                counter,
                count,
                factor,
            });
        }
    }
    if plans.is_empty() {
        return false;
    }
    let entries: Vec<(Value, Value)> = plans.iter().map(|plan| plan.bounds(function)).collect();
    separate(function, flow, plans.iter().map(|plan| &plan.shape));
    plans
        .iter()
        .zip(entries)
        .for_each(|(plan, bounds)| plan.unroll(function, bounds));
    promote_slots(function);
    true
}

/// A power of two, or a divisor of the count if that is known.
fn factor(
    function: &Function,
    context: &Context,
    shape: &Shape,
    weight: usize,
    count: Option<u32>,
) -> u32 {
    let wishes = wishes(function, shape);
    let budget = match context.level {
        Level::O3 => 160,
        Level::O2 => 96,
        _ => 0,
    };
    // Stepping and testing are a smaller share of a loop on the array. Where the count is unknown it
    // may be small, and only the tightest loops repay working it out.
    let is_vector = |&inst: &Value| function[inst].ty == Type::Vector;
    let on_array = shape.instructions(function).iter().any(is_vector);
    let tight = match shape.exits(function).len() {
        1 if !on_array && shape.blocks().len() == 1 => 24,
        1 if shape.blocks().len() == 1 => 48,
        1 => 14,
        _ if context.target.narrow_offsets => 10,
        _ => 0,
    };
    let budget = match count.or(wishes.trips) {
        None if weight > tight => 0,
        Some(16..) if on_array => 2 * budget,
        None if on_array => 2 * budget,
        _ if on_array && weight > 16 => budget / 2,
        _ => budget,
    };
    let usual = count.or(wishes.trips).unwrap_or(u32::MAX);
    let most = (budget / weight.max(1) as u32)
        .min(
            if usual >= 32 && usual != u32::MAX && !outgrows_fetch(function, context, shape) {
                8
            } else {
                4
            },
        )
        .min(usual / 2);
    let most = wishes
        .unroll
        .map_or(most, |asked| asked.min(64).into())
        .max(1);
    let divisor =
        count.and_then(|count| (most / 2 + 1..=most).rfind(|&factor| count.is_multiple_of(factor)));
    divisor.unwrap_or(1 << most.ilog2())
}

/// Whether four copies would fit a fetch block and eight would not. Refills then cost more than the
/// tests that are saved.
fn outgrows_fetch(function: &Function, context: &Context, shape: &Shape) -> bool {
    const STEP_AND_TEST: usize = 4;
    let needs_address = |inst: &&Value| match function[**inst].op {
        Op::Load(access) | Op::Store(access) => {
            matches!(access.bytes, 1 | 2) && !context.target.narrow_offsets
        }
        _ => false,
    };
    let addresses = shape
        .instructions(function)
        .iter()
        .filter(needs_address)
        .count();
    let copy = shape.size(function).saturating_sub(STEP_AND_TEST).max(1) + addresses;
    let fits = |copies: usize| copies * copy + STEP_AND_TEST <= context.target.fetch_words as usize;
    fits(4) && !fits(8)
}

impl Plan<'_> {
    /// Computes in the preheader whether the unrolled loop runs at all, and where it ends.
    fn bounds(&self, function: &mut Function) -> (Value, Value) {
        let start = Linear::of(function, self.counter.induction.start);
        let mut builder = Builder::at(
            function,
            self.shape.preheader,
            function[self.shape.latch].location,
        );
        let whole = match self.count.as_constant() {
            Some(count) => builder.int((count as u32 / self.factor * self.factor).into()),
            None => {
                let count = self.count.build(&mut builder);
                builder.binary_with(Binary::And, count, -i64::from(self.factor))
            }
        };
        let distance = builder.binary_with(Binary::Mul, whole, self.counter.step.abs());
        let end = start.plus(&Linear::term(distance), self.counter.step.signum() as i32);
        (distance, end.build(&mut builder))
    }

    /// The copies form a loop of their own, and the original runs the iterations that are left.
    fn unroll(&self, function: &mut Function, (distance, end): (Value, Value)) {
        let Shape {
            preheader,
            header,
            latch,
            ..
        } = self.shape;
        let entry = edge_to(function, preheader, header).clone();
        let exit = self.counter.exit;
        let mut copies: Vec<(Block, Block, Value)> = Vec::new();
        peel(function, &self.shape, self.factor, |_, cloner| {
            copies.push((
                cloner.block(header),
                cloner.block(latch),
                cloner.value(self.counter.induction.next),
            ));
        });
        let (first, (_, last, next)) = (copies[0].0, copies[copies.len() - 1]);
        for &(_, latch, _) in &copies[..copies.len() - 1] {
            function[latch].terminator =
                Terminator::Jump(function[latch].terminator.edges()[1 - exit].clone());
        }
        let rest = function.add_block();
        let test = function[last].terminator.clone();
        let again = Edge::new(first, &test.edges()[1 - exit].args);
        function[rest].terminator = match self.count.as_constant() {
            Some(count) if (count as u32).is_multiple_of(self.factor) => {
                Terminator::Jump(test.edges()[exit].clone())
            }
            _ => test,
        };
        function[rest].location = function[latch].location;
        let retested = function[rest].terminator.operand().is_some();
        let edges = function[last].terminator.edges_mut();
        (edges[1 - exit], edges[exit]) = (again, rest.into());
        retest(function, last, exit, next, end);
        if let Terminator::Branch { hint, .. } = &mut function[last].terminator {
            hint.probe = hint.probe.map(|mut probe| {
                // The way out counts where it is tested again, if it is.
                if retested {
                    probe.adds[exit] = [0; 2];
                }
                probe.with_skipped(1 - exit, [self.factor - 1; 2])
            });
        }
        let unrolled = Edge::new(first, &entry.args);
        Builder::at(function, preheader, function[latch].location)
            .branch(distance, unrolled, entry);
        self.revise_wishes(function, first);
    }

    /// Neither the new loop, which starts at `unrolled`, nor the original is to be unrolled again.
    fn revise_wishes(&self, function: &mut Function, unrolled: Block) {
        let source = wishes(function, &self.shape);
        let rounds = source.trips.map(|trips| trips / self.factor);
        for (header, trips) in [
            (unrolled, rounds),
            (self.shape.header, Some(self.factor / 2)),
        ] {
            function[header].source_loop = Some(SourceLoop {
                unroll: Some(1),
                trips,
                ..source
            });
        }
    }
}
