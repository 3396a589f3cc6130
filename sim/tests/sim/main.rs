//! The simulator as a library.

mod ahead;
mod engines;
mod invented;
mod random;
mod replay;
mod support;
mod timing;
mod watch;
