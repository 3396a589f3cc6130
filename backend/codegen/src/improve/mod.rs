//! Passes over machine code in SSA form, between selection and allocation.

mod dead;
mod selects;
mod states;

pub use dead::remove_dead;
pub use selects::{fuse_selects, relax_masks};
pub use states::keep_states;
