//! What a machine holds: its threads, main memory and local memory.
//!
//! The engines reach all three through the host addresses in a thread's [`Reach`](thread::Reach).
//! `permit` says where they may do so without a check by the reference.

pub(crate) mod lines;
pub(crate) mod local;
pub(crate) mod location;
pub(crate) mod memory;
pub(crate) mod permit;
pub(crate) mod thread;

use std::ops::Range;

/// Whether two ranges of addresses or lines have any in common.
pub(crate) fn overlap<T: Ord + Copy>(a: &Range<T>, b: &Range<T>) -> bool {
    a.start.max(b.start) < a.end.min(b.end)
}
