//! Reads addresses as rows and columns, and finds the rectangle of each array that a nest uses.

use std::collections::BTreeMap;

use connex_ir::Loop;

use super::Written;
use crate::algebra::{Atom, Domain, Guard, Poly};
use crate::nest::{Counters, Nest, Reference};
use crate::obstacle::{Obstacle, Result};
use crate::plan::dependence::is_between_objects;
use crate::plan::{Access, Layout, Plan, Planner};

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
    pub written: Option<Written>,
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
    /// A sheet without bounds yet. Its pitch is the finest stride of these addresses that is not one along a row.
    fn new<'a>(first: &Reference, addresses: impl Iterator<Item = &'a Poly>) -> Sheet {
        let strides =
            addresses.flat_map(|address| address.loops().into_iter().map(|id| address.stride(id)));
        let coarse = strides
            .filter(|stride| stride.magnitude() > (0, 4 * first.bytes()))
            .map(|stride| stride.clone() * stride.likely_sign());
        let pitch = coarse.min_by_key(|stride| (stride.magnitude(), stride.terms().count()));
        Sheet {
            origin: first
                .address
                .substitute(|atom| atom.counter().map(|_| Poly::default())),
            pitch: pitch.unwrap_or_default(),
            bytes: first.bytes(),
            rows: Interval::default(),
            slope: 0,
            columns: Interval::default(),
            written: None,
            subject: first.subject(),
        }
    }

    /// Where a reference is in this sheet, which has that `number`.
    fn spot(&self, number: usize, nest: &Nest, plan: &Plan, reference: &Reference) -> Option<Spot> {
        if !reference.is_affine() || reference.bytes() != self.bytes || self.pitch.has_counters() {
            return None;
        }
        let (row, rest) = (reference.address.clone() - &self.origin).divide(&self.pitch);
        let column = rest.exactly_over(self.bytes)?;
        let sweep = plan
            .schedule
            .spanning_at(nest, reference.block)
            .filter(|&id| reference.moves_with(id));
        let fits = match sweep {
            Some(id) => row.stride(id).is_zero() && column.stride(id) == 1.into(),
            None => plan.layout.phases == 1 || !reference.writes,
        };
        fits.then_some(Spot {
            sheet: number,
            row,
            column,
            offset: sweep.map(|_| 0),
        })
    }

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

/// Makes a sheet of each array that a sweep walks. If it is written, the controller's accesses go there too.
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
        let sheet = Sheet::new(
            first,
            members
                .iter()
                .map(|&member| &nest.references[member].address),
        );
        for member in members {
            let reference = &nest.references[member];
            let spot = sheet.spot(sheets.len(), nest, plan, reference);
            plan.accesses[member] = Access::Resident(
                spot.ok_or_else(|| refusal(reference, "is not walked along its rows"))?,
            );
        }
        sheets.push(sheet);
    }
    if sheets.is_empty() {
        return Err(Obstacle::new("it walks no array"));
    }
    Ok(sheets)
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
        let places = ranked(nest, plan, id, &settled);
        let anchor = places.first().map_or(Atom::Counter(id).into(), |&place| {
            spot_at(plan, place).column.clone()
        });
        let is_inside = |&other: &Loop| other != id && nest.encloses(id, other);
        if anchor.loops().iter().any(is_inside) {
            return Err(refusal(
                &nest.references[places[0]],
                "moves along its rows within a sweep",
            ));
        }
        for place in places {
            let reference = &nest.references[place];
            let Spot { sheet, column, .. } = spot_at(plan, place).clone();
            let mut offset = column - &anchor;
            if !std::mem::replace(&mut settled[sheet], true) && !offset.has_counters() {
                renumber(plan, sheets, sheet, &std::mem::take(&mut offset));
            }
            let offset = offset
                .constant()
                .filter(|&offset| offset == 0 || !reference.writes)
                .ok_or_else(|| refusal(reference, "does not line up with the other arrays"))?;
            if let Access::Resident(spot) = &mut plan.accesses[place] {
                spot.offset = Some(offset);
            }
        }
        anchors.insert(id, anchor.with(Atom::Counter(id), &Poly::default()));
    }
    Ok(anchors)
}

fn spot_at(plan: &Plan, place: usize) -> &Spot {
    plan.accesses[place].spot().expect("it is resident")
}

/// The places of the references that a sweep moves, the best anchor first: one in a sheet whose columns
/// are settled, a store, or the middle of a stencil.
fn ranked(nest: &Nest, plan: &Plan, id: Loop, settled: &[bool]) -> Vec<usize> {
    let moves = |&place: &usize| {
        plan.accesses[place].spot().is_some() && nest.references[place].moves_with(id)
    };
    let mut places: Vec<usize> = (0..plan.accesses.len()).filter(moves).collect();
    let spots: Vec<&Spot> = places.iter().map(|&place| spot_at(plan, place)).collect();
    places.sort_by_cached_key(|&place| {
        let Spot { sheet, column, .. } = spot_at(plan, place);
        let offsets = spots
            .iter()
            .filter(|spot| spot.sheet == *sheet)
            .map(|spot| spot.column.offset());
        let middle = offsets.clone().sum::<i64>() / offsets.count() as i64;
        (
            !settled[*sheet],
            !nest.references[place].writes,
            (column.offset() - middle).abs(),
        )
    });
    places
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
    let low = least(intervals.iter().map(|(low, _)| low.clone()).collect())?;
    let high = -least(intervals.iter().map(|(_, high)| -high.clone()).collect())?;
    Some((low, high))
}

/// The rows and columns that hold all that some references access, each given with its own.
pub fn rectangle<'a>(
    planner: &Planner,
    places: impl Iterator<Item = (&'a Reference, [Poly; 2])>,
    rolling: bool,
    guards: &mut Vec<Guard>,
) -> Option<(Interval, Interval)> {
    let (mut rows, mut columns) = (Vec::new(), Vec::new());
    for (reference, [row, column]) in places {
        rows.push(range(planner.nest, reference, &row, rolling, guards)?);
        columns.push(range(planner.nest, reference, &column, false, guards)?);
    }
    hull(planner, &rows, guards).zip(hull(planner, &columns, guards))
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
    let places = spots
        .iter()
        .map(|&(reference, spot)| (reference, [spot.row.clone(), spot.column.clone()]));
    (sheet.rows, sheet.columns) =
        rectangle(planner, places, sheet.slope != 0, guards).ok_or_else(shapeless)?;
    if spots.iter().any(|(reference, _)| reference.writes) {
        let written =
            Written::new(planner, plan, &spots, sheet.slope, guards).ok_or_else(shapeless)?;
        let width = (sheet.columns.1.clone() - &sheet.columns.0 + 1) * sheet.bytes;
        guards.extend((!sheet.pitch.is_zero()).then(|| Guard::at_least(&sheet.pitch, width)));
        sheet.written = Some(written);
    }
    guards.extend((!sheet.pitch.is_zero()).then(|| Guard::at_least(&sheet.pitch, 1)));
    Ok(())
}
