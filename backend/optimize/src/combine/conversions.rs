//! Rules for conversions, floats and the operations that only vectors have.

use connex_ir::{Conversion, FloatBinary, Op, Type, Value, evaluate};

use super::Combiner;

impl Combiner<'_> {
    pub(super) fn convert(&mut self, conversion: Conversion, to: Type, value: Value) -> Value {
        self.emit(Op::Convert(conversion), to, &[value])
    }

    fn converted(&self, conversion: Conversion, value: Value) -> Option<Value> {
        self.operands(Op::Convert(conversion), value)
            .map(|[inner]| inner)
    }

    pub(super) fn simplify_other(&mut self, op: Op, ty: Type, args: &[Value]) -> Option<Value> {
        match (op, args) {
            (Op::Convert(conversion), &[a]) => self.simplify_conversion(conversion, ty, a),
            (Op::FloatNeg, &[a]) => self.operands(op, a).map(|[inner]| inner),
            (Op::FloatBinary(FloatBinary::Div), &[a, b]) => {
                let divisor = self.function.bits_of(b)?;
                let inverse = evaluate::float_bits(ty, evaluate::float_value(ty, divisor).recip());
                let is_power_of_two = |bits| {
                    let value = evaluate::float_value(ty, bits);
                    value.is_normal() && value.to_bits() << 12 == 0
                };
                let inverse = (is_power_of_two(divisor) && is_power_of_two(inverse))
                    .then(|| self.constant(ty, inverse as i64))?;
                Some(self.emit(Op::FloatBinary(FloatBinary::Mul), ty, &[a, inverse]))
            }
            (Op::FloatCompare(_), &[a, b]) => self
                .as_singles(a, b)
                .map(|singles| self.emit(op, ty, &singles)),
            (Op::CellShift(..), &[a, count]) => (self.signed(count) == Some(0)).then_some(a),
            (Op::Reduce(_), &[a, mask]) => {
                (self.range(mask).truth() == Some(true)).then(|| self.emit(op, ty, &[a]))
            }
            _ => None,
        }
    }

    fn simplify_conversion(&mut self, conversion: Conversion, to: Type, a: Value) -> Option<Value> {
        use Conversion::*;
        let extended = self
            .converted(SignExtend, a)
            .or(self.converted(ZeroExtend, a));
        match conversion {
            Low => extended.or(self.operands(Op::Pair, a).map(|[low, _]| low)),
            High => self.operands(Op::Pair, a).map(|[_, high]| high),
            SignExtend if self.range(a).low >= 0 => Some(self.convert(ZeroExtend, to, a)),
            Reinterpret => self.converted(conversion, a),
            SignedToFloat => self
                .converted(SignExtend, a)
                .map(|word| self.convert(conversion, to, word)),
            UnsignedToFloat => self
                .converted(ZeroExtend, a)
                .map(|word| self.convert(conversion, to, word)),
            // A double is wide enough that rounding through it changes nothing.
            FloatResize if to == Type::F32 => match self.function[a].op {
                op @ Op::FloatBinary(_) => {
                    let [x, y] = self.operands(op, a)?;
                    self.as_singles(x, y)
                        .map(|singles| self.emit(op, to, &singles))
                }
                _ => None,
            },
            _ => None,
        }
    }

    /// The single-precision values that two doubles are equal to.
    fn as_singles(&mut self, a: Value, b: Value) -> Option<[Value; 2]> {
        let mut single = |value: Value| match self.function.bits_of(value) {
            _ if self.ty(value) != Type::F64 => None,
            Some(bits) => {
                let number = f64::from_bits(bits);
                (f64::from(number as f32) == number)
                    .then(|| self.constant(Type::F32, (number as f32).to_bits().into()))
            }
            None => self.converted(Conversion::FloatResize, value),
        };
        Some([single(a)?, single(b)?])
    }
}
