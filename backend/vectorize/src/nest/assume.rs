//! Closes the analysis: keeps the counts and inductions that are made of invariants, and turns
//! what they take for granted into guards.

use std::collections::BTreeSet;

use connex_ir::{Binary, Block, Conversion, Function, Loop, Op, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::evolution::{Affine, Evolution, is_wide_arithmetic};
use super::{Count, Induction, MOST_TRIPS, Narrowing, Nest, Reference, Test, Use};
use crate::algebra::{Atom, Domain, Guard, Poly};
use crate::cone::cone;
use crate::obstacle::{Obstacle, Result};

/// How many bytes a search with no bound may look ahead. Main memory keeps twice this free at its end.
const SEARCH_BYTES: i64 = 1 << 19;

/// One iteration of some loops: a polynomial in a [`Domain`]'s unknowns for each counter.
#[derive(Clone, Default)]
pub struct Counters(pub FxHashMap<Loop, Poly>);

impl Counters {
    pub fn apply(&self, poly: &Poly) -> Poly {
        poly.substitute(|atom| self.0.get(&atom.counter()?).cloned())
    }

    /// Any iteration of the loops around a loop.
    pub fn entering(nest: &Nest, id: Loop, domain: &mut Domain) -> Counters {
        Counters::default().around(nest, nest.preheader(id), domain)
    }

    /// Any iteration of the root.
    pub fn in_root(nest: &Nest, domain: &mut Domain) -> Counters {
        Counters::default().around(nest, nest.header(nest.root), domain)
    }

    /// Adds an unknown for each counted loop around `block` that has none yet.
    pub fn around(mut self, nest: &Nest, block: Block, domain: &mut Domain) -> Counters {
        let loops: Vec<Loop> = nest.flow.loops.around(block).collect();
        for &id in loops.iter().rev() {
            if let Some(count) = nest.counts[id]
                .as_ref()
                .filter(|_| !self.0.contains_key(&id))
            {
                let unknown = domain.unknown(self.apply(&count.trips));
                self.0.insert(id, unknown);
            }
        }
        self
    }
}

pub fn settle(nest: &mut Nest, mut evolution: Evolution) -> Result<()> {
    settle_inductions(nest, &mut evolution);
    let mut bounded = Vec::new();
    let mut loops: Vec<Loop> = nest.loops().collect();
    loops.sort_by_key(|&id| nest.flow.cfg.position(nest.header(id)));
    for &id in &loops {
        nest.counts[id] = settle_count(nest, &mut evolution, id, &mut bounded);
    }
    settle_results(nest, &mut evolution);
    if nest.counts[nest.root].is_none() {
        nest.counts[nest.root] = Some(unbounded_search(nest)?);
    }
    if let Some(&id) = evolution
        .finished
        .iter()
        .filter(|&&id| nest.counts[id].is_none())
        .min()
    {
        return Err(Obstacle::new(
            "an inner loop advances a counter by an amount that depends on the data",
        )
        .at(nest.location(id)));
    }
    let mut guards: Vec<Guard> = loops
        .iter()
        .map(|&id| runs(nest, id, evolution.finished.contains(&id)))
        .collect();
    guards.extend(
        bounded
            .iter()
            .map(|(block, poly, low, high)| confined(nest, *block, poly, *low, *high, true)),
    );
    guards.extend(conversions(nest, &mut evolution));
    guards.push(strays_little(nest));
    let wide = nest
        .params(nest.root)
        .iter()
        .chain(loops.iter().flat_map(|&id| nest.params(id)));
    for param in wide.filter(|&&param| nest.function[param].ty == Type::I64) {
        if let (Some(induction), Some(header)) = (nest.inductions.get(param), nest.homes[*param]) {
            guards.push(confined(
                nest,
                header,
                &induction.poly,
                -1 << 30,
                1 << 30,
                true,
            ));
        }
    }
    nest.assumptions = Guard::all(guards).conjuncts();
    nest.quotients = evolution.quotients;
    if nest.assumptions.contains(&Guard::FALSE) {
        return Err(
            Obstacle::new("a counter may wrap around, or a loop never runs")
                .remedy("count with an `int`"),
        );
    }
    check_early_reads(nest)?;
    leave_last(nest)
}

fn settle_inductions(nest: &mut Nest, evolution: &mut Evolution) {
    let mut solved: Vec<_> = evolution.solved.clone().into_iter().collect();
    solved.sort_by_key(|(param, _)| *param);
    for (param, (id, affine, own)) in solved {
        let Affine { poly, fits } = evolution.expand(nest, affine, nest.header(id), None);
        if nest.is_closed(&poly) {
            evolution.relied.extend(fits);
            let narrowing = own.and_then(|own| Narrowing::of(&nest.function, own));
            nest.inductions.insert(param, Induction { poly, narrowing });
        }
    }
}

type Bounded = Vec<(Block, Poly, i64, i64)>;

fn settle_count(
    nest: &Nest,
    evolution: &mut Evolution,
    id: Loop,
    bounded: &mut Bounded,
) -> Option<Count> {
    let found = evolution.tests[id].clone()?;
    let passes = evolution.expand(nest, found.passes, nest.header(id), None);
    let known = |poly: &Poly| {
        nest.is_closed(poly)
            && poly
                .loops()
                .iter()
                .all(|&other| other == id || nest.counts[other].is_some())
    };
    let divides_invariants = |atom| match atom {
        Atom::Quotient(place) => {
            let (dividend, divisor) = &evolution.quotients[place as usize];
            dividend
                .atoms()
                .chain(divisor.atoms())
                .all(|atom| nest.is_invariant(atom))
        }
        _ => true,
    };
    if !known(&passes.poly) || !passes.poly.atoms().all(divides_invariants) {
        return None;
    }
    let mut conditions = Vec::new();
    for (poly, low, high) in found.bounded {
        let affine = evolution.expand(nest, poly.into(), nest.header(id), None);
        evolution.relied.extend(affine.fits);
        conditions.push((
            found.exit,
            known(&affine.poly).then_some(affine.poly)?,
            low,
            high,
        ));
    }
    bounded.extend(conditions);
    evolution.relied.extend(passes.fits);
    let parent_sure = nest.flow.loops[id]
        .parent
        .is_none_or(|parent| nest.counts[parent].as_ref().is_some_and(|it| it.sure));
    Some(Count {
        trips: passes.poly + i64::from(found.test == Test::Bottom),
        test: found.test,
        exit: Some(found.exit),
        only_exit: found.only_exit,
        sure: parent_sure
            && (id == nest.root || found.only_exit && nest.is_sure(nest.preheader(id))),
    })
}

fn settle_results(nest: &mut Nest, evolution: &mut Evolution) {
    let mut results = FxHashMap::default();
    for Use { block, user, value } in nest.uses_in(nest.root) {
        let Some(home) = nest.homes[value] else {
            continue;
        };
        let escapes = nest
            .flow
            .loops
            .of(home)
            .is_some_and(|id| !nest.contains(id, block));
        let needed = user.is_none_or(|user| !nest.inductions.contains_key(&user));
        if escapes
            && needed
            && nest.function[value].ty == Type::I32
            && !nest.inductions.contains_key(&value)
        {
            let Affine { poly, fits } = evolution.at(nest, value, home);
            if nest.is_closed(&poly) && fits.is_empty() {
                results.insert(value, poly);
            }
        }
    }
    nest.results = results;
}

/// A loop that only its data can end is given as many trips as it is safe to look ahead.
fn unbounded_search(nest: &Nest) -> Result<Count> {
    let strides = nest
        .references
        .iter()
        .map(|reference| reference.address.stride(nest.root).constant());
    let widest = strides
        .map(|stride| stride.filter(|&stride| stride >= 0))
        .try_fold(0, |all, one| Some(one?.max(all)));
    let Some(stride @ 1..=16) = widest else {
        return Err(
            Obstacle::new("its number of iterations is not known when it starts")
                .remedy("count up or down to a bound that the loop does not change"),
        );
    };
    Ok(Count {
        trips: (SEARCH_BYTES / stride).into(),
        test: Test::Top,
        exit: None,
        only_exit: false,
        sure: true,
    })
}

/// Holds if a loop's trips are what its count says.
fn runs(nest: &Nest, id: Loop, finished: bool) -> Guard {
    let Some(count) = &nest.counts[id] else {
        return Guard::TRUE;
    };
    let least = match count.test {
        Test::Top if count.sure && !count.trips.has_counters() => 1,
        Test::Top if finished => 0,
        Test::Top => -MOST_TRIPS,
        Test::Bottom => 1,
    };
    confined(
        nest,
        nest.preheader(id),
        &count.trips,
        least,
        MOST_TRIPS,
        false,
    )
}

/// Holds if a polynomial stays in a range whenever `block` runs. `at_exit` includes the test that ends its loop.
fn confined(nest: &Nest, block: Block, poly: &Poly, low: i64, high: i64, at_exit: bool) -> Guard {
    let (mut domain, mut counters) = (Domain::default(), Counters::default());
    let tested = nest
        .flow
        .loops
        .of(block)
        .filter(|&id| at_exit && block == nest.header(id));
    if let Some((id, count)) = tested.and_then(|id| Some((id, nest.counts[id].as_ref()?))) {
        counters = counters.around(nest, nest.preheader(id), &mut domain);
        let unknown =
            domain.unknown(counters.apply(&count.trips) + i64::from(count.test == Test::Top));
        counters.0.insert(id, unknown);
    }
    let poly = counters.around(nest, block, &mut domain).apply(poly);
    match poly
        .atoms()
        .all(|atom| matches!(atom, Atom::Unknown(_)) || nest.is_invariant(atom))
    {
        true => domain.confined(&poly, low, high),
        false => Guard::FALSE,
    }
}

/// Holds if the conversions that were looked through change nothing.
fn conversions(nest: &Nest, evolution: &mut Evolution) -> Vec<Guard> {
    let (mut seen, mut guards) = (FxHashSet::default(), Vec::new());
    while let Some(value) = evolution.relied.pop() {
        let Some(block) = nest.homes[value].filter(|_| seen.insert(value)) else {
            continue;
        };
        for (operand, (low, high)) in limits(&nest.function, value) {
            let Affine { poly, fits } = evolution.at(nest, operand, block);
            guards.push(confined(nest, block, &poly, low, high, true));
            if high - low <= 0xFFFF {
                let loops = poly.loops().into_iter();
                guards.extend(loops.map(|id| steps_gently(nest, id, &poly)));
            }
            evolution.relied.extend(fits);
        }
    }
    guards
}

/// The values that must stay in a range for an instruction's polynomial to be right.
fn limits(function: &Function, value: Value) -> Vec<(Value, (i64, i64))> {
    let (inst, within) = (&function[value], |most: i64| (-most, most));
    let range = match (Narrowing::of(function, value), inst.op) {
        (Some(narrowing), _) => narrowing.range(),
        (_, Op::Binary(op)) if is_wide_arithmetic(function, value) => {
            match (op, function.signed_of(inst.args[1])) {
                (Binary::Mul, Some(factor)) => within((1 << 30) / factor.saturating_abs().max(1)),
                (Binary::Mul, None) => {
                    return inst.args.iter().map(|&it| (it, within(1 << 15))).collect();
                }
                (Binary::Shl, count) => within(1 << 30 >> count.unwrap_or(30)),
                _ => return vec![(value, within(1 << 30))],
            }
        }
        (_, Op::Convert(Conversion::ZeroExtend) | Op::Binary(_)) => (0, 1 << 30),
        _ => within(1 << 30),
    };
    vec![(inst.args[0], range)]
}

/// Guards compute in 32 bits, where many large steps could wrap round into a narrow range. Holds if these cannot.
fn steps_gently(nest: &Nest, id: Loop, poly: &Poly) -> Guard {
    let (Some(count), step, before) = (&nest.counts[id], poly.stride(id), nest.preheader(id))
    else {
        return Guard::FALSE;
    };
    let is_short = |most| confined(nest, before, &count.trips, -MOST_TRIPS, most, false);
    let either = |largest: i64| {
        let is_small = confined(nest, before, &step, -largest, largest, false);
        Guard::all([is_small, is_short((1 << 30) / largest)])
    };
    match step.constant() {
        Some(step) => is_short((1 << 30) / step.abs().max(2)),
        None => Guard::any([1 << 14, 1 << 20, 1 << 7].map(either)),
    }
}

/// An access that is always made stays in memory. Holds if no other strays so far that a guard would wrap.
fn strays_little(nest: &Nest) -> Guard {
    let unsure = (nest.references.iter()).filter(|it| it.is_affine() && !nest.is_sure(it.block));
    Guard::all(unsure.flat_map(|Reference { address, .. }| {
        let is_counted = |id: &Loop| nest.counts[*id].is_some();
        let loops = address.loops().into_iter().filter(is_counted);
        loops.map(|id| steps_gently(nest, id, address))
    }))
}

impl Nest {
    /// The invariants that polynomials mention, in a fixed order.
    pub fn atoms(&self) -> Vec<Atom> {
        let polys = (self.references.iter().map(|reference| &reference.address))
            .chain(self.counts.values().flatten().map(|count| &count.trips))
            .chain(self.inductions.values().map(|induction| &induction.poly))
            .chain(self.promoted.iter().map(|(_, store)| &store.address))
            .chain(self.results.values())
            .chain(self.assumptions.iter().flat_map(Guard::polys));
        let mut atoms: Vec<Atom> = polys
            .flat_map(Poly::atoms)
            .filter(|&atom| self.is_invariant(atom))
            .collect();
        for place in 0..atoms.len() {
            if let Atom::Quotient(quotient) = atoms[place] {
                let (dividend, divisor) = &self.quotients[quotient as usize];
                atoms.extend(dividend.atoms().chain(divisor.atoms()));
            }
        }
        atoms.sort();
        atoms.dedup();
        atoms
    }

    /// The values that are computed before the nest starts, because its polynomials need them.
    pub fn early_reads(&self) -> BTreeSet<Value> {
        let values = self.atoms().into_iter().filter_map(Atom::value);
        cone(&self.function, values, |_| false).collect()
    }
}

/// An invariant that could fault is computed early only if the program is certain to compute it.
fn check_early_reads(nest: &Nest) -> Result<()> {
    for value in nest.early_reads() {
        let (inst, Some(block)) = (&nest.function[value], nest.homes[value]) else {
            continue;
        };
        let global = matches!(inst.op, Op::Load(_)) && nest.function[inst.args[0]].op.is_floating();
        let runs = |id: Loop| block == nest.header(id) || nest.always_runs(id);
        if inst.op.may_fault() && !global && !nest.flow.loops.around(block).all(runs) {
            return Err(Obstacle::new(
                "a bound or a pointer is read inside a loop that may not run",
            )
            .at(inst.location)
            .remedy("read it into a local variable before the nest"));
        }
    }
    Ok(())
}

/// The original loop resumes at its header, so it must run the last iteration itself if the test
/// comes at the end, or if a variable has only what that iteration gives it.
fn leave_last(nest: &mut Nest) -> Result<()> {
    let root = nest.root;
    nest.check_marks()?;
    let overwrites = nest.carried(root).any(|param| nest.is_overwritten(param));
    if overwrites && nest.searches() {
        return Err(Obstacle::new(
            "it may leave early, and keeps a value from the iteration before",
        ));
    }
    // A mark that is not a parameter may have been simplified by what holds at the exit, and is right only there.
    let stops_short = nest.searches() || overwrites && nest.count(root).test == Test::Top;
    if stops_short
        && (nest.marks.iter().copied().chain(nest.kept()))
            .any(|mark| !nest.params(root).contains(&mark))
    {
        return Err(Obstacle::new("its variables could not be followed"));
    }
    nest.leaves_last = nest.count(root).test == Test::Bottom || overwrites;
    if let Some(count) = nest.counts[root].as_mut().filter(|_| nest.leaves_last) {
        count.trips = count.trips.clone() - 1;
        let repeats = Guard::between(&count.trips, 1, MOST_TRIPS);
        nest.assumptions =
            Guard::all([repeats].into_iter().chain(nest.assumptions.drain(..))).conjuncts();
    }
    Ok(())
}
