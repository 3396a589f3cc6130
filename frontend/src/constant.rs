//! Values known at compile time: folding, address constants, and what constant objects hold.
//!
//! All arithmetic is done by [`connex_ir::evaluate`].

use crate::ast::{Builtin, Definition, Expr, ExprKind, Flag, Image, Object, Storage, Unit};
use crate::conversion::{self, Step};
use crate::limits;
use crate::operator::Operator;
use crate::types::{CONST, Type, VOLATILE};
use connex_ir::{Binary, Condition, Conversion, Op, evaluate};

/// A number, or an offset from an object's address.
#[derive(Clone, Copy)]
pub struct Known {
    pub base: Option<Object>,
    pub bits: u64,
}

impl From<u64> for Known {
    fn from(bits: u64) -> Known {
        Known { base: None, bits }
    }
}

/// The value of a new node, given a way to ask for those of its operands.
#[inline]
pub fn fold(
    unit: &Unit,
    kind: ExprKind,
    ty: Type,
    mut operand: impl FnMut(Expr) -> Option<u64>,
) -> Option<u64> {
    let types = &unit.types;
    let held = |expr| types.representation(unit.ty(expr));
    let apply = |op, first, bits: &[u64]| {
        evaluate::operation(op, types.representation(ty), held(first), bits)
    };
    let mut truth = |expr| {
        Some(
            take_step(
                conversion::is_not_zero(held(expr)),
                held(expr),
                operand(expr)?,
            )? != 0,
        )
    };
    match kind {
        ExprKind::Constant(bits) => Some(bits),
        ExprKind::Not(a) => Some((!truth(a)?).into()),
        // Both sides run whatever a vector says, so neither may be folded away.
        ExprKind::Logical(both, a, b) if types.is_vector(unit.ty(a)) => {
            let (a, b) = (truth(a)?, truth(b)?);
            Some(if a == both { b } else { a }.into())
        }
        ExprKind::Logical(both, a, b) => {
            Some(if truth(a)? == both { truth(b)? } else { !both }.into())
        }
        ExprKind::Conditional(condition, a, b) => {
            let chosen = if truth(condition)? { a } else { b };
            operand(chosen)
        }
        ExprKind::Convert(a) => {
            let mut value = (operand(a).filter(|_| !types.is_void(ty))?, held(a));
            for step in conversion::steps(types, unit.ty(a), ty) {
                value = (take_step(step, value.1, value.0)?, step.result);
            }
            Some(value.0)
        }
        ExprKind::Reinterpret(a) => apply(Op::Convert(Conversion::Reinterpret), a, &[operand(a)?]),
        ExprKind::Unary(op, a) => apply(Op::Unary(op), a, &[operand(a)?]),
        ExprKind::FloatNeg(a) => apply(Op::FloatNeg, a, &[operand(a)?]),
        ExprKind::Binary(operator, a, b) => apply(
            operator.op(),
            a,
            &operator.order([operand(a)?, operand(b)?]),
        ),
        ExprKind::Builtin(Builtin::Expect(_), list) => operand(unit.list(list)[0]),
        _ => None,
    }
}

fn take_step(step: Step, from: connex_ir::Type, bits: u64) -> Option<u64> {
    match step.constant {
        Some(constant) => evaluate::operation(step.op, step.result, from, &[bits, constant]),
        None => evaluate::operation(step.op, step.result, from, &[bits]),
    }
}

/// The value of an expression in a static initializer, where `const` objects may be read too.
pub fn value(unit: &Unit, expr: Expr) -> Option<Known> {
    Evaluator { unit, depth: 0 }.value(expr)
}

/// The address of a place, if it is a constant.
pub fn address(unit: &Unit, place: Expr) -> Option<Known> {
    Evaluator { unit, depth: 0 }.address(place)
}

/// The text, up to its terminator, of a constant string of `char` that a pointer points into.
pub fn string(unit: &Unit, pointer: Expr) -> Option<&[u8]> {
    let Known { base, bits } = value(unit, pointer)?;
    let ty = unit.objects[base?].ty;
    let image =
        constant_image(unit, base?).filter(|_| unit.types.size(unit.types.innermost(ty)) == 1)?;
    let text = image.bytes.get(bits as usize..)?;
    let end = memchr::memchr(0, text)
        .or((image.bytes.len() < image.size as usize).then_some(text.len()))?;
    Some(&text[..end])
}

/// The contents of an object that keeps them for the whole run.
pub fn constant_image(unit: &Unit, object: Object) -> Option<&Image> {
    let data = &unit.objects[object];
    // A compound literal can change only through a pointer.
    let is_fixed = data.storage == Storage::String
        || data.name.is_none() && !data.usage.address_taken
        || unit.types.qualifiers(data.ty) & (CONST | VOLATILE) == CONST;
    match &data.definition {
        Definition::Image(image) if is_fixed && !data.attributes.has(Flag::Weak) => Some(image),
        _ => None,
    }
}

#[derive(Clone, Copy)]
struct Evaluator<'u> {
    unit: &'u Unit,
    depth: u32,
}

impl Evaluator<'_> {
    fn deeper(self) -> Option<Self> {
        (self.depth < limits::EXPRESSION_DEPTH).then_some(Evaluator {
            depth: self.depth + 1,
            ..self
        })
    }

    fn value(self, expr: Expr) -> Option<Known> {
        let (unit, this) = (self.unit, self.deeper()?);
        let (kind, ty) = (unit.kind(expr), unit.ty(expr));
        match kind {
            ExprKind::Address(place) => this.address(place),
            ExprKind::Load(place) => this.load(place),
            ExprKind::Conditional(condition, a, b) => {
                this.value(if this.truth(condition)? { a } else { b })
            }
            ExprKind::Not(a) => Some(u64::from(!this.truth(a)?).into()),
            ExprKind::Logical(both, a, b) => {
                let truth = if this.truth(a)? == both {
                    this.truth(b)?
                } else {
                    !both
                };
                Some(u64::from(truth).into())
            }
            ExprKind::Convert(a) if unit.types.plain(ty) == Type::BOOL => {
                Some(u64::from(this.truth(a)?).into())
            }
            ExprKind::Convert(a) => match this.value(a)? {
                Known { base: None, bits } => fold(unit, kind, ty, |_| Some(bits)).map(Known::from),
                address => Some(address).filter(|_| {
                    unit.types.representation(ty) == connex_ir::Type::I32
                        && unit.types.size(ty) == 4
                }),
            },
            ExprKind::Binary(operator, a, b) => {
                this.binary(expr, operator, a, [this.value(a)?, this.value(b)?])
            }
            _ => fold(unit, kind, ty, |operand| {
                this.value(operand)
                    .filter(|known| known.base.is_none())
                    .map(|known| known.bits)
            })
            .map(Known::from),
        }
    }

    fn truth(self, expr: Expr) -> Option<bool> {
        self.truth_of(expr, self.value(expr)?)
    }

    fn truth_of(self, expr: Expr, value: Known) -> Option<bool> {
        match value {
            Known {
                base: Some(base), ..
            } => (!self.unit.objects[base].attributes.has(Flag::Weak)).then_some(true),
            Known { bits, .. } => {
                Some(fold(self.unit, ExprKind::Not(expr), Type::INT, |_| Some(bits))? == 0)
            }
        }
    }

    fn binary(
        self,
        expr: Expr,
        operator: Operator,
        left: Expr,
        [a, b]: [Known; 2],
    ) -> Option<Known> {
        let base = match (operator, a.base, b.base) {
            (_, None, None) => None,
            (Operator::Integer(Binary::Add), base, None)
            | (Operator::Integer(Binary::Add), None, base) => base,
            (Operator::Integer(Binary::Sub), base, None) => base,
            (Operator::Integer(Binary::Sub) | Operator::Compare { .. }, _, _)
                if a.base == b.base =>
            {
                None
            }
            (
                Operator::Compare {
                    condition: condition @ (Condition::Eq | Condition::Ne),
                    ..
                },
                _,
                None,
            ) if b.bits == 0 => {
                return Some(
                    u64::from(self.truth_of(left, a)? == (condition == Condition::Ne)).into(),
                );
            }
            _ => return None,
        };
        let operand = |operand| Some(if operand == left { a.bits } else { b.bits });
        Some(Known {
            base,
            bits: fold(self.unit, self.unit.kind(expr), self.unit.ty(expr), operand)?,
        })
    }

    fn address(self, place: Expr) -> Option<Known> {
        let (unit, this) = (self.unit, self.deeper()?);
        match unit.kind(place) {
            ExprKind::Object(object) => matches!(
                unit.objects[object].storage,
                Storage::Static | Storage::String
            )
            .then_some(Known {
                base: Some(object),
                bits: 0,
            }),
            ExprKind::Deref(pointer) => this.value(pointer),
            ExprKind::Member(record, field) => {
                let Known { base, bits } = this.address(record)?;
                Some(Known {
                    base,
                    bits: (bits as u32)
                        .wrapping_add(unit.types.fields[field].offset)
                        .into(),
                })
            }
            _ => None,
        }
    }

    /// Reads a scalar out of a constant object.
    fn load(self, place: Expr) -> Option<Known> {
        let (unit, ty) = (self.unit, self.unit.ty(place));
        match unit.kind(place) {
            _ if !unit.types.is_scalar(ty) || ty.has(VOLATILE) => return None,
            ExprKind::Member(_, field) if unit.types.fields[field].bits.is_some() => return None,
            ExprKind::Literal(object)
                if let Definition::Items(items) = &unit.objects[object].definition =>
            {
                return self.value(items.last()?.value?);
            }
            ExprKind::Object(object)
                if ty.qualifiers() == CONST
                    && let Definition::Items(items) = &unit.objects[object].definition =>
            {
                return unit.constant(items.last()?.value?).map(Known::from);
            }
            _ => {}
        }
        let Known { base, bits } = self.address(place)?;
        let image = constant_image(unit, base?)?;
        let offset = bits as u32;
        let size = unit.types.size(ty);
        let end = offset.checked_add(size).filter(|&end| end <= image.size)?;
        if let Some((&at, &(object, addend))) =
            image.addresses.range(offset.saturating_sub(3)..end).next()
        {
            return (at == offset && size == 4).then_some(Known {
                base: Some(object),
                bits: (addend as u32).into(),
            });
        }
        let byte = |at: u32| u64::from(image.bytes.get(at as usize).copied().unwrap_or(0));
        let bits = (offset..end).rev().fold(0, |bits, at| bits << 8 | byte(at));
        let unused = 64 - 8 * size;
        let bits = if unit.types.is_signed(ty) {
            ((bits << unused) as i64 >> unused) as u64
        } else {
            bits
        };
        Some(unit.types.representation(ty).wrap(bits).into())
    }
}
