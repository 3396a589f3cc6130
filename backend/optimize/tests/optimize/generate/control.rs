//! The control flow of random programs.

use connex_ir::{Access, Binary, Block, Condition, Edge, Space, Terminator, Type, Value};

use super::Writer;
use crate::operations::conditions;

impl Writer<'_> {
    fn blocks<const N: usize>(&mut self) -> [Block; N] {
        [(); N].map(|()| self.builder.function.add_block())
    }

    fn arm(&mut self, block: Block, depth: usize, join: Block) {
        self.builder.block = block;
        match self.random.below(4) {
            0 => {}
            1 => {
                let (_, access, flag) = self.variables[4];
                let value = self.builder.int(self.random.number());
                self.builder.store(access, flag, value);
            }
            _ => self.statements(depth),
        }
        let leaves = !self.jumps.is_empty() && self.random.below(5) == 0;
        let to = if leaves {
            self.random.pick(self.jumps.as_flattened())
        } else {
            join
        };
        self.builder.jump(to, &[]);
        self.builder.block = join;
    }

    pub(super) fn choice(&mut self, depth: usize) {
        let [then, otherwise, join] = self.blocks();
        let condition = self.comparison(Type::I32, depth.min(1));
        self.builder.branch(condition, then, otherwise);
        self.recent.clear();
        [then, otherwise]
            .into_iter()
            .for_each(|block| self.arm(block, depth, join));
    }

    pub(super) fn switch(&mut self, depth: usize) {
        let (value, [join], arms) = (self.index(), self.blocks(), self.blocks::<4>());
        let spread = self.random.pick(&[1, 1, 3, 50]);
        let cases: Vec<u64> = (0..1 + self.random.below(9) as u64)
            .map(|case| case * spread + 1)
            .collect();
        let edges = (0..=cases.len())
            .map(|_| Edge::from(self.random.pick(&arms)))
            .collect();
        self.builder.terminate(Terminator::Switch {
            value,
            cases,
            edges,
        });
        self.recent.clear();
        arms.into_iter()
            .for_each(|block| self.arm(block, depth.min(1) / 2, join));
    }

    pub(super) fn repetition(&mut self, depth: usize) {
        let ([test, body, step, end], counter) = (self.blocks(), self.slot(Space::Main, 4));
        let stride = self.random.pick(&[1, 1, 1, 2, 3, 4]);
        let rising = self.random.below(3) > 0;
        let mut ends = [0, 5].map(|least| match self.random.below(2) {
            0 => self
                .builder
                .int(least + self.random.below(1 + 6 * least as usize) as i64),
            _ => self.index(),
        });
        let orders = &conditions()[2..];
        let condition = self.random.pick(if rising { orders } else { &orders[..2] });
        ends.rotate_left(usize::from(!rising));
        self.builder.store(Access::WORD, counter, ends[0]);
        self.builder.jump(
            if self.random.below(5) == 0 {
                body
            } else {
                test
            },
            &[],
        );
        self.builder.block = test;
        let mut pair = [self.builder.load(Type::I32, Access::WORD, counter), ends[1]];
        pair.rotate_left(usize::from(!rising));
        if self.random.chance(70) {
            let goes_on = self.builder.compare(condition, pair[0], pair[1]);
            self.builder.branch(goes_on, body, end);
        } else {
            let ends = self.builder.compare(condition.opposite(), pair[1], pair[0]);
            self.builder.branch(ends, end, body);
        }
        self.builder.block = body;
        self.counters.push(counter);
        self.jumps.push([end, step]);
        let depth = self.random.below(depth + 1);
        self.statements(depth);
        self.counters.pop();
        self.jumps.pop();
        self.builder.jump(step, &[]);
        self.builder.block = step;
        self.advance(counter, if rising { stride } else { -stride });
        self.builder.jump(test, &[]);
        self.builder.block = end;
    }

    fn variable(&mut self, first: Value) -> Value {
        let slot = self.slot(Space::Main, 4);
        self.builder.store(Access::WORD, slot, first);
        slot
    }

    /// Adds to a word in a slot, and gives the sum.
    fn advance(&mut self, slot: Value, step: i64) -> Value {
        let now = self.builder.load(Type::I32, Access::WORD, slot);
        let next = self.builder.binary_with(Binary::Add, now, step);
        self.builder.store(Access::WORD, slot, next);
        next
    }

    /// Blocks that jump among each other until their fuel runs out.
    pub(super) fn tangle(&mut self, depth: usize) {
        let (knots, [end], fuel) = (self.blocks::<3>(), self.blocks(), self.builder.int(9));
        let fuel = self.variable(fuel);
        for knot in [None].into_iter().chain(knots.map(Some)) {
            if let Some(knot) = knot {
                let [onward] = self.blocks();
                self.builder.block = knot;
                self.statements(depth / 2);
                let left = self.advance(fuel, -1);
                self.builder.branch(left, onward, end);
                self.builder.block = onward;
            }
            let condition = self.comparison(Type::I32, 0);
            self.builder.branch(
                condition,
                self.random.pick(&knots),
                self.random.pick(&knots),
            );
            self.recent.clear();
        }
        self.builder.block = end;
    }

    /// A loop that switches on a state, which its arms may change.
    pub(super) fn machine(&mut self) {
        let ([test, body, end], arms) = (self.blocks(), self.blocks::<4>());
        let [state, fuel] = [self.index(), self.builder.int(12)].map(|first| self.variable(first));
        self.builder.jump(test, &[]);
        self.builder.block = test;
        let left = self.advance(fuel, -1);
        self.builder.branch(left, body, end);
        self.builder.block = body;
        let value = self.builder.load(Type::I32, Access::WORD, state);
        let edges = arms.map(Edge::from).into();
        self.builder.terminate(Terminator::Switch {
            value,
            cases: vec![0, 1, 2],
            edges,
        });
        for arm in arms {
            let [change] = self.blocks();
            self.builder.block = arm;
            self.statements(0);
            let condition = self.comparison(Type::I32, 0);
            self.builder.branch(condition, change, test);
            self.builder.block = change;
            let next = if self.random.below(5) == 0 {
                self.index()
            } else {
                self.builder.int(self.random.below(4) as i64)
            };
            self.builder.store(Access::WORD, state, next);
            self.builder.jump(test, &[]);
        }
        self.recent.clear();
        self.builder.block = end;
    }

    /// A pointer walks over an array, and each element is made of its neighbours.
    pub(super) fn walk(&mut self) {
        let ([test, body, end], size) = (self.blocks(), self.random.pick(&[1, 2, 4]));
        let (start, count) = (self.random.pick(&self.arrays), self.index());
        let start = self.builder.binary_with(Binary::Add, start, 32);
        let length = self.builder.binary_with(Binary::Mul, count, size);
        let limit = self.builder.binary(Binary::Add, start, length);
        let pointer = self.variable(start);
        self.builder.jump(test, &[]);
        self.builder.block = test;
        let now = self.builder.load(Type::I32, Access::WORD, pointer);
        let goes_on = self.builder.compare(
            self.random.pick(&[Condition::Ne, Condition::LtUnsigned]),
            now,
            limit,
        );
        self.builder.branch(goes_on, body, end);
        self.builder.block = body;
        let access = Access::plain(size as u8);
        let neighbours = [-1, 0, 1, self.random.below(5) as i64 - 2];
        let [a, b, c, to] =
            neighbours.map(|cell| self.builder.binary_with(Binary::Add, now, cell * size));
        let [a, b, c] = [a, b, c].map(|address| self.builder.load(Type::I32, access, address));
        let weighted = self
            .builder
            .binary_with(Binary::Mul, b, 1 + self.random.below(2) as i64);
        let sum = [weighted, c]
            .into_iter()
            .fold(a, |sum, term| self.builder.binary(Binary::Add, sum, term));
        self.recent.clear();
        let (access, to) = if self.random.below(2) == 0 {
            (access, to)
        } else {
            self.place(Type::I32)
        };
        self.builder.store(access, to, sum);
        self.advance(pointer, size);
        self.builder.jump(test, &[]);
        self.builder.block = end;
    }

    /// Calls the function itself with a smaller first argument, and returns at once or soon.
    pub(super) fn recursion(&mut self, params: &[Value]) {
        let ([deeper, rest], one) = (self.blocks(), self.builder.int(1));
        let depth = self.builder.binary_with(Binary::And, params[0], 3);
        let goes_on = self.builder.compare(Condition::Le, one, depth);
        self.builder.branch(goes_on, deeper, rest);
        self.builder.block = deeper;
        let args = [
            self.builder.binary(Binary::Sub, depth, one),
            params[1],
            params[2],
        ];
        let result = self
            .builder
            .call(self.builder.function.symbol, Type::I32, &args);
        let op = self.random.pick(&[Binary::Add, Binary::Mul, Binary::Xor]);
        let result = self
            .builder
            .binary(op, result, self.random.pick(&[one, params[0]]));
        self.builder.terminate(Terminator::Return(Some(result)));
        self.builder.block = rest;
    }
}
