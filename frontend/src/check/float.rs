//! The built-ins that look at a float's sign and class, as operations on its bits.

use super::{Checker, Purpose};
use crate::ast::{Expr, ExprKind, Span};
use crate::operator::Operator;
use crate::token::Kind;
use crate::types::Type;
use connex_ir::{Binary, Condition, FloatCondition};

#[derive(Clone, Copy)]
pub enum FloatClass {
    Nan,
    Infinite,
    Finite,
    Normal,
}

impl Checker<'_> {
    /// An argument as a floating-point value of its own precision.
    fn floating(&mut self, argument: Expr) -> Expr {
        let value = self.value(argument);
        if self.unit.types.is_float(self.ty(value)) {
            value
        } else {
            self.assigned(value, Type::DOUBLE, Purpose::Argument)
        }
    }

    /// The sign bit of a float, or all its other bits, in an unsigned integer of its size.
    fn float_bits(&mut self, value: Expr, sign: bool) -> Expr {
        let bytes = self.unit.types.size(self.ty(value)).max(4);
        let span = self.span(value);
        let (ty, top) = (Type::integer(bytes, false), 1u64 << (8 * bytes - 1));
        let bits = self.node(ExprKind::Reinterpret(value), ty, span);
        let mask = self.constant(if sign { top } else { top - 1 }, ty, span);
        self.operate(Operator::Integer(Binary::And), [bits, mask], ty, span)
    }

    /// The magnitude of a float, with the sign of another if one is given.
    pub(super) fn with_sign(
        &mut self,
        ty: Type,
        magnitude: Expr,
        sign: Option<Expr>,
        span: Span,
    ) -> Expr {
        let value = self.assigned(magnitude, ty, Purpose::Argument);
        let mut bits = self.float_bits(value, false);
        if let Some(sign) = sign {
            let source = self.assigned(sign, ty, Purpose::Argument);
            let sign = self.float_bits(source, true);
            bits = self.binary(Kind::Pipe, bits, sign, span);
        }
        self.node(ExprKind::Reinterpret(bits), ty, span)
    }

    /// Each class is a range of magnitudes, which one subtraction and one comparison test.
    pub(super) fn float_class(&mut self, class: FloatClass, argument: Expr, span: Span) -> Expr {
        let value = self.floating(argument);
        let magnitude = self.float_bits(value, false);
        let ty = self.ty(magnitude);
        let single = self.unit.types.size(self.ty(value)) == 4;
        let (smallest, infinity): (u64, u64) = match single {
            true => (
                f32::MIN_POSITIVE.to_bits().into(),
                f32::INFINITY.to_bits().into(),
            ),
            false => (f64::MIN_POSITIVE.to_bits(), f64::INFINITY.to_bits()),
        };
        let range = match class {
            FloatClass::Nan => infinity + 1..infinity + smallest,
            FloatClass::Infinite => infinity..infinity + 1,
            FloatClass::Finite => 0..infinity,
            FloatClass::Normal => smallest..infinity,
        };
        let [start, length] =
            [range.start, range.end - range.start].map(|bits| self.constant(bits, ty, span));
        let distance = self.operate(Operator::Integer(Binary::Sub), [magnitude, start], ty, span);
        self.operate(
            Operator::Compare {
                condition: Condition::LtUnsigned,
                exchanged: false,
            },
            [distance, length],
            ty,
            span,
        )
    }

    pub(super) fn sign_bit(&mut self, argument: Expr) -> Expr {
        let value = self.floating(argument);
        let sign = self.float_bits(value, true);
        let set = self.convert(sign, Type::BOOL);
        self.convert(set, Type::INT)
    }

    pub(super) fn unordered(&mut self, a: Expr, b: Expr, span: Span) -> Expr {
        let [a, b] = [a, b].map(|argument| self.floating(argument));
        let operator = Operator::FloatCompare {
            condition: FloatCondition::Unordered,
            exchanged: false,
        };
        self.operate(operator, [a, b], self.common_type(a, b), span)
    }
}
