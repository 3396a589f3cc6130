//! Bytes to preprocessing tokens. Line splices are already gone (see `source`).

use crate::name::{Name, Names};
use crate::source::Location;
use crate::token::{Kind, Token};

const IS_WORD: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0;
    while byte < 256 {
        table[byte] =
            matches!(byte as u8, b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' | b'_' | b'$' | 0x80..);
        byte += 1;
    }
    table
};

/// A position in a text. The text is passed to each call, so that its owner stays free.
#[derive(Clone, Copy)]
pub struct Lexer {
    pub at: usize,
    /// The position of the text's first byte among all sources.
    pub base: u32,
    /// Whether the end of the line is a token.
    pub in_directive: bool,
    flags: u8,
}

impl Lexer {
    pub fn new(base: u32) -> Lexer {
        Lexer {
            at: 0,
            base,
            in_directive: false,
            flags: Token::STARTS_LINE,
        }
    }

    #[inline]
    pub fn next(&mut self, text: &[u8], names: &mut Names) -> Token {
        let (kind, start) = self.scan(text);
        let spelling = &text[start..self.at];
        let name = match kind {
            Kind::Identifier if spelling.contains(&b'\\') => {
                names.intern(&crate::literal::identifier(spelling))
            }
            Kind::Identifier | Kind::Number | Kind::Character | Kind::String | Kind::Stray => {
                names.intern(spelling)
            }
            _ => Name::NONE,
        };
        let location = Location::at(self.base + start as u32);
        Token {
            kind,
            flags: std::mem::take(&mut self.flags),
            name,
            location,
        }
    }

    /// Steps over one token, and returns its kind and where it starts.
    #[inline(always)]
    pub fn scan(&mut self, text: &[u8]) -> (Kind, usize) {
        loop {
            let start = self.at;
            let Some(&byte) = text.get(start) else {
                return (
                    if self.in_directive {
                        Kind::Newline
                    } else {
                        Kind::End
                    },
                    start,
                );
            };
            match byte {
                b' ' | b'\t' | b'\r' | 0x0b | 0x0c => {
                    self.at += 1;
                    self.flags |= Token::AFTER_SPACE;
                }
                b'\n' if self.in_directive => return (Kind::Newline, start),
                b'\n' => {
                    self.at += 1;
                    self.flags = Token::STARTS_LINE;
                }
                b'/' if text.get(start + 1) == Some(&b'/') => self.at = line_end(text, start),
                b'/' if text.get(start + 1) == Some(&b'*') => {
                    self.flags |= Token::AFTER_SPACE;
                    let Some(length) = comment_length(&text[start + 2..]) else {
                        self.at = text.len();
                        return (Kind::OpenComment, start);
                    };
                    self.at += 2 + length;
                }
                _ => {
                    let (kind, length) = token(&text[start..]);
                    self.at += length;
                    return (kind, start);
                }
            }
        }
    }

    /// Steps past the next `#` that starts a line. Returns false at the end of the text.
    pub fn skip_to_directive(&mut self, text: &[u8]) -> bool {
        self.in_directive = false;
        loop {
            let (kind, _) = self.scan(text);
            let starts_line = std::mem::take(&mut self.flags) & Token::STARTS_LINE != 0;
            match kind {
                Kind::End => return false,
                Kind::Hash if starts_line => return true,
                _ => {}
            }
        }
    }

    /// Takes `<name>` or `"name"`, with its delimiters, if one comes next on the line.
    pub fn header_name<'t>(&mut self, text: &'t [u8]) -> Option<&'t [u8]> {
        let (_, start) = self.clone().scan(text);
        let close = match text.get(start)? {
            b'<' => b'>',
            b'"' => b'"',
            _ => return None,
        };
        let length = memchr::memchr(close, &text[start + 1..line_end(text, start)])?;
        self.at = start + length + 2;
        Some(&text[start..self.at])
    }
}

pub fn line_end(text: &[u8], from: usize) -> usize {
    memchr::memchr(b'\n', &text[from..]).map_or(text.len(), |length| from + length)
}

fn comment_length(body: &[u8]) -> Option<usize> {
    memchr::memchr_iter(b'/', body)
        .find(|&at| at > 0 && body[at - 1] == b'*')
        .map(|at| at + 1)
}

/// The kind and length of the token that starts `text`, which is not empty.
#[inline(always)]
pub fn token(text: &[u8]) -> (Kind, usize) {
    match text[0] {
        b'(' => (Kind::LeftParen, 1),
        b')' => (Kind::RightParen, 1),
        b',' => (Kind::Comma, 1),
        b';' => (Kind::Semicolon, 1),
        b'0'..=b'9' => (Kind::Number, number_length(text)),
        b'L' | b'u' | b'U' | b'\\' | b'.' | b'"' | b'\'' => ambiguous(text),
        first if IS_WORD[first as usize] => (Kind::Identifier, word_length(text)),
        _ => punctuator(text),
    }
}

/// A token whose first byte does not tell its kind.
fn ambiguous(text: &[u8]) -> (Kind, usize) {
    match text {
        [b'.', b'0'..=b'9', ..] => (Kind::Number, number_length(text)),
        [b'"' | b'\'', ..] => quoted(text, 0),
        [b'L' | b'u' | b'U', b'"' | b'\'', ..] => quoted(text, 1),
        [b'u', b'8', b'"' | b'\'', ..] => quoted(text, 2),
        [b'\\', b'u' | b'U', ..] | [b'L' | b'u' | b'U', ..] => {
            (Kind::Identifier, word_length(text))
        }
        _ => punctuator(text),
    }
}

#[inline]
fn word_length(text: &[u8]) -> usize {
    let mut at = word_end(text, 0);
    while let [b'\\', b'u' | b'U', ..] = text[at..] {
        at = word_end(text, at + 1);
    }
    at
}

#[inline]
fn word_end(text: &[u8], from: usize) -> usize {
    from + text[from..]
        .iter()
        .take_while(|&&byte| IS_WORD[byte as usize])
        .count()
}

fn number_length(text: &[u8]) -> usize {
    let mut at = 1;
    loop {
        at = word_end(text, at);
        at += match text[at - 1..] {
            [b'e' | b'E' | b'p' | b'P', b'+' | b'-', ..] | [_, b'.', ..] => 1,
            [_, b'\'', digit, ..] if digit.is_ascii_hexdigit() => 1,
            _ => return at,
        };
    }
}

fn quoted(text: &[u8], prefix: usize) -> (Kind, usize) {
    let quote = text[prefix];
    let mut at = prefix + 1;
    while let Some(&byte) = text.get(at).filter(|&&byte| byte != b'\n') {
        if byte == quote {
            return (
                if quote == b'"' {
                    Kind::String
                } else {
                    Kind::Character
                },
                at + 1,
            );
        }
        at += if byte == b'\\' { 2 } else { 1 };
    }
    (Kind::Stray, line_end(text, prefix))
}

fn punctuator(text: &[u8]) -> (Kind, usize) {
    use Kind::*;
    match text {
        [b'%', b':', b'%', b':', ..] => (HashHash, 4),
        [b'.', b'.', b'.', ..] => (Ellipsis, 3),
        [b'<', b'<', b'=', ..] => (ShiftLeftEqual, 3),
        [b'>', b'>', b'=', ..] => (ShiftRightEqual, 3),
        [b'-', b'>', ..] => (Arrow, 2),
        [b'+', b'+', ..] => (PlusPlus, 2),
        [b'-', b'-', ..] => (MinusMinus, 2),
        [b'<', b'<', ..] => (ShiftLeft, 2),
        [b'>', b'>', ..] => (ShiftRight, 2),
        [b'<', b'=', ..] => (LessEqual, 2),
        [b'>', b'=', ..] => (GreaterEqual, 2),
        [b'=', b'=', ..] => (EqualEqual, 2),
        [b'!', b'=', ..] => (BangEqual, 2),
        [b'&', b'&', ..] => (AmpAmp, 2),
        [b'|', b'|', ..] => (PipePipe, 2),
        [b'+', b'=', ..] => (PlusEqual, 2),
        [b'-', b'=', ..] => (MinusEqual, 2),
        [b'*', b'=', ..] => (StarEqual, 2),
        [b'/', b'=', ..] => (SlashEqual, 2),
        [b'%', b'=', ..] => (PercentEqual, 2),
        [b'&', b'=', ..] => (AmpEqual, 2),
        [b'|', b'=', ..] => (PipeEqual, 2),
        [b'^', b'=', ..] => (CaretEqual, 2),
        [b'#', b'#', ..] => (HashHash, 2),
        [b'<', b':', ..] => (LeftBracket, 2),
        [b':', b'>', ..] => (RightBracket, 2),
        [b'<', b'%', ..] => (LeftBrace, 2),
        [b'%', b'>', ..] => (RightBrace, 2),
        [b'%', b':', ..] => (Hash, 2),
        _ => (single_byte(text[0]), 1),
    }
}

fn single_byte(byte: u8) -> Kind {
    use Kind::*;
    match byte {
        b'[' => LeftBracket,
        b']' => RightBracket,
        b'{' => LeftBrace,
        b'}' => RightBrace,
        b'.' => Dot,
        b':' => Colon,
        b'?' => Question,
        b'+' => Plus,
        b'-' => Minus,
        b'*' => Star,
        b'/' => Slash,
        b'%' => Percent,
        b'&' => Amp,
        b'|' => Pipe,
        b'^' => Caret,
        b'~' => Tilde,
        b'!' => Bang,
        b'<' => Less,
        b'>' => Greater,
        b'=' => Equal,
        b'#' => Hash,
        _ => Stray,
    }
}
