//! The array's registers and local memory: some cells as numbers, and all of them as a heat strip.

use super::state::locations;
use super::{Context, Pane, Panes, Rendered, scale};
use connex_sim::{LINE_STEP, Location};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use std::ops::Range;

/// A number and its mark.
const NUMBER_WIDTH: usize = 7;
/// How far a call stack is followed to find the top of its vector stack.
const MAX_FRAMES: usize = 1024;

/// How the width of a pane is shared among a row's parts.
struct Columns {
    label: usize,
    /// The cells shown as numbers.
    numbered: Range<usize>,
    /// The cells in each character of the strip.
    group: usize,
    cursor: usize,
}

struct Row<'a> {
    label: Span<'static>,
    cells: &'a [u16],
    /// Its cells before the last move.
    earlier: Option<&'a [u16]>,
    /// Each cell's mask depth, if the mask concerns this row.
    depths: Option<&'a [u16]>,
    selected: bool,
}

impl Columns {
    fn heading(&self, context: &Context, label: &str) -> Line<'static> {
        let (theme, count) = (context.theme, context.session.simulator.cells());
        let number = |cell| {
            Span::styled(
                format!("{cell:6} "),
                if cell == self.cursor {
                    theme.accent()
                } else {
                    theme.faint()
                },
            )
        };
        let mut ruler: Vec<char> = format!("0{:>1$}", count - 1, count / self.group - 1)
            .chars()
            .collect();
        ruler[self.cursor / self.group] = '▼';
        let label = Span::styled(format!("{label:0$}", self.label), theme.faint());
        [label]
            .into_iter()
            .chain(self.numbered.clone().map(number))
            .chain([Span::styled(String::from_iter(ruler), theme.faint())])
            .collect()
    }

    fn line(&self, context: &Context, row: Row) -> Line<'static> {
        let theme = context.theme;
        let changed = |cell: usize| {
            row.earlier
                .is_some_and(|earlier| earlier[cell] != row.cells[cell])
        };
        let inactive = |cell: usize| row.depths.is_some_and(|depths| depths[cell] != 0);
        let value = |cell: usize| f64::from(row.cells[cell] as i16);
        let mut spans = vec![Span::styled(
            format!("{:1$.1$}", row.label.content, self.label),
            row.label.style,
        )];
        for cell in self.numbered.clone() {
            let text = if context.hexadecimal {
                format!("{:04x}", row.cells[cell])
            } else {
                value(cell).to_string()
            };
            let mut style = if changed(cell) {
                theme.changed()
            } else if inactive(cell) {
                theme.faint()
            } else {
                Style::new()
            };
            if row.selected && cell == self.cursor && context.focused {
                style = style.patch(theme.cursor());
            }
            spans.push(Span::styled(
                format!("{text:>6}{}", if changed(cell) { '*' } else { ' ' }),
                style,
            ));
        }
        let share = scale((0..row.cells.len()).map(value));
        for first in (0..row.cells.len()).step_by(self.group) {
            let group = || first..first + self.group;
            let (bar, style) =
                theme.heat(share(group().map(value).sum::<f64>() / self.group as f64));
            spans.push(Span::styled(
                bar.to_string(),
                if group().all(inactive) {
                    theme.faint()
                } else {
                    style
                },
            ));
        }
        if (0..row.cells.len()).any(changed) {
            spans[0].style = theme.changed();
            spans.push(Span::styled("*", theme.changed()));
        }
        spans.into()
    }
}

impl Panes {
    fn columns(&mut self, context: &Context, label: usize) -> Columns {
        let count = context.session.simulator.cells();
        let room = context.width.saturating_sub(label + 1);
        let strip = (1 << room.saturating_sub(3 * NUMBER_WIDTH).max(8).ilog2()).min(count);
        let numbered = self
            .cell
            .window(count, (room.saturating_sub(strip) / NUMBER_WIDTH).max(1));
        Columns {
            label,
            numbered,
            group: count / strip,
            cursor: self.cell.at,
        }
    }

    pub(super) fn array(&mut self, context: &Context) -> Rendered {
        let (session, machine) = (context.session, &*context.session.program.machine);
        let (columns, locations) = (self.columns(context, 10), locations(session, true));
        let cells = |location| {
            session
                .simulator
                .vector(session.thread, location)
                .unwrap_or_default()
        };
        let depths = cells(Location::Depth);
        let shown = self
            .row(Pane::Array)
            .window(locations.len(), context.height.saturating_sub(1));
        let line = |index: usize| {
            let location = locations[index];
            let row = Row {
                label: Span::styled(
                    location.name(machine).to_owned(),
                    if location.is_flag(machine) {
                        Style::new().italic()
                    } else {
                        Style::new()
                    },
                ),
                cells: cells(location),
                earlier: self.earlier.cells(session.thread, location),
                depths: (location != Location::Depth).then_some(depths),
                selected: index == self.rows[Pane::Array as usize].at,
            };
            columns.line(context, row)
        };
        let active = depths.iter().filter(|&&depth| depth == 0).count();
        let more = if shown.end < locations.len() {
            "; more below"
        } else {
            ""
        };
        let lines = [columns.heading(context, "cell")]
            .into_iter()
            .chain(shown.map(line));
        (
            format!(
                "thread {}, {active} of {} cells active{more}",
                session.thread,
                depths.len()
            ),
            lines.collect(),
        )
    }

    pub(super) fn local_memory(&mut self, context: &Context) -> Rendered {
        let (session, theme) = (context.session, context.theme);
        let columns = self.columns(context, 22);
        let scope = session.scope();
        let stacks = vector_stacks(context);
        let count = session
            .program
            .machine
            .array
            .map_or(0, |array| array.lines as usize);
        let cursor = self.row(Pane::Local);
        let shown = cursor.window(count, context.height.saturating_sub(1));
        let line = |index: usize| {
            let number = index as u32;
            let transfer = session
                .simulator
                .transfers()
                .find(|it| it.lines.contains(&number));
            let stack = stacks.iter().position(|lines| lines.contains(&number));
            let (note, style) = match (transfer.map(|transfer| transfer.to_main), stack) {
                (Some(true), _) => ("▶▶ going out".into(), theme.alarm()),
                (Some(false), _) => ("◀◀ coming in".into(), theme.alarm()),
                (_, Some(thread)) => (format!("stack of thread {thread}"), theme.accent()),
                _ => (scope.line_name(number).unwrap_or_default(), Style::new()),
            };
            let cells = session.simulator.line(number).unwrap_or_default();
            columns.line(
                context,
                Row {
                    label: Span::styled(format!("{number:4} {note}"), style),
                    cells,
                    earlier: None,
                    depths: None,
                    selected: index == cursor.at,
                },
            )
        };
        let in_flight: usize = session
            .simulator
            .transfers()
            .map(|transfer| transfer.lines.len())
            .sum();
        let lines = [columns.heading(context, "line")]
            .into_iter()
            .chain(shown.map(line));
        (
            format!("{count} lines, {in_flight} in flight"),
            lines.collect(),
        )
    }
}

/// The lines that each thread's vector stack takes: from its pointer up to where that was at the start.
fn vector_stacks(context: &Context) -> Vec<Range<u32>> {
    let (session, program) = (context.session, &context.session.program);
    let stack = |thread: usize| {
        let pointer = program.machine.convention.vector_stack_pointer?;
        let frames: Vec<_> = program
            .frames(&session.simulator, thread)
            .take(MAX_FRAMES)
            .collect();
        let end = program
            .executable
            .symbol("__local_end")
            .filter(|_| thread == 0 && program.function(frames[0].site).is_some());
        let top = end
            .map(|symbol| symbol.address)
            .or(frames.last()?.register(pointer))?;
        Some(frames[0].register(pointer)? / LINE_STEP..top / LINE_STEP)
    };
    session
        .threads()
        .map(|thread| stack(thread).unwrap_or_default())
        .collect()
}
