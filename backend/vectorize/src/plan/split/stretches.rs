//! Cuts a loop that reads what it wrote many iterations before, as an echo does, into *stretches* no
//! longer than that lag. No iteration of a stretch needs another. The order stays, so any length is right.

use super::{early_reads_stand, is_simple};
use crate::Options;
use crate::algebra::{Guard, Poly};
use crate::hardware::Hardware;
use crate::nest::{Nest, Reference};
use crate::plan::Planner;
use crate::plan::dependence::{is_between_objects, later};

pub struct Stretches {
    pub lags: Vec<Lag>,
    /// A shorter lag would not repay a launch, and is ignored.
    pub least: i64,
    pub guard: Guard,
}

/// How far a load is behind a store, and how far both go in an iteration.
#[derive(PartialEq)]
pub struct Lag {
    pub bytes: Poly,
    pub stride: i64,
}

const LEAST_LAG: i64 = 128;

pub fn stretches(nest: &Nest, hardware: &Hardware, options: &Options) -> Option<Stretches> {
    if !is_simple(nest) || nest.searches() {
        return None;
    }
    let mut lags = Vec::new();
    for store in nest.stores() {
        let loads = nest.references.iter().filter(|it| !it.writes);
        for lag in loads.filter_map(|load| lag(nest, store, load)) {
            if !lags.contains(&lag) {
                lags.push(lag);
            }
        }
    }
    let least = if options.always { 2 } else { LEAST_LAG };
    let is_short = |lag: &Lag| {
        lag.bytes
            .constant()
            .is_some_and(|it| it < least * lag.stride)
    };
    if lags.is_empty() || lags.iter().any(is_short) {
        return None;
    }
    let mut stretch = nest.clone();
    stretch.counts[nest.root].as_mut()?.trips = least.into();
    let planner = Planner::new(&stretch, hardware, options).ok()?;
    planner.on_array().ok()?;
    let guard = Guard::all(
        nest.assumptions
            .iter()
            .cloned()
            .chain([early_reads_stand(nest)]),
    );
    (guard != Guard::FALSE).then_some(Stretches { lags, least, guard })
}

/// A distance between two rows is seldom shorter than the loop. It has several unknowns, or a large constant.
fn lag(nest: &Nest, store: &Reference, load: &Reference) -> Option<Lag> {
    let stride = store.address.stride(nest.root).constant()?;
    let bytes = (store.address.clone() - &load.address) * stride.signum();
    let is_behind = store.is_affine()
        && load.is_affine()
        && bytes.likely_sign() > 0
        && bytes.atoms().count() <= 1
        && !bytes.has_counters()
        && !is_between_objects(&store.address, &load.address, nest);
    let stride = stride.abs();
    let trips = nest.trips(nest.root).constant();
    let is_behind = is_behind && trips.is_none_or(|trips| bytes.offset() < trips * stride);
    (is_behind && later(nest, nest.root, store, load) != Guard::TRUE)
        .then_some(Lag { bytes, stride })
}
