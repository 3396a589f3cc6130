//! Macros and `.irp`: parameters, arguments and textual substitution.

use super::grammar::Cursor;
use super::lines::{Line, unquoted};

const MAX_PARAMETERS: usize = 256;

pub(super) struct Macro {
    parameters: Vec<Parameter>,
    pub body: Vec<Line<'static>>,
}

struct Parameter {
    name: String,
    /// `None` for one marked `:req`.
    default: Option<String>,
    /// Marked `:vararg`: it takes all the remaining arguments.
    takes_rest: bool,
}

/// Parameter names with the text that replaces each.
pub(super) type Bindings = Vec<(String, String)>;

impl Macro {
    /// `parameters` is what follows the name in `.macro name a, b=1, c:vararg`.
    pub fn new(parameters: &str, body: &[Line]) -> Result<Self, String> {
        let parameter = |text| {
            let mut cursor = Cursor::new(text);
            let name = cursor
                .name()
                .ok_or_else(|| cursor.expected("a parameter"))?;
            let mark = if cursor.eat(':') { cursor.word() } else { "" };
            if !matches!(mark, "" | "req" | "vararg") {
                return Err(format!(
                    "a parameter is marked `:req` or `:vararg`, not `:{mark}`"
                ));
            }
            if !cursor.eat('=') {
                cursor.end()?;
            }
            Ok(Parameter {
                name: name.into(),
                default: (mark != "req").then(|| cursor.rest.into()),
                takes_rest: mark == "vararg",
            })
        };
        let owned = |line: &Line| Line {
            text: line.text.to_string().into(),
            ..*line
        };
        let words = split_arguments(parameters, usize::MAX).into_iter();
        if words.len() > MAX_PARAMETERS {
            return Err(format!(
                "a macro may have at most {MAX_PARAMETERS} parameters"
            ));
        }
        Ok(Self {
            parameters: words.map(parameter).collect::<Result<_, String>>()?,
            body: body.iter().map(owned).collect(),
        })
    }

    pub fn bind(&self, arguments: &str) -> Result<Bindings, String> {
        let count = self.parameters.len();
        let arguments = split_arguments(arguments, count);
        let mut values: Vec<Option<String>> = vec![None; count];
        for (index, &argument) in arguments.iter().enumerate() {
            let named = argument.split_once('=').and_then(|(name, value)| {
                let index = self.parameters.iter().position(|p| p.name == name.trim())?;
                (!value.starts_with('=')).then_some((index, value.trim()))
            });
            let (index, value) = named.unwrap_or((index, argument));
            if self.parameters.get(index).is_none() {
                return Err(format!(
                    "this macro takes {count} arguments, not {}",
                    arguments.len()
                ));
            } else if self.parameters[index].takes_rest && named.is_none() {
                values[index] = Some(arguments[index..].join(","));
                break;
            }
            values[index] = (!value.is_empty()).then(|| value.into());
        }
        let bind = |(parameter, value): (&Parameter, Option<String>)| {
            let missing = || format!("this macro needs an argument for `{}`", parameter.name);
            let value = value
                .or_else(|| parameter.default.clone())
                .ok_or_else(missing)?;
            Ok((parameter.name.clone(), value))
        };
        self.parameters.iter().zip(values).map(bind).collect()
    }
}

/// Splits at commas outside parentheses. With no comma, and more than one wanted, splits at spaces.
pub(super) fn split_arguments(text: &str, wanted: usize) -> Vec<&str> {
    let split = |separates: fn(char) -> bool| {
        let (mut parts, mut start, mut depth) = (Vec::new(), 0, 0);
        for (at, c) in unquoted(text) {
            depth += i32::from(c == '(') - i32::from(c == ')');
            if depth == 0 && separates(c) {
                parts.push(text[start..at].trim());
                start = at + c.len_utf8();
            }
        }
        parts.push(text[start..].trim());
        parts
    };
    let mut parts = split(|c| c == ',');
    if parts.len() == 1 {
        if wanted > 1 {
            parts = split(char::is_whitespace);
        }
        parts.retain(|part| !part.is_empty());
    }
    parts
}

/// `text` with each `\name` replaced, `\@` as `serial` and `\()` removed; `None` past `limit` bytes.
pub(super) fn substitute(
    text: &str,
    bindings: &Bindings,
    serial: u32,
    limit: usize,
) -> Option<String> {
    let mut result = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('\\') {
        result += before;
        let length = after.find(|c: char| !c.is_alphanumeric() && c != '_');
        let (word, beyond) = after.split_at(length.unwrap_or(after.len()));
        rest = if let Some((_, value)) = bindings.iter().find(|(name, _)| name == word) {
            result += value;
            beyond
        } else if let Some(beyond) = after.strip_prefix('@') {
            result += &serial.to_string();
            beyond
        } else if let Some(beyond) = after.strip_prefix("()") {
            beyond
        } else if let Some(beyond) = after.strip_prefix('\\') {
            result += "\\\\";
            beyond
        } else {
            result += "\\";
            after
        };
        if result.len() > limit {
            return None;
        }
    }
    Some(result + rest)
}
