//! Reduces the IR to what code generation takes.
//!
//! Afterwards every value is an `I32` or a `Vector`, except that an `I64` call result or function
//! parameter is read by a `Low` and a `High` right after it, and an `I64` argument or result is a
//! `Pair` right before its use. Optional operations that the target lacks are gone, and so are
//! `CopyBytes`, `FillBytes`, `CallerMask` and masked calls. A `Switch` is dense, on an `I32`, with
//! sorted cases that start at 0.

mod bytes;
mod floats;
mod masks;
mod operations;
mod runtime;
mod selects;
mod switches;
mod words;

pub(crate) use bytes::{lower_block_moves, repeated_byte};
pub(crate) use floats::lower_floats;
pub(crate) use masks::{MaskUse, lower_masked_calls, resolve_caller_mask};
pub(crate) use operations::lower_operations;
pub(crate) use runtime::Runtime;
pub(crate) use selects::lower_selects;
pub(crate) use switches::lower_switches;
pub(crate) use words::split_words;
