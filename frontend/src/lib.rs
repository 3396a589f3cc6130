//! Preprocesses, parses and types C, and lowers it to the Connex IR.
