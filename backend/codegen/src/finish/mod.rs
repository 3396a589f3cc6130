//! Passes over allocated code, which leave nothing but the machine's instructions.

mod check;
mod layout;
mod regions;
mod stack;
mod waits;
mod wrap;

pub use layout::{Item, lay_out};
pub use regions::open_regions;
pub use stack::Stack;
pub use waits::{SHIFT_WAIT, insert_waits};
