//! The issue slots and the bus over the last cycles, found by replaying them.

use super::{Context, Rendered};
use crate::Session;
use connex_isa::Event;
use connex_sim::Status;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

const LABEL_WIDTH: usize = 9;
/// The most cycles in a column, as a power of two.
const MAX_SCALE: u32 = 8;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Slot {
    Idle,
    Stalled,
    Waiting,
    Scalar,
    Array,
    In,
    Out,
}

#[derive(Default)]
pub(in crate::tui) struct Timeline {
    /// A column covers 2 to this power of cycles.
    scale: u32,
    /// The cycle, the number of edits and the length that `tracks` was made for.
    made_for: Option<(u64, u32, u64)>,
    /// Each thread's slots and then the bus's, up to the present.
    tracks: Vec<Vec<Slot>>,
}

impl Timeline {
    pub fn magnify(&mut self, more: bool) {
        self.scale = self
            .scale
            .saturating_add_signed(if more { -1 } else { 1 })
            .min(MAX_SCALE);
    }

    /// Replays as much as a pane of this width shows, unless that has been done.
    pub fn review(&mut self, session: &mut Session, width: usize) {
        let cycles = (width.saturating_sub(LABEL_WIDTH) as u64) << self.scale;
        let wanted = Some((session.simulator.cycle(), session.edits, cycles));
        if std::mem::replace(&mut self.made_for, wanted) == wanted {
            return;
        }
        let threads = session.threads();
        self.tracks = vec![Vec::new(); threads.end + 1];
        let mut before: Vec<(u64, u32)> = Vec::new();
        session.review(cycles, |program, simulator| {
            for (thread, &(issued, pc)) in before.iter().enumerate() {
                let on_array = || {
                    program
                        .decode(simulator, pc)
                        .is_some_and(|decoded| program.machine[decoded.main.id].uses_array())
                };
                self.tracks[thread].push(match simulator.status(thread) {
                    _ if simulator.issued(thread) > issued => {
                        if on_array() {
                            Slot::Array
                        } else {
                            Slot::Scalar
                        }
                    }
                    Status::Stopped => Slot::Idle,
                    Status::Waiting {
                        event: Event::Transfers,
                        ..
                    } => Slot::Waiting,
                    _ => Slot::Stalled,
                });
            }
            if !before.is_empty() {
                let running = simulator
                    .transfers()
                    .next()
                    .filter(|transfer| transfer.begins < simulator.cycle());
                self.tracks[threads.end].push(running.map_or(Slot::Idle, |transfer| {
                    if transfer.to_main {
                        Slot::Out
                    } else {
                        Slot::In
                    }
                }));
            }
            before = threads
                .clone()
                .map(|thread| (simulator.issued(thread), simulator.pc(thread)))
                .collect();
        });
    }

    pub(super) fn render(&self, context: &Context) -> Rendered {
        let (theme, step) = (context.theme, 1usize << self.scale);
        let Some((now, ..)) = self.made_for.filter(|_| !context.running) else {
            return (String::new(), vec!["Drawn when the program stops.".into()]);
        };
        let column = |slots: &[Slot]| {
            let issues = slots
                .iter()
                .filter(|slot| matches!(slot, Slot::Scalar | Slot::Array))
                .count();
            let (glyph, style) = match slots.iter().max() {
                _ if issues > 0 && step > 1 => theme.heat(issues as f64 / step as f64),
                Some(Slot::Array) => ('█', theme.current()),
                Some(Slot::Scalar) => ('▄', theme.accent()),
                Some(Slot::Waiting) => ('w', theme.alarm()),
                Some(Slot::Stalled) => ('·', theme.faint()),
                Some(Slot::In) => ('◀', theme.changed()),
                Some(Slot::Out) => ('▶', theme.changed()),
                _ => (' ', Style::new()),
            };
            Span::styled(glyph.to_string(), style)
        };
        let track = |(index, slots): (usize, &Vec<Slot>)| {
            let label = if index + 1 == self.tracks.len() {
                "bus".into()
            } else {
                format!("thread {index}")
            };
            [Span::raw(format!("{label:LABEL_WIDTH$}"))]
                .into_iter()
                .chain(slots.rchunks(step).rev().map(column))
                .collect()
        };
        let mut lines: Vec<Line> = self.tracks.iter().enumerate().map(track).collect();
        let legend = if step == 1 {
            "█ array  ▄ controller"
        } else {
            "▁▄█ share of issue slots"
        };
        lines.push(Line::styled(
            format!("{legend}  · stalled  w waits for transfers  ◀ in  ▶ out"),
            theme.faint(),
        ));
        (
            format!(
                "cycles {} to {now}, {step} a column; - shows more",
                now - self.tracks[0].len() as u64
            ),
            lines,
        )
    }
}
