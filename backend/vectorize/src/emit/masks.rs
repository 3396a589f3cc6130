//! Tells the cells that have an iteration from those that have none.

use connex_ir::{Binary, Condition, Value};

use super::copy::Copy;
use super::{Emitter, Span};
use crate::algebra::{Atom, Poly};

impl Emitter<'_, '_> {
    /// The cells whose iteration in a phase is among the first `valid` of a block.
    pub fn cells_within(&mut self, valid: Value, phase: i64) -> Value {
        let phases = self.plan.layout.phases;
        let raised = self.add(valid, phases - 1 - phase);
        let cells = self.op(Binary::DivUnsigned, raised, phases);
        self.op(Binary::And, cells, 2 * self.hardware.cells - 1)
    }

    /// Whether `place` is from 0 to below `count`, in one comparison of 16 bits.
    pub fn is_below(&mut self, place: Value, count: Value) -> Value {
        let [place, count] = [place, count].map(|value| self.op(Binary::And, value, 0xFFFF));
        self.test(Condition::LtUnsigned, place, count)
    }

    pub fn mask(&mut self, copies: &mut [Copy], real: Option<Span>) {
        for copy in copies {
            copy.active = real.map(|Span { start, count }| {
                let end = self.add(start, count);
                let [first, end] = [start, end].map(|lanes| self.cells_within(lanes, copy.phase));
                let cell = self.cell_number();
                if self.b.function.bits_of(first) == Some(0) {
                    return self.test(Condition::Lt, cell, end);
                }
                let [place, count] = [cell, end].map(|value| self.sub(value, first));
                self.is_below(place, count)
            });
        }
    }

    /// Masks the cells that lie outside ragged rows, and returns whether any are left.
    pub fn mask_rows(&mut self, copies: &mut [Copy]) -> Value {
        let (nest, schedule, mut any) = (self.nest, &self.plan.schedule, self.b.int(0));
        let Some((ragged, lane)) = schedule.ragged.as_ref().zip(schedule.lane()) else {
            return self.b.int(1);
        };
        for row in copies.chunk_by_mut(|one, other| one.row == other.row) {
            let own = Poly::from(Atom::Counter(nest.root)) + row[0].row;
            let [start, end] = [
                ragged.first.clone(),
                ragged.first.clone() + nest.trips(lane),
            ]
            .map(|bound| {
                let within = self
                    .uniform(&(bound.with(Atom::Counter(nest.root), &own) - Atom::Counter(lane)));
                let within = self.op(Binary::Max, within, 0);
                self.op(Binary::Min, within, self.plan.layout.width)
            });
            let end = self.op(Binary::Max, start, end);
            let count = self.sub(end, start);
            self.mask(row, Some(Span { start, count }));
            any = self.op(Binary::Or, any, count);
        }
        any
    }
}
