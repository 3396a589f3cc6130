//! Fits a schedule's streams into local memory.

use connex_ir::Loop;

use super::column::{self, Pieces, Source};
use super::stream::{self, Axis, Chunks, Stream};
use super::tuning::Tuning;
use super::{interleave, neighbours};
use crate::algebra::Poly;
use crate::nest::Nest;
use crate::obstacle::{Obstacle, Result};
use crate::plan::access::Access;
use crate::plan::schedule::{Role, Schedule};

/// The most rows or blocks in a tile, and iterations in a chunk: beyond it, overheads no longer shrink.
const LONGEST: i64 = 128;
/// A search's tiles are short, because all that follows the exit is wasted.
const LONGEST_SEARCH: i64 = 20;

/// The steps of a wavefront between its transfers: alone, and where each block waits for the one before.
const PIECE_ALONE: i64 = 64;
const PIECE_SHARED: i64 = 32;

/// The lines through which a wavefront's rows pass.
#[derive(Clone, Copy, Debug)]
pub struct Ring {
    pub lines: i64,
    /// The least and greatest step from a cell's own row to one that it reads.
    pub low: i64,
    pub high: i64,
}

#[derive(Clone, Debug, Default)]
pub struct Layout {
    /// Iterations for each cell.
    pub phases: i64,
    /// Iterations in a block, which is what all the cells do at once.
    pub width: i64,
    pub jam: i64,
    /// How many fields of each record a line has when it is transferred.
    pub interleave: i64,
    /// The most rows in a tile, or blocks if there are no rows.
    pub tile: i64,
    pub chunks: Chunks,
    pub streams: Vec<Stream>,
    pub pieces: Pieces,
    pub ring: Option<Ring>,
    /// Of all the columns.
    pub lines: i64,
}

impl Layout {
    /// The layout with the largest chunks and tiles that take no more than `budget` lines.
    pub fn fit(
        nest: &Nest,
        schedule: &Schedule,
        accesses: &[Access],
        tuning: Tuning,
        cells: i64,
        budget: i64,
    ) -> Result<Layout> {
        let is_odd = |access: &Access| matches!(access, Access::Streamed(lane, address) if address.stride(*lane).exactly_over(2).is_none());
        let phases = 1 + i64::from(accesses.iter().any(is_odd));
        let width = if schedule.uses_array() {
            phases * cells
        } else {
            1
        };
        let mut layout = Layout {
            phases,
            width,
            chunks: longest_chunks(nest, schedule, tuning, width),
            jam: tuning.jam,
            interleave: tuning.interleave,
            tile: tuning.jam,
            ..Layout::default()
        };

        loop {
            layout.streams = stream::group(nest, schedule, accesses, &layout.chunks, width)?;
            let unknown = layout
                .axis_loops()
                .filter(|&id| layout.length(nest, schedule, id).is_none())
                .min();
            if let Some(id) = unknown {
                layout.chunks.insert(id, LONGEST);
                continue;
            }
            layout.cut(nest, schedule, tuning.reach)?;
            if layout.place(nest, schedule) <= budget {
                break;
            }
            layout.shrink(nest, schedule)?;
        }
        if !schedule.is_wavefront() {
            layout.grow(nest, schedule, budget);
        }
        Ok(layout)
    }

    /// Halves the longest chunk.
    fn shrink(&mut self, nest: &Nest, schedule: &Schedule) -> Result<()> {
        let is_divisible = |&id: &Loop| {
            matches!(
                schedule.role(id),
                Some(Role::Serial | Role::Strip | Role::Skewed)
            )
        };
        let lengths = self
            .axis_loops()
            .filter(is_divisible)
            .filter_map(|id| Some((self.length(nest, schedule, id)?, id)));
        let Some((length @ 2.., id)) = lengths.max() else {
            return Err(Obstacle::new(
                "the data of one block does not fit in local memory",
            ));
        };
        self.chunks.insert(id, ((length + 1) / 2).min(LONGEST));
        Ok(())
    }

    fn axis_loops(&self) -> impl Iterator<Item = Loop> {
        self.streams
            .iter()
            .flat_map(|stream| &stream.axes)
            .flat_map(|axis| axis.loops.iter().copied())
    }

    /// The most positions of a loop that are in local memory at once, if that is settled.
    fn length(&self, nest: &Nest, schedule: &Schedule, id: Loop) -> Option<i64> {
        match schedule.role(id) {
            Some(Role::Row | Role::Lane) => Some(self.tile),
            _ => self
                .chunks
                .get(&id)
                .copied()
                .or_else(|| Some(nest.trips(id).constant()?.max(1))),
        }
    }

    fn cut(&mut self, nest: &Nest, schedule: &Schedule, reach: usize) -> Result<()> {
        self.pieces.clear();
        for (number, stream) in self.streams.iter_mut().enumerate() {
            column::cut(nest, number, stream, self.phases, &mut self.pieces)?;
            let writes = stream
                .columns
                .iter_mut()
                .flat_map(|column| &mut column.writes);
            writes.for_each(|write| write.marked |= schedule.ragged.is_some());
            let slides = |axis: &Axis| axis.loops.len() > 1 && axis.loops.contains(&nest.root);
            match schedule.is_wavefront() {
                true if stream.axes.iter().any(slides) => {
                    return Err(Obstacle::new(
                        "a wavefront cannot slide a window down its rows",
                    ));
                }
                true if stream.writes => neighbours::skew(nest, stream, self.phases)?,
                true if stream.is_reversed() => {
                    return Err(Obstacle::new("a wavefront cannot read backwards"));
                }
                true => {}
                false if self.interleave > 1 => {
                    interleave::group(nest, number, stream, &self.pieces, self.interleave)
                        .ok_or_else(|| Obstacle::new("its records do not go back whole"))?
                }
                false => neighbours::shift(nest, stream, self.phases, reach),
            }
        }
        Ok(())
    }

    /// Sizes the axes, gives each column its lines, and returns how many there are.
    fn place(&mut self, nest: &Nest, schedule: &Schedule) -> i64 {
        self.ring = schedule.is_wavefront().then(|| self.size_ring(nest));
        let mut streams = std::mem::take(&mut self.streams);
        self.lines = 0;
        for stream in &mut streams {
            for axis in &mut stream.axes {
                let length = |id| match schedule.role(id) {
                    Some(Role::Row) if stream.level.is_some() => self.jam,
                    _ => self
                        .length(nest, schedule, id)
                        .expect("every axis has been given a length"),
                };
                let ring = self.ring.filter(|_| axis.loops == [nest.root]);
                let spanned = axis.loops.iter().map(|&id| length(id) - 1).sum::<i64>() + 1;
                (axis.capacity, axis.is_ring) =
                    (ring.map_or(spanned, |ring| ring.lines), ring.is_some());
            }
            for place in 0..stream.columns.len() {
                let column = &stream.columns[place];
                let copies = i64::from(!matches!(column.source, Source::Shift(_)))
                    + i64::from(column.is_marked());
                let lines = copies * stream.pitches(column).1;
                stream.columns[place].line = self.lines;
                self.lines += lines;
            }
        }
        self.streams = streams;
        self.lines
    }

    /// A ring holds a row for each cell, the piece of rows that the first cell comes to next, and the
    /// piece after that, which is on its way in. A cell finds its neighbour's row one before its own.
    fn size_ring(&self, nest: &Nest) -> Ring {
        let halos = self.streams.iter().flat_map(|stream| {
            let axis = stream.axis_of(nest.root);
            stream
                .columns
                .iter()
                .filter_map(move |column| Some(column.halo[axis?]))
        });
        let (low, high) = halos.fold((-1, 0), |all, one| (all.0.min(one.0 - 1), all.1.max(one.1)));
        Ring {
            lines: self.width / self.phases + 2 * self.chunks[&nest.root] + high - low + 1,
            low,
            high,
        }
    }

    fn grow(&mut self, nest: &Nest, schedule: &Schedule, budget: i64) {
        let longest = if nest.searches() {
            LONGEST_SEARCH
        } else {
            LONGEST
        };
        let (mut fits, mut too_many) = (1, longest / self.jam + 1);
        while too_many - fits > 1 {
            let groups = (fits + too_many) / 2;
            self.tile = groups * self.jam;
            if self.place(nest, schedule) <= budget {
                fits = groups;
            } else {
                too_many = groups;
            }
        }
        self.tile = fits * self.jam;
        self.place(nest, schedule);
    }

    /// The bytes from one cell to the next in a stream's transfers.
    pub fn cell_stride(&self, stream: &Stream) -> Poly {
        (stream.lane_stride() * self.phases)
            .exactly_over(self.interleave)
            .expect("the interleave divides every stride")
    }

    /// Whether a column that goes back to memory is fetched first.
    pub fn updates(&self) -> bool {
        let mut written = self
            .streams
            .iter()
            .filter(|stream| stream.writes)
            .flat_map(|stream| &stream.columns);
        written.any(|column| column.source != Source::Blank)
    }
}

/// The loops that always run in chunks, with lengths to start from.
fn longest_chunks(nest: &Nest, schedule: &Schedule, tuning: Tuning, width: i64) -> Chunks {
    let blocks = |id| {
        nest.trips(id)
            .constant()
            .map_or(LONGEST, |trips| (trips / width).clamp(1, LONGEST))
    };
    let piece = if tuning.threads > 1 {
        PIECE_SHARED
    } else {
        PIECE_ALONE
    };
    let strips = schedule.loops_with(Role::Strip).map(|id| (id, blocks(id)));
    strips
        .chain(schedule.loops_with(Role::Skewed).map(|id| (id, piece)))
        .collect()
}
