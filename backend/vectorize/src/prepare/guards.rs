//! Moves a condition around an inner loop into its body, so that the loop always runs and can span the cells.
//!
//! ```c
//! if (a[i][k]) for (int j = 0; j < n; j++) ...    // becomes  for (int j = 0; j < n; j++) if (a[i][k]) ...
//! ```

use connex_ir::{
    Binary, Block, Builder, Condition, Edge, Function, Loop, Op, Terminator, Type, Value,
};
use connex_optimize::analysis::{Flow, Shape};
use connex_optimize::loops;

/// A branch round a loop and nothing else.
struct Guarded<'a> {
    shape: Shape<'a>,
    branch: Block,
    /// The number of the branch's edge that leads to the loop.
    side: usize,
    /// The number of the header's edge that stays in it.
    stays: usize,
}

/// Moves one, if there is any.
pub fn sink_one(function: &mut Function) -> bool {
    let flow = &loops::canonicalize(function);
    let found = flow
        .loops
        .all
        .keys()
        .find_map(|id| Guarded::new(function, flow, id));
    found.map(|it| it.sink(function)).is_some()
}

impl<'a> Guarded<'a> {
    fn new(function: &Function, flow: &'a Flow, id: Loop) -> Option<Guarded<'a>> {
        let shape = Shape::new(function, flow, id).filter(Shape::is_innermost)?;
        let &[branch] = flow.cfg.predecessors(shape.preheader) else {
            return None;
        };
        let Terminator::Branch { edges, .. } = &function[branch].terminator else {
            return None;
        };
        let side = edges.iter().position(|edge| edge.to == shape.preheader)?;
        let counter = shape.counter(function, shape.header)?;
        let homes = function.homes(&flow.cfg);
        // The loop is as long when it has nothing to do as when it has.
        let is_steady =
            |value: Value| homes[value].is_none_or(|home| flow.loops.of(home).is_none());
        let is_short = is_steady(counter.bound)
            && (counter.condition, counter.reversed, counter.step) == (Condition::Lt, false, 1)
            && (is_steady(counter.induction.start)
                || is_outer_counter(function, flow, &shape, counter.induction.start));
        let only_counts = |&param: &Value| {
            shape
                .induction(function, param)
                .is_some_and(|it| is_steady(it.step))
        };
        let leaves = &function[shape.header].terminator.edges()[counter.exit];
        let fits = is_short
            && flow.loops.of(branch).is_some()
            && flow.loops.of(branch) == flow.loops[id].parent
            && shape.exits(function).len() == 1
            && past_jumps(function, leaves) == past_jumps(function, &edges[1 - side])
            && function[shape.header].params.iter().all(only_counts)
            && function[shape.preheader].params.is_empty()
            && (function[shape.header].insts.iter()).all(|&inst| is_harmless(function, inst));
        fits.then_some(Guarded {
            shape,
            branch,
            side,
            stays: 1 - counter.exit,
        })
    }

    fn sink(&self, function: &mut Function) {
        let (header, guard) = (self.shape.header, function[self.branch].terminator.clone());
        self.always_enter(function);
        let [test, skip] = [(); 2].map(|()| function.add_block());
        let params = function[header].params.clone();
        let steps = params
            .iter()
            .filter_map(|&it| self.shape.induction(function, it));
        let steps: Vec<_> = steps.collect();
        let mut builder = Builder::new(function, skip);
        let next = steps
            .iter()
            .map(|it| builder.binary(Binary::Add, it.param, it.step));
        let next: Vec<Value> = next.collect();
        builder.jump(header, &next);

        let stays = &mut function[header].terminator.edges_mut()[self.stays];
        let body = std::mem::replace(stays, test.into());
        function[test].terminator = guard;
        let edges = function[test].terminator.edges_mut();
        (edges[self.side], edges[1 - self.side]) = (body, skip.into());
        loops::canonicalize(function);
    }

    /// What prepares the loop moves before the branch if it is harmless, and otherwise stays under it.
    fn always_enter(&self, function: &mut Function) {
        let (preheader, mut kept) = (self.shape.preheader, Vec::new());
        for inst in std::mem::take(&mut function[preheader].insts) {
            let waits = function[inst].args.iter().any(|arg| kept.contains(arg));
            match waits || !is_harmless(function, inst) {
                true => kept.push(inst),
                false => function[self.branch].insts.push(inst),
            }
        }
        let (mut results, mut zeros) = (kept.clone(), Vec::new());
        results.retain(|&inst| function[inst].ty != Type::Void);
        for &result in &results {
            let ty = function[result].ty;
            let param = function.add_param(preheader, ty);
            function.map_uses(|value| if value == result { param } else { value });
            zeros.push(function.constant(ty, 0));
        }
        let detour = function.add_block();
        function[detour].insts = kept;
        function[detour].terminator = Terminator::Jump(Edge::new(preheader, &results));
        let edges = function[self.branch].terminator.edges_mut();
        (edges[self.side], edges[1 - self.side]) = (detour.into(), Edge::new(preheader, &zeros));
    }
}

fn is_harmless(function: &Function, inst: Value) -> bool {
    function[inst].op.is_pure() && loops::is_speculable(function, inst)
}

/// Whether a value is a counter of a loop around `shape`, or a constant away from one.
fn is_outer_counter(function: &Function, flow: &Flow, shape: &Shape, value: Value) -> bool {
    let inst = &function[value];
    let base = match (inst.op, &inst.args[..]) {
        (Op::Binary(Binary::Add), &[base, offset]) if function.bits_of(offset).is_some() => base,
        _ => value,
    };
    let mut around = flow.loops.around(shape.preheader);
    around.any(|id| {
        Shape::new(function, flow, id).is_some_and(|it| it.induction(function, base).is_some())
    })
}

/// Where an edge leads, through one block that does nothing.
fn past_jumps<'f>(function: &'f Function, edge: &'f Edge) -> &'f Edge {
    let data = &function[edge.to];
    match &data.terminator {
        Terminator::Jump(onward) if data.insts.is_empty() && data.params.is_empty() => onward,
        _ => edge,
    }
}
