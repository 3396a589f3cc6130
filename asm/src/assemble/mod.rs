//! Statements to an [`Object`], in one pass over the input.
//!
//! Whatever has a known size goes straight into its section's bytes. Padding and [`Statement::Choice`]
//! become *gaps*, whose sizes `layout` settles once every label is placed; `emit` then fills in the
//! operands that were left open, or leaves relocations for them.

mod contents;
mod emit;
mod layout;
mod symbols;

pub(crate) use emit::{datum_bytes, operand_relocation};
pub(crate) use layout::{Draft, Spot};
pub use symbols::parameter_macro;

use crate::diagnostic::{AssemblyError, Position, Report};
use crate::dwarf::code::CodeDebug;
use crate::listing::{Entry, Listing};
use crate::text::TextState;
use crate::{Expression, Object, SectionKind, Statement, Unit};
use connex_ir::Location;
use connex_isa::{InstructionId, Machine};
use contents::check_alignment;
use rustc_hash::FxHashMap;
use std::path::PathBuf;
use std::sync::LazyLock;
use symbols::{Base, Evaluator, Symbols, Term, Value};

/// How to read assembly text.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Searched by `.include` and `.incbin`.
    pub include_folders: Vec<PathBuf>,
    /// Constants defined before the first line.
    pub definitions: Vec<(String, i64)>,
    /// Whether text with no `.loc` of its own gets DWARF that names its lines.
    pub debug: bool,
    pub listing: bool,
}

/// What assembly text becomes.
#[derive(Debug)]
pub struct Assembled {
    pub object: Object,
    /// The files that `.include` and `.incbin` read.
    pub included: Vec<PathBuf>,
    /// Empty unless [`Options::listing`] asked for it.
    pub listing: Listing,
}

/// Assembles `text`, which messages and debugging information will call `path`.
pub fn assemble(
    machine: &Machine,
    path: &str,
    text: &str,
    options: &Options,
) -> Result<Assembled, AssemblyError> {
    let mut assembler = Assembler::new(machine, options);
    assembler.read(path, text);
    let object = assembler.finish()?;
    let sources = assembler.report.into_sources();
    Ok(Assembled {
        object,
        included: assembler.included,
        listing: Listing {
            sources,
            entries: assembler.listed,
        },
    })
}

/// An object that is being assembled from units, one after another.
pub struct Assembly<'a>(Assembler<'a>);

impl<'a> Assembly<'a> {
    pub fn new(machine: &'a Machine) -> Self {
        static OPTIONS: LazyLock<Options> = LazyLock::new(Options::default);
        Self(Assembler::new(machine, &OPTIONS))
    }

    /// Errors wait for [`Assembly::finish`].
    pub fn add(&mut self, unit: &Unit) {
        let assembler = &mut self.0;
        for statement in &unit.statements {
            if let Err(cause) = assembler.statement(statement) {
                let place = assembler.debug.place(assembler.debug.location);
                assembler.report.error(None, place + &cause);
            }
        }
    }

    pub fn finish(&mut self) -> Result<Object, AssemblyError> {
        self.0.finish()
    }

    /// The files that `.include` and `.incbin` have read.
    pub fn included(&self) -> &[PathBuf] {
        &self.0.included
    }
}

impl Unit {
    pub fn assemble(&self, machine: &Machine) -> Result<Object, AssemblyError> {
        self.assemble_choosing(machine).map(|(object, _)| object)
    }

    /// Also gives the alternative taken at each [`Statement::Choice`].
    pub(crate) fn assemble_choosing(
        &self,
        machine: &Machine,
    ) -> Result<(Object, Vec<usize>), AssemblyError> {
        let mut assembly = Assembly::new(machine);
        assembly.add(self);
        let object = assembly.finish()?;
        let taken = assembly.0.choices.iter().map(|choice| choice.taken);
        Ok((object, taken.collect()))
    }
}

/// A value to be put in a word or a datum once it is known.
#[derive(Clone)]
struct Fixup {
    target: Target,
    value: Term,
    position: Option<Position>,
    /// What a message names if the statement never was text.
    location: Location,
}

#[derive(Clone, Copy)]
enum Target {
    Operand(InstructionId, u8),
    /// A datum of this many bytes.
    Datum(u8),
}

struct Choice {
    alternatives: Vec<Vec<(u32, Option<Fixup>)>>,
    taken: usize,
}

pub(crate) struct Assembler<'a> {
    pub machine: &'a Machine,
    pub options: &'a Options,
    pub report: Report,
    /// The line being read, if the statements come from text.
    pub position: Option<Position>,
    pub text: TextState,
    pub included: Vec<PathBuf>,
    pub symbols: Symbols,
    pub debug: CodeDebug,
    pub drafts: Vec<Draft>,
    /// The section that statements go to, and the one before it.
    pub current: u32,
    pub previous: u32,
    by_name: FxHashMap<Box<str>, Vec<u32>>,
    fixups: Vec<(Spot, Fixup)>,
    choices: Vec<Choice>,
    listed: Vec<Entry>,
    /// The bytes of contents so far, in all sections.
    total: u64,
}

impl<'a> Assembler<'a> {
    fn new(machine: &'a Machine, options: &'a Options) -> Self {
        Self {
            machine,
            options,
            report: Report::default(),
            position: None,
            text: TextState::default(),
            included: Vec::new(),
            symbols: Symbols::new(machine, &options.definitions),
            debug: CodeDebug::default(),
            drafts: vec![Draft::new(".text", SectionKind::Code)],
            current: 0,
            previous: 0,
            by_name: [(".text".into(), vec![0])].into_iter().collect(),
            fixups: Vec::new(),
            choices: Vec::new(),
            listed: Vec::new(),
            total: 0,
        }
    }

    pub fn statement(&mut self, statement: &Statement) -> Result<(), String> {
        let here = self.here();
        match statement {
            Statement::Section(name, kind) => self.enter(name, *kind),
            Statement::Origin(address) => self.origin(*address),
            Statement::Align { bytes, most } => self.align(*bytes, *most)?,
            Statement::Label(label) => self.symbols.place(label, here)?,
            Statement::Equate(label, value) => {
                let term = self.bind(value);
                let (term, here) = self.early_evaluator().simplify(term, here);
                self.symbols.equate(label, term, here, self.position)?;
            }
            Statement::Binding(label, binding) => {
                self.symbols.entry(label).binding = Some(*binding)
            }
            Statement::Kind(label, kind) => self.symbols.entry(label).kind = *kind,
            Statement::Size(label, size) => {
                let size = self.bind(size);
                self.symbols.entry(label).size = Some(Box::new((size, here)));
            }
            Statement::Common {
                label,
                size,
                alignment,
            } => {
                self.symbols
                    .common(label, *size, check_alignment(*alignment)?)?;
            }
            Statement::Instruction(_) | Statement::Symbolic(_) => {
                self.begin_instruction()?;
                let (word, fixup) = self.word(statement);
                self.append(&word.to_le_bytes())?;
                self.fixups.extend(fixup.map(|fixup| (here, fixup)));
            }
            Statement::Choice(alternatives) => self.choice(alternatives)?,
            Statement::Text(text) => {
                let path = self.debug.place(self.debug.location) + "inline assembly";
                self.read(&path, text);
                self.position = None;
            }
            Statement::Bytes(bytes) => self.append(bytes)?,
            Statement::Fill { count, byte } => self.fill(*count, *byte)?,
            Statement::Value(size, value) => self.datum(*size, value)?,
            Statement::File(number, name) => self.debug.name_file(*number, name),
            Statement::Location(location) => self.debug.locate(*location),
            Statement::PrologueEnd => self.debug.end_prologue(),
            Statement::Frame(rule) => self.debug.frame_rule(here, *rule)?,
            Statement::Comment(_) => {}
        }
        Ok(())
    }

    pub fn here(&self) -> Spot {
        self.drafts[self.current as usize].end(self.current)
    }

    fn draft(&mut self) -> &mut Draft {
        &mut self.drafts[self.current as usize]
    }

    fn bind(&mut self, expression: &Expression) -> Term {
        self.symbols.bind(expression, self.position)
    }

    /// Knows only what has been read so far.
    fn early_evaluator(&self) -> Evaluator<'_> {
        Evaluator {
            is_laid_out: false,
            ..self.evaluator()
        }
    }

    fn early_value(&mut self, expression: &Expression) -> Option<Value> {
        let term = self.bind(expression);
        self.early_evaluator().value(&term, self.here()).ok()
    }

    /// The value of an expression that is no address, if what has been read so far decides it.
    pub fn constant(&mut self, expression: &Expression) -> Option<i64> {
        if let Expression::Number(number) = expression {
            return Some(*number);
        }
        let value = self.early_value(expression)?;
        (value.base == Base::None).then_some(value.addend)
    }

    /// The same, where an address that an origin has fixed will do.
    pub fn absolute(&mut self, expression: &Expression) -> Option<i64> {
        let value = self.early_value(expression)?;
        self.early_evaluator().absolute(value)
    }

    /// Notes for the listing that the current line made everything since `start`.
    pub fn list(&mut self, start: Spot) {
        let end = self.here();
        if let Some(position) = self.position.filter(|_| self.options.listing) {
            let start = if start.section == end.section {
                start
            } else {
                end
            };
            self.listed.push(Entry {
                position,
                start,
                end,
            });
        }
    }
}
