//! The parts of a loop in canonical form, its induction variables and its trip count.

use connex_ir::{Binary, Block, Condition, Function, Loop, Op, Table, Terminator, Value, evaluate};
use smallvec::SmallVec;

use super::{Flow, NEAR_OFFSETS, comparison};
use crate::edit::{edge_to, edges_to};

/// Through how many instructions a simulation follows a first value, a next value and a test.
const FIRST_DEPTH: u32 = 3;
const NEXT_DEPTH: u32 = 4;
const TEST_DEPTH: u32 = 5;

/// A loop that is entered by a jump from one block, and has one back edge.
#[derive(Clone, Copy)]
pub struct Shape<'a> {
    pub flow: &'a Flow,
    pub id: Loop,
    pub preheader: Block,
    pub header: Block,
    pub latch: Block,
}

/// A header parameter to which each iteration adds `step`. The step may vary unless it is constant.
#[derive(Clone, Copy, Debug)]
pub struct Induction {
    pub param: Value,
    pub start: Value,
    pub step: Value,
    pub next: Value,
}

/// A branch that stays in the loop while an induction variable compares so with a bound.
#[derive(Clone, Copy, Debug)]
pub struct Counter {
    pub induction: Induction,
    pub step: i64,
    /// The variable, or it plus `offset`.
    pub tested: Value,
    pub offset: i64,
    pub condition: Condition,
    /// Whether the bound is the first operand of the condition.
    pub reversed: bool,
    pub bound: Value,
    /// The number of the edge that leaves.
    pub exit: usize,
}

impl<'a> Shape<'a> {
    pub fn new(function: &Function, flow: &'a Flow, id: Loop) -> Option<Shape<'a>> {
        let header = flow.loops[id].header;
        let &[preheader, latch] = flow.cfg.predecessors(header) else {
            return None;
        };
        let jumps = matches!(function[preheader].terminator, Terminator::Jump(_));
        jumps.then_some(Shape {
            flow,
            id,
            preheader,
            header,
            latch,
        })
    }

    pub fn blocks(&self) -> &'a [Block] {
        &self.flow.loops[self.id].blocks
    }

    pub fn contains(&self, block: Block) -> bool {
        self.flow.loops.contains(self.id, block)
    }

    /// Whether a block is in the loop but in none of its inner loops.
    pub(crate) fn owns(&self, block: Block) -> bool {
        self.flow.loops.of(block) == Some(self.id)
    }

    /// Whether a value is defined in the loop. One that is newer than `homes` is taken not to be.
    pub fn defines(&self, homes: &Table<Value, Option<Block>>, value: Value) -> bool {
        matches!(homes.get(value), Some(&Some(home)) if self.contains(home))
    }

    /// Passes the first and the next value to the header's newest parameter.
    pub(crate) fn pass(&self, function: &mut Function, first: Value, next: Value) {
        for (from, value) in [(self.preheader, first), (self.latch, next)] {
            edges_to(function, from, self.header).for_each(|edge| edge.args.push(value));
        }
    }

    pub fn is_innermost(&self) -> bool {
        self.flow.loops[self.id].children.is_empty()
    }

    /// Whether every iteration that is followed by another passes this block.
    pub fn always_runs(&self, block: Block) -> bool {
        self.flow.dominators.dominates(block, self.latch)
    }

    pub fn instructions(&self, function: &Function) -> Vec<Value> {
        self.blocks()
            .iter()
            .flat_map(|&block| &function[block].insts)
            .copied()
            .collect()
    }

    /// Instructions and edges.
    pub fn size(&self, function: &Function) -> usize {
        let size = |&block: &Block| {
            function[block].insts.len() + function[block].terminator.edges().len() / 2
        };
        self.blocks().iter().map(size).sum()
    }

    /// The edges that leave, as a block and an edge's number.
    pub fn exits(&self, function: &Function) -> SmallVec<[(Block, usize); 4]> {
        let mut exits = SmallVec::new();
        for &block in self.blocks() {
            let edges = function[block].terminator.edges().iter().enumerate();
            exits.extend(
                edges
                    .filter(|(_, edge)| !self.contains(edge.to))
                    .map(|(index, _)| (block, index)),
            );
        }
        exits
    }

    /// The first and the next value of a header parameter.
    pub fn arguments(&self, function: &Function, param: Value) -> Option<[Value; 2]> {
        let index = function[self.header]
            .params
            .iter()
            .position(|&other| other == param)?;
        Some(
            [self.preheader, self.latch]
                .map(|from| edge_to(function, from, self.header).args[index]),
        )
    }

    pub fn induction(&self, function: &Function, param: Value) -> Option<Induction> {
        let [start, next] = self.arguments(function, param)?;
        let step = match (function[next].op, &function[next].args[..]) {
            (Op::Binary(Binary::Add), &[a, step] | &[step, a]) if a == param => step,
            _ => return None,
        };
        Some(Induction {
            param,
            start,
            step,
            next,
        })
    }

    /// How `block` counts iterations. The caller checks that the bound does not vary.
    pub fn counter(&self, function: &Function, block: Block) -> Option<Counter> {
        let Terminator::Branch {
            condition, edges, ..
        } = &function[block].terminator
        else {
            return None;
        };
        let exit = edges.iter().position(|edge| !self.contains(edge.to))?;
        let (condition, pair) = comparison(function, *condition, exit == 1)?;
        (0..2).find_map(|side| {
            let (tested, inst) = (pair[side], &function[pair[side]]);
            let (param, offset) = match inst.op {
                Op::Binary(Binary::Add) => (inst.args[0], function.signed_of(inst.args[1])?),
                _ => (tested, 0),
            };
            let induction = self.induction(function, param)?;
            let step = function.signed_of(induction.step)?;
            Some(Counter {
                induction,
                step,
                tested,
                offset,
                condition,
                reversed: side == 1,
                bound: pair[1 - side],
                exit,
            })
        })
    }

    /// How often the back edge is taken at most, found by running the loop's tests for up to
    /// `limit` iterations on constants.
    pub fn simulated_trips(&self, function: &Function, limit: u32) -> Option<u32> {
        let tests = self
            .exits(function)
            .into_iter()
            .filter(|exit| self.always_runs(exit.0));
        tests
            .filter_map(|(block, exit)| self.simulate(function, block, exit, limit))
            .min()
    }

    /// Whether the header's branch is known to stay in the loop the first time.
    pub(crate) fn passes_first_test(&self, function: &Function) -> bool {
        let Terminator::Branch {
            condition, edges, ..
        } = &function[self.header].terminator
        else {
            return false;
        };
        let outcome = known(
            function,
            *condition,
            &function[self.header].params,
            &self.first_state(function),
            TEST_DEPTH,
        );
        matches!(outcome, Some((None, bits)) if self.contains(edges[usize::from(bits == 0)].to))
    }

    fn first_state(&self, function: &Function) -> SmallVec<[Option<Known>; 8]> {
        let first = &edge_to(function, self.preheader, self.header).args;
        first
            .iter()
            .map(|&arg| known(function, arg, &[], &[], FIRST_DEPTH))
            .collect()
    }

    fn simulate(&self, function: &Function, block: Block, exit: usize, limit: u32) -> Option<u32> {
        let Terminator::Branch { condition, .. } = function[block].terminator else {
            return None;
        };
        let params = &function[self.header].params;
        let next = &edge_to(function, self.latch, self.header).args;
        let mut state = self.first_state(function);
        for trips in 0..=limit {
            let (None, bits) = known(function, condition, params, &state, TEST_DEPTH)? else {
                return None;
            };
            if usize::from(bits == 0) == exit {
                return Some(trips);
            }
            let step = |(&arg, now): (&Value, &Option<Known>)| {
                now.and_then(|_| known(function, arg, params, &state, NEXT_DEPTH))
            };
            state = next.iter().zip(&state).map(step).collect();
        }
        None
    }
}

/// A constant, or a constant distance from the start of an object.
type Known = (Option<Op>, u64);

fn known(
    function: &Function,
    value: Value,
    params: &[Value],
    state: &[Option<Known>],
    depth: u32,
) -> Option<Known> {
    let inst = &function[value];
    let operand = |index: usize| {
        known(
            function,
            inst.args[index],
            params,
            state,
            depth.checked_sub(1)?,
        )
    };
    match (inst.op, inst.args.len()) {
        (Op::Const(bits), _) => Some((None, bits)),
        (Op::Address(symbol, offset), _) => {
            Some((Some(Op::Address(symbol, 0)), (offset as u32).into()))
        }
        (Op::Slot(_), _) => Some((Some(inst.op), 0)),
        (Op::Param, _) => state[params.iter().position(|&param| param == value)?],
        (op, 1) => {
            let (None, bits) = operand(0)? else {
                return None;
            };
            Some((
                None,
                evaluate::operation(op, inst.ty, function[inst.args[0]].ty, &[bits])?,
            ))
        }
        (op, 2) => {
            let ((one, a), (other, b)) = (operand(0)?, operand(1)?);
            let is_near = |offset: u64| NEAR_OFFSETS.contains(&(offset as i64));
            let object = match op {
                Op::Binary(Binary::Add) if one.is_none() || other.is_none() => one.or(other),

                Op::Compare(_) if one == other && (one.is_none() || is_near(a) && is_near(b)) => {
                    None
                }
                _ if one.is_none() && other.is_none() => None,
                _ => return None,
            };
            Some((
                object,
                evaluate::operation(op, inst.ty, function[inst.args[0]].ty, &[a, b])?,
            ))
        }
        _ => None,
    }
}
