//! Distributes a loop, so that what is not part of a recurrence can go to the array.
//!
//! A *statement* is a store or a carried variable, with all that it is computed from. Statements on
//! a cycle of dependences stay together; the strongly connected components then run one after
//! another, each as a loop of its own, and neighbours of one kind share a loop.

use connex_ir::{Op, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{is_simple, slice};
use crate::algebra::{Domain, Guard};
use crate::hardware::Hardware;
use crate::nest::{Counters, MOST_TRIPS, Nest, Reference};
use crate::plan::Sizes;
use crate::plan::cost::{scalar_cost, scalar_cycles};
use crate::plan::dependence::{apart, later};
use crate::plan::sample::Samples;

const MOST_STATEMENTS: usize = 24;
const LEAST_TRIPS: i64 = 128;
/// The scalar cycles that must leave the controller to pay for a launch and for a second loop.
const LEAST_GAIN: f64 = 6000.0;
/// What an iteration's own counting and loading again cost.
const OVERHEAD: f64 = 8.0;

pub struct Distribution {
    /// In order, each loop's stores and carried variables.
    pub parts: Vec<Vec<Value>>,
    pub guard: Guard,
}

struct Statement<'a> {
    value: Value,
    slice: FxHashSet<Value>,
    references: Vec<&'a Reference>,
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
    let stores = nest.stores().map(|store| store.inst);
    let values: Vec<Value> = stores.chain(nest.carried(nest.root)).collect();
    if !is_simple(nest) || nest.searches() || !(2..=MOST_STATEMENTS).contains(&values.len()) {
        return None;
    }
    // No split gains more than if every iteration left the controller.
    let is_short = Sizes::usual(nest).trips(nest.root) < LEAST_TRIPS as f64
        || scalar_cycles(nest, hardware) < LEAST_GAIN;
    if is_short && !always && !Sizes::is_unknown(nest, nest.root) {
        return None;
    }
    let statements: Vec<Statement> = values
        .into_iter()
        .map(|value| statement(nest, value))
        .collect();
    let mut guards = Vec::new();
    let parts = Dependences::new(nest, &statements, &mut guards)?.parts();
    let gain = gain(nest, &statements, &parts);
    let least = if always {
        1
    } else {
        ((LEAST_GAIN / gain) as i64).max(LEAST_TRIPS)
    };
    let is_long = Guard::between(nest.trips(nest.root), least, MOST_TRIPS);
    let guard = Guard::all(
        nest.assumptions
            .iter()
            .cloned()
            .chain([is_long])
            .chain(guards),
    );
    let values = |part: &Part| {
        part.members
            .iter()
            .map(|&member| statements[member].value)
            .collect()
    };
    let parts: Vec<_> = parts.iter().map(values).collect();
    (parts.len() > 1 && gain > 0.0 && guard != Guard::FALSE)
        .then_some(Distribution { parts, guard })
}

/// The cycles of each iteration that leave the controller.
fn gain(nest: &Nest, statements: &[Statement], parts: &[Part]) -> f64 {
    let serial = || {
        parts
            .iter()
            .filter(|part| part.is_serial)
            .flat_map(|part| &part.members)
    };
    let stays = |inst| serial().any(|&member| statements[member].slice.contains(&inst));
    let insts = nest.instructions(nest.root).map(|(_, inst)| inst);
    let leaving = insts.filter(|&inst| nest.live[inst] && !stays(inst));
    let costs = leaving.map(|inst| scalar_cost(&nest.function, inst));
    costs.map(|(slots, waits)| 2.0 * slots + waits).sum::<f64>() - OVERHEAD
}

/// The statements of one loop, by their places.
struct Part {
    members: Vec<usize>,
    /// Whether they form a recurrence.
    is_serial: bool,
}

/// Between statements, by their places.
struct Dependences {
    /// Whether one must come before the other, directly or not.
    precedes: Vec<Vec<bool>>,
    /// Whether one hands a value straight to a later iteration of the other.
    recurs: Vec<Vec<bool>>,
}

impl Dependences {
    /// Adds the guards that rule other dependences out.
    fn new(nest: &Nest, statements: &[Statement], guards: &mut Vec<Guard>) -> Option<Dependences> {
        let (samples, count) = (Samples::new(nest), statements.len());
        let mut precedes = vec![vec![false; count]; count];
        let mut recurs = precedes.clone();
        let mut rules_out =
            |guard: Guard| samples.allow(&guard).then(|| guards.push(guard)).is_some();
        let mut tested = FxHashMap::default();
        for (one, other) in (0..count).flat_map(|one| (0..count).map(move |other| (one, other))) {
            let (first, second) = (&statements[one], &statements[other]);
            precedes[one][other] |= one == other;
            if nest.function[first.value].op == Op::Param && second.slice.contains(&first.value) {
                (precedes[one][other], precedes[other][one]) = (true, true);
                recurs[one][other] |= one != other || !nest.is_reduction(nest.root, first.value);
            }
            let pairs = first
                .references
                .iter()
                .flat_map(|&a| second.references.iter().map(move |&b| (a, b)));
            for (a, b) in pairs.filter(|(a, b)| (a.writes || b.writes) && !a.is_apart_from(b)) {
                let test = || dependence(nest, a, b, &mut rules_out);
                let (carried, ordered) = (*tested.entry((a.inst, b.inst)).or_insert_with(test))?;
                precedes[one][other] |= ordered;
                recurs[one][other] |= carried && a.writes || !a.is_affine();
            }
        }
        for through in 0..count {
            for one in 0..count {
                for other in 0..count {
                    precedes[one][other] |= precedes[one][through] && precedes[through][other];
                }
            }
        }
        Some(Dependences { precedes, recurs })
    }

    fn recur(&self, from: &[usize], to: &[usize]) -> bool {
        from.iter()
            .any(|&one| to.iter().any(|&other| self.recurs[one][other]))
    }

    /// The components in an order that keeps the dependences, and joins as many as it can.
    fn parts(&self) -> Vec<Part> {
        let precedes = &self.precedes;
        let mut waiting: Vec<usize> = (0..precedes.len()).collect();
        let mut parts: Vec<Part> = Vec::new();
        loop {
            let is_ready = |&&first: &&usize| {
                waiting
                    .iter()
                    .all(|&other| !precedes[other][first] || precedes[first][other])
            };
            let component = |&first: &usize| {
                let on_cycle = |&other: &usize| precedes[first][other] && precedes[other][first];
                let members: Vec<usize> = waiting.iter().copied().filter(on_cycle).collect();
                Part {
                    is_serial: self.recur(&members, &members),
                    members,
                }
            };
            let joins = |next: &Part| {
                parts.last().is_some_and(|last| {
                    last.is_serial == next.is_serial
                        && (last.is_serial || !self.recur(&last.members, &next.members))
                })
            };
            let ready = waiting.iter().filter(is_ready).map(component);
            let Some(next) = ready.min_by_key(|part| !joins(part)) else {
                return parts;
            };
            let joins = joins(&next);
            waiting.retain(|member| !next.members.contains(member));
            match parts.last_mut() {
                Some(last) if joins => last.members.extend(next.members),
                _ => parts.push(next),
            }
        }
    }
}

/// Whether `b` may meet what `a` did in an earlier iteration, and whether it must come after `a` at all.
/// `None` if one of them is made before the loop, and so must not meet the other.
fn dependence(
    nest: &Nest,
    a: &Reference,
    b: &Reference,
    rules_out: &mut impl FnMut(Guard) -> bool,
) -> Option<(bool, bool)> {
    let order = |it: &Reference| {
        nest.references
            .iter()
            .position(|other| other.inst == it.inst)
    };
    let mut domain = Domain::default();
    let same = Counters::in_root(nest, &mut domain);
    let carried = !rules_out(later(nest, nest.root, a, b));
    let ordered =
        carried || order(a) < order(b) && !rules_out(apart(nest, [a, b], [&same; 2], &mut domain));
    let is_early = nest.invariant[a.inst] || nest.invariant[b.inst];
    let never_meet = || {
        apart(
            nest,
            [a, b],
            [&Counters::default(); 2],
            &mut Domain::default(),
        )
    };
    (!is_early || rules_out(never_meet())).then_some((carried, ordered))
}
