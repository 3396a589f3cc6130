//! The built-ins behind `<vector.h>`, and the other rules of Vector-C.

use super::{Checker, Purpose};
use crate::ast::{Builtin, Expr, ExprKind, Image, Span, VectorBuiltin};
use crate::operator::Operator;
use crate::types::Type;
use connex_ir::{Binary, Direction, Fill, Unary};

#[derive(Clone, Copy)]
pub enum VectorFunction {
    Abs,
    /// The operation on signed cells, and on unsigned ones.
    Binary(Binary, Binary),
    Shift(Direction),
    Other(VectorBuiltin),
}

pub fn find(word: &str) -> Option<VectorFunction> {
    Some(match word.strip_prefix("vector_")? {
        "absolute" => VectorFunction::Abs,
        "smaller" => VectorFunction::Binary(Binary::Min, Binary::MinUnsigned),
        "larger" => VectorFunction::Binary(Binary::Max, Binary::MaxUnsigned),
        "product_high" => VectorFunction::Binary(Binary::MulHigh, Binary::MulHighUnsigned),
        "bits_left" => VectorFunction::Binary(Binary::Shl, Binary::Shl),
        "bits_right" => VectorFunction::Binary(Binary::ShrUnsigned, Binary::ShrUnsigned),
        "cells_left" => VectorFunction::Shift(Direction::Left),
        "cells_right" => VectorFunction::Shift(Direction::Right),
        "index" => VectorFunction::Other(VectorBuiltin::Index),
        "reduce_sum" => VectorFunction::Other(VectorBuiltin::Sum),
        "reduce_max" => VectorFunction::Other(VectorBuiltin::Max),
        "reduce_min" => VectorFunction::Other(VectorBuiltin::Min),
        "reduce_or" => VectorFunction::Other(VectorBuiltin::Or),
        "cell" => VectorFunction::Other(VectorBuiltin::CellAt),
        "gather" => VectorFunction::Other(VectorBuiltin::Gather),
        "scatter" => VectorFunction::Other(VectorBuiltin::Scatter),
        _ => return None,
    })
}

impl VectorFunction {
    pub fn arity(self) -> usize {
        match self {
            VectorFunction::Other(VectorBuiltin::Index) => 0,
            VectorFunction::Binary(..)
            | VectorFunction::Other(VectorBuiltin::CellAt | VectorBuiltin::Gather) => 2,
            VectorFunction::Shift(_) | VectorFunction::Other(VectorBuiltin::Scatter) => 3,
            _ => 1,
        }
    }
}

impl Checker<'_> {
    /// An expression as a vector: its own kind, or a signed one if it is a scalar.
    pub fn vector_operand(&mut self, expr: Expr) -> Expr {
        let value = self.value(expr);
        if self.unit.types.is_vector(self.ty(value)) {
            value
        } else {
            self.assigned(value, Type::VECTOR, Purpose::Argument)
        }
    }

    pub(super) fn call_vector(
        &mut self,
        function: VectorFunction,
        arguments: &[Expr],
        span: Span,
    ) -> Expr {
        let builtin = match function {
            VectorFunction::Abs => {
                let value = self.vector_operand(arguments[0]);
                let ty = self.ty(value);
                return if self.unit.types.is_signed(ty) {
                    self.node(ExprKind::Unary(Unary::Abs, value), ty, span)
                } else {
                    value
                };
            }
            VectorFunction::Binary(signed, unsigned) => {
                let [a, b] = [0, 1].map(|position| self.vector_operand(arguments[position]));
                let ty = if signed.shifts() {
                    self.ty(a)
                } else {
                    self.common_type(a, b)
                };
                let op = if self.unit.types.is_signed(ty) {
                    signed
                } else {
                    unsigned
                };
                return self.operate(Operator::Integer(op), [a, b], ty, span);
            }
            VectorFunction::Shift(direction) => return self.cell_shift(direction, arguments, span),
            VectorFunction::Other(builtin) => builtin,
        };
        let (operands, ty) = match builtin {
            VectorBuiltin::Index => (vec![], Type::VECTOR),
            VectorBuiltin::CellAt => {
                self.function.reads_inactive_cells = true;
                (
                    vec![
                        self.vector_operand(arguments[0]),
                        self.assigned(arguments[1], Type::INT, Purpose::Argument),
                    ],
                    Type::INT,
                )
            }
            VectorBuiltin::Gather | VectorBuiltin::Scatter => {
                return self.access_by_cell(builtin, arguments, span);
            }
            _ => (vec![self.vector_operand(arguments[0])], Type::INT),
        };
        self.builtin_node(Builtin::Vector(builtin), &operands, ty, span)
    }

    fn cell_shift(&mut self, direction: Direction, arguments: &[Expr], span: Span) -> Expr {
        let mut source = self.value(arguments[0]);
        if self.unit.types.pointee(self.ty(source)).is_some() {
            source = self.dereference(source, span);
        }
        let operands = [
            self.vector_operand(source),
            self.assigned(arguments[1], Type::INT, Purpose::Argument),
        ];
        let fill = match self.number(arguments[2]) {
            Some(0) => Fill::Zero,
            Some(1) => Fill::Repeat,
            Some(2) => Fill::Rotate,
            _ => {
                return self.invalid(
                    self.span(arguments[2]),
                    "the edge of a shift must be ZERO, REPEAT or ROTATE",
                );
            }
        };
        self.function.reads_inactive_cells = true;
        self.builtin_node(
            Builtin::Vector(VectorBuiltin::Shift(direction, fill)),
            &operands,
            self.ty(operands[0]),
            span,
        )
    }

    fn access_by_cell(&mut self, builtin: VectorBuiltin, arguments: &[Expr], span: Span) -> Expr {
        let lines = self.value(arguments[0]);
        let types = &self.unit.types;
        let Some(line) = types
            .pointee(self.ty(lines))
            .filter(|&line| types.is_vector(line))
        else {
            return self.invalid(
                self.span(lines),
                format!(
                    "expected a pointer to vectors, not {}",
                    self.quoted(self.ty(lines))
                ),
            );
        };
        let mut operands = vec![lines, self.vector_operand(arguments[1])];
        if builtin == VectorBuiltin::Gather {
            return self.builtin_node(
                Builtin::Vector(builtin),
                &operands,
                line.unqualified(),
                span,
            );
        }
        let first = self.dereference(lines, span);
        self.modifiable(first, span);
        operands.push(self.vector_operand(arguments[2]));
        self.builtin_node(Builtin::Vector(builtin), &operands, Type::VOID, span)
    }

    /// The vector that `{a, b, c}` initializes: these constants in its first cells, and then zeros.
    pub fn cell_list(&mut self, cells: &[Expr], ty: Type, span: Span) -> Expr {
        if let &[only] = cells
            && self.unit.types.is_vector(self.ty(only))
        {
            return only;
        }
        if let Some(&excess) = cells.get(self.options.cells.unwrap_or(0) as usize) {
            return self.invalid(
                self.span(excess),
                "more initializers than the machine has cells",
            );
        }
        let values: Vec<u16> = cells
            .iter()
            .map(|&cell| {
                self.integer_constant(cell, "a cell's initializer")
                    .unwrap_or(0) as u16
            })
            .collect();
        if values.iter().all(|&value| value == 0) {
            return self.constant(0, ty.unqualified(), span);
        }
        let bytes = values.into_iter().flat_map(u16::to_le_bytes).collect();
        self.constant_object(
            ty.unqualified(),
            Image {
                bytes,
                size: self.unit.types.size(ty),
                ..Image::default()
            },
            span,
        )
    }
}
