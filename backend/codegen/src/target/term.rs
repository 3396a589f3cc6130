//! The operators that selection works with, and patterns over them.
//!
//! They are RTL's, in a normal form that spares the description and the rules from spelling each
//! thing several ways: "greater" is "less" reversed, negation subtracts from zero, complement is an
//! exclusive or, and a condition is a *predicate* ([`Kind::If`] or [`Kind::Unless`]) of a value.

use connex_isa::{BinaryOp, Direction, Expr, ExprKind, Fill, Mode, Reduction, Register, UnaryOp};

use crate::code::Base;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Kind {
    Number(i32),
    Symbol(Base),
    /// A value that is already in a register.
    Input(u32),
    /// A register that is never allocated, such as the stack pointer.
    Register(Register),
    Undefined,
    Index,
    Unary(UnaryOp),
    Binary(BinaryOp),
    Splat,
    /// Holds where its operand is not zero.
    If,
    /// Holds where its operand is zero.
    Unless,
    /// `(predicate, yes, no)`
    Select,
    Reduce(Reduction),
    /// `(vector, predicate)`
    ReduceWhere(Reduction),
    /// `(vector, count)`
    Shift(Direction, Fill),
    /// `(address)`. The mode tells the memory.
    Load {
        bytes: u8,
        signed: bool,
    },
    /// `(address, value)`, of so many bytes.
    Store(u8),
    /// `(address, vector, predicate)`
    StoreWhere,
    Jump,
    Call,
}

impl Kind {
    pub const ADD: Kind = Kind::Binary(BinaryOp::Add);

    pub fn arity(self) -> usize {
        use Kind::*;
        match self {
            Number(_) | Symbol(_) | Input(_) | Register(_) | Undefined | Index => 0,
            Unary(_) | Splat | If | Unless | Reduce(_) | Load { .. } | Jump | Call => 1,
            Binary(_) | ReduceWhere(_) | Shift(..) | Store(_) => 2,
            Select | StoreWhere => 3,
        }
    }

    pub fn commutes(self) -> bool {
        use BinaryOp::*;
        matches!(
            self,
            Kind::Binary(
                Add | Mul
                    | MulHighS
                    | MulHighU
                    | And
                    | Or
                    | Xor
                    | MinS
                    | MaxS
                    | MinU
                    | MaxU
                    | Eq
                    | Ne
                    | Carry
            )
        )
    }

    pub fn may_fault(self) -> bool {
        use BinaryOp::{DivS, DivU, RemS, RemU};
        matches!(
            self,
            Kind::Load { .. } | Kind::Binary(DivS | DivU | RemS | RemU)
        )
    }

    /// The mode of an operand, given the result's. An address of a line may also be a vector.
    pub fn operand_mode(self, mode: Mode, position: usize) -> Mode {
        match (self, position) {
            (Kind::Reduce(_) | Kind::ReduceWhere(_), _) => Mode::Vector,
            (Kind::Splat | Kind::Load { .. } | Kind::Store(_) | Kind::StoreWhere, 0)
            | (Kind::Shift(..), 1) => Mode::Scalar,
            _ => mode,
        }
    }

    /// The load of a whole register.
    pub fn load(mode: Mode) -> Kind {
        Kind::Load {
            bytes: mode.bits() as u8 / 8,
            signed: false,
        }
    }

    /// The store of a whole register.
    pub fn store(mode: Mode) -> Kind {
        Kind::Store(mode.bits() as u8 / 8)
    }

    /// The result for constant operands, if they decide it.
    pub fn fold(self, mode: Mode, operands: &[i32]) -> Option<i32> {
        let bits = |position: usize| mode.wrap(operands[position] as u32);
        Some(mode.signed(match self {
            Kind::Unary(op) => op.apply(mode, bits(0)),
            Kind::Binary(op) => op.apply(mode, bits(0), bits(1)),
            Kind::Splat | Kind::Reduce(Reduction::Or) => bits(0),
            Kind::If => (bits(0) != 0).into(),
            Kind::Unless => (bits(0) == 0).into(),
            Kind::Select => bits(if bits(0) != 0 { 1 } else { 2 }),
            _ => return None,
        }))
    }

    /// Its name in a description, for messages.
    pub fn name(self) -> String {
        match self {
            Kind::Unary(op) => op.name().into(),
            Kind::Binary(op) => op.name().into(),
            Kind::Reduce(op) => op.name().into(),
            Kind::ReduceWhere(op) => format!("masked {}", op.name()),
            Kind::Shift(direction, fill) => {
                format!("cell shift {} {}", direction.name(), fill.name())
            }
            Kind::Load {
                bytes,
                signed: true,
            } => format!("sign-extending {bytes}-byte load"),
            Kind::Load { bytes, .. } => format!("{bytes}-byte load"),
            Kind::Store(bytes) => format!("{bytes}-byte store"),
            Kind::StoreWhere => "masked store".into(),
            Kind::Number(_) => "constant".into(),
            Kind::Symbol(_) => "address".into(),
            Kind::If | Kind::Unless => "condition".into(),
            other => format!("{other:?}").to_lowercase(),
        }
    }
}

/// What a hole of a pattern matches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hole {
    /// Anything of the mode. In a tile it is computed into a register, unless it is a predicate.
    Value(Mode),
    /// A value that is known to be 0 or 1.
    Boolean,
    /// A multiple of `scale` in a range; also an address in local memory, if `lines`.
    Number {
        min: i64,
        max: i64,
        scale: u32,
        lines: bool,
    },
    /// Any number or address.
    Known,
    /// A place in the same function.
    Label,
}

impl Hole {
    pub const ANY_NUMBER: Hole = Hole::Number {
        min: i64::MIN,
        max: i64::MAX,
        scale: 1,
        lines: false,
    };

    pub fn is_constant(self) -> bool {
        !matches!(self, Hole::Value(_) | Hole::Boolean)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Term {
    Hole(u8),
    /// In the mode of its place, sign-extended.
    Number(i32),
    Node(Kind, Mode, Vec<Term>),
    /// In a pattern: a number that the term computes from one constant hole.
    Computed(u8, Box<Term>),
}

impl Term {
    /// An operator applied to operands, in normal form.
    pub fn node(kind: Kind, mode: Mode, mut operands: Vec<Term>) -> Term {
        use BinaryOp::*;
        let mut kind = kind;
        match kind {
            Kind::Binary(op @ (GtS | GeS | GtU | GeU)) => {
                operands.reverse();
                kind = Kind::Binary(match op {
                    GtS => LtS,
                    GeS => LeS,
                    GtU => LtU,
                    _ => LeU,
                });
            }
            Kind::Unary(UnaryOp::Neg) => {
                operands.insert(0, Term::Number(0));
                kind = Kind::Binary(Sub);
            }
            Kind::Unary(UnaryOp::Not) => {
                operands.push(Term::Number(-1));
                kind = Kind::Binary(Xor);
            }
            _ if kind.commutes() && matches!(operands[0], Term::Number(_)) => operands.reverse(),
            _ => {}
        }
        Term::reduced(kind, mode, &operands).unwrap_or(Term::Node(kind, mode, operands))
    }

    fn reduced(kind: Kind, mode: Mode, operands: &[Term]) -> Option<Term> {
        use BinaryOp::*;
        use Term::{Node, Number};
        Some(match (kind, operands) {
            (Kind::Binary(Add | Shl | ShrS | ShrU), [a, Number(0)]) => a.clone(),
            (Kind::Binary(Sub), [a, Number(k)]) => {
                Term::node(Kind::ADD, mode, vec![a.clone(), Number(k.wrapping_neg())])
            }
            (Kind::Splat, [Number(k)]) => Number(mode.signed(*k as u32)),
            (Kind::If | Kind::Unless, [Node(Kind::Binary(op), _, pair)]) => match (op, &pair[1]) {
                (Ne, Number(0)) => Term::node(kind, mode, vec![pair[0].clone()]),
                (Eq, Number(0)) | (LtU, Number(1)) => {
                    Term::node(kind, mode, vec![pair[0].clone()]).complement()
                }
                _ => return None,
            },
            // Instructions are aligned, so clearing the low bit of a target changes nothing.
            (Kind::Jump | Kind::Call, [Node(Kind::Binary(And), _, pair)])
                if pair[1] == Number(-2) =>
            {
                Node(kind, mode, vec![pair[0].clone()])
            }
            _ => return None,
        })
    }

    /// The predicate that holds where this one does not.
    pub fn complement(self) -> Term {
        match self {
            Term::Node(Kind::If, mode, operands) => Term::Node(Kind::Unless, mode, operands),
            Term::Node(Kind::Unless, mode, operands) => Term::Node(Kind::If, mode, operands),
            _ => unreachable!("only a predicate has a complement"),
        }
    }

    /// The predicate that an RTL condition states.
    pub fn predicate(condition: &Expr) -> Option<Term> {
        Some(Term::node(
            Kind::If,
            condition.mode,
            vec![Term::of(condition)?],
        ))
    }

    /// The term for RTL, with a hole for each operand; `None` if it reads any other state.
    pub fn of(expr: &Expr) -> Option<Term> {
        let kind = match &expr.kind {
            ExprKind::Const(bits) => return Some(Term::Number(expr.mode.signed(*bits))),
            ExprKind::Operand(position) => return Some(Term::Hole(*position)),
            ExprKind::Select(condition, yes, no) => {
                let operands = vec![Term::predicate(condition)?, Term::of(yes)?, Term::of(no)?];
                return Some(Term::node(Kind::Select, expr.mode, operands));
            }
            ExprKind::Unary(op, _) => Kind::Unary(*op),
            ExprKind::Binary(op, ..) => Kind::Binary(*op),
            ExprKind::Splat(_) => Kind::Splat,
            ExprKind::Index => Kind::Index,
            ExprKind::Load { access, signed, .. } => Kind::Load {
                bytes: access.bytes,
                signed: *signed,
            },
            ExprKind::Reduce(op, _) => Kind::Reduce(*op),
            _ => return None,
        };
        let operands = expr.children().map(Term::of).collect::<Option<_>>()?;
        Some(Term::node(kind, expr.mode, operands))
    }

    /// The operator at its root.
    pub fn root(&self) -> Option<(Kind, Mode)> {
        match *self {
            Term::Node(kind, mode, _) => Some((kind, mode)),
            _ => None,
        }
    }

    /// A bit for each hole in it.
    pub fn holes(&self) -> u32 {
        match self {
            Term::Hole(hole) | Term::Computed(hole, _) => 1 << hole,
            Term::Number(_) => 0,
            Term::Node(_, _, operands) => operands.iter().fold(0, |all, term| all | term.holes()),
        }
    }

    pub fn size(&self) -> usize {
        match self {
            Term::Node(_, _, operands) => 1 + operands.iter().map(Term::size).sum::<usize>(),
            _ => 1,
        }
    }

    /// Whether some operator in it passes a test.
    pub fn has(&self, test: fn(Kind) -> bool) -> bool {
        matches!(self, Term::Node(kind, _, operands)
            if test(*kind) || operands.iter().any(|term| term.has(test)))
    }

    /// The term with zero in a hole.
    pub fn with_zero(&self, hole: u8) -> Term {
        match self {
            Term::Hole(other) if *other == hole => Term::Number(0),
            Term::Node(kind, mode, operands) => Term::node(
                *kind,
                *mode,
                operands.iter().map(|term| term.with_zero(hole)).collect(),
            ),
            other => other.clone(),
        }
    }

    /// The term as a pattern: arithmetic on one constant hole matches a number.
    pub fn into_pattern(self, holes: &[Hole]) -> Term {
        let used = self.holes();
        let hole = used.trailing_zeros() as u8;
        match self {
            Term::Node(Kind::Unary(_) | Kind::Binary(_), Mode::Scalar, _)
                if used.is_power_of_two()
                    && holes[usize::from(hole)].is_constant()
                    && self.evaluate(&|_| Some(0)).is_some() =>
            {
                Term::Computed(hole, Box::new(self))
            }
            Term::Node(kind, mode, operands) => Term::Node(
                kind,
                mode,
                operands
                    .into_iter()
                    .map(|term| term.into_pattern(holes))
                    .collect(),
            ),
            other => other,
        }
    }

    /// Its value in one cell, if `holes` gives all that it needs.
    pub fn evaluate(&self, holes: &impl Fn(u8) -> Option<i32>) -> Option<i32> {
        match self {
            Term::Hole(hole) => holes(*hole),
            Term::Number(number) => Some(*number),
            Term::Computed(_, term) => term.evaluate(holes),
            Term::Node(kind, mode, operands) => {
                let mut values = [0; 3];
                for (value, operand) in values.iter_mut().zip(operands) {
                    *value = operand.evaluate(holes)?;
                }
                kind.fold(*mode, &values)
            }
        }
    }

    /// A value of the only hole for which the term is `wanted` and that `fits`.
    pub fn solve(&self, wanted: i32, fits: impl Fn(i32) -> bool) -> Option<i32> {
        let guess = self.invert(wanted)?;
        // The field may hold the same low bits as a signed or an unsigned number.
        let widths = [32, 20, 16, 12, 8].into_iter();
        let mut spellings = widths.flat_map(|bits| {
            let raised = guess << (32 - bits);
            [raised >> (32 - bits), (raised as u32 >> (32 - bits)) as i32]
        });
        spellings.find(|&value| fits(value) && self.evaluate(&|_| Some(value)) == Some(wanted))
    }

    fn invert(&self, wanted: i32) -> Option<i32> {
        let Term::Node(kind, _, operands) = self else {
            return Some(wanted);
        };
        let (inner, wanted) = match (kind, &operands[..]) {
            (Kind::Unary(_), [inner]) => (inner, wanted),
            (Kind::Binary(BinaryOp::Sub), [Term::Number(k), inner]) => {
                (inner, k.wrapping_sub(wanted))
            }
            (Kind::Binary(op), [inner, Term::Number(k)]) => (
                inner,
                match op {
                    BinaryOp::Add => wanted.wrapping_sub(*k),
                    BinaryOp::Xor => wanted ^ k,
                    BinaryOp::Mul => wanted.checked_div(*k)?,
                    BinaryOp::Shl => wanted.wrapping_shr(*k as u32),
                    BinaryOp::ShrS | BinaryOp::ShrU => wanted.wrapping_shl(*k as u32),
                    _ => wanted,
                },
            ),
            _ => return None,
        };
        inner.invert(wanted)
    }
}
