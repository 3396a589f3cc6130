//! Sorts a nest's references by the way that a schedule must serve them.

use connex_ir::Loop;

use super::lookup::Lookups;
use super::resident::Spot;
use super::schedule::Schedule;
use crate::algebra::Poly;
use crate::nest::{Nest, Reference};
use crate::obstacle::{Obstacle, Result};

#[derive(Clone, Debug)]
pub enum Access {
    /// The same address in every cell: the controller makes the access.
    Scalar,
    /// Evenly spaced addresses, which transfers bring to local memory. The address is in lanes of this loop.
    Streamed(Loop, Poly),
    /// Each cell picks an entry of this table by this index.
    Indexed(usize, Poly),
    /// In a wavefront, the same for a whole row: the controller loads it for the first cell, and each cell hands it on.
    Piped,
    /// In an array that is resident in local memory.
    Resident(Spot),
}

impl Access {
    pub fn spot(&self) -> Option<&Spot> {
        if let Access::Resident(spot) = self {
            Some(spot)
        } else {
            None
        }
    }
}

pub fn classify(nest: &Nest, schedule: &Schedule) -> Result<(Vec<Access>, Lookups)> {
    let mut lookups = Lookups::default();
    let each = |reference| {
        access(nest, schedule, reference, &mut lookups)
            .map_err(|obstacle| obstacle.at(reference.location))
    };
    let accesses = nest.references.iter().map(each).collect::<Result<_>>()?;
    Ok((accesses, lookups))
}

fn access(
    nest: &Nest,
    schedule: &Schedule,
    reference: &Reference,
    lookups: &mut Lookups,
) -> Result<Access> {
    let subject = || reference.subject();
    let moves = |id| reference.moves_with(id);
    if schedule.is_wavefront() && !reference.writes && !schedule.spanning().any(moves) {
        return match (reference.irregular.is_empty(), moves(nest.root)) {
            (true, false) => Ok(Access::Scalar),
            (true, true)
                if nest.is_sure(reference.block)
                    && reference.bytes() <= 2
                    && reference.address.loops() == [nest.root] =>
            {
                Ok(Access::Piped)
            }
            _ => lookups
                .add(nest, reference)
                .map(|(table, index)| Access::Indexed(table, index)),
        };
    }
    let Some(spanning) = schedule.spanning_at(nest, reference.block) else {
        return match reference.writes && schedule.lane().is_some() {
            true => Err(Obstacle::new(format!(
                "{} is written outside the loop that would span the cells",
                subject()
            ))),
            false => Ok(Access::Scalar),
        };
    };
    let by_data = reference
        .irregular
        .iter()
        .any(|&(value, _)| schedule.varying[value] && nest.defines(spanning, value));
    let lane = schedule.lane().unwrap_or(spanning);
    match (by_data, reference.moves_with(spanning)) {
        (false, false) if reference.writes => Err(Obstacle::new(format!(
            "every iteration writes the same place in {}",
            subject()
        ))
        .remedy("keep the value in a local variable, and store it after the loop")),
        (false, false) => Ok(Access::Scalar),
        (false, true) if reference.is_affine() => Ok(Access::Streamed(
            lane,
            schedule.in_lanes(nest, &reference.address),
        )),
        _ => lookups
            .add(nest, reference)
            .map(|(table, index)| Access::Indexed(table, index)),
    }
}
