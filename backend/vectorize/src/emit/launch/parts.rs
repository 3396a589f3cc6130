//! Writes a loop as several, each of which does part of its work and is then judged anew.

use connex_ir::{Binary, Block, Condition, Function, Type, Value};

use super::{Entry, intercept};
use crate::algebra::Guard;
use crate::emit::copy::Copy;
use crate::emit::{Emitter, Order};
use crate::plan::{Distribution, SplitSearch};

/// A loop that may leave often does so at once, so it first runs as it is: for a few iterations if its
/// length is known to be worth the launches, and otherwise for as long as one takes.
const PROBE_BOUNDED: i64 = 16;
const PROBE_UNBOUNDED: i64 = 128;

/// Puts the parts of a loop, one after another, at the end of its preheader.
pub fn distribute(
    order: Order,
    distribution: &Distribution,
    caller: &mut Function,
    preheader: Block,
) {
    let nest = order.nest;
    let (mut emitter, entry) = intercept(order, caller, preheader, &distribution.guard);
    let (root, mut finals) = (nest.root, Vec::new());
    let iterations = [emitter.b.int(0), emitter.uniform(nest.trips(root))];
    emitter.verbatim = true;
    for statements in &distribution.parts {
        emitter.start_variables();
        emitter.part(iterations, |this, counter| {
            this.statements(counter, statements, None)
        });
        finals.extend(
            emitter
                .variables_now()
                .into_iter()
                .filter(|each| statements.contains(&each.0)),
        );
    }
    emitter.resume(&entry, iterations[1], &finals);
}

/// Puts a search for a loop's exit at the end of its preheader, then the work before that exit.
pub fn split_search(order: Order, split: &SplitSearch, caller: &mut Function, preheader: Block) {
    let nest = order.nest;
    let (mut emitter, entry) = intercept(order, caller, preheader, &split.guard);
    let stores = nest.stores();
    let work: Vec<Value> = stores.map(|store| store.inst).collect();
    let trips = emitter.uniform(nest.trips(nest.root));
    emitter.verbatim = true;
    emitter.start_variables();
    let most = match nest.count(nest.root).exit {
        Some(_) => PROBE_BOUNDED,
        None => PROBE_UNBOUNDED,
    };
    let probed = emitter.op(Binary::Min, trips, most);
    emitter.repeat(0, probed, 1, |this, counter| {
        this.on_exit(counter, |this| this.resume_here(&entry, counter));
        this.statements(counter, &work, None);
    });

    let length = emitter.longest_safe(split, [probed, trips]);
    let found = emitter.b.function.add_block();
    let end = emitter.b.function.add_param(found, Type::I32);
    emitter.part([probed, length], |this, counter| {
        this.on_exit(counter, |this| this.b.jump(found, &[counter]))
    });
    emitter.b.jump(found, &[length]);
    emitter.b.block = found;
    emitter.part([probed, end], |this, counter| {
        this.statements(counter, &work, None)
    });
    emitter.resume_here(&entry, end);
}

impl Emitter<'_, '_> {
    pub(super) fn start_variables(&mut self) {
        let (nest, root) = (self.nest, self.nest.root);
        for param in nest.carried(root) {
            let first = self.invariant(nest.incoming(root, param)[0]);
            self.carry(&Copy::default(), param, first);
        }
    }

    pub(super) fn variables_now(&mut self) -> Vec<(Value, Value)> {
        let params = self.nest.carried(self.nest.root);
        params
            .map(|param| (param, self.carried(&Copy::default(), param)))
            .collect()
    }

    pub(super) fn resume_here(&mut self, entry: &Entry, iteration: Value) {
        let finals = self.variables_now();
        self.resume(entry, iteration, &finals);
    }

    /// A loop that counts as the source's own.
    pub(super) fn part(&mut self, [from, to]: [Value; 2], body: impl FnOnce(&mut Self, Value)) {
        let source = self.nest.function[self.nest.header(self.nest.root)].source_loop;
        self.repeat_as(source, from, to, 1, body);
    }

    /// One iteration, with no stores but these. Without an `escape`, it is taken not to leave.
    pub(super) fn statements(&mut self, counter: Value, stores: &[Value], escape: Option<Block>) {
        let others = self
            .nest
            .references
            .iter()
            .filter(|it| it.writes && !stores.contains(&it.inst));
        let picked = others.map(|store| (store.inst, counter)).collect();
        self.iteration(
            self.nest.root,
            &mut [Copy {
                picked,
                escape,
                ..Copy::default()
            }],
            |_, _| counter,
        );
    }

    /// Runs `leave`, which must not come back, if an iteration would leave the loop. Nothing else changes.
    pub fn on_exit(&mut self, counter: Value, leave: impl FnOnce(&mut Self)) {
        let (escape, before) = (self.b.function.add_block(), self.variables_now());
        self.statements(counter, &[], Some(escape));
        before
            .into_iter()
            .for_each(|(param, value)| self.carry(&Copy::default(), param, value));
        let stays = std::mem::replace(&mut self.b.block, escape);
        leave(self);
        self.b.block = stays;
    }

    /// The most iterations in a range whose stores leave the exits alone, found by bisection.
    fn longest_safe(&mut self, split: &SplitSearch, [least, most]: [Value; 2]) -> Value {
        if split.reach == Guard::TRUE {
            return most;
        }
        let [header, fails, next, done] = self.new_blocks();
        let [safe, tried, limit] = [(); 3].map(|()| self.b.function.add_param(header, Type::I32));
        let [low, high] = [(); 2].map(|()| self.b.function.add_param(next, Type::I32));
        self.b.jump(header, &[least, most, most]);
        self.b.block = header;
        self.known.insert(split.length, tried);
        self.guard(&split.reach, fails);
        self.b.jump(next, &[tried, limit]);
        self.b.block = fails;
        let below = self.sub(tried, 1);
        self.b.jump(next, &[safe, below]);
        self.b.block = next;
        let is_open = self.test(Condition::Lt, low, high);
        self.require(is_open, done);
        let sum = self.add(low, high);
        let middle = self.divide_up(sum, 2);
        self.b.jump(header, &[low, middle, high]);
        self.b.block = done;
        low
    }
}
