//! The terminal interface, driven by keys. The pinned screens are of an assembly program, so that
//! they do not move with the compiler.

use crate::debugger::{program, session};
use crate::support::{assert_contains, assert_pinned, checkout, machine};
use connex_asm::{Linker, Options, Role, assemble};
use connex_debugger::Program;
use connex_debugger::tui::ratatui::backend::TestBackend;
use connex_debugger::tui::ratatui::buffer::Buffer;
use connex_debugger::tui::ratatui::crossterm::event::{KeyCode, KeyEvent};
use connex_debugger::tui::ratatui::style::Color;
use connex_debugger::tui::ratatui::{Frame, Terminal};
use connex_debugger::tui::{Display, Interface};
use connex_optimize::Level;
use std::collections::VecDeque;

struct User {
    interface: Interface,
    screen: Screen,
}

struct Screen {
    terminal: Terminal<TestBackend>,
    /// Pressed while the program runs, one a frame.
    keys: VecDeque<KeyEvent>,
    may_press: bool,
}

impl Display for Screen {
    fn key(&mut self) -> Option<KeyEvent> {
        std::mem::take(&mut self.may_press).then(|| self.keys.pop_front())?
    }

    fn refresh(&mut self, draw: &mut dyn FnMut(&mut Frame)) {
        self.terminal.draw(draw).unwrap();
        self.may_press = true;
    }
}

impl Screen {
    fn buffer(&self) -> &Buffer {
        self.terminal.backend().buffer()
    }

    fn text(&self) -> String {
        let rows = self
            .buffer()
            .content
            .chunks(self.buffer().area.width.into());
        rows.map(|row| {
            row.iter()
                .map(|cell| cell.symbol())
                .collect::<String>()
                .trim_end()
                .to_owned()
                + "\n"
        })
        .collect()
    }
}

fn key(c: char) -> KeyEvent {
    KeyEvent::from(match c {
        '\n' => KeyCode::Enter,
        '\x1b' => KeyCode::Esc,
        '↓' => KeyCode::Down,
        '↑' => KeyCode::Up,
        '→' => KeyCode::Right,
        '⇟' => KeyCode::PageDown,
        '⇥' => KeyCode::End,
        _ => KeyCode::Char(c),
    })
}

impl User {
    fn new(program: Program, (width, height): (u16, u16), color: bool) -> Self {
        let terminal = Terminal::new(TestBackend::new(width, height)).unwrap();
        let interface = Interface::new(
            session(program, &Default::default()),
            "prog.bin",
            color,
            None,
        );
        Self {
            interface,
            screen: Screen {
                terminal,
                keys: VecDeque::new(),
                may_press: false,
            },
        }
    }

    /// The screen after these keys.
    fn press(&mut self, keys: &str) -> String {
        for c in keys.chars() {
            self.interface.press(key(c), &mut self.screen);
            self.screen
                .terminal
                .draw(|frame| self.interface.draw(frame))
                .unwrap();
        }
        self.screen.text()
    }
}

fn assembly(path: &str, text: &str) -> Program {
    let machine = machine("connex", &[]);
    let mut linker = Linker::new(&machine);
    linker.add(
        path,
        assemble(
            &machine,
            path,
            text,
            &Options {
                debug: true,
                ..Options::default()
            },
        )
        .unwrap()
        .object,
        Role::Program,
    );
    Program::new(linker.link().unwrap(), machine.clone())
}

fn tour() -> Program {
    let path = "tests/debugger/tour.s";
    assembly(path, &std::fs::read_to_string(checkout(path)).unwrap())
}

const TO_THE_MASK: &str = ":break masked\nci";

#[test]
fn every_view_is_as_pinned() {
    let mut user = User::new(tour(), (80, 24), false);
    user.press(TO_THE_MASK);
    let views = [
        "3",
        "4⇥⇥→→→→→→→→→→→",
        "5",
        ":show picture\n",
        ":show *(short *)picture@128@16\n",
        "8",
        "9",
        "0---",
        "4z",
        "?",
    ];
    let small: String = views.map(|keys| user.press(keys) + "\n").concat();
    assert!(
        user.screen
            .buffer()
            .content
            .iter()
            .all(|cell| (cell.fg, cell.bg) == (Color::Reset, Color::Reset))
    );
    assert_pinned("tests/debugger/80x24.txt", &small);
    assert_pinned(
        "tests/debugger/200x50.txt",
        &User::new(tour(), (200, 50), true).press(TO_THE_MASK),
    );
}

#[test]
fn any_key_works_at_any_size() {
    let keys = "c7]]]+++↓⇟→⇥o-----[4⇟⇟⇥⇥⇥⇥⇥⇥⇥⇥⇥wC5⇟wCe1\n3⇟⇟w6⇟↑w8↓o9↑0--+z1⇟⇟⇟b\n2↑b\nxtttt.,iIsSnNfFud?⇟⇟ :p $line\n⇟ :↑\n";
    for (name, path) in [
        ("connex", "examples/filter.c"),
        ("rv32im", "tests/debugger/calls.c"),
    ] {
        let Program {
            executable,
            machine,
            ..
        } = program(name, path, Level::O0);
        for size in [(1, 1), (40, 12), (81, 25), (150, 40)] {
            let mut user = User::new(
                Program::new(executable.clone(), machine.clone()),
                size,
                true,
            );
            user.press(keys);
            user.press("\x1b\x1bq");
            assert!(user.interface.is_finished());
        }
    }
}

#[test]
fn the_keys_in_the_help_find_where_a_pixel_came_from() {
    let mut user = User::new(
        program("connex", "examples/filter.c", Level::O2),
        (80, 24),
        true,
    );
    let screen = user.press("c7]⇟↓⇥o");
    assert_contains(&screen, "output[17][16] came by a transfer");
    assert_contains(&screen, "blurred[y] = smooth(");
}

#[test]
fn keys_are_heard_while_the_program_runs() {
    let mut user = User::new(
        assembly("endless.s", "1: inc R1,R1\njmp 1b"),
        (80, 24),
        true,
    );
    user.screen.keys.extend("3\x1b".chars().map(key));
    let screen = user.press("c");
    assert_contains(&screen, "Interrupted");
    assert_contains(&screen, "3 Threads: registers");
}

#[test]
fn the_program_asks_for_its_input() {
    let mut user = User::new(
        program("connex", "tests/debugger/busy.c", Level::O2),
        (80, 24),
        true,
    );
    assert_contains(&user.press("c"), "input (Ctrl-D ends it):");
    assert_contains(&user.press("3 4\n"), "make 7");
    assert!(!user.press(":goto 0\n").contains("make 7"));
}
