//! 32-bit little-endian ELF, read and written with `object`.

mod read;
mod write;

pub(crate) use read::read_executable;
pub(crate) use write::write_executable;

use std::fmt;

/// Holds the text of the machine's `Identity`.
const RECORD_SECTION: &str = ".connex.machine";

/// A loader maps files in pages of this size, so offsets and addresses agree modulo it.
pub(crate) const PAGE: u32 = 4096;

/// Whether `bytes` begin as an ELF file does.
pub fn is_elf(bytes: &[u8]) -> bool {
    bytes.starts_with(&object::elf::ELFMAG)
}

/// Whether `bytes` begin as a relocatable ELF file does.
pub fn is_object(bytes: &[u8]) -> bool {
    is_elf(bytes) && bytes.get(16..18) == Some(&object::elf::ET_REL.0.to_le_bytes())
}

/// Why a binary file cannot be used. The caller adds the file's name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FormatError(String);

impl FormatError {
    pub(crate) fn new(cause: impl Into<String>) -> Self {
        Self(cause.into())
    }
}

impl From<object::Error> for FormatError {
    fn from(error: object::Error) -> Self {
        Self(format!("it is damaged or cut short ({error})"))
    }
}

impl fmt::Display for FormatError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for FormatError {}
