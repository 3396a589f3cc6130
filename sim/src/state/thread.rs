//! One hardware thread's state, and where each register of a description lives in it.
//!
//! Scalar registers and states are *slots* of one word array; vector ones are lines of one [`Lines`].
//! Both end with scratch space for the intermediate values of a single instruction.

use std::ops::Range;

use connex_isa::{DeviceKind, Event, Machine, Mode, Register, StateId};

use crate::ahead::{Stamper, Trace};
use crate::devices::System;
use crate::state::lines::Lines;
use crate::state::permit::Permits;

/// No description has more. Merging traces and the bits of [`Permits`] are made for just so many.
pub(crate) const MOST_THREADS: usize = 4;

/// The ready cycle of a stopped thread.
pub(crate) const STOPPED: u64 = u64::MAX;

/// Always 0.
pub(crate) const ZERO_SLOT: u8 = 0;
/// The thread's number.
pub(crate) const INDEX_SLOT: u8 = 1;
pub(crate) const DEPTH_LINE: u8 = 0;
/// All ones in each active cell, and 0 in the others and in padding.
pub(crate) const MASK_LINE: u8 = 1;
/// All ones in each cell, and 0 in padding.
pub(crate) const PRESENT_LINE: u8 = 2;
pub(crate) const INDEX_LINE: u8 = 3;
pub(crate) const SHIFT_LINE: u8 = 4;
/// Belongs to whichever kernel is running.
pub(crate) const SPARE_LINE: u8 = 5;

/// Of a fused routine.
pub(crate) const MOST_ARGUMENTS: usize = 64;

const SCRATCH_SLOTS: u8 = 32;
const SCRATCH_LINES: u8 = 16;

/// Where a thread keeps a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Home {
    Slot(u8),
    Line(u8),
}

impl Home {
    pub fn number(self) -> u8 {
        let (Self::Slot(number) | Self::Line(number)) = self;
        number
    }
}

#[derive(Clone)]
pub(crate) struct Layout {
    registers: Vec<Home>,
    states: Vec<Home>,
    pub scratch_slots: Range<u8>,
    pub scratch_lines: Range<u8>,
    /// 0 on a machine with no array.
    pub cells: usize,
}

impl Layout {
    /// `None` if the machine has more state than a thread can hold.
    pub fn new(machine: &Machine) -> Option<Self> {
        let (mut slots, mut lines) = (INDEX_SLOT + 1, SPARE_LINE + 1);
        let mut place = |mode| {
            let (next, home): (&mut u8, fn(u8) -> Home) = match mode {
                Mode::Scalar => (&mut slots, Home::Slot),
                Mode::Vector => (&mut lines, Home::Line),
            };
            *next = next.checked_add(1)?;
            Some(home(*next - 1))
        };
        let registers = machine.registers.iter().map(|info| match info.zero {
            true => Some(Home::Slot(ZERO_SLOT)),
            false => place(info.mode),
        });
        let registers = registers.collect::<Option<_>>()?;
        let states = machine.states.iter().map(|state| place(state.kind.mode()));
        Some(Self {
            registers,
            states: states.collect::<Option<_>>()?,
            scratch_slots: slots..slots.checked_add(SCRATCH_SLOTS)?,
            scratch_lines: lines..lines.checked_add(SCRATCH_LINES)?,
            cells: machine.array.map_or(0, |array| array.cells as usize),
        })
    }

    pub fn register(&self, register: Register) -> Home {
        self.registers[usize::from(register.0)]
    }

    pub fn state(&self, state: StateId) -> Home {
        self.states[usize::from(state.0)]
    }
}

/// The host addresses through which the engines reach a thread's lines and the shared memories.
///
/// A thread is *connected* from [`Thread::connect`] until it is cloned or the simulator's state is
/// replaced. Whatever is written through these addresses lies on the heap, outside the simulator's own
/// bytes, so an exclusive reference to the simulator does not cover it.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Reach {
    /// Guest address 0. The table of open granules ends here.
    pub main: *mut u8,
    pub lines: *mut u16,
    pub local: *mut u16,
    pub line_permits: *const Permits,
    /// The pairs of permits that apply to the thread now.
    pub permits: Permits,
    /// The transfer engine's registers that start nothing, and their guest address.
    pub settings: *mut [u32; 4],
    pub settings_address: Option<u32>,
    /// Where its timing and its accesses are recorded while it runs ahead.
    pub trace: *mut Trace,
    pub stamper: Stamper,
    pub local_lines: usize,
    pub cells: usize,
    /// The distance between lines, in cells.
    pub stride: usize,
}

// SAFETY: the addresses are those of allocations that the same simulator owns, and are followed only
// by the thread that is running it. Those in a snapshot are never followed.
unsafe impl Send for Reach {}

#[derive(Clone)]
#[repr(C)]
pub(crate) struct Thread {
    pub slots: [u32; 256],
    /// A clone's is stale until [`Thread::connect`].
    pub reach: Reach,
    pub lines: Lines,
    /// How many cells the mask turns off.
    pub inactive: u32,
    pub pc: u32,
    /// The first cycle in which it can issue.
    pub ready: u64,
    /// The end of the last wait that held it up, and what it waited for.
    pub held_until: u64,
    pub held_by: Event,
    pub issued: u64,
    pub shift_ends: u64,
    pub transfers_end: u64,
    pub index: u32,
    /// Whether `pc` is a likely place for compiled code to begin.
    pub at_entry: bool,
    /// While compiled code runs: the cycle in which its fuel would be spent.
    pub deadline: u64,
    /// The words that compiled code passes to a fused routine.
    pub arguments: [u32; MOST_ARGUMENTS],
}

impl Thread {
    /// A stopped thread, as at reset.
    pub fn new(machine: &Machine, layout: &Layout, index: u32) -> Self {
        let mut thread = Self {
            slots: [0; 256],
            reach: Reach {
                main: std::ptr::null_mut(),
                lines: std::ptr::null_mut(),
                local: std::ptr::null_mut(),
                line_permits: std::ptr::null(),
                permits: Permits::PLAIN,
                trace: std::ptr::null_mut(),
                stamper: Stamper::NONE,
                settings: std::ptr::null_mut(),
                settings_address: machine
                    .devices
                    .iter()
                    .find(|device| matches!(device.kind, DeviceKind::Transfer { .. }))
                    .map(|device| device.base),
                local_lines: machine.array.map_or(0, |array| array.lines as usize),
                cells: layout.cells,
                stride: Lines::stride_for(layout.cells),
            },
            // A fused cell shift reads up to a line past its source.
            lines: Lines::new(usize::from(layout.scratch_lines.end) + 1, layout.cells),
            inactive: 0,
            pc: 0,
            ready: STOPPED,
            held_until: 0,
            held_by: Event::Shift,
            issued: 0,
            shift_ends: 0,
            transfers_end: 0,
            index,
            at_entry: true,
            deadline: 0,
            arguments: [0; MOST_ARGUMENTS],
        };
        thread.slots[usize::from(INDEX_SLOT)] = index;
        thread.line_mut(PRESENT_LINE).fill(u16::MAX);
        for (number, cell) in (0..).zip(thread.line_mut(INDEX_LINE)) {
            *cell = number;
        }
        thread.update_mask();
        for (state, home) in machine.states.iter().zip(&layout.states) {
            thread.fill(*home, state.reset);
        }
        thread
    }

    /// Points [`Thread::reach`] at its own lines and at the memories of `system`.
    pub fn connect(&mut self, system: &mut System) {
        self.reach.main = system.memory.base();
        self.reach.lines = self.lines.as_mut_ptr();
        self.reach.local = system.local.lines.as_mut_ptr();
        self.reach.settings = &raw mut *system.devices.transfers.registers;
        self.reach.line_permits = system.local.permits().as_ptr();
    }

    /// Holds the thread, which would be ready in cycle `unhindered`, until `event`.
    pub fn wait(&mut self, event: Event, unhindered: u64) -> u64 {
        let ends = match event {
            Event::Shift => self.shift_ends,
            Event::Transfers => self.transfers_end,
        };
        if ends > unhindered {
            (self.held_until, self.held_by) = (ends, event);
        }
        ends.max(unhindered)
    }

    pub fn is_running(&self) -> bool {
        self.ready != STOPPED
    }

    pub fn line(&self, line: u8) -> &[u16] {
        self.lines.line(line.into())
    }

    pub fn line_mut(&mut self, line: u8) -> &mut [u16] {
        self.lines.line_mut(line.into())
    }

    /// The word at `home`, or one of its cells.
    pub fn read(&self, home: Home, cell: usize) -> u32 {
        match home {
            Home::Slot(slot) => self.slots[usize::from(slot)],
            Home::Line(line) => self.line(line)[cell].into(),
        }
    }

    /// Sets the word at `home`, or every one of its cells.
    pub fn fill(&mut self, home: Home, value: u32) {
        match home {
            Home::Slot(ZERO_SLOT) => {}
            Home::Slot(slot) => self.slots[usize::from(slot)] = value,
            Home::Line(line) => self.line_mut(line).fill(value as u16),
        }
    }

    /// Derives the mask from the depths.
    pub fn update_mask(&mut self) {
        self.inactive = 0;
        for cell in 0..self.line(DEPTH_LINE).len() {
            let active = self.line(DEPTH_LINE)[cell] == 0;
            self.line_mut(MASK_LINE)[cell] = if active { u16::MAX } else { 0 };
            self.inactive += u32::from(!active);
        }
    }
}
