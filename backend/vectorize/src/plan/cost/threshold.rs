//! The sizes from which a plan pays.

use connex_ir::Loop;

use super::{Estimate, Model};
use crate::algebra::{Guard, Poly};
use crate::hardware::Hardware;
use crate::nest::{MOST_TRIPS, Nest};
use crate::plan::{Plan, Sizes};

/// Around the crossing there are a tile or two, whose addressing and tails the model takes lightly.
/// These cycles make up for that: on threads alone, for a loop on the array, and for a nest.
const MARGINS: [f64; 3] = [0.0, 400.0, 1200.0];

/// The trips of the other loops at which the least length of a row is looked for, until that is short enough.
const ROWS: [f64; 3] = [4.0, 40.0, 1000.0];
const SHORT_ENOUGH: f64 = 24.0;

fn cautious(nest: &Nest, hardware: &Hardware, plan: &Plan, sizes: &Sizes) -> Estimate {
    let estimate = Model::new(nest, hardware, plan, sizes).estimate();
    let margin = MARGINS[usize::from(plan.uses_array()) * plan.schedule.roles.len().min(2)];
    Estimate {
        cycles: estimate.cycles + margin,
        ..estimate
    }
}

/// The size down to which a plan gains, in steps of a third of an octave from 1,024, and longer ones above.
fn least(gains: impl Fn(f64) -> bool) -> Option<f64> {
    let steps = [48, 42, 36, 33].into_iter().chain((0..=30).rev());
    let sizes = steps.map(|step| 2f64.powf(f64::from(step) / 3.0).round());
    // Each further block is a step in the cost, which matters while there are few, and most just after it.
    sizes.take_while(|&size| gains(size + 1.0)).last()
}

/// The loops around the deepest block that every iteration comes to.
fn deepest_loops(nest: &Nest) -> impl Iterator<Item = Loop> {
    let sure = nest
        .blocks(nest.root)
        .iter()
        .filter(|&&block| nest.is_sure(block));
    let deepest = sure.max_by_key(|&&block| nest.flow.loops.depth(block));
    deepest
        .into_iter()
        .flat_map(|&block| nest.flow.loops.around(block))
}

/// Holds for the sizes at which the plan is clearly faster than the loop was, and than its rival.
pub fn threshold(nest: &Nest, hardware: &Hardware, plan: &Plan, rival: Option<&Plan>) -> Guard {
    let spans = |id: Loop| plan.schedule.spans(id) && !plan.schedule.is_folded();
    let gains = |lanes: f64, others: f64| {
        let sizes = &Sizes::new(nest, |id| if spans(id) { lanes } else { others });
        let estimate = |plan| cautious(nest, hardware, plan, sizes);
        let own = estimate(plan);
        own.cycles < 0.9 * own.scalar
            && rival.is_none_or(|rival| own.cycles < 0.95 * estimate(rival).cycles)
    };

    let is_testable = |&id: &Loop| Sizes::is_unknown(nest, id) && !nest.trips(id).has_counters();
    let others: Vec<Loop> = deepest_loops(nest)
        .filter(|id| is_testable(id) && !spans(*id))
        .collect();
    let spanning = plan
        .schedule
        .spanning()
        .find(|&id| spans(id) && is_testable(&id));
    let is_wide = |lanes: f64| {
        spanning.map_or(Guard::TRUE, |id| {
            Guard::between(nest.trips(id), lanes as i64, MOST_TRIPS)
        })
    };
    if others.is_empty() {
        let usual = if spans(nest.root) { 4.0 } else { 64.0 };
        let lanes = least(|lanes| gains(lanes, usual)).or_else(|| gains(1e5, 1e3).then_some(128.0));
        return lanes.map_or(Guard::FALSE, is_wide);
    }

    // The more rows there are, the shorter they may be. Only at the first corner do longer ones make up for fewer.
    let (mut corners, mut shortest) = (Vec::new(), f64::INFINITY);
    for rows in ROWS {
        let Some(lanes) = least(|lanes| gains(lanes, rows)).filter(|&lanes| lanes < 0.6 * shortest)
        else {
            continue;
        };
        let each = least(|others| gains(lanes, others)).unwrap_or(rows);
        let mut product = others
            .iter()
            .fold(Poly::from(1), |all, &id| &all * nest.trips(id));
        let mut bound = each.powi(others.len() as i32);
        if let Some(id) = spanning.filter(|_| rows == ROWS[0]) {
            (product, bound) = (&product * nest.trips(id), bound * lanes);
        }
        let is_large = Guard::between(product, (bound as i64).min(MOST_TRIPS), i64::from(u32::MAX));
        corners.push(Guard::all([is_wide(lanes), is_large]));
        if lanes <= SHORT_ENOUGH {
            break;
        }
        shortest = lanes;
    }
    Guard::any(corners)
}

/// Whether there are sizes too small for `plan` at which `rival` would gain.
pub fn leaves_gap(nest: &Nest, hardware: &Hardware, plan: &Plan, rival: &Plan) -> bool {
    let spans = |id| plan.schedule.spans(id);
    let grid = || (0..13).map(|step| 2f64.powi(step));
    grid()
        .flat_map(|lanes| [2.0, 16.0, 200.0].map(|others| (lanes, others)))
        .any(|(lanes, others)| {
            let sizes = &Sizes::new(nest, |id| if spans(id) { lanes } else { others });
            let other = cautious(nest, hardware, rival, sizes);
            other.cycles < other.scalar
                && other.cycles < 1.2 * cautious(nest, hardware, plan, sizes).cycles
        })
}
