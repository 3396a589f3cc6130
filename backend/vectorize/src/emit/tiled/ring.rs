//! A wavefront's rows pass through *rings* of lines: they come in ahead of the first cell, and go out
//! behind the last while the cells work on.

use connex_ir::{Binary, Condition, Type, Value};

use crate::emit::{Emitter, Span};
use crate::plan::{Ring, Source};

impl Emitter<'_, '_> {
    pub fn ring(&self) -> Ring {
        self.plan.layout.ring.expect("the plan is a wavefront")
    }

    /// The line of the rings that a row has.
    pub fn ring_slot(&mut self, row: Value) -> Value {
        let raised = self.add(row, self.ring().lines);
        self.op(Binary::RemUnsigned, raised, self.ring().lines)
    }

    /// Runs `body` with the root's span set to each stretch of these rows that does not wrap round.
    fn each_stretch(&mut self, [from, to]: [Value; 2], body: impl FnOnce(&mut Self)) {
        let [header, done] = self.new_blocks();
        let start = self.b.function.add_param(header, Type::I32);
        self.b.jump(header, &[from]);
        self.b.block = header;
        let more = self.test(Condition::Lt, start, to);
        self.require(more, done);
        let slot = self.ring_slot(start);
        let (left, room) = (self.sub(to, start), self.sub(self.ring().lines, slot));
        let count = self.op(Binary::Min, left, room);
        self.spans.insert(self.nest.root, Span { start, count });
        body(self);
        let next = self.add(start, count);
        self.b.jump(header, &[next]);
        self.b.block = done;
    }

    /// Starts to bring in those of these rows that the nest reads.
    pub fn fetch_rows(&mut self, [from, to]: [Value; 2]) {
        let trips = self.uniform(self.nest.trips(self.nest.root));
        for stream in &self.plan.layout.streams {
            let Some(axis) = stream.axes.iter().position(|axis| axis.is_ring) else {
                continue;
            };
            for column in &stream.columns {
                let (low, high) = column.halo[axis];
                let end = match column.source {
                    Source::Margin => self.b.int(0),
                    _ => self.add(trips, high),
                };
                let rows = [
                    self.op(Binary::Max, from, low),
                    self.op(Binary::Min, to, end),
                ];
                if matches!(column.source, Source::Transfer | Source::Margin) {
                    self.each_stretch(rows, |this| this.fetch_column(stream, column));
                }
                if column.is_marked() {
                    self.each_stretch(rows, |this| this.clear_marks(stream, column));
                }
            }
        }
    }

    pub fn send_rows(&mut self, rows: [Value; 2]) {
        self.each_stretch(rows, |this| this.send(Some(this.nest.root)));
    }

    /// Gives each cell, for each row around its own, the offset of that row's line before the first step.
    pub fn start_ring(&mut self) {
        let (Ring { lines, low, high }, cell) = (self.ring(), self.cell_number());
        self.ring_places.clear();
        for step in low..=high {
            let slot = self.sub((step - 1).rem_euclid(lines), cell);
            let (wraps, raised) = (self.test(Condition::Lt, slot, 0), self.add(slot, lines));
            let (slot, place) = (self.choose(wraps, raised, slot), self.variable(Type::I32));
            let offset = self.mul(slot, 4);
            self.set(place, offset);
            self.ring_places.push(place);
        }
    }

    /// Moves each cell on by one row.
    pub fn turn_ring(&mut self) {
        let Ring { lines, low, high } = self.ring();
        let last = self.ring_place(high);
        let next = self.add(last, 4);
        let next = self.op(Binary::And, next, 0xFFFF);
        let wraps = self.test(Condition::Eq, next, 4 * lines);
        let next = self.choose(wraps, 0, next);
        for step in low..=high {
            let offset = if step < high {
                self.ring_place(step + 1)
            } else {
                next
            };
            self.set(self.ring_places[(step - low) as usize], offset);
        }
    }

    /// For each cell, the offset of the line that is `step` rows from its own.
    pub fn ring_place(&mut self, step: i64) -> Value {
        self.get(
            Type::I32,
            self.ring_places[(step - self.ring().low) as usize],
        )
    }
}
