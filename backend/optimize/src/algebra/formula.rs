//! The conditions of rules, and the constants that they compute: 64-bit numbers, made from a match's
//! constants, sign-extended, and from the ranges of its other values.

use connex_ir::{Op, Type, evaluate};

use crate::analysis::Range;

#[derive(Clone, Debug, PartialEq)]
pub enum Formula {
    Number(i64),
    /// The constant in a hole or, as a function's first argument, any value.
    Hole(u8),
    Operation(Op, Vec<Formula>),
    /// By its place in [`FUNCTIONS`].
    Call(usize, Vec<Formula>),
}

/// What is known of the values that a pattern has matched.
pub trait Holes {
    fn range(&self, hole: u8) -> Range;
    fn advises(&self, advice: Advice, hole: u8) -> bool;
}

/// Whether a rule pays. No rule's truth depends on it.
#[derive(Clone, Copy)]
pub enum Advice {
    /// Nothing else uses the value.
    Once,
    /// It is a sum that can be taken apart without repeating it or bringing it back into a loop.
    Local,
    /// It is not a comparison of vectors. Adding one is how cells carry, which must stay in sight.
    NoCarry,
    /// The machine rotates values of its type.
    Rotates,
}

struct Arguments<'a> {
    ty: Type,
    holes: &'a dyn Holes,
    formulas: &'a [Formula],
}

type Function = fn(&Arguments) -> i64;

#[rustfmt::skip]
const FUNCTIONS: &[(&str, Function)] = &[
    // Of a value's range.
    ("least", |it| it.range().low),
    ("most", |it| it.range().high),
    ("least_unsigned", |it| it.range().unsigned(it.ty).0 as i64),
    ("most_unsigned", |it| it.range().unsigned(it.ty).1 as i64),
    ("ones", |it| it.range().ones as i64),
    ("natural", |it| (it.range().low >= 0).into()),
    ("settled", |it| it.range().value().is_some().into()),
    ("within", |it| it.range().is_within(it.number(1), it.number(2)).into()),
    ("lacks", |it| (!it.range().contains(it.number(1))).into()),
    ("clear", |it| (it.number(1) as u64 & !it.range().zeros == 0).into()),
    // Of a value's place in the program.
    ("once", |it| it.advises(Advice::Once)),
    ("local", |it| it.advises(Advice::Local)),
    ("no_carry", |it| it.advises(Advice::NoCarry)),
    ("rotates", |it| it.advises(Advice::Rotates)),
    // Of a constant.
    ("power", |it| it.bits().is_power_of_two().into()),
    ("is_count", |it| (0..it.ty.bits().into()).contains(&it.number(0)).into()),
    ("reciprocal", |it| evaluate::float_bits(it.ty, it.float().recip()) as i64),
    ("has_reciprocal", |it| has_reciprocal(it.ty, it.float()).into()),
    ("single", |it| (it.double() as f32).to_bits().into()),
    ("is_single", |it| (f64::from(it.double() as f32) == it.double()).into()),
];

/// Whether multiplying by the reciprocal is the same as dividing.
fn has_reciprocal(ty: Type, divisor: f64) -> bool {
    let inverse = evaluate::float_value(ty, evaluate::float_bits(ty, divisor.recip()));
    let is_power_of_two = |value: f64| value.is_normal() && value.to_bits() << 12 == 0;
    is_power_of_two(divisor) && is_power_of_two(inverse)
}

impl Formula {
    pub(super) fn function(name: &str) -> Option<usize> {
        FUNCTIONS.iter().position(|entry| entry.0 == name)
    }

    /// In a rule for type `ty`.
    pub fn value(&self, ty: Type, holes: &dyn Holes) -> i64 {
        match self {
            Formula::Number(number) => *number,
            Formula::Hole(hole) => holes.range(*hole).low,
            Formula::Operation(op, operands) => {
                let mut bits = [0; 2];
                for (bits, operand) in bits.iter_mut().zip(operands) {
                    *bits = operand.value(ty, holes) as u64;
                }
                let result =
                    evaluate::operation(*op, Type::I64, Type::I64, &bits[..operands.len()]);
                result.expect("no formula divides by zero") as i64
            }
            Formula::Call(function, formulas) => FUNCTIONS[*function].1(&Arguments {
                ty,
                holes,
                formulas,
            }),
        }
    }
}

impl Arguments<'_> {
    fn hole(&self) -> u8 {
        match self.formulas[0] {
            Formula::Hole(hole) => hole,
            _ => unreachable!("this function is about a value of the pattern"),
        }
    }

    fn range(&self) -> Range {
        self.holes.range(self.hole())
    }

    fn advises(&self, advice: Advice) -> i64 {
        self.holes.advises(advice, self.hole()).into()
    }

    fn number(&self, position: usize) -> i64 {
        self.formulas[position].value(self.ty, self.holes)
    }

    fn bits(&self) -> u64 {
        self.ty.wrap(self.number(0) as u64)
    }

    fn float(&self) -> f64 {
        evaluate::float_value(self.ty, self.bits())
    }

    fn double(&self) -> f64 {
        f64::from_bits(self.number(0) as u64)
    }
}
