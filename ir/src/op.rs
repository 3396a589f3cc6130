//! Types and operations, with their exact meanings.
//!
//! There are no 8- or 16-bit scalars: loads extend, stores truncate, and a C conversion to a narrow
//! type is [`Unary::Extend8`], [`Unary::Extend16`] or an `And`. Integer arithmetic wraps. Integer
//! operations also apply to vectors, cell by cell in 16 bits, and then every operand is a vector.
//! Every vector operation acts on all cells: a mask is an ordinary value, in which a cell that is
//! not zero is active.

use crate::{Asm, Slot, Symbol};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Type {
    /// The type of an instruction without a result.
    Void,
    /// Also pointers, into main memory (bytes) and local memory (4 a line) alike.
    I32,
    I64,
    F32,
    F64,
    Vector,
}

impl Type {
    /// The width of a value, or of one cell.
    pub fn bits(self) -> u32 {
        match self {
            Type::Void => 0,
            Type::Vector => 16,
            Type::I32 | Type::F32 => 32,
            Type::I64 | Type::F64 => 64,
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Type::F32 | Type::F64)
    }

    /// The type of a comparison of values of this type.
    pub fn truth(self) -> Type {
        if self == Type::Vector {
            self
        } else {
            Type::I32
        }
    }

    /// Keeps the bits that a value of this type has. Constants are held in this form.
    pub fn wrap(self, bits: u64) -> u64 {
        bits & u64::MAX.checked_shr(64 - self.bits()).unwrap_or(0)
    }

    /// Reads the bits of a value of this type as a signed number.
    pub fn signed(self, bits: u64) -> i64 {
        let unused = (64 - self.bits()) & 63;
        (bits << unused) as i64 >> unused
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// Bits in the form of [`Type::wrap`]; of a vector, the value of every cell. Floating.
    Const(u64),
    /// The address of a symbol, plus an offset. Floating.
    Address(Symbol, i32),
    /// The address of a stack slot. Floating.
    Slot(Slot),
    /// Any value. Floating.
    Undefined,
    /// A block's parameter.
    Param,

    Unary(Unary),
    /// Both operands have the result's type, except that the count of a 64-bit shift is an `I32`.
    Binary(Binary),
    /// 0 or 1: a vector if the operands are, otherwise an `I32`.
    Compare(Condition),
    /// `(condition, a, b)`: `a` where the condition is not zero, else `b`. The condition is an `I32`,
    /// or a vector that chooses cell by cell.
    Select,
    FloatBinary(FloatBinary),
    /// Flips the sign bit.
    FloatNeg,
    FloatCompare(FloatCondition),
    Convert(Conversion),
    /// `(low, high)`: an `I64` from two words.
    Pair,

    /// `(address)`. A vector load reads a line of local memory; with a vector address, each cell
    /// reads its own column of the line that it names.
    Load(Access),
    /// `(address, value)`, addressed as a load is. A vector store may have a mask as a third operand,
    /// and then inactive cells neither write nor fault.
    Store(Access),
    /// `(to, from, bytes)` in main memory. The ranges are equal or disjoint, and both have this alignment.
    CopyBytes {
        align: u8,
    },
    /// `(to, byte, bytes)` in main memory.
    FillBytes {
        align: u8,
    },
    /// `(callee, arguments…)`, then the mask if the call is masked.
    Call(Call),
    /// `(inputs…)`. Its own value is the first output.
    Asm(Asm),
    /// `(asm)`: an output after the first. Outputs directly follow their statement.
    AsmOutput(u8),
    /// `(operands…)`: one instruction of the machine, by its index in the description. Pure.
    Builtin(u32),

    /// `(bytes)`: the address of new, 8-aligned space on the stack.
    StackAllocate,
    StackSave,
    /// `(saved)`
    StackRestore,
    /// The address of the first variadic argument.
    VariadicArguments,
    /// The hardware thread's number; 0 on a machine without threads.
    ThreadIndex,

    /// `(scalar)`: its low 16 bits in every cell.
    Splat,
    /// Each cell's number.
    CellIndex,
    /// `(vector)` or `(vector, mask)`: an `I32` made of the active cells, each sign-extended.
    Reduce(Reduction),
    /// `(vector, count)`: moves values across cells by an unsigned scalar count.
    CellShift(Direction, Fill),
    /// The mask of the `where` that this function was called in, all ones outside any. Inlining
    /// puts a masked call's mask in its place; legalization removes the rest.
    CallerMask,

    /// `(vector)`: this cell's value, zero-extended to an `I32`. It and [`Op::Line`] occur only in the
    /// vectorizer's lane programs, scalar code that every cell runs for itself; widening removes them.
    Cell,
    /// `(scalar)`: the vector of the low 16 bits that each cell has computed.
    Line,
}

impl Op {
    /// Floating values are interned by their function, lie in no block, and can be used anywhere.
    pub fn is_floating(self) -> bool {
        matches!(
            self,
            Op::Const(_) | Op::Address(..) | Op::Slot(_) | Op::Undefined
        )
    }

    /// Whether the result depends on the operands alone, and computing it changes nothing.
    /// A pure operation may still fault: see [`Op::may_fault`].
    pub fn is_pure(self) -> bool {
        !self.has_effects()
            && !matches!(
                self,
                Op::Load(_) | Op::Param | Op::StackSave | Op::AsmOutput(_)
            )
    }

    /// Whether the instruction must stay although nothing uses its result.
    pub fn has_effects(self) -> bool {
        match self {
            Op::Load(access) => access.volatile,
            Op::Store(_)
            | Op::CopyBytes { .. }
            | Op::FillBytes { .. }
            | Op::Call(_)
            | Op::Asm(_) => true,
            Op::StackAllocate | Op::StackRestore => true,
            _ => false,
        }
    }

    /// Whether running it where the program did not could stop the machine.
    pub fn may_fault(self) -> bool {
        match self {
            Op::Binary(binary) => binary.divides(),
            Op::Builtin(_) => true,
            other => !other.is_pure(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Unary {
    Neg,
    Not,
    Abs,
    /// Sign-extends the low 8 bits.
    Extend8,
    /// Sign-extends the low 16 bits.
    Extend16,
    /// The width, for zero.
    LeadingZeros,
    /// The width, for zero.
    TrailingZeros,
    CountOnes,
    SwapBytes,
}

/// A scalar shift takes its count modulo the width. A vector shift takes it modulo 32, and 16 to 31
/// shift everything out. Dividing by zero faults, in any cell; the minimum divided by −1 wraps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    MulHigh,
    MulHighUnsigned,
    Div,
    DivUnsigned,
    Rem,
    RemUnsigned,
    And,
    Or,
    Xor,
    Shl,
    /// Arithmetic.
    Shr,
    ShrUnsigned,
    RotateRight,
    Min,
    MinUnsigned,
    Max,
    MaxUnsigned,
}

impl Binary {
    pub fn commutes(self) -> bool {
        !self.divides() && !self.shifts() && self != Binary::Sub
    }

    pub fn divides(self) -> bool {
        matches!(
            self,
            Binary::Div | Binary::DivUnsigned | Binary::Rem | Binary::RemUnsigned
        )
    }

    pub fn shifts(self) -> bool {
        matches!(
            self,
            Binary::Shl | Binary::Shr | Binary::ShrUnsigned | Binary::RotateRight
        )
    }
}

/// "Greater" is "less" with the operands exchanged.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Condition {
    Eq,
    Ne,
    Lt,
    Le,
    LtUnsigned,
    LeUnsigned,
}

impl Condition {
    /// The condition that holds of `(b, a)` exactly when this one fails of `(a, b)`.
    pub fn opposite(self) -> Condition {
        match self {
            Condition::Eq => Condition::Ne,
            Condition::Ne => Condition::Eq,
            Condition::Lt => Condition::Le,
            Condition::Le => Condition::Lt,
            Condition::LtUnsigned => Condition::LeUnsigned,
            Condition::LeUnsigned => Condition::LtUnsigned,
        }
    }
}

/// IEEE, rounding to nearest even. A NaN result is the canonical quiet NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FloatBinary {
    Add,
    Sub,
    Mul,
    Div,
}

/// Only `Ne` and `Unordered` hold of a NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FloatCondition {
    Eq,
    Ne,
    Lt,
    Le,
    Unordered,
}

/// From the operand's type to the instruction's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Conversion {
    SignExtend,
    ZeroExtend,
    /// The low word of an `I64`.
    Low,
    /// The high word of an `I64`.
    High,
    SignedToFloat,
    UnsignedToFloat,
    /// Toward zero, saturating; a NaN gives 0.
    FloatToSigned,
    FloatToUnsigned,
    FloatResize,
    /// The same bits, between an integer and a float of one width.
    Reinterpret,
}

/// Accesses of two different classes never overlap, unless one of them is [`AliasClass::ANY`].
/// Classes mean the same in every module.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct AliasClass(pub u8);

impl AliasClass {
    /// Characters, members of unions, and whatever the compiler itself accesses.
    pub const ANY: AliasClass = AliasClass(0);

    pub fn may_overlap(self, other: AliasClass) -> bool {
        self == other || self == Self::ANY || other == Self::ANY
    }
}

/// How memory is read or written. The address is aligned to the size, or to 4 for 8 bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    /// 1, 2, 4 or 8 bytes of main memory, or 0 for a line of local memory.
    pub bytes: u8,
    /// Whether a load of 1 or 2 bytes sign-extends.
    pub signed: bool,
    pub volatile: bool,
    /// By the type accessed.
    pub class: AliasClass,
    /// By how the source names it: as a variable, an array's element or a certain member.
    pub path: AliasClass,
}

impl Access {
    pub const LINE: Access = Access::plain(0);
    pub const WORD: Access = Access::plain(4);

    pub const fn plain(bytes: u8) -> Access {
        Access {
            bytes,
            signed: false,
            volatile: false,
            class: AliasClass::ANY,
            path: AliasClass::ANY,
        }
    }

    /// Whether their classes let two accesses overlap.
    pub fn may_overlap(self, other: Access) -> bool {
        self.class.may_overlap(other.class) && self.path.may_overlap(other.path)
    }

    pub fn is_line(self) -> bool {
        self.bytes == 0
    }

    /// How many addresses it spans. A line takes four.
    pub fn size(self) -> u32 {
        if self.is_line() { 4 } else { self.bytes.into() }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Call {
    /// Of a call to a variadic function, how many arguments are named.
    pub named: Option<u16>,
    /// The last operand is the callee's [`Op::CallerMask`]. Otherwise it inherits the caller's.
    pub masked: bool,
    /// The result is returned at once and the callee sees none of the caller's stack, so the frame
    /// may go first.
    pub tail: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reduction {
    Sum,
    /// −32768 if no cell is active.
    Max,
    Or,
    /// 1 if an active cell is not zero, else 0.
    Any,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Direction {
    /// Cell `i` gets the value of cell `i + count`.
    Left,
    /// Cell `i` gets the value of cell `i − count`.
    Right,
}

/// What a cell shift brings in at the edge. Rotations take the count modulo the number of cells.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fill {
    Zero,
    Repeat,
    Rotate,
}
