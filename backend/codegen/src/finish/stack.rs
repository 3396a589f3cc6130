//! Prologues and epilogues, and the machine's instructions for copies and spills.
//!
//! The link register is the scratch for anything that an offset cannot reach. The prologue and the
//! epilogue use it while its value is saved; for spills it has to be kept from the allocator.

use connex_asm::{FrameRule, Statement, Storage};
use connex_ir::{Block, Function, Table};
use connex_isa::{BinaryOp, INSTRUCTION_BYTES, Mode, Register, RegisterSet};

use super::wrap::framed_blocks;
use crate::allocate::Spills;
use crate::code::{Arg, Base, Code, Inst, Known, Opcode, Reg, Role};
use crate::frame::Frame;
use crate::select::Assignment;
use crate::target::sketch::{Sketch, Way, Writer};
use crate::target::term::Kind;
use crate::target::tile::Outcome;
use crate::target::{VECTOR_STACK_LIMIT, VECTOR_STACK_OVERFLOW};
use crate::{Error, Job};

pub struct Stack<'a> {
    job: &'a Job<'a>,
    frame: &'a Frame,
    spills: Spills,
    /// Each saved register, with its offset from its stack pointer's value at entry.
    saved: Vec<(Register, i32)>,
    /// The argument registers that a variadic function stores below its other arguments.
    variadic: &'a [Register],
    /// By mode, how far the prologue lowers the stack pointer.
    pub bytes: [u32; 2],
    /// How far it does so before it saves registers.
    first_step: u32,
    /// Whether each block runs with the frame, from its start or from a prologue there.
    framed: Table<Block, bool>,
}

impl<'a> Stack<'a> {
    pub fn new(
        code: &Code,
        job: &'a Job<'a>,
        frame: &'a Frame,
        spills: Spills,
        reserved: RegisterSet,
    ) -> Stack<'a> {
        let (machine, convention) = (job.target.machine, job.convention());
        let named = Assignment::of_parameters(job).words;
        let variadic = convention
            .arguments
            .get(named..)
            .filter(|_| job.function.variadic)
            .unwrap_or_default();
        let below =
            [Mode::Scalar, Mode::Vector].map(|mode| frame.bytes(mode, spills[mode as usize]));
        let link = 1 << convention.link.0;
        let mut written =
            (reserved.0 | written_by(code, link)) & (job.target.callee_saved.0 | link);
        let near = job.target.adds_at_once(
            (below[0]
                + 4 * (written.count_ones() + variadic.len() as u32)
                + 2 * job.stack_alignment()) as i32,
        );
        if !near || below[1] > 0 || written & machine.bank(Mode::Vector).0 != 0 {
            written |= link;
        }
        let (mut above, mut saved) = ([4 * variadic.len() as u32, 0], Vec::new());
        for register in RegisterSet(written).iter() {
            let above = &mut above[machine[register].mode as usize];
            *above += 4;
            saved.push((register, -(*above as i32)));
        }
        let aligned = |bytes: u32| bytes.next_multiple_of(job.stack_alignment());
        let bytes = if near {
            aligned(below[0] + above[0])
        } else {
            aligned(below[0]) + aligned(above[0])
        };
        let first_step = if near { bytes } else { aligned(above[0]) };
        let bytes = [bytes, below[1] + above[1]];
        // Any other prologue overwrites registers, or serves all of the function.
        let may_wrap =
            job.optimizing() && near && bytes[1] == 0 && reserved.0 == 0 && variadic.is_empty();
        Stack {
            job,
            frame,
            spills,
            saved,
            variadic,
            bytes,
            first_step,
            framed: framed_blocks(code, job, may_wrap),
        }
    }

    /// Whether some spill or incoming vector cannot be reached without a scratch register.
    pub fn needs_scratch(&self) -> bool {
        let (convention, mut insts) = (self.job.convention(), Vec::new());
        let mut writer = self.writer(&mut insts);
        let last_spill = self.spills[0]
            .checked_sub(1)
            .map(|last| self.frame.spill_offset(Mode::Scalar, last));
        let lines = self.bytes[1] + Assignment::of_parameters(self.job).stack_bytes[1];
        let accesses = [
            last_spill.map(|offset| (convention.link, offset)),
            convention.vector_results.first().map(|&it| (it, lines)),
        ];
        let mut is_far = |(value, offset): (Register, u32)| {
            writer
                .access_near(
                    Way::Store,
                    value.into(),
                    convention.link.into(),
                    offset as i32,
                )
                .is_err()
        };
        accesses.into_iter().flatten().any(&mut is_far)
    }

    fn writer<'w>(&'w self, insts: &'w mut Vec<Inst>) -> Writer<'w> {
        Writer {
            target: self.job.target,
            insts,
            location: self.job.function.location,
        }
    }

    fn link(&self) -> Reg {
        self.job.convention().link.into()
    }

    fn mode(&self, reg: Reg) -> Mode {
        self.job.target.machine[reg.physical().expect("allocation is over")].mode
    }

    /// Adds the prologue and the epilogues, and replaces pseudo-instructions.
    pub fn build(&self, code: &mut Code) -> Result<(), Error> {
        for &block in &self.job.flow.order {
            self.build_block(code, block)?;
        }
        Ok(())
    }

    fn build_block(&self, code: &mut Code, block: Block) -> Result<(), Error> {
        let old = std::mem::take(&mut code.blocks[block].insts);
        let opens = self.framed[block] && !self.starts_framed(block);
        let closes = old.last().is_some_and(|last| last.role == Role::Leave);
        let ends = usize::from(opens) + usize::from(closes);
        let mut insts = Vec::with_capacity(old.len() + ends * (2 * self.saved.len() + 6));
        let mut writer = self.writer(&mut insts);
        if opens {
            self.prologue(&mut writer, code)?;
        }
        if block == Function::ENTRY {
            self.note(&mut writer, code, Statement::PrologueEnd);
        }
        for inst in old {
            writer.location = inst.location;
            if inst.role == Role::Leave && self.framed[block] {
                self.epilogue(&mut writer, code)?;
            }
            let (start, value, cells) = (writer.insts.len(), inst.value, inst.cells);
            self.lower(&mut writer, inst)?;
            if let Some(last) = writer.insts[start..].last_mut() {
                (last.value, last.cells) = (value, cells);
            }
        }
        code.blocks[block].insts = insts;
        Ok(())
    }

    /// Writes an instruction, or what a pseudo-instruction stands for.
    fn lower(&self, writer: &mut Writer, inst: Inst) -> Result<(), Error> {
        match (inst.opcode, &inst.args[..]) {
            (Opcode::Define, _) => {}
            (Opcode::Copy, &[Arg::Def(to, _), Arg::Use(from, _), ..]) => {
                if to != from {
                    writer.compute(to, Sketch::Reg(from))?;
                }
            }
            (Opcode::Spill, &[Arg::Number(slot), Arg::Use(reg, _)]) => {
                writer.access(Way::Store, reg, self.spill_place(reg, slot), self.link())?;
            }
            (Opcode::Reload, &[Arg::Def(reg, _), Arg::Number(slot)]) => {
                writer.access(Way::Load, reg, self.spill_place(reg, slot), self.link())?;
            }
            (Opcode::Incoming, &[Arg::Def(reg, _), Arg::Number(offset)]) => {
                let mode = self.mode(reg);
                let scratch = if mode == Mode::Scalar {
                    reg
                } else {
                    self.link()
                };
                writer.access(
                    Way::Load,
                    reg,
                    (self.base(mode), self.bytes[mode as usize] as i32 + offset),
                    scratch,
                )?;
            }
            (Opcode::IncomingAddress, &[Arg::Def(reg, _), Arg::Number(offset)]) => {
                writer.offset(
                    reg,
                    self.base(Mode::Scalar),
                    self.bytes[0] as i32 + offset,
                    reg,
                )?;
            }
            _ => writer.insts.push(inst),
        }
        Ok(())
    }

    /// The base and the offset of a slot that a register is spilled to.
    fn spill_place(&self, reg: Reg, slot: i32) -> (Reg, i32) {
        let mode = self.mode(reg);
        (
            self.base(mode),
            self.frame.spill_offset(mode, slot as u32) as i32,
        )
    }

    /// Where a spill slot is, for the debugger.
    pub fn storage(&self, mode: Mode, slot: i32) -> Storage {
        self.storage_at(mode, self.frame.spill_offset(mode, slot as u32) as i32)
    }

    /// Where an offset from the base of a frame is, for the debugger.
    pub fn storage_at(&self, mode: Mode, offset: i32) -> Storage {
        match mode {
            Mode::Scalar => Storage::Frame(offset - self.bytes[0] as i32),
            Mode::Vector => Storage::Based(self.job.frame_base(mode), offset),
        }
    }

    /// Whether the frame is there when a block is entered. Edges into a join come from jumps, and a
    /// jump to a framed block is framed, so all predecessors agree.
    pub fn starts_framed(&self, block: Block) -> bool {
        self.job
            .flow
            .cfg
            .predecessors(block)
            .first()
            .is_some_and(|&before| self.framed[before])
    }

    fn base(&self, mode: Mode) -> Reg {
        self.job.frame_base(mode).into()
    }

    fn note(&self, writer: &mut Writer, code: &mut Code, note: Statement) {
        writer.insts.push(Inst::new(
            Opcode::Note(code.notes.len() as u32),
            &[],
            writer.location,
        ));
        code.notes.push(note);
    }

    fn note_rules(
        &self,
        writer: &mut Writer,
        code: &mut Code,
        rules: impl IntoIterator<Item = FrameRule>,
    ) {
        for rule in rules {
            self.note(writer, code, Statement::Frame(rule));
        }
    }

    fn saved_of(&self, mode: Mode) -> impl Iterator<Item = (Register, i32)> {
        self.saved
            .iter()
            .copied()
            .filter(move |&(register, _)| self.mode(register.into()) == mode)
    }

    /// The rules for finding the caller's registers, with the frame or without.
    pub fn rules(&self, framed: bool) -> Vec<FrameRule> {
        if !framed {
            let lowered = (self.bytes[1] > 0).then(|| self.job.stack_pointer(Mode::Vector));
            let restored = self
                .saved_of(Mode::Scalar)
                .map(|(register, _)| register)
                .chain(lowered)
                .map(FrameRule::Restored);
            return restored
                .chain([FrameRule::Address(self.job.convention().stack_pointer, 0)])
                .collect();
        }
        let mut rules = vec![FrameRule::Address(
            self.job.frame_base(Mode::Scalar),
            self.bytes[0] as i32,
        )];
        rules.extend(
            self.saved_of(Mode::Scalar)
                .map(|(register, offset)| FrameRule::Saved(register, offset)),
        );
        rules.extend((self.bytes[1] > 0).then(|| {
            FrameRule::Lowered(self.job.stack_pointer(Mode::Vector), self.bytes[1] as i32)
        }));
        rules
    }

    fn prologue(&self, writer: &mut Writer, code: &mut Code) -> Result<(), Error> {
        let (pointer, first) = (self.job.convention().stack_pointer, self.first_step as i32);
        let (sp, link) = (Reg::from(pointer), self.link());
        writer.offset(sp, sp, -first, link)?;
        if first != 0 {
            self.note_rules(writer, code, [FrameRule::Address(pointer, first)]);
        }
        let variadic = self
            .variadic
            .iter()
            .rev()
            .zip(1..)
            .map(|(&register, number)| (register, -4 * number));
        for (register, offset) in self.saved_of(Mode::Scalar).chain(variadic) {
            writer.access_near(Way::Store, register.into(), sp, first + offset)?;
        }
        writer.offset(sp, sp, first - self.bytes[0] as i32, link)?;
        writer.offset(self.base(Mode::Scalar), sp, 0, link)?;
        if self.bytes[1] > 0 {
            let (base, bytes) = (self.base(Mode::Vector), self.bytes[1] as i32);
            writer.offset(base, base, -bytes, link)?;
            self.note_rules(writer, code, self.rules(true));
            self.check_vector_stack(writer)?;
            for (register, offset) in self.saved_of(Mode::Vector) {
                writer.access(Way::Store, register.into(), (base, bytes + offset), link)?;
            }
        } else if self.bytes[0] > 0 {
            self.note_rules(writer, code, self.rules(true));
        }
        Ok(())
    }

    /// Calls the runtime if the vector stack pointer is below this thread's limit.
    fn check_vector_stack(&self, writer: &mut Writer) -> Result<(), Error> {
        let target = self.job.target;
        let (limit, link) = (Reg::from(target.jump_register), self.link());
        writer.compute(limit, Sketch::Known(Known::Address(VECTOR_STACK_LIMIT, 0)))?;
        if target.machine.threads > 1 {
            writer.compute(link, Sketch::Op(Kind::Index, Mode::Scalar, &[]))?;
            writer.binary(link, BinaryOp::Shl, link, Sketch::number(2))?;
            writer.binary(limit, BinaryOp::Add, limit, Sketch::Reg(link))?;
        }
        writer.access_near(Way::Load, limit, limit, 0)?;
        let (pointer, bound) = (self.base(Mode::Vector), Sketch::Reg(limit));
        if writer.binary(limit, BinaryOp::LtS, pointer, bound).is_err() {
            // No fallback serves here. Start-up code has these two, so every machine does.
            writer.binary(limit, BinaryOp::Sub, pointer, bound)?;
            writer.binary(limit, BinaryOp::ShrU, limit, Sketch::number(31))?;
        }
        let outcome = writer.compute(
            limit,
            Sketch::Op(Kind::Unless, Mode::Scalar, &[Sketch::Reg(limit)]),
        )?;
        let place = writer.insts.len() - 1;
        writer.transfer(
            Kind::Call,
            Sketch::Known(Known::Address(VECTOR_STACK_OVERFLOW, 0)),
            limit,
        )?;
        let distance = (writer.insts.len() - place) as u32 * INSTRUCTION_BYTES;
        let branch = &mut writer.insts[place];
        if outcome == (Outcome::Branch { taken: false }) {
            *branch = target
                .inverted(branch)
                .ok_or_else(|| Error::uncovered(branch.location, "branch on zero", Mode::Scalar))?;
        }
        target.set_label(branch, Base::Here, distance as i32);
        Ok(())
    }

    fn epilogue(&self, writer: &mut Writer, code: &mut Code) -> Result<(), Error> {
        let (pointer, first) = (self.job.convention().stack_pointer, self.first_step as i32);
        let (sp, link) = (Reg::from(pointer), self.link());
        if self.bytes[0] == 0 {
            return Ok(());
        }
        if self.bytes[1] > 0 {
            let (base, bytes) = (self.base(Mode::Vector), self.bytes[1] as i32);
            for (register, offset) in self.saved_of(Mode::Vector) {
                writer.access(Way::Load, register.into(), (base, bytes + offset), link)?;
            }
            writer.offset(base, base, bytes, link)?;
            self.note_rules(
                writer,
                code,
                [FrameRule::Restored(self.job.stack_pointer(Mode::Vector))],
            );
        }
        writer.offset(
            sp,
            self.base(Mode::Scalar),
            self.bytes[0] as i32 - first,
            link,
        )?;
        if self.job.flow.moves_stack || self.first_step != self.bytes[0] {
            self.note_rules(writer, code, [FrameRule::Address(pointer, first)]);
        }
        for (register, offset) in self.saved_of(Mode::Scalar) {
            writer.access_near(Way::Load, register.into(), sp, first + offset)?;
        }
        writer.offset(sp, sp, first, link)?;
        self.note_rules(writer, code, self.rules(false));
        Ok(())
    }
}

/// The registers that a function's body writes, with `link` if it makes a call.
fn written_by(code: &Code, link: u64) -> u64 {
    let body = code.insts().filter(|inst| inst.role != Role::Leave);
    body.fold(0, |written, inst| {
        let own: RegisterSet = inst.defs().filter_map(Reg::physical).collect();
        written | own.0 | if inst.is_call() { link } else { 0 }
    })
}
