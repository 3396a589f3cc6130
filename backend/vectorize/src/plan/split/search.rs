//! Splits a loop that leaves early and also does work: one loop finds the exit, and another does the
//! work of the iterations before it. That is right if the work changes nothing that the exits look at.

use connex_ir::Value;
use rustc_hash::FxHashSet;

use super::{is_simple, slice};
use crate::Options;
use crate::algebra::{Atom, Domain, Guard};
use crate::hardware::Hardware;
use crate::nest::{Counters, Nest, Reference};
use crate::plan::Planner;
use crate::plan::dependence::unwritten;
use crate::plan::dependence::{apart, later};
use crate::plan::sample::Samples;
use crate::plan::search::check_harmless;

/// The fewest iterations that repay two launches.
const LEAST_TRIPS: i64 = 400;

pub struct SplitSearch {
    /// What must hold before the first iteration.
    pub guard: Guard,
    /// Stands for the number of iterations that are searched, in `reach`.
    pub length: Atom,
    /// Holds if the stores of that many iterations leave the exits alone.
    pub reach: Guard,
}

pub fn split_search(nest: &Nest, hardware: &Hardware, options: &Options) -> Option<SplitSearch> {
    let root = nest.root;
    if !nest.searches() || !is_simple(nest) {
        return None;
    }
    let exits = nest
        .exits(root)
        .map(|(from, _)| from)
        .filter(|&from| nest.count(root).exit != Some(from));
    let last = exits.map(|from| nest.flow.cfg.position(from)).max()?;
    let tested = slice(nest, None, |block| nest.flow.cfg.position(block) <= last);
    if nest.carried(root).any(|param| tested.contains(&param)) {
        return None;
    }
    check_harmless(nest, |inst| tested.contains(&inst)).ok()?;

    let (mut work, length) = (nest.clone(), Atom::Quotient(nest.quotients.len() as u32));
    work.quotients.push((nest.trips(root).clone(), 1.into()));
    let count = work.counts[root].as_mut()?;
    (count.trips, count.only_exit) = (length.into(), true);
    Planner::new(&work, hardware, options)
        .ok()?
        .on_array()
        .ok()?;

    let least = if options.always { 1 } else { LEAST_TRIPS };
    let long = Guard::at_least(nest.trips(root), least);
    let [early, reach] = independence(nest, &work, &tested);
    let guard = Guard::all(nest.assumptions.iter().cloned().chain([long, early]));
    let samples = Samples::new(&work);
    (samples.allow(&guard) && samples.allow(&reach)).then_some(SplitSearch {
        guard,
        length,
        reach,
    })
}

/// What must hold for the whole nest, and what for the iterations of `work`.
fn independence(nest: &Nest, work: &Nest, tested: &FxHashSet<Value>) -> [Guard; 2] {
    let (all, pinned) = (|| nest.references.iter().enumerate(), nest.early_reads());
    let (mut early, mut reach) = (vec![unwritten(nest, &pinned)], Vec::new());
    let is_tested =
        |it: &Reference| !it.writes && tested.contains(&it.inst) && !pinned.contains(&it.inst);
    for (one, store) in all().filter(|each| each.1.writes) {
        for (other, load) in all().filter(|each| is_tested(each.1) && !each.1.is_apart_from(store))
        {
            if one < other {
                let mut domain = Domain::default();
                let same = Counters::default().around(nest, nest.header(nest.root), &mut domain);
                early.push(apart(nest, [store, load], [&same; 2], &mut domain));
            }
            reach.push(later(work, nest.root, store, load));
        }
    }
    [early, reach].map(Guard::all)
}
