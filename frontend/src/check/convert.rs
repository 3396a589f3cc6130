//! Conversions: of a place to its value, by assignment, and by cast.

use super::Checker;
use crate::ast::{Expr, ExprKind, Flag, Object, Span};
use crate::constant;
use crate::diagnostic::Warning;
use crate::types::{Bits, CONST, Shape, Type, VOLATILE};

/// Why a value is converted as if by assignment.
#[derive(Clone, Copy)]
pub enum Purpose {
    Assignment,
    Initialization,
    Argument,
    Return,
}

impl Purpose {
    fn describe(self, from: String, to: String) -> String {
        match self {
            Purpose::Assignment => format!("assigning {from} to {to}"),
            Purpose::Initialization => format!("initializing {to} with {from}"),
            Purpose::Argument => format!("passing {from} to a parameter of type {to}"),
            Purpose::Return => format!("returning {from} from a function whose result is {to}"),
        }
    }
}

impl Checker<'_> {
    /// Reads a place, and turns an array or a function into a pointer.
    #[inline]
    pub fn value(&mut self, expr: Expr) -> Expr {
        match self.unit.kind(expr) {
            ExprKind::Object(_)
            | ExprKind::Literal(_)
            | ExprKind::Deref(_)
            | ExprKind::Member(..) => self.value_of_place(expr),
            _ => expr,
        }
    }

    fn value_of_place(&mut self, expr: Expr) -> Expr {
        let data = self.unit.exprs[expr];
        match self.unit.types.shape(data.ty) {
            Shape::Array(element, _) => self.address_as(expr, element, data.span),
            Shape::Function(_) => self.address_as(expr, data.ty, data.span),
            Shape::Record(record) if !self.unit.types.records[record].complete => self.invalid(
                data.span,
                format!("use of incomplete type {}", self.quoted(data.ty)),
            ),
            _ => {
                let root = self.root_object(expr);
                root.inspect(|&object| self.note_read(object, data.span.focus));
                let is_named_constant = root.is_some_and(|object| {
                    self.unit.objects[object].attributes.has(Flag::Constexpr)
                });
                let load = self.node(ExprKind::Load(expr), data.ty.unqualified(), data.span);
                match is_named_constant.then(|| constant::value(&self.unit, load)) {
                    Some(Some(constant::Known { base: None, bits })) => {
                        self.constant(bits, self.ty(load), data.span)
                    }
                    _ => load,
                }
            }
        }
    }

    /// The address of `place`, as a pointer to `target`.
    pub(super) fn address_as(&mut self, place: Expr, target: Type, span: Span) -> Expr {
        let ty = self.unit.types.pointer_to(target);
        if let Some(object) = self.root_object(place) {
            let usage = &mut self.unit.objects[object].usage;
            (usage.address_taken, usage.read, usage.written) = (true, true, true);
        } else if let Some(offset) = self.numeric_address(place) {
            return self.constant(offset, ty, span);
        }
        let address = self.node(ExprKind::Address(place), ty, span);
        self.note_address(address, place, target);
        address
    }

    /// The address of a place such as `((T *)0)->member`.
    fn numeric_address(&self, place: Expr) -> Option<u64> {
        let mut root = place;
        while let ExprKind::Member(record, _) = self.unit.kind(root) {
            root = record;
        }
        let ExprKind::Deref(pointer) = self.unit.kind(root) else {
            return None;
        };
        self.unit.constant(pointer)?;
        Some(constant::address(&self.unit, place)?.bits)
    }

    /// Converts a value with no check.
    pub fn convert(&mut self, value: Expr, to: Type) -> Expr {
        let (to, from) = (to.unqualified(), self.ty(value));
        match self.unit.types.shape(to) {
            _ if from == to => value,
            Shape::Record(_) => value,
            _ if self.unit.types.is_error(from) || self.unit.types.is_error(to) => {
                self.erroneous(self.span(value))
            }
            _ => self.node(ExprKind::Convert(value), to, self.span(value)),
        }
    }

    /// The bit-field that an expression names or takes its value from.
    pub fn bit_field(&self, mut expr: Expr) -> Option<Bits> {
        loop {
            expr = match self.unit.kind(expr) {
                ExprKind::Member(_, field) => return self.unit.types.fields[field].bits,
                ExprKind::Load(place)
                | ExprKind::Assign(place, _)
                | ExprKind::Update { place, .. } => place,
                ExprKind::Comma(_, last) => last,
                _ => return None,
            }
        }
    }

    /// The type that the integer promotions give an expression.
    pub(super) fn promoted_type(&self, expr: Expr) -> Type {
        let (types, ty) = (&self.unit.types, self.ty(expr));
        match self.bit_field(expr) {
            Some(Bits { width: ..32, .. }) => Type::INT,
            Some(Bits { width: 32, .. }) => Type::integer(4, types.is_signed(ty)),
            _ => types.promoted(ty),
        }
    }

    /// An expression's value after the integer promotions.
    pub fn promote(&mut self, expr: Expr) -> Expr {
        let value = self.value(expr);
        self.convert(value, self.promoted_type(value))
    }

    pub(super) fn is_null(&self, value: Expr) -> bool {
        let (types, ty) = (&self.unit.types, self.ty(value));
        self.unit.constant(value) == Some(0)
            && (types.is_integer(ty) || types.pointee(ty) == Some(Type::VOID))
    }

    /// Converts an expression to the type of what receives it.
    pub fn assigned(&mut self, expr: Expr, to: Type, purpose: Purpose) -> Expr {
        let value = self.value(expr);
        let (types, from, span) = (&self.unit.types, self.ty(value), self.span(value));
        let describe =
            |this: &Self| purpose.describe(this.quoted(from), this.quoted(to.unqualified()));
        match (types.shape(from), types.shape(to)) {
            _ if from == to.unqualified() && !types.is_void(to) => {}
            (Shape::Error, _) | (_, Shape::Error) => return self.erroneous(span),
            (Shape::Integer { .. }, Shape::Integer { .. }) => self.lint_narrowing(value, to),
            (
                Shape::Integer { .. } | Shape::Float { .. },
                Shape::Integer { .. } | Shape::Float { .. },
            ) => {}
            (Shape::Integer { .. } | Shape::Vector { .. }, Shape::Vector { .. }) => {}
            (Shape::Record(a), Shape::Record(b)) if a == b => {}
            (Shape::Pointer(_), _) if types.plain(to) == Type::BOOL => {}
            (_, Shape::Pointer(_)) if self.is_null(value) => {}
            (Shape::Pointer(source), Shape::Pointer(target)) => {
                if !self.same_memory(from, to, span) {
                    return self.erroneous(span);
                }
                if self.unit.types.align(target) == 1 {
                    self.use_address_safely(value);
                }
                if let Some((warning, flaw)) = self.pointer_flaw(source, target) {
                    self.warn(warning, span, format!("{} {flaw}", describe(self)));
                }
            }
            (Shape::Integer { .. }, Shape::Pointer(_)) => {
                self.warn(
                    Warning::IntConversion,
                    span,
                    format!("{} makes a pointer from an integer", describe(self)),
                );
            }
            (Shape::Pointer(_), Shape::Integer { .. }) => {
                self.warn(
                    Warning::IntConversion,
                    span,
                    format!("{} makes an integer from a pointer", describe(self)),
                );
            }
            (Shape::Vector { .. }, Shape::Integer { .. }) => {
                return self.invalid(
                    span,
                    format!(
                        "{}; use a reduction or 'cellAt' to get a scalar",
                        describe(self)
                    ),
                );
            }
            _ => return self.invalid(span, format!("incompatible types: {}", describe(self))),
        }
        self.convert(value, to)
    }

    /// What is wrong with taking a pointer to `source` for one to `target`.
    pub(super) fn pointer_flaw(
        &self,
        source: Type,
        target: Type,
    ) -> Option<(Warning, &'static str)> {
        let types = &self.unit.types;
        let agree = types.is_void(source)
            || types.is_void(target)
            || types.is_vector(source) && types.is_vector(target)
            || types.compatible_unqualified(source, target);
        if !agree {
            let [a, b] = [source, target].map(|ty| match types.plain(ty) {
                Type::CHAR => Type::UNSIGNED_CHAR,
                plain if types.is_signed(plain) => plain.unsigned(),
                plain => plain,
            });
            return Some(match a == b {
                true => (
                    Warning::PointerSign,
                    "changes the signedness of what it points to",
                ),
                false => (
                    Warning::IncompatiblePointers,
                    "mixes incompatible pointer types",
                ),
            });
        }
        let lost = types.qualifiers(source) & !types.qualifiers(target) & (CONST | VOLATILE);
        (lost != 0).then_some((Warning::DiscardedQualifiers, "discards qualifiers"))
    }

    /// Whether two pointer types point into the same memory. It is an error if they do not.
    pub(super) fn same_memory(&mut self, a: Type, b: Type, span: Span) -> bool {
        let types = &self.unit.types;
        let [first, second] = [a, b].map(|ty| types.pointee(ty).map(|target| types.space(target)));
        if first != second {
            let (local, main) = if first == Some(connex_ir::Space::Local) {
                (a, b)
            } else {
                (b, a)
            };
            let (local, main) = (self.quoted(local), self.quoted(main));
            self.error(
                span,
                format!("{local} points into local memory, but {main} into main memory"),
            );
        }
        first == second
    }

    pub fn cast(&mut self, expr: Expr, to: Type, span: Span) -> Expr {
        let value = self.value(expr);
        let (types, from, to) = (&self.unit.types, self.ty(value), to.unqualified());
        match (types.shape(from), types.shape(to)) {
            (Shape::Error, _) | (_, Shape::Error) => return self.erroneous(span),
            (Shape::Record(a), Shape::Record(b)) if a == b => return value,
            (_, Shape::Record(record)) if types.records[record].union => {
                return self.cast_to_union(value, to, span);
            }
            (Shape::Pointer(_), Shape::Pointer(_)) if self.is_null(value) => {}
            (Shape::Pointer(_), Shape::Pointer(target)) => {
                if !self.same_memory(from, to, span) {
                    return self.erroneous(span);
                }
                if self.unit.types.align(target) == 1 {
                    self.use_address_safely(value);
                }
            }
            (_, Shape::Void)
            | (
                Shape::Integer { .. } | Shape::Float { .. },
                Shape::Integer { .. } | Shape::Float { .. },
            )
            | (
                Shape::Integer { .. } | Shape::Float { .. } | Shape::Vector { .. },
                Shape::Vector { .. },
            )
            | (Shape::Integer { .. }, Shape::Pointer(_))
            | (Shape::Pointer(_), Shape::Integer { .. }) => {}
            _ => {
                return self.invalid(
                    span,
                    format!("cannot cast {} to {}", self.quoted(from), self.quoted(to)),
                );
            }
        }
        self.node(ExprKind::Convert(value), to, span)
    }

    fn cast_to_union(&mut self, value: Expr, to: Type, span: Span) -> Expr {
        let (types, from) = (&self.unit.types, self.ty(value));
        let mut members = types
            .record(to)
            .into_iter()
            .flat_map(|record| record.fields())
            .map(|field| types.fields[field]);
        let Some(member) = members.find(|member| types.compatible_unqualified(member.ty, from))
        else {
            return self.invalid(
                span,
                format!(
                    "{} has no member of type {}",
                    self.quoted(to),
                    self.quoted(from)
                ),
            );
        };
        let item = crate::ast::Item {
            offset: 0,
            size: types.size(from),
            bits: member.bits,
            value: Some(value),
        };
        let literal = self.compound_literal(to, vec![item], span);
        self.value(literal)
    }

    fn note_read(&mut self, object: Object, token: u32) {
        let data = &mut self.unit.objects[object];
        data.usage.read = true;
        if !data.usage.written && self.unevaluated == 0 && data.usage.unset_read.is_none() {
            data.usage.unset_read = Some(token);
            if self.function.is_straight_since(data.token) {
                self.lint_uninitialized(object);
            }
        }
    }
}
