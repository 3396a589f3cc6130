//! Turns a switch into a search among ranges of cases, bit tests and dense switches.

use connex_ir::{
    Binary, Block, Builder, Cfg, Condition, Dominators, Edge, Function, Terminator, Type, Value,
};

use crate::analysis::Ranges;

use crate::{Context, Level};

/// A jump table costs about as much as a search among this many ranges.
const TABLE_RANGES: usize = 5;
/// How many entries a table may have for each range in it.
const TABLE_SPREAD: i128 = 8;

/// Consecutive cases with one edge.
struct Run {
    low: i64,
    high: i64,
    edge: Edge,
}

pub(crate) fn lower_switches(function: &mut Function, context: &Context) -> bool {
    let is_switch =
        |&block: &Block| matches!(function[block].terminator, Terminator::Switch { .. });
    let blocks: Vec<Block> = function.blocks.keys().filter(is_switch).collect();
    let mut bounds = vec![(i64::MIN, i64::MAX); blocks.len()];
    if context.level != Level::O0 && !blocks.is_empty() {
        let cfg = Cfg::new(function);
        let dominators = Dominators::new(&cfg);
        let ranges = Ranges::new(function, &cfg, &dominators);
        for (&block, bounds) in blocks.iter().zip(&mut bounds) {
            let range = function[block]
                .terminator
                .operand()
                .map(|value| ranges.at(function, value, block));
            *bounds = range.map_or(*bounds, |range| (range.low, range.high));
        }
    }
    for (&block, bounds) in blocks.iter().zip(bounds) {
        let Terminator::Switch {
            value,
            cases,
            edges,
        } = &function[block].terminator
        else {
            continue;
        };
        let (value, default) = (*value, edges[cases.len()].clone());
        let mut runs = runs(function[value].ty, cases, edges);
        runs.retain_mut(|run| {
            (run.low, run.high) = (run.low.max(bounds.0), run.high.min(bounds.1));
            run.low <= run.high
        });
        let exhaustive = function.is_dead_end(default.to);
        let builder = Builder::ending(function, block);
        Search {
            builder,
            value,
            default,
            exhaustive,
        }
        .among(block, &runs, bounds);
    }
    !blocks.is_empty()
}

fn runs(ty: Type, cases: &[u64], edges: &[Edge]) -> Vec<Run> {
    let mut sorted: Vec<(i64, &Edge)> = cases
        .iter()
        .map(|&case| ty.signed(case))
        .zip(edges)
        .collect();
    sorted.retain(|(_, edge)| *edge != &edges[cases.len()]);
    sorted.sort_by_key(|&(case, _)| case);
    let mut runs: Vec<Run> = Vec::new();
    for (case, edge) in sorted {
        match runs.last_mut() {
            Some(run) if run.high + 1 == case && run.edge == *edge => run.high = case,
            _ => runs.push(Run {
                low: case,
                high: case,
                edge: edge.clone(),
            }),
        }
    }
    runs
}

struct Search<'f> {
    builder: Builder<'f>,
    value: Value,
    default: Edge,
    /// The default is never taken.
    exhaustive: bool,
}

impl Search<'_> {
    /// Ends `block` with the search for a value known to lie within `bounds`.
    fn among(&mut self, block: Block, runs: &[Run], bounds: (i64, i64)) {
        self.builder.block = block;
        let (Some(first), Some(last)) = (runs.first(), runs.last()) else {
            return self
                .builder
                .terminate(Terminator::Jump(self.default.clone()));
        };
        let span = i128::from(last.high) - i128::from(first.low) + 1;
        let word = self.builder.ty(self.value) == Type::I32;
        if word && runs.len() >= 3 && span <= 32 && runs.iter().all(|run| run.edge == first.edge) {
            self.test_bits(runs);
        } else if word && runs.len() >= TABLE_RANGES && span <= TABLE_SPREAD * runs.len() as i128 {
            self.table(runs, bounds);
        } else if runs.len() == 1 && (self.exhaustive || bounds == (first.low, first.high)) {
            self.builder.terminate(Terminator::Jump(first.edge.clone()));
        } else if runs.len() <= 3 {
            let inside = self.within(first.low, first.high);
            let rest = self.builder.function.add_block();
            self.builder.branch(inside, first.edge.clone(), rest);
            let low = if bounds.0 == first.low {
                first.high.saturating_add(1)
            } else {
                bounds.0
            };
            self.among(rest, &runs[1..], (low, bounds.1));
        } else {
            let (left, right) = runs.split_at(dividing_point(runs));
            let pivot = self.constant(right[0].low);
            let below = self.builder.compare(Condition::Lt, self.value, pivot);
            let [lower, upper] = [(); 2].map(|()| self.builder.function.add_block());
            self.builder.branch(below, lower, upper);
            self.among(lower, left, (bounds.0, right[0].low - 1));
            self.among(upper, right, (right[0].low, bounds.1));
        }
    }

    fn constant(&mut self, value: i64) -> Value {
        self.builder.constant(self.builder.ty(self.value), value)
    }

    fn offset_from(&mut self, low: i64) -> Value {
        (self.builder).binary_with(Binary::Add, self.value, low.wrapping_neg())
    }

    fn within(&mut self, low: i64, high: i64) -> Value {
        if low == high {
            let case = self.constant(low);
            return self.builder.compare(Condition::Eq, self.value, case);
        }
        let (offset, width) = (self.offset_from(low), self.constant(high.wrapping_sub(low)));
        self.builder.compare(Condition::LeUnsigned, offset, width)
    }

    fn test_bits(&mut self, runs: &[Run]) {
        let high = runs[runs.len() - 1].high;
        let low = if runs[0].low >= 0 && high < 32 {
            0
        } else {
            runs[0].low
        };
        let (inside, test) = (self.within(low, high), self.builder.function.add_block());
        self.builder.branch(inside, test, self.default.clone());
        self.builder.block = test;
        let cases = runs.iter().flat_map(|run| run.low..=run.high);
        let set = self.constant(cases.map(|case| 1 << (case - low)).sum());
        let offset = self.offset_from(low);
        let shifted = self.builder.binary(Binary::ShrUnsigned, set, offset);
        let member = self.builder.binary_with(Binary::And, shifted, 1);
        (self.builder).branch(member, runs[0].edge.clone(), self.default.clone());
    }

    fn table(&mut self, runs: &[Run], bounds: (i64, i64)) {
        // A few more entries are cheaper than a subtraction, or than a test of the bounds.
        let (first, last) = (runs[0].low, runs[runs.len() - 1].high);
        let is_whole = first
            .abs_diff(bounds.0)
            .saturating_add(last.abs_diff(bounds.1))
            <= 16;
        let (low, high) = if is_whole { bounds } else { (first, last) };
        let low = if (0..=4).contains(&low) { 0 } else { low };
        let mut edges = vec![self.default.clone(); (high - low) as usize + 2];
        for run in runs {
            edges[(run.low - low) as usize..=(run.high - low) as usize].fill(run.edge.clone());
        }
        let cases: Vec<u64> = (0..=(high - low) as u64).collect();
        if is_whole {
            edges[cases.len()] = self.builder.function.add_block().into();
        }
        let value = self.offset_from(low);
        (self.builder).terminate(Terminator::Switch {
            value,
            cases,
            edges,
        });
    }
}

/// The widest gap in the middle half, so that dense groups tend to stay whole.
fn dividing_point(runs: &[Run]) -> usize {
    let (count, middle) = (runs.len(), runs.len() / 2);
    let gap = |index: usize| runs[index].low.abs_diff(runs[index - 1].high).ilog2() / 3;
    let candidates = (count / 4).max(1)..=(count * 3 / 4);
    let best =
        candidates.max_by_key(|&index| (gap(index), std::cmp::Reverse(index.abs_diff(middle))));
    best.unwrap_or(middle)
}
