//! A cycle-level simulator of a described machine.
//!
//! A [`Machine`](connex_isa::Machine) and an [`Executable`](connex_asm::Executable) go in.
//! [`Simulator::run`] gives back why it stopped, and the state, statistics and profile can be read
//! at any stop. [`Simulator::snapshot`] and [`Simulator::restore`] go back in time.
//!
//! Start reading at `schedule`, which orders the events of a run.
//!
//! | Module | Job |
//! |---|---|
//! | `simulator` | [`Simulator`] itself: loading a program, reading and editing its state, snapshots |
//! | `state` | the threads and the two memories |
//! | `devices`, `host` | what a program can reach besides its memories |
//! | `schedule` | which thread issues when, and on which engine |
//! | `reference` | what an instruction does, straight from its RTL |
//! | `engine` | the fast ways to do the same: an interpreter and a JIT |
//! | `ahead` | several threads on those engines, without a switch after every instruction |
//! | `observe` | profiles, timelines, breakpoints and watchpoints |
//! | [`data`] | variables from and to files |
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

#![warn(clippy::undocumented_unsafe_blocks)]

mod ahead;
pub mod data;
mod devices;
mod engine;
mod error;
mod fault;
mod host;
mod observe;
mod reference;
mod schedule;
mod simulator;
mod state;

pub use devices::Transfer;
pub use engine::kernels::Simd;
pub use error::Error;
pub use fault::{Access, Cause, Fault, GuardKind};
pub use host::{CapturedConsole, Console, StandardConsole, Stream};
pub use observe::profile::{Counters, Masks, Profile, Stall, Stalls};
pub use observe::timeline::{Activity, Span, TIMELINE_LIMIT, Timeline};
pub use observe::watch::{Watchpoint, Write, Writer};
pub use reference::Change;
pub use schedule::{Issue, Stop};
pub use simulator::{Effort, Engine, Options, Simulator, Snapshot, Statistics, Status};
pub use state::local::LINE_STEP;
pub use state::location::Location;
