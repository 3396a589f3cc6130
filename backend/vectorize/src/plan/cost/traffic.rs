//! What it costs to move streams and sheets.

use connex_ir::Loop;

use super::{Model, Work};
use crate::plan::{Role, Sheet, Sizes, Source, Stream, Tail};

/// Instructions of the runtime and of the code that calls it.
const TRANSFER: f64 = 32.0;
const STAGING: f64 = 130.0;
/// For each byte or cell that the controller copies if it is due.
const COPYING: f64 = 5.25;
/// For each line that is transposed: once, and at each stage.
const TRANSPOSING: [f64; 2] = [3.0, 4.5];

impl Model<'_> {
    /// The lines along each axis of a stream, without halos, when `items` rows or blocks are in local memory.
    fn extents(&self, stream: &Stream, items: f64) -> Vec<f64> {
        let length = |id: Loop| match (
            self.plan.schedule.role(id),
            self.plan.layout.chunks.get(&id),
        ) {
            (Some(Role::Row | Role::Lane), _) => items,
            (_, Some(&chunk)) => self.positions(id) / (self.positions(id) / chunk as f64).ceil(),
            _ => self.nest.trips(id).constant().unwrap_or(1) as f64,
        };
        stream
            .axes
            .iter()
            .map(|axis| axis.loops.iter().map(|&id| length(id) - 1.0).sum::<f64>() + 1.0)
            .collect()
    }

    /// The lines of one column that one block of one row has.
    pub fn block_lines(&self, stream: &Stream) -> f64 {
        let extents = stream.axes.iter().zip(self.extents(stream, 1.0));
        let across = extents.filter(|(axis, _)| axis.loops != [stream.lane]);
        across.map(|(_, extent)| extent).product()
    }

    /// Bringing a stream in and sending it back, once.
    pub fn visit(&self, stream: &Stream, items: f64) -> Work {
        let extents = self.extents(stream, items);
        let per_line = self.hardware.line_cycles(
            stream
                .lane_stride()
                .constant()
                .map(|stride| stride * self.plan.layout.phases / self.plan.layout.interleave),
        );
        let sorting = match self.plan.layout.interleave {
            1 => 0.0,
            k => TRANSPOSING[0] + TRANSPOSING[1] * f64::from(k.ilog2()),
        };
        let mut work = Work::default();
        let mut copied = 0.0;
        let mut transfer = |extents: &[f64], times: f64| {
            let lines: f64 = extents.iter().product();
            let transfers = lines / stream.long_axis().map_or(1.0, |axis| extents[axis]);
            work.add(
                Work {
                    bus: transfers * self.hardware.transfer_setup + lines * per_line,
                    slots: transfers * TRANSFER + lines * sorting,
                },
                times,
            );
        };
        for column in &stream.columns {
            let with_halo: Vec<f64> = extents
                .iter()
                .zip(&column.halo)
                .map(|(extent, halo)| extent + (halo.1 - halo.0) as f64)
                .collect();
            transfer(&with_halo, f64::from(column.source == Source::Transfer));
            transfer(&extents, column.writes.len() as f64);
            let partly = column.writes.iter().filter(|write| !write.is_plain());
            copied += partly.map(|write| write.parts.len() as f64).sum::<f64>();
        }
        work.slots +=
            copied * extents.iter().product::<f64>() * COPYING * self.hardware.cells as f64;
        work
    }

    /// The controller's copying of `lanes` iterations' results, for each of `lines` lines.
    pub fn staged(&self, stream: &Stream, lanes: f64, lines: f64) -> f64 {
        let cells = lanes / self.plan.layout.phases as f64;
        let per_cell = if stream.is_dense(self.plan.layout.phases) {
            1.7
        } else {
            6.0
        };
        let writes: usize = stream
            .columns
            .iter()
            .map(|column| column.writes.len())
            .sum();
        let width = self.plan.layout.width as f64;
        if lanes == 0.0 || self.plan.tail != Tail::Staged && self.lanes(stream.lane) > width {
            0.0
        } else {
            lines * (STAGING + writes as f64 * cells * per_cell)
        }
    }

    /// Writing the partial blocks that the controller copies.
    pub fn tails(&self, along: f64, tile: f64) -> f64 {
        let Model { nest, plan, .. } = *self;
        let Some(lane) = plan.schedule.lane() else {
            return 0.0;
        };
        let rest = self.lanes(lane) % plan.layout.width as f64;
        let rows = if plan.schedule.row().is_some() {
            along
        } else {
            1.0
        };
        let each = |stream: &Stream| {
            let serial =
                stream.origin.loops().into_iter().filter(|&id| {
                    matches!(plan.schedule.role(id), Some(Role::Serial | Role::Skewed))
                });
            let again = stream.level.map_or(1.0, |level| {
                Sizes::runs(nest, nest.preheader(level), |id| {
                    if stream.moves_with(id) {
                        1.0
                    } else {
                        self.repeats(id)
                    }
                })
            });
            let lines = rows * again * serial.map(|id| self.positions(id)).product::<f64>();
            // Where rows lie end to end, each line but a run's last few is overwritten by those after it.
            let length = stream.lane_stride();
            let abuts = |axis: usize| stream.axes[axis].stride == &length * nest.trips(lane);
            let copied = match stream.long_axis().is_some_and(abuts)
                && stream.is_dense(plan.layout.phases)
            {
                true => lines.min(
                    rows / tile.min(rows) * (plan.layout.width as f64 / rest.max(1.0) - 1.0).ceil(),
                ),
                false => lines,
            };
            self.staged(stream, rest, copied)
        };
        let unshared = rows.min(tile) / rows * (self.hardware.latency - 1.0);
        plan.layout
            .streams
            .iter()
            .filter(|stream| stream.writes)
            .map(each)
            .sum::<f64>()
            * (1.0 + unshared)
    }

    /// Bringing a sheet in and sending it back. Its size is guessed from the loops that walk it.
    pub fn sheet(&self, number: usize, sheet: &Sheet) -> Work {
        let spots = self
            .plan
            .accesses
            .iter()
            .filter_map(|access| access.spot())
            .filter(|spot| spot.sheet == number);
        let extent = |loops: Vec<Loop>| {
            loops
                .into_iter()
                .map(|id| self.sizes.trips(id))
                .fold(1.0, f64::max)
        };
        let (rows, columns) = spots.fold((1.0, 1.0), |all, spot| {
            (
                extent(spot.row.loops()).max(all.0),
                extent(spot.column.loops()).max(all.1),
            )
        });
        let layout = &self.plan.layout;
        let planes = sheet.planes(layout.phases) as f64;
        let blocks = (columns / layout.width as f64).ceil();
        let ways = 1.0 + f64::from(sheet.written.is_some());
        let transfers =
            ways * planes * self.plan.threads as f64 * if rows > 1.0 { blocks } else { 1.0 };
        let per_line = self.hardware.line_cycles(Some(sheet.bytes * layout.phases));
        let ragged = if columns + 2.0 < layout.width as f64 {
            2.5 * columns
        } else {
            20.0
        };
        Work {
            bus: transfers * self.hardware.transfer_setup
                + ways * planes * blocks * rows * per_line,
            slots: transfers * 1.5 * TRANSFER + (ways - 1.0) * planes * rows * ragged,
        }
    }
}
