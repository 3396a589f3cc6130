//! Assembly text to [`Statement`]s, handed to the assembler one at a time.
//!
//! This file holds what chooses and repeats text: conditionals, macros, repetition and inclusion.
//! They ask the assembler for values, so a condition may test anything that is defined above it.

mod directive;
mod grammar;
mod instruction;
mod lines;
mod macros;

pub use lines::decode_text;

use crate::Statement;
use crate::assemble::Assembler;
use crate::diagnostic::Position;
use connex_isa::Identity;
use grammar::Cursor;
use lines::Line;
use macros::{Bindings, Macro};
use rustc_hash::FxHashMap;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::rc::Rc;

/// How deeply includes, macros and repetitions may nest.
const MAX_DEPTH: usize = 64;
/// How much text they may produce, counting [`LINE_COST`] more for each statement.
const MAX_EXPANSION: usize = 64 << 20;
const LINE_COST: usize = 48;
/// What opening a file counts for.
const FILE_COST: usize = 100 * LINE_COST;

/// What reading text keeps between one piece of text and the next.
#[derive(Default)]
pub(crate) struct TextState {
    macros: FxHashMap<String, Rc<Macro>>,
    invocations: u32,
    depth: usize,
    expanded: usize,
    /// What `.pushsection` has saved.
    sections: Vec<(u32, u32)>,
}

/// Whether to go on with the enclosing text.
#[derive(Clone, Copy, PartialEq)]
enum Flow {
    Continue,
    ExitMacro,
}

struct Conditional {
    position: Position,
    active: bool,
    /// No later branch may be taken.
    settled: bool,
}

/// A statement's first word after its labels, in lower case.
fn first_word(text: &str) -> String {
    let mut cursor = Cursor::new(text);
    while cursor.definition().is_some() {}
    cursor.name().unwrap_or_default().to_ascii_lowercase()
}

/// The machine that assembly text names with `.machine`, which is needed before it is assembled.
pub fn recorded_machine(text: &str) -> Option<Identity> {
    let mut lines = text.trim_start_matches('\u{feff}').lines();
    let line = lines.find_map(|line| line.trim_start().strip_prefix(".machine"))?;
    directive::machine_record(&mut Cursor::new(line)).ok()
}

impl Assembler<'_> {
    /// Assembles `text`, which messages will call `path`.
    pub(crate) fn read(&mut self, path: &str, text: &str) {
        let text = text.trim_start_matches('\u{feff}');
        let source = self.report.add_source(path, text);
        match lines::split(text, source, &self.machine.target.comments) {
            Ok(lines) => drop(self.run(&lines)),
            Err(start) => self
                .report
                .error(Some(start), "this comment is never closed"),
        }
    }

    fn run(&mut self, mut lines: &[Line]) -> Flow {
        let mut conditionals = Vec::new();
        while let Some(line) = lines.split_off_first() {
            if self.report.is_full() {
                return Flow::ExitMacro;
            }
            self.position = Some(line.position);
            match self.line(line, &mut lines, &mut conditionals) {
                Ok(Flow::Continue) => {}
                Ok(Flow::ExitMacro) => return Flow::ExitMacro,
                Err(cause) if line.expanded => {
                    let text: String = line.text.chars().take(80).collect();
                    self.report.error(
                        Some(line.position),
                        format!("{cause}, in the expansion `{text}`"),
                    );
                }
                Err(cause) => self.report.error(Some(line.position), cause),
            }
        }
        if let Some(open) = conditionals.pop() {
            self.report
                .error(Some(open.position), "this conditional has no `.endif`");
        }
        Flow::Continue
    }

    /// One statement. A block takes its body from `following`.
    fn line(
        &mut self,
        line: &Line,
        following: &mut &[Line],
        conditionals: &mut Vec<Conditional>,
    ) -> Result<Flow, String> {
        let active = conditionals.last().is_none_or(|inner| inner.active);
        let mut cursor = Cursor::new(&line.text);
        while let Some(label) = cursor.definition() {
            if active {
                self.statement(&Statement::Label(label))?;
            }
        }
        let whole = cursor;
        let word = cursor.name().unwrap_or_default().to_ascii_lowercase();
        if word.starts_with(".if") || matches!(&*word, ".elseif" | ".else" | ".endif") {
            self.conditional(&word, cursor, line.position, conditionals)?;
            return Ok(Flow::Continue);
        }
        match &*word {
            _ if !active || whole.is_empty() => {}
            ".macro" => self.define_macro(cursor, block(following, &[".macro"], ".endm")?)?,
            ".purgem" => drop(self.text.macros.remove(&cursor.word().to_ascii_lowercase())),
            ".exitm" if self.text.depth == 0 => return Err("`.exitm` is outside any macro".into()),
            ".exitm" | ".end" => return Ok(Flow::ExitMacro),
            ".rept" | ".irp" | ".irpc" => {
                let body = block(following, &[".rept", ".irp", ".irpc"], ".endr")?;
                return self.repeat(&word, cursor, body);
            }
            ".endm" | ".endr" => return Err(format!("`{word}` closes nothing")),
            ".include" => self.include(cursor)?,
            _ => match self.text.macros.get(&word).cloned() {
                Some(called) => {
                    let bindings = called.bind(cursor.rest)?;
                    self.expand(&called.body, &bindings, Some(line.position))?;
                }
                None => {
                    let start = self.here();
                    self.plain_statement(&word, whole, cursor)?;
                    self.list(start);
                }
            },
        }
        Ok(Flow::Continue)
    }

    fn plain_statement(
        &mut self,
        word: &str,
        mut whole: Cursor,
        mut operands: Cursor,
    ) -> Result<(), String> {
        if whole.eat('(') {
            let address = self.narrow(&mut whole)?;
            if !whole.eat(')') {
                return Err(whole.expected("`)`"));
            }
            whole.end()?;
            self.statement(&Statement::Origin(address))
        } else if word.is_empty() {
            Err(whole.expected("a label, an instruction or a directive"))
        } else if operands.eat('=') {
            let equate = Statement::Equate(
                whole.symbol()?,
                Box::new(operands.expression(self.machine)?),
            );
            operands.end()?;
            self.statement(&equate)
        } else if word.starts_with('.') {
            self.directive(word, &mut operands)?;
            operands.end()
        } else {
            self.instruction_text(word, operands)
        }
    }

    fn conditional(
        &mut self,
        word: &str,
        cursor: Cursor,
        position: Position,
        conditionals: &mut Vec<Conditional>,
    ) -> Result<(), String> {
        if word.starts_with(".if") {
            let settled = conditionals.last().is_some_and(|outer| !outer.active);
            conditionals.push(Conditional {
                position,
                active: false,
                settled,
            });
        }
        let Some(current) = conditionals.last_mut() else {
            return Err(format!("`{word}` has no `.if`"));
        };
        current.active = false;
        if word == ".endif" {
            conditionals.pop();
        } else if !current.settled {
            // A condition that cannot be evaluated takes no branch.
            current.settled = true;
            current.active = self.condition(word, cursor)?;
            current.settled = current.active;
        }
        Ok(())
    }

    fn condition(&mut self, word: &str, mut cursor: Cursor) -> Result<bool, String> {
        let holds = match word {
            ".else" => true,
            ".if" | ".ifne" | ".elseif" => self.number(&mut cursor)? != 0,
            ".ifeq" => self.number(&mut cursor)? == 0,
            ".iflt" => self.number(&mut cursor)? < 0,
            ".ifle" => self.number(&mut cursor)? <= 0,
            ".ifgt" => self.number(&mut cursor)? > 0,
            ".ifge" => self.number(&mut cursor)? >= 0,
            ".ifdef" | ".ifndef" => {
                self.symbols.is_defined(&cursor.symbol()?) == (word == ".ifdef")
            }
            ".ifb" | ".ifnb" => return Ok(cursor.is_empty() == (word == ".ifb")),
            ".ifc" | ".ifnc" => match macros::split_arguments(cursor.rest, 2)[..] {
                [a, b] => return Ok((a == b) == (word == ".ifc")),
                _ => return Err(format!("`{word}` compares two texts")),
            },
            _ => return Err(format!("unknown directive `{word}`")),
        };
        cursor.end().map(|()| holds)
    }

    fn define_macro(&mut self, mut cursor: Cursor, body: &[Line]) -> Result<(), String> {
        let name = cursor
            .name()
            .ok_or_else(|| cursor.expected("the macro's name"))?;
        cursor.eat(',');
        let definition = Rc::new(Macro::new(cursor.rest, body)?);
        match self
            .text
            .macros
            .insert(name.to_ascii_lowercase(), definition)
        {
            Some(_) => Err(format!("the macro `{name}` is already defined")),
            None => Ok(()),
        }
    }

    fn repeat(&mut self, word: &str, mut cursor: Cursor, body: &[Line]) -> Result<Flow, String> {
        if word == ".rept" {
            let count = self.narrow::<u32>(&mut cursor)? as usize;
            cursor.end()?;
            let size: usize = body.iter().map(|line| line.text.len() + LINE_COST).sum();
            self.charge(count.saturating_mul(size.max(1)))?;
            let exited =
                self.nested(|this| (0..count).any(|_| this.run(body) == Flow::ExitMacro))?;
            return Ok(if exited {
                Flow::ExitMacro
            } else {
                Flow::Continue
            });
        }
        let name = cursor
            .name()
            .ok_or_else(|| cursor.expected("a parameter"))?;
        cursor.eat(',');
        let values = match word {
            ".irp" => macros::split_arguments(cursor.rest, usize::MAX),
            _ => cursor.rest.split_inclusive(|_| true).collect(),
        };
        for value in values {
            if self.expand(body, &vec![(name.into(), value.into())], None)? == Flow::ExitMacro {
                return Ok(Flow::ExitMacro);
            }
        }
        Ok(Flow::Continue)
    }

    /// Runs `body` with `bindings` substituted, as if written at `call`.
    fn expand(
        &mut self,
        body: &[Line],
        bindings: &Bindings,
        call: Option<Position>,
    ) -> Result<Flow, String> {
        let serial = self.text.invocations;
        self.text.invocations += 1;
        self.charge(
            bindings
                .iter()
                .map(|(name, value)| name.len() + value.len())
                .sum(),
        )?;
        let mut lines = Vec::with_capacity(body.len());
        for line in body {
            let text = macros::substitute(&line.text, bindings, serial, MAX_EXPANSION);
            self.charge(
                text.as_ref()
                    .map_or(usize::MAX, |text| text.len() + LINE_COST),
            )?;
            lines.push(Line {
                text: text.unwrap_or_default().into(),
                position: call.unwrap_or(line.position),
                expanded: true,
            });
        }
        self.nested(|this| this.run(&lines))
    }

    fn charge(&mut self, bytes: usize) -> Result<(), String> {
        self.text.expanded = self.text.expanded.saturating_add(bytes);
        if self.text.expanded <= MAX_EXPANSION {
            return Ok(());
        }
        self.report.give_up();
        Err("macros, repetitions and includes expand past the limit of 64 MiB, about a million statements".into())
    }

    fn nested<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> Result<T, String> {
        if self.text.depth == MAX_DEPTH {
            self.report.give_up();
            return Err(format!(
                "macros, repetitions and includes nest more than {MAX_DEPTH} deep"
            ));
        }
        self.text.depth += 1;
        let result = work(self);
        self.text.depth -= 1;
        Ok(result)
    }

    fn include(&mut self, mut cursor: Cursor) -> Result<(), String> {
        let name = cursor.text()?;
        cursor.end()?;
        let (path, bytes) = self.read_file(&name, MAX_EXPANSION)?;
        let text = decode_text(&bytes);
        self.charge(text.len().max(bytes.len()) + LINE_COST * text.lines().count())?;
        self.nested(|this| this.read(&path.to_string_lossy(), &text))
    }

    /// Looks for `name` beside the current file, in the working folder, then in the include folders.
    /// A file longer than `limit` is cut off one byte past it.
    fn read_file(&mut self, name: &str, limit: usize) -> Result<(PathBuf, Vec<u8>), String> {
        self.charge(FILE_COST)?;
        let current = self.position.map_or("", |at| self.report.path(at.source));
        let folders = (Path::new(current)
            .parent()
            .into_iter()
            .chain([Path::new("")]))
        .chain(self.options.include_folders.iter().map(PathBuf::as_path));
        let path = (folders
            .map(|folder| folder.join(name))
            .find(|path| path.is_file()))
        .ok_or_else(|| format!("cannot find the file {name:?}"))?;
        let mut bytes = Vec::new();
        std::fs::File::open(&path)
            .and_then(|file| file.take(limit as u64 + 1).read_to_end(&mut bytes))
            .map_err(|cause| format!("cannot read {name:?}: {cause}"))?;
        self.included.push(path.clone());
        Ok((path, bytes))
    }
}

/// Takes from `lines` everything up to the `closer` that matches an opener just read.
fn block<'a, 'b>(
    lines: &mut &'a [Line<'b>],
    openers: &[&str],
    closer: &str,
) -> Result<&'a [Line<'b>], String> {
    let mut depth = 1;
    let end = lines.iter().position(|line| {
        let word = first_word(&line.text);
        depth += i32::from(openers.contains(&&*word)) - i32::from(word == closer);
        depth == 0
    });
    let all = std::mem::take(lines);
    let end = end.ok_or_else(|| format!("this block has no `{closer}`"))?;
    *lines = &all[end + 1..];
    if Cursor::new(&all[end].text).definition().is_some() {
        return Err(format!(
            "the `{closer}` of this block has a label; put that on a line of its own"
        ));
    }
    Ok(&all[..end])
}
