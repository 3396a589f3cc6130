//! Joins neighbouring loops over one range that use the same elements, so that those cross the bus once.
//!
//! Only what is plainly right is done: both loops carry nothing but their counters, and wherever
//! they might touch one object and either writes it, both use the element that the counter picks.

use connex_ir::{Binary, Block, Function, Op, Terminator, Type, Value};
use connex_optimize::analysis::{Aliases, Counter, Flow, Shape};
use connex_optimize::{Context, clean_up, loops};

/// Bounds the work on a function with very many loops.
const MOST_FUSIONS: usize = 16;

pub fn fuse_loops(function: &mut Function, context: &Context) {
    for _ in 0..MOST_FUSIONS {
        let flow = loops::canonicalize(function);
        let simple: Vec<Simple> = flow
            .loops
            .all
            .keys()
            .filter_map(|id| Simple::new(function, Shape::new(function, &flow, id)?))
            .collect();
        let aliases = std::cell::LazyCell::new(|| Aliases::new(function, &flow.cfg, context));
        let mut pairs = simple.iter().filter_map(|first| {
            Some((
                first,
                simple
                    .iter()
                    .find(|second| second.shape.preheader == first.exit)?,
            ))
        });
        let Some((first, second)) = pairs.find(|(first, second)| {
            match_up(function, &flow, first, second) && share(function, &aliases, first, second)
        }) else {
            return;
        };
        drop(aliases);
        join(function, first, second);
        clean_up(function, context);
    }
}

/// An innermost loop that is tested at its top and carries only its counter.
struct Simple<'a> {
    shape: Shape<'a>,
    counter: Counter,
    exit: Block,
}

impl<'a> Simple<'a> {
    fn new(function: &Function, shape: Shape<'a>) -> Option<Simple<'a>> {
        let header = &function[shape.header];
        let counter = shape.counter(function, shape.header).filter(|counter| {
            header.params.len() == 1 && header.insts.len() == 1 && counter.offset == 0
        })?;
        let is_plain = |&inst: &Value| match function[inst].op {
            Op::Load(access) | Op::Store(access) => !access.volatile && !access.is_line(),
            op => op.is_pure() && function[inst].ty != Type::F64,
        };
        let hints = header
            .source_loop
            .filter(|hints| !hints.no_vectorize && !hints.parallel && !hints.independent);
        let fits = hints.is_some()
            && shape.is_innermost()
            && shape.exits(function).len() == 1
            && shape.instructions(function).iter().all(is_plain);
        let jumps = matches!(function[shape.latch].terminator, Terminator::Jump(_));
        (fits && jumps).then(|| Simple {
            shape,
            counter,
            exit: header.terminator.edges()[counter.exit].to,
        })
    }

    /// The base and size of an access to `base[counter]`.
    fn element(&self, function: &Function, inst: Value) -> Option<(Value, u8)> {
        let (Op::Load(access) | Op::Store(access)) = function[inst].op else {
            return None;
        };
        let (Op::Binary(Binary::Add), &[a, b]) = (
            function[function[inst].args[0]].op,
            &function[function[inst].args[0]].args[..],
        ) else {
            return None;
        };
        let is_index = |value: Value| match (function[value].op, &function[value].args[..]) {
            (Op::Binary(Binary::Shl), &[index, by]) => {
                index == self.counter.induction.param
                    && function.bits_of(by) == Some(access.bytes.ilog2().into())
            }
            _ => value == self.counter.induction.param && access.bytes == 1,
        };
        let base = if is_index(a) {
            b
        } else {
            is_index(b).then_some(a)?
        };
        (base != self.counter.induction.param && !self.shape.instructions(function).contains(&base))
            .then_some((base, access.bytes))
    }
}

fn match_up(function: &Function, flow: &Flow, first: &Simple, second: &Simple) -> bool {
    let range = |it: &Simple| {
        (
            it.counter.induction.start,
            it.counter.step,
            it.counter.condition,
            it.counter.reversed,
            it.counter.bound,
        )
    };
    let homes = function.homes(&flow.cfg);
    let mut uses = second.shape.blocks().iter().flat_map(|&block| {
        let operands = function[block]
            .insts
            .iter()
            .flat_map(|&inst| &function[inst].args);
        operands.copied().chain(function[block].terminator.uses())
    });
    let needs_first = uses.any(|value| homes[value].is_some_and(|home| first.shape.contains(home)));
    range(first) == range(second)
        && first.counter.step != 0
        && function[first.exit].insts.is_empty()
        && function[first.exit].params.is_empty()
        && !needs_first
}

/// Whether the loops use some element both, and nothing keeps them from being one.
fn share(function: &Function, aliases: &Aliases, first: &Simple, second: &Simple) -> bool {
    let accesses = |it: &Simple| {
        let accesses = it
            .shape
            .instructions(function)
            .into_iter()
            .filter(|&inst| matches!(function[inst].op, Op::Load(_) | Op::Store(_)));
        accesses
            .map(|inst| (inst, it.element(function, inst)))
            .collect::<Vec<_>>()
    };
    let (ours, theirs) = (accesses(first), accesses(second));
    let origin = |inst: Value| aliases.origin(function, function[inst].args[0]);
    let agree = |(one, a): &(Value, _), (other, b): &(Value, _)| {
        let writes = [one, other]
            .iter()
            .any(|&&inst| matches!(function[inst].op, Op::Store(_)));
        !writes
            || Option::is_some(a) && a == b
            || !aliases.origins_overlap(origin(*one), origin(*other))
    };
    let all = || ours.iter().chain(&theirs);
    all().all(|one| all().all(|other| agree(one, other)))
        && ours
            .iter()
            .any(|one| one.1.is_some() && theirs.iter().any(|other| one.1 == other.1))
}

/// The first loop's latch goes on into the second's body, whose latch returns to the first's header.
fn join(function: &mut Function, first: &Simple, second: &Simple) {
    let [ours, theirs] =
        [first, second].map(|it| function[it.shape.header].terminator.edges().to_vec());
    let back = std::mem::replace(
        &mut function[first.shape.latch].terminator,
        Terminator::Jump(theirs[1 - second.counter.exit].clone()),
    );
    function[second.shape.latch].terminator = back;
    function[ours[first.counter.exit].to].terminator =
        Terminator::Jump(theirs[second.counter.exit].clone());
    let renamed = [first, second].map(|it| {
        [
            it.counter.induction.param,
            function[it.shape.header].insts[0],
        ]
    });
    function.map_uses(|value| {
        renamed[1]
            .iter()
            .position(|&old| old == value)
            .map_or(value, |place| renamed[0][place])
    });
    function[second.shape.header] = Default::default();
}
