//! Reversible debugger and profiler reports for the Connex simulator.
