//! What the caller decides.

use connex_ir::{Coherence, Module};

#[derive(Clone)]
pub struct Options<'a> {
    pub optimizer: connex_optimize::Options<'a>,
    /// Whether loops may run on the array.
    pub array: bool,
    /// Whether loops may use idle threads.
    pub threads: bool,
    /// Whether a loop goes to the array even where the cost model says that it loses.
    pub always: bool,
    /// Whether sums of floats may be reordered.
    pub fast_math: bool,
    /// The lines that a program takes for itself by naming `localMemory`.
    pub local_lines: u32,
    /// Stands for the hint of every condition, unless it is [`Coherence::Unknown`].
    pub coherence: Coherence,
}

/// Finds the library module that defines a symbol, as the frontend leaves it.
pub type Library<'a> = &'a (dyn Fn(&str) -> Option<Module> + Sync);
