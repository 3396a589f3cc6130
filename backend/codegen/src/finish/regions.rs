//! Opens and closes `where` regions around masked instructions.
//!
//! A rider takes effect after the instruction that carries it, and sees the flags from before it.
//! Each change of mask rides on an instruction between the last that needs the old mask and the
//! first that needs the new. If none there can carry it, a neighbour is moved in, or failing that
//! one that does nothing is added. The allocator's copies and spills need every cell, so regions
//! close around them.

use std::collections::VecDeque;

use connex_isa::{Register, RiderId};

use crate::code::{Cells, Code, Guard, Inst, Probes, Reg, Role};
use crate::target::Target;
use crate::target::sketch::{Sketch, Writer};
use crate::target::traits::{SHIFT_REGISTER, States, state_bit};
use crate::{Error, Job};

/// How far away a carrier is looked for.
const WINDOW: usize = 24;

pub fn open_regions(code: &mut Code, job: &Job) -> Result<(), Error> {
    for data in code
        .blocks
        .values_mut()
        .filter(|data| data.insts.iter().any(|inst| inst.guard().is_some()))
    {
        let coming = std::mem::take(&mut data.insts).into();
        let mut regions = Regions {
            target: job.target,
            probes: &mut code.probes,
            done: Vec::new(),
            coming,
            open: None,
            free_from: 0,
        };
        while !regions.coming.is_empty() {
            regions.advance()?;
        }
        data.insts = regions.done;
    }
    if cfg!(debug_assertions)
        && let Some(inst) = super::check::misplaced(code, job)
    {
        unreachable!("{inst:?} would run with the wrong mask or state");
    }
    Ok(())
}

struct Regions<'a> {
    target: &'a Target<'a>,
    probes: &'a mut Probes,
    done: Vec<Inst>,
    coming: VecDeque<Inst>,
    open: Option<Guard>,
    /// The first instruction after which the mask may change.
    free_from: usize,
}

impl Regions<'_> {
    fn advance(&mut self) -> Result<(), Error> {
        let inst = &self.coming[0];
        let wanted = match (inst.cells, self.open) {
            _ if self.coming.len() == 1 => Some(None),
            _ if !self.target.traits(inst).on_array => None,
            (Cells::AtLeast(guard), open) if open.is_none_or(|open| open == guard) => None,
            (Cells::AtLeast(guard), Some(open)) if self.inverts(open, guard) => Some(Some(guard)),
            _ => Some(inst.guard()),
        };
        if let Some(wanted) = wanted {
            self.change_to(wanted)?;
            self.free_from = self.done.len();
        }
        self.done.extend(self.coming.pop_front());
        Ok(())
    }

    /// Whether one rider goes from one mask to the other.
    fn inverts(&self, open: Guard, wanted: Guard) -> bool {
        open.inverted() == wanted && self.target.masks.invert.is_some()
    }

    fn change_to(&mut self, wanted: Option<Guard>) -> Result<(), Error> {
        let masks = &self.target.masks;
        let before = std::mem::replace(&mut self.open, wanted);
        if before == wanted {
            return Ok(());
        }
        let inverts = before
            .zip(wanted)
            .is_some_and(|(open, wanted)| self.inverts(open, wanted));
        if before.is_some() && !inverts {
            self.ride(masks.leave, None)?;
        }
        let Some(guard) = wanted else { return Ok(()) };
        let needs_others =
            |inst: &Inst| matches!(inst.cells, Cells::AtLeast(other) if other != guard);
        let is_setter = |inst: &Inst| inst.token_made() == Some(guard.token);
        let mut free = self.done[self.free_from..].iter();
        if let Some(place) = free.rposition(|inst| needs_others(inst) || is_setter(inst)) {
            self.free_from += place + usize::from(is_setter(&self.done[self.free_from + place]));
        }
        match inverts {
            true => self.ride(masks.invert, None),
            false => self.ride(masks.enter(guard.flag, guard.set), Some(guard)),
        }
    }

    /// Places a rider. One that is `opening` a region may ride on an array instruction.
    fn ride(&mut self, rider: Option<RiderId>, opening: Option<Guard>) -> Result<(), Error> {
        let carrier = self.done[self.free_from..]
            .iter()
            .position(|inst| self.target.takes_rider(inst));
        if carrier.is_none() && !self.take_earlier(opening) && !self.take_later(opening) {
            self.add_carrier()?;
        }
        let place = carrier.map_or(self.done.len() - 1, |place| self.free_from + place);
        self.done[place].rider = rider;
        self.done[place].probe = opening.and_then(|guard| self.probes.take(guard));
        self.free_from = place + 1;
        Ok(())
    }

    fn can_carry(&self, inst: &Inst, opening: Option<Guard>) -> bool {
        let traits = self.target.traits(inst);
        let in_all_cells = !traits.on_array || opening.is_some() && inst.guard().is_none();
        let is_simple = traits.reads == 0 && (traits.computes || traits.stores.is_some());
        self.target.takes_rider(inst) && inst.role == Role::Plain && is_simple && in_all_cells
    }

    /// Whether two instructions may change places, as far as registers, memory and timing go.
    fn commute(&self, one: &Inst, other: &Inst) -> bool {
        let disturbs = |writer: &Inst, reader: &Inst| {
            let (writes, reads) = (self.target.traits(writer), self.target.traits(reader));
            let is_barrier =
                !writes.computes && writes.stores.is_none() || writes.reads & SHIFT_REGISTER != 0;
            is_barrier
                || writer.role != Role::Plain
                || writes.stores.is_some() && [reads.loads, reads.stores].contains(&writes.stores)
                || writer
                    .defs()
                    .any(|reg| reader.uses().chain(reader.defs()).any(|other| other == reg))
        };
        !disturbs(one, other) && !disturbs(other, one)
    }

    /// How many of the coming instructions run in the region that is being opened.
    fn run_length(&self, opening: Option<Guard>) -> usize {
        let is_inside = |inst: &&Inst| match inst.cells {
            Cells::All => !self.target.traits(inst).on_array,
            Cells::Only(guard) | Cells::AtLeast(guard) => Some(guard) == opening,
        };
        self.coming.iter().take_while(is_inside).count()
    }

    /// The states that a coming instruction reads, given that the first `run` have their mask.
    fn reads(&self, position: usize, run: usize) -> States {
        let inst = &self.coming[position];
        let flag = inst
            .guard()
            .filter(|_| position >= run)
            .map_or(0, |guard| state_bit(guard.flag));
        self.target.traits(inst).reads | flag
    }

    fn take_earlier(&mut self, opening: Option<Guard>) -> bool {
        let run = self.run_length(opening);
        let horizon = self.coming.len().min(run + 4 * WINDOW);
        let unknown = if horizon < self.coming.len() {
            States::MAX
        } else {
            0
        };
        let needed = (0..horizon).rev().fold(unknown, |needed, position| {
            needed & !self.target.traits(&self.coming[position]).writes | self.reads(position, run)
        });
        let movable = (self.done.len().saturating_sub(WINDOW)..self.done.len())
            .rev()
            .find(|&place| {
                let inst = &self.done[place];
                let spoils =
                    inst.token_made().is_some() || self.target.traits(inst).writes & needed != 0;
                self.can_carry(inst, opening)
                    && !spoils
                    && self.done[place + 1..]
                        .iter()
                        .all(|later| self.commute(inst, later))
            });
        movable
            .map(|place| self.done[place..].rotate_left(1))
            .is_some()
    }

    fn take_later(&mut self, opening: Option<Guard>) -> bool {
        let run = self.run_length(opening);
        let movable = (1..self.coming.len().min(WINDOW)).find(|&place| {
            let inst = &self.coming[place];
            let writes = self.target.traits(inst).writes;
            let passes = |position: usize| {
                let other = &self.coming[position];
                let spoiled = if inst.token_made().is_some() {
                    self.target.traits(other).writes
                } else {
                    0
                };
                self.commute(inst, other) && writes & (self.reads(position, run) | spoiled) == 0
            };
            self.can_carry(inst, opening) && (0..place).all(passes)
        });
        movable
            .map(|place| self.done.extend(self.coming.remove(place)))
            .is_some()
    }

    fn add_carrier(&mut self) -> Result<(), Error> {
        let (register, location) = (Reg::from(Register(0)), self.coming[0].location);
        Writer {
            target: self.target,
            insts: &mut self.done,
            location,
        }
        .compute(register, Sketch::Reg(register))?;
        match self
            .done
            .last()
            .is_some_and(|inst| self.target.takes_rider(inst))
        {
            true => Ok(()),
            false => Err(Error::new(
                location,
                "the machine has no copy that can carry a change of mask",
            )),
        }
    }
}
