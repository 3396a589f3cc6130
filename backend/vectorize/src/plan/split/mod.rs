//! Splits an innermost loop that cannot go to the array whole into several, which are then judged anew.

mod search;
mod statements;
mod stretches;
mod wraps;

use connex_ir::{Block, Op, Value};
use rustc_hash::FxHashSet;
pub use search::{SplitSearch, split_search};
pub use statements::{Distribution, distribute};
pub use stretches::{Stretches, stretches};
pub use wraps::Wrap;

use crate::nest::Nest;

/// All that goes into `value`, and into the conditions at the end of the blocks that `decides` accepts.
fn slice(nest: &Nest, value: Option<Value>, decides: impl Fn(Block) -> bool) -> FxHashSet<Value> {
    let uses: Vec<_> = nest.uses_in(nest.root).collect();
    let conditions = uses.iter().filter(|used| {
        used.user.is_none() && nest.count(nest.root).exit != Some(used.block) && decides(used.block)
    });
    let (mut slice, mut pending): (_, Vec<Value>) = (
        FxHashSet::default(),
        conditions.map(|used| used.value).chain(value).collect(),
    );
    while let Some(next) = pending.pop() {
        if slice.insert(next) {
            pending.extend(
                uses.iter()
                    .filter(|used| used.user == Some(next))
                    .map(|used| used.value),
            );
        }
    }
    slice
}

/// Whether the nest is one loop, with no effects but its stores.
fn is_simple(nest: &Nest) -> bool {
    let is_plain = |(_, inst): (_, Value)| {
        !nest.function[inst].op.has_effects() || matches!(nest.function[inst].op, Op::Store(_))
    };
    nest.flow.loops.all.len() == 1 && nest.instructions(nest.root).all(is_plain)
}
