//! RTL, the meaning of an instruction: a list of [`Effect`]s over typed [`Expr`] trees.
//!
//! An instruction's effects and its rider's are parallel: every expression reads the state from
//! before the instruction, and a fault leaves that state as it was. An instruction's vector effects
//! touch active cells only; a rider's touch every cell. Constant subtrees are already folded.

use crate::operator::named;
use crate::{BinaryOp, Mode, Reduction, Register, StateId, UnaryOp};

/// A typed expression.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Expr {
    pub mode: Mode,
    pub kind: ExprKind,
}

/// What an [`Expr`] computes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ExprKind {
    /// The mode's bits, zero-extended; a vector has them in every cell.
    Const(u32),
    /// An instruction's operand or an expansion's variable, by position: the contents of a
    /// register, or an immediate (always scalar; the target address if it is pc-relative).
    Operand(u8),
    Register(Register),
    /// A flag reads as a vector of 0 and 1.
    State(StateId),
    Unary(UnaryOp, Box<Expr>),
    Binary(BinaryOp, Box<Expr>, Box<Expr>),
    /// The second where the first is not zero, otherwise the third. All three have one mode.
    Select(Box<Expr>, Box<Expr>, Box<Expr>),
    /// The low 16 bits of a scalar, in every cell.
    Splat(Box<Expr>),
    /// The thread's number as a scalar, each cell's number as a vector.
    Index,
    /// The instruction's own address.
    Pc,
    /// Scalar from main memory, vector from local memory.
    Load {
        access: Access,
        /// Whether a value narrower than the mode is sign-extended. False at full width.
        signed: bool,
        address: Box<Expr>,
    },
    /// A scalar from the active cells of a vector.
    Reduce(Reduction, Box<Expr>),
    /// 1 in each active cell, 0 in the others.
    Active,
    /// 1 in the lowest active cell, 0 in the others.
    FirstActive,
    /// The result of [`Effect::ShiftCells`]. Reading it before the shift has ended is a fault.
    ShiftRegister,
    /// A word of the mailbox of the given thread (0 to 3, whatever the thread count).
    Mailbox(Half, Box<Expr>),
    Counter(Counter),
}

/// One of the two memories.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Space {
    /// Bytes and devices, at scalar addresses.
    Main,
    /// Lines, four addresses each. A scalar address names a whole line; with a vector address
    /// (unsigned) each cell reaches its own column.
    Local,
}

/// Where a load or store goes and how much it moves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Access {
    pub space: Space,
    /// 1, 2 or 4 in main memory; 2, a cell, in local memory.
    pub bytes: u8,
}

impl Access {
    /// How a description names each access, and whether a load of it sign-extends.
    pub const NAMES: [(&str, Access, bool); 6] = [
        ("mem8", Access::main(1), false),
        ("mem8_signed", Access::main(1), true),
        ("mem16", Access::main(2), false),
        ("mem16_signed", Access::main(2), true),
        ("mem32", Access::main(4), false),
        ("line", Access::LINE, false),
    ];

    pub const LINE: Access = Access {
        space: Space::Local,
        bytes: 2,
    };

    pub const fn main(bytes: u8) -> Access {
        Access {
            space: Space::Main,
            bytes,
        }
    }

    /// The access that a description calls `name`, and whether it sign-extends.
    pub fn named(name: &str) -> Option<(Access, bool)> {
        let entry = Access::NAMES.iter().find(|entry| entry.0 == name)?;
        Some((entry.1, entry.2))
    }

    /// The mode of the value that is moved.
    pub fn mode(self) -> Mode {
        match self.space {
            Space::Main => Mode::Scalar,
            Space::Local => Mode::Vector,
        }
    }
}

named! {
    /// A word of a 64-bit mailbox.
    Half {
        Low = "mailbox_low",
        High = "mailbox_high",
    }
}

named! {
    /// A count that the machine keeps.
    Counter {
        /// The low word of the cycle in which the instruction issues.
        CycleLow = "cycle_low",
        CycleHigh = "cycle_high",
        /// The instructions that this thread issued before this one.
        Issued = "issued",
    }
}

/// What [`Effect::Set`] writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    Operand(u8),
    Register(Register),
    /// A flag is set where the value is not zero.
    State(StateId),
}

/// One thing that an instruction does. A `condition` holds when it is not zero.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Effect {
    Set {
        place: Place,
        value: Expr,
    },
    Store {
        /// Scalar.
        condition: Option<Expr>,
        access: Access,
        address: Expr,
        value: Expr,
    },
    Jump {
        /// Scalar.
        condition: Option<Expr>,
        target: Expr,
    },
    /// Stops the run. A vector condition holds when it does in any active cell.
    Fault {
        condition: Option<Expr>,
        cause: FaultCause,
    },
    /// Starts moving `value` across cells, by the unsigned scalar `count`, into the active cells
    /// of the shift register. Inactive cells are read too.
    ShiftCells {
        direction: Direction,
        fill: Fill,
        value: Expr,
        count: Expr,
    },
    Mask(MaskChange),
    SetMailbox {
        half: Half,
        thread: Expr,
        value: Expr,
    },
    /// Holds the thread until the event.
    Wait(Event),
    /// Stops this thread.
    Stop,
    /// Asks the host, as [`crate::Process`] lays out.
    SystemCall,
}

/// A change to each cell's 16-bit nesting depth. A cell is active at depth 0.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum MaskChange {
    /// The depth becomes 0.
    Reset,
    /// The depth rises by 1 unless the cell is active and the vector is not zero there.
    Enter(Expr),
    /// Depths 0 and 1 change places.
    Invert,
    /// The depth falls by 1 unless it is 0.
    Leave,
}

named! {
    /// Which way cells move.
    Direction {
        /// Cell `i` gets `value[i + count]`.
        Left = "left",
        /// Cell `i` gets `value[i - count]`.
        Right = "right",
    }
}

named! {
    /// What enters at the edge in a cell shift.
    Fill {
        /// What left at the other edge; the count is taken modulo the cell count.
        Rotate = "rotate",
        /// Zeros; the count is capped at the cell count.
        Zero = "zero",
        /// The edge cell; the count is capped at the cell count.
        Repeat = "repeat",
    }
}

named! {
    /// What a thread can wait for.
    Event {
        /// The end of its cell shift.
        Shift = "shift",
        /// The end of every transfer that it has started.
        Transfers = "transfers",
    }
}

named! {
    /// Why an instruction stops the run.
    FaultCause {
        DivisionByZero = "division_by_zero",
        Illegal = "illegal",
        Breakpoint = "breakpoint",
    }
}

impl Expr {
    pub fn scalar(kind: ExprKind) -> Expr {
        let mode = Mode::Scalar;
        Expr { mode, kind }
    }

    /// Whether it, or any part of it, is a vector.
    pub fn uses_array(&self) -> bool {
        self.any(&|expression| expression.mode == Mode::Vector)
    }

    /// Whether the two differ at most in which operands stand at their leaves.
    pub fn same_shape(&self, other: &Expr) -> bool {
        use ExprKind::*;
        let same_root = match (&self.kind, &other.kind) {
            (Operand(_), Operand(_)) | (Select(..), Select(..)) | (Splat(_), Splat(_)) => true,
            (Unary(a, _), Unary(b, _)) => a == b,
            (Binary(a, ..), Binary(b, ..)) => a == b,
            (Reduce(a, _), Reduce(b, _)) => a == b,
            (Mailbox(a, _), Mailbox(b, _)) => a == b,
            (
                Load {
                    access: a,
                    signed: x,
                    ..
                },
                Load {
                    access: b,
                    signed: y,
                    ..
                },
            ) => (a, x) == (b, y),
            (a, b) => a == b,
        };
        let mut children = self.children().zip(other.children());
        same_root && self.mode == other.mode && children.all(|(a, b)| a.same_shape(b))
    }

    /// The constant `value`, wrapped to `mode`.
    pub fn constant(mode: Mode, value: u32) -> Expr {
        let kind = ExprKind::Const(mode.wrap(value));
        Expr { mode, kind }
    }

    /// The bits of a constant.
    pub fn as_constant(&self) -> Option<u32> {
        match self.kind {
            ExprKind::Const(value) => Some(value),
            _ => None,
        }
    }

    /// The direct subexpressions, left to right.
    pub fn children(&self) -> impl Iterator<Item = &Expr> {
        let children: [Option<&Expr>; 3] = match &self.kind {
            ExprKind::Unary(_, a)
            | ExprKind::Splat(a)
            | ExprKind::Load { address: a, .. }
            | ExprKind::Reduce(_, a)
            | ExprKind::Mailbox(_, a) => [Some(a), None, None],
            ExprKind::Binary(_, a, b) => [Some(a), Some(b), None],
            ExprKind::Select(a, b, c) => [Some(a), Some(b), Some(c)],
            _ => [None; 3],
        };
        children.into_iter().flatten()
    }

    /// Whether `test` holds for this expression or any within it.
    pub fn any(&self, test: &impl Fn(&Expr) -> bool) -> bool {
        test(self) || self.children().any(|child| child.any(test))
    }

    /// The reference value of a word, or of one cell of a vector.
    ///
    /// Constants and operators are computed here. `leaf` supplies every other kind of node, and
    /// the result is `None` when it declines.
    pub fn evaluate(&self, leaf: &impl Fn(&Expr) -> Option<u32>) -> Option<u32> {
        Some(self.mode.wrap(match &self.kind {
            ExprKind::Const(value) => *value,
            ExprKind::Unary(op, a) => op.apply(self.mode, a.evaluate(leaf)?),
            ExprKind::Binary(op, a, b) => op.apply(self.mode, a.evaluate(leaf)?, b.evaluate(leaf)?),
            ExprKind::Select(condition, yes, no) => match condition.evaluate(leaf)? {
                0 => no.evaluate(leaf)?,
                _ => yes.evaluate(leaf)?,
            },
            ExprKind::Splat(a) => a.evaluate(leaf)?,
            _ => leaf(self)?,
        }))
    }

    /// The value of an expression whose only leaves are operands, given theirs.
    pub fn evaluate_with(&self, operands: &[u32]) -> Option<u32> {
        self.evaluate(&|leaf| match leaf.kind {
            ExprKind::Operand(position) => operands.get(usize::from(position)).copied(),
            _ => None,
        })
    }
}

impl Effect {
    /// What must hold for it to happen, if anything.
    pub fn condition(&self) -> Option<&Expr> {
        match self {
            Effect::Store { condition, .. }
            | Effect::Jump { condition, .. }
            | Effect::Fault { condition, .. } => condition.as_ref(),
            _ => None,
        }
    }

    /// Whether it reads or writes a vector, or changes the mask.
    pub fn uses_array(&self) -> bool {
        matches!(self, Effect::Mask(_)) || self.expressions().any(Expr::uses_array)
    }

    /// The expressions that the effect reads.
    pub fn expressions(&self) -> impl Iterator<Item = &Expr> {
        let expressions = match self {
            Effect::Set { value, .. } | Effect::Mask(MaskChange::Enter(value)) => {
                [Some(value), None, None]
            }
            Effect::Store {
                condition,
                address,
                value,
                ..
            } => [condition.as_ref(), Some(address), Some(value)],
            Effect::Jump { condition, target } => [condition.as_ref(), Some(target), None],
            Effect::Fault { condition, .. } => [condition.as_ref(), None, None],
            Effect::ShiftCells { value, count, .. } => [Some(value), Some(count), None],
            Effect::SetMailbox { thread, value, .. } => [Some(thread), Some(value), None],
            Effect::Mask(_) | Effect::Wait(_) | Effect::Stop | Effect::SystemCall => [None; 3],
        };
        expressions.into_iter().flatten()
    }
}
