//! Array steps as operations on one host register's worth of cells, in SSA form.
//!
//! A comparison gives all ones or zero, as on the host, and becomes 1 or 0 only where that is used.

use std::collections::BTreeMap;

use connex_isa::{BinaryOp, Direction, Fill, Reduction, UnaryOp};
use rustc_hash::FxHashMap;

use super::Argument;
use crate::engine::step::{Action, Kernel, Step};
use crate::state::thread::{DEPTH_LINE, Home, INDEX_LINE, Layout, MASK_LINE};

/// A place in [`Body::nodes`].
pub(super) type Lanes = usize;

/// The host's operations on two registers. They work on cells unless their names say otherwise.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Operation {
    Add,
    Sub,
    SubSaturating,
    Mul,
    MulHighS,
    MulHighU,
    And,
    /// Inverts the first.
    AndNot,
    Or,
    Xor,
    MinS,
    MaxS,
    MinU,
    MaxU,
    Equal,
    GreaterS,
    AddPairs,
    /// Multiplies cells, and adds each pair of products.
    MulToPairs,
    ShiftPairs(Shift),
    DivideFloats,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Shift {
    Left,
    RightU,
    RightS,
}

/// A line that is not one of the thread's own as it stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Pointer {
    Local(Argument),
    /// A thread's line, displaced by so many cells. Cells beyond its ends are garbage.
    Displaced(u8, Direction, Argument),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Node {
    /// In each pair of cells.
    Constant(u32),
    Splat(usize),
    /// One cell of a line, in every cell.
    SplatCell(u8, usize),
    /// As it was before the loop.
    Line(u8),
    /// With a further displacement in cells.
    Load(Pointer, isize),
    Store(Pointer, Lanes),
    Binary(Operation, Lanes, Lanes),
    Shift(Shift, Lanes, u8),
    ShiftPairs(Shift, Lanes, u8),
    /// Each pair as a float, and back toward zero.
    ToFloats(Lanes),
    ToPairs(Lanes),
    /// The second where the first is all ones, and the third where it is zero.
    Blend(Lanes, Lanes, Lanes),
}

impl Node {
    pub fn inputs(self) -> impl Iterator<Item = Lanes> {
        let inputs = match self {
            Self::Store(_, a)
            | Self::Shift(_, a, _)
            | Self::ShiftPairs(_, a, _)
            | Self::ToFloats(a)
            | Self::ToPairs(a) => [Some(a), None, None],
            Self::Binary(_, a, b) => [Some(a), Some(b), None],
            Self::Blend(a, b, c) => [Some(a), Some(b), Some(c)],
            _ => [None; 3],
        };
        inputs.into_iter().flatten()
    }
}

/// What a loop does with a value besides computing others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Output {
    Line(u8),
    /// Counts the thread's inactive cells from this new mask.
    Mask,
    /// Folds it into a slot. Inactive cells hold the identity, and a sum's are added in pairs.
    Reduce(Reduction, u8),
}

/// One turn of a loop. Nodes follow their inputs, and stores are in order.
pub(super) struct Body {
    pub nodes: Vec<Node>,
    pub outputs: Vec<(Lanes, Output)>,
}

impl Body {
    /// No two of them are alike.
    pub fn reductions(&self) -> impl Iterator<Item = Output> {
        let outputs = self.outputs.iter().map(|&(_, output)| output);
        outputs.filter(|output| matches!(output, Output::Reduce(..)))
    }
}

/// The body that runs as many of `steps` as there are `arguments`.
pub(super) fn body(
    steps: &[Step],
    arguments: &[Argument],
    layout: &Layout,
    all_active: bool,
) -> Body {
    let mut builder = Builder {
        body: Body {
            nodes: Vec::new(),
            outputs: Vec::new(),
        },
        numbers: FxHashMap::default(),
        truths: FxHashMap::default(),
        lines: BTreeMap::new(),
        enclosing: Vec::new(),
        cells: layout.cells,
    };
    if all_active {
        let (depth, mask) = (builder.constant(0), builder.constant(u16::MAX));
        builder
            .lines
            .extend([(DEPTH_LINE, depth), (MASK_LINE, mask)]);
    }
    let before = builder.lines.clone();
    for (step, argument) in steps.iter().zip(arguments) {
        builder.step(step, *argument);
    }
    let (mask, later) = (builder.line(MASK_LINE), &steps[arguments.len()..]);
    let unmasked = builder.is_constant(mask, u16::MAX);
    for (&line, &value) in &builder.lines {
        let unchanged =
            before.get(&line) == Some(&value) || builder.body.nodes[value] == Node::Line(line);
        if !unchanged && is_needed(line, later, unmasked, layout) {
            builder.body.outputs.push((value, Output::Line(line)));
            builder
                .body
                .outputs
                .extend((line == MASK_LINE).then_some((value, Output::Mask)));
        }
    }
    builder.body
}

/// Whether a line's value matters to the `later` steps, or after them.
fn is_needed(line: u8, later: &[Step], mut unmasked: bool, layout: &Layout) -> bool {
    for step in later {
        if step.reads().any(|home| home == Home::Line(line)) {
            return true;
        } else if step.to == Some(Home::Line(line)) {
            return step.masked && !unmasked;
        }
        unmasked &= !step.changes_mask();
    }
    !layout.scratch_lines.contains(&line)
}

struct Builder {
    body: Body,
    numbers: FxHashMap<Node, Lanes>,
    /// The comparison that each value of 0 or 1 came from.
    truths: FxHashMap<Lanes, Lanes>,
    /// The value of each line that has been written.
    lines: BTreeMap<u8, Lanes>,
    /// While depths are known to be small: the depth and mask outside each open condition.
    enclosing: Vec<(Lanes, Lanes)>,
    cells: usize,
}

impl Builder {
    /// A node that is never shared, since it reaches memory.
    fn push(&mut self, node: Node) -> Lanes {
        self.body.nodes.push(node);
        self.body.nodes.len() - 1
    }

    fn node(&mut self, node: Node) -> Lanes {
        self.numbers.get(&node).copied().unwrap_or_else(|| {
            self.numbers.insert(node, self.body.nodes.len());
            self.push(node)
        })
    }

    fn constant(&mut self, cell: u16) -> Lanes {
        self.node(Node::Constant(u32::from(cell) * 0x1_0001))
    }

    fn is_constant(&self, value: Lanes, cell: u16) -> bool {
        self.body.nodes[value] == Node::Constant(u32::from(cell) * 0x1_0001)
    }

    fn splat(&mut self, argument: Argument) -> Lanes {
        match argument {
            Argument::Constant(word) => self.constant(word as u16),
            Argument::Passed(position) => self.node(Node::Splat(position)),
        }
    }

    fn line(&mut self, line: u8) -> Lanes {
        self.lines
            .get(&line)
            .copied()
            .unwrap_or_else(|| self.node(Node::Line(line)))
    }

    fn apply(&mut self, operation: Operation, a: Lanes, b: Lanes) -> Lanes {
        match operation {
            Operation::And if self.is_constant(a, u16::MAX) => b,
            Operation::And if self.is_constant(b, u16::MAX) => a,
            Operation::And if a == b => a,
            Operation::Add if self.is_constant(a, 0) => b,
            _ => self.node(Node::Binary(operation, a, b)),
        }
    }

    fn with_constant(&mut self, operation: Operation, a: Lanes, cell: u16) -> Lanes {
        let constant = self.constant(cell);
        self.apply(operation, a, constant)
    }

    fn not(&mut self, a: Lanes) -> Lanes {
        self.inverse_of(a)
            .unwrap_or_else(|| self.with_constant(Operation::Xor, a, u16::MAX))
    }

    fn inverse_of(&self, a: Lanes) -> Option<Lanes> {
        match self.body.nodes[a] {
            Node::Binary(Operation::Xor, inner, ones) if self.is_constant(ones, u16::MAX) => {
                Some(inner)
            }
            _ => None,
        }
    }

    fn blend(&mut self, mask: Lanes, yes: Lanes, no: Lanes) -> Lanes {
        match self.body.nodes[no] {
            _ if self.is_constant(mask, u16::MAX) || yes == no => yes,
            Node::Blend(same, _, older) if same == mask => self.blend(mask, yes, older),
            _ if self.is_constant(no, 0) => self.apply(Operation::And, mask, yes),
            _ => self.node(Node::Blend(mask, yes, no)),
        }
    }

    /// 1 where `mask` is all ones.
    fn truth(&mut self, mask: Lanes) -> Lanes {
        let one = self.constant(1);
        let truth = match self.inverse_of(mask) {
            Some(inverse) => self.apply(Operation::AndNot, inverse, one),
            None => self.apply(Operation::And, mask, one),
        };
        self.truths.insert(truth, mask);
        truth
    }

    /// All ones where `a` is not zero.
    fn nonzero(&mut self, a: Lanes) -> Lanes {
        self.truths.get(&a).copied().unwrap_or_else(|| {
            let zero = self.with_constant(Operation::Equal, a, 0);
            self.not(zero)
        })
    }

    /// All ones where the comparison holds.
    fn compare(&mut self, op: BinaryOp, a: Lanes, b: Lanes) -> Lanes {
        use BinaryOp::*;
        let (opposite, a, b) = match op {
            Ne if self.is_constant(b, 0) => return self.nonzero(a),
            Eq if self.is_constant(b, 0) => (Ne, a, b),
            Eq => return self.apply(Operation::Equal, a, b),
            GtS => return self.apply(Operation::GreaterS, a, b),
            LtS => return self.apply(Operation::GreaterS, b, a),
            GeU | LeU => {
                let larger = self.apply(Operation::MaxU, a, b);
                return self.apply(Operation::Equal, larger, if op == GeU { a } else { b });
            }
            Ne => (Eq, a, b),
            LeS => (GtS, a, b),
            GeS => (LtS, a, b),
            LtU => (GeU, a, b),
            GtU => (LeU, a, b),
            // Only `Carry` is left.
            _ => (GeU, self.apply(Operation::Add, a, b), a),
        };
        let fails = self.compare(opposite, a, b);
        self.not(fails)
    }

    /// Shifts by `count` modulo 32. The host shifts cells only by constants, so the others shift the
    /// even and the odd cells as pairs.
    fn shift(&mut self, shift: Shift, a: Lanes, count: Lanes) -> Lanes {
        if let Node::Constant(count) = self.body.nodes[count] {
            return self.node(Node::Shift(shift, a, count as u8 & 31));
        }
        let [even_cells, odd_cells, counts] =
            [0xFFFF, 0xFFFF_0000, 31].map(|pair| self.node(Node::Constant(pair)));
        let odd_counts = self.node(Node::ShiftPairs(Shift::RightU, count, 16));
        let [even_counts, odd_counts] =
            [count, odd_counts].map(|count| self.apply(Operation::And, count, counts));
        let even = match shift {
            Shift::Left => a,
            right => self.widen(a, right)[0],
        };
        let odd = if shift == Shift::Left {
            self.apply(Operation::And, a, odd_cells)
        } else {
            a
        };
        let even = self.apply(Operation::ShiftPairs(shift), even, even_counts);
        let odd = self.apply(Operation::ShiftPairs(shift), odd, odd_counts);
        self.blend(even_cells, even, odd)
    }

    /// The even and the odd cells as pairs, extended as by this shift to the right.
    fn widen(&mut self, a: Lanes, right: Shift) -> [Lanes; 2] {
        let raised = self.node(Node::ShiftPairs(Shift::Left, a, 16));
        [raised, a].map(|pairs| self.node(Node::ShiftPairs(right, pairs, 16)))
    }

    /// A quotient of cells is never within a float's rounding error of the next integer. One by zero
    /// comes out as 0.
    fn quotient(&mut self, a: Lanes, b: Lanes, extension: Shift) -> Lanes {
        let (a, b) = (self.widen(a, extension), self.widen(b, extension));
        let [even, odd] = [0, 1].map(|half| {
            let [a, b] = [a[half], b[half]].map(|pairs| self.node(Node::ToFloats(pairs)));
            let quotient = self.apply(Operation::DivideFloats, a, b);
            self.node(Node::ToPairs(quotient))
        });
        let odd = self.node(Node::ShiftPairs(Shift::Left, odd, 16));
        let even_cells = self.node(Node::Constant(0xFFFF));
        self.blend(even_cells, even, odd)
    }

    fn divide(&mut self, op: BinaryOp, a: Lanes, b: Lanes) -> Lanes {
        let extension = match op {
            BinaryOp::DivS | BinaryOp::RemS => Shift::RightS,
            _ => Shift::RightU,
        };
        let quotient = self.quotient(a, b, extension);
        if matches!(op, BinaryOp::DivS | BinaryOp::DivU) {
            let by_zero = self.with_constant(Operation::Equal, b, 0);
            return self.apply(Operation::Or, quotient, by_zero);
        }
        let product = self.apply(Operation::Mul, quotient, b);
        self.apply(Operation::Sub, a, product)
    }

    fn rotate(&mut self, a: Lanes, count: Lanes) -> Lanes {
        let (right, left) = match self.body.nodes[count] {
            Node::Constant(count) => (
                self.constant(count as u16 & 15),
                self.constant(16 - (count as u16 & 15)),
            ),
            _ => {
                let right = self.with_constant(Operation::And, count, 15);
                let width = self.constant(16);
                (right, self.apply(Operation::Sub, width, right))
            }
        };
        let low = self.shift(Shift::RightU, a, right);
        let high = self.shift(Shift::Left, a, left);
        self.apply(Operation::Or, low, high)
    }

    fn binary(&mut self, op: BinaryOp, a: Lanes, b: Lanes) -> Lanes {
        let operation = match op {
            BinaryOp::Add => Operation::Add,
            BinaryOp::Sub => Operation::Sub,
            BinaryOp::Mul => Operation::Mul,
            BinaryOp::MulHighS => Operation::MulHighS,
            BinaryOp::MulHighU => Operation::MulHighU,
            BinaryOp::And => Operation::And,
            BinaryOp::Or => Operation::Or,
            BinaryOp::Xor => Operation::Xor,
            BinaryOp::MinS => Operation::MinS,
            BinaryOp::MaxS => Operation::MaxS,
            BinaryOp::MinU => Operation::MinU,
            BinaryOp::MaxU => Operation::MaxU,
            BinaryOp::Shl => return self.shift(Shift::Left, a, b),
            BinaryOp::ShrU => return self.shift(Shift::RightU, a, b),
            BinaryOp::ShrS => return self.shift(Shift::RightS, a, b),
            BinaryOp::RotateRight => return self.rotate(a, b),
            BinaryOp::DivS | BinaryOp::DivU | BinaryOp::RemS | BinaryOp::RemU => {
                return self.divide(op, a, b);
            }
            _ => {
                let holds = self.compare(op, a, b);
                return self.truth(holds);
            }
        };
        self.apply(operation, a, b)
    }

    fn unary(&mut self, op: UnaryOp, a: Lanes) -> Lanes {
        let zero = self.constant(0);
        match op {
            UnaryOp::Neg => self.apply(Operation::Sub, zero, a),
            UnaryOp::Not => self.not(a),
            UnaryOp::Abs => {
                let negated = self.unary(UnaryOp::Neg, a);
                self.apply(Operation::MaxS, a, negated)
            }
            UnaryOp::SignExtend8 => {
                let raised = self.node(Node::Shift(Shift::Left, a, 8));
                self.node(Node::Shift(Shift::RightS, raised, 8))
            }
            // `accepts` lets no other through but the extension of sixteen bits.
            _ => a,
        }
    }

    fn shift_cells(
        &mut self,
        line: u8,
        direction: Direction,
        fill: Fill,
        distance: Argument,
    ) -> Lanes {
        let (pointer, cells) = (Pointer::Displaced(line, direction, distance), self.cells);
        let (index, distance) = (self.line(INDEX_LINE), self.splat(distance));
        let (entering, edge, round) = match direction {
            Direction::Left => {
                let source = self.apply(Operation::Add, index, distance);
                (
                    self.with_constant(Operation::GreaterS, source, cells as u16 - 1),
                    cells - 1,
                    -(cells as isize),
                )
            }
            Direction::Right => (
                self.apply(Operation::GreaterS, distance, index),
                0,
                cells as isize,
            ),
        };
        let moved = self.push(Node::Load(pointer, 0));
        let filler = match fill {
            Fill::Zero => return self.apply(Operation::AndNot, entering, moved),
            Fill::Repeat => self.node(Node::SplatCell(line, edge)),
            Fill::Rotate => self.push(Node::Load(pointer, round)),
        };
        self.blend(entering, filler, moved)
    }

    fn change_mask(&mut self, kernel: Kernel, condition: Lanes) {
        let (depth, mask) = (self.line(DEPTH_LINE), self.line(MASK_LINE));
        // Only a depth that cannot wrap round comes back when its condition is left.
        let is_small = !self.enclosing.is_empty() || self.is_constant(depth, 0);
        let (depth, mask) = match kernel {
            Kernel::ResetMask => {
                self.enclosing.clear();
                (self.constant(0), Some(self.constant(u16::MAX)))
            }
            Kernel::EnterMask => {
                self.enclosing.extend(is_small.then_some((depth, mask)));
                let holds = self.nonzero(condition);
                let kept = self.apply(Operation::And, mask, holds);
                let dropped = self.not(kept);
                let deeper = self.truth(dropped);
                (
                    self.apply(Operation::Add, depth, deeper),
                    is_small.then_some(kept),
                )
            }
            Kernel::InvertMask => {
                let one = self.constant(1);
                let is_shallow = self.binary(BinaryOp::LeU, depth, one);
                let outside = self.enclosing.last().map(|&(_, outside)| outside);
                (
                    self.apply(Operation::Xor, depth, is_shallow),
                    outside.map(|outside| self.apply(Operation::AndNot, mask, outside)),
                )
            }
            _ => match self.enclosing.pop() {
                Some((depth, mask)) => (depth, Some(mask)),
                None => (self.with_constant(Operation::SubSaturating, depth, 1), None),
            },
        };
        let mask = mask.unwrap_or_else(|| self.with_constant(Operation::Equal, depth, 0));
        self.lines.extend([(DEPTH_LINE, depth), (MASK_LINE, mask)]);
    }

    fn reduce(&mut self, reduction: Reduction, a: Lanes, slot: u8) {
        let mask = self.line(MASK_LINE);
        let identity = self.constant(reduction.apply([]) as u16);
        let mut value = self.blend(mask, a, identity);
        if reduction == Reduction::Sum {
            value = self.with_constant(Operation::MulToPairs, value, 1);
        }
        self.body
            .outputs
            .push((value, Output::Reduce(reduction, slot)));
    }

    fn step(&mut self, step: &Step, argument: Argument) {
        let to = step.to.map_or(0, Home::number);
        let Action::Array(kernel) = step.action else {
            // The one scalar step that is fused gives its word, a cell, if any cell is active.
            let word = self.splat(argument);
            return self.reduce(Reduction::Or, word, to);
        };
        let [a, b, c] = step
            .inputs
            .map(|input| input.map_or(0, |home| self.line(home.number())));
        let mask = if step.masked {
            self.line(MASK_LINE)
        } else {
            self.constant(u16::MAX)
        };
        let value = match kernel {
            Kernel::Copy => a,
            Kernel::Splat => self.splat(argument),
            Kernel::Unary(op) => self.unary(op, a),
            Kernel::Binary(op) => self.binary(op, a, b),
            Kernel::BinaryWord(op) => {
                let b = self.splat(argument);
                self.binary(op, a, b)
            }
            Kernel::Select => {
                let holds = self.nonzero(a);
                self.blend(holds, b, c)
            }
            Kernel::Load => self.push(Node::Load(Pointer::Local(argument), 0)),
            Kernel::Store => {
                let old = self.push(Node::Load(Pointer::Local(argument), 0));
                let new = self.blend(mask, a, old);
                self.push(Node::Store(Pointer::Local(argument), new));
                return;
            }
            Kernel::Shift(direction, fill) => self.shift_cells(
                step.inputs[0].map_or(0, Home::number),
                direction,
                fill,
                argument,
            ),
            Kernel::Reduce(reduction) => return self.reduce(reduction, a, to),
            _ => return self.change_mask(kernel, a),
        };
        let old = self.line(to);
        let new = self.blend(mask, value, old);
        self.lines.insert(to, new);
    }
}
