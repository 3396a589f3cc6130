//! Random lane programs. Nested blocks and loops that any statement may leave give every reducible
//! shape of control flow. Lines 0 to 7 are inputs and the rest outputs.

use connex_ir::{
    Access, Binary, Block, BranchHint, Builder, Coherence, Condition, Conversion, FloatBinary,
    Function, Module, Op, Random, SourceLoop, Terminator, Type, Unary, Value,
};
use connex_optimize::edit::{new_slot, whole};

use crate::harness::LINES;

#[rustfmt::skip]
pub const BINARIES: &[Binary] = {
    use Binary::*;
    &[Add, Sub, And, Or, Xor, Mul, Min, Max, Shl, Shr, ShrUnsigned, MinUnsigned, MaxUnsigned, RotateRight,
      MulHigh, MulHighUnsigned, Div, DivUnsigned, Rem, RemUnsigned]
};

#[rustfmt::skip]
pub const UNARIES: &[Unary] = {
    use Unary::*;
    &[Neg, Not, Abs, Extend8, Extend16, LeadingZeros, TrailingZeros, CountOnes, SwapBytes]
};

#[rustfmt::skip]
pub const CONDITIONS: &[Condition] = {
    use Condition::*;
    &[Eq, Ne, Lt, Le, LtUnsigned, LeUnsigned]
};

pub fn program(write: impl FnOnce(&mut Builder)) -> Module {
    let mut module = Module::default();
    let mut function = Function::new(module.intern("lanes"), &[Type::I32; 2], Type::Void);
    let mut builder = Builder::new(&mut function, Function::ENTRY);
    write(&mut builder);
    builder.terminate(Terminator::Return(None));
    module.functions.push(function);
    module
}

fn cell(builder: &mut Builder, address: Value) -> Value {
    let line = builder.load(Type::Vector, Access::LINE, address);
    builder.inst(Op::Cell, Type::I32, &[line])
}

/// A value from consecutive lines, lowest limb first.
pub fn read(builder: &mut Builder, ty: Type, line: usize) -> Value {
    if ty == Type::I64 {
        let words = [line, line + 2].map(|line| read(builder, Type::I32, line));
        return builder.inst(Op::Pair, ty, &words);
    }
    let [low, high] = [line, line + 1].map(|line| {
        let address = builder.int(4 * line as i64);
        cell(builder, address)
    });
    let high = builder.binary_with(Binary::Shl, high, 16);
    let word = builder.binary(Binary::Or, low, high);
    if ty == Type::F32 {
        builder.convert(Conversion::Reinterpret, ty, word)
    } else {
        word
    }
}

pub fn write(builder: &mut Builder, value: Value, line: usize) {
    match builder.ty(value) {
        Type::I64 => {
            for (half, line) in [(Conversion::Low, line), (Conversion::High, line + 2)] {
                let word = builder.convert(half, Type::I32, value);
                write(builder, word, line);
            }
        }
        Type::F32 => {
            let word = builder.convert(Conversion::Reinterpret, Type::I32, value);
            write(builder, word, line);
        }
        _ => {
            for (count, line) in [(0, line), (16, line + 1)] {
                let limb = builder.binary_with(Binary::Shr, value, count);
                let limb = builder.inst(Op::Line, Type::Vector, &[limb]);
                let address = builder.int(4 * line as i64);
                builder.store(Access::LINE, address, limb);
            }
        }
    }
}

/// Confines a value to a random range.
pub fn confine(builder: &mut Builder, random: &mut Random, value: Value) -> Value {
    let width = i64::from(builder.ty(value).bits());
    let bits = random
        .pick(&[1, 4, 5, 8, 15, 16, 16, 16, 17, 24, 31, 32, 33, 48])
        .min(width);
    match random.below(6) {
        0 => value,
        1 | 2 => builder.binary_with(Binary::Shr, value, width - bits),
        3 | 4 => builder.binary_with(Binary::And, value, (1 << bits) - 1),
        _ => {
            let part = builder.binary_with(Binary::ShrUnsigned, value, width - bits);
            builder.binary_with(Binary::Add, part, random.edgy() as i64)
        }
    }
}

/// Applies an operation, dividing only in the cells where that is safe.
pub fn apply(builder: &mut Builder, op: Binary, a: Value, mut b: Value) -> Value {
    let ty = builder.ty(a);
    if op.shifts() && ty == Type::I64 {
        b = builder.convert(Conversion::Low, Type::I32, b);
    }
    if !op.divides() {
        return builder.binary(op, a, b);
    }
    let [safe, join] = [(); 2].map(|()| builder.function.add_block());
    let zero = builder.constant(ty, 0);
    let nonzero = builder.compare(Condition::Ne, b, zero);
    builder.branch(nonzero, safe, connex_ir::Edge::new(join, &[a]));
    builder.block = safe;
    let result = builder.binary(op, a, b);
    builder.jump(join, &[result]);
    builder.block = join;
    builder.function.add_param(join, ty)
}

pub fn with_control_flow(random: &mut Random) -> Module {
    program(|builder| {
        let mut variables = Vec::new();
        for index in 0..6 {
            let value = match index {
                0..3 => read(builder, Type::I32, 2 * index),
                3 => builder.int(3),
                _ => builder.function.params()[index - 4],
            };
            variables.push(new_slot(builder.function, Type::I32));
            let value = confine(builder, random, value);
            builder.store(whole(Type::I32), variables[index], value);
        }
        let mut generator = Generator {
            budget: 2 + random.below(24),
            stores: random.below(2) == 0,
            builder,
            random,
            variables,
            labels: Vec::new(),
            compared: None,
        };
        generator.statements();
        for index in 0..6 {
            if generator.random.below(2) == 0 {
                let value =
                    generator
                        .builder
                        .load(Type::I32, whole(Type::I32), generator.variables[index]);
                write(generator.builder, value, 8 + 2 * index);
            }
        }
    })
}

struct Generator<'a, 'f> {
    builder: &'a mut Builder<'f>,
    random: &'a mut Random,
    /// Slots: the first three start varying, the others uniform.
    variables: Vec<Value>,
    /// The ends of the enclosing blocks, and the starts of the enclosing loops.
    labels: Vec<Block>,
    budget: usize,
    stores: bool,
    /// Values whose difference is to be taken once a branch has compared them.
    compared: Option<[Value; 2]>,
}

impl Generator<'_, '_> {
    fn operand(&mut self, uniform: bool) -> Value {
        if self.random.below(5) == 0 {
            return self.builder.int(self.random.below(9) as i64 - 2);
        }
        let slot = self
            .random
            .pick(&self.variables[if uniform { 3 } else { 0 }..]);
        self.builder.load(Type::I32, whole(Type::I32), slot)
    }

    fn expression(&mut self, uniform: bool) -> Value {
        let (a, b) = (self.operand(uniform), self.operand(uniform));
        let choices = self.random.pick(&[6, 6, 6, BINARIES.len()]);
        let value = apply(self.builder, self.random.pick(&BINARIES[..choices]), a, b);
        confine(self.builder, self.random, value)
    }

    fn condition(&mut self) -> Value {
        let uniform = self.random.below(3) == 0;
        let (a, b) = (self.operand(uniform), self.operand(uniform));
        match self.random.below(3) {
            0 => self
                .builder
                .binary_with(Binary::And, a, 1 << self.random.below(3)),
            _ => {
                self.compared = Some([a, b]).filter(|_| self.random.below(3) == 0);
                self.builder.compare(self.random.pick(CONDITIONS), a, b)
            }
        }
    }

    /// Goes to `target` if the condition holds, and else on to a new block.
    fn leave_if(&mut self, condition: Value, target: Block) {
        let rest = self.builder.function.add_block();
        let (all, none) = self.random.pick(&[(250, 0), (0, 250), (120, 120), (0, 0)]);
        let measured = Coherence::Measured { all, none };
        self.builder.terminate(Terminator::Branch {
            condition,
            edges: [target.into(), rest.into()],
            hint: BranchHint {
                taken: None,
                probe: None,
                coherence: self.random.pick(&[
                    Coherence::Unknown,
                    Coherence::Masked,
                    Coherence::Coherent,
                    measured,
                ]),
            },
        });
        self.builder.block = rest;
        if let Some([a, b]) = self.compared.take() {
            let (a, b) = self.random.pick(&[(a, b), (b, a)]);
            let difference = self.builder.binary(Binary::Sub, a, b);
            self.builder
                .store(whole(Type::I32), self.variables[0], difference);
        }
    }

    /// Generates `body` with a label after it.
    fn labelled(&mut self, body: impl FnOnce(&mut Self, Block)) {
        let end = self.builder.function.add_block();
        self.labels.push(end);
        body(self, end);
        self.labels.pop();
        self.builder.jump(end, &[]);
        self.builder.block = end;
    }

    fn statements(&mut self) {
        for _ in 0..1 + self.random.below(4) {
            if self.budget > 0 {
                self.budget -= 1;
                self.statement();
            }
        }
    }

    fn statement(&mut self) {
        match self.random.below(16) {
            0..3 => self.labelled(|this, end| {
                this.labelled(|this, otherwise| {
                    let condition = this.condition();
                    this.leave_if(condition, otherwise);
                    this.statements();
                    let always = this.builder.int(1);
                    this.leave_if(always, end);
                });
                if this.random.below(2) == 0 {
                    this.statements();
                }
            }),
            3..5 => self.labelled(Self::repetition),
            5..8 if !self.labels.is_empty() => {
                let (condition, target) = (self.condition(), self.random.pick(&self.labels));
                self.leave_if(condition, target);
            }
            8 => self.labelled(Self::switch),
            9 if self.stores => {
                let value = self.operand(false);
                write(self.builder, value, LINES - 2 - self.random.below(3));
            }
            10 => self.labelled(Self::hazard),
            13 if self.random.below(3) == 0 => self.float(),
            14 if self.stores => self.early_return(),
            11 | 12 => {
                let (slot, term) = (self.random.pick(&self.variables), self.operand(false));
                let term = self.builder.binary_with(
                    Binary::And,
                    term,
                    self.random.pick(&[0x1fff, 0x3fff]),
                );
                let sum = self.builder.load(Type::I32, whole(Type::I32), slot);
                let sum = self
                    .builder
                    .binary(self.random.pick(&BINARIES[..8]), sum, term);
                self.builder.store(whole(Type::I32), slot, sum);
            }
            _ => {
                let index = self.random.below(6);
                let value = self.expression(index >= 3);
                self.builder
                    .store(whole(Type::I32), self.variables[index], value);
            }
        }
    }

    fn float(&mut self) {
        let [a, b] = [(); 2].map(|()| {
            let word = self.operand(false);
            let how = [Conversion::Reinterpret, Conversion::SignedToFloat];
            self.builder
                .convert(self.random.pick(&how), Type::F32, word)
        });
        let op = self
            .random
            .pick(&[FloatBinary::Add, FloatBinary::Mul, FloatBinary::Div]);
        let result = self.builder.inst(Op::FloatBinary(op), Type::F32, &[a, b]);
        let bits = self
            .builder
            .convert(Conversion::Reinterpret, Type::I32, result);
        self.builder
            .store(whole(Type::I32), self.variables[self.random.below(3)], bits);
    }

    fn early_return(&mut self) {
        let (condition, last) = (self.condition(), self.builder.function.add_block());
        self.builder.function[last].terminator = Terminator::Return(None);
        self.leave_if(condition, last);
    }

    /// A loop that a counter ends, whose start and bound may each vary.
    fn repetition(&mut self, end: Block) {
        let [start, bound] = [(); 2].map(|()| {
            let uniform = self.random.below(2) == 0;
            let value = self.operand(uniform);
            self.builder.binary_with(Binary::And, value, 3)
        });
        let counter = new_slot(self.builder.function, Type::I32);
        self.builder.store(whole(Type::I32), counter, start);
        let header = self.builder.function.add_block();
        self.builder.function[header].source_loop = Some(SourceLoop {
            trips: self.random.pick(&[None, Some(1), Some(4), Some(40)]),
            ..SourceLoop::default()
        });
        self.builder.jump(header, &[]);
        self.builder.block = header;
        let count = self.builder.load(Type::I32, whole(Type::I32), counter);
        let next = self.builder.binary_with(Binary::Add, count, 1);
        self.builder.store(whole(Type::I32), counter, next);
        if self.random.below(3) == 0 {
            self.builder
                .store(whole(Type::I32), self.random.pick(&self.variables), count);
        }
        let bound = self.builder.binary_with(Binary::Add, bound, 2);
        let done = self.builder.compare(Condition::Lt, bound, count);
        self.leave_if(done, end);
        self.labels.push(header);
        self.statements();
        self.labels.pop();
        let again = self.condition();
        self.leave_if(again, header);
    }

    fn switch(&mut self, end: Block) {
        let value = self.operand(false);
        let value = self.builder.binary_with(Binary::And, value, 7);
        let arms = [(); 3].map(|()| self.builder.function.add_block());
        let edges = (0..5).map(|_| self.random.pick(&[arms[0], arms[1], arms[2], end]).into());
        let (cases, edges) = (vec![0, 1, 3, 6], edges.collect());
        self.builder.terminate(Terminator::Switch {
            value,
            cases,
            edges,
        });
        for (index, &arm) in arms.iter().enumerate() {
            self.builder.block = arm;
            self.statements();
            let next = *arms.get(index + 1).unwrap_or(&end);
            self.builder.jump(self.random.pick(&[next, end]), &[]);
        }
    }

    /// Something that faults, or never ends, in the cells that are kept from it.
    fn hazard(&mut self, end: Block) {
        let uniform = self.random.below(2) == 0;
        let (risky, other) = (self.operand(uniform), self.operand(false));
        let risky = self.builder.binary_with(Binary::And, risky, 0x703);
        let other = self.builder.binary_with(Binary::And, other, 1);
        let limit = self.builder.int(3);
        let both = self.builder.binary(Binary::Or, risky, other);
        let too_large = self.builder.compare(Condition::Lt, limit, both);
        self.leave_if(too_large, end);
        let value = match self.random.below(3) {
            0 => {
                let address = self.builder.binary_with(Binary::Shl, both, 2);
                let address = self.builder.inst(Op::Line, Type::Vector, &[address]);
                cell(self.builder, address)
            }
            1 => {
                let small = self.builder.compare(Condition::Le, risky, limit);
                self.builder.binary(Binary::Div, limit, small)
            }
            _ => {
                let [header, after] = [(); 2].map(|()| self.builder.function.add_block());
                self.builder.jump(header, &[risky]);
                self.builder.block = header;
                let left = self.builder.function.add_param(header, Type::I32);
                let next = self.builder.binary_with(Binary::Xor, left, 1);
                let (stuck, next) = (self.builder.compare(Condition::Lt, limit, left), [next]);
                self.builder
                    .branch(stuck, connex_ir::Edge::new(header, &next), after);
                self.builder.block = after;
                next[0]
            }
        };
        self.builder
            .store(whole(Type::I32), self.random.pick(&self.variables), value);
    }
}
