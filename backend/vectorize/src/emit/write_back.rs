//! Sends streams back to main memory, writing no byte that the program leaves alone.
//!
//! Whole lines are simply transferred. A partial line is *merged* into the end of the block before
//! it, if that has gone back already. Anything else is *staged*: the runtime transfers it to the
//! stack, and the controller copies just the bytes that are due.

use connex_ir::{Access, Binary, Condition, Direction, Fill, Loop, Op, Reduction, Type, Value};

use super::Emitter;
use super::transfers::Run;
use crate::plan::{Column, Part, SPARE_LINES, Stream, Write};

impl Emitter<'_, '_> {
    /// Starts the written streams of a level on their way back.
    pub fn send(&mut self, level: Option<Loop>) {
        let layout = &self.plan.layout;
        let streams: Vec<&Stream> = layout
            .streams
            .iter()
            .filter(|stream| stream.level == level && stream.writes)
            .collect();
        if streams.is_empty() {
            return;
        }
        let valid = self.valid.unwrap_or_else(|| self.b.int(layout.width));
        let whole = self.test(Condition::Eq, valid, layout.width);
        self.either(whole, |this, whole| {
            for &stream in &streams {
                match whole {
                    true => stream
                        .written()
                        .for_each(|(column, write)| this.send_whole(stream, column, write, valid)),
                    false => this.send_partial(stream, valid),
                }
            }
        });
    }

    fn written_runs(
        &mut self,
        stream: &Stream,
        column: &Column,
        write: &Write,
        each: &mut dyn FnMut(&mut Self, Run),
    ) {
        let steps: Vec<(i64, i64)> = write.steps.iter().map(|&step| (step, step)).collect();
        self.runs(stream, column, &steps, each);
    }

    /// Each line of a run, as a run.
    fn each_line(&mut self, run: Run, body: impl FnOnce(&mut Self, Run)) {
        self.repeat(0, run.count, 1, |this, line| {
            let (down, along) = (this.mul(line, 4), this.mul(line, run.line_stride));
            let line = Run {
                local: this.add(run.local, down),
                count: this.b.int(1),
                main: this.add(run.main, along),
                ..run
            };
            body(this, line);
        });
    }

    /// A line with marks is skipped if it has none, and transferred if it has all.
    fn send_whole(&mut self, stream: &Stream, column: &Column, write: &Write, valid: Value) {
        let more = self.cell_counts(stream, column, write, valid);
        self.written_runs(stream, column, write, &mut |this, run| {
            if write.is_plain() {
                return this.call_with(this.runtime.transfer_out, run, &[]);
            } else if !write.marked {
                return this.call_with(this.runtime.write_cells, run, &more);
            }
            this.each_line(run, |this, line| {
                let address = this.add(line.local, 4 * stream.pitches(column).1);
                let marks = this.b.load(Type::Vector, Access::LINE, address);
                let sum = this.b.inst(Op::Reduce(Reduction::Sum), Type::I32, &[marks]);
                let all = this.test(Condition::Eq, sum, 0x101 * this.hardware.cells);
                this.either(all, |this, all| match all {
                    true => this.call_with(this.runtime.transfer_out, line, &[]),
                    false => this.when(sum, |this| {
                        this.call_with(this.runtime.write_cells, line, &more)
                    }),
                });
            });
        });
    }

    /// The distance to a column's marks, plus 1 if they are of whole cells, and how many of its low and high bytes are due.
    fn cell_counts(
        &mut self,
        stream: &Stream,
        column: &Column,
        write: &Write,
        valid: Value,
    ) -> [Value; 3] {
        let [low, high] = write.phases.map(|phase| match phase {
            Some(phase) => self.cells_within(valid, phase),
            None => self.b.int(0),
        });
        [
            self.b.int(if write.marked {
                4 * stream.pitches(column).1 + i64::from(write.parts == [Part::Whole])
            } else {
                0
            }),
            low,
            high,
        ]
    }

    fn send_partial(&mut self, stream: &Stream, valid: Value) {
        let mut merges = self.b.int(0);
        if self.plan.layout.merges && stream.written().all(|(_, write)| write.is_plain()) {
            let lanes = self.uniform(&self.plan.schedule.lanes(self.nest, stream.lane));
            merges = self.test(Condition::Lt, self.plan.layout.width, lanes);
            if stream
                .written()
                .any(|(_, write)| write.phases[0] != write.phases[1])
            {
                let odd = self.op(Binary::And, valid, 1);
                merges = self.choose(odd, 0, merges);
            }
        }
        self.either(merges, |this, merges| {
            if let Some((column, write)) = stream
                .written()
                .next()
                .filter(|_| !merges && stream.is_dense(this.plan.layout.phases))
            {
                let stride = this.uniform(&stream.lane_stride());
                let more = [
                    this.b.int(4 * stream.pitches(column).1),
                    this.mul(valid, stride),
                ];
                return this.written_runs(stream, column, write, &mut |this, run| {
                    this.call_with(this.runtime.write_dense, run, &more)
                });
            }
            for (column, write) in stream.written() {
                let more = this.cell_counts(stream, column, write, valid);
                this.written_runs(stream, column, write, &mut |this, run| match merges {
                    true => this.merge_back(run, more[1]),
                    false => this.call_with(this.runtime.write_cells, run, &more),
                });
            }
        });
    }

    /// Fetches the lines that end where the first `cells` of these do, puts those in, and sends them back.
    fn merge_back(&mut self, run: Run, cells: Value) {
        let (spare, kept) = (
            self.add(self.space, 4 * (self.plan.layout.lines - SPARE_LINES)),
            self.sub(self.hardware.cells, cells),
        );
        let back = self.mul(kept, run.cell_stride);
        let start = self.sub(run.main, back);
        self.repeat(0, run.count, SPARE_LINES, |this, done| {
            let (left, along) = (this.sub(run.count, done), this.mul(done, run.line_stride));
            let batch = Run {
                local: spare,
                count: this.op(Binary::Min, left, SPARE_LINES),
                main: this.add(start, along),
                ..run
            };
            this.call_with(this.runtime.transfer_in, batch, &[]);
            this.wait();
            let skipped = this.mul(done, 4);
            let first = this.add(run.local, skipped);
            this.repeat(0, batch.count, 1, |this, line| {
                let offset = this.mul(line, 4);
                let [old, new] = [spare, first].map(|base| this.add(base, offset));
                let [before, own] =
                    [old, new].map(|address| this.b.load(Type::Vector, Access::LINE, address));
                let moved = this.b.inst(
                    Op::CellShift(Direction::Left, Fill::Rotate),
                    Type::Vector,
                    &[own, cells],
                );
                let (index, boundary) = (
                    this.b.inst(Op::CellIndex, Type::Vector, &[]),
                    this.b.splat(kept),
                );
                let keeps = this.b.compare(Condition::Lt, index, boundary);
                let merged = this.b.select(keeps, before, moved);
                this.b.store(Access::LINE, old, merged);
            });
            this.call_with(this.runtime.transfer_out, batch, &[]);
        });
    }
}
