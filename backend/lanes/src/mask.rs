//! The sets of active cells, as a tree of conjunctions.
//!
//! A select at a join only has to tell apart the cells that reached the fork. So a mask is asked for
//! relative to an enclosing one, and is mostly a single comparison however deep it lies.

use connex_ir::{Binary, Builder, Condition, Function, Op, Probe, Type, Value};
use connex_optimize::analysis::Range;
use smallvec::SmallVec;

/// The cells where a vector of zeros and ones is 1, or those where it is 0.
#[derive(Clone, Copy)]
pub struct Literal {
    value: Value,
    holds: bool,
}

impl Literal {
    /// The cells where a vector that is known to hold zeros and ones is 1.
    pub fn boolean(value: Value) -> Literal {
        Literal { value, holds: true }
    }

    /// The cells where any vector is not zero. Comparisons are made strict, which is cheapest.
    pub fn nonzero(builder: &mut Builder, value: Value) -> Literal {
        let inst = builder.function[value].clone();
        match (inst.op, &inst.args[..]) {
            (
                Op::Compare(condition @ (Condition::Ne | Condition::Le | Condition::LeUnsigned)),
                &[a, b],
            ) => {
                let opposite = match condition {
                    Condition::Ne => builder.compare(Condition::Eq, a, b),
                    _ => builder.compare(condition.opposite(), b, a),
                };
                Literal::nonzero(builder, opposite).negated()
            }
            (Op::Compare(Condition::Eq), &[a, b])
                if builder.function.bits_of(b) == Some(0) && is_boolean(builder.function, a) =>
            {
                Literal::nonzero(builder, a).negated()
            }
            _ if is_boolean(builder.function, value) => Literal::boolean(value),
            _ => {
                let zero = builder.constant(Type::Vector, 0);
                Literal::boolean(builder.compare(Condition::LtUnsigned, zero, value))
            }
        }
    }

    /// Lets profiles see its cells, wherever they mask an instruction.
    pub fn watch(self, function: &mut Function, probe: Probe) {
        function
            .probes
            .push((self.value, probe.inverted_if(!self.holds)));
    }

    pub fn negated(self) -> Literal {
        let holds = !self.holds;
        Literal { holds, ..self }
    }

    /// The cells that take edge number `index` of a branch on this literal.
    pub fn on_edge(self, index: usize) -> Literal {
        if index == 0 { self } else { self.negated() }
    }

    pub fn and(self, builder: &mut Builder, other: Literal) -> Literal {
        let (a, b) = (self.value, other.value);
        match (self.holds, other.holds) {
            (true, true) => Literal::boolean(builder.binary(Binary::And, a, b)),
            (true, false) => Literal::boolean(builder.compare(Condition::LtUnsigned, b, a)),
            (false, true) => other.and(builder, self),
            (false, false) => Literal::boolean(builder.binary(Binary::Or, a, b)).negated(),
        }
    }

    /// 1 in its cells and 0 in the others.
    pub fn vector(self, builder: &mut Builder) -> Value {
        let zero = builder.constant(Type::Vector, 0);
        if self.holds {
            self.value
        } else {
            builder.compare(Condition::Eq, self.value, zero)
        }
    }

    pub fn select(self, builder: &mut Builder, inside: Value, outside: Value) -> Value {
        let [a, b] = if self.holds {
            [inside, outside]
        } else {
            [outside, inside]
        };
        builder.select(self.value, a, b)
    }
}

/// What the last few operations say of a value. Unlike other ranges, it holds in inactive cells too.
pub fn range_anywhere(function: &Function, value: Value) -> Range {
    fn within(function: &Function, value: Value, depth: u32) -> Range {
        let inst = &function[value];
        let looks = depth > 0 && matches!(inst.op, Op::Unary(_) | Op::Binary(_) | Op::Splat);
        let operand = |&arg: &Value| {
            if looks {
                within(function, arg, depth - 1)
            } else {
                Range::full(function[arg].ty)
            }
        };
        let args: SmallVec<[Range; 3]> = inst.args.iter().map(operand).collect();
        let from = inst.args.first().map_or(inst.ty, |&arg| function[arg].ty);
        Range::of(inst.op, inst.ty, from, &args)
    }
    within(function, value, 5)
}

pub fn is_boolean(function: &Function, value: Value) -> bool {
    range_anywhere(function, value).is_within(0, 1)
}

/// A node of [`Masks`]; the default is that of all cells.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Mask(Option<usize>);

struct Node {
    parent: Mask,
    /// Tells the node's cells from its parent's others.
    relative: Literal,
    /// Tells them from all others.
    absolute: Literal,
    /// Whether `relative` is `absolute`.
    complete: bool,
}

#[derive(Default)]
pub struct Masks(Vec<Node>);

impl Masks {
    /// The cells of `parent` that are in `literal`.
    pub fn narrow(&mut self, builder: &mut Builder, parent: Mask, literal: Literal) -> Mask {
        let outer = self.absolute(parent);
        self.push(Node {
            parent,
            relative: literal,
            absolute: outer.map_or(literal, |outer| outer.and(builder, literal)),
            complete: outer.is_none(),
        })
    }

    /// The cells of `literal`, all of which are in `parent`.
    pub fn subset(&mut self, parent: Mask, literal: Literal) -> Mask {
        self.push(Node {
            parent,
            relative: literal,
            absolute: literal,
            complete: true,
        })
    }

    fn push(&mut self, node: Node) -> Mask {
        self.0.push(node);
        Mask(Some(self.0.len() - 1))
    }

    /// `None` if all cells are in it.
    pub fn absolute(&self, mask: Mask) -> Option<Literal> {
        mask.0.map(|index| self.0[index].absolute)
    }

    /// What tells a mask's cells from the other cells of an ancestor; `None` if it has no others.
    pub fn relative(&self, builder: &mut Builder, mask: Mask, ancestor: Mask) -> Option<Literal> {
        let node = &self.0[mask.0.filter(|_| mask != ancestor)?];
        Some(if node.parent == ancestor {
            node.relative
        } else if self.is_complete_below(mask, ancestor) {
            node.absolute
        } else {
            self.relative(builder, node.parent, ancestor)?
                .and(builder, node.relative)
        })
    }

    fn is_complete_below(&self, mask: Mask, ancestor: Mask) -> bool {
        let node = mask
            .0
            .filter(|_| mask != ancestor)
            .map(|index| &self.0[index]);
        node.is_some_and(|node| node.complete || self.is_complete_below(node.parent, ancestor))
    }
}
