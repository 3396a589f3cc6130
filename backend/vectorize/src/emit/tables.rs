//! Fills, indexes and empties the tables in local memory. The threads share the filling and emptying, entry by entry.

use connex_ir::{Access, Binary, Op, Reduction, Type, Value};

use super::Emitter;
use super::code::table_access;
use super::copy::Copy;
use super::job::{self, Job};
use crate::algebra::Poly;
use crate::nest::{Fold, Narrowing};
use crate::plan::{Lookup, Purpose};

impl Emitter<'_, '_> {
    /// The address of the line for an entry, counted from the table's first.
    fn entry_line(&mut self, table: usize, plane: Value, entry: Value) -> Value {
        let lookups = &self.plan.lookups;
        let planes = self.mul(plane, 4 * lookups.0[table].entries());
        let offset = self.mul(entry, 4);
        let first = self.add(self.shared, 4 * lookups.lines(self.plan.threads)[table]);
        let first = self.add(first, planes);
        self.add(offset, first)
    }

    /// Runs `body` with each entry in this thread's share, and its address in main memory.
    fn each_entry(
        &mut self,
        job: Job,
        lookup: &Lookup,
        body: impl FnOnce(&mut Self, Value, Value),
    ) {
        let threads = self.field(job, job::THREADS);
        let first = self.uniform(&(lookup.base.clone() + lookup.low * lookup.stride));
        self.repeat(self.index, lookup.entries(), threads, |this, entry| {
            let offset = this.mul(entry, lookup.stride);
            let address = this.add(first, offset);
            body(this, entry, address);
        });
    }

    pub fn fill_tables(&mut self, job: Job) {
        let plan = self.plan;
        if plan.lookups.0.is_empty() {
            return;
        }
        self.shared = self.field(job, job::SHARED);
        for (table, lookup) in plan.lookups.0.iter().enumerate() {
            self.each_entry(job, lookup, |this, entry, address| {
                let ty = if lookup.access.bytes == 8 {
                    Type::I64
                } else {
                    Type::I32
                };
                let halves = match lookup.is_histogram() {
                    true => vec![this.b.int(0); lookup.planes(plan.threads) as usize],
                    false => {
                        let value = this.b.load(
                            ty,
                            Access {
                                signed: true,
                                ..lookup.access
                            },
                            address,
                        );
                        this.split(value)
                    }
                };
                for (plane, half) in (0..lookup.planes(plan.threads)).zip(halves) {
                    let (plane, line) = (this.b.int(plane), this.b.splat(half));
                    let at = this.entry_line(table, plane, entry);
                    this.b.store(table_access(table), at, line);
                }
            });
        }
        self.meet();
    }

    /// The lines that the cells pick, as a vector of addresses. Cells that run ahead of a search's exit stay inside the table.
    fn picked(&mut self, copy: &Copy, table: usize, index: &Poly, plane: Value) -> Value {
        let lookup = &self.plan.lookups.0[table];
        let scaled = self.poly(copy, &(index.clone() - (lookup.low << lookup.shift)));
        let mut entry = self.op(Binary::ShrUnsigned, scaled, i64::from(lookup.shift));
        if self.nest.searches() {
            entry = self.op(Binary::MinUnsigned, entry, lookup.entries() - 1);
        }
        let address = self.entry_line(table, plane, entry);
        self.line(address)
    }

    /// The same for one half of the entry, among this thread's own if the table is a histogram.
    fn picked_half(&mut self, copy: &Copy, table: usize, index: &Poly, half: i64) -> Value {
        let lookup = &self.plan.lookups.0[table];
        let first = self.mul(
            self.index,
            if lookup.is_histogram() {
                lookup.halves()
            } else {
                0
            },
        );
        let plane = self.add(first, half);
        self.picked(copy, table, index, plane)
    }

    /// The halfwords of each cell's entry. Nothing reads a count.
    pub fn look_up(&mut self, copy: &Copy, table: usize, index: &Poly) -> Vec<Value> {
        let lookup = &self.plan.lookups.0[table];
        if let Purpose::Counting(_) = lookup.purpose {
            return vec![self.b.int(0); 2];
        }
        let each = |half| {
            let lines = self.picked_half(copy, table, index, half);
            let line = self.b.load(Type::Vector, table_access(table), lines);
            self.cell(line)
        };
        (0..lookup.halves()).map(each).collect()
    }

    /// Stores a histogram's new `sum`, or counts a hit.
    pub fn hit(&mut self, copy: &Copy, table: usize, index: &Poly, sum: Value) {
        let lookup = &self.plan.lookups.0[table];
        for (half, part) in (0..lookup.halves()).zip(self.split(sum)) {
            let lines = self.picked_half(copy, table, index, half);
            let line = match lookup.purpose {
                Purpose::Summing => self.line(part),
                _ => {
                    let counts = self.b.load(Type::Vector, table_access(table), lines);
                    self.b.binary_with(Binary::Add, counts, 1)
                }
            };
            self.b.store(table_access(table), lines, line);
        }
    }

    /// Adds the histograms to main memory. An entry that was never hit is not touched.
    pub fn empty_histograms(&mut self, job: Job) {
        let lookups = &self.plan.lookups.0;
        if lookups.iter().any(Lookup::is_histogram) {
            self.meet();
        }
        for (table, lookup) in lookups.iter().enumerate().filter(|it| it.1.is_histogram()) {
            self.each_entry(job, lookup, |this, entry, address| {
                let (total, factor) = match lookup.purpose {
                    Purpose::Counting(each) => (this.total_count(table, entry), each),
                    _ => (this.total_sum(table, entry), 1),
                };
                this.when(total, |this| {
                    let old = this.b.load(Type::I32, lookup.access, address);
                    let added = this.mul(total, factor);
                    let new = this.add(old, added);
                    this.b.store(lookup.access, address, new);
                });
            });
        }
    }

    fn load_entry(&mut self, table: usize, plane: i64, entry: Value) -> Value {
        let plane = self.b.int(plane);
        let line = self.entry_line(table, plane, entry);
        self.b.load(Type::Vector, table_access(table), line)
    }

    /// Of all cells and threads.
    fn total_count(&mut self, table: usize, entry: Value) -> Value {
        let mut counts = self.b.constant(Type::Vector, 0);
        for plane in 0..self.plan.threads {
            let more = self.load_entry(table, plane, entry);
            counts = self.b.binary(Binary::Add, counts, more);
        }
        self.b
            .inst(Op::Reduce(Reduction::Sum), Type::I32, &[counts])
    }

    fn total_sum(&mut self, table: usize, entry: Value) -> Value {
        let halves = self.plan.lookups.0[table].halves();
        let mut sum = self.b.int(0);
        for plane in 0..halves * self.plan.threads {
            let line = self.load_entry(table, plane, entry);
            let half = self.cell(line);
            let placed = self.op(Binary::Shl, half, 16 * (plane % halves));
            sum = self.add(sum, placed);
        }
        let fold = Fold {
            op: Op::Binary(Binary::Add),
            ty: Type::I32,
            identity: 0,
            narrowing: (halves == 1).then_some(Narrowing::Unsigned(16)),
        };
        self.fold_cells(&fold, sum)
    }
}
