//! Decides which regions to jump over when no cell is in them, and how to run each divergent loop.

use connex_ir::{Block, Coherence, Function, Op, Table, Type, Value};

use crate::canonical::{Source, sources};
use crate::cost::{self, Model, Prices, counted_trips, divergent_condition, hint_of};
use crate::predicate::{needs_a_cell, needs_mask};
use crate::reach::Loads;
use crate::schedule::{Arrival, Schedule};

/// The cost, in issue slots, that all the copies of one loop's body may reach.
const MOST_REPEATED: f32 = 240.0;

/// What it costs the controller to step a counter and test it.
const COUNTING: f32 = 2.0;

/// The share of a loop's measured trips that nearly every entry is taken to make.
const SURE_SHARE: f32 = 0.7;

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

/// When some cell must be active for the controller to run a region.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Need {
    None,
    /// In one of the last few iterations of the loop around it, this one included.
    Lately,
    Always,
}

impl Need {
    fn of(function: &Function, loads: &Loads, inst: Value) -> Need {
        if !needs_a_cell(function, inst) || loads.follows_neighbour(inst) {
            Need::None
        } else if loads.creeps(inst) {
            Need::Lately
        } else {
            Need::Always
        }
    }

    /// What a loop with this need asks of the code around it.
    fn outside(self) -> Need {
        match self {
            Need::None => Need::None,
            _ => Need::Always,
        }
    }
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
        let mut needs = Table::filled(count, Need::None);
        let loads = Loads::new(function, schedule);
        for &block in schedule.order[1..].iter().rev() {
            let may_loop =
                || schedule.is_header(block) && counted_trips(function, schedule, block).is_none();
            let own = function[block].insts.iter();
            let need = own.fold(needs[block], |need, &inst| {
                need.max(Need::of(function, &loads, inst))
            });
            let handed = match plan.arrivals[block] {
                Arrival::Together if may_loop() => Need::Always,
                Arrival::Together if !schedule.is_header(block) => need,
                Arrival::Together => need.outside(),
                Arrival::Remaining => {
                    let needy = need == Need::Always;
                    plan.loops[block] =
                        Some(plan.repetition(function, schedule, model, block, needy));
                    need.outside()
                }
                _ => {
                    plan.guarded[block] =
                        need != Need::None || guard_pays(function, schedule, model, block);
                    Need::None
                }
            };
            let around = &mut needs[schedule.parent(block)];
            *around = handed.max(*around);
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
        let trips = cost::trips(function, schedule, header);
        let counted = counted_exit(function, schedule, header);
        let (peeled, stride) =
            if innermost && !needy && !self.guarded[tail] && !region.iter().any(masked) {
                let measured = function[header]
                    .source_loop
                    .is_some_and(|source| source.trips.is_some());
                let count = counted.map(|(_, last)| last as f32);
                cadence(
                    model.prices,
                    model.regions[header].max(1.0),
                    trips,
                    measured,
                    count,
                )
            } else {
                (0, 1)
            };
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

/// How many iterations to peel, and how many to run between tests, for a body that costs `body`.
/// `count` is the most that there can be, if a counter says so.
fn cadence(
    prices: Prices,
    body: f32,
    trips: f32,
    measured: bool,
    count: Option<f32>,
) -> (u32, u32) {
    // No iteration is wasted when the count runs out, as it often does if the trips come near it.
    let expected = count
        .filter(|&most| most <= 2.0 * trips)
        .unwrap_or(trips)
        .max(trips);
    let test = prices.repeated_test() + count.map_or(0.0, |_| COUNTING);
    let cost = |&(peeled, stride): &(u32, u32)| {
        let (tested, stride) = (expected - peeled as f32, stride as f32);
        test * tested / stride + body * (stride - 1.0) / 2.0
    };
    let copies = (MOST_REPEATED / body).max(1.0) as u32;
    let is_short = measured && body < 5.0 * prices.test();
    let sure = if is_short {
        (SURE_SHARE * trips) as u32
    } else {
        0
    };
    (1..=copies)
        .map(|stride| (sure.min(copies - stride), stride))
        .min_by(|one, other| cost(one).total_cmp(&cost(other)))
        .expect("there is a copy")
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
