//! What becomes of the iterations that do not fill a block, given that a transfer writes whole lines.

use connex_ir::{Block, Loop, Op, Value};

use crate::algebra::Guard;
use crate::nest::Nest;
use crate::plan::{Access, Plan, Source, Stream};

/// With fewer iterations than one block has, every kind is [`Tail::Staged`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tail {
    /// The last block is partial, and the controller copies its results.
    Staged,
    /// The last block moves back to be whole, and does some iterations again.
    Repeats,
    /// The last block moves back to be whole, and runs after the one that it overlaps, on the same
    /// thread. The cells that they share keep what that one wrote.
    Follows,
    /// In a wavefront, the first block is the partial one. What it writes beyond its own
    /// iterations, the next block overwrites.
    Leads,
}

impl Plan {
    pub fn choose_tail(&self, nest: &Nest) -> Tail {
        let (schedule, streams) = (&self.schedule, &self.layout.streams);
        let counts = self.lookups.0.iter().any(|it| it.is_histogram());
        let accumulates = counts || !schedule.reductions[&nest.root].is_empty();
        let mut columns = streams.iter().flat_map(|stream| &stream.columns);
        // A shift under a mask would bring the first real cell nothing from the idle one before it.
        let shifts_under_mask = columns.any(|column| matches!(column.source, Source::Shift(_)))
            && self.is_hazardous(nest, nest.blocks(nest.root), nest.root);
        let mut written = streams.iter().flat_map(Stream::written);
        if schedule.is_wavefront() {
            Tail::Leads
        } else if nest.searches()
            || !schedule.scans.is_empty()
            || schedule.ragged.is_some()
            || self.descends(nest)
        {
            Tail::Staged
        } else if schedule.lane().is_some()
            && !(self.in_place || accumulates || self.layout.updates())
        {
            Tail::Repeats
        } else if written.clone().next().is_some()
            && written.all(|(_, write)| write.is_plain())
            && !shifts_under_mask
        {
            Tail::Follows
        } else {
            Tail::Staged
        }
    }

    /// Whether tiles may have to run in the order of a loop that goes down through memory.
    pub fn descends(&self, nest: &Nest) -> bool {
        self.schedule.backward && (self.unordered != Guard::TRUE || nest.searches())
    }

    /// Whether a cell that has no iteration could fault or loop in these blocks of `owner`.
    pub fn is_hazardous(&self, nest: &Nest, blocks: &[Block], owner: Loop) -> bool {
        let schedule = &self.schedule;
        let faults = |block: Block, inst: Value| {
            // What all cells share is safe if the real ones are sure to ask for it too.
            let is_sure = nest.is_sure(block);
            let mut accesses = nest.references.iter().zip(&self.accesses);
            match (nest.function[inst].op, &nest.function[inst].args[..]) {
                (Op::Binary(op), &[_, divisor]) if op.divides() => {
                    schedule.varying[divisor] || !is_sure && nest.ranges[divisor].contains(0)
                }
                _ => match accesses.find(|(it, _)| it.inst == inst) {
                    Some((it, Access::Scalar)) => !is_sure && !it.is_fixed_in_object(),
                    found => matches!(found, Some((_, Access::Indexed(..)))),
                },
            }
        };
        let loops = |block| {
            let own = nest.flow.loops.of(block);
            own.is_some_and(|id| id != owner && schedule.role(id).is_none())
        };
        blocks.iter().any(|&block| {
            schedule.diverging_at(nest, block).is_some()
                && (loops(block)
                    || nest.function[block]
                        .insts
                        .iter()
                        .any(|&inst| faults(block, inst)))
        })
    }
}
