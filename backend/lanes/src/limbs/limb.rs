//! Writes vector instructions as arithmetic on [`Limb`]s, leaving out those that ranges settle.

use std::cell::{RefCell, RefMut};
use std::ops::{Add, BitAnd, BitOr, BitXor, Mul, Neg, Not, Shl, Shr, Sub};

use connex_ir::{
    Binary, Block, BranchHint, Builder, Condition, Edge, Function, Location, Op, Reduction,
    Terminator, Type, Unary, Value,
};
use connex_optimize::Target;
use connex_optimize::analysis::Range;
use smallvec::SmallVec;

/// The chance, out of 65535, that some cell needs a rare path.
const RARE: u16 = 4096;

/// A function being written, and the place in it.
pub struct Writer<'t> {
    pub target: &'t Target,
    function: RefCell<Function>,
    place: std::cell::Cell<(Block, Location)>,
}

/// Sixteen bits in every cell. The range holds in the cells that are active where it is used.
///
/// `>>` is logical, and a count of 16 to 31 shifts everything out. Comparisons give 0 or 1.
#[derive(Clone, Copy)]
pub struct Limb<'w> {
    pub writer: &'w Writer<'w>,
    pub value: Value,
    pub range: Range,
}

/// A limb, or a constant that stands for one.
pub trait Operand<'w>: Copy {
    fn limb(self, writer: &'w Writer<'w>) -> Limb<'w>;
}

impl<'w> Operand<'w> for Limb<'w> {
    fn limb(self, _: &'w Writer<'w>) -> Limb<'w> {
        self
    }
}

impl<'w> Operand<'w> for i32 {
    fn limb(self, writer: &'w Writer<'w>) -> Limb<'w> {
        let value = writer.function().constant(Type::Vector, self.into());
        writer.limb(value)
    }
}

impl<'w> Writer<'w> {
    pub fn new(function: Function, target: &'w Target) -> Writer<'w> {
        Writer {
            target,
            function: RefCell::new(function),
            place: (Function::ENTRY, Location::default()).into(),
        }
    }

    pub fn function(&self) -> RefMut<'_, Function> {
        self.function.borrow_mut()
    }

    pub fn move_to(&self, block: Block) {
        self.place.set((block, self.place.get().1));
    }

    pub fn locate(&self, location: Location) {
        self.place.set((self.place.get().0, location));
    }

    pub fn build<T>(&self, write: impl FnOnce(&mut Builder) -> T) -> T {
        let (function, (block, location)) = (&mut *self.function(), self.place.get());
        write(&mut Builder {
            function,
            block,
            location,
        })
    }

    /// A vector of which nothing is known, unless it is a constant.
    pub fn limb(&'w self, value: Value) -> Limb<'w> {
        let constant = self.function().signed_of(value);
        Limb {
            writer: self,
            value,
            range: constant.map_or(Range::full(Type::Vector), Range::constant),
        }
    }

    fn inst(&'w self, op: Op, args: &[Limb<'w>]) -> Limb<'w> {
        let ranges: SmallVec<[Range; 3]> = args.iter().map(|arg| arg.range).collect();
        let range = Range::of(op, Type::Vector, Type::Vector, &ranges);
        if let Some(constant) = range.value() {
            return (constant as i32).limb(self);
        }
        let args: SmallVec<[Value; 3]> = args.iter().map(|arg| arg.value).collect();
        let value = self.build(|builder| builder.inst(op, Type::Vector, &args));
        self.limb(value).within(range)
    }

    /// A new block with a vector parameter for each of `like`.
    fn block_for(&'w self, like: &[Limb]) -> (Block, Vec<Limb<'w>>) {
        let block = self.function().add_block();
        let param = |_| {
            let value = self.function().add_param(block, Type::Vector);
            self.limb(value)
        };
        (block, like.iter().map(param).collect())
    }
}

fn edge(to: Block, limbs: &[Limb]) -> Edge {
    let args = limbs.iter().map(|limb| limb.value).collect();
    Edge { to, args }
}

impl<'w> Limb<'w> {
    /// The same limb, known to lie in a range.
    pub fn within(self, range: Range) -> Limb<'w> {
        let range = self.range.meet(range);
        match range.value() {
            Some(constant) => self.constant(constant as i32),
            None => Limb { range, ..self },
        }
    }

    pub fn between(self, low: i64, high: i64) -> Limb<'w> {
        self.within(Range::between(low, high))
    }

    /// Another limb of the same function.
    pub fn constant(self, value: i32) -> Limb<'w> {
        value.limb(self.writer)
    }

    /// The most that it can be, read as unsigned.
    pub fn most(self) -> u32 {
        self.range.unsigned(Type::Vector).1 as u32
    }

    pub fn is_zero(self) -> bool {
        self.range.value() == Some(0)
    }

    /// Whether it is one value of the controller in all cells.
    pub fn is_shared(self) -> bool {
        matches!(
            self.writer.function()[self.value].op,
            Op::Splat | Op::Const(_)
        )
    }

    /// Its operands, if it is the result of this operation.
    fn operands(self, op: Binary) -> Option<[Limb<'w>; 2]> {
        let inst = self.writer.function()[self.value].clone();
        (inst.op == Op::Binary(op)).then(|| [0, 1].map(|index| self.writer.limb(inst.args[index])))
    }

    pub fn unary(self, op: Unary) -> Limb<'w> {
        let written = match op {
            // Only the second operand of an instruction can come straight from the controller.
            Unary::Abs => (self.operands(Binary::Sub))
                .filter(|[a, b]| a.is_shared() && !b.is_shared())
                .map(|[a, b]| (b - a).unary(op)),
            Unary::Extend8 => (self.operands(Binary::ShrUnsigned))
                .filter(|[_, count]| count.range.value() == Some(8))
                .map(|[word, count]| word.shift_signed(count)),
            _ => None,
        };
        let range = Range::of(Op::Unary(op), Type::Vector, Type::Vector, &[self.range]);
        written.map_or_else(
            || self.writer.inst(Op::Unary(op), &[self]),
            |it| it.within(range),
        )
    }

    pub fn binary(self, op: Binary, other: impl Operand<'w>) -> Limb<'w> {
        let (mut a, mut b) = (self, other.limb(self.writer));
        if op.commutes() && (a.range.value().is_some() || a.is_shared() && !b.is_shared()) {
            (a, b) = (b, a);
        }
        let possible = |limb: Limb| !limb.range.zeros as u16;
        match (op, b.range.value()) {
            (Binary::And, _) if possible(a) & !b.range.ones as u16 == 0 => a,
            (Binary::Or, _) if possible(b) & !a.range.ones as u16 == 0 => a,
            (Binary::Xor | Binary::Sub, _) if a.value == b.value => a.constant(0),
            (Binary::Shr, _) if a.range.is_within(-1, 0) => a,
            (Binary::Mul, Some(factor)) if (factor as u16).is_power_of_two() => {
                a << factor.trailing_zeros() as i32
            }
            (Binary::MulHigh, Some(factor @ 1..)) if factor.count_ones() == 1 => {
                a.shift_signed((16 - factor.trailing_zeros() as i32).min(15))
            }
            (Binary::MulHighUnsigned, Some(factor)) if (factor as u16).is_power_of_two() => {
                a >> (16 - factor.trailing_zeros() as i32)
            }
            _ => self.writer.inst(Op::Binary(op), &[a, b]),
        }
    }

    /// Shifts right, copying the sign.
    pub fn shift_signed(self, count: impl Operand<'w>) -> Limb<'w> {
        self.binary(Binary::Shr, count)
    }

    /// −1 where it is negative, else 0.
    pub fn sign(self) -> Limb<'w> {
        self.shift_signed(15)
    }

    pub fn min(self, other: impl Operand<'w>) -> Limb<'w> {
        self.binary(Binary::Min, other)
    }

    /// The high half of the unsigned product.
    pub fn times_high(self, other: impl Operand<'w>) -> Limb<'w> {
        self.binary(Binary::MulHighUnsigned, other)
    }

    pub fn compare(self, condition: Condition, other: impl Operand<'w>) -> Limb<'w> {
        let other = other.limb(self.writer);
        if self.value == other.value {
            let holds = connex_ir::evaluate::compare(condition, Type::Vector, 0, 0);
            return self.constant(holds.into());
        }
        self.writer.inst(Op::Compare(condition), &[self, other])
    }

    pub fn equals(self, other: impl Operand<'w>) -> Limb<'w> {
        self.compare(Condition::Eq, other)
    }

    pub fn less(self, other: impl Operand<'w>) -> Limb<'w> {
        self.compare(Condition::Lt, other)
    }

    pub fn greater(self, other: impl Operand<'w>) -> Limb<'w> {
        other.limb(self.writer).less(self)
    }

    /// Less, as unsigned numbers.
    pub fn below(self, other: impl Operand<'w>) -> Limb<'w> {
        self.compare(Condition::LtUnsigned, other)
    }

    /// Greater, as unsigned numbers.
    pub fn above(self, other: impl Operand<'w>) -> Limb<'w> {
        other.limb(self.writer).below(self)
    }

    /// 1 where it is not zero.
    pub fn truth(self) -> Limb<'w> {
        if self.most() <= 1 {
            self
        } else {
            self.above(0)
        }
    }

    /// `a` where this is not zero, else `b`.
    pub fn select(self, a: impl Operand<'w>, b: impl Operand<'w>) -> Limb<'w> {
        let (a, b) = (a.limb(self.writer), b.limb(self.writer));
        match (self.range.truth(), self.most() == 1) {
            (Some(true), _) => a,
            (Some(false), _) => b,
            (None, true) if b.is_zero() && a.most() <= 1 => self & a,
            (None, true) if b.most() <= 1 && a.range.value() == Some(1) => self | b,
            _ => self.writer.inst(Op::Select, &[self, a, b]),
        }
    }

    /// The zeros above the highest one, but 15 for zero.
    pub fn spare_bits(self) -> Limb<'w> {
        /// The answer for the top four bits, two bits for each of their values below 8.
        const TABLE: i32 = 0x55af;
        let op = Unary::LeadingZeros;
        if self.writer.target.has(Op::Unary(op), Type::Vector) {
            return (self | 1).unary(op).between(0, 15);
        }
        let bytes = self.below(0x100) << 3;
        let rest = self << bytes;
        let nibbles = rest.below(0x1000) << 2;
        let index = (rest << nibbles) >> 11 & 30;
        bytes + nibbles + (self.constant(TABLE) >> index & 3)
    }

    /// Runs `rare` only if this is 1 in some active cell, and otherwise keeps `usual`. It then runs
    /// in every cell, so it must be right in those that did not ask for it.
    pub fn if_any<L>(self, usual: L, rare: impl FnOnce() -> L) -> L
    where
        L: AsRef<[Limb<'w>]> + AsMut<[Limb<'w>]>,
    {
        if let Some(holds) = self.range.truth() {
            return if holds { rare() } else { usual };
        }
        let writer = self.writer;
        let (path, _) = writer.block_for(&[]);
        let (after, params) = writer.block_for(usual.as_ref());
        writer.build(|builder| {
            let condition = builder.inst(Op::Reduce(Reduction::Any), Type::I32, &[self.value]);
            builder.terminate(Terminator::Branch {
                condition,
                edges: [path.into(), edge(after, usual.as_ref())],
                hint: BranchHint {
                    taken: Some(RARE),
                    ..BranchHint::default()
                },
            });
        });
        writer.move_to(path);
        let mut results = rare();
        let back = Terminator::Jump(edge(after, results.as_ref()));
        writer.build(|builder| builder.terminate(back));
        writer.move_to(after);
        let joined = params.into_iter().zip(usual.as_ref());
        for (result, (param, usual)) in results.as_mut().iter_mut().zip(joined) {
            *result = param.within(result.range.join(usual.range));
        }
        results
    }
}

macro_rules! operators {
    ($($name:ident $method:ident $op:ident),*) => {$(
        impl<'w, T: Operand<'w>> $name<T> for Limb<'w> {
            type Output = Limb<'w>;
            fn $method(self, other: T) -> Limb<'w> {
                self.binary(Binary::$op, other)
            }
        }
    )*};
}

operators!(Add add Add, Sub sub Sub, Mul mul Mul, Shl shl Shl, Shr shr ShrUnsigned);
operators!(BitAnd bitand And, BitOr bitor Or, BitXor bitxor Xor);

impl<'w> Sub<Limb<'w>> for i32 {
    type Output = Limb<'w>;
    fn sub(self, other: Limb<'w>) -> Limb<'w> {
        other.constant(self) - other
    }
}

impl<'w> Neg for Limb<'w> {
    type Output = Limb<'w>;
    fn neg(self) -> Limb<'w> {
        self.unary(Unary::Neg)
    }
}

impl<'w> Not for Limb<'w> {
    type Output = Limb<'w>;
    fn not(self) -> Limb<'w> {
        self.unary(Unary::Not)
    }
}
