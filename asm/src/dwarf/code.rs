//! Line tables and call frames: gathered while assembling, and encoded once offsets are final.

use super::unit::{CompilationUnit, line_program};
use super::writer::{Addresses, ENCODING, Writer, section_label};
use crate::assemble::{Assembler, Spot};
use crate::{FrameRule, Label, Statement};
use connex_ir::Location;
use connex_isa::Machine;
use gimli::SectionId;
use gimli::write::{self, CallFrameInstruction as Cfi};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

#[derive(Default)]
pub(crate) struct CodeDebug {
    files: BTreeMap<u16, String>,
    /// The numbers given to assembly files, in input without locations.
    numbers: FxHashMap<String, u16>,
    /// Whether the input states its own locations.
    located: bool,
    pub location: Location,
    prologue_ends: bool,
    rows: Vec<Row>,
    frames: Vec<Frame>,
}

#[derive(Clone, Copy)]
struct Row {
    spot: Spot,
    location: Location,
    prologue_end: bool,
}

struct Frame {
    start: Spot,
    end: Option<Spot>,
    rules: Vec<(Spot, FrameRule)>,
}

impl CodeDebug {
    pub fn name_file(&mut self, number: u16, name: &str) {
        self.located = true;
        self.files.insert(number, name.into());
    }

    pub fn locate(&mut self, location: Location) {
        self.located = true;
        self.location = location;
    }

    pub fn end_prologue(&mut self) {
        self.prologue_ends = true;
    }

    /// `file:line: `, to start a message with.
    pub fn place(&self, Location { file, line, .. }: Location) -> String {
        let file = self.files.get(&file).filter(|_| line != 0);
        file.map_or(String::new(), |file| format!("{file}:{line}: "))
    }

    /// An instruction starts at `spot`, perhaps on a `line` of an assembly file.
    pub fn instruction(&mut self, spot: Spot, line: Option<(&str, u32)>) {
        if let Some((path, line)) = line.filter(|_| !self.located) {
            let file = self.numbers.get(path).copied().unwrap_or_else(|| {
                let number = self.files.len() as u16;
                self.files.insert(number, path.into());
                self.numbers.insert(path.into(), number);
                number
            });
            self.location = Location {
                file,
                line,
                column: 0,
            };
        }
        let (location, prologue_end) = (self.location, std::mem::take(&mut self.prologue_ends));
        let repeats = |last: &Row| last.location == location && last.spot.section == spot.section;
        if !self.files.is_empty() && (prologue_end || !self.rows.last().is_some_and(repeats)) {
            self.rows.push(Row {
                spot,
                location,
                prologue_end,
            });
        }
    }

    pub fn frame_rule(&mut self, spot: Spot, rule: FrameRule) -> Result<(), String> {
        match (
            self.frames.last_mut().filter(|frame| frame.end.is_none()),
            rule,
        ) {
            (None, FrameRule::Start) => self.frames.push(Frame {
                start: spot,
                end: None,
                rules: Vec::new(),
            }),
            (None, _) => return Err("this directive needs a `.cfi_startproc` before it".into()),
            (Some(_), FrameRule::Start) => {
                return Err("the previous function has no `.cfi_endproc`".into());
            }
            (Some(frame), _) if frame.start.section != spot.section => {
                return Err("a function's frame directives must all be in one section".into());
            }
            (Some(frame), FrameRule::End) => frame.end = Some(spot),
            (Some(frame), _) => frame.rules.push((spot, rule)),
        }
        Ok(())
    }

    /// The files by number. A number that was skipped takes a name of its own.
    fn file_names(&self) -> Vec<String> {
        let count = self
            .files
            .last_key_value()
            .map_or(0, |(&last, _)| u32::from(last) + 1);
        let name = |number| {
            self.files
                .get(&(number as u16))
                .cloned()
                .unwrap_or_else(|| format!("<file {number}>"))
        };
        (0..count).map(name).collect()
    }
}

fn start_label(section: u32) -> Label {
    Label::Local {
        scope: u32::MAX,
        index: section,
    }
}

impl Assembler<'_> {
    /// Appends `.debug_line`, `.debug_frame` and, if the input has none, a compilation unit.
    pub(crate) fn write_code_debug(&mut self) -> Result<(), String> {
        let mut rows = std::mem::take(&mut self.debug.rows);
        let frames = std::mem::take(&mut self.debug.frames);
        let described = self
            .symbols
            .is_defined(&section_label(SectionId::DebugInfo));
        if rows.is_empty() && frames.is_empty() && !described {
            return Ok(());
        }
        for section in 0..self.drafts.len() as u32 {
            self.symbols.place(
                &start_label(section),
                Spot {
                    section,
                    ..Spot::default()
                },
            )?;
        }
        rows.iter_mut()
            .for_each(|row| row.spot = row.spot.settled(&self.drafts));
        rows.sort_by_key(|row| row.spot.section);
        let mut statements = Vec::new();
        let unusable = |cause| format!("cannot write the debugging information: {cause}");
        if described || !rows.is_empty() {
            let files = self.debug.file_names();
            self.line_table(&rows, &files, &mut statements)
                .map_err(unusable)?;
            if !self
                .drafts
                .iter()
                .any(|draft| draft.section.name == SectionId::DebugInfo.name())
            {
                self.assembly_unit(&rows, &files, &mut statements);
            }
        }
        self.frame_table(&frames, &mut statements)
            .map_err(unusable)?;
        statements
            .iter()
            .try_for_each(|statement| self.statement(statement))
    }

    fn line_table(
        &self,
        rows: &[Row],
        files: &[String],
        out: &mut Vec<Statement>,
    ) -> write::Result<()> {
        let (mut program, files) = line_program(files);
        let mut addresses = Addresses::default();
        for rows in rows.chunk_by(|a, b| a.spot.section == b.spot.section) {
            let section = rows[0].spot.section;
            program.begin_sequence(Some(addresses.of(start_label(section), 0)));
            for Row {
                spot,
                location,
                prologue_end,
            } in rows
            {
                let row = program.row();
                row.address_offset = spot.offset.into();
                row.file = *files.get(usize::from(location.file)).unwrap_or(&files[0]);
                row.line = location.line.into();
                row.column = location.column.into();
                row.prologue_end = *prologue_end;
                program.generate_row();
            }
            program.end_sequence(self.drafts[section as usize].section.size.into());
        }
        let mut writer = write::DebugLine(Writer::default());
        program.write(
            &mut writer,
            ENCODING,
            &mut Default::default(),
            &mut Default::default(),
        )?;
        writer.emit(SectionId::DebugLine, &addresses, out);
        Ok(())
    }

    fn assembly_unit(&self, rows: &[Row], files: &[String], out: &mut Vec<Statement>) {
        let mut unit = CompilationUnit::new(files, gimli::DW_LANG_Mips_Assembler);
        for rows in rows.chunk_by(|a, b| a.spot.section == b.spot.section) {
            let section = rows[0].spot.section;
            let size = self.drafts[section as usize].section.size;
            let begin = unit.addresses.of(start_label(section), 0);
            let end = unit.addresses.of(start_label(section), size);
            unit.ranges.push(write::Range::StartEnd { begin, end });
        }
        unit.emit(out);
    }

    fn frame_table(&self, frames: &[Frame], out: &mut Vec<Statement>) -> write::Result<()> {
        let machine = self.machine;
        let convention = &machine.convention;
        let mut common = write::CommonInformationEntry::new(
            gimli::Encoding {
                version: 4,
                ..ENCODING
            },
            1,
            1,
            number(machine, convention.link),
        );
        common.add_instruction(Cfi::Cfa(number(machine, convention.stack_pointer), 0));
        let mut table = write::FrameTable::default();
        let common = table.add_cie(common);
        let mut addresses = Addresses::default();
        let offset = |spot: Spot| spot.settled(&self.drafts).offset;
        for frame in frames {
            let (start, section) = (offset(frame.start), frame.start.section);
            let end = frame
                .end
                .map_or(self.drafts[section as usize].section.size, offset);
            let mut entry = write::FrameDescriptionEntry::new(
                addresses.of(start_label(section), start),
                end - start,
            );
            for &(spot, rule) in &frame.rules {
                entry.add_instruction(offset(spot) - start, frame_instruction(machine, rule));
            }
            table.add_fde(common, entry);
        }
        let mut writer = write::DebugFrame(Writer::default());
        table.write_debug_frame(&mut writer)?;
        writer.emit(SectionId::DebugFrame, &addresses, out);
        Ok(())
    }
}

pub(super) fn number(machine: &Machine, register: connex_isa::Register) -> gimli::Register {
    gimli::Register(machine[register].dwarf)
}

fn frame_instruction(machine: &Machine, rule: FrameRule) -> Cfi {
    match rule {
        FrameRule::Address(register, offset) => Cfi::Cfa(number(machine, register), offset),
        FrameRule::Saved(register, offset) => Cfi::Offset(number(machine, register), offset),
        FrameRule::Lowered(register, amount) => {
            let mut value = write::Expression::new();
            value.op_breg(number(machine, register), amount.into());
            Cfi::ValExpression(number(machine, register), value)
        }
        FrameRule::Restored(register) => Cfi::Restore(number(machine, register)),
        FrameRule::Remember => Cfi::RememberState,
        FrameRule::Recall => Cfi::RestoreState,
        FrameRule::Start | FrameRule::End => unreachable!("these open and close a frame"),
    }
}
