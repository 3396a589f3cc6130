//! Macro expansion.
//!
//! A replacement goes on top of the `pending` stack and is read again from there. Its macro is
//! disabled until the stack shrinks below it, and a disabled macro's name is painted for good.

use super::Preprocessor;
use crate::name::Name;
use crate::source::Expansion;
use crate::token::{Kind, Token};
use crate::{lex, limits, literal};
use smallvec::SmallVec;
use std::ops::Range;

/// One use of a macro.
struct Call {
    expansion: u32,
    variadic: bool,
    /// The arguments as written, followed by their expansions as those are needed.
    tokens: Vec<Token>,
    arguments: SmallVec<[Argument; 4]>,
}

#[derive(Clone, Default)]
struct Argument {
    written: Range<usize>,
    expanded: Option<Range<usize>>,
}

impl Preprocessor<'_> {
    /// The next token, not expanded.
    #[inline]
    pub(super) fn unexpanded(&mut self) -> Token {
        while let Some(&(index, level)) = self.active.last()
            && self.pending.len() <= level
        {
            self.macros[index as usize].expanding = false;
            self.active.pop();
        }
        let Some(mut token) = self.pending.pop() else {
            return self.text_token();
        };
        if self
            .macro_of(token)
            .is_some_and(|index| self.macros[index as usize].expanding)
        {
            token.flags |= Token::PAINTED;
        }
        token
    }

    fn macro_of(&self, token: Token) -> Option<u32> {
        let may_expand = token.kind == Kind::Identifier && !token.has(Token::PAINTED);
        may_expand.then(|| self.definitions.get(token.name))?
    }

    /// The next token that is not a macro to replace.
    #[inline]
    pub(super) fn expanded(&mut self) -> Token {
        loop {
            let token = self.unexpanded();
            let Some(index) = self.macro_of(token) else {
                return token;
            };
            let definition = &self.macros[index as usize];
            if let Some(special) = definition.special {
                return self.special(special, token);
            }
            if definition.parameters.is_some() && self.next_kind() != Kind::LeftParen {
                return token;
            }
            self.replace(index, token);
        }
    }

    pub(super) fn next_kind(&self) -> Kind {
        match self.pending.last() {
            Some(token) => token.kind,
            None => self.lexer.clone().scan(&self.text.bytes).0,
        }
    }

    fn replace(&mut self, index: u32, name: Token) {
        let root = self.out.sources.root(name.location);
        self.out.sources.expansions.push(Expansion {
            name: name.name,
            call: name.location,
            root,
        });
        let definition = &self.macros[index as usize];
        let body = definition.body.clone();
        let wanted = definition.parameters.as_ref().map(Vec::len);
        let mut call = Call {
            expansion: self.out.sources.expansions.len() as u32,
            variadic: definition.variadic,
            tokens: self.spare_buffers.pop().unwrap_or_default(),
            arguments: SmallVec::new(),
        };
        let mut result = self.spare_buffers.pop().unwrap_or_default();
        if wanted.is_none_or(|wanted| self.arguments(&mut call, wanted, index, name))
            && self.nest(name.location)
        {
            self.substitute(body, &mut call, &mut result);
            self.nesting -= 1;
        }
        if self.spend(result.len() + 1, name) {
            match result.first_mut() {
                Some(first) => first.take_spacing(name),
                None => self.pass_on_spacing(name),
            }
            self.macros[index as usize].expanding = true;
            self.active.push((index, self.pending.len()));
            self.pending.extend(result.iter().rev());
        }
        for mut buffer in [call.tokens, result] {
            buffer.clear();
            self.spare_buffers.push(buffer);
        }
    }

    /// Keeps the space before a macro that expanded to nothing.
    fn pass_on_spacing(&mut self, name: Token) {
        if let Some(next) = self.pending.last_mut() {
            next.flags |= name.flags & Token::AFTER_SPACE;
        }
    }

    /// Reads a parenthesized argument list. Returns whether it suits the macro.
    fn arguments(&mut self, call: &mut Call, wanted: usize, index: u32, name: Token) -> bool {
        self.unexpanded();
        let (mut depth, mut start) = (0, 0);
        loop {
            let token = self.unexpanded();
            let takes_commas = call.variadic && call.arguments.len() + 1 == wanted;
            match token.kind {
                Kind::End | Kind::Newline => {
                    let text = format!(
                        "the arguments of macro '{}' have no closing ')'",
                        self.text_of(name)
                    );
                    self.stop(name.location, text);
                    return false;
                }
                Kind::Comma if takes_commas => {}
                Kind::Comma | Kind::RightParen if depth == 0 => {
                    call.arguments.push(Argument {
                        written: start..call.tokens.len(),
                        expanded: None,
                    });
                    start = call.tokens.len();
                    match token.kind {
                        Kind::Comma => continue,
                        _ => break,
                    }
                }
                Kind::LeftParen => depth += 1,
                Kind::RightParen => depth -= 1,
                _ => {}
            }
            call.tokens.push(token);
        }
        let given = call.arguments.len();
        if call.variadic && given + 1 == wanted {
            call.arguments.push(Argument::default());
        } else if given != wanted && (wanted, given, call.tokens.len()) != (0, 1, 0) {
            let least = if call.variadic {
                format!("at least {}", wanted - 1)
            } else {
                wanted.to_string()
            };
            let text = format!(
                "macro '{}' takes {least} argument(s), but is given {given}",
                self.text_of(name)
            );
            self.diagnostics.error(name.location, text);
            self.diagnostics
                .note(self.macros[index as usize].location, "it is defined here");
            call.arguments.resize(wanted, Argument::default());
        }
        self.spend(call.tokens.len(), name)
    }

    /// Appends `bodies[body]` to `result`, with arguments in place and `#` and `##` applied.
    fn substitute(&mut self, mut body: Range<usize>, call: &mut Call, result: &mut Vec<Token>) {
        // After `##`: whether its left operand gave any token.
        let mut left_operand: Option<bool> = None;
        while let Some(at) = body.next() {
            let item = self.bodies[at];
            let start = result.len();
            let as_written = left_operand.is_some() || item.has(Token::PASTES | Token::STRINGIZED);
            let mut token = Token {
                flags: item.flags & Token::AFTER_SPACE,
                ..item
            };
            token.location.expansion = call.expansion;
            match item.kind {
                Kind::Parameter => {
                    let range = self.argument(call, item.name.index(), as_written);
                    if !self.affords(result.len() + range.len(), token) {
                        return;
                    }
                    result.extend_from_slice(&call.tokens[range]);
                }
                Kind::Optional => {
                    body.start += item.name.index();
                    if !self
                        .argument(call, call.arguments.len() - 1, false)
                        .is_empty()
                    {
                        self.substitute(at + 1..body.start, call, result);
                    }
                }
                _ => result.push(token),
            }
            if item.has(Token::STRINGIZED) {
                let name = self.stringize(&result[start..], token);
                result.truncate(start);
                result.push(Token {
                    kind: Kind::String,
                    name,
                    ..token
                });
            }
            let gave_tokens = result
                .get_mut(start)
                .map(|first| first.take_spacing(item))
                .is_some();
            if left_operand == Some(true) {
                let is_rest = call.variadic
                    && item.kind == Kind::Parameter
                    && item.name.index() + 1 == call.arguments.len();
                match (
                    is_rest && self.bodies[at - 1].kind == Kind::Comma,
                    gave_tokens,
                ) {
                    (true, false) => result.truncate(start - 1),
                    (false, true) => self.paste(result, start),
                    _ => {}
                }
            }
            let has_left = (gave_tokens || left_operand == Some(true)) && !result.is_empty();
            left_operand = item.has(Token::PASTES).then_some(has_left);
        }
    }

    /// Where in `call.tokens` an argument is, as written or fully expanded.
    fn argument(&mut self, call: &mut Call, index: usize, as_written: bool) -> Range<usize> {
        let Argument { written, expanded } = call.arguments[index].clone();
        if as_written {
            return written;
        }
        let range = expanded.unwrap_or_else(|| {
            if call.tokens[written.clone()]
                .iter()
                .all(|&token| self.macro_of(token).is_none())
            {
                return written;
            }
            let start = call.tokens.len();
            self.pending.push(Token {
                kind: Kind::End,
                ..call.tokens[written.start]
            });
            self.pending.extend(call.tokens[written].iter().rev());
            self.expand_to_end(&mut call.tokens);
            start..call.tokens.len()
        });
        call.arguments[index].expanded = Some(range.clone());
        range
    }

    /// Expands up to the end of a directive, or to an `End` that the caller put in `pending`.
    pub(super) fn expand_to_end(&mut self, tokens: &mut Vec<Token>) {
        loop {
            match self.expanded() {
                Token {
                    kind: Kind::End | Kind::Newline,
                    ..
                } => return,
                token => tokens.push(token),
            }
        }
    }

    fn stringize(&mut self, tokens: &[Token], at: Token) -> Name {
        let mut text = vec![b'"'];
        for (index, token) in tokens.iter().enumerate() {
            text.extend(
                (index > 0 && token.has(Token::AFTER_SPACE | Token::STARTS_LINE)).then_some(b' '),
            );
            match (token.kind, token.spelling(&self.out.names)) {
                (Kind::String | Kind::Character, spelling) => {
                    literal::push_escaped(spelling, &mut text)
                }
                (_, spelling) => text.extend_from_slice(spelling),
            }
            if text.len() + self.spelled_bytes > limits::SPELLED_BYTES {
                break;
            }
        }
        text.push(b'"');
        self.new_spelling(&text, at)
    }

    /// Joins `result[right]` to the token before it.
    fn paste(&mut self, result: &mut Vec<Token>, right: usize) {
        if self.diagnostics.is_fatal() {
            return;
        }
        let left = result[right - 1];
        let mut text = SmallVec::<[u8; 64]>::from_slice(left.spelling(&self.out.names));
        text.extend_from_slice(result[right].spelling(&self.out.names));
        let (kind, length) = lex::token(&text);
        if length < text.len() {
            let (a, b) = (self.text_of(left), self.text_of(result[right]));
            return self.diagnostics.error(
                left.location,
                format!("pasting '{a}' and '{b}' does not give one token"),
            );
        }
        let name = if kind.spelling().is_empty() {
            self.new_spelling(&text, left)
        } else {
            Name::NONE
        };
        result[right - 1] = Token {
            kind,
            name,
            flags: left.flags & !Token::PAINTED,
            ..left
        };
        result.remove(right);
    }

    fn new_spelling(&mut self, text: &[u8], at: Token) -> Name {
        self.spelled_bytes += text.len();
        if self.spelled_bytes > limits::SPELLED_BYTES {
            self.stop(
                at.location,
                format!(
                    "'#' and '##' produce more than {} bytes",
                    limits::SPELLED_BYTES
                ),
            );
        }
        self.out.names.intern(text)
    }
}
