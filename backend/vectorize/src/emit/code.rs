//! Variables, loops and conditions for generated code. Variables are slots until the function is cleaned up.

use connex_ir::{Access, Binary, Condition, Op, SlotData, SourceLoop, Space, Type, Value};

use super::Emitter;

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

    pub fn cell(&mut self, line: Value) -> Value {
        self.b.inst(Op::Cell, Type::I32, &[line])
    }

    pub fn line(&mut self, scalar: Value) -> Value {
        self.b.inst(Op::Line, Type::Vector, &[scalar])
    }

    /// Which of a block's records the cell has, as a scalar of the lane program.
    pub fn cell_number(&mut self) -> Value {
        let (index, k) = (
            self.b.inst(Op::CellIndex, Type::Vector, &[]),
            self.plan.layout.interleave,
        );
        let cell = self.cell(index);
        if k == 1 {
            return cell;
        }
        let (part, within) = (
            self.op(Binary::And, cell, k - 1),
            self.op(Binary::ShrUnsigned, cell, i64::from(k.ilog2())),
        );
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

    /// `for (i = from; i < to; i += step) body(i)`
    pub fn repeat(
        &mut self,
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
        let [header, inside, after] = [(); 3].map(|()| self.b.function.add_block());
        let counter = self.b.function.add_param(header, Type::I32);
        self.b.jump(header, &[from]);
        self.b.block = header;
        if self.plan.spares_slots() {
            self.b.function[header].source_loop = Some(SourceLoop {
                location: self.b.location,
                unroll: Some(1),
                ..SourceLoop::default()
            });
        }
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
        let [then, otherwise, after] = [(); 3].map(|()| self.b.function.add_block());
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
    pub fn require(&mut self, condition: Value, otherwise: connex_ir::Block) {
        let next = self.b.function.add_block();
        self.b.branch(condition, next, otherwise);
        self.b.block = next;
    }
}
