//! Vector-C. A mask is a value of 0s and 1s, and only assignments, reductions, divisions, gathers
//! and calls consult it. Everything else computes in all cells.

use super::expression::EXPECTED;
use super::function::Lowering;
use super::place::Place;
use crate::ast::{Builtin, Expr, ExprKind, Stmt, VectorBuiltin};
use crate::types::{Type, VOLATILE};
use connex_ir::{
    self as ir, Access, Binary, Block, BranchHint, Coherence, Condition, Entity, Function, Op,
    Operands, Reduction, Terminator, Unary, Value,
};

/// Flips a cell between signed and unsigned order.
const SIGN: i64 = 0x8000;

#[derive(Clone, Copy)]
pub struct Masks {
    /// `None` until it is first needed.
    caller: Option<Value>,
    /// Nothing calls `main` inside a `where`.
    starts_unmasked: bool,
    /// That of this function's own `where`s, and the same with the caller's.
    open: Option<(Value, Value)>,
}

impl Masks {
    pub fn new(starts_unmasked: bool) -> Masks {
        Masks {
            caller: None,
            starts_unmasked,
            open: None,
        }
    }
}

impl Lowering<'_, '_> {
    /// The active cells, or `None` if they are known to be all.
    fn mask(&mut self) -> Option<Value> {
        let function = &mut *self.builder.function;
        match self.masks.open {
            Some((_, whole)) => Some(whole),
            None if self.masks.starts_unmasked => None,
            None => Some(*self.masks.caller.get_or_insert_with(|| {
                let mask =
                    function.add_inst(Op::CallerMask, ir::Type::Vector, &[], function.location);
                function[Function::ENTRY].insts.insert(0, mask);
                mask
            })),
        }
    }

    /// A private variable has no use for the caller's mask: its cells outside it are never seen.
    pub fn assignment_mask(&mut self, place: Place) -> Option<Value> {
        if place.private {
            self.masks.open.map(|(own, _)| own)
        } else {
            self.mask()
        }
    }

    /// Outside any `where`, a callee simply inherits the mask.
    pub fn mask_of_call(&self) -> Option<Value> {
        self.masks.open.map(|(_, whole)| whole)
    }

    /// Runs `inside` with only those active cells in which `cells` is 1.
    fn masked<T>(&mut self, cells: Value, inside: impl FnOnce(&mut Self) -> T) -> T {
        let (outer, whole) = (self.masks.open, self.mask());
        let [own, whole] = [outer.map(|(own, _)| own), whole]
            .map(|mask| mask.map_or(cells, |mask| self.builder.binary(Binary::And, mask, cells)));
        self.masks.open = Some((own, whole));
        let result = inside(self);
        self.masks.open = outer;
        result
    }

    fn cells_where(&mut self, condition: Expr) -> Value {
        let value = self.value(condition);
        self.truth(value)
    }

    pub fn where_statement(
        &mut self,
        condition: Expr,
        then: Stmt,
        otherwise: Option<Stmt>,
        coherence: Coherence,
    ) {
        let expected = match self.unit.kind(condition) {
            ExprKind::Builtin(Builtin::Expect(holds), _) => Some(holds),
            _ => None,
        };
        let (location, cells) = (self.builder.location, self.cells_where(condition));
        for (arm, holds) in [(Some(then), true), (otherwise, false)] {
            let Some(arm) = arm else { continue };
            self.builder.location = location;
            let cells = if holds { cells } else { self.is_zero(cells) };
            let hint = BranchHint {
                taken: expected.map(|expected| {
                    if expected == holds {
                        EXPECTED
                    } else {
                        !EXPECTED
                    }
                }),
                coherence,
                probe: None,
            };
            self.masked(cells, |this| this.skippable_arm(arm, hint));
        }
    }

    /// An arm that is jumped over when no cell is active, unless it has scalar work, which must run.
    /// A later pass keeps the jumps that pay.
    fn skippable_arm(&mut self, arm: Stmt, hint: BranchHint) {
        let before = self.builder.block;
        let location = self.builder.location;
        let first_slot = self.builder.function.slots.len();
        let start = self.new_block();
        self.enter(start);
        self.statement(arm);
        let join = self.new_block();
        self.enter(join);
        let function = &*self.builder.function;
        let is_own_slot = |address: Value| matches!(function[address].op, Op::Slot(slot) if slot.index() >= first_slot);
        let is_masked = |&inst: &Value| match (function[inst].op, &function[inst].args[..]) {
            (Op::Store(access), args) if !access.volatile => {
                args.len() == 3 || is_own_slot(args[0])
            }
            (op, _) => !op.has_effects(),
        };
        if (start.index()..join.index())
            .all(|block| function[Block::new(block)].insts.iter().all(is_masked))
            && let Some(mask) = self.mask()
        {
            (self.builder.block, self.builder.location) = (before, location);
            let condition = self
                .builder
                .inst(Op::Reduce(Reduction::Any), ir::Type::I32, &[mask]);
            self.builder.terminate(Terminator::Branch {
                condition,
                edges: [start.into(), join.into()],
                hint,
            });
            self.builder.block = join;
        }
    }

    pub fn choose_by_cell(&mut self, condition: Expr, a: Expr, b: Expr) -> Value {
        let cells = self.cells_where(condition);
        let a = self.masked(cells, |this| this.value(a));
        let others = self.is_zero(cells);
        let b = self.masked(others, |this| this.value(b));
        self.builder.select(cells, a, b)
    }

    pub fn logical_by_cell(&mut self, both: bool, a: Expr, b: Expr) -> Value {
        let first = self.cells_where(a);
        let undecided = if both { first } else { self.is_zero(first) };
        let second = self.masked(undecided, |this| this.cells_where(b));
        self.builder
            .binary(if both { Binary::And } else { Binary::Or }, first, second)
    }

    /// A divisor that is not zero in any inactive cell.
    pub fn harmless_divisor(&mut self, divisor: Value) -> Value {
        match self.builder.function.bits_of(divisor) {
            Some(1..) => divisor,
            _ => {
                let one = self.builder.constant(ir::Type::Vector, 1);
                self.mask()
                    .map_or(divisor, |mask| self.builder.select(mask, divisor, one))
            }
        }
    }

    pub fn vector_builtin(&mut self, builtin: VectorBuiltin, operands: &[Expr]) -> Value {
        let values: Operands = operands
            .iter()
            .map(|&operand| self.value(operand))
            .collect();
        let ty = operands
            .first()
            .map_or(Type::VECTOR, |&first| self.unit.ty(first));
        let signed = self.types.is_signed(ty);
        match builtin {
            VectorBuiltin::Index => self.builder.inst(Op::CellIndex, ir::Type::Vector, &[]),
            VectorBuiltin::Shift(direction, fill) => {
                self.builder
                    .inst(Op::CellShift(direction, fill), ir::Type::Vector, &values)
            }
            VectorBuiltin::Sum => self.sum(values[0], signed),
            VectorBuiltin::Max => self.maximum(values[0], signed),
            VectorBuiltin::Min => {
                let inverted = self.builder.unary(Unary::Not, values[0]);
                let largest = self.maximum(inverted, signed);
                self.builder
                    .binary_with(Binary::Xor, largest, if signed { -1 } else { 0xffff })
            }
            VectorBuiltin::Or => {
                let bits = self.reduce(Reduction::Or, values[0]);
                self.cell_value(bits, signed)
            }
            VectorBuiltin::CellAt => {
                let index = self.builder.inst(Op::CellIndex, ir::Type::Vector, &[]);
                let wanted = self.builder.splat(values[1]);
                let only = self.builder.compare(Condition::Eq, index, wanted);
                let cell = self.builder.inst(
                    Op::Reduce(Reduction::Sum),
                    ir::Type::I32,
                    &[values[0], only],
                );
                self.cell_value(cell, signed)
            }
            VectorBuiltin::Gather | VectorBuiltin::Scatter => self.access_by_cell(&values, ty),
        }
    }

    /// A sign-extended cell as the `int` that it stands for.
    fn cell_value(&mut self, cell: Value, signed: bool) -> Value {
        self.builder
            .binary_with(Binary::And, cell, if signed { -1 } else { 0xffff })
    }

    fn reduce(&mut self, reduction: Reduction, vector: Value) -> Value {
        let operands: Operands = [vector].into_iter().chain(self.mask()).collect();
        self.builder
            .inst(Op::Reduce(reduction), ir::Type::I32, &operands)
    }

    fn maximum(&mut self, vector: Value, signed: bool) -> Value {
        let bias = if signed { 0 } else { SIGN };
        let ordered = self.builder.binary_with(Binary::Xor, vector, bias);
        let largest = self.reduce(Reduction::Max, ordered);
        self.builder.binary_with(Binary::Add, largest, bias)
    }

    /// The machine sums signed cells, so unsigned ones are each lowered by [`SIGN`] first.
    fn sum(&mut self, vector: Value, signed: bool) -> Value {
        if signed {
            return self.reduce(Reduction::Sum, vector);
        }
        let lowered = self.builder.binary_with(Binary::Xor, vector, SIGN);
        let one = self.builder.constant(ir::Type::Vector, 1);
        let count = match self.mask() {
            Some(_) => self.reduce(Reduction::Sum, one),
            None => self
                .builder
                .int(self.output.options.cells.unwrap_or(0).into()),
        };
        let sum = self.reduce(Reduction::Sum, lowered);
        let bias = self.builder.binary_with(Binary::Mul, count, SIGN);
        self.builder.binary(Binary::Add, sum, bias)
    }

    /// A gather, or with a third value a scatter. An inactive cell of a gather reads the first line.
    fn access_by_cell(&mut self, values: &[Value], pointer: Type) -> Value {
        let access = Access {
            volatile: self
                .types
                .pointee(pointer)
                .is_some_and(|line| line.has(VOLATILE)),
            ..Access::LINE
        };
        let first = self.builder.splat(values[0]);
        let offsets = self.builder.binary_with(Binary::Shl, values[1], 2);
        let addresses = self.builder.binary(Binary::Add, offsets, first);
        let mask = self.mask();
        let Some(&stored) = values.get(2) else {
            let addresses = mask.map_or(addresses, |mask| {
                self.builder.select(mask, addresses, first)
            });
            return self.builder.load(ir::Type::Vector, access, addresses);
        };
        let operands: Operands = [addresses, stored].into_iter().chain(mask).collect();
        self.builder
            .inst(Op::Store(access), ir::Type::Void, &operands);
        self.nothing()
    }
}
