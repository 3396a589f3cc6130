//! Static archives, as `ar` makes them. The symbol index is not needed: members are read whole.

use crate::{FormatError, Object};
use object::archive::{MAGIC, THIN_MAGIC};
use object::read::archive::ArchiveFile;

/// Whether `bytes` begin as an archive does.
pub fn is_archive(bytes: &[u8]) -> bool {
    bytes.starts_with(&MAGIC) || bytes.starts_with(&THIN_MAGIC)
}

/// Each member's name and contents.
pub fn read_archive(bytes: &[u8]) -> Result<Vec<(String, Object)>, FormatError> {
    if bytes.starts_with(&THIN_MAGIC) {
        return Err(FormatError::new(
            "it is a thin archive, which only names its objects; make it without ar's T",
        ));
    }
    let mut members = Vec::new();
    for member in ArchiveFile::parse(bytes)?.members() {
        let member = member?;
        let name = String::from_utf8_lossy(member.name()).into_owned();
        let object = Object::parse(member.data(bytes)?)
            .map_err(|cause| FormatError::new(format!("member {name:?}: {cause}")))?;
        members.push((name, object));
    }
    Ok(members)
}
