//! Plans in which whole arrays stay in local memory, as *sheets* of rows and columns.
//!
//! The nest keeps its order. Each innermost loop sweeps along a row, and takes its neighbours from
//! the shift network, so time steps and row-to-row recurrences cost no transfers. Threads divide the
//! rows or blocks of each step, and meet after it.

mod order;
mod sheet;
mod written;

use std::collections::BTreeMap;

use connex_ir::Loop;
use order::Division;
pub use sheet::{Sheet, Spot};
pub use written::Written;

use super::{Access, Layout, Plan, Planner, Role, SPILL_LINES, cost};
use crate::algebra::{Guard, Poly};
use crate::nest::Reference;
use crate::obstacle::{Obstacle, Result};

/// Each thread's lines for putting together the ragged ends of rows.
const SPARE_LINES: i64 = 8;

#[derive(Clone, Debug)]
pub struct Resident {
    pub sheets: Vec<Sheet>,
    /// For each sweep, the column of its first iteration.
    pub anchors: BTreeMap<Loop, Poly>,
    /// For a sweep that writes what it also reads for all cells: the first iteration to see the new value.
    pub splits: BTreeMap<Loop, Poly>,
    /// The loops that the threads divide. Every sweep is one, or lies in one.
    pub shared: Vec<Loop>,
    /// For such a loop, the one iteration that writes a row which the others read. It runs alone, between them.
    pub pivots: BTreeMap<Loop, Poly>,
    /// The lines for all the sheets.
    pub budget: i64,
    /// Whether the sheets are known to fit.
    pub fits: bool,
}

impl Planner<'_> {
    /// Completes a plan whose loops over the cells are sweeps.
    pub(super) fn resident(&self, mut plan: Plan) -> Result<Plan> {
        let (nest, hardware) = (self.nest, self.hardware);
        if !plan.lookups.0.is_empty() {
            return Err(Obstacle::new(
                "tables and resident arrays do not share local memory",
            ));
        }
        let bytewise = |(reference, access): (&Reference, &Access)| {
            reference.bytes() == 1 && matches!(access, Access::Streamed(..))
        };
        let phases = 1 + i64::from(nest.references.iter().zip(&plan.accesses).any(bytewise));
        plan.layout = Layout {
            phases,
            width: phases * hardware.cells,
            jam: 1,
            interleave: 1,
            tile: 1,
            lines: SPARE_LINES,
            ..Layout::default()
        };
        let laid_out = match self.with_sheets(plan.clone(), true)? {
            None => self.with_sheets(plan, false)?,
            laid_out => laid_out,
        };
        let mut plan =
            laid_out.ok_or_else(|| Obstacle::new("its arrays do not fit in local memory"))?;
        let divided = self.divided(&plan);
        plan.threads = 1;
        cost::price(nest, hardware, &mut plan);
        let gains =
            |divided: &Plan| divided.estimate.cycles < plan.estimate.cycles || self.options.always;
        Ok(divided.filter(gains).unwrap_or(plan))
    }

    /// `None` if the sheets are known not to fit.
    fn with_sheets(&self, mut plan: Plan, may_spread: bool) -> Result<Option<Plan>> {
        let budget = self.hardware.lines - self.hardware.threads * (SPARE_LINES + SPILL_LINES);
        let mut guards = Vec::new();
        let (sheets, anchors) = sheet::lay_out(self, &mut plan, may_spread, &mut guards)?;
        let lines: Vec<_> = sheets
            .iter()
            .map(|sheet| sheet.least_lines(&plan.layout))
            .collect();
        if lines.iter().flatten().sum::<i64>() > budget {
            return Ok(None);
        }
        let splits = order::check(self, &plan, &sheets, &anchors, &mut guards)?;
        plan.guard = Guard::all(guards);
        if !self.samples.allow(&plan.guard) {
            return Err(Obstacle::new(
                "its arrays may overlap, or have no rows and columns to speak of",
            ));
        }
        plan.resident = Some(Resident {
            sheets,
            anchors,
            splits,
            shared: Vec::new(),
            pivots: BTreeMap::new(),
            budget,
            fits: !lines.contains(&None),
        });
        Ok(Some(plan))
    }

    /// The same plan on all the threads, priced.
    fn divided(&self, plan: &Plan) -> Option<Plan> {
        if self.hardware.threads == 1 {
            return None;
        }
        let Division {
            shared,
            pivots,
            guard,
        } = order::divide(self, plan)?;
        let mut divided = plan.clone();
        for &id in &shared {
            if plan.schedule.role(id) == Some(Role::Serial) {
                divided.schedule.roles.insert(id, Role::Shared);
            }
        }
        let resident = divided.resident.as_mut()?;
        (resident.shared, resident.pivots) = (shared, pivots);
        divided.guard = Guard::all([divided.guard, guard]);
        cost::price(self.nest, self.hardware, &mut divided);
        Some(divided)
    }
}
