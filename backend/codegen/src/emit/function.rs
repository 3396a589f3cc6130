//! Encodes a laid-out function. A jump that may be out of reach is left to the assembler as a choice
//! among longer and longer forms.

use connex_asm::{Expression, FrameRule, Label, Marked, SectionKind, Statement, SymbolKind};
use connex_ir::{Block, Location};
use connex_isa::{Decoded, INSTRUCTION_BYTES, MAX_OPERANDS, Operation};

use super::{define, template};
use crate::code::{Arg, Base, Code, Inst, Known, Opcode};
use crate::debug::Tracker;
use crate::finish::{Item, Stack};
use crate::target::sketch::{Sketch, Writer};
use crate::target::term::Kind;
use crate::{Error, Job};

/// Above the labels of any blocks and tables.
const FIRST_PROBE_LABEL: u32 = 1 << 30;

pub struct Emitter<'a> {
    job: &'a Job<'a>,
    code: &'a Code,
    out: Vec<Statement>,
    /// A bound on the function's size; unknown if it has inline assembly.
    bytes: Option<i64>,
    /// Whether the link register is free for far jumps.
    has_scratch: bool,
    location: Location,
    stack: &'a Stack<'a>,
    /// Whether the rules stated last are those with the frame; `None` after a prologue or epilogue.
    framed: Option<bool>,
    probes: Vec<Marked>,
}

/// The label just past a function's last instruction.
pub fn end_label(job: &Job) -> Label {
    Label::Local {
        scope: job.number,
        index: 2 * job.function.blocks.len() as u32,
    }
}

impl<'a> Emitter<'a> {
    pub fn new(
        job: &'a Job<'a>,
        code: &'a Code,
        stack: &'a Stack<'a>,
        has_scratch: bool,
    ) -> Emitter<'a> {
        Emitter {
            job,
            code,
            out: Vec::new(),
            bytes: None,
            has_scratch,
            location: Location::default(),
            stack,
            framed: Some(false),
            probes: Vec::new(),
        }
    }

    pub fn emit(
        mut self,
        items: &[Item],
        tracker: &mut Tracker,
    ) -> Result<(Vec<Statement>, Vec<Marked>), Error> {
        let job = self.job;
        let fetch = job.fetch_bytes().unwrap_or(INSTRUCTION_BYTES);
        let bytes = |item: &Item| {
            if let Item::Align = item {
                fetch
            } else {
                item.words(job) * INSTRUCTION_BYTES
            }
        };
        let total: u32 = items.iter().map(bytes).sum();
        let is_asm = |item: &Item| {
            matches!(
                item,
                Item::Inst(Inst {
                    opcode: Opcode::Asm(_),
                    ..
                })
            )
        };
        self.bytes = (!items.iter().any(is_asm)).then_some(total.into());
        self.out.reserve(2 * items.len());
        self.open(total.next_power_of_two().clamp(INSTRUCTION_BYTES, fetch));
        for item in items {
            tracker.before(item, &mut self.out);
            match item {
                Item::Label(block) => self.start_block(*block),
                Item::Align => self.out.push(Statement::align(fetch)),
                Item::Inst(inst) => self.marking(inst, |this| this.instruction(inst))?,
                Item::Branch(branch, to) => {
                    self.marking(branch, |this| this.branch(branch, *to))?
                }
                Item::Jump(to, location) => {
                    self.locate(*location);
                    let forms = self.jumps(Base::Block(*to), 0)?;
                    self.choose(forms);
                }
            }
            tracker.after(item, &mut self.out);
        }
        tracker.finish();
        self.close();
        Ok((self.out, self.probes))
    }

    /// Puts labels around an instruction that has a probe.
    fn marking(
        &mut self,
        inst: &Inst,
        write: impl FnOnce(&mut Self) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let Some(probe) = inst.probe.filter(|_| self.job.options.debug) else {
            return write(self);
        };
        let [start, end] = [0, 1].map(|side| Label::Local {
            scope: self.job.number,
            index: FIRST_PROBE_LABEL + 2 * self.probes.len() as u32 + side,
        });
        self.out.push(Statement::Label(start.clone()));
        write(self)?;
        self.out.push(Statement::Label(end.clone()));
        self.probes.push((start, end, probe));
        Ok(())
    }

    fn open(&mut self, align: u32) {
        let job = self.job;
        let symbol = &job.module.symbols[job.function.symbol];
        let section = symbol
            .attributes
            .section
            .clone()
            .unwrap_or_else(|| format!(".text.{}", symbol.name));
        self.out
            .push(Statement::Section(section.into(), SectionKind::Code));
        self.out.push(Statement::align(
            symbol.attributes.align.unwrap_or(0).max(align),
        ));
        self.out.extend(define(
            &job.labels[job.function.symbol],
            symbol.linkage,
            SymbolKind::Function,
        ));
        self.out.extend(
            job.options
                .debug
                .then_some(Statement::Frame(FrameRule::Start)),
        );
        self.locate(job.function.location);
    }

    fn start_block(&mut self, block: Block) {
        self.out
            .push(Statement::Label(self.label(Base::Block(block))));
        let framed = self.stack.starts_framed(block);
        if self.job.options.debug
            && self.stack.bytes[0] > 0
            && self.framed.replace(framed) != Some(framed)
        {
            self.out
                .extend(self.stack.rules(framed).into_iter().map(Statement::Frame));
        }
    }

    fn close(&mut self) {
        let job = self.job;
        if job.options.debug {
            self.out.extend([
                Statement::Label(end_label(job)),
                Statement::Frame(FrameRule::End),
            ]);
        }
        self.out.push(Statement::size_to_here(
            job.labels[job.function.symbol].clone(),
        ));
        let mut switches = job
            .flow
            .order
            .iter()
            .filter(|&&block| !self.code.blocks[block].table.is_empty())
            .peekable();
        if switches.peek().is_some() {
            self.out.extend([
                Statement::section(&format!(".rodata.{}", job.module.name(job.function.symbol))),
                Statement::align(4),
            ]);
        }
        for &block in switches {
            self.out
                .push(Statement::Label(self.label(Base::Table(block))));
            for &to in &self.code.blocks[block].table {
                self.out.push(Statement::word(self.label(Base::Block(to))));
            }
        }
    }

    fn label(&self, base: Base) -> Label {
        let local = |index| Label::Local {
            scope: self.job.number,
            index,
        };
        match base {
            Base::Symbol(symbol) | Base::Line(symbol) => self.job.labels[symbol].clone(),
            Base::Runtime(name) => Label::named(&self.job.target.runtime[usize::from(name)]),
            Base::Block(block) => local(block.0),
            Base::Table(block) => local(self.code.blocks.len() as u32 + block.0),
            Base::Here => Label::named("."),
        }
    }

    fn locate(&mut self, location: Location) {
        if self.job.options.debug && location.line != 0 && location != self.location {
            self.location = location;
            self.out.push(Statement::Location(location));
        }
    }

    fn instruction(&mut self, inst: &Inst) -> Result<(), Error> {
        let statement = match inst.opcode {
            Opcode::Note(_) if !self.job.options.debug => return Ok(()),
            Opcode::Note(note) => {
                let note = self.code.notes[note as usize].clone();
                self.framed = self.framed.filter(|_| !matches!(note, Statement::Frame(_)));
                self.out.push(note);
                return Ok(());
            }
            Opcode::Asm(asm) => {
                let unique = format!("{}{:06}", self.job.number, self.out.len());
                let operand =
                    |number: usize| inst.args.get(number).map(|&arg| self.operand_text(arg));
                let text = template::expand(&self.job.module.asms[asm].template, &unique, operand);
                Statement::Text(
                    text.map_err(|message| Error::new(inst.location, message))?
                        .into(),
                )
            }
            _ => self.encode(inst)?,
        };
        self.locate(inst.location);
        self.out.push(statement);
        Ok(())
    }

    fn operand_text(&self, arg: Arg) -> String {
        match arg {
            Arg::Use(reg, _) | Arg::Def(reg, _) => self.job.target.machine.registers
                [reg.0 as usize]
                .name
                .clone(),
            Arg::Number(number) => number.to_string(),
            Arg::Address(base, 0, _) => self.label(base).to_string(),
            Arg::Address(base, offset, _) => format!("{}{offset:+}", self.label(base)),
        }
    }

    fn encode(&self, inst: &Inst) -> Result<Statement, Error> {
        let machine = self.job.target.machine;
        let Opcode::Machine(id) = inst.opcode else {
            unreachable!("{:?} is left in finished code", inst.opcode)
        };
        let (mut operands, mut open) = ([0; MAX_OPERANDS], None);
        for (position, &arg) in inst.args[..machine[id].operands().len()].iter().enumerate() {
            match arg {
                Arg::Use(reg, _) | Arg::Def(reg, _) => operands[position] = reg.0.into(),
                Arg::Number(number) => operands[position] = number.into(),
                Arg::Address(base, offset, part) => {
                    let address = Expression::Address(self.label(base), offset.into());
                    let value = match part {
                        Some(relocation) => Expression::Modified(relocation, Box::new(address)),
                        None => address,
                    };
                    open = Some((position as u8, value));
                }
            }
        }
        let rider = inst.rider.map(|id| {
            let code = |position: usize| {
                machine[id]
                    .operands()
                    .get(position)
                    .map_or(0, |it| it.first_value())
            };
            Operation {
                id,
                operands: std::array::from_fn(code),
            }
        });
        let decoded = Decoded {
            main: Operation { id, operands },
            rider,
        };
        let statement = match open {
            Some((position, value)) => Statement::symbolic(machine, &decoded, position, value),
            None => Statement::instruction(machine, &decoded),
        };
        statement.map_err(|error| {
            Error::new(
                inst.location,
                format!(
                    "`{}` cannot be encoded: {error}",
                    machine[id].syntax.mnemonic
                ),
            )
        })
    }

    fn reaches(&self, inst: &Inst) -> bool {
        // Choices may make the function longer than it seems.
        self.bytes.is_some_and(|bytes| {
            !self.has_scratch && 2 * bytes < self.job.target.reach(inst.opcode)
        })
    }

    /// The ways to jump to a place that may be needed, shortest first.
    fn jumps(&self, base: Base, offset: i32) -> Result<Vec<Vec<Statement>>, Error> {
        let label = Sketch::Known(Known::Address(base, offset));
        let link = self.job.convention().link.into();
        let (mut near, mut far) = (Vec::new(), Vec::new());
        let writer = |insts| Writer {
            target: self.job.target,
            insts,
            location: self.location,
        };
        writer(&mut near).transfer(Kind::Jump, label, link)?;
        if self.has_scratch {
            let mut writer = writer(&mut far);
            writer.compute(link, label)?;
            writer.transfer(Kind::Jump, Sketch::Reg(link), link)?;
        }
        let forms = [near, far].into_iter().filter(|insts| !insts.is_empty());
        forms
            .map(|insts| insts.iter().map(|inst| self.encode(inst)).collect())
            .collect()
    }

    fn branch(&mut self, branch: &Inst, to: Block) -> Result<(), Error> {
        self.locate(branch.location);
        let near = self.encode(branch)?;
        if self.reaches(branch) {
            self.out.push(near);
            return Ok(());
        }
        let mut forms = vec![vec![near]];
        for jump in self.jumps(Base::Block(to), 0)? {
            forms.push([self.skip_unless(branch, jump.len())?, jump].concat());
        }
        self.choose(forms);
        Ok(())
    }

    /// Code that skips so many instructions after it, unless the condition of a branch holds.
    fn skip_unless(&self, branch: &Inst, count: usize) -> Result<Vec<Statement>, Error> {
        let target = self.job.target;
        let past = |count: usize| (count as i32 + 1) * INSTRUCTION_BYTES as i32;
        let (mut first, mut rest) = match target.inverted(branch) {
            Some(inverse) => (inverse, Vec::new()),
            None => (
                branch.clone(),
                self.jumps(Base::Here, past(count))?.swap_remove(0),
            ),
        };
        let skipped = if rest.is_empty() { count } else { rest.len() };
        target.set_label(&mut first, Base::Here, past(skipped));
        rest.insert(0, self.encode(&first)?);
        Ok(rest)
    }

    fn choose(&mut self, mut forms: Vec<Vec<Statement>>) {
        match &mut forms[..] {
            [only] => self.out.append(only),
            _ => self.out.push(Statement::Choice(forms)),
        }
    }
}
