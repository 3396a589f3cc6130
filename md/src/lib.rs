//! The machine description language, its checker and the built-in machines.
//!
//! Text goes in and a [`Machine`] comes out, or an [`Error`] that quotes the source. Start at
//! [`Description`], whose stages are the modules: `grammar` reads lists, `include` joins files,
//! `expand` unrolls iterators and macros, `definitions` applies replacements, and `build` checks
//! what is left and makes the machine. From that, `verify` tries the expansions on random values and
//! `manual` writes the instruction set's manual.
//!
//! ```
//! let machine = connex_md::load("connex", &[("cells".into(), 64)])?;
//! assert_eq!(machine.array.map(|array| array.cells), Some(64));
//! # Ok::<(), connex_md::Error>(())
//! ```

mod build;
mod definitions;
mod expand;
mod grammar;
mod include;
mod limits;
mod manual;
mod source;
mod tree;
mod verify;

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use connex_isa::{Identity, Machine};

use build::Failure;
use definitions::Definitions;
use include::{Flattened, Home};
pub use manual::manual;
use source::{Sources, Span};

/// The machine that the tools use when nothing names one.
pub const DEFAULT_MACHINE: &str = BUILT_IN[0].0;

/// The descriptions within the binaries, by name. The last is a part for machines to include.
const BUILT_IN: [(&str, &str); 3] = [
    ("connex", include_str!("../machines/connex.machine")),
    ("rv32im", include_str!("../machines/rv32im.machine")),
    ("fallbacks", include_str!("../machines/fallbacks.machine")),
];

/// The names of the built-in machines.
pub fn built_in_machines() -> impl Iterator<Item = &'static str> {
    BUILT_IN[..BUILT_IN.len() - 1].iter().map(|entry| entry.0)
}

/// The text of a built-in description.
pub fn built_in_source(name: &str) -> Option<&'static str> {
    BUILT_IN
        .iter()
        .find(|entry| entry.0 == name)
        .map(|entry| entry.1)
}

/// Why a machine cannot be loaded. It reads well after `error: `.
#[derive(Clone, Debug)]
pub struct Error(String);

impl std::fmt::Display for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Error {}

/// A machine together with the text that it came from.
#[derive(Debug)]
pub struct Description {
    pub machine: Machine,
    files: Vec<PathBuf>,
    sources: Sources,
    expansion_spans: Vec<Span>,
}

impl Description {
    /// Loads a built-in machine by name or a description by path, with some parameters changed.
    pub fn open(machine: &str, settings: &[(String, i64)]) -> Result<Description, Error> {
        if let Some(text) = built_in_source(machine) {
            let name = format!("<built-in {machine}>");
            return Description::read(&name, text.into(), Home::BuiltIn, settings);
        }
        let path = Path::new(machine);
        if !path.exists() && !machine.contains(['.', '/', '\\']) {
            let names = built_in_machines().collect::<Vec<_>>().join(", ");
            return Err(Error(format!(
                "{machine:?} is neither a file nor a built-in machine ({names})"
            )));
        }
        let text = include::read_file(path).map_err(Error)?;
        Description::read(machine, text.into(), Home::File(path), settings)
    }

    /// Loads a description that includes only built-in ones. Errors call it `name`.
    pub fn parse(name: &str, text: &str, settings: &[(String, i64)]) -> Result<Description, Error> {
        if text.len() > limits::MAX_BYTES {
            return Err(Error(format!(
                "{name} is larger than {} bytes",
                limits::MAX_BYTES
            )));
        }
        Description::read(name, text.to_owned().into(), Home::Memory, settings)
    }

    /// The files that it was read from.
    pub fn files(&self) -> &[PathBuf] {
        &self.files
    }

    /// Compares each expansion with its pattern on `trials` seeded random inputs, and gives the
    /// number compared. Calls into the library are not compared.
    pub fn verify_expansions(&self, trials: u32) -> Result<usize, Error> {
        let mut compared = 0;
        for (expansion, span) in self.machine.expansions.iter().zip(&self.expansion_spans) {
            let verdict = verify::expansion(&self.machine, expansion, trials);
            let quoted = |message| Error(self.sources.render(&span.error(message)));
            compared += usize::from(verdict.map_err(quoted)?);
        }
        Ok(compared)
    }

    fn read(
        name: &str,
        text: Cow<'static, str>,
        home: Home,
        settings: &[(String, i64)],
    ) -> Result<Description, Error> {
        let mut sources = Sources::default();
        let mut flattened = Flattened::default();
        let built = || {
            flattened.add(&mut sources, name, text, home)?;
            let groups = expand::expand(&flattened.forms)?;
            build::build(&Definitions::sort(&groups)?, settings)
        };
        let (mut machine, expansion_spans) = built().map_err(|failure| match failure {
            Failure::Source(diagnostic) => Error(sources.render(&diagnostic)),
            Failure::Plain(message) if matches!(home, Home::BuiltIn) => Error(message),
            Failure::Plain(message) => Error(format!("{name}: {message}")),
        })?;
        machine.identity.source = Some(flattened.record).filter(|record| !record.is_empty());
        Ok(Description {
            machine,
            files: flattened.files,
            sources,
            expansion_spans,
        })
    }
}

/// Reads the `NAME=VALUE` of a `--set` option.
pub fn parse_setting(text: &str) -> Result<(String, i64), Error> {
    let setting = text.split_once('=').and_then(|(name, value)| {
        Some((name.trim().to_owned(), grammar::parse_number(value.trim())?))
    });
    setting.ok_or_else(|| {
        Error(format!(
            "expected NAME=NUMBER, as in cells=64, not {text:?}"
        ))
    })
}

/// Loads a built-in machine by name or a description by path, with some parameters changed.
pub fn load(machine: &str, settings: &[(String, i64)]) -> Result<Machine, Error> {
    Description::open(machine, settings).map(|description| description.machine)
}

/// Loads the machine for a command, given its `--machine` and `--set` options and what its input
/// records. Options that contradict the record are an error that names the mismatch.
pub fn load_recorded(
    machine: Option<&str>,
    settings: &[(String, i64)],
    recorded: Option<&Identity>,
) -> Result<Machine, Error> {
    let Some(recorded) = recorded else {
        return load(machine.unwrap_or(DEFAULT_MACHINE), settings);
    };
    let made_for = || format!("the input was made for {}", recorded.summary());
    if let Some(name) = machine {
        let asked = load(name, &[])?.identity;
        if (&asked.name, &asked.source) != (&recorded.name, &recorded.source) {
            return Err(Error(format!(
                "{}, and --machine {name} is another machine",
                made_for()
            )));
        }
    }
    let settings = [&recorded.settings, settings].concat();
    let machine = match &recorded.source {
        Some(source) => Description::parse("<recorded machine>", source, &settings)?.machine,
        None if built_in_source(&recorded.name).is_some() => load(&recorded.name, &settings)?,
        None => return Err(Error(format!("{}, which is not built in", made_for()))),
    };
    for parameter in &machine.parameters {
        let setting = recorded
            .settings
            .iter()
            .find(|setting| setting.0 == parameter.name);
        let made_with = setting.map_or(parameter.default, |setting| setting.1);
        if parameter.value != made_with {
            let (name, asked) = (&parameter.name, parameter.value);
            return Err(Error(format!(
                "the input was made for {name}={made_with}, not {name}={asked}"
            )));
        }
    }
    Ok(machine)
}
