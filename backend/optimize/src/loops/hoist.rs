//! Moves what a loop computes the same way every time to its preheader.

use connex_ir::{Binary, Block, Edge, Function, Op, Table, Value};

use super::form::shapes;
use crate::Context;
use crate::analysis::{Aliases, Extent, Flow, Shape};
use crate::edit::{instructions, use_counts};

/// Beyond this many different writes, a loop is taken to write everything.
const WRITES: usize = 48;
/// In a larger loop, registers are not spent on blocks that may rarely run.
const SMALL_LOOP: usize = 48;

pub(crate) fn hoist_invariants(function: &mut Function, context: &Context, flow: &Flow) -> bool {
    let mut addresses = Table::filled(function.values.len(), false);
    for inst in instructions(function)
        .filter(|&inst| matches!(function[inst].op, Op::Load(_) | Op::Store(_)))
    {
        addresses[function[inst].args[0]] = true;
    }
    let mut hoister = Hoister {
        addresses,
        aliases: Aliases::new(function, &flow.cfg, context),
        homes: function.homes(&flow.cfg),
        uses: use_counts(function, &flow.cfg),
        context,
    };
    let mut changed = false;
    for shape in shapes(function, flow) {
        changed |= hoister.hoist(function, &shape);
    }
    changed
}

/// Whether an instruction may end the program, or leave a loop other than by an edge.
pub(super) fn may_stop(function: &Function, context: &Context, inst: Value) -> bool {
    match function[inst].op {
        Op::Call(_) => context.summary(function, inst).acts,
        Op::Store(access) => access.volatile,
        op => matches!(op, Op::Asm(_)),
    }
}

/// Each block of a loop, and how many of its instructions are sure to run once the loop is entered.
pub(super) fn with_certainty(
    function: &Function,
    context: &Context,
    shape: &Shape,
) -> Vec<(Block, usize)> {
    let stops = |&inst: &Value| may_stop(function, context, inst);
    let first_stop = |block: Block| function[block].insts.iter().position(stops);
    let may_leave = |&block: &Block| {
        let mut edges = function[block].terminator.edges().iter();
        let exits = edges.any(|edge| !shape.contains(edge.to));
        first_stop(block).is_some()
            || exits && !(block == shape.header && shape.passes_first_test(function))
    };
    // The blocks' order would not do: an inner loop's way out of the nest may come after what follows it.
    let (blocks, dominators) = (shape.blocks().iter().copied(), &shape.flow.dominators);
    let last_certain = (blocks.clone().filter(may_leave))
        .fold(shape.latch, |last, block| dominators.common(last, block));
    let certain = |block: Block| match dominators.dominates(block, last_certain) {
        true => first_stop(block).unwrap_or(function[block].insts.len()),
        false => 0,
    };
    blocks.map(|block| (block, certain(block))).collect()
}

/// What a loop writes, unless that is too much to list.
fn writes(function: &Function, aliases: &Aliases, shape: &Shape) -> Option<Vec<Extent>> {
    let mut writes = Vec::new();
    for inst in shape.instructions(function) {
        let extent = aliases.writes(function, inst);
        if extent != Extent::Nothing && !writes.contains(&extent) {
            writes.push(extent);
        }
        if writes.len() > WRITES {
            return None;
        }
    }
    Some(writes)
}

/// Whether an instruction can run where the program did not ask for it.
pub fn is_speculable(function: &Function, inst: Value) -> bool {
    match function[inst].op {
        Op::Binary(op) if op.divides() => function
            .bits_of(function[inst].args[1])
            .is_some_and(|bits| bits != 0),
        op => !op.may_fault(),
    }
}

struct Hoister<'a> {
    context: &'a Context<'a>,
    aliases: Aliases<'a>,
    homes: Table<Value, Option<Block>>,
    uses: Table<Value, u32>,
    addresses: Table<Value, bool>,
}

impl Hoister<'_> {
    fn hoist(&mut self, function: &mut Function, shape: &Shape) -> bool {
        let writes = writes(function, &self.aliases, shape);
        let before = function[shape.preheader].insts.len();
        let small = shape.size(function) <= SMALL_LOOP;
        for (block, certain) in with_certainty(function, self.context, shape) {
            if !shape.owns(block) {
                continue;
            }
            let loops = &shape.flow.loops;
            let enters_loop = |edge: &Edge| loops.depth(edge.to) > loops.depth(block);
            let worthwhile = small
                || shape.always_runs(block)
                || function[block].terminator.edges().iter().any(enters_loop);
            for (index, inst) in std::mem::take(&mut function[block].insts)
                .into_iter()
                .enumerate()
            {
                let wanted = worthwhile
                    || matches!(
                        function[inst].op,
                        Op::Load(_)
                            | Op::ThreadIndex
                            | Op::Binary(Binary::Div | Binary::DivUnsigned)
                    );
                let invariant = function[inst]
                    .args
                    .iter()
                    .all(|&arg| !shape.defines(&self.homes, arg));
                let moves = wanted
                    && invariant
                    && self.can_move(function, inst, writes.as_deref(), index < certain);
                if !invariant && worthwhile {
                    self.reassociate(function, shape, inst);
                }
                let home = if moves { shape.preheader } else { block };
                function[home].insts.push(inst);
                self.homes[inst] = Some(home);
            }
        }
        function[shape.preheader].insts.len() != before
    }

    fn can_move(
        &self,
        function: &Function,
        inst: Value,
        writes: Option<&[Extent]>,
        certain: bool,
    ) -> bool {
        let read = self.aliases.reads(function, inst);
        let unchanged = || {
            let constant = matches!(read, Extent::Place(place) if self.aliases.is_constant(&place));
            constant
                || writes.is_some_and(|writes| {
                    !writes
                        .iter()
                        .any(|written| self.aliases.may_overlap(written, &read))
                })
        };
        match (function[inst].op, read) {
            (Op::Load(access), Extent::Place(place)) if !access.volatile => {
                (certain || self.aliases.is_readable(function, &place)) && unchanged()
            }
            (Op::Call(_), _) => {
                certain && self.context.summary(function, inst).is_removable() && unchanged()
            }
            (op, _) => op.is_pure() && (certain || is_speculable(function, inst)),
        }
    }

    /// Turns `(varying ∘ a) ∘ b` into `varying ∘ (a ∘ b)`. An address keeps its constant, which costs nothing.
    fn reassociate(&mut self, function: &mut Function, shape: &Shape, inst: Value) {
        use Binary::{Add, And, Mul, Or, Xor};
        let op @ Op::Binary(Add | And | Mul | Or | Xor) = function[inst].op else {
            return;
        };
        let is_address = op == Op::Binary(Add) && self.addresses.get(inst) == Some(&true);
        let split = |value: Value| {
            let args = &function[value].args;
            let fixed = (0..2).find(|&side| !shape.defines(&self.homes, args[side]))?;
            let absorbed = is_address && function.bits_of(args[fixed]).is_some();
            (!absorbed).then_some((args[1 - fixed], args[fixed]))
        };
        let Some((inner, b)) = split(inst) else {
            return;
        };
        let single = function[inner].op == op && self.uses.get(inner) == Some(&1);
        let Some((varying, a)) = single.then(|| split(inner)).flatten() else {
            return;
        };
        let both = function.add_inst(op, function[inst].ty, &[a, b], function[inst].location);
        function[shape.preheader].insts.push(both);
        self.homes.grow(function.values.len(), None);
        self.homes[both] = Some(shape.preheader);
        self.aliases.define(function, both);
        function[inst].args = [varying, both][..].into();
    }
}
