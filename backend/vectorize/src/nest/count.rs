//! How many times a loop runs.

use connex_ir::{Binary, Block, Builder, Condition, Function, Loop, Op, Terminator, Type, Value};
use connex_optimize::analysis::Flow;

use super::Nest;
use super::evolution::{Affine, Evolution, is_fixed};
use crate::algebra::{Atom, Poly};

/// Where in an iteration the count is tested.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Test {
    /// In a header without effects, which runs once more than the body.
    Top,
    /// After all the work.
    Bottom,
}

#[derive(Clone, Debug)]
pub struct Count {
    /// In invariants and the counters of the loops around. The most, if there are other exits.
    pub trips: Poly,
    pub test: Test,
    /// The block whose branch leaves when the count is reached.
    pub exit: Option<Block>,
    pub only_exit: bool,
    /// Whether it has that one exit, and every iteration of the loops around it enters it.
    pub sure: bool,
}

/// A test that ends a loop, in terms that the loops around have yet to settle.
#[derive(Clone, Debug)]
pub struct Found {
    /// How often the test lets the loop go on.
    pub passes: Affine,
    pub test: Test,
    pub exit: Block,
    pub only_exit: bool,
    /// What must hold, as a polynomial and its range, in every iteration and at the exit.
    pub bounded: Vec<(Poly, i64, i64)>,
}

/// Gives a loop a parameter that counts its iterations.
pub fn add_counter(function: &mut Function, flow: &Flow, id: Loop) -> Value {
    let header = flow.loops[id].header;
    let counter = function.add_param(header, Type::I32);
    for &from in flow.cfg.predecessors(header) {
        let mut builder = Builder::new(function, from);
        let value = match flow.loops.contains(id, from) {
            true => builder.binary_with(Binary::Add, counter, 1),
            false => builder.int(0),
        };
        function[from].terminator.edges_mut()[0].args.push(value);
    }
    counter
}

pub fn find(nest: &Nest, evolution: &mut Evolution, id: Loop) -> Option<Found> {
    let exits: Vec<(Block, Block)> = nest.exits(id).collect();
    exits.iter().find_map(|&(exit, to)| {
        let test = position(nest, id, exit)?;
        let Terminator::Branch {
            condition,
            ref edges,
            ..
        } = nest.function[exit].terminator
        else {
            return None;
        };
        let (mut condition, [mut a, mut b]) = match nest.function[condition].op {
            Op::Compare(compare) => (
                compare,
                [0, 1].map(|side| evolution.at(nest, nest.function[condition].args[side], exit)),
            ),
            _ => (
                Condition::Ne,
                [evolution.at(nest, condition, exit), Affine::default()],
            ),
        };
        if edges[0].to == to {
            (condition, a, b) = (condition.opposite(), b, a);
        }
        let mut bounded = Vec::new();
        let poly = passes(
            nest,
            evolution,
            id,
            condition,
            [&a.poly, &b.poly],
            &mut bounded,
        )?;
        let passes = Affine {
            poly,
            fits: [a.fits, b.fits].concat(),
        };
        Some(Found {
            passes,
            test,
            exit,
            only_exit: exits.len() == 1,
            bounded,
        })
    })
}

fn position(nest: &Nest, id: Loop, exit: Block) -> Option<Test> {
    let Flow {
        dominators, loops, ..
    } = &*nest.flow;
    let idle = |block: Block| {
        let quiet = |&inst: &Value| nest.invariant[inst] || !nest.function[inst].op.may_fault();
        loops.of(block) == Some(id) && nest.function[block].insts.iter().all(quiet)
    };
    let mut after = nest
        .blocks(id)
        .iter()
        .filter(|&&block| block != exit && dominators.dominates(exit, block));
    if loops.of(exit) != Some(id) || !dominators.dominates(exit, nest.latch(id)) {
        None
    } else if exit == nest.header(id) && idle(exit) {
        Some(Test::Top)
    } else {
        after.all(|&block| idle(block)).then_some(Test::Bottom)
    }
}

/// For how many iterations `a condition b` holds.
fn passes(
    nest: &Nest,
    evolution: &mut Evolution,
    id: Loop,
    condition: Condition,
    [a, b]: [&Poly; 2],
    bounded: &mut Vec<(Poly, i64, i64)>,
) -> Option<Poly> {
    let gap = b.clone() - a;
    let mut start = gap.with(Atom::Counter(id), &Poly::default());
    let mut step = -gap.stride(id);
    if condition == Condition::Ne && step.likely_sign() < 0 {
        (start, step) = (-start, -step);
    }
    if step.likely_sign() <= 0 || !is_fixed(nest, id, &start) || !is_fixed(nest, id, &step) {
        return None;
    }
    bounded.push((step.clone(), 1, 1 << 20));
    let (low, inclusive) = match condition {
        Condition::Eq => return None,
        Condition::Ne => {
            let passes = divided(evolution, start.clone(), &step);
            bounded.push((start - &passes * &step, 0, 0));
            return Some(passes);
        }
        Condition::Lt | Condition::Le => (-1 << 30, condition == Condition::Le),
        Condition::LtUnsigned | Condition::LeUnsigned => (0, condition == Condition::LeUnsigned),
    };
    bounded.extend([a, b].map(|side| (side.clone(), low, 1 << 30)));
    Some(divided(
        evolution,
        start + &step + (i64::from(inclusive) - 1),
        &step,
    ))
}

/// Rounding down.
fn divided(evolution: &mut Evolution, dividend: Poly, divisor: &Poly) -> Poly {
    let exact = divisor.constant().and_then(|divisor| {
        let symbolic = (dividend.clone() - dividend.offset()).exactly_over(divisor)?;
        Some(symbolic + dividend.offset().div_euclid(divisor))
    });
    exact.unwrap_or_else(|| evolution.quotient(dividend, divisor.clone()))
}
