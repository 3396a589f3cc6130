//! Literals, unary operators, subscripts, members and sizes.

use super::Checker;
use crate::ast::*;
use crate::diagnostic::{Warning, closest};
use crate::literal::{self, Encoding, Number};
use crate::name::Name;
use crate::operator::Operator;
use crate::token::Kind;
use crate::types::{Field, Shape, Type};
use connex_ir::{Binary, Space, Unary};

impl Checker<'_> {
    pub fn number_literal(&mut self, token: u32) -> Expr {
        let (bits, ty) = match literal::number(self.names.bytes(self.tokens[token as usize].name)) {
            Ok(Number::Integer {
                value,
                decimal,
                unsigned,
                longs,
            }) => {
                let ranks = [(Type::INT, 32), (Type::LONG, 32), (Type::LONG_LONG, 64)];
                let fitting = ranks[longs as usize..].iter().find_map(|&(ty, bits)| {
                    match 64 - value.leading_zeros() {
                        needed if needed < bits && !unsigned => Some(ty),
                        needed => {
                            (needed <= bits && (unsigned || !decimal)).then_some(ty.unsigned())
                        }
                    }
                });
                (value, fitting.unwrap_or(Type::UNSIGNED_LONG_LONG))
            }
            Ok(Number::Float(bits)) => (bits.into(), Type::FLOAT),
            Ok(Number::Double { bits, long }) => (
                bits,
                if long {
                    Type::LONG_DOUBLE
                } else {
                    Type::DOUBLE
                },
            ),
            Err(text) => return self.invalid(token, text),
        };
        self.constant(bits, ty, token.into())
    }

    pub fn character_literal(&mut self, token: u32) -> Expr {
        let spelling = self.names.bytes(self.tokens[token as usize].name);
        let ty = match Encoding::of(spelling) {
            Encoding::Plain => Type::INT,
            Encoding::Utf8 => Type::UNSIGNED_CHAR,
            encoding => unit_type(encoding),
        };
        match literal::character(spelling, self.options.char_is_signed) {
            Ok((value, several)) => {
                if several {
                    self.warn(
                        Warning::Multichar,
                        token,
                        "character constant holds more than one character",
                    );
                }
                self.constant(value as u64, ty, token.into())
            }
            Err(text) => self.invalid(token, text),
        }
    }

    /// The array of these code units and a terminator.
    pub fn string(&mut self, mut bytes: Vec<u8>, encoding: Encoding, span: Span) -> Expr {
        bytes.resize(bytes.len() + encoding.unit_size(), 0);
        let ty = self
            .unit
            .types
            .array(unit_type(encoding), bytes.len() / encoding.unit_size());
        self.constant_object(
            ty,
            Image {
                size: bytes.len() as u32,
                bytes,
                ..Image::default()
            },
            span,
        )
    }

    pub(super) fn constant_object(&mut self, ty: Type, image: Image, span: Span) -> Expr {
        let object = self.add_object(Name::NONE, ty, Storage::String, span.focus);
        self.unit.objects[object].definition = Definition::Image(image);
        self.node(ExprKind::Object(object), ty, span)
    }

    pub fn is_string_literal(&self, expr: Expr) -> bool {
        matches!(self.unit.kind(expr), ExprKind::Object(object) if self.unit.objects[object].storage == Storage::String)
    }

    pub fn compound_literal(&mut self, ty: Type, items: Vec<Item>, span: Span) -> Expr {
        let is_static = self.function.object.is_none() && self.scopes.at_file_scope();
        let object = self.add_object(
            Name::NONE,
            ty,
            if is_static {
                Storage::Static
            } else {
                Storage::Automatic
            },
            span.focus,
        );
        self.initialize(object, ty, items);
        self.node(
            if is_static {
                ExprKind::Object(object)
            } else {
                ExprKind::Literal(object)
            },
            ty,
            span,
        )
    }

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
        let (ty, operator) = (
            self.ty(record),
            Span {
                focus: span.last - 1,
                ..span
            },
        );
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

fn unit_type(encoding: Encoding) -> Type {
    match encoding {
        Encoding::Plain | Encoding::Utf8 => Type::CHAR,
        Encoding::Utf16 => Type::UNSIGNED_SHORT,
        Encoding::Utf32 => Type::UNSIGNED,
        Encoding::Wide => Type::INT,
    }
}
