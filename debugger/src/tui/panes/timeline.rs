//! The issue slots and the bus over the last cycles, found by replaying them.

use super::{Context, Rendered};
use crate::{Program, Session};
use connex_isa::Event;
use connex_sim::{Simulator, Status};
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

impl Slot {
    /// What a thread did in the cycle that has just passed, given its count and address before that.
    fn of_thread(
        program: &Program,
        simulator: &Simulator,
        thread: usize,
        (issued, pc): (u64, u32),
    ) -> Self {
        if simulator.issued(thread) > issued {
            return match program.decode(simulator, pc) {
                Some(decoded) if program.machine[decoded.main.id].uses_array() => Self::Array,
                _ => Self::Scalar,
            };
        }
        match simulator.status(thread) {
            Status::Stopped => Self::Idle,
            Status::Waiting {
                event: Event::Transfers,
                ..
            } => Self::Waiting,
            _ => Self::Stalled,
        }
    }

    fn of_bus(simulator: &Simulator) -> Self {
        match simulator
            .transfers()
            .next()
            .filter(|first| first.begins < simulator.cycle())
        {
            Some(transfer) if transfer.to_main => Self::Out,
            Some(_) => Self::In,
            None => Self::Idle,
        }
    }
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
            for (thread, &before) in before.iter().enumerate() {
                self.tracks[thread].push(Slot::of_thread(program, simulator, thread, before));
            }
            self.tracks[threads.end].extend((!before.is_empty()).then(|| Slot::of_bus(simulator)));
            let progress = |thread| (simulator.issued(thread), simulator.pc(thread));
            before = threads.clone().map(progress).collect();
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
