//! Threads a state machine: a loop that switches on a variable which its arms set to constants.
//!
//! The blocks between setting the state and switching on it are copied once for each arm of the
//! switch, and each copy jumps straight to its arm. The loop usually ends up with several entries.

use connex_ir::{Block, BlockData, Function, Op, Table, Terminator, Value};
use rustc_hash::FxHashMap;

use super::form::shapes;
use crate::Context;
use crate::analysis::{Flow, Ranges, Shape};
use crate::edit::{Cloner, edges_to, spill_escaping};
use crate::scalar::promote_slots;

/// Limits on the instructions and blocks of the region, and of all its copies.
const REGION: usize = 32;
const COPIES: usize = 800;
/// Each copy starts with all the edges of the switch, so one with more is left alone.
const EDGES: usize = 1024;

#[derive(Clone, Copy, PartialEq)]
enum Route {
    /// The state goes on as it came.
    Carry,
    /// The state is one that takes this edge of the switch.
    Decide(usize),
}

struct Machine {
    dispatch: Block,
    /// Each block of the region, and its value that the switch will test next.
    region: Vec<(Block, Value)>,
    /// Its instructions and jumps.
    size: usize,
    /// The edges into the region, as a block and an edge's number.
    routes: Vec<(Block, usize, Route)>,
}

pub(crate) fn thread_state_machines(
    function: &mut Function,
    context: &Context,
    flow: &Flow,
) -> bool {
    let switches = |block: &BlockData| matches!(block.terminator, Terminator::Switch { .. });
    if !context.level.copies_freely()
        || !flow.has_loops()
        || !function.blocks.values().any(switches)
    {
        return false;
    }
    let ranges = Ranges::new(function, &flow.cfg, &flow.dominators);
    let machines: Vec<Machine> = shapes(function, flow)
        .iter()
        .filter_map(|shape| Machine::find(function, &ranges, shape))
        .collect();
    if machines.is_empty() {
        return false;
    }
    let mut copied = Table::filled(function.blocks.len(), false);
    machines
        .iter()
        .flat_map(|machine| &machine.region)
        .for_each(|&(block, _)| copied[block] = true);
    spill_escaping(function, &flow.cfg, |home, _| copied[home]);
    machines.iter().for_each(|machine| machine.thread(function));
    promote_slots(function);
    true
}

impl Machine {
    fn find(function: &Function, ranges: &Ranges, shape: &Shape) -> Option<Machine> {
        let state_of = |&block: &Block| match &function[block].terminator {
            Terminator::Switch { value, edges, .. }
                if edges.len() <= EDGES && shape.owns(block) =>
            {
                function[shape.header]
                    .params
                    .contains(value)
                    .then_some((block, *value))
            }
            _ => None,
        };
        let (dispatch, state) = shape.blocks().iter().find_map(state_of)?;
        let mut machine = Machine {
            dispatch,
            region: vec![(dispatch, state)],
            size: function[dispatch].insts.len(),
            routes: Vec::new(),
        };
        let mut next = 0;
        while let Some(&(block, carrier)) = machine.region.get(next) {
            next += 1;
            let mut sources = shape.flow.cfg.predecessors(block).to_vec();
            sources.dedup();
            for from in sources {
                let edges = function[from].terminator.edges().iter().enumerate();
                for (index, edge) in edges.filter(|(_, edge)| edge.to == block) {
                    let value = function.before_edge(edge, carrier);
                    let learned = ranges.on_edge(function, from, index);
                    let route = match ranges.given(function, from, &learned, value).value() {
                        Some(known) => {
                            let bits = function[value].ty.wrap(known as u64);
                            Some(Route::Decide(
                                function[dispatch].terminator.edge_taken(bits),
                            ))
                        }
                        None => machine.extend(function, shape, from, value),
                    };
                    (machine.routes).extend(route.map(|route| (from, index, route)));
                }
            }
        }
        let mut routes = machine.routes.iter();
        let decided = routes.any(|&(from, _, route)| route != Route::Carry && shape.contains(from));
        let fits = machine.size <= REGION && machine.size * machine.arms().len() <= COPIES;
        (decided && fits).then_some(machine)
    }

    /// Takes a block that passes on `state` into the region if it can, and gives its route if it is there.
    fn extend(
        &mut self,
        function: &Function,
        shape: &Shape,
        from: Block,
        state: Value,
    ) -> Option<Route> {
        let insts = &function[from].insts;
        let grown = self.size + 1 + insts.len();
        if grown <= REGION
            && self.carrier(from).is_none()
            && shape.owns(from)
            && function[state].op == Op::Param
            && !insts
                .iter()
                .any(|&inst| matches!(function[inst].op, Op::Asm(_)))
        {
            self.size = grown;
            self.region.push((from, state));
        }
        (from != self.dispatch && self.carrier(from) == Some(state)).then_some(Route::Carry)
    }

    fn carrier(&self, block: Block) -> Option<Value> {
        self.region
            .iter()
            .find(|member| member.0 == block)
            .map(|member| member.1)
    }

    fn arms(&self) -> Vec<usize> {
        let decisions = self.routes.iter().filter_map(|route| {
            if let Route::Decide(arm) = route.2 {
                Some(arm)
            } else {
                None
            }
        });
        let mut arms: Vec<usize> = decisions.collect();
        arms.sort_unstable();
        arms.dedup();
        arms
    }

    /// Each block must by now use no value of another.
    fn thread(&self, function: &mut Function) {
        let mut copies: FxHashMap<(usize, Block), Block> = FxHashMap::default();
        let arms = self.arms();
        for (&arm, &(block, _)) in arms
            .iter()
            .flat_map(|arm| self.region.iter().map(move |member| (arm, member)))
        {
            let mut cloner = Cloner::default();
            cloner.clone_blocks(function, &[block]);
            let copy = cloner.block(block);
            function[copy].source_loop = None;
            edges_to(function, copy, copy).for_each(|edge| edge.to = block);
            copies.insert((arm, block), copy);
        }
        for &(from, index, route) in &self.routes {
            let to = function[from].terminator.edges()[index].to;
            let versions = arms
                .iter()
                .filter_map(|&arm| Some((Some(arm), *copies.get(&(arm, from))?)));
            for (own, version) in versions.chain([(None, from)]) {
                let arm = if let Route::Decide(arm) = route {
                    Some(arm)
                } else {
                    own
                };
                function[version].terminator.edges_mut()[index].to =
                    arm.map_or(to, |arm| copies[&(arm, to)]);
            }
        }
        for arm in arms {
            let terminator = &mut function[copies[&(arm, self.dispatch)]].terminator;
            *terminator = Terminator::Jump(terminator.edges()[arm].clone());
        }
    }
}
