//! Jump threading: where the edge into a small block decides its branch, that edge gets a copy of
//! the block without the branch. Loop headers are not copied, so loops keep their shape.

use connex_ir::{Block, Cfg, Condition, Dominators, Edge, Function, Op, Table, Terminator, Value};
use smallvec::SmallVec;

use super::promote_slots;
use crate::analysis::{Learned, Range, Ranges};
use crate::edit::{Cloner, spill_escaping};
use crate::{Context, Level};

/// How many of a switch's edges are tried.
const EDGES: usize = 64;
/// Through how many of the block's instructions a test is followed back.
const DEPTH: u32 = 4;

/// An edge into a block, and the number of the edge that must then leave it.
struct Thread {
    from: Block,
    index: usize,
    onward: usize,
}

pub(crate) fn thread_jumps(function: &mut Function, context: &Context) -> bool {
    let cfg = Cfg::new(function);
    let most = if context.level == Level::Size { 1 } else { 8 };
    let candidates = cfg.order().iter().rev().copied();
    let candidates: Vec<Block> = candidates
        .filter(|&block| is_candidate(function, &cfg, block, most))
        .collect();
    if candidates.is_empty() {
        return false;
    }
    let dominators = Dominators::new(&cfg);
    let ranges = Ranges::in_one_walk(function, &cfg, &dominators);
    let found = candidates
        .into_iter()
        .map(|block| (block, threads(function, &cfg, &ranges, block)));
    let found: Vec<(Block, Vec<Thread>)> =
        found.filter(|(_, threads)| !threads.is_empty()).collect();
    if found.is_empty() {
        return false;
    }
    let mut copied = Table::filled(function.blocks.len(), false);
    found.iter().for_each(|&(block, _)| copied[block] = true);
    spill_escaping(function, &cfg, |home, _| copied[home]);
    for (block, mut threads) in found {
        threads.sort_by_key(|thread| thread.onward);
        for group in threads.chunk_by(|one, other| one.onward == other.onward) {
            let jump =
                Terminator::Jump(function[block].terminator.edges()[group[0].onward].clone());
            let terminator = std::mem::replace(&mut function[block].terminator, jump);
            let mut cloner = Cloner::default();
            cloner.clone_blocks(function, &[block]);
            function[block].terminator = terminator;
            for thread in group {
                function[thread.from].terminator.edges_mut()[thread.index].to = cloner.block(block);
            }
        }
    }
    promote_slots(function);
    true
}

fn is_candidate(function: &Function, cfg: &Cfg, block: Block, most: usize) -> bool {
    let data = &function[block];
    let copyable =
        |&inst: &Value| !matches!(function[inst].op, Op::Asm(_) | Op::Call(_) | Op::StackSave);
    let joins = matches!(cfg.forward_and_back(block), ([_, _, ..], []));
    joins
        && data.terminator.edges().len() > 1
        && data.insts.len() <= most
        && data.insts.iter().all(copyable)
}

fn threads(function: &Function, cfg: &Cfg, ranges: &Ranges, block: Block) -> Vec<Thread> {
    let mut sources: SmallVec<[Block; 4]> = cfg.predecessors(block).into();
    sources.dedup();
    let terminator = &function[block].terminator;
    let tested = terminator.operand().expect("a candidate branches");
    let mut threads = Vec::new();
    for from in sources {
        let edges = function[from]
            .terminator
            .edges()
            .iter()
            .enumerate()
            .take(EDGES);
        for (index, edge) in edges.filter(|(_, edge)| edge.to == block) {
            let learned = ranges.on_edge(function, from, index);
            let range = Arrival {
                function,
                ranges,
                from,
                edge,
                learned,
            }
            .range(tested, DEPTH);
            let bits = match terminator {
                Terminator::Branch { .. } => range.truth().map(u64::from),
                _ => range
                    .value()
                    .map(|value| function[tested].ty.wrap(value as u64)),
            };
            threads.extend(bits.map(|bits| Thread {
                from,
                index,
                onward: terminator.edge_taken(bits),
            }));
        }
    }
    threads
}

/// A block as entered by one edge.
struct Arrival<'a> {
    function: &'a Function,
    ranges: &'a Ranges<'a>,
    from: Block,
    edge: &'a Edge,
    learned: Learned,
}

impl Arrival<'_> {
    /// The outcome of a comparison that the branch on the way here has already made.
    fn repeats_test(&self, value: Value) -> Option<bool> {
        let function = self.function;
        let &(earlier, range) = self.learned.first()?;
        let (Op::Compare(test), Op::Compare(known)) = (function[value].op, function[earlier].op)
        else {
            return None;
        };
        let [a, b] =
            [0, 1].map(|index| function.before_edge(self.edge, function[value].args[index]));
        let is = |test: Condition, pair: [Value; 2]| {
            let args = &function[earlier].args[..];
            test == known
                && (args == pair
                    || (matches!(test, Condition::Eq | Condition::Ne)
                        && args == [pair[1], pair[0]]))
        };
        let holds = range.truth()?;
        is(test, [a, b])
            .then_some(holds)
            .or(is(test.opposite(), [b, a]).then_some(!holds))
    }

    fn range(&self, value: Value, depth: u32) -> Range {
        let (function, inst) = (self.function, &self.function[value]);
        if !function[self.edge.to].insts.contains(&value) {
            let value = function.before_edge(self.edge, value);
            return self.ranges.given(function, self.from, &self.learned, value);
        } else if depth == 0 || inst.args.is_empty() || !inst.op.is_pure() {
            return self.ranges.of(function, value);
        }
        if let Some(holds) = self.repeats_test(value) {
            return Range::constant(holds.into());
        }
        let args: SmallVec<[Range; 3]> = inst
            .args
            .iter()
            .map(|&arg| self.range(arg, depth - 1))
            .collect();
        Range::of(inst.op, inst.ty, function[inst.args[0]].ty, &args)
    }
}
