//! What vector code costs, in issue slots, and how likely its cells are to agree.

use connex_ir::{
    Binary, Block, BranchHint, Coherence, Function, Op, Probe, Reduction, Table, Tally, Terminator,
    Type, Value,
};

use crate::Costs;
use crate::schedule::Schedule;

/// What putting one instruction or one value under a mask adds.
pub const MASKING: f32 = 2.0;

/// How much less a jump saves than it seems to, since selects on one mask share its cost.
const MARGIN: f32 = 4.0;

/// The chance that no cell takes an edge of which nothing is known, and one said to be unlikely.
const UNKNOWN_EMPTY: f32 = 0.08;
const UNLIKELY_EMPTY: f32 = 0.7;
/// The greatest chance for one cell, out of 65535, that counts as unlikely.
const UNLIKELY: u16 = 8192;

pub const UNKNOWN_TRIPS: u32 = 8;
const MOST_COUNTED_TRIPS: u32 = 1024;

/// The costs of single instructions.
#[derive(Clone, Copy)]
pub struct Prices {
    pub costs: Costs,
    pub threads: u32,
}

pub struct Model {
    pub prices: Prices,
    /// The cost of running each block's region once, or of one iteration if it heads a loop.
    pub regions: Table<Block, f32>,
}

impl Model {
    pub fn new(function: &Function, schedule: &Schedule, prices: Prices) -> Model {
        let mut regions = Table::filled(function.blocks.len(), 0.0);
        for &block in schedule.order[1..].iter().rev() {
            let insts = function[block]
                .insts
                .iter()
                .map(|&inst| prices.instruction(function[inst].op));
            regions[block] +=
                insts.sum::<f32>() + MASKING * merged_values(function, schedule, block) as f32;
            regions[schedule.parent(block)] +=
                regions[block] * frequency(function, schedule, block);
        }
        Model { prices, regions }
    }
}

impl Prices {
    /// Other threads issue while one waits, so only part of a long instruction's time is lost.
    pub fn instruction(&self, op: Op) -> f32 {
        let costs = self.costs;
        let time = match op {
            Op::Splat | Op::Cell => return 0.0,
            Op::Select => return MASKING,
            Op::Binary(op) if op.divides() => costs.divide,
            Op::Binary(Binary::Mul) => costs.multiply,
            Op::Reduce(_) => costs.reduce,
            _ => 1.0,
        };
        (time * 2.0 / self.threads.max(2) as f32).max(1.0)
    }

    /// The cost of asking whether any cell is in a mask, and branching on the answer.
    pub fn test(&self) -> f32 {
        self.instruction(Op::Reduce(Reduction::Any)) + 1.0
    }

    /// The same in a loop, whose other instructions leave the threads more to issue during the wait.
    pub fn repeated_test(&self) -> f32 {
        self.test().midpoint(2.0)
    }

    /// Whether to test that no cell takes the first edge of a branch, if that saves `saving`.
    pub fn test_pays(&self, hint: BranchHint, saving: f32) -> bool {
        let chance = match (hint.coherence, hint.taken) {
            (Coherence::Masked, _) => 0.0,
            (Coherence::Coherent, _) => return saving > self.test(),
            (Coherence::Measured { none, .. }, _) => f32::from(none) / 255.0,
            (_, Some(taken)) if taken <= UNLIKELY => UNLIKELY_EMPTY,
            (_, Some(taken)) if !taken <= UNLIKELY => 0.0,
            _ => UNKNOWN_EMPTY,
        };
        chance * (saving - MARGIN) > self.test()
    }
}

/// The chance, out of 65535, that some cell takes the first edge of a branch.
pub fn entering(hint: BranchHint) -> Option<u16> {
    match hint.coherence {
        Coherence::Measured { none, .. } => Some(u16::from(!none) * 257),
        _ => hint.taken,
    }
}

/// The probe for a test that some cell takes the first edge of a branch.
pub fn probe_of_test(hint: BranchHint) -> Option<Probe> {
    let tally = if hint.probe?.holds_on(0) {
        Tally::Holding
    } else {
        Tally::Failing
    };
    Some(Probe::new(hint.probe?.condition, tally))
}

/// The vector that a block's branch tests, if it diverges.
pub fn divergent_condition(function: &Function, block: Block) -> Option<Value> {
    let condition = &function[function[block].terminator.operand()?];
    (condition.op == Op::Cell).then(|| condition.args[0])
}

/// The hint of a block's branch, as if edge number `index` were the first.
pub fn hint_of(function: &Function, block: Block, index: usize) -> BranchHint {
    match function[block].terminator {
        Terminator::Branch { hint, .. } if index == 0 => hint,
        Terminator::Branch { hint, .. } => hint.inverted(),
        _ => BranchHint::default(),
    }
}

/// How many vectors a block hands to joins at which other cells wait.
pub fn merged_values(function: &Function, schedule: &Schedule, block: Block) -> usize {
    let edges = function[block].terminator.edges().iter();
    let contended = edges.filter(|edge| schedule.sender(block, edge.to).is_some());
    contended
        .flat_map(|edge| &edge.args)
        .filter(|&&arg| function[arg].ty == Type::Vector)
        .count()
}

/// How often a block runs each time that its parent does.
fn frequency(function: &Function, schedule: &Schedule, block: Block) -> f32 {
    let parent = schedule.parent(block);
    let edges = function[parent].terminator.edges();
    let alone = schedule.flow.cfg.predecessors(block).len() == 1;
    let loops = &schedule.flow.loops;
    let leaves = |to| loops.of(parent).is_some_and(|id| !loops.contains(id, to));
    match edges.iter().position(|edge| edge.to == block) {
        _ if schedule.is_header(block) => trips(function, schedule, block),
        // The other way leaves the loop, which only its last iteration does.
        Some(_) if edges.iter().any(|edge| leaves(edge.to)) => 1.0,
        Some(index) if alone && divergent_condition(function, parent).is_none() => {
            let taken = hint_of(function, parent, index).taken;
            taken.map_or(1.0 / edges.len() as f32, |taken| f32::from(taken) / 65535.0)
        }
        _ => 1.0,
    }
}

/// How many iterations a loop makes at most, if constants alone decide that.
pub fn counted_trips(function: &Function, schedule: &Schedule, header: Block) -> Option<u32> {
    let shape = schedule.shape(function, header);
    Some(shape.simulated_trips(function, MOST_COUNTED_TRIPS)? + 1)
}

pub fn trips(function: &Function, schedule: &Schedule, header: Block) -> f32 {
    let told = function[header].source_loop.and_then(|source| source.trips);
    told.or_else(|| counted_trips(function, schedule, header))
        .unwrap_or(UNKNOWN_TRIPS) as f32
}
