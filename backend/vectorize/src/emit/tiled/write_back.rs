//! Sends streams back to main memory, writing no byte that the program leaves alone.
//!
//! Whole lines are simply transferred. Anything else is *staged*: the runtime transfers it to the
//! stack, and the controller copies just the bytes that are due.

use connex_ir::{Access, Binary, Condition, Loop, Op, Reduction, Type, Value};

use super::transfers::Run;
use crate::emit::Emitter;
use crate::plan::{Column, Part, Stream, Write};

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
        for stream in &streams {
            for group in &stream.groups {
                for write in &stream.columns[group[0]].writes {
                    self.transpose(stream, group, &write.box_steps());
                }
            }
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
        self.runs(stream, column, &write.box_steps(), each);
    }

    /// Each line of a run, as a run.
    pub fn each_line(&mut self, run: Run, body: impl FnOnce(&mut Self, Run)) {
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

    fn send_partial(&mut self, stream: &Stream, valid: Value) {
        let dense = stream
            .written()
            .next()
            .filter(|_| stream.is_dense(self.plan.layout.phases));
        if let Some((column, write)) = dense {
            let stride = self.uniform(&stream.lane_stride());
            let more = [
                self.b.int(4 * stream.pitches(column).1),
                self.mul(valid, stride),
            ];
            return self.written_runs(stream, column, write, &mut |this, run| {
                this.call_with(this.runtime.write_dense, run, &more)
            });
        }
        for (column, write) in stream.written() {
            let more = self.cell_counts(stream, column, write, valid);
            self.written_runs(stream, column, write, &mut |this, run| {
                this.call_with(this.runtime.write_cells, run, &more)
            });
        }
    }

    /// The distance to a column's marks, plus 1 if they are of whole cells, and how many of its low and high bytes are due.
    fn cell_counts(
        &mut self,
        stream: &Stream,
        column: &Column,
        write: &Write,
        valid: Value,
    ) -> [Value; 3] {
        let (k, cells) = (self.plan.layout.interleave, self.hardware.cells);
        let [low, high] = write.phases.map(|phase| match phase {
            Some(_) if k > 1 => {
                let all = self.mul(valid, k);
                let own = self.sub(all, column.rank * cells);
                let own = self.op(Binary::Max, own, 0);
                self.op(Binary::Min, own, cells)
            }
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
}
