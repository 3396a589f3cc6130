//! The macros whose value is computed: `__LINE__`, `defined`, `__has_include` and their kin.

use super::Preprocessor;
use super::define::Macro;
use crate::source::Location;
use crate::token::{Kind, Token};
use crate::{limits, literal};
use std::time::{SystemTime, UNIX_EPOCH};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Special {
    Line,
    File,
    FileName,
    BaseFile,
    IncludeLevel,
    Counter,
    Date,
    Time,
    Defined,
    HasInclude,
    HasIncludeNext,
    HasAttribute,
    HasBuiltin,
    HasFeature,
}

const SPECIALS: [(&str, Special); 16] = [
    ("__LINE__", Special::Line),
    ("__FILE__", Special::File),
    ("__FILE_NAME__", Special::FileName),
    ("__BASE_FILE__", Special::BaseFile),
    ("__INCLUDE_LEVEL__", Special::IncludeLevel),
    ("__COUNTER__", Special::Counter),
    ("__DATE__", Special::Date),
    ("__TIME__", Special::Time),
    ("defined", Special::Defined),
    ("__has_include", Special::HasInclude),
    ("__has_include_next", Special::HasIncludeNext),
    ("__has_attribute", Special::HasAttribute),
    ("__has_c_attribute", Special::HasAttribute),
    ("__has_builtin", Special::HasBuiltin),
    ("__has_feature", Special::HasFeature),
    ("__has_extension", Special::HasFeature),
];

impl Preprocessor<'_> {
    pub(super) fn define_specials(&mut self) {
        for (name, special) in SPECIALS {
            let name = self.out.names.intern(name.as_bytes());
            self.add_macro(Macro {
                special: Some(special),
                ..Macro::new(name, Location::at(0))
            });
        }
    }

    /// The token that replaces `token`, a use of `special`.
    pub(super) fn special(&mut self, special: Special, token: Token) -> Token {
        self.spend(limits::COMPUTED_MACRO_TOKENS, token);
        let point = |this: &Self| {
            this.out
                .sources
                .point(this.out.sources.root(token.location))
        };
        let number = |value: u32| (Kind::Number, value.to_string().into_bytes());
        let string = |text: &[u8]| (Kind::String, literal::quote(text));
        let names = &self.out.names;
        let (kind, spelling) = match special {
            Special::Line => number(point(self).line),
            Special::File => string(names.bytes(point(self).file)),
            Special::FileName => string(
                names
                    .bytes(point(self).file)
                    .rsplit(|&byte| byte == b'/')
                    .next()
                    .unwrap_or_default(),
            ),
            Special::BaseFile => string(names.bytes(self.out.sources.files[0].name)),
            Special::IncludeLevel => number(self.frames.len() as u32 - 1),
            Special::Counter => {
                self.counter += 1;
                number(self.counter - 1)
            }
            Special::Date => string(date(now() / 86_400).as_bytes()),
            Special::Time => {
                let now = now();
                string(
                    format!(
                        "{:02}:{:02}:{:02}",
                        now / 3600 % 24,
                        now / 60 % 60,
                        now % 60
                    )
                    .as_bytes(),
                )
            }
            Special::Defined if !self.in_condition => return token,
            _ => number(self.query(special, token).into()),
        };
        Token {
            kind,
            name: self.out.names.intern(&spelling),
            ..token
        }
    }

    /// Reads the operand of `defined` or a `__has_` operator, and answers it.
    fn query(&mut self, special: Special, operator: Token) -> bool {
        let parenthesized = self.next_kind() == Kind::LeftParen;
        if parenthesized {
            self.unexpanded();
        }
        if !self.nest(operator.location) {
            return false;
        }
        let answer = match special {
            Special::HasInclude | Special::HasIncludeNext => {
                let next = special == Special::HasIncludeNext;
                self.header_name()
                    .map(|(name, quoted, at)| self.find_header(&name, quoted, next, at).is_some())
            }
            _ => self.queried_name(operator).map(|token| {
                let word = self.text_of(token);
                match special {
                    Special::Defined => self.is_defined(token.name),
                    Special::HasAttribute => crate::parse::is_attribute(&word),
                    Special::HasBuiltin => {
                        crate::check::is_builtin(&word, self.options)
                            || word.starts_with("__") && self.is_defined(token.name)
                    }
                    _ => false,
                }
            }),
        };
        self.nesting -= 1;
        if parenthesized && self.next_kind() == Kind::RightParen {
            self.unexpanded();
        } else if parenthesized && answer.is_some() {
            let text = format!(
                "expected ')' after the operand of '{}'",
                self.text_of(operator)
            );
            self.diagnostics.error(operator.location, text);
        }
        answer.unwrap_or(false)
    }

    /// A name, of which any `scope::` is dropped.
    fn queried_name(&mut self, operator: Token) -> Option<Token> {
        if self.next_kind() != Kind::Identifier {
            let text = format!("expected a name after '{}'", self.text_of(operator));
            self.diagnostics.error(operator.location, text);
            return None;
        }
        let mut token = self.unexpanded();
        if self.text_of(operator).ends_with("attribute") {
            while matches!(self.next_kind(), Kind::Colon | Kind::Identifier) {
                token = self.unexpanded();
            }
        }
        Some(token)
    }
}

/// Seconds since 1970, or `SOURCE_DATE_EPOCH` for a reproducible build.
fn now() -> u64 {
    let fixed = std::env::var("SOURCE_DATE_EPOCH")
        .ok()
        .and_then(|text| text.parse::<u32>().ok());
    fixed.map_or_else(
        || {
            SystemTime::now()
                .duration_since(UNIX_EPOCH)
                .map_or(0, |time| time.as_secs())
        },
        u64::from,
    )
}

/// The day, counted from 1970, as `Jan  1 1970`.
fn date(mut day: u64) -> String {
    const MONTHS: &str = "JanFebMarAprMayJunJulAugSepOctNovDec";
    let (mut year, mut month) = (1970, 0);
    loop {
        let leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
        let length = [
            31,
            28 + u64::from(leap),
            31,
            30,
            31,
            30,
            31,
            31,
            30,
            31,
            30,
            31,
        ][month];
        if day < length {
            return format!("{} {:2} {year}", &MONTHS[month * 3..][..3], day + 1);
        }
        day -= length;
        (year, month) = (year + month / 11, (month + 1) % 12);
    }
}
