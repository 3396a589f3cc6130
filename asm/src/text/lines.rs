//! Source text to statements' texts: comments removed, strings left whole.

use crate::diagnostic::Position;
use std::borrow::Cow;

/// The text of one statement, trimmed and never empty.
#[derive(Clone)]
pub(super) struct Line<'a> {
    pub text: Cow<'a, str>,
    pub position: Position,
    /// Whether a macro wrote it, so that `position` holds other text.
    pub expanded: bool,
}

/// Splits `text` at line ends, and at `;` unless that is one of the `comments` markers.
///
/// `/* */` is a comment on every machine, and so is a line that starts with `#`, which lets a C
/// preprocessor's line markers through. The error is where an unclosed comment starts.
pub(super) fn split<'a>(
    text: &'a str,
    source: u32,
    comments: &[String],
) -> Result<Vec<Line<'a>>, Position> {
    let mut lines = Vec::new();
    let mut open_comment = None;
    for (mut rest, line) in text.lines().zip(1..) {
        let position = Position { source, line };
        let mut statement = Cow::Borrowed("");
        loop {
            if open_comment.is_some() {
                let Some((_, after)) = rest.split_once("*/") else {
                    break;
                };
                (rest, open_comment) = (after, None);
            }
            let end = statement_end(rest, comments);
            let (piece, after) = rest.split_at(end);
            if statement.is_empty() {
                statement = piece.trim().into();
            } else if !piece.trim().is_empty() {
                statement.to_mut().extend([" ", piece.trim()]);
            }
            if let Some(after) = after.strip_prefix("/*") {
                (rest, open_comment) = (after, Some(position));
            } else if after.starts_with(';') && !starts_comment(after, comments) {
                push(&mut lines, std::mem::take(&mut statement), position);
                rest = &after[1..];
            } else {
                break;
            }
        }
        push(&mut lines, statement, position);
    }
    open_comment.map_or(Ok(lines), Err)
}

fn push<'a>(lines: &mut Vec<Line<'a>>, text: Cow<'a, str>, position: Position) {
    if !text.is_empty() && !text.starts_with('#') {
        lines.push(Line {
            text,
            position,
            expanded: false,
        });
    }
}

fn starts_comment(text: &str, comments: &[String]) -> bool {
    comments
        .iter()
        .any(|marker| text.starts_with(marker.as_str()))
}

/// The offset of the first comment or `;` outside quotes.
fn statement_end(text: &str, comments: &[String]) -> usize {
    let ends = |&(at, c): &(usize, char)| {
        c.is_ascii_punctuation()
            && (c == ';' || text[at..].starts_with("/*") || starts_comment(&text[at..], comments))
    };
    unquoted(text).find(ends).map_or(text.len(), |(at, _)| at)
}

/// The characters of `text` that are outside string and character literals, with their offsets.
pub(super) fn unquoted(text: &str) -> impl Iterator<Item = (usize, char)> {
    let mut characters = text.char_indices();
    std::iter::from_fn(move || {
        loop {
            match characters.next()? {
                (_, quote @ ('"' | '\'')) => loop {
                    match characters.next()?.1 {
                        '\\' => drop(characters.next()),
                        c if c == quote => break,
                        _ => {}
                    }
                },
                other => return Some(other),
            }
        }
    })
}

/// A file's bytes as text: UTF-8 or UTF-16, without a byte-order mark, and with Unix line ends.
pub fn decode_text(bytes: &[u8]) -> Cow<'_, str> {
    let wide = |units: &[u8], read: fn([u8; 2]) -> u16| {
        let units: Vec<u16> = units.as_chunks().0.iter().map(|&pair| read(pair)).collect();
        String::from_utf16_lossy(&units).into()
    };
    let text: Cow<str> = match bytes {
        [0xff, 0xfe, units @ ..] => wide(units, u16::from_le_bytes),
        [0xfe, 0xff, units @ ..] => wide(units, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => String::from_utf8_lossy(rest),
    };
    if text.contains('\r') {
        text.replace("\r\n", "\n").replace('\r', "\n").into()
    } else {
        text
    }
}
