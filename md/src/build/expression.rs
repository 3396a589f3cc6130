//! Types and folds the expressions of RTL.
//!
//! Modes flow upwards. Numbers and parameters are scalars, and an operator with a vector operand
//! distributes its scalar ones to every cell. Nothing turns a vector into a scalar but a reduction.

use std::ops::RangeInclusive;

use connex_isa::{Access, BinaryOp, Counter, Expr, ExprKind, Half, Mode, Reduction, UnaryOp};
use rustc_hash::FxHashMap;

use super::Builder;
use crate::definitions::mode;
use crate::source::{Checked, Span};
use crate::tree::{Form, Kind, Node};

/// An operand or variable; its place in the scope is its [`ExprKind::Operand`] position.
#[derive(Clone, Copy)]
pub struct Local<'a> {
    pub name: &'a str,
    pub mode: Mode,
    pub in_register: bool,
}

impl Local<'_> {
    pub fn constant(name: &str) -> Local<'_> {
        Local {
            name,
            mode: Mode::Scalar,
            in_register: false,
        }
    }
}

const SELECT: &str = "if_then_else";
const SPLAT: &str = "splat";

/// The names that every machine has.
pub fn primitives<'a>() -> FxHashMap<&'a str, Expr> {
    let counters = Counter::ALL
        .iter()
        .map(|&c| (c.name(), Mode::Scalar, ExprKind::Counter(c)));
    let others = [
        ("pc", Mode::Scalar, ExprKind::Pc),
        ("index", Mode::Scalar, ExprKind::Index),
        ("active", Mode::Vector, ExprKind::Active),
        ("first_active", Mode::Vector, ExprKind::FirstActive),
        ("shift_register", Mode::Vector, ExprKind::ShiftRegister),
    ];
    let all = counters.chain(others);
    all.map(|(name, mode, kind)| (name, Expr { mode, kind }))
        .collect()
}

/// `value` in `mode`, distributed if it must be.
pub fn coerce(value: Expr, mode: Mode, span: Span) -> Checked<Expr> {
    match (value.mode, mode) {
        (Mode::Vector, Mode::Scalar) => Err(span.error("this is a vector, but a scalar is needed")),
        (Mode::Scalar, Mode::Vector) => {
            let kind = ExprKind::Splat(Box::new(value));
            Ok(fold(Expr { mode, kind }))
        }
        _ => Ok(value),
    }
}

fn fold(expression: Expr) -> Expr {
    let constant = expression
        .children()
        .all(|child| child.as_constant().is_some());
    match constant.then(|| expression.evaluate(&|_| None)).flatten() {
        Some(value) => Expr::constant(expression.mode, value),
        None => expression,
    }
}

/// A list as a form whose head may carry a mode, as in `(plus:VHI a b)`.
pub fn operation(node: &Node) -> Checked<(Form<'_>, Option<Mode>)> {
    let Some((head, arguments)) = node.list()?.split_first() else {
        return node.expected("an operator");
    };
    let (name, stated) = head.split_type();
    let form = Form {
        head: name.symbol()?,
        span: name.span,
        arguments,
    };
    Ok((form, stated.map(mode).transpose()?))
}

impl<'a> Builder<'a> {
    /// Gives a name its meaning in RTL.
    pub(super) fn declare(&mut self, name: &'a Node, meaning: Expr) -> Checked<()> {
        match self.names.insert(name.text()?, meaning) {
            None => Ok(()),
            Some(_) => Err(name
                .span
                .error(format!("the name `{name}` is already taken"))),
        }
    }

    pub(super) fn need_array(&self, span: Span) -> Checked<()> {
        let missing = || span.error("this needs an array, and the machine has none");
        self.machine.array.map(drop).ok_or_else(missing)
    }

    /// `mode`, if the machine has values of it.
    pub(super) fn available(&self, mode: Mode, span: Span) -> Checked<Mode> {
        if mode == Mode::Vector {
            self.need_array(span)?;
        }
        Ok(mode)
    }

    /// An expression of numbers and parameters.
    pub(super) fn constant(&self, node: &Node) -> Checked<u32> {
        let value = self.in_mode(node, Mode::Scalar, &[])?.as_constant();
        value.map_or_else(|| node.expected("a constant"), Ok)
    }

    pub(super) fn bounded(&self, node: &Node, range: RangeInclusive<u32>) -> Checked<u32> {
        let (value, min, max) = (self.constant(node)?, range.start(), range.end());
        if !range.contains(&value) {
            return node.expected(&format!("a value from {min} to {max}, not {value}"));
        }
        Ok(value)
    }

    /// A scalar that depends only on the constants in `scope`.
    pub(super) fn computed(&self, node: &Node, scope: &[Local]) -> Checked<Expr> {
        let value = self.in_mode(node, Mode::Scalar, scope)?;
        let unknowable = |e: &Expr| match e.kind {
            ExprKind::Operand(position) => scope[usize::from(position)].in_register,
            ExprKind::Const(_)
            | ExprKind::Unary(..)
            | ExprKind::Binary(..)
            | ExprKind::Select(..) => false,
            _ => true,
        };
        if value.any(&unknowable) {
            return node.expected("a value that is known before the program runs");
        }
        Ok(value)
    }

    pub(super) fn in_mode(&self, node: &Node, mode: Mode, scope: &[Local]) -> Checked<Expr> {
        coerce(self.expression(node, scope)?, mode, node.span)
    }

    pub(super) fn expression(&self, node: &Node, scope: &[Local]) -> Checked<Expr> {
        match &node.kind {
            Kind::Number(value) => Ok(Expr::constant(Mode::Scalar, *value as u32)),
            Kind::Symbol(name) => self.named(name, node.span, scope),
            Kind::Typed(pair) => {
                let value = self.expression(&pair[0], scope)?;
                match mode(&pair[1]) {
                    Ok(mode) if value.kind == ExprKind::Index => Ok(Expr { mode, ..value }),
                    Ok(mode) => coerce(value, mode, node.span),
                    Err(_) if matches!(value.kind, ExprKind::Operand(_)) => Ok(value),
                    Err(error) => Err(error),
                }
            }
            Kind::List(_) => {
                let (form, stated) = operation(node)?;
                let value = fold(self.operator(form, stated, scope)?);
                match stated {
                    Some(mode) => coerce(value, mode, form.span),
                    None => Ok(value),
                }
            }
            Kind::Range(..) | Kind::Text(_) => node.expected("an expression"),
        }
    }

    fn named(&self, name: &str, span: Span, scope: &[Local]) -> Checked<Expr> {
        if let Some(position) = scope.iter().position(|local| local.name == name) {
            return Ok(Expr {
                mode: scope[position].mode,
                kind: ExprKind::Operand(position as u8),
            });
        }
        let known = self
            .names
            .keys()
            .copied()
            .chain(scope.iter().map(|l| l.name));
        self.names
            .get(name)
            .cloned()
            .ok_or_else(|| span.unknown("name", name, known))
    }

    /// The `N` operands of an operator, all in one mode.
    fn alike<const N: usize>(
        &self,
        form: Form,
        stated: Option<Mode>,
        scope: &[Local],
    ) -> Checked<(Mode, [Box<Expr>; N])> {
        let nodes = form.exactly::<N>()?;
        let values = nodes.each_ref().map(|node| self.expression(node, scope));
        let widest = values.iter().flatten().map(|value| value.mode).max();
        let mode = stated.or(widest).unwrap_or(Mode::Scalar);
        let mut operands = Vec::with_capacity(N);
        for (value, node) in values.into_iter().zip(nodes) {
            operands.push(Box::new(coerce(value?, mode, node.span)?));
        }
        Ok((
            mode,
            operands.try_into().expect("there is one for each node"),
        ))
    }

    fn operator(&self, form: Form, stated: Option<Mode>, scope: &[Local]) -> Checked<Expr> {
        let only = |mode| self.in_mode(form.only()?, mode, scope).map(Box::new);
        let (mode, kind) = if let Some(op) = BinaryOp::named(form.head) {
            let (mode, [a, b]) = self.alike(form, stated, scope)?;
            (mode, ExprKind::Binary(op, a, b))
        } else if let Some(op) = UnaryOp::named(form.head) {
            let (mode, [a]) = self.alike(form, stated, scope)?;
            (mode, ExprKind::Unary(op, a))
        } else if form.head == SELECT {
            let (mode, [condition, yes, no]) = self.alike(form, stated, scope)?;
            (mode, ExprKind::Select(condition, yes, no))
        } else if form.head == SPLAT {
            (Mode::Vector, ExprKind::Splat(only(Mode::Scalar)?))
        } else if let Some(reduction) = Reduction::named(form.head) {
            (
                Mode::Scalar,
                ExprKind::Reduce(reduction, only(Mode::Vector)?),
            )
        } else if let Some(half) = Half::named(form.head) {
            (Mode::Scalar, ExprKind::Mailbox(half, only(Mode::Scalar)?))
        } else if let Some((access, signed)) = Access::named(form.head) {
            let address = Box::new(self.address(form, access, scope)?);
            (
                access.mode(),
                ExprKind::Load {
                    access,
                    signed,
                    address,
                },
            )
        } else {
            return Err(form.span.unknown("operator", form.head, operator_names()));
        };
        Ok(Expr { mode, kind })
    }

    /// The address in `(mem32 ADDRESS)` and its kin.
    pub(super) fn address(&self, form: Form, access: Access, scope: &[Local]) -> Checked<Expr> {
        match access.mode() {
            Mode::Scalar => self.in_mode(form.only()?, Mode::Scalar, scope),
            Mode::Vector => self.expression(form.only()?, scope),
        }
    }
}

fn operator_names() -> impl Iterator<Item = &'static str> {
    let binary = BinaryOp::ALL.iter().map(|op| op.name());
    binary
        .chain(UnaryOp::ALL.iter().map(|op| op.name()))
        .chain(Reduction::ALL.iter().map(|op| op.name()))
        .chain(Half::ALL.iter().map(|half| half.name()))
        .chain(Access::NAMES.iter().map(|entry| entry.0))
        .chain([SELECT, SPLAT])
}
