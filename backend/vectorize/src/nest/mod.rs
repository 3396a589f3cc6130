//! What an outlined loop nest does, said in a way that no schedule has yet coloured.
//!
//! [`evolution`] writes integers as polynomials in the loops' counters and [`count`] finds each
//! loop's trips. On these rest the memory [`Reference`]s and the [`Reduction`]s. Whatever the
//! analysis takes for granted is in [`Nest::assumptions`], which the launcher tests.

mod assume;
mod count;
mod evolution;
mod marks;
mod reduction;
mod reference;

pub use assume::Counters;
use std::sync::Arc;

use connex_ir::{Block, Function, Loop, Module, Op, SourceLoop, Table, Value};
use connex_optimize::analysis::{Flow, Range, Ranges, Shape};
pub use count::{Count, Test};
pub use evolution::{Induction, Narrowing};
pub use marks::VETO_ADDRESS;
pub use reduction::{Choice, Fold, Reduction, Rule};
pub use reference::Reference;
use rustc_hash::FxHashMap;

use crate::algebra::{Atom, Guard, Poly};
use crate::cone::cone;
use crate::obstacle::{Obstacle, Result};
use crate::prepare::Outline;

/// The most iterations of one loop. Main memory holds no larger array.
pub const MOST_TRIPS: i64 = 1 << 29;

#[derive(Clone)]
pub struct Nest {
    pub function: Function,
    /// The value of each of the function's parameters, where the nest came from.
    pub arguments: Vec<Value>,
    /// Whether it may make loads that the original does not.
    pub speculates: bool,
    pub flow: Arc<Flow>,
    pub homes: Table<Value, Option<Block>>,
    pub ranges: Table<Value, Range>,
    pub root: Loop,
    /// Whether no loop of its function is around it.
    pub is_outermost: bool,
    /// What holds each parameter of the original loop's header.
    pub marks: Vec<Value>,
    /// Unless this ends as zero, what the nest computes is void and the original loop must start over.
    pub veto: Option<Value>,
    /// Stores after a loop, each of a variable that has stood for its address all through that loop.
    pub promoted: Vec<(Loop, Reference)>,
    /// Loads after the work, of what the last iteration had read.
    pub rereads: Vec<Reference>,
    /// The same in every iteration, and safe to compute before the first once the trips are known.
    pub invariant: Table<Value, bool>,
    /// A header parameter of each loop that counts its iterations from 0.
    pub counters: Table<Loop, Value>,
    pub counts: Table<Loop, Option<Count>>,
    pub inductions: FxHashMap<Value, Induction>,
    /// Values of a loop that are polynomials in its counter, and that later code uses.
    pub results: FxHashMap<Value, Poly>,
    /// `(dividend, divisor)` for each [`Atom::Quotient`].
    pub quotients: Vec<(Poly, Poly)>,
    pub references: Vec<Reference>,
    /// The trips of outer loops come first, so that no test reads what the program would not.
    pub assumptions: Vec<Guard>,
    /// Whether the root's last iteration may stay with the original loop, which finishes its state.
    pub leaves_last: bool,
    /// Whether anything but addresses and loop tests needs a value.
    pub live: Table<Value, bool>,
}

#[derive(Clone, Copy)]
pub struct Use {
    pub block: Block,
    /// The instruction or parameter that receives the value. A branch's condition has none.
    pub user: Option<Value>,
    pub value: Value,
}

impl Nest {
    /// Every loop of the outline has a preheader and a latch that end in jumps, and exits without arguments.
    pub fn analyze(outline: Outline, is_outermost: bool, module: &Module) -> Result<Nest> {
        let Outline {
            mut function,
            arguments,
            speculates,
        } = outline;
        let flow = Arc::new(Flow::new(&function));
        let [root] = flow.loops.roots().collect::<Vec<_>>()[..] else {
            return Err(Obstacle::new("it never repeats"));
        };
        let has_shape = |id| Shape::new(&function, &flow, id).is_some();
        if !flow.loops.all.keys().all(has_shape) {
            return Err(Obstacle::new("a jump leads into a loop inside it"));
        }
        let counters = flow
            .loops
            .all
            .keys()
            .map(|id| count::add_counter(&mut function, &flow, id))
            .collect();
        let ranges = Ranges::new(&function, &flow.cfg, &flow.dominators);
        let (marks, veto) = marks::marks(&function, &flow, root)?;
        let mut nest = Nest {
            homes: function.homes(&flow.cfg),
            ranges: function
                .values
                .keys()
                .map(|value| ranges.of(&function, value))
                .collect(),
            marks,
            veto,
            promoted: Vec::new(),
            rereads: Vec::new(),
            invariant: Table::default(),
            counts: Table::filled(flow.loops.all.len(), None),
            inductions: FxHashMap::default(),
            results: FxHashMap::default(),
            quotients: Vec::new(),
            references: Vec::new(),
            assumptions: Vec::new(),
            leaves_last: false,
            live: Table::default(),
            flow: flow.clone(),
            function: function.clone(),
            arguments,
            speculates,
            root,
            is_outermost,
            counters,
        };
        nest.invariant = evolution::invariants(&nest);
        let mut evolution = evolution::Evolution::new(&nest, module);
        let (inside, after): (Vec<_>, Vec<_>) =
            reference::references(&nest, &mut evolution, &ranges, module)
                .into_iter()
                .partition(|it| nest.contains(root, it.block));
        nest.references = inside;
        marks::find_promoted(&mut nest, &after)?;
        assume::settle(&mut nest, evolution)?;
        nest.rereads = marks::rereads(&nest, &after);
        nest.live = nest.liveness();
        Ok(nest)
    }

    /// Inner ones first.
    pub fn loops(&self) -> impl DoubleEndedIterator<Item = Loop> + use<> {
        self.flow.loops.all.keys()
    }

    pub fn stores(&self) -> impl Iterator<Item = &Reference> {
        self.references.iter().filter(|reference| reference.writes)
    }

    /// Whether it is a single loop with an address that depends on more than its counter.
    pub fn is_gather(&self) -> bool {
        self.loops().count() == 1 && !self.references.iter().all(Reference::is_affine)
    }

    /// Whether some store has the same address all through the nest.
    pub fn writes_one_place(&self) -> bool {
        self.stores()
            .any(|it| it.is_affine() && !it.address.has_counters())
    }

    /// Whether a condition may keep one of its counted loops from running.
    pub fn skips_loop(&self) -> bool {
        self.counts.values().flatten().any(|count| !count.sure)
    }

    pub fn header(&self, id: Loop) -> Block {
        self.flow.loops[id].header
    }

    pub fn latch(&self, id: Loop) -> Block {
        self.flow.loops[id].latches[0]
    }

    pub fn preheader(&self, id: Loop) -> Block {
        self.flow.cfg.predecessors(self.header(id))[0]
    }

    pub fn params(&self, id: Loop) -> &[Value] {
        &self.function[self.header(id)].params
    }

    /// The header parameters that are not inductions.
    pub fn carried(&self, id: Loop) -> impl Iterator<Item = Value> {
        self.params(id)
            .iter()
            .copied()
            .filter(|param| !self.inductions.contains_key(param))
    }

    /// The first and the next value of a header parameter.
    pub fn incoming(&self, id: Loop, param: Value) -> [Value; 2] {
        let position = self
            .params(id)
            .iter()
            .position(|&other| other == param)
            .expect("a parameter of this header");
        [self.preheader(id), self.latch(id)]
            .map(|from| self.function[from].terminator.edges()[0].args[position])
    }

    pub fn contains(&self, id: Loop, block: Block) -> bool {
        self.flow.loops.contains(id, block)
    }

    pub fn defines(&self, id: Loop, value: Value) -> bool {
        self.homes
            .get(value)
            .copied()
            .flatten()
            .is_some_and(|block| self.contains(id, block))
    }

    /// The innermost loop that defines a value.
    pub fn loop_of(&self, value: Value) -> Option<Loop> {
        self.flow.loops.of(self.homes[value]?)
    }

    /// What the source and profiles say of a loop.
    pub fn hints(&self, id: Loop) -> SourceLoop {
        self.function[self.header(id)]
            .source_loop
            .unwrap_or_default()
    }

    /// Whether `inner` is `outer` or lies in it.
    pub fn encloses(&self, outer: Loop, inner: Loop) -> bool {
        self.contains(outer, self.header(inner))
    }

    pub fn blocks(&self, id: Loop) -> &[Block] {
        &self.flow.loops[id].blocks
    }

    pub fn instructions(&self, id: Loop) -> impl Iterator<Item = (Block, Value)> {
        let each = |&block: &Block| {
            self.function[block]
                .insts
                .iter()
                .map(move |&inst| (block, inst))
        };
        self.blocks(id).iter().flat_map(each)
    }

    /// The edges that leave a loop, each as its source and target.
    pub fn exits(&self, id: Loop) -> impl Iterator<Item = (Block, Block)> {
        let edges = |&from: &Block| {
            self.function[from]
                .terminator
                .edges()
                .iter()
                .map(move |edge| (from, edge.to))
        };
        self.blocks(id)
            .iter()
            .flat_map(edges)
            .filter(move |&(_, to)| !self.contains(id, to))
    }

    /// Each use of a value in the function.
    pub fn uses(&self) -> impl Iterator<Item = Use> {
        let function = &self.function;
        self.flow.cfg.order().iter().flat_map(move |&block| {
            let data = &function[block];
            let operands = data.insts.iter().flat_map(move |&inst| {
                function[inst]
                    .args
                    .iter()
                    .map(move |&arg| (Some(inst), arg))
            });
            let passed = data.terminator.edges().iter().flat_map(move |edge| {
                function[edge.to]
                    .params
                    .iter()
                    .zip(&edge.args)
                    .map(|(&param, &arg)| (Some(param), arg))
            });
            let tested = data.terminator.operand().map(|value| (None, value));
            operands
                .chain(passed)
                .chain(tested)
                .map(move |(user, value)| Use { block, user, value })
        })
    }

    pub fn uses_in(&self, id: Loop) -> impl Iterator<Item = Use> {
        self.uses()
            .filter(move |used| self.contains(id, used.block))
    }

    pub fn count(&self, id: Loop) -> &Count {
        self.counts[id].as_ref().expect("the loop is counted")
    }

    /// Whether a loop makes the same trips in every iteration of those around it. The launcher checks that there are some.
    pub fn always_runs(&self, id: Loop) -> bool {
        self.counts[id]
            .as_ref()
            .is_some_and(|count| count.sure && !count.trips.has_counters())
    }

    pub fn trips(&self, id: Loop) -> &Poly {
        &self.count(id).trips
    }

    /// The arguments that the counts are made of, unless more goes into them.
    pub fn sizes(&self) -> Option<Vec<Value>> {
        let counted = self.counts.values().flatten().map(|count| &count.trips);
        let divided = self
            .quotients
            .iter()
            .flat_map(|(dividend, divisor)| [dividend, divisor]);
        let values = counted
            .chain(divided)
            .flat_map(Poly::atoms)
            .filter_map(Atom::value);
        let argument = |source| {
            let place = self
                .function
                .params()
                .iter()
                .position(|&param| param == source)?;
            Some(self.arguments[place])
        };
        cone(&self.function, values, |_| false)
            .filter(|&source| matches!(self.function[source].op, Op::Load(_) | Op::Param))
            .map(argument)
            .collect()
    }

    /// Whether the root has exits that no count foresees.
    pub fn searches(&self) -> bool {
        !self.count(self.root).only_exit
    }

    pub fn location(&self, id: Loop) -> connex_ir::Location {
        let header = &self.function[self.header(id)];
        header
            .source_loop
            .map_or(header.location, |source| source.location)
    }

    pub fn is_invariant(&self, atom: Atom) -> bool {
        match atom {
            Atom::Value(value) => {
                self.invariant[value] && self.function[value].ty == connex_ir::Type::I32
            }
            Atom::Symbol(_) | Atom::Quotient(_) => true,
            Atom::Counter(_) | Atom::Unknown(_) => false,
        }
    }

    /// Whether a polynomial is made of invariants and counters alone.
    pub fn is_closed(&self, poly: &Poly) -> bool {
        poly.atoms()
            .all(|atom| matches!(atom, Atom::Counter(_)) || self.is_invariant(atom))
    }

    /// Whether every iteration of the loops around a block comes to it.
    pub fn is_sure(&self, block: Block) -> bool {
        let Some(id) = self.flow.loops.of(block) else {
            return true;
        };
        let single = self.exits(id).count() == 1 || block == self.header(id);
        single
            && self.flow.dominators.dominates(block, self.latch(id))
            && self.is_sure(self.preheader(id))
    }

    /// Whether a block ends in a test that the count of its loop makes needless.
    pub fn is_count_test(&self, block: Block) -> bool {
        let mut counts = self.counts.values().flatten();
        counts.any(|count| count.sure && count.exit == Some(block))
    }

    fn liveness(&self) -> Table<Value, bool> {
        let mut needs: Table<Value, Vec<Value>> =
            Table::filled(self.function.values.len(), Vec::new());
        let kept = self
            .promoted
            .iter()
            .map(|(_, store)| self.function[store.inst].args[1]);
        let after = self.marks.iter().copied().chain(kept).chain(self.veto);
        let sources = cone(&self.function, after, |value| {
            self.defines(self.root, value)
        });
        let mut pending: Vec<Value> = sources
            .filter(|value| !self.inductions.contains_key(value))
            .collect();

        for Use { block, user, value } in self.uses_in(self.root) {
            match user {
                None if self.is_count_test(block) => {}
                None => pending.push(value),
                Some(user) if self.inductions.contains_key(&user) => {}
                Some(user) => needs[user].push(value),
            }
        }

        for reference in &self.references {
            let irregular = reference.irregular.iter().map(|&(value, _)| value);
            needs[reference.inst].splice(..1, irregular);
        }
        let effects = self
            .instructions(self.root)
            .filter(|&(_, inst)| self.function[inst].op.has_effects());
        pending.extend(effects.map(|(_, inst)| inst));
        let mut live = Table::filled(needs.len(), false);
        while let Some(value) = pending.pop() {
            if !std::mem::replace(&mut live[value], true) {
                pending.extend(&needs[value]);
            }
        }
        live
    }
}
