//! The conditions under which a tiled schedule keeps the order of every two accesses that matter to each other.
//!
//! Members of one stream share its lines, so they agree as long as no two places in its box are one
//! address. Any other two accesses, one a store, must not meet while the schedule holds either back.

use connex_ir::Loop;

use super::Stream;
use crate::algebra::{Domain, Guard, Poly};
use crate::nest::{Counters, Nest, Reference};
use crate::obstacle::{Obstacle, Result};
use crate::plan::dependence::{apart, uncarried};
use crate::plan::{Access, Role, Samples, Schedule};

/// The most comparisons that a launcher makes.
const MOST_TESTS: usize = 96;

#[derive(Clone, Debug)]
pub struct Legality {
    pub required: Guard,
    /// Where this fails, tiles must run in order, on one thread.
    pub unordered: Guard,
    /// Whether something that is read may be written, so that no iteration can be done twice.
    pub in_place: bool,
}

struct Tester<'a> {
    nest: &'a Nest,
    schedule: &'a Schedule,
    accesses: &'a [Access],
    samples: &'a Samples,
    required: Vec<Guard>,
    unordered: Vec<Guard>,
    in_place: bool,
}

/// A load and a store that the same loop streams, and that may meet.
struct Overlap {
    id: Loop,
    in_order: bool,
    /// Holds if they do not.
    apart: Guard,
    /// The bytes from the store's address to the load's.
    ahead: Poly,
    /// Whether the store's stride is a constant.
    is_even: bool,
}

struct Dimension {
    stride: Poly,
    count: Poly,
    /// Loops that run in order with one stride slide over the same places, and share a dimension.
    is_serial: bool,
}

/// Whether a pragma says that no iteration needs what an earlier one writes.
fn is_promised(nest: &Nest, id: Loop) -> bool {
    nest.hints(id).independent || nest.hints(id).parallel
}

pub fn check(
    nest: &Nest,
    schedule: &Schedule,
    accesses: &[Access],
    streams: &[Stream],
    samples: &Samples,
) -> Result<Legality> {
    let mut tester = Tester {
        nest,
        schedule,
        accesses,
        samples,
        required: Vec::new(),
        unordered: Vec::new(),
        in_place: false,
    };
    for stream in streams.iter().filter(|stream| stream.writes) {
        let first = &nest.references[stream.members[0].reference];
        tester.require(tester.distinct_places(stream), first, first)?;
    }
    let stream_of = |place| {
        streams.iter().position(|stream| {
            stream
                .members
                .iter()
                .any(|member| member.reference == place)
        })
    };
    let references = nest.references.iter().enumerate();
    for (one, store) in references.filter(|each| each.1.writes) {
        for (other, reference) in nest.references.iter().enumerate() {
            if !(reference.writes && other < one || store.is_apart_from(reference)) {
                let theirs = stream_of(other);
                tester.pair(
                    [one, other],
                    theirs.is_some() && stream_of(one) == theirs,
                    theirs.is_some_and(|place| streams[place].writes),
                )?;
            }
        }
    }
    let required = Guard::all(tester.required);
    if required.polys().len() > MOST_TESTS {
        return Err(Obstacle::new("too many of its pointers might overlap")
            .remedy("declare them `restrict`"));
    }
    Ok(Legality {
        required,
        unordered: Guard::all(tester.unordered),
        in_place: tester.in_place,
    })
}

impl Tester<'_> {
    fn require(&mut self, guard: Guard, store: &Reference, other: &Reference) -> Result<()> {
        if self.samples.allow(&guard) {
            self.required.push(guard);
            return Ok(());
        }
        let verb = if other.writes { "write" } else { "read" };
        let place = format!("{}:{}", other.location.line, other.location.column);
        let obstacle = Obstacle::new(format!(
            "an iteration may {verb}, at {place}, what another writes to {}",
            store.subject()
        ));
        Err(obstacle
            .at(store.location)
            .remedy("if it never does, say so with `#pragma omp simd`"))
    }

    /// `together` says that one stream has both, and `goes_back` that the second's bytes may be written back.
    fn pair(&mut self, places: [usize; 2], together: bool, goes_back: bool) -> Result<()> {
        let Tester { nest, schedule, .. } = *self;
        let [store, other] = places.map(|place| &nest.references[place]);
        let accesses = places.map(|place| &self.accesses[place]);
        if matches!(accesses, [Access::Indexed(one, _), Access::Indexed(other, _)] if one == other)
        {
            return Ok(());
        }
        let is_early = nest.invariant[other.inst]
            || accesses
                .iter()
                .any(|access| matches!(access, Access::Indexed(..)));
        // Whether the loops around the one over the cells keep their order.
        let in_order = schedule.lane().is_none() && !is_early;
        if let Some(row) = schedule.row()
            && in_order
            && !nest.hints(row).parallel
            && !store.is_private(nest)
        {
            self.require(uncarried(nest, row, store, other), store, other)?;
        }
        let spanning = schedule
            .spanning_at(nest, store.block)
            .filter(|&id| !in_order || nest.contains(id, other.block));
        if together || in_order && spanning.is_none() {
            return Ok(());
        }
        let mut domain = Domain::default();
        let around = spanning
            .filter(|_| in_order)
            .map(|id| Counters::entering(nest, id, &mut domain));
        let apart = apart(
            nest,
            [store, other],
            [&around.unwrap_or_default(); 2],
            &mut domain,
        );
        if let (Some(id), [Access::Streamed(lane, written), Access::Streamed(_, read)]) =
            (spanning, accesses)
            && apart != Guard::TRUE
            && !goes_back
            && self.reads_first(other, store)
        {
            let overlap = Overlap {
                id,
                in_order,
                apart,
                ahead: read.clone() - written,
                is_even: written.stride(*lane).constant().is_some(),
            };
            return self.read_before_written(overlap, store, other);
        }
        let is_trusted = spanning == Some(nest.root)
            && is_promised(nest, nest.root)
            && !matches!(accesses[1], Access::Streamed(..))
            && self.reads_first(other, store);
        if is_trusted && !self.samples.allow(&apart) {
            // A table is read before any tile runs. Other loads must come before the tiles that overwrite them.
            let is_table = matches!(accesses[1], Access::Indexed(..));
            self.unordered
                .push(Guard::known(is_table || nest.hints(nest.root).parallel));
            self.in_place = true;
            return Ok(());
        }
        self.require(apart, store, other)
    }

    /// A block reads its lines before it writes any, so it may read what later iterations overwrite,
    /// as long as those run later.
    fn read_before_written(
        &mut self,
        overlap: Overlap,
        store: &Reference,
        load: &Reference,
    ) -> Result<()> {
        let Tester { nest, schedule, .. } = *self;
        let Overlap {
            id,
            in_order,
            apart,
            ahead,
            is_even,
        } = overlap;
        let is_flat = in_order
            || schedule.row().is_none()
                && !schedule.is_wavefront()
                && !schedule
                    .loops_with(Role::Serial)
                    .any(|serial| store.moves_with(serial));
        let is_testable = is_flat && !ahead.has_counters() && load.bytes() <= store.bytes();
        if !(is_testable || is_promised(nest, id) && (in_order || id == nest.root)) {
            return self.require(apart, store, load);
        }
        self.in_place = true;
        if !is_testable {
            self.unordered
                .extend((id == nest.root && !nest.hints(id).parallel).then_some(apart));
            return Ok(());
        }
        let own = Guard::any([apart.clone(), Guard::zero(&ahead)]);
        if id != nest.root || !is_even {
            return self.require(own, store, load);
        }
        self.unordered.push(own);
        let later = Guard::at_least(if schedule.backward { -ahead } else { ahead }, 0);
        self.require(Guard::any([apart, later]), store, load)
    }

    /// Whether a lane is done with `load` before it comes to `store`.
    fn reads_first(&self, load: &Reference, store: &Reference) -> bool {
        let (nest, loops) = (self.nest, &self.nest.flow.loops);
        let position = |it: &Reference| (nest.flow.cfg.position(it.block), it.position(nest));
        let repeats = |id: Loop| match self.schedule.role(id) {
            None | Some(Role::Serial | Role::Skewed) => self
                .schedule
                .loops_with(Role::Strip)
                .all(|strip| !nest.encloses(id, strip)),
            _ => false,
        };
        !load.writes
            && position(load) < position(store)
            && !loops
                .around(store.block)
                .any(|id| repeats(id) && nest.contains(id, load.block))
    }

    /// Holds if lanes, and the positions of the loops that move a stream, each have bytes of their own.
    fn distinct_places(&self, stream: &Stream) -> Guard {
        let mut valid = Vec::new();
        let (mut dimensions, size) = self.dimensions(stream, &mut valid);
        dimensions.sort_by_key(|dimension| std::cmp::Reverse(dimension.stride.magnitude()));
        let differing = (0..dimensions.len()).map(|first| {
            let mut domain = Domain::default();
            let Dimension { stride, count, .. } = &dimensions[first];
            let mut distance = stride * &(domain.unknown(count.clone() - 1) + 1);
            for Dimension { stride, count, .. } in &dimensions[first + 1..] {
                distance = distance
                    + stride * &(domain.unknown(count.clone()) - domain.unknown(count.clone()));
            }
            domain.disjoint(&distance, size, size)
        });
        Guard::all(valid.into_iter().chain(differing))
    }

    /// The ways in which a stream moves, and the bytes at each place. Adds the guards that their counts need.
    fn dimensions(&self, stream: &Stream, valid: &mut Vec<Guard>) -> (Vec<Dimension>, i64) {
        let Tester { nest, schedule, .. } = *self;
        let in_place = schedule.role(stream.lane) == Some(Role::Strip);
        let mut most = |id: Loop| {
            let mut domain = Domain::default();
            let trips = Counters::entering(nest, id, &mut domain).apply(nest.trips(id));
            let bounds = domain.bounds(&trips);
            valid.push(bounds.valid);
            bounds.high
        };
        let lanes = if in_place {
            most(stream.lane)
        } else {
            schedule.lanes(nest, stream.lane)
        };
        let (low, high) = stream.record(nest);
        // A wavefront's record takes in neighbours, which count as further lanes.
        let (count, size) = match stream.lane_stride().constant() {
            Some(stride) if schedule.is_wavefront() && stride != 0 => {
                let size = stride.abs().min(high - low);
                (lanes + ((high - low) / size - 1), size)
            }
            _ => (lanes, high - low),
        };
        let mut dimensions = vec![Dimension {
            stride: stream.lane_stride(),
            count,
            is_serial: false,
        }];
        let unmoved_row = schedule.row().filter(|&row| !stream.moves_with(row));
        let moving = stream.origin.loops().into_iter().chain(unmoved_row);
        for id in
            moving.filter(|&id| id != stream.lane && (!in_place || nest.encloses(stream.lane, id)))
        {
            let stride = stream.origin.stride(id);
            let is_serial = schedule.role(id) == Some(Role::Serial);
            match dimensions
                .iter_mut()
                .find(|other| is_serial && other.is_serial && other.stride == stride)
            {
                Some(other) => other.count = other.count.clone() + most(id) - 1,
                None => dimensions.push(Dimension {
                    stride,
                    count: most(id) + stream.spread(id),
                    is_serial,
                }),
            }
        }
        (dimensions, size)
    }
}
