//! Compiling hot code.
//!
//! A *region* is the likely paths from one address, through calls and returns. `region` finds it,
//! `translate` turns its steps into Cranelift IR, and `compiler` makes host code of that. Regions
//! jump to each other through a table, and come back here only when the next address has no region,
//! a step would bail, or their *fuel*, the cycles left before the horizon, is nearly spent.

mod access;
mod array;
mod budget;
mod compiler;
mod control;
mod occupancy;
mod operators;
mod region;
mod tally;
mod trace;
mod translate;
mod worker;

use connex_isa::INSTRUCTION_BYTES;
use rustc_hash::FxHashMap;

use super::Runner;
use crate::observe::profiler::Profiler;
use crate::state::thread::Thread;
use crate::{Effort, Engine};
pub(crate) use budget::Outcome;
use budget::{Budget, HOT};
use compiler::{Compiled, Target};
use region::Region;
use worker::{Unavailable, Worker};

/// Fuel has the cycles left above this many bits, and counts instructions in them. A region that
/// stopped short, with the interpreter to go on, returns its complement.
const COUNT_BITS: u32 = 22;
const COUNT_MASK: u64 = (1 << COUNT_BITS) - 1;
const MOST_FUEL: u64 = 1 << (COUNT_BITS - 1);

const TABLE_ENTRIES: usize = 1 << 13;

/// One place in the direct-mapped table of regions.
#[derive(Clone, Copy)]
#[repr(C)]
struct Entry {
    address: u32,
    code: usize,
}

/// The regions for running alone, or those for running ahead.
struct Regions {
    table: Box<[Entry]>,
    by_address: FxHashMap<u32, usize>,
}

impl Regions {
    fn new() -> Self {
        // SAFETY: an entry holds only integers.
        let mut table = unsafe { Box::<[Entry]>::new_zeroed_slice(TABLE_ENTRIES).assume_init() };
        // An empty entry must hold an address that belongs elsewhere.
        table[0].address = INSTRUCTION_BYTES;
        Self {
            table,
            by_address: FxHashMap::default(),
        }
    }

    #[inline]
    fn place(address: u32) -> usize {
        (address / INSTRUCTION_BYTES) as usize % TABLE_ENTRIES
    }

    #[inline]
    fn find(&mut self, address: u32) -> Option<usize> {
        let entry = &mut self.table[Self::place(address)];
        if entry.address != address || entry.code == 0 {
            *entry = Entry {
                address,
                code: *self.by_address.get(&address)?,
            };
        }
        Some(entry.code)
    }

    fn remove(&mut self, address: u32) {
        self.by_address.remove(&address);
        self.table[Self::place(address)].address = address.wrapping_add(INSTRUCTION_BYTES);
    }
}

pub(crate) struct Jit {
    engine: Engine,
    /// Made when first needed.
    worker: Option<Worker>,
    trampoline: usize,
    /// For running alone and for running ahead.
    regions: [Option<Regions>; 2],
    compiled: Vec<Compiled>,
    pub budget: Budget,
    /// Whether what the regions tally belongs in the profile.
    counting: bool,
    pub effort: Effort,
}

impl Jit {
    pub fn new(engine: Engine, cells: usize) -> Self {
        Self {
            engine,
            worker: None,
            trampoline: 0,
            regions: [None, None],
            compiled: Vec::new(),
            budget: Budget::new(cells),
            counting: false,
            effort: Effort::default(),
        }
    }

    /// The heat at which the interpreter hands over.
    #[inline]
    pub fn threshold(&self) -> i64 {
        match self.engine {
            Engine::Auto => HOT.into(),
            Engine::Jit => 0,
            Engine::Interpreter | Engine::Reference => i64::MAX,
        }
    }

    #[inline]
    pub fn interpreted(&mut self, instructions: u64, in_company: bool) {
        self.effort.interpreted_instructions += instructions;
        self.budget.interpreted(instructions, in_company);
    }

    /// Stops using the regions for running ahead that have the instruction at `address`, so that
    /// they are compiled again with what is now known of it.
    #[cold]
    pub fn retire_ahead(&mut self, address: u32) {
        let has_it = |region: &&Compiled| region.ahead && region.instructions.contains(&address);
        if let Some(regions) = &mut self.regions[1] {
            (self.compiled.iter().filter(has_it)).for_each(|region| regions.remove(region.address));
        }
    }

    /// Drops all compiled code, after giving `profiler` what it has counted.
    pub fn forget(&mut self, profiler: Option<&mut Profiler>) {
        self.settle(profiler);
        (self.regions, self.worker) = ([None, None], None);
        self.compiled.clear();
        self.counting = false;
    }

    #[inline]
    pub fn set_counting(&mut self, counting: bool, profiler: Option<&mut Profiler>) {
        if counting != self.counting {
            self.settle(profiler);
            self.counting = counting;
        }
    }

    /// Moves the tallies to `profiler`, or without one drops them.
    pub fn settle(&mut self, profiler: Option<&mut Profiler>) {
        if let Some(profiler) = profiler {
            self.add_tallies(profiler);
        }
        self.compiled
            .iter()
            .for_each(|compiled| compiled.tallies.clear());
    }

    pub fn add_tallies(&self, profiler: &mut Profiler) {
        for compiled in self.compiled.iter().filter(|_| self.counting) {
            compiled.tallies.add_to(profiler);
        }
    }
}

impl Runner<'_> {
    /// Runs compiled code for as long as there is some, and leaves the thread ready before `horizon`.
    /// If any instruction ran, gives a cycle in which one issued.
    #[inline]
    pub(super) fn run_compiled<const AHEAD: bool, const PROFILE: bool>(
        &mut self,
        thread: &mut Thread,
        horizon: u64,
    ) -> Option<u64> {
        let (start, issued) = (thread.ready, thread.issued);
        while let Some(code) = self.region_at(thread, AHEAD) {
            let cycles = (horizon - thread.ready).min(MOST_FUEL);
            let traced = if AHEAD {
                // SAFETY: a thread that runs ahead has a trace of its own.
                unsafe { (*thread.reach.trace).length as u64 }
            } else {
                0
            };
            thread.deadline = thread.ready + cycles;
            // SAFETY: the scheduler connects its threads, and the table has only live regions.
            let result = unsafe {
                compiler::enter(
                    self.jit.trampoline,
                    code,
                    thread,
                    cycles << COUNT_BITS | traced,
                )
            };
            let fuel = if result < 0 { !result } else { result } as u64;
            let ran = (fuel & COUNT_MASK) - traced;
            if AHEAD {
                // SAFETY: as above.
                unsafe { (*thread.reach.trace).length += ran as usize };
            }
            thread.ready = thread.deadline - (fuel >> COUNT_BITS);
            thread.issued += ran;
            self.jit.effort.compiled_instructions += ran;
            self.jit.budget.saved(ran, AHEAD);
            if result < 0 {
                break;
            }
            thread.at_entry = true;
        }
        if PROFILE
            && !AHEAD
            && thread.issued > issued
            && let Some(profiler) = &mut self.source.profiler
        {
            profiler.stall_until(thread.index as usize, start);
            profiler.counted = thread.ready;
        }
        (thread.issued > issued).then_some(start)
    }

    /// The region that begins at the thread's next instruction, compiled now if that pays.
    #[inline]
    fn region_at(&mut self, thread: &Thread, ahead: bool) -> Option<usize> {
        let regions = self.jit.regions[usize::from(ahead)].as_mut();
        if let Some(code) = regions.and_then(|regions| regions.find(thread.pc)) {
            return Some(code);
        } else if !thread.at_entry || self.jit.engine == Engine::Interpreter {
            return None;
        }
        let site = self.code.site(thread.pc, &mut self.source);
        if ahead && site.waits_turn {
            return None;
        }
        if site.warm() < self.jit.threshold() {
            return None;
        }
        site.heat = 0;
        if !site.bails && self.compile(thread.pc, ahead).is_err() {
            self.jit.engine = Engine::Interpreter;
        }
        self.jit.regions[usize::from(ahead)]
            .as_mut()?
            .find(thread.pc)
    }

    /// Installs the region that the worker has finished, and gives it the next.
    #[cold]
    fn compile(&mut self, address: u32, ahead: bool) -> Result<(), Unavailable> {
        self.install(false)?;
        let jit = &mut *self.jit;
        let forced = jit.engine == Engine::Jit;
        let wait = forced || !jit.budget.has_spare_processor();
        let is_busy = jit.worker.as_ref().is_some_and(|worker| worker.is_busy);
        if is_busy || !forced && !jit.budget.is_worth_looking() {
            return Ok(());
        }
        let regions = jit.regions[usize::from(ahead)].get_or_insert_with(Regions::new);
        let is_compiled = |address| regions.by_address.contains_key(&address);
        if is_compiled(address) {
            return Ok(());
        }
        let region = Region::grow(address, ahead, self.code, &mut self.source, &is_compiled);
        let cost = jit.budget.found(&region, ahead);
        let site = self.code.site(address, &mut self.source);
        if !forced && !std::mem::replace(&mut site.is_sized, true) {
            site.heat = HOT - jit.budget.further_heat(cost, ahead);
            return Ok(());
        } else if !forced && !jit.budget.spend(cost) {
            return Ok(());
        }
        jit.effort.regions += 1;
        jit.effort.region_instructions += region.nodes.len() as u64;
        let target = Target {
            machine: self.source.machine.clone(),
            layout: self.source.layout.clone(),
            profiled: self.source.profiler.is_some(),
            simd: self.code.simd,
            table: regions.table.as_ptr().expose_provenance(),
            ahead,
        };
        let worker = jit.worker.take().map_or_else(Worker::start, Ok)?;
        jit.worker.insert(worker).submit(region, target)?;
        self.install(wait)
    }

    fn install(&mut self, wait: bool) -> Result<(), Unavailable> {
        let jit = &mut *self.jit;
        if let Some(worker) = &mut jit.worker
            && let Some(compiled) = worker.collect(wait)?
        {
            let regions = jit.regions[usize::from(compiled.ahead)].get_or_insert_with(Regions::new);
            regions.by_address.insert(compiled.address, compiled.code);
            self.code.site(compiled.address, &mut self.source).heat = HOT;
            jit.trampoline = compiled.trampoline;
            jit.compiled.push(compiled);
        }
        Ok(())
    }
}
