//! Which thread may touch which memory out of order.
//!
//! At any time a granule or line has one writer or any number of readers, so their accesses give the
//! same results in any order. Taking a right away from a thread that is ahead is a *conflict*: it may
//! have used the right too early.

use rustc_hash::FxHashSet;

use crate::devices::System;
use crate::fault::Access;
use crate::permit::Permits;

/// What rights are granted over.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Unit {
    Granule(usize),
    Line(usize),
}

pub(super) struct Conflict;

#[derive(Default)]
pub(super) struct Rights {
    granted: FxHashSet<Unit>,
    /// The granules that each thread has been allowed to store to.
    written: [Vec<usize>; 4],
    /// Lines that have had one conflict, which a line that changes hands may have.
    suspects: FxHashSet<Unit>,
    /// Units that threads contend for. They are only ever touched in issue order.
    contended: FxHashSet<Unit>,
}

impl Unit {
    #[inline]
    fn rights(self, system: &System) -> Permits {
        match self {
            Self::Granule(granule) => system.memory.permits(granule),
            Self::Line(line) => system.local.rights(line),
        }
    }

    fn set_rights(self, system: &mut System, rights: Permits) {
        match self {
            Self::Granule(granule) => system.memory.set_permits(granule, rights),
            Self::Line(line) => system.local.set_rights(line, rights),
        }
    }

    /// Whether an engine could make the access if no thread were ahead.
    fn is_open(self, system: &mut System, access: Access) -> bool {
        match self {
            Self::Granule(granule) => system.memory.prepare(granule, access),
            Self::Line(line) => (system.local.permits().get(line))
                .is_some_and(|permits| permits.meets(Permits::PLAIN & Permits::of(access))),
        }
    }
}

/// The rights that are at odds with another's `access`.
fn opposing(access: Access) -> Permits {
    match access {
        Access::Store => Permits::AHEAD,
        Access::Load | Access::Fetch => Permits::AHEAD & Permits::STORES,
    }
}

impl Rights {
    /// Tries to let `thread` make an access, and says whether it has gained a right. `others` is
    /// given only if the access is in issue order: the permits of the threads that are ahead.
    pub fn acquire(
        &mut self,
        system: &mut System,
        unit: Unit,
        access: Access,
        thread: usize,
        others: Option<Permits>,
    ) -> Result<bool, Conflict> {
        if !unit.is_open(system, access) {
            return Ok(false);
        }
        let (own, before) = (Permits::ahead(thread), unit.rights(system));
        let gained = match others {
            Some(_) if self.contended.contains(&unit) => Permits::IN_ORDER,
            None if self.contended.contains(&unit) || before.meets(opposing(access) & !own) => {
                return Ok(false);
            }
            _ => own,
        } & Permits::up_to(access);
        self.revoke(system, unit, access, !own, others.unwrap_or_default())?;
        if !before.meets(!Permits::PLAIN) {
            self.granted.insert(unit);
        }
        unit.set_rights(system, unit.rights(system) | gained);
        if let (Unit::Granule(granule), true) =
            (unit, (gained & !before).meets(own & Permits::STORES))
        {
            self.written[thread].push(granule);
        }
        Ok(before & gained != gained)
    }

    /// Takes from the `holders` the rights that oppose an access made now, with these threads `ahead`.
    #[inline]
    pub fn revoke(
        &mut self,
        system: &mut System,
        unit: Unit,
        access: Access,
        holders: Permits,
        ahead: Permits,
    ) -> Result<(), Conflict> {
        let rights = unit.rights(system);
        let opposed = rights & opposing(access) & holders;
        if opposed.meets(ahead) {
            if matches!(unit, Unit::Granule(_)) || !self.suspects.insert(unit) {
                self.contended.insert(unit);
            }
            return Err(Conflict);
        } else if opposed != Permits::NONE {
            unit.set_rights(system, rights & !opposed);
        }
        Ok(())
    }

    /// Takes away the rights to store to main memory of a thread that is not ahead.
    pub fn publish(&mut self, system: &mut System, thread: usize) {
        for unit in self.written[thread].drain(..).map(Unit::Granule) {
            unit.set_rights(
                system,
                unit.rights(system) & !(Permits::ahead(thread) & Permits::STORES),
            );
        }
    }

    pub fn revoke_all(&mut self, system: &mut System) {
        self.written.iter_mut().for_each(Vec::clear);
        for unit in self.granted.drain() {
            unit.set_rights(system, unit.rights(system) & Permits::PLAIN);
        }
    }
}
