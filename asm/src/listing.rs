//! A listing: each source line beside the address and the bytes that it became.

use crate::assemble::Spot;
use crate::diagnostic::Position;
use crate::{Object, SectionKind};
use std::fmt::Write;

/// The most rows of four bytes shown for one line.
const MAX_ROWS: usize = 16;

#[derive(Debug, Default)]
pub struct Listing {
    /// Each one's path and text.
    pub(crate) sources: Vec<(String, String)>,
    pub(crate) entries: Vec<Entry>,
}

/// What one statement made.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Entry {
    pub position: Position,
    pub start: Spot,
    pub end: Spot,
}

impl Listing {
    /// The text, given the assembled `object`, which the linker may since have placed.
    pub fn render(&self, object: &Object) -> String {
        let mut entries = self.entries.clone();
        entries.sort_by_key(|entry| (entry.position.source, entry.position.line));
        let mut entries = entries.iter().peekable();
        let mut out = String::new();
        for (source, (path, text)) in (0..).zip(&self.sources) {
            let _ = writeln!(out, "{}", path.escape_debug());
            for (line, text) in (1..).zip(text.lines()) {
                let mut rows = Vec::new();
                while let Some(entry) =
                    entries.next_if(|entry| entry.position == Position { source, line })
                {
                    rows.extend(entry.rows(object).take(MAX_ROWS + 1 - rows.len()));
                }
                if let Some(beyond) = rows.get_mut(MAX_ROWS) {
                    *beyond = "...".into();
                }
                let first = rows.first().map_or("", String::as_str);
                let _ = writeln!(out, "{}", format!("{line:5} {first:21} {text}").trim_end());
                for row in rows.iter().skip(1) {
                    let _ = writeln!(out, "      {row}");
                }
            }
        }
        out
    }
}

impl Entry {
    fn rows(&self, object: &Object) -> impl Iterator<Item = String> {
        let section = &object.sections[self.start.section as usize];
        let end = self.end.offset as usize;
        let step = if section.kind.has_contents() {
            4
        } else {
            usize::MAX
        };
        (self.start.offset as usize..end)
            .step_by(step)
            .map(move |offset| {
                let bytes = section
                    .bytes
                    .get(offset..end.min(offset + 4))
                    .unwrap_or_default();
                let contents = match <[u8; 4]>::try_from(bytes) {
                    Ok(word) if section.kind == SectionKind::Code => {
                        format!(" {:08x}", u32::from_le_bytes(word))
                    }
                    _ => bytes.iter().map(|byte| format!(" {byte:02x}")).collect(),
                };
                format!(
                    "{:08x}{contents}",
                    section.address.wrapping_add(offset as u32)
                )
            })
    }
}
