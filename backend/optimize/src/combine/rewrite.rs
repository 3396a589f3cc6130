//! Applies the rules of [`algebra`] to an operation: the first that fits is built in its place.
//!
//! Operands have been rewritten already, so one match on the instructions does what an e-graph would
//! need a round for, and nothing is kept of the forms that lose.

use connex_ir::{Binary, Op, Operands, Type, Value};

use super::{Combiner, key};
use crate::algebra::{self, Advice, Filler, Formula, Holes, MAX_HOLES, Term};
use crate::analysis::Range;

const UNBOUND: Value = Value(u32::MAX);

type Bindings = [Value; MAX_HOLES];

struct Match<'a> {
    combiner: &'a Combiner<'a>,
    bindings: &'a Bindings,
}

impl Holes for Match<'_> {
    fn range(&self, hole: u8) -> Range {
        let value = self.bindings[usize::from(hole)];
        let constant = self.combiner.signed(value);
        constant.map_or_else(|| self.combiner.range(value), Range::constant)
    }

    fn advises(&self, advice: Advice, hole: u8) -> bool {
        let (combiner, value) = (self.combiner, self.bindings[usize::from(hole)]);
        let (op, ty) = (combiner.function[value].op, combiner.ty(value));
        match advice {
            Advice::Once => combiner.is_used_once(value),
            Advice::Local => combiner.is_local(value),
            Advice::NoCarry => !matches!((op, ty), (Op::Compare(_), Type::Vector)),
            Advice::Rotates => {
                ty == Type::Vector || combiner.context.target.has_scalar(Binary::RotateRight)
            }
        }
    }
}

impl Combiner<'_> {
    pub(super) fn rewrite(&mut self, op: Op, ty: Type, args: &[Value]) -> Option<Value> {
        for rule in algebra::rules_for(op, ty) {
            let mut bindings = [UNBOUND; MAX_HOLES];
            if let Term::Node(_, _, operands) = &rule.pattern
                && self.all_fit(operands, args, &mut bindings)
                && rule.applies(&self.matched(&bindings))
            {
                return Some(self.build(&rule.replacement, rule.ty, &bindings));
            }
        }
        None
    }

    fn matched<'m>(&'m self, bindings: &'m Bindings) -> Match<'m> {
        Match {
            combiner: self,
            bindings,
        }
    }

    fn all_fit(&self, terms: &[Term], values: &[Value], bindings: &mut Bindings) -> bool {
        let mut pairs = terms.iter().zip(values);
        pairs.all(|(term, &value)| self.fits(term, value, bindings))
    }

    #[inline(always)]
    fn fits(&self, term: &Term, value: Value, bindings: &mut Bindings) -> bool {
        let inst = &self.function[value];
        let mut bind = |hole: u8| {
            let before = std::mem::replace(&mut bindings[usize::from(hole)], value);
            before == UNBOUND || before == value
        };
        match *term {
            Term::Hole(hole, ty, filler) => {
                let refused = match inst.op {
                    Op::Const(_) => Filler::Varying,
                    _ => Filler::Constant,
                };
                filler != refused && inst.ty == ty && bind(hole)
            }
            Term::Named(hole, ref term) => {
                bind(hole) && self.all_fit(std::slice::from_ref(term), &[value], bindings)
            }
            Term::Node(op, ty, ref operands) => {
                inst.op == op && inst.ty == ty && self.all_fit(operands, &inst.args, bindings)
            }
            Term::Constant(ty, Formula::Number(number)) => {
                inst.op == Op::Const(ty.wrap(number as u64)) && inst.ty == ty
            }
            Term::Constant(..) => unreachable!("a pattern computes nothing"),
        }
    }

    fn build(&mut self, term: &Term, subject: Type, bindings: &Bindings) -> Value {
        match *term {
            Term::Hole(hole, ..) | Term::Named(hole, _) => bindings[usize::from(hole)],
            Term::Node(op, ty, ref operands) => {
                let args = operands.iter().map(|it| self.build(it, subject, bindings));
                let args: Operands = args.collect();
                self.compute(op, ty, args, None)
            }
            Term::Constant(ty, ref formula) => {
                let number = formula.value(subject, &self.matched(bindings));
                self.constant(ty, number)
            }
        }
    }

    fn is_used_once(&self, value: Value) -> bool {
        self.uses.get(value).is_none_or(|&count| count <= 1)
    }

    /// A sum from another block may have left a loop.
    fn is_local(&self, sum: Value) -> bool {
        let inst = &self.function[sum];
        let is_here = || {
            key(inst.op, inst.ty, &inst.args)
                .and_then(|key| self.numbers.get(&key))
                .is_some_and(|it| it.1 == self.block)
        };
        self.function[inst.args[0]].op.is_floating() || (self.is_used_once(sum) && is_here())
    }
}
