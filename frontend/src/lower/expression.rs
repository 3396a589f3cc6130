//! Expressions, as values and as branches. The value of an aggregate is its address.

use super::function::Lowering;
use super::place::Place;
use crate::ast::{Builtin, Expr, ExprData, ExprKind};
use crate::conversion::{self, Step};
use crate::limits;
use crate::operator::Operator;
use crate::types::{ATOMIC, Type};
use connex_ir::{
    self as ir, Block, BranchHint, Condition, Conversion, FloatCondition, Op, Terminator, Value,
};

/// The chance, out of 65535, of what `__builtin_expect` expects.
pub const EXPECTED: u16 = 62_258;

impl Lowering<'_, '_> {
    /// Counts one more level of recursion, which the caller undoes, or reports that it is too deep.
    #[inline]
    pub fn descend(&mut self, expr: Expr) -> bool {
        let allowed = self.depth < limits::EXPRESSION_DEPTH;
        match allowed {
            true => self.depth += 1,
            false => {
                let extent = self.extent(self.unit.exprs[expr].span.focus);
                self.output.diagnostics.fatal(
                    extent,
                    format!(
                        "the expression is deeper than {} operators",
                        limits::EXPRESSION_DEPTH
                    ),
                );
            }
        }
        allowed
    }

    pub fn value(&mut self, expr: Expr) -> Value {
        let ExprData { kind, ty, span } = self.unit.exprs[expr];
        let held = self.types.representation(ty);
        match kind {
            ExprKind::Constant(_) if held == ir::Type::Void => return self.nothing(),
            ExprKind::Constant(bits) => {
                return self.builder.function.floating(Op::Const(bits), held);
            }
            _ if !self.descend(expr) => return self.undefined(held),
            _ => {}
        }
        let value = self.compute(expr, kind, ty, span.focus);
        self.depth -= 1;
        value
    }

    #[inline]
    fn compute(&mut self, expr: Expr, kind: ExprKind, ty: Type, token: u32) -> Value {
        let held = self.types.representation(ty);
        let mut apply = |op, operand| {
            let operand = self.value(operand);
            self.at(token);
            self.builder.inst(op, held, &[operand])
        };
        match kind {
            ExprKind::Unary(op, operand) => apply(Op::Unary(op), operand),
            ExprKind::FloatNeg(operand) => apply(Op::FloatNeg, operand),
            ExprKind::Reinterpret(operand) => apply(Op::Convert(Conversion::Reinterpret), operand),
            ExprKind::Constant(_) => self.value(expr),
            ExprKind::Object(_)
            | ExprKind::Literal(_)
            | ExprKind::Deref(_)
            | ExprKind::Member(..) => self.place(expr).address,
            ExprKind::Address(place) => self.place(place).address,
            ExprKind::Load(place) => {
                let place = self.place(place);
                self.at(token);
                self.read(place)
            }
            ExprKind::Convert(operand) => {
                let value = self.value(operand);
                self.convert(value, self.unit.ty(operand), ty)
            }
            ExprKind::Not(operand) => {
                let value = self.value(operand);
                self.is_zero(value)
            }
            ExprKind::Binary(operator, a, b) => {
                let operands = [self.value(a), self.value(b)];
                self.at(token);
                self.operate(operator, operands, held)
            }
            ExprKind::Logical(both, a, b) if self.is_by_cell(a) => self.logical_by_cell(both, a, b),
            ExprKind::Logical(both, a, b) => self.logical(both, a, b, held),
            ExprKind::Conditional(condition, a, b) if self.is_by_cell(condition) => {
                self.choose_by_cell(condition, a, b)
            }
            ExprKind::Conditional(condition, a, b) => {
                self.choose(condition, held, |this, first| {
                    this.value(if first { a } else { b })
                })
            }
            ExprKind::Comma(first, last) => {
                self.value(first);
                self.value(last)
            }
            ExprKind::Assign(place, source) => self.assignment(place, source, token),
            ExprKind::Update {
                place,
                operand,
                value,
                gives_old,
            } => self.updated(place, operand, value, gives_old),
            ExprKind::Old | ExprKind::Operand => {
                self.update.expect("these stand only in an update")
                    [usize::from(matches!(kind, ExprKind::Operand))]
            }
            ExprKind::Call(callee, arguments) => self.call(expr, callee, arguments, None),
            ExprKind::Builtin(builtin, operands) => {
                self.builtin(builtin, self.unit.list(operands), ty)
            }
            ExprKind::Statements(block) => self.statement_expression(block, ty),
        }
    }

    pub fn is_by_cell(&self, expr: Expr) -> bool {
        self.types.is_vector(self.unit.ty(expr))
    }

    pub fn convert(&mut self, value: Value, from: Type, to: Type) -> Value {
        if self.types.is_void(to) {
            return self.nothing();
        }
        if self.types.plain(to) == Type::BOOL {
            return self.truth(value);
        }
        conversion::steps(self.types, from, to)
            .into_iter()
            .fold(value, |value, step| self.take_step(step, value))
    }

    fn take_step(
        &mut self,
        Step {
            op,
            result,
            constant,
        }: Step,
        value: Value,
    ) -> Value {
        match constant.map(|bits| self.builder.constant(self.builder.ty(value), bits as i64)) {
            Some(constant) => self.builder.inst(op, result, &[value, constant]),
            None => self.builder.inst(op, result, &[value]),
        }
    }

    /// 1 where a value is not zero, else 0.
    pub fn truth(&mut self, value: Value) -> Value {
        match self.builder.function[value].op {
            Op::Compare(_) | Op::FloatCompare(_) => value,
            _ => self.take_step(conversion::is_not_zero(self.builder.ty(value)), value),
        }
    }

    pub fn is_zero(&mut self, value: Value) -> Value {
        let ty = self.builder.ty(value);
        let test = conversion::is_not_zero(self.builder.ty(value));
        let op = if ty.is_float() {
            Op::FloatCompare(FloatCondition::Eq)
        } else {
            Op::Compare(Condition::Eq)
        };
        self.take_step(Step { op, ..test }, value)
    }

    fn operate(&mut self, operator: Operator, [a, b]: [Value; 2], ty: ir::Type) -> Value {
        match operator {
            Operator::Integer(op) if op.divides() && ty == ir::Type::Vector => {
                let divisor = self.harmless_divisor(b);
                self.builder.binary(op, a, divisor)
            }
            Operator::Integer(op) => self.builder.binary(op, a, b),
            _ => self
                .builder
                .inst(operator.op(), ty, &operator.order([a, b])),
        }
    }

    fn assignment(&mut self, place: Expr, source: Expr, token: u32) -> Value {
        let ty = self.unit.ty(place);
        if self.types.is_aggregate(ty) && !ty.has(ATOMIC) {
            let (from, to) = (self.place(source), self.place(place));
            self.at(token);
            self.copy(to, from, self.types.size(ty));
            // The value is not another access to a `volatile` object.
            return self.read(Place {
                ty: to.ty.unqualified(),
                ..to
            });
        }
        let (value, place) = (self.value(source), self.place(place));
        self.at(token);
        self.assign(place, value)
    }

    fn updated(&mut self, place: Expr, operand: Expr, value: Expr, gives_old: bool) -> Value {
        let token = self.unit.exprs[value].span.focus;
        let operand = self.value(operand);
        let place = self.place(place);
        let mut combine = |this: &mut Self, old| {
            this.update = Some([old, operand]);
            this.value(value)
        };
        self.at(token);
        let (old, new) = if place.ty.has(ATOMIC) {
            self.atomic_update(place, &mut combine)
        } else {
            let old = self.read(place);
            let new = combine(self, old);
            (old, self.assign(place, new))
        };
        if gives_old { old } else { new }
    }

    /// Branches on a condition, and joins what `arm` gives on its two sides.
    fn choose(
        &mut self,
        condition: Expr,
        ty: ir::Type,
        mut arm: impl FnMut(&mut Self, bool) -> Value,
    ) -> Value {
        let (then, otherwise, join) = (self.new_block(), self.new_block(), self.new_block());
        self.branch(condition, then, otherwise, BranchHint::default());
        for (block, first) in [(then, true), (otherwise, false)] {
            self.builder.block = block;
            let value = [arm(self, first)];
            self.builder
                .jump(join, if ty == ir::Type::Void { &[] } else { &value });
        }
        self.builder.block = join;
        if ty == ir::Type::Void {
            self.nothing()
        } else {
            self.builder.function.add_param(join, ty)
        }
    }

    /// `a && b` or `a || b` as a value, where `a` is a scalar.
    fn logical(&mut self, both: bool, a: Expr, b: Expr, ty: ir::Type) -> Value {
        self.choose(a, ty, |this, holds| match holds == both {
            true => {
                let value = this.value(b);
                this.truth(value)
            }
            false => this.builder.constant(ty, holds.into()),
        })
    }

    /// Ends the current block by going to `then` if a scalar is not zero.
    pub fn branch(&mut self, condition: Expr, then: Block, otherwise: Block, hint: BranchHint) {
        if !self.descend(condition) {
            return;
        }
        let ExprData { kind, ty, span } = self.unit.exprs[condition];
        match kind {
            ExprKind::Not(inner) => self.branch(inner, otherwise, then, hint.inverted()),
            ExprKind::Convert(inner) if self.keeps_truth(self.unit.ty(inner), ty) => {
                self.branch(inner, then, otherwise, hint)
            }
            ExprKind::Builtin(Builtin::Expect(holds), operand) => {
                let taken = Some(if holds { EXPECTED } else { !EXPECTED });
                self.branch(
                    self.unit.list(operand)[0],
                    then,
                    otherwise,
                    BranchHint { taken, ..hint },
                );
            }
            ExprKind::Logical(both, a, b) => {
                let second = self.new_block();
                self.branch(
                    a,
                    if both { second } else { then },
                    if both { otherwise } else { second },
                    hint,
                );
                self.builder.block = second;
                self.branch(b, then, otherwise, hint);
            }
            _ => {
                let mut condition = self.value(condition);
                self.at(span.focus);
                if self.builder.ty(condition) != ir::Type::I32 {
                    condition = self.truth(condition);
                }
                match self.builder.function.bits_of(condition) {
                    Some(bits) => self
                        .builder
                        .jump(if bits != 0 { then } else { otherwise }, &[]),
                    None => self.builder.terminate(Terminator::Branch {
                        condition,
                        edges: [then.into(), otherwise.into()],
                        hint,
                    }),
                }
            }
        }
        self.depth -= 1;
    }

    fn keeps_truth(&self, from: Type, to: Type) -> bool {
        let types = self.types;
        types.plain(to) == Type::BOOL
            || types.is_integer(from) && types.is_integer(to) && types.size(from) <= types.size(to)
    }
}
