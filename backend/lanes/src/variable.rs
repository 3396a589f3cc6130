//! Assignable variables, for passes that rearrange control flow. Promoting slots ends them.

use connex_ir::{Builder, Function, Op, Type, Value};
use connex_optimize::edit::{new_slot, whole};

#[derive(Clone, Copy)]
pub struct Variable {
    slot: Value,
    ty: Type,
}

impl Variable {
    pub fn new(function: &mut Function, ty: Type) -> Variable {
        let slot = new_slot(function, ty);
        Variable { slot, ty }
    }

    pub fn get(self, builder: &mut Builder) -> Value {
        builder.load(self.ty, whole(self.ty), self.slot)
    }

    pub fn set(self, builder: &mut Builder, value: Value) {
        builder.store(whole(self.ty), self.slot, value);
    }

    /// Says that its value no longer matters, so that no register holds it.
    pub fn forget(self, builder: &mut Builder) {
        let any = builder.inst(Op::Undefined, self.ty, &[]);
        self.set(builder, any);
    }
}
