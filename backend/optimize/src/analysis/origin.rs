//! Which object each address was derived from, and which objects' addresses escape.
//!
//! Pointers are plain integers here, so provenance follows arithmetic: adding to an address keeps
//! its object, as in C. An object escapes when its address goes anywhere that is not followed.

use connex_ir::{Binary, Cfg, Function, Op, Slot, Symbol, Table, Value};
use rustc_hash::FxHashSet;

use crate::Context;

/// Each sweep carries a change round one more back edge. After this many, giving up is cheaper.
const EXACT_SWEEPS: u32 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Object {
    Slot(Slot),
    Symbol(Symbol),
    /// What a `restrict` parameter points to.
    Restrict(Value),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Origin {
    /// Evidently not an address. If it is used as one all the same, it counts as `Unknown`.
    Number,
    Object(Object),
    /// Anything but an object that does not escape.
    Unknown,
    /// Mixed from an object's address in a way that could lead anywhere, even when added to another.
    Any,
}

impl Origin {
    pub fn symbol(self) -> Option<Symbol> {
        if let Origin::Object(Object::Symbol(symbol)) = self {
            Some(symbol)
        } else {
            None
        }
    }

    pub fn slot(self) -> Option<Slot> {
        if let Origin::Object(Object::Slot(slot)) = self {
            Some(slot)
        } else {
            None
        }
    }
}

pub(super) struct Origins {
    origins: Table<Value, Option<Origin>>,
    pub escaped: FxHashSet<Object>,
}

impl Origins {
    pub fn new(function: &Function, cfg: &Cfg, context: &Context) -> Origins {
        let mut this = Origins {
            origins: Table::filled(function.values.len(), None),
            escaped: FxHashSet::default(),
        };
        for (index, &param) in function.params().iter().enumerate() {
            let restrict = index < 64 && function.restrict >> index & 1 == 1;
            this.origins[param] = Some(if restrict {
                Origin::Object(Object::Restrict(param))
            } else {
                Origin::Unknown
            });
        }

        for sweep in 0.. {
            if !this.sweep(function, cfg, context, sweep >= EXACT_SWEEPS) {
                break;
            }
        }
        this
    }

    /// Tells whether a back edge changed a parameter.
    fn sweep(&mut self, function: &Function, cfg: &Cfg, context: &Context, give_up: bool) -> bool {
        let mut again = false;
        for &block in cfg.order() {
            for &inst in &function[block].insts {
                self.define(function, context, inst);
            }
            let terminator = &function[block].terminator;
            if let Some(value) = terminator
                .operand()
                .filter(|_| terminator.edges().is_empty())
            {
                self.escape(self.of(function, context, value));
            }
            for edge in terminator.edges() {
                for (&param, &arg) in function[edge.to].params.iter().zip(&edge.args) {
                    let (old, new) = (self.origins[param], self.of(function, context, arg));
                    let mut joined = old.map_or(new, |old| self.join(old, new));
                    if give_up {
                        joined = self.join(joined, Origin::Any);
                    }
                    self.origins[param] = Some(joined);
                    again |= old != Some(joined) && cfg.position(edge.to) <= cfg.position(block);
                }
            }
        }
        again
    }

    #[inline]
    pub fn of(&self, function: &Function, context: &Context, value: Value) -> Origin {
        match function[value].op {
            Op::Slot(slot) => Origin::Object(Object::Slot(slot)),
            Op::Address(symbol, _) if context.has_other_names(symbol) => Origin::Unknown,
            Op::Address(symbol, _) => Origin::Object(Object::Symbol(symbol)),
            Op::Const(_) | Op::Undefined => Origin::Number,
            _ => self
                .origins
                .get(value)
                .copied()
                .flatten()
                .unwrap_or(Origin::Any),
        }
    }

    pub fn set(&mut self, value: Value, origin: Origin) {
        self.origins.grow(value.0 as usize + 1, None);
        self.origins[value] = Some(origin);
    }

    fn escape(&mut self, origin: Origin) {
        if let Origin::Object(object) = origin {
            self.escaped.insert(object);
        }
    }

    pub fn join(&mut self, one: Origin, other: Origin) -> Origin {
        match (one, other) {
            _ if one == other => one,
            (Origin::Any, _) | (_, Origin::Any) => self.mix(one, other, Origin::Any),
            _ => self.mix(one, other, Origin::Unknown),
        }
    }

    fn mix(&mut self, one: Origin, other: Origin, result: Origin) -> Origin {
        self.escape(one);
        self.escape(other);
        result
    }

    pub fn define(&mut self, function: &Function, context: &Context, value: Value) {
        use Origin::{Any, Number, Object, Unknown};
        let inst = &function[value];
        let arg = |this: &Self, index: usize| this.of(function, context, inst.args[index]);
        let origin = match inst.op {
            Op::Compare(_) => Number,
            Op::Load(access) if matches!(access.bytes, 1 | 2) => Number,
            Op::Load(_) | Op::CopyBytes { .. } | Op::FillBytes { .. } => Unknown,
            Op::Store(_) => self.mix(arg(self, 1), Number, Unknown),
            Op::Select => self.join(arg(self, 1), arg(self, 2)),
            Op::Binary(op) => match (op, arg(self, 0), arg(self, 1)) {
                (Binary::Add, object @ Object(_), Number | Unknown)
                | (Binary::Add, Number | Unknown, object @ Object(_))
                | (Binary::Sub, object @ Object(_), Number) => object,
                (Binary::Sub, Object(one), Object(other)) if one == other => Number,
                (Binary::Min | Binary::Max | Binary::MinUnsigned | Binary::MaxUnsigned, a, b) => {
                    self.join(a, b)
                }
                (_, a @ (Object(_) | Any), b) | (_, a, b @ (Object(_) | Any)) => {
                    self.mix(a, b, Any)
                }
                (Binary::And, _, _)
                    if function
                        .signed_of(inst.args[1])
                        .is_some_and(|mask| mask >= 0) =>
                {
                    Number
                }
                (Binary::Add | Binary::Sub | Binary::And | Binary::Or | Binary::Xor, a, b) => {
                    self.join(a, b)
                }
                _ => Number,
            },
            op => {
                let mut origin = Unknown;
                for index in 0..inst.args.len() {
                    if let given @ (Object(_) | Any) = arg(self, index) {
                        origin = self.mix(given, Number, if op.is_pure() { Any } else { Unknown });
                    }
                }
                origin
            }
        };
        self.set(value, origin);
    }
}
