//! The cost model: the cycles of a plan, of the loop left alone, and the size at which they cross.
//!
//! A plan's threads keep the bus and the issue slots busy at once, so it takes the longer of the
//! two, plus the time to start and to drain. One thread alone pays for both.

mod body;
mod scalar;
mod threshold;
mod traffic;

use connex_ir::Loop;
use scalar::scalar;
pub use scalar::{scalar_cost, scalar_cycles};
pub use threshold::{leaves_gap, threshold};

use super::{Plan, Purpose, Role, Sizes};
use crate::algebra::Guard;
use crate::hardware::Hardware;
use crate::nest::Nest;

/// Instructions of the runtime and of generated code, counted from their assembly.
const LAUNCH: f64 = 150.0;
/// For each test or argument of a launch, and for each total that it gathers.
const ARGUMENT: f64 = 3.0;
const GATHERING: f64 = 25.0;
/// For each entry of a table and of a histogram.
const ENTRY: f64 = 7.0;
const BUCKET: f64 = 22.0;
const HELPER_START: f64 = 45.0;
const TILE: f64 = 70.0;
/// What a wavefront spends on its rings and relays between two pieces.
const PIECE: f64 = 150.0;
/// The cycles from calling other threads until they work, and from their ending until that is seen.
const HANDOVER: f64 = 650.0;
/// The cycles that threads lose when they wait for one another.
const MEETING: f64 = 110.0;

#[derive(Clone, Copy, Debug, Default)]
pub struct Estimate {
    pub cycles: f64,
    pub bus: f64,
    pub slots: f64,
    /// Of the loop as it was.
    pub scalar: f64,
}

impl Estimate {
    /// Of the cycles that the loop took as it was.
    pub fn share(&self) -> f64 {
        self.cycles / self.scalar
    }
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

struct Model<'a> {
    nest: &'a Nest,
    hardware: &'a Hardware,
    plan: &'a Plan,
    sizes: &'a Sizes,
}

/// Settles a plan's least tile and its estimate.
pub fn price(nest: &Nest, hardware: &Hardware, plan: &mut Plan) {
    let sizes = &Sizes::usual(nest);
    let model = Model::new(nest, hardware, plan, sizes);
    let (fixed, each) = (model.tile(0.0), model.item());
    let least = (4.0 * fixed.longer() / each.longer().max(1.0)).ceil() as i64;
    plan.least_tile = least.clamp(1, plan.layout.tile);
    let alone = each.bus + hardware.cycles_alone(each.slots);
    let has_setup = plan.resident.is_some()
        || plan.schedule.is_wavefront()
        || !plan.lookups.0.is_empty()
        || !plan.uses_array();
    let tails =
        plan.schedule.row().is_some() && plan.layout.streams.iter().any(|stream| stream.writes);
    plan.least_shared = if has_setup || tails {
        2
    } else {
        (HANDOVER / (alone - each.longer()).max(1.0)).clamp(2.0, 32.0) as i64
    };
    plan.estimate = Model::new(nest, hardware, plan, sizes).estimate();
}

impl<'a> Model<'a> {
    fn new(nest: &'a Nest, hardware: &'a Hardware, plan: &'a Plan, sizes: &'a Sizes) -> Model<'a> {
        Model {
            nest,
            hardware,
            plan,
            sizes,
        }
    }

    fn lanes(&self, id: Loop) -> f64 {
        let folded = self.plan.schedule.is_folded();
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

    /// The rows, iterations or blocks of a loop that have lines.
    fn positions(&self, id: Loop) -> f64 {
        if self.plan.schedule.role(id) == Some(Role::Skewed) {
            self.sizes.trips(id)
        } else {
            self.repeats(id)
        }
    }

    /// How often a loop's body is issued for one row or block of a tile.
    fn repeats(&self, id: Loop) -> f64 {
        match self.plan.schedule.role(id) {
            Some(Role::Row | Role::Folded | Role::Lane) => 1.0,
            Some(Role::Strip | Role::Sweep) => self.blocks(id),
            Some(Role::Serial | Role::Shared) => self.sizes.trips(id),
            Some(Role::Skewed) => self.sizes.trips(id) + self.hardware.cells as f64,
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
        let scalar = scalar(nest, hardware, sizes).1;
        let (work, cycles) = if plan.resident.is_some() {
            self.resident()
        } else if plan.schedule.is_wavefront() {
            self.pipelined()
        } else {
            self.tiled(scalar)
        };
        let launch = LAUNCH
            + ARGUMENT * (plan.guard.polys().len() + nest.arguments.len()) as f64
            + GATHERING * plan.schedule.reductions[&nest.root].len() as f64;
        Estimate {
            cycles: 1.2 * hardware.latency * launch + cycles,
            bus: work.bus,
            slots: work.slots,
            scalar,
        }
    }

    /// Resident data comes in before the work and goes out after it, so nothing overlaps.
    fn resident(&self) -> (Work, f64) {
        let Model {
            nest,
            hardware,
            plan,
            ..
        } = *self;
        let mut work = Work {
            bus: 0.0,
            slots: self.body() + plan.threads as f64 * (HELPER_START + 2.0 * TILE),
        };
        let sheets = plan.resident.iter().flat_map(|resident| &resident.sheets);
        for (number, sheet) in sheets.enumerate() {
            work.add(self.sheet(number, sheet), 1.0);
        }
        if plan.threads == 1 {
            return (work, work.bus + hardware.cycles_alone(work.slots));
        }
        let shared = plan.resident.iter().flat_map(|resident| &resident.shared);
        let cycles = shared.map(|&id| {
            let entries = Sizes::runs(nest, nest.preheader(id), |id| self.repeats(id));
            let parts = self.repeats(id);
            let idle = (hardware.latency / parts.min(plan.threads as f64) - 1.0).max(0.0);
            entries * MEETING + idle * work.slots
        });
        (
            work,
            work.bus + 1.05 * work.slots + HANDOVER + 2.0 * MEETING + cycles.sum::<f64>(),
        )
    }

    /// A wavefront's transfers overlap its work, and each block starts when the one before is well under way.
    fn pipelined(&self) -> (Work, f64) {
        let Model {
            nest,
            hardware,
            plan,
            ..
        } = *self;
        let blocks = self.blocks(plan.schedule.lane().expect("a loop spans the cells"));
        let mut block = self.item();
        block.slots += PIECE * self.repeats(nest.root) / plan.layout.chunks[&nest.root] as f64;
        let threads = blocks.min(plan.threads as f64);
        let mut work = Work {
            bus: 0.0,
            slots: self.tables() + threads * HELPER_START + self.tails(1.0, 1.0),
        };
        let pace = block.bus.max(hardware.cycles_alone(block.slots)) + work.slots;
        work.add(block, blocks);
        let lag = pace
            * ((hardware.cells + 2 * plan.layout.chunks[&nest.root]) as f64
                / self.repeats(nest.root))
            .min(1.0);
        let in_turn = (blocks / threads).ceil() * pace + (blocks - 1.0) % threads * lag;
        let cycles = in_turn
            .max(pace + (blocks - 1.0) * lag)
            .max(1.1 * work.longer());
        (work, cycles + if threads > 1.0 { HANDOVER } else { 0.0 })
    }

    fn tiled(&self, scalar: f64) -> (Work, f64) {
        let Model {
            hardware,
            plan,
            sizes,
            ..
        } = *self;
        let blocks = plan.schedule.lane().map_or(1.0, |lane| self.blocks(lane));
        let (along, across) = plan
            .schedule
            .row()
            .map_or((blocks, 1.0), |row| (sizes.trips(row), blocks));
        let items = along * across;
        let is_alone = plan.unordered == Guard::FALSE || items < plan.least_shared as f64;
        let most = if is_alone { 1.0 } else { plan.threads as f64 };
        let share = (items / most).ceil();
        let rounds = (share / plan.layout.tile as f64)
            .ceil()
            .max((share / plan.least_tile as f64).floor().min(4.0));
        let tile = (share / rounds).ceil().min(along);
        let tiles = (along / tile).ceil() * across;
        let threads = most.min(tiles);
        let mut work = Work {
            bus: 0.0,
            slots: self.tables() + threads * HELPER_START,
        };
        work.add(self.tile(tile), tiles);
        work.add(self.item(), items);
        work.slots += self.tails(along, tile);
        let alone = if plan.uses_array() {
            work.bus + hardware.cycles_alone(work.slots)
        } else {
            scalar
        };
        let rounds = (tiles / threads).ceil();
        let shared = (work.longer() + 0.1 * work.bus.min(work.slots)).max(alone * rounds / tiles);
        (
            work,
            shared + 0.5 * work.bus / tiles + if threads > 1.0 { HANDOVER } else { 0.0 },
        )
    }

    fn tables(&self) -> f64 {
        let each = |lookup: &super::Lookup| {
            lookup.entries() as f64
                * match lookup.purpose {
                    Purpose::Reading => ENTRY,
                    Purpose::Counting(_) => BUCKET,
                    Purpose::Summing => 1.5 * BUCKET * lookup.halves() as f64,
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
        let streams = self.plan.layout.streams.iter();
        for stream in streams.filter(|stream| stream.level.is_none()) {
            let one = self.visit(stream, length.max(1.0));
            let two = self.visit(stream, length.max(1.0) + 1.0);
            work.add(one, 1.0 + length.max(1.0));
            work.add(two, -length.max(1.0));
        }
        work
    }

    /// What one more row or block adds to a tile.
    fn item(&self) -> Work {
        let Model {
            nest,
            hardware,
            plan,
            sizes,
        } = *self;
        if !plan.uses_array() {
            return Work {
                bus: 0.0,
                slots: scalar(nest, hardware, sizes).0 / sizes.trips(nest.root),
            };
        }
        let jam = plan.layout.jam as f64;
        let mut work = Work {
            bus: 0.0,
            slots: self.body() / jam,
        };
        for stream in &plan.layout.streams {
            if let Some(level) = stream.level {
                let chunks = (self.positions(level) / plan.layout.chunks[&level] as f64).ceil();
                let outer = Sizes::runs(nest, nest.preheader(level), |id| self.repeats(id));
                work.add(self.visit(stream, jam), outer * chunks / jam);
                work.slots += outer * chunks * TILE / jam / plan.layout.streams.len() as f64;
                if stream.writes && plan.schedule.role(stream.lane) == Some(Role::Strip) {
                    let rest = self.lanes(stream.lane) % plan.layout.width as f64;
                    let partial = match level == stream.lane {
                        true => outer,
                        false => outer * chunks / self.blocks(stream.lane),
                    };
                    work.slots += partial * self.staged(stream, rest, self.block_lines(stream));
                }
            } else {
                work.add(self.visit(stream, 2.0), 1.0);
                work.add(self.visit(stream, 1.0), -1.0);
            }
        }
        work
    }
}
