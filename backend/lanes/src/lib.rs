//! Turns a *lane program*, scalar code that every cell runs for itself, into vector code.

mod guess;
mod options;

use connex_ir::{Function, Module};
pub use guess::slots;
pub use options::{Costs, Obstacle, Options};

/// Widens a lane program, which is not yet one of the module's functions.
pub fn widen(function: &mut Function, _: &mut Module, _: &Options) -> Result<(), Obstacle> {
    Err(Obstacle::new(
        function.location,
        "lane programs cannot be widened yet",
    ))
}
