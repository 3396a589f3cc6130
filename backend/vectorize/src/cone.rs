//! Follows operands back from a value. Values share operands, so a walk that forgets where it has been
//! can take exponential time.

use connex_ir::{Function, Value};
use rustc_hash::FxHashSet;

/// Some values and all that they are computed from, each once. The operands of a leaf are not followed.
pub fn cone(
    function: &Function,
    values: impl IntoIterator<Item = Value>,
    is_leaf: impl Fn(Value) -> bool,
) -> impl Iterator<Item = Value> {
    let mut seen = FxHashSet::default();
    let mut pending: Vec<Value> = values.into_iter().filter(|&it| seen.insert(it)).collect();
    std::iter::from_fn(move || {
        let value = pending.pop()?;
        if !is_leaf(value) {
            pending.extend(function[value].args.iter().filter(|&&arg| seen.insert(arg)));
        }
        Some(value)
    })
}
