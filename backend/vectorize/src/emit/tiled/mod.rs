//! A worker of a tiled plan takes tile after tile from the job, until there are none.
//!
//! A tile is some rows of one block or, where there are no rows, some blocks. A partial last block
//! is a tile of its own.

mod locate;
mod ring;
mod transfers;
mod transpose;
mod wavefront;
mod write_back;

use connex_ir::{Binary, Condition, Edge, Loop, Type, Value};
pub use transfers::Run;

use super::job::Job;
use super::{Emitter, Span};
use crate::algebra::Guard;
use crate::plan::Tail;

impl Emitter<'_, '_> {
    pub fn over_tiles(&mut self, job: Job) {
        let (tiling, [header, done]) = (self.tiling(), self.new_blocks());
        let [number, follows] = [(); 2].map(|()| self.b.function.add_param(header, Type::I32));
        let zero = self.b.int(0);

        self.b.jump(header, &[self.index, zero]);
        self.b.block = header;
        self.tile = number;
        let followed = match (self.plan.schedule.row(), self.plan.schedule.lane()) {
            (Some(row), _) => self.locate_rows(row, [number, follows], tiling, done),
            (None, lane) => self.locate_blocks(
                lane.expect("something is shared"),
                [number, follows],
                tiling,
                done,
            ),
        };
        self.fetch(None);
        self.hand_on_scans(job, number);
        self.items();
        self.send(None);
        if self.nest.searches() {
            let any = self.has_found();
            let none = self.test(Condition::Eq, any, 0);
            self.require(none, done);
        }
        let other = self.b.function.add_block();
        let again = Edge::new(header, &[number, followed]);
        self.b.branch(followed, again, other);
        self.b.block = other;
        let next = match self.plan.threads == 1 || self.plan.unordered == Guard::FALSE {
            true => self.add(number, 1),
            false => self.b.call(self.runtime.next, Type::I32, &[job.address]),
        };
        self.b.jump(header, &[next, zero]);
        self.b.block = done;
    }

    pub fn lanes(&mut self, lane: Loop) -> Value {
        self.uniform(&self.plan.schedule.lanes(self.nest, lane))
    }

    /// Rows times blocks.
    pub fn item_count(&mut self) -> Value {
        let rows = self
            .plan
            .schedule
            .row()
            .map(|row| self.uniform(self.nest.trips(row)));
        let blocks = self.plan.schedule.lane().map(|lane| {
            let lanes = self.lanes(lane);
            self.divide_up(lanes, self.plan.layout.width)
        });
        rows.into_iter()
            .chain(blocks)
            .reduce(|rows, blocks| self.mul(rows, blocks))
            .unwrap_or(self.b.int(1))
    }

    /// Whole groups of jammed rows, then what is left, one at a time. Where a mask would cost more than a
    /// choice at each store, only the latter have one.
    fn items(&mut self) {
        let (nest, plan) = (self.nest, self.plan);
        let id = plan.schedule.tiled().expect("something is shared");
        let (count, jam) = (self.spans[&id].count, plan.layout.jam);
        let accumulates = nest.searches()
            || !plan.schedule.scans.is_empty()
            || !plan.schedule.reductions[&nest.root].is_empty();
        let costly = accumulates || plan.is_hazardous(nest, nest.blocks(nest.root), nest.root);
        let real = self.real.filter(|_| {
            plan.schedule.ragged.is_none()
                && (costly || matches!(plan.tail, Tail::Follows | Tail::Leads))
        });
        let always = real.filter(|real| {
            !costly || plan.tail == Tail::Leads || self.b.function.bits_of(real.count).is_some()
        });
        let even = jam == 1
            || nest
                .trips(id)
                .constant()
                .is_some_and(|rows| rows % jam == 0);
        let mut grouped = if even {
            count
        } else {
            self.op(Binary::And, count, -jam)
        };
        if let Some(real) = real.filter(|_| always.is_none()) {
            let whole = self.test(Condition::Eq, real.count, plan.layout.width);
            grouped = self.choose(whole, grouped, 0);
        }
        let zero = self.b.int(0);
        self.item_loop(id, [zero, grouped], jam, always);
        if grouped != count {
            self.item_loop(id, [grouped, count], 1, real);
        }
    }

    fn item_loop(&mut self, id: Loop, [from, to]: [Value; 2], rows: i64, real: Option<Span>) {
        let (mut copies, span) = (self.copies(rows), self.spans[&id]);
        self.mask(&mut copies, real);
        self.rows = rows;
        let zero = self.b.int(0);
        self.iterations.insert(self.nest.root, zero);
        self.repeat(from, to, rows, |this, position| {
            if this.plan.schedule.row().is_some() {
                let first = this.add(span.start, position);
                this.positions.insert(id, position);
                this.iterations.insert(id, first);
            } else {
                this.enter_block(id, span, position);
            }
            let any = this.mask_rows(&mut copies);
            this.when(any, |this| this.item(&mut copies));
        });
    }
}
