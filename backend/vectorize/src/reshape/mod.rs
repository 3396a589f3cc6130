//! Changes to whole functions that give their loops better plans.

mod fuse;
mod math;
mod promises;
mod scratch;
mod specialize;

pub use fuse::fuse_loops;
pub use math::import_math;
pub use promises::withdraw_promises;
pub use scratch::{Dissolved, dissolve_arrays};
pub use specialize::specialize;
