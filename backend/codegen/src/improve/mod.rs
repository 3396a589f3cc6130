//! Passes over machine code in SSA form, between selection and allocation.

mod dead;
mod hoist;
mod schedule;
mod selects;
mod sink;
mod states;

pub use dead::remove_dead;
pub use hoist::hoist_invariants;
pub use schedule::{delay_updates, overlap_shifts};
pub use selects::{fuse_selects, relax_masks};
pub use sink::sink_into_branches;
pub use states::keep_states;
