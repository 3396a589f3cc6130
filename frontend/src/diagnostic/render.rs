//! Messages as text: a `file:line:column:` heading that editors understand, the source line, and
//! the includes and macro expansions that led there.

use super::{Diagnostics, Extent, Message, Severity};
use crate::lex;
use crate::name::Names;
use crate::source::Sources;
use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use std::fmt::Write;

/// Of a longer chain of includes or expansions, only this many are shown.
const TRACE_LENGTH: usize = 8;
/// Bytes quoted on each side of the focus, in a line too long to read.
const CONTEXT_BYTES: usize = 400;

impl Diagnostics {
    pub fn render(&self, sources: &Sources, names: &Names, color: bool) -> String {
        let mut page = Page {
            sources,
            names,
            color,
            last_include: None,
            text: String::new(),
        };
        self.messages
            .iter()
            .for_each(|message| page.message(message));
        page.text
    }
}

struct Page<'a> {
    sources: &'a Sources,
    names: &'a Names,
    color: bool,
    last_include: Option<u32>,
    text: String,
}

impl Page<'_> {
    fn message(&mut self, message: &Message) {
        let Extent {
            first,
            focus,
            last,
            after,
        } = message.extent;
        let [first, root, last] = [first, focus, last].map(|location| self.sources.root(location));
        let text = match (message.warning, message.severity) {
            (Some(warning), Severity::Error) => {
                format!("{} [-Werror={}]", message.text, warning.name())
            }
            (Some(warning), _) => format!("{} [-W{}]", message.text, warning.name()),
            (None, _) => message.text.clone(),
        };
        if message.severity != Severity::Note {
            self.include_trace(root);
        }
        let after = after && !focus.in_macro();
        self.entry(message.severity, &text, [first, root, last], after);

        let mut trace = Vec::new();
        let mut location = focus;
        while let Some(expansion) = self.sources.expansion(location) {
            trace.push((expansion.name, location.position));
            location = expansion.call;
        }
        for (depth, &(name, position)) in trace.iter().enumerate().rev() {
            if depth < TRACE_LENGTH / 2 || trace.len() - depth <= TRACE_LENGTH / 2 {
                let text = format!("expanded from macro '{}'", self.names.text(name));
                self.entry(Severity::Note, &text, [position; 3], false);
            }
        }
    }

    fn include_trace(&mut self, position: u32) {
        let includer = |position: &u32| self.sources.file(*position).included_from;
        let innermost = includer(&position);
        if std::mem::replace(&mut self.last_include, innermost) == innermost {
            return;
        }
        let chain: Vec<u32> = std::iter::successors(innermost, includer)
            .take(TRACE_LENGTH)
            .collect();
        for &position in chain.iter().rev() {
            let point = self.sources.point(position);
            let file = printable(&self.names.text(point.file));
            let _ = writeln!(self.text, "In file included from {file}:{}:", point.line);
        }
    }

    fn entry(&mut self, severity: Severity, text: &str, positions: [u32; 3], after: bool) {
        let (label, level, hue) = match severity {
            Severity::Note => ("note", Level::NOTE, 32),
            Severity::Warning => ("warning", Level::WARNING, 33),
            Severity::Error => ("error", Level::ERROR, 31),
            Severity::Fatal => ("fatal error", Level::ERROR, 31),
        };
        let source = self.sources.file(positions[1]);
        let bytes = &source.text.bytes;
        let (_, line) = source.text.line(positions[1] - source.base);
        let [first, focus, last] = positions.map(|at| at.wrapping_sub(source.base) as usize);
        let [first, last] = [first, last].map(|at| if line.contains(&at) { at } else { focus });
        let token_end = |at: usize| match at < line.end {
            true => at + lex::token(&bytes[at..line.end]).1,
            false => at,
        };
        let focus = if after {
            token_end(focus)..token_end(focus)
        } else {
            focus..token_end(focus)
        };

        let point = self.sources.point(positions[1]);
        let (file, text) = (printable(&self.names.text(point.file)), printable(text));
        let place = format!("{file}:{}:{}:", point.line, focus.start - line.start + 1);
        let _ = match self.color {
            true => writeln!(
                self.text,
                "\x1b[1m{place} \x1b[{hue}m{label}:\x1b[39m {text}\x1b[0m"
            ),
            false => writeln!(self.text, "{place} {label}: {text}"),
        };

        let start = line.start.max(focus.start.saturating_sub(CONTEXT_BYTES));
        let end = line.end.min(focus.start + CONTEXT_BYTES);
        let shown = |to: usize| {
            printable(&String::from_utf8_lossy(
                &bytes[start..to.clamp(start, end)],
            ))
        };
        let quoted = shown(end);
        let column = |at: usize| quoted.floor_char_boundary(shown(at).len());
        let before = column(first)..column(focus.start);
        let behind = column(focus.end)..column(token_end(last));
        let context = [before, behind]
            .into_iter()
            .filter(|range| !after && !range.is_empty());
        let snippet = Snippet::source(&quoted)
            .line_start(point.line as usize)
            .annotation(AnnotationKind::Primary.span(column(focus.start)..column(focus.end)))
            .annotations(context.map(|range| AnnotationKind::Context.span(range)));
        let renderer = if self.color {
            Renderer::styled()
        } else {
            Renderer::plain()
        };
        let rendered = renderer.render(&[Group::with_level(level).element(snippet)]);
        // The renderer opens with an empty gutter line, which would part the heading from its quote.
        for line in rendered.lines().skip(1) {
            let _ = writeln!(self.text, "  {line}");
        }
    }
}

/// Keeps a user's text from acting on the terminal.
fn printable(text: &str) -> String {
    text.replace(
        |character: char| character.is_control() && character != '\t',
        "\u{fffd}",
    )
}
