//! What the caller chooses: how hard to work, for what machine, and who watches.

use std::ops::RangeInclusive;
use std::time::Duration;

use connex_ir::{Binary, Function, Module, Op, Type};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Level {
    O0,
    O1,
    #[default]
    O2,
    O3,
    /// `-Os`
    Size,
}

impl Level {
    /// Whether code may grow in order to run faster.
    pub fn is_for_speed(self) -> bool {
        !matches!(self, Level::O0 | Level::Size)
    }

    /// Whether it may grow by much, as it does when whole loops or functions are copied.
    pub(crate) fn copies_freely(self) -> bool {
        matches!(self, Level::O2 | Level::O3)
    }
}

#[derive(Clone, Default)]
pub struct Options<'a> {
    pub level: Level,
    pub target: Target,
    /// `-fno-builtin`: the names of the C library's functions mean nothing.
    pub no_builtins: bool,
    /// `-fno-inline`: only functions marked `always_inline` are inlined.
    pub no_inlining: bool,
    pub observer: Option<&'a dyn Observer>,
}

/// Sees every pass end, to time, print or verify it. Functions are reported from several threads.
pub trait Observer: Sync {
    /// `module` has the symbols and the data; its functions are away being optimized.
    fn after_pass(&self, pass: &'static str, time: Duration, module: &Module, function: &Function);
}

/// The little that the optimizer knows of a machine.
#[derive(Clone, Debug)]
pub struct Target {
    /// How many values can be kept in registers at once.
    pub scalar_registers: u32,
    pub vector_registers: u32,
    /// The constants that an addition, or an address's offset, holds.
    pub immediates: RangeInclusive<i64>,
    /// Whether 1- and 2-byte accesses take an offset, as words and lines do.
    pub narrow_offsets: bool,
    /// Whether a branch compares two registers; otherwise it tests one for zero.
    pub comparing_branches: bool,
    /// The time of a scalar multiplication and division, in additions.
    pub multiply_cost: u32,
    pub divide_cost: u32,
    /// The instructions that a loop may have without waiting to be fetched; 0 if none ever waits.
    pub fetch_words: u32,
    /// 0 without an array.
    pub cells: u32,
    pub threads: u32,
    /// Which of the optional operations code generation takes; legalization replaces the others.
    /// Optional on `I32`: `Mul`, `MulHigh…`, `Div…`, `Rem…`, `RotateRight`, `Min…`, `Max…`, `Abs`,
    /// `Select`, the bit counts and `SwapBytes`. Optional on `Vector`: `DivUnsigned`,
    /// `RemUnsigned`, the bit counts and `SwapBytes`.
    pub native: Vec<(Op, Type)>,
}

impl Target {
    pub fn has(&self, op: Op, ty: Type) -> bool {
        self.native.contains(&(op, ty))
    }

    pub fn has_scalar(&self, op: Binary) -> bool {
        self.has(Op::Binary(op), Type::I32)
    }
}

/// A small load-store machine that multiplies and divides signed numbers, with an array.
impl Default for Target {
    fn default() -> Target {
        use Binary::{Div, Mul, MulHigh, MulHighUnsigned, Rem};
        Target {
            scalar_registers: 12,
            vector_registers: 16,
            immediates: -32768..=32767,
            narrow_offsets: false,
            comparing_branches: false,
            multiply_cost: 2,
            divide_cost: 17,
            fetch_words: 32,
            cells: 128,
            threads: 4,
            native: [Mul, MulHigh, MulHighUnsigned, Div, Rem]
                .map(|op| (Op::Binary(op), Type::I32))
                .into(),
        }
    }
}
