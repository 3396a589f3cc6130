//! When compiling and running ahead pay.
//!
//! Their costs may take a small share of the time spent interpreting, and most of what compiled code
//! has saved. So a program that ends just after a region is compiled takes barely longer than on
//! the interpreter. Time is estimated from counts, in scalar instructions of a lone interpreted thread.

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
const STARTING_COST: i64 = 400_000;
/// The time to find a region, for each of its instructions.
const FINDING_COST: i64 = 400;

/// The time to interpret a scalar instruction while other threads run.
const IN_COMPANY: i64 = 3;
/// What running ahead adds to that for an instruction that is not compiled, and for each turn.
const TRACING_COST: i64 = 1;
const TURN_COST: i64 = 14;
/// What an epoch may lose. One that is not expected to pay needs this much spare credit.
const EPOCH_RISK: i64 = 250_000;

/// Shares of time are fractions of this.
const WHOLE: i64 = 32;
/// The share of the interpreter's time.
const INTERPRETED_SHARE: i64 = 2;
/// A further share that only compiling may take, where it has a host processor to itself.
const SPARE_SHARE: i64 = 5;
/// The share of the time that compiled instructions would have taken to interpret, for a lone thread
/// and in company.
const SAVED_SHARE: [i64; 2] = [26, 24];

/// What the threads did in an epoch.
pub(crate) struct Outcome {
    pub instructions: u64,
    pub interpreted: u64,
    /// Bursts, and instructions that waited for their cycle.
    pub turns: u64,
    pub failed: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct Budget {
    /// What may be spent, in fractions of [`WHOLE`].
    credit: i64,
    /// What may also be spent on compiling.
    spare_credit: i64,
    /// The cost of the last region that was too dear.
    wanted: i64,
    /// 0 once it is paid.
    starting_cost: i64,
    /// The time of an array step.
    kernel_cost: i64,
    /// The time that an instruction of interleaved threads has lately taken, times [`WHOLE`].
    pace_in_company: i64,
    running_ahead_pays: bool,
    has_spare_processor: Option<bool>,
}

impl Budget {
    pub(super) fn new(cells: usize) -> Self {
        Self {
            credit: 0,
            spare_credit: 0,
            wanted: REGION_COST,
            starting_cost: STARTING_COST,
            kernel_cost: 1 + cells as i64 / 128,
            pace_in_company: WHOLE * IN_COMPANY,
            running_ahead_pays: false,
            has_spare_processor: None,
        }
    }

    /// Asking the host takes a while, so it is left until there is hot code.
    pub(super) fn has_spare_processor(&mut self) -> bool {
        let has_several = || std::thread::available_parallelism().is_ok_and(|all| all.get() > 1);
        *self.has_spare_processor.get_or_insert_with(has_several)
    }

    /// The time to interpret so many instructions.
    #[inline]
    fn time_of(&self, instructions: u64, in_company: bool) -> i64 {
        instructions as i64
            * if in_company {
                self.pace_in_company
            } else {
                WHOLE
            }
    }

    #[inline]
    pub(super) fn interpreted(&mut self, instructions: u64, in_company: bool) {
        let time = self.time_of(instructions, in_company);
        self.credit += time * INTERPRETED_SHARE / WHOLE;
        if self.has_spare_processor == Some(true) {
            self.spare_credit += time * SPARE_SHARE / WHOLE;
        }
    }

    /// Notes how many array steps some interleaved instructions had.
    pub fn set_pace(&mut self, instructions: u64, kernels: u64) {
        const MEMORY: i64 = 1 << 12;
        let time = instructions as i64 * IN_COMPANY + kernels as i64 * self.kernel_cost;
        let (earlier, all) = (self.pace_in_company * MEMORY, MEMORY + instructions as i64);
        self.pace_in_company = (earlier + WHOLE * time + all / 2) / all;
    }

    #[inline]
    pub(super) fn saved(&mut self, instructions: u64, in_company: bool) {
        self.credit += self.saving(instructions, in_company);
    }

    #[inline]
    fn saving(&self, instructions: u64, in_company: bool) -> i64 {
        self.time_of(instructions, in_company) * SAVED_SHARE[usize::from(in_company)] / WHOLE
    }

    /// Pays for having found a region, and gives what compiling it would cost. A lone thread's array
    /// steps are not counted, so where they are hot the region is cheaper in proportion.
    pub(super) fn found(&mut self, region: &Region, in_company: bool) -> i64 {
        let steps = region.nodes.iter().flat_map(|node| &node.steps);
        let kernels = steps.filter(|step| !in_company && matches!(step.action, Action::Array(_)));
        let instructions = region.nodes.len() as i64;
        let uncounted = kernels.count() as i64 * self.kernel_cost;
        self.credit -= WHOLE * FINDING_COST * instructions;
        let cost = self.starting_cost + REGION_COST + INSTRUCTION_COST * instructions;
        cost * instructions / (instructions + uncounted)
    }

    /// How many more visits a region must have before it is worth its cost.
    pub(super) fn further_heat(&self, cost: i64, in_company: bool) -> i32 {
        (WHOLE * HEAT_PER_INSTRUCTION * cost / INSTRUCTION_COST / self.time_of(1, in_company))
            as i32
    }

    pub(super) fn is_worth_looking(&self) -> bool {
        self.credit >= 0 && self.credit + self.spare_credit >= WHOLE * self.wanted
    }

    /// Pays for compiling, if the credit is enough.
    pub(super) fn spend(&mut self, cost: i64) -> bool {
        self.wanted = cost;
        let is_enough = self.credit + self.spare_credit >= WHOLE * cost;
        if is_enough {
            let spare = self.spare_credit.min(WHOLE * cost);
            self.spare_credit -= spare;
            self.credit -= WHOLE * cost - spare;
            (self.wanted, self.starting_cost) = (REGION_COST, 0);
        }
        is_enough
    }

    pub fn allows_epoch(&self) -> bool {
        let left = self.credit - WHOLE * EPOCH_RISK;
        match self.running_ahead_pays {
            true => self.credit + WHOLE * EPOCH_RISK >= 0,
            false => left >= 0 && left + self.spare_credit >= WHOLE * self.wanted,
        }
    }

    /// Pays for an epoch.
    pub fn ran_ahead(&mut self, epoch: Outcome) {
        let interpreted = epoch.interpreted.min(epoch.instructions);
        let saved = self.saving(epoch.instructions - interpreted, true);
        let cost = WHOLE * (epoch.turns as i64 * TURN_COST + interpreted as i64 * TRACING_COST);
        self.credit -= cost;
        match epoch.failed {
            true => self.credit -= self.time_of(epoch.instructions, true),
            false => self.running_ahead_pays = saved > cost,
        }
    }
}
