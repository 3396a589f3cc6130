//! Numbers, characters, strings and compound literals, as typed nodes.

use super::Checker;
use crate::ast::{Definition, Expr, ExprKind, Image, Item, Span, Storage};
use crate::diagnostic::Warning;
use crate::literal::{self, Encoding, Number};
use crate::name::Name;
use crate::types::Type;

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
}

fn unit_type(encoding: Encoding) -> Type {
    match encoding {
        Encoding::Plain | Encoding::Utf8 => Type::CHAR,
        Encoding::Utf16 => Type::UNSIGNED_SHORT,
        Encoding::Utf32 => Type::UNSIGNED,
        Encoding::Wide => Type::INT,
    }
}
