//! C types, as much of them as printing and indexing need.

use super::Program;
use std::rc::Rc;

/// Ends a walk through types that refer to each other.
const MAX_DEPTH: usize = 64;

#[derive(Clone, Debug)]
pub(crate) enum Type {
    Void,
    Integer {
        bytes: u32,
        signed: bool,
    },
    Float {
        bytes: u32,
    },
    Enumeration {
        bytes: u32,
        signed: bool,
        values: Rc<[(String, i64)]>,
    },
    Vector {
        signed: bool,
    },
    Pointer(Rc<Type>),
    Array(Rc<Type>, u32),
    Record {
        bytes: u32,
        members: Rc<[Member]>,
    },
    Function,
    /// The type at this offset in `.debug_info`.
    Reference(usize),
}

#[derive(Clone, Debug)]
pub(crate) struct Member {
    pub name: String,
    pub ty: Type,
    pub first_bit: u64,
    /// Of a bit-field.
    pub width: Option<u32>,
}

impl Type {
    pub const INT: Self = Self::Integer {
        bytes: 4,
        signed: true,
    };
    pub const SHORT: Self = Self::Integer {
        bytes: 2,
        signed: true,
    };
    pub const UNSIGNED: Self = Self::Integer {
        bytes: 4,
        signed: false,
    };
    pub const LONG_LONG: Self = Self::Integer {
        bytes: 8,
        signed: true,
    };

    pub fn pointer(self) -> Self {
        Self::Pointer(self.into())
    }
}

impl Program {
    /// The type itself, behind typedefs and qualifiers. It is never a reference.
    pub(crate) fn resolve(&self, ty: &Type) -> Type {
        let target = |ty: &&Type| match ty {
            Type::Reference(offset) => self.types.get(offset),
            _ => None,
        };
        match std::iter::successors(Some(ty), target)
            .take(MAX_DEPTH)
            .last()
        {
            Some(Type::Reference(_)) | None => Type::Void,
            Some(ty) => ty.clone(),
        }
    }

    /// What an array is made of, behind all its dimensions, and how many of them it has.
    pub(crate) fn element(&self, ty: &Type) -> (Type, u32) {
        let (mut ty, mut count) = (self.resolve(ty), 1u32);
        for _ in 0..MAX_DEPTH {
            let Type::Array(element, length) = &ty else {
                return (ty, count);
            };
            (ty, count) = (self.resolve(element), count.saturating_mul(*length));
        }
        (Type::Void, 0)
    }

    /// In bytes of address, of which a line of local memory has four.
    pub(crate) fn size(&self, ty: &Type) -> u32 {
        let (element, count) = self.element(ty);
        count.saturating_mul(match element {
            Type::Integer { bytes, .. }
            | Type::Float { bytes }
            | Type::Enumeration { bytes, .. }
            | Type::Record { bytes, .. } => bytes,
            Type::Vector { .. } | Type::Pointer(_) => 4,
            _ => 1,
        })
    }

    /// Whether objects of the type live in local memory.
    pub(crate) fn is_local(&self, ty: &Type) -> bool {
        matches!(self.element(ty).0, Type::Vector { .. })
    }
}
