//! Errors in assembly text, with the lines that caused them.

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use std::fmt;

/// Assembly stops after this many errors.
const MAX_ERRORS: usize = 20;

/// A line, counted from 1, of one of the texts that were read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Position {
    pub source: u32,
    pub line: u32,
}

/// One thing wrong with the input.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub message: String,
    /// Absent when the statement never was text.
    pub place: Option<Place>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    pub path: String,
    pub line: u32,
    pub text: String,
}

/// Why a source did not assemble. It displays as each error with its line quoted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AssemblyError(pub Vec<Diagnostic>);

impl fmt::Display for AssemblyError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let groups: Vec<Group> = self.0.iter().map(Diagnostic::group).collect();
        let rendered = groups
            .chunks(1)
            .map(|group| Renderer::plain().render(group));
        f.write_str(&rendered.collect::<Vec<_>>().join("\n"))
    }
}

impl std::error::Error for AssemblyError {}

impl Diagnostic {
    fn group(&self) -> Group<'_> {
        let group = Group::with_title(Level::ERROR.primary_title(&self.message));
        let Some(Place { path, line, text }) = &self.place else {
            return group;
        };
        let indent = text.len() - text.trim_start().len();
        let snippet = Snippet::source(text).path(path).line_start(*line as usize);
        group.element(snippet.annotation(AnnotationKind::Primary.span(indent..text.len())))
    }
}

/// The texts read so far and the errors found in them.
#[derive(Default)]
pub(crate) struct Report {
    /// Each one's path and text.
    sources: Vec<(String, String)>,
    errors: Vec<(Option<Position>, String)>,
    given_up: bool,
}

impl Report {
    pub fn add_source(&mut self, path: &str, text: &str) -> u32 {
        self.sources.push((path.into(), text.into()));
        self.sources.len() as u32 - 1
    }

    pub fn into_sources(self) -> Vec<(String, String)> {
        self.sources
    }

    pub fn path(&self, source: u32) -> &str {
        &self.sources[source as usize].0
    }

    pub fn error(&mut self, position: Option<Position>, message: impl Into<String>) {
        let error = (position, message.into());
        if self.errors.len() < MAX_ERRORS && !self.errors.contains(&error) {
            self.errors.push(error);
        }
    }

    /// Stops the reading after a limit has been passed.
    pub fn give_up(&mut self) {
        self.given_up = true;
    }

    pub fn is_full(&self) -> bool {
        self.given_up || self.errors.len() == MAX_ERRORS
    }

    pub fn check(&mut self) -> Result<(), AssemblyError> {
        if self.errors.is_empty() {
            return Ok(());
        }
        self.errors
            .sort_by_key(|(position, _)| position.map(|at| (at.source, at.line)));
        let place = |Position { source, line }| {
            let (path, text) = &self.sources[source as usize];
            let text = text.lines().nth(line as usize - 1).unwrap_or_default();
            Place {
                path: path.clone(),
                line,
                text: text.trim_end().chars().take(200).collect(),
            }
        };
        let diagnostic = |(position, message): &(Option<Position>, String)| Diagnostic {
            message: message.clone(),
            place: position.map(place),
        };
        Err(AssemblyError(self.errors.iter().map(diagnostic).collect()))
    }
}
