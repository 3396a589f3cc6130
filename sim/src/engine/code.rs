//! The instructions that have been decoded, as the interpreter runs them.
//!
//! Instructions that follow each other in memory are decoded together, so that their ops follow
//! each other too. Nothing is ever patched: when a decoded word is overwritten, or a breakpoint
//! changes what must bail, everything is forgotten.

use std::ops::Range;
use std::sync::Arc;

use connex_isa::{Decoded, Event, INSTRUCTION_BYTES, Machine};
use rustc_hash::FxHashMap;

use super::kernels::{self, Simd};
use super::lower::lower;
use super::scalar;
use super::step::{Action, Op, Scalar, Step, Word, chained};
use crate::observe::profiler::{Profiler, RowId};
use crate::observe::watch::Watches;
use crate::reference::refill_after;
use crate::state::memory::Memory;
use crate::state::thread::{Layout, Thread};

/// The most instructions that are decoded ahead of the one that is wanted.
const LONGEST_RUN: usize = 48;
/// A wild jump into empty memory would otherwise decode all of it.
const MOST_OPS: usize = 1 << 19;
const RECENT: usize = 1 << 12;

/// One decoded instruction.
pub(crate) struct Site {
    /// Its steps and ops.
    pub ops: Range<u32>,
    pub latency: u32,
    /// Its counters, while there is a profile.
    pub row: RowId,
    pub timing: Timing,
    /// Whether compiled code should stop before it, since it is known to bail.
    pub bails: bool,
    /// Whether it ended the last burst that the interpreter brought here.
    pub waits_turn: bool,
    /// Whether it has touched a split granule in a burst.
    pub meets_split: bool,
    /// How often the interpreter has come here by a jump, or from the reference.
    pub heat: i32,
    /// Whether the size of a region from here has been taken off its heat.
    pub is_sized: bool,
    pub branches: Branches,
}

impl Site {
    /// Counts a visit, and gives the heat.
    #[inline(always)]
    pub fn warm(&mut self) -> i64 {
        self.heat = self.heat.saturating_add(1);
        self.heat.into()
    }
}

/// What the interpreter has seen a jump do.
#[derive(Clone, Copy, Default)]
pub(crate) struct Branches {
    pub taken: u32,
    pub fell: u32,
    /// The last target, and how often the target has changed.
    pub target: u32,
    pub changes: u32,
}

impl Branches {
    #[inline(always)]
    pub fn fall(&mut self) {
        self.fell = self.fell.wrapping_add(1);
    }

    #[inline(always)]
    pub fn take(&mut self, target: u32) {
        self.taken = self.taken.wrapping_add(1);
        let changed = std::mem::replace(&mut self.target, target) != target;
        self.changes = self.changes.wrapping_add(changed.into());
    }
}

/// How an instruction's timing depends on the cycle in which it issues.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Timing {
    Fixed,
    StartsShift,
    Waits(Event),
}

/// What decoding needs to know.
pub(crate) struct Source<'a> {
    pub machine: &'a Arc<Machine>,
    pub layout: &'a Layout,
    pub memory: &'a mut Memory,
    pub watches: &'a Watches,
    pub profiler: Option<&'a mut Profiler>,
}

pub(crate) struct Code {
    pub simd: Simd,
    pub ops: Vec<Op>,
    /// The step of each op.
    pub steps: Vec<Step>,
    pub sites: Vec<Site>,
    by_address: FxHashMap<u32, u32>,
    /// A direct-mapped cache of addresses and their first ops.
    recent: Box<[(u32, u32); RECENT]>,
}

impl Code {
    pub fn new(simd: Simd) -> Self {
        // Each empty entry holds an address that belongs to the next.
        let empty = (1..=RECENT as u32).map(|next| (next * INSTRUCTION_BYTES, 0));
        let recent = empty.collect::<Box<[_]>>().try_into();
        Self {
            simd,
            ops: Vec::new(),
            steps: Vec::new(),
            sites: Vec::new(),
            by_address: FxHashMap::default(),
            recent: recent.expect("it has that length"),
        }
    }

    pub fn forget(&mut self, memory: &mut Memory) {
        *self = Self::new(self.simd);
        memory.forget_code();
    }

    /// Whether it must be forgotten. Until then, whatever else is decoded bails.
    pub fn is_full(&self) -> bool {
        self.ops.len() >= MOST_OPS
    }

    /// The first op of the instruction at `address`, if it was looked up lately.
    #[inline(always)]
    fn recent(&self, address: u32) -> Option<usize> {
        let (known, op) = self.recent[recent_place(address)];
        (known == address).then_some(op as usize)
    }

    pub fn site_at(&self, address: u32) -> Option<usize> {
        self.by_address.get(&address).map(|&site| site as usize)
    }

    /// The first op of the instruction at `address`, which is decoded if need be.
    #[inline(always)]
    pub fn find(&mut self, address: u32, source: &mut Source) -> usize {
        match self.recent(address) {
            Some(op) => op,
            None => self.find_slowly(address, source),
        }
    }

    #[cold]
    fn find_slowly(&mut self, address: u32, source: &mut Source) -> usize {
        let site = self.site_at(address).unwrap_or(self.sites.len());
        if site == self.sites.len() {
            let first = self.ops.len();
            self.decode_run(address, source);
            let mut left = (0, 0);
            for op in self.ops[first..].iter_mut().rev() {
                left = (left.0 + op.cycles, left.1 + u8::from(op.last));
                (op.cycles_left, op.instructions_left) = left;
            }
        }
        let op = self.sites[site].ops.start;
        self.recent[recent_place(address)] = (address, op);
        op as usize
    }

    /// The site of the instruction at `address`, which is decoded if need be.
    #[inline]
    pub fn site(&mut self, address: u32, source: &mut Source) -> &mut Site {
        let op = self.find(address, source);
        self.site_of(op)
    }

    #[inline(always)]
    pub fn site_of(&mut self, op: usize) -> &mut Site {
        &mut self.sites[self.ops[op].site as usize]
    }

    /// The address and value of the word that `op` stores, if it is the whole of the next instruction
    /// of `thread`.
    pub fn lone_store(&self, op: usize, thread: &Thread) -> Option<(u32, u32)> {
        let (action, op) = (self.steps[op].action, &self.ops[op]);
        let [value, unless, _] = op.inputs.map(|slot| thread.slots[usize::from(slot)]);
        let is_alone = op.address == thread.pc && self.sites[op.site as usize].ops.len() == 1;
        (is_alone && action == Action::Scalar(Scalar::Store { bytes: 4 }) && unless == 0)
            .then(|| (op.word(thread), value))
    }

    fn decode_run(&mut self, mut address: u32, source: &mut Source) {
        for _ in 0..LONGEST_RUN {
            self.decode(address, source);
            address = address.wrapping_add(INSTRUCTION_BYTES);
            match self.steps[self.steps.len() - 1].action {
                Action::Scalar(Scalar::Jump | Scalar::Bail) => return,
                _ if self.by_address.contains_key(&address) => break,
                _ => {}
            }
        }
        self.push(Step::scalar(Scalar::Continue, &[], Word::ZERO), address);
    }

    fn decode(&mut self, address: u32, source: &mut Source) {
        let machine = source.machine;
        let word = source.memory.fetch(address).ok();
        let decoded = word.and_then(|word| machine.decode(word, address));
        let unwatched = |decoded: &Decoded| !source.watches.stop_at(machine, address, decoded);
        let steps = decoded.filter(unwatched).filter(|_| !self.is_full());
        let steps = steps.and_then(|decoded| lower(machine, source.layout, &decoded, address));
        let first = self.ops.len() as u32;
        for step in steps.unwrap_or_else(|| vec![Step::scalar(Scalar::Bail, &[], Word::ZERO)]) {
            self.push(step, address);
        }
        let latency = decoded.map_or(machine.latency, |decoded| machine[decoded.main.id].latency);
        let is_kernel = |step: &&Step| matches!(step.action, Action::Array(_));
        let kernels = self.steps[first as usize..]
            .iter()
            .filter(is_kernel)
            .count();
        let last = self.ops.last_mut().expect("an instruction has a step");
        (last.last, last.kernels) = (true, kernels as u8);
        last.cycles = latency + refill_after(machine, address);
        let row = match (&mut source.profiler, decoded) {
            (Some(profiler), Some(decoded)) => profiler.row(machine, address, Some(decoded)),
            _ => RowId::default(),
        };
        let actions = || self.steps[first as usize..].iter().map(|step| step.action);
        let timing = actions().find_map(|action| match action {
            Action::Scalar(Scalar::StartShift) => Some(Timing::StartsShift),
            Action::Scalar(Scalar::Wait(event)) => Some(Timing::Waits(event)),
            _ => None,
        });
        let bails = actions().eq([Action::Scalar(Scalar::Bail)]);
        self.by_address.insert(address, self.sites.len() as u32);
        self.sites.push(Site {
            ops: first..self.ops.len() as u32,
            latency,
            row,
            timing: timing.unwrap_or(Timing::Fixed),
            bails,
            waits_turn: false,
            meets_split: false,
            heat: 0,
            is_sized: false,
            branches: Branches::default(),
        });
    }

    fn push(&mut self, step: Step, address: u32) {
        let site = self.sites.len() as u32;
        let op = self.ops.push_mut(op_for(&step, self.simd));
        (op.address, op.site) = (address, site);
        self.steps.push(step);
    }
}

#[inline(always)]
fn recent_place(address: u32) -> usize {
    (address / INSTRUCTION_BYTES) as usize % RECENT
}

pub(crate) fn op_for(step: &Step, simd: Simd) -> Op {
    let handler = match step.action {
        Action::Scalar(action) => scalar::handler(action),
        Action::Array(kernel) => (kernels::handler(kernel, simd), chained!(|op| op.handler)),
    };
    Op::new(step, handler)
}
