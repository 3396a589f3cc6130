//! The workhorse: one walk down the dominator tree that propagates constants and ranges along the
//! edges that can be taken, simplifies each instruction, numbers values and forwards loads.
//!
//! Doing these together lets each feed the others at once, so that one walk does the work of several
//! rounds of separate passes. `rewrite.rs` applies the algebra; `addresses.rs`, `decisions.rs` and
//! `memory.rs` use what only the function around an instruction can tell.

mod addresses;
mod available;
mod decisions;
mod memory;
mod rewrite;

use connex_ir::{
    Binary, Block, BlockData, Cfg, Dominators, Function, Location, Op, Operands, Table, Type,
    Value, evaluate,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::Context;
use crate::algebra::commutes;
use crate::analysis::{Aliases, Range, Ranges};
use crate::edit::{Replacements, use_counts};
use crate::scalar::clear_unreachable;
use available::Available;

/// How deeply rules may build on each other's results.
const DEPTH: u32 = 12;

/// An operation, and up to three operands.
type Key = (Op, Type, [Value; 3]);

struct Combiner<'a> {
    function: &'a mut Function,
    context: &'a Context<'a>,
    cfg: &'a Cfg,
    dominators: &'a Dominators,
    ranges: Ranges<'a>,
    aliases: Aliases<'a>,
    available: Available,
    /// The latest instruction with each key. One that does not dominate is never wanted again.
    numbers: FxHashMap<Key, (Value, Block)>,
    replacements: Replacements,
    /// Approximate, so it only steers choices.
    uses: Table<Value, u32>,
    block: Block,
    location: Location,
    depth: u32,
    changed: bool,
}

pub fn combine(function: &mut Function, context: &Context) -> bool {
    let cfg = &Cfg::new(function);
    let dominators = &Dominators::new(cfg);
    clear_unreachable(function, cfg);
    let capacity = function.values.len() / 2;
    let mut combiner = Combiner {
        ranges: Ranges::start(function, cfg, dominators),
        aliases: Aliases::new(function, cfg, context),
        available: Available::new(cfg),
        numbers: FxHashMap::with_capacity_and_hasher(capacity, Default::default()),
        replacements: Replacements::default(),
        uses: use_counts(function, cfg),
        block: Function::ENTRY,
        location: function.location,
        depth: 0,
        changed: false,
        function,
        context,
        cfg,
        dominators,
    };
    for &block in dominators.preorder() {
        combiner.visit(block);
    }
    let Combiner {
        replacements,
        changed,
        ..
    } = combiner;
    for binding in &mut function.bindings {
        binding.value = replacements.resolve(binding.value);
    }
    for (mask, _) in &mut function.probes {
        *mask = replacements.resolve(*mask);
    }
    changed
}

impl Combiner<'_> {
    fn visit(&mut self, block: Block) {
        self.block = block;
        if !self.ranges.enter(self.function, block) {
            self.function[block] = BlockData::default();
            return;
        }
        self.settle_params();
        self.enter_memory();
        let capacity = self.function[block].insts.len();
        for inst in std::mem::replace(
            &mut self.function[block].insts,
            Vec::with_capacity(capacity),
        ) {
            self.replacements.update(self.function, inst);
            self.location = self.function[inst].location;
            if let Some(new) = self.instruction(inst) {
                self.replace(inst, new);
            }
        }
        self.location = self.function[block].location;
        self.terminator();
        self.ranges.leave(self.function, block);
        self.leave_memory();
    }

    /// Replaces the parameters that are constant, or have the same argument on every edge left.
    fn settle_params(&mut self) {
        let (block, sources) = (self.block, self.cfg.predecessors(self.block));
        if self.function[block].params.is_empty() {
            return;
        }
        let edges = |&from: &Block| self.function[from].terminator.edges();
        let is_simple = |from: &Block| {
            self.cfg.position(*from) < self.cfg.position(block) && edges(from).len() <= 2
        };
        let only = (sources.len() <= 4 && sources.iter().all(is_simple)).then(|| {
            let mut entries = sources
                .iter()
                .flat_map(edges)
                .filter(|edge| edge.to == block);
            entries
                .next()
                .filter(|_| entries.next().is_none())
                .map(|edge| edge.args.clone())
        });
        let only = only.flatten();
        for index in 0..self.function[block].params.len() {
            let param = self.function[block].params[index];
            let constant = self.ranges.of(self.function, param).value();
            let constant = constant.map(|value| self.constant(self.ty(param), value));
            if let Some(new) = constant.or(only.as_ref().map(|args| args[index])) {
                self.replace(param, new);
            }
        }
    }

    fn replace(&mut self, old: Value, new: Value) {
        self.replacements.insert(old, new);
        self.uses.grow(self.function.values.len(), 1);
        self.uses[new] = (self.uses[new] + self.uses[old])
            .saturating_sub(1)
            .max(self.uses[new]);
        self.changed = true;
    }

    /// Lists the instruction again, or gives what takes its place.
    fn instruction(&mut self, inst: Value) -> Option<Value> {
        let (op, ty) = (self.function[inst].op, self.function[inst].ty);
        let is_function_of_operands = match op {
            Op::Call(_) => {
                ty != Type::Void && self.context.summary(self.function, inst) == Default::default()
            }
            _ => op.is_pure(),
        };
        if !is_function_of_operands {
            return self.effect(inst);
        }
        let args = Operands::from_slice(&self.function[inst].args);
        Some(self.compute(op, ty, args, Some(inst))).filter(|&value| value != inst)
    }

    /// The value of a pure operation. `own` is the instruction to use if one is needed.
    fn compute(&mut self, op: Op, ty: Type, mut args: Operands, own: Option<Value>) -> Value {
        let commutes = commutes(op);
        if commutes && self.rank(args[0]) > self.rank(args[1]) {
            args.swap(0, 1);
        }
        let range = self.ranges.result(self.function, op, ty, &args, self.block);
        if let Some(value) = range.value().or_else(|| self.evaluate(op, ty, &args)) {
            return self.constant(ty, value);
        }
        if self.depth < DEPTH {
            self.depth += 1;
            let simpler = self.simplify(op, ty, &args);
            self.depth -= 1;
            if let Some(simpler) = simpler {
                return simpler;
            }
        }
        let key = key(op, ty, &args);
        if let Some(known) = key.and_then(|key| self.numbered(&key)) {
            return known;
        }
        let value = own.unwrap_or_else(|| self.function.add_inst(op, ty, &[], self.location));
        self.function[value].args = args;
        self.list(value, range);
        if let Some(key) = key {
            self.numbers.insert(key, (value, self.block));
        }
        value
    }

    fn list(&mut self, inst: Value, range: Range) {
        self.function[self.block].insts.push(inst);
        self.ranges.define(inst, range);
        self.aliases.define(self.function, inst);
    }

    fn numbered(&self, key: &Key) -> Option<Value> {
        let &(value, home) = self.numbers.get(key)?;
        self.dominators.dominates(home, self.block).then_some(value)
    }

    /// Constants go last among operands that commute, and addresses just before them.
    fn rank(&self, value: Value) -> u8 {
        match self.function[value].op {
            Op::Const(_) => 2,
            op => op.is_floating().into(),
        }
    }

    fn evaluate(&self, op: Op, ty: Type, args: &[Value]) -> Option<i64> {
        let bits = |&arg: &Value| Some(self.ty(arg).wrap(self.range(arg).value()? as u64));
        let known: SmallVec<[u64; 3]> = args.iter().map(bits).collect::<Option<_>>()?;
        evaluate::operation(op, ty, self.ty(*args.first()?), &known).map(|bits| bits as i64)
    }

    fn simplify(&mut self, op: Op, ty: Type, args: &[Value]) -> Option<Value> {
        let settled = match (op, args) {
            (Op::Binary(op), &[a, b]) => self.fold_offset(op, ty, a, b),
            (Op::Compare(condition), &[a, b]) => (self.by_position(condition, a, b))
                .or_else(|| self.by_branches(condition, ty, a, b))
                .map(|outcome| self.constant(ty, outcome.into())),
            (Op::Select, &[condition, a, b]) => self.settled_arm(condition, a, b),
            (Op::CellShift(..), &[a, count]) => (self.signed(count) == Some(0)).then_some(a),
            (Op::Reduce(_), &[a, mask]) => {
                (self.range(mask).truth() == Some(true)).then(|| self.emit(op, ty, &[a]))
            }
            _ => None,
        };
        settled.or_else(|| self.rewrite(op, ty, args))
    }

    fn emit(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        self.compute(op, ty, Operands::from_slice(args), None)
    }

    fn binary(&mut self, op: Binary, a: Value, b: Value) -> Value {
        self.emit(Op::Binary(op), self.ty(a), &[a, b])
    }

    fn binary_with(&mut self, op: Binary, a: Value, b: i64) -> Value {
        let b = self.constant(self.ty(a), b);
        self.binary(op, a, b)
    }

    fn constant(&mut self, ty: Type, value: i64) -> Value {
        self.function.constant(ty, value)
    }

    fn ty(&self, value: Value) -> Type {
        self.function[value].ty
    }

    fn range(&self, value: Value) -> Range {
        self.ranges.at(self.function, value, self.block)
    }

    fn signed(&self, value: Value) -> Option<i64> {
        self.function.signed_of(value)
    }

    /// A value as another one plus a constant, which may be 0.
    fn without_offset(&self, value: Value) -> (Value, i64) {
        match (self.function[value].op, &self.function[value].args[..]) {
            (Op::Binary(Binary::Add), &[base, more]) => {
                self.signed(more).map_or((value, 0), |more| (base, more))
            }
            _ => (value, 0),
        }
    }
}

fn key(op: Op, ty: Type, args: &[Value]) -> Option<Key> {
    let mut padded = [Value(u32::MAX); 3];
    padded.get_mut(..args.len())?.copy_from_slice(args);
    if commutes(op) && padded[0] > padded[1] {
        padded.swap(0, 1);
    }
    Some((op, ty, padded))
}
