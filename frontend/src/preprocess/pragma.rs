//! `#pragma` and `_Pragma`. Those about macros, files and warnings act here; the rest are recorded
//! for the parser.

use super::{OpenMpLoop, Preprocessor, openmp};
use crate::diagnostic::{Warning, Warnings};
use crate::lex::Lexer;
use crate::literal::{self, Number};
use crate::name::Name;
use crate::token::{Kind, Token};
use connex_ir::Coherence;

pub struct Pragma {
    /// The index of the token that follows it.
    pub token: u32,
    pub kind: PragmaKind,
    /// The word `pragma`.
    pub keyword: Token,
    /// What follows that word, for `-E`.
    pub(super) text: Vec<u8>,
}

#[derive(Clone, PartialEq, Eq)]
pub enum PragmaKind {
    /// From here on, members are aligned to at most this.
    Pack(Option<u32>),
    Weak(Name),
    Independent,
    OpenMp(OpenMpLoop),
    /// An OpenMP directive that is not about a loop.
    IgnoredOpenMp,
    NoVectorize,
    Unroll(u16),
    Coherence(Coherence),
    /// Nothing is left for the parser to do.
    Done,
}

/// What `push` pragmas have put aside.
#[derive(Default)]
pub struct Saved {
    pack: Option<u32>,
    packs: Vec<Option<u32>>,
    warnings: Vec<Warnings>,
    macros: Vec<(Name, Option<u32>)>,
}

impl Preprocessor<'_> {
    pub(super) fn pragma_operator(&mut self, keyword: Token) {
        let operands = [Kind::LeftParen, Kind::String, Kind::RightParen]
            .map(|kind| Some(self.expanded()).filter(|token| token.kind == kind));
        let [Some(_), Some(Some(text)), Some(_)] =
            operands.map(|token| Some(self.string_value(token?)))
        else {
            return self.stop(
                keyword.location,
                "'_Pragma' takes one string in parentheses".into(),
            );
        };
        let mut lexer = Lexer::new(0);
        let tokens: Vec<Token> = std::iter::repeat_with(|| lexer.next(&text, &mut self.out.names))
            .take_while(|token| token.kind != Kind::End)
            .map(|token| Token {
                location: keyword.location,
                ..token
            })
            .collect();
        self.pragma(&tokens, keyword);
    }

    pub(super) fn pragma(&mut self, tokens: &[Token], keyword: Token) {
        let mut tokens = tokens.to_vec();
        let takes_numbers =
            |&token: &Token| matches!(token.spelling(&self.out.names), b"pack" | b"unroll");
        if let Some(at) = tokens.iter().take(2).position(takes_numbers) {
            self.pending.push(Token {
                kind: Kind::End,
                ..keyword
            });
            self.pending.extend(tokens.drain(at + 1..).rev());
            self.expand_to_end(&mut tokens);
        }
        let (text, names) = (self.spell(&tokens), &self.out.names);
        let (known, warning, fallback) = match tokens.first().map(|first| first.spelling(names)) {
            Some(b"once") if tokens.len() == 1 => return self.include_only_once(),
            Some(b"omp") => (
                openmp::directive(&tokens[1..], names),
                Warning::UnknownPragmas,
                PragmaKind::IgnoredOpenMp,
            ),
            first => {
                let is_ours =
                    matches!(first, Some(b"pack" | b"connex")) || text.starts_with(b"GCC unroll");
                let warning = if is_ours {
                    Warning::Pragmas
                } else {
                    Warning::UnknownPragmas
                };
                (self.carry_out(tokens, keyword), warning, PragmaKind::Done)
            }
        };
        let kind = known.unwrap_or_else(|| {
            let complaint = format!("ignoring '#pragma {}'", String::from_utf8_lossy(&text));
            self.warn(warning, keyword.location, complaint);
            fallback
        });
        let token = self.out.tokens.len() as u32;
        self.out.pragmas.push(Pragma {
            token,
            kind,
            keyword,
            text,
        });
    }

    /// Acts on a pragma, and gives what is left for the parser. Gives `None` if it is not understood.
    fn carry_out(&mut self, mut tokens: Vec<Token>, keyword: Token) -> Option<PragmaKind> {
        tokens.retain(|token| {
            !matches!(token.kind, Kind::LeftParen | Kind::RightParen | Kind::Comma)
        });
        let words: Vec<String> = tokens.iter().map(|&token| self.text_of(token)).collect();
        let words: Vec<&str> = words.iter().map(String::as_str).collect();
        match words[..] {
            ["pack", ref arguments @ ..] => self.pack(arguments),
            ["weak", _] => Some(PragmaKind::Weak(tokens[1].name)),
            [action @ ("push_macro" | "pop_macro"), name] => {
                self.save_macro(action, name.trim_matches('"'))
            }
            ["GCC" | "clang", "diagnostic", ref arguments @ ..] => self.change_warnings(arguments),
            ["GCC", "system_header"] => {
                let source = self.frame().source;
                self.out.sources.files[source].system = source > 0;
                Some(PragmaKind::Done)
            }
            ["GCC", "error", text] => {
                self.diagnostics.error(keyword.location, text);
                Some(PragmaKind::Done)
            }
            ["GCC", "warning", text] | ["message", text] => {
                self.warn(Warning::Cpp, keyword.location, text.into());
                Some(PragmaKind::Done)
            }
            ["STDC" | "region" | "endregion" | "mark", ..] | ["GCC", "visibility", ..] | [] => {
                Some(PragmaKind::Done)
            }
            _ => statement_hint(&words),
        }
    }

    fn pack(&mut self, arguments: &[&str]) -> Option<PragmaKind> {
        let saved = &mut self.saved;
        match arguments.first() {
            Some(&"push") => saved.packs.push(saved.pack),
            Some(&"pop") => saved.pack = saved.packs.pop()?,
            Some(word) => drop(number(word)?),
            None => saved.pack = None,
        }
        match arguments.last().and_then(|word| number(word)) {
            Some(0) => saved.pack = None,
            Some(bytes @ (1 | 2 | 4 | 8 | 16)) => saved.pack = Some(bytes.into()),
            Some(_) => return None,
            None => {}
        }
        Some(PragmaKind::Pack(saved.pack))
    }

    fn save_macro(&mut self, action: &str, name: &str) -> Option<PragmaKind> {
        let name = self.out.names.intern(name.as_bytes());
        if action == "push_macro" {
            self.saved.macros.push((name, self.definitions.get(name)));
        } else if let Some(at) = self
            .saved
            .macros
            .iter()
            .rposition(|&(saved, _)| saved == name)
        {
            self.definitions.set(name, self.saved.macros.remove(at).1);
        }
        Some(PragmaKind::Done)
    }

    fn change_warnings(&mut self, arguments: &[&str]) -> Option<PragmaKind> {
        let token = self.out.tokens.len() as u32;
        let mut warnings = self.diagnostics.settings(token).clone();
        let (prefixes, flag): (&[&str], _) = match *arguments {
            ["push"] => {
                self.saved.warnings.push(warnings.clone());
                (&[], "")
            }
            ["pop"] => {
                warnings = self.saved.warnings.pop()?;
                (&[], "")
            }
            ["ignored", flag] => (&["no-"], flag),
            ["warning", flag] => (&["", "no-error="], flag),
            ["error", flag] => (&["error="], flag),
            _ => return None,
        };
        for prefix in prefixes {
            warnings.apply(&format!(
                "{prefix}{}",
                flag.trim_matches('"').strip_prefix("-W")?
            ));
        }
        self.diagnostics.change_settings(token, warnings);
        Some(PragmaKind::Done)
    }
}

fn statement_hint(words: &[&str]) -> Option<PragmaKind> {
    Some(match words {
        ["ivdep"] | ["GCC", "ivdep"] => PragmaKind::Independent,
        ["clang", "loop", "vectorize", "assume_safety", ..] => PragmaKind::Independent,
        ["clang", "loop", "vectorize", "disable", ..] => PragmaKind::NoVectorize,
        ["connex" | "GCC", "novector"] | ["novector"] => PragmaKind::NoVectorize,
        ["GCC", "unroll", count] | ["unroll", count] => PragmaKind::Unroll(number(count)?.max(1)),
        ["nounroll"] => PragmaKind::Unroll(1),
        ["connex", "coherent"] => PragmaKind::Coherence(Coherence::Coherent),
        ["connex", "masked"] => PragmaKind::Coherence(Coherence::Masked),
        _ => return None,
    })
}

fn number(word: &str) -> Option<u16> {
    match word
        .starts_with(|first: char| first.is_ascii_digit())
        .then(|| literal::number(word.as_bytes()))?
    {
        Ok(Number::Integer { value, .. }) => value.try_into().ok(),
        _ => None,
    }
}
