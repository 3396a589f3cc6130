//! Cuts a loop into *stretches* that the array can take. In one of them no index wraps round, and
//! nothing is read that the same stretch wrote, as it would be by an echo with a shorter *lag*.

use super::is_simple;
use super::wraps::{Wrap, wraps};
use crate::Options;
use crate::algebra::{Atom, Guard, Poly};
use crate::cone::cone;
use crate::hardware::Hardware;
use crate::nest::{Nest, Reference};
use crate::plan::Planner;
use crate::plan::dependence::{exclusion, is_between_objects, later, rereadable, unwritten};

pub struct Stretches {
    pub wraps: Vec<Wrap>,
    pub lags: Vec<Lag>,
    /// A shorter lag or modulus would not repay a launch.
    pub least: i64,
    pub guard: Guard,
}

/// How far a load is behind a store, and how far both go in an iteration.
#[derive(PartialEq)]
pub struct Lag {
    pub bytes: Poly,
    pub stride: i64,
}

const LEAST_LENGTH: i64 = 128;

impl Stretches {
    pub fn has_unknown_modulus(&self, nest: &Nest) -> bool {
        self.wraps
            .iter()
            .any(|it| nest.function.bits_of(it.modulus.bound).is_none())
    }
}

/// A nest that `has_plan` for the array already looks its wrapping indices up in tables.
pub fn stretches(
    nest: &Nest,
    has_plan: bool,
    hardware: &Hardware,
    options: &Options,
) -> Option<Stretches> {
    if !is_simple(nest) || nest.searches() {
        return None;
    }
    let least = if options.always { 2 } else { LEAST_LENGTH };
    let wraps = if has_plan {
        Vec::new()
    } else {
        wraps(nest, least)
    };
    let mut lags = Vec::new();
    for store in nest.stores() {
        let loads = nest.references.iter().filter(|it| !it.writes);
        for lag in loads.filter_map(|load| lag(nest, &wraps, store, load)) {
            if !lags.contains(&lag) {
                lags.push(lag);
            }
        }
    }
    let is_short = |lag: &Lag| {
        lag.bytes
            .constant()
            .is_some_and(|it| it < least * lag.stride)
    };
    if wraps.is_empty() && lags.is_empty() || lags.iter().any(is_short) {
        return None;
    }
    if wraps.is_empty() {
        let mut stretch = nest.clone();
        stretch.counts[nest.root].as_mut()?.trips = least.into();
        Planner::new(&stretch, hardware, options)
            .ok()?
            .on_array()
            .ok()?;
    }
    let mut early = nest.early_reads();
    let sources = wraps.iter().flat_map(|it| [it.value, it.modulus.bound]);
    early.extend(cone(&nest.function, sources, |_| false));
    let conditions = [
        Guard::at_least(nest.trips(nest.root), least),
        unwritten(nest, &early),
        exclusion(nest),
        rereadable(nest),
    ];
    let guard = Guard::all(nest.assumptions.iter().cloned().chain(conditions));
    (guard != Guard::FALSE).then_some(Stretches {
        wraps,
        lags,
        least,
        guard,
    })
}

fn lag(nest: &Nest, wraps: &[Wrap], store: &Reference, load: &Reference) -> Option<Lag> {
    let stride = stride(nest, wraps, store).filter(|&it| stride(nest, wraps, load) == Some(it))?;
    let bytes = (store.address.clone() - &load.address) * stride.signum();
    let lag = Lag {
        bytes,
        stride: stride.abs(),
    };
    // A distance between two rows is seldom shorter than the loop. It has several unknowns, or a large constant.
    let is_behind = || {
        let trips = nest.trips(nest.root).constant();
        lag.bytes.likely_sign() > 0
            && lag.bytes.atoms().count() <= 1
            && trips.is_none_or(|trips| lag.bytes.offset() < trips * lag.stride)
            && later(nest, nest.root, store, load) != Guard::TRUE
    };
    let is_lag = stride != 0
        && !lag.bytes.has_counters()
        && !is_between_objects(&store.address, &load.address, nest)
        && (!nest.is_closed(&lag.bytes) || is_behind());
    is_lag.then_some(lag)
}

/// The bytes that an access goes in an iteration, within a stretch.
fn stride(nest: &Nest, wraps: &[Wrap], reference: &Reference) -> Option<i64> {
    let mut stride = reference.address.stride(nest.root).constant()?;
    for &(index, _) in &reference.irregular {
        let wrap = wraps.iter().find(|it| it.value == index)?;
        stride += wrap.step
            * reference
                .address
                .coefficient(Atom::Value(index))
                .constant()?;
    }
    Some(stride)
}
