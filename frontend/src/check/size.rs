//! Sizes: those of arrays as they are declared, and what `sizeof` and `_Alignof` give.

use super::Checker;
use crate::ast::{Expr, ExprKind, Flag, Span, Storage};
use crate::diagnostic::Warning;
use crate::limits;
use crate::name::Name;
use crate::operator::Operator;
use crate::types::{Length, Shape, Type};
use connex_ir::{Binary, Space};

impl Checker<'_> {
    /// The type of an array. If its size varies, `sizes` gains the assignment that computes it.
    pub fn array_type(
        &mut self,
        element: Type,
        length: Option<Expr>,
        token: u32,
        sizes: &mut Vec<Expr>,
    ) -> Type {
        let types = &self.unit.types;
        if types.is_error(element) || length.is_some_and(|length| self.is_erroneous(length)) {
            return Type::ERROR;
        }
        if !types.is_complete(element) {
            self.error(
                token,
                format!(
                    "an array cannot have elements of type {}",
                    self.quoted(element)
                ),
            );
            return Type::ERROR;
        }
        let Some(length) = length else {
            return self.unit.types.add(Shape::Array(element, Length::Unknown));
        };
        let length = self.value(length);
        if !self.unit.types.is_integer(self.ty(length)) {
            self.error(
                self.span(length),
                format!(
                    "an array's length cannot have type {}",
                    self.quoted(self.ty(length))
                ),
            );
            return Type::ERROR;
        }
        let count = match self.scopes.at_file_scope() {
            true => self
                .integer_constant(length, "the length of an array at file scope")
                .or(Some(1)),
            false => self.number(length),
        };
        match count {
            Some(..0) => self.error(self.span(length), "an array's length cannot be negative"),
            Some(count) if self.unit.types.variable_size(element).is_none() => {
                return self.fixed_array(element, count as u64, token);
            }
            _ => return self.variable_array(element, length, token, sizes),
        }
        Type::ERROR
    }

    fn variable_array(
        &mut self,
        element: Type,
        length: Expr,
        token: u32,
        sizes: &mut Vec<Expr>,
    ) -> Type {
        self.warn(Warning::Vla, token, "variable-length array");
        let span = Span::from(token);
        let factors = [length, self.stride(element, span)];
        let bytes = self.operate(
            Operator::Integer(Binary::Mul),
            factors,
            Type::UNSIGNED,
            span,
        );
        let size = self.add_object(Name::NONE, Type::UNSIGNED, Storage::Automatic, token);
        let place = self.node(ExprKind::Object(size), Type::UNSIGNED, span);
        sizes.push(self.node(ExprKind::Assign(place, bytes), Type::UNSIGNED, span));
        self.unit
            .types
            .add(Shape::Array(element, Length::Variable(size)))
    }

    pub fn fixed_array(&mut self, element: Type, count: u64, token: u32) -> Type {
        let types = &self.unit.types;
        let size = count.saturating_mul(types.size(element).max(1).into());
        match types.space(element) {
            Space::Local if size / u64::from(types.size(Type::VECTOR)) > limits::LINES => self
                .error(
                    token,
                    format!("the array is larger than {} lines", limits::LINES),
                ),
            _ if size > limits::OBJECT_BYTES => self.error(
                token,
                format!("the array is larger than {} bytes", limits::OBJECT_BYTES),
            ),
            _ => return self.unit.types.array(element, count as usize),
        }
        Type::ERROR
    }

    /// How far a pointer to `ty` steps. As in GNU C, that is 1 for `void` and functions.
    pub fn stride(&mut self, ty: Type, span: Span) -> Expr {
        let types = &self.unit.types;
        if let Some(size) = types.variable_size(ty) {
            let place = self.node(ExprKind::Object(size), Type::UNSIGNED, span);
            return self.node(ExprKind::Load(place), Type::UNSIGNED, span);
        }
        match types.shape(ty) {
            Shape::Error => self.erroneous(span),
            Shape::Void | Shape::Function(_) => self.constant(1, Type::UNSIGNED, span),
            _ if types.is_complete(ty) => {
                self.constant(types.size(ty).into(), Type::UNSIGNED, span)
            }
            _ => self.invalid(
                span,
                format!(
                    "the size of incomplete type {} is not known",
                    self.quoted(ty)
                ),
            ),
        }
    }

    /// `sizeof`, which counts the bytes of a vector's cells although a line takes only 4 addresses.
    pub fn size_of(&mut self, ty: Type, span: Span) -> Expr {
        let stride = self.stride(ty, span);
        match (self.unit.types.space(ty), self.options.cells) {
            (Space::Local, Some(cells)) => {
                let factor = self.constant((cells / 2).into(), Type::UNSIGNED, span);
                self.node(
                    ExprKind::Binary(Operator::Integer(Binary::Mul), stride, factor),
                    self.ty(stride),
                    span,
                )
            }
            _ => stride,
        }
    }

    pub fn size_of_expression(&mut self, operand: Expr, span: Span) -> Expr {
        let ty = self.ty(operand);
        if self.bit_field(operand).is_some() && self.is_lvalue(operand) {
            return self.invalid(span, "cannot take the size of a bit-field");
        }
        if let Some(object) = self.root_object(operand) {
            self.unit.objects[object].usage.read = true;
            if self.unit.objects[object]
                .attributes
                .has(Flag::ArrayParameter)
            {
                let text = format!(
                    "'{}' is a parameter, so this is the size of a pointer, not of the array",
                    self.name_of(object)
                );
                self.warn(Warning::SizeofArrayArgument, span, text);
            }
        }
        let size = self.size_of(ty, span);
        if self.unit.types.variable_size(ty).is_some() {
            self.comma(operand, size, span)
        } else {
            size
        }
    }

    pub fn align_of_expression(&self, operand: Expr) -> u32 {
        let natural = self.unit.types.align(self.ty(operand));
        match self.unit.kind(operand) {
            ExprKind::Object(object) => self.unit.objects[object]
                .attributes
                .align
                .unwrap_or(natural),
            ExprKind::Member(_, field) => self.unit.types.fields[field].packing.apply(natural),
            _ => natural,
        }
    }
}
