//! Expressions, from the comma down to postfix operators.

use super::{Parsed, Parser};
use crate::ast::{Expr, Span};
use crate::operator;
use crate::token::Kind;
use crate::types::Type;
use smallvec::SmallVec;

impl Parser<'_> {
    /// expression: assignment (`,` assignment)*
    pub(super) fn expression(&mut self) -> Parsed<Expr> {
        let (first, mut left) = (self.at, self.assignment()?);
        while self.kind() == Kind::Comma {
            let (comma, right) = (self.advance(), self.assignment()?);
            left = self.check.comma(left, right, self.span(first, comma));
        }
        Ok(left)
    }

    /// assignment: conditional (assignment-operator assignment)?
    pub(super) fn assignment(&mut self) -> Parsed<Expr> {
        // Tables are mostly bare numbers, which need not descend through every rule.
        if self.kind() == Kind::Number && matches!(self.peek(1), Kind::Comma | Kind::RightBrace) {
            let token = self.advance();
            return Ok(self.check.number_literal(token));
        }
        let (first, left) = (self.at, self.conditional()?);
        let compound = operator::of_compound(self.kind());
        if compound.is_none() && self.kind() != Kind::Equal {
            return Ok(left);
        }
        let (focus, right) = (self.advance(), self.nested(Self::assignment)?);
        Ok(match compound {
            Some(kind) => self
                .check
                .compound_assign(kind, left, right, self.span(first, focus)),
            None => self.check.assign(left, right, self.span(first, focus)),
        })
    }

    /// conditional: binary (`?` expression? `:` conditional)?
    pub(super) fn conditional(&mut self) -> Parsed<Expr> {
        let (first, condition) = (self.at, self.binary(0)?);
        if self.kind() != Kind::Question {
            return Ok(condition);
        }
        let (question, truth) = (self.advance(), self.truth(condition));
        let then = match self.kind() {
            Kind::Colon => None,
            _ => Some(self.operand_unless(truth == Some(false), Self::expression)?),
        };
        self.close(Kind::Colon, question)?;
        let otherwise = self.operand_unless(truth == Some(true), Self::conditional)?;
        Ok(self
            .check
            .conditional(condition, then, otherwise, self.span(first, question)))
    }

    fn truth(&self, expr: Expr) -> Option<bool> {
        self.check.number(expr).map(|number| number != 0)
    }

    /// Reads an operand that is `skipped` when the program runs, or is not.
    fn operand_unless(
        &mut self,
        skipped: bool,
        rule: impl FnOnce(&mut Self) -> Parsed<Expr>,
    ) -> Parsed<Expr> {
        self.check.unevaluated += u32::from(skipped);
        let operand = self.nested(rule)?;
        self.check.unevaluated -= u32::from(skipped);
        Ok(operand)
    }

    pub(super) fn unevaluated(
        &mut self,
        rule: impl FnOnce(&mut Self) -> Parsed<Expr>,
    ) -> Parsed<Expr> {
        self.operand_unless(true, rule)
    }

    /// A constant expression of integer type. `what` names its use in a message.
    pub(super) fn integer_constant(&mut self, what: &str) -> Parsed<Option<i128>> {
        self.conditional()
            .map(|expr| self.check.integer_constant(expr, what))
    }

    /// binary: cast (binary-operator cast)*, for the operators that bind tighter than `floor`
    fn binary(&mut self, floor: u8) -> Parsed<Expr> {
        let (first, mut left) = (self.at, self.cast()?);
        while let Some(precedence) =
            operator::precedence(self.kind()).filter(|&precedence| precedence > floor)
        {
            let (kind, focus) = (self.kind(), self.advance());
            let skipped = matches!(kind, Kind::AmpAmp | Kind::PipePipe)
                && self.truth(left) == Some(kind == Kind::PipePipe);
            let right = self.operand_unless(skipped, |this| this.binary(precedence))?;
            self.check
                .lint_precedence(kind, [left, right], self.span(first, focus));
            left = self
                .check
                .binary(kind, left, right, self.span(first, focus));
        }
        Ok(left)
    }

    fn at_parenthesized_type(&self) -> bool {
        self.kind() == Kind::LeftParen && self.starts_specifiers(1)
    }

    /// Reads `(` type-name `)`, and gives `finish` of it, after the sizes that the type needs.
    /// If braces follow, it is a compound literal instead, and `finish_literal` has that.
    fn with_type(
        &mut self,
        finish: impl FnOnce(&mut Self, Type) -> Parsed<Expr>,
        finish_literal: impl FnOnce(&mut Self, Expr) -> Expr,
    ) -> Parsed<Expr> {
        let (first, outer_sizes) = (self.at, self.sizes.len());
        let ty = self.parenthesized(Self::type_name)?;
        let sizes = self.sizes.split_off(outer_sizes);
        if self.kind() == Kind::LeftBrace {
            let mut literal = self.compound_literal(ty, first)?;
            if !sizes.is_empty() {
                // Through its address, so that it stays a place.
                let span = self.check.span(literal);
                let address = self.check.address_of(literal, span);
                let address = self.after_sizes(sizes, address);
                literal = self.check.dereference(address, span);
            }
            return self
                .postfix(literal, first)
                .map(|expr| finish_literal(self, expr));
        }
        let expr = finish(self, ty)?;
        // An alignment, or the size of a pointer, is a constant whatever the lengths are.
        Ok(match self.check.number(expr) {
            Some(_) => expr,
            None => self.after_sizes(sizes, expr),
        })
    }

    pub(super) fn after_sizes(&mut self, sizes: Vec<Expr>, expr: Expr) -> Expr {
        sizes.into_iter().rev().fold(expr, |rest, size| {
            self.check.comma(size, rest, self.check.span(expr))
        })
    }

    fn compound_literal(&mut self, mut ty: Type, first: u32) -> Parsed<Expr> {
        let types = &self.check.unit.types;
        if types.variable_size(ty).is_some() || !types.is_complete(ty) && !types.is_array(ty) {
            self.check.error(
                self.span(first, first),
                format!(
                    "a compound literal cannot have type {}",
                    self.check.quoted(ty)
                ),
            );
            ty = Type::ERROR;
        }
        let (ty, items) = self.nested(|this| this.initializer(ty))?;
        Ok(self
            .check
            .compound_literal(ty, items, self.span(first, first)))
    }

    /// cast: `(` type-name `)` cast | unary
    #[inline]
    fn cast(&mut self) -> Parsed<Expr> {
        if !self.at_parenthesized_type() {
            return self.unary();
        }
        let first = self.at;
        let finish = |this: &mut Self, ty| {
            this.nested(Self::cast)
                .map(|operand| this.check.cast(operand, ty, this.span(first, first)))
        };
        self.with_type(finish, |_, literal| literal)
    }

    /// unary: unary-operator cast | `&&` label | size | postfix
    fn unary(&mut self) -> Parsed<Expr> {
        let (kind, first) = (self.word(0), self.at);
        match kind {
            Kind::Sizeof | Kind::Alignof => {
                return self.nested(|this| this.size(kind == Kind::Sizeof));
            }
            Kind::AmpAmp => {
                self.advance();
                self.expect(Kind::Identifier)?;
                return Ok(self.check.label_address(self.span(first, first)));
            }
            Kind::Plus
            | Kind::Minus
            | Kind::Tilde
            | Kind::Bang
            | Kind::Star
            | Kind::Amp
            | Kind::PlusPlus
            | Kind::MinusMinus
            | Kind::Extension => {}
            _ => {
                return self
                    .primary()
                    .and_then(|primary| self.postfix(primary, first));
            }
        }
        self.advance();
        let (operand, span) = (self.nested(Self::cast)?, self.span(first, first));
        Ok(match kind {
            Kind::Extension => operand,
            Kind::Star => self.check.dereference(operand, span),
            Kind::Amp => self.check.address_of(operand, span),
            Kind::PlusPlus | Kind::MinusMinus => self.check.increment(kind, operand, false, span),
            _ => self.check.arithmetic_unary(kind, operand, span),
        })
    }

    /// size: (`sizeof` | `_Alignof`) (`(` type-name `)` | unary)
    fn size(&mut self, is_size: bool) -> Parsed<Expr> {
        let first = self.advance();
        let of_expression = move |this: &mut Self, operand| match is_size {
            true => this
                .check
                .size_of_expression(operand, this.span(first, first)),
            false => this.check.constant(
                this.check.align_of_expression(operand).into(),
                Type::UNSIGNED,
                this.span(first, first),
            ),
        };
        if !self.at_parenthesized_type() {
            return self
                .unevaluated(Self::unary)
                .map(|operand| of_expression(self, operand));
        }
        let of_type = |this: &mut Self, ty| {
            let span = this.span(first, first);
            Ok(if is_size {
                this.check.size_of(ty, span)
            } else {
                this.check
                    .constant(this.check.unit.types.align(ty).into(), Type::UNSIGNED, span)
            })
        };
        self.with_type(of_type, of_expression)
    }

    /// postfix: primary (`[` expression `]` | arguments | (`.` | `->`) name | `++` | `--`)*
    pub(super) fn postfix(&mut self, mut expr: Expr, first: u32) -> Parsed<Expr> {
        loop {
            let (kind, focus) = (self.kind(), self.at);
            expr = match kind {
                Kind::LeftBracket => {
                    self.advance();
                    let index = self.nested(Self::expression)?;
                    self.close(Kind::RightBracket, focus)?;
                    self.check.subscript(expr, index, self.span(first, focus))
                }
                Kind::LeftParen => {
                    let mut arguments = self.arguments()?;
                    self.check
                        .call(expr, &mut arguments, self.span(first, first))
                }
                Kind::Dot | Kind::Arrow => {
                    self.advance();
                    let name = self.expect(Kind::Identifier)?;
                    self.check
                        .member(expr, kind == Kind::Arrow, self.span(first, name))
                }
                Kind::PlusPlus | Kind::MinusMinus => {
                    let last = self.advance();
                    self.check
                        .increment(kind, expr, true, Span { first, focus, last })
                }
                _ => return Ok(expr),
            };
        }
    }

    /// arguments: `(` assignment,* `)`
    pub(super) fn arguments(&mut self) -> Parsed<SmallVec<[Expr; 8]>> {
        self.parenthesized(|this| {
            let mut arguments = SmallVec::new();
            while this.kind() != Kind::RightParen && arguments.is_empty()
                || !arguments.is_empty() && this.eat(Kind::Comma)
            {
                arguments.push(this.nested(Self::assignment)?);
            }
            Ok(arguments)
        })
    }
}
