//! Where everything goes: a status line, the list of views, the panes, the reply and the keys.

use super::panes::{Context, Pane};
use super::{REPLY_LINES, View, keys};
use crate::Session;
use crate::session::Event;
use crate::text::fold;
use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length, Percentage};
use ratatui::layout::{Layout, Rect};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, Clear, Paragraph, Wrap};

/// From this size on, nearly every pane has a place of its own.
const LARGE: (u16, u16) = (150, 40);
const SMALLEST: (u16, u16) = (40, 12);

/// The status line, the list of views, the panes, the reply and the last line.
fn bands(view: &View, screen: Rect) -> [Rect; 5] {
    let (Ok(reply) | Err(reply)) = &view.reply;
    let rows: usize = reply
        .lines()
        .map(|line| line.chars().count().div_ceil(screen.width.max(1).into()))
        .sum();
    let reply = rows.clamp(
        if screen.height >= LARGE.1 { 3 } else { 2 },
        REPLY_LINES + 1,
    ) as u16;
    Layout::vertical([Length(1), Length(1), Fill(1), Length(reply), Length(1)]).areas(screen)
}

fn places(view: &View, screen: Rect) -> Vec<(Pane, Rect)> {
    let body = bands(view, screen)[2];
    if view.zoomed {
        return vec![(view.focus, body)];
    } else if screen.width < LARGE.0 || screen.height < LARGE.1 {
        let [top, guest] = Layout::vertical([Percentage(42), Fill(1)]).areas(body);
        let [source, code] = Layout::horizontal([Percentage(60), Fill(1)]).areas(top);
        return vec![
            (Pane::Source, source),
            (Pane::Code, code),
            (view.guest, guest),
        ];
    }
    let [left, right] = Layout::horizontal([Percentage(40), Fill(1)]).areas(body);
    let [source, code, small] = Layout::vertical([Fill(5), Fill(3), Length(10)]).areas(left);
    let [stack, output] = Layout::horizontal([Percentage(58), Fill(1)]).areas(small);
    let [upper, memory, timeline] = Layout::vertical([Fill(1), Fill(1), Length(8)]).areas(right);
    let mut places = vec![
        (Pane::Source, source),
        (Pane::Code, code),
        (Pane::Stack, stack),
        (Pane::Output, output),
        (Pane::Timeline, timeline),
    ];
    if view.panes.has_array {
        let [memory, threads] = Layout::horizontal([Fill(1), Length(44)]).areas(memory);
        places.extend([
            (Pane::Array, upper),
            (view.memory_guest, memory),
            (Pane::Threads, threads),
        ]);
    } else {
        places.extend([(Pane::Threads, upper), (view.memory_guest, memory)]);
    }
    places
}

/// The inner width of a pane, if it is on the screen.
pub(super) fn width_of(view: &View, pane: Pane, screen: Rect) -> Option<usize> {
    places(view, screen)
        .into_iter()
        .find(|place| place.0 == pane)
        .map(|(_, area)| area.width.saturating_sub(2).into())
}

pub(super) fn draw(session: &Session, view: &mut View, frame: &mut Frame) {
    let screen = frame.area();
    if screen.width < SMALLEST.0 || screen.height < SMALLEST.1 {
        return frame.render_widget("The terminal is too small", screen);
    }
    let [status, tabs, body, reply, last] = bands(view, screen);
    let (theme, places) = (view.theme, places(view, screen));
    frame.render_widget(
        Line::styled(status_line(session, view), theme.cursor()),
        status,
    );
    frame.render_widget(tab_line(view, &places, tabs.width), tabs);
    for &(pane, area) in &places {
        draw_pane(session, view, frame, pane, area);
    }
    let text = match &view.reply {
        _ if view.running => Paragraph::new("Running; Esc interrupts, and the views still answer"),
        Ok(text) => Paragraph::new(text.as_str()),
        Err(text) => Paragraph::new(text.as_str()).style(theme.alarm()),
    };
    frame.render_widget(text.wrap(Wrap { trim: false }), reply);
    last_line(view, frame, last);
    overlay(view, frame, tabs.union(body).union(reply));
}

fn draw_pane(session: &Session, view: &mut View, frame: &mut Frame, pane: Pane, area: Rect) {
    let theme = view.theme;
    let focused = pane == view.focus;
    let width = area.width.saturating_sub(2).into();
    let height = area.height.saturating_sub(2).into();
    let context = Context {
        session,
        theme,
        console: &view.console,
        width,
        height,
        focused,
        running: view.running,
        hexadecimal: view.panes.hexadecimal,
    };
    let (detail, lines) = view.panes.render(pane, &context);
    let title = format!(
        " {} {}{}{detail} ",
        pane.key(),
        pane.name(),
        if detail.is_empty() { "" } else { ": " }
    );
    let (border, heading) = if focused {
        (theme.accent(), theme.accent())
    } else {
        (theme.faint(), Default::default())
    };
    let block = Block::bordered()
        .border_style(border)
        .title(Span::styled(title, heading.not_dim()));
    frame.render_widget(Paragraph::new(lines).block(block), area);
}

fn status_line(session: &Session, view: &View) -> String {
    let state = match &session.event {
        _ if view.running => "running".into(),
        Event::Exited(status) => format!("ended with status {status}"),
        Event::Fault(_) => "FAULT".into(),
        _ => format!(
            "{} in {}",
            session.activity(session.thread),
            session.program.name(session.simulator.pc(session.thread))
        ),
    };
    format!(
        " {} │ cycle {} │ thread {} │ {state}",
        view.title,
        session.simulator.cycle(),
        session.thread
    )
}

fn tab_line(view: &View, places: &[(Pane, Rect)], width: u16) -> Line<'static> {
    let gap = if width >= 100 { " " } else { "" };
    let tab = |pane: Pane| {
        let style = match places.iter().any(|place| place.0 == pane) {
            _ if pane == view.focus => view.theme.accent().underlined(),
            true => Default::default(),
            false => view.theme.faint(),
        };
        [
            Span::raw(gap),
            Span::styled(format!("{}{gap}{}", pane.key(), pane.name()), style),
            Span::raw(" "),
        ]
    };
    Pane::ALL.into_iter().flat_map(tab).collect()
}

fn last_line(view: &View, frame: &mut Frame, area: Rect) {
    let Some(prompt) = &view.prompt else {
        let gap = if area.width > 100 { "   " } else { "  " };
        let hint = |(key, action): (&'static str, &str)| {
            [
                Span::styled(key, view.theme.accent()),
                Span::raw(format!(" {action}{gap}")),
            ]
        };
        let mut room = usize::from(area.width) + gap.len();
        let fits = |(key, action): &(&str, &str)| {
            room.checked_sub(key.len() + 1 + action.len() + gap.len())
                .inspect(|&left| room = left)
                .is_some()
        };
        return frame.render_widget(
            keys::HINTS
                .into_iter()
                .take_while(fits)
                .flat_map(hint)
                .collect::<Line>(),
            area,
        );
    };
    let label = if prompt.for_program {
        "input (Ctrl-D ends it): "
    } else {
        ":"
    };
    let hidden = (label.len() + prompt.text.chars().count() + 1).saturating_sub(area.width.into());
    let line = Line::from_iter([
        Span::styled(label, view.theme.accent()),
        Span::raw(prompt.text.chars().skip(hidden).collect::<String>()),
    ]);
    frame.set_cursor_position((area.x + line.width() as u16, area.y));
    frame.render_widget(line, area);
}

fn overlay(view: &mut View, frame: &mut Frame, area: Rect) {
    let Some((text, scroll)) = &mut view.overlay else {
        return;
    };
    let rows = text.iter().flat_map(|line| fold(line, area.width.into()));
    let mut lines: Vec<Line> = rows.map(Line::raw).collect();
    let area = Rect {
        height: usize::from(area.height).min(lines.len() + 2) as u16,
        ..area
    };
    let hidden = lines.len().saturating_sub(usize::from(area.height) - 2);
    *scroll = hidden.min(*scroll);
    let hint = if *scroll < hidden {
        " Down or PgDn for more; any other key closes "
    } else {
        " Any key closes "
    };
    let block = Block::new()
        .borders(ratatui::widgets::Borders::TOP | ratatui::widgets::Borders::BOTTOM)
        .border_style(view.theme.accent())
        .title_bottom(hint);
    frame.render_widget(Clear, area);
    frame.render_widget(Paragraph::new(lines.split_off(*scroll)).block(block), area);
}
