//! The identities of `identities.rules`, as typed terms that are found by the operation at their root.
//!
//! `read.rs` turns the text into rules, `formula.rs` computes their conditions and constants, and
//! `check.rs` tries each on random values. `combine` applies them to each instruction as it goes.

#[cfg(test)]
mod check;
mod formula;
mod read;

use std::sync::LazyLock;

use connex_ir::{Condition, Op, Type};
use rustc_hash::FxHashMap;

pub use formula::{Advice, Formula, Holes};

/// The most holes that a pattern can have.
pub const MAX_HOLES: usize = 6;

#[derive(Clone, Debug, PartialEq)]
pub enum Term {
    /// The value with this number, if it has this type and fills such a hole.
    Hole(u8, Type, Filler),
    /// A term that is also the value with this number.
    Named(u8, Box<Term>),
    Node(Op, Type, Vec<Term>),
    /// In a pattern, only a plain number.
    Constant(Type, Formula),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Filler {
    Any,
    Constant,
    Varying,
}

/// A rule of the file for one type, one choice from its braces and one order of commuting operands.
#[derive(Clone, Debug)]
pub struct Rule {
    /// What `width` and its kin describe.
    pub ty: Type,
    pub pattern: Term,
    pub replacement: Term,
    /// It applies if none is zero.
    pub conditions: Vec<Formula>,
}

impl Rule {
    pub fn applies(&self, holes: &dyn Holes) -> bool {
        let holds = |condition: &Formula| condition.value(self.ty, holes) != 0;
        self.conditions.iter().all(holds)
    }
}

/// The rules for an operation with a result of this type, in the order of the file.
pub fn rules_for(op: Op, ty: Type) -> &'static [Rule] {
    static RULES: LazyLock<FxHashMap<(Op, Type), Vec<Rule>>> = LazyLock::new(|| {
        let mut table = FxHashMap::<_, Vec<_>>::default();
        for rule in lines().flat_map(|(_, text)| read::rules(text)) {
            let Term::Node(op, ty, _) = rule.pattern else {
                unreachable!("a pattern is an operation")
            };
            table.entry((op, ty)).or_default().push(rule);
        }
        table
    });
    RULES.get(&(op, ty)).map_or(&[], Vec::as_slice)
}

/// Each rule's name and text.
fn lines() -> impl Iterator<Item = (&'static str, &'static str)> {
    let lines = include_str!("identities.rules").lines();
    lines.filter_map(|line| line.split(';').next()?.split_once(':'))
}

pub fn commutes(op: Op) -> bool {
    match op {
        Op::Binary(op) => op.commutes(),
        _ => matches!(op, Op::Compare(Condition::Eq | Condition::Ne)),
    }
}
