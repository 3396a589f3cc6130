//! gdb's words, for the command line and for scripts.
//!
//! [`COMMANDS`] is the whole language, and the help is made from it. `moves` has the commands that
//! move through time, `points` those that manage breakpoints, `stack` those about threads and frames,
//! and `inspect` the rest.

mod inspect;
mod moves;
mod points;
mod stack;

use crate::session::{Step, Way};
use crate::{Observer, Session};

/// A command's text after its name. For `print/x a`, `format` is `x` and `rest` is `a`.
#[derive(Clone, Copy)]
struct Arguments<'a> {
    format: &'a str,
    rest: &'a str,
}

type Reply = Result<String, String>;

enum Action {
    /// Also goes back, with `reverse-` before its name or `r` before its short one.
    Step(Step),
    Move(fn(&mut Session, Arguments, Observer) -> Reply),
    Plain(fn(&mut Session, Arguments) -> Reply),
}

struct Command {
    /// The first is its own, and the others are short for it.
    names: &'static str,
    operands: &'static str,
    help: &'static str,
    action: Action,
}

impl Command {
    /// For any other, a slash begins an operand, such as a path.
    fn takes_format(&self) -> bool {
        self.operands.starts_with("[/")
    }

    fn help_line(&self) -> String {
        let names: Vec<_> = self.names.split(' ').take(2).collect();
        help_line(
            &format!("{} {}", names.join(", "), self.operands),
            self.help,
        )
    }
}

fn help_line(usage: &str, help: &str) -> String {
    format!("{usage:25}{help}")
}

macro_rules! commands {
    ($($names:literal $operands:literal $help:literal $kind:ident($action:expr);)*) => {
        &[$(Command { names: $names, operands: $operands, help: $help, action: Action::$kind($action) }),*]
    };
}

const COMMANDS: &[Command] = commands! {
    "continue c" "[N]" "run to a breakpoint, a watchpoint or the end" Step(Step::Continue);
    "step s" "[N]" "to the next source line, into calls" Step(Step::Line);
    "next n" "[N]" "to the next source line, over calls" Step(Step::OverLine);
    "stepi si" "[N]" "one instruction of this thread" Step(Step::Instruction);
    "nexti ni" "[N]" "one instruction, over calls" Step(Step::OverInstruction);
    "cycle" "[N]" "one cycle" Step(Step::Cycle);
    "finish fin" "" "out of this function" Step(Step::Out);
    "until u advance" "PLACE" "run to a place" Move(moves::until);
    "goto" "CYCLE" "to any cycle, earlier or later" Move(moves::go_to);
    "origin" "EXPR" "back to the code that computed it, through transfers" Move(moves::origin);
    "start" "" "from the beginning to main" Move(moves::start);
    "run r" "" "from the beginning, as continue" Move(moves::run);
    "break b" "PLACE [if EXPR]" "stop at a FUNCTION, LINE, FILE:LINE or *ADDRESS" Plain(points::breakpoint);
    "tbreak" "PLACE [if EXPR]" "the same, once" Plain(points::temporary);
    "watch" "EXPR [if EXPR]" "stop at writes to a variable, register or cell" Plain(points::watch);
    "condition" "N [EXPR]" "change the condition of a point" Plain(points::condition);
    "delete d" "[N...]" "delete points, or all of them" Plain(points::delete);
    "disable" "[N...]" "turn points off" Plain(points::disable);
    "enable" "[N...]" "turn them on" Plain(points::enable);
    "print p" "[/xdutc] EXPR" "a C expression; also $R3, $R16[5], $line[9][5], *p@10" Plain(inspect::print);
    "x" "[/NFU] ADDRESS" "main memory, as in x/8xw or x/4i or x/s" Plain(inspect::examine);
    "set" "TARGET = EXPR" "change a variable, a register or a cell" Plain(inspect::set);
    "backtrace bt where" "[N]" "the call stack" Plain(stack::backtrace);
    "frame f" "[N]" "select a frame" Plain(stack::frame);
    "up" "[N]" "select the caller" Plain(stack::up);
    "down" "[N]" "select the callee" Plain(stack::down);
    "thread t" "[N]" "select a thread" Plain(stack::thread);
    "info i" "TOPIC" "locals, args, registers, threads, breakpoints, transfers" Plain(inspect::info);
    "list l" "[PLACE]" "source text" Plain(inspect::list);
    "disassemble" "[PLACE]" "instructions" Plain(inspect::disassemble);
    "echo" "TEXT" "print the text" Plain(|_, arguments| Ok(crate::text::printable(arguments.rest)));
    "help h" "" "this list" Plain(|_, _| Ok(help()));
    "quit q" "" "leave the debugger" Plain(quit);
};

fn quit(session: &mut Session, _: Arguments) -> Reply {
    session.finished = true;
    Ok(String::new())
}

pub(crate) fn help() -> String {
    let is_step = |command: &&Command| matches!(command.action, Action::Step(_));
    let mut lines: Vec<_> = COMMANDS.iter().map(Command::help_line).collect();
    let reverse = "any of those, back in time: reverse-step, rs, rc, rn, rsi";
    lines.insert(
        COMMANDS.iter().take_while(is_step).count(),
        help_line("reverse-...", reverse),
    );
    lines.join("\n")
}

/// The command with this name, or the only one whose name starts so.
fn find(name: &str) -> Option<&'static Command> {
    let exact = COMMANDS
        .iter()
        .find(|command| command.names.split(' ').any(|own| own == name));
    let mut starting = COMMANDS
        .iter()
        .filter(|command| command.names.starts_with(name));
    exact.or_else(|| starting.next().filter(|_| starting.next().is_none()))
}

impl Session {
    /// Carries out one line, and gives the reply or the error, with no line end after it.
    pub fn execute(&mut self, line: &str, observer: Observer) -> Result<String, String> {
        let line = line.trim();
        if line.is_empty() || line.starts_with('#') {
            return Ok(String::new());
        }
        let (name, rest) = line.split_at(
            line.find(|c: char| !c.is_alphabetic() && c != '-')
                .unwrap_or(line.len()),
        );
        let command = find(name);
        let arguments = Arguments::new(rest, command.is_some_and(Command::takes_format));
        let reversed = || {
            find(name.strip_prefix("reverse-").or(name.strip_prefix('r'))?)
                .map(|command| &command.action)
        };
        let reply = match command.map(|command| &command.action) {
            Some(Action::Step(step)) => moves::step(self, *step, Way::Forward, arguments, observer),
            Some(Action::Move(action)) => action(self, arguments, observer),
            Some(Action::Plain(action)) => action(self, arguments),
            None if let Some(Action::Step(step)) = reversed() => {
                moves::step(self, *step, Way::Back, arguments, observer)
            }
            None => Err(format!(
                "`{}` is not a command; `help` lists them",
                if name.is_empty() { line } else { name }
            )),
        };
        let clean = |text: String| {
            text.lines()
                .map(crate::text::printable)
                .collect::<Vec<_>>()
                .join("\n")
        };
        reply.map(clean).map_err(clean)
    }
}

impl<'a> Arguments<'a> {
    fn new(text: &'a str, takes_format: bool) -> Self {
        let (format, rest) = match text.trim_start().strip_prefix('/') {
            Some(text) if takes_format => {
                text.split_once(char::is_whitespace).unwrap_or((text, ""))
            }
            _ => ("", text),
        };
        let rest = rest.trim();
        Self { format, rest }
    }

    /// The value of the whole text, or `default` if there is none.
    fn count(self, session: &Session, default: u64) -> Result<u64, String> {
        if self.rest.is_empty() {
            return Ok(default);
        }
        let value = session.scope().integer_of_text(self.rest)?;
        value.try_into().map_err(|_| format!("{value} is negative"))
    }
}
