//! Threads a state machine: a loop that switches on a variable which its arms set to constants.
//!
//! The blocks between setting the state and switching on it are copied once for each arm of the
//! switch, and each copy jumps straight to its arm. The loop usually ends up with several entries.

use connex_ir::{Block, BlockData, Function, Op, Table, Terminator, Value};
use rustc_hash::FxHashMap;

use super::form::shapes;
use crate::analysis::{Flow, Ranges, Shape};
use crate::edit::{Cloner, edges_to, spill_escaping};
use crate::scalar::{edge_taken, promote_slots};
use crate::{Context, Level};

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
    /// The edges into the region, as a block and an edge's number.
    routes: Vec<(Block, usize, Route)>,
}

pub(crate) fn thread_state_machines(
    function: &mut Function,
    context: &Context,
    flow: &Flow,
) -> bool {
    let switches = |block: &BlockData| matches!(block.terminator, Terminator::Switch { .. });
    let may_grow = matches!(context.level, Level::O2 | Level::O3);
    if !may_grow || !flow.has_loops() || !function.blocks.values().any(switches) {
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
        let is_own = |block: Block| shape.flow.loops.of(block) == Some(shape.id);
        let (dispatch, state) =
            shape
                .blocks()
                .iter()
                .find_map(|&block| match function[block].terminator {
                    Terminator::Switch {
                        value, ref edges, ..
                    } if edges.len() <= EDGES
                        && is_own(block)
                        && function[shape.header].params.contains(&value) =>
                    {
                        Some((block, value))
                    }
                    _ => None,
                })?;
        let mut machine = Machine {
            dispatch,
            region: vec![(dispatch, state)],
            routes: Vec::new(),
        };
        let (mut size, mut next) = (function[dispatch].insts.len(), 0);
        while let Some(&(block, carrier)) = machine.region.get(next) {
            next += 1;
            let mut sources = shape.flow.cfg.predecessors(block).to_vec();
            sources.dedup();
            for from in sources {
                for (index, edge) in function[from]
                    .terminator
                    .edges()
                    .iter()
                    .enumerate()
                    .filter(|it| it.1.to == block)
                {
                    let position = function[block]
                        .params
                        .iter()
                        .position(|&param| param == carrier);
                    let value = position.map_or(carrier, |position| edge.args[position]);
                    let known = ranges
                        .given(
                            function,
                            from,
                            &ranges.on_edge(function, from, index),
                            value,
                        )
                        .value();
                    if let Some(known) = known {
                        let onward = edge_taken(
                            &function[dispatch].terminator,
                            function[value].ty.wrap(known as u64),
                        );
                        machine.routes.push((from, index, Route::Decide(onward)));
                        continue;
                    }
                    let grown = size + 1 + function[from].insts.len();
                    let copyable = function[from]
                        .insts
                        .iter()
                        .all(|&inst| !matches!(function[inst].op, Op::Asm(_)));
                    if machine.carrier(from).is_none()
                        && is_own(from)
                        && function[value].op == Op::Param
                        && grown <= REGION
                        && copyable
                    {
                        size = grown;
                        machine.region.push((from, value));
                    }
                    if from != dispatch && machine.carrier(from) == Some(value) {
                        machine.routes.push((from, index, Route::Carry));
                    }
                }
            }
        }
        let decided = machine
            .routes
            .iter()
            .any(|&(from, _, route)| route != Route::Carry && shape.contains(from));
        (decided && size <= REGION && size * machine.arms().len() <= COPIES).then_some(machine)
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
