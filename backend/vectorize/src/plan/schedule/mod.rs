//! The ways to lay a nest's loops over threads, cells and time.

mod candidate;
mod check;
mod ragged;

use std::collections::BTreeMap;

use connex_ir::{Block, Loop, Table, Value};

pub use candidate::{Candidate, candidates};
use ragged::Ragged;

use crate::algebra::{Atom, Poly};
use crate::nest::{Nest, Reduction};
use crate::obstacle::Result;

/// What becomes of a loop. A loop with no role is copied as it stands, and cells may leave it at different times.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// The root, whose iterations the threads share.
    Row,
    /// The root, when its rows lie end to end: the cells run through them as if they were one.
    Folded,
    /// Spans the cells, having moved outside all other loops: a cell does the whole nest for one iteration.
    Lane,
    /// Spans the cells where it stands, a block of iterations at a time.
    Strip,
    /// Spans the cells where it stands, over arrays that are resident in local memory.
    Sweep,
    /// Runs in order on the controller.
    Serial,
    /// Its iterations, which hold sweeps, are divided among the threads each time that it runs.
    Shared,
    /// The root of a wavefront: each cell is one iteration behind the cell before it.
    Skewed,
}

#[derive(Clone)]
pub struct Schedule {
    pub roles: BTreeMap<Loop, Role>,
    /// Whether the first cell has the last iteration, so that addresses rise from cell to cell.
    pub backward: bool,
    pub ragged: Option<Ragged>,
    /// The values that may differ between cells.
    pub varying: Table<Value, bool>,
    /// Of the root and of each strip.
    pub reductions: BTreeMap<Loop, Vec<Reduction>>,
    /// The root's prefix sums and the like.
    pub scans: Vec<Reduction>,
}

impl Schedule {
    pub fn new(
        nest: &Nest,
        Candidate {
            root,
            role,
            spanning,
        }: &Candidate,
        [reductions, scans]: [&[Reduction]; 2],
        fast_math: bool,
    ) -> Result<Schedule> {
        let mut roles: BTreeMap<Loop, Role> = spanning.iter().map(|&id| (id, *role)).collect();
        roles.insert(nest.root, *root);
        let is_uniform = |trips: &Poly| trips.loops().iter().all(|other| !spanning.contains(other));
        if !spanning.is_empty() && !nest.searches() {
            for id in nest.loops().rev() {
                if let (Some(parent), Some(count)) = (nest.flow.loops[id].parent, &nest.counts[id])
                    && roles.contains_key(&parent)
                    && count.sure
                    && is_uniform(&count.trips)
                {
                    roles.entry(id).or_insert(Role::Serial);
                }
            }
        }
        let mut schedule = Schedule {
            roles,
            backward: false,
            ragged: ((*root, *role) == (Role::Row, Role::Lane))
                .then(|| Ragged::new(nest, spanning))
                .flatten(),
            scans: scans.to_vec(),
            varying: Table::default(),
            reductions: BTreeMap::from([(nest.root, reductions.to_vec())]),
        };
        if matches!(role, Role::Strip | Role::Sweep) {
            for &id in spanning {
                let reductions = nest.reductions(id, fast_math, &[])?;
                schedule.reductions.insert(id, reductions);
            }
        }
        schedule.varying = schedule.find_varying(nest);
        schedule.check(nest)?;
        schedule.backward = schedule.prefers_backward(nest);
        Ok(schedule)
    }

    /// The root in order, and nothing else.
    pub fn serial(nest: &Nest) -> Schedule {
        Schedule {
            roles: BTreeMap::from([(nest.root, Role::Serial)]),
            backward: false,
            ragged: None,
            varying: Table::filled(nest.function.values.len(), false),
            reductions: BTreeMap::from([(nest.root, Vec::new())]),
            scans: Vec::new(),
        }
    }

    pub fn role(&self, id: Loop) -> Option<Role> {
        self.roles.get(&id).copied()
    }

    pub fn loops_with(&self, role: Role) -> impl Iterator<Item = Loop> {
        self.roles
            .iter()
            .filter(move |each| *each.1 == role)
            .map(|each| *each.0)
    }

    /// The loops that span the cells.
    pub fn spanning(&self) -> impl Iterator<Item = Loop> {
        self.loops_with(Role::Lane)
            .chain(self.loops_with(Role::Strip))
            .chain(self.loops_with(Role::Sweep))
    }

    /// The loop whose counter stands for those of all [`Role::Lane`] loops.
    pub fn lane(&self) -> Option<Loop> {
        self.loops_with(Role::Lane).next()
    }

    pub fn row(&self) -> Option<Loop> {
        self.loops_with(Role::Row).next()
    }

    /// The loop whose rows or blocks are cut into tiles. Without one, a nest that is not resident is a single tile.
    pub fn tiled(&self) -> Option<Loop> {
        self.row().or(self.lane())
    }

    /// The loop whose iterations number the positions that a loop keeps.
    pub fn numbering(&self, id: Loop) -> Loop {
        self.lane()
            .filter(|_| self.role(id) == Some(Role::Folded))
            .unwrap_or(id)
    }

    pub fn spans(&self, id: Loop) -> bool {
        self.spanning().any(|other| other == id)
    }

    pub fn uses_array(&self) -> bool {
        self.spanning().next().is_some()
    }

    pub fn is_folded(&self) -> bool {
        self.loops_with(Role::Folded).next().is_some()
    }

    pub fn is_wavefront(&self) -> bool {
        self.loops_with(Role::Skewed).next().is_some()
    }

    /// The loop within which cells differ, if a block lies in one.
    pub fn diverging_at(&self, nest: &Nest, block: Block) -> Option<Loop> {
        self.loops_with(Role::Skewed)
            .next()
            .or(self.spanning_at(nest, block))
    }

    /// The loop around a block that spans the cells.
    pub fn spanning_at(&self, nest: &Nest, block: Block) -> Option<Loop> {
        self.spanning().find(|&id| nest.contains(id, block))
    }

    /// How many iterations a loop lays over the cells.
    pub fn lanes(&self, nest: &Nest, id: Loop) -> Poly {
        match self.role(nest.root) {
            Some(Role::Folded) => nest.trips(id) * nest.trips(nest.root),
            _ if let Some(ragged) = &self.ragged => ragged.lanes.clone(),
            _ => nest.trips(id).clone(),
        }
    }

    /// An address, with one counter for all the lane loops, counting cells from the first.
    pub fn in_lanes(&self, nest: &Nest, address: &Poly) -> Poly {
        address.substitute(|atom| {
            let Atom::Counter(id) = atom else { return None };
            let lane = Poly::from(Atom::Counter(self.lane()?));
            match self.role(id)? {
                Role::Lane if self.backward => Some(self.lanes(nest, id) - lane - 1),
                Role::Lane if let Some(ragged) = &self.ragged => Some(lane - &ragged.first),
                Role::Lane => Some(lane),
                Role::Folded => Some(Poly::default()),
                _ => None,
            }
        })
    }

    fn find_varying(&self, nest: &Nest) -> Table<Value, bool> {
        let function = &nest.function;
        let mut varying = Table::filled(function.values.len(), false);
        let spans = |poly: &Poly| {
            self.spanning()
                .chain(self.loops_with(Role::Skewed))
                .any(|id| poly.mentions(Atom::Counter(id)))
        };
        let blocks = nest.blocks(nest.root).iter();
        for &block in blocks.filter(|&&block| self.diverging_at(nest, block).is_some()) {
            let in_step = nest
                .flow
                .loops
                .of(block)
                .is_some_and(|id| self.roles.contains_key(&id));
            for &param in &function[block].params {
                varying[param] = !in_step
                    || nest
                        .inductions
                        .get(&param)
                        .is_none_or(|induction| spans(&induction.poly));
            }
            for &inst in &function[block].insts {
                let inside = |&arg: &Value| {
                    varying[arg]
                        && nest.homes[arg].and_then(|home| self.diverging_at(nest, home))
                            == self.diverging_at(nest, block)
                };
                varying[inst] = function[inst].args.iter().any(inside);
            }
        }
        varying
    }

    fn prefers_backward(&self, nest: &Nest) -> bool {
        let chooses = self.reductions.values().flatten().any(Reduction::is_choice);
        let writes = nest.references.iter().any(|reference| reference.writes);
        let deciding = nest
            .references
            .iter()
            .filter(|reference| reference.writes == writes);
        let signs = deciding.flat_map(|reference| {
            self.loops_with(Role::Lane)
                .map(|id| reference.address.stride(id).likely_sign())
        });
        !chooses
            && self.ragged.is_none()
            && self.scans.is_empty()
            && !self.is_wavefront()
            && signs.sum::<i64>() < 0
    }
}
