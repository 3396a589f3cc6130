//! The fast ways to run instructions.
//!
//! `lower` turns a decoded instruction's RTL into [`step::Step`]s. [`code`] keeps them, each with
//! the handler from `scalar` or [`kernels`] that performs it, and `interpret` runs them. [`jit`]
//! compiles the steps of hot regions to host code, and `fuse` their runs of array steps.
//!
//! No engine faults or sets a device going. A step that meets anything unusual *bails*, before its
//! instruction has changed any state, and the scheduler hands the instruction to the reference.

pub(crate) mod code;
mod fuse;
mod interpret;
pub(crate) mod jit;
pub(crate) mod kernels;
mod lower;
mod scalar;
pub(crate) mod step;

use code::{Code, Source};
use jit::Jit;

/// Why an engine returned.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Pause {
    /// The next instruction in issue order stopped at this op, and needs the reference.
    Bailed(usize),
    /// A thread has begun to wait for its transfers.
    Held,
    Horizon,
}

/// The engines, with what they need to decode and compile more.
pub(crate) struct Runner<'a> {
    pub code: &'a mut Code,
    pub jit: &'a mut Jit,
    pub source: Source<'a>,
}
