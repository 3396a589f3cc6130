//! Writes a loop as a loop over its stretches, whose inner loop is then judged anew.

use connex_ir::{Binary, Block, Condition, Function, Op, Type, Value};

use super::intercept;
use crate::algebra::Atom;
use crate::emit::copy::Copy;
use crate::emit::{Emitter, Order};
use crate::plan::{Stretches, Wrap};

/// Up to here signed and unsigned numbers agree, and no stretch overflows.
const GREATEST: i64 = 1 << 30;

/// Puts the loops at the end of the original's preheader.
pub fn stretch(order: Order, stretches: &Stretches, caller: &mut Function, preheader: Block) {
    let (nest, wraps) = (order.nest, &stretches.wraps);
    let (mut emitter, entry) = intercept(order, caller, preheader, &stretches.guard);
    let modulus = |wrap| emitter.modulus(wrap, stretches.least, entry.decline);
    let moduli: Vec<Value> = wraps.iter().map(modulus).collect();
    let work: Vec<Value> = nest.stores().map(|store| store.inst).collect();
    let trips = emitter.uniform(nest.trips(nest.root));
    emitter.verbatim = true;
    emitter.start_variables();

    let [header, done] = emitter.new_blocks();
    let (zero, first) = (
        emitter.b.int(0),
        emitter.b.function.add_param(header, Type::I32),
    );
    emitter.b.jump(header, &[zero]);
    emitter.b.block = header;
    let left = emitter.sub(trips, first);
    let (starts, length) = emitter.measure_stretch(stretches, &moduli, first, left);
    let end = emitter.add(first, length);
    emitter.part([first, end], |this, counter| {
        let gone = this.sub(counter, first);
        for (wrap, &start) in wraps.iter().zip(&starts) {
            let distance = this.mul(gone, wrap.step);
            let now = this.add(start, distance);
            this.known.insert(Atom::Value(wrap.value), now);
            if nest.function[wrap.value].op == Op::Param {
                this.carry(&Copy::default(), wrap.value, now);
            }
        }
        this.statements(counter, &work, None);
    });
    for wrap in wraps {
        emitter.known.remove(&Atom::Value(wrap.value));
    }
    let is_more = emitter.test(Condition::Lt, end, trips);
    emitter.require(is_more, done);
    emitter.b.jump(header, &[end]);
    emitter.b.block = done;
    emitter.resume_here(&entry, trips);
}

impl Emitter<'_, '_> {
    fn modulus(&mut self, wrap: &Wrap, least: i64, decline: Block) -> Value {
        let bound = self.invariant(wrap.modulus.bound);
        let modulus = self.add(bound, wrap.modulus.excess);
        let above = self.sub(modulus, least);
        let fits = self.test(Condition::LeUnsigned, above, GREATEST - least);
        self.require(fits, decline);
        if wrap.modulus.is_mask {
            let shared = self.op(Binary::And, bound, modulus);
            let is_power = self.test(Condition::Eq, shared, 0);
            self.require(is_power, decline);
        }
        modulus
    }

    /// Where each wrapping index starts in the stretch from iteration `first`, and its length of at most `left`.
    fn measure_stretch(
        &mut self,
        stretches: &Stretches,
        moduli: &[Value],
        first: Value,
        left: Value,
    ) -> (Vec<Value>, Value) {
        let mut at = Copy::at([(self.nest.root, first)]);
        at.values.extend(self.variables_now());
        let (mut starts, mut length) = (Vec::new(), left);
        for (wrap, &modulus) in stretches.wraps.iter().zip(moduli) {
            let start = self.payload(&at, wrap.value);
            let source = wrap.dividend.map_or(start, |it| self.payload(&at, it));
            let room = match wrap.step {
                1 => self.sub(modulus, start),
                _ => self.add(start, 1),
            };
            let room = self.op(Binary::Max, room, 1);
            let is_plain = self.test(Condition::LtUnsigned, source, GREATEST);
            let room = self.choose(is_plain, room, 1);
            length = self.op(Binary::Min, length, room);
            self.known.insert(Atom::Value(wrap.value), start);
            starts.push(start);
        }
        for lag in &stretches.lags {
            let bytes = self.uniform(&lag.bytes);
            let iterations = self.op(Binary::Div, bytes, lag.stride);
            let is_short = self.test(Condition::Lt, iterations, stretches.least);
            let most = self.choose(is_short, left, iterations);
            length = self.op(Binary::Min, length, most);
        }
        (starts, length)
    }
}
