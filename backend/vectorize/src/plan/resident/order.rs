//! What must hold for sweeps to run a block at a time, and for threads to divide a loop.

use std::collections::BTreeMap;

use connex_ir::Loop;

use super::{Sheet, Spot};
use crate::algebra::{Atom, Domain, Guard, Poly};
use crate::nest::{Counters, Nest, Reference, Test, Use};
use crate::obstacle::{Obstacle, Result};
use crate::plan::dependence::{apart, uncarried};
use crate::plan::{Plan, Planner, Role, Sizes};

/// Fewer iterations than this are not worth dividing.
const LEAST_DIVIDED: f64 = 4.0;
/// Shares are computed in fixed point, which more iterations would overflow.
const MOST_DIVIDED: i64 = 1 << 18;

/// Each store with each reference that might meet it, by their places.
fn pairs(nest: &Nest) -> impl Iterator<Item = [(usize, &Reference); 2]> {
    let all = || nest.references.iter().enumerate();
    let pairs = all()
        .filter(|store| store.1.writes)
        .flat_map(move |store| all().map(move |other| [store, other]));
    pairs.filter(|[store, other]| {
        !(store.1.is_apart_from(other.1) || other.1.writes && other.0 < store.0)
    })
}

/// Adds the guards of a plan on one thread, and returns where sweeps must be split.
pub fn check(
    planner: &Planner,
    plan: &Plan,
    sheets: &[Sheet],
    anchors: &BTreeMap<Loop, Poly>,
    guards: &mut Vec<Guard>,
) -> Result<BTreeMap<Loop, Poly>> {
    let nest = planner.nest;
    let mut splits = BTreeMap::new();
    for sheet in sheets {
        let mut domain = Domain::default();
        let address = anywhere(nest, sheet, &mut domain);
        let margin = plan.layout.width * sheet.bytes;
        guards.push(domain.confined(&address, margin, planner.hardware.memory_end - 2 * margin));
    }
    for [(one, store), (place, other)] in pairs(nest) {
        let spots = [one, place].map(|place| plan.accesses[place].spot());
        let spot = match spots {
            [Some(written), Some(spot)] if written.sheet == spot.sheet => spot,
            [None, None] if !nest.invariant[other.inst] => continue,
            _ => {
                let sheets = spots.map(|spot| spot.map(|spot| &sheets[spot.sheet]));
                guards.push(wholly_apart(nest, [store, other], sheets));
                continue;
            }
        };
        let sweep = plan.schedule.spanning_at(nest, store.block);
        let Some(id) = sweep.filter(|&id| nest.contains(id, other.block)) else {
            continue;
        };
        let guard = match spot.offset {
            Some(0) => Guard::TRUE,
            Some(_) => uncarried(nest, id, store, other),
            None => {
                let mut domain = Domain::default();
                let around = Counters::entering(nest, id, &mut domain);
                apart(nest, [store, other], [&around; 2], &mut domain)
            }
        };
        let is_first = nest.flow.dominators.dominates(other.block, store.block)
            && place < one
            && nest.flow.loops[id].children.is_empty();
        let split = spot.column.clone() - &anchors[&id] + 1;
        if planner.samples.allow(&guard) {
            guards.push(guard);
        } else if spot.offset.is_some()
            || !is_first
            || *splits.entry(id).or_insert(split.clone()) != split
        {
            let reason = format!(
                "an iteration may read what another writes to {}",
                store.subject()
            );
            return Err(Obstacle::new(reason).at(store.location));
        }
    }
    check_picks(nest, plan)?;
    Ok(splits)
}

/// Holds if two references never meet, counting each as all of its sheet if it has one.
fn wholly_apart(nest: &Nest, references: [&Reference; 2], sheets: [Option<&Sheet>; 2]) -> Guard {
    let mut domain = Domain::default();
    let addresses = [0, 1].map(|side| match sheets[side] {
        Some(sheet) => Some(anywhere(nest, sheet, &mut domain)),
        None => references[side].anywhere(nest, &Counters::default(), &mut domain),
    });
    let [Some(one), Some(other)] = addresses else {
        return Guard::FALSE;
    };
    domain.separated(&(one - other), references[0].bytes(), references[1].bytes())
}

/// An element that all cells share is read before its sweep, so it must not move within that.
fn check_picks(nest: &Nest, plan: &Plan) -> Result<()> {
    let is_fixed = |id| {
        plan.schedule.role(id).is_some()
            && plan.schedule.spanning_at(nest, nest.header(id)).is_none()
    };
    for (reference, access) in nest.references.iter().zip(&plan.accesses) {
        let is_pick = access.spot().is_some_and(|spot| spot.offset.is_none());
        if is_pick && !reference.address.loops().into_iter().all(is_fixed) {
            return Err(Obstacle::new(format!(
                "single elements of {} are read all through a sweep",
                reference.subject()
            )));
        }
    }
    Ok(())
}

/// The address of any element of a sheet.
fn anywhere(nest: &Nest, sheet: &Sheet, domain: &mut Domain) -> Poly {
    let root = Counters::in_root(nest, domain);
    let [row, column] = [&sheet.rows, &sheet.columns]
        .map(|(low, high)| domain.unknown(high.clone() - low + 1) + root.apply(low));
    sheet.origin.clone() + &row * &sheet.pitch + column * sheet.bytes
}

/// The parts of [`super::Resident`] that say how threads divide a nest, and what must hold for that.
pub struct Division {
    pub shared: Vec<Loop>,
    pub pivots: BTreeMap<Loop, Poly>,
    pub guard: Guard,
}

/// For each sweep, takes the outermost loop that threads can divide.
pub fn divide(planner: &Planner, plan: &Plan) -> Option<Division> {
    let (nest, schedule, sizes) = (planner.nest, &plan.schedule, Sizes::usual(planner.nest));
    let (mut shared, mut pivots, mut guards) = (Vec::new(), BTreeMap::new(), Vec::new());
    for sweep in schedule.spanning() {
        let mut around: Vec<Loop> = nest
            .flow
            .loops
            .around(nest.preheader(sweep))
            .filter(|&id| sizes.trips(id) >= LEAST_DIVIDED)
            .collect();
        around.reverse();
        let by_blocks = schedule.reductions[&sweep].is_empty()
            && !plan.resident.as_ref()?.splits.contains_key(&sweep)
            && is_closed(nest, sweep);
        let (id, (guard, pivot)) = around
            .into_iter()
            .find_map(|id| Some((id, independent(planner, plan, id)?)))
            .or(by_blocks.then_some((sweep, (Guard::TRUE, None))))?;
        if !shared.contains(&id) {
            shared.push(id);
            guards.push(guard);
            pivots.extend(pivot.map(|pivot| (id, pivot)));
        }
    }
    for store in nest.stores() {
        if !shared.iter().any(|&id| nest.contains(id, store.block)) {
            let is_free = |&id: &Loop| shared.iter().all(|&other| !nest.encloses(id, other));
            let (id, (guard, pivot)) = nest
                .flow
                .loops
                .around(store.block)
                .filter(is_free)
                .find_map(|id| Some((id, independent(planner, plan, id)?)))?;
            shared.push(id);
            guards.push(guard);
            pivots.extend(pivot.map(|pivot| (id, pivot)));
        }
    }
    let totals = planner.reductions.is_empty() || shared == [nest.root];
    totals.then(|| Division {
        shared,
        pivots,
        guard: Guard::all(guards),
    })
}

/// Whether a loop hands nothing but its inductions to its next iteration and to the code after it.
fn is_closed(nest: &Nest, id: Loop) -> bool {
    let escapes = |Use { block, value, .. }| {
        !nest.contains(id, block)
            && nest.defines(id, value)
            && nest.live[value]
            && !nest.params(id).contains(&value)
    };
    id == nest.root
        || nest.carried(id).next().is_none()
            && nest.count(id).test == Test::Top
            && !nest.uses().any(escapes)
}

/// The iteration of a loop in which a store comes to the row of another spot, if that row stays put meanwhile.
fn pivot(nest: &Nest, id: Loop, written: &Spot, other: &Spot) -> Option<Poly> {
    let iteration = other.row.clone() - &written.row + Atom::Counter(id);
    let is_fixed = |poly: &Poly| poly.loops().iter().all(|&inner| !nest.encloses(id, inner));
    (is_fixed(&other.row) && is_fixed(&iteration)).then_some(iteration)
}

/// What must hold for threads to divide a loop, and its pivot if it needs one.
fn independent(planner: &Planner, plan: &Plan, id: Loop) -> Option<(Guard, Option<Poly>)> {
    let (nest, mut found) = (planner.nest, None);
    if plan.schedule.role(id) != Some(Role::Serial) || !is_closed(nest, id) {
        return None;
    }
    let mut domain = Domain::default();
    let trips = Counters::entering(nest, id, &mut domain).apply(nest.trips(id));
    let mut guards = vec![domain.confined(&trips, -MOST_DIVIDED, MOST_DIVIDED)];
    for [(one, store), (place, other)] in
        pairs(nest).filter(|pair| pair.iter().all(|(_, it)| nest.contains(id, it.block)))
    {
        let [written, spot] = [one, place].map(|place| plan.accesses[place].spot());
        if written.is_some_and(|spot| spot.row.stride(id).is_zero()) {
            return None;
        }
        if written.map(|spot| spot.sheet) == spot.map(|spot| spot.sheet) {
            let guard = uncarried(nest, id, store, other);
            match written
                .zip(spot)
                .filter(|_| !other.writes && !planner.samples.allow(&guard))
            {
                Some((written, spot)) => {
                    let pivot = pivot(nest, id, written, spot)?;
                    (*found.get_or_insert(pivot.clone()) == pivot).then_some(())?;
                }
                None => guards.push(guard),
            }
        }
    }
    let guard = Guard::all(guards);
    planner.samples.allow(&guard).then_some((guard, found))
}
