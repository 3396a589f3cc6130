//! Function calls.

use super::{Checker, Purpose};
use crate::ast::{Expr, ExprKind, Span};
use crate::types::{Shape, Type};

impl Checker<'_> {
    pub fn call(&mut self, callee: Expr, arguments: &mut [Expr], span: Span) -> Expr {
        let callee = self.value(callee);
        let types = &self.unit.types;
        let Some(Shape::Function(signature)) = types
            .pointee(self.ty(callee))
            .map(|target| types.shape(target))
        else {
            if self.is_erroneous(callee) {
                return callee;
            }
            return self.invalid(
                span,
                format!(
                    "called value of type {} is not a function",
                    self.quoted(self.ty(callee))
                ),
            );
        };
        let (function, data) = (self.unit.addressed(callee), &types.signatures[signature]);
        let result = data.result;
        let wanted = data.parameters.len();
        let takes_more = data.variadic || !data.prototyped;
        if !self.check_argument_count(arguments, wanted, takes_more, span) {
            if let Some(function) = function {
                self.note(
                    self.unit.objects[function].token,
                    format!("'{}' is declared here", self.name_of(function)),
                );
            }
            return self.erroneous(span);
        }
        for (position, argument) in arguments.iter_mut().enumerate() {
            *argument = match self.unit.types.signatures[signature]
                .parameters
                .get(position)
            {
                Some(&parameter) => self.assigned(*argument, parameter, Purpose::Argument),
                None => self.unnamed_argument(*argument),
            };
            self.function.reads_inactive_cells |= self.unit.types.is_vector(self.ty(*argument));
        }
        if let Some(format) =
            function.and_then(|function| self.unit.objects[function].attributes.format)
        {
            self.check_format(format, arguments);
        }
        if !self.unit.types.is_complete(result) && !self.unit.types.is_void(result) {
            return self.invalid(
                span,
                format!("the result has incomplete type {}", self.quoted(result)),
            );
        }
        let arguments = self.list(arguments);
        self.node(
            ExprKind::Call(callee, arguments),
            result.unqualified(),
            span,
        )
    }

    pub(super) fn check_argument_count(
        &mut self,
        arguments: &[Expr],
        wanted: usize,
        takes_more: bool,
        span: Span,
    ) -> bool {
        let given = arguments.len();
        let (amount, span) = match arguments.get(wanted) {
            Some(&excess) if !takes_more => ("many", self.span(excess)),
            _ if given < wanted => (
                "few",
                Span {
                    focus: span.last,
                    ..span
                },
            ),
            _ => return true,
        };
        let least = if takes_more { "at least " } else { "" };
        self.error(
            span,
            format!("too {amount} arguments in the call: expected {least}{wanted}, have {given}"),
        );
        false
    }

    /// An argument that no prototype describes.
    fn unnamed_argument(&mut self, argument: Expr) -> Expr {
        let value = self.promote(argument);
        let (ty, span) = (self.ty(value), self.span(value));
        match self.unit.types.shape(ty) {
            Shape::Void => self.invalid(span, "an argument cannot have type 'void'"),
            Shape::Vector { .. } => self.invalid(
                span,
                "a vector can be passed only to a parameter that a prototype names",
            ),
            Shape::Float { bytes: 4 } => self.convert(value, Type::DOUBLE),
            _ => value,
        }
    }
}
