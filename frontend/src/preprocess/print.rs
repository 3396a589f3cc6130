//! The text that `-E` prints. Read again, it gives the same tokens on the same lines.

use super::Preprocessed;
use crate::name::Name;
use crate::options::Options;
use crate::source::Point;
use crate::token::Token;
use crate::{lex, literal};

/// A longer gap is bridged by a line marker instead of blank lines.
const MOST_BLANK_LINES: u32 = 8;

/// A line is not indented further, or a long one that pragmas cut up would grow with every piece.
const LAST_COLUMN: u32 = 200;

struct Printer<'a> {
    input: &'a Preprocessed,
    line_markers: bool,
    text: Vec<u8>,
    /// The source line that the last line of `text` stands for.
    at: Point,
}

pub fn print(input: &Preprocessed, options: &Options) -> Vec<u8> {
    if options.list_macros {
        return input.macro_list.clone();
    }
    let at = Point {
        file: Name::NONE,
        line: 0,
        column: 0,
    };
    let mut printer = Printer {
        input,
        line_markers: options.line_markers,
        text: Vec::new(),
        at,
    };
    printer.move_to(Point {
        file: input.sources.files[0].name,
        line: 1,
        column: 1,
    });
    let mut pragmas = input.pragmas.iter().peekable();
    let mut previous: &[u8] = b"";
    for (index, &token) in input.tokens.iter().enumerate() {
        while let Some(pragma) = pragmas.next_if(|pragma| pragma.token as usize == index) {
            printer.end_line();
            printer.move_to(Point {
                column: 1,
                ..printer.point(pragma.keyword)
            });
            printer
                .text
                .extend([b"#pragma ", &pragma.text[..]].concat());
            printer.end_line();
        }
        if index + 1 < input.tokens.len() {
            printer.token(token, previous);
            previous = token.spelling(&input.names);
        }
    }
    printer.end_line();
    printer.text
}

impl Printer<'_> {
    fn point(&self, token: Token) -> Point {
        self.input
            .sources
            .point(self.input.sources.root(token.location))
    }

    fn at_line_start(&self) -> bool {
        self.text.last().is_none_or(|&byte| byte == b'\n')
    }

    fn end_line(&mut self) {
        if !self.at_line_start() {
            self.text.push(b'\n');
            self.at.line = self.at.line.wrapping_add(1);
        }
    }

    fn move_to(&mut self, point: Point) {
        self.end_line();
        let gap = point.line.wrapping_sub(self.at.line);
        if self.line_markers && point.file == self.at.file && gap <= MOST_BLANK_LINES {
            self.text.extend((0..gap).map(|_| b'\n'));
        } else if self.line_markers {
            self.text.extend(format!("# {} ", point.line).bytes());
            self.text
                .extend(literal::quote(self.input.names.bytes(point.file)));
            self.text.push(b'\n');
        }
        self.text
            .extend((1..point.column.min(LAST_COLUMN)).map(|_| b' '));
        self.at = point;
    }

    fn token(&mut self, token: Token, previous: &[u8]) {
        let (point, spelling) = (self.point(token), token.spelling(&self.input.names));
        if point.file != self.at.file
            || point.line > self.at.line
            || token.has(Token::STARTS_LINE)
            || self.at_line_start()
        {
            self.move_to(point);
        } else if token.has(Token::AFTER_SPACE) || would_join(previous, spelling) {
            self.text.push(b' ');
        }
        self.text.extend_from_slice(spelling);
    }
}

fn would_join(left: &[u8], right: &[u8]) -> bool {
    matches!(
        (left, right),
        (b"/", [b'/' | b'*', ..]) | (b".", [b'.', ..])
    ) || lex::token(&[left, right].concat()).1 != left.len()
}
