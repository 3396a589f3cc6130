//! Reads back what the outline left in volatile stores: the root's state, and promoted accumulators.

use connex_ir::{Access, Function, Loop, Op, Value};
use connex_optimize::analysis::Flow;

use super::{Nest, Reference};
use crate::algebra::Atom;
use crate::cone::cone;
use crate::obstacle::{Obstacle, Result};

/// Between the addresses of the first two marks.
pub const VETO_ADDRESS: u64 = 4;

fn lost() -> Obstacle {
    Obstacle::new("its variables could not be followed")
}

/// What holds each parameter of the original loop's header, and the veto if there is one.
pub fn marks(function: &Function, flow: &Flow, root: Loop) -> Result<(Vec<Value>, Option<Value>)> {
    let (mut marks, mut veto) = (Vec::new(), None);
    let blocks = flow.cfg.order().iter();
    let outside = blocks.filter(|&&block| !flow.loops.contains(root, block));
    let insts = outside
        .flat_map(|&block| &function[block].insts)
        .map(|&inst| &function[inst]);
    for store in insts.filter(|inst| matches!(inst.op, Op::Store(_))) {
        match function.bits_of(store.args[0]) {
            Some(VETO_ADDRESS) => veto = Some(store.args[1]),
            Some(address) if address == 8 * marks.len() as u64 => marks.push(store.args[1]),
            Some(_) => return Err(lost()),
            None => {}
        }
    }
    Ok((marks, veto))
}

/// Pairs each promoted store with its loop, and makes it an ordinary one. `after` are the references outside the root.
pub fn find_promoted(nest: &mut Nest, after: &[Reference]) -> Result<()> {
    let all = nest.references.iter().chain(after);
    let stores: Vec<Reference> = all
        .filter(|it| it.access.volatile && it.address.constant().is_none())
        .cloned()
        .collect();
    for store in stores {
        let precedes = |&id: &Loop| {
            let dominates = nest.flow.dominators.dominates(nest.header(id), store.block);
            dominates && !nest.contains(id, store.block) && nest.location(id) == store.location
        };
        let loops = nest.loops().filter(precedes);
        let id = loops
            .max_by_key(|&id| nest.flow.cfg.position(nest.header(id)))
            .ok_or_else(lost)?;
        nest.function[store.inst].op = Op::Store(Access {
            volatile: false,
            ..store.access
        });
        nest.promoted.push((id, store));
    }
    Ok(())
}

/// The loads that the launcher makes for the marks, at the iteration where the original loop resumes.
pub fn rereads(nest: &Nest, after: &[Reference]) -> Vec<Reference> {
    let is_leaf = |value| nest.invariant[value];
    let sources: Vec<Value> = cone(&nest.function, nest.outcomes(), is_leaf)
        .filter(|&value| !is_leaf(value))
        .collect();
    let loads = nest
        .references
        .iter()
        .chain(after)
        .filter(|it| sources.contains(&it.inst));
    let at_end = |load: &Reference| Reference {
        block: nest.preheader(nest.root),
        address: load
            .address
            .with(Atom::Counter(nest.root), nest.trips(nest.root)),
        ..load.clone()
    };
    loads.map(at_end).collect()
}

impl Nest {
    /// All that the launcher works out once the work is done.
    pub(super) fn outcomes(&self) -> impl Iterator<Item = Value> {
        self.marks
            .iter()
            .copied()
            .chain(self.veto)
            .chain(self.kept())
    }

    /// What goes back to memory after the root.
    pub(super) fn kept(&self) -> impl Iterator<Item = Value> {
        let stores = self.promoted.iter().filter(|each| each.0 == self.root);
        stores.map(|(_, store)| self.function[store.inst].args[1])
    }

    /// Checks that the launcher can work out the state in which the original loop resumes.
    pub(super) fn check_marks(&self) -> Result<()> {
        let is_known =
            |value: Value| self.params(self.root).contains(&value) || self.is_recomputable(value);
        let runs = |id| self.always_runs(id);

        let inner_run = self.promoted.iter().all(|&(id, _)| {
            self.loops()
                .filter(|&inner| self.encloses(id, inner) && self.counts[inner].is_some())
                .all(runs)
                && runs(id)
        });
        // The last iteration runs in the original loop, and may read the place through another address.
        let is_kept = |value| {
            self.carried(self.root)
                .all(|it| it != value || !self.is_overwritten(it))
        };
        if self.outcomes().all(is_known) && inner_run && self.kept().all(is_kept) {
            Ok(())
        } else {
            Err(lost())
        }
    }

    /// Whether a value after the root is made of invariants and of the root's inductions or, with ranks, its totals.
    fn is_recomputable(&self, value: Value) -> bool {
        cone(&self.function, [value], |source| self.invariant[source])
            .filter(|&source| !self.invariant[source] && self.function[source].op == Op::Param)
            .all(|param| {
                self.params(self.root).contains(&param)
                    && (self.inductions.contains_key(&param)
                        || self.veto.is_some() && !self.is_overwritten(param))
            })
    }
}
