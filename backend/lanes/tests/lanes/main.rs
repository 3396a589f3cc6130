//! Widened programs are compared with their lane programs, run by the interpreter one cell at a time.
//! `CASES=n` multiplies the number of random cases.

mod arithmetic;
mod control;
mod generate;
mod harness;
mod programs;
