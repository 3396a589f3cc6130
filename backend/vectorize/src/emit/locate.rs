//! Finds the rows and blocks of a tile from its number, and the lanes of a partial block.

use connex_ir::{Binary, Block, Condition, Loop, Value};

use super::{Emitter, Span};
use crate::plan::Tail;

impl Emitter<'_, '_> {
    /// A partial block that `follows` the last whole one has no number of its own.
    /// Returns whether such a tile follows this one.
    pub fn locate_rows(
        &mut self,
        row: Loop,
        [number, follows]: [Value; 2],
        length: Value,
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
                let (is_last, has_more) = (
                    self.test(Condition::Eq, next, blocks),
                    self.test(Condition::Lt, next, all),
                );
                followed = self.op(Binary::And, is_last, has_more);
            }
            let start = self.locate_block(lanes, block);
            self.iterations.insert(lane, start);
        }
        let start = self.mul(group, length);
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
        length: Value,
        done: Block,
    ) -> Value {
        let (lanes, width) = (self.lanes(lane), self.plan.layout.width);
        let (whole, first) = (
            self.op(Binary::DivUnsigned, lanes, width),
            self.mul(number, length),
        );
        let (left, rest) = (
            self.sub(whole, first),
            self.op(Binary::And, lanes, width - 1),
        );
        let (mut block, mut count) = (
            self.op(Binary::Min, first, whole),
            self.op(Binary::Min, left, length),
        );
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
        let start = match tail {
            Tail::Staged => usual,
            Tail::Repeats | Tail::Follows => {
                let last = self.sub(lanes, most);
                let start = self.op(Binary::Min, usual, last);
                match tail {
                    Tail::Repeats => real.count = most,
                    _ => real.start = self.sub(usual, start),
                }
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
