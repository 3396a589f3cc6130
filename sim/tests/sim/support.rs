//! Building programs, and everything that can be seen of a simulator.

use std::sync::Arc;

use connex_asm::{Executable, Linker, Role, assemble};
use connex_isa::Machine;
use connex_sim::{
    CapturedConsole, Engine, Location, Options, Simulator, Statistics, Status, Transfer,
};

pub const ENGINES: [Engine; 3] = [Engine::Reference, Engine::Interpreter, Engine::Jit];

/// Where test programs keep their data.
pub const DATA: u32 = 0x10_0000;
pub const DATA_BYTES: usize = 0x8000;

pub struct Program {
    pub machine: Arc<Machine>,
    pub executable: Executable,
}

impl Program {
    pub fn new(machine: &Arc<Machine>, source: &str) -> Self {
        let assembled = assemble(machine, "test.s", source, &Default::default());
        let mut linker = Linker::new(machine);
        linker.add(
            "test.s",
            assembled.unwrap_or_else(|error| panic!("{error}")).object,
            Role::Program,
        );
        Self {
            machine: machine.clone(),
            executable: linker.link().unwrap(),
        }
    }

    pub fn for_connex(source: &str) -> Self {
        Self::new(&Arc::new(connex_md::load("connex", &[]).unwrap()), source)
    }

    pub fn address(&self, label: &str) -> u32 {
        self.executable.symbol(label).unwrap().address
    }

    pub fn start(&self, engine: Engine) -> (Simulator, CapturedConsole) {
        self.start_with(Options {
            engine,
            ..Options::default()
        })
    }

    pub fn start_with(&self, options: Options) -> (Simulator, CapturedConsole) {
        let mut simulator =
            Simulator::new(self.machine.clone(), &self.executable, options).unwrap();
        let console = CapturedConsole::with_input("some input");
        simulator.set_console(console.clone());
        (simulator, console)
    }
}

#[derive(Debug, PartialEq)]
struct ThreadState {
    pc: u32,
    status: Status,
    mailbox: u64,
    words: Vec<(Location, u32)>,
    vectors: Vec<(Location, Vec<u16>)>,
}

#[derive(Debug, PartialEq)]
pub struct State {
    statistics: Statistics,
    threads: Vec<ThreadState>,
    transfers: Vec<Transfer>,
    lines: Vec<Vec<u16>>,
    data: Vec<u8>,
}

impl State {
    pub fn of(simulator: &Simulator) -> Self {
        let machine = simulator.machine();
        let locations: Vec<_> = Location::all(machine).collect();
        let thread = |thread| ThreadState {
            pc: simulator.pc(thread),
            status: simulator.status(thread),
            mailbox: simulator.mailbox(thread),
            words: locations
                .iter()
                .filter_map(|&at| Some((at, simulator.word(thread, at)?)))
                .collect(),
            vectors: locations
                .iter()
                .filter_map(|&at| Some((at, simulator.vector(thread, at)?.to_vec())))
                .collect(),
        };
        Self {
            statistics: simulator.statistics(),
            threads: (0..machine.threads as usize).map(thread).collect(),
            transfers: simulator.transfers().cloned().collect(),
            lines: (0..)
                .map_while(|line| simulator.line(line))
                .map(<[u16]>::to_vec)
                .collect(),
            data: simulator.main(DATA, DATA_BYTES).unwrap().to_vec(),
        }
    }
}

/// Like `assert_eq`, but shows only the surroundings of the first difference.
#[track_caller]
pub fn assert_same<T: std::fmt::Debug + PartialEq>(got: &T, wanted: &T, what: &str) {
    if got != wanted {
        let (got, wanted) = (format!("{got:?}"), format!("{wanted:?}"));
        let at = got
            .bytes()
            .zip(wanted.bytes())
            .take_while(|(a, b)| a == b)
            .count();
        let around = |text: &str| text[at.saturating_sub(400)..text.len().min(at + 60)].to_owned();
        panic!(
            "{what}\n   got: …{}\nwanted: …{}",
            around(&got),
            around(&wanted)
        );
    }
}
