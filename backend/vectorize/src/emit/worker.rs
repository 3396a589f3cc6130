//! The function that each thread of a job runs. It leaves its totals in the job.

use connex_ir::{Builder, Condition, Function, Space, Symbol, Terminator, Type, Value};

use super::copy::Copy;
use super::job::{self, Job};
use super::{Emitter, Order};
use crate::algebra::Atom;
use crate::nest::MOST_TRIPS;

/// Given as the next tile, this ends the other workers of a search.
const PAST_ALL_TILES: i64 = 1 << 20;

/// `symbol(job, index)`, as a lane program.
pub fn worker(order: Order, symbol: Symbol) -> Function {
    let Order { nest, plan, .. } = order;
    let mut function = Function::new(symbol, &[Type::I32; 2], Type::Void);
    (function.location, function.slots) = (nest.function.location, nest.function.slots.clone());
    let (job, index) = (Job::new(nest, function.params()[0]), function.params()[1]);
    let mut emitter = Emitter::new(order, Builder::new(&mut function, Function::ENTRY));
    emitter.index = index;
    for (place, &param) in nest.function.params().iter().enumerate() {
        let address = emitter.argument_address(job, place);
        let value = emitter.get(nest.function[param].ty, address);
        emitter.known.insert(Atom::Value(param), value);
    }
    emitter.pin_invariants();
    if plan.layout.lines > 0 {
        emitter.space = emitter.slot(Space::Local, 4 * plan.layout.lines);
    }
    emitter.work(job);
    emitter.b.terminate(Terminator::Return(None));
    function
}

impl Emitter<'_, '_> {
    fn work(&mut self, job: Job) {
        let root = self.nest.root;
        let all = self.copies(self.plan.layout.jam);
        let meetings = self.variable(Type::I32);
        self.set(meetings, 0);
        self.meeting = Some((job, meetings));
        self.fill_tables(job);
        self.clear_partials(root, &all);
        let none_found = self.b.int(MOST_TRIPS);
        self.carry(&Copy::default(), self.nest.counters[root], none_found);
        match self.plan.resident {
            Some(_) => self.over_sheets(job),
            None if self.plan.schedule.tiled().is_none() => self.item(&mut all.clone()),
            None => self.over_tiles(job),
        }
        let totals = match self.nest.searches() {
            true => {
                let any = self.has_found();
                self.when(any, |this| this.set_field(job, job::NEXT, PAST_ALL_TILES));
                vec![self.carried(&Copy::default(), self.nest.counters[root])]
            }
            false => self.total(root, &all),
        };
        for (place, &total) in totals.iter().enumerate() {
            let address = self.total_address(job, self.index, place);
            self.set(address, total);
        }
        self.empty_histograms(job);
        if self.plan.layout.streams.iter().any(|stream| stream.writes) {
            self.wait();
        }
    }

    pub fn has_found(&mut self) -> Value {
        let found = self.carried(&Copy::default(), self.nest.counters[self.nest.root]);
        self.test(Condition::Ne, found, MOST_TRIPS)
    }

    pub fn copies(&self, rows: i64) -> Vec<Copy> {
        let phases = if self.plan.schedule.lane().is_some() {
            self.plan.layout.phases
        } else {
            1
        };
        (0..rows)
            .flat_map(|row| {
                (0..phases).map(move |phase| Copy {
                    row,
                    phase,
                    ..Copy::default()
                })
            })
            .collect()
    }
}
