//! The optimizer against the IR's verifier and interpreter.

mod cases;
mod generate;
mod operations;
mod programs;
mod ranges;
mod run;
