//! GCC's `__atomic` and `__sync` built-ins, as ordinary operations on an `_Atomic` place.
//!
//! Every one is sequentially consistent, so the orders that a call names are ignored.

use super::{Checker, Purpose};
use crate::ast::{Builtin, Expr, Span};
use crate::token::Kind;
use crate::types::{ATOMIC, Type};

#[derive(Clone, Copy)]
pub enum Atomic {
    Fence,
    Load,
    Store,
    Exchange,
    /// `Tilde` stands for "not and".
    Update {
        operator: Kind,
        gives_old: bool,
    },
    CompareExchange,
    CompareAndSwap {
        gives_old: bool,
    },
}

pub fn find(word: &str) -> Option<Atomic> {
    let word = word
        .strip_prefix("__atomic_")
        .or_else(|| word.strip_prefix("__sync_"))?;
    Some(match word {
        "thread_fence" | "signal_fence" | "synchronize" => Atomic::Fence,
        "load_n" => Atomic::Load,
        "store_n" => Atomic::Store,
        "exchange_n" | "lock_test_and_set" => Atomic::Exchange,
        "compare_exchange_n" => Atomic::CompareExchange,
        "val_compare_and_swap" => Atomic::CompareAndSwap { gives_old: true },
        "bool_compare_and_swap" => Atomic::CompareAndSwap { gives_old: false },
        _ => {
            let before = word
                .strip_prefix("fetch_and_")
                .or_else(|| word.strip_prefix("fetch_"));
            let after = word
                .strip_suffix("_and_fetch")
                .or_else(|| word.strip_suffix("_fetch"));
            let operator = match before.or(after)? {
                "add" => Kind::Plus,
                "sub" => Kind::Minus,
                "and" => Kind::Amp,
                "or" => Kind::Pipe,
                "xor" => Kind::Caret,
                "nand" => Kind::Tilde,
                _ => return None,
            };
            Atomic::Update {
                operator,
                gives_old: before.is_some(),
            }
        }
    })
}

impl Atomic {
    pub fn arity(self) -> usize {
        match self {
            Atomic::Fence => 0,
            Atomic::Load => 1,
            Atomic::Store | Atomic::Exchange | Atomic::Update { .. } => 2,
            Atomic::CompareExchange | Atomic::CompareAndSwap { .. } => 3,
        }
    }
}

impl Checker<'_> {
    pub(super) fn call_atomic(&mut self, atomic: Atomic, arguments: &[Expr], span: Span) -> Expr {
        if let Atomic::Fence = atomic {
            return self.builtin_node(Builtin::Fence, &[], Type::VOID, span);
        }
        let (pointer, types) = (self.value(arguments[0]), &mut self.unit.types);
        let given = self.unit.exprs[pointer].ty;
        let Some(target) = types
            .pointee(given)
            .filter(|&target| types.is_scalar(target) || types.record(target).is_some())
        else {
            return self.invalid(
                span,
                format!(
                    "an atomic operation cannot act through {}",
                    self.quoted(given)
                ),
            );
        };
        let to_atomic = types.pointer_to(target.with(ATOMIC));
        let pointer = self.convert(pointer, to_atomic);
        let (place, ty) = (self.dereference(pointer, span), target.unqualified());
        let argument = |this: &mut Self, position: usize| {
            this.assigned(arguments[position], ty, Purpose::Argument)
        };
        match atomic {
            Atomic::Fence | Atomic::Load => self.value(place),
            Atomic::Store => {
                let assignment = self.assign(place, arguments[1], span);
                self.convert(assignment, Type::VOID)
            }
            Atomic::Exchange => self.update(place, arguments[1], true, span, |_, _, new| new),
            Atomic::Update {
                operator,
                gives_old,
            } => self.update(
                place,
                arguments[1],
                gives_old,
                span,
                |this, old, operand| this.combine(operator, target, [old, operand], span),
            ),
            _ if !self.modifiable(place, span) => self.erroneous(span),
            Atomic::CompareExchange => {
                let to_value = self.unit.types.pointer_to(ty);
                let expected = self.assigned(arguments[1], to_value, Purpose::Argument);
                let operands = [place, self.dereference(expected, span), argument(self, 2)];
                self.builtin_node(Builtin::CompareExchange, &operands, Type::BOOL, span)
            }
            Atomic::CompareAndSwap { gives_old } => {
                let expected = argument(self, 1);
                let (expected, kept) = self.keep(expected);
                let operands = [place, expected, argument(self, 2)];
                let old = self.builtin_node(Builtin::CompareAndSwap, &operands, ty, span);
                if gives_old {
                    old
                } else {
                    self.binary(Kind::EqualEqual, old, kept, span)
                }
            }
        }
    }

    /// The new value of an object declared with type `ty`.
    fn combine(&mut self, operator: Kind, ty: Type, [old, operand]: [Expr; 2], span: Span) -> Expr {
        // GCC's built-ins step a pointer by bytes; <stdatomic.h> steps an `_Atomic` one by elements.
        if self.unit.types.pointee(ty).is_some() && !ty.has(ATOMIC) {
            let numbers = [old, operand].map(|value| self.cast(value, Type::UNSIGNED, span));
            let new = self.combine(operator, Type::UNSIGNED, numbers, span);
            return self.convert(new, ty);
        }
        if operator != Kind::Tilde {
            return self.binary(operator, old, operand, span);
        }
        let both = self.binary(Kind::Amp, old, operand, span);
        self.arithmetic_unary(Kind::Tilde, both, span)
    }
}
