//! The interpreter's frames and its loop. Calls do not use the host's stack.

use smallvec::SmallVec;

use super::{CODE, Datum, Host, Interpreter, Trap, array};
use crate::{
    Block, Definition, Function, Inst, Op, Slot, Space, Symbol, Table, Terminator, Type, Value,
    evaluate,
};

const UNDEFINED: u64 = 0xA5C3_96E1_5A3C_691E;

/// What even an empty frame takes, so that endless recursion overflows.
const FRAME_BYTES: u32 = 16;

type Arguments = SmallVec<[Datum; 4]>;

struct Frame<'m> {
    function: &'m Function,
    values: Table<Value, Datum>,
    block: Block,
    /// The index of the instruction to run, or of the call in progress.
    next: usize,
    slots: Table<Slot, u32>,
    variadic: u32,
    context: Context,
}

/// What a callee inherits.
#[derive(Clone)]
struct Context {
    /// The stack pointer of each [`Space`].
    stacks: [u32; 2],
    mask: Datum,
}

impl Frame<'_> {
    fn finish(&mut self, result: Datum) {
        let value = self.function[self.block].insts[self.next];
        self.values[value] = match result {
            Datum::Scalar(bits) => Datum::Scalar(self.function[value].ty.wrap(bits)),
            vector => vector,
        };
        self.next += 1;
    }
}

enum Step<'m> {
    Continue,
    Enter(Frame<'m>),
    Return(Datum),
}

impl<'m> Interpreter<'m> {
    pub(super) fn run(
        &mut self,
        address: u32,
        args: &[Datum],
        host: &mut Host,
    ) -> Result<Datum, Trap> {
        let lines = self.memory.local.len() / self.memory.cells.max(1);
        let context = Context {
            stacks: [self.memory.main.len() as u32, 4 * lines as u32],
            mask: self.repeat(Type::Vector, 1),
        };
        let mut frames = match self.callee(address)? {
            Ok(function) => vec![self.enter(function, args, context)?],
            Err(name) => return host(&mut self.memory, name, args),
        };
        loop {
            self.steps += 1;
            if self.steps > self.step_limit {
                return Err(Trap::StepLimit);
            }
            let frame = frames.last_mut().expect("the last return ends the loop");
            match self.step(frame, host)? {
                Step::Continue => {}
                Step::Enter(callee) => frames.push(callee),
                Step::Return(result) => {
                    frames.pop();
                    match frames.last_mut() {
                        Some(caller) => caller.finish(result),
                        None => return Ok(result),
                    }
                }
            }
        }
    }

    /// The function at an address, or its name if it is the host's.
    fn callee(&self, address: u32) -> Result<Result<&'m Function, &'m str>, Trap> {
        let symbol = Symbol(address.wrapping_sub(CODE) / 16);
        match self.definitions.get(symbol) {
            Some(&Definition::Function(index)) => Ok(Ok(&self.module.functions[index])),
            Some(Definition::Elsewhere) => Ok(Err(self.module.name(symbol))),
            _ => Err(Trap::BadAddress(address)),
        }
    }

    fn allocate(
        &self,
        context: &mut Context,
        space: Space,
        size: u32,
        align: u32,
    ) -> Result<u32, Trap> {
        let stack = &mut context.stacks[space as usize];
        let lowered = stack.checked_sub(size).map(|at| at - at % align.max(4));
        *stack = lowered
            .filter(|&at| at >= self.ends[space as usize])
            .ok_or(Trap::StackOverflow)?;
        Ok(*stack)
    }

    fn enter(
        &self,
        function: &'m Function,
        args: &[Datum],
        mut context: Context,
    ) -> Result<Frame<'m>, Trap> {
        let variadic = context.stacks[Space::Main as usize];
        self.allocate(&mut context, Space::Main, FRAME_BYTES, 8)?;
        let slots = function.slots.values();
        let slots =
            slots.map(|slot| self.allocate(&mut context, slot.space, slot.size, slot.align));
        let slots = slots.collect::<Result<_, _>>()?;
        let mut values = Table::filled(function.values.len(), Datum::VOID);
        for (index, &param) in function.params().iter().enumerate() {
            values[param] = match (args.get(index), function[param].ty) {
                (Some(arg @ Datum::Vector(_)), Type::Vector) => arg.clone(),
                (arg, ty) => self.repeat(ty, arg.map_or(UNDEFINED, Datum::bits)),
            };
        }
        Ok(Frame {
            function,
            values,
            block: Function::ENTRY,
            next: 0,
            slots,
            variadic,
            context,
        })
    }

    /// A scalar with these bits, or a vector with them in every cell.
    fn repeat(&self, ty: Type, bits: u64) -> Datum {
        match ty {
            Type::Vector => {
                Datum::Vector(std::iter::repeat_n(bits as u16, self.memory.cells).collect())
            }
            _ => Datum::Scalar(ty.wrap(bits)),
        }
    }

    fn read(&self, frame: &Frame, value: Value) -> Datum {
        let inst = &frame.function[value];
        match inst.op {
            Op::Const(bits) => self.repeat(inst.ty, bits),
            Op::Undefined => self.repeat(inst.ty, UNDEFINED),
            Op::Address(symbol, offset) => {
                Datum::int((self.addresses[symbol] as i32).wrapping_add(offset))
            }
            Op::Slot(slot) => Datum::Scalar(frame.slots[slot].into()),
            _ => frame.values[value].clone(),
        }
    }

    fn read_all(&self, frame: &Frame, values: &[Value]) -> Arguments {
        values
            .iter()
            .map(|&value| self.read(frame, value))
            .collect()
    }

    fn step(&mut self, frame: &mut Frame<'m>, host: &mut Host) -> Result<Step<'m>, Trap> {
        let function = frame.function;
        let Some(&value) = function[frame.block].insts.get(frame.next) else {
            return self.leave_block(frame);
        };
        let inst = &function[value];
        let args = self.read_all(frame, &inst.args);
        let on_array = inst.ty == Type::Vector || args.iter().any(|arg| !arg.cells().is_empty());
        self.vector_steps += u64::from(on_array && inst.op != Op::Splat);
        let result = match inst.op {
            Op::Call(call) => {
                let passed = &args[1..args.len() - usize::from(call.masked)];
                match self.callee(args[0].bits() as u32)? {
                    Err(name) => host(&mut self.memory, name, passed)?,
                    Ok(callee) => {
                        let mut context = frame.context.clone();
                        if call.masked {
                            context.mask = args[args.len() - 1].clone();
                        }
                        let types = inst.args[1..].iter().map(|&arg| function[arg].ty);
                        let extra: Vec<_> = passed
                            .iter()
                            .zip(types)
                            .skip(callee.params().len())
                            .collect();
                        self.push_variadic(&mut context, &extra)?;
                        return self.enter(callee, passed, context).map(Step::Enter);
                    }
                }
            }
            _ => self.operate(frame, inst, &args)?,
        };
        frame.finish(result);
        Ok(Step::Continue)
    }

    /// Lays arguments out from the new stack pointer up, each aligned to its size.
    fn push_variadic(
        &mut self,
        context: &mut Context,
        args: &[(&Datum, Type)],
    ) -> Result<(), Trap> {
        let mut at = self.allocate(context, Space::Main, 8 * args.len() as u32, 8)?;
        for (arg, ty) in args {
            let size = (ty.bits() / 8).max(4);
            at = at.next_multiple_of(size);
            self.memory.store(at, size as u8, arg.bits())?;
            at += size;
        }
        Ok(())
    }

    fn leave_block(&self, frame: &mut Frame<'m>) -> Result<Step<'m>, Trap> {
        let terminator = &frame.function[frame.block].terminator;
        let operand = terminator
            .operand()
            .map_or(Datum::VOID, |value| self.read(frame, value));
        let edge = match terminator {
            Terminator::Jump(edge) => edge,
            Terminator::Branch { .. } | Terminator::Switch { .. } => {
                &terminator.edges()[terminator.edge_taken(operand.bits())]
            }
            Terminator::Return(_) => return Ok(Step::Return(operand)),
            Terminator::Unreachable => return Err(Trap::Unreachable),
        };
        let args = self.read_all(frame, &edge.args);
        for (&param, arg) in frame.function[edge.to].params.iter().zip(args) {
            frame.values[param] = arg;
        }
        (frame.block, frame.next) = (edge.to, 0);
        Ok(Step::Continue)
    }

    fn operate(&mut self, frame: &mut Frame, inst: &Inst, args: &[Datum]) -> Result<Datum, Trap> {
        let word = |index: usize| args[index].bits() as u32;
        let memory = &mut self.memory;
        let stack = &mut frame.context.stacks[Space::Main as usize];
        match inst.op {
            Op::Store(access) if access.is_line() => {
                array::store(memory, &args[0], args[1].cells(), args.get(2))?
            }
            Op::Store(access) => memory.store(word(0), access.bytes, args[1].bits())?,
            Op::CopyBytes { .. } => {
                let bytes = memory.bytes(word(1), word(2))?.to_vec();
                memory.bytes(word(0), word(2))?.copy_from_slice(&bytes);
            }
            Op::FillBytes { .. } => memory.bytes(word(0), word(2))?.fill(word(1) as u8),
            Op::StackRestore => *stack = word(0),
            _ => return self.compute(frame, inst, args),
        }
        Ok(Datum::VOID)
    }

    fn compute(&mut self, frame: &mut Frame, inst: &Inst, args: &[Datum]) -> Result<Datum, Trap> {
        let word = |index: usize| args[index].bits() as u32;
        let scalar = |word: u32| Datum::Scalar(word.into());
        Ok(match inst.op {
            Op::Load(access) if access.is_line() => array::load(&mut self.memory, &args[0])?,
            Op::Load(access) => {
                let bits = self.memory.load(word(0), access.bytes)?;
                let unused = if access.signed {
                    64 - 8 * access.bytes
                } else {
                    0
                };
                Datum::Scalar(((bits << unused) as i64 >> unused) as u64)
            }
            Op::StackAllocate => {
                scalar(self.allocate(&mut frame.context, Space::Main, word(0), 8)?)
            }
            Op::StackSave => scalar(frame.context.stacks[Space::Main as usize]),
            Op::VariadicArguments => scalar(frame.variadic),
            Op::ThreadIndex => scalar(self.thread),
            Op::CellIndex => {
                Datum::Vector((0..self.memory.cells).map(|cell| cell as u16).collect())
            }
            Op::CallerMask => frame.context.mask.clone(),
            Op::Reduce(reduction) => {
                Datum::int(array::reduce(reduction, args[0].cells(), args.get(1)))
            }
            Op::CellShift(direction, fill) => {
                array::shift(direction, fill, args[0].cells(), word(1))
            }
            Op::Asm(_) | Op::AsmOutput(_) | Op::Builtin(_) | Op::Cell | Op::Line => {
                return Err(Trap::Unsupported(inst.op));
            }
            op => {
                let from = frame.function[inst.args[0]].ty;
                let in_cell = |cell: usize| {
                    let bits: SmallVec<[u64; 3]> = args.iter().map(|arg| arg.cell(cell)).collect();
                    evaluate::operation(op, inst.ty, from, &bits).ok_or(Trap::DivisionByZero)
                };
                if inst.ty != Type::Vector {
                    return in_cell(0).map(Datum::Scalar);
                }
                let cells =
                    (0..self.memory.cells).map(|cell| in_cell(cell).map(|bits| bits as u16));
                Datum::Vector(cells.collect::<Result<_, _>>()?)
            }
        })
    }
}
