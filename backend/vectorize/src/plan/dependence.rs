//! The questions that every kind of plan asks about two references. Each answer is a [`Guard`].

use std::collections::BTreeSet;

use connex_ir::{Block, Loop, Value};
use rustc_hash::FxHashSet;

use crate::algebra::{Domain, Guard, Poly};
use crate::nest::{Counters, Nest, Reference, Test};

/// Whether two addresses start from different pointers, which are not worth testing for interleaving.
pub fn is_between_objects(one: &Poly, other: &Poly, nest: &Nest) -> bool {
    let bases = |address: &Poly| {
        let alone = address.terms().filter(|&(atoms, factor)| {
            atoms.len() == 1 && factor == 1 && nest.is_invariant(atoms[0])
        });
        alone.map(|(atoms, _)| atoms[0]).collect::<Vec<_>>()
    };
    let (ours, theirs) = (bases(one), bases(other));
    ours.iter().any(|base| !theirs.contains(base)) && theirs.iter().any(|base| !ours.contains(base))
}

/// Holds if the two never overlap, each in any iteration that agrees with its counters.
pub fn apart(
    nest: &Nest,
    [one, other]: [&Reference; 2],
    fixed: [&Counters; 2],
    domain: &mut Domain,
) -> Guard {
    let (Some(first), Some(second)) = (
        one.anywhere(nest, fixed[0], domain),
        other.anywhere(nest, fixed[1], domain),
    ) else {
        return Guard::FALSE;
    };
    match is_between_objects(&one.address, &other.address, nest) {
        true => domain.separated(&(first - second), one.bytes(), other.bytes()),
        false => domain.disjoint(&(first - second), one.bytes(), other.bytes()),
    }
}

/// Holds if, in one run of a loop, `second` never overlaps what `first` accessed in an earlier iteration.
pub fn later(nest: &Nest, id: Loop, first: &Reference, second: &Reference) -> Guard {
    let mut domain = Domain::default();
    let outer = Counters::entering(nest, id, &mut domain);
    let trips = outer.apply(nest.trips(id));
    let earlier = domain.unknown(trips.clone() - 1);
    let later = domain.unknown(trips - &earlier - 1) + &earlier + 1;
    let [earlier, later] = [earlier, later]
        .map(|counter| Counters(outer.0.clone().into_iter().chain([(id, counter)]).collect()));
    apart(nest, [first, second], [&earlier, &later], &mut domain)
}

/// Holds if neither overlaps what the other accesses in another iteration of a loop.
pub fn uncarried(nest: &Nest, id: Loop, one: &Reference, other: &Reference) -> Guard {
    Guard::all([later(nest, id, one, other), later(nest, id, other, one)])
}

/// Holds if the nest writes nothing that is read again: by its rereads or, after a veto, by the whole loop.
pub fn rereadable(nest: &Nest) -> Guard {
    let again = nest
        .references
        .iter()
        .filter(|it| nest.veto.is_some() && !it.writes);
    unchanged(nest, nest.rereads.iter().chain(again))
}

/// Holds if no store changes what the loads among these values read.
pub fn unwritten(nest: &Nest, values: &BTreeSet<Value>) -> Guard {
    let references = nest.references.iter();
    unchanged(nest, references.filter(|it| values.contains(&it.inst)))
}

fn unchanged<'a>(nest: &Nest, loads: impl Iterator<Item = &'a Reference>) -> Guard {
    let (anywhere, mut guards) = (Counters::default(), Vec::new());
    for load in loads {
        for store in nest.stores().filter(|store| !store.is_apart_from(load)) {
            let domain = &mut Domain::default();
            guards.push(apart(nest, [store, load], [&anywhere; 2], domain));
        }
    }
    Guard::all(guards)
}

/// Holds if no loop touches an address for which it has been given a variable.
pub fn exclusion(nest: &Nest) -> Guard {
    let mut guards = Vec::new();
    for (id, store) in &nest.promoted {
        let rivals = nest
            .promoted
            .iter()
            .filter(|(other, rival)| rival.inst != store.inst && nest.encloses(*id, *other))
            .map(|each| &each.1);
        // With the stores gone, a load in the loop may have been replaced by what an earlier access saw.
        let order = |block| nest.flow.cfg.position(block);
        let address = |it: &Reference| nest.function[it.inst].args[0];
        let stands_in = |it: &Reference| {
            order(it.block) < order(nest.header(*id)) && address(it) != address(store)
        };
        let is_near = |it: &&Reference| nest.contains(*id, it.block) || stands_in(it);
        let near = nest.references.iter().filter(is_near);
        for other in near.chain(rivals).filter(|it| !it.is_apart_from(store)) {
            let mut domain = Domain::default();
            let outer = Counters::entering(nest, *id, &mut domain);
            guards.push(apart(nest, [store, other], [&outer; 2], &mut domain));
        }
    }
    Guard::all(guards)
}

/// The blocks that an iteration of `scope` can come to before any of these accesses, and whether it can end without one.
pub fn before(nest: &Nest, scope: Loop, accesses: &[&Reference]) -> (FxHashSet<Block>, bool) {
    let repeats = |id: &Loop| {
        let count = nest.counts[*id].as_ref().filter(|_| *id != scope);
        count.is_some_and(|count| {
            count.sure && count.test == Test::Top && !count.trips.has_counters()
        })
    };
    let (mut seen, mut pending, mut ends) = (FxHashSet::default(), vec![nest.header(scope)], false);
    while let Some(block) = pending.pop() {
        if !nest.contains(scope, block)
            || !seen.insert(block)
            || accesses.iter().any(|access| access.block == block)
        {
            continue;
        }
        ends |= block == nest.latch(scope);
        let successors = nest.function[block]
            .terminator
            .edges()
            .iter()
            .map(|edge| edge.to);
        match nest.flow.loops.of(block).filter(repeats) {
            Some(id) if block == nest.latch(id) => pending.extend(nest.exits(id).map(|(_, to)| to)),
            Some(id) => pending.extend(successors.filter(|&to| nest.contains(id, to))),
            None => pending.extend(successors),
        }
    }
    (seen, ends)
}
