//! Passes over loops. Each takes a function in canonical form with its analyses, as [`canonicalize`]
//! gives them; they stay valid until a pass adds or redirects an edge.

mod affine;
mod carry;
mod count;
mod delete;
mod form;
mod hoist;
mod promote;
mod recode;
mod rotate;
mod states;
mod strength;
mod unroll;

pub(crate) use carry::reuse_across_iterations;
pub(crate) use delete::delete_loops;
pub use form::canonicalize;
pub(crate) use hoist::hoist_invariants;
pub use hoist::is_speculable;
pub(crate) use promote::promote_places;
pub(crate) use recode::carry_keys;
pub(crate) use rotate::rotate_loops;
pub(crate) use states::thread_state_machines;
pub(crate) use strength::reduce_strength;
pub use unroll::unroll_fully;
pub(crate) use unroll::{unroll_counted_loops, unroll_short_loops};
