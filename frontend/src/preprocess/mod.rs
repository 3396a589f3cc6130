//! The preprocessor: a main file in, one flat array of tokens out.
//!
//! Pragmas stand beside the array, each with the index of the token that follows it, so the parser
//! never meets one in the middle of a construct.

mod budget;
mod condition;
mod define;
mod directive;
mod expand;
mod include;
mod openmp;
mod pragma;
mod predefined;
mod print;
mod special;

pub use openmp::OpenMpLoop;
pub use pragma::{Pragma, PragmaKind};
pub use print::print;

use crate::Dependency;
use crate::diagnostic::{Diagnostics, Warning};
use crate::lex::Lexer;
use crate::name::{Name, NameMap, Names};
use crate::options::Options;
use crate::source::{Location, Sources, Text};
use crate::token::{Kind, Token};
use budget::Budget;
use define::Macro;
use directive::Conditional;
use include::{Frame, Headers};
use std::rc::Rc;

pub struct Preprocessed {
    /// Ends with [`Kind::End`].
    pub tokens: Vec<Token>,
    pub pragmas: Vec<Pragma>,
    pub names: Names,
    pub sources: Sources,
    pub dependencies: Vec<Dependency>,
    /// With `-dM`, the `#define` lines of the macros left at the end.
    macro_list: Vec<u8>,
}

struct Preprocessor<'a> {
    options: &'a Options<'a>,
    diagnostics: &'a mut Diagnostics,
    out: Preprocessed,

    /// The text being read, and the place in it. `frames` has the rest, and the files around it.
    text: Rc<Text>,
    lexer: Lexer,
    frames: Vec<Frame>,
    headers: Headers,
    conditionals: Vec<Conditional>,

    macros: Vec<Macro>,
    definitions: NameMap<Option<u32>>,
    /// The replacement lists of all macros.
    bodies: Vec<Token>,
    /// Tokens to read before the text, last first.
    pending: Vec<Token>,
    /// The macros being expanded, each until `pending` shrinks to the length beside it.
    active: Vec<(u32, usize)>,
    spare_buffers: Vec<Vec<Token>>,
    /// Macro calls and parentheses of `#if` around the current token.
    nesting: u32,
    in_condition: bool,
    budget: Budget,
    spelled_bytes: usize,
    counter: u32,
    saved: pragma::Saved,
}

pub fn file(
    name: &str,
    source: &[u8],
    options: &Options,
    diagnostics: &mut Diagnostics,
) -> Preprocessed {
    let mut preprocessor = Preprocessor {
        options,
        diagnostics,
        out: Preprocessed {
            tokens: Vec::with_capacity(source.len() / 2),
            pragmas: Vec::new(),
            names: Names::new(),
            sources: Sources::default(),
            dependencies: Vec::new(),
            macro_list: Vec::new(),
        },
        text: Rc::new(Text::new(b"".into(), false)),
        lexer: Lexer::new(0),
        frames: Vec::new(),
        headers: Headers::default(),
        conditionals: Vec::new(),
        macros: Vec::new(),
        definitions: NameMap::default(),
        bodies: Vec::new(),
        pending: Vec::new(),
        active: Vec::new(),
        spare_buffers: Vec::new(),
        nesting: 0,
        in_condition: false,
        budget: Budget::default(),
        spelled_bytes: 0,
        counter: 0,
        saved: pragma::Saved::default(),
    };
    preprocessor.open_main(name, source);
    preprocessor.predefine();
    preprocessor.run();
    if options.list_macros {
        preprocessor.out.macro_list = preprocessor.list_macros();
    }
    preprocessor.out
}

impl Preprocessor<'_> {
    fn run(&mut self) {
        let pragma_operator = self.out.names.intern(b"_Pragma");
        loop {
            self.copy_plain_text(pragma_operator);
            let token = self.expanded();
            match token.kind {
                Kind::End if self.close_file() => {}
                Kind::End => return self.out.tokens.push(token),
                Kind::Identifier if token.name == pragma_operator => self.pragma_operator(token),
                _ => self.out.tokens.push(token),
            }
        }
    }

    /// Passes on the tokens, up to the next that needs thought, that come straight from the text.
    fn copy_plain_text(&mut self, pragma_operator: Name) {
        if !self.pending.is_empty() || !self.active.is_empty() || self.diagnostics.is_fatal() {
            return;
        }
        let (text, mut lexer) = (&self.text.bytes[..], self.lexer);
        loop {
            let before = lexer;
            let token = lexer.next(text, &mut self.out.names);
            let is_plain = match token.kind {
                Kind::Identifier => token.name != pragma_operator && !self.is_defined(token.name),
                kind => !matches!(kind, Kind::Hash | Kind::End | Kind::OpenComment),
            };
            if !is_plain {
                self.lexer = before;
                return;
            }
            self.out.tokens.push(token);
        }
    }

    /// The next token of the current file, after any directives.
    fn text_token(&mut self) -> Token {
        self.budget.start_use();
        loop {
            if self.diagnostics.is_fatal() {
                self.lexer.at = self.text.bytes.len();
            }
            let token = self.lexer.next(&self.text.bytes, &mut self.out.names);
            match token.kind {
                Kind::Hash if token.has(Token::STARTS_LINE) => self.directive(token),
                Kind::OpenComment => self
                    .diagnostics
                    .fatal(token.location, "this comment never ends"),
                _ => return token,
            }
        }
    }

    fn text_of(&self, token: Token) -> String {
        token.text(&self.out.names)
    }

    fn is_defined(&self, name: Name) -> bool {
        self.definitions.get(name).is_some()
    }

    fn warn(&mut self, warning: Warning, location: Location, text: String) {
        let token = self.out.tokens.len() as u32;
        self.diagnostics
            .warn(warning, token, &self.out.sources, location.into(), text);
    }

    /// Enters one more level of recursion, or stops the run at the limit.
    fn nest(&mut self, location: Location) -> bool {
        let allowed = self.nesting < crate::limits::NESTING;
        match allowed {
            true => self.nesting += 1,
            false => self.stop(location, crate::limits::too_deep()),
        }
        allowed
    }

    /// Reports a fatal error and drops what is left to read.
    fn stop(&mut self, location: Location, text: String) {
        self.diagnostics.fatal(location, text);
        self.pending.clear();
    }

    /// The tokens' spellings, with a space wherever the source has any.
    fn spell(&self, tokens: &[Token]) -> Vec<u8> {
        let mut text = Vec::new();
        for token in tokens {
            if !text.is_empty() && token.has(Token::AFTER_SPACE | Token::STARTS_LINE) {
                text.push(b' ');
            }
            text.extend_from_slice(token.spelling(&self.out.names));
        }
        text
    }
}
