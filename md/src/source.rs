//! The text of descriptions, places in it, and errors that quote it.

use std::borrow::Cow;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};

/// A stretch of one file in [`Sources`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    pub file: u32,
    pub start: u32,
    pub end: u32,
}

/// What is wrong with a description, and where.
#[derive(Clone, Debug)]
pub struct Diagnostic {
    message: String,
    span: Span,
    related: Option<(Span, String)>,
}

pub type Checked<T> = Result<T, Diagnostic>;

impl Span {
    pub fn error(self, message: impl Into<String>) -> Diagnostic {
        Diagnostic {
            message: message.into(),
            span: self,
            related: None,
        }
    }

    /// The error for a name that is not among `known`, with the nearest one as a suggestion.
    pub fn unknown<'a>(
        self,
        what: &str,
        name: &str,
        known: impl IntoIterator<Item = &'a str>,
    ) -> Diagnostic {
        let hint = connex_isa::suggestion(name, known);
        self.error(format!("unknown {what} `{name}`{hint}"))
    }

    fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

impl Diagnostic {
    /// Points at a second place too.
    pub fn see(mut self, span: Span, label: impl Into<String>) -> Diagnostic {
        self.related = Some((span, label.into()));
        self
    }
}

/// Every file that a load has read.
#[derive(Debug, Default)]
pub struct Sources {
    files: Vec<(String, Cow<'static, str>)>,
}

impl Sources {
    /// Keeps a file, and gives its number and text.
    pub fn add(&mut self, name: String, text: Cow<'static, str>) -> (u32, &str) {
        let number = self.files.len();
        self.files.push((name, text));
        (number as u32, &self.files[number].1)
    }

    /// The message with its file, line and quoted text, to follow `error: `.
    pub fn render(&self, diagnostic: &Diagnostic) -> String {
        let snippet = |span: Span| {
            let (name, text) = &self.files[span.file as usize];
            Snippet::source(text.as_ref()).path(name)
        };
        let primary = AnnotationKind::Primary.span(diagnostic.span.range());
        let title = Level::ERROR.no_name().primary_title(&diagnostic.message);
        let mut group = title.element(snippet(diagnostic.span).annotation(primary));
        if let Some((span, label)) = &diagnostic.related {
            let context = AnnotationKind::Context.span(span.range()).label(label);
            group = group.element(snippet(*span).annotation(context));
        }
        Renderer::plain().render(&[group])
    }
}
