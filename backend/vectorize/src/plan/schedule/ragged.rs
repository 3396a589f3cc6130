//! Rows that differ in length, as a triangle's do, laid over the cells as the rectangle around them.
//! The cells outside a row compute too, and only the others' results are marked to go back.

use connex_ir::{Loop, Op};

use crate::algebra::{Atom, Domain, Guard, Poly};
use crate::nest::{Counters, Nest};
use crate::plan::search::check_harmless;

#[derive(Clone)]
pub struct Ragged {
    /// The length of the longest row, wherever `valid` holds.
    pub lanes: Poly,
    pub valid: Guard,
    /// The lane of a row's first iteration.
    pub first: Poly,
}

impl Ragged {
    /// For loops of one length, if that changes evenly from row to row.
    pub fn new(nest: &Nest, spanning: &[Loop]) -> Option<Ragged> {
        let (id, mut domain) = (*spanning.first()?, Domain::default());
        let trips = Some(nest.trips(id)).filter(|trips| trips.loops() == [nest.root])?;
        let is_inside = |inst| spanning.iter().any(|&id| nest.defines(id, inst));
        check_harmless(nest, |inst| {
            is_inside(inst) && !matches!(nest.function[inst].op, Op::Store(_))
        })
        .ok()?;
        let rows = Counters::in_root(nest, &mut domain);
        let bounds = domain.bounds(&rows.apply(trips));
        // Rows line up at whichever end leaves more accesses the same for all of them.
        let moving = |first: &Poly| {
            let lanes = |atom| {
                spanning
                    .iter()
                    .any(|&id| atom == Atom::Counter(id))
                    .then(|| Poly::from(atom) - first)
            };
            let addresses = nest
                .references
                .iter()
                .map(|it| it.address.substitute(lanes));
            addresses
                .filter(|address| !address.stride(nest.root).is_zero())
                .count()
        };
        let first = [Poly::default(), bounds.high.clone() - trips]
            .into_iter()
            .min_by_key(moving)?;
        (bounds.valid != Guard::FALSE).then_some(Ragged {
            lanes: bounds.high,
            valid: bounds.valid,
            first,
        })
    }
}
