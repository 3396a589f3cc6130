//! The machine description language, its checker and the built-in machines.
