//! Built-in functions, and the library functions that are operations of the IR.

use super::function::Lowering;
use crate::ast::{Builtin, Expr, ExprKind, Storage};
use crate::constant;
use crate::types::Type;
use connex_ir::{
    self as ir, Binary, Condition, Conversion, Op, Operands, Terminator, Unary, Value,
};

impl Lowering<'_, '_> {
    pub fn builtin(&mut self, builtin: Builtin, operands: &[Expr], ty: Type) -> Value {
        let op = match builtin {
            Builtin::VariadicArguments => Op::VariadicArguments,
            Builtin::Allocate => Op::StackAllocate,
            Builtin::FrameAddress => Op::StackSave,
            Builtin::ThreadIndex => Op::ThreadIndex,
            Builtin::Instruction(index) => {
                Op::Builtin(self.output.options.instructions[usize::from(index)].index)
            }
            Builtin::NextArgument => return self.next_argument(operands[0], ty),
            Builtin::Expect(_) => return self.value(operands[0]),
            Builtin::Overflow(op) => return self.overflows(op, operands),
            Builtin::CompareAndSwap => return self.compare_and_swap(operands),
            Builtin::CompareExchange => return self.compare_exchange(operands),
            Builtin::Vector(builtin) => return self.vector_builtin(builtin, operands),
            Builtin::Unreachable => {
                self.leave(Terminator::Unreachable);
                return self.nothing();
            }
            Builtin::Fence => {
                self.fence();
                return self.nothing();
            }
        };
        let values: Operands = operands
            .iter()
            .map(|&operand| self.value(operand))
            .collect();
        self.builder
            .inst(op, self.types.representation(ty), &values)
    }

    /// Computes exactly, in 64 bits or in 128, and compares that with what the result can hold.
    fn overflows(&mut self, op: Binary, operands: &[Expr]) -> Value {
        let (unit, types) = (self.unit, self.types);
        let [a, b] = [operands[0], operands[1]].map(|operand| {
            let value = self.value(operand);
            self.widened(value, unit.ty(operand))
        });
        let (place, low) = (self.place(operands[2]), self.builder.binary(op, a[0], b[0]));
        let mut result = self.convert(low, Type::LONG_LONG, place.ty);
        result = self.assign(place, result);
        let kept = self.widened(result, place.ty);
        let differs = self.builder.compare(Condition::Ne, low, kept[0]);
        if operands
            .iter()
            .all(|&operand| types.size(unit.ty(operand)) <= 4)
        {
            return differs;
        }
        let high = self.high_half(op, a, b, low);
        let high_differs = self.builder.compare(Condition::Ne, high, kept[1]);
        self.builder.binary(Binary::Or, differs, high_differs)
    }

    /// An integer as the low and high halves of 128 bits.
    fn widened(&mut self, value: Value, ty: Type) -> [Value; 2] {
        let low = self.convert(value, ty, Type::LONG_LONG);
        [
            low,
            if self.types.is_signed(ty) {
                self.builder.binary_with(Binary::Shr, low, 63)
            } else {
                self.builder.constant(ir::Type::I64, 0)
            },
        ]
    }

    fn high_half(&mut self, op: Binary, a: [Value; 2], b: [Value; 2], low: Value) -> Value {
        let builder = &mut self.builder;
        if op == Binary::Mul {
            let terms = [
                (Binary::MulHighUnsigned, a[0], b[0]),
                (op, a[1], b[0]),
                (op, a[0], b[1]),
            ]
            .map(|(op, x, y)| builder.binary(op, x, y));
            let partial = builder.binary(Binary::Add, terms[0], terms[1]);
            return builder.binary(Binary::Add, partial, terms[2]);
        }
        let (smaller, larger) = if op == Binary::Add {
            (low, a[0])
        } else {
            (a[0], b[0])
        };
        let carry = builder.compare(Condition::LtUnsigned, smaller, larger);
        let carry = builder.convert(Conversion::ZeroExtend, ir::Type::I64, carry);
        let high = builder.binary(op, a[1], b[1]);
        builder.binary(op, high, carry)
    }

    /// The value of a call to the library, if it needs no call.
    pub fn library_call(&mut self, name: &[u8], arguments: &[Expr], ty: Type) -> Option<Value> {
        let (unit, types, held) = (self.unit, self.types, self.types.representation(ty));
        let is_uniform = types.is_scalar(ty)
            && arguments.iter().all(|&argument| {
                types.is_scalar(unit.ty(argument))
                    && types.representation(unit.ty(argument)) == held
            });
        match (name, arguments, held) {
            _ if !is_uniform => None,
            (b"memcpy" | b"memset", &[to, from, bytes], ir::Type::I32) => {
                let (to, to_align) = self.aligned_pointer(to);
                let (from, from_align) = self.aligned_pointer(from);
                let op = if name == b"memset" {
                    Op::FillBytes { align: to_align }
                } else {
                    Op::CopyBytes {
                        align: to_align.min(from_align),
                    }
                };
                let bytes = self.value(bytes);
                self.builder.inst(op, ir::Type::Void, &[to, from, bytes]);
                Some(to)
            }
            (b"alloca", [_], ir::Type::I32) => Some(self.builtin(Builtin::Allocate, arguments, ty)),
            (b"abs" | b"labs" | b"llabs", &[operand], ir::Type::I32 | ir::Type::I64) => {
                let value = self.value(operand);
                Some(self.builder.unary(Unary::Abs, value))
            }
            (b"strlen", &[text], ir::Type::I32) => {
                let is_literal =
                    unit.objects[constant::value(unit, text)?.base?].storage == Storage::String;
                Some(
                    self.builder
                        .int(constant::string(unit, text).filter(|_| is_literal)?.len() as i64),
                )
            }
            _ => None,
        }
    }

    /// A pointer, and its alignment where it plainly points into a declared object. Its type is not
    /// trusted, since `memcpy` is how programs reach misaligned data.
    fn aligned_pointer(&mut self, pointer: Expr) -> (Value, u8) {
        let (unit, mut inner) = (self.unit, pointer);
        while let ExprKind::Convert(operand) = unit.kind(inner)
            && self.types.pointee(unit.ty(operand)).is_some()
        {
            inner = operand;
        }
        let ExprKind::Address(mut root) = unit.kind(inner) else {
            return (self.value(pointer), 1);
        };
        while let ExprKind::Member(record, _) = unit.kind(root) {
            root = record;
        }
        let place = self.pointee(inner);
        (
            place.address,
            if matches!(unit.kind(root), ExprKind::Object(_)) {
                place.align.min(4) as u8
            } else {
                1
            },
        )
    }
}
