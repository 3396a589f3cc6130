//! Operand expressions: numbers, labels and C's operators.

use connex_isa::RelocationId;
use std::fmt;
use std::sync::Arc;

/// A name for an address or a constant.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Label {
    /// A symbol. Names that begin with `.L` stay out of the object, and `.` is the current address.
    Named(Arc<str>),
    /// `.Lscope_index`, which costs no allocation. Give each function its own scope, so that
    /// functions can be compiled apart.
    Local { scope: u32, index: u32 },
    /// `1f` or `1b`: the next or the previous definition of `1:`, which is itself a forward one.
    Numbered { number: u32, forward: bool },
}

impl Label {
    pub fn named(name: &str) -> Self {
        Self::Named(name.into())
    }
}

pub(crate) fn starts_name(c: char) -> bool {
    c.is_alphabetic() || matches!(c, '_' | '.' | '$')
}

pub(crate) fn continues_name(c: char) -> bool {
    starts_name(c) || c.is_numeric()
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Named(name)
                if name.starts_with(starts_name) && name.chars().all(continues_name) =>
            {
                f.write_str(name)
            }
            Self::Named(name) => Quoted(name.as_bytes()).fmt(f),
            Self::Local { scope, index } => write!(f, ".L{scope}_{index}"),
            Self::Numbered { number, forward } => {
                write!(f, "{number}{}", if *forward { 'f' } else { 'b' })
            }
        }
    }
}

/// Bytes as a string literal.
pub(crate) struct Quoted<'a>(pub &'a [u8]);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("\"")?;
        for &byte in self.0 {
            match byte {
                b'"' | b'\\' => write!(f, "\\{}", byte as char)?,
                b'\n' => f.write_str("\\n")?,
                b' '..=b'~' => write!(f, "{}", byte as char)?,
                _ => write!(f, "\\{byte:03o}")?,
            }
        }
        f.write_str("\"")
    }
}

/// An expression whose addresses are named by `L`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Expression<L = Label> {
    Number(i64),
    /// A label plus a constant.
    Address(L, i64),
    Binary(Operator, Box<[Expression<L>; 2]>),
    /// A relocation's operator, which takes part of an address.
    Modified(RelocationId, Box<Expression<L>>),
}

impl From<Label> for Expression {
    fn from(label: Label) -> Self {
        Self::Address(label, 0)
    }
}

impl Expression {
    /// The address `offset` bytes past the start of the statement that holds it.
    pub fn here(offset: i64) -> Self {
        Self::Address(Label::named("."), offset)
    }
}

impl<L> Expression<L> {
    /// `left operator right`, folded if that is possible already.
    pub fn binary(operator: Operator, left: Self, right: Self) -> Self {
        match (operator, left, right) {
            (_, Self::Number(a), Self::Number(b)) if let Some(result) = operator.apply(a, b) => {
                Self::Number(result)
            }
            (Operator::Add, Self::Address(label, a), Self::Number(b)) => {
                Self::Address(label, a.wrapping_add(b))
            }
            (Operator::Subtract, Self::Address(label, a), Self::Number(b)) => {
                Self::Address(label, a.wrapping_sub(b))
            }
            (_, left, right) => Self::Binary(operator, Box::new([left, right])),
        }
    }

    /// The same expression with `replace(label, addend)` in place of each address.
    pub(crate) fn substitute<M>(
        &self,
        replace: &mut impl FnMut(&L, i64) -> Expression<M>,
    ) -> Expression<M> {
        match self {
            Self::Number(number) => Expression::Number(*number),
            Self::Address(label, addend) => replace(label, *addend),
            Self::Binary(operator, operands) => {
                let [left, right] = operands.each_ref().map(|each| each.substitute(replace));
                Expression::binary(*operator, left, right)
            }
            Self::Modified(modifier, inner) => {
                Expression::Modified(*modifier, Box::new(inner.substitute(replace)))
            }
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    ShiftLeft,
    ShiftRight,
    And,
    Or,
    Xor,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    LogicalAnd,
    LogicalOr,
}

impl Operator {
    /// The result in wrapping 64-bit arithmetic; `None` for a division by zero.
    pub fn apply(self, a: i64, b: i64) -> Option<i64> {
        let count = u32::try_from(b).unwrap_or(u32::MAX);
        Some(match self {
            Self::Divide | Self::Remainder if b == 0 => return None,
            Self::Add => a.wrapping_add(b),
            Self::Subtract => a.wrapping_sub(b),
            Self::Multiply => a.wrapping_mul(b),
            Self::Divide => a.wrapping_div(b),
            Self::Remainder => a.wrapping_rem(b),
            Self::ShiftLeft => a.unbounded_shl(count),
            Self::ShiftRight => a.unbounded_shr(count),
            Self::And => a & b,
            Self::Or => a | b,
            Self::Xor => a ^ b,
            Self::Equal => (a == b).into(),
            Self::NotEqual => (a != b).into(),
            Self::Less => (a < b).into(),
            Self::LessOrEqual => (a <= b).into(),
            Self::Greater => (a > b).into(),
            Self::GreaterOrEqual => (a >= b).into(),
            Self::LogicalAnd => (a != 0 && b != 0).into(),
            Self::LogicalOr => (a != 0 || b != 0).into(),
        })
    }

    /// As in C: the higher binds more tightly.
    pub(crate) fn precedence(self) -> u8 {
        match self {
            Self::LogicalOr => 0,
            Self::LogicalAnd => 1,
            Self::Or => 2,
            Self::Xor => 3,
            Self::And => 4,
            Self::Equal | Self::NotEqual => 5,
            Self::Less | Self::LessOrEqual | Self::Greater | Self::GreaterOrEqual => 6,
            Self::ShiftLeft | Self::ShiftRight => 7,
            Self::Add | Self::Subtract => 8,
            Self::Multiply | Self::Divide | Self::Remainder => 9,
        }
    }

    pub(crate) fn spelling(self) -> &'static str {
        match self {
            Self::Add => "+",
            Self::Subtract => "-",
            Self::Multiply => "*",
            Self::Divide => "/",
            Self::Remainder => "%",
            Self::ShiftLeft => "<<",
            Self::ShiftRight => ">>",
            Self::And => "&",
            Self::Or => "|",
            Self::Xor => "^",
            Self::Equal => "==",
            Self::NotEqual => "!=",
            Self::Less => "<",
            Self::LessOrEqual => "<=",
            Self::Greater => ">",
            Self::GreaterOrEqual => ">=",
            Self::LogicalAnd => "&&",
            Self::LogicalOr => "||",
        }
    }
}
