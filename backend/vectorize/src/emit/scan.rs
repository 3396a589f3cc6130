//! Prefix sums, and running minima and maxima.
//!
//! A block is run twice: *dry*, from the identity, to learn what each iteration adds; and for real,
//! from the prefixes that the shift network makes of those. With several threads a tile is first run
//! dry as a whole, and its total handed on at once, so that tiles wait for each other only briefly.

use connex_ir::{Binary, Direction, Fill, Type, Value};

use super::Emitter;
use super::copy::Copy;
use super::job::{self, Job};
use crate::nest::{Fold, Reduction, Rule};

fn fold(scan: &Reduction) -> &Fold {
    let Rule::Fold(fold) = &scan.rule else {
        unreachable!("a scan folds")
    };
    fold
}

/// The variables of this copy hold each scan's value before the running block.
fn base() -> Copy {
    Copy {
        row: -1,
        ..Copy::default()
    }
}

impl Emitter<'_, '_> {
    /// For each scan, what each copy's iteration adds. Nothing else changes.
    fn dry_run(&mut self, copies: &[Copy]) -> Vec<Vec<Value>> {
        let root = self.nest.root;
        let scans = &self.plan.schedule.scans;
        let mut copies = copies.to_vec();
        let partials = self.partials_before(root, &copies);
        for copy in &copies {
            self.clear_scans(copy);
        }
        self.hold(None, &copies);
        self.lane(root, &mut copies);
        for (copy, partial) in copies.iter().zip(partials) {
            for (reduction, value) in self.reductions(root).iter().zip(partial) {
                self.carry(copy, reduction.param, value);
            }
        }
        let mut added = |scan: &Reduction, copy: &Copy| {
            let value = self.carried(copy, scan.param);
            let identity = self.b.constant(fold(scan).ty, fold(scan).identity);
            copy.active
                .map_or(value, |active| self.choose(active, value, identity))
        };
        scans
            .iter()
            .map(|scan| copies.iter().map(|copy| added(scan, copy)).collect())
            .collect()
    }

    fn clear_scans(&mut self, copy: &Copy) {
        for scan in &self.plan.schedule.scans {
            let identity = self.b.constant(fold(scan).ty, fold(scan).identity);
            self.carry(copy, scan.param, identity);
        }
    }

    fn fold_all(&mut self, scan: &Reduction, values: &[Value]) -> Value {
        values
            .iter()
            .copied()
            .reduce(|all, one| self.fold(fold(scan), all, one))
            .expect("there is a copy")
    }

    /// Gives the copies the values that the scans have before their iterations.
    pub fn start_scans(&mut self, copies: &[Copy]) {
        if self.plan.schedule.scans.is_empty() {
            return;
        }
        for (scan, added) in self.plan.schedule.scans.iter().zip(self.dry_run(copies)) {
            let rule = fold(scan);
            let own = self.fold_all(scan, &added);
            let before = self.carried(&base(), scan.param);
            let mut prefix = self.behind(rule, own, 1, Fill::Zero);
            if rule.identity != 0 {
                let cell = self.cell_number();
                let identity = self.b.constant(rule.ty, rule.identity);
                prefix = self.choose(cell, prefix, identity);
            }
            for distance in self.distances() {
                let earlier = self.behind(
                    rule,
                    prefix,
                    distance,
                    if rule.identity == 0 {
                        Fill::Zero
                    } else {
                        Fill::Repeat
                    },
                );
                prefix = self.fold(rule, prefix, earlier);
            }
            let mut value = self.fold(rule, prefix, before);
            for (copy, added) in copies.iter().zip(added) {
                self.carry(copy, scan.param, value);
                value = self.fold(rule, value, added);
            }
            let total = self.fold_cells(rule, own);
            let after = self.fold(rule, before, total);
            self.carry(&base(), scan.param, after);
        }
    }

    fn behind(&mut self, rule: &Fold, value: Value, distance: i64, fill: Fill) -> Value {
        let shifted = self.shift_scalar(value, Direction::Right, distance, fill);
        rule.narrowing
            .map_or(shifted, |narrowing| narrowing.apply(&mut self.b, shifted))
    }

    /// Takes the scans' values before a tile from the job, in turn, and leaves there their values after it.
    pub fn hand_on_scans(&mut self, job: Job, number: Value) {
        let (root, scans) = (self.nest.root, &self.plan.schedule.scans);
        if scans.is_empty() {
            return;
        }
        let (mut copies, span) = (self.copies(1), self.spans[&root]);
        self.mask(&mut copies, self.real);
        self.clear_scans(&base());
        self.repeat(0, span.count, 1, |this, position| {
            this.enter_block(root, span, position);
            for (scan, mut added) in scans.iter().zip(this.dry_run(&copies)) {
                added.push(this.carried(&base(), scan.param));
                let sum = this.fold_all(scan, &added);
                this.carry(&base(), scan.param, sum);
            }
        });
        let total = |scan: &Reduction| {
            let partial = self.carried(&base(), scan.param);
            self.fold_cells(fold(scan), partial)
        };
        let totals: Vec<Value> = scans.iter().map(total).collect();
        self.b
            .call(self.runtime.await_turn, Type::Void, &[job.address, number]);
        let mut befores = Vec::new();
        for (place, (scan, total)) in scans.iter().zip(totals).enumerate() {
            let address = self.relay_address(job, place as i64);
            let before = self.get(fold(scan).ty, address);
            let after = self.fold(fold(scan), before, total);
            self.publish(address, after);
            befores.push(before);
        }
        let next = self.op(Binary::Add, number, 1);
        self.set_field(job, job::TURN, next);
        scans
            .iter()
            .zip(befores)
            .for_each(|(scan, before)| self.carry(&base(), scan.param, before));
    }
}
