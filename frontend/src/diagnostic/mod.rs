//! Errors and warnings: collected by every stage, and rendered once at the end.

mod render;
mod spelling;
mod warning;

pub use spelling::closest;
pub use warning::{Warning, Warnings};

use crate::ast::Span;
use crate::limits;
use crate::source::{Location, Sources};
use crate::token::Token;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Note,
    Warning,
    Error,
    /// An error after which nothing more is read.
    Fatal,
}

/// The tokens that a message is about.
#[derive(Clone, Copy, Debug)]
pub struct Extent {
    pub first: Location,
    /// The token that the message's line and column name.
    pub focus: Location,
    pub last: Location,
    /// The message is about something missing just after `focus`.
    pub after: bool,
}

impl Extent {
    pub fn of(span: Span, tokens: &[Token]) -> Extent {
        let [first, focus, last] =
            [span.first, span.focus, span.last].map(|token| tokens[token as usize].location);
        Extent {
            first,
            focus,
            last,
            after: false,
        }
    }
}

impl From<Location> for Extent {
    fn from(location: Location) -> Extent {
        Extent {
            first: location,
            focus: location,
            last: location,
            after: false,
        }
    }
}

struct Message {
    severity: Severity,
    text: String,
    extent: Extent,
    warning: Option<Warning>,
}

pub struct Diagnostics {
    messages: Vec<Message>,
    errors: usize,
    warnings: usize,
    fatal: bool,
    /// Whether the last error or warning was kept, so that its notes are too.
    kept_last: bool,
    /// The settings in force from each token index on, as `#pragma GCC diagnostic` changes them.
    settings: Vec<(u32, Warnings)>,
}

impl Diagnostics {
    pub fn new(warnings: Warnings) -> Diagnostics {
        let settings = vec![(0, warnings)];
        Diagnostics {
            messages: Vec::new(),
            errors: 0,
            warnings: 0,
            fatal: false,
            kept_last: false,
            settings,
        }
    }

    pub fn has_errors(&self) -> bool {
        self.errors > 0
    }

    pub fn is_fatal(&self) -> bool {
        self.fatal
    }

    pub fn error(&mut self, extent: impl Into<Extent>, text: impl Into<String>) {
        self.report(Severity::Error, extent.into(), text.into(), None);
    }

    pub fn fatal(&mut self, extent: impl Into<Extent>, text: impl Into<String>) {
        self.report(Severity::Fatal, extent.into(), text.into(), None);
    }

    /// Adds to the last error or warning.
    pub fn note(&mut self, extent: impl Into<Extent>, text: impl Into<String>) {
        if self.kept_last {
            let (extent, text) = (extent.into(), text.into());
            self.messages.push(Message {
                severity: Severity::Note,
                text,
                extent,
                warning: None,
            });
        }
    }

    /// Drops the notes that follow, as if their message had been reported and switched off.
    pub fn skip_notes(&mut self) {
        self.kept_last = false;
    }

    /// The warning settings at the token with index `token`.
    pub fn settings(&self, token: u32) -> &Warnings {
        &self.settings[self.settings.partition_point(|(from, _)| *from <= token) - 1].1
    }

    pub fn change_settings(&mut self, token: u32, warnings: Warnings) {
        self.settings.push((token, warnings));
    }

    /// How `warning` would be reported at `token`, if at all.
    pub fn severity(&self, warning: Warning, token: u32) -> Option<Severity> {
        let severity = self.settings(token).severity(warning)?;
        (severity == Severity::Error || self.warnings <= limits::WARNINGS).then_some(severity)
    }

    /// Reports `warning` unless it is off at `token` or falls in a system header.
    pub fn warn(
        &mut self,
        warning: Warning,
        token: u32,
        sources: &Sources,
        extent: Extent,
        text: String,
    ) {
        match self.severity(warning, token) {
            Some(severity) if !sources.file(sources.root(extent.focus)).system => {
                self.warnings += usize::from(severity == Severity::Warning);
                self.report(severity, extent, text, Some(warning));
                if severity == Severity::Warning && self.warnings > limits::WARNINGS {
                    self.note(
                        extent,
                        format!(
                            "more than {} warnings; the rest are left out",
                            limits::WARNINGS
                        ),
                    );
                }
            }
            _ => self.skip_notes(),
        }
    }

    fn report(
        &mut self,
        severity: Severity,
        extent: Extent,
        text: String,
        warning: Option<Warning>,
    ) {
        self.kept_last = !self.fatal;
        if self.fatal {
            return;
        }
        if severity != Severity::Warning {
            self.errors += 1;
        }
        let message = if self.errors > limits::ERRORS {
            self.kept_last = false;
            let text = format!("more than {} errors; stopping here", limits::ERRORS);
            Message {
                severity: Severity::Fatal,
                text,
                extent,
                warning: None,
            }
        } else {
            Message {
                severity,
                text,
                extent,
                warning,
            }
        };
        self.fatal = message.severity == Severity::Fatal;
        self.messages.push(message);
    }
}
