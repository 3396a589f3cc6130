//! The bounds that keep any description quick to load or to refuse.

/// The text of a description with all that it includes.
pub const MAX_BYTES: usize = 1 << 20;
/// Lists within lists, also after macros are expanded.
pub const MAX_NESTING: usize = 64;
/// Characters in a name.
pub const MAX_NAME: usize = 256;
/// Files in one description.
pub const MAX_FILES: usize = 64;
/// Words and lists that iterators and macros may produce.
pub const MAX_EXPANDED: usize = 2_000_000;
/// Variants of instructions, and likewise of every other kind of definition.
pub const MAX_DEFINITIONS: usize = 4096;
/// Cycles in any one timing figure.
pub const MAX_CYCLES: u32 = 10_000;
