//! Main memory, as bytes and as text.

use super::{Context, Pane, Panes, Rendered};
use crate::Session;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

/// Where the view starts: at the user's first variable in main memory, or else on the stack.
fn first_address(session: &Session) -> u32 {
    let (program, scope) = (&session.program, session.scope());
    let mut own = (program.globals.iter())
        .filter(|variable| program.is_own(variable) && !program.is_local(&variable.ty));
    let first = own.find_map(|variable| scope.address(&scope.variable(variable)).ok());
    first.unwrap_or(scope.frame.address)
}

impl Panes {
    pub(super) fn main_memory(&mut self, context: &Context) -> Rendered {
        let (session, theme) = (context.session, context.theme);
        let program = &session.program;
        let at = *self.address.get_or_insert_with(|| first_address(session));
        // Each byte takes three columns as a number and one as a character.
        let per_row = 1 << (context.width.saturating_sub(10) / 4).clamp(4, 32).ilog2();
        self.bytes_per_row = per_row;
        let cursor = self.row(Pane::Memory);
        cursor.at = (at / per_row) as usize;
        let line = |row: usize| {
            let start = row as u32 * per_row;
            let mut spans = vec![Span::styled(format!("{start:08x}"), theme.faint())];
            let mut text = String::from("  ");
            for address in start..=start + (per_row - 1) {
                let byte = session.simulator.main(address, 1).map(|bytes| bytes[0]);
                let style = if address == at && context.focused {
                    theme.cursor()
                } else if byte.unwrap_or(0) == 0 {
                    theme.faint()
                } else {
                    Style::new()
                };
                spans.extend([
                    Span::raw(" "),
                    Span::styled(
                        byte.map_or("--".into(), |byte| format!("{byte:02x}")),
                        style,
                    ),
                ]);
                text.push(
                    byte.filter(|byte| matches!(byte, b' '..=b'~'))
                        .map_or('.', char::from),
                );
            }
            spans.push(Span::raw(text));
            Line::from(spans)
        };
        let lines = cursor
            .window((u32::MAX / per_row) as usize + 1, context.height)
            .map(line)
            .collect();
        (
            format!(
                "{at:#x}{}; g goes elsewhere",
                program
                    .label(at)
                    .map_or(String::new(), |label| format!(" {label}"))
            ),
            lines,
        )
    }
}
