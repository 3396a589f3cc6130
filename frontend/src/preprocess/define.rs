//! `#define`: reads a macro into the form that `expand` substitutes into.
//!
//! In that form parameters are numbered, and `#` and `##` are flags on their operands.

use super::Preprocessor;
use super::special::Special;
use crate::diagnostic::Warning;
use crate::limits::MACRO_PARAMETERS;
use crate::name::Name;
use crate::source::Location;
use crate::token::{Kind, Token};
use std::ops::Range;

pub struct Macro {
    pub name: Name,
    pub location: Location,
    /// `None` for an object-like macro.
    pub parameters: Option<Vec<Name>>,
    /// The last parameter takes the remaining arguments.
    pub variadic: bool,
    /// In `Preprocessor::bodies`.
    pub body: Range<usize>,
    pub special: Option<Special>,
    pub expanding: bool,
}

impl Macro {
    pub fn new(name: Name, location: Location) -> Macro {
        Macro {
            name,
            location,
            parameters: None,
            variadic: false,
            body: 0..0,
            special: None,
            expanding: false,
        }
    }
}

type Malformed = (Location, String);

impl Preprocessor<'_> {
    pub(super) fn define(&mut self) {
        let Some(name) = self.macro_name() else {
            return;
        };
        let mut new = Macro::new(name.name, name.location);
        if self.text.bytes.get(self.lexer.at) == Some(&b'(')
            && let Err((location, text)) = self.parameters(&mut new)
        {
            return self.diagnostics.error(location, text);
        }
        let start = self.bodies.len();
        if let Err((location, text)) = self.replacement_list(&new, Kind::Newline) {
            return self.diagnostics.error(location, text);
        }
        new.body = start..self.bodies.len();
        if let Some(old) = self
            .definitions
            .get(new.name)
            .map(|old| &self.macros[old as usize])
            && self.definition_text(old) != self.definition_text(&new)
        {
            let previous = old.location;
            self.warn(
                Warning::MacroRedefined,
                new.location,
                format!("'{}' redefined", self.text_of(name)),
            );
            self.diagnostics
                .note(previous, "the previous definition is here");
        }
        self.add_macro(new);
    }

    pub(super) fn add_macro(&mut self, new: Macro) {
        self.definitions
            .set(new.name, Some(self.macros.len() as u32));
        self.macros.push(new);
    }

    pub(super) fn macro_name(&mut self) -> Option<Token> {
        let token = self.text_token();
        if token.kind != Kind::Identifier {
            self.diagnostics
                .error(token.location, "expected the name of a macro");
            return None;
        }
        Some(token)
    }

    fn parameters(&mut self, new: &mut Macro) -> Result<(), Malformed> {
        self.text_token();
        let parameters = new.parameters.insert(Vec::new());
        loop {
            let mut token = self.text_token();
            match token.kind {
                Kind::RightParen if parameters.is_empty() => return Ok(()),
                _ if parameters.len() >= MACRO_PARAMETERS => {
                    return Err((
                        token.location,
                        format!("the macro has more than {MACRO_PARAMETERS} parameters"),
                    ));
                }
                Kind::Ellipsis => parameters.push(self.out.names.intern(b"__VA_ARGS__")),
                Kind::Identifier if parameters.contains(&token.name) => {
                    return Err((token.location, "duplicate macro parameter".into()));
                }
                Kind::Identifier => {
                    parameters.push(token.name);
                    token = self.text_token();
                }
                _ => {
                    return Err((
                        token.location,
                        "expected the name of a macro parameter".into(),
                    ));
                }
            }
            if token.kind == Kind::Ellipsis {
                new.variadic = true;
                token = self.text_token();
            }
            match token.kind {
                Kind::RightParen => return Ok(()),
                Kind::Comma if !new.variadic => {}
                _ => {
                    return Err((
                        token.location,
                        "expected ')' after the macro's parameters".into(),
                    ));
                }
            }
        }
    }

    /// Appends to `bodies` up to `end`: the end of the line, or the `)` that closes `__VA_OPT__`.
    fn replacement_list(&mut self, new: &Macro, end: Kind) -> Result<(), Malformed> {
        let (mut last, mut depth) = (None::<usize>, 0);
        loop {
            let mut token = self.text_token();
            let hash = (token.kind == Kind::Hash && new.parameters.is_some()).then_some(token);
            if let Some(hash) = hash {
                token = self.text_token();
                token.take_spacing(hash);
                token.flags |= Token::STRINGIZED;
            }
            self.classify(&mut token, new, end);
            match token.kind {
                Kind::Parameter | Kind::Optional => {}
                _ if hash.is_some() => {
                    return Err((
                        token.location,
                        "'#' is not followed by a macro parameter".into(),
                    ));
                }
                kind if kind == end && (end == Kind::Newline || depth == 0) => {
                    return match last.is_some_and(|last| self.bodies[last].has(Token::PASTES)) {
                        true => Err((token.location, "'##' cannot end a macro".into())),
                        false => Ok(()),
                    };
                }
                Kind::Newline => {
                    return Err((token.location, "expected ')' to close '__VA_OPT__'".into()));
                }
                Kind::HashHash => {
                    self.bodies
                        [last.ok_or((token.location, "'##' cannot start a macro".into()))?]
                    .flags |= Token::PASTES;
                    continue;
                }
                Kind::LeftParen => depth += 1,
                Kind::RightParen => depth -= 1,
                _ => {}
            }
            let index = *last.insert(self.bodies.len());
            self.bodies.push(token);
            if token.kind == Kind::Optional {
                if self.text_token().kind != Kind::LeftParen {
                    return Err((token.location, "expected '(' after '__VA_OPT__'".into()));
                }
                self.replacement_list(new, Kind::RightParen)?;
                self.bodies[index].name = Name((self.bodies.len() - index - 1) as u32);
            }
        }
    }

    /// Recognizes a parameter or `__VA_OPT__`.
    fn classify(&self, token: &mut Token, new: &Macro, end: Kind) {
        let (Kind::Identifier, Some(parameters)) = (token.kind, &new.parameters) else {
            return;
        };
        if let Some(index) = parameters.iter().position(|&name| name == token.name) {
            (token.kind, token.name) = (Kind::Parameter, Name(index as u32));
        } else if new.variadic
            && end == Kind::Newline
            && self.out.names.bytes(token.name) == b"__VA_OPT__"
        {
            token.kind = Kind::Optional;
        }
    }

    /// What follows `#define`, in a normal spacing.
    fn definition_text(&self, definition: &Macro) -> Vec<u8> {
        let names = &self.out.names;
        let mut text = names.bytes(definition.name).to_vec();
        let parameters = definition.parameters.as_deref();
        if let Some(parameters) = parameters {
            let list: Vec<_> = parameters.iter().map(|&name| names.text(name)).collect();
            let dots = if definition.variadic { "..." } else { "" };
            text.extend(format!("({}{dots})", list.join(",").replace("__VA_ARGS__", "")).bytes());
        }
        let mut optional_end = None;
        for (index, &token) in self.bodies[definition.body.clone()].iter().enumerate() {
            text.extend((index == 0 || token.has(Token::AFTER_SPACE)).then_some(b' '));
            text.extend(token.has(Token::STRINGIZED).then_some(b'#'));
            text.extend_from_slice(match (token.kind, parameters) {
                (Kind::Parameter, Some(parameters)) => names.bytes(parameters[token.name.index()]),
                (Kind::Optional, _) => {
                    optional_end = Some(index + token.name.index());
                    b"__VA_OPT__("
                }
                _ => token.spelling(names),
            });
            text.extend((optional_end == Some(index)).then_some(b')'));
            text.extend(if token.has(Token::PASTES) { " ##" } else { "" }.bytes());
        }
        text
    }

    pub(super) fn list_macros(&self) -> Vec<u8> {
        let defined = self
            .definitions
            .iter()
            .filter_map(|(_, index)| Some(&self.macros[index? as usize]));
        let lines = defined.filter(|definition| definition.special.is_none());
        lines
            .flat_map(|definition| {
                [b"#define ", &self.definition_text(definition)[..], b"\n"].concat()
            })
            .collect()
    }
}
