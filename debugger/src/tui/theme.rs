//! Styles. Whatever a colour says is also said by a mark or a weight, for `NO_COLOR`.

use ratatui::style::{Color, Style};

/// From cold to hot, in the 256-colour palette.
const HEAT: [u8; 8] = [25, 32, 38, 43, 113, 184, 214, 203];
const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

#[derive(Clone, Copy)]
pub(super) struct Theme {
    pub color: bool,
}

impl Theme {
    fn tinted(self, color: Color) -> Style {
        if self.color {
            Style::new().fg(color)
        } else {
            Style::new()
        }
    }

    pub fn accent(self) -> Style {
        self.tinted(Color::Cyan).bold()
    }

    pub fn current(self) -> Style {
        self.tinted(Color::Green).bold()
    }

    pub fn changed(self) -> Style {
        self.tinted(Color::Yellow).bold()
    }

    pub fn alarm(self) -> Style {
        self.tinted(Color::Red).bold()
    }

    pub fn faint(self) -> Style {
        Style::new().dim()
    }

    pub fn cursor(self) -> Style {
        Style::new().reversed()
    }

    /// A bar and its style for a `share` from 0 to 1.
    pub fn heat(self, share: f64) -> (char, Style) {
        let level = ((share * 8.0) as usize).min(7);
        (BARS[level], self.tinted(Color::Indexed(HEAT[level])))
    }

    /// Two pixels, one above the other, each from 0 to 1.
    pub fn pixels(self, upper: f64, lower: Option<f64>) -> (char, Style) {
        let grey = |share: f64| Color::Indexed(232 + (share * 23.0).round().clamp(0.0, 23.0) as u8);
        match lower {
            _ if !self.color => {
                let mean = upper.midpoint(lower.unwrap_or(upper));
                (
                    [' ', '░', '▒', '▓', '█'][((mean * 5.0) as usize).min(4)],
                    Style::new(),
                )
            }
            Some(lower) => ('▀', Style::new().fg(grey(upper)).bg(grey(lower))),
            None => ('▀', Style::new().fg(grey(upper))),
        }
    }
}
