//! What the branches already taken say of comparisons, selects and further branches. A branch tests
//! 0 or 1, so that equal tests get one number.

use connex_ir::Condition::{self, *};
use connex_ir::{Op, Terminator, Type, Value};

use super::{Combiner, key};

impl Combiner<'_> {
    /// Settles a comparison from another of the same values that a branch has tested.
    pub(super) fn by_branches(
        &self,
        condition: Condition,
        ty: Type,
        a: Value,
        b: Value,
    ) -> Option<bool> {
        // Ranges settle an order with a constant.
        let is_constant = |value| self.signed(value).is_some();
        if ty == Type::Vector || (is_constant(a) || is_constant(b)) && !matches!(condition, Eq | Ne)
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
            _ if is_constant(b) => None,
            Eq | Ne => [Lt, LtUnsigned]
                .iter()
                .any(|&strict| less(strict, a, b) || less(strict, b, a))
                .then_some(condition == Ne),
        })
    }

    /// The arm of a select that is sure to be taken, or whose other arm may be anything.
    pub(super) fn settled_arm(&self, condition: Value, a: Value, b: Value) -> Option<Value> {
        match self.range(condition).truth() {
            Some(holds) => Some(if holds { a } else { b }),
            None if self.function[b].op == Op::Undefined => Some(a),
            None => (self.function[a].op == Op::Undefined).then_some(b),
        }
    }

    pub(super) fn terminator(&mut self) {
        let mut terminator = std::mem::take(&mut self.function[self.block].terminator);
        terminator
            .uses_mut()
            .for_each(|value| *value = self.replacements.resolve(*value));
        let taken = match &mut terminator {
            Terminator::Branch { condition, .. } => {
                if !self.range(*condition).is_within(0, 1) {
                    let operands = [*condition, self.constant(Type::I32, 0)];
                    *condition = self.emit(Op::Compare(Ne), Type::I32, &operands);
                }
                self.range(*condition)
                    .truth()
                    .map(|holds| usize::from(!holds))
            }
            &mut Terminator::Switch { value, .. } => {
                let known = self.range(value).value();
                known.map(|known| terminator.edge_taken(self.ty(value).wrap(known as u64)))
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
