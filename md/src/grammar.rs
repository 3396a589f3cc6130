//! From text to nested lists. The grammar knows no keyword: meaning comes in later stages.

use std::cell::OnceCell;
use std::rc::Rc;

use crate::limits::{MAX_NAME, MAX_NESTING};
use crate::source::{Checked, Diagnostic, Span};
use crate::tree::{Kind, Node};

/// The top-level forms of a file.
pub fn parse(file: u32, text: &str) -> Checked<Vec<Node>> {
    let reader = Reader {
        file,
        error: OnceCell::new(),
    };
    let parsed = lists::file(text, &reader);
    if let Some(error) = reader.error.get() {
        return Err(error.clone());
    }
    parsed.map_err(|error| {
        let start = error.location.offset;
        let found = text[start..].chars().next().unwrap_or(' ');
        let span = reader.span(start, text.len().min(start + found.len_utf8()));
        match found {
            ')' => span.error("unexpected `)`"),
            _ => span.error(format!("unexpected character {found:?}")),
        }
    })
}

/// Reads an integer as descriptions write them.
pub fn parse_number(text: &str) -> Option<i64> {
    let (sign, digits) = text.strip_prefix('-').map_or((1, text), |rest| (-1, rest));
    let (radix, digits) = match digits.split_at_checked(2) {
        Some(("0x" | "0X", rest)) => (16, rest),
        Some(("0b" | "0B", rest)) => (2, rest),
        _ => (10, digits),
    };
    Some(sign * i64::from(u32::from_str_radix(digits, radix).ok()?))
}

struct Reader {
    file: u32,
    /// The first mistake that the grammar has a message for.
    error: OnceCell<Diagnostic>,
}

impl Reader {
    fn span(&self, start: usize, end: usize) -> Span {
        Span {
            file: self.file,
            start: start as u32,
            end: end as u32,
        }
    }

    fn node(&self, kind: Kind, start: usize, end: usize) -> Node {
        let span = self.span(start, end);
        Node { kind, span }
    }

    fn refuse<T>(&self, start: usize, end: usize, message: &str) -> Result<T, &'static str> {
        self.error
            .get_or_init(|| self.span(start, end).error(message));
        Err("")
    }
}

/// A string's contents, with escapes undone and each run of white space made one space.
fn unquote(quoted: &str) -> Rc<str> {
    let mut text = String::with_capacity(quoted.len());
    let mut characters = quoted.chars();
    while let Some(character) = characters.next() {
        match character {
            '\\' => text.extend(characters.next()),
            _ if !character.is_whitespace() => text.push(character),
            _ if text.ends_with(' ') => {}
            _ => text.push(' '),
        }
    }
    text.into()
}

fn is_word(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

peg::parser! {
    grammar lists(reader: &Reader) for str {
        pub rule file() -> Vec<Node> = "\u{feff}"? nodes:nodes(0) { nodes }

        rule nodes(depth: usize) -> Vec<Node> = _ nodes:(node:node(depth) _ { node })* { nodes }

        rule node(depth: usize) -> Node = list(depth) / text() / typed()

        rule list(depth: usize) -> Node
            = start:position!() "(" shallow(start, depth) items:nodes(depth + 1) closed(start)
              end:position!()
            { reader.node(Kind::List(items.into()), start, end) }

        rule shallow(start: usize, depth: usize) = {?
            if depth < MAX_NESTING {
                Ok(())
            } else {
                reader.refuse(start, start + 1, &format!("lists nest more than {MAX_NESTING} deep"))
            }
        }

        rule closed(start: usize)
            = ")" / ![_] {? reader.refuse(start, start + 1, "this `(` is never closed") }

        rule text() -> Node
            = start:position!() "\"" text:contents() "\"" end:position!()
              { reader.node(Kind::Text(unquote(text)), start, end) }
            / start:position!() "\"" contents() ![_]
              {? reader.refuse(start, start + 1, "this string is never closed") }

        rule contents() -> &'input str = $((
            [c if c != '"' && c != '\\' && (!c.is_control() || c.is_whitespace())]
            / "\\" ['"' | '\\']
        )*)

        rule typed() -> Node = name:atom() suffix:(":" suffix:atom() { suffix })? {
            match suffix {
                None => name,
                Some(suffix) => {
                    let span = Span { end: suffix.span.end, ..name.span };
                    Node { kind: Kind::Typed(Rc::new([name, suffix])), span }
                }
            }
        }

        rule atom() -> Node
            = start:position!() kind:atom_kind() end:position!() { reader.node(kind, start, end) }

        rule atom_kind() -> Kind
            = first:number() last:(".." last:number() { last })?
              { last.map_or(Kind::Number(first), |last| Kind::Range(first, last)) }
            / name:name() { Kind::Symbol(name.into()) }

        rule name() -> &'input str
            = start:position!()
              name:$(['a'..='z' | 'A'..='Z' | '_' | '%' | '='] [c if is_word(c) || c == '.' || c == '-']*)
        {?
            if name.len() <= MAX_NAME {
                Ok(name)
            } else {
                reader.refuse(start, start + 1, &format!("a name has at most {MAX_NAME} characters"))
            }
        }

        rule number() -> i64 = start:position!() text:$("-"? ['0'..='9'] [c if is_word(c)]*) {?
            parse_number(text).map_or_else(
                || reader.refuse(start, start + text.len(), "expected a number of at most 32 bits"),
                Ok,
            )
        }

        rule _ = quiet!{ ([c if c.is_whitespace()] / ";" [^ '\n' | '\r']*)* }
    }
}
