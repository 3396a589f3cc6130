//! Who called whom, how often, and for how long.
//!
//! The simulator stops at each function's entry and after each call instruction, and a stack for each
//! thread pairs the two. So the counts are exact, through pointers too, and the run's cycles do not change.

use crate::Program;
use connex_asm::{SectionKind, SymbolKind};
use connex_isa::{INSTRUCTION_BYTES, Register};
use connex_sim::{Location, Simulator};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

/// Calls nested deeper than this count in their callers.
const MAX_DEPTH: usize = 1 << 22;

/// The calls from one instruction to one function.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Calls {
    pub address: u32,
    /// A place in [`Recording::files`](super::Recording::files), as a site's is.
    pub file: Option<usize>,
    pub line: u32,
    pub callee: u32,
    pub count: u64,
    /// From entry to return. A call within another to the same function adds nothing.
    pub cycles: u64,
    /// What the calling thread issued in those cycles.
    pub instructions: u64,
}

/// A call that has not returned.
struct Open {
    site: u32,
    callee: u32,
    stack_pointer: u32,
    /// The cycle and the thread's count of instructions at the entry.
    since: [u64; 2],
}

/// Follows a run, from [`CallGraph::start`] to [`CallGraph::finish`].
pub struct CallGraph {
    entries: FxHashSet<u32>,
    returns: FxHashSet<u32>,
    link: Register,
    stack_pointer: Register,
    stacks: Vec<Vec<Open>>,
    /// How many calls of a thread to a function are open.
    depths: FxHashMap<(usize, u32), u32>,
    calls: FxHashMap<(u32, u32), Calls>,
}

impl CallGraph {
    /// Takes over the simulator's breakpoints.
    pub fn start(program: &Program, simulator: &mut Simulator) -> Self {
        let functions = program
            .executable
            .symbols()
            .filter(|symbol| symbol.kind == SymbolKind::Function);
        let sections = program.executable.object.sections.iter();
        let code = sections
            .filter(|section| section.kind == SectionKind::Code)
            .flat_map(|section| {
                let addresses =
                    section.address..section.address.saturating_add(section.bytes.len() as u32);
                addresses.step_by(INSTRUCTION_BYTES as usize)
            });
        let sites = code.filter(|&address| program.is_call(simulator, address));
        let graph = Self {
            entries: functions.map(|symbol| symbol.address).collect(),
            returns: sites
                .map(|site| site.wrapping_add(INSTRUCTION_BYTES))
                .collect(),
            link: program.machine.convention.link,
            stack_pointer: program.machine.convention.stack_pointer,
            stacks: (0..program.machine.threads).map(|_| Vec::new()).collect(),
            depths: FxHashMap::default(),
            calls: FxHashMap::default(),
        };
        simulator.set_breakpoints(graph.entries.union(&graph.returns).copied());
        graph
    }

    /// Notes that a thread has stopped at one of its breakpoints.
    pub fn reach(&mut self, simulator: &Simulator, thread: usize, address: u32) {
        let [link, stack_pointer] = [self.link, self.stack_pointer].map(|register| {
            simulator
                .word(thread, Location::Register(register))
                .unwrap_or(0)
        });
        // `longjmp` ends calls without coming to their returns.
        while self.stacks[thread].last().is_some_and(|open| {
            let is_back = open.site.wrapping_add(INSTRUCTION_BYTES) == address;
            open.stack_pointer < stack_pointer || is_back && open.stack_pointer == stack_pointer
        }) {
            self.close(simulator, thread);
        }
        let site = link.wrapping_sub(INSTRUCTION_BYTES);
        // A tail call, or a loop back to the entry, goes on with the call that is open.
        let goes_on = |open: &Open| (open.site, open.stack_pointer) == (site, stack_pointer);
        let stack = &mut self.stacks[thread];
        if self.entries.contains(&address)
            && self.returns.contains(&link)
            && !stack.last().is_some_and(goes_on)
            && stack.len() < MAX_DEPTH
        {
            *self.depths.entry((thread, address)).or_default() += 1;
            let since = [simulator.cycle(), simulator.issued(thread)];
            stack.push(Open {
                site,
                callee: address,
                stack_pointer,
                since,
            });
        }
    }

    fn close(&mut self, simulator: &Simulator, thread: usize) {
        let Some(open) = self.stacks[thread].pop() else {
            return;
        };
        let calls = self.calls.entry((open.site, open.callee)).or_default();
        let depth = self.depths.entry((thread, open.callee)).or_insert(1);
        calls.count += 1;
        *depth -= 1;
        if *depth == 0 {
            calls.cycles += simulator.cycle() - open.since[0];
            calls.instructions += simulator.issued(thread) - open.since[1];
        }
    }

    /// Ends the calls that are open, and lists all in the order of their addresses.
    pub fn finish(mut self, program: &Program, simulator: &Simulator) -> Vec<Calls> {
        for thread in 0..self.stacks.len() {
            while !self.stacks[thread].is_empty() {
                self.close(simulator, thread);
            }
        }
        let placed = |((address, callee), calls)| {
            let line = program.line(address);
            Calls {
                address,
                callee,
                file: line.map(|line| line.file),
                line: line.map_or(0, |line| line.number),
                ..calls
            }
        };
        let mut all: Vec<Calls> = self.calls.into_iter().map(placed).collect();
        all.sort_by_key(|calls| (calls.address, calls.callee));
        all
    }
}
