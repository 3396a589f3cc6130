//! Decides which regions to jump over when no cell is in them, and how to run each divergent loop.

use connex_ir::{Block, Coherence, Function, Op, Table, Type};

use crate::canonical::{Source, sources};
use crate::cost::{self, Model, counted_trips, divergent_condition, hint_of};
use crate::predicate::{needs_a_cell, needs_mask};
use crate::schedule::{Arrival, Schedule};

/// The cost, in issue slots, that all the copies of one loop's body may reach.
const MOST_REPEATED: f32 = 120.0;

/// What it costs the controller to step a counter and test it.
const COUNTING: f32 = 2.0;

pub struct Plan {
    pub arrivals: Table<Block, Arrival>,
    /// The blocks whose region is skipped if their mask is empty.
    pub guarded: Table<Block, bool>,
    /// By header.
    pub loops: Table<Block, Option<Repetition>>,
    /// The highest block that has the same mask.
    roots: Table<Block, Block>,
}

/// How a divergent loop runs.
#[derive(Clone, Copy)]
pub struct Repetition {
    /// Cells that have left keep their state and so replay their last iteration, and the loop needs
    /// no mask of its own. Otherwise they are masked off, and their results are kept as they leave.
    pub replays: bool,
    /// Whether the latch must ask if any cell remains; otherwise a guard before it has.
    pub tests: bool,
    /// The iterations that run before the loop proper, without a test.
    pub peeled: u32,
    /// The iterations from one test to the next.
    pub stride: u32,
    /// An exit that constants decide, and the one iteration in which it is taken.
    pub counted: Option<(Source, u32)>,
}

impl Plan {
    pub fn new(function: &Function, schedule: &Schedule, model: &Model) -> Plan {
        let count = function.blocks.len();
        let mut plan = Plan {
            arrivals: schedule.arrivals(function),
            guarded: Table::filled(count, false),
            loops: Table::filled(count, None),
            roots: Table::filled(count, Function::ENTRY),
        };
        for &block in &schedule.order {
            plan.roots[block] = match plan.arrivals[block] {
                Arrival::Together => plan.roots[schedule.parent(block)],
                _ => block,
            };
        }
        // Backwards, since a loop that needs a cell hands that need to the code around it.
        let mut needy = Table::filled(count, false);
        for &block in schedule.order[1..].iter().rev() {
            let may_loop =
                || schedule.is_header(block) && counted_trips(function, schedule, block).is_none();
            needy[block] |= function[block]
                .insts
                .iter()
                .any(|&inst| needs_a_cell(function, inst));
            match plan.arrivals[block] {
                Arrival::Together => needy[schedule.parent(block)] |= needy[block] || may_loop(),
                Arrival::Remaining => {
                    needy[schedule.parent(block)] |= needy[block];
                    plan.loops[block] =
                        Some(plan.repetition(function, schedule, model, block, needy[block]));
                }
                _ => {
                    plan.guarded[block] =
                        needy[block] || guard_pays(function, schedule, model, block)
                }
            }
        }
        plan
    }

    fn repetition(
        &mut self,
        function: &Function,
        schedule: &Schedule,
        model: &Model,
        header: Block,
        needy: bool,
    ) -> Repetition {
        let region = schedule.region(header);
        let tail = self.roots[region[region.len() - 1]];
        let innermost = !region[1..].iter().any(|&block| schedule.is_header(block));
        let masked = |&block: &Block| hint_of(function, block, 0).coherence == Coherence::Masked;
        let (trips, body) = (
            cost::trips(function, schedule, header),
            model.regions[header].max(1.0),
        );
        let (mut peeled, mut stride, counted) = (0, 1, counted_exit(function, schedule, header));
        if innermost && !needy && !self.guarded[tail] && !region.iter().any(masked) {
            // A test every `k` iterations costs `test × trips / k`, and wastes `body × (k − 1) / 2`.
            // No iteration is wasted when the count runs out, as it often does if the trips come near it.
            let near = counted
                .map(|(_, last)| last as f32)
                .filter(|&most| most <= 2.0 * trips);
            let counting = if counted.is_some() { COUNTING } else { 0.0 };
            let (copies, worth) = (
                (MOST_REPEATED / body).max(1.0),
                (model.prices.test() + counting) * near.unwrap_or(trips).max(trips) / body,
            );
            if function[header]
                .source_loop
                .is_some_and(|source| source.trips.is_some())
                && 2.0 * body < 10.0 * model.prices.test()
            {
                peeled = (0.7 * trips).min(copies - 1.0) as u32;
            }
            let worth = worth * (1.0 - peeled as f32 / trips.max(1.0));
            stride = ((1.0 + (1.0 + 8.0 * worth).sqrt()) / 2.0)
                .min(copies - peeled as f32)
                .max(1.0) as u32;
        }
        // Testing where the last cells leave spares the rest of an iteration, but adds a jump to each.
        self.guarded[tail] |= stride == 1 && peeled == 0 && model.regions[tail] > trips;
        Repetition {
            replays: innermost && replay_pays(function, schedule, header),
            tests: !self.guarded[tail],
            peeled,
            stride,
            counted,
        }
    }
}

/// A loop's only uniform exit, if the iteration that takes it is known.
fn counted_exit(function: &Function, schedule: &Schedule, header: Block) -> Option<(Source, u32)> {
    let iteration = counted_trips(function, schedule, header)? - 1;
    let mut exits = schedule.shape(function, header).exits(function);
    exits.retain(|exit| divergent_condition(function, exit.0).is_none());
    (exits.len() == 1).then(|| (exits[0], iteration))
}

fn guard_pays(function: &Function, schedule: &Schedule, model: &Model, block: Block) -> bool {
    let last = schedule.region(block)[schedule.region(block).len() - 1];
    let ends_loop = schedule
        .repeats(function, last)
        .is_some_and(|header| !schedule.is_within(header, block));
    let hints = sources(function, &schedule.flow, block)
        .into_iter()
        .map(|(from, index)| {
            // A block that always goes on here is as likely to be empty as its own way in.
            let mut edge = (from, index);
            while divergent_condition(function, edge.0).is_none()
                && let [only] = sources(function, &schedule.flow, edge.0)[..]
            {
                edge = only;
            }
            divergent_condition(function, edge.0)
                .map(|_| hint_of(function, edge.0, edge.1))
                .unwrap_or_default()
        });
    !ends_loop
        && hints
            .into_iter()
            .all(|hint| model.prices.test_pays(hint, model.regions[block]))
}

/// Replaying is right if an iteration depends on its own cell's state alone and changes nothing else.
fn replay_pays(function: &Function, schedule: &Schedule, header: Block) -> bool {
    let (state, region) = (&function[header].params, schedule.region(header));
    let insts = || {
        region
            .iter()
            .flat_map(|&block| function[block].insts.iter().copied())
    };
    let is_private = |op: Op| !op.has_effects() && !matches!(op, Op::Reduce(_) | Op::CellShift(..));
    let edges = region
        .iter()
        .flat_map(|&block| function[block].terminator.edges());
    let results: usize = edges
        .filter(|edge| !schedule.is_within(edge.to, header))
        .map(|edge| edge.args.len())
        .sum();
    let masked = insts().filter(|&inst| needs_mask(function, inst)).count();
    state
        .iter()
        .all(|&param| function[param].ty == Type::Vector)
        && insts().all(|inst| is_private(function[inst].op))
        && state.len() <= results + masked
}
