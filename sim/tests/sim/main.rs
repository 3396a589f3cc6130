//! The simulator as a library.

mod engines;
mod random;
mod replay;
mod support;
mod timing;
mod watch;
