//! Opens and closes `where` regions around masked instructions.
//!
//! A rider takes effect after the instruction that carries it, and sees the flags from before it.
//! Each change of mask rides on an instruction between the last that needs the old mask and the
//! first that needs the new; if none there can carry it, one that does nothing is added. The
//! allocator's copies and spills need every cell, so regions close around them.

use connex_isa::{Register, RiderId};

use crate::code::{Cells, Code, Guard, Inst, Opcode, Reg};
use crate::target::Target;
use crate::target::sketch::{Sketch, Writer};
use crate::{Error, Job};

pub fn open_regions(code: &mut Code, job: &Job) -> Result<(), Error> {
    for data in code
        .blocks
        .values_mut()
        .filter(|data| data.insts.iter().any(|inst| inst.guard().is_some()))
    {
        let insts = std::mem::take(&mut data.insts);
        let mut regions = Regions {
            target: job.target,
            done: Vec::with_capacity(insts.len()),
            open: None,
            free_from: 0,
        };
        let count = insts.len();
        for (position, inst) in insts.into_iter().enumerate() {
            regions.instruction(inst, position + 1 == count)?;
        }
        data.insts = regions.done;
    }
    Ok(())
}

struct Regions<'a> {
    target: &'a Target<'a>,
    done: Vec<Inst>,
    open: Option<Guard>,
    /// The first instruction after which the mask may change.
    free_from: usize,
}

impl Regions<'_> {
    fn instruction(&mut self, inst: Inst, is_last: bool) -> Result<(), Error> {
        if is_last || self.target.traits(&inst).on_array {
            let indifferent = matches!(inst.cells, Cells::AtLeast(guard) if self.open.is_none_or(|open| open == guard));
            if !indifferent {
                self.change_to(inst.guard(), &inst)?;
                self.free_from = self.done.len();
            }
        }
        self.done.push(inst);
        Ok(())
    }

    fn change_to(&mut self, wanted: Option<Guard>, next: &Inst) -> Result<(), Error> {
        let masks = &self.target.masks;
        let before = std::mem::replace(&mut self.open, wanted);
        if before == wanted {
            return Ok(());
        }
        if before.is_some() && before.map(Guard::inverted) == wanted && masks.invert.is_some() {
            return self.ride(masks.invert, next);
        }
        if before.is_some() {
            self.ride(masks.leave, next)?;
        }
        let Some(guard) = wanted else { return Ok(()) };
        let needs_all = |inst: &Inst| matches!(inst.cells, Cells::AtLeast(other) if other != guard);
        let is_setter = |inst: &Inst| inst.token_made() == Some(guard.token);
        if let Some(place) = self.done[self.free_from..]
            .iter()
            .rposition(|inst| needs_all(inst) || is_setter(inst))
        {
            self.free_from += place + usize::from(is_setter(&self.done[self.free_from + place]));
        }
        self.ride(masks.enter(guard.flag, guard.set), next)
    }

    fn ride(&mut self, rider: Option<RiderId>, next: &Inst) -> Result<(), Error> {
        let carrier = self.done[self.free_from..]
            .iter()
            .position(|inst| self.target.takes_rider(inst));
        let place = match carrier {
            Some(place) => self.free_from + place,
            None => self.add_carrier(next)?,
        };
        self.done[place].rider = rider;
        self.free_from = place + 1;
        Ok(())
    }

    fn add_carrier(&mut self, next: &Inst) -> Result<usize, Error> {
        let register = Reg::from(Register(0));
        Writer {
            target: self.target,
            insts: &mut self.done,
            location: next.location,
        }
        .compute(register, Sketch::Reg(register))?;
        match self.done.last() {
            Some(
                inst @ Inst {
                    opcode: Opcode::Machine(_),
                    ..
                },
            ) if self.target.takes_rider(inst) => Ok(self.done.len() - 1),
            _ => Err(Error::new(
                next.location,
                "the machine has no copy that can carry a change of mask",
            )),
        }
    }
}
