//! Places: the slots and addresses of objects, and what is known of their alignment and aliasing.

use super::function::Lowering;
use crate::ast::{Expr, ExprKind, Object, Storage};
use crate::operator::Operator;
use crate::types::{ATOMIC, Bits, Shape, Type};
use connex_ir::debug::Variable;
use connex_ir::{self as ir, Access, AliasClass, Binary, Op, SlotData, Space, Value};

/// A frame is aligned to this. An object that asks for more is placed by hand in a larger slot.
pub const STACK_ALIGN: u32 = 8;

/// The paths of a whole variable and of an array's element. That of a member follows from its offset,
/// so structures that begin alike may be used for each other.
const VARIABLE: AliasClass = AliasClass(1);
const ELEMENT: AliasClass = AliasClass(2);

/// A prime, so that offsets with a common stride still spread over the paths that a byte has left.
const MEMBER_PATHS: u32 = 251;

fn member_path(offset: u32) -> AliasClass {
    AliasClass(ELEMENT.0 + 1 + (offset % MEMBER_PATHS) as u8)
}

#[derive(Clone, Copy)]
pub struct Place {
    pub address: Value,
    pub ty: Type,
    /// What is known of the address.
    pub align: u32,
    pub bits: Option<Bits>,
    /// It may hold an object of any type, as a member of a union may.
    pub punned: bool,
    pub path: AliasClass,
    /// A variable of this function whose inactive cells nothing can see.
    pub private: bool,
}

/// The alignment of an address `offset` bytes past one aligned to `align`.
pub fn align_at(align: u32, offset: u32) -> u32 {
    1 << (align | offset).trailing_zeros()
}

impl Lowering<'_, '_> {
    pub fn place_at(&self, address: Value, ty: Type) -> Place {
        Place {
            address,
            ty,
            align: self.types.align(ty),
            bits: None,
            punned: false,
            path: AliasClass::ANY,
            private: false,
        }
    }

    /// The part of a place that starts `offset` bytes in.
    pub fn part(&mut self, whole: Place, offset: u32, ty: Type, bits: Option<Bits>) -> Place {
        let address = self
            .builder
            .binary_with(Binary::Add, whole.address, offset.into());
        Place {
            address,
            ty,
            align: align_at(whole.align, offset),
            bits,
            path: AliasClass::ANY,
            ..whole
        }
    }

    fn add_slot(
        &mut self,
        space: Space,
        size: u32,
        align: u32,
        variable: Option<Variable>,
    ) -> ir::Slot {
        self.builder.function.slots.push(SlotData {
            space,
            size: size.max(1),
            align,
            variable,
        })
    }

    fn slot_address(&mut self, slot: ir::Slot) -> Value {
        self.builder
            .function
            .floating(Op::Slot(slot), ir::Type::I32)
    }

    pub fn round_up(&mut self, address: Value, align: u32) -> Value {
        let past = self
            .builder
            .binary_with(Binary::Add, address, (align - 1).into());
        self.builder
            .binary_with(Binary::And, past, -i64::from(align))
    }

    pub fn temporary(&mut self, ty: Type) -> Place {
        let align = self.types.align(ty).max(4);
        let slot = self.add_slot(self.types.space(ty), self.types.size(ty), align, None);
        let address = self.slot_address(slot);
        Place {
            align,
            ..self.place_at(address, ty.unqualified())
        }
    }

    /// The slot of an automatic object. That of a variable-length array holds its address.
    pub fn object_slot(&mut self, object: Object) -> Place {
        let (data, types) = (&self.unit.objects[object], self.types);
        let is_variable = types.variable_size(data.ty).is_some();
        let ty = if is_variable {
            Type::VOID_POINTER
        } else {
            data.ty
        };
        // A word-aligned aggregate is copied and cleared a word at a time.
        let least = if types.is_aggregate(ty) && types.size(ty) >= 4 {
            4
        } else {
            1
        };
        let align = types.align(ty).max(
            data.attributes
                .align
                .filter(|_| !is_variable)
                .unwrap_or(least),
        );
        let slot = self.slots.get(&object).copied().unwrap_or_else(|| {
            let variable = if is_variable {
                self.output.array_variable(object)
            } else {
                self.output.variable(object, ty)
            };
            let slot = self.add_slot(types.space(ty), types.size(ty), align, variable);
            self.slots.insert(object, slot);
            slot
        });
        let address = self.slot_address(slot);
        let private = !data.usage.address_taken && !self.body.reads_inactive_cells;
        Place {
            align,
            private,
            ..self.place_at(address, ty)
        }
    }

    pub fn object_place(&mut self, object: Object) -> Place {
        let data = &self.unit.objects[object];
        let address = match data.storage {
            Storage::Automatic | Storage::Register => match self.object_slot(object) {
                slot if slot.ty == data.ty => return slot,
                slot => self.read(slot),
            },
            Storage::Static | Storage::String => {
                let symbol = self.output.symbol(object);
                self.builder.address(symbol, 0)
            }
            Storage::Thread => self.thread_local_address(object),
        };
        self.place_at(address, data.ty)
    }

    fn thread_local_address(&mut self, object: Object) -> Value {
        let (symbol, ty) = (self.output.symbol(object), self.unit.objects[object].ty);
        let first = self.builder.address(symbol, 0);
        let thread = self.builder.inst(Op::ThreadIndex, ir::Type::I32, &[]);
        let offset = match self.types.space(ty) {
            Space::Local => {
                self.builder
                    .binary_with(Binary::Mul, thread, self.types.size(ty).into())
            }
            Space::Main => {
                let table = self
                    .builder
                    .address(self.output.module.intern("__tls_offset"), 0);
                let index = self.builder.binary_with(Binary::Shl, thread, 2);
                let entry = self.builder.binary(Binary::Add, table, index);
                self.builder.load(ir::Type::I32, Access::WORD, entry)
            }
        };
        self.builder.binary(Binary::Add, first, offset)
    }

    /// The place that an expression is, or where the value of an aggregate lies.
    pub fn place(&mut self, expr: Expr) -> Place {
        let (kind, ty) = (self.unit.kind(expr), self.unit.ty(expr));
        if !self.descend(expr) {
            let address = self.nothing();
            return self.place_at(address, ty);
        }
        let place = match kind {
            ExprKind::Object(object) => Place {
                path: VARIABLE,
                ..self.object_place(object)
            },
            ExprKind::Literal(object) => self.initialize(object),
            ExprKind::Deref(pointer) => Place {
                ty,
                ..self.pointee(pointer)
            },
            ExprKind::Load(inner) if !self.unit.ty(inner).has(ATOMIC) => self.place(inner),
            ExprKind::Member(record, field) => {
                let (whole, field) = (self.place(record), self.types.fields[field]);
                let is_union = self.types.is_union(whole.ty);
                Place {
                    punned: whole.punned || is_union || self.types.may_alias(whole.ty),
                    path: field
                        .bits
                        .map_or(member_path(field.offset), |_| AliasClass::ANY),
                    ..self.part(whole, field.offset, ty, field.bits)
                }
            }
            _ => {
                let address = self.value(expr);
                self.place_at(address, ty)
            }
        };
        self.depth -= 1;
        place
    }

    /// What a pointer points to. An element of an array inherits what is known of the array.
    pub fn pointee(&mut self, pointer: Expr) -> Place {
        let target = self
            .types
            .pointee(self.unit.ty(pointer))
            .unwrap_or(Type::VOID);
        match self.unit.kind(pointer) {
            ExprKind::Address(inner) => Place {
                ty: target,
                private: false,
                path: self.element_path(inner, target),
                ..self.place(inner)
            },
            ExprKind::Binary(Operator::Integer(op), base, offset)
                if matches!(self.unit.kind(base), ExprKind::Address(_)) =>
            {
                let (whole, offset) = (self.pointee(base), self.value(offset));
                let align = align_at(
                    whole.align,
                    self.builder
                        .function
                        .bits_of(offset)
                        .map_or(self.types.size(target).max(1), |bits| bits as u32),
                );
                let align = if self.types.variable_size(target).is_some() {
                    self.types.align(target)
                } else {
                    align
                };
                Place {
                    address: self.builder.binary(op, whole.address, offset),
                    align,
                    ..whole
                }
            }
            _ => {
                let address = self.value(pointer);
                let place = self.place_at(address, target);
                let is_suspect = self
                    .unit
                    .misaligned
                    .contains(&self.types.alignment_kind(target));
                Place {
                    align: if is_suspect { 1 } else { place.align },
                    ..place
                }
            }
        }
    }

    /// A variable that is an array of characters often holds objects of other types.
    fn element_path(&self, array: Expr, element: Type) -> AliasClass {
        let is_buffer =
            self.types.size(element) == 1 && !matches!(self.unit.kind(array), ExprKind::Member(..));
        match self.types.shape(self.unit.ty(array)) {
            Shape::Array(declared, _)
                if declared.unqualified() == element.unqualified() && !is_buffer =>
            {
                ELEMENT
            }
            _ => AliasClass::ANY,
        }
    }
}
