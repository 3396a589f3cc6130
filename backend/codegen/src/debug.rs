//! Tells the debugger where a function's variables are, by following their values through the
//! finished code. A variable is the latest of its values that a register or a slot still holds.

use connex_asm::{FunctionDebug, Label, Marked, Statement, Storage, Whereabouts};
use connex_ir::debug::Variable;
use connex_ir::{Linkage, Space};
use connex_isa::Mode;
use rustc_hash::FxHashMap;

use crate::Job;
use crate::allocate::Allocation;
use crate::code::{Code, Inst, Reg};
use crate::emit::end_label;
use crate::finish::{Item, Stack};
use crate::frame::Frame;

pub struct Tracker<'a> {
    job: &'a Job<'a>,
    code: &'a Code,
    allocation: &'a Allocation,
    stack: &'a Stack<'a>,
    /// Where the values of variables are now.
    places: Vec<(Reg, Storage)>,
    /// Where each variable has been since a label, by variable.
    open: Vec<(Variable, Storage, Label)>,
    ranges: FxHashMap<Variable, Vec<(Label, Label, Storage)>>,
    labels: u32,
}

impl<'a> Tracker<'a> {
    pub fn new(
        job: &'a Job<'a>,
        code: &'a Code,
        allocation: &'a Allocation,
        stack: &'a Stack<'a>,
    ) -> Tracker<'a> {
        let (places, open, ranges) = Default::default();
        Tracker {
            job,
            code,
            allocation,
            stack,
            places,
            open,
            ranges,
            labels: 2 * code.blocks.len() as u32,
        }
    }

    fn variables(&self, value: Reg) -> impl Iterator<Item = Variable> + use<'a> {
        let all = &self.code.variables;
        all[all.partition_point(|it| it.0 < value)..]
            .iter()
            .take_while(move |it| it.0 == value)
            .map(|it| it.1)
    }

    fn slot(&self, value: Reg) -> Option<(Reg, Storage)> {
        Some((
            value,
            self.stack
                .storage(self.code.mode(value), self.allocation.slots.of(value)?),
        ))
    }

    /// Takes note of an item that is about to be written. What a call overwrites is gone during it.
    pub fn before(&mut self, item: &Item, out: &mut Vec<Statement>) {
        if let Item::Inst(inst) = item
            && self.forget(self.job.target.overwritten_by(inst))
        {
            self.update(out);
        }
    }

    pub fn after(&mut self, item: &Item, out: &mut Vec<Statement>) {
        match item {
            _ if self.code.variables.is_empty() => {}
            Item::Label(block) => {
                let held = self.allocation.entries[*block]
                    .iter()
                    .filter(|held| self.variables(held.value).next().is_some());
                let at_home = self.allocation.at_home[*block]
                    .iter()
                    .filter(|&&value| held.clone().all(|it| it.value != value));
                let held = held
                    .clone()
                    .map(|held| (held.value, Storage::Register(held.register)));
                self.places = at_home
                    .filter_map(|&value| self.slot(value))
                    .chain(held)
                    .collect();
                self.update(out);
            }
            Item::Inst(inst) if self.follow(inst) => self.update(out),
            _ => {}
        }
    }

    /// Forgets what these registers hold, and tells whether that is anything.
    fn forget(&mut self, registers: u64) -> bool {
        let count = self.places.len();
        self.places.retain(
            |(_, storage)| !matches!(storage, Storage::Register(it) if registers >> it.0 & 1 == 1),
        );
        self.places.len() < count
    }

    /// Tells whether an instruction changes anything.
    fn follow(&mut self, inst: &Inst) -> bool {
        let changed = self.forget(
            inst.defs()
                .filter_map(Reg::physical)
                .fold(0, |bits, it| bits | 1 << it.0),
        );
        let Some(value) = inst.value else {
            return changed;
        };
        let place = match inst.result().and_then(Reg::physical) {
            Some(register) => Some((value, Storage::Register(register))),
            None => self.slot(value),
        };
        let count = self.places.len();
        self.places
            .retain(|it| Some(it.1) != place.map(|place| place.1));
        let changed = changed || self.places.len() < count;
        let place = place.filter(|_| self.variables(value).next().is_some());
        self.places.extend(place);
        changed || place.is_some()
    }

    fn update(&mut self, out: &mut Vec<Statement>) {
        let known = self.places.iter().flat_map(|&(value, storage)| {
            self.variables(value).map(move |it| (it, value, storage))
        });
        let mut now: Vec<_> = known.collect();
        now.sort_by_key(|&(variable, value, _)| (variable, std::cmp::Reverse(value)));
        now.dedup_by_key(|it| it.0);
        if now
            .iter()
            .map(|it| (it.0, it.2))
            .eq(self.open.iter().map(|it| (it.0, it.1)))
        {
            return;
        }
        self.labels += 1;
        let here = Label::Local {
            scope: self.job.number,
            index: self.labels,
        };
        out.push(Statement::Label(here.clone()));
        let mut open: Vec<_> = now
            .into_iter()
            .map(|(variable, _, storage)| (variable, storage, here.clone()))
            .collect();
        for (variable, storage, since) in std::mem::take(&mut self.open) {
            match open
                .iter_mut()
                .find(|it| (it.0, it.1) == (variable, storage))
            {
                Some(same) => same.2 = since,
                None => {
                    self.ranges
                        .entry(variable)
                        .or_default()
                        .push((since, here.clone(), storage))
                }
            }
        }
        self.open = open;
    }

    pub fn finish(&mut self) {
        for (variable, storage, since) in self.open.drain(..) {
            self.ranges
                .entry(variable)
                .or_default()
                .push((since, end_label(self.job), storage));
        }
    }

    pub fn describe(mut self, frame: &Frame, probes: Vec<Marked>) -> FunctionDebug {
        let (job, function) = (self.job, self.job.function);
        let in_slots = function.slots.iter().filter_map(|(slot, data)| {
            let place = Some(frame.slots[slot])
                .filter(|place| place.is_used && place.round_down.is_none())?;
            let mode = if data.space == Space::Main {
                Mode::Scalar
            } else {
                Mode::Vector
            };
            Some((
                data.variable?,
                Whereabouts::Always(self.stack.storage_at(mode, place.offset)),
            ))
        });
        let mut variables: Vec<_> = in_slots.collect();
        for binding in &function.bindings {
            variables.push((
                binding.variable,
                Whereabouts::During(self.ranges.remove(&binding.variable).unwrap_or_default()),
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
