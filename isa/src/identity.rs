//! The record of a machine that assembly, objects and executables carry.

use std::fmt;
use std::str::FromStr;

/// The version of the text form.
const FORMAT: &str = "v1";

/// Enough to load a machine again, with `connex_md::load_recorded`. Equal identities mean equal
/// machines.
///
/// It is stored as the one line that `Display` writes and `FromStr` reads. That line can hold any
/// printable character, so quote it in assembly.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Identity {
    pub name: String,
    /// The parameters that differ from their defaults, in the description's order.
    pub settings: Vec<(String, i64)>,
    /// For a machine that is not built in: its description, self-contained and on one line.
    pub source: Option<String>,
}

/// A stored [`Identity`] cannot be read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum IdentityError {
    Version(String),
    Malformed,
}

impl Identity {
    /// The name and settings, for a message: `connex with cells=64`.
    pub fn summary(&self) -> String {
        let mut text = self.name.clone();
        if self.source.is_some() {
            text += " (from a file)";
        }
        for (position, (name, value)) in self.settings.iter().enumerate() {
            let joint = if position == 0 { " with" } else { "," };
            text += &format!("{joint} {name}={value}");
        }
        text
    }
}

impl fmt::Display for Identity {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{FORMAT} {}", self.name)?;
        for (name, value) in &self.settings {
            write!(f, " {name}={value}")?;
        }
        match &self.source {
            Some(source) => write!(f, " : {source}"),
            None => Ok(()),
        }
    }
}

impl FromStr for Identity {
    type Err = IdentityError;

    fn from_str(text: &str) -> Result<Identity, IdentityError> {
        let (head, source) = match text.split_once(" : ") {
            Some((head, source)) => (head, Some(source.to_owned())),
            None => (text, None),
        };
        let mut words = head.split_whitespace();
        let (version, name) = words
            .next()
            .zip(words.next())
            .ok_or(IdentityError::Malformed)?;
        if version != FORMAT {
            return Err(IdentityError::Version(version.to_owned()));
        }
        let settings = words.map(|word| {
            let (name, value) = word.split_once('=')?;
            Some((name.to_owned(), value.parse().ok()?))
        });
        Ok(Identity {
            name: name.to_owned(),
            settings: settings
                .collect::<Option<_>>()
                .ok_or(IdentityError::Malformed)?,
            source,
        })
    }
}

impl fmt::Display for IdentityError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            IdentityError::Version(version) => {
                write!(
                    f,
                    "the machine record has version {version:?}; this tool reads {FORMAT}"
                )
            }
            IdentityError::Malformed => f.write_str("the machine record is malformed"),
        }
    }
}

impl std::error::Error for IdentityError {}
