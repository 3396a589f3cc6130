//! The code in front of the original loop.

use connex_ir::{Binary, Block, Builder, Function, Space, Symbol, Type, Value};

use super::copy::Copy;
use super::job::Job;
use super::{Emitter, Order};
use crate::algebra::Atom;

/// A search often ends at once, so the controller makes its first iterations: a few if its length
/// is known to be worth a launch, and otherwise enough to dwarf one.
const PROBE_BOUNDED: i64 = 16;
const PROBE_UNBOUNDED: i64 = 384;

/// Puts a launcher at the end of the loop's preheader. `frame` is the vector stack that a worker needs, if that is known.
pub fn launch(
    order: Order,
    caller: &mut Function,
    preheader: Block,
    worker: Symbol,
    frame: Option<Symbol>,
) {
    let nest = order.nest;
    let entry = caller[preheader].terminator.edges()[0].clone();
    let [resume, decline] = [(); 2].map(|()| caller.add_block());
    let state: Vec<Value> = entry
        .args
        .iter()
        .map(|&arg| caller.add_param(resume, caller[arg].ty))
        .collect();
    let mut emitter = Emitter::new(order, Builder::new(caller, decline));
    emitter.b.jump(resume, &entry.args);
    emitter.b.block = resume;
    emitter.b.jump(entry.to, &state);
    emitter.b.block = preheader;
    emitter.known.extend(
        nest.function
            .params()
            .iter()
            .map(|&param| Atom::Value(param))
            .zip(nest.arguments.iter().copied()),
    );
    emitter.guard(&order.plan.guard, decline);
    emitter.pin_invariants();
    if nest.searches() {
        emitter.probe(resume, &entry.args);
    }
    let (job, workers) = emitter.run(worker, frame);
    emitter.require(workers, decline);
    let (done, finals) = emitter.gather(job, workers);
    emitter.resume(resume, done, &finals, &entry.args);
}

impl Emitter<'_, '_> {
    /// Returns the job, and how many workers did it: none if the runtime declined.
    fn run(&mut self, worker: Symbol, frame: Option<Symbol>) -> (Job, Value) {
        let job = Job::new(self.nest, self.slot(Space::Main, self.job_bytes()));
        for (place, &argument) in self.nest.arguments.iter().enumerate() {
            let address = self.argument_address(job, place);
            self.set(address, argument);
        }
        let (threads, ordered) = (self.variable(Type::I32), self.b.function.add_block());
        self.set(threads, 1);
        self.guard(&self.plan.unordered, ordered);
        let items = self.item_count();
        let wanted = self.op(Binary::Min, items, self.plan.threads);
        self.set(threads, wanted);
        self.b.jump(ordered, &[]);
        self.b.block = ordered;
        let frame = frame.map_or(self.b.int(-1), |frame| self.b.address(frame, 0));
        let args = [
            job.address,
            self.b.address(worker, 0),
            self.get(Type::I32, threads),
            frame,
            self.b.int(4 * self.plan.shared_lines()),
        ];
        (job, self.b.call(self.runtime.run, Type::I32, &args))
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

    /// Enters the original loop at an iteration. A variable that each iteration overwrites keeps its first value.
    fn resume(&mut self, resume: Block, iteration: Value, finals: &[Value], initial: &[Value]) {
        let nest = self.nest;
        let at = Copy {
            counters: [(nest.root, iteration)].into_iter().collect(),
            ..Copy::default()
        };
        let each = |(&mark, &initial): (&Value, &Value)| {
            let reduction = self.plan.schedule.reductions[&nest.root]
                .iter()
                .position(|reduction| reduction.param == mark);
            match reduction {
                Some(place) => finals[place],
                None if nest.inductions.contains_key(&mark) => self.induction(&at, mark),
                None => initial,
            }
        };
        let state: Vec<Value> = nest.marks.iter().zip(initial).map(each).collect();
        self.b.jump(resume, &state);
    }

    /// Runs the first iterations of a search on the controller, and hands the one that leaves to the original loop.
    fn probe(&mut self, resume: Block, initial: &[Value]) {
        let root = self.nest.root;
        let trips = self.uniform(self.nest.trips(root));
        let count = self.op(
            Binary::Min,
            trips,
            if self.nest.count(root).exit.is_some() {
                PROBE_BOUNDED
            } else {
                PROBE_UNBOUNDED
            },
        );
        self.verbatim = true;
        self.repeat(0, count, 1, |this, iteration| {
            let escape = this.b.function.add_block();
            this.iteration(
                root,
                &mut [Copy {
                    escape: Some(escape),
                    ..Copy::default()
                }],
                |_, _| iteration,
            );
            let stays = std::mem::replace(&mut this.b.block, escape);
            this.resume(resume, iteration, &[], initial);
            this.b.block = stays;
        });
        self.verbatim = false;
    }
}
