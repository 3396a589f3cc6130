//! The issue slots of a nest's body on the array.

use connex_ir::{Block, Loop, Op, Type, Value};
use rustc_hash::FxHashSet;

use super::Model;
use super::scalar::{scalar_cost, working};
use crate::nest::Reference;
use crate::plan::sizes::{self, Sizes};
use crate::plan::{Access, Axis, Part, Role, Source, Stream};

/// Instructions, counted from the generated code.
const ITERATION: f64 = 2.5;
const NEIGHBOUR: f64 = 6.0;
const SWEEP: f64 = 3.0;
const TOTAL: f64 = 14.0;
/// Array registers that carried values may take before others spill.
const REGISTERS: f64 = 13.0;
/// The most instructions in a body whose rows are jammed.
const LARGEST_JAM: f64 = 500.0;

impl Model<'_> {
    /// The issue slots of one pass through the body, for all the jammed rows.
    pub fn body(&self) -> f64 {
        let Model { nest, plan, .. } = *self;
        let (jam, phases) = (plan.layout.jam as f64, plan.layout.phases as f64);
        let chances = sizes::chances(nest);
        let (cells, scans) = (self.hardware.cells as f64, plan.schedule.scans.len() as f64);
        // The other threads fill part of the time that a scan's shifts take.
        let mut slots = ITERATION + scans * (6.0 * cells.log2() + 20.0 + cells / 8.0);
        let mut size = 0.0;
        for &block in nest.blocks(nest.root) {
            let each = |inst| match plan.schedule.varying[inst] {
                _ if matches!(nest.function[inst].op, Op::Load(_) | Op::Store(_)) => 0.0,
                true => {
                    phases * f64::from(connex_lanes::slots(&nest.function, inst).unwrap_or(0.0))
                }
                false => scalar_cost(&nest.function, inst).0,
            };
            let control = match nest
                .flow
                .loops
                .of(block)
                .filter(|&id| block == nest.header(id))
                .map(|id| (id, plan.schedule.role(id)))
            {
                Some((id, Some(Role::Strip | Role::Sweep))) => {
                    let totals = jam * TOTAL * plan.schedule.reductions[&id].len() as f64;
                    ITERATION + self.spills(id) + (SWEEP + totals) / self.repeats(id)
                }
                Some((id, Some(Role::Serial | Role::Shared))) => ITERATION + self.spills(id),
                Some((_, Some(Role::Skewed))) => 3.0 * ITERATION,
                Some((_, Some(_))) => 0.0,
                _ => {
                    jam * phases
                        * 3.0
                        * (nest.function[block].terminator.edges().len().max(1) - 1) as f64
                }
            };
            let own =
                jam * working(nest, block).map(each).sum::<f64>() + self.memory(block) + control;
            let taken = (chances[block] * self.hardware.cells as f64).clamp(0.25, 1.0);
            slots += own * taken * Sizes::runs(nest, block, |id| self.repeats(id));
            size += own;
        }
        if jam > 1.0 && size > LARGEST_JAM {
            f64::INFINITY
        } else {
            slots
        }
    }

    fn spills(&self, id: Loop) -> f64 {
        let Model { nest, plan, .. } = *self;
        let is_narrow = |value: Value| {
            nest.ranges[value].is_within(-0x8000, 0x7FFF) || nest.ranges[value].is_within(0, 0xFFFF)
        };
        let limbs = |value: Value| {
            if nest.function[value].ty == Type::I32 && is_narrow(value) {
                1.0
            } else {
                f64::from(nest.function[value].ty.bits() / 16)
            }
        };
        let carried: f64 = nest
            .carried(id)
            .filter(|&param| plan.schedule.varying[param])
            .map(limbs)
            .sum();
        let held = plan.layout.streams.iter().filter(|stream| {
            stream.writes
                && stream
                    .scope
                    .is_none_or(|scope| scope != id && nest.encloses(scope, id))
        });
        let live = carried * plan.layout.phases as f64
            + held.map(|stream| stream.columns.len() as f64).sum::<f64>();
        2.0 * (live * plan.layout.jam as f64 - REGISTERS).max(0.0)
    }

    /// The slots of a block's loads and stores, counting once what the jammed rows share.
    fn memory(&self, block: Block) -> f64 {
        let Model { nest, plan, .. } = *self;
        let (layout, row) = (&plan.layout, plan.schedule.row());
        let (mut slots, mut seen) = (0.0, FxHashSet::default());
        let references = nest.references.iter().enumerate();
        for (place, reference) in references.filter(|each| each.1.block == block) {
            let moves = row.is_some_and(|row| reference.moves_with(row));
            let rows = if moves { layout.jam } else { 1 };
            slots += self.unstreamed(reference, &plan.accesses[place], rows);
            let pieces = (0..layout.phases)
                .filter_map(|phase| layout.pieces.get(&(place, phase)))
                .flatten();
            for (piece, nth) in pieces.flat_map(|piece| (0..rows).map(move |nth| (piece, nth))) {
                let (stream, mut steps) = (&layout.streams[piece.stream], piece.steps.clone());
                let is_rows = |axis: &Axis| row.is_some_and(|row| axis.loops.contains(&row));
                if let Some(axis) = stream.axes.iter().position(is_rows) {
                    steps[axis] += nth;
                }
                let cells = (piece.stream, piece.column, steps);
                let mut is_new = |part| seen.insert((cells.clone(), part, reference.writes));
                slots += f64::from(piece.part != Part::Whole && is_new(piece.part));
                let mut within = nest
                    .flow
                    .loops
                    .around(block)
                    .take_while(|&id| Some(id) != stream.scope);
                let held =
                    stream.writes && within.any(|id| plan.schedule.role(id) == Some(Role::Serial));
                if is_new(Part::Whole) && !held {
                    slots += self.piece(stream, piece.column);
                }
            }
        }
        slots
    }

    /// The slots of a reference that has no pieces, and that differs in so many of the jammed rows.
    fn unstreamed(&self, reference: &Reference, access: &Access, rows: i64) -> f64 {
        let (layout, bytes) = (&self.plan.layout, reference.bytes());
        match access {
            Access::Scalar if reference.misalignment.is_some() || bytes >= 4 => rows as f64,
            Access::Scalar => 2.0 * rows as f64,
            Access::Indexed(..) => (layout.jam * layout.phases * (2 + bytes / 2)) as f64,
            Access::Piped => NEIGHBOUR,
            Access::Resident(spot) => {
                let each = match spot.offset {
                    None => NEIGHBOUR,
                    Some(0) => 1.5,
                    Some(cells) => 4.0 + cells.abs().min(64) as f64 / 2.0,
                };
                each * (layout.phases * (bytes + 1) / 2) as f64
            }
            Access::Streamed(..) => 0.0,
        }
    }

    fn piece(&self, stream: &Stream, column: usize) -> f64 {
        let (column, cells) = (&stream.columns[column], self.hardware.cells as f64);
        match column.source {
            Source::Shift(_) => NEIGHBOUR + 3.0 * (self.plan.layout.phases - 1) as f64,
            _ if stream.is_reversed() => 9.0 * cells.log2(),
            _ => 1.0,
        }
    }
}
