//! Starts a wide sum at zero in an inner loop whose trips keep it narrow, and adds the rest after it.

use connex_ir::{Binary, Block, Function, Op, Table, Type, Value};
use connex_optimize::analysis::{Flow, Ranges, Shape, demanded_bits};
use rustc_hash::FxHashSet;

use crate::canonical::sources;
use crate::limbs;

/// A header's parameter that is only added to, and the parameters that receive it after the loop.
struct Sum {
    param: Value,
    preheader: Block,
    index: usize,
    /// Each is a block and a position among its parameters.
    results: Vec<(Block, usize)>,
}

/// Tells whether it changed the program, which stays canonical.
pub fn restart_sums(function: &mut Function, flow: &Flow, varying: &Table<Value, bool>) -> bool {
    let sums = wide_sums(function, flow, varying);
    if sums.is_empty() {
        return false;
    }
    let mut trial = function.clone();
    sums.iter()
        .for_each(|sum| _ = start_at_zero(&mut trial, sum));
    let limbs = |function: &Function| {
        let ranges = Ranges::inductive(function, flow);
        sums.iter()
            .map(|sum| limbs::count(ranges.of(function, sum.param)))
            .collect::<Vec<_>>()
    };
    let gains = limbs(function)
        .into_iter()
        .zip(limbs(&trial))
        .map(|(before, after)| after < before);
    let mut changed = false;
    for (sum, _) in sums.iter().zip(gains).filter(|(_, gains)| *gains) {
        let start = start_at_zero(function, sum);
        sum.results
            .iter()
            .for_each(|&(exit, index)| add_start(function, exit, index, start));
        changed = true;
    }
    changed
}

/// The varying sums of innermost loops whose start is unknown and whose high bits matter.
fn wide_sums(function: &Function, flow: &Flow, varying: &Table<Value, bool>) -> Vec<Sum> {
    let demanded = demanded_bits(function);
    let mut sums = Vec::new();
    let loops = flow.loops.all.keys();
    let shapes = loops.filter_map(|id| Shape::new(function, flow, id));
    for shape in shapes.filter(Shape::is_innermost) {
        for (index, &param) in function[shape.header].params.iter().enumerate() {
            let is_wide = varying[param]
                && matches!(function[param].ty, Type::I32 | Type::I64)
                && demanded[param] >> 16 != 0;
            let starts_known = function
                [function[shape.preheader].terminator.edges()[0].args[index]]
                .op
                .is_floating();
            let results = (is_wide && !starts_known)
                .then(|| results_of(function, &shape, param))
                .flatten();
            sums.extend(results.map(|results| Sum {
                param,
                preheader: shape.preheader,
                index,
                results,
            }));
        }
    }
    sums
}

/// Gives the value that it started with.
fn start_at_zero(function: &mut Function, sum: &Sum) -> Value {
    let zero = function.constant(function[sum.param].ty, 0);
    std::mem::replace(
        &mut function[sum.preheader].terminator.edges_mut()[0].args[sum.index],
        zero,
    )
}

/// Makes a parameter into the sum of `start` and a new one in its place. That one may hold another
/// sum too, and then gets its start in turn.
fn add_start(function: &mut Function, exit: Block, index: usize, start: Value) {
    let result = function[exit].params[index];
    let partial = function.add_param(exit, function[result].ty);
    function[exit].params.swap_remove(index);
    (function[result].op, function[result].args) =
        (Op::Binary(Binary::Add), [start, partial][..].into());
    function[exit].insts.insert(0, result);
}

/// Where a parameter's total goes, if the loop does nothing with it but add.
fn results_of(function: &Function, shape: &Shape, param: Value) -> Option<Vec<(Block, usize)>> {
    let mut totals = FxHashSet::from_iter([param]);
    let mut joins = vec![];
    for &block in shape.blocks() {
        for &inst in &function[block].insts {
            let held: Vec<bool> = function[inst]
                .args
                .iter()
                .map(|arg| totals.contains(arg))
                .collect();
            match (function[inst].op, &held[..]) {
                _ if !held.contains(&true) => continue,
                (Op::Binary(Binary::Add), [true, false] | [false, true])
                | (Op::Binary(Binary::Sub), [true, false])
                | (Op::Select, [false, true, true]) => totals.insert(inst),
                _ => return None,
            };
        }
        let terminator = &function[block].terminator;
        if terminator
            .operand()
            .is_some_and(|tested| totals.contains(&tested))
        {
            return None;
        }
        for edge in terminator.edges() {
            for (index, (&receiver, arg)) in
                function[edge.to].params.iter().zip(&edge.args).enumerate()
            {
                if totals.contains(arg) && totals.insert(receiver) {
                    joins.push((edge.to, index));
                }
            }
        }
    }
    let only_totals = |&(join, index): &(Block, usize)| {
        let brings = |&(from, edge): &(Block, usize)| {
            shape.contains(from)
                && totals.contains(&function[from].terminator.edges()[edge].args[index])
        };
        let loops = &shape.flow.loops;
        let is_near = shape.contains(join) || loops.of(join) == loops.of(shape.preheader);
        is_near && sources(function, shape.flow, join).iter().all(brings)
    };
    let [_, next] = shape.arguments(function, param)?;
    let results = joins.iter().filter(|(join, _)| !shape.contains(*join));
    (totals.contains(&next) && joins.iter().all(only_totals)).then(|| results.copied().collect())
}
