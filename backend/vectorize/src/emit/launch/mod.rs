//! The code in front of the original loop.

mod parts;
mod sizes;
mod stretches;

use connex_ir::{Access, Binary, Block, Builder, Condition, Function, Op, Symbol, Type, Value};
pub use parts::{distribute, split_search};
pub use sizes::{CountedLoop, Launch};
pub use stretches::stretch;

use super::copy::Copy;
use super::job::Job;
use super::{Emitter, Order};
use crate::algebra::{Atom, Guard};
use crate::nest::Reference;
use crate::prepare::{narrowed, readable};

/// The ways into the original loop.
#[derive(Clone)]
pub struct Entry {
    /// Takes the values of the header's parameters.
    resume: Block,
    /// Enters with the values that the loop would have had anyway.
    decline: Block,
    initial: Vec<Value>,
}

/// Puts a launcher at the end of the loop's preheader. `frame` is the vector stack that a worker needs, if that is known.
/// Returns the blocks that go on to the loop when the work is done and when it is declined.
pub fn launch(
    order: Order,
    caller: &mut Function,
    preheader: Block,
    worker: Symbol,
    frame: Option<Symbol>,
) -> [Block; 2] {
    let (mut emitter, entry) = intercept(order, caller, preheader, &order.plan.guard);
    if order.nest.searches() {
        emitter.probe(&entry);
    }
    let (job, workers) = emitter.run(worker, frame, entry.decline);
    emitter.require(workers, entry.decline);
    let (done, totals) = emitter.gather(job, workers);
    let schedule = &order.plan.schedule;
    let mut finals: Vec<(Value, Value)> = schedule.reductions[&order.nest.root]
        .iter()
        .map(|it| it.param)
        .zip(totals)
        .collect();
    for (place, scan) in schedule.scans.iter().enumerate() {
        let address = emitter.relay_address(job, place as i64);
        finals.push((
            scan.param,
            emitter.get(order.nest.function[scan.param].ty, address),
        ));
    }
    emitter.resume(&entry, done, &finals);
    [emitter.b.block, entry.decline]
}

/// Takes over the jump into the loop, and goes on where the guard holds.
pub fn intercept<'a, 'f>(
    order: Order<'a>,
    caller: &'f mut Function,
    preheader: Block,
    guard: &Guard,
) -> (Emitter<'a, 'f>, Entry) {
    let (nest, edge) = (order.nest, caller[preheader].terminator.edges()[0].clone());
    let [resume, decline] = [(); 2].map(|()| caller.add_block());
    let state: Vec<Value> = edge
        .args
        .iter()
        .map(|&arg| caller.add_param(resume, caller[arg].ty))
        .collect();
    let mut emitter = Emitter::new(order, Builder::new(caller, decline));
    emitter.b.jump(resume, &edge.args);
    emitter.b.block = resume;
    emitter.b.jump(edge.to, &state);
    emitter.b.block = preheader;
    emitter.known.extend(
        nest.function
            .params()
            .iter()
            .map(|&param| Atom::Value(param))
            .zip(nest.arguments.iter().copied()),
    );
    emitter.guard(guard, decline);
    emitter.pin_invariants();
    (
        emitter,
        Entry {
            resume,
            decline,
            initial: edge.args.to_vec(),
        },
    )
}

impl Emitter<'_, '_> {
    /// Enters the original loop at an iteration, with the final values of the variables that are not inductions.
    /// One that each iteration overwrites has none, and keeps its first value.
    pub fn resume(&mut self, entry: &Entry, iteration: Value, finals: &[(Value, Value)]) {
        let nest = self.nest;
        let mut at = Copy::at([(nest.root, iteration)]);
        at.values.extend(finals.iter().copied());
        let state = |this: &mut Self, value: Value| {
            let is_lost = !at.values.contains_key(&value)
                && nest.carried(nest.root).any(|param| param == value);
            (!is_lost).then(|| this.payload(&at, value))
        };
        if let Some(veto) = nest.veto {
            let veto = self.payload(&at, veto);
            let stands = self.test(Condition::Eq, veto, 0);
            self.require(stands, entry.decline);
        }
        let each = |(&mark, &initial): (&Value, &Value)| state(self, mark).unwrap_or(initial);
        let arguments: Vec<Value> = nest.marks.iter().zip(&entry.initial).map(each).collect();
        for (_, store) in nest.promoted.iter().filter(|each| each.0 == nest.root) {
            if let Some(value) = state(self, nest.function[store.inst].args[1]) {
                self.store_if_changed(store, value);
            }
        }
        self.b.jump(entry.resume, &arguments);
    }

    /// Ends a promoted variable of the root, whose address the program may never have written.
    fn store_if_changed(&mut self, store: &Reference, value: Value) {
        let access = Access {
            volatile: false,
            ..store.access
        };
        let address = self.invariant(self.nest.function[store.inst].args[0]);
        let source = match store.is_fixed_in_object() {
            true => address,
            false => readable(&mut self.b, address, access, self.hardware),
        };
        let bits = self.bits(value);
        let old = self.b.load(self.b.ty(bits), access, source);
        let new = narrowed(&mut self.b, access, bits);
        let has_changed = self.test(Condition::Ne, old, new);
        self.when(has_changed, |this| this.b.store(access, address, value));
    }

    /// Returns the job, and how many workers did it: none if the runtime declined.
    fn run(&mut self, worker: Symbol, frame: Option<Symbol>, decline: Block) -> (Job, Value) {
        let (items, lines) = match self.plan.resident {
            Some(_) => {
                let (length, lines) = self.measure_sheets();
                self.require(length, decline);
                (self.b.int(self.plan.threads), lines)
            }
            None => (self.item_count(), self.b.int(self.plan.shared_lines())),
        };
        let job = self.new_job();
        for (place, &argument) in self.nest.arguments.iter().enumerate() {
            let address = self.argument_address(job, place);
            self.set(address, argument);
        }
        for (place, scan) in self.plan.schedule.scans.iter().enumerate() {
            let address = self.relay_address(job, place as i64);
            let first = self.invariant(self.nest.incoming(self.nest.root, scan.param)[0]);
            self.set(address, first);
        }
        for place in 0..self.relays() * i64::from(self.plan.schedule.is_wavefront()) {
            let address = self.relay_address(job, place);
            self.set(address, 0);
        }
        let (threads, ordered) = (self.variable(Type::I32), self.b.function.add_block());
        self.set(threads, 1);
        self.guard(&self.plan.unordered, ordered);
        let few = self.test(Condition::Lt, items, self.plan.least_shared);
        let most = self.op(Binary::Min, items, self.plan.threads);
        let wanted = self.choose(few, 1, most);
        self.set(threads, wanted);
        self.b.jump(ordered, &[]);
        self.b.block = ordered;
        let frame = frame.map_or(self.b.int(-1), |frame| self.b.address(frame, 0));
        let args = [
            job.address,
            self.b.address(worker, 0),
            self.get(Type::I32, threads),
            frame,
            self.mul(lines, 4),
        ];
        let calls = |(_, inst): (Block, Value)| matches!(self.nest.function[inst].op, Op::Call(_));
        let run = match self.nest.instructions(self.nest.root).any(calls) {
            true => self.runtime.run_calls,
            false => self.runtime.run,
        };
        (job, self.b.call(run, Type::I32, &args))
    }

    /// How many iterations are done, and the reductions after them.
    fn gather(&mut self, job: Job, workers: Value) -> (Value, Vec<Value>) {
        let (nest, copy) = (self.nest, Copy::default());
        let (root, trips) = (nest.root, self.uniform(nest.trips(nest.root)));
        let reductions = &self.plan.schedule.reductions[&root];
        let params: Vec<Value> = if nest.searches() {
            vec![nest.counters[root]]
        } else {
            reductions.iter().map(|it| it.param).collect()
        };
        if params.is_empty() {
            return (trips, params);
        }
        let totals_of = |this: &mut Self, worker: Value| -> Vec<Value> {
            let each = |(place, &param): (usize, &Value)| {
                let address = this.total_address(job, worker, place);
                this.get(nest.function[param].ty, address)
            };
            params.iter().enumerate().map(each).collect()
        };
        let kept = |this: &mut Self| -> Vec<Value> {
            params
                .iter()
                .map(|&param| this.carried(&copy, param))
                .collect()
        };
        let keep = |this: &mut Self, values: Vec<Value>| {
            params
                .iter()
                .zip(values)
                .for_each(|(&param, value)| this.carry(&copy, param, value))
        };
        let zero = self.b.int(0);
        let first = totals_of(self, zero);
        keep(self, first);
        self.repeat(1, workers, 1, |this, worker| {
            let (all, more) = (kept(this), totals_of(this, worker));
            let merged = if nest.searches() {
                vec![this.op(Binary::Min, all[0], more[0])]
            } else {
                this.merge(root, &all, &more)
            };
            keep(this, merged);
        });
        let total = kept(self);
        if nest.searches() {
            return (self.op(Binary::Min, total[0], trips), Vec::new());
        }
        let initial: Vec<Value> = params
            .iter()
            .map(|&param| self.invariant(nest.incoming(root, param)[0]))
            .collect();
        (trips, self.conclude(root, &copy, &initial, &total))
    }
}
