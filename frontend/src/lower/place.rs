//! Places: finding their addresses, and reading and writing them.
//!
//! The IR accesses only aligned memory, so a bit-field and a misaligned member go through the same
//! code, which moves them in the largest pieces that their alignment allows.

use super::function::Lowering;
use crate::ast::{Expr, ExprKind, Object, Storage};
use crate::operator::Operator;
use crate::types::{ATOMIC, Bits, Shape, Type, VOLATILE};
use connex_ir::debug::Variable;
use connex_ir::{self as ir, Access, AliasClass, Binary, Conversion, Op, SlotData, Space, Value};

/// A frame is aligned to this. An object that asks for more is placed by hand in a larger slot.
pub const STACK_ALIGN: u32 = 8;

/// A `volatile` aggregate that takes more accesses than this is copied as a block, between fences.
const MOST_VOLATILE_PIECES: u32 = 16;

/// The paths of a whole variable and of an array's element. That of a member follows from its offset,
/// so structures that begin alike may be used for each other.
const VARIABLE: AliasClass = AliasClass(1);
const ELEMENT: AliasClass = AliasClass(2);

fn member_path(offset: u32) -> AliasClass {
    AliasClass(3 + (offset % 251) as u8)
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

/// The offset and size of each aligned access that covers `bytes` bytes.
fn pieces(bytes: u32, align: u32) -> impl Iterator<Item = (u32, u32)> {
    let piece = move |offset: u32| {
        (offset < bytes).then(|| {
            (
                offset,
                align_at(align.min(4), offset).min(1 << (bytes - offset).ilog2()),
            )
        })
    };
    std::iter::successors(piece(0), move |&(offset, size)| piece(offset + size))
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
        let (size, variable) = if align > STACK_ALIGN {
            (size + align, None)
        } else {
            (size.max(1), variable)
        };
        self.builder.function.slots.push(SlotData {
            space,
            size,
            align: align.min(STACK_ALIGN),
            variable,
        })
    }

    fn slot_address(&mut self, slot: ir::Slot, align: u32) -> Value {
        let address = self
            .builder
            .function
            .floating(Op::Slot(slot), ir::Type::I32);
        if align > STACK_ALIGN {
            self.round_up(address, align)
        } else {
            address
        }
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
        let address = self.slot_address(slot, align);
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
        let (address, private) = (
            self.slot_address(slot, align),
            !data.usage.address_taken && !self.body.reads_inactive_cells,
        );
        Place {
            address,
            ty,
            align,
            bits: None,
            punned: false,
            path: AliasClass::ANY,
            private,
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
        let (first, thread) = (
            self.builder.address(symbol, 0),
            self.builder.inst(Op::ThreadIndex, ir::Type::I32, &[]),
        );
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

    fn access(&self, place: Place) -> Access {
        let is_typed = self.strict_aliasing && !place.punned && !self.types.may_alias(place.ty);
        let class = match self.types.shape(place.ty) {
            _ if !is_typed => 0,
            Shape::Integer { bytes, .. } => bytes.ilog2() as u8,
            Shape::Float { bytes } => 2 + bytes.ilog2() as u8,
            Shape::Pointer(_) => 6,
            _ => 0,
        };
        let bytes = if self.types.is_vector(place.ty) {
            0
        } else {
            self.types.size(place.ty) as u8
        };
        let signed = matches!(bytes, 1 | 2) && self.types.is_signed(place.ty);
        Access {
            bytes,
            signed,
            volatile: place.ty.has(VOLATILE),
            class: AliasClass(class),
            path: if is_typed && bytes > 0 {
                place.path
            } else {
                AliasClass::ANY
            },
        }
    }

    /// The bits of a place that no single access reaches.
    fn scattered_bits(&self, place: Place) -> Option<Bits> {
        let size = self.types.size(place.ty);
        place.bits.or((place.align < size.min(4)).then_some(Bits {
            bytes: size as u8,
            shift: 0,
            width: 8 * size as u8,
        }))
    }

    /// The value in a place, which for an aggregate is an aligned address.
    pub fn read(&mut self, place: Place) -> Value {
        let ty = self.types.representation(place.ty);
        match self.types.shape(place.ty) {
            Shape::Void | Shape::Function(_) => place.address,
            _ if place.ty.has(ATOMIC) => self.atomic_load(place),
            Shape::Record(_) | Shape::Array(..)
                if place.align >= self.types.align(place.ty) && !place.ty.has(VOLATILE) =>
            {
                place.address
            }
            Shape::Record(_) | Shape::Array(..) => {
                let aligned = self.temporary(place.ty);
                self.copy(aligned, place, self.types.size(place.ty));
                aligned.address
            }
            _ if let Some(bits) = self.scattered_bits(place) => {
                let value = self.load_bits(place, bits, self.types.is_signed(place.ty));
                self.resize_bits(value, ty, self.types.is_signed(place.ty))
            }
            _ => self.builder.load(ty, self.access(place), place.address),
        }
    }

    /// Stores with no regard to masks or atomicity, as an initialization does.
    pub fn write(&mut self, place: Place, value: Value) {
        if self.types.is_aggregate(place.ty) {
            let source = self.place_at(value, place.ty.unqualified());
            self.copy(place, source, self.types.size(place.ty));
        } else if let Some(bits) = self.scattered_bits(place) {
            self.store_bits(place, bits, value);
        } else {
            self.builder.store(
                Access {
                    signed: false,
                    ..self.access(place)
                },
                place.address,
                value,
            );
        }
    }

    /// Stores as an assignment does, and gives the value that the place then has.
    pub fn assign(&mut self, place: Place, value: Value) -> Value {
        if place.ty.has(ATOMIC) {
            self.atomic_store(place, value);
        } else if self.types.is_vector(place.ty)
            && let Some(mask) = self.assignment_mask(place)
        {
            self.builder.inst(
                Op::Store(self.access(place)),
                ir::Type::Void,
                &[place.address, value, mask],
            );
        } else {
            self.write(place, value);
        }
        match place.bits {
            Some(bits) => self.extract(value, 0, bits.width.into(), self.types.is_signed(place.ty)),
            None => value,
        }
    }

    pub fn copy(&mut self, to: Place, from: Place, bytes: u32) {
        let align = to.align.min(from.align).min(STACK_ALIGN);
        if !to.ty.has(VOLATILE) && !from.ty.has(VOLATILE) {
            self.copy_block(to, from, bytes, align);
        } else if bytes > MOST_VOLATILE_PIECES * align.min(4) {
            self.fence();
            self.copy_block(to, from, bytes, align);
            self.fence();
        } else {
            for (offset, bytes) in pieces(bytes, align) {
                let (access, address) = self.piece(from, offset, bytes);
                let value = self.builder.load(ir::Type::I32, access, address);
                let (access, address) = self.piece(to, offset, bytes);
                self.builder.store(access, address, value);
            }
        }
    }

    fn copy_block(&mut self, to: Place, from: Place, bytes: u32, align: u32) {
        if bytes > 0 {
            let operands = [to.address, from.address, self.builder.int(bytes.into())];
            self.builder.inst(
                Op::CopyBytes { align: align as u8 },
                ir::Type::Void,
                &operands,
            );
        }
    }

    /// The `width` bits of an integer from bit `low` up, extended.
    pub fn extract(&mut self, value: Value, low: i64, width: i64, signed: bool) -> Value {
        let unused = i64::from(self.builder.ty(value).bits()) - width;
        if signed {
            let top = self.builder.binary_with(Binary::Shl, value, unused - low);
            return self.builder.binary_with(Binary::Shr, top, unused);
        }
        let bottom = self.builder.binary_with(Binary::ShrUnsigned, value, low);
        if unused == low {
            bottom
        } else {
            self.builder
                .binary_with(Binary::And, bottom, (u64::MAX >> (64 - width)) as i64)
        }
    }

    /// An integer or a float as one of another size or kind, keeping its low bits.
    pub fn resize_bits(&mut self, value: Value, to: ir::Type, signed: bool) -> Value {
        let from = self.builder.ty(value);
        let conversion = match from.bits().cmp(&to.bits()) {
            _ if from == to => return value,
            std::cmp::Ordering::Equal => Conversion::Reinterpret,
            std::cmp::Ordering::Greater => Conversion::Low,
            std::cmp::Ordering::Less if signed => Conversion::SignExtend,
            std::cmp::Ordering::Less => Conversion::ZeroExtend,
        };
        self.builder.convert(conversion, to, value)
    }

    /// Shifts left by `count`, or right by its negative.
    fn move_bits(&mut self, value: Value, count: i64) -> Value {
        self.builder.binary_with(
            if count < 0 {
                Binary::ShrUnsigned
            } else {
                Binary::Shl
            },
            value,
            count.abs(),
        )
    }

    fn piece(&mut self, place: Place, offset: u32, bytes: u32) -> (Access, Value) {
        let access = Access {
            volatile: place.ty.has(VOLATILE),
            ..Access::plain(bytes as u8)
        };
        (
            access,
            self.builder
                .binary_with(Binary::Add, place.address, offset.into()),
        )
    }

    /// Gives an `I32`, or an `I64` if there are more than 32 bits.
    pub fn load_bits(&mut self, place: Place, bits: Bits, signed: bool) -> Value {
        let (shift, width) = (i64::from(bits.shift), i64::from(bits.width));
        let ty = if width > 32 {
            ir::Type::I64
        } else {
            ir::Type::I32
        };
        let mut whole = self.builder.constant(ty, 0);
        for (offset, bytes) in pieces(bits.bytes.into(), place.align) {
            let (position, (access, address)) = (
                8 * i64::from(offset) - shift,
                self.piece(place, offset, bytes),
            );
            if position >= width || position + 8 * i64::from(bytes) <= 0 {
                continue;
            }
            let piece = self.builder.load(ir::Type::I32, access, address);
            if bytes == u32::from(bits.bytes) && (signed || shift + width < 8 * i64::from(bytes)) {
                return self.extract(piece, shift, width, signed);
            }
            let piece = self.resize_bits(piece, ty, false);
            let placed = self.move_bits(piece, position);
            whole = self.builder.binary(Binary::Or, whole, placed);
        }
        if signed || shift + width < 8 * i64::from(bits.bytes) {
            self.extract(whole, 0, width, signed)
        } else {
            whole
        }
    }

    pub fn store_bits(&mut self, place: Place, bits: Bits, value: Value) {
        let ty = if self.builder.ty(value).bits() > 32 {
            ir::Type::I64
        } else {
            ir::Type::I32
        };
        let (value, field) = (
            self.resize_bits(value, ty, false),
            (u128::MAX >> (128 - bits.width)) << bits.shift,
        );
        for (offset, bytes) in pieces(bits.bytes.into(), place.align) {
            let all = u32::MAX >> (32 - 8 * bytes);
            let mask = (field >> (8 * offset)) as u32 & all;
            if mask == 0 {
                continue;
            }
            let (access, address) = self.piece(place, offset, bytes);
            let moved = self.move_bits(value, i64::from(bits.shift) - 8 * i64::from(offset));
            let mut piece = self.resize_bits(moved, ir::Type::I32, false);
            if mask != all {
                let old = self.builder.load(ir::Type::I32, access, address);
                let kept = self.builder.binary_with(Binary::And, old, (!mask).into());
                piece = self.builder.binary_with(Binary::And, piece, mask.into());
                piece = self.builder.binary(Binary::Or, kept, piece);
            }
            self.builder.store(access, address, piece);
        }
    }
}
