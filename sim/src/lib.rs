//! Cycle-level simulator of a described machine.
