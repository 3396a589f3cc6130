//! Turns a loop of a function into a [`Nest`], unless it is plainly not worth a plan.

use connex_ir::{Block, Location, Loop};
use connex_optimize::analysis::{Flow, Shape};

use super::decide::Decider;
use crate::nest::Nest;
use crate::obstacle::{Obstacle, Result};

use crate::plan::Sizes;
use crate::prepare::{self, Outline, Site};

/// Nests are analyzed from this many levels above their innermost loops.
const TALLEST: u32 = 7;
/// No launch pays for a loop that runs fewer instructions than this.
const LEAST_WORK: usize = 250;
/// The trips in a profile from which a search without a bound is worth a launch wherever it stands.
const LONG_SEARCH: u32 = 256;

pub struct Prepared {
    pub preheader: Block,
    pub outline: Outline,
    /// If that had a loop unrolled, the nest with it left alone.
    pub rolled: Option<Outline>,
}

impl Decider<'_> {
    pub fn prepare(&self, id: Loop, expected: &[(Location, u32)]) -> Result<Prepared> {
        let Site {
            module,
            function,
            flow,
            ..
        } = *self.site;
        if is_taller(flow, id, TALLEST) {
            return Err(Obstacle::new(format!(
                "it holds loops more than {TALLEST} deep"
            )));
        }
        prepare::screen(module, function, flow, id)?;
        let (shape, hints) = Shape::new(function, flow, id)
            .zip(function[flow.loops[id].header].source_loop)
            .ok_or_else(|| Obstacle::new("a jump leads into it"))?;
        let brief = |trips: u32| {
            shape.is_innermost() && shape.size(function) * (trips as usize) < LEAST_WORK
        };
        if shape.simulated_trips(function, 32).is_some_and(brief) && !hints.parallel {
            return Err(Obstacle::new("the controller alone is faster"));
        }
        let mut outline = prepare::outline(self.site, id, shape.preheader);
        for block in outline.function.blocks.values_mut() {
            if let Some(source) = &mut block.source_loop {
                let found = expected.iter().find(|each| each.0 == source.location);
                source.trips = source.trips.or(found.map(|each| each.1));
            }
        }
        let rolled =
            prepare::prepare(&mut outline.function, self.context).map(|function| Outline {
                function,
                arguments: outline.arguments.clone(),
                speculates: false,
            });
        Ok(Prepared {
            preheader: shape.preheader,
            outline,
            rolled,
        })
    }

    pub fn analyze(&self, id: Loop, mut outline: Outline) -> Result<Nest> {
        let original = &self.site.flow.loops[id];
        prepare::isolate_edges(&mut outline.function);
        let mut nest = Nest::analyze(outline, original.parent.is_none(), self.site.module)?;
        // A worker for the threads has its loops judged anew, and so must keep what is expected of them.
        let sizes = Sizes::usual(&nest);
        for id in nest.loops() {
            let header = nest.header(id);
            if let Some(count) = &nest.counts[id]
                && count.trips.has_counters()
                && let Some(source) = &mut nest.function[header].source_loop
            {
                source.trips.get_or_insert(sizes.trips(id) as u32);
            }
        }
        let is_long = nest.hints(nest.root).trips >= Some(LONG_SEARCH);
        if nest.count(nest.root).exit.is_none()
            && !(nest.is_outermost || is_long || self.options.always)
        {
            return Err(Obstacle::new(
                "it has no bound and runs many times, so each run is likely to be short",
            )
            .remedy("give it a bound, or compile with a profile"));
        }
        if nest.marks.len() != self.site.function[original.header].params.len() {
            return Err(Obstacle::new("it never ends"));
        }
        Ok(nest)
    }
}

fn is_taller(flow: &Flow, id: Loop, levels: u32) -> bool {
    levels == 0
        || flow.loops[id]
            .children
            .iter()
            .any(|&child| is_taller(flow, child, levels - 1))
}

pub fn expected_trips(nest: &Nest) -> Vec<(Location, u32)> {
    let sources = nest.loops().map(|id| nest.hints(id));
    sources
        .filter_map(|source| Some((source.location, source.trips?)))
        .collect()
}
