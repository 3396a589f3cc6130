//! Offloads loop nests to the array and the idle threads.

mod options;

use connex_ir::Module;
use connex_isa::Machine;
pub use options::{Library, Options, Remark};

/// Rewrites the nests of a module that has been through the optimizer's early passes.
pub fn vectorize(_module: &mut Module, _machine: &Machine, _options: &Options, _library: Library) -> Vec<Remark> {
    Vec::new()
}
