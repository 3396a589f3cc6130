//! The passes that one function goes through, in order.

use std::time::Instant;

use connex_asm::{Expression, FunctionDebug, Label, Statement};
use connex_ir::{Function, Module, Symbol, Table};
use connex_isa::{Convention, INSTRUCTION_BYTES, Mode, Register, RegisterSet};
use connex_optimize::Level;

use crate::allocate::{Allocation, Recipes};
use crate::code::{Arg, Base, Code, Constraint, Inst, Known, Opcode, Reg, Role};
use crate::emit::Emitter;
use crate::finish::Stack;
use crate::flow::Flow;
use crate::frame::Frame;
use crate::select::rules::Rules;
use crate::target::Target;
use crate::target::sketch::Sketch;
use crate::target::term::Kind;
use crate::target::tile::Step;
use crate::{Error, Options, allocate, debug, finish, improve, select};

/// One function, and everything that is fixed while it is compiled.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub target: &'a Target<'a>,
    pub rules: &'a Rules,
    pub options: &'a Options<'a>,
    pub module: &'a Module,
    pub labels: &'a Table<Symbol, Label>,
    pub function: &'a Function,
    pub flow: &'a Flow,
    /// The scope of its local labels.
    pub number: u32,
}

impl<'a> Job<'a> {
    pub fn compile(&self) -> Result<(Vec<Statement>, Option<FunctionDebug>), Error> {
        let frame = Frame::new(self)?;
        let code = &mut select::select(self, &frame)?;
        self.timed("improve", || {
            improve::remove_dead(code, self);
            if self.optimizing() {
                improve::hoist_invariants(code, self);
                improve::sink_into_branches(code, self);
                improve::delay_updates(code, self);
                improve::overlap_shifts(code, self);
            }
            improve::fuse_selects(code, self);
            improve::keep_states(code, self);
            improve::relax_masks(code, self);
        });
        let (allocation, stack, has_scratch) =
            self.timed("allocate", || self.allocate(code, &frame))?;
        let items = self.timed("finish", || {
            stack.build(code)?;
            finish::insert_waits(code, self)?;
            finish::open_regions(code, self).map(|()| finish::lay_out(code, self))
        })?;
        let mut tracker = debug::Tracker::new(self, code, &allocation, &stack);
        let (mut statements, probes) = self.timed("emit", || {
            Emitter::new(self, code, &stack, has_scratch).emit(&items, &mut tracker)
        })?;
        // The offload runtime asks how much of the vector stack a function takes.
        if let Some(symbol) = self
            .module
            .find(&format!("{}.frame", self.module.name(self.function.symbol)))
        {
            statements.push(Statement::Equate(
                self.labels[symbol].clone(),
                Box::new(Expression::Number(stack.bytes[1].into())),
            ));
        }
        Ok((
            statements,
            self.options.debug.then(|| tracker.describe(&frame, probes)),
        ))
    }

    /// Allocates registers, keeping the link back as a scratch if the frame or the code is too large
    /// for offsets. Tells whether it did so.
    fn allocate<'f>(
        &'f self,
        code: &mut Code,
        frame: &'f Frame,
    ) -> Result<(Allocation, Stack<'f>, bool), Error> {
        let convention = self.convention();
        let reserved = RegisterSet(u64::from(self.flow.moves_stack) << convention.frame_pointer.0);
        let recipes = Recipes::take(code, self);
        let attempt = |code: &mut Code, reserved| {
            let (allocation, before) = allocate::allocate(code, self, &recipes, reserved)?;
            let stack = Stack::new(code, self, frame, allocation.spills, reserved);
            Ok((allocation, stack, before))
        };
        // Allocation only adds instructions, so code that is too long already is spared one attempt.
        if self.jumps_reach(code) {
            let (allocation, stack, before) = attempt(code, reserved)?;
            if !stack.needs_scratch() && self.jumps_reach(code) {
                return Ok((allocation, stack, false));
            }
            code.replace_insts(before);
        }
        let holds_link = |arg: &Arg| matches!(*arg, Arg::Use(_, it) | Arg::Def(_, it) if it == Constraint::Fixed(convention.link));
        if let Some(asm) = code.insts().find(|inst| inst.args.iter().any(holds_link)) {
            let message = "this function is so large that no operand can be in the link register";
            return Err(Error::new(asm.location, message));
        }
        let with_link = RegisterSet(reserved.0 | 1 << convention.link.0);
        attempt(code, with_link).map(|(allocation, stack, _)| (allocation, stack, true))
    }

    fn jumps_reach(&self, code: &Code) -> bool {
        let label = [Sketch::Known(Known::Address(
            Base::Block(Function::ENTRY),
            0,
        ))];
        let jump = self
            .target
            .cover_sketch(Sketch::Op(Kind::Jump, Mode::Scalar, &label), |_| {
                Mode::Scalar
            });
        // Riders, epilogues and long branches are yet to be added, and so is padding.
        let words = 2 * code
            .insts()
            .map(|inst| inst.words(self.module))
            .sum::<u32>();
        let bytes = words * INSTRUCTION_BYTES
            + self.flow.loops.all.len() as u32 * self.fetch_bytes().unwrap_or(0);
        let reaches = |step: &Step| i64::from(bytes) < self.target.reach(step.opcode);
        jump.is_some_and(|(tile, _)| matches!(&tile.steps[..], [step] if reaches(step)))
    }

    pub fn timed<T>(&self, pass: &str, work: impl FnOnce() -> T) -> T {
        let Some(timer) = self.options.timer else {
            return work();
        };
        let start = Instant::now();
        let result = work();
        timer(pass, start.elapsed());
        result
    }

    /// Whether an instruction gives the same result wherever its operands are defined, and does no more.
    pub fn is_movable(&self, inst: &Inst) -> bool {
        let (traits, zero) = (self.target.traits(inst), self.target.zero);
        let is_steady = |reg: Reg| {
            reg.is_virtual()
                || Some(reg) == zero
                || [Mode::Scalar, Mode::Vector]
                    .map(|mode| self.frame_base(mode).into())
                    .contains(&reg)
        };
        matches!(inst.opcode, Opcode::Machine(_) | Opcode::Copy)
            && (inst.role, inst.guard()) == (Role::Plain, None)
            && traits.computes
            && !traits.may_fault
            && inst
                .args
                .iter()
                .all(|arg| arg.is_free() && arg.reg().is_none_or(is_steady))
    }

    pub fn optimizing(&self) -> bool {
        self.options.level != Level::O0
    }

    pub fn convention(&self) -> &'a Convention {
        &self.target.machine.convention
    }

    /// At least 8, whatever the convention asks: `va_arg` finds a 64-bit value by its address.
    pub fn stack_alignment(&self) -> u32 {
        self.convention().stack_alignment.max(8)
    }

    pub fn stack_pointer(&self, mode: Mode) -> Register {
        let convention = self.convention();
        convention
            .vector_stack_pointer
            .filter(|_| mode == Mode::Vector)
            .unwrap_or(convention.stack_pointer)
    }

    /// The register that slots and spills of a mode are addressed from.
    pub fn frame_base(&self, mode: Mode) -> Register {
        if self.flow.moves_stack && mode == Mode::Scalar {
            self.convention().frame_pointer
        } else {
            self.stack_pointer(mode)
        }
    }

    /// The size of a fetch block, if code is to be aligned to it.
    pub fn fetch_bytes(&self) -> Option<u32> {
        self.target
            .machine
            .fetch
            .filter(|fetch| self.options.level.is_for_speed() && fetch.refill > 0)
            .map(|fetch| fetch.block_bytes)
    }
}
