//! Reads line tables back, to say where a piece of code came from.

use crate::Object;
use gimli::{AttributeValue, DebugLine, DebugLineOffset, DebugLineStr, LittleEndian};
use std::ops::Range;
use std::sync::Arc;

/// The source file and line of each address that has one.
#[derive(Clone, Debug, Default)]
pub struct SourceLines(Vec<(Range<u64>, Arc<str>, u32)>);

impl SourceLines {
    /// The lines of an object that has been placed and relocated. A damaged table ends the reading.
    pub fn of(object: &Object) -> Self {
        let mut lines = Self::default();
        let _ = lines.read(object);
        lines.0.sort_by_key(|(range, ..)| range.start);
        lines
    }

    fn read(&mut self, object: &Object) -> gimli::Result<()> {
        let section = |name| {
            object
                .sections
                .iter()
                .find(|each| each.name == name)
                .map_or(&[][..], |each| &each.bytes)
        };
        let table = DebugLine::new(section(".debug_line"), LittleEndian);
        let strings = DebugLineStr::new(section(".debug_line_str"), LittleEndian);
        let mut offset = 0;
        loop {
            let program = table.program(DebugLineOffset(offset), 4, None, None)?;
            let header = program.header();
            offset += 4 + header.unit_length();
            let first = u64::from(header.version() < 5);
            let names = header
                .file_names()
                .iter()
                .map(|file| match file.path_name() {
                    AttributeValue::String(name) => Ok(name.to_string_lossy().into()),
                    AttributeValue::DebugLineStrRef(at) => {
                        Ok(strings.get_str(at)?.to_string_lossy().into())
                    }
                    _ => Ok("?".into()),
                });
            let names = names.collect::<gimli::Result<Vec<Arc<str>>>>()?;
            let (mut rows, mut open) = (program.rows(), None);
            while let Some((_, row)) = rows.next_row()? {
                self.0
                    .extend(open.map(|(start, name, line)| (start..row.address(), name, line)));
                let name = names
                    .get(row.file_index().wrapping_sub(first) as usize)
                    .filter(|_| !row.end_sequence());
                open = name
                    .zip(row.line())
                    .map(|(name, line)| (row.address(), name.clone(), line.get() as u32));
            }
        }
    }

    pub fn at(&self, address: u32) -> Option<(&str, u32)> {
        let after = self
            .0
            .partition_point(|(range, ..)| range.start <= address.into());
        let (range, name, line) = self.0[..after].last()?;
        range.contains(&address.into()).then_some((name, *line))
    }
}
