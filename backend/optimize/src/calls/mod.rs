//! Passes that look across functions.

mod arguments;
mod graph;
mod inliner;
mod library;
mod marks;
mod tail;
mod unused;

pub(crate) use arguments::propagate_arguments;
pub(crate) use graph::{CallGraph, named_outside_code};
pub(crate) use inliner::{Callee, inline_calls, inline_recursion};
pub(crate) use library::{expand_library_calls, standard_purity};
pub(crate) use marks::{Marker, Marks};
pub(crate) use tail::{loop_tail_recursion, mark_tail_calls};
pub(crate) use unused::remove_inline_only;
pub use unused::remove_unused;
