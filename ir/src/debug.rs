//! What a debugger needs to know of the source's types and variables. Nothing here affects code.

use crate::{Location, Table, entity};

entity!(SourceType, "type");
entity!(Variable, "variable");

#[derive(Clone, Debug, Default)]
pub struct DebugInfo {
    pub types: Table<SourceType, SourceTypeData>,
    pub variables: Table<Variable, VariableData>,
}

#[derive(Clone, Debug)]
pub enum SourceTypeData {
    Void,
    Integer {
        name: String,
        bytes: u8,
        signed: bool,
    },
    Float {
        name: String,
        bytes: u8,
    },
    Vector {
        signed: bool,
    },
    Pointer(SourceType),
    Array {
        element: SourceType,
        length: Option<u32>,
    },
    Record {
        name: Option<String>,
        union: bool,
        bytes: u32,
        members: Vec<Member>,
    },
    Enumeration {
        name: Option<String>,
        bytes: u8,
        values: Vec<(String, i64)>,
    },
    Function {
        result: SourceType,
        parameters: Vec<SourceType>,
    },
    Typedef {
        name: String,
        target: SourceType,
    },
}

#[derive(Clone, Debug)]
pub struct Member {
    pub name: Option<String>,
    pub ty: SourceType,
    pub offset: u32,
    /// Of a bit-field: its first bit from `offset`, and its width.
    pub bits: Option<(u8, u8)>,
}

#[derive(Clone, Debug)]
pub struct VariableData {
    pub name: String,
    pub ty: SourceType,
    pub location: Location,
    /// Of a local, the last line of its scope.
    pub last_line: u32,
    pub parameter: bool,
}
