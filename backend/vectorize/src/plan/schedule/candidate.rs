//! The schedules that are worth trying for a nest.

use connex_ir::Loop;

use super::Role;
use crate::algebra::Poly;
use crate::nest::Nest;

/// The most inner loops that are each tried over the cells by themselves.
const MOST_SINGLES: usize = 6;

/// For inner loops over the cells: the root's role, and theirs.
const ROLES: [(Role, Role); 7] = [
    (Role::Row, Role::Lane),
    (Role::Folded, Role::Lane),
    (Role::Serial, Role::Lane),
    (Role::Row, Role::Strip),
    (Role::Skewed, Role::Lane),
    (Role::Serial, Role::Sweep),
    (Role::Serial, Role::Strip),
];

pub struct Candidate {
    pub root: Role,
    /// Of the loops that span the cells.
    pub role: Role,
    pub spanning: Vec<Loop>,
}

impl Candidate {
    /// The root is shared among the threads, and nothing spans the cells.
    pub const THREADS: Candidate = Candidate {
        root: Role::Row,
        role: Role::Lane,
        spanning: Vec::new(),
    };
}

/// The most telling comes first, since its obstacle is the one reported.
pub fn candidates(nest: &Nest) -> Vec<Candidate> {
    let own = |role| Candidate {
        root: role,
        role,
        spanning: vec![nest.root],
    };
    if nest.searches() {
        return vec![own(Role::Lane)];
    }
    let sets = spanning_sets(nest);
    let mut candidates = Vec::new();
    for set in &sets {
        candidates.extend(ROLES.map(|(root, role)| Candidate {
            root,
            role,
            spanning: set.clone(),
        }));
    }
    candidates.push(own(Role::Lane));
    if !sets.is_empty() && nest.carried(nest.root).next().is_none() {
        candidates.push(own(Role::Sweep));
    }
    candidates.sort_by_key(|candidate| match (candidate.root, candidate.role) {
        (Role::Serial, Role::Strip) => 2,
        (_, Role::Sweep) => 1,
        _ => 0,
    });
    candidates
}

/// The sets of inner loops that might span the cells together: those that the stores run along, the innermost, and each alone.
fn spanning_sets(nest: &Nest) -> Vec<Vec<Loop>> {
    let is_sure =
        |&id: &Loop| id != nest.root && nest.counts[id].as_ref().is_some_and(|count| count.sure);
    let inner: Vec<Loop> = nest.loops().filter(is_sure).collect();
    let finest = |address: &Poly| {
        let loops = address.loops().into_iter();
        loops.min_by_key(|&id| address.stride(id).magnitude())
    };
    let mut by_stores: Vec<Loop> = nest
        .stores()
        .filter_map(|store| finest(&store.address))
        .filter(is_sure)
        .collect();
    by_stores.sort();
    by_stores.dedup();
    let holds_any = |id: Loop, set: &[Loop]| {
        set.iter()
            .any(|&other| other != id && nest.encloses(id, other))
    };
    let leaves = inner
        .iter()
        .copied()
        .filter(|&id| !holds_any(id, &inner))
        .collect();
    let singles = inner.iter().take(MOST_SINGLES).map(|&id| vec![id]);
    let mut sets = Vec::new();
    for set in [by_stores, leaves].into_iter().chain(singles) {
        if !set.is_empty() && !set.iter().any(|&id| holds_any(id, &set)) && !sets.contains(&set) {
            sets.push(set);
        }
    }
    sets
}
