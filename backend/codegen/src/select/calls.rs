//! The calling convention: parameters, calls, returns and the stack pointer.
//!
//! Words go in the argument registers and then on the stack. A 64-bit value takes two, low word
//! first; it starts at an even place if it is variadic or lies wholly on the stack. Vectors go in
//! their own registers and then on the vector stack.

use connex_ir::{Block, Conversion, Op, Terminator, Type, Value};
use connex_isa::{BinaryOp, Convention, Mode, Register};
use smallvec::SmallVec;

use super::elaborate::{Elaborated, Elaborator};
use super::import::{mode_of, word_count};
use crate::code::{Arg, Args, Base, Constraint, Inst, Known, Opcode, Reg, Role};
use crate::target::Filled;
use crate::target::sketch::Sketch;
use crate::target::term::Kind;
use crate::{Error, Job};

#[derive(Clone, Copy)]
enum Place {
    Register(Register),
    /// An offset from the stack pointer of the value's mode, as it is at the call.
    Stack(i32),
}

/// Where the arguments of one call go.
#[derive(Default)]
pub struct Assignment {
    /// One for each word and each vector.
    places: SmallVec<[Place; 8]>,
    /// How many words, in registers or not, the scalars take.
    pub words: usize,
    /// The room needed on the stack and on the vector stack.
    pub stack_bytes: [u32; 2],
}

impl Assignment {
    pub fn new(
        convention: &Convention,
        types: impl Iterator<Item = Type>,
        named: Option<u16>,
    ) -> Assignment {
        let mut assignment = Assignment::default();
        let mut counts = [0, 0];
        for (position, ty) in types.enumerate() {
            let mode = mode_of(ty) as usize;
            let registers = [&convention.arguments, &convention.vector_arguments][mode];
            let variadic = named.is_some_and(|named| position >= usize::from(named));
            if word_count(ty) == 2 && (variadic || counts[mode] >= registers.len()) {
                counts[mode] += counts[mode].abs_diff(registers.len()) % 2;
            }
            for _ in 0..word_count(ty) {
                let on_stack = || Place::Stack(4 * (counts[mode] - registers.len()) as i32);
                assignment.places.push(
                    registers
                        .get(counts[mode])
                        .copied()
                        .map_or_else(on_stack, Place::Register),
                );
                counts[mode] += 1;
            }
            assignment.stack_bytes[mode] = 4 * counts[mode].saturating_sub(registers.len()) as u32;
        }
        assignment.words = counts[0];
        assignment
    }

    pub fn of_parameters(job: &Job) -> Assignment {
        let types = job
            .function
            .params()
            .iter()
            .map(|&param| job.function[param].ty);
        Assignment::new(job.convention(), types, None)
    }

    /// The assignment for an instruction, if it is a call.
    pub fn of_call(job: &Job, value: Value) -> Option<Assignment> {
        let inst = &job.function[value];
        let Op::Call(call) = inst.op else { return None };
        Some(Assignment::new(
            job.convention(),
            inst.args[1..].iter().map(|&arg| job.function[arg].ty),
            call.named,
        ))
    }
}

/// The call that ends a block, if it can be made by a jump once the frame is gone.
pub fn tail_call(job: &Job, block: Block) -> Option<Value> {
    let function = job.function;
    let Terminator::Return(result) = function[block].terminator else {
        return None;
    };
    let splits = |value: Value| {
        matches!(
            function[value].op,
            Op::Pair | Op::Convert(Conversion::Low | Conversion::High)
        )
    };
    let call = function[block]
        .insts
        .iter()
        .copied()
        .rfind(|&value| !splits(value))?;
    let is_half = |word: Value, half| {
        function[word].op == Op::Convert(half) && function[word].args[0] == call
    };
    let returned = result.is_none_or(|result| match function[result].args[..] {
        [low, high] if function[result].op == Op::Pair => {
            is_half(low, Conversion::Low) && is_half(high, Conversion::High)
        }
        _ => result == call,
    });
    let marked = matches!(function[call].op, Op::Call(call) if call.tail);
    (marked && returned && Assignment::of_call(job, call)?.stack_bytes == [0, 0]).then_some(call)
}

impl Elaborator<'_> {
    pub fn receive_parameters(&mut self) {
        let regs: Vec<Reg> = self
            .job
            .function
            .params()
            .iter()
            .flat_map(|&param| self.fresh_inputs(param))
            .collect();
        self.push(Opcode::Define, &[]);
        for (reg, place) in regs
            .into_iter()
            .zip(Assignment::of_parameters(self.job).places)
        {
            match place {
                Place::Register(register) => self.insts[0]
                    .args
                    .push(Arg::Def(reg, Constraint::Fixed(register))),
                Place::Stack(offset) => {
                    self.push(Opcode::Incoming, &[Arg::write(reg), Arg::Number(offset)])
                }
            }
        }
        self.insts[0].role = Role::Pinned;
    }

    pub fn call(&mut self, value: Value, is_tail: bool) -> Elaborated<()> {
        let mut regs = SmallVec::<[Reg; 8]>::new();
        for &arg in &self.job.function[value].args[1..] {
            regs.extend(self.words(arg)?);
        }
        let passed = self.pass(
            &regs,
            &Assignment::of_call(self.job, value).unwrap_or_default(),
        )?;
        self.perform(self.imported.actions[value])?;
        if !is_tail {
            let results = self.fresh_inputs(value);
            self.finish_call(passed, &results)?;
            if self
                .job
                .function
                .callee(value)
                .is_some_and(|callee| self.job.module.symbols[callee].attributes.spares_array)
            {
                self.last().role = Role::ScalarCall;
            }
            return Ok(());
        }
        let register = self.job.target.jump_register;
        let jump = self.last();
        jump.role = Role::Leave;
        for arg in &mut jump.args {
            // The epilogue comes between, and restores every register that a call would keep.
            if let Arg::Use(reg, constraint) = arg
                && reg.is_virtual()
            {
                *constraint = Constraint::Fixed(register);
            }
        }
        jump.args.extend(passed);
        Ok(())
    }

    pub fn call_library(&mut self, callee: Base, holes: &[Filled], result: Reg) -> Elaborated<()> {
        let mut regs = SmallVec::<[Reg; 4]>::new();
        for &hole in holes {
            match hole {
                Filled::Reg(reg) => regs.push(self.in_virtual(reg)),
                Filled::Known(known) => regs.extend(self.sketch(Sketch::Known(known))?),
                Filled::Nothing | Filled::Guard(_) => {}
            }
        }
        let types = regs.iter().map(|&reg| {
            if self.code.is_vector(reg) {
                Type::Vector
            } else {
                Type::I32
            }
        });
        let assignment = Assignment::new(self.job.convention(), types, None);
        let passed = self.pass(&regs, &assignment)?;
        self.sketch(Sketch::Op(
            Kind::Call,
            Mode::Scalar,
            &[Sketch::Known(Known::Address(callee, 0))],
        ))?;
        self.finish_call(passed, &[result])
    }

    /// Stores the arguments that go on a stack, and gives the constraints for the others.
    fn pass(&mut self, regs: &[Reg], assignment: &Assignment) -> Elaborated<Args> {
        let mut passed = Args::new();
        for (&reg, &place) in regs.iter().zip(&assignment.places) {
            match place {
                Place::Register(register) => {
                    passed.push(Arg::Use(reg, Constraint::Fixed(register)))
                }
                Place::Stack(offset) => {
                    let mode = self.code.mode(reg);
                    let sum = [
                        Sketch::Reg(self.job.stack_pointer(mode).into()),
                        Sketch::number(offset),
                    ];
                    let operands = [Sketch::Op(Kind::ADD, Mode::Scalar, &sum), Sketch::Reg(reg)];
                    self.sketch(Sketch::Op(Kind::store(mode), mode, &operands))?;
                }
            }
        }
        Ok(passed)
    }

    fn finish_call(&mut self, passed: Args, results: &[Reg]) -> Elaborated<()> {
        let places = self.result_registers(results)?;
        let call = self.last();
        call.role = Role::Call;
        call.args.extend(passed);
        call.args.extend(
            results
                .iter()
                .zip(places)
                .map(|(&reg, place)| Arg::Def(reg, Constraint::Fixed(place))),
        );
        self.epoch += 1;
        Ok(())
    }

    fn result_registers(&self, regs: &[Reg]) -> Result<SmallVec<[Register; 2]>, Error> {
        let convention = self.job.convention();
        let vector = regs.first().is_some_and(|&reg| self.code.is_vector(reg));
        let registers = if vector {
            &convention.vector_results
        } else {
            &convention.results
        };
        let missing = || {
            Error::new(
                self.location,
                "the calling convention has too few result registers",
            )
        };
        registers
            .get(..regs.len())
            .map(SmallVec::from_slice)
            .ok_or_else(missing)
    }

    pub fn leave(&mut self, value: Option<Value>) -> Elaborated<()> {
        let regs = value
            .map(|value| self.words(value))
            .transpose()?
            .unwrap_or_default();
        let places = self.result_registers(&regs)?;
        self.sketch(Sketch::Op(
            Kind::Jump,
            Mode::Scalar,
            &[Sketch::Reg(self.job.convention().link.into())],
        ))?;
        let jump = self.last();
        jump.role = Role::Leave;
        jump.args.extend(
            regs.iter()
                .zip(places)
                .map(|(&reg, place)| Arg::Use(reg, Constraint::Fixed(place))),
        );
        Ok(())
    }

    pub fn stack_operation(&mut self, value: Value) -> Elaborated<()> {
        let (inst, convention) = (&self.job.function[value], self.job.convention());
        let pointer = Reg::from(convention.stack_pointer);
        match inst.op {
            Op::StackAllocate => {
                let bytes = self.words(inst.args[0])?[0];
                let align = self.job.stack_alignment() as i32;
                // A pinned copy, or two allocations of one size would be taken for the same value.
                let current = self.in_virtual(pointer);
                self.last().role = Role::Pinned;
                let lowered = self.scalar(BinaryOp::Sub, current, Sketch::Reg(bytes))?;
                let aligned = self.scalar(BinaryOp::And, lowered, Sketch::number(-align))?;
                self.move_stack_pointer(aligned);
                let address = self.scalar(
                    BinaryOp::Add,
                    aligned,
                    Sketch::number(self.frame.outgoing as i32),
                )?;
                self.define(value, 0, address);
            }
            Op::StackSave => {
                let saved = self.in_virtual(pointer);
                self.last().role = Role::Pinned;
                self.define(value, 0, saved);
            }
            Op::StackRestore => {
                let saved = self.words(inst.args[0])?[0];
                self.move_stack_pointer(saved);
            }
            _ => {
                let first = Assignment::of_parameters(self.job).words as i32
                    - convention.arguments.len() as i32;
                let result = self.fresh_inputs(value)[0];
                self.push(
                    Opcode::IncomingAddress,
                    &[Arg::write(result), Arg::Number(4 * first)],
                );
            }
        }
        Ok(())
    }

    fn move_stack_pointer(&mut self, to: Reg) {
        let copy = Inst::copy(
            self.job.convention().stack_pointer.into(),
            to,
            self.location,
        );
        self.insts.push(Inst {
            role: Role::Pinned,
            ..copy
        });
    }

    pub fn scalar(&mut self, op: BinaryOp, a: Reg, b: Sketch) -> Elaborated<Reg> {
        Ok(self
            .sketch(Sketch::Op(
                Kind::Binary(op),
                Mode::Scalar,
                &[Sketch::Reg(a), b],
            ))?
            .unwrap_or(a))
    }
}
