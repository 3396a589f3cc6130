//! What the steps of a tile pass to each other, which decides where the tile can be used.

use connex_isa::Mode;

use super::Target;
use super::tile::{Late, Outcome, Source, Step};
use super::traits::Traits;
use crate::code::Opcode;

impl Target<'_> {
    pub(super) fn step_traits(&self, step: &Step) -> &Traits {
        match step.opcode {
            Opcode::Machine(id) => self.traits_of(id),
            _ => &Traits::COPY,
        }
    }

    /// A token serves a step that only reads state, and only what the latest setter has left.
    pub(super) fn is_glued(&self, steps: &[Step]) -> bool {
        let mut latest = 0;
        let mut traits = steps.iter().map(|step| self.step_traits(step));
        steps.len() > 1
            && traits.any(|&Traits { reads, writes, .. }| {
                let is_beyond = reads & !latest != 0 || reads != 0 && writes != 0;
                latest = if writes == 0 { latest } else { writes };
                is_beyond
            })
    }

    /// One register can stand for all the temporaries if each is last read where the next is set.
    pub(super) fn late(&self, steps: &[Step], temporaries: &[Mode], outcome: Outcome) -> Late {
        let mut latest = None;
        for step in steps {
            let written = self.step_traits(step).written;
            let named = |is_set: bool| {
                let sources = step.sources.iter().enumerate();
                sources.filter_map(move |(position, source)| match *source {
                    Source::Temporary(number) if is_set == (written >> position & 1 == 1) => {
                        Some(number)
                    }
                    _ => None,
                })
            };
            if step.tied.is_some()
                || named(true).count() > 1
                || named(false).any(|number| Some(number) != latest)
            {
                return Late::Unfit;
            }
            latest = named(true).next().or(latest);
        }
        let loses_result = outcome == Outcome::Result && latest != Some(0);
        let mut traits = steps.iter().map(|step| self.step_traits(step));
        if loses_result || temporaries.iter().any(|&mode| mode != temporaries[0]) {
            Late::Unfit
        } else if traits.any(|it| it.writes != 0 || it.restricted) {
            Late::LastResort
        } else {
            Late::Good
        }
    }
}
