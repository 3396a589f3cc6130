//! Reductions. Each cell of each copy keeps a *partial*; these are merged across copies, cells and
//! threads into a *total*, which meets the variable's initial value last.

use connex_ir::{
    Binary, Condition, Conversion, Direction, Fill, Loop, Op, Reduction as Reduce, Type, Unary,
    Value,
};

use super::Emitter;
use super::copy::Copy;
use crate::nest::{Choice, Fold, MOST_TRIPS, Reduction, Rule};

/// A position that no iteration has, even with a cell's offset added.
const NOWHERE: i64 = 2 * MOST_TRIPS;

impl<'a> Emitter<'a, '_> {
    pub fn reductions(&self, id: Loop) -> &'a [Reduction] {
        &self.plan.schedule.reductions[&id]
    }

    /// Whether the cells have partials of their own.
    fn is_spread(&self, id: Loop) -> bool {
        id != self.nest.root || self.plan.schedule.lane().is_some()
    }

    pub fn partial(&mut self, id: Loop, copy: &Copy) -> Vec<Value> {
        self.reductions(id)
            .iter()
            .map(|reduction| self.carried(copy, reduction.param))
            .collect()
    }

    pub fn clear_partials(&mut self, id: Loop, copies: &[Copy]) {
        for copy in copies {
            for reduction in self.reductions(id) {
                let identity = match &reduction.rule {
                    Rule::Fold(fold) => self.b.constant(fold.ty, fold.identity),
                    // If the first of equal keys wins and no key beats the identity, the first iteration has won.
                    Rule::Choice(choice) => self.b.int(if choice.last { -NOWHERE } else { 0 }),
                };
                self.carry(copy, reduction.param, identity);
            }
        }
    }

    pub fn partials_before(&mut self, id: Loop, copies: &[Copy]) -> Vec<Vec<Value>> {
        copies.iter().map(|copy| self.partial(id, copy)).collect()
    }

    /// Undoes what cells without an iteration did. Where tiles revisit rows, a later position outlives an earlier.
    pub fn partials_after(&mut self, id: Loop, copies: &[Copy], before: Vec<Vec<Value>>) {
        let revisits = id == self.nest.root
            && self
                .plan
                .schedule
                .lane()
                .is_some_and(|lane| lane != self.plan.schedule.numbering(id));
        for (copy, before) in copies.iter().zip(before) {
            for (reduction, old) in self.reductions(id).iter().zip(before) {
                let mut new = self.carried(copy, reduction.param);
                if revisits && reduction.is_choice() {
                    new = self.op(Binary::Max, new, old);
                }
                let kept = copy
                    .active
                    .map_or(new, |active| self.choose(active, new, old));
                self.carry(copy, reduction.param, kept);
            }
        }
    }

    /// The copies' partials, merged and brought to the controller.
    pub fn total(&mut self, id: Loop, copies: &[Copy]) -> Vec<Value> {
        let reductions = self.reductions(id);
        let spans = self.plan.schedule.spans(self.plan.schedule.numbering(id));
        let mut merged: Option<Vec<Value>> = None;
        for copy in copies {
            let mut partial = self.partial(id, copy);
            let values = reductions.iter().zip(&mut partial);
            for (_, value) in values.filter(|each| spans && each.0.is_choice()) {
                let cell = self.cell_number();
                let within = self.mul(cell, self.plan.layout.phases);
                let first = self.add(*value, copy.phase);
                *value = self.add(first, within);
            }
            merged = Some(match merged {
                Some(merged) => self.merge(id, &merged, &partial),
                None => partial,
            });
        }
        let merged = merged.expect("there is a copy");
        if self.is_spread(id) {
            self.across_cells(reductions, &merged)
        } else {
            merged
        }
    }

    pub fn merge(&mut self, id: Loop, one: &[Value], other: &[Value]) -> Vec<Value> {
        let reductions = self.reductions(id);
        let each = |(place, reduction): (usize, &Reduction)| match &reduction.rule {
            Rule::Fold(fold) => self.fold(fold, one[place], other[place]),
            Rule::Choice(choice) => {
                let tied = self.op(tie_break(choice), one[place], other[place]);
                choice.key.map_or(tied, |key| {
                    let first = self.beats(&reductions[key], one[key], other[key], false);
                    let second = self.beats(&reductions[key], other[key], one[key], false);
                    let otherwise = self.choose(second, other[place], tied);
                    self.choose(first, one[place], otherwise)
                })
            }
        };
        reductions.iter().enumerate().map(each).collect()
    }

    /// The variables after a loop, from their values before it and its totals.
    pub fn conclude(
        &mut self,
        id: Loop,
        copy: &Copy,
        initial: &[Value],
        total: &[Value],
    ) -> Vec<Value> {
        let reductions = self.reductions(id);
        let each = |(place, reduction): (usize, &Reduction)| match &reduction.rule {
            Rule::Fold(fold) => self.fold(fold, initial[place], total[place]),
            Rule::Choice(choice) => {
                let mut chosen = self.test(Condition::Le, 0, total[place]);
                if let Some(key) = choice.key {
                    let better =
                        self.beats(&reductions[key], total[key], initial[key], choice.last);
                    chosen = self.op(Binary::And, chosen, better);
                }
                // The variable goes on as a choice of the root, which records the root's iteration.
                let (root, param) = (self.nest.root, reduction.param);
                if id != root && (self.reductions(root).iter()).any(|it| it.web.contains(&param)) {
                    let position = self.position(root, copy);
                    return self.choose(chosen, position, initial[place]);
                }
                let mut at = Copy::at(copy.counters.clone());
                at.counters.insert(id, total[place]);
                let lane = self.plan.schedule.numbering(id);
                if lane != id {
                    let length = self.uniform(self.nest.trips(lane));
                    at.counters.extend(
                        [(id, Binary::Div), (lane, Binary::Rem)]
                            .map(|(id, op)| (id, self.op(op, total[place], length))),
                    );
                }
                if reduction.rereads(self.nest).is_empty() {
                    let payload = self.payload(&at, choice.payload);
                    return self.choose(chosen, payload, initial[place]);
                }
                let kept = self.variable(Type::I32);
                self.set(kept, initial[place]);
                self.when(chosen, |this| {
                    let payload = this.payload(&at, choice.payload);
                    this.set(kept, payload);
                });
                self.get(Type::I32, kept)
            }
        };
        reductions.iter().enumerate().map(each).collect()
    }

    pub fn fold(&mut self, fold: &Fold, a: Value, b: Value) -> Value {
        let value = self.b.inst(fold.op, fold.ty, &[a, b]);
        fold.narrowing
            .map_or(value, |narrowing| narrowing.apply(&mut self.b, value))
    }

    /// Whether one value of a minimum or maximum is better than another.
    fn beats(&mut self, key: &Reduction, a: Value, b: Value, or_equal: bool) -> Value {
        let Rule::Fold(Fold {
            op: Op::Binary(op), ..
        }) = key.rule
        else {
            unreachable!("a key is a minimum or a maximum")
        };
        let strict = if matches!(op, Binary::Min | Binary::Max) {
            Condition::Lt
        } else {
            Condition::LtUnsigned
        };
        let (lower, higher) = if matches!(op, Binary::Min | Binary::MinUnsigned) {
            (a, b)
        } else {
            (b, a)
        };
        self.test(
            if or_equal { strict.opposite() } else { strict },
            lower,
            higher,
        )
    }

    fn across_cells(&mut self, reductions: &[Reduction], partial: &[Value]) -> Vec<Value> {
        let mut total = partial.to_vec();
        for (place, reduction) in reductions.iter().enumerate() {
            if let Rule::Fold(fold) = &reduction.rule {
                total[place] = self.fold_cells(fold, partial[place]);
            }
        }
        for (place, reduction) in reductions.iter().enumerate() {
            let Rule::Choice(choice) = &reduction.rule else {
                continue;
            };
            let position = choice.key.map_or(partial[place], |key| {
                let holds = self.test(Condition::Eq, partial[key], total[key]);
                self.choose(
                    holds,
                    partial[place],
                    if choice.last { -NOWHERE } else { NOWHERE },
                )
            });
            total[place] = self.extreme(tie_break(choice), position);
        }
        total
    }

    pub fn reduce(&mut self, reduction: Reduce, value: Value) -> Value {
        let line = self.line(value);
        self.b.inst(Op::Reduce(reduction), Type::I32, &[line])
    }

    pub fn fold_cells(&mut self, fold: &Fold, mut value: Value) -> Value {
        use Binary::{Add, And, Max, MaxUnsigned, Min, MinUnsigned, Or};
        match fold.op {
            Op::Binary(Add) => return self.sum(fold, value),
            Op::Binary(op @ (Min | Max | MinUnsigned | MaxUnsigned)) => {
                return self.extreme(op, value);
            }
            Op::Binary(And) => value = self.b.unary(Unary::Not, value),
            Op::Binary(Or) => {}
            _ => {
                for distance in self.distances() {
                    let other = self.shift_scalar(value, Direction::Left, distance, Fill::Rotate);
                    value = self.fold(fold, value, other);
                }
            }
        }
        let halves: Vec<Value> = self
            .split(value)
            .into_iter()
            .map(|half| self.reduce(Reduce::Or, half))
            .collect();
        let all = self.join(fold.ty, &halves);
        if fold.op == Op::Binary(And) {
            self.b.unary(Unary::Not, all)
        } else {
            all
        }
    }

    /// The network adds signed cells, so each halfword is biased on the way.
    fn sum(&mut self, fold: &Fold, value: Value) -> Value {
        if fold.narrowing.is_some() {
            return self.reduce(Reduce::Sum, value);
        }
        let mut total = self.b.constant(fold.ty, 0);
        for (place, half) in (0..).zip(self.split(value)) {
            let biased = self.op(Binary::Xor, half, 0x8000);
            let sum = self.reduce(Reduce::Sum, biased);
            let mut part = self.add(sum, 0x8000 * self.hardware.cells);
            if fold.ty == Type::I64 {
                part = self.b.convert(Conversion::ZeroExtend, Type::I64, part);
            }
            let placed = self.b.binary_with(Binary::Shl, part, 16 * place);
            total = self.add(total, placed);
        }
        total
    }

    /// The network finds the greatest signed halfword: first of all cells' top ones, then of those still in the running.
    fn extreme(&mut self, op: Binary, value: Value) -> Value {
        let (ty, mut halves) = (self.b.ty(value), self.split(value));
        let (top, mut running) = (halves.len() - 1, self.b.int(1));
        for (place, half) in halves.iter_mut().enumerate().rev() {
            let unsigned = place < top || matches!(op, Binary::MinUnsigned | Binary::MaxUnsigned);
            let flip = if unsigned { 0x8000 } else { 0 }
                ^ if matches!(op, Binary::Min | Binary::MinUnsigned) {
                    0xFFFF
                } else {
                    0
                };
            let flipped = self.op(Binary::Xor, *half, flip);
            let signed = self.b.unary(Unary::Extend16, flipped);
            let candidate = self.choose(running, signed, -0x8000);
            let best = self.reduce(Reduce::Max, candidate);
            let ties = self.test(Condition::Eq, signed, best);
            running = self.op(Binary::And, running, ties);
            *half = self.op(Binary::Xor, best, flip);
        }
        self.join(ty, &halves)
    }
}

fn tie_break(choice: &Choice) -> Binary {
    if choice.last {
        Binary::Max
    } else {
        Binary::Min
    }
}
