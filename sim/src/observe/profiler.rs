//! Keeping a [`Profile`] while the run goes on. Each instruction has a *row* of counters, which the
//! engines know by its number.

use connex_isa::{Decoded, Effect, ExprKind, Machine, MaskChange, Space};
use rustc_hash::FxHashMap;

use super::profile::{Counters, Profile, Stall};
use crate::reference::Part;
use crate::state::thread::{MOST_THREADS, Thread};

#[derive(Clone, Copy, Debug, Default)]
#[repr(transparent)]
pub(crate) struct RowId(pub u32);

#[derive(Clone)]
struct Row {
    address: u32,
    latency: u32,
    /// What its latency beyond the machine's counts as.
    slowness: Stall,
    on_array: bool,
    narrows_mask: bool,
    counters: Counters,
}

/// What a thread did last, which any stall before its next issue belongs to.
#[derive(Clone, Copy, Default)]
struct Latest {
    row: RowId,
    cycle: u64,
    held_until: u64,
    /// What it waits for until then.
    held_by: Stall,
}

#[derive(Clone)]
pub(crate) struct Profiler {
    rows: Vec<Row>,
    by_instruction: FxHashMap<(u32, Option<Decoded>), RowId>,
    latest: [Latest; MOST_THREADS],
    pipeline: u32,
    cells: u32,
    /// The cycles before this one have been counted.
    pub counted: u64,
}

impl Profiler {
    /// Counts from `cycle` on.
    pub fn new(machine: &Machine, threads: &[Thread], cycle: u64) -> Self {
        let mut profiler = Self {
            rows: Vec::new(),
            by_instruction: FxHashMap::default(),
            latest: Default::default(),
            pipeline: machine.latency,
            cells: machine.array.map_or(0, |array| array.cells),
            counted: cycle,
        };
        for thread in threads {
            profiler.hold(machine, thread, Stall::Pipeline);
        }
        profiler
    }

    /// The counters of an instruction or, without one, of whatever else belongs to its address.
    pub fn row(&mut self, machine: &Machine, address: u32, decoded: Option<Decoded>) -> RowId {
        *self
            .by_instruction
            .entry((address, decoded))
            .or_insert_with(|| {
                self.rows.push(Row::new(machine, address, decoded));
                RowId(self.rows.len() as u32 - 1)
            })
    }

    /// Goes back to the counts of an `earlier` self. Rows keep their places.
    pub fn rewind(&mut self, earlier: Self) {
        let counters = earlier
            .rows
            .iter()
            .map(|row| row.counters)
            .chain(std::iter::repeat(Counters::default()));
        self.rows
            .iter_mut()
            .zip(counters)
            .for_each(|(row, counters)| row.counters = counters);
        (self.latest, self.counted) = (earlier.latest, earlier.counted);
    }

    /// Whether the instruction runs on the array, and whether it narrows the mask.
    pub fn uses_mask(&self, id: RowId) -> (bool, bool) {
        let row = &self.rows[id.0 as usize];
        (row.on_array, row.narrows_mask)
    }

    pub fn counters(&mut self, id: RowId) -> &mut Counters {
        &mut self.rows[id.0 as usize].counters
    }

    /// Counts what an instruction did, given the inactive cells before and after it.
    #[inline]
    pub fn count(&mut self, id: RowId, [before, after]: [u32; 2], taken: bool) {
        let row = &mut self.rows[id.0 as usize];
        row.counters.executed += 1;
        row.counters.taken += u64::from(taken);
        if row.on_array {
            row.counters.on_array += 1;
            row.counters.active_cells += u64::from(self.cells - before);
        }
        if row.narrows_mask {
            let masks = &mut row.counters.masks;
            *match after {
                _ if after == self.cells => &mut masks.none,
                _ if after == before => &mut masks.all,
                _ => &mut masks.some,
            } += 1;
        }
    }

    /// Counts the stalls of an instruction's latency, `times` over, for a thread that ran alone.
    #[inline]
    pub fn count_latency(&mut self, id: RowId, times: u64) {
        let row = &mut self.rows[id.0 as usize];
        let pipeline = self.pipeline.min(row.latency);
        row.counters.stalls[Stall::Pipeline] += times * u64::from(pipeline - 1);
        row.counters.stalls[row.slowness] += times * u64::from(row.latency - pipeline);
    }

    /// Counts the stalls of an instruction after which nothing issues for so many `cycles`.
    #[inline]
    pub fn count_gap(&mut self, id: RowId, cycles: u32) {
        self.count_latency(id, 1);
        let row = &mut self.rows[id.0 as usize];
        row.counters.stalls[Stall::Refill] += u64::from(cycles - row.latency);
    }

    /// Counts the stalls before an instruction that `thread` has just issued in `cycle`.
    #[inline]
    pub fn issue(&mut self, row: RowId, thread: &Thread, cycle: u64) {
        self.stall_until(thread.index as usize % MOST_THREADS, cycle);
        self.counted = self.counted.max(cycle + 1);
        self.remember(row, thread, cycle);
    }

    /// Gives the stalls until `thread` is ready to the instruction that it issued in `cycle`.
    #[inline]
    pub fn remember(&mut self, row: RowId, thread: &Thread, cycle: u64) {
        self.latest[thread.index as usize % MOST_THREADS] = Latest {
            row,
            cycle,
            held_until: thread.held_until,
            held_by: Stall::waiting_for(thread.held_by),
        };
    }

    /// Counts the stalls from the last counted cycle up to `cycle`, in which `thread` goes on.
    #[inline]
    pub fn stall_until(&mut self, thread: usize, cycle: u64) {
        if cycle <= self.counted {
            return;
        }
        let latest = self.latest[thread];
        let row = &mut self.rows[latest.row.0 as usize];
        let phases = [
            (
                latest.cycle + u64::from(self.pipeline.min(row.latency)),
                Stall::Pipeline,
            ),
            (latest.cycle + u64::from(row.latency), row.slowness),
            (latest.held_until, latest.held_by),
            (cycle, Stall::Refill),
        ];
        for (ends, stall) in phases {
            let ends = ends.clamp(self.counted, cycle);
            row.counters.stalls[stall] += ends - std::mem::replace(&mut self.counted, ends);
        }
    }

    /// Gives the stalls until `thread` is ready to its next instruction.
    pub fn hold(&mut self, machine: &Machine, thread: &Thread, stall: Stall) {
        self.latest[thread.index as usize] = Latest {
            row: self.row(machine, thread.pc, None),
            cycle: 0,
            held_until: u64::MAX,
            held_by: stall,
        };
    }

    /// The profile of a run that has reached `cycle`, where `thread` is the one to go on.
    pub fn finish(mut self, thread: usize, cycle: u64) -> Profile {
        self.stall_until(thread, cycle);
        let mut profile = Profile::default();
        for row in self.rows.iter().filter(|row| row.counters.cycles() > 0) {
            *profile.0.entry(row.address).or_default() += &row.counters;
        }
        profile
    }
}

impl Row {
    fn new(machine: &Machine, address: u32, decoded: Option<Decoded>) -> Self {
        let mut row = Self {
            address,
            latency: 0,
            slowness: Stall::Arithmetic,
            on_array: false,
            narrows_mask: false,
            counters: Counters::default(),
        };
        let Some(decoded) = decoded else {
            return row;
        };
        let main = &machine[decoded.main.id];
        let loads = |kind: &ExprKind| matches!(kind, ExprKind::Load { access, .. } if access.space == Space::Main);
        if main.any_expression(|expr| loads(&expr.kind)) {
            row.slowness = Stall::Load;
        } else if main.any_expression(|expr| matches!(expr.kind, ExprKind::Reduce(..))) {
            row.slowness = Stall::Reduction;
        }
        let mut effects = Part::both(machine, &decoded).flat_map(|part| &part.instruction.effects);
        row.narrows_mask =
            effects.any(|effect| matches!(effect, Effect::Mask(MaskChange::Enter(_))));
        row.latency = main.latency;
        row.on_array = main.uses_array();
        row
    }
}
