//! C types. A [`Type`] is an index into [`Types`] with its qualifiers in the low bits.
//!
//! A typedef is an entry of its own, so that messages and debuggers can show its name. Queries see
//! through it. Two types are compared with [`Types::compatible`], never by their indices.

mod compatible;
mod print;
mod record;

pub use record::{Bits, Field, FieldData, Packing, Record, RecordData};

use crate::ast::Object;
use crate::name::Name;
use connex_ir::{self as ir, Space, Table, entity};
use rustc_hash::{FxHashMap, FxHashSet};
use std::cell::RefCell;

entity!(Signature, "signature");
entity!(Enumeration, "enumeration");

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Type(u32);

/// A set of [`CONST`], [`VOLATILE`], [`RESTRICT`] and [`ATOMIC`].
pub type Qualifiers = u8;
pub const CONST: Qualifiers = 1;
pub const VOLATILE: Qualifiers = 2;
pub const RESTRICT: Qualifiers = 4;
pub const ATOMIC: Qualifiers = 8;

macro_rules! basic_types {
    ($($constant:ident $spelling:literal $shape:expr;)*) => {
        #[allow(clippy::upper_case_acronyms, non_camel_case_types)]
        enum Basic { $($constant,)* }

        impl Type { $(pub const $constant: Type = Type::at(Basic::$constant as usize);)* }

        const BASIC: &[(&str, Shape)] = &[$(($spelling, $shape),)*];
    };
}

// Integers stand in order of rank, each signed type directly before its unsigned one.
basic_types! {
    ERROR "<error>" Shape::Error;
    VOID "void" Shape::Void;
    BOOL "_Bool" Shape::Integer { bytes: 1, signed: false };
    CHAR "char" Shape::Integer { bytes: 1, signed: true };
    SIGNED_CHAR "signed char" Shape::Integer { bytes: 1, signed: true };
    UNSIGNED_CHAR "unsigned char" Shape::Integer { bytes: 1, signed: false };
    SHORT "short" Shape::Integer { bytes: 2, signed: true };
    UNSIGNED_SHORT "unsigned short" Shape::Integer { bytes: 2, signed: false };
    INT "int" Shape::Integer { bytes: 4, signed: true };
    UNSIGNED "unsigned int" Shape::Integer { bytes: 4, signed: false };
    LONG "long" Shape::Integer { bytes: 4, signed: true };
    UNSIGNED_LONG "unsigned long" Shape::Integer { bytes: 4, signed: false };
    LONG_LONG "long long" Shape::Integer { bytes: 8, signed: true };
    UNSIGNED_LONG_LONG "unsigned long long" Shape::Integer { bytes: 8, signed: false };
    FLOAT "float" Shape::Float { bytes: 4 };
    DOUBLE "double" Shape::Float { bytes: 8 };
    LONG_DOUBLE "long double" Shape::Float { bytes: 8 };
    VECTOR "vector" Shape::Vector { signed: true };
    UNSIGNED_VECTOR "uvector" Shape::Vector { signed: false };
    VOID_POINTER "void *" Shape::Pointer(Type::VOID);
}

impl Type {
    const fn at(index: usize) -> Type {
        Type((index as u32) << 4)
    }

    fn index(self) -> usize {
        self.0 as usize >> 4
    }

    /// Those of an array are on its element: see [`Types::qualifiers`].
    pub fn qualifiers(self) -> Qualifiers {
        self.0 as u8 & 15
    }

    pub fn has(self, qualifiers: Qualifiers) -> bool {
        self.qualifiers() & qualifiers != 0
    }

    pub fn with(self, qualifiers: Qualifiers) -> Type {
        Type(self.0 | u32::from(qualifiers))
    }

    pub fn unqualified(self) -> Type {
        Type(self.0 & !15)
    }

    /// The unsigned twin of a basic integer or vector type that is signed.
    pub fn unsigned(self) -> Type {
        Type::at(self.index() + 1)
    }

    /// The basic integer type of this size.
    pub fn integer(bytes: u32, signed: bool) -> Type {
        let ty = match bytes {
            1 => Type::SIGNED_CHAR,
            2 => Type::SHORT,
            4 => Type::INT,
            _ => Type::LONG_LONG,
        };
        if signed { ty } else { ty.unsigned() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// Of something already reported. It suits every use, so that one mistake gives one message.
    Error,
    Void,
    Integer {
        bytes: u8,
        signed: bool,
    },
    Float {
        bytes: u8,
    },
    Vector {
        signed: bool,
    },
    Pointer(Type),
    Array(Type, Length),
    Function(Signature),
    Record(Record),
    /// Only [`Types::spelled`] gives this.
    Enumeration(Enumeration),
    /// Only [`Types::spelled`] gives this. The name is empty if only attributes made the alias.
    Alias(Name, Type),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Length {
    Fixed(u32),
    Unknown,
    /// The hidden variable holds the size of the whole array.
    Variable(Object),
}

#[derive(Clone)]
pub struct SignatureData {
    pub result: Type,
    pub parameters: Vec<Type>,
    pub variadic: bool,
    pub prototyped: bool,
}

pub struct EnumerationData {
    pub tag: Name,
    pub values: Vec<(Name, i64)>,
}

#[derive(Clone, Copy)]
struct Entry {
    spelled: Shape,
    /// The entry itself, or what an alias finally stands for.
    origin: Type,
    /// Answers to the commonest queries, kept ready. A record has its size elsewhere.
    plain: Type,
    shape: Shape,
    size: u32,
    representation: ir::Type,
    /// From an attribute on a typedef.
    align: Option<u32>,
    may_alias: bool,
}

pub struct Types {
    entries: Vec<Entry>,
    pointers: FxHashMap<Type, Type>,
    /// Pairs found compatible, so that types built of typedefs are not compared over and over.
    agreeing: RefCell<FxHashSet<(Signature, Signature)>>,
    pub signatures: Table<Signature, SignatureData>,
    pub enumerations: Table<Enumeration, EnumerationData>,
    pub records: Table<Record, RecordData>,
    pub fields: Table<Field, FieldData>,
}

impl Types {
    pub fn new(char_is_signed: bool) -> Types {
        let mut types = Types {
            entries: Vec::new(),
            pointers: [(Type::VOID, Type::VOID_POINTER)].into_iter().collect(),
            agreeing: RefCell::default(),
            signatures: Table::default(),
            enumerations: Table::default(),
            records: Table::default(),
            fields: Table::default(),
        };
        for (index, &(_, shape)) in BASIC.iter().enumerate() {
            let is_char = index == Type::CHAR.index();
            types.add(if is_char {
                Shape::Integer {
                    bytes: 1,
                    signed: char_is_signed,
                }
            } else {
                shape
            });
        }
        types
    }

    pub fn add(&mut self, shape: Shape) -> Type {
        let origin = Type::at(self.entries.len());
        let (size, representation) = match shape {
            Shape::Void => (0, ir::Type::Void),
            Shape::Integer { bytes: 8, .. } => (8, ir::Type::I64),
            Shape::Integer { bytes, .. } => (bytes.into(), ir::Type::I32),
            Shape::Float { bytes: 4 } => (4, ir::Type::F32),
            Shape::Float { .. } => (8, ir::Type::F64),
            Shape::Vector { .. } => (4, ir::Type::Vector),
            Shape::Pointer(_) => (4, ir::Type::I32),
            Shape::Array(element, Length::Fixed(length)) => {
                (self.size(element).saturating_mul(length), ir::Type::I32)
            }
            _ => (0, ir::Type::I32),
        };
        self.entries.push(Entry {
            spelled: shape,
            origin,
            plain: origin,
            shape,
            size,
            representation,
            align: None,
            may_alias: false,
        });
        origin
    }

    pub fn add_enumeration(&mut self, tag: Name) -> Type {
        let enumeration = self.enumerations.push(EnumerationData {
            tag,
            values: Vec::new(),
        });
        let ty = self.add(Shape::Enumeration(enumeration));
        self.base_enumeration(ty, Type::UNSIGNED);
        ty
    }

    /// Sets the integer type of an enumeration, and of the typedefs that it has already.
    pub fn base_enumeration(&mut self, enumeration: Type, underlying: Type) {
        let Entry {
            plain,
            shape,
            size,
            representation,
            ..
        } = self.entries[underlying.index()];
        for entry in self.entries[enumeration.index()..]
            .iter_mut()
            .filter(|entry| entry.origin == enumeration)
        {
            *entry = Entry {
                plain,
                shape,
                size,
                representation,
                ..*entry
            };
        }
    }

    pub fn alias(&mut self, name: Name, target: Type, align: Option<u32>, may_alias: bool) -> Type {
        let old = self.entries[target.index()];
        let (align, may_alias) = (align.or(old.align), may_alias || old.may_alias);
        self.entries.push(Entry {
            spelled: Shape::Alias(name, target),
            align,
            may_alias,
            ..old
        });
        Type::at(self.entries.len() - 1).with(target.qualifiers())
    }

    pub fn pointer_to(&mut self, target: Type) -> Type {
        self.pointers.get(&target).copied().unwrap_or_else(|| {
            let pointer = self.add(Shape::Pointer(target));
            self.pointers.insert(target, pointer);
            pointer
        })
    }

    pub fn array(&mut self, element: Type, length: usize) -> Type {
        self.add(Shape::Array(element, Length::Fixed(length as u32)))
    }

    pub fn function(&mut self, signature: SignatureData) -> Type {
        let signature = self.signatures.push(signature);
        self.add(Shape::Function(signature))
    }

    /// Adds qualifiers to a type, or to the element of an array.
    pub fn qualify(&mut self, ty: Type, qualifiers: Qualifiers) -> Type {
        match self.shape(ty) {
            Shape::Array(element, length) if qualifiers != 0 => {
                let element = self.qualify(element, qualifiers);
                self.add(Shape::Array(element, length))
            }
            Shape::Function(_) | Shape::Error => ty,
            _ => ty.with(qualifiers),
        }
    }

    /// Takes the qualifiers from a type, or from the element of an array.
    pub fn unqualify(&mut self, ty: Type) -> Type {
        match self.shape(ty) {
            Shape::Array(element, length) if self.qualifiers(element) != 0 => {
                let element = self.unqualify(element);
                self.add(Shape::Array(element, length))
            }
            _ => ty.unqualified(),
        }
    }

    pub fn qualifiers(&self, ty: Type) -> Qualifiers {
        self.innermost(ty).qualifiers()
    }

    /// The shape as the source spelled it.
    pub fn spelled(&self, ty: Type) -> Shape {
        self.entries[ty.index()].spelled
    }

    /// Without qualifiers and typedefs.
    pub fn origin(&self, ty: Type) -> Type {
        self.entries[ty.index()].origin
    }

    /// Without qualifiers and typedefs, and an enumeration as its integer type.
    #[inline]
    pub fn plain(&self, ty: Type) -> Type {
        self.entries[ty.index()].plain
    }

    #[inline]
    pub fn shape(&self, ty: Type) -> Shape {
        self.entries[ty.index()].shape
    }

    pub fn is_error(&self, ty: Type) -> bool {
        self.origin(ty) == Type::ERROR
    }

    pub fn is_void(&self, ty: Type) -> bool {
        self.origin(ty) == Type::VOID
    }

    pub fn is_integer(&self, ty: Type) -> bool {
        matches!(self.shape(ty), Shape::Integer { .. })
    }

    pub fn is_float(&self, ty: Type) -> bool {
        matches!(self.shape(ty), Shape::Float { .. })
    }

    pub fn is_arithmetic(&self, ty: Type) -> bool {
        matches!(self.shape(ty), Shape::Integer { .. } | Shape::Float { .. })
    }

    pub fn is_scalar(&self, ty: Type) -> bool {
        matches!(
            self.shape(ty),
            Shape::Integer { .. } | Shape::Float { .. } | Shape::Pointer(_)
        )
    }

    pub fn is_vector(&self, ty: Type) -> bool {
        matches!(self.shape(ty), Shape::Vector { .. })
    }

    pub fn is_array(&self, ty: Type) -> bool {
        matches!(self.shape(ty), Shape::Array(..))
    }

    pub fn is_aggregate(&self, ty: Type) -> bool {
        matches!(self.shape(ty), Shape::Array(..) | Shape::Record(_))
    }

    pub fn is_union(&self, ty: Type) -> bool {
        self.record(ty).is_some_and(|record| record.union)
    }

    pub fn is_signed(&self, ty: Type) -> bool {
        matches!(
            self.shape(ty),
            Shape::Integer { signed: true, .. } | Shape::Vector { signed: true }
        )
    }

    pub fn may_alias(&self, ty: Type) -> bool {
        self.entries[ty.index()].may_alias || self.record(ty).is_some_and(|record| record.may_alias)
    }

    pub fn pointee(&self, ty: Type) -> Option<Type> {
        if let Shape::Pointer(target) = self.shape(ty) {
            Some(target)
        } else {
            None
        }
    }

    pub fn signature(&self, ty: Type) -> Option<&SignatureData> {
        if let Shape::Function(signature) = self.shape(ty) {
            Some(&self.signatures[signature])
        } else {
            None
        }
    }

    pub fn record(&self, ty: Type) -> Option<&RecordData> {
        if let Shape::Record(record) = self.shape(ty) {
            Some(&self.records[record])
        } else {
            None
        }
    }

    /// The type itself, or what is left of an array without all its dimensions.
    pub fn innermost(&self, mut ty: Type) -> Type {
        while let Shape::Array(element, _) = self.shape(ty) {
            ty = element;
        }
        ty
    }

    /// The memory that objects of this type lie in.
    pub fn space(&self, ty: Type) -> Space {
        if self.is_vector(self.innermost(ty)) {
            Space::Local
        } else {
            Space::Main
        }
    }

    /// The hidden variable that holds the size of a variable-length array.
    pub fn variable_size(&self, ty: Type) -> Option<Object> {
        if let Shape::Array(_, Length::Variable(size)) = self.shape(ty) {
            Some(size)
        } else {
            None
        }
    }

    pub fn is_variably_modified(&self, ty: Type) -> bool {
        match self.shape(ty) {
            Shape::Array(_, Length::Variable(_)) => true,
            Shape::Array(inner, _) | Shape::Pointer(inner) => self.is_variably_modified(inner),
            _ => false,
        }
    }

    pub fn is_complete(&self, ty: Type) -> bool {
        match self.shape(ty) {
            Shape::Void | Shape::Function(_) | Shape::Array(_, Length::Unknown) => false,
            Shape::Record(record) => self.records[record].complete,
            _ => true,
        }
    }

    /// In units of address: bytes, or 4 for a line. It is 0 where no fixed size is known.
    #[inline]
    pub fn size(&self, ty: Type) -> u32 {
        match &self.entries[ty.index()] {
            Entry {
                shape: Shape::Record(record),
                ..
            } => self.records[*record].size,
            entry => entry.size,
        }
    }

    pub fn align(&self, ty: Type) -> u32 {
        self.entries[ty.index()]
            .align
            .unwrap_or_else(|| match self.shape(ty) {
                Shape::Array(element, _) => self.align(element),
                Shape::Record(record) => match &self.records[record] {
                    RecordData {
                        size: size @ (2 | 4 | 8),
                        align,
                        ..
                    } if ty.has(ATOMIC) => *size.max(align),
                    record => record.align,
                },
                _ => self.size(ty).max(1),
            })
    }

    /// One type for all that a pointer is commonly cast between: a record, or the scalars of one size.
    pub fn alignment_kind(&self, ty: Type) -> Type {
        let ty = self.innermost(ty);
        if self.is_scalar(ty) {
            Type::integer(self.size(ty), false)
        } else {
            self.origin(ty)
        }
    }

    /// How the IR holds a value of this type. An aggregate is held as its address.
    #[inline]
    pub fn representation(&self, ty: Type) -> ir::Type {
        self.entries[ty.index()].representation
    }

    /// The number that a constant of an integer type stands for.
    pub fn number(&self, ty: Type, bits: u64) -> i128 {
        if self.is_signed(ty) {
            self.representation(ty).signed(bits).into()
        } else {
            bits.into()
        }
    }

    /// The integer promotions.
    pub fn promoted(&self, ty: Type) -> Type {
        match self.plain(ty) {
            plain if (Type::BOOL..Type::INT).contains(&plain) => Type::INT,
            _ => ty.unqualified(),
        }
    }

    /// The default argument promotions.
    pub fn promoted_argument(&self, ty: Type) -> Type {
        if self.plain(ty) == Type::FLOAT {
            Type::DOUBLE
        } else {
            self.promoted(ty)
        }
    }

    /// The usual arithmetic conversions of two promoted types. A vector outranks every scalar.
    pub fn common(&self, a: Type, b: Type) -> Type {
        let (plain_a, plain_b) = (self.plain(a), self.plain(b));
        match (plain_a.min(plain_b), plain_a.max(plain_b)) {
            (Type::UNSIGNED, Type::LONG) => Type::UNSIGNED_LONG,
            (_, higher) if a == b && higher == self.origin(a) => a,
            (_, higher) => higher,
        }
    }
}
