//! A program as a list of statements: what the compiler emits and what assembly text is read into.

use crate::{Binding, Expression, Label, SectionKind, SymbolKind};
use connex_ir::Location;
use connex_isa::{Decoded, EncodeError, InstructionId, Machine, Register};

/// The statements of one object file. Lists made apart, one for each function, can be appended in
/// any order if their [`Label::Local`] scopes differ.
#[derive(Clone, Debug, Default)]
pub struct Unit {
    pub statements: Vec<Statement>,
}

impl FromIterator<Unit> for Unit {
    fn from_iter<I: IntoIterator<Item = Unit>>(parts: I) -> Self {
        let statements = parts.into_iter().flat_map(|part| part.statements).collect();
        Self { statements }
    }
}

/// One line of assembly.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Statement {
    /// Continues the named section. The linker drops sections that nothing refers to, so give each
    /// function and variable its own: `.text.NAME`, `.rodata.NAME`, `.data.NAME`, `.bss.NAME`,
    /// `.local.bss.NAME`. An initialized vector takes four bytes a line in `.local.data` and puts
    /// all its cells in `.local.image`.
    Section(Box<str>, SectionKind),
    /// Continues at a fixed address.
    Origin(u32),
    /// Pads to a multiple of `bytes`, unless that takes more than `most`. Code is padded with
    /// instructions that do nothing.
    Align {
        bytes: u32,
        most: u32,
    },

    Label(Label),
    Equate(Label, Box<Expression>),
    Binding(Label, Binding),
    Kind(Label, SymbolKind),
    Size(Label, Box<Expression>),
    /// A tentative definition, merged with others of its name.
    Common {
        label: Label,
        size: u32,
        alignment: u32,
    },

    /// An instruction that is the same at any address. See [`Statement::instruction`].
    Instruction(u32),
    /// An instruction with an operand left open. See [`Statement::symbolic`].
    Symbolic(Box<Symbolic>),
    /// Sequences of instructions that do the same, shortest first. The first whose operands all
    /// fit is assembled. Write `Expression::here(8)` to jump over the next instruction.
    Choice(Vec<Vec<Statement>>),
    /// Inline assembly.
    Text(Box<str>),

    Bytes(Vec<u8>),
    Fill {
        count: u32,
        byte: u8,
    },
    /// A little-endian datum of 1, 2, 4 or 8 bytes.
    Value(u8, Box<Expression>),

    /// Names the source file with this number, counted from 0.
    File(u16, Box<str>),
    /// Where the instructions that follow come from.
    Location(Location),
    /// The next instruction is where a breakpoint on the function belongs.
    PrologueEnd,
    Frame(FrameRule),
    Comment(Box<str>),
}

/// An instruction one of whose operands the assembler or the linker fills in.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Symbolic {
    pub id: InstructionId,
    /// With a stand-in for the open operand.
    pub word: u32,
    pub operand: u8,
    pub value: Expression,
}

/// How to find the caller's registers from here on. The *frame address* is the stack pointer's
/// value at the function's entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FrameRule {
    /// Opens a function: the frame address is in the stack pointer and the return address in the link.
    Start,
    End,
    /// The frame address is this register plus an offset.
    Address(Register, i32),
    /// The caller's value is in memory, at the frame address plus an offset.
    Saved(Register, i32),
    /// The caller's value is the present one plus an amount, as with the vector stack pointer.
    Lowered(Register, i32),
    /// The register has the caller's value again.
    Restored(Register),
    /// Pushes the rules, before an epilogue in the middle of a function.
    Remember,
    /// Pops them.
    Recall,
}

impl Statement {
    /// Continues the section of this name, whose kind the name implies.
    pub fn section(name: &str) -> Self {
        Self::Section(name.into(), SectionKind::of_name(name))
    }

    pub fn align(bytes: u32) -> Self {
        Self::Align {
            bytes,
            most: u32::MAX,
        }
    }

    pub fn zeros(count: u32) -> Self {
        Self::Fill { count, byte: 0 }
    }

    /// A 32-bit datum.
    pub fn word(value: impl Into<Expression>) -> Self {
        Self::Value(4, Box::new(value.into()))
    }

    /// Ends a function or variable: its size is the distance from its label to here.
    pub fn size_to_here(label: Label) -> Self {
        let size = Expression::binary(
            crate::Operator::Subtract,
            Expression::here(0),
            label.clone().into(),
        );
        Self::Size(label, Box::new(size))
    }

    /// An instruction whose operands are all known, and none of them a jump's target.
    pub fn instruction(machine: &Machine, decoded: &Decoded) -> Result<Self, EncodeError> {
        machine.encode(decoded, 0).map(Self::Instruction)
    }

    /// An instruction whose immediate at position `operand` is `value`, whatever `decoded` has there.
    pub fn symbolic(
        machine: &Machine,
        decoded: &Decoded,
        operand: u8,
        value: Expression,
    ) -> Result<Self, EncodeError> {
        let mut decoded = *decoded;
        let id = decoded.main.id;
        let position = usize::from(operand);
        decoded.main.operands[position] = machine[id].operands()[position].first_value();
        let word = machine.encode(&decoded, 0)?;
        Ok(Self::Symbolic(Box::new(Symbolic {
            id,
            word,
            operand,
            value,
        })))
    }
}
