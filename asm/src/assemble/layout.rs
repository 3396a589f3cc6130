//! Gives each gap its size. Choices start at their shortest and only grow, so the passes end.

use super::emit::Resolution;
use super::symbols::Evaluator;
use super::{Assembler, Choice};
use crate::{Section, SectionKind};
use connex_isa::{Argument, Effect, INSTRUCTION_BYTES, Machine, Place};

/// A place in a section that may still have gaps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Spot {
    pub section: u32,
    /// Leaving out the gaps.
    pub offset: u32,
    /// How many gaps come before it.
    pub gaps: u32,
}

impl Spot {
    /// The same place with the gaps counted into its offset.
    pub fn settled(self, drafts: &[Draft]) -> Spot {
        let before = drafts[self.section as usize].gaps[..self.gaps as usize].last();
        Spot {
            offset: self.offset + before.map_or(0, |gap| gap.start + gap.size - gap.at),
            gaps: 0,
            ..self
        }
    }
}

/// A section under construction. Its size and bytes leave out the gaps until they are closed.
pub(crate) struct Draft {
    pub section: Section,
    pub(super) gaps: Vec<Gap>,
}

impl Draft {
    pub fn new(name: &str, kind: SectionKind) -> Self {
        Self {
            section: Section::new(name, kind),
            gaps: Vec::new(),
        }
    }

    pub(super) fn end(&self, section: u32) -> Spot {
        Spot {
            section,
            offset: self.section.size,
            gaps: self.gaps.len() as u32,
        }
    }

    fn size_gaps(&mut self, choices: &[Choice]) {
        let mut grown = 0;
        for gap in &mut self.gaps {
            gap.start = gap.at + grown;
            gap.size = match gap.kind {
                GapKind::Align { bytes, most } => {
                    padding(self.section.address.wrapping_add(gap.start), bytes, most)
                }
                GapKind::Choice(index) => {
                    let choice = &choices[index];
                    choice.alternatives[choice.taken].len() as u32 * INSTRUCTION_BYTES
                }
            };
            grown += gap.size;
        }
    }
}

pub(super) struct Gap {
    /// Its offset without, and with, the gaps before it.
    pub at: u32,
    start: u32,
    size: u32,
    kind: GapKind,
}

impl Gap {
    pub fn new(at: u32, kind: GapKind) -> Self {
        Self {
            at,
            start: at,
            size: 0,
            kind,
        }
    }
}

#[derive(Clone, Copy)]
pub(super) enum GapKind {
    Align {
        bytes: u32,
        most: u32,
    },
    /// An index into the assembler's choices.
    Choice(usize),
}

pub(super) fn padding(address: u32, alignment: u32, most: u32) -> u32 {
    let count = address.wrapping_neg() & (alignment - 1);
    if count <= most { count } else { 0 }
}

/// `count` bytes that end in as many idle instructions as fit.
pub(super) fn idle_code(machine: &Machine, count: u32) -> Vec<u8> {
    let mut bytes = vec![0; (count % INSTRUCTION_BYTES) as usize];
    if count >= INSTRUCTION_BYTES {
        let word = idle_word(machine).unwrap_or(0).to_le_bytes();
        bytes.extend(word.repeat((count / INSTRUCTION_BYTES) as usize));
    }
    bytes
}

/// The description's name for doing nothing: an alias without operands that only sets a register.
fn idle_word(machine: &Machine) -> Option<u32> {
    machine.aliases.iter().find_map(|alias| {
        let ([step], []) = (&alias.steps[..], &alias.syntax.operands[..]) else {
            return None;
        };
        let instruction = &machine[step.instruction];
        let [
            Effect::Set {
                place: Place::Operand(_),
                ..
            },
        ] = instruction.effects[..]
        else {
            return None;
        };
        let values = step.arguments.iter().map(|argument| match argument {
            Argument::Register(register) => Some(register.0.into()),
            Argument::Computed(value) => value.as_constant().map(i64::from),
            _ => None,
        });
        instruction
            .encode(&values.collect::<Option<Vec<_>>>()?, 0)
            .ok()
    })
}

impl Assembler<'_> {
    pub(super) fn evaluator(&self) -> Evaluator<'_> {
        Evaluator {
            machine: self.machine,
            symbols: &self.symbols,
            drafts: &self.drafts,
            is_laid_out: true,
        }
    }

    pub(super) fn lay_out(&mut self) {
        loop {
            self.drafts
                .iter_mut()
                .for_each(|draft| draft.size_gaps(&self.choices));
            let gaps = (0..)
                .zip(&self.drafts)
                .flat_map(|(section, draft)| draft.gaps.iter().map(move |gap| (section, gap)));
            let too_short: Vec<usize> = gaps
                .filter_map(|(section, gap)| match gap.kind {
                    GapKind::Choice(index) => {
                        (!self.fits(&self.choices[index], section, gap.start)).then_some(index)
                    }
                    GapKind::Align { .. } => None,
                })
                .collect();
            if too_short.is_empty() {
                return;
            }
            too_short
                .into_iter()
                .for_each(|index| self.choices[index].taken += 1);
        }
    }

    fn fits(&self, choice: &Choice, section: u32, start: u32) -> bool {
        let offsets = (start..).step_by(INSTRUCTION_BYTES as usize);
        choice.taken + 1 == choice.alternatives.len()
            || choice.alternatives[choice.taken]
                .iter()
                .zip(offsets)
                .all(|((_, fixup), offset)| {
                    fixup.as_ref().is_none_or(|fixup| {
                        let resolution = self.evaluator().resolve(
                            fixup,
                            Spot {
                                section,
                                offset,
                                gaps: 0,
                            },
                        );
                        matches!(resolution, Ok(Resolution::Bits(_)))
                    })
                })
    }

    /// Puts the contents of the gaps into their sections. Earlier spots can still be settled.
    pub(super) fn close_gaps(&mut self) {
        for (index, Draft { section, gaps }) in (0..).zip(&mut self.drafts) {
            if gaps.is_empty() {
                continue;
            }
            let solid = std::mem::take(&mut section.bytes);
            let mut copied = 0;
            for gap in gaps.iter() {
                section
                    .bytes
                    .extend_from_slice(&solid[copied..gap.at as usize]);
                copied = gap.at as usize;
                let GapKind::Choice(choice) = gap.kind else {
                    section.bytes.extend(idle_code(self.machine, gap.size));
                    continue;
                };
                let choice = &mut self.choices[choice];
                for (word, fixup) in std::mem::take(&mut choice.alternatives[choice.taken]) {
                    let spot = Spot {
                        section: index,
                        offset: section.bytes.len() as u32,
                        gaps: 0,
                    };
                    self.fixups.extend(fixup.map(|fixup| (spot, fixup)));
                    section.bytes.extend(word.to_le_bytes());
                }
            }
            section.bytes.extend_from_slice(&solid[copied..]);
            section.size = section.bytes.len() as u32;
        }
    }
}
