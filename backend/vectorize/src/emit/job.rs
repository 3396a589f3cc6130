//! What generated code shares with the runtime, `libconnex/ports/connex/offload`: its functions, and
//! the record through which a launcher and its workers talk.

use connex_ir::{Access, Module, Symbol, Type, Value};

use super::Emitter;
use super::code::Operand;
use crate::nest::Nest;

/// The offsets in `struct offload_job` of the number of workers, the next tile and the tables' first line.
pub const THREADS: i64 = 0;
pub const NEXT: i64 = 4;
pub const SHARED: i64 = 8;
/// The word that counts arrivals at meetings also numbers the tile whose turn it is.
pub const TURN: i64 = 12;
/// After the struct come the nest's arguments, each worker's totals, and the *relays*: what one
/// tile hands on to the next, which is each scan's value or how far a wavefront's blocks have come.
const HEADER: i64 = 16;
const ENTRY: i64 = 8;

/// The functions that start a job, given it and its worker. The second is for a nest that makes calls.
pub const LAUNCHERS: [&str; 2] = ["__offload_run", "__offload_run_calls"];

pub struct Runtime {
    pub run: Symbol,
    pub run_calls: Symbol,
    pub next: Symbol,
    pub meet: Symbol,
    pub await_turn: Symbol,
    pub reach: Symbol,
    pub transfer_in: Symbol,
    pub transfer_out: Symbol,
    pub wait: Symbol,
    pub write_dense: Symbol,
    pub write_cells: Symbol,
}

/// Declares a function of the runtime that leaves the array's registers alone.
pub fn scalar_routine(module: &mut Module, name: &str) -> Symbol {
    let symbol = module.intern(name);
    module.symbols[symbol].attributes.spares_array = true;
    symbol
}

impl Runtime {
    pub fn declare(module: &mut Module) -> Runtime {
        let [run, run_calls] = LAUNCHERS.map(|name| module.intern(name));
        let mut scalar = |name| scalar_routine(module, name);
        Runtime {
            run,
            run_calls,
            next: scalar("__offload_next"),
            meet: scalar("__offload_meet"),
            await_turn: scalar("__offload_await"),
            reach: scalar("__offload_reach"),
            transfer_in: scalar("__transfer_in"),
            transfer_out: scalar("__transfer_out"),
            wait: scalar("__transfer_wait"),
            write_dense: scalar("__offload_write_dense"),
            write_cells: scalar("__offload_write_cells"),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Job {
    pub address: Value,
    arguments: i64,
}

impl Job {
    pub fn new(nest: &Nest, address: Value) -> Job {
        Job {
            address,
            arguments: nest.arguments.len() as i64,
        }
    }
}

impl Emitter<'_, '_> {
    fn totals_each(&self) -> i64 {
        self.plan.schedule.reductions[&self.nest.root].len() as i64
            + i64::from(self.nest.searches())
    }

    pub fn job_bytes(&self) -> i64 {
        HEADER
            + ENTRY
                * (self.nest.arguments.len() as i64
                    + self.plan.threads * self.totals_each()
                    + self.relays())
    }

    pub fn relays(&self) -> i64 {
        match self.plan.schedule.is_wavefront() {
            true => (self.plan.threads as u64).next_power_of_two() as i64,
            false => self.plan.schedule.scans.len() as i64,
        }
    }

    pub fn job(&self) -> Job {
        self.meeting.expect("this is a worker").0
    }

    /// Stores what other threads wait for.
    pub fn publish(&mut self, address: Value, value: Value) {
        let access = connex_optimize::edit::whole(self.b.ty(value));
        self.b.store(
            Access {
                volatile: true,
                ..access
            },
            address,
            value,
        );
    }

    /// Waits until all the job's workers have come this far.
    pub fn meet(&mut self) {
        let (job, count) = self.meeting.expect("only workers meet");
        if self.plan.threads > 1 {
            let before = self.get(Type::I32, count);
            let nth = self.add(before, 1);
            self.set(count, nth);
            self.b
                .call(self.runtime.meet, Type::Void, &[job.address, nth]);
        }
    }

    pub fn field(&mut self, job: Job, offset: i64) -> Value {
        let address = self.add(job.address, offset);
        self.get(Type::I32, address)
    }

    pub fn set_field(&mut self, job: Job, offset: i64, value: impl Operand) {
        let (address, value) = (self.add(job.address, offset), value.value(self));
        self.publish(address, value);
    }

    pub fn argument_address(&mut self, job: Job, place: usize) -> Value {
        self.add(job.address, HEADER + ENTRY * place as i64)
    }

    pub fn relay_address(&mut self, job: Job, place: impl Operand) -> Value {
        let first = self.add(job.address, self.job_bytes() - ENTRY * self.relays());
        let offset = self.mul(place, ENTRY);
        self.add(first, offset)
    }

    pub fn total_address(&mut self, job: Job, worker: Value, place: usize) -> Value {
        let offset = self.mul(worker, ENTRY * self.totals_each());
        let totals = self.add(job.address, offset);
        self.add(totals, HEADER + ENTRY * (job.arguments + place as i64))
    }
}
