//! The [`Range`] of every integer of a function, sharpened below each branch by what it tested.
//!
//! One walk down the dominator tree is sound by itself, since it assumes nothing of what comes round
//! a loop. It records what each back edge carries and how that was stepped, and a second walk uses
//! the record. The cost is therefore linear, however loops nest or follow each other.

use connex_ir::{
    Binary, Block, Cfg, Condition, Dominators, Function, Op, Table, Terminator, Type, Unary, Value,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Range;

/// How many of a value's refinements a query looks through.
const SEARCHED: usize = 12;
/// A compound condition is taken apart until it has told this much.
const MOST_LEARNED: usize = 12;

pub struct Ranges<'a> {
    cfg: &'a Cfg,
    dominators: &'a Dominators,
    defined: Table<Value, Option<Range>>,
    /// The latest refinement of each value.
    heads: Table<Value, u32>,
    refinements: Vec<Refinement>,
    /// Blocks that an edge which may be taken has reached in this walk.
    reached: Table<Block, bool>,
    /// What back edges brought to parameters in the walk before, and bring in this one.
    returned: FxHashMap<Value, Return>,
    returning: FxHashMap<Value, Return>,
    /// The comparison of two values, in the walks that can afford to look for one.
    orders: FxHashMap<[Value; 2], Value>,
}

struct Refinement {
    block: Block,
    range: Range,
    next: u32,
}

#[derive(Clone, Copy)]
struct Return {
    range: Range,
    /// What was added to the parameter, if the value is such a sum.
    step: Option<Range>,
    may_wrap: bool,
}

/// What taking one edge shows.
pub(crate) type Learned = SmallVec<[(Value, Range); 4]>;

impl<'a> Ranges<'a> {
    pub fn new(function: &Function, cfg: &'a Cfg, dominators: &'a Dominators) -> Ranges<'a> {
        let mut ranges = Ranges::start(function, cfg, dominators);
        ranges.walk(function);
        ranges
    }

    /// Quicker, and ignorant of what comes round loops.
    pub(crate) fn in_one_walk(
        function: &Function,
        cfg: &'a Cfg,
        dominators: &'a Dominators,
    ) -> Ranges<'a> {
        let mut ranges = Ranges::empty(function, cfg, dominators);
        ranges.walk(function);
        ranges
    }

    /// Ready for the last walk, which the caller makes with `enter`, `define` and `leave`.
    pub(crate) fn start(
        function: &Function,
        cfg: &'a Cfg,
        dominators: &'a Dominators,
    ) -> Ranges<'a> {
        let mut ranges = Ranges::empty(function, cfg, dominators);
        let carries = |&block: &Block| {
            !function[block].params.is_empty() && ranges.retreating(block).next().is_some()
        };
        if cfg.order().iter().any(carries) {
            ranges.returned = Ranges::in_one_walk(function, cfg, dominators).returning;
        }
        ranges
    }

    fn empty(function: &Function, cfg: &'a Cfg, dominators: &'a Dominators) -> Ranges<'a> {
        Ranges {
            cfg,
            dominators,
            defined: Table::filled(function.values.len(), None),
            heads: Table::filled(function.values.len(), u32::MAX),
            refinements: Vec::new(),
            reached: Table::filled(cfg.block_count(), false),
            returned: FxHashMap::default(),
            returning: FxHashMap::default(),
            orders: FxHashMap::default(),
        }
    }

    /// The ranges if each header's parameters are no more than they enter with or are supposed to be.
    pub(super) fn supposing(
        &self,
        function: &Function,
        supposed: &FxHashMap<Value, Range>,
    ) -> Ranges<'a> {
        let mut ranges = Ranges::empty(function, self.cfg, self.dominators);
        for inst in crate::edit::instructions(function) {
            if let (Op::Compare(_), &[a, b]) = (function[inst].op, &function[inst].args[..]) {
                ranges.orders.extend([([a, b], inst), ([b, a], inst)]);
            }
        }
        ranges.walk_with(function, |param, first| {
            let both = supposed.get(&param).map_or(first, |&more| first.join(more));
            Some(both.meet(self.of(function, param)))
        });
        ranges
    }

    /// What the back edges bring to a parameter.
    pub(super) fn returning(&self, param: Value) -> Option<Range> {
        Some(self.returning.get(&param)?.range)
    }

    fn walk(&mut self, function: &Function) {
        self.walk_with(function, |_, _| None);
    }

    /// `carried` may give the range of a loop's parameter from the one that it enters with.
    fn walk_with(&mut self, function: &Function, carried: impl Fn(Value, Range) -> Option<Range>) {
        for &block in self.dominators.preorder() {
            let is_header = self.retreating(block).next().is_some()
                && self
                    .retreating(block)
                    .all(|from| self.dominators.dominates(block, from));
            let params = function[block].params.iter().filter(|_| is_header);
            let given: SmallVec<[_; 4]> = params
                .filter_map(|&param| Some((param, carried(param, self.defined[param]?)?)))
                .collect();
            if self.enter(function, block) {
                given
                    .into_iter()
                    .for_each(|(param, range)| self.define(param, range));
                for &inst in &function[block].insts {
                    let data = &function[inst];
                    self.define(
                        inst,
                        self.result(function, data.op, data.ty, &data.args, block),
                    );
                }
                self.leave(function, block);
            }
        }
    }

    /// What holds of a value everywhere.
    #[inline]
    pub fn of(&self, function: &Function, value: Value) -> Range {
        match (self.defined.get(value), &function[value]) {
            (Some(&Some(range)), _) => range,
            (_, inst) => match inst.op {
                Op::Const(bits) => Range::constant(inst.ty.signed(bits)),
                _ => Range::full(inst.ty),
            },
        }
    }

    /// What holds of a value in one block.
    #[inline]
    pub fn at(&self, function: &Function, value: Value, block: Block) -> Range {
        match self.refinement(value, block) {
            Some(link) => self.refinements[link as usize].range,
            None => self.of(function, value),
        }
    }

    #[inline]
    fn refinement(&self, value: Value, block: Block) -> Option<u32> {
        let mut link = *self.heads.get(value)?;
        for _ in 0..SEARCHED {
            let refinement = self.refinements.get(link as usize)?;
            if self.dominators.dominates(refinement.block, block) {
                return Some(link);
            }
            link = refinement.next;
        }
        None
    }

    /// The range of an operation if it were computed in `block`.
    pub(crate) fn result(
        &self,
        function: &Function,
        op: Op,
        ty: Type,
        args: &[Value],
        block: Block,
    ) -> Range {
        let from = args.first().map_or(ty, |&arg| function[arg].ty);
        let at = |value| self.at(function, value, block);
        match (op, args) {
            (Op::Select, &[condition, a, b]) => {
                let arm = |value, holds| {
                    let mut learned = Learned::new();
                    self.learn(function, block, condition, holds, &mut learned);
                    self.given(function, block, &learned, value)
                };
                arm(a, true).join(arm(b, false))
            }
            (Op::Load(_) | Op::Store(_) | Op::Call(_), _) => Range::of(op, ty, from, &[]),
            (Op::Binary(Binary::Mul), &[a, b]) if a == b && at(a).low < 0 => {
                let magnitude = Range::of(Op::Unary(Unary::Abs), ty, ty, &[at(a)]);
                magnitude.binary(Binary::Mul, ty, magnitude)
            }
            (Op::Binary(Binary::Sub), &[a, b]) if !self.orders.is_empty() => {
                let difference = at(a).binary(Binary::Sub, ty, at(b));
                self.gap(function, [a, b], block)
                    .map_or(difference, |gap| difference.meet(gap))
            }
            (_, &[a]) => Range::of(op, ty, from, &[at(a)]),
            (_, &[a, b]) => Range::of(op, ty, from, &[at(a), at(b)]),
            _ => Range::of(op, ty, from, &[]),
        }
    }

    /// What a branch on their order says of one value minus another.
    fn gap(&self, function: &Function, pair: [Value; 2], block: Block) -> Option<Range> {
        let (order, full) = (*self.orders.get(&pair)?, Range::full(function[pair[0]].ty));
        let holds = self.refinements[self.refinement(order, block)? as usize]
            .range
            .truth()?;
        let (test, [lesser, _]) = comparison(function, order, holds)?;
        let is_small = |value| {
            self.at(function, value, block)
                .is_within(full.low / 2, full.high / 2)
        };
        let least = match test {
            Condition::Lt => 1,
            Condition::Le => 0,
            _ => return None,
        };
        let first_is_lesser = lesser == pair[0];
        pair.into_iter()
            .all(is_small)
            .then(|| match first_is_lesser {
                true => Range::between(full.low, -least),
                false => Range::between(least, full.high),
            })
    }

    pub(crate) fn define(&mut self, value: Value, range: Range) {
        self.defined.grow(value.0 as usize + 1, None);
        self.defined[value] = Some(range);
    }

    fn retreating(&self, block: Block) -> impl Iterator<Item = Block> {
        let sources = self.cfg.predecessors(block).iter().rev().copied();
        sources.take_while(move |&from| self.cfg.position(from) >= self.cfg.position(block))
    }

    /// Settles a block's parameters, and tells whether the block can run at all.
    pub(crate) fn enter(&mut self, function: &Function, block: Block) -> bool {
        let irreducible = self
            .retreating(block)
            .any(|from| !self.dominators.dominates(block, from));
        if !self.reached[block] && !irreducible && block != Function::ENTRY {
            return false;
        }
        if self.retreating(block).next().is_some() {
            for &param in &function[block].params {
                let known = self.defined[param]
                    .zip(self.returned.get(&param))
                    .filter(|_| !irreducible);
                self.defined[param] =
                    known.map(|(first, later)| later.after(first, function[param].ty));
            }
        }
        true
    }

    /// Hands what is known at the end of a block to its successors.
    pub(crate) fn leave(&mut self, function: &Function, block: Block) {
        for (index, edge) in function[block].terminator.edges().iter().enumerate() {
            let learned = self.on_edge(function, block, index);
            let forward = self.cfg.position(edge.to) > self.cfg.position(block);
            for (&param, &arg) in function[edge.to].params.iter().zip(&edge.args) {
                let range = self.given(function, block, &learned, arg);
                if forward {
                    self.define(
                        param,
                        self.defined[param].map_or(range, |known| known.join(range)),
                    );
                } else {
                    let new = self.returns(function, block, param, arg, range);
                    let entry = self.returning.entry(param);
                    entry
                        .and_modify(|known| *known = known.join(new))
                        .or_insert(new);
                }
            }
            self.reached[edge.to] = true;
            let sources = self.cfg.predecessors(edge.to);
            let is_only_entry = || {
                sources[1..]
                    .iter()
                    .rev()
                    .all(|&from| self.dominators.dominates(edge.to, from))
            };
            if forward && !learned.is_empty() && sources[0] == block && is_only_entry() {
                learned
                    .into_iter()
                    .for_each(|(value, range)| self.refine(function, edge.to, value, range));
            }
        }
    }

    fn refine(&mut self, function: &Function, block: Block, value: Value, range: Range) {
        if !function[value].op.is_floating() {
            self.heads.grow(value.0 as usize + 1, u32::MAX);
            let next = std::mem::replace(&mut self.heads[value], self.refinements.len() as u32);
            self.refinements.push(Refinement { block, range, next });
        }
    }

    fn returns(
        &self,
        function: &Function,
        block: Block,
        param: Value,
        arg: Value,
        range: Range,
    ) -> Return {
        let (inst, before) = (&function[arg], self.at(function, param, block));
        let step = match inst.op {
            _ if arg == param => Some(Range::constant(0)),
            Op::Binary(op @ (Binary::Add | Binary::Sub)) if inst.args[0] == param => {
                Some(Range::constant(0).binary(op, inst.ty, self.at(function, inst.args[1], block)))
            }
            _ => None,
        };
        let may_wrap = step.is_none_or(|step| wraps(before, step, inst.ty));
        Return {
            range,
            step,
            may_wrap,
        }
    }

    /// What is learned by taking edge number `index` of a block.
    pub(crate) fn on_edge(&self, function: &Function, block: Block, index: usize) -> Learned {
        let mut learned = Learned::new();
        match &function[block].terminator {
            &Terminator::Branch { condition, .. } => {
                self.learn(function, block, condition, index == 0, &mut learned)
            }
            Terminator::Switch { value, cases, .. } if index < cases.len() => {
                learned.push((
                    *value,
                    Range::constant(function[*value].ty.signed(cases[index])),
                ));
            }
            _ => {}
        }
        learned
    }

    pub(crate) fn given(
        &self,
        function: &Function,
        block: Block,
        learned: &Learned,
        value: Value,
    ) -> Range {
        let latest = learned.iter().rfind(|entry| entry.0 == value);
        latest.map_or_else(|| self.at(function, value, block), |entry| entry.1)
    }

    fn learn(
        &self,
        function: &Function,
        block: Block,
        condition: Value,
        holds: bool,
        learned: &mut Learned,
    ) {
        let (inst, zero) = (&function[condition], Range::constant(0));
        let test = if holds { Condition::Ne } else { Condition::Eq };
        let before = self.given(function, block, learned, condition);
        learned.push((condition, before.given(test, inst.ty, zero)[0]));
        if let Some((test, pair)) = comparison(function, condition, holds) {
            let [x, y] = pair.map(|value| self.given(function, block, learned, value));
            for (value, range) in pair.into_iter().zip(x.given(test, function[pair[0]].ty, y)) {
                learned.push((value, range));
                let sum = &function[value];
                if sum.op == Op::Binary(Binary::Add)
                    && let Some(offset) = function.signed_of(sum.args[1])
                {
                    let implied = range.binary(Binary::Sub, sum.ty, Range::constant(offset));
                    let known = self.given(function, block, learned, sum.args[0]);
                    learned.push((sum.args[0], implied.meet(known)));
                }
            }
        } else if inst.op == Op::Binary(if holds { Binary::And } else { Binary::Or })
            && learned.len() < MOST_LEARNED
        {
            for &part in &inst.args {
                self.learn(function, block, part, holds, learned);
            }
        }
    }
}

/// If a value is a comparison: the one that is true, given whether that value `holds`.
pub(crate) fn comparison(
    function: &Function,
    value: Value,
    holds: bool,
) -> Option<(Condition, [Value; 2])> {
    match (function[value].op, &function[value].args[..]) {
        (Op::Compare(test), &[a, b]) if holds => Some((test, [a, b])),
        (Op::Compare(test), &[a, b]) => Some((test.opposite(), [b, a])),
        _ => None,
    }
}

fn wraps(value: Range, step: Range, ty: Type) -> bool {
    let sums = value
        .low
        .checked_add(step.low)
        .zip(value.high.checked_add(step.high));
    let full = Range::full(ty);
    sums.is_none_or(|(low, high)| low < full.low || high > full.high)
}

impl Return {
    fn join(self, other: Return) -> Return {
        Return {
            range: self.range.join(other.range),
            step: self
                .step
                .zip(other.step)
                .map(|(one, other)| one.join(other)),
            may_wrap: self.may_wrap || other.may_wrap,
        }
    }

    /// The range of a parameter that starts in `first`.
    fn after(self, first: Range, ty: Type) -> Range {
        let (any, mut bounds) = (first.join(self.range), Range::full(ty));
        let Some(step) = self.step else { return any };
        if !self.may_wrap || !wraps(any, step, ty) {
            if step.low >= 0 {
                bounds.low = first.low;
            } else if step.high <= 0 {
                bounds.high = first.high;
            }
        }
        let kept = (1 << step.trailing_zeros().min(ty.bits() - 1)) - 1;
        any.meet(bounds)
            .with_bits(ty, first.zeros & kept, first.ones & kept)
    }
}
