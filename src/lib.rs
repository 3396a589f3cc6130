//! The Connex toolchain as a library, and what its commands share.
//!
//! [`toolchain`] takes C, assembly and objects to an executable. [`options`], [`input`], [`output`]
//! and [`Failure`] give every command the same options, limits, messages and exit statuses.

mod failure;
pub mod input;
pub mod options;
pub mod output;
pub mod toolchain;

pub use failure::{Failure, run};
