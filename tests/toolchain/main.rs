//! Tests of the whole toolchain, through its commands and its library.

mod assembler;
mod c;
mod commands;
mod debugger;
mod designs;
mod docs;
mod driver;
mod floats;
mod kernels;
mod library;
mod loops;
mod masks;
mod names;
mod offload;
mod profiler;
mod profiles;
mod screen;
mod simulator;
mod support;
