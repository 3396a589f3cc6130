//! Replacing values: in a batch, or one instruction at a time by a rule.

use connex_ir::{Builder, Cfg, Function, Op, Table, Value};

/// Replacements that are collected during a pass and applied in one sweep at its end.
#[derive(Default)]
pub struct Replacements {
    new: Table<Value, Option<Value>>,
}

impl Replacements {
    pub fn insert(&mut self, old: Value, new: Value) {
        let new = self.resolve(new);
        if new != old {
            self.new.grow(old.0 as usize + 1, None);
            self.new[old] = Some(new);
        }
    }

    pub fn contains(&self, value: Value) -> bool {
        matches!(self.new.get(value), Some(Some(_)))
    }

    /// What stands for `value` now.
    #[inline]
    pub fn resolve(&self, mut value: Value) -> Value {
        while let Some(&Some(new)) = self.new.get(value) {
            value = new;
        }
        value
    }

    /// Brings the operands of one instruction up to date.
    #[inline]
    pub fn update(&self, function: &mut Function, inst: Value) {
        for arg in &mut function[inst].args {
            *arg = self.resolve(*arg);
        }
    }

    /// Rewrites every use, and tells whether anything was replaced.
    pub fn apply(&self, function: &mut Function) -> bool {
        if !self.new.is_empty() {
            function.map_uses(|value| self.resolve(value));
        }
        !self.new.is_empty()
    }
}

/// A quick test that spares a pass its walk. Dead instructions count too.
pub(crate) fn has_op(function: &Function, wanted: impl Fn(Op) -> bool) -> bool {
    function.values.values().any(|inst| wanted(inst.op))
}

/// Offers each reachable instruction to `rule`, definitions before uses, with a builder placed just
/// before it. If the rule returns a value, the instruction goes and that value takes its place (any
/// value will do for one without a result). The rule may end the block and go on in another.
pub fn rewrite(
    function: &mut Function,
    mut rule: impl FnMut(&mut Builder, Value) -> Option<Value>,
) -> bool {
    let (mut replacements, mut changed) = (Replacements::default(), false);
    for &block in Cfg::new(function).order() {
        let data = &mut function[block];
        let capacity = data.insts.len();
        let insts = std::mem::replace(&mut data.insts, Vec::with_capacity(capacity));
        let (terminator, location) = (std::mem::take(&mut data.terminator), data.location);
        let mut builder = Builder::new(function, block);
        for inst in insts {
            replacements.update(builder.function, inst);
            builder.location = builder.function[inst].location;
            match rule(&mut builder, inst) {
                Some(new) => {
                    replacements.insert(inst, new);
                    changed = true;
                }
                None => builder.function[builder.block].insts.push(inst),
            }
        }
        builder.location = location;
        builder.terminate(terminator);
    }
    replacements.apply(function);
    changed
}
