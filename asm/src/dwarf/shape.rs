//! The C shape of a variable, read from an executable's DWARF.

use crate::Executable;
use gimli::{AttributeValue, EndianSlice, LittleEndian, UnitOffset, constants as dw};

/// A scalar or an array of scalars.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Shape {
    /// Outermost first; empty for a scalar. A `vector` adds a last dimension of cells.
    pub dimensions: Vec<u32>,
    pub element: Element,
    pub element_size: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    Signed,
    Unsigned,
    Float,
    /// A structure or union.
    Record,
}

type Reader<'a> = EndianSlice<'a, LittleEndian>;
type Unit<'a> = gimli::UnitRef<'a, Reader<'a>>;
type Entry<'a> = gimli::DebuggingInformationEntry<Reader<'a>>;

/// Ends a walk through types that refer to each other.
const MAX_TYPE_DEPTH: usize = 64;

impl Executable {
    /// The shape of the variable called `name`; `None` without debugging information for it.
    pub fn shape(&self, name: &str) -> Option<Shape> {
        let load = |id: gimli::SectionId| {
            let bytes = self.section(id.name()).unwrap_or_default();
            Ok::<_, ()>(Reader::new(bytes, LittleEndian))
        };
        let dwarf = gimli::Dwarf::load(load).ok()?;
        let address = self.symbol(name)?.address;
        let mut headers = dwarf.units();
        while let Some(header) = headers.next().ok()? {
            let unit = dwarf.unit(header).ok()?;
            let unit = unit.unit_ref(&dwarf);
            let mut entries = unit.entries();
            while let Some(entry) = entries.next_dfs().ok()? {
                if entry.tag() == dw::DW_TAG_variable && lives_at(unit, entry, address) {
                    let declaration = reference(entry, dw::DW_AT_specification)
                        .and_then(|offset| unit.entry(offset).ok());
                    let entries = || [entry].into_iter().chain(&declaration);
                    let called = entries().find_map(|each| each.attr_value(dw::DW_AT_name));
                    // The two memories share addresses, so the name has to agree too.
                    let called = unit.attr_string(called?).ok()?;
                    if name
                        .split('.')
                        .any(|part| part.as_bytes() == called.slice())
                    {
                        let ty = entries().find_map(|each| reference(each, dw::DW_AT_type));
                        return shape_of(unit, ty?);
                    }
                }
            }
        }
        None
    }
}

fn lives_at(unit: Unit, variable: &Entry, address: u32) -> bool {
    let location = variable.attr_value(dw::DW_AT_location);
    location
        .and_then(|value| value.exprloc_value())
        .is_some_and(|expression| {
            let first = expression.operations(unit.encoding()).next();
            first
                == Ok(Some(gimli::Operation::Address {
                    address: address.into(),
                }))
        })
}

fn reference(entry: &Entry, name: gimli::DwAt) -> Option<UnitOffset> {
    match entry.attr_value(name)? {
        AttributeValue::UnitRef(offset) => Some(offset),
        _ => None,
    }
}

fn number(entry: &Entry, name: gimli::DwAt) -> Option<u32> {
    entry.attr_value(name)?.udata_value()?.try_into().ok()
}

fn shape_of(unit: Unit, mut ty: UnitOffset) -> Option<Shape> {
    let mut dimensions = Vec::new();
    for _ in 0..MAX_TYPE_DEPTH {
        let entry = unit.entry(ty).ok()?;
        let element = match entry.tag() {
            dw::DW_TAG_base_type => match entry.attr_value(dw::DW_AT_encoding)? {
                AttributeValue::Encoding(dw::DW_ATE_float) => Element::Float,
                AttributeValue::Encoding(dw::DW_ATE_signed | dw::DW_ATE_signed_char) => {
                    Element::Signed
                }
                _ => Element::Unsigned,
            },
            dw::DW_TAG_enumeration_type => match entry.attr_value(dw::DW_AT_encoding) {
                Some(AttributeValue::Encoding(dw::DW_ATE_unsigned)) => Element::Unsigned,
                _ => Element::Signed,
            },
            dw::DW_TAG_pointer_type => Element::Unsigned,
            dw::DW_TAG_structure_type | dw::DW_TAG_union_type => Element::Record,
            tag => {
                if tag == dw::DW_TAG_array_type {
                    array_dimensions(unit, ty, &mut dimensions)?;
                }
                ty = reference(&entry, dw::DW_AT_type)?;
                continue;
            }
        };
        return Some(Shape {
            dimensions,
            element,
            element_size: number(&entry, dw::DW_AT_byte_size).unwrap_or(4),
        });
    }
    None
}

fn array_dimensions(unit: Unit, array: UnitOffset, dimensions: &mut Vec<u32>) -> Option<()> {
    let mut tree = unit.entries_tree(Some(array)).ok()?;
    let mut ranges = tree.root().ok()?.children();
    while let Some(range) = ranges.next().ok()? {
        let from_bound = || number(range.entry(), dw::DW_AT_upper_bound)?.checked_add(1);
        dimensions.push(number(range.entry(), dw::DW_AT_count).or_else(from_bound)?);
    }
    Some(())
}
