//! The pure operators of RTL and their reference meaning. Every operator is total.
//!
//! A value is a `u32` holding the mode's bits, zero-extended.

/// The type of an RTL value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Mode {
    /// One 32-bit word, `SI` in a description.
    Scalar,
    /// 16 bits in each cell of the array, `VHI` in a description.
    Vector,
}

impl Mode {
    /// The width of the word or of one cell.
    #[inline]
    pub const fn bits(self) -> u32 {
        match self {
            Mode::Scalar => 32,
            Mode::Vector => 16,
        }
    }

    /// The low bits of `value` that fit the mode.
    #[inline]
    pub const fn wrap(self, value: u32) -> u32 {
        value & (u32::MAX >> (32 - self.bits()))
    }

    /// `value` read as a two's-complement number of the mode's width.
    #[inline]
    pub const fn signed(self, value: u32) -> i32 {
        let unused = 32 - self.bits();
        ((value << unused) as i32) >> unused
    }

    /// The mode's name in a description.
    pub const fn name(self) -> &'static str {
        match self {
            Mode::Scalar => "SI",
            Mode::Vector => "VHI",
        }
    }
}

/// Declares an enum whose variants have names in the description language.
macro_rules! named {
    ($(#[$doc:meta])* $type:ident { $($(#[$variant_doc:meta])* $variant:ident = $name:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum $type {
            $($(#[$variant_doc])* $variant,)*
        }

        impl $type {
            /// Every variant, in declaration order.
            pub const ALL: &[$type] = &[$($type::$variant,)*];

            /// Its name in a description.
            pub const fn name(self) -> &'static str {
                match self {
                    $($type::$variant => $name,)*
                }
            }

            /// The variant that a description calls `name`.
            pub fn named(name: &str) -> Option<$type> {
                match name {
                    $($name => Some($type::$variant),)*
                    _ => None,
                }
            }
        }
    };
}
pub(crate) use named;

named! {
    /// An operator whose operand and result have the same mode.
    UnaryOp {
        Neg = "neg",
        Not = "not",
        /// Wraps: the minimum is its own absolute value.
        Abs = "abs",
        SignExtend8 = "sign_extend8",
        SignExtend16 = "sign_extend16",
        /// The mode's width for zero.
        LeadingZeros = "clz",
        /// The mode's width for zero.
        TrailingZeros = "ctz",
        Popcount = "popcount",
    }
}

named! {
    /// An operator whose operands and result have the same mode.
    ///
    /// Arithmetic wraps. Comparisons give 0 or 1. Shifts take their count modulo 32 in both modes,
    /// so 16 to 31 shifts everything out of a cell. Dividing by zero gives all ones and leaves the
    /// dividend as remainder; a machine that faults there says so with an effect of its own.
    BinaryOp {
        Add = "plus",
        Sub = "minus",
        Mul = "mult",
        MulHighS = "smul_highpart",
        MulHighU = "umul_highpart",
        DivS = "div",
        DivU = "udiv",
        RemS = "mod",
        RemU = "umod",
        And = "and",
        Or = "ior",
        Xor = "xor",
        Shl = "ashift",
        ShrU = "lshiftrt",
        ShrS = "ashiftrt",
        /// The count is taken modulo the mode's width.
        RotateRight = "rotatert",
        MinS = "smin",
        MaxS = "smax",
        MinU = "umin",
        MaxU = "umax",
        Eq = "eq",
        Ne = "ne",
        LtS = "lt",
        LeS = "le",
        GtS = "gt",
        GeS = "ge",
        LtU = "ltu",
        LeU = "leu",
        GtU = "gtu",
        GeU = "geu",
        /// 1 if the unsigned sum carries.
        Carry = "carries",
    }
}

named! {
    /// A way to fold the active cells, each sign-extended to 32 bits, into a scalar.
    Reduction {
        /// 0 with no cell active.
        Sum = "reduce_sum",
        /// 0 with no cell active.
        Or = "reduce_or",
        /// Signed; −32768 with no cell active.
        Max = "reduce_max",
        /// Signed; 32767 with no cell active.
        Min = "reduce_min",
    }
}

impl UnaryOp {
    /// The result for a word or one cell.
    #[inline]
    pub fn apply(self, mode: Mode, a: u32) -> u32 {
        mode.wrap(match self {
            UnaryOp::Neg => a.wrapping_neg(),
            UnaryOp::Not => !a,
            UnaryOp::Abs => mode.signed(a).unsigned_abs(),
            UnaryOp::SignExtend8 => a as i8 as u32,
            UnaryOp::SignExtend16 => a as i16 as u32,
            UnaryOp::LeadingZeros => a.leading_zeros() - (32 - mode.bits()),
            UnaryOp::TrailingZeros => a.trailing_zeros().min(mode.bits()),
            UnaryOp::Popcount => a.count_ones(),
        })
    }
}

impl BinaryOp {
    /// The result for a word or one cell.
    #[inline]
    pub fn apply(self, mode: Mode, a: u32, b: u32) -> u32 {
        let (signed_a, signed_b, bits) = (mode.signed(a), mode.signed(b), mode.bits());
        mode.wrap(match self {
            BinaryOp::Add => a.wrapping_add(b),
            BinaryOp::Sub => a.wrapping_sub(b),
            BinaryOp::Mul => a.wrapping_mul(b),
            BinaryOp::MulHighS => ((i64::from(signed_a) * i64::from(signed_b)) >> bits) as u32,
            BinaryOp::MulHighU => ((u64::from(a) * u64::from(b)) >> bits) as u32,
            BinaryOp::DivS | BinaryOp::DivU if b == 0 => u32::MAX,
            BinaryOp::RemS | BinaryOp::RemU if b == 0 => a,
            BinaryOp::DivS => signed_a.wrapping_div(signed_b) as u32,
            BinaryOp::DivU => a / b,
            BinaryOp::RemS => signed_a.wrapping_rem(signed_b) as u32,
            BinaryOp::RemU => a % b,
            BinaryOp::And => a & b,
            BinaryOp::Or => a | b,
            BinaryOp::Xor => a ^ b,
            BinaryOp::Shl => a.wrapping_shl(b),
            BinaryOp::ShrU => a.wrapping_shr(b),
            BinaryOp::ShrS => signed_a.wrapping_shr(b) as u32,
            BinaryOp::RotateRight => (a >> (b % bits)) | a.wrapping_shl(bits - b % bits),
            BinaryOp::MinS => signed_a.min(signed_b) as u32,
            BinaryOp::MaxS => signed_a.max(signed_b) as u32,
            BinaryOp::MinU => a.min(b),
            BinaryOp::MaxU => a.max(b),
            BinaryOp::Eq => u32::from(a == b),
            BinaryOp::Ne => u32::from(a != b),
            BinaryOp::LtS => u32::from(signed_a < signed_b),
            BinaryOp::LeS => u32::from(signed_a <= signed_b),
            BinaryOp::GtS => u32::from(signed_a > signed_b),
            BinaryOp::GeS => u32::from(signed_a >= signed_b),
            BinaryOp::LtU => u32::from(a < b),
            BinaryOp::LeU => u32::from(a <= b),
            BinaryOp::GtU => u32::from(a > b),
            BinaryOp::GeU => u32::from(a >= b),
            BinaryOp::Carry => ((u64::from(a) + u64::from(b)) >> bits) as u32,
        })
    }

    /// Whether it is one of the ten comparisons.
    pub fn is_comparison(self) -> bool {
        (BinaryOp::Eq..=BinaryOp::GeU).contains(&self)
    }
}

impl Reduction {
    /// The result for the given active cells.
    pub fn apply(self, cells: impl IntoIterator<Item = u16>) -> u32 {
        let cells = cells.into_iter().map(|cell| i32::from(cell as i16));
        let result = match self {
            Reduction::Sum => cells.fold(0, i32::wrapping_add),
            Reduction::Or => cells.fold(0, |all, cell| all | cell),
            Reduction::Max => cells.fold(i16::MIN.into(), i32::max),
            Reduction::Min => cells.fold(i16::MAX.into(), i32::min),
        };
        result as u32
    }
}
