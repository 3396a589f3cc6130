//! A run's counts, joined to its source: the profile file, and what is made from one.

mod calls;
mod export;
mod report;

pub use calls::{CallGraph, Calls};
pub use export::perfetto;

use crate::Program;
use connex_sim::{Counters, Simulator, Stall};
use serde::Serialize;

/// What a profile file holds for tools other than the compiler. The sites' cycles add up to the run's.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Recording {
    pub machine: String,
    pub cells: usize,
    /// The file states it already.
    #[serde(skip)]
    pub cycles: u64,
    /// What each of a site's stall counts is of.
    pub stall_causes: Vec<&'static str>,
    /// Cycles in which a transfer was running.
    pub bus_cycles: u64,
    pub instructions_by_thread: Vec<u64>,
    pub files: Vec<String>,
    pub functions: Vec<FunctionProfile>,
    /// What a [`CallGraph`] found, if one followed the run.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<Calls>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct FunctionProfile {
    /// Its symbol; `??` for code that has none.
    pub name: String,
    pub address: u32,
    /// Never empty.
    pub sites: Vec<Site>,
}

/// An instruction that took cycles.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Site {
    pub address: u32,
    /// A place in [`Recording::files`]; absent, with line and column 0, if the source is unknown.
    pub file: Option<usize>,
    pub line: u32,
    pub column: u32,
    /// Whether it is a conditional jump.
    pub branches: bool,
    pub counters: Counters,
}

impl Recording {
    /// What `simulator` has counted since [`Simulator::start_profile`].
    pub fn new(program: &Program, simulator: &Simulator) -> Self {
        let mut functions: Vec<FunctionProfile> = Vec::new();
        for (address, counters) in simulator.profile().unwrap_or_default().0 {
            let symbol = program.executable.symbol_at(address);
            let (name, start) = symbol.map_or(("??", 0), |symbol| (&*symbol.name, symbol.address));
            let row = program.row(address);
            let site = Site {
                address,
                file: row.map(|row| row.line.file),
                line: row.map_or(0, |row| row.line.number),
                column: row.map_or(0, |row| row.column),
                branches: program.is_branch(simulator, address),
                counters,
            };
            match functions.last_mut() {
                Some(function) if function.address == start && function.name == name => {
                    function.sites.push(site)
                }
                _ => functions.push(FunctionProfile {
                    name: name.into(),
                    address: start,
                    sites: vec![site],
                }),
            }
        }
        let statistics = simulator.statistics();
        Self {
            machine: program.machine.identity.summary(),
            cells: simulator.cells(),
            cycles: total(functions.iter().flat_map(|function| &function.sites)).cycles(),
            stall_causes: Stall::ALL.map(Stall::name).into(),
            bus_cycles: statistics.bus_cycles,
            instructions_by_thread: statistics.instructions_by_thread,
            files: program.files.iter().map(|file| file.name.clone()).collect(),
            functions,
            calls: Vec::new(),
        }
    }

    /// The function that has run the instruction at `address`.
    fn function_at(&self, address: u32) -> Option<&FunctionProfile> {
        let before = |function: &FunctionProfile| function.sites[0].address <= address;
        self.functions[..self.functions.partition_point(before)].last()
    }

    /// The calls that a function has made.
    fn calls_from(&self, function: &FunctionProfile) -> &[Calls] {
        let first = &function.sites[0];
        let last = &function.sites[function.sites.len() - 1];
        let calls = &self.calls[self
            .calls
            .partition_point(|calls| calls.address < first.address)..];
        &calls[..calls.partition_point(|calls| calls.address <= last.address)]
    }

    pub fn sites(&self) -> impl Iterator<Item = &Site> {
        self.functions.iter().flat_map(|function| &function.sites)
    }
}

fn total<'a>(sites: impl IntoIterator<Item = &'a Site>) -> Counters {
    let mut total = Counters::default();
    sites.into_iter().for_each(|site| total += &site.counters);
    total
}
