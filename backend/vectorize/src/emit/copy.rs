//! Copies the nest's code, a segment at a time, for one row and phase.
//!
//! A *segment* is what a loop runs between two of its inner loops that have roles. It has one entry
//! and one exit, and any control flow inside.

use connex_ir::{Block, Conversion, Edge, Loop, Op, Terminator, Type, Value};
use rustc_hash::FxHashMap;

use super::Emitter;
use crate::algebra::Atom;

/// One row and phase of the code being written.
#[derive(Clone, Default)]
pub struct Copy {
    pub row: i64,
    pub phase: i64,
    pub values: FxHashMap<Value, Value>,
    /// The counters of the loops that have roles.
    pub counters: FxHashMap<Loop, Value>,
    /// Accesses that are not to be made here, each with the value that stands for it.
    pub picked: Vec<(Value, Value)>,
    /// In a partial block: whether this cell's iteration exists.
    pub active: Option<Value>,
    /// In a wavefront: whether this cell's row exists, and so its lines.
    pub stores: Option<Value>,
    /// Where to go when the nest is left by an exit that no count foresees. Otherwise none is taken.
    pub escape: Option<Block>,
}

impl Copy {
    /// A copy that knows only some counters.
    pub fn at(counters: impl IntoIterator<Item = (Loop, Value)>) -> Copy {
        Copy {
            counters: counters.into_iter().collect(),
            ..Copy::default()
        }
    }
}

pub struct Segment {
    pub owner: Loop,
    pub blocks: Vec<Block>,
    /// The inner loop that follows, unless the iteration ends.
    pub next: Option<Loop>,
}

impl Emitter<'_, '_> {
    pub fn segments(&self, owner: Loop) -> Vec<Segment> {
        let nest = self.nest;
        let inner: Vec<Loop> = nest.flow.loops[owner]
            .children
            .iter()
            .copied()
            .filter(|&id| self.plan.schedule.role(id).is_some())
            .collect();
        let nexts = inner.iter().copied().map(Some).chain([None]);
        let mut segments: Vec<Segment> = nexts
            .map(|next| Segment {
                owner,
                blocks: Vec::new(),
                next,
            })
            .collect();
        let is_own = |&&block: &&Block| inner.iter().all(|&id| !nest.contains(id, block));
        for &block in nest.blocks(owner).iter().filter(is_own) {
            let passed = inner
                .iter()
                .filter(|&&id| nest.flow.dominators.dominates(nest.header(id), block))
                .count();
            segments[passed].blocks.push(block);
        }
        segments
    }

    pub fn operand(&mut self, copy: &Copy, value: Value) -> Value {
        match copy.values.get(&value) {
            Some(&copied) => copied,
            None if self.nest.invariant[value] => self.invariant(value),
            None => self
                .b
                .function
                .floating(Op::Undefined, self.nest.function[value].ty),
        }
    }

    /// The variable that carries a value of the nest from one iteration to the next, or out of a construct.
    pub fn carrier(&mut self, copy: &Copy, value: Value) -> Value {
        let key = (value, copy.row, copy.phase);
        self.variables.get(&key).copied().unwrap_or_else(|| {
            let variable = self.variable(self.nest.function[value].ty);
            self.variables.insert(key, variable);
            variable
        })
    }

    pub fn carried(&mut self, copy: &Copy, value: Value) -> Value {
        let variable = self.carrier(copy, value);
        self.get(self.nest.function[value].ty, variable)
    }

    pub fn carry(&mut self, copy: &Copy, value: Value, new: Value) {
        let variable = self.carrier(copy, value);
        self.set(variable, new);
    }

    /// An induction's value at the copy's counters.
    pub fn induction(&mut self, copy: &Copy, param: Value) -> Value {
        let induction = &self.nest.inductions[&param];
        let value = self.poly(copy, &induction.poly);
        match induction.narrowing {
            Some(narrowing) => narrowing.apply(&mut self.b, value),
            None if self.nest.function[param].ty == Type::I64 => {
                self.b.convert(Conversion::SignExtend, Type::I64, value)
            }
            None => value,
        }
    }

    /// Gives a loop's header parameters their values at one iteration.
    pub fn begin_iteration(&mut self, copy: &mut Copy, id: Loop, counter: Value) {
        copy.counters.insert(id, counter);
        for &param in self.nest.params(id) {
            let value = if self.nest.inductions.contains_key(&param) {
                self.induction(copy, param)
            } else {
                self.carried(copy, param)
            };
            copy.values.insert(param, value);
        }
    }

    /// The values that are sure to have been computed when control comes to the end of `last`.
    pub fn computed(&self, blocks: &[Block], last: Block) -> Vec<Value> {
        let function = &self.nest.function;
        let sure = blocks
            .iter()
            .filter(|&&block| self.nest.flow.dominators.dominates(block, last));
        let values =
            sure.flat_map(|&block| function[block].params.iter().chain(&function[block].insts));
        values
            .copied()
            .filter(|&value| function[value].ty != Type::Void)
            .collect()
    }

    /// Puts values in new variables, from which [`Self::restore`] takes them after control has joined.
    pub fn save(&mut self, copy: &Copy, values: &[Value]) -> Vec<(Value, Value)> {
        let each = |&value: &Value| {
            let variable = self.variable(self.nest.function[value].ty);
            let copied = self.operand(copy, value);
            self.set(variable, copied);
            (value, variable)
        };
        values.iter().map(each).collect()
    }

    pub fn restore(&mut self, copy: &mut Copy, saved: &[(Value, Value)]) {
        for &(value, variable) in saved {
            copy.values
                .insert(value, self.get(self.nest.function[value].ty, variable));
        }
    }

    /// Copies a segment, keeping the cells that have no iteration out of it if it could fault or loop.
    pub fn segment(&mut self, copy: &mut Copy, segment: &Segment) {
        let last = segment.next.map_or(self.nest.latch(segment.owner), |next| {
            self.nest.preheader(next)
        });
        let Some(active) = copy.active.filter(|_| {
            self.plan
                .is_hazardous(self.nest, &segment.blocks, segment.owner)
        }) else {
            return self.blocks(copy, segment, last);
        };
        let mut saved = Vec::new();
        let mut values = self.computed(&segment.blocks, last);
        values.retain(|value| !self.nest.params(segment.owner).contains(value));
        self.when(active, |this| {
            this.blocks(copy, segment, last);
            saved = this.save(copy, &values);
        });
        self.restore(copy, &saved);
    }

    fn blocks(&mut self, copy: &mut Copy, segment: &Segment, last: Block) {
        let function = &self.nest.function;
        let mut copies = FxHashMap::from_iter([(segment.blocks[0], self.b.block)]);
        for &block in &segment.blocks[1..] {
            let new = self.b.function.add_block();
            self.b.function[new].source_loop = function[block].source_loop;
            for &param in &function[block].params {
                copy.values
                    .insert(param, self.b.function.add_param(new, function[param].ty));
            }
            copies.insert(block, new);
        }
        let mut end = self.b.block;
        for &block in &segment.blocks {
            self.b.block = copies[&block];
            self.instructions(copy, block);
            if block == last {
                self.pass_on(copy, &function[block].terminator.edges()[0]);
                end = self.b.block;
            } else {
                self.terminator(copy, block, segment.owner, &copies);
            }
        }
        (self.b.block, self.b.location) = (end, self.nest.location(segment.owner));
    }

    pub fn instructions(&mut self, copy: &mut Copy, block: Block) {
        let nest = self.nest;
        for &value in &nest.function[block].insts {
            let inst = &nest.function[value];
            self.b.location = inst.location;
            let reference = nest
                .references
                .iter()
                .position(|it| it.inst == value)
                .filter(|_| !self.verbatim);
            let copied = match reference {
                _ if let Some(&known) = self.known.get(&Atom::Value(value)) => known,
                _ if let Some(picked) = copy.picked.iter().find(|picked| picked.0 == value) => {
                    picked.1
                }
                Some(place) => self.access(copy, place),
                None => {
                    let args: Vec<Value> = inst
                        .args
                        .iter()
                        .map(|&arg| self.input(copy, value, arg))
                        .collect();
                    self.b.inst(inst.op, inst.ty, &args)
                }
            };
            copy.values.insert(value, copied);
        }
    }

    /// An operand of `receiver`. Where that chooses a position, it is the iteration that gets recorded.
    fn input(&mut self, copy: &Copy, receiver: Value, value: Value) -> Value {
        for (&id, reductions) in &self.plan.schedule.reductions {
            if reductions
                .iter()
                .any(|it| it.keeps(self.nest, receiver, value))
            {
                return self.position(id, copy);
            }
        }
        self.operand(copy, value)
    }

    /// What the choices of a loop record for the iteration that is running.
    pub fn position(&mut self, id: Loop, copy: &Copy) -> Value {
        let first = self.iterations[&self.plan.schedule.numbering(id)];
        self.add(first, if id == self.nest.root { copy.row } else { 0 })
    }

    /// Hands a header the values that it carries.
    fn pass_on(&mut self, copy: &Copy, edge: &Edge) {
        for (&param, &arg) in self.nest.function[edge.to].params.iter().zip(&edge.args) {
            if !self.nest.inductions.contains_key(&param) {
                let value = self.input(copy, param, arg);
                self.carry(copy, param, value);
            }
        }
    }

    fn terminator(
        &mut self,
        copy: &Copy,
        block: Block,
        owner: Loop,
        copies: &FxHashMap<Block, Block>,
    ) {
        let function = &self.nest.function;
        let mut terminator = function[block].terminator.clone();
        if self.nest.count(owner).exit == Some(block) || copy.escape.is_none() {
            let stays = terminator
                .edges()
                .iter()
                .find(|edge| copies.contains_key(&edge.to))
                .expect("the loop goes on")
                .clone();
            let leaving = terminator
                .edges_mut()
                .iter_mut()
                .filter(|edge| !copies.contains_key(&edge.to));
            leaving.for_each(|edge| *edge = stays.clone());
            if terminator.edges().iter().all(|edge| *edge == stays) {
                terminator = Terminator::Jump(stays);
            }
        }
        if let Terminator::Branch {
            condition: value, ..
        }
        | Terminator::Switch { value, .. } = &mut terminator
        {
            *value = self.operand(copy, *value);
        }
        for edge in terminator.edges_mut() {
            let passed = function[edge.to].params.iter().zip(&edge.args);
            edge.args = passed
                .map(|(&param, &arg)| self.input(copy, param, arg))
                .collect();
            edge.to = copies
                .get(&edge.to)
                .copied()
                .or(copy.escape)
                .expect("the other exits are gone");
        }
        self.b.location = function[block].location;
        self.b.terminate(terminator);
    }
}
