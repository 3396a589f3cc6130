//! A region's counts of active cells, for the profile.
//!
//! A change of mask is put off like any array step. A sum of the new mask goes with it, and the
//! tallies that need that sum wait for the end of the segment.

use std::mem::offset_of;

use connex_isa::{BinaryOp, Reduction};
use cranelift_codegen::ir::types::I32;

use super::operators::Operand;
use super::region::Node;
use super::tally::Tally;
use super::translate::Translator;
use crate::engine::step::{Kernel, Step, Word};
use crate::observe::profiler::RowId;
use crate::state::thread::{Home, MASK_LINE, Thread};

/// A number of active cells.
#[derive(Clone, Copy)]
pub(super) enum Active {
    Known(Operand),
    /// The array will leave its negative in this slot.
    Summed(u8),
}

/// The instructions of a segment that have run under one mask.
#[derive(Clone)]
pub(super) struct Occupancy {
    active: Active,
    rows: Vec<RowId>,
    /// The instruction that made this mask, if it narrowed the one before.
    narrowed_by: Option<RowId>,
}

impl Translator<'_, '_> {
    /// Before an instruction is translated.
    pub fn begin_occupancy(&mut self, node: &Node) {
        let matters = node.on_array || node.steps.iter().any(Step::changes_mask);
        if self.target.profiled && matters && self.path.occupancies.is_empty() {
            let cells = Operand::Constant(self.target.layout.cells as u32);
            let inactive = Operand::Value(self.load_field(I32, offset_of!(Thread, inactive)));
            let active = Active::Known(self.binary(BinaryOp::Sub, cells, inactive));
            self.add_occupancy(active, None);
        }
    }

    /// After it.
    pub fn count_occupancy(&mut self, node: &Node) {
        let Some(present) = self.path.occupancies.last_mut() else {
            return;
        };
        present.rows.extend(node.on_array.then_some(node.row));
        if node.steps.iter().any(Step::changes_mask) {
            // Compiled code uses only the first scratch slot for anything else.
            let scratch = &self.target.layout.scratch_slots;
            let slot = scratch.start + self.path.occupancies.len() as u8;
            let mask = [Home::Line(MASK_LINE)];
            let mut sum = Step::kernel(Kernel::Reduce(Reduction::Sum), &mask, Word::ZERO);
            sum.to = Some(Home::Slot(slot));
            self.path.array.push((sum, Operand::Constant(0)));
            self.add_occupancy(Active::Summed(slot), node.narrows_mask.then_some(node.row));
            if slot + 1 == scratch.end {
                self.end_segment();
            }
        }
    }

    fn add_occupancy(&mut self, active: Active, narrowed_by: Option<RowId>) {
        self.path.occupancies.push(Occupancy {
            active,
            rows: Vec::new(),
            narrowed_by,
        });
    }

    /// Tallies the segment, once the array has caught up.
    pub fn tally_occupancies(&mut self) {
        let mut before = Operand::Constant(0);
        for occupancy in std::mem::take(&mut self.path.occupancies) {
            let active = match occupancy.active {
                Active::Known(active) => active,
                Active::Summed(slot) => {
                    let sum = Operand::Value(self.load_slot(slot));
                    self.binary(BinaryOp::Sub, Operand::Constant(0), sum)
                }
            };
            if !occupancy.rows.is_empty() {
                self.tally_now(Tally::ActiveCells(occupancy.rows), active);
            }
            if let Some(row) = occupancy.narrowed_by {
                self.tally_narrowing(row, before, active);
            }
            before = active;
        }
    }

    fn tally_narrowing(&mut self, row: RowId, before: Operand, after: Operand) {
        let none = self.binary(BinaryOp::Eq, after, Operand::Constant(0));
        let any = self.binary(BinaryOp::Xor, none, Operand::Constant(1));
        let same = self.binary(BinaryOp::Eq, after, before);
        let all = self.binary(BinaryOp::And, any, same);
        let some = self.binary(BinaryOp::Xor, any, all);
        self.tally_now(Tally::KeptNone(row), none);
        self.tally_now(Tally::KeptAll(row), all);
        self.tally_now(Tally::KeptSome(row), some);
    }

    fn tally_now(&mut self, tally: Tally, amount: Operand) {
        let (counter, amount) = (self.compiled.tallies.counter(tally), self.wide(amount));
        self.add_to_counter(counter, amount);
    }
}
