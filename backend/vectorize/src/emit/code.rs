//! Variables, loops and conditions for generated code. Variables are slots until the function is cleaned up.

use connex_ir::{
    Access, AliasClass, Binary, Block, Condition, Conversion, Direction, Fill, Op, SlotData,
    SourceLoop, Space, Type, Value,
};

use super::Emitter;

/// How many alias classes tell columns or sheets apart, and how many tables. Beyond that, some share one.
const LINE_CLASSES: usize = 200;
const TABLE_CLASSES: usize = 50;

/// An access to the lines of one column or sheet.
pub fn line_access(number: usize) -> Access {
    Access {
        class: AliasClass((1 + number % LINE_CLASSES) as u8),
        ..Access::LINE
    }
}

pub fn table_access(table: usize) -> Access {
    Access {
        class: AliasClass((1 + LINE_CLASSES + table % TABLE_CLASSES) as u8),
        ..Access::LINE
    }
}

/// An operand that may be given as a number.
pub trait Operand: Copy {
    fn value(self, emitter: &mut Emitter) -> Value;
}

impl Operand for Value {
    fn value(self, _: &mut Emitter) -> Value {
        self
    }
}

impl Operand for i64 {
    fn value(self, emitter: &mut Emitter) -> Value {
        emitter.b.int(self)
    }
}

impl Emitter<'_, '_> {
    pub fn op(&mut self, op: Binary, a: impl Operand, b: impl Operand) -> Value {
        let (a, b) = (a.value(self), b.value(self));
        self.b.binary(op, a, b)
    }

    pub fn add(&mut self, a: impl Operand, b: impl Operand) -> Value {
        self.op(Binary::Add, a, b)
    }

    pub fn sub(&mut self, a: impl Operand, b: impl Operand) -> Value {
        self.op(Binary::Sub, a, b)
    }

    pub fn mul(&mut self, a: impl Operand, b: impl Operand) -> Value {
        self.op(Binary::Mul, a, b)
    }

    /// Of a number that is not negative.
    pub fn divide_up(&mut self, a: Value, by: i64) -> Value {
        let raised = self.add(a, by - 1);
        self.op(Binary::DivUnsigned, raised, by)
    }

    /// The same, by a positive number that is known only at run time.
    pub fn divide_up_by(&mut self, a: Value, by: Value) -> Value {
        let raised = self.add(a, by);
        let raised = self.sub(raised, 1);
        self.op(Binary::Div, raised, by)
    }

    pub fn test(&mut self, condition: Condition, a: impl Operand, b: impl Operand) -> Value {
        let (a, b) = (a.value(self), b.value(self));
        self.b.compare(condition, a, b)
    }

    pub fn choose(&mut self, condition: Value, a: impl Operand, b: impl Operand) -> Value {
        let (a, b) = (a.value(self), b.value(self));
        self.b.select(condition, a, b)
    }

    /// A float as an integer of its size.
    pub fn bits(&mut self, value: Value) -> Value {
        match self.b.ty(value) {
            Type::F32 => self.b.convert(Conversion::Reinterpret, Type::I32, value),
            Type::F64 => self.b.convert(Conversion::Reinterpret, Type::I64, value),
            _ => value,
        }
    }

    pub fn cell(&mut self, line: Value) -> Value {
        self.b.inst(Op::Cell, Type::I32, &[line])
    }

    pub fn line(&mut self, scalar: Value) -> Value {
        self.b.inst(Op::Line, Type::Vector, &[scalar])
    }

    pub fn cell_index(&mut self) -> Value {
        self.b.inst(Op::CellIndex, Type::Vector, &[])
    }

    /// Moves a line through the shift network.
    pub fn shift(
        &mut self,
        line: Value,
        direction: Direction,
        by: impl Operand,
        fill: Fill,
    ) -> Value {
        let by = by.value(self);
        self.b
            .inst(Op::CellShift(direction, fill), Type::Vector, &[line, by])
    }

    /// The same for a scalar of the lane program, a halfword at a time.
    pub fn shift_scalar(
        &mut self,
        value: Value,
        direction: Direction,
        by: i64,
        fill: Fill,
    ) -> Value {
        let mut halves = self.split(value);
        for half in &mut halves {
            let line = self.line(*half);
            let shifted = self.shift(line, direction, by, fill);
            *half = self.cell(shifted);
        }
        self.join(self.b.ty(value), &halves)
    }

    /// 1, 2, 4 and so on, below the number of cells.
    pub fn distances(&self) -> impl Iterator<Item = i64> + use<> {
        (0..self.hardware.cells.ilog2()).map(|bit| 1 << bit)
    }

    /// Which of a block's records the cell has, as a scalar of the lane program.
    pub fn cell_number(&mut self) -> Value {
        let (index, k) = (self.cell_index(), self.plan.layout.interleave);
        let cell = self.cell(index);
        if k == 1 {
            return cell;
        }
        let part = self.op(Binary::And, cell, k - 1);
        let within = self.op(Binary::ShrUnsigned, cell, i64::from(k.ilog2()));
        let first = self.mul(part, self.hardware.cells / k);
        let record = self.add(first, within);
        self.op(Binary::And, record, self.hardware.cells - 1)
    }

    pub fn slot(&mut self, space: Space, size: i64) -> Value {
        let slot = self.b.function.slots.push(SlotData {
            space,
            size: size as u32,
            align: 4,
            variable: None,
        });
        self.b.function.floating(Op::Slot(slot), Type::I32)
    }

    pub fn variable(&mut self, ty: Type) -> Value {
        self.slot(Space::Main, (ty.bits() / 8).into())
    }

    pub fn get(&mut self, ty: Type, address: Value) -> Value {
        self.b
            .load(ty, Access::plain((ty.bits() / 8) as u8), address)
    }

    pub fn set(&mut self, address: Value, value: impl Operand) {
        let value = value.value(self);
        self.b.store(
            Access::plain((self.b.ty(value).bits() / 8) as u8),
            address,
            value,
        );
    }

    pub fn new_blocks<const COUNT: usize>(&mut self) -> [Block; COUNT] {
        [(); COUNT].map(|()| self.b.function.add_block())
    }

    /// `for (i = from; i < to; i += step) body(i)`
    pub fn repeat(
        &mut self,
        from: impl Operand,
        to: impl Operand,
        step: impl Operand,
        body: impl FnOnce(&mut Self, Value),
    ) {
        let source = self.plan.spares_slots().then(|| SourceLoop {
            location: self.b.location,
            unroll: Some(1),
            ..SourceLoop::default()
        });
        self.repeat_as(source, from, to, step, body);
    }

    /// The same, with what later passes are to know of the loop.
    pub fn repeat_as(
        &mut self,
        source: Option<SourceLoop>,
        from: impl Operand,
        to: impl Operand,
        step: impl Operand,
        body: impl FnOnce(&mut Self, Value),
    ) {
        let (from, to, step) = (from.value(self), to.value(self), step.value(self));
        if let [Some(first), Some(end), Some(step)] =
            [from, to, step].map(|value| self.b.function.signed_of(value))
            && first + step >= end
        {
            return if first < end {
                body(self, from)
            };
        }
        let [header, inside, after] = self.new_blocks();
        let counter = self.b.function.add_param(header, Type::I32);
        self.b.jump(header, &[from]);
        self.b.block = header;
        self.b.function[header].source_loop = source;
        let more = self.test(Condition::Lt, counter, to);
        self.b.branch(more, inside, after);
        self.b.block = inside;
        body(self, counter);
        let next = self.add(counter, step);
        self.b.jump(header, &[next]);
        self.b.block = after;
    }

    /// Writes `body(true)` for when the condition holds, and `body(false)` for when it does not.
    pub fn either(&mut self, condition: Value, mut body: impl FnMut(&mut Self, bool)) {
        if let Some(bits) = self.b.function.bits_of(condition) {
            return body(self, bits != 0);
        }
        let [then, otherwise, after] = self.new_blocks();
        self.b.branch(condition, then, otherwise);
        for (block, holds) in [(then, true), (otherwise, false)] {
            self.b.block = block;
            body(self, holds);
            self.b.jump(after, &[]);
        }
        self.b.block = after;
    }

    pub fn when(&mut self, condition: Value, body: impl FnOnce(&mut Self)) {
        let mut body = Some(body);
        self.either(condition, |this, holds| {
            body.take_if(|_| holds).map_or((), |body| body(this))
        });
    }

    /// Goes on if the condition holds, and otherwise to a block without parameters.
    pub fn require(&mut self, condition: Value, otherwise: Block) {
        let next = self.b.function.add_block();
        self.b.branch(condition, next, otherwise);
        self.b.block = next;
    }
}
