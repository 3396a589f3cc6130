//! Tables that cells index for themselves.
//!
//! A cell can address only its own column, so a table is spread out with an entry in every cell of
//! a line, where all threads read it. A histogram is a table of counts or sums, one for each cell and
//! thread, which are added up at the end.

use connex_ir::{Access, Binary, Op, Value};

use crate::algebra::{Atom, Domain, Guard, Poly};
use crate::hardware::{Hardware, LOWEST_ADDRESS};
use crate::nest::{Counters, Narrowing, Nest, Reference};
use crate::obstacle::{Obstacle, Result};

const MOST_ENTRIES: i64 = 1 << 14;

#[derive(Clone, Debug)]
pub struct Lookup {
    /// Entry `n` is at `base + n × stride`, for `n` from `low` to `high`.
    pub base: Poly,
    pub stride: i64,
    /// An index is the entry's number shifted up by this many bits.
    pub shift: u32,
    pub low: i64,
    pub high: i64,
    pub access: Access,
    pub purpose: Purpose,
    pub subject: String,
    /// The size of its object, if this module defines that.
    object_bytes: Option<i64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Reading,
    /// A histogram to which each hit adds this, so that cells need only count.
    Counting(i64),
    /// A histogram to which each hit adds a weight of its own.
    Summing,
}

#[derive(Clone, Debug, Default)]
pub struct Lookups(pub Vec<Lookup>);

impl Lookup {
    pub fn is_histogram(&self) -> bool {
        self.purpose != Purpose::Reading
    }

    pub fn entries(&self) -> i64 {
        self.high - self.low + 1
    }

    /// The lines of one entry.
    pub fn halves(&self) -> i64 {
        match self.purpose {
            Purpose::Counting(_) => 1,
            _ => (i64::from(self.access.bytes) + 1) / 2,
        }
    }

    /// How many runs of lines there are: one for each half and, in a histogram, each thread.
    pub fn planes(&self, threads: i64) -> i64 {
        self.halves() * if self.is_histogram() { threads } else { 1 }
    }

    /// Holds if all of the table can be read, whatever part of it the program reads.
    pub fn readable(&self, hardware: &Hardware) -> Guard {
        let first = self.base.clone() + self.low * self.stride;
        let is_within = |bytes| (0..bytes).contains(&first.offset());
        match first.atoms().collect::<Vec<_>>()[..] {
            [Atom::Symbol(_)] if self.object_bytes.is_some_and(is_within) => Guard::TRUE,
            _ => Guard::between(
                first,
                LOWEST_ADDRESS,
                hardware.memory_end - (self.entries() + 1) * self.stride,
            ),
        }
    }
}

impl Lookups {
    /// The first line of each table, then the total.
    pub fn lines(&self, threads: i64) -> Vec<i64> {
        let ends = self.0.iter().scan(0, |end, lookup| {
            *end += lookup.entries() * lookup.planes(threads);
            Some(*end)
        });
        [0].into_iter().chain(ends).collect()
    }

    /// The table that serves a reference, and the entry's number.
    pub fn add(&mut self, nest: &Nest, reference: &Reference) -> Result<(usize, Poly)> {
        let subject = reference.subject();
        let purpose = histogram(nest, reference).unwrap_or(Purpose::Reading);
        if reference.writes && purpose == Purpose::Reading {
            return Err(Obstacle::new(format!(
                "{subject} is written at places that depend on the data"
            )));
        }
        let Some((base, (stride, shift), index, (low, high))) =
            by_range(nest, reference).or_else(|| by_object(reference))
        else {
            return Err(Obstacle::new(format!(
                "{subject} is indexed by data whose range is unknown or too wide"
            ))
            .remedy(
                "mask the index, or give it a narrow type, so that the table fits in local memory",
            ));
        };
        let access = Access {
            signed: false,
            ..reference.access
        };
        for (place, lookup) in self.0.iter_mut().enumerate() {
            let alike = (lookup.stride, lookup.shift, lookup.access, lookup.purpose)
                == (stride, shift, access, purpose);
            let moved = (base.clone() - &lookup.base)
                .exactly_over(stride)
                .and_then(|moved| moved.constant());
            if let Some(moved) = moved
                .filter(|moved| alike && low + moved <= lookup.high && high + moved >= lookup.low)
            {
                (lookup.low, lookup.high) =
                    (lookup.low.min(low + moved), lookup.high.max(high + moved));
                return Ok((place, index + (moved << shift)));
            }
        }
        self.0.push(Lookup {
            base,
            stride,
            shift,
            low,
            high,
            access,
            purpose,
            subject,
            object_bytes: reference.object_bytes,
        });
        Ok((self.0.len() - 1, index))
    }
}

/// A base, a stride with its shift, an index, and the range of the entries.
type Indexing = (Poly, (i64, u32), Poly, (i64, i64));

fn by_range(nest: &Nest, reference: &Reference) -> Option<Indexing> {
    let base = reference
        .address
        .substitute(|atom| (!nest.is_invariant(atom)).then(Poly::default));
    let offset = reference.address.clone() - &base;
    let stride = offset.terms().map(|(_, factor)| factor.abs()).min()?;
    let index = offset.exactly_over(stride)?;
    let zeros = |atom: &Atom| {
        if let Atom::Value(value) = *atom {
            nest.ranges[value].trailing_zeros()
        } else {
            0
        }
    };
    let shift = index
        .terms()
        .map(|(atoms, factor)| factor.trailing_zeros() + atoms.iter().map(zeros).sum::<u32>())
        .min()?
        .min(8);
    let stride = Some(stride << shift).filter(|stride| stride % reference.bytes().min(4) == 0)?;
    let mut domain = Domain::default();
    let anywhere = reference.anywhere(nest, &Counters::default(), &mut domain)?;
    let bounds = domain.bounds(&(anywhere - &base));
    let (mut low, mut high) = (bounds.low.constant()?, bounds.high.constant()?);
    let start = reference
        .object
        .and_then(|object| (base.clone() - object).constant());
    if let Some((start, size)) = start.zip(reference.object_bytes) {
        (low, high) = (low.max(-start), high.min(size - reference.bytes() - start));
    }
    let (low, high) = (-(-low).div_euclid(stride), high.div_euclid(stride));
    (bounds.valid == Guard::TRUE && (0..MOST_ENTRIES).contains(&(high - low))).then_some((
        base,
        (stride, shift),
        index,
        (low, high),
    ))
}

fn by_object(reference: &Reference) -> Option<Indexing> {
    let (object, stride) = (reference.object?, reference.bytes());
    let offset = reference.address.clone() - object;
    let (index, shift) = offset
        .exactly_over(stride)
        .map_or((offset, stride.ilog2()), |index| (index, 0));
    let entries = reference.object_bytes? / stride;
    ((1..=MOST_ENTRIES).contains(&entries) && stride <= 4).then_some((
        object.into(),
        (stride, shift),
        index,
        (0, entries - 1),
    ))
}

/// What is added, if the reference is either half of `table[index] += weight`.
fn histogram(nest: &Nest, reference: &Reference) -> Option<Purpose> {
    let function = &nest.function;
    let address = function[reference.inst].args[0];
    let pair = nest
        .references
        .iter()
        .filter(|other| other.block == reference.block && function[other.inst].args[0] == address);
    let [load, store] = pair.collect::<Vec<_>>()[..] else {
        return None;
    };
    let is_between = |other: &Reference| {
        other.block == load.block
            && (load.position(nest)..store.position(nest)).contains(&other.position(nest))
    };
    if nest
        .stores()
        .any(|other| is_between(other) && !other.is_apart_from(store))
    {
        return None;
    }
    let only_user = |value: Value| {
        let mut uses = nest.uses().filter(|used| used.value == value);
        let first = uses.next()?;
        first.user.filter(|_| uses.next().is_none())
    };
    let sum = only_user(load.inst)?;
    let purpose = match (function[sum].op, &function[sum].args[..]) {
        (Op::Binary(Binary::Add), &[_, weight]) => function
            .signed_of(weight)
            .map_or(Purpose::Summing, Purpose::Counting),
        (Op::Binary(Binary::Sub), &[old, _]) if old == load.inst => Purpose::Summing,
        _ => return None,
    };
    let mut stored = only_user(sum)?;
    if Narrowing::of(function, stored)
        .is_some_and(|it| it.range().1 - it.range().0 + 1 >= 1 << (8 * store.bytes().min(4)))
    {
        stored = only_user(stored)?;
    }
    let paired =
        !load.writes && stored == store.inst && load.bytes() == store.bytes() && store.bytes() <= 4;
    paired.then_some(purpose)
}
