//! The Connex toolchain as a library, and what its commands share.
//!
//! [`toolchain`] takes C, assembly and objects to an executable. [`options`], [`input`], [`output`]
//! and [`Failure`] give every command the same options, limits, messages and exit statuses.
//!
//! This compiles a program for a machine of 64 cells and runs it. It also needs the crates `connex-md`
//! and `connex-sim`.
//!
//! ```
//! use connex::toolchain::{Settings, Toolchain};
//! use connex_sim::{CapturedConsole, Simulator, Stop};
//!
//! # fn main() -> Result<(), connex::Failure> {
//! let source = br#"
//!     #include <stdio.h>
//!     #include <vector.h>
//!     int main(void) { printf("%d\n", reduceSum(INDEX)); }
//! "#;
//! let machine = connex_md::load("connex", &[("cells".into(), 64)])?;
//! let program = Toolchain::new(&machine).build("sum.c", source, &Settings::default())?;
//!
//! let mut simulator = Simulator::new(machine.into(), &program, Default::default())?;
//! let console = CapturedConsole::default();
//! simulator.set_console(console.clone());
//! assert_eq!(simulator.run(1_000_000), Stop::Exited(0));
//! simulator.flush()?;
//! assert_eq!(console.output(), b"2016\n");
//! println!("{} cycles", simulator.cycles());
//! # Ok(())
//! # }
//! ```

mod failure;
pub mod input;
pub mod options;
pub mod output;
pub mod toolchain;

pub use failure::{Failure, run};
