//! The SSA intermediate representation of the Connex compiler.
