//! Unary operators, subscripts and members.

use super::Checker;
use crate::ast::{Expr, ExprKind, Object, Span, Storage};
use crate::diagnostic::closest;
use crate::token::Kind;
use crate::types::{Field, Shape, Type};
use connex_ir::{Binary, Unary};

impl Checker<'_> {
    /// The variable that a place is, or is a member of.
    pub(super) fn root_object(&self, mut place: Expr) -> Option<Object> {
        while let ExprKind::Member(record, _) = self.unit.kind(place) {
            place = record;
        }
        if let ExprKind::Object(object) = self.unit.kind(place) {
            Some(object)
        } else {
            None
        }
    }

    pub fn is_lvalue(&self, mut expr: Expr) -> bool {
        while let ExprKind::Member(record, _) = self.unit.kind(expr) {
            expr = record;
        }
        matches!(
            self.unit.kind(expr),
            ExprKind::Object(_) | ExprKind::Literal(_) | ExprKind::Deref(_)
        )
    }

    /// `+`, `-`, `~` or `!`.
    pub fn arithmetic_unary(&mut self, operator: Kind, operand: Expr, span: Span) -> Expr {
        let value = if operator == Kind::Bang {
            self.value(operand)
        } else {
            self.promote(operand)
        };
        let ty = self.ty(value);
        let (kind, ty) = match (operator, self.unit.types.shape(ty)) {
            (_, Shape::Error) => return value,
            (Kind::Bang, Shape::Vector { .. }) => (ExprKind::Not(value), Type::VECTOR),
            (Kind::Bang, Shape::Integer { .. } | Shape::Float { .. } | Shape::Pointer(_)) => {
                (ExprKind::Not(value), Type::INT)
            }
            (Kind::Plus, Shape::Integer { .. } | Shape::Float { .. } | Shape::Vector { .. }) => {
                (ExprKind::Convert(value), ty)
            }
            (Kind::Minus, Shape::Float { .. }) => (ExprKind::FloatNeg(value), ty),
            (Kind::Minus, Shape::Integer { .. } | Shape::Vector { .. }) => {
                (ExprKind::Unary(Unary::Neg, value), ty)
            }
            (Kind::Tilde, Shape::Integer { .. } | Shape::Vector { .. }) => {
                (ExprKind::Unary(Unary::Not, value), ty)
            }
            _ => {
                return self.invalid(
                    span,
                    format!(
                        "invalid operand of type {} to unary '{}'",
                        self.quoted(ty),
                        operator.spelling()
                    ),
                );
            }
        };
        self.node(kind, ty, span)
    }

    pub fn address_of(&mut self, place: Expr, span: Span) -> Expr {
        let in_register = self
            .root_object(place)
            .is_some_and(|object| self.unit.objects[object].storage == Storage::Register);
        let obstacle = match () {
            _ if self.is_erroneous(place) => return place,
            _ if !self.is_lvalue(place) => {
                format!("a value of type {}", self.quoted(self.ty(place)))
            }
            _ if self.bit_field(place).is_some() => "a bit-field".into(),
            _ if in_register => "a register variable".into(),
            _ => return self.address_as(place, self.ty(place), span),
        };
        self.invalid(span, format!("cannot take the address of {obstacle}"))
    }

    pub fn dereference(&mut self, pointer: Expr, span: Span) -> Expr {
        let pointer = self.value(pointer);
        match self.unit.types.shape(self.ty(pointer)) {
            Shape::Error => pointer,
            Shape::Pointer(target) => self.node(ExprKind::Deref(pointer), target, span),
            _ => self.invalid(
                span,
                format!("'*' needs a pointer, not {}", self.quoted(self.ty(pointer))),
            ),
        }
    }

    pub fn subscript(&mut self, array: Expr, index: Expr, span: Span) -> Expr {
        let (mut pointer, mut offset) = (self.value(array), self.value(index));
        if self.unit.types.is_integer(self.ty(pointer))
            && self.unit.types.pointee(self.ty(offset)).is_some()
        {
            (pointer, offset) = (offset, pointer);
        }
        let (base, by) = (self.ty(pointer), self.ty(offset));
        match (self.unit.types.shape(base), self.unit.types.shape(by)) {
            (Shape::Error, _) | (_, Shape::Error) => self.erroneous(span),
            (Shape::Pointer(_), Shape::Integer { .. }) => {
                let address = self.pointer_offset(Binary::Add, pointer, offset, span);
                self.use_address_safely(pointer);
                self.lint_array_bounds(array, offset, span);
                self.dereference(address, span)
            }
            (Shape::Pointer(_), Shape::Vector { .. }) => self.invalid(
                span,
                "a vector cannot be a subscript; use 'gather' or 'scatter'",
            ),
            (Shape::Pointer(_), _) => self.invalid(
                self.span(offset),
                format!(
                    "array subscript of type {} is not an integer",
                    self.quoted(by)
                ),
            ),
            (Shape::Vector { .. }, _) => self.invalid(
                span,
                "a vector cannot be subscripted; 'cellAt' reads one cell",
            ),
            _ => self.invalid(
                span,
                format!(
                    "subscripted value of type {} is not an array or pointer",
                    self.quoted(base)
                ),
            ),
        }
    }

    /// `record.name` or `record->name`, where the name is the last token of `span`.
    pub fn member(&mut self, record: Expr, arrow: bool, span: Span) -> Expr {
        let ty = self.ty(record);
        let operator = Span {
            focus: span.last - 1,
            ..span
        };
        let is_pointer = matches!(
            self.unit.types.shape(ty),
            Shape::Pointer(_) | Shape::Array(..)
        );
        let mut place = if is_pointer {
            self.dereference(record, span)
        } else {
            record
        };
        if arrow != is_pointer && self.unit.types.record(self.ty(place)).is_some() {
            let (is, meant) = if arrow { ("is not", ".") } else { ("is", "->") };
            self.error(
                operator,
                format!(
                    "{} {is} a pointer; did you mean '{meant}'?",
                    self.quoted(ty)
                ),
            );
        }
        let Some(path) = self.member_path(self.ty(place), span) else {
            return self.erroneous(span);
        };
        for field in path {
            let ty = self.unit.types.qualify(
                self.unit.types.fields[field].ty,
                self.ty(place).qualifiers(),
            );
            place = self.node(ExprKind::Member(place, field), ty, span);
        }
        place
    }

    /// The members that lead to the one named by the last token of `span`.
    pub fn member_path(&mut self, ty: Type, span: Span) -> Option<smallvec::SmallVec<[Field; 2]>> {
        let (types, name) = (&self.unit.types, self.tokens[span.last as usize].name);
        if let found @ Some(_) = types.path_to(ty, name) {
            return found;
        }
        let (word, quoted) = (self.token_text(span.last), self.quoted(ty));
        let text = match types.record(ty) {
            None if types.is_error(ty) => return None,
            None => format!("{quoted} is not a structure or union, so it has no member '{word}'"),
            Some(record) if !record.complete => {
                format!("{quoted} is incomplete, so it has no member '{word}'")
            }
            Some(record) => {
                let names = record
                    .by_name
                    .keys()
                    .map(|&name| (self.names.bytes(name), name));
                let advice = closest(word.as_bytes(), names)
                    .map(|name| format!("; did you mean '{}'?", self.names.text(name)));
                format!(
                    "no member named '{word}' in {quoted}{}",
                    advice.unwrap_or_default()
                )
            }
        };
        self.error(
            Span {
                focus: span.last,
                ..span
            },
            text,
        );
        None
    }
}
