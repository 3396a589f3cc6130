//! The IR's operations by family, for generators to pick from.

use connex_ir::{Binary, Condition, Op, Unary, text};

fn family<T>(member: fn(Op) -> Option<T>) -> Vec<T> {
    text::operations().filter_map(member).collect()
}

pub fn unaries() -> Vec<Unary> {
    family(|op| match op {
        Op::Unary(op) => Some(op),
        _ => None,
    })
}

pub fn binaries() -> Vec<Binary> {
    family(|op| match op {
        Op::Binary(op) => Some(op),
        _ => None,
    })
}

pub fn conditions() -> Vec<Condition> {
    family(|op| match op {
        Op::Compare(condition) => Some(condition),
        _ => None,
    })
}
