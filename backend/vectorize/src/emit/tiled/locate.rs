//! Cuts a nest into tiles. Finds the rows and blocks of one from its number, and the lanes of a partial block.

use connex_ir::{Binary, Block, Condition, Loop, Type, Value};

use crate::algebra::Guard;
use crate::emit::{Emitter, Span};
use crate::plan::Tail;

/// How many tiles each thread should get, so that all end at about the same time.
const TILES_EACH: i64 = 4;
/// Where the bus is the bound, the last tile is cut into this many, so that little work follows the last transfer.
const TAPER: i64 = 4;

/// The first `leading` tiles have one length, and the rest another.
#[derive(Clone, Copy)]
pub struct Tiling {
    leading: Value,
    lengths: [Value; 2],
}

impl Emitter<'_, '_> {
    /// Long enough to be worth its overhead, and such that every thread gets the same number of tiles.
    fn tile_length(&mut self) -> Value {
        if self.plan.layout.tile == 1 {
            return self.b.int(1);
        }
        let (plan, items) = (self.plan, self.item_count());
        let few = self.test(Condition::Lt, items, plan.least_shared);
        let part = self.divide_up(items, plan.threads);
        let share = self.choose(few, items, part);
        let mut rounds = self.divide_up(share, plan.layout.tile);
        let worthwhile = self.op(
            Binary::DivUnsigned,
            share,
            (plan.least_tile as u64).next_power_of_two() as i64,
        );
        let wanted = self.op(Binary::Min, worthwhile, TILES_EACH);
        rounds = self.op(Binary::Max, rounds, wanted);
        let length = self.variable(Type::I32);
        let several = self.test(Condition::Lt, 1, rounds);
        let even = |this: &mut Self| this.divide_up_by(share, rounds);
        let mut length = match self.b.function.bits_of(rounds) {
            Some(_) => even(self),
            None => {
                self.either(several, |this, several| {
                    let value = if several { even(this) } else { share };
                    this.set(length, value);
                });
                self.get(Type::I32, length)
            }
        };
        let rows = plan
            .schedule
            .row()
            .and_then(|row| self.nest.trips(row).constant());
        if let Some((rows, most)) = rows.zip(self.b.function.signed_of(length)) {
            let tiles = (rows + most - 1) / most;
            length = self.b.int((rows + tiles - 1) / tiles);
        }
        let groups = self.divide_up(length, plan.layout.jam);
        self.mul(groups, plan.layout.jam)
    }

    pub fn tiling(&mut self) -> Tiling {
        let (plan, length) = (self.plan, self.tile_length());
        let part = self.divide_up(length, TAPER * plan.layout.jam);
        let part = self.mul(part, plan.layout.jam);
        // A search's first tiles are the short ones, since it may end in them.
        if self.nest.searches() && !plan.schedule.backward {
            return Tiling {
                leading: self.b.int(plan.threads),
                lengths: [part, length],
            };
        }
        let least =
            (plan.least_tile as u64).div_ceil(2 * plan.layout.jam as u64) as i64 * plan.layout.jam;
        if plan.threads == 1
            || plan.descends(self.nest)
            || plan.estimate.bus < plan.estimate.slots
            || plan.unordered != Guard::TRUE
            || !plan.schedule.scans.is_empty()
            || 2 * least > plan.layout.tile
        {
            return Tiling {
                leading: self.b.int(0),
                lengths: [length; 2],
            };
        }
        let count = match plan.schedule.row() {
            Some(row) => self.uniform(self.nest.trips(row)),
            None => self.item_count(),
        };
        let last = self.sub(count, 1);
        let short = self.op(Binary::Max, part, least);
        let items = self.item_count();
        let few = self.test(Condition::Lt, items, plan.least_shared);
        let short = self.choose(few, length, short);
        Tiling {
            leading: self.op(Binary::Div, last, length),
            lengths: [length, self.op(Binary::Min, short, length)],
        }
    }

    /// The first row or block of a tile, and the most that it has.
    fn extent(&mut self, Tiling { leading, lengths }: Tiling, number: Value) -> (Value, Value) {
        if lengths[0] == lengths[1] {
            return (self.mul(number, lengths[0]), lengths[0]);
        }
        let early = self.op(Binary::Min, number, leading);
        let is_early = self.test(Condition::Lt, number, leading);
        let late = self.sub(number, early);
        let (before, after) = (self.mul(early, lengths[0]), self.mul(late, lengths[1]));
        (
            self.add(before, after),
            self.choose(is_early, lengths[0], lengths[1]),
        )
    }

    /// A partial block that `follows` the last whole one has no number of its own.
    /// Returns whether such a tile follows this one.
    pub fn locate_rows(
        &mut self,
        row: Loop,
        [number, follows]: [Value; 2],
        tiling: Tiling,
        done: Block,
    ) -> Value {
        let mut followed = self.b.int(0);
        let (rows, mut group) = (self.uniform(self.nest.trips(row)), number);
        if let Some(lane) = self.plan.schedule.lane() {
            let lanes = self.lanes(lane);
            let all = self.divide_up(lanes, self.plan.layout.width);
            let mut blocks = all;
            if self.plan.tail == Tail::Follows {
                let whole = self.op(Binary::DivUnsigned, lanes, self.plan.layout.width);
                blocks = self.op(Binary::Max, whole, 1);
            }
            group = self.op(
                if self.b.function.bits_of(blocks).is_some() {
                    Binary::DivUnsigned
                } else {
                    Binary::Div
                },
                number,
                blocks,
            );
            let whole = self.mul(group, blocks);
            let mut block = self.sub(number, whole);
            if self.plan.tail == Tail::Follows {
                block = self.add(block, follows);
                let next = self.add(block, 1);
                let is_last = self.test(Condition::Eq, next, blocks);
                let has_more = self.test(Condition::Lt, next, all);
                followed = self.op(Binary::And, is_last, has_more);
            }
            let start = self.locate_block(lanes, block);
            self.iterations.insert(lane, start);
        }
        let (start, length) = self.extent(tiling, group);
        let left = self.sub(rows, start);
        let more = self.test(Condition::Lt, 0, left);
        self.require(more, done);
        let count = self.op(Binary::Min, left, length);
        self.spans.insert(row, Span { start, count });
        followed
    }

    /// As [`Self::locate_rows`], for a tile of blocks.
    pub fn locate_blocks(
        &mut self,
        lane: Loop,
        [number, follows]: [Value; 2],
        tiling: Tiling,
        done: Block,
    ) -> Value {
        let (lanes, width) = (self.lanes(lane), self.plan.layout.width);
        let whole = self.op(Binary::DivUnsigned, lanes, width);
        let number = if self.plan.descends(self.nest) {
            self.counted_down(number, [lanes, whole], tiling, done)
        } else {
            number
        };
        let (first, length) = self.extent(tiling, number);
        let left = self.sub(whole, first);
        let rest = self.op(Binary::And, lanes, width - 1);
        let mut block = self.op(Binary::Min, first, whole);
        let mut count = self.op(Binary::Min, left, length);
        let mut followed = self.b.int(0);
        let more = if self.plan.tail == Tail::Follows {
            let is_last = self.test(Condition::Eq, count, left);
            let is_last = self.choose(count, is_last, 0);
            let is_ragged = self.choose(rest, is_last, 0);
            followed = self.choose(follows, 0, is_ragged);
            (block, count) = (
                self.choose(follows, whole, first),
                self.choose(follows, 1, count),
            );
            let blocks = self.op(Binary::Max, whole, 1);
            self.test(Condition::Lt, first, blocks)
        } else {
            let past = self.sub(0, length);
            let least = self.choose(rest, past, 0);
            self.test(Condition::Lt, least, left)
        };
        self.require(more, done);
        let span = Span {
            start: self.locate_block(lanes, block),
            count: self.op(Binary::Max, count, 1),
        };
        self.spans.insert(lane, span);
        followed
    }

    /// A tile's number, counted from the last.
    fn counted_down(
        &mut self,
        number: Value,
        [lanes, whole]: [Value; 2],
        tiling: Tiling,
        done: Block,
    ) -> Value {
        let length = tiling.lengths[0];
        let rest = self.op(Binary::And, lanes, self.plan.layout.width - 1);
        let is_even = self.test(Condition::Eq, rest, 0);
        let tiles = self.divide_up_by(whole, length);
        let last = self.sub(tiles, is_even);
        let more = self.test(Condition::Le, number, last);
        self.require(more, done);
        self.sub(last, number)
    }

    /// Returns the first iteration of a block, and notes which of its lanes are real and how many go back.
    pub fn locate_block(&mut self, lanes: Value, block: Value) -> Value {
        let (width, tail, zero) = (self.plan.layout.width, self.plan.tail, self.b.int(0));
        let (usual, known) = (self.mul(block, width), self.b.function.signed_of(lanes));
        (self.real, self.valid) = (None, None);
        if known.is_some_and(|lanes| lanes % width == 0) {
            return usual;
        }
        if known.is_some_and(|lanes| lanes < width) {
            (self.real, self.valid) = (
                Some(Span {
                    start: zero,
                    count: lanes,
                }),
                Some(lanes),
            );
            return zero;
        }
        let (left, most) = (self.sub(lanes, usual), self.op(Binary::Min, lanes, width));
        let mut real = Span {
            start: zero,
            count: self.op(Binary::Min, left, width),
        };
        let moved_back = |this: &mut Self| {
            let last = this.sub(lanes, most);
            this.op(Binary::Min, usual, last)
        };
        let start = match tail {
            Tail::Staged => usual,
            Tail::Repeats => {
                real.count = most;
                moved_back(self)
            }
            Tail::Follows => {
                let start = moved_back(self);
                real.start = self.sub(usual, start);
                start
            }
            Tail::Leads => {
                let negated = self.sub(0, lanes);
                let missing = self.op(Binary::And, negated, width - 1);
                let (start, first) = (self.sub(usual, missing), self.sub(width, missing));
                real.count = self.choose(block, width, first);
                self.op(Binary::Max, start, 0)
            }
        };
        let is_whole = |count| self.b.function.signed_of(count) == Some(width);
        self.real = Some(real).filter(|real| !is_whole(real.count));
        self.valid = Some(if tail == Tail::Staged {
            real.count
        } else {
            most
        });
        start
    }
}
