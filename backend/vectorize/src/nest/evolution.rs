//! Integers as polynomials in invariants and loop counters.
//!
//! Each value first gets a polynomial in which header parameters are atoms. Loops are then solved
//! from the inside out, so that a pointer which an inner loop walks is an induction of the outer
//! one too. A conversion to a narrow type is looked through on the assumption that it changes nothing.

use connex_ir::{
    Binary, Block, Builder, Conversion, Function, Loop, Module, Op, Table, Type, Unary, Value,
};
use connex_optimize::analysis::Range;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Nest, count};
use crate::algebra::{Atom, Poly};

/// An operation that is the identity on a range of integers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Narrowing {
    Signed(u32),
    Unsigned(u32),
}

impl Narrowing {
    pub fn of(function: &Function, value: Value) -> Option<Narrowing> {
        let inst = &function[value];
        match inst.op {
            _ if inst.ty != Type::I32 => None,
            Op::Unary(Unary::Extend8) => Some(Narrowing::Signed(8)),
            Op::Unary(Unary::Extend16) => Some(Narrowing::Signed(16)),
            Op::Binary(Binary::And) => match function.bits_of(inst.args[1])? {
                0xFF => Some(Narrowing::Unsigned(8)),
                0xFFFF => Some(Narrowing::Unsigned(16)),
                _ => None,
            },
            _ => None,
        }
    }

    pub fn range(self) -> (i64, i64) {
        match self {
            Narrowing::Signed(bits) => (-1 << (bits - 1), (1 << (bits - 1)) - 1),
            Narrowing::Unsigned(bits) => (0, (1 << bits) - 1),
        }
    }

    /// Whether it changes no value of a range.
    pub fn keeps(self, range: Range) -> bool {
        let (low, high) = self.range();
        range.is_within(low, high)
    }

    pub fn apply(self, builder: &mut Builder, value: Value) -> Value {
        match self {
            Narrowing::Signed(8) => builder.unary(Unary::Extend8, value),
            Narrowing::Signed(_) => builder.unary(Unary::Extend16, value),
            Narrowing::Unsigned(_) => builder.binary_with(Binary::And, value, self.range().1),
        }
    }
}

/// A header parameter that is a polynomial, narrowed if it may wrap.
#[derive(Clone, Debug)]
pub struct Induction {
    pub poly: Poly,
    pub narrowing: Option<Narrowing>,
}

/// A polynomial, and the conversions that must change nothing, and 64-bit results that must be small, for it to be right.
#[derive(Clone, Debug, Default)]
pub struct Affine {
    pub poly: Poly,
    pub fits: Vec<Value>,
}

impl Affine {
    /// Adds a conversion that must change nothing.
    fn assuming(self, conversion: impl Into<Option<Value>>) -> Affine {
        let fits = Vec::from_iter(conversion.into());
        Affine {
            fits,
            poly: Poly::default(),
        }
        .with(&self, self.poly.clone())
    }

    fn with(&self, other: &Affine, poly: Poly) -> Affine {
        let mut fits = [&self.fits[..], &other.fits].concat();
        fits.sort();
        fits.dedup();
        Affine { poly, fits }
    }
}

impl From<Poly> for Affine {
    fn from(poly: Poly) -> Affine {
        Affine {
            poly,
            fits: Vec::new(),
        }
    }
}

pub struct Evolution {
    raw: Table<Value, Affine>,
    /// Each solved header parameter, with its loop and the conversion on its own back edge.
    pub solved: FxHashMap<Value, (Loop, Affine, Option<Value>)>,
    pub tests: Table<Loop, Option<count::Found>>,
    pub quotients: Vec<(Poly, Poly)>,
    /// The loops whose counts have stood in for their counters after the exit.
    pub finished: FxHashSet<Loop>,
    /// The conversions that something in use relies on.
    pub relied: Vec<Value>,
}

pub fn invariants(nest: &Nest) -> Table<Value, bool> {
    let function = &nest.function;
    let mut invariant: Table<Value, bool> = function
        .values
        .values()
        .map(|inst| inst.op.is_floating())
        .collect();
    for &block in nest.flow.cfg.order() {
        let before = nest
            .flow
            .dominators
            .dominates(block, nest.preheader(nest.root));
        let sure = nest.is_sure(block);
        for &param in &function[block].params {
            invariant[param] = before;
        }
        for &value in &function[block].insts {
            let inst = &function[value];
            let allowed = match inst.op {
                Op::Load(_) => {
                    (sure || matches!(function[inst.args[0]].op, Op::Address(..)))
                        && !is_stored(nest, value)
                }
                op => op.is_pure() && (sure || !op.may_fault()),
            };
            invariant[value] = allowed && inst.args.iter().all(|&arg| invariant[arg]);
        }
    }
    invariant
}

/// Whether the nest plainly changes what a load reads. Subtler cases are dependences.
fn is_stored(nest: &Nest, load: Value) -> bool {
    let function = &nest.function;
    let changes = |(_, inst): (Block, Value)| match function[inst].op {
        Op::Store(_) => function[inst].args[0] == function[load].args[0],
        op => op.has_effects(),
    };
    nest.instructions(nest.root).any(changes)
}

impl Evolution {
    pub fn new(nest: &Nest, module: &Module) -> Evolution {
        let function = &nest.function;
        let floating = |(value, inst): (Value, &connex_ir::Inst)| match inst.op {
            Op::Const(bits) if inst.ty.signed(bits).unsigned_abs() <= 1 << 31 => {
                Poly::from(inst.ty.signed(bits))
            }
            Op::Address(symbol, offset) => {
                Poly::from(Atom::Symbol(canonical(module, symbol))) + i64::from(offset)
            }
            _ => Atom::Value(value).into(),
        };
        let mut evolution = Evolution {
            raw: function
                .values
                .iter()
                .map(|each| floating(each).into())
                .collect(),
            solved: FxHashMap::default(),
            tests: Table::filled(nest.flow.loops.all.len(), None),
            quotients: Vec::new(),
            finished: FxHashSet::default(),
            relied: Vec::new(),
        };
        let loops = &nest.flow.loops.all;
        let headers: FxHashSet<Value> = loops
            .keys()
            .flat_map(|id| nest.params(id))
            .copied()
            .collect();
        let next = |id| &function[nest.latch(id)].terminator.edges()[0].args;
        let stepped: FxHashSet<Value> = loops.keys().flat_map(next).copied().collect();
        let blocks = nest.flow.cfg.order().iter();
        for &value in blocks.flat_map(|&block| &function[block].insts) {
            if let Some(affine) = evolution.derive(nest, value, &headers, stepped.contains(&value))
            {
                evolution.raw[value] = affine;
            }
        }
        for id in loops.keys() {
            for &param in nest.params(id) {
                evolution.solve(nest, id, param);
            }
            evolution.tests[id] = count::find(nest, &mut evolution, id);
        }
        evolution
    }

    fn derive(
        &self,
        nest: &Nest,
        value: Value,
        headers: &FxHashSet<Value>,
        stepped: bool,
    ) -> Option<Affine> {
        let inst = &nest.function[value];
        if !matches!(inst.ty, Type::I32 | Type::I64) {
            return None;
        }
        let a = &self.raw[*inst.args.first()?];
        let b = &self.raw[*inst.args.last()?];
        let is_header = |atom| matches!(atom, Atom::Value(value) if headers.contains(&value));
        let countable = a
            .poly
            .atoms()
            .all(|atom| is_header(atom) || nest.is_invariant(atom));
        let assumed = || Some(a.clone().assuming(value));
        if let Some(narrowing) = Narrowing::of(&nest.function, value) {
            let wide = narrowing.range().1 > 0xFF;
            return (countable && a.poly.atoms().any(is_header) && (stepped || wide))
                .then(assumed)?;
        }
        let poly = match inst.op {
            Op::Binary(Binary::Add) => a.poly.clone() + &b.poly,
            Op::Binary(Binary::Sub) => a.poly.clone() - &b.poly,
            Op::Binary(Binary::Mul) => &a.poly * &b.poly,
            Op::Binary(Binary::Shl) => {
                a.poly.clone() * (1 << b.poly.constant().filter(|count| (0..31).contains(count))?)
            }
            Op::Binary(Binary::Or)
                if nest.ranges[inst.args[0]].zeros | nest.ranges[inst.args[1]].zeros == !0 =>
            {
                a.poly.clone() + &b.poly
            }
            Op::Unary(Unary::Neg) => -a.poly.clone(),
            Op::Unary(Unary::Not) => -a.poly.clone() - 1,
            Op::Convert(Conversion::Low) if countable => {
                let mut low = a.clone();
                low.fits
                    .retain(|&fit| !is_wide_arithmetic(&nest.function, fit));
                return Some(low);
            }
            Op::Convert(Conversion::SignExtend | Conversion::ZeroExtend) if countable => {
                return assumed();
            }
            _ => return None,
        };
        let is_offset = inst.op == Op::Binary(Binary::Add) && b.poly.constant().is_some();
        let must_fit = is_wide_arithmetic(&nest.function, value) && !is_offset;
        poly.is_modest()
            .then(|| a.with(b, poly).assuming(must_fit.then_some(value)))
    }

    fn solve(&mut self, nest: &Nest, id: Loop, param: Value) {
        let [first, next] = nest.incoming(id, param);
        let own =
            Narrowing::of(&nest.function, next).filter(|_| self.raw[next].fits.contains(&next));
        let starts_narrow = own.is_none_or(|own| own.keeps(nest.ranges[first]));
        let start = self.at(nest, first, nest.preheader(id));
        let mut step = self.at_except(nest, next, id);
        step.poly = step.poly - Atom::Value(param);
        step.fits.retain(|&fit| own.is_none() || fit != next);
        // Guards compute in 32 bits, where a larger step could wrap round to a small value.
        let is_countable = match nest.function[param].ty {
            Type::I64 => step.poly.constant().is_some_and(|step| step.abs() <= 4),
            ty => ty == Type::I32,
        };
        if is_countable && starts_narrow && is_fixed(nest, id, &step.poly) {
            let poly = start.poly.clone() + &step.poly * &Atom::Counter(id).into();
            if poly.is_modest() {
                self.solved
                    .insert(param, (id, start.with(&step, poly), own.map(|_| next)));
            }
        }
    }

    /// A value as `block` sees it.
    pub fn at(&mut self, nest: &Nest, value: Value, block: Block) -> Affine {
        self.expand(nest, self.raw[value].clone(), block, None)
    }

    /// A value at the latch of a loop, in terms of that loop's own parameters.
    fn at_except(&mut self, nest: &Nest, value: Value, id: Loop) -> Affine {
        self.expand(nest, self.raw[value].clone(), nest.latch(id), Some(id))
    }

    /// Replaces solved parameters, and the counters of loops that have ended before `block`.
    pub fn expand(
        &mut self,
        nest: &Nest,
        original: Affine,
        block: Block,
        except: Option<Loop>,
    ) -> Affine {
        let mut affine = original.clone();
        loop {
            let by = |atom| {
                Some((
                    atom,
                    self.replacement(nest, atom, block, except)
                        .or_else(|| self.divided(nest, atom, block, except))?,
                ))
            };
            let replacement = affine.poly.atoms().find_map(by);
            let Some((atom, by)) = replacement else {
                return affine;
            };
            if let Atom::Counter(id) = atom {
                self.finished.insert(id);
            }
            affine = affine.with(&by, affine.poly.with(atom, &by.poly));
            if !affine.poly.is_modest() {
                return original;
            }
        }
    }

    fn replacement(
        &self,
        nest: &Nest,
        atom: Atom,
        block: Block,
        except: Option<Loop>,
    ) -> Option<Affine> {
        let ended = |id: Loop| self.tests[id].as_ref().filter(|found| found.only_exit);
        match atom {
            Atom::Value(value) => {
                let (id, affine, own) = self.solved.get(&value)?;

                let known =
                    Some(*id) != except && (nest.contains(*id, block) || ended(*id).is_some());
                known.then(|| affine.clone().assuming(*own))
            }
            Atom::Counter(id) if !nest.contains(id, block) => Some(ended(id)?.passes.clone()),
            _ => None,
        }
    }

    /// A quotient or remainder by a constant that divides all but the constant term of what it is taken of.
    fn divided(
        &mut self,
        nest: &Nest,
        atom: Atom,
        block: Block,
        except: Option<Loop>,
    ) -> Option<Affine> {
        let Atom::Value(value) = atom else {
            return None;
        };
        let inst = &nest.function[value];
        let (Op::Binary(op), Type::I32, false) = (inst.op, inst.ty, nest.invariant[value]) else {
            return None;
        };
        let (divisor, is_remainder) = match (op, nest.function.signed_of(inst.args[1])?) {
            (Binary::Shr | Binary::ShrUnsigned, count @ 1..=4) => (1 << count, false),
            (Binary::And, mask @ (1 | 3 | 7)) => (mask + 1, true),
            (Binary::And, mask @ (-2 | -4 | -8)) => (-mask, false),
            (_, divisor @ 2..=16) if op.divides() => {
                (divisor, matches!(op, Binary::Rem | Binary::RemUnsigned))
            }
            _ => return None,
        };
        let whole = self.expand(nest, self.raw[inst.args[0]].clone(), block, except);
        let (offset, closed) = (whole.poly.offset(), nest.is_closed(&whole.poly));
        let quotient = (whole.poly.clone() - offset)
            .exactly_over(divisor)
            .filter(|_| closed)?
            + offset.div_euclid(divisor);
        let poly = match op {
            _ if is_remainder => offset.rem_euclid(divisor).into(),
            Binary::And => quotient * divisor,
            _ => quotient,
        };
        Some(Affine { poly, ..whole }.assuming(value))
    }

    pub fn quotient(&mut self, dividend: Poly, divisor: Poly) -> Poly {
        let pair = (dividend, divisor);
        let place = self
            .quotients
            .iter()
            .position(|other| *other == pair)
            .unwrap_or_else(|| {
                self.quotients.push(pair);
                self.quotients.len() - 1
            });
        Atom::Quotient(place as u32).into()
    }
}

/// Whether a value may outgrow the 32 bits in which polynomials are computed.
pub fn is_wide_arithmetic(function: &Function, value: Value) -> bool {
    function[value].ty == Type::I64 && matches!(function[value].op, Op::Binary(_))
}

/// Whether a polynomial keeps its value while a loop runs.
pub fn is_fixed(nest: &Nest, id: Loop, poly: &Poly) -> bool {
    poly.atoms().all(|atom| match atom {
        Atom::Value(value) => nest.invariant[value] || !nest.defines(id, value),
        Atom::Counter(other) => !nest.encloses(id, other),
        _ => true,
    })
}

/// The symbol that an alias stands for.
fn canonical(module: &Module, symbol: connex_ir::Symbol) -> connex_ir::Symbol {
    let target = module.aliases.iter().find(|alias| alias.0 == symbol);
    target.map_or(symbol, |alias| alias.1)
}
