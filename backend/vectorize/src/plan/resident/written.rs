//! Finds the part of a sheet that goes back: all that is written, and nothing that the nest does not touch.

use connex_ir::Loop;

use super::Spot;
use super::sheet::{Interval, rectangle};
use crate::algebra::{Atom, Domain, Guard, Poly};
use crate::nest::{Counters, MOST_TRIPS, Nest, Reference};
use crate::plan::dependence::before;
use crate::plan::{Plan, Planner, Role};

#[derive(Clone, Debug)]
pub struct Written {
    pub rows: Interval,
    pub columns: Interval,
    pub layers: Layers,
}

/// In an array of three dimensions the rectangle repeats, so many rows apart.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layers {
    pub count: Poly,
    pub rows: Poly,
}

/// A reference with its row and column in the first layer.
struct Patch<'a> {
    reference: &'a Reference,
    place: [Poly; 2],
    layered: Option<Loop>,
}

impl<'a> Patch<'a> {
    /// Rows that are `rolling` with the root have no layers.
    fn new(
        nest: &Nest,
        reference: &'a Reference,
        spot: &Spot,
        rolling: bool,
    ) -> (Layers, Patch<'a>) {
        let layered = layer_loop(nest, spot).filter(|_| !rolling);
        let (count, rows, row) = match layered {
            Some(id) => (
                nest.trips(id).clone(),
                spot.row.stride(id),
                spot.row.with(Atom::Counter(id), &Poly::default()),
            ),
            None => (1.into(), 0.into(), spot.row.clone()),
        };
        let place = [row, spot.column.clone()];
        (
            Layers { count, rows },
            Patch {
                reference,
                place,
                layered,
            },
        )
    }
}

/// A rectangle that the nest is sure to read or write, if a guard holds.
#[derive(Clone)]
struct Solid {
    rows: Interval,
    columns: Interval,
    needs: Guard,
}

impl Written {
    /// `slope` is the sheet's.
    pub fn new(
        planner: &Planner,
        plan: &Plan,
        spots: &[(&Reference, &Spot)],
        slope: i64,
        guards: &mut Vec<Guard>,
    ) -> Option<Written> {
        let (nest, rolling) = (planner.nest, slope != 0);
        let patch = |&(reference, spot): &(_, _)| Patch::new(nest, reference, spot, rolling);
        let all: Vec<(Layers, Patch)> = spots.iter().map(patch).collect();
        let layers = all.iter().find(|each| each.1.reference.writes)?.0.clone();
        let (patches, others): (Vec<_>, Vec<_>) =
            all.into_iter().partition(|each| each.0 == layers);
        if others.iter().any(|each| each.1.reference.writes) {
            return None;
        }
        let patches: Vec<Patch> = patches.into_iter().map(|each| each.1).collect();
        let stores = patches.iter().filter(|patch| patch.reference.writes);
        let (rows, stored) = rectangle(
            planner,
            stores.map(|patch| (patch.reference, patch.place.clone())),
            rolling,
            guards,
        )?;

        let mut counts = nest.counts.values().flatten();
        // Where loops shrink or grow as the root goes on, its first or last iteration alone may touch it all.
        let has_witness = !rolling
            && plan.schedule.role(nest.root) != Some(Role::Sweep)
            && counts.any(|count| count.trips.has_counters());
        let witnesses = [Poly::default(), nest.trips(nest.root).clone() - 1]
            .map(Some)
            .into_iter()
            .filter(|_| has_witness);
        let own = rolling.then(|| Atom::Counter(nest.root).into());
        let (columns, needs) = witnesses.chain([own]).find_map(|witness| {
            let solids = patches
                .iter()
                .filter_map(|patch| solid(nest, patch, &patches, witness.as_ref()));
            let (columns, needs) = widest(stacked(solids.collect()), &rows)?;
            let needs = Guard::all([
                needs,
                Guard::at_least(&stored.0, &columns.0),
                Guard::at_least(&columns.1, &stored.1),
            ]);
            planner.samples.allow(&needs).then_some((columns, needs))
        })?;
        guards.extend([
            needs,
            Guard::at_least(rows.1.clone() - &rows.0 + 1, slope.abs()),
        ]);
        Some(Written {
            rows,
            columns,
            layers,
        })
    }
}

fn is_dense(poly: &Poly, id: Loop) -> bool {
    poly.stride(id)
        .constant()
        .is_some_and(|step| step.abs() == 1)
}

/// The loop that skips rows, if it is as long each time.
fn layer_loop(nest: &Nest, spot: &Spot) -> Option<Loop> {
    spot.row.loops().into_iter().find(|&id| {
        let is_even = nest.always_runs(id);
        is_even
            && !is_dense(&spot.row, id)
            && !spot.row.stride(id).has_counters()
            && spot.column.stride(id).is_zero()
    })
}

/// What a patch covers in one iteration of the root or, without a `witness`, in all.
fn solid(nest: &Nest, patch: &Patch, patches: &[Patch], witness: Option<&Poly>) -> Option<Solid> {
    let fix = |poly: &Poly| {
        witness.map_or(poly.clone(), |witness| {
            poly.with(Atom::Counter(nest.root), witness)
        })
    };
    let (reference, [row, column]) = (patch.reference, patch.place.each_ref().map(fix));
    if witness.is_some() && patch.layered == Some(nest.root) {
        return None;
    }
    let mut domain = Domain::default();
    let mut counters = Counters::default();
    let mut needs = Vec::new();
    let loops = nest.flow.loops.around(reference.block);
    for id in loops.filter(|&id| id != nest.root || witness.is_none()) {
        let trips = fix(&nest.counts[id].as_ref().filter(|count| count.sure)?.trips);
        if !trips.has_counters() {
            needs.push(Guard::at_least(&trips, 1));
            counters.0.insert(id, domain.unknown(trips));
        } else if reference.moves_with(id) {
            return None;
        } else {
            let mut all = Domain::default();
            let trips = Counters::entering(nest, id, &mut all).apply(&trips);
            needs.push(all.confined(&trips, 1, MOST_TRIPS));
        }
    }
    let is_full = counters.0.keys().all(|&id| {
        [(&row, &column), (&column, &row)]
            .iter()
            .all(|(one, other)| {
                one.stride(id).is_zero() || is_dense(one, id) && other.stride(id).is_zero()
            })
    });
    let [rows, columns] = [&row, &column]
        .map(|poly| domain.bounds(&counters.apply(poly)))
        .map(|bounds| (bounds.low, bounds.high));
    let alike: Vec<&Reference> = patches
        .iter()
        .map(|other| other.reference)
        .filter(|other| other.address == reference.address)
        .collect();
    let always = nest.is_sure(reference.block) || !before(nest, nest.root, &alike).1;
    let needs = Guard::all(needs);
    (is_full && always && !columns.0.has_counters() && needs != Guard::FALSE).then_some(Solid {
        rows,
        columns,
        needs,
    })
}

/// Adds the rectangles that two of these make, where one goes on below the other.
fn stacked(mut solids: Vec<Solid>) -> Vec<Solid> {
    let pairs = solids
        .iter()
        .flat_map(|upper| solids.iter().map(move |lower| (upper, lower)));
    let meet = pairs.filter(|(upper, lower)| {
        upper.columns == lower.columns
            && upper.rows != lower.rows
            && Guard::at_least(upper.rows.1.clone() + 1, &lower.rows.0) == Guard::TRUE
    });
    let joined: Vec<Solid> = meet
        .map(|(upper, lower)| Solid {
            rows: (upper.rows.0.clone(), lower.rows.1.clone()),
            columns: upper.columns.clone(),
            needs: Guard::all([upper.needs.clone(), lower.needs.clone()]),
        })
        .collect();
    solids.extend(joined);
    solids
}

/// The columns that the solids cover in all of these rows, and what must hold for that.
fn widest(mut solids: Vec<Solid>, rows: &Interval) -> Option<(Interval, Guard)> {
    solids.retain(|solid| {
        Guard::all([
            Guard::at_least(&rows.0, &solid.rows.0),
            Guard::at_least(&solid.rows.1, &rows.1),
        ]) == Guard::TRUE
    });
    solids.sort_by_key(|solid| (solid.columns.0.offset(), solid.columns.1.magnitude()));
    let Solid {
        columns: (start, mut end),
        needs,
        ..
    } = solids.first()?.clone();
    let mut guards = vec![needs];
    for Solid {
        columns: (low, high),
        needs,
        ..
    } in solids
    {
        let beyond = high.clone() - &end;
        if (low.clone() - &start).constant().is_some() && beyond.likely_sign() > 0 {
            guards.extend([
                needs,
                Guard::at_least(end + 1, low),
                Guard::at_least(beyond, 0),
            ]);
            end = high;
        }
    }
    Some(((start, end), Guard::all(guards)))
}
