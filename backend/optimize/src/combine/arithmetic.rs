//! Rules for sums, products and quotients. Constants gather outermost, where addresses absorb them.

use connex_ir::Binary::{self, *};
use connex_ir::{Condition, Conversion, Op, Type, Unary, Value};

use super::{Combiner, key};

impl Combiner<'_> {
    pub(super) fn unary(&mut self, op: Unary, a: Value) -> Value {
        self.emit(Op::Unary(op), self.ty(a), &[a])
    }

    fn negated(&self, value: Value) -> Option<Value> {
        self.operands(Op::Unary(Unary::Neg), value)
            .map(|[inner]| inner)
    }

    pub(super) fn simplify_unary(&mut self, op: Unary, a: Value) -> Option<Value> {
        let (range, repeated) = (self.range(a), self.operands(Op::Unary(op), a));
        match op {
            Unary::Neg | Unary::Not | Unary::SwapBytes if repeated.is_some() => {
                repeated.map(|[inner]| inner)
            }
            Unary::Neg => self
                .pair(Sub, a)
                .filter(|_| self.is_used_once(a))
                .map(|[x, y]| self.binary(Sub, y, x)),
            Unary::Abs if range.low >= 0 => Some(a),
            Unary::Abs if range.high <= 0 => Some(self.unary(Unary::Neg, a)),
            Unary::Extend8 if range.is_within(-0x80, 0x7f) => Some(a),
            Unary::Extend16 if range.is_within(-0x8000, 0x7fff) => Some(a),
            _ => None,
        }
    }

    pub(super) fn simplify_binary(
        &mut self,
        op: Binary,
        ty: Type,
        a: Value,
        b: Value,
    ) -> Option<Value> {
        let simpler = match op {
            Add => self.simplify_add(ty, a, b),
            Sub => self.simplify_sub(ty, a, b),
            Mul => self.simplify_mul(ty, a, b),
            Div | DivUnsigned | Rem | RemUnsigned => self.simplify_division(op, ty, a, b),
            And | Or | Xor => self.simplify_logic(op, ty, a, b),
            Shl | Shr | ShrUnsigned | RotateRight => self.simplify_shift(op, ty, a, b),
            Min | Max | MinUnsigned | MaxUnsigned => self.simplify_extreme(op, ty, a, b),
            MulHigh | MulHighUnsigned => None,
        };
        simpler.or_else(|| self.on_controller(op, a, b))
    }

    /// Arithmetic on two distributed scalars is done before distributing.
    fn on_controller(&mut self, op: Binary, a: Value, b: Value) -> Option<Value> {
        let [x] = self
            .operands(Op::Splat, a)
            .filter(|_| matches!(op, Add | Sub | Mul | And | Or | Xor))?;
        let y = match self.signed(b) {
            Some(constant) => self.constant(Type::I32, constant),
            None => self.operands::<1>(Op::Splat, b)?[0],
        };
        let scalar = self.binary(op, x, y);
        Some(self.emit(Op::Splat, Type::Vector, &[scalar]))
    }

    fn simplify_add(&mut self, ty: Type, a: Value, b: Value) -> Option<Value> {
        if let Some(constant) = self.signed(b) {
            return match (self.function[a].op, self.pair(Sub, a)) {
                _ if constant == 0 => Some(a),
                (Op::Address(symbol, offset), _) => Some(self.function.floating(
                    Op::Address(symbol, offset.wrapping_add(constant as i32)),
                    ty,
                )),
                (_, Some([minuend, x])) if self.signed(minuend).is_some() => {
                    let sum = self.binary(Add, minuend, b);
                    Some(self.binary(Sub, sum, x))
                }
                _ => self
                    .with_constant(Add, a)
                    .map(|(x, first)| self.binary_with(Add, x, first.wrapping_add(constant))),
            };
        }
        for (x, y) in [(a, b), (b, a)] {
            if let Some(subtrahend) = self.negated(y) {
                return Some(self.binary(Sub, x, subtrahend));
            }
            if let Some([minuend, _]) = self.pair(Sub, x).filter(|pair| pair[1] == y) {
                return Some(minuend);
            }
            // Adding a comparison to a sum is how cells carry, and must stay in sight.
            let carries = ty == Type::Vector && matches!(self.function[y].op, Op::Compare(_));
            if let Some((inner, constant)) = self.offset(x).filter(|_| !carries) {
                let sum = self.binary(Add, inner, y);
                return Some(self.binary_with(Add, sum, constant));
            }
        }
        self.rotation(ty, a, b)
    }

    /// A sum with a constant that nothing else needs. One from another block may have left a loop.
    fn offset(&self, value: Value) -> Option<(Value, i64)> {
        let (inner, constant) = self.with_constant(Add, value)?;
        let inst = &self.function[value];
        let is_here = || {
            key(inst.op, inst.ty, &inst.args)
                .and_then(|key| self.numbers.get(&key))
                .is_some_and(|it| it.1 == self.block)
        };
        (self.function[inner].op.is_floating() || (self.is_used_once(value) && is_here()))
            .then_some((inner, constant))
    }

    fn simplify_sub(&mut self, ty: Type, a: Value, b: Value) -> Option<Value> {
        if let Some(constant) = self.signed(b) {
            return Some(self.binary_with(Add, a, constant.wrapping_neg()));
        }
        if let Some(distance) = self.distance(b, a) {
            return Some(self.constant(ty, distance));
        }
        if self.signed(a) == Some(0) {
            return Some(self.unary(Unary::Neg, b));
        }
        if let Some(addend) = self.negated(b) {
            return Some(self.binary(Add, a, addend));
        }
        let terms = |value| {
            self.pair(Add, value)
                .into_iter()
                .flat_map(|[x, y]| [(x, y), (y, x)])
        };
        if let Some((_, rest)) = terms(a).find(|term| term.0 == b) {
            return Some(rest);
        }
        if let Some((_, rest)) = terms(b).find(|term| term.0 == a) {
            return Some(self.unary(Unary::Neg, rest));
        }
        if let Some([_, rest]) = self.pair(Sub, b).filter(|pair| pair[0] == a) {
            return Some(rest);
        }
        let ((x, first), (y, second)) = (
            self.offset(a).unwrap_or((a, 0)),
            self.offset(b).unwrap_or((b, 0)),
        );
        if (x, y) == (a, b) {
            return None;
        }
        let difference = self.binary(Sub, x, y);
        Some(self.binary_with(Add, difference, first.wrapping_sub(second)))
    }

    /// What a value is a constant distance from, and that distance.
    pub(super) fn anchor(&self, value: Value) -> (Result<Value, Op>, i64) {
        let (base, offset) = self.with_constant(Add, value).unwrap_or((value, 0));
        match self.function[base].op {
            Op::Address(symbol, more) => (Err(Op::Address(symbol, 0)), offset + i64::from(more)),
            op @ Op::Slot(_) => (Err(op), offset),
            _ => (Ok(base), offset),
        }
    }

    /// `to − from`, if that is a constant.
    pub(super) fn distance(&self, from: Value, to: Value) -> Option<i64> {
        let ((one, start), (other, end)) = (self.anchor(from), self.anchor(to));
        (one == other).then(|| self.ty(to).signed(end.wrapping_sub(start) as u64))
    }

    /// A value as another one times a constant.
    pub(super) fn scaled(&self, value: Value) -> Option<(Value, i64)> {
        let shifted = self
            .with_constant(Shl, value)
            .filter(|shift| (0..self.ty(value).bits().into()).contains(&shift.1));
        shifted
            .map(|(x, count)| (x, 1 << count))
            .or(self.with_constant(Mul, value))
    }

    fn simplify_mul(&mut self, ty: Type, a: Value, b: Value) -> Option<Value> {
        let factor = self.signed(b)?;
        let bits = ty.wrap(factor as u64);
        match self.scaled(a) {
            _ if factor == -1 => Some(self.unary(Unary::Neg, a)),
            _ if bits.is_power_of_two() => Some(self.binary_with(Shl, a, bits.ilog2().into())),
            Some((x, first)) => Some(self.binary_with(Mul, x, first.wrapping_mul(factor))),
            None => None,
        }
    }

    fn simplify_division(&mut self, op: Binary, ty: Type, a: Value, b: Value) -> Option<Value> {
        let (x, y) = (self.range(a), self.range(b));
        let (remainder, signed) = (matches!(op, Rem | RemUnsigned), matches!(op, Div | Rem));
        let natural = x.low >= 0 && y.low >= 0;
        if remainder && natural && x.high < y.low {
            return Some(a);
        }
        if let Some(divisor) = y.value().filter(|&divisor| {
            ty.wrap(divisor as u64).is_power_of_two() && (divisor > 0 || !signed)
        }) {
            let count = divisor.trailing_zeros();
            if !signed || x.low >= 0 || x.trailing_zeros() >= count {
                return Some(match remainder {
                    true => self.binary_with(And, a, divisor.wrapping_sub(1)),
                    false => {
                        self.binary_with(if signed { Shr } else { ShrUnsigned }, a, count.into())
                    }
                });
            }
        }
        if let Some([_, count]) = self
            .pair(Shl, b)
            .filter(|pair| !signed && self.signed(pair[0]) == Some(1))
        {
            let mask = remainder.then(|| self.binary_with(Add, b, -1));
            return Some(self.binary(
                if remainder { And } else { ShrUnsigned },
                a,
                mask.unwrap_or(count),
            ));
        }
        let fit = |low, high| x.is_within(low, high) && y.is_within(low, high);
        if ty == Type::I64
            && (fit(0, u32::MAX.into()) || (signed && fit((-i32::MAX).into(), i32::MAX.into())))
        {
            let (op, back) = match (natural, remainder) {
                (true, true) => (RemUnsigned, Conversion::ZeroExtend),
                (true, false) => (DivUnsigned, Conversion::ZeroExtend),
                _ => (op, Conversion::SignExtend),
            };
            let [a, b] = [a, b].map(|value| self.convert(Conversion::Low, Type::I32, value));
            let narrow = self.binary(op, a, b);
            return Some(self.convert(back, ty, narrow));
        }
        // More machines divide signed numbers than unsigned ones.
        (natural && !signed && ty != Type::I64)
            .then(|| self.binary(if remainder { Rem } else { Div }, a, b))
    }

    fn simplify_extreme(&mut self, op: Binary, ty: Type, a: Value, b: Value) -> Option<Value> {
        let order = if matches!(op, Min | Max) {
            Condition::Le
        } else {
            Condition::LeUnsigned
        };
        let ordered = |&[x, y]: &[Value; 2]| {
            x == y || self.range(x).compare(order, ty, self.range(y)) == Some(true)
        };
        let pair = [[a, b], [b, a]].into_iter().find(ordered)?;
        Some(pair[usize::from(matches!(op, Max | MaxUnsigned))])
    }
}
