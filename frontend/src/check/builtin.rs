//! Built-in functions whose arguments are all expressions. Most become ordinary operations.

use super::atomic::{self, Atomic};
use super::float::FloatClass;
use super::vector::{self, VectorFunction};
use super::{Checker, Purpose, library};
use crate::ast::{Builtin, Expr, ExprKind, Span};

use crate::options::Options;

use crate::types::{CONST, Shape, Type};
use connex_ir::{Binary, OperandClass, Unary};

/// The built-ins that take a type, which the parser reads itself.
const SPECIAL_FORMS: [&str; 4] = ["va_arg", "offsetof", "types_compatible_p", "choose_expr"];

#[derive(Clone, Copy)]
pub enum Intrinsic {
    VaStart,
    Allocate,
    FrameAddress,
    ThreadIndex,
    Expect,
    Unreachable,
    IsConstant,
    ClassifyType,
    /// The operation, on this type.
    Unary(Unary, Type),
    /// The operands and the result have this type, if one is given.
    Overflow(Binary, Option<Type>),
    FloatConstant(f64, Type),
    FloatAbs(Type),
    CopySign(Type),
    Class(FloatClass),
    SignBit,
    Unordered,
    Atomic(Atomic),
    Vector(VectorFunction),
    Instruction(u16),
}

pub fn is_builtin(word: &str, options: &Options) -> bool {
    let plain = word.strip_prefix("__builtin_");
    intrinsic(word, options).is_some()
        || plain.is_some_and(|plain| SPECIAL_FORMS.contains(&plain) || library::is_function(plain))
}

fn intrinsic(word: &str, options: &Options) -> Option<Intrinsic> {
    let Some(word) = word.strip_prefix("__builtin_") else {
        return atomic::find(word)
            .map(Intrinsic::Atomic)
            .or((word == "alloca").then_some(Intrinsic::Allocate));
    };
    Some(match word {
        "va_start" => Intrinsic::VaStart,
        "alloca" => Intrinsic::Allocate,
        "frame_address" => Intrinsic::FrameAddress,
        "thread_index" => Intrinsic::ThreadIndex,
        "expect" | "expect_with_probability" => Intrinsic::Expect,
        "unreachable" => Intrinsic::Unreachable,
        "constant_p" => Intrinsic::IsConstant,
        "classify_type" => Intrinsic::ClassifyType,
        "bswap32" => Intrinsic::Unary(Unary::SwapBytes, Type::UNSIGNED),
        "bswap64" => Intrinsic::Unary(Unary::SwapBytes, Type::UNSIGNED_LONG_LONG),
        "isunordered" => Intrinsic::Unordered,
        _ => {
            let instruction = || {
                options
                    .instructions
                    .iter()
                    .position(|instruction| instruction.mnemonic == word)
            };
            return (integer_family(word).or_else(|| float_family(word)))
                .or_else(|| options.cells.and(vector::find(word)).map(Intrinsic::Vector))
                .or_else(|| instruction().map(|index| Intrinsic::Instruction(index as u16)));
        }
    })
}

/// The built-ins that come in three widths.
fn integer_family(word: &str) -> Option<Intrinsic> {
    let (word, checked) = word
        .strip_suffix("_overflow")
        .map_or((word, false), |stem| (stem, true));
    [("", Type::INT), ("l", Type::LONG), ("ll", Type::LONG_LONG)]
        .into_iter()
        .find_map(|(suffix, ty)| {
            let stem = word.strip_suffix(suffix)?;
            let (name, typed) = match (stem.split_at_checked(1)?, stem.len()) {
                (("s", name), 4) if checked => (name, Some(ty)),
                (("u", name), 4) if checked => (name, Some(ty.unsigned())),
                _ => (stem, None),
            };
            Some(match (name, checked) {
                ("clz", false) => Intrinsic::Unary(Unary::LeadingZeros, ty.unsigned()),
                ("ctz", false) => Intrinsic::Unary(Unary::TrailingZeros, ty.unsigned()),
                ("popcount", false) => Intrinsic::Unary(Unary::CountOnes, ty.unsigned()),
                ("add", true) => Intrinsic::Overflow(Binary::Add, typed),
                ("sub", true) => Intrinsic::Overflow(Binary::Sub, typed),
                ("mul", true) => Intrinsic::Overflow(Binary::Mul, typed),
                _ => return None,
            })
        })
}

/// The built-ins that come in three precisions.
fn float_family(word: &str) -> Option<Intrinsic> {
    [
        ("", Type::DOUBLE),
        ("f", Type::FLOAT),
        ("l", Type::LONG_DOUBLE),
    ]
    .into_iter()
    .find_map(|(suffix, ty)| {
        Some(match word.strip_suffix(suffix)? {
            "inf" | "huge_val" => Intrinsic::FloatConstant(f64::INFINITY, ty),
            "nan" => Intrinsic::FloatConstant(f64::NAN, ty),
            "fabs" => Intrinsic::FloatAbs(ty),
            "copysign" => Intrinsic::CopySign(ty),
            "signbit" => Intrinsic::SignBit,
            "isnan" => Intrinsic::Class(FloatClass::Nan),
            "isinf" => Intrinsic::Class(FloatClass::Infinite),
            "isfinite" | "finite" => Intrinsic::Class(FloatClass::Finite),
            "isnormal" => Intrinsic::Class(FloatClass::Normal),
            _ => return None,
        })
    })
}

impl Intrinsic {
    /// How many arguments it needs, and whether it ignores further ones.
    fn arity(self, options: &Options) -> (usize, bool) {
        match self {
            Intrinsic::FloatConstant(..) => (0, true),
            Intrinsic::VaStart => (1, true),
            Intrinsic::Expect => (2, true),
            Intrinsic::Unreachable | Intrinsic::ThreadIndex => (0, false),
            Intrinsic::CopySign(_) | Intrinsic::Unordered => (2, false),
            Intrinsic::Overflow(..) => (3, false),
            Intrinsic::Atomic(atomic) => (atomic.arity(), true),
            Intrinsic::Vector(function) => (function.arity(), false),
            Intrinsic::Instruction(index) => (
                options.instructions[usize::from(index)].operands.len(),
                false,
            ),
            _ => (1, false),
        }
    }
}

impl Checker<'_> {
    /// The built-in that the undeclared identifier at `token` names.
    pub fn intrinsic(&self, token: u32) -> Option<Intrinsic> {
        intrinsic(
            &self.names.text(self.tokens[token as usize].name),
            self.options,
        )
    }

    pub fn call_intrinsic(&mut self, intrinsic: Intrinsic, arguments: &[Expr], span: Span) -> Expr {
        let (wanted, takes_more) = intrinsic.arity(self.options);
        if !self.check_argument_count(arguments, wanted, takes_more, span)
            || arguments
                .iter()
                .any(|&argument| self.is_erroneous(argument))
        {
            return self.erroneous(span);
        }
        let argument = |this: &mut Self, position: usize, ty| {
            this.assigned(arguments[position], ty, Purpose::Argument)
        };
        match intrinsic {
            Intrinsic::VaStart => self.start_arguments(arguments[0], span),
            Intrinsic::Allocate => {
                let bytes = argument(self, 0, Type::UNSIGNED);
                self.builtin_node(Builtin::Allocate, &[bytes], Type::VOID_POINTER, span)
            }
            Intrinsic::FrameAddress if self.number(arguments[0]) == Some(0) => {
                self.builtin_node(Builtin::FrameAddress, &[], Type::VOID_POINTER, span)
            }
            Intrinsic::FrameAddress => self.constant(0, Type::VOID_POINTER, span),
            Intrinsic::ThreadIndex => {
                self.builtin_node(Builtin::ThreadIndex, &[], Type::UNSIGNED, span)
            }
            Intrinsic::Expect => self.expect(arguments[0], arguments[1], span),
            Intrinsic::Unreachable => {
                self.builtin_node(Builtin::Unreachable, &[], Type::VOID, span)
            }
            Intrinsic::IsConstant => {
                let known = self.unit.constant(arguments[0]).is_some()
                    || self.is_string_literal(arguments[0]);
                self.constant(known.into(), Type::INT, span)
            }
            Intrinsic::ClassifyType => self.classify_type(arguments[0], span),
            Intrinsic::Unary(op, ty) => {
                let value = argument(self, 0, ty);
                let result = self.node(ExprKind::Unary(op, value), ty, span);
                if op == Unary::SwapBytes {
                    result
                } else {
                    self.convert(result, Type::INT)
                }
            }
            Intrinsic::Overflow(op, ty) => self.checked_arithmetic(op, ty, arguments, span),
            Intrinsic::FloatConstant(value, ty) => {
                let double = self.constant(value.to_bits(), Type::DOUBLE, span);
                self.convert(double, ty)
            }
            Intrinsic::FloatAbs(ty) => self.with_sign(ty, arguments[0], None, span),
            Intrinsic::CopySign(ty) => self.with_sign(ty, arguments[0], Some(arguments[1]), span),
            Intrinsic::Class(class) => self.float_class(class, arguments[0], span),
            Intrinsic::SignBit => self.sign_bit(arguments[0]),
            Intrinsic::Unordered => self.unordered(arguments[0], arguments[1], span),
            Intrinsic::Atomic(atomic) => self.call_atomic(atomic, arguments, span),
            Intrinsic::Vector(function) => self.call_vector(function, arguments, span),
            Intrinsic::Instruction(index) => self.call_instruction(index, arguments, span),
        }
    }

    fn start_arguments(&mut self, list: Expr, span: Span) -> Expr {
        let signature = self
            .function
            .object
            .and_then(|function| self.unit.types.signature(self.unit.objects[function].ty));
        if !signature.is_some_and(|signature| signature.variadic) {
            return self.invalid(span, "'va_start' is used in a function without '...'");
        }
        let first = self.builtin_node(Builtin::VariadicArguments, &[], Type::VOID_POINTER, span);
        let assignment = self.assign(list, first, span);
        self.convert(assignment, Type::VOID)
    }

    /// `va_arg(list, ty)`.
    pub fn next_argument(&mut self, list: Expr, ty: Type, span: Span) -> Expr {
        self.value(list);
        let types = &self.unit.types;
        if !types.is_scalar(ty) && !types.record(ty).is_some_and(|record| record.complete) {
            return self.invalid(span, format!("'va_arg' cannot give {}", self.quoted(ty)));
        }
        if !types.compatible_unqualified(self.ty(list), Type::VOID_POINTER) {
            return self.invalid(
                self.span(list),
                format!(
                    "'va_arg' needs a 'va_list', not {}",
                    self.quoted(self.ty(list))
                ),
            );
        }
        let passed = types.promoted_argument(ty);
        if !self.modifiable(list, span) {
            return self.erroneous(span);
        }
        let value = self.builtin_node(Builtin::NextArgument, &[list], passed, span);
        self.convert(value, ty)
    }

    fn expect(&mut self, value: Expr, expected: Expr, span: Span) -> Expr {
        let mut value = self.value(value);
        if !self.unit.types.is_vector(self.ty(value)) {
            value = self.assigned(value, Type::LONG, Purpose::Argument);
        }
        match self.number(expected) {
            Some(expected) => self.builtin_node(
                Builtin::Expect(expected != 0),
                &[value],
                self.ty(value),
                span,
            ),
            None => self.comma(expected, value, span),
        }
    }

    /// The numbers are GCC's.
    fn classify_type(&mut self, operand: Expr, span: Span) -> Expr {
        let value = self.value(operand);
        let class = match self.unit.types.shape(self.ty(value)) {
            Shape::Integer { .. } => 1,
            Shape::Pointer(_) => 5,
            Shape::Float { .. } => 8,
            Shape::Record(record) => 12 + u64::from(self.unit.types.records[record].union),
            _ => 0,
        };
        self.constant(class, Type::INT, span)
    }

    fn checked_arithmetic(
        &mut self,
        op: Binary,
        typed: Option<Type>,
        arguments: &[Expr],
        span: Span,
    ) -> Expr {
        let [a, b] = [0, 1].map(|position| match typed {
            Some(ty) => self.assigned(arguments[position], ty, Purpose::Argument),
            None => self.value(arguments[position]),
        });
        let (result, types) = (self.value(arguments[2]), &self.unit.types);
        let target = types
            .pointee(self.ty(result))
            .filter(|target| !target.has(CONST))
            .unwrap_or(Type::VOID);
        if ![self.ty(a), self.ty(b), target]
            .iter()
            .all(|&ty| types.is_integer(ty))
        {
            return self.invalid(
                span,
                "expected two integers and a pointer to a modifiable integer",
            );
        }
        let result = self.dereference(result, span);
        self.builtin_node(Builtin::Overflow(op), &[a, b, result], Type::BOOL, span)
    }

    fn call_instruction(&mut self, index: u16, arguments: &[Expr], span: Span) -> Expr {
        let instruction = &self.options.instructions[usize::from(index)];
        let type_of = |class| {
            if class == OperandClass::Vector {
                Type::VECTOR
            } else {
                Type::INT
            }
        };
        let operands: Vec<Expr> = (arguments.iter().zip(&instruction.operands))
            .map(|(&argument, &class)| match class {
                OperandClass::Immediate => {
                    let value = self.integer_constant(argument, "this operand").unwrap_or(0);
                    self.constant(value as u64, Type::INT, span)
                }
                _ => self.assigned(argument, type_of(class), Purpose::Argument),
            })
            .collect();
        self.function.reads_inactive_cells = true;
        self.builtin_node(
            Builtin::Instruction(index),
            &operands,
            type_of(instruction.result),
            span,
        )
    }
}
