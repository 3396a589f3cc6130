//! Snapshots of the past, from which any earlier cycle is reached by running forward again.
//!
//! One is taken whenever the run has gone on for a few milliseconds, so the recent past is always a
//! short replay away. When they take too much memory, they are thinned in proportion to their
//! distance from the present. An edit of the state is a snapshot that is never dropped, and that
//! every later replay passes through.

use connex_sim::{Simulator, Snapshot, Stop};
use std::time::{Duration, Instant};

/// About the longest replay, near the present.
const SPACING: Duration = Duration::from_millis(8);
const MAX_SNAPSHOTS: usize = 1024;
const MAX_BYTES: usize = 384 << 20;

struct Mark {
    snapshot: Snapshot,
    bytes: usize,
}

pub(super) struct History {
    /// By cycle. The first is the start of the run.
    marks: Vec<Mark>,
    /// The cycles of the edits, in order.
    edits: Vec<u64>,
    /// Time spent running since the last mark, and the time that taking it took.
    unsaved: Duration,
    saving: Duration,
}

impl History {
    pub fn new(simulator: &mut Simulator) -> Self {
        let mut history = Self {
            marks: Vec::new(),
            edits: Vec::new(),
            unsaved: Duration::ZERO,
            saving: Duration::ZERO,
        };
        history.save(simulator);
        history
    }

    pub fn start(&self) -> u64 {
        self.marks[0].snapshot.cycle()
    }

    /// How many marks are at or before `cycle`.
    fn through(&self, cycle: u64) -> usize {
        self.marks
            .partition_point(|mark| mark.snapshot.cycle() <= cycle)
    }

    /// The latest cycle, up to `cycle`, that is reached without running.
    pub fn nearest(&self, cycle: u64) -> u64 {
        self.marks[self.through(cycle).max(1) - 1].snapshot.cycle()
    }

    /// Goes to [`History::nearest`].
    pub fn restore(&mut self, simulator: &mut Simulator, cycle: u64) {
        simulator.restore(&self.marks[self.through(cycle).max(1) - 1].snapshot);
        self.unsaved = Duration::ZERO;
    }

    /// Runs toward `limit`. It may stop short of it with [`Stop::Limit`].
    pub fn run(&mut self, simulator: &mut Simulator, limit: u64) -> Stop {
        let (from, started) = (simulator.cycle(), Instant::now());
        let edit = self
            .edits
            .get(self.edits.partition_point(|&cycle| cycle <= from))
            .copied();
        let stop = simulator.run(edit.map_or(limit, |cycle| cycle.min(limit)));
        self.unsaved += started.elapsed();
        if let Some(cycle) = edit.filter(|&cycle| cycle == simulator.cycle()) {
            self.restore(simulator, cycle);
        } else if self.through(from) != self.through(simulator.cycle()) {
            self.unsaved = started.elapsed();
        }
        // Only at a limit is the state the one that a replay to this cycle gives.
        if stop == Stop::Limit && self.unsaved > SPACING.max(4 * self.saving) {
            self.save(simulator);
        }
        stop
    }

    /// Keeps the present, unless it is kept already.
    pub fn save(&mut self, simulator: &mut Simulator) {
        let (now, started) = (simulator.cycle(), Instant::now());
        let place = self.through(now);
        self.unsaved = Duration::ZERO;
        if place > 0 && self.nearest(now) == now {
            return;
        }
        let snapshot = simulator.snapshot();
        self.marks.insert(
            place,
            Mark {
                bytes: snapshot.bytes(),
                snapshot,
            },
        );
        self.saving = if place == 0 {
            Duration::ZERO
        } else {
            started.elapsed()
        };
        let most = MAX_SNAPSHOTS + self.edits.len();
        while (self.marks.len() > most || self.bytes() > MAX_BYTES) && self.thin(now) {}
    }

    fn bytes(&self) -> usize {
        self.marks[1..].iter().map(|mark| mark.bytes).sum()
    }

    /// Drops the mark that will be missed least, if any may go.
    fn thin(&mut self, now: u64) -> bool {
        let cycle = |index: usize| self.marks[index].snapshot.cycle();
        let loss = |index: usize| {
            (cycle(index + 1) - cycle(index - 1)) as f64 / (1 + cycle(index).abs_diff(now)) as f64
        };
        let spare = (1..self.marks.len().saturating_sub(1))
            .filter(|&index| self.edits.binary_search(&cycle(index)).is_err());
        let Some(index) = spare.min_by(|&a, &b| loss(a).total_cmp(&loss(b))) else {
            return false;
        };
        // The next mark shares its pages, and now answers for them.
        let dropped = self.marks.remove(index);
        self.marks[index].bytes = self.marks[index].bytes.max(dropped.bytes);
        true
    }

    /// The state has just been edited, so what came after it no longer happens.
    pub fn branch(&mut self, simulator: &mut Simulator) {
        let now = simulator.cycle();
        self.marks.retain(|mark| mark.snapshot.cycle() < now);
        self.edits.retain(|&cycle| cycle < now);
        self.edits.push(now);
        self.save(simulator);
    }
}
