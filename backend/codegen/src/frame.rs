//! The two frames of a function: one on the stack in main memory, one on the vector stack.
//!
//! From the stack pointer up, each holds outgoing arguments, the program's slots, spills and saved
//! registers. Slots are placed before selection, so that their offsets fold into instructions; if
//! they would push the spills out of an offset's reach, some room for spills is kept below them.

use std::ops::Range;

use connex_ir::{Op, Slot, Space, Table};
use connex_isa::{Mode, Register};

use crate::select::Assignment;
use crate::{Error, Job};

/// The room kept for spills below large slots.
const NEAR_SPILL_BYTES: u32 = 256;
/// Every stack has this alignment, whatever the convention.
const SURE_ALIGNMENT: u32 = 8;
const MAX_BYTES: u64 = 1 << 30;

#[derive(Clone, Copy)]
pub struct SlotPlace {
    pub base: Register,
    pub offset: i32,
    /// For a slot aligned more strictly than the stack: the address is rounded down to this.
    pub round_down: Option<u32>,
    pub is_used: bool,
}

pub struct Frame {
    pub slots: Table<Slot, SlotPlace>,
    /// The room for arguments on the stack in main memory.
    pub outgoing: u32,
    near_spills: Range<u32>,
    /// By mode, the room taken up to the end of the slots.
    fixed: [u32; 2],
}

impl Frame {
    pub fn new(job: &Job) -> Result<Frame, Error> {
        let (function, convention) = (job.function, job.convention());
        let mut used = used_slots(job);
        // Small slots first, to keep as many as possible within reach.
        used.sort_unstable_by_key(|&slot| (function.slots[slot].size, slot));
        let outgoing = outgoing_bytes(job);
        let in_main = used
            .iter()
            .map(|&slot| &function.slots[slot])
            .filter(|slot| slot.space == Space::Main);
        let bytes: u64 = in_main
            .map(|slot| u64::from(slot.size) + u64::from(slot.align))
            .sum();
        if used
            .iter()
            .map(|&slot| u64::from(function.slots[slot].size))
            .sum::<u64>()
            .max(bytes)
            > MAX_BYTES
        {
            return Err(Error::new(
                function.location,
                "the local variables take more than 1 GiB",
            ));
        }
        let crowded = !job
            .target
            .adds_at_once((bytes as u32 + outgoing[0] + NEAR_SPILL_BYTES) as i32);
        let near_spills = outgoing[0]..outgoing[0] + if crowded { NEAR_SPILL_BYTES } else { 0 };
        let unused = SlotPlace {
            base: convention.stack_pointer,
            offset: 0,
            round_down: None,
            is_used: false,
        };
        let slots = Table::filled(function.slots.len(), unused);
        let mut frame = Frame {
            slots,
            outgoing: outgoing[0],
            fixed: [near_spills.end, outgoing[1]],
            near_spills,
        };
        used.into_iter().for_each(|slot| frame.place(job, slot));
        frame.fixed = frame.fixed.map(|bytes| bytes.next_multiple_of(4));
        Ok(frame)
    }

    fn place(&mut self, job: &Job, slot: Slot) {
        let data = &job.function.slots[slot];
        let mode = mode_in(data.space);
        let natural = if mode == Mode::Scalar {
            data.align.clamp(1, SURE_ALIGNMENT)
        } else {
            4
        };
        let round_down = (data.align > natural).then_some(data.align);
        let offset = self.fixed[mode as usize].next_multiple_of(natural)
            + round_down.map_or(0, |align| align - natural);
        self.fixed[mode as usize] = offset + data.size.max(1);
        self.slots[slot] = SlotPlace {
            base: job.frame_base(mode),
            offset: offset as i32,
            round_down,
            is_used: true,
        };
    }

    /// The offset of a spill slot. Each mode numbers its own from 0.
    pub fn spill_offset(&self, mode: Mode, number: u32) -> u32 {
        match mode {
            Mode::Scalar
                if self
                    .near_spills
                    .contains(&(self.near_spills.start + 4 * number)) =>
            {
                self.near_spills.start + 4 * number
            }
            Mode::Scalar => self.fixed[0] + 4 * number - self.near_spills.len() as u32,
            Mode::Vector => self.fixed[1] + 4 * number,
        }
    }

    /// The room taken up to the end of so many spill slots.
    pub fn bytes(&self, mode: Mode, spills: u32) -> u32 {
        self.spill_offset(mode, spills)
            .max(self.fixed[mode as usize])
    }
}

/// The mode of the values that a memory holds.
pub fn mode_in(space: Space) -> Mode {
    match space {
        Space::Main => Mode::Scalar,
        Space::Local => Mode::Vector,
    }
}

/// By mode, the most room that any call needs for its arguments.
fn outgoing_bytes(job: &Job) -> [u32; 2] {
    let blocks = job.flow.order.iter();
    let insts = blocks.flat_map(|&block| &job.function[block].insts);
    let calls = insts.filter_map(|&value| Assignment::of_call(job, value));
    let [scalars, vectors] = calls.fold([0; 2], |most, call| {
        [0, 1].map(|mode| call.stack_bytes[mode].max(most[mode]))
    });
    [scalars.next_multiple_of(job.stack_alignment()), vectors]
}

/// The slots that reachable code names.
fn used_slots(job: &Job) -> Vec<Slot> {
    let function = job.function;
    let mut is_used = Table::filled(function.slots.len(), false);
    for data in job.flow.order.iter().map(|&block| &function[block]) {
        let operands = data.insts.iter().flat_map(|&value| &function[value].args);
        for value in operands.copied().chain(data.terminator.uses()) {
            if let Op::Slot(slot) = function[value].op {
                is_used[slot] = true;
            }
        }
    }
    is_used.keys().filter(|&slot| is_used[slot]).collect()
}
