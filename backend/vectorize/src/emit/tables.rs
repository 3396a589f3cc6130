//! Fills, indexes and empties the tables in local memory. The threads share the filling and emptying, entry by entry.

use connex_ir::{Access, Binary, Reduction, Type, Value};

use super::Emitter;
use super::code::table_access;
use super::copy::Copy;
use super::job::{self, Job};
use crate::algebra::Poly;
use crate::plan::Lookup;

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
                let halves = match lookup.increment {
                    Some(_) => vec![this.b.int(0); plan.threads as usize],
                    None => {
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

    /// The halfwords of each cell's entry.
    pub fn look_up(&mut self, copy: &Copy, table: usize, index: &Poly) -> Vec<Value> {
        let lookup = &self.plan.lookups.0[table];
        if lookup.is_histogram() {
            return vec![self.b.int(0); 2];
        }
        let planes = 0..lookup.planes(self.plan.threads);
        let each = |plane| {
            let plane = self.b.int(plane);
            let lines = self.picked(copy, table, index, plane);
            let line = self.b.load(Type::Vector, table_access(table), lines);
            self.cell(line)
        };
        planes.map(each).collect()
    }

    pub fn count_hit(&mut self, copy: &Copy, table: usize, index: &Poly) -> Value {
        let lines = self.picked(copy, table, index, self.index);
        let counts = self.b.load(Type::Vector, table_access(table), lines);
        let more = self.b.binary_with(Binary::Add, counts, 1);
        self.b.store(table_access(table), lines, more);
        more
    }

    /// Adds the counts to main memory. An entry that was never hit is not touched.
    pub fn empty_histograms(&mut self, job: Job) {
        let plan = self.plan;
        if plan.lookups.0.iter().any(|lookup| lookup.is_histogram()) {
            self.meet();
        }
        for (table, lookup) in plan.lookups.0.iter().enumerate() {
            let Some(increment) = lookup.increment else {
                continue;
            };
            self.each_entry(job, lookup, |this, entry, address| {
                let mut counts = this.b.constant(Type::Vector, 0);
                for plane in 0..plan.threads {
                    let plane = this.b.int(plane);
                    let at = this.entry_line(table, plane, entry);
                    let more = this.b.load(Type::Vector, table_access(table), at);
                    counts = this.b.binary(Binary::Add, counts, more);
                }
                let hits = this
                    .b
                    .inst(connex_ir::Op::Reduce(Reduction::Sum), Type::I32, &[counts]);
                this.when(hits, |this| {
                    let old = this.b.load(Type::I32, lookup.access, address);
                    let added = this.mul(hits, increment);
                    let new = this.add(old, added);
                    this.b.store(lookup.access, address, new);
                });
            });
        }
    }
}
