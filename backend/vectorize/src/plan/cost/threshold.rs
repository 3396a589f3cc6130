//! The sizes from which a plan pays.

use connex_ir::Loop;

use super::{Estimate, Model};
use crate::algebra::{Guard, Poly};
use crate::hardware::Hardware;
use crate::nest::{MOST_TRIPS, Nest};
use crate::plan::{Plan, Role, Sizes};

/// Around the crossing there are a tile or two, whose addressing and tails the model takes lightly.
/// These cycles make up for that: on threads alone, for a loop on the array, and for a nest.
const MARGINS: [f64; 3] = [0.0, 400.0, 1200.0];

fn cautious(nest: &Nest, hardware: &Hardware, plan: &Plan, sizes: &Sizes) -> Estimate {
    let estimate = Model {
        nest,
        hardware,
        plan,
        sizes,
    }
    .estimate();
    let margin = MARGINS[usize::from(plan.uses_array()) * plan.schedule.roles.len().min(2)];
    Estimate {
        cycles: estimate.cycles + margin,
        ..estimate
    }
}

/// Holds for the sizes at which the plan is clearly faster than the loop was, and than its rival.
pub fn threshold(nest: &Nest, hardware: &Hardware, plan: &Plan, rival: Option<&Plan>) -> Guard {
    let spans = |id: Loop| {
        plan.schedule.spanning().any(|other| other == id)
            && plan.schedule.role(nest.root) != Some(Role::Folded)
    };
    let gains = |lanes: f64, others: f64| {
        let sizes = &Sizes::new(nest, |id| if spans(id) { lanes } else { others });
        let estimate = |plan| cautious(nest, hardware, plan, sizes);
        let own = estimate(plan);
        own.cycles < 0.9 * own.scalar
            && rival.is_none_or(|rival| own.cycles < 0.95 * estimate(rival).cycles)
    };
    let least = |gains: &dyn Fn(f64) -> bool| {
        let size = |step: u32| 2f64.powf(f64::from(step) / 3.0).round();
        let lowest = |steps: &mut dyn Iterator<Item = u32>| {
            steps.take_while(|&step| gains(size(step))).last()
        };
        let coarse = lowest(&mut [48, 39, 33, 27, 21, 15, 9, 3].into_iter())?;
        Some(size(lowest(&mut (0..coarse).rev()).unwrap_or(coarse)))
    };
    let deepest = nest
        .blocks(nest.root)
        .iter()
        .filter(|&&block| nest.is_sure(block))
        .max_by_key(|&&block| nest.flow.loops.depth(block));
    let is_testable = |&id: &Loop| Sizes::is_unknown(nest, id) && !nest.trips(id).has_counters();
    let others: Vec<Loop> = deepest
        .into_iter()
        .flat_map(|&block| nest.flow.loops.around(block))
        .filter(is_testable)
        .filter(|&id| !spans(id))
        .collect();
    let usual = if others.is_empty() && !spans(nest.root) {
        64.0
    } else {
        4.0
    };
    let Some(lanes) =
        least(&|lanes| gains(lanes, usual)).or(least(&|_| gains(1e5, 1e3)).map(|_| 128.0))
    else {
        return Guard::FALSE;
    };
    let mut guards: Vec<Guard> = plan
        .schedule
        .spanning()
        .filter(|&id| spans(id) && is_testable(&id))
        .take(1)
        .map(|id| Guard::between(nest.trips(id), lanes as i64, MOST_TRIPS))
        .collect();
    if !others.is_empty() {
        let Some(each) = least(&|others| gains(lanes, others)) else {
            return Guard::FALSE;
        };
        let mut product = others
            .iter()
            .fold(Poly::from(1), |all, &id| &all * nest.trips(id));
        let mut bound = each.powi(others.len() as i32);
        if let Some(id) = plan
            .schedule
            .spanning()
            .find(|&id| spans(id) && is_testable(&id))
        {
            (product, bound) = (&product * nest.trips(id), bound * lanes);
        }
        guards.push(Guard::between(
            product,
            (bound as i64).min(MOST_TRIPS),
            i64::from(u32::MAX),
        ));
    }
    Guard::all(guards)
}

/// Whether there are sizes too small for `plan` at which `rival` would gain.
pub fn leaves_gap(nest: &Nest, hardware: &Hardware, plan: &Plan, rival: &Plan) -> bool {
    let spans = |id: Loop| plan.schedule.spanning().any(|other| other == id);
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
