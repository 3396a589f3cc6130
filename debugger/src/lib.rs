//! A reversible debugger, and the profiler's reports.
//!
//! A [`Program`] is an executable with its DWARF read: lines, functions, variables and frames. A
//! [`Session`] joins one to a simulator, moves it forward and back in time, and answers gdb's
//! commands; [`tui`] puts a session on the screen. [`profile`] and [`trace`] turn what the simulator
//! counted into files. Start reading at `session/mod.rs`.

mod command;
pub mod profile;
mod program;
mod session;
mod text;
pub mod trace;
pub mod tui;
mod value;

pub use program::Program;
pub use session::{Observer, Session};
