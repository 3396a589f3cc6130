//! The variations that are tried for each schedule.

use connex_ir::Loop;

use crate::plan::{Access, Plan, Planner, Role};

#[derive(Clone, Copy, Debug)]
pub struct Tuning {
    /// How many rows run through the inner loops together.
    pub jam: i64,
    /// How many neighbours in a row come from the shift network.
    pub reach: usize,
    /// How many fields of each record a line has when it is transferred.
    pub interleave: i64,
    pub threads: i64,
}

impl Tuning {
    /// The most that it may leave of a plainer plan's cycles. Spending instructions to spare the bus must gain more.
    pub fn margin(self, plainer: &Plan) -> f64 {
        if self.interleave > 1 && plainer.layout.interleave == 1 {
            0.8
        } else {
            0.97
        }
    }
}

impl Planner<'_> {
    /// The plainest first, which a later one must beat by a margin.
    pub fn tunings(&self, plan: &Plan) -> Vec<Tuning> {
        let nest = self.nest;
        let schedule = &plan.schedule;
        let accesses = &plan.accesses;
        let threads = plan.threads;
        if schedule.is_wavefront() {
            let tuning = |threads| Tuning {
                jam: 1,
                reach: 0,
                interleave: 1,
                threads,
            };
            return (1..=threads).map(tuning).collect();
        }
        let ragged = |row: Loop| {
            let mut others = schedule.roles.iter().filter(|each| *each.1 != Role::Lane);
            others.any(|(&id, _)| !nest.trips(id).stride(row).is_zero())
        };
        // A thread has one copy of a private variable, so its rows take turns.
        let has_scratch = nest.stores().any(|store| store.is_private(nest));
        let jams = schedule
            .row()
            .filter(|&row| schedule.uses_array() && !ragged(row) && !has_scratch);
        let rows = jams.map_or(1, |row| nest.trips(row).constant().unwrap_or(i64::MAX));
        let jams = [1, 2, 4, 8]
            .into_iter()
            .filter(|&jam| jam == 1 || jam <= rows);
        let neighbours =
            nest.references.len() > 2 && schedule.ragged.is_none() && schedule.uses_array();
        let reaches = [0, 1, 16].into_iter().take(if neighbours { 3 } else { 1 });
        let is_sparse = |k: i64| {
            accesses.iter().all(|access| match access {
                Access::Streamed(lane, address) => address
                    .stride(*lane)
                    .constant()
                    .is_some_and(|stride| stride % (2 * k) == 0 && stride < 16 * k),
                _ => true,
            })
        };
        let streams = accesses
            .iter()
            .any(|access| matches!(access, Access::Streamed(..)));
        let interleaves = [2, 4, 8].into_iter().filter(|&k| {
            streams && k <= self.hardware.cells && schedule.scans.is_empty() && is_sparse(k)
        });
        let ways: Vec<_> = reaches
            .map(|reach| (reach, 1))
            .chain(interleaves.map(|k| (0, k)))
            .collect();
        jams.flat_map(|jam| {
            ways.iter().map(move |&(reach, interleave)| Tuning {
                jam,
                reach,
                interleave,
                threads,
            })
        })
        .collect()
    }
}
