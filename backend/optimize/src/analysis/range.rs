//! What is known of one integer, and what each operation makes of that.

use connex_ir::{Binary, Condition, Conversion, Op, Reduction, Type, Unary};

/// Signed bounds and known bits, of a scalar or of every cell of a vector. The bits describe the
/// value sign-extended to 64. Each half is kept as tight as the other implies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    pub low: i64,
    pub high: i64,
    pub zeros: u64,
    pub ones: u64,
}

fn low_bits(count: u32) -> u64 {
    u64::MAX.checked_shr(64 - count.min(64)).unwrap_or(0)
}

impl Range {
    pub const BOOLEAN: Range = Range {
        low: 0,
        high: 1,
        zeros: !1,
        ones: 0,
    };

    pub fn full(ty: Type) -> Range {
        Range::of_width(ty.bits())
    }

    fn of_width(bits: u32) -> Range {
        let low = i64::MIN >> ((64 - bits) & 63);
        Range {
            low,
            high: !low,
            zeros: 0,
            ones: 0,
        }
    }

    pub fn constant(value: i64) -> Range {
        Range {
            low: value,
            high: value,
            zeros: !value as u64,
            ones: value as u64,
        }
    }

    pub fn between(low: i64, high: i64) -> Range {
        Range {
            low,
            high,
            zeros: 0,
            ones: 0,
        }
        .tightened()
    }

    /// The numbers from `low` to `high`, wrapped to a width.
    fn wrapping(bits: u32, low: i128, high: i128) -> Range {
        let wrap = |value: i128| (value as i64) << (64 - bits) >> (64 - bits);
        match high.saturating_sub(low) >> bits == 0 && wrap(low) <= wrap(high) {
            true => Range::between(wrap(low), wrap(high)),
            false => Range::of_width(bits),
        }
    }

    pub(super) fn with_bits(self, ty: Type, zeros: u64, ones: u64) -> Range {
        let zeros = self.zeros | ty.signed(zeros) as u64;
        Range {
            zeros,
            ones: self.ones | ty.signed(ones) as u64,
            ..self
        }
        .tightened()
    }

    /// Only code that never runs can contradict itself, and there any value of the type will do.
    fn tightened(mut self) -> Range {
        let (known, representable) = (self.zeros | self.ones, self.low);
        if (known as i64) < 0 {
            self.low = self.low.max(self.ones as i64);
            self.high = self.high.min(!self.zeros as i64);
        }
        // Known low bits move each bound inward to the next number that has them.
        let fixed = low_bits(known.trailing_ones().min(32)) as i64;
        let residue = self.ones as i64 & fixed;
        self.low = self
            .low
            .saturating_add(residue.wrapping_sub(self.low) & fixed);
        self.high = self
            .high
            .saturating_sub(self.high.wrapping_sub(residue) & fixed);
        let common = !low_bits(64 - (self.low ^ self.high).leading_zeros());
        self.ones |= self.low as u64 & common;
        self.zeros |= !self.low as u64 & common;
        if self.low > self.high || self.zeros & self.ones != 0 {
            return Range::constant(representable);
        }
        self
    }

    pub fn value(self) -> Option<i64> {
        (self.low == self.high).then_some(self.low)
    }

    pub fn contains(self, value: i64) -> bool {
        let fits = value as u64 & self.zeros == 0 && !value as u64 & self.ones == 0;
        fits && (self.low..=self.high).contains(&value)
    }

    pub fn is_within(self, low: i64, high: i64) -> bool {
        low <= self.low && self.high <= high
    }

    /// Whether the value is not zero, if that is settled.
    pub fn truth(self) -> Option<bool> {
        if self.contains(0) {
            self.value().map(|_| false)
        } else {
            Some(true)
        }
    }

    /// The bounds of the value read as unsigned.
    pub fn unsigned(self, ty: Type) -> (u64, u64) {
        match self.low >= 0 || self.high < 0 {
            true => (ty.wrap(self.low as u64), ty.wrap(self.high as u64)),
            false => (ty.wrap(self.ones), ty.wrap(!self.zeros)),
        }
    }

    pub fn trailing_zeros(self) -> u32 {
        self.zeros.trailing_ones()
    }

    /// What holds of a value that is one or the other.
    pub fn join(self, other: Range) -> Range {
        Range {
            low: self.low.min(other.low),
            high: self.high.max(other.high),
            zeros: self.zeros & other.zeros,
            ones: self.ones & other.ones,
        }
    }

    /// What holds of a value that is both.
    pub fn meet(self, other: Range) -> Range {
        let both = Range {
            low: self.low.max(other.low),
            high: self.high.min(other.high),
            zeros: self.zeros | other.zeros,
            ones: self.ones | other.ones,
        };
        both.tightened()
    }

    /// The result, of type `ty`, of an operation whose first operand has type `from`.
    pub fn of(op: Op, ty: Type, from: Type, args: &[Range]) -> Range {
        let full = Range::full(ty);
        match (op, args) {
            (Op::Const(bits), _) => Range::constant(ty.signed(bits)),
            (Op::Unary(op), &[a]) => a.unary(op, ty),
            (Op::Binary(op), &[a, b]) => a.binary(op, ty, b),
            (Op::Compare(condition), &[a, b]) => (a.compare(condition, from, b))
                .map_or(Range::BOOLEAN, |it| Range::constant(it.into())),
            (Op::FloatCompare(_) | Op::Reduce(Reduction::Any), _) => Range::BOOLEAN,
            (Op::Select, &[_, a, b]) => a.join(b),
            (Op::Convert(Conversion::SignExtend), &[a]) => a,
            (Op::Convert(Conversion::ZeroExtend) | Op::Cell, &[a]) => {
                let (low, high) = a.unsigned(from);
                let bounds = Range::between(low as i64, high as i64);
                bounds.with_bits(ty, from.wrap(a.zeros), from.wrap(a.ones))
            }
            (Op::Convert(Conversion::Low) | Op::Splat | Op::Line, &[a]) => a.truncated(ty.bits()),
            (Op::Convert(Conversion::High), &[a]) => {
                a.binary(Binary::Shr, from, Range::constant(32))
            }
            (Op::Load(access), _) if matches!(access.bytes, 1 | 2) => match access.signed {
                true => Range::of_width(8 * u32::from(access.bytes)),
                false => Range::between(0, (1 << (8 * access.bytes)) - 1),
            },
            (Op::CellShift(..), &[a, _]) => a.join(Range::constant(0)),
            (Op::CellIndex, _) => Range::between(0, full.high),
            (Op::Reduce(Reduction::Max | Reduction::Or), _) => Range::of_width(16),
            _ => full,
        }
    }

    fn truncated(self, bits: u32) -> Range {
        let extend = |mask: u64| ((mask << (64 - bits)) as i64 >> (64 - bits)) as u64;
        let bounds = Range::wrapping(bits, self.low.into(), self.high.into());
        bounds.with_bits(Type::I64, extend(self.zeros), extend(self.ones))
    }

    fn unary(self, op: Unary, ty: Type) -> Range {
        match op {
            Unary::Neg => Range::constant(0).binary(Binary::Sub, ty, self),
            Unary::Not => Range {
                low: !self.high,
                high: !self.low,
                zeros: self.ones,
                ones: self.zeros,
            },
            Unary::Abs if self.low > Range::full(ty).low => {
                Range::between(self.low.max(-self.high).max(0), self.high.max(-self.low))
            }
            Unary::Extend8 => self.truncated(8),
            Unary::Extend16 => self.truncated(16),
            Unary::LeadingZeros | Unary::TrailingZeros | Unary::CountOnes => {
                Range::between(0, ty.bits().into())
            }
            Unary::Abs | Unary::SwapBytes => Range::full(ty),
        }
    }

    pub fn binary(self, op: Binary, ty: Type, b: Range) -> Range {
        let (a, full) = (self, Range::full(ty));
        let [al, ah] = [a.low, a.high].map(i128::from);
        let [bl, bh] = [b.low, b.high].map(i128::from);
        let wrapping = |low, high| Range::wrapping(ty.bits(), low, high);
        let unsigned = |low: u64, high: u64| wrapping(low.into(), high.into());
        let (ua, ub) = (a.unsigned(ty), b.unsigned(ty));
        match op {
            Binary::Add => wrapping(al + bl, ah + bh).with_sum_bits(ty, a, b, 0),
            Binary::Sub => {
                wrapping(al - bh, ah - bl).with_sum_bits(ty, a, b.unary(Unary::Not, ty), 1)
            }
            Binary::Mul => {
                let ((low, high), zeros) = (a.products(b), a.trailing_zeros() + b.trailing_zeros());
                wrapping(low, high).with_bits(ty, low_bits(zeros), 0)
            }
            Binary::MulHigh => {
                let (low, high) = a.products(b);
                wrapping(low >> ty.bits(), high >> ty.bits())
            }
            Binary::MulHighUnsigned => unsigned(
                0,
                ((u128::from(ua.1) * u128::from(ub.1)) >> ty.bits()) as u64,
            ),
            Binary::Div if b.low > 0 => Range::between(
                (a.low / b.low).min(a.low / b.high),
                (a.high / b.low).max(a.high / b.high),
            ),
            Binary::Div if a.low >= 0 && b.low == 0 => Range::between(0, a.high),
            Binary::DivUnsigned => unsigned(ua.0 / ub.1.max(1), ua.1 / ub.0.max(1)),
            Binary::Rem => {
                let most = (bl.abs().max(bh.abs()) - 1).max(0);
                wrapping(al.clamp(-most, 0), ah.clamp(0, most))
            }
            Binary::RemUnsigned => unsigned(0, ua.1.min(ub.1.saturating_sub(1))),
            Binary::And => {
                unsigned(0, ua.1.min(ub.1)).with_bits(ty, a.zeros | b.zeros, a.ones & b.ones)
            }
            Binary::Or => a
                .same_width(b)
                .with_bits(ty, a.zeros & b.zeros, a.ones | b.ones),
            Binary::Xor => {
                let zeros = a.zeros & b.zeros | a.ones & b.ones;
                a.same_width(b)
                    .with_bits(ty, zeros, a.zeros & b.ones | a.ones & b.zeros)
            }
            Binary::Shl | Binary::Shr | Binary::ShrUnsigned => a.shifted(op, ty, b),
            Binary::Min => Range {
                high: a.high.min(b.high),
                ..a.join(b)
            }
            .tightened(),
            Binary::Max => Range {
                low: a.low.max(b.low),
                ..a.join(b)
            }
            .tightened(),
            Binary::MinUnsigned => a.join(b).meet(unsigned(0, ua.1.min(ub.1))),
            Binary::MaxUnsigned => a.join(b),
            Binary::Div | Binary::RotateRight => full,
        }
    }

    /// The least and the greatest exact product.
    fn products(self, other: Range) -> (i128, i128) {
        let [[a, b], [c, d]] = [self.low, self.high]
            .map(|x| [other.low, other.high].map(|y| i128::from(x) * i128::from(y)));
        (a.min(b).min(c).min(d), a.max(b).max(c).max(d))
    }

    /// The narrowest signed width that holds both, which bitwise operations stay within.
    fn same_width(self, other: Range) -> Range {
        let largest = self.high.max(other.high).max(!self.low.min(other.low));
        Range::of_width(65 - largest.leading_zeros())
    }

    fn with_sum_bits(self, ty: Type, a: Range, b: Range, carry: u64) -> Range {
        let most = (!a.zeros).wrapping_add(!b.zeros).wrapping_add(carry);
        let least = a.ones.wrapping_add(b.ones).wrapping_add(carry);
        let carries = !(most ^ a.zeros ^ b.zeros) | (least ^ a.ones ^ b.ones);
        let known = (a.zeros | a.ones) & (b.zeros | b.ones) & carries;
        self.with_bits(ty, !most & known, least & known)
    }

    fn shifted(self, op: Binary, ty: Type, count: Range) -> Range {
        let modulus = i64::from(ty.bits().max(32));
        let (least, most) = match count.value() {
            Some(count) => (count & (modulus - 1), count & (modulus - 1)),
            None if count.is_within(0, modulus - 1) => (count.low, count.high),
            None => (0, modulus - 1),
        };
        let (low, high) = (i128::from(self.low), i128::from(self.high));
        let (ulow, uhigh) = self.unsigned(ty);
        let (low, high) = match op {
            Binary::Shl => (
                (low << least).min(low << most),
                (high << least).max(high << most),
            ),
            Binary::Shr => (
                (low >> least).min(low >> most),
                (high >> least).max(high >> most),
            ),
            _ => ((ulow >> most).into(), (uhigh >> least).into()),
        };
        let (zeros, ones) = match op {
            Binary::Shl if least == most => (!(!self.zeros << least), self.ones << least),
            Binary::Shl => (low_bits(self.trailing_zeros() + least as u32), 0),
            _ if least != most => (0, 0),
            Binary::Shr => (
                (self.zeros as i64 >> least) as u64,
                (self.ones as i64 >> least) as u64,
            ),
            _ => (
                !(ty.wrap(!self.zeros) >> least),
                ty.wrap(self.ones) >> least,
            ),
        };
        Range::wrapping(ty.bits(), low, high).with_bits(ty, zeros, ones)
    }

    /// The outcome of a comparison, if it is settled.
    pub fn compare(self, condition: Condition, ty: Type, b: Range) -> Option<bool> {
        let a = self;
        let always = |condition, a: Range, b: Range| match condition {
            Condition::Eq => a.low == b.high && a.high == b.low,
            Condition::Ne => {
                a.high < b.low || b.high < a.low || a.zeros & b.ones | a.ones & b.zeros != 0
            }
            Condition::Lt => a.high < b.low,
            Condition::Le => a.high <= b.low,
            Condition::LtUnsigned => a.unsigned(ty).1 < b.unsigned(ty).0,
            Condition::LeUnsigned => a.unsigned(ty).1 <= b.unsigned(ty).0,
        };
        let never = || always(condition.opposite(), b, a).then_some(false);
        always(condition, a, b).then_some(true).or_else(never)
    }

    /// What is known of both operands where a comparison holds.
    pub(super) fn given(self, condition: Condition, ty: Type, b: Range) -> [Range; 2] {
        let (a, full) = (self, Range::full(ty));
        let below = |gap: i64| {
            let high = b.high.saturating_sub(gap).max(full.low);
            let low = a.low.saturating_add(gap).min(full.high);
            [
                a.meet(Range { high, ..full }),
                b.meet(Range { low, ..full }),
            ]
        };
        let without = |range: Range, other: Range| match other.value() {
            Some(value) if range.value().is_none() => {
                let low = range.low + i64::from(range.low == value);
                let high = range.high - i64::from(range.high == value);
                Range { low, high, ..range }.tightened()
            }
            _ => range,
        };
        match condition {
            Condition::Eq => [a.meet(b); 2],
            Condition::Ne => [without(a, b), without(b, a)],
            Condition::Lt => below(1),
            Condition::Le => below(0),
            _ if b.low < 0 && condition == Condition::LtUnsigned => {
                [a, without(b, Range::constant(0))]
            }
            _ if b.low < 0 => [a, b],
            _ => {
                let signed = if condition == Condition::LtUnsigned {
                    Condition::Lt
                } else {
                    Condition::Le
                };
                a.meet(Range { low: 0, ..full }).given(signed, ty, b)
            }
        }
    }
}
