//! What a simulated run says of a program's conditions and loops, and how the compiler learns it.
//!
//! The program is not instrumented. The compiler numbers each source condition ([`Survey`]), the
//! numbers ride through its passes as [`connex_ir::Probe`]s, and a section of the executable says
//! which instructions they ended on. After a run, [`collect`] turns the simulator's counts at those
//! addresses into a [`Profile`], and [`Survey::apply`] turns a profile into hints on the IR.
//! Only the lengths of offloaded loops have to be watched during the run ([`Sizes`]).
//!
//! Start with `file` for what a profile holds.

mod apply;
mod collect;
mod file;
mod section;
mod sizes;
mod survey;

pub use apply::Mismatch;
pub use collect::{Executed, collect};
pub use file::{Condition, Error, Function, Loop, Profile};
pub use sizes::{CountedLoop, Launch, Sizes};
pub use survey::Survey;
