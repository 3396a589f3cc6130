//! Runs the interface on the process's terminal, and gives the terminal back however that ends.

use super::{Display, Interface};
use crate::Session;
use ratatui::crossterm::event::{self, Event, KeyCode, KeyEvent};
use ratatui::{DefaultTerminal, Frame};
use std::io::{self, IsTerminal, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

const FRAME_TIME: Duration = Duration::from_millis(80);
const MAX_INPUT_BYTES: u64 = 256 << 20;

struct Screen {
    terminal: DefaultTerminal,
    last_frame: Instant,
    /// Set by a signal that asks the process to end.
    ending: Arc<AtomicBool>,
}

impl Drop for Screen {
    fn drop(&mut self) {
        let _ = ratatui::try_restore();
    }
}

/// The next key within `patience`. Any other event, such as a new size, ends the wait early.
fn read_key(patience: Duration) -> io::Result<Option<Option<KeyEvent>>> {
    let pressed = |event: Event| event.as_key_press_event();
    Ok(event::poll(patience)?
        .then(event::read)
        .transpose()?
        .map(pressed))
}

impl Display for Screen {
    fn key(&mut self) -> Option<KeyEvent> {
        match read_key(Duration::ZERO) {
            Ok(key) if !self.ending.load(Relaxed) => key?,
            _ => Some(KeyCode::Esc.into()),
        }
    }

    fn refresh(&mut self, draw: &mut dyn FnMut(&mut Frame)) {
        if self.last_frame.elapsed() > FRAME_TIME {
            // A terminal that has gone shows as an error at the next key.
            let _ = self.terminal.draw(draw);
            self.last_frame = Instant::now();
        }
    }
}

/// Debugs until the user quits. Redirected standard input is the program's.
pub fn run(session: Session, title: &str) -> io::Result<Session> {
    if !io::stdout().is_terminal() {
        return Err(io::Error::other(
            "--tui needs a terminal; --batch FILE runs commands from a file",
        ));
    }
    let mut input = (!io::stdin().is_terminal()).then(Vec::new);
    if let Some(input) = &mut input {
        io::stdin().take(MAX_INPUT_BYTES).read_to_end(input)?;
    }
    let color = std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
    let mut interface = Interface::new(session, title, color, input);
    let ending = Arc::new(AtomicBool::new(false));
    #[cfg(unix)]
    for signal in [
        signal_hook::consts::SIGTERM,
        signal_hook::consts::SIGINT,
        signal_hook::consts::SIGQUIT,
    ] {
        signal_hook::flag::register(signal, ending.clone())?;
    }
    let mut screen = Screen {
        terminal: ratatui::try_init()?,
        last_frame: Instant::now(),
        ending,
    };
    let mut stale = true;
    while !interface.is_finished() && !screen.ending.load(Relaxed) {
        if stale {
            screen.terminal.draw(|frame| interface.draw(frame))?;
        }
        let event = read_key(FRAME_TIME)?;
        stale = event.is_some();
        if let Some(Some(key)) = event {
            screen.last_frame = Instant::now();
            interface.press(key, &mut screen);
        }
    }
    Ok(interface.into_session())
}
