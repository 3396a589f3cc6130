//! Rules for logic and shifts.

use connex_ir::Binary::{self, *};
use connex_ir::{Op, Type, Unary, Value, evaluate};

use super::Combiner;

impl Combiner<'_> {
    pub(super) fn simplify_logic(
        &mut self,
        op: Binary,
        ty: Type,
        a: Value,
        b: Value,
    ) -> Option<Value> {
        if a == b {
            return Some(if op == Xor { self.constant(ty, 0) } else { a });
        }
        for (kept, other) in [(a, b), (b, a)] {
            let (x, y) = (self.range(kept), self.range(other));
            let harmless = match op {
                And => x.zeros | y.ones,
                Or => x.ones | y.zeros,
                _ => y.zeros,
            };
            match self.pair(op, kept).filter(|pair| pair.contains(&other)) {
                _ if harmless == u64::MAX => return Some(kept),
                Some([first, second]) if op == Xor => {
                    return Some(if first == other { second } else { first });
                }
                Some(_) => return Some(kept),
                None => {}
            }
        }
        let Some(constant) = self.signed(b) else {
            return if op == And {
                None
            } else {
                self.rotation(ty, a, b)
            };
        };
        if let Some((x, first)) = self.with_constant(op, a) {
            let both = evaluate::binary(op, Type::I64, first as u64, constant as u64)?;
            return Some(self.binary_with(op, x, both as i64));
        }
        match (op, constant) {
            (Xor, -1) => Some(self.unary(Unary::Not, a)),
            (Xor, 1) => self.opposite(a),
            (And, _) => self.drop_masked_term(a, constant),
            _ => None,
        }
    }

    /// Reads a field without the neighbours that were merged with it.
    fn drop_masked_term(&mut self, value: Value, mask: i64) -> Option<Value> {
        let [a, b] = self.pair(Or, value).or(self.pair(Xor, value))?;
        let (kept, _) = [(a, b), (b, a)]
            .into_iter()
            .find(|pair| !self.range(pair.1).zeros & mask as u64 == 0)?;
        Some(self.binary_with(And, kept, mask))
    }

    /// Two opposite shifts of one value, combined by `Or`, `Xor` or `Add`.
    pub(super) fn rotation(&mut self, ty: Type, a: Value, b: Value) -> Option<Value> {
        let native = ty == Type::I32 && self.context.target.has_scalar(RotateRight);
        let (left, right) = if self.function[a].op == Op::Binary(Shl) {
            (a, b)
        } else {
            (b, a)
        };
        let ((x, up), (y, down)) = (
            self.with_constant(Shl, left)?,
            self.with_constant(ShrUnsigned, right)?,
        );
        let whole = x == y && up > 0 && down > 0 && up + down == ty.bits().into();
        (whole && (native || ty == Type::Vector)).then(|| self.binary_with(RotateRight, x, down))
    }

    pub(super) fn simplify_shift(
        &mut self,
        op: Binary,
        ty: Type,
        a: Value,
        b: Value,
    ) -> Option<Value> {
        let width = i64::from(ty.bits());
        if op == Shr && self.range(a).low >= 0 {
            return Some(self.binary(ShrUnsigned, a, b));
        }
        let given = self.range(b).value()?;
        let count = given & (width.max(32) - 1);
        if count == 0 {
            return Some(a);
        }
        if self.signed(b) != Some(count) {
            return Some(self.binary_with(op, a, count));
        }
        let (Op::Binary(inner), true) = (self.function[a].op, count < width) else {
            return None;
        };
        let (x, first) = self.with_constant(inner, a)?;
        let ones = ty.wrap(u64::MAX);
        match (inner, op) {
            (Mul, Shl) if self.is_used_once(a) => Some(self.binary_with(Mul, x, first << count)),
            (And, Shl) if self.is_used_once(a) => {
                let (inner, _) = self
                    .with_constant(ShrUnsigned, x)
                    .or(self.with_constant(Shr, x))
                    .filter(|it| it.1 == count)?;
                Some(self.binary_with(And, inner, first << count))
            }
            _ if !inner.shifts() || !(0..width).contains(&first) => None,
            (Shr, Shr) => Some(self.binary_with(op, x, (first + count).min(width - 1))),
            (Shl, Shl) | (ShrUnsigned, ShrUnsigned) if first + count < width => {
                Some(self.binary_with(op, x, first + count))
            }
            (Shr, ShrUnsigned) if count == width - 1 => Some(self.binary(op, x, b)),
            _ if first != count => None,
            (Shl, ShrUnsigned) => Some(self.binary_with(And, x, (ones >> count) as i64)),
            (Shr | ShrUnsigned, Shl) => Some(self.binary_with(And, x, (ones << count) as i64)),
            (Shl, Shr) if width - count == 8 => Some(self.unary(Unary::Extend8, x)),
            (Shl, Shr) if width - count == 16 => Some(self.unary(Unary::Extend16, x)),
            (Shl, Shr) => {
                let most = (ones >> count >> 1) as i64;
                self.range(x).is_within(!most, most).then_some(x)
            }
            _ => None,
        }
    }
}
