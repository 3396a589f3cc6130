//! A machine with a program in it.

mod inspect;
mod load;
mod snapshot;

use std::path::PathBuf;
use std::sync::Arc;

use connex_asm::Executable;
use connex_isa::Machine;

use crate::ahead::Ahead;
use crate::devices::{Devices, System};
use crate::engine::code::Code;
use crate::engine::jit::Jit;
use crate::engine::kernels::Simd;
use crate::error::Error;
use crate::host::{Console, Host};
use crate::observe::profile::Profile;
use crate::observe::profiler::Profiler;
use crate::observe::timeline::{Activity, Timeline};
use crate::observe::watch::Watches;
use crate::reference::{Change, Decodings};
use crate::schedule::Clock;
use crate::state::local::Local;
use crate::state::thread::{Layout, Thread};
pub use inspect::Status;
pub use snapshot::Snapshot;

/// What runs the instructions. Every engine gives the same state in the same cycle.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Engine {
    /// Interprets cold code and compiles hot code.
    #[default]
    Auto,
    Interpreter,
    /// Compiles code when it is first reached.
    Jit,
    /// Walks each instruction's RTL. It is slow, and the others are tested against it.
    Reference,
}

#[derive(Clone, Debug)]
pub struct Options {
    pub engine: Engine,
    pub simd: Simd,
    /// Whether null dereferences, writes to code and stack overflows fault, in a program whose
    /// start-up code says where they would be.
    pub guards: bool,
    /// The program's `argv`.
    pub arguments: Vec<Vec<u8>>,
    /// The host folders that the program may reach.
    pub folders: Vec<PathBuf>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            engine: Engine::default(),
            simd: Simd::widest(),
            guards: true,
            arguments: Vec::new(),
            folders: Vec::new(),
        }
    }
}

/// Figures that every run keeps.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Statistics {
    pub cycles: u64,
    pub instructions: u64,
    pub instructions_by_thread: Vec<u64>,
    /// The transfers that have ended, and their lines.
    pub transfers: u64,
    pub lines_moved: u64,
    /// Cycles in which a transfer was running.
    pub bus_cycles: u64,
}

/// How the engines have shared the work. Unlike everything else, it depends on the engine, and it
/// counts again what is replayed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Effort {
    pub interpreted_instructions: u64,
    pub compiled_instructions: u64,
    /// The regions that were compiled, and their instructions.
    pub regions: u64,
    pub region_instructions: u64,
    /// The stretches in which threads ran ahead of each other, and those that had to be run again.
    pub epochs: u64,
    pub failed_epochs: u64,
}

/// A machine at one moment of a run.
pub struct Simulator {
    pub(crate) machine: Arc<Machine>,
    pub(crate) layout: Layout,
    pub(crate) system: System,
    pub(crate) threads: Vec<Thread>,
    pub(crate) clock: Clock,
    pub(crate) engine: Engine,
    pub(crate) code: Code,
    pub(crate) jit: Jit,
    pub(crate) ahead: Ahead,
    /// The op at which an engine has left the next instruction to the reference.
    pub(crate) bailed: Option<usize>,
    pub(crate) watches: Watches,
    /// The cycle of the last breakpoint that stopped the run.
    pub(crate) reported: Option<u64>,
    pub(crate) profiler: Option<Profiler>,
    pub(crate) timeline: Option<Timeline>,
    /// Local memory as the last snapshot holds it.
    saved_local: Vec<Arc<[u16]>>,
    /// What the next snapshot's size is measured against.
    pub(crate) last_snapshot: Option<Snapshot>,
    /// Saves the reference an allocation for each instruction.
    pub(crate) spare_changes: Vec<Change>,
    pub(crate) decodings: Decodings,
}

impl Simulator {
    /// The machine at reset. The program's output is dropped until [`Simulator::set_console`].
    pub fn new(
        machine: Arc<Machine>,
        program: &Executable,
        options: Options,
    ) -> Result<Self, Error> {
        if !options.simd.is_available() {
            return Err(Error(format!("this processor lacks {:?}", options.simd)));
        }
        let layout = Layout::new(&machine).ok_or_else(|| {
            Error("the machine has more state than the simulator can hold".into())
        })?;
        let mut threads: Vec<_> = (0..machine.threads)
            .map(|index| Thread::new(&machine, &layout, index))
            .collect();
        (threads[0].pc, threads[0].ready) = (program.entry, 0);
        let mut memory = load::memory_with(program, &machine)?;
        let mut guards = load::guards(program, &memory);
        if let Some(process) = &machine.process {
            let stack = load::process_stack(process, &options.arguments, &mut memory)?;
            threads[0].fill(layout.register(machine.convention.stack_pointer), stack);
            guards.extend((!guards.is_empty()).then(|| load::stack_guard(process)));
        }
        if options.guards {
            load::check_clear_of_stacks(program, &guards)?;
            memory.set_guards(guards);
        }
        let heap = load::heap(program, machine.process.as_ref());
        let system = System {
            machine: machine.clone(),
            memory,
            local: Local::new(threads[0].reach.local_lines, layout.cells),
            devices: Devices::new(&machine),
            host: Host::new(&options.folders, options.arguments, heap)?,
            written: Vec::new(),
            touched: Default::default(),
            host_is_barred: false,
        };
        Ok(Self {
            clock: Clock {
                next: 0,
                last: threads.len() - 1,
            },
            jit: Jit::new(options.engine, layout.cells),
            machine,
            layout,
            system,
            threads,
            engine: options.engine,
            code: Code::new(options.simd),
            ahead: Ahead::new(options.engine),
            last_snapshot: None,
            bailed: None,
            watches: Watches::default(),
            reported: None,
            profiler: None,
            timeline: None,
            saved_local: Vec::new(),
            spare_changes: Vec::new(),
            decodings: Decodings::new(),
        })
    }

    pub fn machine(&self) -> &Arc<Machine> {
        &self.machine
    }

    pub fn set_console(&mut self, console: impl Console + 'static) {
        self.system.host.console = Box::new(console);
    }

    /// Sends on what the console has buffered. An error means that output was lost.
    pub fn flush(&mut self) -> std::io::Result<()> {
        self.system.host.console.flush()
    }

    /// The status, once the program has ended.
    pub fn exit_status(&self) -> Option<i32> {
        let all_stopped = || (!self.threads.iter().any(Thread::is_running)).then_some(0);
        self.system.devices.exit_status.or_else(all_stopped)
    }

    /// The present: the first cycle in which no instruction has issued yet. Running to it as a
    /// limit, from any earlier snapshot, comes back to this point.
    pub fn cycle(&self) -> u64 {
        self.clock.next
    }

    /// The length of the run so far. Once it has ended, that includes the last instruction's latency.
    pub fn cycles(&self) -> u64 {
        match self.exit_status() {
            Some(_) => self.clock.next - 1 + u64::from(self.machine.latency),
            None => self.clock.next,
        }
    }

    pub fn statistics(&self) -> Statistics {
        let issued = || self.threads.iter().map(|thread| thread.issued);
        let engine = &self.system.devices.transfers;
        Statistics {
            cycles: self.cycles(),
            instructions: issued().sum(),
            instructions_by_thread: issued().collect(),
            transfers: engine.finished,
            lines_moved: engine.lines_moved,
            bus_cycles: engine.busy_cycles(self.cycles()),
        }
    }

    pub fn effort(&self) -> Effort {
        self.jit.effort
    }

    /// Starts a new profile. It counts each cycle once, however often it is replayed.
    pub fn start_profile(&mut self) {
        self.forget_code();
        self.profiler = Some(Profiler::new(&self.machine, &self.threads, self.clock.next));
    }

    /// Starts a new timeline, and a profile if there is none.
    pub fn start_timeline(&mut self) {
        if self.profiler.is_none() {
            self.start_profile();
        }
        let timeline = self.timeline.insert(Timeline::default());
        for thread in self.threads.iter().filter(|thread| thread.is_running()) {
            timeline.add(
                thread.index as usize,
                Activity::Running,
                self.clock.next..u64::MAX,
                thread.pc,
            );
        }
    }

    /// The counts since [`Simulator::start_profile`]. Their cycles add up to those run since.
    pub fn profile(&self) -> Option<Profile> {
        let thread = match self.exit_status() {
            Some(_) => self.clock.last,
            None => self.clock.choose(&self.threads).0,
        };
        let mut profiler = self.profiler.clone()?;
        self.jit.add_tallies(&mut profiler);
        Some(profiler.finish(thread, self.cycles()))
    }

    /// What has happened since [`Simulator::start_timeline`].
    pub fn timeline(&self) -> Option<Timeline> {
        let mut timeline = self.timeline.clone()?;
        let end = self.cycles().max(self.profiler.as_ref()?.counted);
        (0..self.threads.len()).for_each(|thread| timeline.stop(thread, end));
        Some(timeline)
    }

    /// Must precede any run of the engines, since the simulator may have moved.
    pub(crate) fn connect(&mut self) {
        for thread in &mut self.threads {
            thread.connect(&mut self.system);
        }
    }

    pub(crate) fn forget_code(&mut self) {
        self.bailed = None;
        self.jit.forget(self.profiler.as_mut());
        self.code.forget(&mut self.system.memory);
    }
}
