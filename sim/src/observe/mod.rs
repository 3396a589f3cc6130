//! Measuring a run and stopping it. Nothing here changes what a program does, or in which cycle.

pub(crate) mod profile;
pub(crate) mod profiler;
pub(crate) mod timeline;
pub(crate) mod watch;
