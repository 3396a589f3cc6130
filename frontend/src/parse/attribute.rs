//! `__attribute__((…))` and `[[…]]`.

use super::{Parsed, Parser};
use crate::ast::{Attributes, Flag, Format};
use crate::check::Meaning;
use crate::diagnostic::Warning;
use crate::limits;
use crate::token::Kind;

#[derive(Clone, Copy)]
enum Attribute {
    Flag(Flag),
    /// A flag that may be given a priority.
    Procedure(Flag),
    /// Neither inlined nor changed to suit its callers.
    Opaque,
    Aligned,
    Section,
    Alias,
    Cleanup,
    Format,
    Mode,
    /// Of its options, only `-fno-strict-aliasing` changes what a program means.
    Optimize,
    /// Accepted, and of no effect on a correct program.
    Advice,
    /// Ignoring it would change what the program means.
    Refused,
}

const ADVICE: &str = "\
    access alloc_align alloc_size artificial assume_aligned cdecl error externally_visible \
    fallthrough flatten format_arg gcc_struct hot leaf malloc no_icf no_instrument_function \
    no_reorder no_sanitize no_sanitize_address no_stack_protector noclone nocommon common \
    nonnull nonstring nothrow reproducible retain returns_nonnull sentinel tls_model unsequenced \
    visibility warning";

fn find(word: &str) -> Option<Attribute> {
    Some(match bare(word) {
        "always_inline" => Attribute::Flag(Flag::AlwaysInline),
        "cold" => Attribute::Flag(Flag::Cold),
        "const" => Attribute::Flag(Flag::Const),
        "deprecated" => Attribute::Flag(Flag::Deprecated),
        "gnu_inline" => Attribute::Flag(Flag::GnuInline),
        "may_alias" => Attribute::Flag(Flag::MayAlias),
        "nodiscard" | "warn_unused_result" => Attribute::Flag(Flag::NoDiscard),
        "noinline" => Attribute::Flag(Flag::NoInline),
        "noreturn" | "_Noreturn" => Attribute::Flag(Flag::NoReturn),
        "packed" => Attribute::Flag(Flag::Packed),
        "pure" => Attribute::Flag(Flag::Pure),
        "returns_twice" => Attribute::Flag(Flag::ReturnsTwice),
        "unused" | "maybe_unused" => Attribute::Flag(Flag::Unused),
        "used" => Attribute::Flag(Flag::Used),
        "weak" => Attribute::Flag(Flag::Weak),
        "constructor" => Attribute::Procedure(Flag::Constructor),
        "destructor" => Attribute::Procedure(Flag::Destructor),
        "noipa" => Attribute::Opaque,
        "aligned" => Attribute::Aligned,
        "section" => Attribute::Section,
        "alias" => Attribute::Alias,
        "cleanup" => Attribute::Cleanup,
        "format" => Attribute::Format,
        "mode" => Attribute::Mode,
        "optimize" => Attribute::Optimize,
        "vector_size" | "scalar_storage_order" | "naked" | "interrupt" | "ifunc" | "weakref" => {
            Attribute::Refused
        }
        word if ADVICE.split(' ').any(|known| known == word) => Attribute::Advice,
        _ => return None,
    })
}

fn bare(word: &str) -> &str {
    word.strip_prefix("__")
        .and_then(|word| word.strip_suffix("__"))
        .unwrap_or(word)
}

pub fn is_attribute(word: &str) -> bool {
    find(word).is_some_and(|attribute| !matches!(attribute, Attribute::Refused))
}

impl Parser<'_> {
    #[inline]
    pub(super) fn at_attribute(&self) -> bool {
        self.kind() == Kind::Attribute
            || self.kind() == Kind::LeftBracket && self.peek(1) == Kind::LeftBracket
    }

    /// attributes: (`__attribute__` `((` attribute,* `))` | `[[` attribute,* `]]`)*
    pub(super) fn attributes(&mut self, into: &mut Attributes) -> Parsed<()> {
        while self.at_attribute() {
            let gnu = self.eat(Kind::Attribute);
            let (open, close) = if gnu {
                (Kind::LeftParen, Kind::RightParen)
            } else {
                (Kind::LeftBracket, Kind::RightBracket)
            };
            self.expect(open)?;
            self.expect(open)?;
            while self.kind() != close {
                if !self.eat(Kind::Comma) {
                    self.attribute(into)?;
                }
            }
            self.advance();
            self.expect(close)?;
        }
        Ok(())
    }

    pub(super) fn skip_attributes(&mut self) -> Parsed<()> {
        self.attributes(&mut Attributes::default())
    }

    /// attribute: (word `::`)? word (`(` arguments `)`)?
    fn attribute(&mut self, into: &mut Attributes) -> Parsed<()> {
        if (self.peek(1), self.peek(2)) == (Kind::Colon, Kind::Colon) {
            self.at += 3;
        }
        if self.kind() != Kind::Identifier && !self.kind().is_keyword() {
            return self.expected("an attribute");
        }
        let token = self.advance();
        let word = self.check.token_text(token);
        let has_arguments = self.kind() == Kind::LeftParen && self.peek(1) != Kind::RightParen;
        match find(&word) {
            Some(Attribute::Flag(flag)) => into.set(flag, true),
            Some(Attribute::Opaque) => [Flag::NoInline, Flag::Used]
                .into_iter()
                .for_each(|flag| into.set(flag, true)),
            Some(Attribute::Procedure(flag)) => {
                into.set(flag, true);
                if has_arguments {
                    into.priority = self
                        .parenthesized(|this| this.integer_constant("a priority"))?
                        .map(|priority| priority as u16);
                }
            }
            Some(Attribute::Aligned) if has_arguments => {
                into.align = into.align.max(self.parenthesized(Self::alignment)?)
            }
            Some(Attribute::Aligned) => into.align = into.align.max(Some(8)),
            Some(Attribute::Section) => into.section = self.parenthesized(Self::string_name)?,
            Some(Attribute::Alias) => into.alias = self.parenthesized(Self::string_name)?,
            Some(Attribute::Cleanup) => self.parenthesized(|this| this.cleanup(into))?,
            Some(Attribute::Format) => into.format = self.parenthesized(Self::format)?,
            Some(Attribute::Mode) => into.mode = self.parenthesized(Self::mode)?,
            Some(Attribute::Optimize) => {
                let first = self.at;
                self.skip_parentheses()?;
                if (first..self.at)
                    .any(|option| self.check.token_text(option).contains("no-strict-aliasing"))
                {
                    into.set(Flag::MayAlias, true);
                }
            }
            Some(Attribute::Advice) => {}
            Some(Attribute::Refused) => self
                .check
                .error(token, format!("attribute '{word}' is not supported")),
            None => self.check.warn(
                Warning::Attributes,
                token,
                format!("unknown attribute '{word}' is ignored"),
            ),
        }
        self.skip_parentheses()
    }

    /// Steps over a parenthesized group, if one comes next.
    pub(super) fn skip_parentheses(&mut self) -> Parsed<()> {
        let mut depth = u32::from(self.eat(Kind::LeftParen));
        while depth > 0 {
            match self.kind() {
                Kind::LeftParen => depth += 1,
                Kind::RightParen => depth -= 1,
                Kind::End => return self.expected("')'"),
                _ => {}
            }
            self.advance();
        }
        Ok(())
    }

    /// A constant that is an alignment, or 0 for none.
    pub(super) fn alignment(&mut self) -> Parsed<Option<u32>> {
        let first = self.at;
        let bytes = self.integer_constant("an alignment")?.unwrap_or(0);
        let valid = u32::try_from(bytes)
            .ok()
            .filter(|bytes| bytes.is_power_of_two() && *bytes <= limits::ALIGNMENT);
        if valid.is_none() && bytes != 0 {
            self.check.error(
                self.span(first, first),
                format!(
                    "an alignment must be a power of two, up to {}",
                    limits::ALIGNMENT
                ),
            );
        }
        Ok(valid)
    }

    fn cleanup(&mut self, into: &mut Attributes) -> Parsed<()> {
        match self.meaning(0) {
            Some(Meaning::Object(function)) => {
                self.check.unit.objects[function].usage.named = true;
                into.cleanup = Some(function);
                self.expect(Kind::Identifier).map(drop)
            }
            _ => self.expected("the name of a function"),
        }
    }

    /// `printf, 1, 2`
    fn format(&mut self) -> Parsed<Option<Format>> {
        let style = self.expect(Kind::Identifier)?;
        let mut position = || {
            self.expect(Kind::Comma)?;
            Ok(self
                .integer_constant("an argument's position")?
                .and_then(|position| u8::try_from(position - 1).ok()))
        };
        let (string, first_argument) = (position()?, position()?);
        let scans = match bare(&self.check.token_text(style)).trim_start_matches("gnu_") {
            "printf" => false,
            "scanf" => true,
            _ => return Ok(None),
        };
        Ok(string.map(|string| Format {
            scans,
            string,
            first_argument,
        }))
    }

    fn mode(&mut self) -> Parsed<Option<u8>> {
        let token = self.expect(Kind::Identifier)?;
        Ok(Some(match bare(&self.check.token_text(token)) {
            "QI" | "byte" => 1,
            "HI" => 2,
            "SI" | "SF" | "word" | "pointer" => 4,
            "DI" | "DF" => 8,
            mode => return self.fail(token, format!("mode '{mode}' is not supported")),
        }))
    }
}
