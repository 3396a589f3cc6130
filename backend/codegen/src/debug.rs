//! Tells the debugger where a function's variables are, by following their values through the
//! finished code. A variable is the latest of its values that a register or a slot still holds,
//! but no value stands for it below the line of its next assignment.

use std::cmp::Reverse;

use connex_asm::{FunctionDebug, Label, Marked, Statement, Storage, Whereabouts};
use connex_ir::debug::Variable;
use connex_ir::{Binding, Block, Linkage, Location, Value};
use connex_isa::{Mode, Register, RegisterSet};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::Job;
use crate::allocate::Allocation;
use crate::code::{Code, Inst, Reg};
use crate::emit::end_label;
use crate::finish::{Item, Stack};
use crate::frame::{Frame, mode_in};

/// How many places of one variable are followed. Those of its oldest values are forgotten first.
const MOST_PLACES: usize = 16;

/// A virtual register that stands for a variable.
#[derive(Clone, Copy, Debug)]
pub struct Standing {
    pub value: Reg,
    variable: Variable,
    /// The variable's next assignment in the source, which may have left no code.
    until: Option<Location>,
}

/// The variables that virtual registers stand for, by register, given that of each value that has one.
/// A loop's parameter is whatever variable its next value is.
pub fn variables(job: &Job, register: impl Fn(Value) -> Reg) -> Vec<Standing> {
    let function = job.function;
    let order = |it: &Binding| (it.variable, it.location.file, it.location.line);
    let mut bindings = function.bindings.clone();
    bindings.sort_by_key(order);
    let mut bound: FxHashMap<Value, SmallVec<[_; 2]>> = FxHashMap::default();
    for binding in &bindings {
        let Binding {
            variable,
            value,
            location,
        } = *binding;
        let next = bindings.get(bindings.partition_point(|it| order(it) <= order(binding)));
        let next = next.filter(|it| (it.variable, it.location.file) == (variable, location.file));
        (bound.entry(value).or_default()).push((variable, next.map(|it| it.location)));
    }
    for data in job.flow.loops.all.values() {
        let &[latch] = &data.latches[..] else {
            continue;
        };
        for (&param, next) in function[data.header]
            .params
            .iter()
            .zip(&function[latch].terminator.edges()[0].args)
        {
            if let Some(variables) = bound.get(next) {
                let variables = variables.iter().map(|it| (it.0, None)).collect();
                bound.entry(param).or_insert(variables);
            }
        }
    }
    let single = bound
        .into_iter()
        .filter(|&(value, _)| function[value].ty.bits() <= 32 && register(value).is_virtual());
    let mut all = Vec::new();
    for (value, variables) in single {
        all.extend(variables.into_iter().map(|(variable, until)| Standing {
            value: register(value),
            variable,
            until,
        }));
    }
    // Of several assignments of one value, the last counts.
    all.sort_unstable_by_key(|it| (it.value, it.variable, it.until.map(Reverse)));
    all.dedup_by_key(|it| (it.value, it.variable));
    all
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Place {
    Register(Register),
    Slot(Mode, i32),
}

/// What is known of one variable.
#[derive(Default)]
struct Trail {
    /// Where its values are now, in the order in which they got there.
    held: SmallVec<[(Standing, Place); 2]>,
    /// Where it has been since a label.
    open: Option<(Place, Label)>,
    ranges: Vec<(Label, Label, Storage)>,
}

pub struct Tracker<'a> {
    job: &'a Job<'a>,
    code: &'a Code,
    allocation: &'a Allocation,
    stack: &'a Stack<'a>,
    /// The places that hold a value of some variable.
    contents: FxHashMap<Place, Reg>,
    trails: FxHashMap<Variable, Trail>,
    /// The variables whose values have moved since the last label.
    moved: Vec<Variable>,
    /// The line that the code has last been on, in each file.
    lines: FxHashMap<u16, u32>,
    /// In order, the file and line of each assignment that ends a standing, and its variable.
    ends: Vec<(u16, u32, Variable)>,
    labels: u32,
}

impl<'a> Tracker<'a> {
    pub fn new(
        job: &'a Job<'a>,
        code: &'a Code,
        allocation: &'a Allocation,
        stack: &'a Stack<'a>,
    ) -> Tracker<'a> {
        let (contents, trails, moved, lines) = Default::default();
        let end = |it: &Standing| it.until.map(|at| (at.file, at.line, it.variable));
        let mut ends: Vec<_> = code.variables.iter().filter_map(end).collect();
        ends.sort_unstable();
        Tracker {
            job,
            code,
            allocation,
            stack,
            contents,
            trails,
            moved,
            lines,
            ends,
            labels: 2 * code.blocks.len() as u32,
        }
    }

    fn standings(&self, value: Reg) -> impl Iterator<Item = Standing> + use<'a> {
        let all = &self.code.variables;
        let from = all[all.partition_point(|it| it.value < value)..].iter();
        from.take_while(move |it| it.value == value).copied()
    }

    /// Takes note of an item that is about to be written. What a call overwrites is gone during it.
    pub fn before(&mut self, item: &Item, out: &mut Vec<Statement>) {
        match item {
            _ if self.code.variables.is_empty() => return,
            Item::Inst(inst) if inst.is_call() => {
                self.reach(inst.location);
                let overwritten = RegisterSet(self.job.target.overwritten_by(inst));
                overwritten
                    .iter()
                    .for_each(|register| self.empty(Place::Register(register)));
            }
            Item::Inst(inst) | Item::Branch(inst, _) => self.reach(inst.location),
            Item::Jump(_, location) => self.reach(*location),
            Item::Label(_) | Item::Align => {}
        }
        self.update(out);
    }

    /// Goes to a line, which may lie on the other side of some assignments.
    fn reach(&mut self, Location { file, line, .. }: Location) {
        if line == 0 || self.ends.is_empty() {
            return;
        }
        let old = self.lines.insert(file, line).unwrap_or(0);
        let place = |line| self.ends.partition_point(|it| (it.0, it.1) < (file, line));
        let passed = &self.ends[place(old.min(line))..place(old.max(line))];
        if passed.len() <= self.contents.len() {
            return self.moved.extend(passed.iter().map(|it| it.2));
        }
        for &value in self.contents.values() {
            let variables = self.standings(value).map(|it| it.variable);
            self.moved.extend(variables);
        }
    }

    pub fn after(&mut self, item: &Item, out: &mut Vec<Statement>) {
        match item {
            _ if self.code.variables.is_empty() => return,
            Item::Label(block) => self.start(*block),
            Item::Inst(inst) => self.follow(inst),
            _ => {}
        }
        self.update(out);
    }

    fn start(&mut self, block: Block) {
        let filled: Vec<Place> = self.contents.keys().copied().collect();
        filled.into_iter().for_each(|place| self.empty(place));
        let at_home = &self.allocation.at_home[block];
        let held = &self.allocation.entries[block];
        for &value in at_home
            .iter()
            .filter(|&&value| held.iter().all(|it| it.value != value))
        {
            self.fill_slot(value);
        }
        held.iter()
            .for_each(|held| self.fill(Place::Register(held.register), held.value));
    }

    fn follow(&mut self, inst: &Inst) {
        inst.defs()
            .filter_map(Reg::physical)
            .for_each(|register| self.empty(Place::Register(register)));
        match (inst.value, inst.result().and_then(Reg::physical)) {
            (Some(value), Some(register)) => self.fill(Place::Register(register), value),
            (Some(value), None) => self.fill_slot(value),
            (None, _) => {}
        }
    }

    fn fill_slot(&mut self, value: Reg) {
        if let Some(slot) = self.allocation.slots.of(value) {
            self.fill(Place::Slot(self.code.mode(value), slot), value);
        }
    }

    fn fill(&mut self, place: Place, value: Reg) {
        self.empty(place);
        for standing @ Standing { variable, .. } in self.standings(value) {
            self.contents.insert(place, value);
            let held = &mut self.trails.entry(variable).or_default().held;
            held.push((standing, place));
            if held.len() > MOST_PLACES {
                let oldest = (0..held.len()).min_by_key(|&index| held[index].0.value);
                held.remove(oldest.expect("there are several"));
            }
            self.moved.push(variable);
        }
    }

    fn empty(&mut self, place: Place) {
        let Some(value) = self.contents.remove(&place) else {
            return;
        };
        for Standing { variable, .. } in self.standings(value) {
            self.trails
                .entry(variable)
                .or_default()
                .held
                .retain(|it| it.1 != place);
            self.moved.push(variable);
        }
    }

    /// Writes a label if some variable is in a new place from here on.
    fn update(&mut self, out: &mut Vec<Statement>) {
        let here = Label::Local {
            scope: self.job.number,
            index: self.labels + 1,
        };
        if self.settle(&here) {
            self.labels += 1;
            out.push(Statement::Label(here));
        }
    }

    fn settle(&mut self, here: &Label) -> bool {
        let mut changed = false;
        let is_passed = |at: Location| self.lines.get(&at.file).is_some_and(|&line| at.line < line);
        for variable in self.moved.drain(..) {
            let trail = self.trails.entry(variable).or_default();
            let place = trail
                .held
                .iter()
                .filter(|it| !it.0.until.is_some_and(is_passed))
                .min_by_key(|it| Reverse(it.0.value))
                .map(|it| it.1);
            if place == trail.open.as_ref().map(|it| it.0) {
                continue;
            }
            changed = true;
            let ended =
                std::mem::replace(&mut trail.open, place.map(|place| (place, here.clone())));
            trail.ranges.extend(ended.map(|(place, since)| match place {
                Place::Register(register) => (since, here.clone(), Storage::Register(register)),
                Place::Slot(mode, slot) => (since, here.clone(), self.stack.storage(mode, slot)),
            }));
        }
        changed
    }

    pub fn finish(&mut self) {
        self.trails
            .values_mut()
            .for_each(|trail| trail.held.clear());
        self.moved.extend(self.trails.keys());
        self.settle(&end_label(self.job));
    }

    pub fn describe(mut self, frame: &Frame, probes: Vec<Marked>) -> FunctionDebug {
        let (job, function) = (self.job, self.job.function);
        let in_slots = function.slots.iter().filter_map(|(slot, data)| {
            let place = Some(frame.slots[slot]).filter(|place| place.is_used)?;
            let storage = self.stack.storage_at(mode_in(data.space), place.offset);
            let storage = match (storage, place.round_down) {
                (_, None) => storage,
                (Storage::Frame(offset), Some(align)) => Storage::Aligned(offset, align),
                _ => return None,
            };
            Some((data.variable?, Whereabouts::Always(storage)))
        });
        let mut variables: Vec<_> = in_slots.collect();
        for binding in &function.bindings {
            variables.push((
                binding.variable,
                Whereabouts::During(
                    self.trails
                        .remove(&binding.variable)
                        .unwrap_or_default()
                        .ranges,
                ),
            ));
        }
        variables.sort_by_key(|(variable, _)| *variable);
        variables.dedup_by_key(|(variable, _)| *variable);
        let symbol = &job.module.symbols[function.symbol];
        FunctionDebug {
            name: symbol.name.split('.').next().unwrap_or_default().into(),
            external: symbol.linkage != Linkage::Internal,
            location: function.location,
            result: function.source_type,
            start: job.labels[function.symbol].clone(),
            end: end_label(job),
            probes,
            variables,
        }
    }
}
