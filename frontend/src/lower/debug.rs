//! The debugger's tables of types and variables. Only types that something lowered has are described.

use super::Output;
use crate::ast::{Flag, Object};
use crate::name::Name;
use crate::types::{Length, RecordData, Shape, Type};
use connex_ir::debug::{Member, SourceType, SourceTypeData, Variable, VariableData};

impl Output<'_> {
    /// Describes a named object as having type `ty`, if debugging information is wanted.
    pub(super) fn variable(&mut self, object: Object, ty: Type) -> Option<Variable> {
        let data = &self.unit.objects[object];
        let variable = VariableData {
            name: self
                .optional_name(data.name)
                .filter(|_| self.options.debug_info)?,
            ty: self.source_type(ty),
            location: self.location(data.token),
            last_line: if data.scope_end == 0 {
                0
            } else {
                self.location(data.scope_end).line
            },
            parameter: data.attributes.has(Flag::Parameter),
        };
        Some(self.module.debug.variables.push(variable))
    }

    /// Describes a variable-length array, whose slot holds the address of its elements.
    pub(super) fn array_variable(&mut self, object: Object) -> Option<Variable> {
        let Shape::Array(element, _) = self.unit.types.shape(self.unit.objects[object].ty) else {
            return None;
        };
        let (variable, debug) = (self.variable(object, element)?, &mut self.module.debug);
        debug.variables[variable].ty = debug
            .types
            .push(SourceTypeData::Pointer(debug.variables[variable].ty));
        Some(variable)
    }

    fn optional_name(&self, name: Name) -> Option<String> {
        (!name.is_none()).then(|| self.input.names.text(name).into_owned())
    }

    pub(super) fn source_type(&mut self, ty: Type) -> SourceType {
        let ty = ty.unqualified();
        if let Shape::Alias(Name::NONE, target) = self.unit.types.spelled(ty) {
            return self.source_type(target);
        }
        if let Some(&known) = self.source_types.get(&ty) {
            return known;
        }
        // A record may lead back to itself, so it has its number before its members are described.
        let described = self.module.debug.types.push(SourceTypeData::Void);
        self.source_types.insert(ty, described);
        self.module.debug.types[described] = self.describe(ty);
        described
    }

    fn describe(&mut self, ty: Type) -> SourceTypeData {
        let (types, names) = (&self.unit.types, &self.input.names);
        match types.spelled(ty) {
            Shape::Error | Shape::Void => SourceTypeData::Void,
            Shape::Integer { bytes, signed } => SourceTypeData::Integer {
                name: types.spelling(ty, names),
                bytes,
                signed,
            },
            Shape::Float { bytes } => SourceTypeData::Float {
                name: types.spelling(ty, names),
                bytes,
            },
            Shape::Vector { signed } => SourceTypeData::Vector { signed },
            Shape::Pointer(target) => SourceTypeData::Pointer(self.source_type(target)),
            Shape::Alias(name, target) => SourceTypeData::Typedef {
                name: names.text(name).into_owned(),
                target: self.source_type(target),
            },
            Shape::Array(element, length) => {
                let length = if let Length::Fixed(length) = length {
                    Some(length)
                } else {
                    None
                };
                SourceTypeData::Array {
                    element: self.source_type(element),
                    length,
                }
            }
            Shape::Function(signature) => SourceTypeData::Function {
                result: self.source_type(types.signatures[signature].result),
                parameters: types.signatures[signature]
                    .parameters
                    .iter()
                    .map(|&ty| self.source_type(ty))
                    .collect(),
            },
            Shape::Record(record) => self.describe_record(&types.records[record]),
            Shape::Enumeration(enumeration) => {
                let enumeration = &types.enumerations[enumeration];
                let values = enumeration
                    .values
                    .iter()
                    .map(|&(name, value)| (names.text(name).into_owned(), value))
                    .collect();
                SourceTypeData::Enumeration {
                    name: self.optional_name(enumeration.tag),
                    bytes: types.size(ty) as u8,
                    values,
                }
            }
        }
    }

    fn describe_record(&mut self, record: &RecordData) -> SourceTypeData {
        let types = &self.unit.types;
        let members = record
            .fields()
            .map(|field| types.fields[field])
            .map(|field| Member {
                name: self.optional_name(field.name),
                ty: self.source_type(field.ty),
                offset: field.offset,
                bits: field.bits.map(|bits| (bits.shift, bits.width)),
            });
        SourceTypeData::Record {
            members: members.collect(),
            name: self.optional_name(record.tag),
            union: record.union,
            bytes: record.size,
        }
    }
}
