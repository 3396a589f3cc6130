//! Warnings about code that is valid and probably wrong. Nothing here changes the program.

use super::Checker;
use crate::ast::*;
use crate::diagnostic::Warning;
use crate::operator::{self, Operator};
use crate::token::Kind;
use crate::types::{CONST, Length, Shape, Type, VOLATILE};
use connex_ir::Binary;

impl Checker<'_> {
    fn kind_at(&self, token: u32) -> Kind {
        self.tokens[token as usize].kind
    }

    fn is_parenthesized(&self, expr: Expr) -> bool {
        let Span { first, last, .. } = self.span(expr);
        (self.kind_at(first), self.kind_at(last)) == (Kind::LeftParen, Kind::RightParen)
    }

    /// Macros are written for many arguments, so what looks odd in one use is no sign of a mistake.
    fn is_from_macro(&self, token: u32) -> bool {
        self.tokens[token as usize].location.in_macro()
    }

    pub(super) fn end_of_scope(&mut self, object: Object, last: u32) {
        let data = &mut self.unit.objects[object];
        if data.linkage != Linkage::None {
            return;
        }
        data.scope_end = last;
        let ObjectData {
            usage,
            attributes,
            token,
            ty,
            ..
        } = *data;
        let (warning, complaint) = match (usage.named, attributes.has(Flag::Parameter)) {
            _ if attributes.has(Flag::Unused)
                || attributes.cleanup.is_some()
                || self.diagnostics.has_errors() =>
            {
                return;
            }
            (false, true) => (Warning::UnusedParameter, "unused parameter"),
            (false, false) => (Warning::UnusedVariable, "unused variable"),
            (true, false) if !usage.read && !ty.has(VOLATILE) => {
                (Warning::UnusedButSet, "nothing reads variable")
            }
            _ if usage.unset_read.is_some() && !usage.written => {
                return self.lint_uninitialized(object);
            }
            _ => return,
        };
        if self.warns(warning, token) {
            self.warn(
                warning,
                token,
                format!("{complaint} '{}'", self.name_of(object)),
            );
        }
    }

    pub(super) fn lint_uninitialized(&mut self, object: Object) {
        let data = &mut self.unit.objects[object];
        if let (Some(read), true) = (
            data.usage.unset_read,
            data.storage.is_automatic() && !data.name.is_none() && data.register().is_none(),
        ) {
            data.usage.written = true;
            let declared = data.token;
            self.warn(
                Warning::Uninitialized,
                read,
                format!(
                    "'{}' is uninitialized when it is used here",
                    self.name_of(object)
                ),
            );
            self.note(declared, "it is declared here");
        }
    }

    pub(super) fn lint_unused_static(&mut self, object: Object) {
        let ObjectData {
            linkage,
            usage,
            attributes,
            ty,
            token,
            ref definition,
            ..
        } = self.unit.objects[object];
        let excuses = [
            Flag::Unused,
            Flag::Used,
            Flag::Inline,
            Flag::Constructor,
            Flag::Destructor,
        ];
        if linkage != Linkage::Internal
            || usage.named
            || excuses.iter().any(|&flag| attributes.has(flag))
        {
            return;
        }
        let (warning, what) = match definition {
            Definition::Function(_) => (Warning::UnusedFunction, "function"),
            Definition::None => return,
            _ if self.unit.types.qualifiers(ty) & CONST != 0 => return,
            _ => (Warning::UnusedVariable, "variable"),
        };
        self.warn(
            warning,
            token,
            format!("unused {what} '{}'", self.name_of(object)),
        );
    }

    /// An expression statement whose value, or whose whole work, is thrown away.
    pub fn lint_discarded(&mut self, expr: Expr) {
        let ExprData { kind, ty, span } = self.unit.exprs[expr];
        let is_idle =
            match kind {
                ExprKind::Call(callee, _) => {
                    if let Some(function) = self.unit.addressed(callee).filter(|&function| {
                        self.unit.objects[function].attributes.has(Flag::NoDiscard)
                    }) {
                        self.warn(
                            Warning::UnusedResult,
                            span,
                            format!(
                                "the result of '{}' should not be ignored",
                                self.name_of(function)
                            ),
                        );
                    }
                    false
                }
                ExprKind::Load(place) => !self.ty(place).has(VOLATILE),
                ExprKind::Constant(_)
                | ExprKind::Binary(..)
                | ExprKind::Unary(..)
                | ExprKind::Not(_)
                | ExprKind::Address(_) => true,
                _ => false,
            };
        if is_idle
            && !self.is_from_macro(span.focus)
            && !self.is_erroneous(expr)
            && !self.unit.types.is_void(ty)
        {
            let advice = if self.kind_at(span.focus) == Kind::EqualEqual {
                "; did you mean '='?"
            } else {
                ""
            };
            self.warn(
                Warning::UnusedValue,
                span,
                format!("the value of this expression is not used{advice}"),
            );
        }
    }

    pub(super) fn lint_condition(&mut self, expr: Expr) {
        let span = self.span(expr);
        match self.unit.kind(expr) {
            ExprKind::Assign(..) if !self.is_parenthesized(expr) => {
                self.warn(
                    Warning::Parentheses,
                    span,
                    "the condition is an assignment; did you mean '=='?",
                );
                self.note(span, "put it in parentheses if it is meant");
            }
            ExprKind::Object(object)
                if !self.is_from_macro(span.focus)
                    && !self.unit.objects[object].attributes.has(Flag::Weak) =>
            {
                if let Shape::Function(_) | Shape::Array(..) = self.unit.types.shape(self.ty(expr))
                {
                    self.warn(
                        Warning::TautologicalCompare,
                        span,
                        format!("the address of '{}' is never null", self.name_of(object)),
                    );
                }
            }
            _ => {}
        }
    }

    /// Operators whose precedence often surprises, as in `a & b == c`.
    pub fn lint_precedence(&mut self, outer: Kind, operands: [Expr; 2], span: Span) {
        for operand in operands {
            let focus = self.span(operand).focus;
            let inner = self.kind_at(focus);
            let surprising = match outer {
                Kind::Amp | Kind::Pipe | Kind::Caret => operator::is_comparison(inner),
                Kind::ShiftLeft | Kind::ShiftRight => {
                    matches!(inner, Kind::Plus | Kind::Minus) && focus != self.span(operand).first
                }
                Kind::Less | Kind::LessEqual | Kind::Greater | Kind::GreaterEqual => {
                    operator::is_comparison(inner)
                }
                _ => return,
            };
            if surprising && !self.is_parenthesized(operand) {
                let text = format!(
                    "'{}' is evaluated before '{}'; add parentheses to say what is meant",
                    inner.spelling(),
                    outer.spelling()
                );
                return self.warn(Warning::Parentheses, span, text);
            }
        }
    }

    /// `a` and `b` are integers, about to be converted to `ty`.
    pub(super) fn lint_integer_operation(
        &mut self,
        kind: Kind,
        a: Expr,
        b: Expr,
        ty: Type,
        span: Span,
    ) {
        if self.unevaluated > 0 {
            return;
        }
        let left = self.number(a);
        let right = self.number(b);
        let width = 8 * i128::from(self.unit.types.size(ty));
        let exact = match (kind, left, right) {
            (Kind::Slash | Kind::Percent, _, Some(0)) => {
                return self.warn(Warning::DivisionByZero, span, "division by zero");
            }
            (Kind::ShiftLeft | Kind::ShiftRight, _, Some(count))
                if !(0..width).contains(&count) =>
            {
                return self.warn(
                    Warning::ShiftCount,
                    span,
                    format!(
                        "shift count {count} is out of range for {}",
                        self.quoted(ty)
                    ),
                );
            }
            _ if operator::is_comparison(kind) => {
                return self.lint_comparison(kind, a, b, ty, span);
            }
            (Kind::Plus, Some(a), Some(b)) => a + b,
            (Kind::Minus, Some(a), Some(b)) => a - b,
            (Kind::Star, Some(a), Some(b)) => a.saturating_mul(b),
            _ => return,
        };
        if self.unit.types.is_signed(ty) && !self.range_of(ty).contains(&exact) {
            self.warn(
                Warning::Overflow,
                span,
                format!("the result, {exact}, overflows {}", self.quoted(ty)),
            );
        }
    }

    fn range_of(&self, ty: Type) -> std::ops::Range<i128> {
        let count = 1i128 << (8 * self.unit.types.size(ty));
        if self.unit.types.is_signed(ty) {
            -count / 2..count / 2
        } else {
            0..count
        }
    }

    fn lint_comparison(&mut self, kind: Kind, a: Expr, b: Expr, ty: Type, span: Span) {
        let types = &self.unit.types;
        let (variable, constant, on_right) = match (self.number(a), self.number(b)) {
            _ if self.is_from_macro(span.focus) => return,
            (None, Some(constant)) => (a, constant, true),
            (Some(constant), None) => (b, constant, false),
            (None, None)
                if !types.is_signed(ty)
                    && [a, b].iter().any(|&side| types.is_signed(self.ty(side))) =>
            {
                if self.warns(Warning::SignCompare, span.focus) {
                    let text = format!(
                        "comparison of integers of different signs: {} and {}",
                        self.quoted(self.ty(a)),
                        self.quoted(self.ty(b))
                    );
                    self.warn(Warning::SignCompare, span, text);
                }
                return;
            }
            _ => return,
        };
        let range = self.range_of(self.ty(variable));
        let keeps_values = types.is_signed(ty) || range.start == 0 && constant >= 0;
        let below_zero = matches!(
            (kind, on_right),
            (Kind::Less | Kind::GreaterEqual, true) | (Kind::Greater | Kind::LessEqual, false)
        );
        let warning = match () {
            _ if keeps_values && !range.contains(&constant) => Warning::TautologicalCompare,
            _ if below_zero && constant == 0 && range.start == 0 => Warning::TypeLimits,
            _ => return,
        };
        if self.warns(warning, span.focus) {
            self.warn(
                warning,
                span,
                format!(
                    "comparing {} with {constant} always gives the same result",
                    self.quoted(self.ty(variable))
                ),
            );
        }
    }

    pub(super) fn lint_string_comparison(&mut self, operands: [Expr; 2], span: Span) {
        let is_literal = |&operand: &Expr| {
            self.unit
                .addressed(operand)
                .is_some_and(|object| self.unit.objects[object].storage == Storage::String)
        };
        if operands.iter().any(is_literal) && !operands.iter().any(|&operand| self.is_null(operand))
        {
            self.warn(
                Warning::StringCompare,
                span,
                "this compares the address of a string literal; use 'strcmp' to compare text",
            );
        }
    }

    /// A constant that fits the narrower type neither as a signed nor as an unsigned number.
    #[inline]
    pub(super) fn lint_narrowing(&mut self, value: Expr, to: Type) {
        let Some(number) = self.number(value) else {
            return;
        };
        let (count, span) = (1i128 << (8 * self.unit.types.size(to)), self.span(value));
        if !(-count..count).contains(&number)
            && self.unit.types.plain(to) != Type::BOOL
            && self.warns(Warning::ConstantConversion, span.focus)
        {
            let converted = self.convert(value, to);
            let text = format!(
                "conversion to {} changes {number} to {}",
                self.quoted(to),
                self.number(converted).unwrap_or(0)
            );
            self.warn(Warning::ConstantConversion, span, text);
        }
    }

    pub(super) fn lint_array_bounds(&mut self, array: Expr, index: Expr, span: Span) {
        let (Shape::Array(_, Length::Fixed(length)), Some(index)) =
            (self.unit.types.shape(self.ty(array)), self.number(index))
        else {
            return;
        };
        let may_be_open_ended =
            length <= 1 && matches!(self.unit.kind(array), ExprKind::Member(..));
        let only_addressed = span.first > 0 && self.kind_at(span.first - 1) == Kind::Amp;
        if !(0..i128::from(length) + i128::from(only_addressed)).contains(&index)
            && !may_be_open_ended
            && self.unevaluated == 0
        {
            self.warn(
                Warning::ArrayBounds,
                span,
                format!("index {index} is outside an array of {length} elements"),
            );
        }
    }

    pub(super) fn lint_returned_address(&mut self, value: Expr) {
        let mut expr = value;
        while self.unit.types.pointee(self.ty(expr)).is_some() {
            expr = match self.unit.kind(expr) {
                ExprKind::Convert(inner)
                | ExprKind::Binary(Operator::Integer(Binary::Add), inner, _) => inner,
                ExprKind::Address(place) if let ExprKind::Deref(inner) = self.unit.kind(place) => {
                    inner
                }
                ExprKind::Address(place) => {
                    if let Some(local) = self
                        .root_object(place)
                        .filter(|&object| self.unit.objects[object].storage.is_automatic())
                    {
                        let text = format!(
                            "returning the address of local variable '{}'",
                            self.name_of(local)
                        );
                        self.warn(Warning::ReturnLocalAddress, self.span(value), text);
                    }
                    return;
                }
                _ => return,
            };
        }
    }

    /// Looks at the layout of the statement that `keyword` controls, which spans `body..next`.
    pub fn lint_layout(&mut self, keyword: u32, body: u32, next: u32) {
        if self.kind_at(body) == Kind::LeftBrace
            || [keyword, body, next]
                .iter()
                .any(|&token| self.is_from_macro(token))
        {
            return;
        }
        let is_empty = self.kind_at(body) == Kind::Semicolon;
        if !is_empty && !self.warns(Warning::MisleadingIndentation, keyword) {
            return;
        }
        let point = |token: u32| {
            self.sources
                .point(self.tokens[token as usize].location.position)
        };
        let head = point(keyword);
        let inside = point(body);
        let after = point(next);
        let word = self.kind_at(keyword).spelling();
        let goes_on = !matches!(
            self.kind_at(next),
            Kind::RightBrace | Kind::Else | Kind::End
        ) && after.line > inside.line;
        if is_empty {
            let adjoins = self.tokens[body as usize].location.position
                == self.tokens[body as usize - 1].location.position + 1;
            let looks_controlled =
                self.kind_at(next) == Kind::LeftBrace || goes_on && after.column > head.column;
            if adjoins
                && (looks_controlled
                    || self.kind_at(keyword) == Kind::If && self.kind_at(next) != Kind::Else)
            {
                self.warn(
                    Warning::EmptyBody,
                    body,
                    format!("this ';' is the whole body of the '{word}'"),
                );
            }
        } else if goes_on
            && inside.line > head.line
            && inside.column > head.column
            && after.column == inside.column
        {
            self.warn(
                Warning::MisleadingIndentation,
                next,
                format!("this statement is indented as if the '{word}' controlled it"),
            );
            self.note(keyword, format!("the '{word}' is here"));
        }
    }
}
