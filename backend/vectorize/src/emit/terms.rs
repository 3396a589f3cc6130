//! Computes the nest's invariants, polynomials and guards in the function being written.

use connex_ir::{Binary, Block, Condition, Loop, Op, Value};

use rustc_hash::FxHashMap;

use super::Emitter;
use super::copy::Copy;
use crate::algebra::{Atom, Guard, Poly};

impl Emitter<'_, '_> {
    /// Computes an invariant where it is needed. Later passes merge and hoist the repeats.
    pub fn invariant(&mut self, value: Value) -> Value {
        self.payload(&Copy::default(), value)
    }

    /// Computes a value again, from invariants and from the counters and values of a copy.
    pub fn payload(&mut self, at: &Copy, value: Value) -> Value {
        self.recompute(at, value, &mut at.values.clone())
    }

    fn recompute(&mut self, at: &Copy, value: Value, done: &mut FxHashMap<Value, Value>) -> Value {
        if let Some(&known) = self.known.get(&Atom::Value(value)).or(done.get(&value)) {
            return known;
        }
        if self.nest.inductions.contains_key(&value) {
            return self.induction(at, value);
        }
        let inst = &self.nest.function[value];
        debug_assert!(inst.op != Op::Param, "{value} has not been copied");
        let args: Vec<Value> = inst
            .args
            .iter()
            .map(|&arg| self.recompute(at, arg, done))
            .collect();
        let copy = match inst.op {
            // The nest may compute with it, as when it sets one field of several. A lane program may not.
            Op::Undefined => self.b.constant(inst.ty, 0),
            op => self.b.inst(op, inst.ty, &args),
        };
        done.insert(value, copy);
        copy
    }

    /// Computes, once and for all, the invariants that polynomials need.
    pub fn pin_invariants(&mut self) {
        for atom in self.nest.atoms() {
            let value = self.atom(&Copy::default(), atom);
            self.known.insert(atom, value);
        }
    }

    fn atom(&mut self, copy: &Copy, atom: Atom) -> Value {
        match atom {
            _ if let Some(&known) = self.known.get(&atom) => known,
            Atom::Symbol(symbol) => self.b.address(symbol, 0),
            Atom::Value(value) => self.operand(copy, value),
            Atom::Counter(id) => self.counter(copy, id),
            Atom::Quotient(place) => {
                let (dividend, divisor) = &self.nest.quotients[place as usize];
                let (above, below) = (self.poly(copy, dividend), self.poly(copy, divisor));
                match divisor.constant() {
                    Some(power) if power.count_ones() == 1 => {
                        self.op(Binary::Shr, above, i64::from(power.trailing_zeros()))
                    }
                    Some(_) => self.op(Binary::Div, above, below),
                    None => {
                        let safe = self.op(Binary::Max, below, 1);
                        self.op(Binary::Div, above, safe)
                    }
                }
            }
            Atom::Unknown(_) => unreachable!("unknowns stay inside dependence tests"),
        }
    }

    pub fn counter(&mut self, copy: &Copy, id: Loop) -> Value {
        match copy.counters.get(&id) {
            Some(&counter) => counter,
            None => self.operand(copy, self.nest.counters[id]),
        }
    }

    /// Adds terms from the least changing to the most, and the constant last, where an offset can take it.
    pub fn poly(&mut self, copy: &Copy, poly: &Poly) -> Value {
        let variable = poly.clone() - poly.offset();
        let rank = |atom: &Atom| match *atom {
            Atom::Counter(id) => (1, std::cmp::Reverse(id.0)),
            atom => (
                2 * u8::from(!self.nest.is_invariant(atom)),
                std::cmp::Reverse(0),
            ),
        };
        let Some(atom) = variable.atoms().max_by_key(rank) else {
            return self.b.int(poly.offset());
        };
        let factor = variable.coefficient(atom);
        let (rest, subtracts) = (variable - &factor * &atom.into(), factor.likely_sign() < 0);
        let rest = self.poly(copy, &rest);
        let factor = self.poly(copy, &if subtracts { -factor } else { factor });
        let value = self.atom(copy, atom);
        let term = self.mul(value, factor);
        let sum = self.op(
            if subtracts { Binary::Sub } else { Binary::Add },
            rest,
            term,
        );
        self.add(sum, poly.offset())
    }

    /// A polynomial in invariants and in the iterations that are running.
    pub fn uniform(&mut self, poly: &Poly) -> Value {
        let copy = Copy::at(self.iterations.clone());
        self.poly(&copy, poly)
    }

    /// Goes on if the guard holds, and otherwise to `fail`.
    pub fn guard(&mut self, guard: &Guard, fail: Block) {
        let holds = match guard {
            Guard::NotNegative(poly) => {
                let value = self.uniform(poly);
                self.test(Condition::Le, 0, value)
            }
            Guard::Within(poly, bound) => {
                let value = self.uniform(poly);
                self.test(Condition::LeUnsigned, value, i64::from(*bound))
            }
            Guard::All(parts) => return parts.iter().for_each(|part| self.guard(part, fail)),
            Guard::Any(parts) => {
                let pass = self.b.function.add_block();
                for part in parts {
                    let next = self.b.function.add_block();
                    self.guard(part, next);
                    self.b.jump(pass, &[]);
                    self.b.block = next;
                }
                self.b.jump(fail, &[]);
                self.b.block = pass;
                return;
            }
        };
        self.require(holds, fail);
    }
}
