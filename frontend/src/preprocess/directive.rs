//! Directive lines, and the skipping of conditional groups.

use super::Preprocessor;
use crate::diagnostic::{Warning, closest};

use crate::literal::{self, Encoding};
use crate::name::Name;
use crate::source::{LineMark, Location};
use crate::token::{Kind, Token};

/// An `#if` whose `#endif` is yet to come.
pub struct Conditional {
    pub location: Location,
    taken: bool,
    seen_else: bool,
    /// The macro of an `#ifndef` that starts its file, and so may be an include guard.
    guard: Option<Name>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Test {
    Expression,
    Defined,
    Undefined,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Directive {
    Define,
    Undef,
    Include,
    IncludeNext,
    If(Test),
    Elif(Test),
    Else,
    Endif,
    Line,
    Error,
    Warning,
    Pragma,
    Ident,
}

const DIRECTIVES: [(&str, Directive); 17] = [
    ("define", Directive::Define),
    ("endif", Directive::Endif),
    ("if", Directive::If(Test::Expression)),
    ("ifdef", Directive::If(Test::Defined)),
    ("ifndef", Directive::If(Test::Undefined)),
    ("include", Directive::Include),
    ("else", Directive::Else),
    ("undef", Directive::Undef),
    ("elif", Directive::Elif(Test::Expression)),
    ("elifdef", Directive::Elif(Test::Defined)),
    ("elifndef", Directive::Elif(Test::Undefined)),
    ("include_next", Directive::IncludeNext),
    ("line", Directive::Line),
    ("error", Directive::Error),
    ("warning", Directive::Warning),
    ("pragma", Directive::Pragma),
    ("ident", Directive::Ident),
];

impl Preprocessor<'_> {
    /// Carries out the directive that `hash` starts, and skips any group that it turns off.
    pub(super) fn directive(&mut self, hash: Token) {
        self.lexer.in_directive = true;
        let word = self.text_token();
        let mut reading = true;
        match self.directive_named(word) {
            Some(Directive::Define) => self.define(),
            Some(Directive::Undef) => {
                if let Some(name) = self.macro_name() {
                    self.definitions.set(name.name, None);
                    self.expect_line_end();
                }
            }
            Some(directive @ (Directive::Include | Directive::IncludeNext)) => {
                return self.include(directive == Directive::IncludeNext);
            }
            Some(Directive::If(test)) => reading = self.open_conditional(test, hash, word),
            Some(directive @ (Directive::Elif(_) | Directive::Else | Directive::Endif)) => {
                reading = self.continue_conditional(directive, word);
            }
            Some(Directive::Line) => self.line_mark(word, Vec::new()),
            Some(directive @ (Directive::Error | Directive::Warning)) => {
                let tokens = self.rest_of_line();
                let text = format!(
                    "#{} {}",
                    self.text_of(word),
                    String::from_utf8_lossy(&self.spell(&tokens))
                );
                match directive {
                    Directive::Error => self.diagnostics.error(word.location, text),
                    _ => self.warn(Warning::Cpp, word.location, text),
                }
            }
            Some(Directive::Pragma) => {
                let tokens = self.rest_of_line();
                self.pragma(&tokens, word);
            }
            Some(Directive::Ident) => {}
            None if word.kind == Kind::Number => self.line_mark(word, vec![word]),
            None if word.kind == Kind::Newline => {}
            None => self.unknown_directive(word),
        }
        self.end_directive();
        if !reading {
            self.skip_group();
        }
    }

    fn directive_named(&self, word: Token) -> Option<Directive> {
        let spelling = word.spelling(&self.out.names);
        DIRECTIVES
            .iter()
            .find(|(name, _)| name.as_bytes() == spelling)
            .map(|&(_, directive)| directive)
    }

    fn unknown_directive(&mut self, word: Token) {
        let spelling = self.text_of(word);
        let known = DIRECTIVES.iter().map(|(name, _)| (name.as_bytes(), name));
        let advice =
            closest(spelling.as_bytes(), known).map(|name| format!("; did you mean '#{name}'?"));
        let text = format!(
            "unknown directive '#{spelling}'{}",
            advice.unwrap_or_default()
        );
        self.diagnostics.error(word.location, text);
    }

    fn rest_of_line(&mut self) -> Vec<Token> {
        std::iter::repeat_with(|| self.text_token())
            .take_while(|token| token.kind != Kind::Newline)
            .collect()
    }

    pub(super) fn expect_line_end(&mut self) {
        let token = self.unexpanded();
        if token.kind != Kind::Newline {
            self.warn(
                Warning::ExtraTokens,
                token.location,
                "extra tokens at the end of the directive".into(),
            );
        }
    }

    pub(super) fn end_directive(&mut self) {
        while self.unexpanded().kind != Kind::Newline {}
        self.lexer.in_directive = false;
    }

    fn open_conditional(&mut self, test: Test, hash: Token, word: Token) -> bool {
        let starts_file = hash.location.position == self.frame().first_token;
        let guard = (test == Test::Undefined && starts_file).then(|| {
            self.lexer
                .clone()
                .next(&self.text.bytes, &mut self.out.names)
                .name
        });
        let taken = self.test(test);
        self.conditionals.push(Conditional {
            location: word.location,
            taken,
            seen_else: false,
            guard,
        });
        taken
    }

    fn test(&mut self, test: Test) -> bool {
        if test == Test::Expression {
            return self.condition();
        }
        let Some(name) = self.macro_name() else {
            return false;
        };
        self.expect_line_end();
        self.is_defined(name.name) == (test == Test::Defined)
    }

    /// Handles `#elif`, `#else` or `#endif`. Returns whether the text after it is read.
    fn continue_conditional(&mut self, directive: Directive, word: Token) -> bool {
        let is_open = self.conditionals.len() > self.frame().conditionals;
        let Some(mut open) = self.conditionals.pop_if(|_| is_open) else {
            self.diagnostics.error(
                word.location,
                format!("#{} without #if", self.text_of(word)),
            );
            return true;
        };
        if directive == Directive::Endif {
            self.expect_line_end();
            let mut rest = self.lexer;
            rest.in_directive = false;
            if let Some(guard) = open
                .guard
                .filter(|_| rest.scan(&self.text.bytes).0 == Kind::End)
            {
                self.note_include_guard(guard);
            }
            return true;
        }
        if open.seen_else {
            self.diagnostics.error(
                word.location,
                format!("#{} after #else", self.text_of(word)),
            );
        }
        let reading = match directive {
            Directive::Elif(test) => !open.taken && self.test(test),
            _ => !open.taken,
        };
        open.seen_else |= directive == Directive::Else;
        self.conditionals.push(Conditional {
            taken: open.taken || reading,
            guard: None,
            ..open
        });
        reading
    }

    /// Skips to the next group that is read, or to the end of the file.
    fn skip_group(&mut self) {
        let mut depth = 0;
        while self.lexer.skip_to_directive(&self.text.bytes) {
            self.lexer.in_directive = true;
            let word = self.text_token();
            match self.directive_named(word) {
                Some(Directive::If(_)) => depth += 1,
                Some(Directive::Endif) if depth > 0 => depth -= 1,
                Some(directive @ (Directive::Elif(_) | Directive::Else | Directive::Endif))
                    if depth == 0 =>
                {
                    let reading = self.continue_conditional(directive, word);
                    self.end_directive();
                    if reading {
                        return;
                    }
                }
                _ => {}
            }
        }
    }

    /// `#line 12 "file"`, or the `# 12 "file"` of preprocessed text.
    fn line_mark(&mut self, word: Token, mut tokens: Vec<Token>) {
        self.expand_to_end(&mut tokens);
        let number = tokens
            .first()
            .and_then(|&token| self.text_of(token).parse::<u32>().ok());
        let Some(number) = number.filter(|&number| number <= i32::MAX as u32) else {
            return self
                .diagnostics
                .error(word.location, "expected a line number");
        };
        let file = match tokens.get(1).and_then(|&token| self.string_value(token)) {
            Some(name) => self.out.names.intern(&name),
            None => self.out.sources.point(word.location.position).file,
        };
        let offset = self.lexer.at as u32;
        let line_shift = number.wrapping_sub(self.text.line(offset).0 + 1);
        let source = self.frame().source;
        self.out.sources.files[source].line_marks.push(LineMark {
            offset: offset + 1,
            file,
            line_shift,
        });
    }

    pub(super) fn string_value(&self, token: Token) -> Option<Vec<u8>> {
        let mut value = Vec::new();
        let spelling = (token.kind == Kind::String).then(|| token.spelling(&self.out.names))?;
        literal::decode(spelling, Encoding::Plain, &mut value)
            .ok()
            .map(|()| value)
    }
}
