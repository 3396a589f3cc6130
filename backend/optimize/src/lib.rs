//! Machine-independent analyses and optimizations on the Connex IR.
