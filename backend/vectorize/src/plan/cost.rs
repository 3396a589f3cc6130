//! The cost model: the cycles of a plan, of the loop left alone, and the size at which they cross.
//!
//! A plan's threads keep the bus and the issue slots busy at once, so it takes the longer of the
//! two, plus the time to start and to drain. One thread alone pays for both.

use connex_ir::{Binary, Block, FloatBinary, Function, Loop, Op, Type, Value};
use rustc_hash::FxHashSet;

use super::column::{Part, Source};
use super::sizes::{self, Sizes};
use super::{Access, Plan, Role, Stream};
use crate::algebra::{Guard, Poly};
use crate::hardware::Hardware;
use crate::nest::{MOST_TRIPS, Nest};

/// Instructions of the runtime and of generated code, counted from their assembly.
const LAUNCH: f64 = 150.0;
const HELPER_START: f64 = 45.0;
const TILE: f64 = 45.0;
const TRANSFER: f64 = 32.0;
const ITERATION: f64 = 2.5;
const STAGING: f64 = 90.0;
const NEIGHBOUR: f64 = 6.0;
/// Array registers that carried values may take before others spill.
const REGISTERS: f64 = 11.0;
/// The most instructions in a body whose rows are jammed.
const LARGEST_JAM: f64 = 500.0;

#[derive(Clone, Copy, Debug, Default)]
pub struct Estimate {
    pub cycles: f64,
    pub bus: f64,
    pub slots: f64,
    /// Of the loop as it was.
    pub scalar: f64,
}

/// Bus cycles and issue slots.
#[derive(Clone, Copy, Default)]
struct Work {
    bus: f64,
    slots: f64,
}

impl Work {
    fn add(&mut self, other: Work, times: f64) {
        self.bus += other.bus * times;
        self.slots += other.slots * times;
    }

    fn longer(self) -> f64 {
        self.bus.max(self.slots)
    }
}

/// The issue slots of a scalar instruction, and the cycles that it waits besides.
fn scalar_cost(function: &Function, inst: Value) -> (f64, f64) {
    let data = &function[inst];
    let words = if data.ty.bits() == 64 { 3.0 } else { 1.0 };
    match data.op {
        Op::Load(access) => (if access.bytes < 4 { 2.0 } else { words }, 2.0),
        Op::Store(access) => (if access.bytes < 4 { 2.0 } else { 1.0 }, 0.0),
        Op::Binary(op) if op.divides() && function.bits_of(data.args[1]).is_none() => {
            (words * words, 32.0)
        }
        Op::Binary(op) if op.divides() => (3.0 * words, 2.0),
        Op::Binary(Binary::Mul | Binary::MulHigh | Binary::MulHighUnsigned) => (words, 2.0),
        Op::Binary(Binary::Min | Binary::Max | Binary::MinUnsigned | Binary::MaxUnsigned)
        | Op::Select => (2.0 * words, 0.0),
        Op::FloatBinary(FloatBinary::Div) => (50.0 * words, 100.0),
        Op::FloatBinary(_) | Op::Call(_) => (40.0 * words, 20.0),
        Op::FloatCompare(_) => (15.0, 10.0),
        Op::Convert(_) if data.ty.is_float() || function[data.args[0]].ty.is_float() => {
            (20.0, 10.0)
        }
        Op::Convert(_) | Op::Pair => (0.0, 0.0),
        _ => (words, 0.0),
    }
}

/// The issue slots and the cycles of the nest on one thread.
fn scalar(nest: &Nest, hardware: &Hardware, sizes: &Sizes) -> (f64, f64) {
    let (chances, mut slots, mut waits) = (sizes::chances(nest), 0.0, 0.0);
    for &block in nest.blocks(nest.root) {
        let runs = chances[block] * Sizes::runs(nest, block, |id| sizes.trips(id));
        for (issued, waited) in working(nest, block).map(|inst| scalar_cost(&nest.function, inst)) {
            (slots, waits) = (slots + runs * issued, waits + runs * waited);
        }
        slots += runs * f64::from(u8::from(nest.function[block].terminator.edges().len() > 1));
    }
    (slots, slots * hardware.latency + waits)
}

pub fn scalar_cycles(nest: &Nest, hardware: &Hardware) -> f64 {
    scalar(nest, hardware, &Sizes::usual(nest)).1
}

/// A block's instructions, less addressing, counting and what is the same throughout.
fn working(nest: &Nest, block: Block) -> impl Iterator<Item = Value> {
    nest.function[block]
        .insts
        .iter()
        .copied()
        .filter(|&inst| nest.live[inst] && !nest.invariant[inst])
}

struct Model<'a> {
    nest: &'a Nest,
    hardware: &'a Hardware,
    plan: &'a Plan,
    sizes: &'a Sizes,
}

/// Settles a plan's least tile and its estimate.
pub fn price(nest: &Nest, hardware: &Hardware, plan: &mut Plan) {
    let sizes = &Sizes::usual(nest);
    let model = Model {
        nest,
        hardware,
        plan,
        sizes,
    };
    let (fixed, each) = (model.tile(0.0), model.item());
    let least = (8.0 * fixed.longer() / each.longer().max(1.0)).ceil() as i64;
    plan.least_tile = least.clamp(1, plan.layout.tile);
    plan.estimate = Model {
        nest,
        hardware,
        plan,
        sizes,
    }
    .estimate();
}

/// Holds for the sizes at which the plan is clearly faster than the loop was.
pub fn threshold(nest: &Nest, hardware: &Hardware, plan: &Plan) -> Guard {
    let spans = |id: Loop| {
        plan.schedule.spanning().any(|other| other == id)
            && plan.schedule.role(nest.root) != Some(Role::Folded)
    };
    let gains = |lanes: f64, others: f64| {
        let sizes = &Sizes::new(nest, |id| if spans(id) { lanes } else { others });
        let estimate = Model {
            nest,
            hardware,
            plan,
            sizes,
        }
        .estimate();
        estimate.cycles < 0.9 * estimate.scalar
    };
    let least = |gains: &dyn Fn(f64) -> bool| {
        let sizes = (0..=50)
            .rev()
            .map(|step| 2f64.powf(f64::from(step) / 3.0).round());
        sizes.take_while(|&size| gains(size)).last()
    };
    let deepest = nest
        .blocks(nest.root)
        .iter()
        .filter(|&&block| nest.is_sure(block))
        .max_by_key(|&&block| nest.flow.loops.depth(block));
    let is_testable = |&id: &Loop| Sizes::is_unknown(nest, id) && !nest.trips(id).has_counters();
    let others: Vec<Loop> = deepest
        .into_iter()
        .flat_map(|&block| nest.flow.loops.around(block))
        .filter(is_testable)
        .filter(|&id| !spans(id))
        .collect();
    let usual = if others.is_empty() && !spans(nest.root) {
        64.0
    } else {
        4.0
    };
    let Some(lanes) =
        least(&|lanes| gains(lanes, usual)).or(least(&|_| gains(1e5, 1e3)).map(|_| 128.0))
    else {
        return Guard::FALSE;
    };
    let mut guards: Vec<Guard> = plan
        .schedule
        .spanning()
        .filter(|&id| spans(id) && is_testable(&id))
        .take(1)
        .map(|id| Guard::between(nest.trips(id), lanes as i64, MOST_TRIPS))
        .collect();
    if !others.is_empty() {
        let Some(each) = least(&|others| gains(lanes, others)) else {
            return Guard::FALSE;
        };
        let mut product = others
            .iter()
            .fold(Poly::from(1), |all, &id| &all * nest.trips(id));
        let mut bound = each.powi(others.len() as i32);
        if let Some(id) = plan
            .schedule
            .spanning()
            .find(|&id| spans(id) && is_testable(&id))
        {
            (product, bound) = (&product * nest.trips(id), bound * lanes);
        }
        guards.push(Guard::between(
            product,
            (bound as i64).min(MOST_TRIPS),
            i64::from(u32::MAX),
        ));
    }
    Guard::all(guards)
}

impl Model<'_> {
    fn lanes(&self, id: Loop) -> f64 {
        let folded = self.plan.schedule.role(self.nest.root) == Some(Role::Folded);
        self.sizes.trips(id)
            * if folded {
                self.sizes.trips(self.nest.root)
            } else {
                1.0
            }
    }

    fn blocks(&self, id: Loop) -> f64 {
        (self.lanes(id) / self.plan.layout.width as f64).ceil()
    }

    /// How often a loop's body is issued for one row or block of a tile.
    fn repeats(&self, id: Loop) -> f64 {
        match self.plan.schedule.role(id) {
            Some(Role::Row | Role::Folded | Role::Lane) => 1.0,
            Some(Role::Strip) => self.blocks(id),
            Some(Role::Serial) => self.sizes.trips(id),
            None if self.nest.counts[id]
                .as_ref()
                .is_some_and(|count| count.only_exit) =>
            {
                self.sizes.trips(id)
            }
            None => 2.0 * self.sizes.trips(id),
        }
    }

    fn estimate(&self) -> Estimate {
        let Model {
            nest,
            hardware,
            plan,
            sizes,
        } = *self;
        let (scalar_slots, scalar) = scalar(nest, hardware, sizes);
        let blocks = plan.schedule.lane().map_or(1.0, |lane| self.blocks(lane));
        let (along, across) = plan
            .schedule
            .row()
            .map_or((blocks, 1.0), |row| (sizes.trips(row), blocks));
        let (items, most) = (
            along * across,
            if plan.unordered == Guard::FALSE {
                1.0
            } else {
                plan.threads as f64
            },
        );
        let tile = (items / (4.0 * most))
            .max((plan.least_tile as f64).min(items / most))
            .ceil()
            .clamp(1.0, plan.layout.tile as f64)
            .min(along);
        let tiles = (along / tile).ceil() * across;
        let threads = most.min(tiles);
        let mut work = Work {
            bus: 0.0,
            slots: self.tables() + threads * HELPER_START,
        };
        work.add(self.tile(tile), tiles);
        work.add(
            if plan.uses_array() {
                self.item()
            } else {
                Work {
                    bus: 0.0,
                    slots: scalar_slots / items,
                }
            },
            items,
        );
        work.slots += self.tails(along, tile);
        let alone = if plan.uses_array() {
            work.bus + 1.15 * hardware.latency * work.slots
        } else {
            scalar
        };
        let rounds = (tiles / threads).ceil();
        let shared = (work.longer() + 0.1 * work.bus.min(work.slots)).max(alone * rounds / tiles);
        let launch = LAUNCH
            + 3.0 * (plan.guard.polys().len() + nest.arguments.len()) as f64
            + 25.0 * plan.schedule.reductions[&nest.root].len() as f64;
        Estimate {
            cycles: 1.2 * hardware.latency * launch + shared + 0.5 * work.bus / tiles,
            bus: work.bus,
            slots: work.slots,
            scalar,
        }
    }

    fn tables(&self) -> f64 {
        let each = |lookup: &super::Lookup| {
            lookup.entries() as f64
                * if lookup.increment.is_some() {
                    22.0
                } else {
                    7.0
                }
        };
        self.plan.lookups.0.iter().map(each).sum()
    }

    /// What a tile costs beyond its items: its own control, halos, and data that all its items share.
    fn tile(&self, length: f64) -> Work {
        let mut work = Work {
            bus: 0.0,
            slots: TILE,
        };
        for stream in self
            .plan
            .layout
            .streams
            .iter()
            .filter(|stream| stream.level.is_none())
        {
            let (one, two) = (
                self.visit(stream, length.max(1.0)),
                self.visit(stream, length.max(1.0) + 1.0),
            );
            work.add(one, 1.0);
            work.bus -= (two.bus - one.bus) * length.max(1.0);
        }
        work
    }

    /// What one more row or block adds to a tile.
    fn item(&self) -> Work {
        let Model { nest, plan, .. } = *self;
        let jam = plan.layout.jam as f64;
        let mut work = Work {
            bus: 0.0,
            slots: self.body() / jam,
        };
        for stream in &plan.layout.streams {
            if let Some(level) = stream.level {
                let chunks = (self.repeats(level) / plan.layout.chunks[&level] as f64).ceil();
                let outer = Sizes::runs(nest, nest.preheader(level), |id| self.repeats(id));
                work.add(self.visit(stream, jam), outer * chunks / jam);
                work.slots += outer * chunks * TILE / jam / plan.layout.streams.len() as f64;
                if stream.writes && plan.schedule.role(level) == Some(Role::Strip) {
                    work.slots += outer
                        * self.staged(stream, self.lanes(level) % plan.layout.width as f64, 1.0);
                }
            } else {
                work.bus += self.visit(stream, 2.0).bus - self.visit(stream, 1.0).bus;
            }
        }
        work
    }

    /// The lines along each axis of a stream, without halos, when `items` rows or blocks are in local memory.
    fn extents(&self, stream: &Stream, items: f64) -> Vec<f64> {
        let length = |id: Loop| match (
            self.plan.schedule.role(id),
            self.plan.layout.chunks.get(&id),
        ) {
            (Some(Role::Row | Role::Lane), _) => items,
            (_, Some(&chunk)) => self.repeats(id) / (self.repeats(id) / chunk as f64).ceil(),
            _ => self.nest.trips(id).constant().unwrap_or(1) as f64,
        };
        stream
            .axes
            .iter()
            .map(|axis| axis.loops.iter().map(|&id| length(id) - 1.0).sum::<f64>() + 1.0)
            .collect()
    }

    /// Bringing a stream in and sending it back, once.
    fn visit(&self, stream: &Stream, items: f64) -> Work {
        let extents = self.extents(stream, items);
        let per_line = self.hardware.line_cycles(
            stream
                .lane_stride()
                .constant()
                .map(|stride| stride * self.plan.layout.phases),
        );
        let mut work = Work::default();
        let mut transfer = |extents: &[f64], times: f64| {
            let lines: f64 = extents.iter().product();
            let transfers = lines / stream.long_axis().map_or(1.0, |axis| extents[axis]);
            work.add(
                Work {
                    bus: transfers * self.hardware.transfer_setup + lines * per_line,
                    slots: transfers * TRANSFER,
                },
                times,
            );
        };
        for column in &stream.columns {
            let with_halo: Vec<f64> = extents
                .iter()
                .zip(&column.halo)
                .map(|(extent, halo)| extent + (halo.1 - halo.0) as f64)
                .collect();
            transfer(
                &with_halo,
                f64::from(u8::from(column.source == Source::Transfer)),
            );
            transfer(&extents, column.writes.len() as f64);
        }
        work
    }

    /// The controller's copying of `lanes` iterations' results, for each of `lines` lines.
    fn staged(&self, stream: &Stream, lanes: f64, lines: f64) -> f64 {
        let cells = lanes / self.plan.layout.phases as f64;
        let per_cell = if stream.is_dense(self.plan.layout.phases) {
            1.3
        } else {
            5.0
        };
        let writes: usize = stream
            .columns
            .iter()
            .map(|column| column.writes.len())
            .sum();
        if lanes == 0.0 {
            0.0
        } else {
            lines * (STAGING + writes as f64 * cells * per_cell)
        }
    }

    /// Writing the partial blocks that cannot overlap whole ones.
    fn tails(&self, along: f64, tile: f64) -> f64 {
        let Model { nest, plan, .. } = *self;
        let Some(lane) = plan.schedule.lane() else {
            return 0.0;
        };
        let (lanes, width) = (self.lanes(lane), plan.layout.width as f64);
        let rest = if plan.overlaps && lanes >= width {
            0.0
        } else {
            lanes % width
        };
        let rows = if plan.schedule.row().is_some() {
            along
        } else {
            1.0
        };
        let each = |stream: &Stream| {
            let serial = stream
                .origin
                .loops()
                .into_iter()
                .filter(|&id| plan.schedule.role(id) == Some(Role::Serial));
            let again = stream.level.map_or(1.0, |level| {
                Sizes::runs(nest, nest.preheader(level), |id| {
                    if stream.moves_with(id) {
                        1.0
                    } else {
                        self.repeats(id)
                    }
                })
            });
            self.staged(
                stream,
                rest,
                rows * again * serial.map(|id| self.repeats(id)).product::<f64>(),
            )
        };
        let unshared = rows.min(tile) / rows * (self.hardware.latency - 1.0);
        plan.layout
            .streams
            .iter()
            .filter(|stream| stream.writes)
            .map(each)
            .sum::<f64>()
            * (1.0 + unshared)
    }

    /// The issue slots of one pass through the body, for all the jammed rows.
    fn body(&self) -> f64 {
        let Model { nest, plan, .. } = *self;
        let (jam, phases) = (plan.layout.jam as f64, plan.layout.phases as f64);
        let chances = sizes::chances(nest);
        let (mut slots, mut size) = (ITERATION, 0.0);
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
                Some((id, Some(Role::Serial | Role::Strip))) => ITERATION + self.spills(id),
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
        for (place, reference) in nest
            .references
            .iter()
            .enumerate()
            .filter(|each| each.1.block == block)
        {
            let rows = if row.is_some_and(|row| reference.moves_with(row)) {
                layout.jam
            } else {
                1
            };
            match plan.accesses[place] {
                Access::Scalar => slots += 2.0 * rows as f64,
                Access::Indexed(..) => {
                    slots += (layout.jam * layout.phases * (2 + reference.bytes() / 2)) as f64
                }
                Access::Streamed(..) => {}
            }
            let pieces = (0..layout.phases)
                .filter_map(|phase| layout.pieces.get(&(place, phase)))
                .flatten();
            for (piece, nth) in pieces.flat_map(|piece| (0..rows).map(move |nth| (piece, nth))) {
                let (stream, mut steps) = (&layout.streams[piece.stream], piece.steps.clone());
                if let Some(axis) = stream
                    .axes
                    .iter()
                    .position(|axis| row.is_some_and(|row| axis.loops.contains(&row)))
                {
                    steps[axis] += nth;
                }
                let mut is_new = |part| {
                    seen.insert((
                        piece.stream,
                        piece.column,
                        steps.clone(),
                        part,
                        reference.writes,
                    ))
                };
                slots += f64::from(u8::from(piece.part != Part::Whole && is_new(piece.part)));
                let held = stream.writes
                    && stream.scope != nest.flow.loops.of(block)
                    && plan
                        .schedule
                        .role(nest.flow.loops.of(block).unwrap_or(nest.root))
                        == Some(Role::Serial);
                if is_new(Part::Whole) && !held {
                    slots += self.piece(stream, piece.column, reference.writes);
                }
            }
        }
        slots
    }

    fn piece(&self, stream: &Stream, column: usize, writes: bool) -> f64 {
        let (column, cells) = (&stream.columns[column], self.hardware.cells as f64);
        match column.source {
            _ if writes
                && column
                    .writes
                    .iter()
                    .any(|write| write.marked || write.phases.contains(&None)) =>
            {
                5.0 * cells
            }
            Source::Shift(_) => NEIGHBOUR + 3.0 * (self.plan.layout.phases - 1) as f64,
            _ if stream.is_reversed() => 9.0 * cells.log2(),
            _ => 1.0,
        }
    }
}
