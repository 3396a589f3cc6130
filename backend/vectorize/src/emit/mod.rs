//! Writes a plan as code: a *worker*, which each thread runs over its share of the tiles, and a
//! *launcher* in front of the original loop.
//!
//! The worker is a lane program, made by copying the nest once for each jammed row and phase, with
//! its memory accesses turned into accesses to lines. The launcher tests the plan's guard, runs the
//! workers, and enters the original loop with its variables as they are after the work was done, so
//! that the loop ends by itself. If the guard fails, it enters with them unchanged.

mod code;
mod copy;
mod job;
mod launch;
mod lines;
mod masks;
mod resident;
mod scan;
mod search;
mod tables;
mod terms;
mod tiled;
mod totals;
mod walk;
mod worker;

use connex_ir::{Builder, Loop, Value};
pub use job::{LAUNCHERS, Runtime, scalar_routine};
pub use launch::{CountedLoop, Launch, distribute, launch, split_search, stretch};
use rustc_hash::FxHashMap;
pub use worker::worker;

use crate::hardware::Hardware;
use crate::nest::Nest;
use crate::plan::{Piece, Plan};

/// Everything that is settled before code is written.
#[derive(Clone, Copy)]
pub struct Order<'a> {
    pub nest: &'a Nest,
    pub plan: &'a Plan,
    pub hardware: &'a Hardware,
    pub runtime: &'a Runtime,
}

/// The part of a loop that is in local memory.
#[derive(Clone, Copy)]
struct Span {
    /// Its first iteration.
    start: Value,
    /// Its iterations, or its blocks if it spans the cells.
    count: Value,
}

struct Emitter<'a, 'f> {
    b: Builder<'f>,
    nest: &'a Nest,
    plan: &'a Plan,
    hardware: &'a Hardware,
    runtime: &'a Runtime,
    /// The nest's invariants that have been computed for good, and its quotients.
    known: FxHashMap<crate::algebra::Atom, Value>,
    /// Whether the nest is being copied as it stands, for the controller.
    verbatim: bool,
    /// For a value of the nest, a row and a phase: the variable that holds it.
    variables: FxHashMap<(Value, i64, i64), Value>,
    spans: FxHashMap<Loop, Span>,
    /// Where each running loop is within its span.
    positions: FxHashMap<Loop, Value>,
    /// The iteration of each running loop; the first of them, for a block or jammed rows.
    iterations: FxHashMap<Loop, Value>,
    /// The rows that are running together.
    rows: i64,
    /// The lanes of the current blocks that have iterations, unless all have.
    real: Option<Span>,
    /// How many of their lanes go back to memory, unless all do.
    valid: Option<Value>,
    /// The number of the running tile.
    tile: Value,
    /// In a wavefront, the variables that [`Self::ring_place`] reads.
    ring_places: Vec<Value>,
    /// For a written piece and a row: the variables with its value and its mark.
    held: FxHashMap<(Piece, i64), (Value, Value)>,
    /// The first line of the worker's own space, and of the tables.
    space: Value,
    shared: Value,
    /// The number of this worker among those of the job.
    index: Value,
    /// The job, and the variable that counts the times that its workers have met.
    meeting: Option<(job::Job, Value)>,
    placements: Vec<resident::Placement>,
    /// Where this worker's share of a divided loop starts and ends, as fractions.
    fractions: [Value; 2],
    /// Whether a sweep is at a block that may be a sheet's first or last.
    at_edge: bool,
}

impl<'a, 'f> Emitter<'a, 'f> {
    fn new(order: Order<'a>, mut b: Builder<'f>) -> Emitter<'a, 'f> {
        b.location = order.nest.location(order.nest.root);
        let zero = b.int(0);
        Emitter {
            b,
            nest: order.nest,
            plan: order.plan,
            hardware: order.hardware,
            runtime: order.runtime,
            known: FxHashMap::default(),
            verbatim: false,
            variables: FxHashMap::default(),
            spans: FxHashMap::default(),
            positions: FxHashMap::default(),
            iterations: FxHashMap::default(),
            rows: 1,
            real: None,
            valid: None,
            tile: zero,
            ring_places: Vec::new(),
            held: FxHashMap::default(),
            space: zero,
            shared: zero,
            index: zero,
            meeting: None,
            placements: Vec::new(),
            fractions: [zero; 2],
            at_edge: false,
        }
    }
}
