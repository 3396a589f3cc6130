//! Instruction selection: from IR to machine code over virtual registers.
//!
//! [`import`] puts a function into one e-graph, where [`rules`] give each value its equal forms;
//! [`choices`] matches tiles against them, [`cover`] picks among those, and [`elaborate`] writes the
//! picks out in the program's order.

mod booleans;
mod calls;
mod choices;
mod cover;
mod elaborate;
mod graph;
mod import;
mod inline;
pub mod probe;
pub mod rules;
mod store;

pub use calls::Assignment;

use crate::code::Code;
use crate::frame::Frame;
use crate::{Error, Job};
use cover::Cover;
use graph::Graph;

pub fn select(job: &Job, frame: &Frame) -> Result<Code, Error> {
    let (graph, imported) = job.timed("rewrite", || {
        let mut graph = Graph::new(job.rules, job.optimizing(), 2 * job.function.values.len());
        import::import(job, &mut graph, frame).map(|imported| (graph.finish(), imported))
    })?;
    let cover = job.timed("cover", || {
        Cover::new(job.target, &graph, &imported.demands, job.optimizing())
    });
    job.timed("elaborate", || {
        elaborate::elaborate(job, frame, &graph, &cover, &imported)
    })
    .map_err(|failure| match failure {
        elaborate::Failure::Error(error) => error,
        elaborate::Failure::Uncovered(class, location) => {
            let node = cover.obstacle(class);
            Error::uncovered(location, &node.kind.name(), node.mode)
        }
    })
}
