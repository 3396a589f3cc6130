//! Things made of other instructions: the selector's expansions and the assembler's aliases.

use crate::{Effect, Expr, InstructionId, Mode, Register, RelocationId, Syntax};

/// How to compute a pattern that no single instruction covers, or covers as cheaply.
#[derive(Clone, Debug)]
pub struct Expansion {
    /// In the pattern and the replacement, [`crate::ExprKind::Operand`] is a place in this list.
    pub variables: Vec<Variable>,
    pub pattern: Pattern,
    pub replacement: Replacement,
}

/// A hole in an expansion's pattern.
#[derive(Clone, Debug)]
pub struct Variable {
    pub name: String,
    pub kind: VariableKind,
}

/// What a [`Variable`] matches. All but `Value` are scalar and known before the program runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VariableKind {
    /// Any value, held in a register.
    Value(Mode),
    /// An integer that, read as signed, lies in the range.
    Constant { min: i64, max: i64 },
    /// Any link-time constant: an integer, a label, or a symbol plus an offset.
    Address,
}

/// What an expansion stands for.
#[derive(Clone, Debug)]
pub enum Pattern {
    Value(Expr),
    /// Parallel effects, as an instruction would have them: a store, a jump, a call.
    Effects(Vec<Effect>),
}

impl Pattern {
    pub fn uses_array(&self) -> bool {
        match self {
            Pattern::Value(value) => value.uses_array(),
            Pattern::Effects(effects) => effects.iter().any(Effect::uses_array),
        }
    }
}

/// What an expansion gives in place of its pattern.
#[derive(Clone, Debug)]
pub enum Replacement {
    /// Equal RTL, to be selected in its turn. Rewrites may form cycles.
    Rewrite(Pattern),
    /// Instructions in order. They may pass values in machine state, which nothing may disturb
    /// between them.
    Sequence {
        /// The modes of the fresh registers. A value pattern's result is temporary 0. Each is
        /// written by exactly one step.
        temporaries: Vec<Mode>,
        steps: Vec<Step>,
    },
    /// A call to this libconnex function, with the variables as its arguments.
    Library(String),
}

/// One instruction of a sequence or an alias.
#[derive(Clone, Debug)]
pub struct Step {
    pub instruction: InstructionId,
    /// One for each operand of the instruction.
    pub arguments: Vec<Argument>,
}

/// What a [`Step`] gives for one operand.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Argument {
    /// An expansion's variable or an alias's operand, as it is.
    Variable(u8),
    Temporary(u8),
    Register(Register),
    /// A scalar over constant variables: [`Expr::evaluate_with`] gives it; read it as signed.
    Computed(Expr),
    /// The relocation's operator applied to a variable, as in `HIGH(symbol)`. For an integer,
    /// [`crate::Relocation::operand`] gives the value.
    Relocated(RelocationId, u8),
}

/// Another way to write one or more instructions in assembly.
#[derive(Clone, Debug)]
pub struct Alias {
    pub syntax: Syntax,
    pub steps: Vec<Step>,
    /// Whether the disassembler prefers it. Such an alias has one step.
    pub printed: bool,
    pub doc: String,
}
