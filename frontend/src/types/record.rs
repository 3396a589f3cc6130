//! Structures and unions: their members, and their layout under the System V rules.

use super::{Shape, Type, Types};
use crate::name::Name;
use connex_ir::{Entity, entity};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::ops::Range;

entity!(Record, "record");
entity!(Field, "field");

#[derive(Default)]
pub struct RecordData {
    pub tag: Name,
    pub union: bool,
    pub complete: bool,
    pub may_alias: bool,
    pub has_const_member: bool,
    pub size: u32,
    pub align: u32,
    /// Indices of [`Field`]s. Unnamed bit-fields are left out.
    pub fields: Range<u32>,
    /// For each name, the member that has it or the anonymous member that leads to it.
    pub by_name: FxHashMap<Name, Field>,
}

impl RecordData {
    pub fn fields(&self) -> impl Iterator<Item = Field> + use<> {
        self.fields.clone().map(Field)
    }
}

#[derive(Clone, Copy)]
pub struct FieldData {
    pub name: Name,
    pub ty: Type,
    pub offset: u32,
    pub bits: Option<Bits>,
    pub packing: Packing,
}

/// A bit-field within the `bytes` bytes that are read and written to reach it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bits {
    pub bytes: u8,
    pub shift: u8,
    pub width: u8,
}

/// What attributes and pragmas ask of the alignment of a member, or of a whole record.
#[derive(Clone, Copy, Default)]
pub struct Packing {
    pub packed: bool,
    pub at_least: Option<u32>,
    /// `#pragma pack`.
    pub at_most: Option<u32>,
}

impl Packing {
    pub fn apply(self, natural: u32) -> u32 {
        let align = if self.packed { 1 } else { natural };
        align
            .max(self.at_least.unwrap_or(1))
            .min(self.at_most.unwrap_or(u32::MAX))
    }
}

impl Types {
    pub fn add_record(&mut self, tag: Name, union: bool) -> Type {
        let record = self.records.push(RecordData {
            tag,
            union,
            align: 1,
            ..RecordData::default()
        });
        self.add(Shape::Record(record))
    }

    /// Places `members`, of which a bit-field gives only its width, and returns the record's size.
    pub fn lay_out(&mut self, record: Record, mut members: Vec<FieldData>, whole: Packing) -> u64 {
        let union = self.records[record].union;
        let (mut next_bit, mut end_bit, mut align) = (0u64, 0, whole.at_least.unwrap_or(1));
        for member in &mut members {
            member.packing.packed |= whole.packed;
            member.packing.at_most = whole.at_most;
            let first_bit = self.first_bit(member, if union { 0 } else { next_bit });
            member.offset = (first_bit / 8) as u32;
            if let Some(bits) = &mut member.bits {
                bits.shift = first_bit as u8 % 8;
                bits.bytes = (bits.shift + bits.width).div_ceil(8);
            }
            next_bit = first_bit
                + member
                    .bits
                    .map_or(8 * u64::from(self.size(member.ty)), |bits| {
                        bits.width.into()
                    });
            end_bit = end_bit.max(next_bit);
            if !member.is_padding() {
                align = align.max(member.packing.apply(self.align(member.ty)));
            }
        }
        let size = end_bit.div_ceil(8).next_multiple_of(align.into());
        if size <= crate::limits::OBJECT_BYTES {
            self.widen_bit_field_accesses(&mut members, union, size as u32, align);
        }
        let first = self.fields.len() as u32;
        for member in members.into_iter().filter(|member| !member.is_padding()) {
            self.add_field(record, member);
        }
        let (fields, data) = (first..self.fields.len() as u32, &mut self.records[record]);
        (data.fields, data.size, data.align, data.complete) = (fields, size as u32, align, true);
        size
    }

    fn first_bit(&self, member: &FieldData, next_bit: u64) -> u64 {
        let (natural, packing) = (self.align(member.ty), member.packing);
        let aligned = |bytes: u32| next_bit.next_multiple_of(8 * u64::from(bytes));
        let Some(Bits { width, .. }) = member.bits else {
            return aligned(packing.apply(natural));
        };
        let straddles = next_bit % (8 * u64::from(natural)) + u64::from(width)
            > 8 * u64::from(self.size(member.ty));
        match packing.at_least {
            _ if width == 0 => aligned(natural),
            _ if straddles && !packing.packed && packing.at_most.is_none() => {
                aligned(packing.apply(natural))
            }
            Some(at_least) => aligned(at_least),
            None => next_bit,
        }
    }

    /// Lets one aligned access serve each bit-field, where that touches no ordinary member.
    fn widen_bit_field_accesses(
        &self,
        members: &mut [FieldData],
        union: bool,
        size: u32,
        align: u32,
    ) {
        let mut start = 0;
        let mut rest = members;
        while !rest.is_empty() {
            let (run, after) = rest.split_at_mut(
                rest.iter()
                    .take_while(|member| member.bits.is_some())
                    .count(),
            );
            let end = after
                .first()
                .filter(|_| !union)
                .map_or(size, |member| member.offset);
            for member in run {
                let Some(bits) = &mut member.bits else {
                    continue;
                };
                let needed = member.offset + u32::from(bits.bytes);
                let fits = |&unit: &u32| {
                    let first = member.offset / unit * unit;
                    unit <= align && first >= start && (needed..=end).contains(&(first + unit))
                };
                if let Some(unit) = [4, 2].into_iter().find(fits) {
                    (bits.bytes, bits.shift) =
                        (unit as u8, bits.shift + 8 * (member.offset % unit) as u8);
                    member.offset -= member.offset % unit;
                }
            }
            let Some((ordinary, after)) = after.split_first_mut() else {
                break;
            };
            start = if union {
                0
            } else {
                ordinary.offset + self.size(ordinary.ty)
            };
            rest = after;
        }
    }

    fn add_field(&mut self, record: Record, member: FieldData) {
        let field = self.fields.push(member);
        let inner = self.innermost(member.ty);
        let is_const = inner.has(super::CONST)
            || self
                .record(inner)
                .is_some_and(|inner| inner.has_const_member);
        let names = self.names_brought_by(&member);
        let data = &mut self.records[record];
        data.has_const_member |= is_const;
        data.by_name
            .extend(names.into_iter().map(|name| (name, field)));
    }

    /// A member's name, or all the names within an anonymous member.
    pub fn names_brought_by(&self, member: &FieldData) -> SmallVec<[Name; 1]> {
        match self.record(member.ty) {
            _ if !member.name.is_none() => [member.name].into(),
            Some(inner) => inner.by_name.keys().copied().collect(),
            None => SmallVec::new(),
        }
    }

    /// The members that lead from a record to the one called `name`, through anonymous ones.
    pub fn path_to(&self, mut ty: Type, name: Name) -> Option<SmallVec<[Field; 2]>> {
        let mut path = SmallVec::new();
        loop {
            let field = *self.record(ty)?.by_name.get(&name)?;
            path.push(field);
            if self.fields[field].name == name {
                return Some(path);
            }
            ty = self.fields[field].ty;
        }
    }

    /// The member at a position in a record.
    pub fn nth_field(&self, record: Record, position: usize) -> Option<Field> {
        let fields = &self.records[record].fields;
        (position < fields.len()).then(|| Field::new(fields.start as usize + position))
    }
}

impl FieldData {
    fn is_padding(&self) -> bool {
        self.name.is_none() && self.bits.is_some()
    }
}
