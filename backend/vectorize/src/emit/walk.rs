//! Runs the nest's loops as their roles say, for all the copies at once.

use connex_ir::{Binary, Loop, Value};

use super::copy::Copy;
use super::{Emitter, Span};
use crate::nest::Test;
use crate::plan::Role;

/// For each copy, values of a loop with the variables that take them out of it.
pub type Kept = [Vec<(Value, Value)>];

impl Emitter<'_, '_> {
    /// One row group or block of a tile. The copies are complete but for their counters.
    pub fn item(&mut self, copies: &mut [Copy]) {
        let root = self.nest.root;
        self.start_scans(copies);
        let before = self.partials_before(root, copies);
        self.hold(None, copies);
        match self.plan.schedule.role(root) {
            Some(Role::Serial) => self.serial(root, copies),
            Some(Role::Skewed) => self.wavefront(copies),
            Some(Role::Lane) if self.nest.searches() => self.search_block(copies),
            Some(Role::Lane) => self.lane(root, copies),
            _ => {
                let first = self.iterations[&root];
                let rows = self
                    .nest
                    .trips(root)
                    .constant()
                    .filter(|_| self.plan.uses_array());
                self.iteration(root, copies, |this, copy| {
                    let row = this.add(first, copy.row);
                    this.counted_to(row, rows)
                });
            }
        }
        self.release(None, copies);
        self.partials_after(root, copies, before);
    }

    pub fn iteration(
        &mut self,
        id: Loop,
        copies: &mut [Copy],
        mut counter: impl FnMut(&mut Self, &Copy) -> Value,
    ) {
        for copy in copies.iter_mut() {
            let counter = counter(self, copy);
            self.begin_iteration(copy, id, counter);
        }
        self.hold(Some(id), copies);
        for segment in self.segments(id) {
            for copy in copies.iter_mut() {
                self.segment(copy, &segment);
            }
            match segment
                .next
                .map(|inner| (inner, self.plan.schedule.role(inner)))
            {
                Some((inner, Some(Role::Lane))) => self.lane(inner, copies),
                Some((inner, Some(Role::Strip))) => self.strip(inner, copies),
                Some((inner, Some(Role::Sweep))) => self.sweep(inner, copies),
                Some((inner, _)) => self.serial(inner, copies),
                None => {}
            }
        }
        self.release(Some(id), copies);
    }

    /// The iteration that a copy's cell does in the block that starts at `first`.
    pub fn lane_number(&mut self, copy: &Copy, id: Loop, first: Value) -> Value {
        let cell = self.cell_number();
        let within = self.mul(cell, self.plan.layout.phases);
        let start = self.add(first, copy.phase);
        let mut number = self.add(within, start);
        let lanes = self.plan.schedule.lanes(self.nest, id);
        if self.plan.schedule.backward {
            let last = self.uniform(&(lanes.clone() - 1));
            number = self.sub(last, number);
        }
        if let Some(ragged) = &self.plan.schedule.ragged {
            let first = self.poly(copy, &ragged.first);
            number = self.sub(number, first);
        }
        self.counted_to(number, lanes.constant())
    }

    /// Restates that a counter is below its loop's count, so that a cell is seen to hold it.
    fn counted_to(&mut self, counter: Value, count: Option<i64>) -> Value {
        match count.filter(|&count| count <= 0x8000) {
            Some(count) => self.op(
                Binary::And,
                counter,
                (count as u64).next_power_of_two() as i64 - 1,
            ),
            None => counter,
        }
    }

    pub fn lane(&mut self, id: Loop, copies: &mut [Copy]) {
        let first = self.iterations[&self.plan.schedule.lane().expect("this is one")];
        self.iteration(id, copies, |this, copy| this.lane_number(copy, id, first));
        self.finish(id, copies, &[]);
    }

    /// What must be saved in each iteration for the code after the loop.
    fn outlasting(&self, id: Loop) -> Vec<Value> {
        let count = self.nest.count(id);
        let exit = count
            .exit
            .filter(|_| count.test == Test::Bottom && id != self.nest.root);
        exit.map_or(Vec::new(), |exit| self.computed(self.nest.blocks(id), exit))
    }

    /// Leaves the copies as the code after a loop expects them.
    fn finish(&mut self, id: Loop, copies: &mut [Copy], saved: &Kept) {
        let nest = self.nest;
        if id == nest.root {
            return;
        }

        let mut results: Vec<_> = nest
            .results
            .iter()
            .filter(|each| nest.loop_of(*each.0) == Some(id))
            .collect();
        results.sort();
        for (place, copy) in copies.iter_mut().enumerate() {
            self.restore(copy, saved.get(place).map_or(&[], Vec::as_slice));
            let trips = self.poly(copy, nest.trips(id));
            let last = if nest.count(id).test == Test::Top {
                self.op(Binary::Max, trips, 0)
            } else {
                self.sub(trips, 1)
            };
            copy.counters.insert(id, last);
            if nest.count(id).test == Test::Top {
                self.begin_iteration(copy, id, last);
                self.instructions(copy, nest.header(id));
            }
            let params = nest.params(id).iter();
            for &param in params.filter(|param| nest.inductions.contains_key(param)) {
                copy.values.insert(param, self.induction(copy, param));
            }
            for &(&value, poly) in &results {
                copy.values.insert(value, self.poly(copy, poly));
            }
        }
    }

    /// Runs `body` between the transfers of the streams at a loop's level.
    fn chunk(&mut self, id: Loop, span: Span, body: impl FnOnce(&mut Self)) {
        self.spans.insert(id, span);
        self.fetch(Some(id));
        body(self);
        self.send(Some(id));
    }

    fn serial(&mut self, id: Loop, copies: &mut [Copy]) {
        let (trips, mut saved) = (self.uniform(self.nest.trips(id)), Vec::new());
        match self.plan.layout.chunks.get(&id) {
            Some(&length) => self.repeat(0, trips, length, |this, start| {
                let span = Span {
                    start,
                    count: this.next_count(start, trips, length),
                };
                this.chunk(id, span, |this| saved = this.run_span(id, span, copies));
            }),
            None => {
                let start = self.b.int(0);
                saved = self.run_span(
                    id,
                    Span {
                        start,
                        count: trips,
                    },
                    copies,
                );
            }
        }
        self.finish(id, copies, &saved);
    }

    /// Runs some iterations of a loop in order, or this thread's share of them.
    pub fn run_span(
        &mut self,
        id: Loop,
        span: Span,
        copies: &mut [Copy],
    ) -> Vec<Vec<(Value, Value)>> {
        let mut saved = Vec::new();
        match self.plan.schedule.role(id) {
            Some(Role::Sweep) => self.sweep(id, copies),
            Some(Role::Shared) => {
                self.meet_if_watched();
                self.around_pivot(id, span, |this, part| {
                    let share = this.share_of(id, part);
                    saved = this.run_positions(id, span, share, copies);
                    this.meet();
                });
            }
            _ => {
                let [from, step] = [0, 1].map(|number| self.b.int(number));
                saved = self.run_positions(id, span, [from, span.count, step], copies);
            }
        }
        saved
    }

    fn run_positions(
        &mut self,
        id: Loop,
        span: Span,
        [from, to, step]: [Value; 3],
        copies: &mut [Copy],
    ) -> Vec<Vec<(Value, Value)>> {
        let (outlasting, mut saved) = (self.outlasting(id), Vec::new());
        self.repeat(from, to, step, |this, position| {
            let counter = this.add(span.start, position);
            this.positions.insert(id, position);
            this.iterations.insert(id, counter);
            this.iteration(id, copies, |_, _| counter);
            saved = copies
                .iter()
                .map(|copy| this.save(copy, &outlasting))
                .collect();
        });
        saved
    }

    /// How many of the positions from `start` to `end` a chunk of this length takes.
    fn next_count(&mut self, start: Value, end: Value, length: i64) -> Value {
        if self
            .b
            .function
            .signed_of(end)
            .is_some_and(|end| end % length == 0)
        {
            return self.b.int(length);
        }
        let left = self.sub(end, start);
        self.op(Binary::Min, left, length)
    }

    /// Runs a loop over the cells where it stands: `blocks` gets a copy for each row and phase, and the totals are made after it.
    pub fn spread(
        &mut self,
        id: Loop,
        rows: &mut [Copy],
        blocks: impl FnOnce(&mut Self, &[Copy], &Kept),
    ) {
        let (phases, outlasting) = (self.plan.layout.phases, self.outlasting(id));
        let phased = |row: &Copy| {
            (0..phases)
                .map(|phase| Copy {
                    phase,
                    ..row.clone()
                })
                .collect::<Vec<_>>()
        };
        let copies: Vec<Copy> = rows.iter().flat_map(phased).collect();
        let initial: Vec<Vec<Value>> = rows.iter().map(|row| self.partial(id, row)).collect();
        self.clear_partials(id, &copies);
        let kept: Vec<Vec<(Value, Value)>> =
            rows.iter().map(|row| self.save(row, &outlasting)).collect();
        blocks(self, &copies, &kept);
        for (place, phases) in copies.chunks(phases as usize).enumerate() {
            let (row, kept) = (&rows[place], &kept[place]);
            let total = self.total(id, phases);
            let finals = self.conclude(id, row, &initial[place], &total);
            for (reduction, value) in self.reductions(id).iter().zip(finals) {
                self.carry(row, reduction.param, value);
                let next = self.nest.incoming(id, reduction.param)[1];
                kept.iter()
                    .filter(|each| each.0 == next)
                    .for_each(|each| self.set(each.1, value));
            }
        }
        self.finish(id, rows, &kept);
    }

    pub fn spread_block(&mut self, id: Loop, first: Value, copies: &mut [Copy], kept: &Kept) {
        let before = self.partials_before(id, copies);
        self.iteration(id, copies, |this, copy| this.lane_number(copy, id, first));
        self.partials_after(id, copies, before);
        for (copy, kept) in copies.iter().filter(|copy| copy.phase == 0).zip(kept) {
            let varying = &self.plan.schedule.varying;
            for &(value, variable) in kept.iter().filter(|each| !varying[each.0]) {
                let copied = self.operand(copy, value);
                self.set(variable, copied);
            }
        }
    }

    fn strip(&mut self, id: Loop, rows: &mut [Copy]) {
        let layout = &self.plan.layout;
        self.spread(id, rows, |this, copies, kept| {
            let trips = this.uniform(this.nest.trips(id));
            let lanes = this.op(Binary::Max, trips, 0);
            let whole = this.op(Binary::DivUnsigned, lanes, layout.width);
            let rest = this.op(Binary::And, lanes, layout.width - 1);
            let length = layout.chunks[&id];
            this.repeat(0, whole, length, |this, block| {
                let span = Span {
                    start: this.mul(block, layout.width),
                    count: this.next_count(block, whole, length),
                };
                this.strip_chunk(id, span, copies.to_vec(), kept);
            });
            this.when(rest, |this| {
                let span = Span {
                    start: this.locate_block(lanes, whole),
                    count: this.b.int(1),
                };
                this.strip_chunk(id, span, copies.to_vec(), kept);
                (this.real, this.valid) = (None, None);
            });
            if layout
                .streams
                .iter()
                .any(|stream| stream.lane == id && stream.writes)
            {
                this.wait();
            }
        });
    }

    fn strip_chunk(&mut self, id: Loop, span: Span, mut copies: Vec<Copy>, kept: &Kept) {
        self.mask(&mut copies, self.real);
        self.chunk(id, span, |this| {
            this.repeat(0, span.count, 1, |this, position| {
                let first = this.enter_block(id, span, position);
                this.spread_block(id, first, &mut copies, kept);
            });
        });
    }

    /// Makes a block of a span the running one, and returns its first iteration.
    pub fn enter_block(&mut self, id: Loop, span: Span, position: Value) -> Value {
        let offset = self.mul(position, self.plan.layout.width);
        let first = self.add(span.start, offset);
        self.positions.insert(id, position);
        self.iterations.insert(id, first);
        first
    }
}
