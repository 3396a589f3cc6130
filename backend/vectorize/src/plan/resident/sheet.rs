//! Reads addresses as rows and columns, and finds the rectangle of each array that a nest uses.

use std::collections::BTreeMap;

use connex_ir::Loop;

use crate::algebra::{Atom, Domain, Guard, Poly};
use crate::nest::{Counters, MOST_TRIPS, Nest, Reference};
use crate::obstacle::{Obstacle, Result};
use crate::plan::dependence::is_between_objects;
use crate::plan::{Access, Layout, Plan, Planner, Role};

/// A first and a last row or column.
pub type Interval = (Poly, Poly);

/// The element at a row and column is at `origin + row × pitch + column × bytes`. Columns are numbered
/// so that a sweep's stores fall on the same cell in every sheet.
#[derive(Clone, Debug)]
pub struct Sheet {
    pub origin: Poly,
    /// Zero if there is one row.
    pub pitch: Poly,
    pub bytes: i64,
    /// Of one iteration of the root if `slope` is not zero, else of the whole nest.
    pub rows: Interval,
    /// How far the rows move with each iteration of the root. Only those of a chunk of iterations are resident.
    pub slope: i64,
    pub columns: Interval,
    /// The rows and columns that go back: all that is written, and nothing that the nest does not touch.
    pub written: Option<(Interval, Interval)>,
    pub subject: String,
}

#[derive(Clone, Debug)]
pub struct Spot {
    pub sheet: usize,
    pub row: Poly,
    pub column: Poly,
    /// Columns from its sweep's anchor; `None` if it is the same element in all cells.
    pub offset: Option<i64>,
}

impl Sheet {
    /// The lines for each block of a row.
    pub fn planes(&self, phases: i64) -> i64 {
        self.bytes * phases / 2
    }

    /// The lines for one iteration of the root, if that is known.
    pub fn least_lines(&self, layout: &Layout) -> Option<i64> {
        let rows = (self.rows.1.clone() - &self.rows.0).constant()? + 1;
        let block = |column: &Poly| Some(column.constant()?.div_euclid(layout.width));
        let spanned =
            || Some((self.columns.1.clone() - &self.columns.0).constant()? / layout.width + 2);
        let blocks = block(&self.columns.1)
            .zip(block(&self.columns.0))
            .map(|(last, first)| last - first + 1)
            .or_else(spanned)?;
        Some(self.planes(layout.phases) * blocks.saturating_mul(rows).min(1 << 32))
    }
}

fn refusal(reference: &Reference, what: &str) -> Obstacle {
    Obstacle::new(format!("{} {what}", reference.subject())).at(reference.location)
}

/// Makes the accesses resident, and returns the sheets and each sweep's anchor. With `may_spread`,
/// they take more lines if that saves the sweeps a block.
pub fn lay_out(
    planner: &Planner,
    plan: &mut Plan,
    may_spread: bool,
    guards: &mut Vec<Guard>,
) -> Result<(Vec<Sheet>, BTreeMap<Loop, Poly>)> {
    let nest = planner.nest;
    let mut sheets = find_spots(nest, plan)?;
    let anchors = align(nest, plan, &mut sheets)?;
    let bound_all = |plan: &Plan, sheets: &mut [Sheet], guards: &mut Vec<Guard>| -> Result<()> {
        sheets
            .iter_mut()
            .enumerate()
            .try_for_each(|(number, sheet)| bound(planner, plan, number, sheet, guards))
    };
    bound_all(plan, &mut sheets, &mut Vec::new())?;
    let first = sheets[0].columns.0.clone();
    let lows = sheets
        .iter()
        .filter_map(|sheet| (sheet.columns.0.clone() - &first).constant());
    let lowest = first.clone() + lows.min().unwrap_or(0);
    // A border of one column must not push a row that just fills its blocks into another.
    let blocks = |origin: &Poly| -> Option<i64> {
        let each = |(&id, anchor): (&Loop, &Poly)| {
            let start = (anchor.clone() - origin)
                .constant()?
                .rem_euclid(plan.layout.width);
            Some((start + nest.trips(id).constant()? - 1) / plan.layout.width)
        };
        anchors.iter().map(each).sum()
    };
    let is_better = |anchor: &&Poly| {
        may_spread
            && blocks(anchor)
                .zip(blocks(&lowest))
                .is_some_and(|(ours, theirs)| ours < theirs)
    };
    let least = anchors.values().find(is_better).cloned().unwrap_or(lowest);
    (0..sheets.len()).for_each(|number| renumber(plan, &mut sheets, number, &least));
    bound_all(plan, &mut sheets, guards)?;
    Ok((
        sheets,
        anchors
            .into_iter()
            .map(|(id, anchor)| (id, anchor - &least))
            .collect(),
    ))
}

fn is_same_array(nest: &Nest, one: &Reference, other: &Reference) -> bool {
    !one.is_apart_from(other) && !is_between_objects(&one.address, &other.address, nest)
}

fn find_spots(nest: &Nest, plan: &mut Plan) -> Result<Vec<Sheet>> {
    let mut sheets: Vec<Sheet> = Vec::new();
    for (place, first) in nest.references.iter().enumerate() {
        if !matches!(plan.accesses[place], Access::Streamed(..)) {
            continue;
        }
        let mut members: Vec<usize> = (0..plan.accesses.len())
            .filter(|&other| is_same_array(nest, first, &nest.references[other]))
            .collect();
        let written = members.iter().any(|&member| nest.references[member].writes);
        members.retain(|&member| {
            matches!(plan.accesses[member], Access::Streamed(..))
                || written && matches!(plan.accesses[member], Access::Scalar)
        });
        let strides = members
            .iter()
            .map(|&member| &nest.references[member].address)
            .flat_map(|address| address.loops().into_iter().map(|id| address.stride(id)));
        let coarse = strides
            .filter(|stride| stride.magnitude() > (0, 4 * first.bytes()))
            .map(|stride| stride.clone() * stride.likely_sign());
        let pitch = coarse
            .min_by_key(|stride| (stride.magnitude(), stride.terms().count()))
            .unwrap_or_default();
        let origin = first
            .address
            .substitute(|atom| matches!(atom, Atom::Counter(_)).then(Poly::default));
        for member in members {
            let reference = &nest.references[member];
            let (row, rest) = (reference.address.clone() - &origin).divide(&pitch);
            let column = rest
                .exactly_over(first.bytes())
                .filter(|_| reference.is_affine() && reference.bytes() == first.bytes());
            let sweep = plan
                .schedule
                .spanning_at(nest, reference.block)
                .filter(|&id| reference.moves_with(id));
            let along = |column: &Poly| {
                sweep.map_or(plan.layout.phases == 1 || !reference.writes, |id| {
                    row.stride(id).is_zero() && column.stride(id) == 1.into()
                })
            };
            let column = column.filter(along).filter(|_| !pitch.has_counters());
            let column =
                column.ok_or_else(|| refusal(reference, "is not walked along its rows"))?;
            plan.accesses[member] = Access::Resident(Spot {
                sheet: sheets.len(),
                row,
                column,
                offset: sweep.map(|_| 0),
            });
        }
        let (rows, columns) = Default::default();
        sheets.push(Sheet {
            origin,
            pitch,
            bytes: first.bytes(),
            rows,
            slope: 0,
            columns,
            written: None,
            subject: first.subject(),
        });
    }
    if sheets.is_empty() {
        Err(Obstacle::new("it walks no array"))
    } else {
        Ok(sheets)
    }
}

/// Takes `by` from all of a sheet's column numbers.
fn renumber(plan: &mut Plan, sheets: &mut [Sheet], number: usize, by: &Poly) {
    sheets[number].origin = sheets[number].origin.clone() + by.clone() * sheets[number].bytes;
    for access in &mut plan.accesses {
        if let Access::Resident(spot) = access
            && spot.sheet == number
        {
            spot.column = spot.column.clone() - by;
        }
    }
}

/// Numbers the columns of all sheets alike, and gives each spot its offset from its sweep's anchor.
fn align(nest: &Nest, plan: &mut Plan, sheets: &mut [Sheet]) -> Result<BTreeMap<Loop, Poly>> {
    let (mut anchors, mut settled) = (BTreeMap::new(), vec![false; sheets.len()]);
    let mut sweeps: Vec<Loop> = plan.schedule.spanning().collect();
    sweeps.sort_by_key(|&id| nest.flow.cfg.position(nest.header(id)));
    for id in sweeps {
        let spot = |plan: &Plan, place: usize| {
            plan.accesses[place].spot().expect("it is resident").clone()
        };
        let moves = |&place: &usize| {
            plan.accesses[place].spot().is_some() && nest.references[place].moves_with(id)
        };
        let mut places: Vec<usize> = (0..plan.accesses.len()).filter(moves).collect();
        let middle = |sheet: usize| {
            let offsets = places
                .iter()
                .map(|&place| spot(plan, place))
                .filter(|spot| spot.sheet == sheet)
                .map(|spot| spot.column.offset());
            offsets.clone().sum::<i64>() / offsets.count() as i64
        };
        let ranks: BTreeMap<usize, _> = places
            .iter()
            .map(|&place| {
                let Spot { sheet, column, .. } = spot(plan, place);
                (
                    place,
                    (
                        !settled[sheet],
                        !nest.references[place].writes,
                        (column.offset() - middle(sheet)).abs(),
                    ),
                )
            })
            .collect();
        places.sort_by_key(|place| ranks[place]);
        let anchor = places
            .first()
            .map_or(Atom::Counter(id).into(), |&place| spot(plan, place).column);
        let is_inside = |&other: &Loop| other != id && nest.encloses(id, other);
        if anchor.loops().iter().any(is_inside) {
            return Err(refusal(
                &nest.references[places[0]],
                "moves along its rows within a sweep",
            ));
        }
        for place in places {
            let (reference, Spot { sheet, column, .. }) =
                (&nest.references[place], spot(plan, place));
            let mut offset = column - &anchor;
            if !std::mem::replace(&mut settled[sheet], true) && !offset.has_counters() {
                renumber(plan, sheets, sheet, &std::mem::take(&mut offset));
            }
            let offset = offset
                .constant()
                .filter(|&offset| offset == 0 || !reference.writes);
            let Access::Resident(spot) = &mut plan.accesses[place] else {
                unreachable!("it is resident")
            };
            spot.offset = Some(
                offset
                    .ok_or_else(|| refusal(reference, "does not line up with the other arrays"))?,
            );
        }
        anchors.insert(id, anchor.with(Atom::Counter(id), &Poly::default()));
    }
    Ok(anchors)
}

/// The least and greatest values that a polynomial has at a reference, the root's counter staying as it is if `rolling`.
fn range(
    nest: &Nest,
    reference: &Reference,
    poly: &Poly,
    rolling: bool,
    guards: &mut Vec<Guard>,
) -> Option<Interval> {
    let mut domain = Domain::default();
    let root = Counters(
        rolling
            .then(|| (nest.root, Atom::Counter(nest.root).into()))
            .into_iter()
            .collect(),
    );
    let at = root.around(nest, reference.block, &mut domain).apply(poly);
    let bounds = domain.bounds(&at);
    guards.push(bounds.valid);
    at.loops()
        .iter()
        .all(|&id| id == nest.root)
        .then_some((bounds.low, bounds.high))
}

/// One interval that holds all the others.
fn hull(planner: &Planner, intervals: &[Interval], guards: &mut Vec<Guard>) -> Option<Interval> {
    let mut least = |ends: Vec<Poly>| {
        let below = |end: &Poly| Guard::all(ends.iter().map(|other| Guard::at_least(other, end)));
        let end = ends.iter().find(|end| planner.samples.allow(&below(end)))?;
        guards.push(below(end));
        Some(end.clone())
    };
    let low = least(
        intervals
            .iter()
            .map(|interval| interval.0.clone())
            .collect(),
    )?;
    Some((
        low,
        -least(
            intervals
                .iter()
                .map(|interval| -interval.1.clone())
                .collect(),
        )?,
    ))
}

/// One reference's rectangle.
struct Patch<'a> {
    reference: &'a Reference,
    spot: &'a Spot,
    rows: Interval,
    columns: Interval,
}

fn bound(
    planner: &Planner,
    plan: &Plan,
    number: usize,
    sheet: &mut Sheet,
    guards: &mut Vec<Guard>,
) -> Result<()> {
    let nest = planner.nest;
    let spots = nest
        .references
        .iter()
        .zip(&plan.accesses)
        .filter_map(|(reference, access)| Some((reference, access.spot()?)));
    let spots: Vec<(&Reference, &Spot)> = spots.filter(|(_, spot)| spot.sheet == number).collect();
    let shapeless = || refusal(spots[0].0, "is not used as a rectangle");
    let slopes = spots
        .iter()
        .filter_map(|(reference, spot)| range(nest, reference, &spot.row, true, &mut Vec::new()));
    let mut slopes: Vec<_> = slopes
        .flat_map(|(low, high)| [low, high].map(|end| end.stride(nest.root).constant()))
        .collect();
    slopes.dedup();
    sheet.slope = if let [Some(slope)] = slopes[..] {
        slope
    } else {
        0
    };
    let patch = |place: usize| {
        let (reference, spot @ Spot { row, column, .. }) = spots[place];
        Some(Patch {
            reference,
            spot,
            rows: range(nest, reference, row, sheet.slope != 0, guards)?,
            columns: range(nest, reference, column, false, guards)?,
        })
    };
    let patches: Vec<Patch> = (0..spots.len())
        .map(patch)
        .collect::<Option<_>>()
        .ok_or_else(shapeless)?;
    let mut rectangle = |writes: bool| {
        let chosen = patches
            .iter()
            .filter(|patch| patch.reference.writes || !writes);
        let (rows, columns): (Vec<_>, Vec<_>) = chosen
            .map(|patch| (patch.rows.clone(), patch.columns.clone()))
            .unzip();
        hull(planner, &rows, guards)
            .zip(hull(planner, &columns, guards))
            .ok_or_else(shapeless)
    };
    (sheet.rows, sheet.columns) = rectangle(false)?;
    if patches.iter().any(|patch| patch.reference.writes) {
        let (rows, stored) = rectangle(true)?;
        let has_witness = !rows.0.has_counters()
            && plan.schedule.role(nest.root) != Some(Role::Sweep)
            && nest
                .counts
                .values()
                .flatten()
                .any(|count| count.trips.has_counters());
        let mut ways = [true, false]
            .into_iter()
            .filter(|&first_only| has_witness || !first_only);
        let (columns, needs) = ways
            .find_map(|first_only| touched(nest, &patches, &rows, first_only))
            .ok_or_else(shapeless)?;
        guards.push(needs);
        let width = (sheet.columns.1.clone() - &sheet.columns.0 + 1) * sheet.bytes;
        guards.extend([
            Guard::at_least(stored.0, &columns.0),
            Guard::at_least(&columns.1, stored.1),
        ]);
        guards.push(Guard::at_least(
            rows.1.clone() - &rows.0 + 1,
            sheet.slope.abs(),
        ));
        guards.extend((!sheet.pitch.is_zero()).then(|| Guard::at_least(&sheet.pitch, width)));
        sheet.written = Some((rows, columns));
    }
    guards.extend((!sheet.pitch.is_zero()).then(|| Guard::at_least(&sheet.pitch, 1)));
    Ok(())
}

/// Columns that the nest is sure to read or write in all of these rows. Also returns what must hold
/// for that. Where loops shrink as the root goes on, its first iteration alone may be the witness.
fn touched(
    nest: &Nest,
    patches: &[Patch],
    rows: &Interval,
    first_only: bool,
) -> Option<(Interval, Guard)> {
    let rolling = rows.0.has_counters();
    let fix = |poly: &Poly| {
        if first_only {
            poly.with(Atom::Counter(nest.root), &Poly::default())
        } else {
            poly.clone()
        }
    };
    let solid = |patch: &Patch| {
        let (reference, [row, column]) = (
            patch.reference,
            [&patch.spot.row, &patch.spot.column].map(fix),
        );
        let (mut domain, mut counters, mut needs) =
            (Domain::default(), Counters::default(), Vec::new());
        for id in nest
            .flow
            .loops
            .around(reference.block)
            .filter(|&id| id != nest.root || !(rolling || first_only))
        {
            let trips = fix(&nest.counts[id].as_ref().filter(|count| count.sure)?.trips);
            if !trips.has_counters() {
                needs.push(Guard::at_least(&trips, 1));
                counters.0.insert(id, domain.unknown(trips));
            } else if reference.moves_with(id) {
                return None;
            } else {
                let mut all = Domain::default();
                let trips = Counters::default()
                    .around(nest, nest.preheader(id), &mut all)
                    .apply(&trips);
                needs.push(all.confined(&trips, 1, MOST_TRIPS));
            }
        }
        let is_dense = |poly: &Poly, id: Loop| {
            poly.stride(id)
                .constant()
                .is_some_and(|step| step.abs() == 1)
        };
        let is_full = counters.0.keys().all(|&id| {
            [(&row, &column), (&column, &row)]
                .iter()
                .all(|(one, other)| {
                    one.stride(id).is_zero() || is_dense(one, id) && other.stride(id).is_zero()
                })
        });
        let [own_rows, columns] = [&row, &column].map(|poly| domain.bounds(&counters.apply(poly)));
        let holds = Guard::all([
            Guard::at_least(&rows.0, own_rows.low),
            Guard::at_least(own_rows.high, &rows.1),
        ]) == Guard::TRUE;
        let alike: Vec<&Reference> = patches
            .iter()
            .map(|other| other.reference)
            .filter(|other| other.address == reference.address)
            .collect();
        let always = nest.is_sure(reference.block)
            || !crate::plan::column::before(nest, nest.root, &alike).1;
        let needs = Guard::all(needs);
        (holds && is_full && always && !columns.low.has_counters() && needs != Guard::FALSE)
            .then_some((columns.low, columns.high, needs))
    };
    let mut solid: Vec<(Poly, Poly, Guard)> = patches.iter().filter_map(solid).collect();
    solid.sort_by_key(|(low, high, _)| (low.offset(), high.magnitude()));
    let (start, mut end, needs) = solid.first()?.clone();
    let mut guards = vec![needs];
    for (low, high, needs) in solid {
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
