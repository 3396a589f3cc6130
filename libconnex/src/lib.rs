//! Headers, start-up code and the C library, embedded as source.
