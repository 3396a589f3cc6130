//! Frees a minimum or maximum from the conditions around it, so that its test decides nothing else.
//!
//! ```c
//! if (x < least && c) least = x;                            // becomes  if (c) least = min(least, x)
//! if (x < least) least = x; else if (x > most) most = x;    // loses its `else`
//! ```

use connex_ir::{Binary, Block, Builder, Condition, Edge, Function, Op, Terminator, Value};
use connex_optimize::analysis::Flow;
use connex_optimize::{edit, loops};
use rustc_hash::FxHashSet;

use super::{incoming, is_linear};
use crate::cone::cone;

/// The most further conditions on one replacement.
const DEEPEST: u32 = 4;

/// A comparison of a variable with what may replace it.
#[derive(Clone, Copy)]
struct Contest {
    best: Value,
    candidate: Value,
    /// What the variable keeps if it is replaced where the test holds.
    extreme: Binary,
    is_strict: bool,
}

/// Makes one change, if there is any to make. Sets `speculates` if that lets loads run more often.
pub fn free_one(function: &mut Function, speculates: &mut bool) -> bool {
    let flow = loops::canonicalize(function);
    let blocks = || flow.cfg.order().iter().copied();
    let insts: Vec<Value> = blocks().flat_map(|it| function[it].insts.clone()).collect();
    let mut sides = blocks().flat_map(|block| [(block, 0), (block, 1)]);
    sides.any(|(block, side)| {
        Detour::new(function, &flow, block, side)
            .and_then(|it| it.unbranch(function, &flow, speculates))
            .is_some()
    }) || insts.iter().any(|&inst| sink_test(function, inst))
        || insts.iter().any(|&inst| drop_else(function, &flow, inst))
}

impl Contest {
    fn all(function: &Function, test: Value) -> impl Iterator<Item = Contest> {
        let (extremes, is_strict) = match function[test].op {
            Op::Compare(it @ (Condition::Lt | Condition::Le)) => {
                (&[Binary::Max, Binary::Min][..], it == Condition::Lt)
            }
            Op::Compare(it @ (Condition::LtUnsigned | Condition::LeUnsigned)) => (
                &[Binary::MaxUnsigned, Binary::MinUnsigned][..],
                it == Condition::LtUnsigned,
            ),
            _ => (&[][..], false),
        };
        let contest = move |(side, &extreme): (usize, &Binary)| Contest {
            best: function[test].args[side],
            candidate: function[test].args[1 - side],
            extreme,
            is_strict,
        };
        let both = extremes.iter().enumerate().map(contest);
        both.filter(|it| function[it.best].op == Op::Param)
    }

    /// Whether a value is the candidate under further conditions, and otherwise the variable.
    fn is_guarded(self, function: &Function, value: Value, depth: u32) -> bool {
        let inst = &function[value];
        let is_rest =
            |arm| arm == self.candidate || depth > 1 && self.is_guarded(function, arm, depth - 1);
        inst.op == Op::Select
            && (1..3).any(|side| inst.args[side] == self.best && is_rest(inst.args[3 - side]))
    }

    /// The value that the variable started from, if it has only moved towards its extreme since.
    fn start(self, function: &Function, flow: &Flow) -> Option<Value> {
        let homes = function.homes(&flow.cfg);
        let goes_on = |&value: &Value| {
            let op = function[value].op;
            matches!(op, Op::Param | Op::Select) || op == Op::Binary(self.extreme)
        };
        let (mut seen, mut pending, mut starts) = (FxHashSet::default(), vec![self.best], vec![]);
        while let Some(value) = pending.pop() {
            let inst = &function[value];
            match (inst.op, homes[value]) {
                _ if !seen.insert(value) => {}
                (Op::Param, Some(block)) if block != Function::ENTRY => {
                    pending.extend(incoming(function, flow, block, value))
                }
                (Op::Select, _) => pending.extend(&inst.args[1..]),
                // Either operand bounds the result.
                (Op::Binary(op), _) if op == self.extreme => {
                    let others = inst.args.iter().filter(|&&arg| arg != self.candidate);
                    pending.push(others.copied().max_by_key(goes_on)?)
                }
                _ => starts.push(value),
            }
        }
        let [start] = starts[..] else { return None };
        Some(start)
    }
}

/// Harmless code that one side of a branch runs, and that ends where the other side goes at once.
struct Detour {
    branch: Block,
    test: Value,
    side: usize,
    direct: Edge,
    blocks: Vec<Block>,
}

impl Detour {
    fn new(function: &Function, flow: &Flow, branch: Block, side: usize) -> Option<Detour> {
        let Terminator::Branch {
            condition, edges, ..
        } = &function[branch].terminator
        else {
            return None;
        };
        let (id, first, direct) = (flow.loops.of(branch)?, edges[side].to, &edges[1 - side]);
        let is_entry = flow.cfg.predecessors(first) == [branch] && first != direct.to;
        (is_entry && Contest::all(function, *condition).next().is_some()).then_some(())?;
        let mut blocks = flow.loops[id].blocks.clone();
        blocks.retain(|&block| flow.dominators.dominates(first, block));
        let is_harmless = |&inst: &Value| match function[inst].op {
            Op::Load(_) => is_counted(function, flow, function[inst].args[0]),
            op => op.is_pure() && loops::is_speculable(function, inst),
        };
        let fits = |&block: &Block| {
            let mut edges = function[block].terminator.edges().iter();
            flow.loops.of(block) == Some(id)
                && edges.all(|edge| edge.to == direct.to || blocks.contains(&edge.to))
                && function[block].insts.iter().all(is_harmless)
        };
        (blocks.contains(&first) && blocks.iter().all(fits)).then(|| Detour {
            branch,
            test: *condition,
            side,
            direct: direct.clone(),
            blocks,
        })
    }

    /// The variable that the test is about, if nothing but the detour replaces it, and what holds it at the join.
    fn contest(&self, function: &Function, flow: &Flow) -> Option<(Contest, Value)> {
        let mut pairs = function[self.direct.to]
            .params
            .iter()
            .zip(&self.direct.args)
            .enumerate();
        pairs.find_map(|(place, (&joined, &old))| {
            let contest = Contest::all(function, self.test).find(|it| it.best == old)?;
            let is_kept = |&from: &Block| {
                let edges = function[from].terminator.edges().iter();
                edges.filter(|edge| edge.to == self.direct.to).all(|edge| {
                    let new = edge.args[place];
                    let replaces =
                        new == contest.candidate || contest.is_guarded(function, new, DEEPEST);
                    new == old || replaces && self.blocks.contains(&from)
                })
            };
            let mut sources = flow.cfg.predecessors(self.direct.to).iter();
            let changes = incoming(function, flow, self.direct.to, joined)
                .iter()
                .any(|&it| it != old);
            (changes && sources.all(is_kept)).then_some((contest, joined))
        })
    }

    /// Takes the detour whatever the test says, and lets the test select what comes of it. One that loads
    /// stays under a test against the variable's first value, so that it is not taken for code that is sure to run.
    fn unbranch(&self, function: &mut Function, flow: &Flow, speculates: &mut bool) -> Option<()> {
        let (contest, joined) = self.contest(function, flow)?;
        let mut insts = self.blocks.iter().flat_map(|&block| &function[block].insts);
        let weaker = if insts.all(|&inst| function[inst].op.is_pure()) {
            function.constant(function[self.test].ty, 1 - self.side as i64)
        } else {
            let header = flow.loops[flow.loops.of(self.branch)?].header;
            let [first, next] = incoming(function, flow, header, contest.best)[..] else {
                return None;
            };
            (next == joined).then_some(())?;
            *speculates = true;
            let test = function[self.test].clone();
            let start = |&arg: &Value| if arg == contest.best { first } else { arg };
            let args: Vec<Value> = test.args.iter().map(start).collect();
            Builder::ending(function, self.branch).inst(test.op, test.ty, &args)
        };
        if let Terminator::Branch { condition, .. } = &mut function[self.branch].terminator {
            *condition = weaker;
        }
        for &block in &self.blocks {
            let mut terminator = function[block].terminator.clone();
            let mut builder = Builder::ending(function, block);
            let edges = terminator.edges_mut().iter_mut();
            for edge in edges.filter(|edge| edge.to == self.direct.to) {
                for (new, &old) in edge.args.iter_mut().zip(&self.direct.args) {
                    let arms = [*new, old];
                    *new = builder.select(self.test, arms[self.side], arms[1 - self.side]);
                }
            }
            function[block].terminator = terminator;
        }
        Some(())
    }
}

/// Whether an address is a sum of multiples of loop counters and of values from outside the nest.
fn is_counted(function: &Function, flow: &Flow, address: Value) -> bool {
    let homes = function.homes(&flow.cfg);
    let is_outside = |value: Value| homes[value].is_none_or(|home| flow.loops.of(home).is_none());
    let is_counter = |param: Value| {
        let values = homes[param].map_or(Vec::new(), |it| incoming(function, flow, it, param));
        let is_step = |next: Value| {
            let inst = &function[next];
            inst.op == Op::Binary(Binary::Add) && inst.args[0] == param && is_outside(inst.args[1])
        };
        matches!(values[..], [_, next] if is_step(next))
    };
    cone(function, [address], is_outside).all(|value| match function[value].op {
        _ if is_outside(value) => true,
        Op::Param => is_counter(value),
        op => is_linear(op),
    })
}

/// If `select` makes a guarded replacement, puts its test inside the other conditions wherever it selects.
fn sink_test(function: &mut Function, select: Value) -> bool {
    let (Op::Select, &[test, then, otherwise]) = (function[select].op, &function[select].args[..])
    else {
        return false;
    };
    let replaces = |it: Contest| {
        [[then, otherwise], [otherwise, then]]
            .into_iter()
            .any(|[new, old]| old == it.best && it.is_guarded(function, new, DEEPEST))
    };
    let is_guarded = Contest::all(function, test).any(replaces);
    is_guarded
        && edit::rewrite(function, |builder, inst| {
            match (builder.function[inst].op, &builder.function[inst].args[..]) {
                (Op::Select, &[own, a, b]) if own == test => Some(sunk(builder, test, [a, b])),
                _ => None,
            }
        })
}

/// `test ? (c ? x : old) : old` as `c ? (test ? x : old) : old`.
fn sunk(builder: &mut Builder, test: Value, arms: [Value; 2]) -> Value {
    for side in 0..2 {
        let (inner, old) = (&builder.function[arms[side]], arms[1 - side]);
        if let (Op::Select, &[condition, a, b]) = (inner.op, &inner.args[..])
            && (a == old) != (b == old)
        {
            let [a, b] = [a, b].map(|arm| {
                let mut arms = arms;
                arms[side] = arm;
                if arm == old {
                    old
                } else {
                    sunk(builder, test, arms)
                }
            });
            return builder.select(condition, a, b);
        }
    }
    builder.select(test, arms[0], arms[1])
}

/// While the least is no greater than the greatest, what beats one cannot beat the other.
fn drop_else(function: &mut Function, flow: &Flow, select: Value) -> bool {
    let (Op::Select, &[test, old, inner]) = (function[select].op, &function[select].args[..])
    else {
        return false;
    };
    let changes_nothing = |won: Contest| {
        let is_opposed = |other: &Contest| {
            other.candidate == won.candidate
                && other.is_strict
                && other.extreme == opposite(won.extreme)
        };
        let other = match (function[inner].op, &function[inner].args[..]) {
            (Op::Select, &[test, _, kept]) if kept == old => {
                Contest::all(function, test).find(is_opposed)
            }
            (Op::Binary(extreme), &[a, b]) if [[a, b], [b, a]].contains(&[old, won.candidate]) => {
                let other = Contest {
                    best: old,
                    extreme,
                    is_strict: true,
                    ..won
                };
                Some(other).filter(is_opposed)
            }
            _ => None,
        };
        let start = other.and_then(|other| other.start(function, flow));
        start.is_some() && start == won.start(function, flow)
    };
    let is_needless = Contest::all(function, test).any(changes_nothing);
    if is_needless {
        function.map_uses(|value| if value == select { inner } else { value });
    }
    is_needless
}

fn opposite(extreme: Binary) -> Binary {
    match extreme {
        Binary::Min => Binary::Max,
        Binary::Max => Binary::Min,
        Binary::MinUnsigned => Binary::MaxUnsigned,
        _ => Binary::MinUnsigned,
    }
}
