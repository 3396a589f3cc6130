//! Local memory, and which of its lines the engines may touch.

use std::ops::Range;

use crate::fault::Access;
use crate::state::lines::Lines;
use crate::state::permit::Permits;

/// The addresses of neighbouring lines of local memory differ by this.
pub const LINE_STEP: u32 = 4;

/// For one line, how many transfers and watchpoints want the reference to check an access.
#[derive(Clone, Copy, Default)]
struct Holds {
    on_loads: u32,
    on_stores: u32,
}

impl Holds {
    #[inline]
    fn allowed(self) -> Permits {
        let unless = |held: u32, permits| if held == 0 { permits } else { Permits::NONE };
        unless(self.on_loads, Permits::LOADS) | unless(self.on_stores, Permits::STORES)
    }
}

pub(crate) struct Local {
    pub lines: Lines,
    holds: Vec<Holds>,
    /// What threads may do with each line while nothing holds it.
    rights: Vec<Permits>,
    /// The rights, less what the holds forbid.
    permits: Vec<Permits>,
}

impl Local {
    pub fn new(count: usize, cells: usize) -> Self {
        Self {
            lines: Lines::new(count, cells),
            holds: vec![Holds::default(); count],
            rights: vec![Permits::PLAIN; count],
            permits: vec![Permits::PLAIN; count],
        }
    }

    pub fn permits(&self) -> &[Permits] {
        &self.permits
    }

    #[inline]
    pub fn rights(&self, line: usize) -> Permits {
        self.rights[line]
    }

    pub fn set_rights(&mut self, line: usize, rights: Permits) {
        self.rights[line] = rights | Permits::PLAIN;
        self.permits[line] = self.rights[line] & self.holds[line].allowed();
    }

    /// Adds `change`, 1 or -1, to the holds of something that makes `access` to the lines.
    pub fn hold(&mut self, lines: Range<u32>, access: Access, change: i32) {
        let on_loads = if access == Access::Store { change } else { 0 };
        let end = self.holds.len().min(lines.end as usize);
        let lines = end.min(lines.start as usize)..end;
        let rights = &self.rights[lines.clone()];
        let permits = &mut self.permits[lines.clone()];
        for ((holds, rights), permits) in self.holds[lines].iter_mut().zip(rights).zip(permits) {
            holds.on_stores = holds.on_stores.wrapping_add_signed(change);
            holds.on_loads = holds.on_loads.wrapping_add_signed(on_loads);
            *permits = *rights & holds.allowed();
        }
    }

    pub fn release_all(&mut self) {
        self.holds.fill(Holds::default());
        self.permits.copy_from_slice(&self.rights);
    }
}
