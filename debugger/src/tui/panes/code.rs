//! The source and the disassembly, which follow each other.

use super::{Context, Pane, Panes, Rendered};
use crate::program::SourceLine;
use connex_isa::INSTRUCTION_BYTES;
use connex_sim::Status;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

/// A breakpoint's mark, and the selected thread's arrow or another's number.
fn margin(
    context: &Context,
    is_current: bool,
    is_here: impl Fn(u32) -> bool,
) -> (Vec<Span<'static>>, Style) {
    let (session, theme) = (context.session, context.theme);
    let point = session
        .points
        .iter()
        .find(|point| point.addresses().iter().any(|&address| is_here(address)));
    let mark = Span::styled(
        point.map_or(" ", |point| if point.enabled { "●" } else { "○" }),
        theme.alarm(),
    );
    if is_current {
        return (
            vec![mark, Span::styled("▶", theme.current())],
            theme.current(),
        );
    }
    let other = session.threads().find(|&thread| {
        thread != session.thread
            && session.simulator.status(thread) != Status::Stopped
            && is_here(session.simulator.pc(thread))
    });
    (
        vec![
            mark,
            Span::styled(
                other.map_or(" ".into(), |thread| thread.to_string()),
                theme.changed(),
            ),
        ],
        Style::new(),
    )
}

impl Panes {
    pub(super) fn source(&mut self, context: &Context) -> Rendered {
        let (program, theme) = (&context.session.program, context.theme);
        let Some(file) = self.file else {
            return (String::new(), vec!["This code has no source lines.".into()]);
        };
        let text = program.source(file);
        let name = program.files[file].short_name().to_owned();
        if text.is_empty() {
            return (
                name,
                vec![format!("Cannot read {}", program.files[file].name).into()],
            );
        }
        let cursor = self.row(Pane::Source);
        let shown = cursor.window(text.len(), context.height);
        let digits = text.len().ilog10() as usize + 1;
        // On a narrow screen, the indentation that all the lines share is not worth its room.
        let indents = text[shown.clone()]
            .iter()
            .filter(|line| !line.trim().is_empty())
            .map(|line| line.len() - line.trim_start_matches(' ').len());
        let shared = indents.min().filter(|_| context.width < 70).unwrap_or(0);
        let current = context.session.scope().frame.line;
        let line = |index: usize| {
            let line = SourceLine {
                file,
                number: index as u32 + 1,
            };
            let (mut spans, style) = margin(context, current == Some(line), |address| {
                program.line(address) == Some(line)
            });
            let number = context.cursor_or(index == cursor.at, theme.faint());
            spans.push(Span::styled(format!("{:digits$}", line.number), number));
            spans.push(Span::styled(
                format!(" {}", text[index].get(shared..).unwrap_or_default()),
                style,
            ));
            Line::from(spans)
        };
        (name, shown.map(line).collect())
    }

    pub(super) fn code(&mut self, context: &Context) -> Rendered {
        let (session, theme) = (context.session, context.theme);
        let (program, source) = (&session.program, self.source_line());
        let cursor = self.row(Pane::Code);
        let shown = cursor.window((u32::MAX / INSTRUCTION_BYTES) as usize, context.height);
        let site = session.scope().frame.site;
        let line = |index: usize| {
            let address = index as u32 * INSTRUCTION_BYTES;
            let (mut spans, style) = margin(context, address == site, |other| other == address);
            let number = context.cursor_or(index == cursor.at, theme.faint());
            let elsewhere = source.is_some() && program.line(address) != source;
            let text = program
                .instruction(&session.simulator, address)
                .unwrap_or("(illegal)".into());
            spans.push(Span::styled(format!("{address:05x}"), number));
            spans.push(Span::styled(
                format!(" {text:30}"),
                if elsewhere {
                    style.patch(theme.faint())
                } else {
                    style
                },
            ));
            spans.extend(
                program
                    .line(address)
                    .filter(|_| context.width >= 56)
                    .map(|line| {
                        Span::styled(format!(" {}", program.line_name(line)), theme.faint())
                    }),
            );
            Line::from(spans)
        };
        (
            program
                .label(cursor.at as u32 * INSTRUCTION_BYTES)
                .unwrap_or_default(),
            shown.map(line).collect(),
        )
    }
}
