//! The fast ways to run instructions.
//!
//! [`lower`] turns a decoded instruction's RTL into [`step::Step`]s. [`code`] keeps them, each with
//! the handler from [`scalar`] or [`kernels`] that performs it, and [`interpret`] runs them in
//! issue order.
//!
//! No engine faults or reaches a device. A step that meets anything unusual *bails*, before its
//! instruction has changed any state, and the scheduler hands the instruction to the reference.

pub(crate) mod code;
pub(crate) mod interpret;
pub(crate) mod kernels;
mod lower;
mod scalar;
pub(crate) mod step;
