//! Checks definitions and makes a [`Machine`] of them.
//!
//! Each stage uses only what the ones before it have built, so the order of definitions in the
//! text does not matter.

mod effect;
mod encoding;
mod expansion;
mod expression;
mod instruction;
mod overlap;
mod parameters;
mod registers;
mod steps;
mod system;

use connex_isa::{Field, Machine, OperandKind, Origin};
use rustc_hash::FxHashMap;

use crate::definitions::Definitions;
use crate::source::{Checked, Diagnostic, Span};
use crate::tree::{Clauses, Form};

/// Why a machine cannot be built.
pub enum Failure {
    Source(Diagnostic),
    /// The fault has no place in the text.
    Plain(String),
}

impl From<Diagnostic> for Failure {
    fn from(diagnostic: Diagnostic) -> Failure {
        Failure::Source(diagnostic)
    }
}

/// A named part of an instruction word.
struct FormatField<'a> {
    name: &'a str,
    field: Field,
    /// The value that the format itself gives it.
    value: Option<u32>,
}

struct Builder<'a> {
    definitions: &'a Definitions<'a>,
    machine: Machine,
    /// What each name of a parameter, register, state or primitive means in RTL.
    names: FxHashMap<&'a str, connex_isa::Expr>,
    formats: FxHashMap<&'a str, Vec<FormatField<'a>>>,
    operand_types: FxHashMap<&'a str, OperandKind>,
    /// The variants of each instruction.
    mnemonics: FxHashMap<&'a str, Vec<connex_isa::InstructionId>>,
    /// Where each expansion is defined.
    expansion_spans: Vec<Span>,
}

/// The machine, and the place of each of its expansions.
pub fn build<'a>(
    definitions: &'a Definitions<'a>,
    settings: &[(String, i64)],
) -> Result<(Machine, Vec<Span>), Failure> {
    let mut builder = Builder {
        definitions,
        machine: Machine::default(),
        names: expression::primitives(),
        formats: FxHashMap::default(),
        operand_types: FxHashMap::default(),
        mnemonics: FxHashMap::default(),
        expansion_spans: Vec::new(),
    };
    builder.title(builder.required("define_machine")?)?;
    builder.each("define_note", Builder::note)?;
    builder.each("define_parameter", Builder::parameter)?;
    builder.settle_parameters(settings)?;

    builder.target(builder.required("define_target")?)?;
    builder.pipeline(builder.required("define_pipeline")?)?;
    builder.memory(builder.required("define_memory")?)?;
    builder.each("define_array", Builder::array)?;
    builder.each("define_device", Builder::device)?;

    builder.each("define_bank", Builder::bank)?;
    builder.each("define_state", Builder::state)?;
    builder.convention(builder.required("define_convention")?)?;
    builder.each("define_interrupts", Builder::interrupts)?;
    builder.each("define_process", Builder::process)?;

    builder.each("define_format", Builder::format)?;
    builder.each("define_operand", Builder::operand_type)?;
    builder.each("define_relocation", Builder::relocation)?;
    builder.instructions()?;
    builder.aliases()?;
    builder.expansions()?;
    Ok((builder.machine, builder.expansion_spans))
}

impl<'a> Builder<'a> {
    fn each(&mut self, kind: &str, stage: fn(&mut Self, Form<'a>) -> Checked<()>) -> Checked<()> {
        let mut definitions = self.definitions.of(kind);
        definitions.try_for_each(|definition| stage(self, definition.form))
    }

    fn required(&self, kind: &str) -> Result<Form<'a>, Failure> {
        let advice = "to extend a machine, start with `(include NAME)`";
        let missing = || Failure::Plain(format!("the description has no `{kind}`; {advice}"));
        self.definitions.single(kind).ok_or_else(missing)
    }
}

fn origin(clauses: &Clauses) -> Checked<Option<Origin>> {
    clauses.optional("origin", |word| word.keyword(Origin::ALL, Origin::name))
}
