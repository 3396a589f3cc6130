//! Tiles: the ways to compute a pattern, with their costs.

use connex_isa::{Expr, Mode, Register, RelocationId, StateId};

use super::matcher::Pattern;
use crate::code::Opcode;

/// The cost of an instruction of the usual latency. Smaller amounts break ties.
pub const UNIT: u32 = 32;
/// The cost of a call to the library.
pub const CALL_COST: u32 = 64 * UNIT;

#[derive(Clone, Debug)]
pub struct Tile {
    pub pattern: Pattern,
    /// The mode of each register that the steps define.
    pub temporaries: Vec<Mode>,
    pub steps: Vec<Step>,
    pub outcome: Outcome,
    pub cost: u32,
    /// Its steps pass more state than one token at a time can stand for, so they stay together.
    pub is_glued: bool,
    pub late: Late,
}

/// How a tile suits the code that is added after allocation, best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Late {
    Good,
    /// It overwrites state, or refuses some registers.
    LastResort,
    /// It needs more than one register of its own.
    Unfit,
}

#[derive(Clone, Debug)]
pub struct Step {
    pub opcode: Opcode,
    pub sources: Vec<Source>,
    /// What the result's register holds before, if the instruction reads that too.
    pub tied: Option<Source>,
    /// The hole of the predicate under which it runs.
    pub guard: Option<u8>,
}

/// Where an operand of a step comes from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Source {
    Hole(u8),
    Temporary(u8),
    Register(Register),
    Number(i32),
    Computed(Expr),
    Relocated(RelocationId, u8),
}

/// Where the pattern's value is once the steps have run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// It has none.
    Effect,
    /// In temporary 0.
    Result,
    /// In a register that is never allocated.
    Register(Register),
    /// The predicate holds where the flag is `set`.
    Flag { flag: StateId, set: bool },
    /// The last step is a branch, which is taken when the predicate is `taken`.
    Branch { taken: bool },
    /// In the result of this runtime function, called with the holes.
    Library(u16),
}

impl Tile {
    /// The hole of the predicate under which it runs.
    pub fn guard(&self) -> Option<usize> {
        self.steps
            .iter()
            .find_map(|step| step.guard)
            .map(usize::from)
    }
}

impl Step {
    pub fn new(opcode: Opcode, sources: Vec<Source>) -> Step {
        Step {
            opcode,
            sources,
            tied: None,
            guard: None,
        }
    }
}
