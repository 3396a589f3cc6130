//! Splits an innermost loop that cannot go to the array whole, so that part of it can.
//!
//! A *statement* is a store or a carried variable, with all that it is computed from. Statements on
//! a cycle of dependences stay together; the strongly connected components then run one after
//! another, each as a loop of its own, and neighbours of one kind share a loop.

use connex_ir::{Block, Op, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Sizes;
use super::dependence::{apart, later};
use super::sample::Samples;
use crate::algebra::{Domain, Guard};
use crate::hardware::Hardware;
use crate::nest::{Counters, MOST_TRIPS, Nest, Reference};

const MOST_STATEMENTS: usize = 24;
/// The scalar cycles that must leave the controller to pay for a launch and for a second loop.
const LEAST_GAIN: f64 = 6000.0;
/// What an iteration's own counting and loading again cost.
const OVERHEAD: f64 = 8.0;

pub struct Distribution {
    /// In order, each loop's stores and carried variables, and whether they form a recurrence.
    pub parts: Vec<(Vec<Value>, bool)>,
    pub guard: Guard,
}

struct Statement<'a> {
    value: Value,
    slice: FxHashSet<Value>,
    references: Vec<&'a Reference>,
}

/// All that goes into `value`, and into the conditions at the end of the blocks that `decides` accepts.
pub fn slice(
    nest: &Nest,
    value: Option<Value>,
    decides: impl Fn(Block) -> bool,
) -> FxHashSet<Value> {
    let uses: Vec<_> = nest
        .uses()
        .filter(|&(block, ..)| nest.contains(nest.root, block))
        .collect();
    let conditions = uses.iter().filter(|&&(block, user, _)| {
        user.is_none() && nest.count(nest.root).exit != Some(block) && decides(block)
    });
    let (mut slice, mut pending): (_, Vec<Value>) = (
        FxHashSet::default(),
        conditions.map(|used| used.2).chain(value).collect(),
    );
    while let Some(next) = pending.pop() {
        if slice.insert(next) {
            pending.extend(
                uses.iter()
                    .filter(|used| used.1 == Some(next))
                    .map(|used| used.2),
            );
        }
    }
    slice
}

/// Whether the nest is one loop, with no effects but its stores.
pub fn is_simple(nest: &Nest) -> bool {
    let is_plain = |(_, inst): (_, Value)| {
        !nest.function[inst].op.has_effects() || matches!(nest.function[inst].op, Op::Store(_))
    };
    nest.flow.loops.all.len() == 1 && nest.instructions(nest.root).all(is_plain)
}

fn statement(nest: &Nest, value: Value) -> Statement<'_> {
    let slice = slice(nest, Some(value), |_| true);
    let references = nest
        .references
        .iter()
        .filter(|reference| slice.contains(&reference.inst))
        .collect();
    Statement {
        value,
        slice,
        references,
    }
}

pub fn distribute(nest: &Nest, hardware: &Hardware, always: bool) -> Option<Distribution> {
    let stores = nest
        .references
        .iter()
        .filter(|reference| reference.writes)
        .map(|store| store.inst);
    let values: Vec<Value> = stores.chain(nest.carried(nest.root)).collect();
    if !is_simple(nest) || nest.searches() || !(2..=MOST_STATEMENTS).contains(&values.len()) {
        return None;
    }
    // No split gains more than if every iteration left the controller.
    let most = Sizes::usual(nest).trips(nest.root);
    if !always
        && !Sizes::is_unknown(nest, nest.root)
        && (most < 128.0 || super::scalar_cycles(nest, hardware) < LEAST_GAIN)
    {
        return None;
    }
    let statements: Vec<Statement> = values
        .into_iter()
        .map(|value| statement(nest, value))
        .collect();
    let mut guards = Vec::new();
    let (precedes, recurs) = dependences(nest, &statements, &mut guards)?;
    let mut waiting: Vec<usize> = (0..statements.len()).collect();
    let mut parts: Vec<(Vec<usize>, bool)> = Vec::new();
    while !waiting.is_empty() {
        let component = |first: usize| -> Vec<usize> {
            waiting
                .iter()
                .copied()
                .filter(|&other| precedes[first][other] && precedes[other][first])
                .collect()
        };
        let is_serial = |component: &[usize]| {
            component
                .iter()
                .any(|&one| component.iter().any(|&other| recurs[one][other]))
        };
        let ready = waiting.iter().filter(|&&first| {
            waiting
                .iter()
                .all(|&other| !precedes[other][first] || precedes[first][other])
        });
        let joins = |component: &Vec<usize>| {
            parts.last().is_some_and(|(members, serial)| {
                is_serial(component) == *serial
                    && (*serial
                        || members
                            .iter()
                            .all(|&one| component.iter().all(|&other| !recurs[one][other])))
            })
        };
        let next = ready
            .map(|&first| component(first))
            .min_by_key(|component| !joins(component))?;
        let (serial, joined) = (is_serial(&next), joins(&next));
        waiting.retain(|member| !next.contains(member));
        match parts.last_mut().filter(|_| joined) {
            Some(part) => part.0.extend(next),
            None => parts.push((next, serial)),
        }
    }
    let stays = |value: &Value| {
        parts
            .iter()
            .filter(|part| part.1)
            .flat_map(|part| &part.0)
            .any(|&member| statements[member].slice.contains(value))
    };
    let leaving = nest
        .instructions(nest.root)
        .map(|(_, inst)| inst)
        .filter(|&inst| nest.live[inst] && !stays(&inst));
    let gain = leaving
        .map(|inst| super::cost::scalar_cost(&nest.function, inst))
        .map(|(slots, waits)| 2.0 * slots + waits)
        .sum::<f64>()
        - OVERHEAD;
    let least = if always {
        1
    } else {
        ((LEAST_GAIN / gain) as i64).max(128)
    };
    let guard = Guard::all(
        nest.assumptions
            .iter()
            .cloned()
            .chain([Guard::between(nest.trips(nest.root), least, MOST_TRIPS)])
            .chain(guards),
    );
    let parts: Vec<_> = parts
        .into_iter()
        .map(|(members, serial)| {
            (
                members
                    .into_iter()
                    .map(|member| statements[member].value)
                    .collect(),
                serial,
            )
        })
        .collect();
    (parts.len() > 1 && gain > 0.0 && guard != Guard::FALSE)
        .then_some(Distribution { parts, guard })
}

type Relation = Vec<Vec<bool>>;

/// Which statements must come before which, directly or not; and which hand a value straight to a later iteration of which.
fn dependences(
    nest: &Nest,
    statements: &[Statement],
    guards: &mut Vec<Guard>,
) -> Option<(Relation, Relation)> {
    let (samples, count) = (Samples::new(nest), statements.len());
    let (mut precedes, mut recurs) = (
        vec![vec![false; count]; count],
        vec![vec![false; count]; count],
    );
    let mut rules_out = |guard: Guard| samples.allow(&guard).then(|| guards.push(guard)).is_some();
    let mut tested = FxHashMap::default();
    let order = |reference: &Reference| {
        nest.references
            .iter()
            .position(|other| other.inst == reference.inst)
    };
    for (one, other) in (0..count).flat_map(|one| (0..count).map(move |other| (one, other))) {
        let (first, second) = (&statements[one], &statements[other]);
        precedes[one][other] |= one == other;
        if nest.function[first.value].op == Op::Param && second.slice.contains(&first.value) {
            (precedes[one][other], precedes[other][one]) = (true, true);
            recurs[one][other] |=
                one != other || nest.reduction_of(nest.root, first.value).is_none();
        }
        let pairs = first
            .references
            .iter()
            .flat_map(|&a| second.references.iter().map(move |&b| (a, b)));
        for (a, b) in pairs.filter(|(a, b)| (a.writes || b.writes) && !a.is_apart_from(b)) {
            let test = || {
                let mut domain = Domain::default();
                let same = Counters::default().around(nest, nest.header(nest.root), &mut domain);
                let carried = !rules_out(later(nest, nest.root, a, b));
                let ordered = carried
                    || order(a) < order(b)
                        && !rules_out(apart(nest, [a, b], [&same; 2], &mut domain));
                let is_early = nest.invariant[a.inst] || nest.invariant[b.inst];
                (!is_early
                    || rules_out(apart(
                        nest,
                        [a, b],
                        [&Counters::default(); 2],
                        &mut Domain::default(),
                    )))
                .then_some((carried, ordered))
            };
            let (carried, ordered) = (*tested.entry((a.inst, b.inst)).or_insert_with(test))?;
            precedes[one][other] |= ordered;
            recurs[one][other] |= carried && a.writes || !a.is_affine();
        }
    }
    for (through, one, other) in (0..count * count * count)
        .map(|each| (each / count / count, each / count % count, each % count))
    {
        precedes[one][other] |= precedes[one][through] && precedes[through][other];
    }
    Some((precedes, recurs))
}
