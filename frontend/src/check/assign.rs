//! Assignments, compound assignments, increments and decrements.

use super::{Checker, Purpose};
use crate::ast::{Expr, ExprKind, Span};
use crate::token::Kind;
use crate::types::{CONST, Shape, Type};

impl Checker<'_> {
    /// Whether a place may be assigned. If it may not, that is reported.
    pub fn modifiable(&mut self, place: Expr, span: Span) -> bool {
        let (types, ty) = (&self.unit.types, self.ty(place));
        let variable = self.root_object(place);
        let text = match types.shape(ty) {
            Shape::Error => return false,
            _ if !self.is_lvalue(place) => "expression is not assignable".into(),
            Shape::Array(..) | Shape::Function(_) | Shape::Void => {
                format!("cannot assign to an object of type {}", self.quoted(ty))
            }
            _ if ty.has(CONST) => match self.unit.kind(place) {
                ExprKind::Object(object) => format!(
                    "cannot assign to '{}', whose type is {}",
                    self.name_of(object),
                    self.quoted(ty)
                ),
                _ => format!(
                    "cannot assign to a read-only object of type {}",
                    self.quoted(ty)
                ),
            },
            Shape::Record(record) if types.records[record].has_const_member => {
                format!(
                    "cannot assign to {}, which has a const member",
                    self.quoted(ty)
                )
            }
            _ => {
                if let Some(object) = variable {
                    self.unit.objects[object].usage.written = true;
                }

                return true;
            }
        };
        self.error(span, text);
        if let Some(object) = variable {
            self.note(self.unit.objects[object].token, "it is declared here");
        }
        false
    }

    pub fn assign(&mut self, place: Expr, value: Expr, span: Span) -> Expr {
        let ty = self.ty(place).unqualified();
        let value = self.value(value);
        if !self.modifiable(place, span) {
            return self.erroneous(span);
        }
        let value = self.assigned(value, ty, Purpose::Assignment);
        self.node(ExprKind::Assign(place, value), ty, span)
    }

    /// `place op= operand`.
    pub fn compound_assign(&mut self, kind: Kind, place: Expr, operand: Expr, span: Span) -> Expr {
        self.update(place, operand, false, span, |this, old, operand| {
            this.binary(kind, old, operand, span)
        })
    }

    /// `++` or `--`.
    pub fn increment(&mut self, kind: Kind, place: Expr, postfix: bool, span: Span) -> Expr {
        let (types, ty) = (&self.unit.types, self.ty(place));
        if types.record(ty).is_some() {
            return self.invalid(
                span,
                format!(
                    "invalid operand of type {} to '{}'",
                    self.quoted(ty),
                    kind.spelling()
                ),
            );
        }
        let kind = if kind == Kind::PlusPlus {
            Kind::Plus
        } else {
            Kind::Minus
        };
        let one = self.constant(1, Type::INT, span);
        self.update(place, one, postfix, span, |this, old, one| {
            this.binary(kind, old, one, span)
        })
    }

    /// Replaces the value in `place` by what `combine` makes of it and of `operand`.
    pub(super) fn update(
        &mut self,
        place: Expr,
        operand: Expr,
        gives_old: bool,
        span: Span,
        combine: impl FnOnce(&mut Self, Expr, Expr) -> Expr,
    ) -> Expr {
        let (ty, operand) = (self.ty(place).unqualified(), self.value(operand));
        if self.is_lvalue(place) && !self.unit.types.is_array(ty) {
            self.value(place);
        }
        if !self.modifiable(place, span) {
            return self.erroneous(span);
        }
        let old = self.stand_in(ExprKind::Old, place);
        let right = if self.unit.constant(operand).is_some() {
            operand
        } else {
            self.stand_in(ExprKind::Operand, operand)
        };
        let value = combine(self, old, right);
        let value = self.assigned(value, ty, Purpose::Assignment);
        self.node(
            ExprKind::Update {
                place,
                operand,
                value,
                gives_old,
            },
            ty,
            span,
        )
    }

    /// A placeholder for the value of `expr`, promoted already if that is a bit-field.
    fn stand_in(&mut self, kind: ExprKind, expr: Expr) -> Expr {
        let value = self.node(kind, self.ty(expr).unqualified(), self.span(expr));
        if self.bit_field(expr).is_some() {
            self.convert(value, self.promoted_type(expr))
        } else {
            value
        }
    }
}
