//! Threads with their scalar registers, the call stack with its variables, and the program's output.

use super::{Context, Pane, Panes, Rendered};
use crate::Session;
use crate::text::{fold, printable};
use connex_sim::Location;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use rustc_hash::FxHashMap;

const REGISTER_WIDTH: usize = 19;
/// How much of the output can be scrolled back to.
const OUTPUT_BYTES: usize = 1 << 16;

/// The mask's depth and the array's registers, or the controller's.
pub(super) fn locations(session: &Session, of_array: bool) -> Vec<Location> {
    let all = Location::all(&session.program.machine);
    all.filter(|&location| session.simulator.word(0, location).is_none() == of_array)
        .collect()
}

/// Every thread's registers at one moment.
#[derive(Default)]
pub(in crate::tui) struct Registers {
    words: FxHashMap<(usize, Location), u32>,
    vectors: FxHashMap<(usize, Location), Vec<u16>>,
}

impl Registers {
    pub fn of(session: &Session) -> Self {
        let keys = |of_array| {
            session.threads().flat_map(move |thread| {
                locations(session, of_array)
                    .into_iter()
                    .map(move |location| (thread, location))
            })
        };
        Self {
            words: keys(false)
                .filter_map(|key| Some((key, session.simulator.word(key.0, key.1)?)))
                .collect(),
            vectors: keys(true)
                .filter_map(|key| Some((key, session.simulator.vector(key.0, key.1)?.to_vec())))
                .collect(),
        }
    }

    pub(super) fn cells(&self, thread: usize, location: Location) -> Option<&[u16]> {
        self.vectors.get(&(thread, location)).map(Vec::as_slice)
    }
}

/// A thread or a frame in its list.
fn listed(context: &Context, text: String, is_selected: bool) -> Line<'static> {
    let style = is_selected.then(|| context.theme.current());
    Line::styled(text, style.unwrap_or_default())
}

impl Panes {
    pub(super) fn threads(&mut self, context: &Context) -> Rendered {
        let (session, theme) = (context.session, context.theme);
        let summary = |thread| {
            listed(
                context,
                session.thread_summary(thread),
                thread == session.thread,
            )
        };
        let mut lines: Vec<Line> = session.threads().map(summary).collect();
        let locations = locations(session, false);
        let per_row = (context.width / REGISTER_WIDTH).max(1);
        self.registers_per_row = per_row;
        let room = context.height.saturating_sub(lines.len());
        let cursor = &mut self.rows[Pane::Threads as usize];
        cursor.at = cursor.at.min(locations.len() - 1);
        let hidden = (cursor.at / per_row + 1).saturating_sub(room);
        let register = |(index, &location): (usize, &Location)| {
            let word = session
                .simulator
                .word(session.thread, location)
                .unwrap_or(0);
            let changed = self
                .earlier
                .words
                .get(&(session.thread, location))
                .is_some_and(|&earlier| earlier != word);
            let text = if context.hexadecimal || (word as i32).unsigned_abs() > 0xffff {
                format!("{word:#x}")
            } else {
                (word as i32).to_string()
            };
            let name = location.name(&session.program.machine);
            let room = REGISTER_WIDTH - 3 - text.len();
            let style = if changed {
                theme.changed()
            } else {
                Style::new()
            };
            let style = style.patch(context.cursor_or(index == cursor.at, Style::new()));
            [
                Span::styled(format!(" {name:room$.room$} "), theme.faint()),
                Span::styled(text, style),
                Span::styled(if changed { "*" } else { " " }, theme.changed()),
            ]
        };
        let registers: Vec<_> = locations.iter().enumerate().map(register).collect();
        lines.extend(
            registers
                .chunks(per_row)
                .skip(hidden)
                .map(|row| Line::from(row.concat())),
        );
        (format!("registers of thread {}", session.thread), lines)
    }

    pub(super) fn stack(&mut self, context: &Context) -> Rendered {
        let (session, theme) = (context.session, context.theme);
        let frames = session.call_stack(session.depth + context.height);
        let variables = session.scope().variable_list(None);
        let frame_rows = frames.len().min(
            context
                .height
                .saturating_sub(variables.len().max(1))
                .max(context.height / 2),
        );
        let frame = |(depth, text)| listed(context, text, depth == session.depth);
        let mut lines: Vec<Line> = frames
            .into_iter()
            .enumerate()
            .skip((session.depth + 1).saturating_sub(frame_rows))
            .take(frame_rows)
            .map(frame)
            .collect();
        let cursor = self.row(Pane::Stack);
        let shown = cursor.window(variables.len(), context.height - frame_rows);
        let style = |index| context.cursor_or(index == cursor.at, Style::new());
        lines.extend(shown.map(|index| {
            Line::from_iter([
                Span::raw("  "),
                Span::styled(variables[index].clone(), style(index)),
            ])
        }));
        lines.extend(
            variables
                .is_empty()
                .then(|| Line::styled("  no variables here (-O0 keeps them all)", theme.faint())),
        );
        ("u and d choose the frame".into(), lines)
    }

    /// Its cursor counts lines back from the end.
    pub(super) fn output(&mut self, context: &Context) -> Rendered {
        let text = context
            .console
            .text(context.session.simulator.bytes_printed(), OUTPUT_BYTES);
        let folded = |line| fold(&printable(line), context.width);
        let rows: Vec<String> = text.lines().flat_map(folded).collect();
        let cursor = self.row(Pane::Output);
        let hidden = rows.len().saturating_sub(context.height);
        cursor.at = cursor.at.min(hidden);
        (
            String::new(),
            rows.into_iter()
                .skip(hidden - cursor.at)
                .take(context.height)
                .map(Line::raw)
                .collect(),
        )
    }
}
