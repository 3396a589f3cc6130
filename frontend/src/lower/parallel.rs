//! What OpenMP's promises ask of a function's variables.
//!
//! The IR has no scopes, so the vectorizer gives each thread a copy of any slot that only a parallel
//! loop touches. An array that is declared outside such loops may hold data from one run to the next,
//! so it is touched at the function's entry. The function is not inlined, as its caller's arrays are not.

use super::function::Lowering;
use crate::ast::{Loop, Object};
use crate::types::{ATOMIC, VOLATILE};
use connex_ir::{self as ir, Access, Function, Inlining, SourceLoop, Space};

/// A larger structure is taken to hold an array.
const LARGEST_RECORD: u32 = 64;

#[derive(Default)]
pub struct Sharing {
    has_parallel_loop: bool,
    /// The arrays declared so far, but for those of parallel loops that have ended.
    arrays: Vec<Object>,
}

impl Lowering<'_, '_> {
    /// The optimizer sees how a variable in a register is used, but threads would share one in memory.
    pub fn loop_hints(&self, Loop { hints, private, .. }: &Loop) -> SourceLoop {
        let in_register = |&object: &Object| {
            let data = &self.unit.objects[object];
            data.storage.is_automatic()
                && !data.usage.address_taken
                && self.types.is_scalar(data.ty)
                && !data.ty.has(VOLATILE | ATOMIC)
        };
        let holds = private.iter().all(in_register);
        SourceLoop {
            parallel: hints.parallel && holds,
            independent: hints.independent && holds,
            ..*hints
        }
    }

    pub fn note_declaration(&mut self, object: Object) {
        let (types, ty) = (self.types, self.unit.objects[object].ty);
        let is_fixed = types.variable_size(ty).is_none() && types.space(ty) == Space::Main;
        if is_fixed && (types.is_array(ty) || types.size(ty) > LARGEST_RECORD) {
            self.sharing.arrays.push(object);
        }
    }

    pub fn loop_body(&mut self, statement: &Loop) {
        let outer = self.sharing.arrays.len();
        self.statement(statement.body);
        if self.loop_hints(statement).parallel {
            self.sharing.has_parallel_loop = true;
            self.sharing.arrays.truncate(outer);
        }
    }

    /// For a function whose body is done.
    pub fn mark_shared_arrays(&mut self) {
        if !self.sharing.has_parallel_loop {
            return;
        }
        let symbol = &mut self.output.module.symbols[self.builder.function.symbol];
        if symbol.attributes.inlining != Inlining::Always {
            symbol.attributes.inlining = Inlining::Never;
        }
        (self.builder.block, self.builder.location) =
            (Function::ENTRY, self.builder.function.location);
        let touch = Access {
            volatile: true,
            ..Access::plain(1)
        };
        for object in std::mem::take(&mut self.sharing.arrays) {
            let address = self.object_slot(object).address;
            self.builder.load(ir::Type::I32, touch, address);
        }
    }
}
