//! Loops that leave early. The array finds the first iteration that would leave, and the original loop runs it.

use connex_ir::{Binary, Condition, Type};

use super::Emitter;
use super::copy::Copy;
use super::launch::Entry;
use crate::algebra::Atom;

/// A search often ends at once, so the controller makes its first iterations: a few if its length
/// is known to be worth a launch, and otherwise enough to dwarf one.
const PROBE_BOUNDED: i64 = 16;
const PROBE_UNBOUNDED: i64 = 384;

/// Below the rank of every iteration.
const NO_RANK: i64 = -0x8000;

impl Emitter<'_, '_> {
    /// Runs a block of a search, and lowers the root's counter variable to the first iteration that leaves.
    pub fn search_block(&mut self, copies: &mut [Copy]) {
        // Each cell offers the rank of its earliest iteration that leaves, which is higher for an earlier one.
        let root = self.nest.root;
        let mut best = self.b.int(NO_RANK);
        let sign = if self.plan.schedule.backward { 1 } else { -1 };
        let mut phases: Vec<&mut Copy> = copies.iter_mut().collect();
        phases.sort_by_key(|copy| sign * copy.phase);
        for copy in phases {
            let left = self.variable(Type::I32);
            let [escape, after] = self.new_blocks();
            self.set(left, best);
            copy.escape = Some(escape);
            self.lane(root, std::slice::from_mut(copy));
            self.b.jump(after, &[]);
            self.b.block = escape;
            let cell = self.cell_number();
            let within = self.mul(cell, sign * self.plan.layout.phases);
            let rank = self.add(within, sign * copy.phase);
            self.set(left, rank);
            self.b.jump(after, &[]);
            self.b.block = after;
            let found = self.get(Type::I32, left);
            best = copy
                .active
                .map_or(found, |active| self.choose(active, found, best));
        }
        let rank = self.reduce(connex_ir::Reduction::Max, best);
        let any = self.test(Condition::Ne, rank, NO_RANK);
        self.when(any, |this| {
            let counter = this.nest.counters[root];
            let in_lanes = this
                .plan
                .schedule
                .in_lanes(this.nest, &Atom::Counter(root).into());
            let start = this.uniform(&in_lanes);
            let position = this.sub(start, rank);
            let earlier = this.carried(&Copy::default(), counter);
            let first = this.op(Binary::Min, earlier, position);
            this.carry(&Copy::default(), counter, first);
        });
    }

    /// Runs the first iterations of a search on the controller, and hands the one that leaves to the original loop.
    pub fn probe(&mut self, entry: &Entry) {
        let root = self.nest.root;
        let trips = self.uniform(self.nest.trips(root));
        let count = self.op(
            Binary::Min,
            trips,
            if self.nest.count(root).exit.is_some() {
                PROBE_BOUNDED
            } else {
                PROBE_UNBOUNDED
            },
        );
        self.verbatim = true;
        self.repeat(0, count, 1, |this, iteration| {
            this.on_exit(iteration, |this| this.resume(entry, iteration, &[]));
        });
        self.verbatim = false;
    }
}
