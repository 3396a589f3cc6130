//! What a debugger needs to know of the source's types and variables. Nothing here affects code.

use rustc_hash::FxHashMap;

use crate::{Location, Symbol, Table, entity};

entity!(SourceType, "type");
entity!(Variable, "variable");

#[derive(Clone, Debug, Default)]
pub struct DebugInfo {
    pub types: Table<SourceType, SourceTypeData>,
    pub variables: Table<Variable, VariableData>,
    /// The numbers of [`File`](crate::File)s that stand for inlined code.
    pub inlined: FxHashMap<u16, Inlined>,
}

/// A file's code as it was inlined at one call. It is listed again among the module's files, so a
/// [`Location`] says how it came to be where it is, and no pass has to carry anything more.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Inlined {
    /// The file's own number.
    pub file: u16,
    pub callee: Symbol,
    /// Where the callee is defined.
    pub definition: Location,
    /// The call may have been inlined in its turn.
    pub call: Location,
}

impl DebugInfo {
    /// The same place whichever call it was inlined at.
    pub fn in_source(&self, location: Location) -> Location {
        let inlined = self.inlined.get(&location.file);
        Location {
            file: inlined.map_or(location.file, |inlined| inlined.file),
            ..location
        }
    }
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
