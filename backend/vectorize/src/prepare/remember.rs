//! Three ways in which the root carries a value that memory also has.
//!
//! `previous = a[i]` is read again as `a[i - 1]`, which frees an iteration from the one before.
//! An `a[i - 1]` that the loop has just stored is kept in a variable, which may make a scan. And
//! where only the index of the best element is kept, `a[best]` becomes a variable beside it.

use connex_ir::{Binary, Block, Builder, Condition, Function, Op, Table, Type, Value};
use connex_optimize::analysis::{Induction, Shape};
use connex_optimize::loops;
use rustc_hash::FxHashMap;

use super::accumulate::narrowed;
use crate::cone::cone;
use crate::nest::Nest;

const DEEPEST: u32 = 12;

type Homes = Table<Value, Option<Block>>;

/// Rewrites one parameter of the root, if the first or the last way applies.
pub fn rewrite_one(function: &mut Function) -> bool {
    let flow = loops::canonicalize(function);
    let Some(shape) = super::root(function, &flow).filter(|shape| shape.exits(function).len() == 1)
    else {
        return false;
    };
    let homes = function.homes(&flow.cfg);
    let params = function[shape.header].params.clone();
    params.into_iter().any(|param| {
        read_again(function, &shape, &homes, param)
            .or_else(|| keep_element(function, &shape, &homes, param))
            .is_some()
    })
}

/// Whether a value comes of invariants, of parameters that `allows` accepts, and of instructions that always run.
fn is_made_of(
    function: &Function,
    shape: &Shape,
    homes: &Homes,
    value: Value,
    allows: &dyn Fn(Value) -> bool,
    depth: u32,
) -> bool {
    let Some(home) = homes[value].filter(|&home| shape.contains(home)) else {
        return true;
    };
    let is_address = |&arg: &Value| is_arithmetic(function, shape, homes, arg);
    match function[value].op {
        Op::Param => home == shape.header && allows(value),
        Op::Load(_) if !function[value].args.iter().all(is_address) => false,
        op if op.may_fault() && !matches!(op, Op::Load(_))
            || !shape.always_runs(home)
            || depth == 0 =>
        {
            false
        }
        _ => function[value]
            .args
            .iter()
            .all(|&arg| is_made_of(function, shape, homes, arg, allows, depth - 1)),
    }
}

/// Whether all that the loop contributes to a value is sums and products of its parameters.
fn is_arithmetic(function: &Function, shape: &Shape, homes: &Homes, value: Value) -> bool {
    let is_outside = |value: Value| homes[value].is_none_or(|home| !shape.contains(home));
    let is_linear = |op| op == Op::Param || super::is_linear(op);
    cone(function, [value], is_outside)
        .all(|source| is_outside(source) || is_linear(function[source].op))
}

/// Computes a value of the loop again, from other values of its parameters.
fn recompute(
    builder: &mut Builder,
    shape: &Shape,
    homes: &Homes,
    value: Value,
    known: &mut FxHashMap<Value, Value>,
) -> Value {
    if let Some(&copy) = known.get(&value) {
        return copy;
    }
    if homes
        .get(value)
        .copied()
        .flatten()
        .is_none_or(|home| !shape.contains(home))
    {
        return value;
    }
    let inst = builder.function[value].clone();
    let args: Vec<Value> = inst
        .args
        .iter()
        .map(|&arg| recompute(builder, shape, homes, arg, known))
        .collect();
    builder.location = inst.location;
    let copy = builder.inst(inst.op, inst.ty, &args);
    known.insert(value, copy);
    copy
}

/// The inductions with a constant step.
fn counters(function: &Function, shape: &Shape) -> Vec<Induction> {
    let params = function[shape.header].params.iter();
    params
        .filter_map(|&param| shape.induction(function, param))
        .filter(|it| function.signed_of(it.step).is_some_and(|step| step != 0))
        .collect()
}

fn read_again(function: &mut Function, shape: &Shape, homes: &Homes, param: Value) -> Option<()> {
    let [first, next] = shape.arguments(function, param)?;
    let inductions = counters(function, shape);
    let counts = |value| inductions.iter().any(|induction| induction.param == value);

    let (exit, index) = shape.exits(function)[0];
    let uses = |block: Block| {
        function[block]
            .insts
            .iter()
            .any(|&inst| function[inst].args.contains(&param))
            || function[block].terminator.uses().any(|used| used == param)
    };
    let mut edges = function[shape.header].terminator.edges().iter();
    let stays = edges.find(|edge| shape.contains(edge.to))?.to;
    let body = if exit == shape.header && !uses(shape.header) && stays != shape.header {
        stays
    } else {
        shape.header
    };
    if inductions.is_empty()
        || counts(param)
        || !shape.is_innermost()
        || !shape.blocks().iter().any(|&block| uses(block))
        || !is_made_of(function, shape, homes, next, &counts, DEEPEST)
    {
        return None;
    }
    // The source promised nothing of the load that this adds.
    if let Some(source) = &mut function[shape.header].source_loop {
        (source.independent, source.parallel) = (false, false);
    }
    let clock = function.add_param(shape.header, Type::I32);
    let zero = function.constant(Type::I32, 0);
    let tick = Builder::new(function, shape.latch).binary_with(Binary::Add, clock, 1);
    pass(function, shape, [zero, tick]);
    let after = function[exit].terminator.edges()[index].to;
    let [inside, outside] = [body, after].map(|block| {
        let rest = std::mem::take(&mut function[block].insts);
        let mut builder = Builder::new(function, block);
        let mut known = inductions
            .iter()
            .map(|it| (it.param, builder.binary(Binary::Sub, it.param, it.step)))
            .collect();
        let again = recompute(&mut builder, shape, homes, next, &mut known);
        let starts = builder.compare(Condition::Eq, clock, zero);
        let value = builder.select(starts, first, again);
        function[block].insts.extend(rest);
        value
    });
    // After an exit at the bottom, the iteration's own stores would be read.
    let outside = if body == shape.header {
        inside
    } else {
        outside
    };
    for &block in shape.flow.cfg.order() {
        let new = if shape.contains(block) {
            inside
        } else {
            outside
        };
        replace_in(function, block, param, new);
    }
    Some(())
}

fn replace_in(function: &mut Function, block: Block, old: Value, new: Value) {
    let replace = |value: &mut Value| *value = if *value == old { new } else { *value };
    for inst in function[block].insts.clone() {
        function[inst].args.iter_mut().for_each(replace);
    }
    function[block].terminator.uses_mut().for_each(replace);
}

/// In a single loop, a load and the store that wrote its element one iteration earlier, with no other between.
pub fn forwarded(nest: &Nest) -> Option<[Value; 2]> {
    let sure = || {
        nest.references
            .iter()
            .filter(|it| it.is_affine() && nest.is_sure(it.block) && nest.flow.loops.all.len() == 1)
    };
    sure().filter(|load| !load.writes).find_map(|load| {
        let stores = nest
            .references
            .iter()
            .filter(|it| it.writes && !it.is_apart_from(load));
        let [store] = stores.collect::<Vec<_>>()[..] else {
            return None;
        };
        let stride = store
            .address
            .stride(nest.root)
            .constant()
            .filter(|stride| stride.abs() >= store.bytes())?;
        let types =
            [load.inst, nest.function[store.inst].args[1]].map(|value| nest.function[value].ty);
        let follows = load.address.clone() + stride == store.address
            && load.bytes() == store.bytes()
            && types[0] == types[1];
        (follows && sure().any(|it| it.inst == store.inst)).then_some([load.inst, store.inst])
    })
}

/// Replaces a load by what a store wrote in the iteration before.
pub fn keep_stored(function: &mut Function, [load, store]: [Value; 2]) -> Option<()> {
    let flow = loops::canonicalize(function);
    let shape = super::root(function, &flow)?;
    let (homes, Op::Load(access)) = (function.homes(&flow.cfg), function[load].op) else {
        return None;
    };
    let starts = function[shape.header]
        .params
        .iter()
        .map(|&param| Some((param, shape.arguments(function, param)?[0])));
    let mut starts = starts.collect::<Option<FxHashMap<_, _>>>()?;
    is_made_of(function, &shape, &homes, load, &|_| true, DEEPEST).then_some(())?;
    let element = function.add_param(shape.header, function[load].ty);
    let stored = function[store].args[1];
    let first = recompute(
        &mut Builder::new(function, shape.preheader),
        &shape,
        &homes,
        load,
        &mut starts,
    );
    let next = narrowed(&mut Builder::new(function, shape.latch), access, stored);
    pass(function, &shape, [first, next]);
    function.map_uses(|value| if value == load { element } else { value });
    Some(())
}

/// Gives the header's newest parameter its first and its next value.
fn pass(function: &mut Function, shape: &Shape, values: [Value; 2]) {
    for (from, value) in [shape.preheader, shape.latch].into_iter().zip(values) {
        let edges = function[from].terminator.edges_mut().iter_mut();
        edges
            .filter(|edge| edge.to == shape.header)
            .for_each(|edge| edge.args.push(value));
    }
}

/// Whether `one` is computed from `from` as `other` is from `to`.
fn corresponds(
    function: &Function,
    [one, other]: [Value; 2],
    [from, to]: [Value; 2],
    depth: u32,
) -> bool {
    let (a, b) = (&function[one], &function[other]);
    let alike = || {
        a.op == b.op
            && a.op != Op::Param
            && !a.args.is_empty()
            && a.args
                .iter()
                .zip(&b.args)
                .all(|(&a, &b)| corresponds(function, [a, b], [from, to], depth - 1))
    };
    [one, other] == [from, to] || one == other && one != from || depth > 0 && alike()
}

fn keep_element(function: &mut Function, shape: &Shape, homes: &Homes, index: Value) -> Option<()> {
    let [first, next] = shape.arguments(function, index)?;
    let (Op::Select, &[condition, a, b]) = (function[next].op, &function[next].args[..]) else {
        return None;
    };
    let (candidate, insts) = (if b == index { a } else { b }, shape.instructions(function));
    let loads = || {
        insts
            .iter()
            .copied()
            .filter(|&inst| matches!(function[inst].op, Op::Load(_)))
    };
    let of_index = |&load: &Value| {
        is_made_of(
            function,
            shape,
            homes,
            load,
            &|param| param == index,
            DEEPEST,
        )
    };
    let mut pairs = loads()
        .filter(of_index)
        .flat_map(|kept| loads().map(move |new| [kept, new]));
    let [kept, new] = pairs.find(|&pair| {
        pair[0] != pair[1] && corresponds(function, pair, [index, candidate], DEEPEST)
    })?;
    if ![a, b].contains(&index)
        || insts.iter().any(|&inst| function[inst].op.has_effects())
        || !shape.always_runs(homes[new]?)
    {
        return None;
    }
    let element = function.add_param(shape.header, function[kept].ty);
    let start = recompute(
        &mut Builder::new(function, shape.preheader),
        shape,
        homes,
        kept,
        &mut [(index, first)].into_iter().collect(),
    );
    let [chosen, other] = if b == index {
        [new, element]
    } else {
        [element, new]
    };
    let updated = Builder::new(function, shape.latch).select(condition, chosen, other);
    pass(function, shape, [start, updated]);
    function.map_uses(|value| if value == kept { element } else { value });
    Some(())
}
