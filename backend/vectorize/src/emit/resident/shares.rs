//! Divides the loops of a resident nest among the threads.

use connex_ir::{Binary, Condition, Loop, Value};

use crate::emit::job::{self, Job};
use crate::emit::{Emitter, Span};

/// The fixed point in which a thread's share is held.
const SHARE_BITS: i64 = 12;

impl Emitter<'_, '_> {
    /// Runs `body` with all the positions of a span or else, in turn, with those before its pivot, with that, and with the rest.
    pub fn around_pivot(&mut self, id: Loop, span: Span, body: impl FnOnce(&mut Self, Span)) {
        let Some(pivot) = self.resident().pivots.get(&id) else {
            let start = self.b.int(0);
            return body(self, Span { start, ..span });
        };
        let pivot = self.uniform(pivot);
        let pivot = self.sub(pivot, span.start);
        self.repeat(0, 3, 1, |this, part| {
            let is_first = this.test(Condition::Eq, part, 0);
            let is_last = this.test(Condition::Eq, part, 2);
            let end = this.add(pivot, part);
            let start = this.sub(end, 1);
            let [start, end] = [
                this.choose(is_first, 0, start),
                this.choose(is_last, span.count, end),
            ]
            .map(|position| {
                let position = this.op(Binary::Min, position, span.count);
                this.op(Binary::Max, position, 0)
            });
            let count = this.sub(end, start);
            body(this, Span { start, count });
        });
    }

    /// The first of this thread's positions, their end and their step. Rows that differ in length are
    /// dealt out in turn; otherwise neighbours stay together.
    pub fn share_of(&mut self, id: Loop, Span { start, count }: Span) -> [Value; 3] {
        let mut counts = self.nest.counts.values().flatten();
        let ([from, to], step) = match counts.any(|count| !count.trips.stride(id).is_zero()) {
            true => ([self.index, count], self.field(self.job(), job::THREADS)),
            false => (self.share(count), self.b.int(1)),
        };
        [self.add(start, from), self.add(start, to), step]
    }

    /// This thread's part of the numbers from 0 up to `count`.
    pub fn share(&mut self, count: Value) -> [Value; 2] {
        if self.plan.threads == 1 {
            return [self.b.int(0), count];
        }
        self.fractions.map(|fraction| {
            let scaled = self.mul(count, fraction);
            self.op(Binary::Shr, scaled, SHARE_BITS)
        })
    }

    /// Threads must also meet before they divide a loop, if the code between such loops reads what those write.
    pub fn meet_if_watched(&mut self) {
        let (nest, shared) = (self.nest, &self.resident().shared);
        let mut outside = nest.references.iter().filter(|it| {
            !nest.invariant[it.inst] && shared.iter().all(|&id| !nest.contains(id, it.block))
        });
        if outside.any(|load| nest.stores().any(|store| !store.is_apart_from(load))) {
            self.meet();
        }
    }

    pub fn find_fractions(&mut self, job: Job) {
        let threads = self.field(job, job::THREADS);
        self.fractions = [0, 1].map(|end| {
            let number = self.add(self.index, end);
            let scaled = self.op(Binary::Shl, number, SHARE_BITS);
            self.op(Binary::Div, scaled, threads)
        });
    }
}
