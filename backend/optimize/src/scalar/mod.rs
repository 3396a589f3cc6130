//! Passes over one function that need to know little of its loops.

mod cfg;
mod conditions;
mod constants;
mod dead_code;
mod dead_stores;
mod division;
mod localize;
mod narrow;
mod promote;
mod selects;
mod sink;
mod split;
mod tables;
mod threading;

pub(crate) use cfg::clear_unreachable;
pub use cfg::simplify_cfg;
pub(crate) use conditions::join_conditions;
pub(crate) use constants::propagate_constants;
pub(crate) use dead_code::must_stay;
pub use dead_code::remove_dead_code;
pub(crate) use dead_stores::remove_dead_stores;
pub(crate) use division::{expand_divisions, expand_multiplications};
pub(crate) use localize::localize;
pub(crate) use narrow::{drop_undemanded, sign_extend_loads};
pub use promote::promote_slots;
pub(crate) use promote::{as_loaded, promote_temporaries};
pub use selects::convert_branches;
pub(crate) use selects::form_selects;
pub(crate) use sink::sink_instructions;
pub(crate) use split::split_slots;
pub(crate) use tables::tabulate_switches;
pub(crate) use threading::thread_jumps;
