//! Describes a stream's box as transfers, and brings streams in.
//!
//! A thread waits for its own lines to come in, and not for them to go out: meanwhile the other
//! threads keep the bus and the array busy.

use connex_ir::{Access, Loop, Symbol, Type, Value};

use crate::algebra::Poly;
use crate::emit::Emitter;
use crate::emit::copy::Copy;
use crate::plan::{Axis, Column, Role, Source, Stream};

/// Lines that are evenly spaced in main memory and consecutive in local memory.
#[derive(Clone, Copy)]
pub struct Run {
    pub local: Value,
    pub count: Value,
    pub main: Value,
    pub cell_stride: Value,
    pub line_stride: Value,
}

impl Emitter<'_, '_> {
    /// Calls a function of the runtime whose first parameters are those of a transfer.
    pub fn call_with(&mut self, callee: Symbol, run: Run, more: &[Value]) {
        let first = [
            run.local,
            run.count,
            run.main,
            run.cell_stride,
            run.line_stride,
        ];
        self.b
            .call(callee, Type::Void, &[&first[..], more].concat());
    }

    pub fn wait(&mut self) {
        self.b.call(self.runtime.wait, Type::Void, &[]);
    }

    /// Brings in the streams of a level, and waits until their lines can be used.
    pub fn fetch(&mut self, level: Option<Loop>) {
        let streams = self
            .plan
            .layout
            .streams
            .iter()
            .filter(|stream| stream.level == level);
        let columns: Vec<(&Stream, &Column)> = streams
            .clone()
            .flat_map(|stream| stream.columns.iter().map(move |column| (stream, column)))
            .collect();
        // The lanes that a block has moved back over keep what is in memory.
        let overlap = self.real.map_or(self.b.int(0), |real| real.start);
        for &(stream, column) in &columns {
            match column.source {
                Source::Transfer => self.fetch_column(stream, column),
                Source::Blank => self.when(overlap, |this| this.fetch_column(stream, column)),
                Source::Margin | Source::Shift(_) => {}
            }
        }
        if !columns.is_empty() {
            self.wait();
        }
        for &(stream, column) in columns.iter().filter(|each| each.1.is_marked()) {
            self.clear_marks(stream, column);
        }
        for stream in streams {
            for group in &stream.groups {
                let leader = &stream.columns[group[0]];
                let is_fetched = if leader.source == Source::Blank {
                    overlap
                } else {
                    self.b.int(1)
                };
                self.when(is_fetched, |this| {
                    this.transpose(stream, group, &leader.halo)
                });
            }
        }
    }

    pub fn fetch_column(&mut self, stream: &Stream, column: &Column) {
        self.runs(stream, column, &column.halo, &mut |this, run| {
            this.call_with(this.runtime.transfer_in, run, &[]);
        });
    }

    pub fn clear_marks(&mut self, stream: &Stream, column: &Column) {
        self.runs(stream, column, &column.halo, &mut |this, run| {
            let marks = this.add(run.local, 4 * stream.pitches(column).1);
            this.repeat(0, run.count, 1, |this, line| {
                let (offset, zero) = (this.mul(line, 4), this.b.constant(Type::Vector, 0));
                let address = this.add(marks, offset);
                this.b.store(Access::LINE, address, zero);
            });
        });
    }

    /// Covers a column's box, from the least to the greatest of these steps along each axis. A ring has
    /// just the rows of the root's span.
    pub fn runs(
        &mut self,
        stream: &Stream,
        column: &Column,
        steps: &[(i64, i64)],
        each: &mut dyn FnMut(&mut Self, Run),
    ) {
        let mut corner = Copy::at(self.iterations.clone());
        let own = |(axis, &steps): (&Axis, _)| if axis.is_ring { (0, 0) } else { steps };
        let steps: Vec<(i64, i64)> = stream.axes.iter().zip(steps).map(own).collect();
        let mut extents = Vec::new();
        for (axis, (low, high)) in stream.axes.iter().zip(&steps) {
            let mut extent = self.b.int(1 + high - low - axis.loops.len() as i64);
            for &id in &axis.loops {
                let (start, count) = self.reach(stream, id);
                corner.counters.insert(id, start);
                extent = self.add(extent, count);
            }
            extents.push(extent);
        }
        let lows: Vec<i64> = steps.iter().map(|step| step.0).collect();
        let mut cell_stride = self.plan.layout.cell_stride(stream);
        // A line of a group starts with its share of the records, and with the group's first field.
        let mut address = stream.address(column, &lows)
            + cell_stride.clone() * (column.rank * (self.hardware.cells - 1));
        if stream.is_reversed() {
            (address, cell_stride) = (
                address + cell_stride.clone() * (self.hardware.cells - 1),
                -cell_stride,
            );
        }
        let (pitches, long) = (stream.pitches(column).0, stream.long_axis());
        let mut local = self.add(self.space, 4 * column.line);
        for (place, axis) in stream.axes.iter().enumerate() {
            let skipped = match axis.is_ring {
                true => self.ring_slot(self.spans[&self.nest.root].start),
                false => self.b.int(lows[place] - column.halo[place].0),
            };
            let offset = self.mul(skipped, 4 * pitches[place]);
            local = self.add(local, offset);
        }
        let run = Run {
            local,
            count: long.map_or(self.b.int(1), |axis| extents[axis]),
            main: self.poly(&corner, &address),
            cell_stride: self.uniform(&cell_stride),
            line_stride: self
                .uniform(&long.map_or(Poly::default(), |axis| stream.axes[axis].stride.clone())),
        };
        let others = (0..lows.len()).filter(|&axis| Some(axis) != long);
        let others: Vec<_> = others
            .map(|axis| {
                (
                    extents[axis],
                    4 * pitches[axis],
                    self.uniform(&stream.axes[axis].stride),
                )
            })
            .collect();
        self.each_run(run, &others, each);
    }

    /// The first iteration of a loop that a stream's box takes in, and how many positions.
    fn reach(&mut self, stream: &Stream, id: Loop) -> (Value, Value) {
        let role = self.plan.schedule.role(id);
        if role == Some(Role::Row) && stream.level.is_some() {
            (self.iterations[&id], self.b.int(self.rows))
        } else if matches!(role, Some(Role::Row | Role::Lane)) || stream.level == Some(id) {
            (self.spans[&id].start, self.spans[&id].count)
        } else {
            (self.b.int(0), self.uniform(self.nest.trips(id)))
        }
    }

    /// Repeats a run along axes, each given as its extent and its strides in the two memories.
    fn each_run(
        &mut self,
        run: Run,
        axes: &[(Value, i64, Value)],
        each: &mut dyn FnMut(&mut Self, Run),
    ) {
        let Some((&(extent, pitch, stride), inner)) = axes.split_first() else {
            return each(self, run);
        };
        self.repeat(0, extent, 1, |this, position| {
            let (lines, bytes) = (this.mul(position, pitch), this.mul(position, stride));
            let run = Run {
                local: this.add(run.local, lines),
                main: this.add(run.main, bytes),
                ..run
            };
            this.each_run(run, inner, each);
        });
    }
}
