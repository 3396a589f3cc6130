//! The integer mathematics of nests: polynomials, the sets that they bound, and conditions on them.

mod domain;
mod guard;
mod poly;

pub use domain::Domain;
pub use guard::Guard;
pub use poly::{Atom, Poly};
