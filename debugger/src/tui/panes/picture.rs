//! Any array of two dimensions, or of vectors, drawn in greys with two pixels to a character.

use super::{Context, Cursor, Rendered, scale};
use crate::Session;
use crate::program::Type;
use crate::value::{Scope, Value};
use ratatui::text::{Line, Span};

/// The most samples along each side of the block that one shown pixel stands for.
const SAMPLES: usize = 3;
/// The most characters across for one pixel, as a power of two.
const MAX_MAGNIFICATION: i32 = 2;

#[derive(Default)]
pub(in crate::tui) struct Picture {
    subject: Option<Subject>,
    x: Cursor,
    y: Cursor,
    /// Each shown pixel covers 2 to this power of the array's; absent to fit the pane.
    reduction: Option<i32>,
    /// What it was when last drawn.
    drawn_at: i32,
}

struct Subject {
    name: String,
    value: Value,
    width: usize,
    height: usize,
}

impl Subject {
    fn new(session: &Session, name: &str, value: &Value) -> Option<Self> {
        let program = &session.program;
        let Type::Array(row, height) = &value.ty else {
            return None;
        };
        let width = match program.resolve(row) {
            Type::Vector { .. } => session.simulator.cells(),
            Type::Array(_, width)
                if matches!(
                    program.element(row).0,
                    Type::Integer { .. } | Type::Float { .. }
                ) =>
            {
                width as usize
            }
            _ => return None,
        };
        let name = if name.contains(['@', '*', '+', ' ']) {
            format!("({name})")
        } else {
            name.into()
        };
        (width > 0 && *height > 0).then(|| Self {
            name,
            value: value.clone(),
            width,
            height: *height as usize,
        })
    }

    /// A pixel with several channels shows its first.
    fn pixel(&self, scope: &Scope, x: usize, y: usize) -> Option<f64> {
        let mut pixel = scope
            .index(&scope.index(&self.value, y as i64).ok()?, x as i64)
            .ok()?;
        if matches!(pixel.ty, Type::Array(..)) {
            pixel = scope.index(&pixel, 0).ok()?;
        }
        Some(scope.number(&pixel).ok()?.real()).filter(|value| value.is_finite())
    }
}

/// The program's own arrays that can be drawn.
fn candidates(session: &Session) -> Vec<Subject> {
    let (program, scope) = (&session.program, session.scope());
    let own = program
        .globals
        .iter()
        .filter(|variable| program.is_own(variable));
    let variables = own
        .chain(scope.locals())
        .map(|variable| (variable.name.as_str(), scope.variable(variable)));
    let local_memory = scope.evaluate_text("$line").map(|value| ("$line", value));
    variables
        .chain(local_memory)
        .filter_map(|(name, value)| Subject::new(session, name, &value))
        .collect()
}

impl Picture {
    pub fn name(&self) -> &str {
        self.subject.as_ref().map_or("", |subject| &subject.name)
    }

    pub fn selection(&self) -> Option<String> {
        Some(format!(
            "{}[{}][{}]",
            self.subject.as_ref()?.name,
            self.y.at,
            self.x.at
        ))
    }

    /// Takes `value` as the subject if it can be drawn, or `array[y][x]` as a place in one.
    pub fn show(&mut self, session: &Session, text: &str, value: &Value) -> bool {
        if let Some(subject) = Subject::new(session, text, value) {
            *self = Self {
                subject: Some(subject),
                ..Self::default()
            };
            return true;
        }
        let pixel = || {
            let (row, x) = text.strip_suffix(']')?.rsplit_once('[')?;
            let (name, y) = row
                .strip_suffix(']')?
                .rsplit_once('[')
                .filter(|(name, _)| *name != "$line")?;
            Some((
                Subject::new(session, name, &session.scope().evaluate_text(name).ok()?)?,
                x.trim().parse().ok()?,
                y.trim().parse().ok()?,
            ))
        };
        pixel()
            .map(|(subject, x, y)| (self.subject, self.x.at, self.y.at) = (Some(subject), x, y))
            .is_some()
    }

    pub fn choose_next(&mut self, session: &Session, forward: bool) {
        let mut all = candidates(session);
        if !forward {
            all.reverse();
        }
        let next = all
            .iter()
            .position(|subject| subject.name == self.name())
            .map_or(0, |place| (place + 1) % all.len());
        self.subject = all.into_iter().nth(next);
    }

    pub fn magnify(&mut self, more: bool) {
        self.drawn_at = (self.drawn_at + if more { -1 } else { 1 }).clamp(-MAX_MAGNIFICATION, 16);
        self.reduction = Some(self.drawn_at);
    }

    pub fn move_cursor(&mut self, rows: i64, columns: i64) {
        self.y.shift(rows);
        self.x.shift(columns);
    }

    pub(super) fn render(&mut self, context: &Context) -> Rendered {
        if self.subject.is_none() {
            self.choose_next(context.session, true);
        }
        let Some(subject) = &self.subject else {
            let advice =
                "There is no array of two dimensions. Draw any memory with, say, :show *p@640@480";
            return (String::new(), vec![advice.into()]);
        };
        let (room_x, room_y) = (context.width.max(1), 2 * context.height.max(1));
        let reduction = self
            .reduction
            .unwrap_or_else(|| fitting(subject, room_x, room_y));
        self.drawn_at = reduction;
        (self.x.at, self.y.at) = (
            self.x.at.min(subject.width - 1),
            self.y.at.min(subject.height - 1),
        );
        // The cursors' windows count shown pixels.
        let window = |cursor: &mut Cursor, length, room| {
            let mut shown = Cursor {
                at: scaled(cursor.at, reduction),
                first: cursor.first,
            };
            let range = shown.window(scaled(length, reduction).max(1), room);
            cursor.first = shown.first;
            (range, shown.at)
        };
        let (columns, cursor_x) = window(&mut self.x, subject.width, room_x);
        let (rows, cursor_y) = window(&mut self.y, subject.height, room_y);
        let scope = context.session.scope();
        let pixels: Vec<Vec<f64>> = rows
            .clone()
            .map(|y| {
                columns
                    .clone()
                    .map(|x| sample(subject, &scope, x, y, reduction))
                    .collect()
            })
            .collect();
        let lines = draw(
            context,
            &pixels,
            (cursor_x - columns.start, cursor_y - rows.start),
        );
        let value = subject
            .pixel(&scope, self.x.at, self.y.at)
            .map_or("?".into(), |value| value.to_string());
        let ratio = if reduction > 0 {
            format!("1:{}", 1u64 << reduction)
        } else {
            format!("{}:1", 1 << -reduction)
        };
        let title = format!(
            "{} = {value} at {ratio}; + - magnify, [ ] other arrays",
            self.selection().unwrap_or_default()
        );
        (title, lines)
    }
}

/// A line for each two rows of pixels. The cursor's place is counted in pixels.
fn draw(context: &Context, pixels: &[Vec<f64>], cursor: (usize, usize)) -> Vec<Line<'static>> {
    let (theme, share) = (context.theme, scale(pixels.iter().flatten().copied()));
    let line = |(index, pair): (usize, &[Vec<f64>])| {
        let character = |x: usize| {
            if context.focused && (x, index) == (cursor.0, cursor.1 / 2) {
                return Span::styled("+", theme.alarm().patch(theme.cursor()));
            }
            let (glyph, style) =
                theme.pixels(share(pair[0][x]), pair.get(1).map(|row| share(row[x])));
            Span::styled(glyph.to_string(), style)
        };
        (0..pair[0].len()).map(character).collect()
    };
    pixels.chunks(2).enumerate().map(line).collect()
}

fn scaled(length: usize, reduction: i32) -> usize {
    (length << MAX_MAGNIFICATION) >> (reduction + MAX_MAGNIFICATION)
}

/// The reduction to start with, in a pane of so many pixels.
fn fitting(subject: &Subject, width: usize, height: usize) -> i32 {
    let least = |length, room| {
        let mut reductions = -MAX_MAGNIFICATION..32;
        reductions
            .find(|&reduction| scaled(length, reduction) <= room)
            .unwrap_or(0)
    };
    let (across, down) = (least(subject.width, width), least(subject.height, height));
    // In a low pane, a part that can be made out is worth more than the whole.
    across.max(if down > across.max(0) + 1 { 0 } else { down })
}

/// The mean of the array's pixels that the shown one at `x`, `y` stands for.
fn sample(subject: &Subject, scope: &Scope, x: usize, y: usize, reduction: i32) -> f64 {
    let side = 1usize << reduction.max(0);
    let along = |shown: usize| {
        (0..side)
            .step_by(side.div_ceil(SAMPLES))
            .map(move |offset| (shown * side + offset) >> (-reduction).max(0))
    };
    let inside = along(y)
        .flat_map(|y| along(x).map(move |x| (x, y)))
        .filter(|&(x, y)| x < subject.width && y < subject.height);
    let (sum, count) = inside
        .filter_map(|(x, y)| subject.pixel(scope, x, y))
        .fold((0.0, 0), |(sum, count), value| (sum + value, count + 1));
    sum / f64::from(count.max(1))
}
