//! The ways to lay a nest's loops over threads, cells and time.

use std::collections::BTreeMap;

use connex_ir::{Block, Loop, Op, Table, Type, Value};

use rustc_hash::FxHashSet;

use super::ragged::Ragged;
use crate::algebra::{Atom, Poly};
use crate::nest::{Nest, Reduction, Rule, Test};
use crate::obstacle::{Obstacle, Result};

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

/// A role for the root, and a role for some loops that span the cells.
pub type Outline = (Role, Role, Vec<Loop>);

/// The candidates, the most telling first: the first one's obstacle is the one reported.
pub fn candidates(nest: &Nest) -> Vec<Outline> {
    let root = nest.root;
    let is_sure =
        |&id: &Loop| id != root && nest.counts[id].as_ref().is_some_and(|count| count.sure);
    let inner: Vec<Loop> = nest.flow.loops.all.keys().filter(is_sure).collect();
    let finest = |address: &Poly| {
        address
            .loops()
            .into_iter()
            .min_by_key(|&id| address.stride(id).magnitude())
    };
    let stores = nest.references.iter().filter(|reference| reference.writes);
    let mut by_stores: Vec<Loop> = stores
        .filter_map(|store| finest(&store.address))
        .filter(is_sure)
        .collect();
    by_stores.sort();
    by_stores.dedup();
    let is_leaf = |&id: &Loop| {
        inner
            .iter()
            .all(|&other| other == id || !nest.encloses(id, other))
    };
    let mut sets = vec![by_stores, inner.iter().copied().filter(is_leaf).collect()];
    sets.extend(inner.iter().take(6).map(|&id| vec![id]));
    let mut outlines = Vec::new();
    for set in sets {
        let nested = set.iter().any(|&one| {
            set.iter()
                .any(|&other| one != other && nest.encloses(one, other))
        });
        if !set.is_empty() && !nested && outlines.iter().all(|(_, _, other)| *other != set) {
            let roles = [
                (Role::Row, Role::Lane),
                (Role::Folded, Role::Lane),
                (Role::Serial, Role::Lane),
                (Role::Row, Role::Strip),
                (Role::Skewed, Role::Lane),
                (Role::Serial, Role::Sweep),
                (Role::Serial, Role::Strip),
            ];
            outlines.extend(roles.map(|(root, role)| (root, role, set.clone())));
        }
    }
    outlines.push((Role::Lane, Role::Lane, vec![root]));
    let is_columnwise = !inner.is_empty() && nest.carried(root).next().is_none();
    outlines.extend(is_columnwise.then(|| (Role::Sweep, Role::Sweep, vec![root])));
    outlines
}

impl Schedule {
    pub fn new(
        nest: &Nest,
        (root, role, spanning): &Outline,
        [reductions, scans]: [&[Reduction]; 2],
        fast_math: bool,
    ) -> Result<Schedule> {
        let mut roles: BTreeMap<Loop, Role> = spanning.iter().map(|&id| (id, *role)).collect();
        roles.insert(nest.root, *root);
        let inner = nest
            .flow
            .loops
            .all
            .keys()
            .rev()
            .filter(|_| !spanning.is_empty() && !nest.searches());
        for id in inner {
            let uniform =
                |trips: &Poly| trips.loops().iter().all(|other| !spanning.contains(other));
            let placed = nest.flow.loops[id]
                .parent
                .is_some_and(|parent| roles.contains_key(&parent));
            if placed
                && nest.counts[id]
                    .as_ref()
                    .is_some_and(|count| count.sure && uniform(&count.trips))
            {
                roles.entry(id).or_insert(Role::Serial);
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
        for &id in spanning
            .iter()
            .filter(|_| matches!(role, Role::Strip | Role::Sweep))
        {
            schedule
                .reductions
                .insert(id, nest.reductions(id, fast_math, &[])?);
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
        for &block in nest
            .blocks(nest.root)
            .iter()
            .filter(|&&block| self.diverging_at(nest, block).is_some())
        {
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
        let chooses = self
            .reductions
            .values()
            .flatten()
            .any(|it| matches!(it.rule, Rule::Choice(_)));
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

    fn check(&self, nest: &Nest) -> Result<()> {
        let root = &self.reductions[&nest.root];
        let is_wide_choice = |it: &&Reduction| {
            matches!(it.rule, Rule::Choice(_)) && nest.function[it.param].ty != Type::I32
        };
        if self
            .reductions
            .values()
            .flatten()
            .find(is_wide_choice)
            .is_some()
        {
            return Err(Obstacle::new(
                "it keeps a position in a type wider than `int`",
            ));
        }
        let folded = self
            .lane()
            .filter(|_| self.role(nest.root) == Some(Role::Folded));
        for (&id, reductions) in &self.reductions {
            for choice in reductions.iter().filter(|it| it.chooses_within(nest, id)) {
                let mut loops = choice
                    .steps
                    .iter()
                    .map(|&step| nest.homes[step].and_then(|home| nest.flow.loops.of(home)));
                if folded.is_none()
                    || !loops.all(|own| own == folded)
                    || nest.flow.loops.all.len() > 2
                {
                    return Err(Obstacle::new(
                        "it keeps a position in rows that do not lie end to end",
                    ));
                }
            }
        }
        for id in self.spanning().filter(|&id| id != nest.root) {
            self.check_spanning(nest, id, self.reductions.get(&id).unwrap_or(root))?;
        }
        let mut steps = root
            .iter()
            .flat_map(|reduction| &reduction.steps)
            .filter_map(|&step| nest.homes[step]);
        if self.lane().is_some() && steps.any(|block| self.spanning_at(nest, block).is_none()) {
            return Err(Obstacle::new(
                "a total changes outside the loop that would span the cells",
            ));
        }
        for (_, inst) in nest.instructions(nest.root) {
            let data = &nest.function[inst];
            let memory = matches!(data.op, Op::Load(_) | Op::Store(_));
            let calls = data.op.has_effects() && !memory && self.spanning().next().is_some();
            let needed = self.varying[inst] && nest.live[inst];
            if calls || needed && !memory && connex_lanes::slots(&nest.function, inst).is_none() {
                let obstacle = match data
                    .args
                    .iter()
                    .chain([&inst])
                    .any(|&value| nest.function[value].ty == Type::F64)
                {
                    true => Obstacle::new("it computes in `double`")
                        .remedy("use `float`, and write constants with an `f`"),
                    false => {
                        Obstacle::new("it makes a call, or uses an operation that the array lacks")
                    }
                };
                return Err(obstacle.at(data.location));
            }
        }
        match self.role(nest.root) {
            Some(Role::Folded) => self.check_folded(nest),
            Some(Role::Skewed)
                if self.roles.len() > 2
                    || root.iter().any(|it| matches!(it.rule, Rule::Choice(_))) =>
            {
                Err(Obstacle::new("it is too deep for a wavefront"))
            }
            _ => Ok(()),
        }
    }

    /// What an inner loop carries, and leaves behind, must not tie one cell to the next.
    fn check_spanning(&self, nest: &Nest, id: Loop, reductions: &[Reduction]) -> Result<()> {
        let refuse = |reason: &str| Err(Obstacle::new(reason).at(nest.location(id)));
        if let Some(first) = self.lane().filter(|&first| {
            nest.trips(id) != nest.trips(first)
                || nest.trips(id).has_counters() && self.ragged.is_none()
        }) {
            return refuse(if first == id {
                "the inner loop's length varies"
            } else {
                "the inner loops differ in length"
            });
        }
        let mut finals = Vec::new();
        for param in nest.carried(id) {
            if !reductions
                .iter()
                .any(|reduction| reduction.web.contains(&param))
            {
                return refuse(
                    "each iteration of the inner loop needs a variable that the one before computes",
                );
            }
            finals.push(if nest.count(id).test == Test::Top {
                param
            } else {
                nest.incoming(id, param)[1]
            });
        }
        let is_own =
            |value: Value| nest.homes[value].and_then(|home| nest.flow.loops.of(home)) == Some(id);
        let is_closed =
            |value: &Value| nest.inductions.contains_key(value) || nest.results.contains_key(value);
        let is_known = |value: &Value| is_own(*value) && is_closed(value) || finals.contains(value);
        let needed = |user: Option<Value>| {
            user.is_none_or(|user| nest.live[user] && !nest.inductions.contains_key(&user))
        };
        let escapes = |(block, user, value)| {
            let wanted = !nest.contains(id, block) && needed(user) && nest.live[value];
            wanted && nest.defines(id, value) && self.varying[value] && !is_known(&value)
        };
        match nest.uses().any(escapes) {
            true => refuse("later code uses a value from the inner loop's last iteration"),
            false => Ok(()),
        }
    }

    /// Whether cells need a value for more than the positions that are worked out at the end.
    fn is_computed(&self, nest: &Nest, value: Value) -> bool {
        let is_kept = |value: Value, user: Value| {
            self.reductions[&nest.root].iter().any(|it| {
                matches!(&it.rule, Rule::Choice(choice) if choice.payload == value)
                    && it.steps.contains(&user)
                    && nest.function[user].args.first() != Some(&value)
            })
        };
        let (mut seen, mut pending) = (FxHashSet::default(), vec![value]);
        while let Some(value) = pending.pop() {
            let mut indices = nest.references.iter().flat_map(|it| &it.irregular);
            if indices.any(|index| index.0 == value) {
                return true;
            }
            let uses = nest.uses().filter(|&(block, _, used)| {
                used == value && nest.live[value] && nest.contains(nest.root, block)
            });
            for (block, user, _) in uses {
                match user {
                    None if nest.is_count_test(block) => {}
                    Some(user)
                        if !nest.live[user]
                            || nest.inductions.contains_key(&user)
                            || is_kept(value, user) => {}
                    Some(user) if nest.is_payload(nest.root, user) => {
                        pending.extend(seen.insert(user).then_some(user))
                    }
                    _ => return true,
                }
            }
        }
        false
    }

    fn check_folded(&self, nest: &Nest) -> Result<()> {
        let lanes: Vec<Loop> = self.spanning().collect();
        let (root, refusal) = (nest.root, Obstacle::new("its rows do not lie end to end"));
        let [lane] = lanes[..] else {
            return Err(refusal);
        };
        let folds = |poly: &Poly| poly.stride(root) == &poly.stride(lane) * nest.trips(lane);
        let is_free = |poly: &Poly| {
            !poly.mentions(Atom::Counter(root)) && !poly.mentions(Atom::Counter(lane))
        };
        let mut data = nest
            .inductions
            .iter()
            .filter(|each| self.is_computed(nest, *each.0))
            .map(|each| &each.1.poly);
        let fits = nest.flow.loops[lane].parent == Some(root)
            && nest
                .references
                .iter()
                .all(|reference| folds(&reference.address))
            && data.all(folds)
            && nest
                .results
                .iter()
                .all(|(&value, poly)| !nest.live[value] || is_free(poly))
            && nest
                .counts
                .values()
                .flatten()
                .all(|count| is_free(&count.trips));
        if fits { Ok(()) } else { Err(refusal) }
    }
}
