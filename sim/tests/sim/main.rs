//! The simulator as a library.

mod engines;
mod random;
mod support;
