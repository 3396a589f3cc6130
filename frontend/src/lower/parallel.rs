//! What OpenMP's promises ask of a function's variables.

use super::function::Lowering;
use crate::ast::{Loop, Object};
use crate::types::{ATOMIC, VOLATILE};
use connex_ir::SourceLoop;

impl Lowering<'_, '_> {
    /// The optimizer sees how a variable in a register is used, but threads would share one in memory.
    pub fn loop_hints(&mut self, Loop { hints, private, .. }: &Loop) -> SourceLoop {
        let holds = private.iter().all(|&object| self.is_in_register(object));
        let parallel = hints.parallel && holds;
        SourceLoop {
            parallel,
            independent: hints.independent && holds,
            first_slot: if parallel { self.first_inner_slot() } else { 0 },
            ..*hints
        }
    }

    pub fn note_declaration(&mut self, object: Object) {
        if self.unit.objects[object].storage.is_automatic() && !self.is_in_register(object) {
            self.declared.push(object);
        }
    }

    /// A variable gets its slot when it is first used, which is too late if that is in the loop.
    fn first_inner_slot(&mut self) -> u32 {
        for object in std::mem::take(&mut self.declared) {
            if !self.slots.contains_key(&object) {
                self.object_slot(object);
            }
        }
        self.builder.function.slots.len() as u32
    }

    pub fn is_in_register(&self, object: Object) -> bool {
        let data = &self.unit.objects[object];
        data.storage.is_automatic()
            && !data.usage.address_taken
            && self.types.is_scalar(data.ty)
            && !data.ty.has(VOLATILE | ATOMIC)
    }
}
