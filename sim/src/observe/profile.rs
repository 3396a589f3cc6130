//! Exact counts for each instruction address.
//!
//! Every cycle of a run belongs to exactly one address. A cycle in which an instruction issues is
//! that instruction's. A cycle in which none does is a *stall*, and belongs to the instruction that
//! held up the thread that issues next.

use std::collections::BTreeMap;
use std::ops::{AddAssign, Index, IndexMut};

use connex_isa::Event;
use serde::Serialize;

/// Why no thread could issue.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Stall {
    /// The latency that every instruction has.
    #[default]
    Pipeline,
    /// The further latency of a load from main memory.
    Load,
    /// The further latency of a multiplication, a division or any other slow instruction.
    Arithmetic,
    Reduction,
    /// Waiting for a cell shift.
    Shift,
    /// Waiting for transfers.
    Transfer,
    /// Moving to another fetch block.
    Refill,
    /// Taking an interrupt. It belongs to the interrupt's first instruction.
    Interrupt,
}

impl Stall {
    pub const ALL: [Self; 8] = [
        Self::Pipeline,
        Self::Load,
        Self::Arithmetic,
        Self::Reduction,
        Self::Shift,
        Self::Transfer,
        Self::Refill,
        Self::Interrupt,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Pipeline => "pipeline",
            Self::Load => "load",
            Self::Arithmetic => "arithmetic",
            Self::Reduction => "reduction",
            Self::Shift => "shift",
            Self::Transfer => "transfer",
            Self::Refill => "refill",
            Self::Interrupt => "interrupt",
        }
    }

    pub(crate) fn waiting_for(event: Event) -> Self {
        match event {
            Event::Shift => Self::Shift,
            Event::Transfers => Self::Transfer,
        }
    }
}

/// Cycles for each [`Stall`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Stalls(pub [u64; Stall::ALL.len()]);

impl Index<Stall> for Stalls {
    type Output = u64;

    fn index(&self, stall: Stall) -> &u64 {
        &self.0[stall as usize]
    }
}

impl IndexMut<Stall> for Stalls {
    fn index_mut(&mut self, stall: Stall) -> &mut u64 {
        &mut self.0[stall as usize]
    }
}

/// How often a condition kept all, none or some of the cells that were active.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Masks {
    pub all: u64,
    pub none: u64,
    pub some: u64,
}

/// What the instruction at one address did, or the sum over several.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Counters {
    pub executed: u64,
    /// How often it jumped.
    pub taken: u64,
    pub stalls: Stalls,
    /// How often it ran on the array, and the sum of the cells that were active then.
    pub on_array: u64,
    pub active_cells: u64,
    /// For an instruction that narrows the mask.
    pub masks: Masks,
}

impl Counters {
    pub fn cycles(&self) -> u64 {
        self.executed + self.stalls.0.iter().sum::<u64>()
    }

    /// The share of the `cells` that were active, if it ran on the array.
    pub fn occupancy(&self, cells: usize) -> Option<f64> {
        let offered = self.on_array as f64 * cells as f64;
        (offered > 0.0).then(|| self.active_cells as f64 / offered)
    }
}

impl AddAssign<&Counters> for Counters {
    fn add_assign(&mut self, other: &Counters) {
        self.executed += other.executed;
        self.taken += other.taken;
        for stall in Stall::ALL {
            self.stalls[stall] += other.stalls[stall];
        }
        self.on_array += other.on_array;
        self.active_cells += other.active_cells;
        self.masks.all += other.masks.all;
        self.masks.none += other.masks.none;
        self.masks.some += other.masks.some;
    }
}

/// The counters of each address that has any.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Profile(pub BTreeMap<u32, Counters>);

impl Profile {
    pub fn total(&self) -> Counters {
        let mut total = Counters::default();
        self.0.values().for_each(|counters| total += counters);
        total
    }
}
