//! The optimizer against the IR's verifier and interpreter.

mod generate;
mod programs;
mod ranges;
mod run;
