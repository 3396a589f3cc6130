//! Joins branches that compare one value with constants in turn: a lower and an upper bound become
//! one unsigned test, and a chain of equalities becomes a switch.

use connex_ir::{
    Binary, Block, Builder, Cfg, Condition, Edge, Function, Op, Table, Terminator, Type, Value,
};

use crate::edit::use_counts;

/// A shorter chain is as quick as any search.
const SHORTEST_CHAIN: usize = 4;
/// A longer one becomes several switches.
const LONGEST_CHAIN: usize = 256;

/// A branch that takes `inside` when a word is from `low` to `high`.
struct Test {
    value: Value,
    low: i64,
    high: i64,
    inside: Edge,
    outside: Edge,
}

impl Test {
    fn of(function: &Function, block: Block) -> Option<Test> {
        let Terminator::Branch {
            condition,
            edges,
            hint,
        } = &function[block].terminator
        else {
            return None;
        };
        let (Op::Compare(test), &[a, b]) =
            (function[*condition].op, &function[*condition].args[..])
        else {
            return None;
        };
        let (value, low, high) = match (test, function.signed_of(a), function.signed_of(b)) {
            _ if function[a].ty != Type::I32 || hint.taken.is_some() => return None,
            (Condition::Eq | Condition::Ne, None, Some(constant)) => (a, constant, constant),
            (Condition::Lt, None, Some(bound)) => (a, i32::MIN.into(), bound - 1),
            (Condition::Lt, Some(bound), None) => (b, bound + 1, i32::MAX.into()),
            _ => return None,
        };
        let first = usize::from(test == Condition::Ne);
        Some(Test {
            value,
            low,
            high,
            inside: edges[first].clone(),
            outside: edges[1 - first].clone(),
        })
    }

    /// The same test of a one-sided bound, told from the other side.
    fn complement(&self) -> Option<Test> {
        let (low, high) = match (self.low == i32::MIN.into(), self.high == i32::MAX.into()) {
            (true, false) => (self.high + 1, i32::MAX.into()),
            (false, true) => (i32::MIN.into(), self.low - 1),
            _ => return None,
        };
        Some(Test {
            value: self.value,
            low,
            high,
            inside: self.outside.clone(),
            outside: self.inside.clone(),
        })
    }
}

struct Joiner {
    cfg: Cfg,
    uses: Table<Value, u32>,
}

pub(crate) fn join_conditions(function: &mut Function) -> bool {
    let cfg = Cfg::new(function);
    let joiner = Joiner {
        uses: use_counts(function, &cfg),
        cfg,
    };
    let mut changed = false;
    for &block in joiner.cfg.order() {
        if let Some(first) = Test::of(function, block) {
            changed |= joiner.join_chain(function, block, &first)
                || joiner.join_bounds(function, block, first).is_some();
        }
    }
    changed
}

impl Joiner {
    /// The test of `value` that an edge leads to, if its block does nothing else.
    fn follower(&self, function: &Function, edge: &Edge, value: Value) -> Option<Test> {
        let data = &function[edge.to];
        let condition = data.terminator.operand()?;
        let only_tests = data.insts == [condition] && self.uses.get(condition) == Some(&1);
        let is_private = self.cfg.predecessors(edge.to).len() == 1 && data.params.is_empty();
        Test::of(function, edge.to).filter(|test| only_tests && is_private && test.value == value)
    }

    fn join_bounds(&self, function: &mut Function, block: Block, first: Test) -> Option<()> {
        let both_ways = |test: Test| {
            test.complement()
                .map(|complement| [test, complement])
                .into_iter()
                .flatten()
        };
        let (first, second) = both_ways(first).find_map(|first| {
            let second = both_ways(self.follower(function, &first.inside, first.value)?)
                .find(|second| second.outside == first.outside)?;
            Some((first, second))
        })?;
        let (low, high) = (first.low.max(second.low), first.high.min(second.high));
        if !(0..i32::MAX.into()).contains(&(high - low)) {
            return None;
        }
        function[first.inside.to] = Default::default();
        let mut builder = Builder::ending(function, block);
        let offset = builder.binary_with(Binary::Add, first.value, -low);
        let count = builder.int(high - low + 1);
        let within = builder.compare(Condition::LtUnsigned, offset, count);
        builder.branch(within, second.inside, first.outside);
        Some(())
    }

    fn join_chain(&self, function: &mut Function, block: Block, first: &Test) -> bool {
        let (value, mut default) = (first.value, first.outside.clone());
        let mut cases = vec![Type::I32.wrap(first.low as u64)];
        let mut edges = vec![first.inside.clone()];
        let mut joined = Vec::new();
        let is_new = |cases: &[u64], test: &Test| {
            test.low == test.high
                && cases.len() < LONGEST_CHAIN
                && !cases.contains(&Type::I32.wrap(test.low as u64))
        };
        while let Some(test) = self
            .follower(function, &default, value)
            .filter(|test| is_new(&cases, test))
        {
            cases.push(Type::I32.wrap(test.low as u64));
            edges.push(test.inside);
            joined.push(std::mem::replace(&mut default, test.outside).to);
        }
        if first.low != first.high || cases.len() < SHORTEST_CHAIN {
            return false;
        }
        edges.push(default);
        joined
            .into_iter()
            .for_each(|link| function[link] = Default::default());
        function[block].terminator = Terminator::Switch {
            value,
            cases,
            edges,
        };
        true
    }
}
