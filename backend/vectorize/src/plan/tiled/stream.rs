//! Groups references that move in step, and finds the box of lines that each group needs.
//!
//! A stream's box has an axis for each stride with which its address moves while it is in local
//! memory. References that differ by a few steps along an axis, as a stencil's rows do, share the
//! box, which then has a *halo*.

use std::collections::BTreeMap;

use connex_ir::Loop;

use super::column::{Column, Write};
use crate::algebra::{Atom, Poly};
use crate::nest::{Nest, Reference};
use crate::obstacle::{Obstacle, Result};
use crate::plan::access::Access;
use crate::plan::schedule::{Role, Schedule};

const WIDEST_HALO: i64 = 16;
/// References further apart than this many bytes are not one another's neighbours.
const WIDEST_RECORD: i64 = 256;

#[derive(Clone, Debug)]
pub struct Stream {
    /// The address of the first member.
    pub origin: Poly,
    /// The loop whose counter numbers the lanes in `origin`.
    pub lane: Loop,
    /// The loop at each chunk of which it is transferred; otherwise that happens once a tile.
    pub level: Option<Loop>,
    /// The loop in one iteration of which its addresses stand still, if the tile's rows or blocks are not that loop.
    pub scope: Option<Loop>,
    pub axes: Vec<Axis>,
    pub members: Vec<Member>,
    pub writes: bool,
    pub columns: Vec<Column>,
    /// The columns that are transposed together, if the layout is interleaved.
    pub groups: Vec<Vec<usize>>,
}

#[derive(Clone, Debug)]
pub struct Axis {
    /// In bytes.
    pub stride: Poly,
    /// The position along the axis is the sum of these loops' positions in their tiles or chunks.
    pub loops: Vec<Loop>,
    /// The most positions, without the halo.
    pub capacity: i64,
    /// Whether the positions wrap round, so that there is no halo to add.
    pub is_ring: bool,
}

#[derive(Clone, Debug)]
pub struct Member {
    pub reference: usize,
    /// Its distance from the origin: steps along each axis, then bytes.
    pub steps: Vec<i64>,
    pub offset: i64,
}

/// The loops that run a chunk at a time, with the chunk's length: iterations, or blocks for a strip.
pub type Chunks = BTreeMap<Loop, i64>;

pub fn group(
    nest: &Nest,
    schedule: &Schedule,
    accesses: &[Access],
    chunks: &Chunks,
    width: i64,
) -> Result<Vec<Stream>> {
    let mut order: Vec<usize> = (0..accesses.len()).collect();
    order.sort_by_key(|&place| !nest.references[place].writes);
    let mut streams: Vec<Stream> = Vec::new();
    for place in order {
        let (reference, Access::Streamed(lane, address)) =
            (&nest.references[place], &accesses[place])
        else {
            continue;
        };
        if !streams
            .iter_mut()
            .any(|stream| stream.lane == *lane && stream.admit(nest, schedule, place, address))
        {
            let mut stream =
                Stream::new(nest, schedule, reference, (*lane, address), chunks, width)?;
            stream.members.push(Member {
                reference: place,
                steps: vec![0; stream.axes.len()],
                offset: 0,
            });
            streams.push(stream);
        }
    }
    Ok(streams)
}

impl Stream {
    fn new(
        nest: &Nest,
        schedule: &Schedule,
        reference: &Reference,
        (lane, origin): (Loop, &Poly),
        chunks: &Chunks,
        width: i64,
    ) -> Result<Stream> {
        let loops = origin.loops();
        let in_place = schedule.role(lane) == Some(Role::Strip);
        let level = loops.iter().copied().find(|id| chunks.contains_key(id));
        let is_serial = |id: &Loop| !matches!(schedule.role(*id), Some(Role::Lane | Role::Row));
        let mut axes: Vec<Axis> = Vec::new();
        for &id in &loops {
            let stride = origin.stride(id);
            let inside = match schedule.role(id) {
                Some(Role::Row) => true,
                Some(Role::Lane) => level.is_none() && schedule.row().is_none(),
                _ => level.is_none_or(|level| nest.encloses(level, id)),
            };
            let known = nest.counts[id]
                .as_ref()
                .and_then(|count| count.trips.constant())
                .is_some();
            if schedule.role(id).is_none() && (reference.writes || !known) {
                return Err(Obstacle::new(format!(
                    "{} moves with a loop whose length differs between cells",
                    reference.subject()
                ))
                .at(reference.location));
            }
            match axes
                .iter_mut()
                .find(|axis| axis.stride == stride && id != lane && axis.loops != [lane])
            {
                _ if !inside => {}
                Some(axis) => axis.loops.push(id),
                None => axes.push(Axis {
                    stride: if id == lane { stride * width } else { stride },
                    loops: vec![id],
                    capacity: 0,
                    is_ring: false,
                }),
            }
        }
        axes.sort_by_key(|axis| std::cmp::Reverse(axis.stride.magnitude()));
        let scope = loops.iter().copied().find(is_serial);
        debug_assert!(!in_place || scope.is_some());
        Ok(Stream {
            origin: origin.clone(),
            lane,
            level,
            scope,
            axes,
            members: Vec::new(),
            writes: reference.writes,
            columns: Vec::new(),
            groups: Vec::new(),
        })
    }

    /// Bytes from one iteration of the lane loop to the next.
    pub fn lane_stride(&self) -> Poly {
        self.origin.stride(self.lane)
    }

    pub fn is_reversed(&self) -> bool {
        self.lane_stride().likely_sign() < 0
    }

    /// The first byte that the members touch and the one after the last, from the origin.
    pub fn record(&self, nest: &Nest) -> (i64, i64) {
        let spans = self.members.iter().map(|member| {
            (
                member.offset,
                member.offset + nest.references[member.reference].bytes(),
            )
        });
        spans.fold((0, 0), |all, one| (all.0.min(one.0), all.1.max(one.1)))
    }

    /// The steps from the lowest member to the highest, along the axis of a loop.
    pub fn spread(&self, id: Loop) -> i64 {
        let Some(axis) = self.axes.iter().position(|axis| axis.loops.contains(&id)) else {
            return 0;
        };
        let steps = || self.members.iter().map(|member| member.steps[axis]);
        steps().max().unwrap_or(0) - steps().min().unwrap_or(0)
    }

    /// The column that holds what the next cell has in this one.
    pub fn neighbour(&self, column: usize, phases: i64) -> Option<usize> {
        let next = self.columns[column].offset.clone() + self.lane_stride() * phases;
        self.columns.iter().position(|other| other.offset == next)
    }

    /// The axis that follows one loop alone.
    pub fn axis_of(&self, id: Loop) -> Option<usize> {
        self.axes.iter().position(|axis| axis.loops == [id])
    }

    pub fn subject(&self, nest: &Nest) -> String {
        nest.references[self.members[0].reference].subject()
    }

    /// Takes a reference in if it is near enough. A stream that is written keeps to what belongs to one lane and one row.
    fn admit(
        &mut self,
        nest: &Nest,
        schedule: &Schedule,
        reference: usize,
        address: &Poly,
    ) -> bool {
        let pitch = self
            .lane_stride()
            .constant()
            .map_or(WIDEST_RECORD, i64::abs);
        let Some((steps, offset)) = self.locate(schedule, address, pitch) else {
            return false;
        };
        let (low, high) = self.record(nest);
        let span = high.max(offset + nest.references[reference].bytes()) - low.min(offset);
        let first = &nest.references[self.members[0].reference];
        let other = &nest.references[reference];
        let follows = schedule.is_wavefront()
            && !other.writes
            && other.bytes() == pitch
            && first.bytes() == pitch
            && offset % pitch == 0;
        let near = span
            <= if self.writes && !follows {
                pitch
            } else {
                WIDEST_RECORD
            };
        if near {
            self.members.push(Member {
                reference,
                steps,
                offset,
            });
        }
        near
    }

    /// An address as a few steps along each axis and some bytes. Within `pitch` bytes it takes no step.
    fn locate(&self, schedule: &Schedule, address: &Poly, pitch: i64) -> Option<(Vec<i64>, i64)> {
        let mut distance = address.clone() - &self.origin;
        let mut steps = vec![0; self.axes.len()];
        for (axis, step) in self.axes.iter().zip(&mut steps) {
            let is_fixed = axis.loops == [self.lane]
                || self.writes && schedule.row().is_some_and(|row| axis.loops.contains(&row));
            if is_fixed
                || distance
                    .constant()
                    .is_some_and(|bytes| bytes.abs() < pitch.max(2))
            {
                continue;
            }
            let (quotient, remainder) = distance.divide(&axis.stride);
            if let Some(quotient) = quotient.constant()
                && quotient.abs() <= WIDEST_HALO
            {
                (*step, distance) = (quotient, remainder);
            }
        }
        Some((steps, distance.constant()?))
    }

    /// The address of the first lane's cell in a column, at the start of every axis.
    pub fn address(&self, column: &Column, steps: &[i64]) -> Poly {
        let along = self
            .axes
            .iter()
            .zip(steps)
            .map(|(axis, &step)| axis.stride.clone() * step);
        along.fold(self.origin.clone() + &column.offset, |all, one| all + one)
    }

    /// The axis that one transfer runs along, whose lines are consecutive.
    pub fn long_axis(&self) -> Option<usize> {
        (0..self.axes.len()).max_by_key(|&axis| self.axes[axis].capacity)
    }

    /// The lines from one position to the next along each axis, and the lines of the whole column.
    pub fn pitches(&self, column: &Column) -> (Vec<i64>, i64) {
        let (mut pitches, mut lines) = (vec![0; self.axes.len()], 1i64);
        let others = (0..self.axes.len()).filter(|&axis| Some(axis) != self.long_axis());
        for axis in self.long_axis().into_iter().chain(others) {
            pitches[axis] = lines;
            let Axis {
                capacity, is_ring, ..
            } = &self.axes[axis];
            let (low, high) = column.halo[axis];
            lines = lines.saturating_mul(capacity + if *is_ring { 0 } else { high - low });
        }
        (pitches, lines.min(1 << 32))
    }

    /// What goes back to memory.
    pub fn written(&self) -> impl Iterator<Item = (&Column, &Write)> + Clone {
        self.columns
            .iter()
            .flat_map(|column| column.writes.iter().map(move |write| (column, write)))
    }

    /// Whether that is, for each line, one unbroken run of bytes.
    pub fn is_dense(&self, phases: i64) -> bool {
        let Some((first, its)) = self.written().next() else {
            return false;
        };
        let fills = |(place, (column, write)): (i64, (&Column, &Write))| {
            let follows = column.offset == first.offset.clone() + 2 * place
                && column.line == first.line + place * self.pitches(first).1;
            write.is_plain() && write.steps == its.steps && column.halo == first.halo && follows
        };
        self.groups.is_empty()
            && self.lane_stride() * phases == Poly::from(2 * self.written().count() as i64)
            && (0..).zip(self.written()).all(fills)
    }

    pub fn moves_with(&self, id: Loop) -> bool {
        self.origin.mentions(Atom::Counter(id))
    }
}
