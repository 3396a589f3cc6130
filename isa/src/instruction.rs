//! One concrete instruction: syntax, operands, encoding, cost and meaning.

use crate::{
    Effect, Expr, ExprKind, Field, Mode, Origin, Place, Register, RegisterSet, RelocationId,
};

/// The most operands that an instruction or alias can have.
pub const MAX_OPERANDS: usize = 4;

/// A place in [`crate::Machine::instructions`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct InstructionId(pub u16);

/// A place in [`crate::Machine::riders`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct RiderId(pub u16);

/// One variant of an instruction, with the bank of each operand settled, or of a rider: an
/// operation that shares an instruction's word and is written after it, behind `|`.
#[derive(Clone, Debug)]
pub struct Instruction {
    /// The name of its definition, which all the variants share.
    pub name: String,
    pub syntax: Syntax,
    /// A word is this instruction when `word & mask == bits` and every operand is allowed.
    pub mask: u32,
    pub bits: u32,
    pub takes_rider: bool,
    /// Cycles from its issue until the thread is ready again, without refills and waits.
    pub latency: u32,
    pub effects: Vec<Effect>,
    pub doc: String,
    pub origin: Option<Origin>,
}

/// How an instruction, rider or alias is written.
#[derive(Clone, Debug)]
pub struct Syntax {
    /// Matched without regard to case.
    pub mnemonic: String,
    /// What follows the mnemonic.
    pub pieces: Vec<Piece>,
    /// In the order written.
    pub operands: Vec<Operand>,
}

/// A part of the text after a mnemonic.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Piece {
    Operand(u8),
    Comma,
    /// `(`, as in `8(sp)`.
    Open,
    Close,
}

/// An operand. Its *value* is an `i64`: a register's number, or an immediate as RTL sees it.
#[derive(Clone, Debug)]
pub struct Operand {
    pub name: String,
    pub kind: OperandKind,
    /// Empty in an alias.
    pub field: Field,
}

/// What an [`Operand`] accepts.
#[derive(Clone, Debug)]
pub enum OperandKind {
    Register { mode: Mode, allowed: RegisterSet },
    Immediate(Immediate),
}

/// The values that an immediate operand accepts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Immediate {
    /// When `min == max` the operand is a code that picks the variant. A negative `min` means
    /// that the field is sign-extended.
    pub min: i64,
    pub max: i64,
    /// The value is a multiple of this.
    pub scale: u32,
    /// The operand's value is a target address. Range, scale and field are those of its distance
    /// from the instruction.
    pub pc_relative: bool,
    /// Whether assembly may also spell a negative value as its unsigned bit pattern.
    pub wraps: bool,
    /// Words that stand for values in assembly.
    pub names: Vec<(String, i64)>,
    /// The relocations that can fill the field; at most one has no operator.
    pub relocations: Vec<RelocationId>,
}

impl Immediate {
    /// Every integer from `min` to `max`.
    pub fn between(min: i64, max: i64) -> Immediate {
        Immediate {
            min,
            max,
            scale: 1,
            pc_relative: false,
            wraps: false,
            names: Vec::new(),
            relocations: Vec::new(),
        }
    }

    /// Whether `value` (the distance, if pc-relative) is in range and on scale.
    pub fn fits(&self, value: i64) -> bool {
        (self.min..=self.max).contains(&value) && value % i64::from(self.scale) == 0
    }

    /// The value that assembly means by `written`, if the operand accepts it.
    pub fn accept(&self, written: i64) -> Option<i64> {
        let span = -2 * self.min;
        let wrapped = self.wraps && (self.max + 1..span).contains(&written);
        let value = if wrapped { written - span } else { written };
        self.fits(value).then_some(value)
    }
}

impl Operand {
    /// The mode in which RTL reads it.
    pub fn mode(&self) -> Mode {
        match self.kind {
            OperandKind::Register { mode, .. } => mode,
            OperandKind::Immediate(_) => Mode::Scalar,
        }
    }

    pub fn immediate(&self) -> Option<&Immediate> {
        match &self.kind {
            OperandKind::Register { .. } => None,
            OperandKind::Immediate(immediate) => Some(immediate),
        }
    }

    /// Whether it can have this value. Whether a jump reaches its target depends on where it is.
    pub(crate) fn allows(&self, value: i64) -> bool {
        match &self.kind {
            OperandKind::Register { allowed, .. } => {
                u8::try_from(value).is_ok_and(|number| allowed.contains(Register(number)))
            }
            OperandKind::Immediate(immediate) => immediate.pc_relative || immediate.fits(value),
        }
    }

    /// The lowest value allowed, for an operand that is a fixed code or does not matter.
    pub fn first_value(&self) -> i64 {
        match &self.kind {
            OperandKind::Register { allowed, .. } => allowed.0.trailing_zeros().into(),
            OperandKind::Immediate(immediate) => immediate.min,
        }
    }
}

impl Instruction {
    pub fn operands(&self) -> &[Operand] {
        &self.syntax.operands
    }

    /// Whether `test` holds for any expression within the effects.
    pub fn any_expression(&self, test: impl Fn(&Expr) -> bool) -> bool {
        let mut expressions = self.effects.iter().flat_map(Effect::expressions);
        expressions.any(|expression| expression.any(&test))
    }

    /// Whether an effect reads `place`.
    pub fn reads(&self, place: Place) -> bool {
        let kind = match place {
            Place::Operand(position) => ExprKind::Operand(position),
            Place::Register(register) => ExprKind::Register(register),
            Place::State(state) => ExprKind::State(state),
        };
        self.any_expression(|expression| expression.kind == kind)
    }

    /// Each place that the instruction sets, with the new value.
    pub fn sets(&self) -> impl Iterator<Item = (Place, &Expr)> {
        self.effects.iter().filter_map(|effect| match effect {
            Effect::Set { place, value } => Some((*place, value)),
            _ => None,
        })
    }

    /// Whether an effect writes `place`.
    pub fn writes(&self, place: Place) -> bool {
        self.sets().any(|(written, _)| written == place)
    }

    /// The first operand that the instruction sets, with the new value.
    pub fn result(&self) -> Option<(u8, &Expr)> {
        self.sets().find_map(|(place, value)| match place {
            Place::Operand(position) => Some((position, value)),
            _ => None,
        })
    }

    /// Whether it runs on the array: it reads or writes a vector, or changes the mask.
    pub fn uses_array(&self) -> bool {
        self.effects.iter().any(Effect::uses_array)
    }

    /// Whether C can call it as a built-in: it sets one operand to a function of the others.
    pub fn is_built_in(&self) -> bool {
        use ExprKind::{Counter, Load, Mailbox, Pc, Register, ShiftRegister, State};
        let impure = |e: &Expr| {
            matches!(
                e.kind,
                Register(_)
                    | State(_)
                    | Pc
                    | Load { .. }
                    | ShiftRegister
                    | Mailbox(..)
                    | Counter(_)
            )
        };
        let named = self.sets().filter(|set| !matches!(set.0, Place::State(_)));
        let pure = self.result().is_some_and(|(_, value)| !value.any(&impure));
        pure && named.count() == 1 && self.only_computes()
    }

    /// The operands that supply a value, by position: all but the registers that are only written.
    /// They are the arguments of its built-in.
    pub fn inputs(&self) -> impl Iterator<Item = (u8, &Operand)> {
        (0..).zip(self.operands()).filter(|&(position, _)| {
            let place = Place::Operand(position);
            self.reads(place) || !self.writes(place)
        })
    }

    /// Whether all it does is to set registers and state, or to fault.
    pub fn only_computes(&self) -> bool {
        let computes = |effect: &_| matches!(effect, Effect::Set { .. } | Effect::Fault { .. });
        self.effects.iter().all(computes)
    }
}
