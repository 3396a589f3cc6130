//! Register allocation over both banks, in one walk over SSA code.
//!
//! A live value is in one register or *at home*: in its spill slot, or, for a constant, nowhere,
//! since a [`recipes`] entry computes it again. Constants start at home, so they take a register
//! only when they are used or when a loop has one to spare.
//!
//! [`walk`] goes through each block and, when registers run out, sends home the value whose next
//! use is furthest (Braun and Hack). [`entry`] decides what is in registers where control flow
//! joins, and [`moves`] makes each jump agree with that. Values go to callee-saved registers no
//! earlier than they must, so that the prologue can be put off. [`slots`] then shares slots and
//! stores each value either once, where it is made, or each time that it is sent home.

mod constrained;
mod entry;
mod moves;
mod needs;
mod recipes;
mod registers;
mod slots;
mod walk;
mod weights;

use connex_ir::{Block, Location, Table};
use connex_isa::{Mode, Register, RegisterSet};

use crate::code::{Code, Inst, Insts, Reg};
use crate::{Error, Job};
use needs::Needs;
pub use recipes::Recipes;
pub use registers::Held;
use registers::{Bits, Registers};
use slots::Slots;

/// By mode, the number of spill slots.
pub type Spills = [u32; 2];

pub struct Allocation {
    pub spills: Spills,
    /// What the registers hold at the start of each block.
    pub entries: Table<Block, Vec<Held>>,
    pub slots: Slots,
    /// The source variables' values that are in their slots at the start of each block.
    pub at_home: Table<Block, Vec<Reg>>,
}

/// Where a value was made: before this position of a block, in this register.
struct Definition {
    value: Reg,
    block: Block,
    position: usize,
    register: Register,
}

struct Allocator<'a> {
    job: &'a Job<'a>,
    code: &'a Code,
    needs: &'a Needs,
    recipes: &'a Recipes,
    weights: weights::Weights,
    /// By mode, the registers that may be used.
    banks: [Bits; 2],
    /// The registers that would have to be saved, and that nothing has used so far.
    untouched: Bits,
    registers: Registers,
    /// For each live value, the position of its next use in this block, or its distance beyond.
    next_use: Table<Reg, u32>,
    /// The register that a value had best be in: where a loop keeps it, or where its neighbours are.
    wish: Table<Reg, Option<Register>>,
    /// The values that are at some time in their slots alone.
    spilled: Table<Reg, bool>,
    definitions: Vec<Definition>,
    entries: Table<Block, Vec<Held>>,
    exits: Table<Block, Option<Vec<Held>>>,
    block: Block,
    position: u32,
    location: Location,
    /// The registers that the innermost loop needs back at its header.
    promised: Bits,
    /// The vector register that was chosen last.
    turn: u32,
    out: Vec<Inst>,
}

/// Rewrites the code over physical registers, none of them `reserved`. Also gives the instructions
/// as they were, for another attempt.
pub fn allocate(
    code: &mut Code,
    job: &Job,
    recipes: &Recipes,
    reserved: RegisterSet,
) -> Result<(Allocation, Insts), Error> {
    let needs = &Needs::new(code, job);
    let mut allocator = Allocator::new(code, job, needs, recipes, reserved);
    let mut done: Insts = Table::filled(code.blocks.len(), Vec::new());
    for &block in &job.flow.order {
        allocator.enter(block);
        allocator.walk()?;
        done[block] = std::mem::take(&mut allocator.out);
    }
    let mut slots = allocator.assign_slots();
    for &block in &job.flow.order {
        allocator.connect(block, &slots, &mut done[block]);
    }
    allocator.place_stores(&mut slots, &mut done);
    let allocation = Allocation {
        spills: slots.counts,
        at_home: allocator.variables_at_home(),
        entries: allocator.entries,
        slots,
    };
    Ok((allocation, code.replace_insts(done)))
}

impl<'a> Allocator<'a> {
    fn new(
        code: &'a Code,
        job: &'a Job<'a>,
        needs: &'a Needs,
        recipes: &'a Recipes,
        reserved: RegisterSet,
    ) -> Self {
        let (target, count, blocks) = (job.target, code.classes.len(), code.blocks.len());
        let link = u64::from(needs.frame_point.is_none()) << job.convention().link.0;
        Allocator {
            job,
            code,
            needs,
            recipes,
            weights: weights::weigh_loops(code, job, needs, |value| recipes.has(value)),
            banks: [Mode::Scalar, Mode::Vector]
                .map(|mode| target.banks[mode as usize].0 & !reserved.0),
            untouched: target.callee_saved.0 | link,
            registers: Registers::new(count),
            next_use: Table::filled(count, needs::DEAD),
            wish: Table::filled(count, None),
            spilled: Table::filled(count, false),
            definitions: Vec::with_capacity(count),
            entries: Table::filled(blocks, Vec::new()),
            exits: Table::filled(blocks, None),
            block: connex_ir::Function::ENTRY,
            position: 0,
            location: job.function.location,
            promised: 0,
            turn: 0,
            out: Vec::new(),
        }
    }

    fn variables_at_home(&self) -> Table<Block, Vec<Reg>> {
        let is_variable = |value: &Reg| {
            self.code
                .variables
                .binary_search_by_key(value, |it| it.value)
                .is_ok()
        };
        let of_block = |block: &needs::BlockNeeds| {
            let live = block
                .incoming
                .iter()
                .filter(|it| it.1 != needs::DEAD)
                .map(|it| it.0);
            live.filter(|&value| self.spilled[value])
                .filter(is_variable)
                .collect()
        };
        self.needs.blocks.values().map(of_block).collect()
    }

    fn bank(&self, value: Reg) -> Bits {
        self.banks[self.code.mode(value) as usize]
    }

    fn frequency(&self) -> f32 {
        self.job.flow.frequency[self.block]
    }
}
