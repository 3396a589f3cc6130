//! Machine-independent analyses and optimizations on the Connex IR.

mod options;

use connex_ir::Module;
pub use options::{Level, Observer, Options, Target};

/// Simplifies a module from the frontend, leaving its loops in the shape that the source gave them.
pub fn early(_module: &mut Module, _options: &Options) {}

/// Finishes optimizing, and legalizes the module for code generation.
pub fn late(_module: &mut Module, _options: &Options) {}
