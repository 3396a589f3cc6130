//! The optimizer against the IR's verifier and interpreter.

mod cases;
mod generate;
mod programs;
mod random;
mod ranges;
mod run;
