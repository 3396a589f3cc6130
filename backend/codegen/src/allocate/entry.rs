//! Decides what the registers hold at the start of a block.

use connex_ir::{Block, Loop};
use connex_isa::Register;

use super::Allocator;
use super::needs::{BEYOND_LOOP, DEAD};
use super::registers::{Bits, Held, bit};
use crate::code::Reg;

/// A value is worth loading on the way into a join if it is used within this many instructions.
const SOON: u32 = 24;

/// A value that is live into a block.
#[derive(Clone, Copy)]
struct Candidate {
    value: Reg,
    distance: u32,
    is_param: bool,
    /// Where it, or its argument, is at the end of the likeliest predecessor.
    arrives: Option<Held>,
    /// How often it is used in the loop that the block heads.
    weight: f32,
}

impl Allocator<'_> {
    pub(super) fn enter(&mut self, block: Block) {
        let flow = self.job.flow;
        (self.block, self.position) = (block, 0);
        self.registers.clear();
        let walked = flow
            .cfg
            .predecessors(block)
            .iter()
            .copied()
            .filter(|&before| self.exits[before].is_some());
        let Some(main) = walked.max_by(|&a, &b| flow.frequency[a].total_cmp(&flow.frequency[b]))
        else {
            return;
        };
        let candidates = self.candidates(main);
        let around = flow.loops.of(block);
        let held_by = |header: Block, this: &Self| {
            this.entries[header]
                .iter()
                .fold(0, |bits, held| bits | bit(held.register))
        };
        match around.filter(|&id| flow.loops[id].header == block) {
            Some(id) => self.enter_loop(id, main, candidates),
            None => {
                self.promised = around.map_or(0, |id| held_by(flow.loops[id].header, self));
                self.enter_join(candidates);
            }
        }
        for &(value, distance) in
            &self.needs.blocks[block].incoming[..self.code.blocks[block].params.len()]
        {
            match self.registers.of(value) {
                Some(register) => self.note_definition(value, register),
                None => self.spilled[value] = distance != DEAD,
            }
        }
        self.entries[block] = self.registers.snapshot();
        if around.is_some_and(|id| flow.loops[id].header == block) {
            self.promised = self.registers.occupied;
            self.entries[block]
                .iter()
                .for_each(|held| self.wish[held.value] = Some(held.register));
        }
    }

    fn candidates(&mut self, main: Block) -> Vec<Candidate> {
        let arguments = &self.code.blocks[main].arguments;
        self.exits[main]
            .iter()
            .flatten()
            .for_each(|&held| self.registers.hold(held));
        let live = self.needs.blocks[self.block]
            .incoming
            .iter()
            .enumerate()
            .filter(|(_, (_, distance))| *distance != DEAD);
        let candidates = live.map(|(position, &(value, distance))| {
            let register = self
                .registers
                .of(arguments.get(position).copied().unwrap_or(value));
            let arrives = register.map(|register| self.registers.at(register));
            Candidate {
                value,
                distance,
                is_param: position < arguments.len(),
                arrives,
                weight: 0.0,
            }
        });
        let candidates = candidates.collect();
        self.registers.clear();
        candidates
    }

    /// Where a value is at the end of each predecessor that has been walked, and how often that runs.
    fn arrivals(&self, value: Reg) -> impl Iterator<Item = (Option<Held>, f32)> {
        let flow = self.job.flow;
        flow.cfg
            .predecessors(self.block)
            .iter()
            .filter_map(move |&before| {
                let held = self.exits[before]
                    .as_ref()?
                    .iter()
                    .find(|held| held.value == value);
                Some((held.copied(), flow.frequency[before]))
            })
    }

    fn precedes_calls(&self, candidate: Candidate) -> bool {
        candidate.distance
            <= self.needs.blocks[self.block].to_call[self.code.mode(candidate.value) as usize]
    }

    fn keep(&mut self, candidate: Candidate, register: Register) {
        let is_dirty = |(held, _): (Option<Held>, f32)| held.is_some_and(|held| held.dirty);
        let dirty = candidate.is_param || self.arrivals(candidate.value).any(is_dirty);
        self.untouched &= !bit(register);
        self.registers.hold(Held {
            value: candidate.value,
            register,
            dirty,
        });
    }

    /// Notes that the values which got no register are at home from here.
    fn leave_at_home(&mut self, candidates: &[Candidate]) {
        for candidate in candidates
            .iter()
            .filter(|it| self.registers.of(it.value).is_none())
        {
            self.spilled[candidate.value] = !self.recipes.has(candidate.value);
        }
    }

    /// Follows the likeliest predecessor, but leaves at home what others would load for nothing.
    fn enter_join(&mut self, mut candidates: Vec<Candidate>) {
        for &candidate in candidates.iter().filter(|it| !it.is_param) {
            let Some(held) = candidate.arrives else {
                continue;
            };
            let missing: f32 = self
                .arrivals(candidate.value)
                .filter(|(held, _)| held.is_none())
                .map(|(_, share)| share)
                .sum();
            let lasts = self.precedes_calls(candidate)
                || self.job.target.callee_saved.contains(held.register);
            let is_promised = self.wish[candidate.value] == Some(held.register)
                && self.promised & bit(held.register) != 0;
            let is_soon = candidate.distance < SOON && !self.recipes.has(candidate.value);
            if missing == 0.0
                || lasts && (is_promised || is_soon || missing < self.frequency() / 8.0)
            {
                self.keep(candidate, held.register);
            }
        }
        candidates.sort_by_key(|candidate| candidate.distance);
        let params = || candidates.iter().copied().filter(|it| it.is_param);
        for candidate in params() {
            let wished = self
                .needs
                .successors(candidate.value)
                .skip(1)
                .find_map(|next| self.wish[next]);
            let wished = wished.filter(|&register| self.promised & bit(register) != 0);
            let mut choices = [wished, candidate.arrives.map(|held| held.register)]
                .into_iter()
                .flatten();
            if let Some(register) =
                choices.find(|&register| self.registers.occupied & bit(register) == 0)
            {
                self.keep(candidate, register);
            }
        }
        for candidate in params() {
            if self.registers.of(candidate.value).is_none() {
                self.find_room(candidate, &candidates);
            }
        }
        self.leave_at_home(&candidates);
    }

    /// Gives a parameter any register, at the expense of a value that is needed later if it must be.
    fn find_room(&mut self, candidate: Candidate, others: &[Candidate]) {
        let bank = self.bank(candidate.value);
        if bank & !self.registers.occupied == 0 {
            let is_later = |other: &&Candidate| {
                other.distance > candidate.distance
                    && self
                        .registers
                        .of(other.value)
                        .is_some_and(|it| bank & bit(it) != 0)
            };
            others
                .iter()
                .rfind(is_later)
                .inspect(|other| self.registers.release(other.value));
        }
        if let Some(register) = self.pick(candidate.value, bank & !self.registers.occupied) {
            self.keep(candidate, register);
        }
    }

    /// Keeps in registers what the loop uses most, and leaves it room for its own values.
    fn enter_loop(&mut self, id: Loop, main: Block, mut candidates: Vec<Candidate>) {
        let (flow, entries) = (self.job.flow, self.job.flow.frequency[main]);
        let blocks = &flow.loops[id].blocks;
        for candidate in &mut candidates {
            // A parameter at home is stored as well as loaded, and a short recipe beats a load.
            let is_cheap = self.recipes.length(candidate.value) == 1;
            let factor = if candidate.is_param {
                3.0
            } else if is_cheap {
                0.9
            } else {
                1.0
            };
            candidate.weight = factor * self.weights[id][&candidate.value];
        }
        candidates.sort_by(|a, b| {
            b.weight
                .total_cmp(&a.weight)
                .then(a.distance.cmp(&b.distance))
        });
        for (mode, bank) in self.banks.into_iter().enumerate() {
            let hot = blocks
                .iter()
                .filter(|&&block| flow.frequency[block] > self.frequency() / 8.0);
            let pressure = hot
                .map(|&block| self.needs.blocks[block].pressure[mode])
                .max()
                .unwrap_or(0);
            let mut chosen: Vec<Candidate> = candidates
                .iter()
                .copied()
                .filter(|it| self.bank(it.value) == bank)
                .collect();
            let excess = pressure.saturating_sub(bank.count_ones()) as usize;
            let used = chosen.iter().filter(|it| it.weight > entries).count();
            let mut room = chosen.len().saturating_sub(excess);
            if room < used && flow.loops[id].children.is_empty() {
                // What stays at home needs a register to pass through.
                room = room
                    .saturating_sub(1)
                    .max(used.min(bank.count_ones() as usize / 2));
            }
            let mut rank = 0;
            chosen.retain(|it| {
                rank += 1;
                rank <= room || it.is_param && it.distance < SOON
            });
            chosen.retain(|it| {
                it.arrives.is_some()
                    || it.weight > entries
                    || it.is_param && it.distance < BEYOND_LOOP
            });
            let calls = blocks
                .iter()
                .map(|&block| self.needs.blocks[block].calls[mode] as f32 * flow.frequency[block])
                .sum();
            self.seat(bank, &chosen, calls, entries);
        }
        self.leave_at_home(&candidates);
    }

    /// Gives registers to the values chosen for a loop in which so many calls run.
    fn seat(&mut self, bank: Bits, chosen: &[Candidate], calls: f32, entries: f32) {
        let saved = bank & self.job.target.callee_saved.0;
        let crossings = |it: &Candidate| match it.is_param {
            true => self
                .needs
                .successors(it.value)
                .take(4)
                .map(|next| self.needs.values[next].crossings)
                .sum::<f32>()
                .min(calls),
            false => calls,
        };
        let mut seats: Vec<(Candidate, Bits)> = Vec::new();
        let (mut lasting, mut paid) = (saved.count_ones(), (saved & !self.untouched).count_ones());
        for &candidate in chosen {
            let crossings = crossings(&candidate);
            let is_saved = candidate
                .arrives
                .is_some_and(|held| saved & bit(held.register) != 0);
            let gain = crossings.min(candidate.weight) - if is_saved { 0.0 } else { entries };
            if lasting > 0
                && (gain > if paid > 0 { 0.0 } else { self.saving_cost() }
                    || is_saved && crossings > 0.0)
            {
                (lasting, paid) = (lasting - 1, paid.saturating_sub(1));
                seats.push((candidate, saved));
            } else if crossings < candidate.weight.max(entries / 2.0)
                || candidate.is_param && self.precedes_calls(candidate)
            {
                seats.push((candidate, bank));
            }
        }
        self.take_seats(&seats, [saved, bank]);
    }

    /// Each candidate comes with the registers that it may have, which are one of `groups`. Those
    /// of the first group choose first, and within a group those that can stay put.
    fn take_seats(&mut self, seats: &[(Candidate, Bits)], groups: [Bits; 2]) {
        self.promised = 0;
        for group in groups {
            for is_param in [false, true] {
                for &(candidate, _) in seats
                    .iter()
                    .filter(|&&(it, among)| among == group && it.is_param == is_param)
                {
                    let stays = candidate
                        .arrives
                        .filter(|held| group & !self.registers.occupied & bit(held.register) != 0);
                    if let Some(held) =
                        stays.filter(|_| self.registers.of(candidate.value).is_none())
                    {
                        self.keep(candidate, held.register);
                    }
                }
            }
            for &(candidate, _) in seats.iter().filter(|&&(_, among)| among == group) {
                if self.registers.of(candidate.value).is_none()
                    && let Some(register) =
                        self.pick(candidate.value, group & !self.registers.occupied)
                {
                    self.keep(candidate, register);
                }
            }
        }
    }
}
