//! Changes to whole functions that give their loops better plans.

mod fuse;
mod math;
mod scratch;
mod specialize;

pub use fuse::fuse_loops;
pub use math::import_math;
pub use scratch::{Dissolved, dissolve_arrays};
pub use specialize::specialize;
