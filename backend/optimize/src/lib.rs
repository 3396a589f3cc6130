//! Machine-independent analyses and optimizations on the Connex IR.
//!
//! [`early`] takes a module from the frontend to the form that the vectorizer reads, and [`late`]
//! takes it on to the form that code generation reads. Start in `pipeline.rs`, which lists the
//! passes of both. [`analysis`], [`edit`], [`scalar`], [`loops`] and [`clean_up`] are also tools for
//! the vectorizer. A pass returns whether it changed anything.

mod algebra;
pub mod analysis;
mod calls;
mod combine;
mod context;
pub mod edit;
mod legalize;
pub mod loops;
mod options;
mod pipeline;
pub mod scalar;

pub use calls::remove_unused;
pub use context::Context;
pub use options::{Level, Observer, Options, Target};
pub use pipeline::{clean_up, early, late};
