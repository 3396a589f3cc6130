//! Primary expressions, among them the built-ins that take a type.

use super::{Parsed, Parser, Reported};
use crate::ast::{Expr, ExprKind, Region, RegionKind, Span, StmtKind};
use crate::literal::{self, Encoding};
use crate::name::Name;
use crate::token::Kind;
use crate::types::Type;

impl Parser<'_> {
    /// primary: name | constant | string+ | `(` expression `)` | `(` block `)` | generic-selection
    pub(super) fn primary(&mut self) -> Parsed<Expr> {
        let (kind, token) = (self.word(0), self.at);
        let expr = match kind {
            Kind::Identifier if self.peek(1) == Kind::LeftParen && self.meaning(0).is_none() => {
                return self.undeclared_callee();
            }
            Kind::Identifier => self.check.identifier(token, false),
            Kind::Number => self.check.number_literal(token),
            Kind::Character => self.check.character_literal(token),
            Kind::True | Kind::False => {
                self.check
                    .constant((kind == Kind::True).into(), Type::BOOL, token.into())
            }
            Kind::Nullptr => self.check.constant(0, Type::VOID_POINTER, token.into()),
            Kind::FunctionName => {
                let name = self
                    .check
                    .function
                    .object
                    .map(|function| self.check.name_of(function));
                self.check.string(
                    name.unwrap_or_default().into_bytes(),
                    Encoding::Plain,
                    token.into(),
                )
            }
            Kind::String => {
                return self.strings().map(|(bytes, encoding)| {
                    self.check.string(bytes, encoding, self.span(token, token))
                });
            }
            Kind::LeftParen => return self.nested(Self::group),
            Kind::Generic => return self.nested(Self::generic_selection),
            _ => return self.expected("an expression"),
        };
        self.advance();
        Ok(expr)
    }

    fn group(&mut self) -> Parsed<Expr> {
        let first = self.at;
        let inner = self.parenthesized(if self.peek(1) == Kind::LeftBrace {
            Self::statement_expression
        } else {
            Self::expression
        })?;
        self.check.unit.exprs[inner].span = self.span(first, self.check.span(inner).focus);
        Ok(inner)
    }

    fn statement_expression(&mut self) -> Parsed<Expr> {
        let (first, outer): (u32, Region) = (self.at, self.check.function.region);
        if self.check.function.object.is_none() {
            return self.fail(
                first,
                "a statement expression can stand only inside a function",
            );
        }
        self.check
            .enter_region(RegionKind::StatementExpression, first);
        let block = self.block();
        self.check.function.region = outer;
        let (block, stmts) = (block?, &self.check.unit.stmts);
        let ty = match &stmts[block].kind {
            StmtKind::Block { body, .. }
                if let Some(&last) = body.last()
                    && let StmtKind::Expression(value) = stmts[last].kind =>
            {
                self.check.ty(value)
            }
            _ => Type::VOID,
        };
        Ok(self
            .check
            .node(ExprKind::Statements(block), ty, self.span(first, first)))
    }

    /// The code units of adjacent string literals.
    fn strings(&mut self) -> Parsed<(Vec<u8>, Encoding)> {
        let count = self.tokens[self.at as usize..]
            .iter()
            .take_while(|token| token.kind == Kind::String)
            .count();
        if count == 0 {
            return self.expected("a string");
        }
        let (pieces, mut bytes) = (&self.tokens[self.at as usize..][..count], Vec::new());
        let encodings = pieces
            .iter()
            .map(|piece| Encoding::of(self.check.names.bytes(piece.name)));
        let encoding = encodings
            .max_by_key(|encoding| encoding.unit_size())
            .unwrap_or(Encoding::Plain);
        for piece in pieces {
            let token = self.advance();
            if let Err(text) =
                literal::decode(self.check.names.bytes(piece.name), encoding, &mut bytes)
            {
                self.check.error(token, text);
            }
        }
        Ok((bytes, encoding))
    }

    pub(super) fn string_text(&mut self) -> Parsed<String> {
        self.strings()
            .map(|(bytes, _)| String::from_utf8_lossy(&bytes).into_owned())
    }

    /// A string that names a symbol, section or register.
    pub(super) fn string_name(&mut self) -> Parsed<Name> {
        self.strings()
            .map(|(bytes, _)| self.check.names.intern(&bytes))
    }

    /// generic-selection: `_Generic` `(` assignment (`,` (type-name | `default`) `:` assignment)+ `)`
    fn generic_selection(&mut self) -> Parsed<Expr> {
        let first = self.advance();
        let (ty, chosen) = self.parenthesized(|this| {
            let control = this
                .unevaluated(|this| this.assignment().map(|control| this.check.value(control)))?;
            let (ty, mut chosen, mut default) = (this.check.ty(control), None, None);
            while this.eat(Kind::Comma) {
                let (token, is_default) = (this.at, this.eat(Kind::Default));
                let matches = !is_default
                    && this
                        .unevaluated_type()
                        .map(|candidate| this.check.unit.types.compatible(candidate, ty))?;
                this.expect(Kind::Colon)?;
                let value = if matches || is_default {
                    this.assignment()?
                } else {
                    this.unevaluated(Self::assignment)?
                };
                let slot = if is_default {
                    &mut default
                } else {
                    &mut chosen
                };
                if (matches || is_default)
                    && slot.replace(value).is_some()
                    && !this.check.is_erroneous(control)
                {
                    this.check
                        .error(token, "an earlier association already covers this type");
                }
            }
            Ok((ty, chosen.or(default)))
        })?;
        Ok(chosen.unwrap_or_else(|| {
            self.check.invalid(
                self.span(first, first),
                format!(
                    "no association of '_Generic' matches {}",
                    self.check.quoted(ty)
                ),
            )
        }))
    }

    /// A built-in's call, or the name of a function that is about to be called undeclared.
    fn undeclared_callee(&mut self) -> Parsed<Expr> {
        let (name, first) = (self.name(), self.advance());
        let rule: fn(&mut Self, u32) -> Parsed<Expr> = match self.check.names.bytes(name) {
            b"__builtin_va_arg" => Self::next_argument,
            b"__builtin_offsetof" => Self::offset_of,
            b"__builtin_types_compatible_p" => Self::types_compatible,
            b"__builtin_choose_expr" => Self::choose,
            _ => {
                let Some(intrinsic) = self.check.intrinsic(first) else {
                    return Ok(self.check.identifier(first, true));
                };
                let arguments = self.arguments()?;
                return Ok(self.check.call_intrinsic(
                    intrinsic,
                    &arguments,
                    self.span(first, first),
                ));
            }
        };
        self.nested(|this| this.parenthesized(|this| rule(this, first)))
    }

    /// assignment `,` type-name
    fn next_argument(&mut self, first: u32) -> Parsed<Expr> {
        let (list, outer_sizes) = (self.assignment()?, self.sizes.len());
        self.expect(Kind::Comma)?;
        let ty = self.type_name()?;
        let sizes = self.sizes.split_off(outer_sizes);
        let value = self.check.next_argument(list, ty, self.span(first, first));
        Ok(self.after_sizes(sizes, value))
    }

    /// type-name `,` name (`.` name | `[` expression `]`)*
    fn offset_of(&mut self, first: u32) -> Parsed<Expr> {
        let ty = self.unevaluated_type()?;
        self.expect(Kind::Comma)?;
        let name = self.expect(Kind::Identifier)?;
        let pointer = self.check.unit.types.pointer_to(ty);
        let span = Span {
            first,
            focus: first,
            last: name,
        };
        let origin = self.check.constant(0, pointer, span);
        let member = self.check.member(origin, true, span);
        let place = self.unevaluated(|this| this.postfix(member, first))?;
        let address = self.check.address_of(place, span);
        Ok(self.check.cast(address, Type::UNSIGNED, span))
    }

    /// type-name `,` type-name
    fn types_compatible(&mut self, first: u32) -> Parsed<Expr> {
        let a = self.unevaluated_type()?;
        self.expect(Kind::Comma)?;
        let same = self
            .unevaluated_type()
            .map(|b| self.check.unit.types.compatible_unqualified(a, b))?;
        Ok(self
            .check
            .constant(same.into(), Type::INT, self.span(first, first)))
    }

    /// constant `,` assignment `,` assignment
    fn choose(&mut self, _: u32) -> Parsed<Expr> {
        let truth = self.integer_constant("the condition")?.ok_or(Reported)? != 0;
        let mut arm = |taken: bool| {
            self.expect(Kind::Comma)?;
            if taken {
                self.assignment()
            } else {
                self.unevaluated(Self::assignment)
            }
        };
        let (then, otherwise) = (arm(truth)?, arm(!truth)?);
        Ok(if truth { then } else { otherwise })
    }
}
