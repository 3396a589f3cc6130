//! What statements put in sections: instructions, data, padding, and the limits on them.

use super::layout::{self, Draft, Gap, GapKind};
use super::{Assembler, Choice, Fixup, Target, emit};
use crate::object::{MAX_ALIGNMENT, MAX_BYTES};
use crate::{Expression, SectionKind, Statement};
use connex_isa::INSTRUCTION_BYTES;

impl Assembler<'_> {
    /// Sections of one name and different kinds stay apart, as they do between files.
    pub(super) fn enter(&mut self, name: &str, kind: SectionKind) {
        let known = self.called(name).find(|&(_, own)| own == kind);
        let index = known.map_or_else(|| self.open(Draft::new(name, kind)), |(index, _)| index);
        self.previous = std::mem::replace(&mut self.current, index);
    }

    /// The sections with this name and their kinds, the newest first.
    fn called(&self, name: &str) -> impl Iterator<Item = (u32, SectionKind)> {
        let indices = self.by_name.get(name).into_iter().flatten().rev();
        indices.map(|&index| (index, self.drafts[index as usize].section.kind))
    }

    /// The kind of a section that is named without flags.
    pub fn kind_called(&self, name: &str) -> SectionKind {
        let earlier = || self.called(name).next().map(|(_, kind)| kind);
        SectionKind::implied_by(name)
            .or_else(earlier)
            .unwrap_or(SectionKind::Data)
    }

    fn open(&mut self, draft: Draft) -> u32 {
        let index = self.drafts.len() as u32;
        let name = draft.section.name.as_str().into();
        self.by_name.entry(name).or_default().push(index);
        self.drafts.push(draft);
        index
    }

    pub(super) fn origin(&mut self, address: u32) {
        let section = &self.draft().section;
        let mut draft = Draft::new(&section.name, section.kind);
        draft.section.address = address;
        self.current = self.open(draft);
    }

    pub(super) fn align(&mut self, bytes: u32, most: u32) -> Result<(), String> {
        let bytes = check_alignment(bytes)?;
        let draft = self.draft();
        draft.section.alignment = draft.section.alignment.max(bytes);
        if !draft.gaps.is_empty() {
            draft
                .gaps
                .push(Gap::new(draft.section.size, GapKind::Align { bytes, most }));
            return self.spend(bytes.min(most));
        }
        let count = layout::padding(
            draft.section.address.wrapping_add(draft.section.size),
            bytes,
            most,
        );
        if draft.section.kind != SectionKind::Code {
            return self.fill(count, 0);
        }
        self.append(&layout::idle_code(self.machine, count))
    }

    pub(super) fn begin_instruction(&mut self) -> Result<(), String> {
        let here = self.here();
        let draft = self.draft();
        let section = &mut draft.section;
        if !section.kind.has_contents() {
            return Err(format!(
                "`{}` can hold only zeros; instructions belong in `.text`",
                section.name
            ));
        }
        let since_gap = section.size.wrapping_sub(
            draft
                .gaps
                .last()
                .map_or(section.address.wrapping_neg(), |gap| gap.at),
        );
        if !since_gap.is_multiple_of(INSTRUCTION_BYTES) {
            return Err("this instruction is misaligned; put `.balign 4` before it".into());
        }
        section.alignment = section.alignment.max(INSTRUCTION_BYTES);
        let line = self.position.filter(|_| self.options.debug);
        self.debug
            .instruction(here, line.map(|at| (self.report.path(at.source), at.line)));
        Ok(())
    }

    fn fixup(&mut self, target: Target, value: &Expression) -> Fixup {
        Fixup {
            target,
            value: self.bind(value),
            position: self.position,
            location: self.debug.location,
        }
    }

    pub(super) fn word(&mut self, instruction: &Statement) -> (u32, Option<Fixup>) {
        match instruction {
            Statement::Instruction(word) => (*word, None),
            Statement::Symbolic(open) => {
                let fixup = self.fixup(Target::Operand(open.id, open.operand), &open.value);
                (open.word, Some(fixup))
            }
            _ => panic!("a choice holds only instructions"),
        }
    }

    pub(super) fn choice(&mut self, alternatives: &[Vec<Statement>]) -> Result<(), String> {
        self.begin_instruction()?;
        let words =
            |sequence: &Vec<Statement>| sequence.iter().map(|each| self.word(each)).collect();
        let alternatives = alternatives.iter().map(words).collect();
        let kind = GapKind::Choice(self.choices.len());
        self.choices.push(Choice {
            alternatives,
            taken: 0,
        });
        let draft = self.draft();
        draft.gaps.push(Gap::new(draft.section.size, kind));
        Ok(())
    }

    pub(super) fn datum(&mut self, size: u8, value: &Expression) -> Result<(), String> {
        if let Expression::Number(number) = *value {
            return self.append(&emit::datum_bytes(number, size)?[..size.into()]);
        }
        if !self.draft().section.kind.has_contents() {
            return Err(self.only_zeros());
        }
        let fixup = self.fixup(Target::Datum(size), value);
        self.fixups.push((self.here(), fixup));
        self.fill(size.into(), 0)
    }

    fn only_zeros(&mut self) -> String {
        format!("`{}` can hold only zeros", self.draft().section.name)
    }

    pub(super) fn append(&mut self, bytes: &[u8]) -> Result<(), String> {
        if self.grow(bytes.len().try_into().unwrap_or(u32::MAX))? {
            self.draft().section.bytes.extend_from_slice(bytes);
        } else if bytes.iter().any(|&byte| byte != 0) {
            return Err(self.only_zeros());
        }
        Ok(())
    }

    pub(super) fn fill(&mut self, count: u32, byte: u8) -> Result<(), String> {
        if self.grow(count)? {
            let section = &mut self.draft().section;
            section.bytes.resize(section.size as usize, byte);
        } else if byte != 0 {
            return Err(self.only_zeros());
        }
        Ok(())
    }

    /// Makes the current section longer, and says whether it has contents to extend.
    fn grow(&mut self, count: u32) -> Result<bool, String> {
        self.spend(count)?;
        let section = &mut self.draft().section;
        section.size += count;
        Ok(section.kind.has_contents())
    }

    fn spend(&mut self, count: u32) -> Result<(), String> {
        if self.total + u64::from(count) > MAX_BYTES.into() {
            self.report.give_up();
            return Err("the code and data of one file may take at most 512 MiB".into());
        }
        self.total += u64::from(count);
        Ok(())
    }
}

pub(super) fn check_alignment(bytes: u32) -> Result<u32, String> {
    match bytes.max(1) {
        bytes if bytes.is_power_of_two() && bytes <= MAX_ALIGNMENT => Ok(bytes),
        _ => Err(format!(
            "an alignment is a power of two up to {MAX_ALIGNMENT} bytes, not {bytes}"
        )),
    }
}
