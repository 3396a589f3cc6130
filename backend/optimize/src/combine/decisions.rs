//! Rules for comparisons, selects and branches. A comparison with a constant is strict, and a branch
//! tests 0 or 1, so that equal tests get one number.

use connex_ir::Condition::{self, *};
use connex_ir::{Binary, Conversion, Linkage, Op, Terminator, Type, Unary, Value};

use super::{Combiner, key};
use crate::analysis::Range;
use crate::scalar::edge_taken;

impl Combiner<'_> {
    fn compare(&mut self, condition: Condition, a: Value, b: Value) -> Value {
        let ty = if self.ty(a) == Type::Vector {
            Type::Vector
        } else {
            Type::I32
        };
        self.emit(Op::Compare(condition), ty, &[a, b])
    }

    fn compare_with(&mut self, condition: Condition, a: Value, b: i64) -> Value {
        let b = self.constant(self.ty(a), b);
        self.compare(condition, a, b)
    }

    fn comparison(&self, value: Value) -> Option<(Condition, Value, Value)> {
        let inst = &self.function[value];
        if let Op::Compare(condition) = inst.op {
            Some((condition, inst.args[0], inst.args[1]))
        } else {
            None
        }
    }

    /// The negation of a value that is a comparison.
    pub(super) fn opposite(&mut self, value: Value) -> Option<Value> {
        self.comparison(value)
            .map(|(condition, a, b)| self.compare(condition.opposite(), b, a))
    }

    pub(super) fn simplify_compare(
        &mut self,
        condition: Condition,
        ty: Type,
        a: Value,
        b: Value,
    ) -> Option<Value> {
        if let Some(outcome) = self
            .by_position(condition, a, b)
            .or_else(|| self.by_branches(condition, ty, a, b))
        {
            return Some(self.constant(ty, outcome.into()));
        }
        let fit = |low: i64, high: i64| {
            self.range(a).is_within(low, high) && self.range(b).is_within(low, high)
        };
        if self.ty(a) == Type::I64
            && (fit(i32::MIN.into(), i32::MAX.into()) || fit(0, u32::MAX.into()))
        {
            let condition = match condition {
                Lt if fit(0, u32::MAX.into()) => LtUnsigned,
                Le if fit(0, u32::MAX.into()) => LeUnsigned,
                other => other,
            };
            let [a, b] = [a, b].map(|value| self.convert(Conversion::Low, Type::I32, value));
            return Some(self.compare(condition, a, b));
        }
        let strict = if condition == Le { Lt } else { LtUnsigned };
        match (condition, self.signed(a), self.signed(b)) {
            // A bound at the end of its type has been settled by the ranges.
            (Le | LeUnsigned, _, Some(bound)) => {
                Some(self.compare_with(strict, a, bound.wrapping_add(1)))
            }
            (Le | LeUnsigned, Some(bound), _) => {
                let bound = self.constant(self.ty(a), bound.wrapping_sub(1));
                Some(self.compare(strict, bound, b))
            }
            (LtUnsigned, Some(0), _) => Some(self.compare(Ne, b, a)),
            (LtUnsigned, _, Some(1)) => Some(self.compare_with(Eq, a, 0)),
            (Eq | Ne, _, Some(constant)) => self.simplify_equality(condition, ty, a, constant),
            _ => None,
        }
    }

    /// Settles a comparison of two values that are a known distance apart, or of an address with 0.
    fn by_position(&self, condition: Condition, a: Value, b: Value) -> Option<bool> {
        let ((anchor, x), (_, y)) = (self.anchor(a), self.anchor(b));
        let is_object = match anchor {
            Err(Op::Address(symbol, _)) => {
                let data = &self.context.module.symbols[symbol];
                data.linkage != Linkage::Weak && data.space == connex_ir::Space::Main
            }
            Err(Op::Slot(slot)) => self.function.slots[slot].space == connex_ir::Space::Main,
            _ => false,
        };
        let near = |offset: i64| (0..1 << 24).contains(&offset);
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

    /// Settles a comparison from another of the same values that a branch has tested.
    fn by_branches(&self, condition: Condition, ty: Type, a: Value, b: Value) -> Option<bool> {
        if ty == Type::Vector
            || (self.rank(a).max(self.rank(b)) == 2 && !matches!(condition, Eq | Ne))
        {
            return None;
        }
        let outcome = |condition, a, b| {
            self.range(self.numbered(&key(Op::Compare(condition), ty, &[a, b])?)?)
                .truth()
        };
        let known = |condition: Condition, a, b| {
            outcome(condition, a, b)
                .or_else(|| outcome(condition.opposite(), b, a).map(|holds| !holds))
        };
        let less = |strict, a, b| known(strict, a, b) == Some(true);
        known(condition, a, b).or_else(|| match condition {
            Le | LeUnsigned => less(condition.opposite(), a, b).then_some(true),
            Lt | LtUnsigned => less(condition, b, a).then_some(false),
            _ if self.rank(b) == 2 => None,
            Eq | Ne => [Lt, LtUnsigned]
                .iter()
                .any(|&strict| less(strict, a, b) || less(strict, b, a))
                .then_some(condition == Ne),
        })
    }

    fn simplify_equality(
        &mut self,
        condition: Condition,
        ty: Type,
        a: Value,
        constant: i64,
    ) -> Option<Value> {
        let range = self.range(a);
        if range.is_within(0, 1) && self.ty(a) == ty {
            if (condition == Ne) == (constant == 0) {
                return Some(a);
            } else if constant == 1 {
                return Some(self.compare_with(Eq, a, 0));
            } else if let Some(opposite) = self.opposite(a) {
                return Some(opposite);
            }
        }
        if let Some([test, x, y]) = self.operands(Op::Select, a)
            && self.ty(test) == ty
            && let [Some(x), Some(y)] = [x, y].map(|arm| {
                self.range(arm)
                    .compare(condition, self.ty(a), Range::constant(constant))
            })
            && x != y
        {
            return Some(self.compare_with(if x { Ne } else { Eq }, test, 0));
        }
        if !self.is_used_once(a) {
            return None;
        }
        match (self.function[a].op, &self.function[a].args[..]) {
            (Op::Binary(Binary::Sub | Binary::Xor), &[x, y]) if constant == 0 => {
                Some(self.compare(condition, x, y))
            }
            (Op::Binary(Binary::Add), &[x, y]) => self
                .signed(y)
                .map(|offset| self.compare_with(condition, x, constant.wrapping_sub(offset))),
            (Op::Unary(Unary::Neg), &[x]) => {
                Some(self.compare_with(condition, x, constant.wrapping_neg()))
            }
            (Op::Binary(Binary::Rem), &[x, y]) if constant == 0 => {
                let divisor = self
                    .signed(y)
                    .filter(|&divisor| divisor > 0 && divisor.count_ones() == 1)?;
                let low = self.binary_with(Binary::And, x, divisor - 1);
                Some(self.compare_with(condition, low, 0))
            }
            _ if constant != 0
                && range.unsigned(self.ty(a)).1 == constant as u64
                && (!range.zeros).is_power_of_two() =>
            {
                Some(self.compare_with(condition.opposite(), a, 0))
            }
            _ => None,
        }
    }

    pub(super) fn simplify_select(
        &mut self,
        condition: Value,
        a: Value,
        b: Value,
    ) -> Option<Value> {
        let ty = self.ty(a);
        match self.range(condition).truth() {
            Some(holds) => return Some(if holds { a } else { b }),
            None if a == b || self.function[b].op == Op::Undefined => return Some(a),
            None if self.function[a].op == Op::Undefined => return Some(b),
            None => {}
        }
        let [x, y] = [(a, 1), (b, 2)].map(|(arm, side)| {
            let nested = self
                .operands::<3>(Op::Select, arm)
                .filter(|args| args[0] == condition);
            nested.map_or(arm, |args| args[side])
        });
        if (x, y) != (a, b) {
            return Some(self.emit(Op::Select, ty, &[condition, x, y]));
        }
        if let (Some(x), Some(y)) = (self.signed(a), self.signed(b))
            && self.ty(condition) == ty
            && x.abs_diff(y) == 1
            && x.min(y) == 0
        {
            return Some(self.compare_with(if x > y { Ne } else { Eq }, condition, 0));
        }
        let (test, x, y) = self
            .comparison(condition)
            .filter(|it| self.ty(it.1) == ty)?;
        match test {
            Eq | Ne if [a, b] == [x, y] || [a, b] == [y, x] => Some(if test == Eq { b } else { a }),
            Eq | Ne => None,
            _ => self
                .extreme(test, [x, y], [a, b])
                .or_else(|| self.magnitude(test, [x, y], [a, b])),
        }
    }

    /// `x < y ? a : b` where `a` and `b` are `x` and `y`, in either order.
    fn extreme(
        &mut self,
        test: Condition,
        [x, y]: [Value; 2],
        [a, b]: [Value; 2],
    ) -> Option<Value> {
        // Making a comparison strict has moved its constant by one.
        let is = |operand: Value, arm: Value, step: i64| {
            let moved = self.signed(operand).zip(self.signed(arm));
            operand == arm
                || (matches!(test, Lt | LtUnsigned)
                    && moved.is_some_and(|(bound, arm)| bound.checked_add(step) == Some(arm)))
        };
        let picks =
            |first, second| (x == first && is(y, second, -1)) || (y == second && is(x, first, 1));
        let [least, most] = if matches!(test, Lt | Le) {
            [Binary::Min, Binary::Max]
        } else {
            [Binary::MinUnsigned, Binary::MaxUnsigned]
        };
        let op = if picks(a, b) {
            least
        } else {
            picks(b, a).then_some(most)?
        };
        Some(self.binary(op, a, b))
    }

    /// `x < 0 ? −x : x`, and `x < y ? y − x : x − y` where the difference cannot wrap.
    fn magnitude(
        &mut self,
        test: Condition,
        [x, y]: [Value; 2],
        [a, b]: [Value; 2],
    ) -> Option<Value> {
        let is_negation = |one, other| {
            let exchanged = self.pair(Binary::Sub, other).map(|[p, q]| [q, p]);
            self.operands(Op::Unary(Unary::Neg), one) == Some([other])
                || (exchanged.is_some() && self.pair(Binary::Sub, one) == exchanged)
        };
        let half = Range::full(self.ty(a)).high / 2;
        let value = match (self.signed(x), self.signed(y)) {
            _ if !matches!(test, Lt | Le) => return None,
            (_, Some(0 | 1)) if test == Lt && x == b && is_negation(a, b) => b,
            (Some(0 | -1), _) if test == Lt && y == a && is_negation(b, a) => a,
            _ if self.pair(Binary::Sub, b) == Some([x, y])
                && is_negation(a, b)
                && [x, y]
                    .iter()
                    .all(|&it| self.range(it).is_within(-half, half)) =>
            {
                b
            }
            _ => return None,
        };
        Some(self.unary(Unary::Abs, value))
    }

    pub(super) fn terminator(&mut self) {
        let mut terminator = std::mem::take(&mut self.function[self.block].terminator);
        terminator
            .uses_mut()
            .for_each(|value| *value = self.replacements.resolve(*value));
        let taken = match &mut terminator {
            Terminator::Branch { condition, .. } => {
                if !self.range(*condition).is_within(0, 1) {
                    *condition = self.compare_with(Ne, *condition, 0);
                }
                self.range(*condition)
                    .truth()
                    .map(|holds| usize::from(!holds))
            }
            &mut Terminator::Switch { value, .. } => {
                let known = self.range(value).value();
                known.map(|known| edge_taken(&terminator, self.ty(value).wrap(known as u64)))
            }
            _ => None,
        };
        if let Some(index) = taken {
            terminator = Terminator::Jump(terminator.edges()[index].clone());
            self.changed = true;
        }
        self.function[self.block].terminator = terminator;
    }
}
