//! Leaves the results of a divergent loop in its own state.
//!
//! In general each exit copies its results aside under a mask, in every iteration. A result that is
//! part of the loop's state needs no copy if that part stops changing in the cells that have left.

use connex_ir::{Binary, Block, Builder, Function, Op, Type, Value};

use crate::canonical::{Source, sources};
use crate::cost::divergent_condition;
use crate::schedule::{Arrival, Schedule};

/// A parameter of an exit that shares its variable with a parameter of the header.
#[derive(Clone, Copy)]
pub struct Shared {
    pub result: Value,
    pub state: Value,
    /// Whether the one exit passes the value that the latch will, and so sets the variable for both.
    /// Otherwise all exits pass the parameter itself, and only the latch sets it.
    pub advanced: bool,
}

/// A vector parameter of a block that cells reach only through a loop.
struct Outcome {
    exit: Block,
    index: usize,
    /// The edges that bring it straight from the loop.
    edges: Vec<Source>,
}

impl Outcome {
    /// What all those edges pass, as `read` sees it.
    fn passed(&self, function: &Function, read: impl Fn(Value) -> Option<Value>) -> Option<Value> {
        let arg =
            |&(from, edge): &Source| read(function[from].terminator.edges()[edge].args[self.index]);
        let first = arg(self.edges.first()?)?;
        self.edges
            .iter()
            .all(|edge| arg(edge) == Some(first))
            .then_some(first)
    }
}

fn outcomes(function: &Function, schedule: &Schedule, header: Block) -> Vec<Outcome> {
    let preheader = schedule.parent(header);
    let after = &schedule.region(preheader)[1 + schedule.region(header).len()..];
    let mut outcomes = Vec::new();
    let is_exit = |&&block: &&Block| schedule.parent(block) == preheader;
    for &exit in after.iter().filter(is_exit) {
        let mut edges = sources(function, &schedule.flow, exit);
        edges.retain(|edge| schedule.is_within(edge.0, header));
        let params = function[exit].params.iter().enumerate();
        for (index, _) in params.filter(|&(_, &param)| function[param].ty == Type::Vector) {
            outcomes.push(Outcome {
                exit,
                index,
                edges: edges.clone(),
            });
        }
    }
    outcomes
}

pub fn shared_results(
    function: &Function,
    schedule: &Schedule,
    header: Block,
    replays: bool,
) -> Vec<Shared> {
    let shape = schedule.shape(function, header);
    let (mut shared, mut free) = (Vec::new(), function[header].params.clone());
    for outcome in outcomes(function, schedule, header) {
        let Some(value) = outcome.passed(function, Some) else {
            continue;
        };
        // A uniform exit sets nothing in the iterations that do not take it.
        let is_always_sent =
            |from| shape.always_runs(from) && divergent_condition(function, from).is_some();
        let is_own = |from| schedule.flow.loops.of(from) == Some(shape.id);
        let may_advance = !replays
            && matches!(outcome.edges[..], [(from, _)] if is_always_sent(from) && is_own(from));
        let is_next = |param| {
            shape
                .arguments(function, param)
                .is_some_and(|[_, next]| next == value)
        };
        if let Some(position) = free
            .iter()
            .position(|&param| param == value || may_advance && is_next(param))
        {
            let state = free.remove(position);
            shared.push(Shared {
                result: function[outcome.exit].params[outcome.index],
                state,
                advanced: state != value,
            });
        }
    }
    shared
}

/// Where cells take the controller's counter out of a loop, has them count for themselves.
pub fn count_in_cells(function: &mut Function, schedule: &Schedule) {
    let arrivals = schedule.arrivals(function);
    let blocks = schedule.order.iter();
    for &header in blocks.filter(|&&block| arrivals[block] == Arrival::Remaining) {
        let shape = schedule.shape(function, header);
        for outcome in outcomes(function, schedule, header) {
            let scalar = outcome.passed(function, |arg| {
                (function[arg].op == Op::Splat).then(|| function[arg].args[0])
            });
            let mut counters = function[header]
                .params
                .iter()
                .filter_map(|&param| shape.induction(function, param));
            let Some(counter) =
                counters.find(|it| scalar == Some(it.param) || scalar == Some(it.next))
            else {
                continue;
            };
            let Some(step) = function.signed_of(counter.step) else {
                continue;
            };
            let own = function.add_param(header, Type::Vector);
            let early = scalar == Some(counter.next);
            let home = if early { header } else { shape.latch };
            let body = std::mem::take(&mut function[home].insts);
            let next = Builder::new(function, home).binary_with(Binary::Add, own, step);
            function[home].insts.extend(body);
            let start = Builder::new(function, shape.preheader).splat(counter.start);
            for (from, arg) in [(shape.preheader, start), (shape.latch, next)] {
                function[from].terminator.edges_mut()[0].args.push(arg);
            }
            for (from, edge) in outcome.edges {
                function[from].terminator.edges_mut()[edge].args[outcome.index] =
                    if early { next } else { own };
            }
        }
    }
}
