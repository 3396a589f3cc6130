//! Tests of the whole toolchain, through its commands and its library.

mod assembler;
mod c;
mod docs;
mod driver;
mod floats;
mod kernels;
mod library;
mod support;
