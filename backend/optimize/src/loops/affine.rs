//! The words of a loop that change by the same amount in every iteration.
//!
//! All arithmetic wraps at 32 bits, as the program's does, so the forms are exact.

use connex_ir::{Binary, Builder, Function, Op, Type, Unary, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::analysis::Shape;

/// A constant plus multiples of values that the loop does not change.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Linear {
    /// Sorted, and without zero factors.
    pub terms: SmallVec<[(Value, i32); 3]>,
    pub constant: i32,
}

impl Linear {
    pub fn constant(constant: i32) -> Linear {
        Linear {
            constant,
            ..Linear::default()
        }
    }

    pub fn of(function: &mut Function, value: Value) -> Linear {
        Linear::expand(function, value, 3)
    }

    fn expand(function: &mut Function, value: Value, depth: u32) -> Linear {
        let (op, args) = (function[value].op, function[value].args.clone());
        let factor = args.get(1).and_then(|&arg| function.signed_of(arg));
        let mut operand = |index: usize| Linear::expand(function, args[index], depth - 1);
        match (op, factor) {
            (Op::Const(bits), _) => Linear::constant(bits as i32),
            (Op::Address(symbol, offset), _) => {
                Linear::term(function.floating(Op::Address(symbol, 0), Type::I32))
                    .plus_constant(offset)
            }
            _ if depth == 0 => Linear::term(value),
            (Op::Binary(Binary::Add), _) => operand(0).plus(&operand(1), 1),
            (Op::Binary(Binary::Sub), _) => operand(0).plus(&operand(1), -1),
            (Op::Binary(Binary::Shl), Some(count)) => operand(0).times(1 << (count & 31)),
            _ => Linear::term(value),
        }
    }

    /// The same, with its latest terms taken apart for as long as that may cancel others.
    pub fn cancelled(self, function: &mut Function) -> Linear {
        let (mut best, mut current) = (self.clone(), self);
        for _ in 0..12 {
            let parts = current.terms.iter().rev().find_map(|&(value, factor)| {
                let parts = Linear::expand(function, value, 1);
                (parts != Linear::term(value)).then_some((value, factor, parts))
            });
            let Some((value, factor, parts)) = parts else {
                break;
            };
            current = current
                .plus(&Linear::term(value), factor.wrapping_neg())
                .plus(&parts, factor);
            if current.terms.len() < best.terms.len() {
                best = current.clone();
            }
        }
        best
    }

    pub fn term(value: Value) -> Linear {
        Linear {
            terms: [(value, 1)].into_iter().collect(),
            constant: 0,
        }
    }

    pub fn as_constant(&self) -> Option<i32> {
        self.terms.is_empty().then_some(self.constant)
    }

    pub fn plus_constant(self, more: i32) -> Linear {
        Linear {
            constant: self.constant.wrapping_add(more),
            ..self
        }
    }

    /// `self + other × factor`
    pub fn plus(mut self, other: &Linear, factor: i32) -> Linear {
        for &(value, more) in &other.terms {
            let more = more.wrapping_mul(factor);
            match self.terms.binary_search_by_key(&value, |term| term.0) {
                Ok(index) => self.terms[index].1 = self.terms[index].1.wrapping_add(more),
                Err(index) => self.terms.insert(index, (value, more)),
            }
        }
        self.terms.retain(|term| term.1 != 0);
        self.plus_constant(other.constant.wrapping_mul(factor))
    }

    pub fn times(&self, factor: i32) -> Linear {
        Linear::default().plus(self, factor)
    }

    /// Computes it. Terms of one factor are summed first, and subtractions come last.
    pub fn build(&self, builder: &mut Builder) -> Value {
        let mut terms = self.terms.clone();
        terms.sort_by_key(|&(value, factor)| {
            (
                std::cmp::Reverse(factor.unsigned_abs()),
                factor < 0,
                builder.function[value].op.is_floating(),
            )
        });
        let mut total: Option<Value> = None;
        for run in terms.chunk_by(|one, other| one.1.unsigned_abs() == other.1.unsigned_abs()) {
            let (mut sum, factor) = run[0];
            for &(value, other) in &run[1..] {
                sum = builder.binary(
                    if other == factor {
                        Binary::Add
                    } else {
                        Binary::Sub
                    },
                    sum,
                    value,
                );
            }
            let subtracts = factor < 0 && total.is_some();
            sum = builder.binary_with(
                Binary::Mul,
                sum,
                if subtracts {
                    -i64::from(factor)
                } else {
                    factor.into()
                },
            );
            total = Some(total.map_or(sum, |total| {
                builder.binary(
                    if subtracts { Binary::Sub } else { Binary::Add },
                    total,
                    sum,
                )
            }));
        }
        let constant = builder.int(self.constant.into());
        total.map_or(constant, |total| {
            builder.binary(Binary::Add, total, constant)
        })
    }
}

/// `start + step × iteration`
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Affine {
    pub start: Linear,
    pub step: Linear,
    /// How many instructions lead to it from induction variables, constant terms aside.
    pub cost: u32,
}

impl Affine {
    /// How far `other` is ahead in every iteration, if that is a constant.
    pub fn distance_to(&self, other: &Affine) -> Option<i32> {
        let parallel = self.step == other.step && self.start.terms == other.start.terms;
        parallel.then(|| other.start.constant.wrapping_sub(self.start.constant))
    }
}

pub(super) struct Recurrences {
    /// Only of values that vary.
    pub forms: FxHashMap<Value, Affine>,
    inside: FxHashSet<Value>,
}

impl Recurrences {
    /// May leave products in the preheader, which die unless a form is built.
    pub fn new(function: &mut Function, shape: &Shape) -> Recurrences {
        let values = shape
            .blocks()
            .iter()
            .flat_map(|&block| function[block].params.iter().chain(&function[block].insts));
        let mut this = Recurrences {
            forms: FxHashMap::default(),
            inside: values.copied().collect(),
        };
        for param in function[shape.header].params.clone() {
            let induction = shape
                .induction(function, param)
                .filter(|it| function[param].ty == Type::I32 && this.is_invariant(it.step));
            if let Some(induction) = induction {
                let [start, step] =
                    [induction.start, induction.step].map(|value| Linear::of(function, value));
                this.forms.insert(
                    param,
                    Affine {
                        start,
                        step,
                        cost: 0,
                    },
                );
            }
        }
        this.derive_all(function, shape);
        if this.find_followers(function, shape) {
            this.derive_all(function, shape);
        }
        this
    }

    fn derive_all(&mut self, function: &mut Function, shape: &Shape) {
        for inst in shape.instructions(function) {
            if !self.forms.contains_key(&inst)
                && function[inst]
                    .args
                    .iter()
                    .any(|arg| self.forms.contains_key(arg))
                && let Some(form) = self
                    .derive(function, shape, inst)
                    .filter(|form| form.start.terms.len() <= 6)
            {
                self.forms.insert(inst, form);
            }
        }
    }

    /// Adds the parameters that have what an affine value had an iteration earlier.
    fn find_followers(&mut self, function: &mut Function, shape: &Shape) -> bool {
        let before = self.forms.len();
        for param in function[shape.header].params.clone() {
            let Some([first, next]) = shape
                .arguments(function, param)
                .filter(|_| !self.forms.contains_key(&param))
            else {
                continue;
            };
            if let Some(Affine { start, step, .. }) = self.forms.get(&next).cloned() {
                let start = start.plus(&step, -1);
                if start == Linear::of(function, first) {
                    self.forms.insert(
                        param,
                        Affine {
                            start,
                            step,
                            cost: 0,
                        },
                    );
                }
            }
        }
        self.forms.len() > before
    }

    pub fn is_invariant(&self, value: Value) -> bool {
        !self.inside.contains(&value)
    }

    fn form(&self, function: &mut Function, value: Value) -> Option<Affine> {
        let fixed = || {
            self.is_invariant(value).then(|| Affine {
                start: Linear::of(function, value),
                ..Affine::default()
            })
        };
        self.forms.get(&value).cloned().or_else(fixed)
    }

    fn derive(&self, function: &mut Function, shape: &Shape, inst: Value) -> Option<Affine> {
        let (op, args) = (function[inst].op, function[inst].args.clone());
        let scaled = |form: Affine, factor| Affine {
            start: form.start.times(factor),
            step: form.step.times(factor),
            cost: form.cost + 1,
        };
        let constant = args.get(1).and_then(|&arg| function.signed_of(arg));
        match (op, constant) {
            _ if function[inst].ty != Type::I32 => None,
            (Op::Unary(Unary::Neg), _) => Some(scaled(self.form(function, args[0])?, -1)),
            (Op::Binary(Binary::Shl), Some(count)) => {
                Some(scaled(self.form(function, args[0])?, 1 << (count & 31)))
            }
            (Op::Binary(Binary::Mul), Some(factor)) => {
                let product = scaled(self.form(function, args[0])?, factor as i32);
                Some(Affine {
                    cost: product.cost + 1,
                    ..product
                })
            }
            (Op::Binary(Binary::Mul), None) => {
                let side = (0..2).find(|&side| self.is_invariant(args[side]))?;
                let form = self.forms.get(&args[1 - side])?;
                let mut builder = Builder::at(function, shape.preheader, function[inst].location);
                let mut product = |linear: &Linear| {
                    let variable = Linear {
                        constant: 0,
                        ..linear.clone()
                    }
                    .build(&mut builder);
                    let variable = builder.binary(Binary::Mul, args[side], variable);
                    let factor = Linear::of(builder.function, args[side]);
                    Linear::of(builder.function, variable).plus(&factor, linear.constant)
                };
                Some(Affine {
                    start: product(&form.start),
                    step: product(&form.step),
                    cost: form.cost + 2,
                })
            }
            (Op::Binary(op @ (Binary::Add | Binary::Sub)), _) => {
                let (a, b) = (self.form(function, args[0])?, self.form(function, args[1])?);
                let sign = if op == Binary::Add { 1 } else { -1 };
                let cost = a.cost + b.cost + u32::from(constant.is_none());
                Some(Affine {
                    start: a.start.plus(&b.start, sign),
                    step: a.step.plus(&b.step, sign),
                    cost,
                })
            }
            _ => None,
        }
    }
}
