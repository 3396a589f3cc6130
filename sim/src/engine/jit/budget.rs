//! When compiling pays.
//!
//! Compiling may take a small share of the time spent interpreting, and most of what compiled code
//! has saved. So a program that ends just after a region is compiled is still barely slower than on
//! the interpreter. Time is estimated from counts, in instructions of a lone interpreted thread.

use super::region::Region;
use crate::engine::step::Action;

/// How often the interpreter comes to an address before its region is looked at.
pub(super) const HOT: i32 = 1000;
/// How much more often for each instruction of that region.
const HEAT_PER_INSTRUCTION: i64 = 40;
/// The time to compile a region, and each of its instructions.
const REGION_COST: i64 = 70_000;
const INSTRUCTION_COST: i64 = 8_000;
/// The same for the first use of Cranelift.
const STARTING_COST: i64 = 500_000;
/// The time to interpret an instruction while other threads run.
const IN_COMPANY: i64 = 3;

/// Shares of time are fractions of this.
const WHOLE: i64 = 32;
/// What compiling gets of the interpreter's time, without and with a host processor to itself.
const INTERPRETED_SHARE: [i64; 2] = [2, 3];
/// What it gets of the time that compiled instructions would have taken to interpret.
const SAVED_SHARE: i64 = 20;

#[derive(Clone, Copy)]
pub(super) struct Budget {
    /// What may be spent, in fractions of [`WHOLE`].
    credit: i64,
    /// The cost of the last region that was too dear.
    wanted: i64,
    /// 0 once it is paid.
    starting_cost: i64,
    has_spare_processor: Option<bool>,
}

impl Budget {
    pub fn new() -> Self {
        Self {
            credit: 0,
            starting_cost: STARTING_COST,
            wanted: REGION_COST,
            has_spare_processor: None,
        }
    }

    /// Asking the host takes a while, so it is left until there is hot code.
    pub fn has_spare_processor(&mut self) -> bool {
        let has_several = || std::thread::available_parallelism().is_ok_and(|all| all.get() > 1);
        *self.has_spare_processor.get_or_insert_with(has_several)
    }

    #[inline]
    pub fn interpreted(&mut self, instructions: u64, in_company: bool) {
        let share = INTERPRETED_SHARE[usize::from(self.has_spare_processor == Some(true))];
        self.credit += instructions as i64 * share * slowness(in_company);
    }

    #[inline]
    pub fn saved(&mut self, instructions: u64, in_company: bool) {
        self.credit += instructions as i64 * SAVED_SHARE * slowness(in_company);
    }

    /// What compiling a region costs. Array steps are slow to interpret, so where they are hot the
    /// counts stand for more time, and the region is cheaper in proportion.
    pub fn cost_of(&self, region: &Region, cells: usize, in_company: bool) -> i64 {
        let steps = region.nodes.iter().flat_map(|node| &node.steps);
        let kernels = steps.filter(|step| matches!(step.action, Action::Array(_)));
        let instructions = region.nodes.len() as i64;
        let counted = instructions * slowness(in_company);
        let uncounted = (kernels.count() * (1 + cells / 128)) as i64;
        let cost = self.starting_cost + REGION_COST + INSTRUCTION_COST * instructions;
        cost * counted / (counted + uncounted)
    }

    pub fn is_worth_looking(&self) -> bool {
        self.credit >= WHOLE * self.wanted
    }

    /// Pays a cost, if the credit is enough.
    pub fn spend(&mut self, cost: i64) -> bool {
        self.wanted = cost;
        let is_enough = self.is_worth_looking();
        if is_enough {
            (self.credit, self.wanted) = (self.credit - WHOLE * cost, REGION_COST);
            self.starting_cost = 0;
        }
        is_enough
    }
}

#[inline]
fn slowness(in_company: bool) -> i64 {
    if in_company { IN_COMPANY } else { 1 }
}

/// How many more visits a region must have before it is worth its cost.
pub(super) fn further_heat(cost: i64, in_company: bool) -> i32 {
    (HEAT_PER_INSTRUCTION * cost / INSTRUCTION_COST / slowness(in_company)) as i32
}
