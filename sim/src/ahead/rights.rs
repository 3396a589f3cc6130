//! Which thread may touch which memory out of order.
//!
//! At any time a granule or line has one writer or any number of readers, so their accesses give the
//! same results in any order. A thread keeps a right until another needs it, and *stamps* each unit
//! that it touches with the number of its burst. Needing a right that a thread has used in a burst
//! that has yet to issue is a *conflict*: that use may have come too early.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::Records;
use crate::devices::System;
use crate::fault::Access;
use crate::state::local::Local;
use crate::state::memory::{GRANULE_BITS, Memory};
use crate::state::permit::Permits;
use crate::state::thread::MOST_THREADS;

/// Keeps the rows of stamps out of each other's sets in the host's cache.
const ROW_GAP: usize = 80;

/// What rights are granted over.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Unit {
    Granule(usize),
    Line(usize),
}

pub(super) struct Conflict;

/// Where a thread stamps what it touches in a burst.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Stamper {
    /// For loads and for stores: a stamp for each line, and then one for each granule.
    pub rows: [*mut u32; 2],
    pub burst: u32,
    /// For getting rights without ending the burst. They are also valid in the thread's turn.
    pub records: *mut Records,
    pub local: *mut Local,
}

impl Stamper {
    pub const NONE: Self = Self {
        rows: [std::ptr::null_mut(); 2],
        burst: 0,
        records: std::ptr::null_mut(),
        local: std::ptr::null_mut(),
    };

    /// Stamps these places of a row.
    ///
    /// # Safety
    /// The thread is in a burst, and has a permit for each of the places.
    #[inline(always)]
    pub unsafe fn stamp(&self, places: Range<usize>, access: Access) {
        let row = self.rows[usize::from(access == Access::Store)];
        // SAFETY: a burst has set the rows, and whatever has a permit has a place in them.
        unsafe { std::slice::from_raw_parts_mut(row.add(places.start), places.len()) }
            .fill(self.burst);
    }
}

pub(super) struct Rights {
    granted: FxHashSet<Unit>,
    /// Units that threads contend for. Such a line is only touched in issue order, and such a
    /// granule is split.
    contended: FxHashSet<Unit>,
    /// Two rows for each thread. Untouched zeroed pages cost nothing.
    stamps: Vec<u32>,
    lines: usize,
    row_length: usize,
    /// The number of each thread's latest burst.
    pub bursts: [u32; MOST_THREADS],
}

impl Unit {
    /// Its place in a row of stamps, on a machine with so many lines.
    #[inline(always)]
    pub fn place(self, lines: usize) -> usize {
        match self {
            Self::Line(line) => line,
            Self::Granule(granule) => lines + granule,
        }
    }
}

/// A memory, as its numbered units.
pub(super) trait Units {
    /// The pair of permits for a unit that threads contend for.
    const CONTENDED: Permits;

    fn unit(number: usize) -> Unit;
    fn rights(&self, number: usize) -> Permits;
    fn set_rights(&mut self, number: usize, rights: Permits);
    /// Whether an engine could make the access if no thread were ahead.
    fn is_open(&mut self, number: usize, access: Access) -> bool;
}

impl Units for Memory {
    const CONTENDED: Permits = Permits::SPLIT;

    fn unit(granule: usize) -> Unit {
        Unit::Granule(granule)
    }

    fn rights(&self, granule: usize) -> Permits {
        self.permits(granule)
    }

    fn set_rights(&mut self, granule: usize, rights: Permits) {
        self.set_permits(granule, rights);
    }

    fn is_open(&mut self, granule: usize, access: Access) -> bool {
        self.prepare(granule, access)
    }
}

impl Units for Local {
    const CONTENDED: Permits = Permits::IN_ORDER;

    fn unit(line: usize) -> Unit {
        Unit::Line(line)
    }

    fn rights(&self, line: usize) -> Permits {
        Local::rights(self, line)
    }

    fn set_rights(&mut self, line: usize, rights: Permits) {
        Local::set_rights(self, line, rights);
    }

    fn is_open(&mut self, line: usize, access: Access) -> bool {
        let needed = Permits::PLAIN & Permits::of(access);
        (self.permits().get(line)).is_some_and(|permits| permits.meets(needed))
    }
}

/// The rights that are at odds with another's `access`.
#[inline(always)]
fn opposing(access: Access) -> Permits {
    match access {
        Access::Store => Permits::AHEAD,
        Access::Load | Access::Fetch => Permits::AHEAD & Permits::STORES,
    }
}

impl Rights {
    pub fn new(system: &System) -> Self {
        let lines = system.local.lines.count();
        let row_length = lines + system.memory.end().div_ceil(1 << GRANULE_BITS) + ROW_GAP;
        Self {
            granted: FxHashSet::default(),
            contended: FxHashSet::default(),
            stamps: vec![0; 2 * MOST_THREADS * row_length],
            lines,
            row_length,
            bursts: [1; MOST_THREADS],
        }
    }

    #[inline]
    pub fn begin_burst(&mut self, thread: usize, stamper: &mut Stamper) {
        self.bursts[thread] = self.bursts[thread].wrapping_add(1);
        let first = self.stamps.as_mut_ptr();
        stamper.rows = [0, 1].map(|row| first.wrapping_add((2 * thread + row) * self.row_length));
        stamper.burst = self.bursts[thread];
    }

    /// How many units threads are known to contend for.
    pub fn contended_units(&self) -> usize {
        self.contended.len()
    }

    /// Tries to let `thread` make an access while `others` are ahead, and says whether it has gained
    /// a right. An access that is not `in_order` can wait until it is, so it never conflicts.
    pub fn acquire<U: Units>(
        &mut self,
        units: &mut U,
        (number, access): (usize, Access),
        (thread, in_order): (usize, bool),
        others: Permits,
    ) -> Result<bool, Conflict> {
        if !units.is_open(number, access) {
            return Ok(false);
        }
        let (own, before) = (Permits::ahead(thread), units.rights(number));
        let is_new = !before.meets(!Permits::PLAIN);
        // A unit loses all its rights when it turns out to be contended.
        let is_contended =
            before.meets(U::CONTENDED) || is_new && self.contended.contains(&U::unit(number));
        let pair = if is_contended { U::CONTENDED } else { own };
        if in_order {
            self.claim(units, number, access, others)?;
        } else if pair == Permits::IN_ORDER || self.is_in_use(units, number, access, others) {
            return Ok(false);
        }
        if is_new {
            self.granted.insert(U::unit(number));
        }
        let after = before & !(opposing(access) & !own) | pair & Permits::up_to(access);
        units.set_rights(number, after);
        Ok(after != before)
    }

    /// Before an access in issue order, made while these threads are `ahead`.
    #[inline(always)]
    pub fn claim<U: Units>(
        &mut self,
        units: &U,
        number: usize,
        access: Access,
        ahead: Permits,
    ) -> Result<(), Conflict> {
        if self.is_in_use(units, number, access, ahead) {
            self.contended.insert(U::unit(number));
            return Err(Conflict);
        }
        Ok(())
    }

    /// Whether a thread that is `ahead` has made an access that is at odds with this one.
    #[inline(always)]
    fn is_in_use<U: Units>(
        &self,
        units: &U,
        number: usize,
        access: Access,
        ahead: Permits,
    ) -> bool {
        let holders = units.rights(number) & opposing(access) & ahead;
        let has_used = |thread: usize| {
            let stamp =
                |row| self.stamps[row * self.row_length + U::unit(number).place(self.lines)];
            stamp(2 * thread + 1) == self.bursts[thread]
                || access == Access::Store && stamp(2 * thread) == self.bursts[thread]
        };
        holders != Permits::NONE
            && (0..MOST_THREADS)
                .any(|thread| holders.meets(Permits::ahead(thread)) && has_used(thread))
    }

    pub fn revoke_all(&mut self, system: &mut System) {
        fn revoke(units: &mut impl Units, number: usize) {
            units.set_rights(number, units.rights(number) & Permits::PLAIN);
        }
        for unit in self.granted.drain() {
            match unit {
                Unit::Granule(granule) => revoke(&mut system.memory, granule),
                Unit::Line(line) => revoke(&mut system.local, line),
            }
        }
    }
}
