//! Binary operators, `?:` and the comma.

use super::Checker;
use crate::ast::{Expr, ExprKind, Span};
use crate::diagnostic::Warning;
use crate::operator::{self, Operator};
use crate::token::Kind;
use crate::types::{Shape, Type};
use connex_ir::Binary;

impl Checker<'_> {
    /// Any operator that [`operator::precedence`] knows.
    pub fn binary(&mut self, kind: Kind, left: Expr, right: Expr, span: Span) -> Expr {
        use Shape::{Error, Float, Integer, Pointer, Vector};
        if matches!(kind, Kind::AmpAmp | Kind::PipePipe) {
            return self.logical(kind == Kind::AmpAmp, left, right, span);
        }
        let (a, b) = (self.value(left), self.value(right));
        let compares = operator::is_comparison(kind);
        match (
            kind,
            self.unit.types.shape(self.ty(a)),
            self.unit.types.shape(self.ty(b)),
        ) {
            (_, Error, _) | (_, _, Error) => self.erroneous(span),
            (_, Integer { .. } | Vector { .. }, Integer { .. } | Vector { .. }) => {
                self.integer_binary(kind, a, b, span)
            }
            (_, Integer { .. } | Float { .. }, Integer { .. } | Float { .. })
                if let Some(operator) = Operator::on_floats(kind) =>
            {
                let ty = self.common_type(a, b);
                self.operate(operator, [a, b], ty, span)
            }
            (Kind::Plus, Pointer(_), Integer { .. }) => {
                self.pointer_offset(Binary::Add, a, b, span)
            }
            (Kind::Plus, Integer { .. }, Pointer(_)) => {
                self.pointer_offset(Binary::Add, b, a, span)
            }
            (Kind::Minus, Pointer(_), Integer { .. }) => {
                self.pointer_offset(Binary::Sub, a, b, span)
            }
            (Kind::Minus, Pointer(x), Pointer(y))
                if self.unit.types.compatible_unqualified(x, y) =>
            {
                self.pointer_difference(a, b, x, span)
            }
            (_, Pointer(_) | Integer { .. }, Pointer(_) | Integer { .. }) if compares => {
                self.lint_string_comparison([a, b], span);
                let ty = self.common_pointer(a, b, "comparison", span);
                self.operate(Operator::on_integers(kind, false), [a, b], ty, span)
            }
            _ => {
                let (left, right) = (self.quoted(self.ty(a)), self.quoted(self.ty(b)));
                self.invalid(
                    span,
                    format!(
                        "invalid operands to '{}': {left} and {right}",
                        kind.spelling()
                    ),
                )
            }
        }
    }

    pub(super) fn common_type(&self, a: Expr, b: Expr) -> Type {
        self.unit
            .types
            .common(self.promoted_type(a), self.promoted_type(b))
    }

    /// Applies an operator to operands converted to `ty`.
    pub(super) fn operate(
        &mut self,
        operator: Operator,
        operands: [Expr; 2],
        ty: Type,
        span: Span,
    ) -> Expr {
        let [a, b] = operands.map(|operand| self.convert(operand, ty));
        let result = match self.unit.types.shape(ty) {
            Shape::Vector { .. } if operator.compares() => Type::VECTOR,
            _ if operator.compares() => Type::INT,
            _ => ty,
        };
        self.node(ExprKind::Binary(operator, a, b), result, span)
    }

    fn integer_binary(&mut self, kind: Kind, a: Expr, b: Expr, span: Span) -> Expr {
        let (types, common) = (&self.unit.types, self.common_type(a, b));
        let shifts = matches!(kind, Kind::ShiftLeft | Kind::ShiftRight);
        let follows_left = shifts && (types.is_vector(self.ty(a)) || !types.is_vector(common));
        let ty = if follows_left {
            self.promoted_type(a)
        } else {
            common
        };
        let operator = Operator::on_integers(kind, types.is_signed(ty));
        if !types.is_vector(ty) {
            self.lint_integer_operation(kind, a, b, ty, span);
            if shifts {
                let (a, b) = (self.convert(a, ty), self.convert(b, Type::INT));
                return self.node(ExprKind::Binary(operator, a, b), ty, span);
            }
        }
        self.operate(operator, [a, b], ty, span)
    }

    pub(super) fn pointer_offset(
        &mut self,
        op: Binary,
        pointer: Expr,
        index: Expr,
        span: Span,
    ) -> Expr {
        let ty = self.ty(pointer);
        let stride = self.stride(self.unit.types.pointee(ty).unwrap_or(Type::ERROR), span);
        let bytes = match self.unit.constant(stride) {
            _ if self.is_erroneous(stride) => return stride,
            Some(1) => self.convert(index, Type::INT),
            _ => {
                let index = self.convert(index, Type::INT);
                self.node(
                    ExprKind::Binary(Operator::Integer(Binary::Mul), index, stride),
                    Type::INT,
                    span,
                )
            }
        };
        self.node(
            ExprKind::Binary(Operator::Integer(op), pointer, bytes),
            ty,
            span,
        )
    }

    fn pointer_difference(&mut self, a: Expr, b: Expr, target: Type, span: Span) -> Expr {
        let bytes = self.operate(Operator::Integer(Binary::Sub), [a, b], Type::INT, span);
        let stride = self.stride(target, span);
        let (op, by) = match self.unit.constant(stride) {
            Some(size) if size.is_power_of_two() => (
                Binary::Shr,
                self.constant(size.trailing_zeros().into(), Type::INT, span),
            ),
            _ => (Binary::Div, stride),
        };
        self.operate(Operator::Integer(op), [bytes, by], Type::INT, span)
    }

    /// The type in which two values meet, when one at least is a pointer and the other may be an integer.
    fn common_pointer(&mut self, a: Expr, b: Expr, place: &str, span: Span) -> Type {
        let (x, y) = (self.ty(a), self.ty(b));
        let mismatch = |this: &mut Self, warning, what: &str| {
            this.warn(
                warning,
                span,
                format!(
                    "{place} mixes {what}: {} and {}",
                    this.quoted(x),
                    this.quoted(y)
                ),
            );
        };
        let (first, second) = match (self.unit.types.pointee(x), self.unit.types.pointee(y)) {
            (Some(_), _) if self.is_null(b) => return x,
            (_, Some(_)) if self.is_null(a) => return y,
            (Some(first), Some(second)) => (first, second),
            (first, _) => {
                mismatch(self, Warning::IntConversion, "a pointer and an integer");
                return if first.is_some() { x } else { y };
            }
        };
        let types = &mut self.unit.types;
        let qualifiers = types.qualifiers(first) | types.qualifiers(second);
        let target = match () {
            _ if types.compatible_unqualified(first, second) => types.composite(first, second),
            _ if types.is_vector(first) && types.is_vector(second) => Type::UNSIGNED_VECTOR,
            _ if !self.same_memory(x, y, span) => return x,
            _ if [first, second]
                .iter()
                .any(|&ty| self.unit.types.is_void(ty)) =>
            {
                Type::VOID
            }
            _ => {
                mismatch(
                    self,
                    Warning::IncompatiblePointers,
                    "incompatible pointer types",
                );
                Type::VOID
            }
        };
        let target = self.unit.types.qualify(target, qualifiers);
        self.unit.types.pointer_to(target)
    }

    /// The value of an operand that is tested against zero: a scalar or a vector.
    fn tested(&mut self, expr: Expr) -> Expr {
        let value = self.value(expr);
        match self.unit.types.shape(self.ty(value)) {
            Shape::Void | Shape::Record(_) => self.invalid(
                self.span(value),
                format!(
                    "a condition must be a scalar, not {}",
                    self.quoted(self.ty(value))
                ),
            ),
            _ => value,
        }
    }

    /// The condition of an `if` or a loop.
    pub fn condition(&mut self, expr: Expr) -> Expr {
        self.lint_condition(expr);
        let value = self.tested(expr);
        if self.unit.types.is_vector(self.ty(value)) {
            let advice = "use 'where' to mask cells, or 'reduceOr' to test them all";
            return self.invalid(
                self.span(value),
                format!("a condition must be a scalar; {advice}"),
            );
        }
        value
    }

    fn logical(&mut self, both: bool, left: Expr, right: Expr, span: Span) -> Expr {
        let (a, mut b) = (self.tested(left), self.tested(right));
        let [first, second] = [a, b].map(|value| self.unit.types.is_vector(self.ty(value)));
        if first && !second {
            let truth = self.convert(b, Type::BOOL);
            b = self.convert(truth, Type::VECTOR);
        }
        self.node(
            ExprKind::Logical(both, a, b),
            if first || second {
                Type::VECTOR
            } else {
                Type::INT
            },
            span,
        )
    }

    /// `condition ? then : otherwise`, where GNU C lets the middle be left out.
    pub fn conditional(
        &mut self,
        condition: Expr,
        then: Option<Expr>,
        otherwise: Expr,
        span: Span,
    ) -> Expr {
        let condition = self.tested(condition);
        let (condition, a) = match then {
            Some(then) => (condition, self.value(then)),
            None if self.bit_field(condition).is_some() => {
                let promoted = self.promote(condition);
                self.keep(promoted)
            }
            None => self.keep(condition),
        };
        let b = self.value(otherwise);
        let by_cell = self.unit.types.is_vector(self.ty(condition));
        let ty = self.type_of_arms([a, b], by_cell, span);
        if self.unit.types.is_error(ty) {
            return self.erroneous(span);
        }
        let (a, b) = (self.convert(a, ty), self.convert(b, ty));
        match by_cell {
            // Both arms run whatever the mask, so neither may be folded away.
            true => self.unit.exprs.push(crate::ast::ExprData {
                kind: ExprKind::Conditional(condition, a, b),
                ty,
                span,
            }),
            false => self.node(ExprKind::Conditional(condition, a, b), ty, span),
        }
    }

    fn type_of_arms(&mut self, [a, b]: [Expr; 2], by_cell: bool, span: Span) -> Type {
        use Shape::{Error, Float, Integer, Pointer, Record, Vector, Void};
        let (x, y) = (self.ty(a), self.ty(b));
        match (self.unit.types.shape(x), self.unit.types.shape(y)) {
            (Error, _) | (_, Error) => Type::ERROR,
            (Integer { .. }, Integer { .. }) if by_cell => Type::VECTOR,
            (Integer { .. } | Vector { .. }, Integer { .. } | Vector { .. }) => {
                self.common_type(a, b)
            }
            _ if by_cell => {
                self.error(
                    span,
                    "a vector condition chooses only between vectors and integers",
                );
                Type::ERROR
            }
            (Integer { .. } | Float { .. }, Integer { .. } | Float { .. }) => {
                self.common_type(a, b)
            }
            (Void, _) | (_, Void) => Type::VOID,
            (Record(first), Record(second)) if first == second => x,
            (Pointer(_) | Integer { .. }, Pointer(_) | Integer { .. }) => {
                self.common_pointer(a, b, "'?:'", span)
            }
            _ => {
                let (x, y) = (self.quoted(x), self.quoted(y));
                self.error(
                    span,
                    format!("the arms of '?:' have incompatible types {x} and {y}"),
                );
                Type::ERROR
            }
        }
    }

    pub fn comma(&mut self, first: Expr, last: Expr, span: Span) -> Expr {
        let (first, last) = (self.value(first), self.value(last));
        self.node(ExprKind::Comma(first, last), self.ty(last), span)
    }
}
