//! Selects, allocates, schedules and emits instructions for a described machine.
