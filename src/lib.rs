//! What the commands share: the compiler driver, options and output files.
