//! Offloads loop nests to the array and the idle threads.
