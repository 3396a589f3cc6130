//! Gives the spilled values slots, and decides where each is stored.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use connex_ir::Location;
use connex_isa::{Mode, Register};
use rustc_hash::{FxHashMap, FxHashSet};

use super::needs::DEAD;
use super::{Allocator, Spills};
use crate::code::{Arg, Inst, Insts, Opcode, Reg};

/// Stand-ins for the slots that a parallel move may need for itself.
pub const CYCLE: i32 = -1;
pub const BORROWED: i32 = -2;

#[derive(Default)]
pub struct Slots {
    numbers: FxHashMap<Reg, i32>,
    /// The slots that stand-ins have become.
    extra: FxHashMap<(i32, Mode), i32>,
    pub counts: Spills,
}

/// A store of a value to its own slot, whose number is filled in later.
pub fn spill(value: Reg, register: Register, location: Location) -> Inst {
    Inst {
        value: Some(value),
        ..Inst::new(
            Opcode::Spill,
            &[Arg::Number(0), Arg::read(register)],
            location,
        )
    }
}

impl Slots {
    pub fn of(&self, value: Reg) -> Option<i32> {
        self.numbers.get(&value).copied()
    }

    /// The slot for an access that names a value, a slot or a stand-in.
    fn settle(&mut self, number: i32, value: Option<Reg>, mode: Mode) -> i32 {
        let count = &mut self.counts[mode as usize];
        match value {
            Some(value) => self.numbers[&value],
            None if number >= 0 => number,
            None => *self
                .extra
                .entry((number, mode))
                .or_insert_with(|| std::mem::replace(count, *count + 1) as i32),
        }
    }
}

/// Values that will share a slot, and the spans of the walk in which one of them is live, in order.
#[derive(Default)]
struct Group {
    values: Vec<Reg>,
    spans: Vec<Range<u32>>,
}

impl Allocator<'_> {
    pub(super) fn assign_slots(&self) -> Slots {
        let mut slots = Slots::default();
        if !self.spilled.values().any(|&spilled| spilled) {
            return slots;
        }
        let shares = !self.is_reentered();
        let mut groups = self.groups(shares);
        groups.sort_by_key(|group| (group.spans[0].start, group.values[0]));
        // By mode, each slot with the place where it becomes free.
        let mut ends: [BinaryHeap<Reverse<(u32, i32)>>; 2] = Default::default();
        for Group { values, spans } in groups {
            let mode = self.code.mode(values[0]) as usize;
            let reused = ends[mode]
                .peek()
                .filter(|Reverse((end, _))| shares && *end < spans[0].start)
                .is_some()
                .then(|| ends[mode].pop());
            let number = reused
                .flatten()
                .map_or(slots.counts[mode] as i32, |Reverse((_, number))| number);
            slots.counts[mode] = slots.counts[mode].max(number as u32 + 1);
            ends[mode].push(Reverse((spans[spans.len() - 1].end, number)));
            slots
                .numbers
                .extend(values.into_iter().map(|value| (value, number)));
        }
        slots
    }

    /// Whether a call may return again, as `setjmp` does, to values whose lives seemed to be over.
    fn is_reentered(&self) -> bool {
        let (function, symbols) = (self.job.function, &self.job.module.symbols);
        let insts = function.blocks.values().flat_map(|block| &block.insts);
        let mut callees = insts.filter_map(|&inst| function.callee(inst));
        callees.any(|callee| symbols[callee].attributes.returns_twice)
    }

    /// Joins each parameter with its arguments where their lives allow, so that none is copied from
    /// slot to slot, unless nothing `shares` a slot.
    fn groups(&self, shares: bool) -> Vec<Group> {
        let mut groups: FxHashMap<Reg, Group> = self
            .lives()
            .into_iter()
            .map(|(value, spans)| {
                (
                    value,
                    Group {
                        values: vec![value],
                        spans,
                    },
                )
            })
            .collect();
        let mut leaders: FxHashMap<Reg, Reg> = groups.keys().map(|&value| (value, value)).collect();
        let mut jumps = self.job.flow.order.clone();
        jumps.sort_by(|&a, &b| self.job.flow.frequency[b].total_cmp(&self.job.flow.frequency[a]));
        for data in jumps
            .into_iter()
            .map(|block| &self.code.blocks[block])
            .filter(|data| shares && !data.arguments.is_empty())
        {
            for pair in data
                .arguments
                .iter()
                .zip(&self.code.blocks[data.successors[0]].params)
            {
                let (Some(&one), Some(&other)) = (leaders.get(pair.0), leaders.get(pair.1)) else {
                    continue;
                };
                let [small, large] = if groups[&one].spans.len() < groups[&other].spans.len() {
                    [one, other]
                } else {
                    [other, one]
                };
                let spans = &groups[&large].spans;
                let overlaps = |span: &Range<u32>| {
                    spans
                        .get(spans.partition_point(|it| it.end <= span.start))
                        .is_some_and(|it| it.start < span.end)
                };
                if small == large || groups[&small].spans.iter().any(overlaps) {
                    continue;
                }
                let joining = groups.remove(&small).unwrap_or_default();
                let group = groups.entry(large).or_default();
                leaders.extend(joining.values.iter().map(|&value| (value, large)));
                group.values.extend(joining.values);
                for span in joining.spans {
                    group.spans.insert(
                        group.spans.partition_point(|it| it.start < span.start),
                        span,
                    );
                }
            }
        }
        groups.into_values().collect()
    }

    fn lives(&self) -> FxHashMap<Reg, Vec<Range<u32>>> {
        let mut lives: FxHashMap<Reg, Vec<Range<u32>>> = FxHashMap::default();
        let mut start = 0;
        for &block in &self.job.flow.order {
            let insts = &self.code.blocks[block].insts;
            let incoming = &self.needs.blocks[block].incoming;
            let end = start + insts.len() as u32 + 1;
            let mut mark = |value: Reg, place: u32, begins: bool| match self.spilled[value]
                .then(|| lives.entry(value).or_default())
            {
                Some(spans) if begins && spans.last().is_none_or(|span| span.end != place) => {
                    spans.push(place..place + 1)
                }
                Some(spans) => spans
                    .last_mut()
                    .into_iter()
                    .for_each(|span| span.end = span.end.max(place + u32::from(begins))),
                None => {}
            };
            incoming
                .iter()
                .filter(|(_, distance)| *distance != DEAD)
                .for_each(|&(value, _)| mark(value, start, true));
            for (place, inst) in (start + 1..).zip(insts) {
                inst.uses().for_each(|value| mark(value, place, false));
                inst.defs().for_each(|value| mark(value, place, true));
            }
            self.needs.outgoing(self.code, self.job, block, |value, _| {
                mark(value, end, false)
            });
            start = end;
        }
        lives
    }

    /// Stores a value where it is made if that is rarer than its being sent home, and numbers the slots.
    pub(super) fn place_stores(&mut self, slots: &mut Slots, done: &mut Insts) {
        let stored_early = self.choose_early_stores(done);
        let mut early = self.definitions.iter().peekable();
        let is_access = |inst: &Inst| matches!(inst.opcode, Opcode::Spill | Opcode::Reload);
        for &block in &self.job.flow.order {
            let insts = &mut done[block];
            if early.peek().is_none_or(|it| it.block != block) && !insts.iter().any(is_access) {
                continue;
            }
            for (position, inst) in std::mem::take(insts).into_iter().enumerate() {
                while let Some(made) =
                    early.next_if(|it| (it.block, it.position) == (block, position))
                {
                    insts.push(spill(
                        made.value,
                        made.register,
                        insts.last().unwrap_or(&inst).location,
                    ));
                }
                if inst.opcode != Opcode::Spill
                    || inst
                        .value
                        .is_none_or(|value| !stored_early.contains(&value))
                {
                    insts.push(inst);
                }
            }
            for inst in insts.iter_mut().filter(|inst| is_access(inst)) {
                let register = inst
                    .args
                    .iter()
                    .find_map(|arg| arg.reg())
                    .expect("an access has a register");
                if let Arg::Number(number) =
                    &mut inst.args[usize::from(inst.opcode == Opcode::Reload)]
                {
                    *number = slots.settle(*number, inst.value, self.code.mode(register));
                }
            }
        }
    }

    /// Keeps the definitions that run less often than their values are sent home; gives those values.
    fn choose_early_stores(&mut self, done: &Insts) -> FxHashSet<Reg> {
        let frequency = &self.job.flow.frequency;
        let mut costs: FxHashMap<Reg, f32> = FxHashMap::default();
        for (block, insts) in done.iter() {
            let spills = insts.iter().filter(|inst| inst.opcode == Opcode::Spill);
            for value in spills.filter_map(|inst| inst.value) {
                *costs.entry(value).or_default() += frequency[block];
            }
        }
        self.definitions.retain(|it| {
            costs
                .get(&it.value)
                .is_some_and(|&cost| cost > 1.01 * frequency[it.block])
        });
        self.definitions.iter().map(|it| it.value).collect()
    }
}
