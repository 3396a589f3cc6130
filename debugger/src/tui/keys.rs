//! What each key does.

use super::panes::Pane;
use super::{Prompt, View};
use crate::Session;
use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

const HELP: &str = "\
Moving; the capital letter does the same back in time
  s S   a source line, into calls         i I   an instruction
  n N   a source line, over calls         . ,   a cycle forward, back
  f F   out of the function               c C   on to a breakpoint or watchpoint
  Esc   interrupt (so do Space and Ctrl-C)
Looking
  1..0  choose a view; Tab the next       z     zoom it to the whole screen
  t     the next thread                   u d   the caller's frame, the callee's
  x     numbers in hexadecimal            + -   magnify the picture or timeline
  Arrows, PgUp, PgDn, Home and End move the cursor; g goes to a place
  In the picture, [ and ] choose another array
At the cursor
  b     breakpoint on or off (views 1, 2) Enter run to it (views 1, 2)
  w     watch the register, cell or pixel e     edit it
  o     origin: back to the code that computed it, even through transfers
Typing
  :     a command; Up recalls             p     print an expression
  q     quit

To find where a wrong value came from: c to the end, 7 for the picture (or 4, 5
or 6), put the cursor on it, then o. Or w to watch it, and C to go back to each
write in turn.

Commands
show EXPR                view an array or an address, as in show *p@640@480";

/// The keys for the bottom of the screen.
pub(super) const HINTS: [(&str, &str); 11] = [
    ("?", "help"),
    ("s", "step"),
    ("n", "next"),
    ("c", "run"),
    ("Shift", "back"),
    ("b", "break"),
    ("w", "watch"),
    (":", "command"),
    ("q", "quit"),
    ("o", "origin"),
    ("z", "zoom"),
];

const COMMAND_KEYS: [(char, &str); 15] = [
    ('s', "step"),
    ('S', "reverse-step"),
    ('n', "next"),
    ('N', "reverse-next"),
    ('f', "finish"),
    ('F', "reverse-finish"),
    ('c', "continue"),
    ('C', "reverse-continue"),
    ('i', "stepi"),
    ('I', "reverse-stepi"),
    ('.', "cycle"),
    (',', "reverse-cycle"),
    ('u', "up"),
    ('d', "down"),
    ('q', "quit"),
];

fn is_control(key: KeyEvent, letter: char) -> bool {
    key.modifiers.contains(KeyModifiers::CONTROL) && key.code == KeyCode::Char(letter)
}

pub(super) fn interrupts(key: KeyEvent) -> bool {
    matches!(key.code, KeyCode::Esc | KeyCode::Char(' ' | 'q')) || is_control(key, 'c')
}

/// The rows and columns that a key moves a cursor by.
fn movement(code: KeyCode) -> Option<(i64, i64)> {
    Some(match code {
        KeyCode::Up | KeyCode::Char('k') => (-1, 0),
        KeyCode::Down | KeyCode::Char('j') => (1, 0),
        KeyCode::Left | KeyCode::Char('h') => (0, -1),
        KeyCode::Right | KeyCode::Char('l') => (0, 1),
        KeyCode::PageUp => (-16, 0),
        KeyCode::PageDown => (16, 0),
        KeyCode::Home => (0, -16),
        KeyCode::End => (0, 16),
        _ => return None,
    })
}

impl View {
    /// Takes a key, and gives the command that it stands for, if any.
    pub(super) fn press(&mut self, session: &Session, key: KeyEvent) -> Option<String> {
        if self.prompt.is_some() {
            return self.type_key(key);
        } else if is_control(key, 'c') && self.overlay.take().is_none() {
            self.reply = Ok("Nothing is running; q quits".into());
        }
        if key.modifiers.contains(KeyModifiers::CONTROL) || self.look_around(session, key) {
            return None;
        }
        let command = match key.code {
            KeyCode::Char(':') => return self.ask(""),
            KeyCode::Char('p') => return self.ask("print "),
            KeyCode::Char('g') => {
                return self.ask(&format!("show {}", self.panes.way_to_go(self.focus)));
            }
            KeyCode::Char('t') => Ok(format!(
                "thread {}",
                (session.thread + 1) % session.threads().end
            )),
            KeyCode::Char('b') => self.panes.toggle_breakpoint(session, self.focus),
            KeyCode::Enter => self
                .panes
                .place(session, self.focus)
                .map(|place| format!("until {place}")),
            KeyCode::Char(letter @ ('w' | 'o' | 'e')) => match self
                .panes
                .selection(session, self.focus)
            {
                Some(subject) if letter == 'e' => return self.ask(&format!("set {subject} = ")),
                Some(subject) => Ok(format!(
                    "{} {subject}",
                    if letter == 'w' { "watch" } else { "origin" }
                )),
                None => {
                    return self.ask(match letter {
                        'w' => "watch ",
                        'o' => "origin ",
                        _ => "set ",
                    });
                }
            },
            KeyCode::Char(letter) => Ok(COMMAND_KEYS
                .iter()
                .find(|&&(own, _)| own == letter)?
                .1
                .into()),
            _ => return None,
        };
        command.map_err(|cause| self.reply = Err(cause)).ok()
    }

    fn ask(&mut self, start: &str) -> Option<String> {
        self.prompt = Some(Prompt {
            for_program: false,
            text: start.into(),
            recalled: 0,
        });
        None
    }

    /// Takes a key that changes only the view, and says whether it was one.
    pub(super) fn look_around(&mut self, session: &Session, key: KeyEvent) -> bool {
        if let Some((_, scroll)) = &mut self.overlay {
            match movement(key.code) {
                Some((rows, _)) => *scroll = scroll.saturating_add_signed(rows as isize),
                None => self.overlay = None,
            }
            return true;
        }
        let place = Pane::ALL
            .iter()
            .position(|&pane| pane == self.focus)
            .unwrap_or(0);
        match key.code {
            code if let Some((rows, columns)) = movement(code) => {
                self.panes.move_cursor(session, self.focus, rows, columns)
            }
            KeyCode::Char(digit)
                if let Some(&pane) = Pane::ALL.iter().find(|pane| pane.key() == digit) =>
            {
                self.focus_on(pane)
            }
            KeyCode::Tab => self.focus_on(Pane::ALL[(place + 1) % Pane::ALL.len()]),
            KeyCode::BackTab => {
                self.focus_on(Pane::ALL[(place + Pane::ALL.len() - 1) % Pane::ALL.len()])
            }
            KeyCode::Char('z') => self.zoomed = !self.zoomed,
            KeyCode::Esc => self.zoomed = false,
            KeyCode::Char('x') => self.panes.hexadecimal = !self.panes.hexadecimal,
            KeyCode::Char(sign @ ('+' | '=' | '-')) if self.focus == Pane::Timeline => {
                self.panes.timeline.magnify(sign != '-')
            }
            KeyCode::Char(sign @ ('+' | '=' | '-')) => self.panes.picture.magnify(sign != '-'),
            KeyCode::Char(bracket @ ('[' | ']')) => {
                self.panes.picture.choose_next(session, bracket == ']')
            }
            KeyCode::Char('?') | KeyCode::F(1) => {
                self.overlay = Some((
                    HELP.lines()
                        .chain(crate::command::help().lines())
                        .map(String::from)
                        .collect(),
                    0,
                ));
            }
            _ => return false,
        }
        true
    }

    fn type_key(&mut self, key: KeyEvent) -> Option<String> {
        let mut prompt = self.prompt.take()?;
        match key.code {
            _ if key.code == KeyCode::Esc || is_control(key, 'c') => return None,
            _ if prompt.for_program && (key.code == KeyCode::Enter || is_control(key, 'd')) => {
                self.console.send(
                    (prompt.text + if key.code == KeyCode::Enter { "\n" } else { "" }).into(),
                );
                return Some("continue".into());
            }
            // As in gdb, an empty line repeats the last one.
            KeyCode::Enter if prompt.text.trim().is_empty() => return self.history.last().cloned(),
            KeyCode::Enter => {
                self.history.push(prompt.text.clone());
                return Some(prompt.text);
            }
            KeyCode::Up | KeyCode::Down if !prompt.for_program => {
                prompt.recalled = prompt
                    .recalled
                    .saturating_add_signed(if key.code == KeyCode::Up { 1 } else { -1 })
                    .min(self.history.len());
                prompt.text = self
                    .history
                    .get(self.history.len() - prompt.recalled)
                    .cloned()
                    .unwrap_or_default();
            }
            KeyCode::Backspace => drop(prompt.text.pop()),
            _ if is_control(key, 'u') => prompt.text.clear(),
            KeyCode::Char(c) if !key.modifiers.contains(KeyModifiers::CONTROL) => {
                prompt.text.push(c)
            }
            _ => {}
        }
        self.prompt = Some(prompt);
        None
    }
}
