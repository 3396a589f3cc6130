//! Source files, and the positions in them that tokens carry.
//!
//! Each inclusion of a file takes the next range of one 32-bit position space, so a position also
//! tells the chain of `#include`s that led to it.

use crate::name::Name;
use std::borrow::Cow;
use std::cell::OnceCell;
use std::rc::Rc;

/// Where a token is spelled, and the macro expansion that put it in the program.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Location {
    pub position: u32,
    /// One more than an index into `Sources::expansions`, or 0.
    pub expansion: u32,
}

impl Location {
    pub fn at(position: u32) -> Location {
        Location {
            position,
            expansion: 0,
        }
    }

    pub fn in_macro(self) -> bool {
        self.expansion != 0
    }
}

#[derive(Clone, Copy)]
pub struct Expansion {
    pub name: Name,
    /// The macro's name where it was used.
    pub call: Location,
    /// The position of the outermost use, in ordinary text.
    pub root: u32,
}

/// A file's bytes, without a byte-order mark or line splices.
pub struct Text {
    pub bytes: Cow<'static, [u8]>,
    /// Where a spliced line continues.
    splices: Vec<u32>,
    line_starts: OnceCell<Vec<u32>>,
}

impl Text {
    pub fn new(mut bytes: Cow<'static, [u8]>, trigraphs: bool) -> Text {
        if let Some(rest) = bytes.strip_prefix("\u{feff}".as_bytes()) {
            bytes = rest.to_vec().into();
        }
        if trigraphs {
            bytes = replace_trigraphs(&bytes).into();
        }
        if memchr::memchr(b'\r', &bytes).is_some() {
            bytes = unix_line_ends(&bytes).into();
        }
        let (mut joined, mut splices, mut copied) = (Vec::new(), Vec::new(), 0);
        for at in memchr::memchr_iter(b'\\', &bytes) {
            let blanks = bytes[at + 1..]
                .iter()
                .take_while(|byte| b" \t".contains(byte))
                .count();
            if bytes.get(at + 1 + blanks) == Some(&b'\n') {
                joined.extend_from_slice(&bytes[copied..at]);
                splices.push(joined.len() as u32);
                copied = at + blanks + 2;
            }
        }
        if copied > 0 {
            joined.extend_from_slice(&bytes[copied..]);
            bytes = joined.into();
        }
        Text {
            bytes,
            splices,
            line_starts: OnceCell::new(),
        }
    }

    fn line_starts(&self) -> &[u32] {
        self.line_starts.get_or_init(|| {
            let after_newlines = memchr::memchr_iter(b'\n', &self.bytes).map(|at| at as u32 + 1);
            let mut starts: Vec<u32> = [0].into_iter().chain(after_newlines).collect();
            starts.extend(&self.splices);
            starts.sort();
            starts
        })
    }

    /// The line, from 1, that holds `offset`, and its range of offsets without the newline.
    pub fn line(&self, offset: u32) -> (u32, std::ops::Range<usize>) {
        let starts = self.line_starts();
        let line = starts.partition_point(|&start| start <= offset);
        let start = starts[line - 1] as usize;
        let end = starts
            .get(line)
            .map_or(self.bytes.len(), |&next| next as usize);
        (
            line as u32,
            start..end - usize::from(self.bytes[start..end].ends_with(b"\n")),
        )
    }
}

fn unix_line_ends(bytes: &[u8]) -> Vec<u8> {
    let kept = (0..bytes.len()).filter(|&at| !bytes[at..].starts_with(b"\r\n"));
    kept.map(|at| if bytes[at] == b'\r' { b'\n' } else { bytes[at] })
        .collect()
}

fn replace_trigraphs(mut bytes: &[u8]) -> Vec<u8> {
    let mut replaced = Vec::with_capacity(bytes.len());
    while let Some(&first) = bytes.first() {
        let trigraph = match bytes {
            [b'?', b'?', third, ..] => memchr::memchr(*third, b"=/'()!<>-"),
            _ => None,
        };
        replaced.push(trigraph.map_or(first, |index| b"#\\^[]|{}~"[index]));
        bytes = &bytes[if trigraph.is_some() { 3 } else { 1 }..];
    }
    replaced
}

/// One inclusion of a file.
pub struct Source {
    pub name: Name,
    pub text: Rc<Text>,
    pub base: u32,
    /// The position of the `#include`.
    pub included_from: Option<u32>,
    /// System headers give no warnings.
    pub system: bool,
    pub line_marks: Vec<LineMark>,
}

/// What a `#line` directive says about the text from `offset` on.
pub struct LineMark {
    pub offset: u32,
    pub file: Name,
    /// Added, wrapping, to the true line number.
    pub line_shift: u32,
}

/// A position as it is shown to users, after `#line`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Point {
    pub file: Name,
    pub line: u32,
    pub column: u32,
}

#[derive(Default)]
pub struct Sources {
    pub files: Vec<Source>,
    pub expansions: Vec<Expansion>,
}

impl Sources {
    /// The first position that no file has taken.
    pub fn end(&self) -> u32 {
        self.files
            .last()
            .map_or(0, |last| last.base + last.text.bytes.len() as u32 + 1)
    }

    pub fn file(&self, position: u32) -> &Source {
        &self.files[self.files.partition_point(|file| file.base <= position) - 1]
    }

    pub fn expansion(&self, location: Location) -> Option<Expansion> {
        Some(self.expansions[location.expansion.checked_sub(1)? as usize])
    }

    /// Where `location` is in ordinary text: the outermost macro use, if it comes from one.
    pub fn root(&self, location: Location) -> u32 {
        self.expansion(location)
            .map_or(location.position, |expansion| expansion.root)
    }

    pub fn point(&self, position: u32) -> Point {
        self.point_and_line(position).0
    }

    /// Also gives the positions of the whole line.
    pub fn point_and_line(&self, position: u32) -> (Point, std::ops::Range<u32>) {
        let source = self.file(position);
        let offset = position - source.base;
        let (line, range) = source.text.line(offset);
        let marks = source
            .line_marks
            .partition_point(|mark| mark.offset <= offset);
        let mark = source.line_marks[..marks].last();
        let point = Point {
            file: mark.map_or(source.name, |mark| mark.file),
            line: line.wrapping_add(mark.map_or(0, |mark| mark.line_shift)),
            column: offset - range.start as u32 + 1,
        };
        let [start, end] = [range.start, range.end].map(|offset| source.base + offset as u32);
        (point, start..end)
    }
}
