//! Atomic accesses. The machines keep memory in order, so a load or store of up to a word is an
//! ordinary one between two fences, and the rest is built on libconnex's compare-and-swap.

use super::function::Lowering;
use super::place::Place;
use crate::ast::Expr;
use crate::types::Type;
use connex_ir::{self as ir, Access, AsmData, Condition, Edge, Op, Value};

impl Lowering<'_, '_> {
    pub fn fence(&mut self) {
        let asms = &mut self.output.module.asms;
        let fence = *self.output.fence.get_or_insert_with(|| {
            asms.push(AsmData {
                clobbers_memory: true,
                ..AsmData::default()
            })
        });
        self.builder.inst(Op::Asm(fence), ir::Type::Void, &[]);
    }

    /// Whether an object is compared and swapped as an integer. The bits of any other are its address.
    fn fits_integer(&self, ty: Type) -> bool {
        matches!(self.types.size(ty), 1 | 2 | 4 | 8)
    }

    /// The unsigned integer type that holds the bits of `ty`.
    fn bits_type(&self, ty: Type) -> Type {
        Type::integer(self.types.size(ty), false)
    }

    fn bits_of(&mut self, value: Value, ty: Type) -> Value {
        match ty {
            _ if !self.fits_integer(ty) => value,
            _ if self.types.is_aggregate(ty) => {
                self.load_whole(self.place_at(value, ty.unqualified()))
            }
            _ if self.types.is_float(ty) => {
                self.resize_bits(value, self.types.representation(self.bits_type(ty)), false)
            }
            _ => self.convert(value, ty, self.bits_type(ty)),
        }
    }

    fn value_of(&mut self, bits: Value, ty: Type) -> Value {
        match ty {
            _ if !self.fits_integer(ty) => bits,
            _ if self.types.is_aggregate(ty) => {
                let place = self.temporary(ty);
                self.store_whole(place, bits);
                place.address
            }
            _ if self.types.is_float(ty) => {
                self.resize_bits(bits, self.types.representation(ty), false)
            }
            _ => self.convert(bits, self.bits_type(ty), ty),
        }
    }

    fn access_of(&self, place: Place) -> Access {
        Access {
            volatile: true,
            ..Access::plain(self.types.size(place.ty) as u8)
        }
    }

    /// Gives the bits that the place held, and whether they were as expected.
    fn swap_bits(&mut self, place: Place, expected: Value, desired: Value) -> (Value, Value) {
        let size = self.types.size(place.ty);
        if !self.fits_integer(place.ty) {
            let helper = self.output.module.intern("__cas_bytes");
            let size = self.builder.int(size.into());
            let found = self.snapshot(expected, place.ty);
            return (
                found,
                self.builder.call(
                    helper,
                    ir::Type::I32,
                    &[place.address, found, desired, size],
                ),
            );
        }
        let helper = self.output.module.intern(&format!("__cas{size}"));
        let found = self.builder.call(
            helper,
            self.builder.ty(expected),
            &[place.address, expected, desired],
        );
        (found, self.builder.compare(Condition::Eq, found, expected))
    }

    fn load_bits_at_once(&mut self, place: Place) -> Value {
        let guess = match self.types.size(place.ty) {
            1 | 2 | 4 => {
                return self
                    .builder
                    .load(ir::Type::I32, self.access_of(place), place.address);
            }
            8 => self.builder.constant(ir::Type::I64, 0),
            _ => place.address,
        };
        self.swap_bits(place, guess, guess).0
    }

    pub fn atomic_load(&mut self, place: Place) -> Value {
        self.fence();
        let bits = self.load_bits_at_once(place);
        self.fence();
        self.value_of(bits, place.ty)
    }

    pub fn atomic_store(&mut self, place: Place, value: Value) {
        if !matches!(self.types.size(place.ty), 1 | 2 | 4) {
            self.atomic_update(place, &mut |_, _| value);
            return;
        }
        let bits = self.bits_of(value, place.ty);
        self.fence();
        self.builder
            .store(self.access_of(place), place.address, bits);
        self.fence();
    }

    /// Replaces the value by what `combine` makes of it, trying until no other thread came between.
    /// Gives the old value and the new.
    pub fn atomic_update(
        &mut self,
        place: Place,
        combine: &mut dyn FnMut(&mut Self, Value) -> Value,
    ) -> (Value, Value) {
        let first = self.load_bits_at_once(place);
        let attempt = self.new_block();
        let done = self.new_block();
        let expected = self
            .builder
            .function
            .add_param(attempt, self.builder.ty(first));
        self.builder.jump(attempt, &[first]);
        self.builder.block = attempt;
        let old = self.value_of(expected, place.ty);
        let new = combine(self, old);
        let desired = self.bits_of(new, place.ty);
        let (found, swapped) = self.swap_bits(place, expected, desired);
        self.builder
            .branch(swapped, done, Edge::new(attempt, &[found]));
        self.builder.block = done;
        (old, new)
    }

    fn try_swap(&mut self, place: Place, expected: Value, desired: Expr) -> (Value, Value) {
        let (expected, desired) = (self.bits_of(expected, place.ty), self.value(desired));
        let desired = self.bits_of(desired, place.ty);
        self.swap_bits(place, expected, desired)
    }

    pub fn compare_and_swap(&mut self, operands: &[Expr]) -> Value {
        let (place, expected) = (self.place(operands[0]), self.value(operands[1]));
        let (found, _) = self.try_swap(place, expected, operands[2]);
        self.value_of(found, place.ty)
    }

    pub fn compare_exchange(&mut self, operands: &[Expr]) -> Value {
        let (place, kept) = (self.place(operands[0]), self.place(operands[1]));
        let expected = self.read(kept);
        let (found, swapped) = self.try_swap(place, expected, operands[2]);
        let (failed, done) = (self.new_block(), self.new_block());
        self.builder.branch(swapped, done, failed);
        self.builder.block = failed;
        let found = self.value_of(found, place.ty);
        self.write(kept, found);
        self.enter(done);
        swapped
    }
}
