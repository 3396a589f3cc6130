//! Which memory an instruction reads and writes, and whether two such extents can meet.
//!
//! Extents are told apart by their memory, their offsets from one base, their objects, `restrict`,
//! their accesses' classes, and what called functions are known to touch. A volatile access, a
//! memory-clobbering `asm` and an unknown call all count as reading and writing everything that
//! another thread or a device could see.

use connex_ir::{Access, AliasClass, Binary, Cfg, Function, Op, Symbol, Type, Value};

use super::origin::Origins;
use super::{Footprint, Object, Origin};
use crate::Context;

/// An address this close to the start of an object does not wrap round, even if it lies outside it.
pub(crate) const NEAR_OFFSETS: std::ops::Range<i64> = 0..1 << 24;

/// What an address is a constant distance from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Base {
    Zero,
    Symbol(Symbol),
    Value(Value),
}

/// A run of bytes, or a line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    pub origin: Origin,
    base: Base,
    pub offset: i32,
    /// 4 for a line; [`Place::UNBOUNDED`] if it could be anywhere in its object.
    pub size: u32,
    pub class: AliasClass,
    path: AliasClass,
    pub local: bool,
}

impl Place {
    pub const UNBOUNDED: u32 = u32::MAX;

    /// How far `other` starts after this place does, if that is a constant.
    pub fn distance_to(&self, other: &Place) -> Option<i64> {
        let bounded = self.size != Place::UNBOUNDED && other.size != Place::UNBOUNDED;
        let comparable = bounded && self.base == other.base && self.local == other.local;
        comparable.then(|| other.offset.wrapping_sub(self.offset).into())
    }

    pub fn is_same(&self, other: &Place) -> bool {
        self.size == other.size && self.covers(other)
    }

    /// Whether it has all the bytes of `other`, and overlaps whatever that does.
    pub fn covers(&self, other: &Place) -> bool {
        let inside = |start: i64| start >= 0 && start + i64::from(other.size) <= self.size.into();
        let includes = |ours: AliasClass, theirs| ours == theirs || ours == AliasClass::ANY;
        self.distance_to(other).is_some_and(inside)
            && includes(self.class, other.class)
            && includes(self.path, other.path)
    }

    /// The value that its address is computed from, unless that is a constant or a symbol.
    pub fn base(&self) -> Option<Value> {
        if let Base::Value(value) = self.base {
            Some(value)
        } else {
            None
        }
    }

    /// Wherever the same instruction could reach in another iteration of a loop.
    pub fn anywhere(self) -> Place {
        Place {
            size: Place::UNBOUNDED,
            ..self
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Extent {
    Nothing,
    Place(Place),
    /// Memory that other functions can reach.
    Shared(Footprint),
}

pub struct Aliases<'a> {
    context: &'a Context<'a>,
    origins: Origins,
    /// Whether a symbol that was private to its direct accesses has come to escape here.
    leaks: bool,
}

impl<'a> Aliases<'a> {
    pub fn new(function: &Function, cfg: &Cfg, context: &'a Context) -> Aliases<'a> {
        let origins = Origins::new(function, cfg, context);
        let mut symbols = origins
            .escaped
            .iter()
            .filter_map(|&object| Origin::Object(object).symbol());
        let leaks = symbols.any(|symbol| !context.is_exposed(symbol));
        Aliases {
            context,
            origins,
            leaks,
        }
    }

    pub fn origin(&self, function: &Function, address: Value) -> Origin {
        self.origins.of(function, self.context, address)
    }

    /// Takes note of an instruction that is new, or has new operands.
    pub(crate) fn define(&mut self, function: &Function, inst: Value) {
        self.origins.define(function, self.context, inst);
    }

    /// Takes note of a new parameter for values that were loaded.
    pub(crate) fn define_loaded(&mut self, param: Value) {
        self.origins.set(param, Origin::Unknown);
    }

    /// Whether pointers of unknown origin, and other functions, may reach an object.
    pub fn escapes(&self, object: Object) -> bool {
        matches!(object, Object::Symbol(symbol) if self.context.is_exposed(symbol))
            || self.origins.escaped.contains(&object)
    }

    pub(crate) fn escaped(&self) -> impl Iterator<Item = Object> {
        self.origins.escaped.iter().copied()
    }

    /// Whether a place lies in a slot that only this function's own instructions reach.
    pub fn is_private(&self, place: &Place) -> bool {
        matches!(place.origin, Origin::Object(object @ Object::Slot(_)) if !self.escapes(object))
    }

    pub fn place(&self, function: &Function, address: Value, access: Access) -> Place {
        let size = match function[address].ty {
            Type::Vector => Place::UNBOUNDED,
            _ => access.size(),
        };
        let (base, offset) = split_offset(function, address);
        let (base, more) = match function[base].op {
            Op::Const(bits) => (Base::Zero, bits as i32),
            Op::Address(symbol, more) => (Base::Symbol(symbol), more),
            _ => (Base::Value(base), 0),
        };
        let (origin, offset) = (self.origin(function, address), offset.wrapping_add(more));
        Place {
            origin,
            base,
            offset,
            size,
            class: access.class,
            path: access.path,
            local: access.is_line(),
        }
    }

    /// The bytes that a block move touches through operand number `index`.
    fn moved(&self, function: &Function, inst: Value, index: usize) -> Extent {
        let args = &function[inst].args;
        let size = function.bits_of(args[2]).filter(|&size| size < 1 << 30);
        let size = size.map_or(Place::UNBOUNDED, |size| size as u32);
        Extent::Place(Place {
            size,
            ..self.place(function, args[index], Access::WORD)
        })
    }

    pub fn reads(&self, function: &Function, inst: Value) -> Extent {
        match function[inst].op {
            Op::Load(access) if !access.volatile => {
                Extent::Place(self.place(function, function[inst].args[0], access))
            }
            Op::CopyBytes { .. } => self.moved(function, inst, 1),
            Op::Call(_) => Extent::from(self.context.summary(function, inst).reads),
            _ => self.barrier(function, inst),
        }
    }

    pub fn writes(&self, function: &Function, inst: Value) -> Extent {
        match function[inst].op {
            Op::Store(access) if !access.volatile => {
                Extent::Place(self.place(function, function[inst].args[0], access))
            }
            Op::CopyBytes { .. } | Op::FillBytes { .. } => self.moved(function, inst, 0),
            Op::Call(_) => Extent::from(self.context.summary(function, inst).writes),
            _ => self.barrier(function, inst),
        }
    }

    fn barrier(&self, function: &Function, inst: Value) -> Extent {
        match function[inst].op {
            Op::Load(access) | Op::Store(access) if access.volatile => {
                let place = self.place(function, function[inst].args[0], access);
                match place.origin {
                    Origin::Object(object @ (Object::Slot(_) | Object::Restrict(_)))
                        if !self.escapes(object) =>
                    {
                        Extent::Place(place)
                    }
                    _ => Extent::Shared(Footprint::ALL),
                }
            }
            Op::Asm(asm) if self.context.module.asms[asm].clobbers_memory => {
                Extent::Shared(Footprint::ALL)
            }
            Op::StackAllocate | Op::StackRestore => Extent::Shared(Footprint::ALL),
            _ => Extent::Nothing,
        }
    }

    /// Whether two extents can share a byte, when a value that both are based on is the same in both.
    #[inline]
    pub fn may_overlap(&self, one: &Extent, other: &Extent) -> bool {
        match (one, other) {
            (Extent::Nothing, _) | (_, Extent::Nothing) => false,
            (Extent::Place(one), Extent::Place(other)) => self.places_overlap(one, other),
            (Extent::Place(place), Extent::Shared(shared))
            | (Extent::Shared(shared), Extent::Place(place)) => self.reaches(shared, place),
            (Extent::Shared(_), Extent::Shared(_)) => true,
        }
    }

    /// Whether a write can land on a place whatever their types. Allocated memory takes the type of
    /// each store, so types tell a load from a store, but not one store from another.
    pub(crate) fn may_overwrite(&self, written: &Extent, place: &Place) -> bool {
        let is_declared = matches!(
            place.origin,
            Origin::Object(Object::Slot(_) | Object::Symbol(_))
        );
        let untyped = Place {
            class: AliasClass::ANY,
            path: AliasClass::ANY,
            ..*place
        };
        self.may_overlap(
            written,
            &Extent::Place(if is_declared { *place } else { untyped }),
        )
    }

    #[inline]
    fn places_overlap(&self, one: &Place, other: &Place) -> bool {
        if one.local != other.local {
            return false;
        }
        if let Some(distance) = one.distance_to(other) {
            return -i64::from(other.size) < distance && distance < one.size.into();
        }
        (one.base == other.base
            || one.class.may_overlap(other.class) && one.path.may_overlap(other.path))
            && self.origins_overlap(one.origin, other.origin)
    }

    /// Whether addresses of these origins can lie in one object.
    pub fn origins_overlap(&self, one: Origin, other: Origin) -> bool {
        match (one, other) {
            (Origin::Any, _) | (_, Origin::Any) => true,
            (Origin::Object(one), Origin::Object(other)) => one == other,
            (Origin::Object(object), _) | (_, Origin::Object(object)) => self.escapes(object),
            _ => true,
        }
    }

    fn reaches(&self, shared: &Footprint, place: &Place) -> bool {
        match place.origin {
            Origin::Object(object @ Object::Symbol(symbol)) => {
                shared.names(symbol) || (shared.reaches_by_pointer(place) && self.escapes(object))
            }
            Origin::Object(object @ Object::Slot(_)) => {
                shared.reaches_by_pointer(place) && self.escapes(object)
            }
            Origin::Object(object) => self.escapes(object),
            Origin::Any => true,
            Origin::Number | Origin::Unknown => self.leaks || shared.reaches_exposed(place),
        }
    }

    /// Whether nothing ever writes to a place.
    pub fn is_constant(&self, place: &Place) -> bool {
        place
            .origin
            .symbol()
            .is_some_and(|symbol| self.context.constant_data(symbol).is_some())
    }

    /// Whether a place can be read without a fault, wherever the program is.
    pub fn is_readable(&self, function: &Function, place: &Place) -> bool {
        let object = match place.base {
            Base::Symbol(symbol) => self
                .context
                .data(symbol)
                .map(|data| (data.size, data.align)),
            Base::Value(value) => match function[value].op {
                Op::Slot(slot) => Some((function.slots[slot].size, function.slots[slot].align)),
                _ => None,
            },
            Base::Zero => None,
        };
        object.is_some_and(|(size, align)| {
            let aligned = (align | place.offset as u32).is_multiple_of(place.size.clamp(1, 4));
            aligned
                && place.offset >= 0
                && u64::from(place.size) + place.offset as u64 <= size.into()
        })
    }
}

impl From<Footprint> for Extent {
    fn from(footprint: Footprint) -> Extent {
        if footprint == Footprint::default() {
            Extent::Nothing
        } else {
            Extent::Shared(footprint)
        }
    }
}

/// A value as another one plus a constant.
pub(crate) fn split_offset(function: &Function, mut value: Value) -> (Value, i32) {
    let mut offset = 0i32;
    while function[value].op == Op::Binary(Binary::Add)
        && let Some(more) = function.signed_of(function[value].args[1])
    {
        (value, offset) = (function[value].args[0], offset.wrapping_add(more as i32));
    }
    (value, offset)
}
