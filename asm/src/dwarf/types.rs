//! Entries for the C types that functions and variables reach.

use super::unit::text;
use connex_ir::debug::{DebugInfo, Member, SourceType, SourceTypeData as Data};
use gimli::write::{AttributeValue as Value, Unit, UnitEntryId};
use gimli::{DwAte, constants as dw};
use rustc_hash::FxHashMap;

pub(super) struct Types<'a> {
    debug: &'a DebugInfo,
    cells: u32,
    entries: FxHashMap<SourceType, UnitEntryId>,
    /// Entries that are still empty. Chains of types can be too long to follow by recursion.
    pending: Vec<(SourceType, UnitEntryId)>,
}

impl<'a> Types<'a> {
    pub fn new(debug: &'a DebugInfo, cells: u32) -> Self {
        Self {
            debug,
            cells,
            entries: FxHashMap::default(),
            pending: Vec::new(),
        }
    }

    /// Gives `entry` its type; `void` is no attribute at all.
    pub fn set_type(&mut self, unit: &mut Unit, entry: UnitEntryId, ty: SourceType) {
        let tag = match self.debug.types[ty] {
            Data::Void => return,
            Data::Integer { .. } | Data::Float { .. } => dw::DW_TAG_base_type,
            Data::Vector { .. } | Data::Array { .. } => dw::DW_TAG_array_type,
            Data::Pointer(_) => dw::DW_TAG_pointer_type,
            Data::Record { union: true, .. } => dw::DW_TAG_union_type,
            Data::Record { .. } => dw::DW_TAG_structure_type,
            Data::Enumeration { .. } => dw::DW_TAG_enumeration_type,
            Data::Function { .. } => dw::DW_TAG_subroutine_type,
            Data::Typedef { .. } => dw::DW_TAG_typedef,
        };
        let target = *self.entries.entry(ty).or_insert_with(|| {
            let target = unit.add(unit.root(), tag);
            self.pending.push((ty, target));
            target
        });
        unit.get_mut(entry)
            .set(dw::DW_AT_type, Value::UnitRef(target));
    }

    pub fn finish(&mut self, unit: &mut Unit) {
        while let Some((ty, entry)) = self.pending.pop() {
            self.fill(unit, entry, &self.debug.types[ty]);
        }
    }

    fn fill(&mut self, unit: &mut Unit, entry: UnitEntryId, data: &Data) {
        match data {
            Data::Void => {}
            Data::Integer {
                name,
                bytes,
                signed,
            } => base(
                unit,
                entry,
                name,
                *bytes,
                integer_encoding(name, *bytes, *signed),
            ),
            Data::Float { name, bytes } => base(unit, entry, name, *bytes, dw::DW_ATE_float),
            Data::Vector { signed } => self.vector(unit, entry, *signed),
            Data::Pointer(target) => {
                name_and_size(unit, entry, None, 4);
                self.set_type(unit, entry, *target);
            }
            Data::Array { element, length } => {
                self.set_type(unit, entry, *element);
                subrange(unit, entry, *length);
            }
            Data::Record {
                name,
                bytes,
                members,
                ..
            } => {
                name_and_size(unit, entry, name.as_deref(), *bytes);
                members
                    .iter()
                    .for_each(|member| self.member(unit, entry, member));
            }
            Data::Enumeration {
                name,
                bytes,
                values,
            } => {
                name_and_size(unit, entry, name.as_deref(), (*bytes).into());
                // It is read as signed unless that would change one of its constants.
                let needs_top_bit = |(_, value): &(_, i64)| value >> (8 * bytes - 1) > 0;
                let encoding = if values.iter().any(needs_top_bit) {
                    dw::DW_ATE_unsigned
                } else {
                    dw::DW_ATE_signed
                };
                unit.get_mut(entry)
                    .set(dw::DW_AT_encoding, Value::Encoding(encoding));
                for (name, value) in values {
                    let enumerator = unit.add(entry, dw::DW_TAG_enumerator);
                    unit.get_mut(enumerator).set(dw::DW_AT_name, text(name));
                    unit.get_mut(enumerator)
                        .set(dw::DW_AT_const_value, Value::Sdata(*value));
                }
            }
            Data::Function { result, parameters } => {
                self.set_type(unit, entry, *result);
                for &ty in parameters {
                    let parameter = unit.add(entry, dw::DW_TAG_formal_parameter);
                    self.set_type(unit, parameter, ty);
                }
            }
            Data::Typedef { name, target } => {
                unit.get_mut(entry).set(dw::DW_AT_name, text(name));
                self.set_type(unit, entry, *target);
            }
        }
    }

    fn vector(&self, unit: &mut Unit, entry: UnitEntryId, signed: bool) {
        let (name, cell_name) = if signed {
            ("vector", "short")
        } else {
            ("uvector", "unsigned short")
        };
        let cell = unit.add(unit.root(), dw::DW_TAG_base_type);
        base(
            unit,
            cell,
            cell_name,
            2,
            integer_encoding(cell_name, 2, signed),
        );
        let array = unit.get_mut(entry);
        array.set(dw::DW_AT_name, text(name));
        array.set(dw::DW_AT_GNU_vector, Value::FlagPresent);
        array.set(dw::DW_AT_type, Value::UnitRef(cell));
        subrange(unit, entry, Some(self.cells));
    }

    fn member(&mut self, unit: &mut Unit, record: UnitEntryId, member: &Member) {
        let entry = unit.add(record, dw::DW_TAG_member);
        self.set_type(unit, entry, member.ty);
        let entry = unit.get_mut(entry);
        if let Some(name) = &member.name {
            entry.set(dw::DW_AT_name, text(name));
        }
        let offset = u64::from(member.offset);
        match member.bits {
            Some((first, width)) => {
                entry.set(
                    dw::DW_AT_data_bit_offset,
                    Value::Udata(8 * offset + u64::from(first)),
                );
                entry.set(dw::DW_AT_bit_size, Value::Udata(width.into()));
            }
            None => entry.set(dw::DW_AT_data_member_location, Value::Udata(offset)),
        }
    }
}

fn integer_encoding(name: &str, bytes: u8, signed: bool) -> DwAte {
    match (bytes, signed) {
        _ if matches!(name, "_Bool" | "bool") => dw::DW_ATE_boolean,
        (1, true) => dw::DW_ATE_signed_char,
        (1, false) => dw::DW_ATE_unsigned_char,
        (_, true) => dw::DW_ATE_signed,
        (_, false) => dw::DW_ATE_unsigned,
    }
}

fn name_and_size(unit: &mut Unit, entry: UnitEntryId, name: Option<&str>, bytes: u32) {
    if let Some(name) = name {
        unit.get_mut(entry).set(dw::DW_AT_name, text(name));
    }
    unit.get_mut(entry)
        .set(dw::DW_AT_byte_size, Value::Udata(bytes.into()));
}

fn base(unit: &mut Unit, entry: UnitEntryId, name: &str, bytes: u8, encoding: DwAte) {
    name_and_size(unit, entry, Some(name), bytes.into());
    unit.get_mut(entry)
        .set(dw::DW_AT_encoding, Value::Encoding(encoding));
}

fn subrange(unit: &mut Unit, array: UnitEntryId, length: Option<u32>) {
    let range = unit.add(array, dw::DW_TAG_subrange_type);
    if let Some(length) = length {
        unit.get_mut(range)
            .set(dw::DW_AT_count, Value::Udata(length.into()));
    }
}
