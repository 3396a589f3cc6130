//! What follows from two values being a known distance apart, as the addresses in one object are.

use connex_ir::Condition::{self, *};
use connex_ir::{Binary, Linkage, Op, Space, Type, Value};

use super::Combiner;
use crate::analysis::NEAR_OFFSETS;

impl Combiner<'_> {
    /// Folds a constant into a symbol's address, and a difference into a constant.
    pub(super) fn fold_offset(
        &mut self,
        op: Binary,
        ty: Type,
        a: Value,
        b: Value,
    ) -> Option<Value> {
        match (op, self.function[a].op) {
            (Binary::Add, Op::Address(symbol, offset)) => {
                let offset = offset.wrapping_add(self.signed(b)? as i32);
                Some(self.function.floating(Op::Address(symbol, offset), ty))
            }
            (Binary::Sub, _) => self.distance(b, a).map(|gap| self.constant(ty, gap)),
            _ => None,
        }
    }

    /// What a value is a constant distance from, and that distance.
    fn anchor(&self, value: Value) -> (Result<Value, Op>, i64) {
        let (base, offset) = self.without_offset(value);
        match self.function[base].op {
            Op::Address(symbol, more) => (Err(Op::Address(symbol, 0)), offset + i64::from(more)),
            op @ Op::Slot(_) => (Err(op), offset),
            _ => (Ok(base), offset),
        }
    }

    /// `to − from`, if that is a constant.
    fn distance(&self, from: Value, to: Value) -> Option<i64> {
        let ((one, start), (other, end)) = (self.anchor(from), self.anchor(to));
        (one == other).then(|| self.ty(to).signed(end.wrapping_sub(start) as u64))
    }

    /// Settles a comparison of two values that are a known distance apart, or of an address with 0.
    pub(super) fn by_position(&self, condition: Condition, a: Value, b: Value) -> Option<bool> {
        let ((anchor, x), (_, y)) = (self.anchor(a), self.anchor(b));
        let is_object = match anchor {
            Err(Op::Address(symbol, _)) => {
                let data = &self.context.module.symbols[symbol];
                data.linkage != Linkage::Weak && data.space == Space::Main
            }
            Err(Op::Slot(slot)) => self.function.slots[slot].space == Space::Main,
            _ => false,
        };
        let near = |offset: i64| NEAR_OFFSETS.contains(&offset);
        match (self.distance(a, b), condition) {
            (Some(distance), Eq | Ne) => Some((distance == 0) == (condition == Eq)),
            (Some(0), _) => Some(matches!(condition, Le | LeUnsigned)),
            (Some(distance), LtUnsigned | LeUnsigned) if is_object && near(x) && near(y) => {
                Some(distance > 0)
            }
            (None, Eq | Ne) if is_object && near(x) && self.signed(b) == Some(0) => {
                Some(condition == Ne)
            }
            _ => None,
        }
    }
}
