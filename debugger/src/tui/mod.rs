//! The debugger on a terminal.
//!
//! An [`Interface`] takes keys and draws frames, and knows no terminal, so tests can drive it;
//! [`run`] gives it a real one. Keys that change the session become commands, so there is one way
//! to do each thing. `screen` places the `panes`, and `keys` has every key with its help.

mod console;
mod keys;
mod panes;
mod screen;
mod terminal;
mod theme;

pub use ratatui;
pub use terminal::run;

use crate::Session;
use crate::session::Event;
use console::SharedConsole;
use panes::{Pane, Panes};
use ratatui::Frame;
use ratatui::crossterm::event::KeyEvent;
use theme::Theme;

/// A reply of more lines than this opens over the panes.
const REPLY_LINES: usize = 4;
/// So does one of more bytes than this.
const REPLY_BYTES: usize = 300;
/// A program that has not reached `main` by this cycle is shown where it is.
const LONGEST_START: u64 = 10_000_000;

/// What the interface needs of its surroundings while the program runs.
pub trait Display {
    /// A key that has been pressed, without waiting.
    fn key(&mut self) -> Option<KeyEvent>;
    /// Shows what `draw` makes, if it is time for a new frame.
    fn refresh(&mut self, draw: &mut dyn FnMut(&mut Frame));
}

pub struct Interface {
    session: Session,
    view: View,
}

/// All that is on the screen but not in the session.
struct View {
    title: String,
    theme: Theme,
    panes: Panes,
    console: SharedConsole,
    focus: Pane,
    /// The last focused pane of those that take turns at one place, on a small and a large screen.
    guest: Pane,
    memory_guest: Pane,
    zoomed: bool,
    running: bool,
    reply: Result<String, String>,
    prompt: Option<Prompt>,
    /// Text over the panes, and how far it is scrolled.
    overlay: Option<(Vec<String>, usize)>,
    /// The commands typed so far.
    history: Vec<String>,
}

struct Prompt {
    /// Whether the line is for the program, not a command.
    for_program: bool,
    text: String,
    /// How far back in the history it is.
    recalled: usize,
}

impl Interface {
    /// `title` names the program. With `input`, the program reads that instead of asking the user.
    pub fn new(mut session: Session, title: &str, color: bool, input: Option<Vec<u8>>) -> Self {
        let console = SharedConsole::new(input);
        session.simulator.set_console(console.clone());
        let reply = session.execute("start", &mut |session| {
            session.simulator.cycle() < LONGEST_START
        });
        let view = View {
            title: crate::text::printable(title),
            theme: Theme { color },
            panes: Panes::default(),
            console,
            focus: if session.program.rows.is_empty() {
                Pane::Code
            } else {
                Pane::Source
            },
            guest: if session.simulator.cells() > 0 {
                Pane::Array
            } else {
                Pane::Threads
            },
            memory_guest: if session.simulator.cells() > 0 {
                Pane::Local
            } else {
                Pane::Memory
            },
            zoomed: false,
            running: false,
            reply: reply.map(|reply| {
                format!(
                    "{}. Press ? for help.",
                    reply.lines().next().unwrap_or_default()
                )
            }),
            prompt: None,
            overlay: None,
            history: Vec::new(),
        };
        let mut interface = Self { session, view };
        interface.view.panes.follow(&interface.session);
        interface
    }

    pub fn is_finished(&self) -> bool {
        self.session.is_finished()
    }

    pub fn into_session(self) -> Session {
        self.session
    }

    pub fn draw(&mut self, frame: &mut Frame) {
        if let Some(width) = screen::width_of(&self.view, Pane::Timeline, frame.area()) {
            self.view.panes.timeline.review(&mut self.session, width);
        }
        screen::draw(&self.session, &mut self.view, frame);
    }

    pub fn press(&mut self, key: KeyEvent, display: &mut dyn Display) {
        if let Some(command) = self.view.press(&self.session, key) {
            self.execute(&command, display);
        }
    }

    /// Carries out a line as if it were typed.
    pub fn execute(&mut self, line: &str, display: &mut dyn Display) {
        let Self { session, view } = self;
        let (cycle, edits) = (session.simulator.cycle(), session.edits);
        let selected = (session.thread, session.depth);
        let registers = panes::Registers::of(session);
        let reply = match line.trim().split_once(' ').unwrap_or((line.trim(), "")) {
            ("show", expression) => view.panes.show(session, expression.trim()).map(|pane| {
                view.focus_on(pane);
                String::new()
            }),
            _ => session.execute(line, &mut |session| view.while_running(session, display)),
        };
        view.running = false;
        if session.edits != edits {
            view.console.truncate(session.simulator.bytes_printed());
        }
        let has_changed = (session.simulator.cycle(), session.edits) != (cycle, edits);
        if has_changed {
            view.panes.earlier = registers;
        }
        if has_changed || (session.thread, session.depth) != selected {
            view.panes.follow(session);
        }
        match reply {
            Ok(text) if text.lines().count() > REPLY_LINES || text.len() > REPLY_BYTES => {
                view.overlay = Some((text.lines().map(String::from).collect(), 0));
                view.reply = Ok(String::new());
            }
            reply => view.reply = reply,
        }
        if session.event == Event::NeedsInput && view.console.is_starved() {
            view.prompt = Some(Prompt {
                for_program: true,
                text: String::new(),
                recalled: 0,
            });
            view.focus_on(Pane::Output);
        }
    }
}

impl View {
    fn focus_on(&mut self, pane: Pane) {
        self.focus = pane;
        if !matches!(pane, Pane::Source | Pane::Code) {
            self.guest = pane;
        }
        if matches!(pane, Pane::Local | Pane::Memory | Pane::Picture) {
            self.memory_guest = pane;
        }
    }

    /// Keeps the screen alive during a long move, and says whether the move is to go on.
    fn while_running(&mut self, session: &Session, display: &mut dyn Display) -> bool {
        self.running = true;
        while let Some(key) = display.key() {
            if keys::interrupts(key) {
                return false;
            }
            self.look_around(session, key);
        }
        display.refresh(&mut |frame| screen::draw(session, self, frame));
        true
    }
}
