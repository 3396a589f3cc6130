//! C's binary operators: how tightly each binds, and the IR operation that computes it.

use crate::token::Kind;
use connex_ir::{Binary, Condition, FloatBinary, FloatCondition, Op};

/// Higher binds tighter. `None` for anything but a binary operator above `?:`.
pub fn precedence(kind: Kind) -> Option<u8> {
    Some(match kind {
        Kind::PipePipe => 1,
        Kind::AmpAmp => 2,
        Kind::Pipe => 3,
        Kind::Caret => 4,
        Kind::Amp => 5,
        Kind::EqualEqual | Kind::BangEqual => 6,
        Kind::Less | Kind::Greater | Kind::LessEqual | Kind::GreaterEqual => 7,
        Kind::ShiftLeft | Kind::ShiftRight => 8,
        Kind::Plus | Kind::Minus => 9,
        Kind::Star | Kind::Slash | Kind::Percent => 10,
        _ => return None,
    })
}

pub fn is_comparison(kind: Kind) -> bool {
    matches!(precedence(kind), Some(6 | 7))
}

/// The operator that a compound assignment applies.
pub fn of_compound(kind: Kind) -> Option<Kind> {
    Some(match kind {
        Kind::PlusEqual => Kind::Plus,
        Kind::MinusEqual => Kind::Minus,
        Kind::StarEqual => Kind::Star,
        Kind::SlashEqual => Kind::Slash,
        Kind::PercentEqual => Kind::Percent,
        Kind::AmpEqual => Kind::Amp,
        Kind::PipeEqual => Kind::Pipe,
        Kind::CaretEqual => Kind::Caret,
        Kind::ShiftLeftEqual => Kind::ShiftLeft,
        Kind::ShiftRightEqual => Kind::ShiftRight,
        _ => return None,
    })
}

/// An operation on two operands. A comparison that is `exchanged` takes the right one first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Integer(Binary),
    Float(FloatBinary),
    Compare {
        condition: Condition,
        exchanged: bool,
    },
    FloatCompare {
        condition: FloatCondition,
        exchanged: bool,
    },
}

impl Operator {
    /// `kind` is an arithmetic, bitwise or comparison operator.
    pub fn on_integers(kind: Kind, signed: bool) -> Operator {
        let exchanged = matches!(kind, Kind::Greater | Kind::GreaterEqual);
        let compare = |a, b| Operator::Compare {
            condition: if signed { a } else { b },
            exchanged,
        };
        let either = |a, b| Operator::Integer(if signed { a } else { b });
        match kind {
            Kind::Plus => Operator::Integer(Binary::Add),
            Kind::Minus => Operator::Integer(Binary::Sub),
            Kind::Star => Operator::Integer(Binary::Mul),
            Kind::Amp => Operator::Integer(Binary::And),
            Kind::Pipe => Operator::Integer(Binary::Or),
            Kind::Caret => Operator::Integer(Binary::Xor),
            Kind::ShiftLeft => Operator::Integer(Binary::Shl),
            Kind::ShiftRight => either(Binary::Shr, Binary::ShrUnsigned),
            Kind::Slash => either(Binary::Div, Binary::DivUnsigned),
            Kind::Percent => either(Binary::Rem, Binary::RemUnsigned),
            Kind::EqualEqual => compare(Condition::Eq, Condition::Eq),
            Kind::BangEqual => compare(Condition::Ne, Condition::Ne),
            Kind::Less | Kind::Greater => compare(Condition::Lt, Condition::LtUnsigned),
            Kind::LessEqual | Kind::GreaterEqual => compare(Condition::Le, Condition::LeUnsigned),
            _ => unreachable!("{kind:?} is not a binary operator"),
        }
    }

    /// `None` if the operator takes only integers.
    pub fn on_floats(kind: Kind) -> Option<Operator> {
        let exchanged = matches!(kind, Kind::Greater | Kind::GreaterEqual);
        let compare = |condition| Operator::FloatCompare {
            condition,
            exchanged,
        };
        Some(match kind {
            Kind::Plus => Operator::Float(FloatBinary::Add),
            Kind::Minus => Operator::Float(FloatBinary::Sub),
            Kind::Star => Operator::Float(FloatBinary::Mul),
            Kind::Slash => Operator::Float(FloatBinary::Div),
            Kind::EqualEqual => compare(FloatCondition::Eq),
            Kind::BangEqual => compare(FloatCondition::Ne),
            Kind::Less | Kind::Greater => compare(FloatCondition::Lt),
            Kind::LessEqual | Kind::GreaterEqual => compare(FloatCondition::Le),
            _ => return None,
        })
    }

    pub fn op(self) -> Op {
        match self {
            Operator::Integer(binary) => Op::Binary(binary),
            Operator::Float(binary) => Op::FloatBinary(binary),
            Operator::Compare { condition, .. } => Op::Compare(condition),
            Operator::FloatCompare { condition, .. } => Op::FloatCompare(condition),
        }
    }

    pub fn compares(self) -> bool {
        matches!(
            self,
            Operator::Compare { .. } | Operator::FloatCompare { .. }
        )
    }

    /// The source's operands in the order that [`Operator::op`] takes them.
    pub fn order<T>(self, [left, right]: [T; 2]) -> [T; 2] {
        match self {
            Operator::Compare {
                exchanged: true, ..
            }
            | Operator::FloatCompare {
                exchanged: true, ..
            } => [right, left],
            _ => [left, right],
        }
    }
}
