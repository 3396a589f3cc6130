//! A cycle-level simulator of a described machine.
//!
//! A [`Machine`](connex_isa::Machine) and an [`Executable`](connex_asm::Executable) go in.
//! [`Simulator::run`] gives back why it stopped, and the state, statistics and profile can be read
//! at any stop. [`Simulator::snapshot`] and [`Simulator::restore`] go back in time.
//!
//! Start reading at `schedule`, which orders the events of a run. `reference` defines what an
//! instruction does, straight from its RTL, and `engine` holds the fast ways to do the same.
//! `devices` and `host` are what a program can reach besides its memories. `ahead` lets the engines
//! run several threads without switching after every instruction.
//!
//! ```
//! use connex_asm::{Linker, Role, assemble};
//! use connex_sim::{Options, Simulator, Stop};
//!
//! let machine = connex_md::load("connex", &[])?;
//! let source = "ldix R16 \n red R1,R16,19 \n remTh";
//! let mut linker = Linker::new(&machine);
//! let object = assemble(&machine, "sum.s", source, &Default::default())?.object;
//! linker.add("sum.s", object, Role::Program);
//! let program = linker.link()?;
//! let sum = connex_sim::Location::Register(machine.register_named("R1").unwrap());
//!
//! let mut simulator = Simulator::new(machine.into(), &program, Options::default())?;
//! let start = simulator.snapshot();
//! assert_eq!(simulator.run(u64::MAX), Stop::Exited(0));
//! assert_eq!((simulator.word(0, sum), simulator.cycles()), (Some(8128), 13));
//! simulator.restore(&start);
//! assert_eq!(simulator.word(0, sum), Some(0));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod ahead;
pub mod data;
mod devices;
mod engine;
mod fault;
mod host;
mod inspect;
mod issue;
mod lines;
mod load;
mod local;
mod memory;
mod permit;
mod profile;
mod reference;
mod schedule;
mod simulator;
mod snapshot;
mod thread;
mod timeline;
mod watch;

pub use devices::Transfer;
pub use engine::kernels::Simd;
pub use fault::{Access, Cause, Fault};
pub use host::{CapturedConsole, Console, StandardConsole, Stream};
pub use inspect::Status;
pub use issue::Issue;
pub use load::Error;
pub use memory::GuardKind;
pub use profile::{Counters, Masks, Profile, Stall, Stalls};
pub use reference::{Change, Location};
pub use schedule::Stop;
pub use simulator::{Effort, Engine, Options, Simulator, Statistics};
pub use snapshot::Snapshot;
pub use timeline::{Activity, Span, TIMELINE_LIMIT, Timeline};
pub use watch::{Watchpoint, Write, Writer};
