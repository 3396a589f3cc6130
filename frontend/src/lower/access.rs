//! Reading, writing and copying places.
//!
//! The IR accesses only aligned memory, so a bit-field and a misaligned member go through the same
//! code, which moves them in the largest pieces that their alignment allows.

use super::function::Lowering;
use super::place::{Place, STACK_ALIGN, align_at};
use crate::types::{ATOMIC, Bits, Shape, VOLATILE};
use connex_ir::{self as ir, Access, AliasClass, Binary, Conversion, Op, Value};

/// A `volatile` aggregate that takes more accesses than this is copied as a block, between fences.
const MOST_VOLATILE_PIECES: u32 = 16;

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
    fn access(&self, place: Place) -> Access {
        let is_typed = self.strict_aliasing && !place.punned && !self.types.may_alias(place.ty);
        // Each size of integer and of float has a class, and so have pointers. Bytes have 0, which overlaps all.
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
            let position = 8 * i64::from(offset) - shift;
            let (access, address) = self.piece(place, offset, bytes);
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
        let value = self.resize_bits(value, ty, false);
        let field = (u128::MAX >> (128 - bits.width)) << bits.shift;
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
