//! Declaration specifiers: the words before the declarators.

use super::{Parsed, Parser};
use crate::ast::{Attributes, Flag};
use crate::check::{Meaning, StorageClass};
use crate::diagnostic::Warning;
use crate::token::Kind;
use crate::types::{ATOMIC, CONST, Qualifiers, RESTRICT, Type, VOLATILE};

#[derive(Clone, Copy)]
pub struct Specifiers {
    pub ty: Type,
    pub class: StorageClass,
    pub thread_local: bool,
    pub attributes: Attributes,
    /// `__auto_type`: the type is the initializer's.
    pub inferred: bool,
}

/// The type specifiers read so far.
#[derive(Default)]
struct Words {
    base: Option<Type>,
    signed: Option<bool>,
    short: bool,
    longs: u8,
    contradictory: bool,
}

impl Words {
    fn is_empty(&self) -> bool {
        self.base.is_none() && self.signed.is_none() && !self.short && self.longs == 0
    }

    fn set_base(&mut self, ty: Type) {
        self.contradictory |= self.base.replace(ty).is_some();
    }

    fn resolve(&self) -> Option<Type> {
        let signed = match (
            self.base.unwrap_or(Type::INT),
            self.short,
            self.longs,
            self.signed,
        ) {
            _ if self.contradictory => return None,
            (base, false, 0, None) => return Some(base),
            (Type::DOUBLE, false, 1, None) => return Some(Type::LONG_DOUBLE),
            (Type::CHAR, false, 0, _) => Type::SIGNED_CHAR,
            (Type::INT, true, 0, _) => Type::SHORT,
            (base @ (Type::INT | Type::VECTOR), false, 0, _) => base,
            (Type::INT, false, 1, _) => Type::LONG,
            (Type::INT, false, 2, _) => Type::LONG_LONG,
            _ => return None,
        };
        Some(if self.signed == Some(false) {
            signed.unsigned()
        } else {
            signed
        })
    }
}

fn basic_type(kind: Kind) -> Option<Type> {
    Some(match kind {
        Kind::Void => Type::VOID,
        Kind::Bool => Type::BOOL,
        Kind::Char => Type::CHAR,
        Kind::Int => Type::INT,
        Kind::Float => Type::FLOAT,
        Kind::Double => Type::DOUBLE,
        Kind::Vector => Type::VECTOR,
        Kind::VaList => Type::VOID_POINTER,
        _ => return None,
    })
}

fn storage_class(kind: Kind) -> Option<StorageClass> {
    Some(match kind {
        Kind::Typedef => StorageClass::Typedef,
        Kind::Extern => StorageClass::Extern,
        Kind::Static => StorageClass::Static,
        Kind::Auto => StorageClass::Auto,
        Kind::Register => StorageClass::Register,
        _ => return None,
    })
}

pub fn qualifier(kind: Kind) -> Option<Qualifiers> {
    Some(match kind {
        Kind::Const => CONST,
        Kind::Volatile => VOLATILE,
        Kind::Restrict => RESTRICT,
        Kind::Atomic => ATOMIC,
        _ => return None,
    })
}

impl Parser<'_> {
    /// Whether the token at `distance` can begin declaration specifiers.
    #[inline]
    pub(super) fn starts_specifiers(&self, distance: u32) -> bool {
        match self.meaning(distance) {
            Some(Meaning::Typedef(_)) => true,
            Some(Meaning::Keyword(kind)) => kind.is_specifier(),
            _ => self.peek(distance).is_specifier(),
        }
    }

    /// Whether an undeclared identifier stands where only a type makes sense.
    pub(super) fn at_unknown_type(&self) -> bool {
        let stars = (1..)
            .take_while(|&distance| self.peek(distance) == Kind::Star)
            .count() as u32;
        let follows = |distance, kinds: &[Kind]| kinds.contains(&self.peek(distance));
        self.kind() == Kind::Identifier
            && self.meaning(0).is_none()
            && (self.peek(stars + 1) == Kind::Identifier
                || self.peek(1).is_specifier() && self.peek(1) != Kind::Attribute)
            && (stars == 0
                || follows(
                    stars + 2,
                    &[
                        Kind::Equal,
                        Kind::Semicolon,
                        Kind::Comma,
                        Kind::LeftParen,
                        Kind::RightParen,
                    ],
                ))
    }

    /// specifiers: (storage-class | type-specifier | qualifier | function-specifier | alignment | attributes)*
    pub(super) fn specifiers(&mut self) -> Parsed<Specifiers> {
        let (first, mut words, mut qualifiers) = (self.at, Words::default(), 0);
        let mut found = Specifiers {
            ty: Type::INT,
            class: StorageClass::None,
            thread_local: false,
            attributes: Attributes::default(),
            inferred: false,
        };
        loop {
            let is_declared_name = !words.is_empty()
                && matches!(
                    self.peek(1),
                    Kind::Semicolon | Kind::Comma | Kind::Equal | Kind::RightParen | Kind::Colon
                );
            match if is_declared_name {
                self.kind()
            } else {
                self.word(0)
            } {
                _ if std::mem::take(&mut self.forgot_semicolon) => return self.specifiers(),
                _ if self.at_attribute() => self.attributes(&mut found.attributes)?,
                Kind::Alignas => {
                    found.attributes.align = found.attributes.align.max(self.alignment_specifier()?)
                }
                kind if let Some(ty) = self.compound_type_specifier(kind, words.is_empty())? => {
                    words.set_base(ty)
                }
                kind if let Some(bit) = qualifier(kind) => {
                    qualifiers |= bit;
                    self.advance();
                }
                kind if self.keyword_specifier(kind, &mut words, &mut found) => {
                    self.advance();
                }
                _ => break,
            }
        }
        found.inferred |= words.is_empty()
            && found.class == StorageClass::Auto
            && self.check.options.standard.year >= 2023;
        if words.is_empty() && !found.inferred && self.check.options.standard.year > 1989 {
            self.check.warn(
                Warning::ImplicitInt,
                self.at,
                "the type is missing, and is taken to be 'int'",
            );
        }
        let ty = words.resolve().unwrap_or_else(|| {
            self.check.error(
                self.span(first, first),
                "these type specifiers cannot be combined",
            );
            Type::ERROR
        });
        if found.attributes.has(Flag::Constexpr) {
            (found.class, qualifiers) = (StorageClass::Static, qualifiers | CONST);
        }
        found.ty = self.check.unit.types.qualify(ty, qualifiers);
        Ok(found)
    }

    /// Takes note of a specifier that is one keyword, or returns false.
    fn keyword_specifier(&mut self, kind: Kind, words: &mut Words, found: &mut Specifiers) -> bool {
        match kind {
            Kind::Signed | Kind::Unsigned => {
                words.contradictory |=
                    words.signed.replace(kind == Kind::Signed) == Some(kind != Kind::Signed)
            }
            Kind::Short => words.short = true,
            Kind::Long => words.longs = words.longs.saturating_add(1),
            Kind::ThreadLocal => found.thread_local = true,
            Kind::Inline => found.attributes.set(Flag::Inline, true),
            Kind::Noreturn => found.attributes.set(Flag::NoReturn, true),
            Kind::Constexpr => found.attributes.set(Flag::Constexpr, true),
            Kind::AutoType => found.inferred = true,
            Kind::Extension => {}
            Kind::Complex => self.check.error(self.at, "complex types are not supported"),
            Kind::Vector if self.check.options.cells.is_none() => self
                .check
                .error(self.at, "this machine has no array, and so no vectors"),
            _ if let Some(ty) = basic_type(kind) => words.set_base(ty),
            _ if let Some(class) = storage_class(kind) => {
                if ![StorageClass::None, class]
                    .contains(&std::mem::replace(&mut found.class, class))
                {
                    self.check
                        .error(self.at, "a declaration has at most one storage class");
                }
            }
            _ => return false,
        }
        true
    }

    /// type-specifier: record | enumeration | typeof | `_Atomic` `(` type-name `)` | typedef-name
    fn compound_type_specifier(&mut self, kind: Kind, is_first: bool) -> Parsed<Option<Type>> {
        Ok(Some(match kind {
            Kind::Struct | Kind::Union => self.nested(Self::record)?,
            Kind::Enum => self.nested(Self::enumeration)?,
            Kind::Typeof | Kind::TypeofUnqual => {
                self.advance();
                let ty = self.parenthesized(Self::typeof_operand)?;
                if kind == Kind::Typeof {
                    ty
                } else {
                    self.check.unit.types.unqualify(ty)
                }
            }
            Kind::Atomic if self.peek(1) == Kind::LeftParen => {
                self.advance();
                self.parenthesized(Self::type_name)?.with(ATOMIC)
            }
            Kind::Identifier if is_first && let Some(Meaning::Typedef(ty)) = self.meaning(0) => {
                self.advance();
                ty
            }
            Kind::Identifier if is_first && self.at_unknown_type() => self.unknown_type(),
            _ => return Ok(None),
        }))
    }

    fn unknown_type(&mut self) -> Type {
        let (name, token) = (self.name(), self.advance());
        let (check, word) = (&self.check, self.check.token_text(token));
        let (ty, advice) = match check.scopes.tag(name, false) {
            Some((ty, _)) => (ty, format!("; did you mean {}?", check.quoted(ty))),
            None => (
                Type::ERROR,
                check.advice_on_name(token, |meaning| matches!(meaning, Meaning::Typedef(_))),
            ),
        };
        self.check
            .error(token, format!("unknown type name '{word}'{advice}"));
        ty
    }

    fn typeof_operand(&mut self) -> Parsed<Type> {
        if self.starts_specifiers(0) {
            return self.type_name();
        }
        let operand = self.unevaluated(Self::expression)?;
        let ty = self.check.ty(operand);
        if self.check.unit.types.is_variably_modified(ty) {
            let evaluated = self.check.value(operand);
            self.sizes.push(evaluated);
        }
        Ok(ty)
    }

    /// alignment: `_Alignas` `(` (type-name | constant) `)`
    fn alignment_specifier(&mut self) -> Parsed<Option<u32>> {
        self.advance();
        self.parenthesized(|this| match this.starts_specifiers(0) {
            true => this
                .unevaluated_type()
                .map(|ty| Some(this.check.unit.types.align(ty))),
            false => this.alignment(),
        })
    }
}
