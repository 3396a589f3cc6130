//! Recursive descent over the token array. A function is named for its rule, which stands above it.
//!
//! The parser knows only syntax, and asks [`Checker`] for every node. A syntax error unwinds, as
//! [`Reported`], to the enclosing statement, member or declaration, and reading resumes after it.

mod assembly;
mod attribute;
mod declaration;
mod declarator;
mod expression;
mod hint;
mod initializer;
mod primary;
mod specifier;
mod statement;
mod tag;

pub use attribute::is_attribute;

use crate::ast::{Expr, Object, Span, Unit};
use crate::check::{Checker, Meaning};
use crate::diagnostic::{Diagnostics, Extent};
use crate::limits;
use crate::name::Name;
use crate::options::Options;
use crate::preprocess::{Pragma, PragmaKind, Preprocessed};
use crate::token::{self, Kind, Token};

/// A syntax error that is already in the diagnostics.
struct Reported;

type Parsed<T> = Result<T, Reported>;

struct Parser<'a> {
    check: Checker<'a>,
    tokens: &'a [Token],
    /// The next token. It never passes the final [`Kind::End`].
    at: u32,
    pragmas: &'a [Pragma],
    /// What `#pragma pack` asks from each token on.
    packs: Vec<(u32, Option<u32>)>,
    /// The file has no OpenMP directive that is ignored. One such as `critical` may be all that keeps
    /// the iterations of a parallel loop apart, even from another function.
    trusts_openmp: bool,
    /// The counters of the `for` loops so far.
    counters: Vec<Object>,
    nesting: u32,
    /// Assignments that compute the sizes of variable-length arrays, not yet placed in the code.
    sizes: Vec<Expr>,
    /// A record's definition was reported to lack its `;`, so the next declaration has begun.
    forgot_semicolon: bool,
    /// The file's early end is reported once, however many brackets it leaves open.
    reported_end: bool,
}

/// translation-unit: external-declaration*
pub fn translation_unit(
    input: &mut Preprocessed,
    options: &Options,
    diagnostics: &mut Diagnostics,
) -> Unit {
    let keywords = token::keywords(&mut input.names, options.standard);
    for token in input
        .tokens
        .iter_mut()
        .filter(|token| token.kind == Kind::Identifier)
    {
        token.kind = keywords.get(token.name).unwrap_or(Kind::Identifier);
    }
    let (tokens, pragmas) = (&input.tokens[..], &input.pragmas[..]);
    let check = Checker::new(
        tokens,
        &mut input.names,
        &input.sources,
        options,
        diagnostics,
    );
    let pack = |pragma: &Pragma| match pragma.kind {
        PragmaKind::Pack(bytes) => Some((pragma.token, bytes)),
        _ => None,
    };
    let mut parser = Parser {
        packs: [(0, None)]
            .into_iter()
            .chain(pragmas.iter().filter_map(pack))
            .collect(),
        check,
        tokens,
        at: 0,
        pragmas,
        trusts_openmp: pragmas
            .iter()
            .all(|pragma| pragma.kind != PragmaKind::IgnoredOpenMp),
        counters: Vec::new(),
        nesting: 0,
        sizes: Vec::new(),
        forgot_semicolon: false,
        reported_end: false,
    };
    while parser.goes_on() {
        let start = parser.at;
        parser.sizes.clear();
        parser.recovering(|parser| parser.external_declaration());
        if parser.at == start {
            parser.advance();
        }
    }
    let weak = pragmas.iter().filter_map(|pragma| {
        if let PragmaKind::Weak(name) = pragma.kind {
            Some(name)
        } else {
            None
        }
    });
    parser.check.finish(weak)
}

impl<'a> Parser<'a> {
    #[inline]
    fn kind(&self) -> Kind {
        self.tokens[self.at as usize].kind
    }

    fn name(&self) -> Name {
        self.tokens[self.at as usize].name
    }

    fn peek(&self, distance: u32) -> Kind {
        self.tokens
            .get((self.at + distance) as usize)
            .map_or(Kind::End, |token| token.kind)
    }

    /// What the identifier at `distance` means, if there is one and it is declared.
    #[inline]
    fn meaning(&self, distance: u32) -> Option<Meaning> {
        let token = self
            .tokens
            .get((self.at + distance) as usize)
            .filter(|token| token.kind == Kind::Identifier)?;
        self.check.scopes.meaning(token.name)
    }

    /// Like [`Parser::peek`], but an undeclared keyword of C23 is that keyword.
    fn word(&self, distance: u32) -> Kind {
        if let Some(Meaning::Keyword(kind)) = self.meaning(distance) {
            kind
        } else {
            self.peek(distance)
        }
    }

    fn goes_on(&self) -> bool {
        self.kind() != Kind::End && !self.check.diagnostics.is_fatal()
    }

    /// Steps over a token and gives its index.
    #[inline]
    fn advance(&mut self) -> u32 {
        let token = self.at;
        self.at += u32::from(self.kind() != Kind::End);
        token
    }

    #[inline]
    fn eat(&mut self, kind: Kind) -> bool {
        let found = self.kind() == kind;
        // Adding `u32::from(found)` instead is miscompiled by rustc 1.95 where a caller branches on it.
        if found {
            self.at += 1;
        }
        found
    }

    /// From `first` to the last token read.
    fn span(&self, first: u32, focus: u32) -> Span {
        Span {
            first,
            focus,
            last: self.at.saturating_sub(1),
        }
    }

    fn fail<T>(&mut self, span: impl Into<Span>, text: impl Into<String>) -> Parsed<T> {
        self.check.error(span, text);
        Err(Reported)
    }

    /// Reports that the next token is not `what`.
    #[cold]
    fn expected<T>(&mut self, what: &str) -> Parsed<T> {
        if self.kind() == Kind::End && std::mem::replace(&mut self.reported_end, true) {
            self.check.diagnostics.skip_notes();
            return Err(Reported);
        }
        let found = self.check.token_text(self.at);
        let text = match self.kind() {
            Kind::End => {
                return self.missing(format!("expected {what} before the end of the file"));
            }
            Kind::Stray if found.contains(['"', '\'']) => {
                "this literal has no closing quote".into()
            }
            Kind::Stray => format!("stray '{}' in the program", found.escape_debug()),
            _ => format!("expected {what} before '{found}'"),
        };
        self.fail(self.at, text)
    }

    /// Reports something missing just after the last token read.
    #[cold]
    fn missing<T>(&mut self, text: String) -> Parsed<T> {
        let extent = Extent {
            after: true,
            ..self.check.extent(self.at.saturating_sub(1))
        };
        self.check.diagnostics.error(extent, text);
        Err(Reported)
    }

    #[inline]
    fn expect(&mut self, kind: Kind) -> Parsed<u32> {
        match kind {
            _ if self.kind() == kind => Ok(self.advance()),
            Kind::Identifier => self.expected("a name"),
            _ => self.expected(&format!("'{}'", kind.spelling())),
        }
    }

    /// Reads the bracket that closes the one at `open`.
    #[inline]
    fn close(&mut self, kind: Kind, open: u32) -> Parsed<u32> {
        self.expect(kind).inspect_err(|_| {
            self.check.note(
                open,
                format!("to match this '{}'", self.check.token_text(open)),
            )
        })
    }

    fn parenthesized<T>(&mut self, rule: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let open = self.expect(Kind::LeftParen)?;
        let inside = rule(self)?;
        self.close(Kind::RightParen, open)?;
        Ok(inside)
    }

    /// Reads the `;` after `what`. One forgotten at the end of a line is taken as read.
    #[inline]
    fn semicolon(&mut self, what: &str) -> Parsed<()> {
        match self.kind() {
            Kind::Semicolon => self.expect(Kind::Semicolon).map(drop),
            Kind::Stray => self.expected("';'"),
            kind => {
                let reported = self.missing(format!("expected ';' after {what}"));
                let ends_line = kind == Kind::RightBrace
                    || self.tokens[self.at as usize].has(Token::STARTS_LINE);
                if ends_line { Ok(()) } else { reported }
            }
        }
    }

    /// Runs a rule that may contain itself, within the limit on nesting.
    #[inline]
    fn nested<T>(&mut self, rule: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.nesting >= limits::NESTING {
            self.check
                .diagnostics
                .fatal(self.check.extent(self.at), limits::too_deep());
            return Err(Reported);
        }
        self.nesting += 1;
        let result = rule(self);
        self.nesting -= 1;
        result
    }

    /// Runs a rule. After a syntax error, skips to the end of the statement or declaration.
    fn recovering(&mut self, rule: impl FnOnce(&mut Self) -> Parsed<()>) {
        let start = self.at;
        let depth = self.check.scopes.depth();
        let unevaluated = self.check.unevaluated;
        if rule(self).is_ok() {
            return;
        }
        while self.check.scopes.depth() > depth {
            self.check.scopes.leave();
        }
        self.check.unevaluated = unevaluated;
        if self.kind() == Kind::End {
            return;
        }
        let (failed_at, mut braces, mut in_for) = (std::mem::replace(&mut self.at, start), 0, 0);
        while self.goes_on() {
            match self.kind() {
                Kind::For if braces == 0 => in_for = 2,
                Kind::LeftBrace => (braces, in_for) = (braces + 1, 0),
                Kind::RightBrace if braces == 0 => return,
                Kind::RightBrace => braces -= 1,
                _ => {}
            }
            let token = self.advance();
            let ends = match self.tokens[token as usize].kind {
                Kind::Semicolon if in_for > 0 => {
                    in_for -= 1;
                    false
                }
                Kind::Semicolon => self.kind() != Kind::Else,
                Kind::RightBrace => !matches!(
                    self.kind(),
                    Kind::Semicolon | Kind::Comma | Kind::RightParen | Kind::Else | Kind::Elsewhere
                ),
                _ => false,
            };
            if ends && braces == 0 && token >= failed_at {
                return;
            }
        }
    }
}
