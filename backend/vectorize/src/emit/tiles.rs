//! The worker: it takes tile after tile from the job until there are none, and leaves its totals there.
//!
//! A tile is some rows of one block or, where there are no rows, some blocks. A partial last block
//! is a tile of its own.

use connex_ir::{
    Binary, Builder, Condition, Edge, Function, Loop, Space, Symbol, Terminator, Type, Value,
};

use super::copy::Copy;
use super::job::{self, Job};
use super::{Emitter, Order, Span};
use crate::algebra::{Atom, Guard};
use crate::nest::MOST_TRIPS;
use crate::plan::Tail;

/// `symbol(job, index)`, as a lane program.
pub fn worker(order: Order, symbol: Symbol) -> Function {
    let Order { nest, plan, .. } = order;
    let mut function = Function::new(symbol, &[Type::I32; 2], Type::Void);
    (function.location, function.slots) = (nest.function.location, nest.function.slots.clone());
    let (job, index) = (Job::new(nest, function.params()[0]), function.params()[1]);
    let mut emitter = Emitter::new(order, Builder::new(&mut function, Function::ENTRY));
    emitter.index = index;
    for (place, &param) in nest.function.params().iter().enumerate() {
        let address = emitter.argument_address(job, place);
        let value = emitter.get(nest.function[param].ty, address);
        emitter.known.insert(Atom::Value(param), value);
    }
    emitter.pin_invariants();
    if plan.layout.lines > 0 {
        emitter.space = emitter.slot(Space::Local, 4 * plan.layout.lines);
    }
    emitter.work(job);
    emitter.b.terminate(Terminator::Return(None));
    function
}

impl Emitter<'_, '_> {
    fn work(&mut self, job: Job) {
        let (root, all, meetings) = (
            self.nest.root,
            self.copies(self.plan.layout.jam),
            self.variable(Type::I32),
        );
        self.set(meetings, 0);
        self.meeting = Some((job, meetings));
        self.fill_tables(job);
        self.clear_partials(root, &all);
        let none_found = self.b.int(MOST_TRIPS);
        self.carry(&Copy::default(), self.nest.counters[root], none_found);
        match self.plan.resident {
            Some(_) => self.over_sheets(job),
            None if self.plan.schedule.tiled().is_none() => self.item(&mut all.clone()),
            None => self.over_tiles(job),
        }
        let totals = match self.nest.searches() {
            true => {
                let any = self.has_found();
                self.when(any, |this| this.set_field(job, job::NEXT, 1 << 20));
                vec![self.carried(&Copy::default(), self.nest.counters[root])]
            }
            false => self.total(root, &all),
        };
        for (place, &total) in totals.iter().enumerate() {
            let address = self.total_address(job, self.index, place);
            self.set(address, total);
        }
        self.empty_histograms(job);
        if self.plan.layout.streams.iter().any(|stream| stream.writes) {
            self.wait();
        }
    }

    fn has_found(&mut self) -> Value {
        let found = self.carried(&Copy::default(), self.nest.counters[self.nest.root]);
        self.test(Condition::Ne, found, MOST_TRIPS)
    }

    fn over_tiles(&mut self, job: Job) {
        let (tiling, [header, done]) =
            (self.tiling(), [(); 2].map(|()| self.b.function.add_block()));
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
        let (other, again) = (
            self.b.function.add_block(),
            Edge::new(header, &[number, followed]),
        );
        self.b.branch(followed, again, other);
        self.b.block = other;
        let next = match self.plan.threads == 1 || self.plan.unordered == Guard::FALSE {
            true => self.add(number, 1),
            false => self.b.call(self.runtime.next, Type::I32, &[job.address]),
        };
        self.b.jump(header, &[next, zero]);
        self.b.block = done;
    }

    pub fn copies(&self, rows: i64) -> Vec<Copy> {
        let phases = if self.plan.schedule.lane().is_some() {
            self.plan.layout.phases
        } else {
            1
        };
        (0..rows)
            .flat_map(|row| {
                (0..phases).map(move |phase| Copy {
                    row,
                    phase,
                    ..Copy::default()
                })
            })
            .collect()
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
