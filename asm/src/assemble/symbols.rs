//! The assembler's symbol table, and the value of an expression over it.

use super::{Draft, Spot};
use crate::diagnostic::Position;
use crate::{Binding, Expression, Label, Operator, SymbolKind};
use connex_isa::Machine;
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// Bounds the work of one evaluation, which definitions in terms of each other could make endless.
const MAX_STEPS: u32 = 1000;

/// An expression whose labels have been looked up.
pub(crate) type Term = Expression<Reference>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reference {
    Symbol(u32),
    /// `.`
    Here,
}

pub(crate) struct Entry {
    pub label: Label,
    pub definition: Definition,
    pub binding: Option<Binding>,
    pub kind: SymbolKind,
    pub size: Option<Box<(Term, Spot)>>,
    /// Where it was first used, or equated.
    pub position: Option<Position>,
    /// Predefined, or replaced by a later `.set`: it stays out of the object.
    pub hidden: bool,
}

pub(crate) enum Definition {
    None,
    At(Spot),
    Equal(Box<(Term, Spot)>),
    Common { size: u32, alignment: u32 },
}

impl Entry {
    /// The name under which it belongs in the object.
    pub fn public_name(&self) -> Option<&Arc<str>> {
        match &self.label {
            Label::Named(name) if !self.hidden && !name.starts_with(".L") => Some(name),
            _ => None,
        }
    }
}

/// A number, or an address that the linker has yet to settle.
#[derive(Clone, Copy)]
pub(crate) struct Value {
    pub base: Base,
    pub addend: i64,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Base {
    None,
    /// A label, or a symbol that is defined elsewhere.
    Symbol(u32),
    Spot(Spot),
}

impl Value {
    fn number(addend: i64) -> Self {
        Self {
            base: Base::None,
            addend,
        }
    }
}

#[derive(Default)]
pub(crate) struct Symbols {
    pub entries: Vec<Entry>,
    by_label: FxHashMap<Label, u32>,
}

impl Symbols {
    pub fn new(machine: &Machine, definitions: &[(String, i64)]) -> Self {
        let mut symbols = Self::default();
        let parameters = machine
            .parameters
            .iter()
            .map(|each| (parameter_macro(&each.name), each.value));
        for (name, value) in parameters.chain(definitions.iter().cloned()) {
            let entry = symbols.entry(&Label::named(&name));
            entry.definition = Definition::Equal(Box::new((Term::Number(value), Spot::default())));
            entry.hidden = true;
        }
        symbols
    }

    fn index(&mut self, label: &Label) -> u32 {
        if let Some(&index) = self.by_label.get(label) {
            return index;
        }
        let index = self.entries.len() as u32;
        self.by_label.insert(label.clone(), index);
        self.entries.push(Entry {
            label: label.clone(),
            definition: Definition::None,
            binding: None,
            kind: SymbolKind::Label,
            size: None,
            position: None,
            hidden: false,
        });
        index
    }

    pub fn entry(&mut self, label: &Label) -> &mut Entry {
        let index = self.index(label);
        &mut self.entries[index as usize]
    }

    pub fn is_defined(&self, label: &Label) -> bool {
        let entry = self
            .by_label
            .get(label)
            .map(|&index| &self.entries[index as usize]);
        entry.is_some_and(|entry| !matches!(entry.definition, Definition::None))
    }

    fn define(&mut self, label: &Label, definition: Definition) -> Result<&mut Entry, String> {
        if is_here(label) {
            return Err("`.` cannot be set; use `.skip` or `(address)`".into());
        }
        let entry = self.entry(label);
        if !matches!(entry.definition, Definition::None) {
            return Err(format!("`{label}` is already defined"));
        }
        entry.definition = definition;
        Ok(entry)
    }

    pub fn place(&mut self, label: &Label, spot: Spot) -> Result<(), String> {
        self.define(label, Definition::At(spot))?;
        if let Label::Numbered { number, .. } = *label {
            let index = self
                .by_label
                .remove(label)
                .expect("it has just been defined");
            self.by_label.insert(
                Label::Numbered {
                    number,
                    forward: false,
                },
                index,
            );
        }
        Ok(())
    }

    /// Uses of an earlier value of `label` keep that value.
    pub fn equate(
        &mut self,
        label: &Label,
        value: Term,
        here: Spot,
        position: Option<Position>,
    ) -> Result<(), String> {
        let earlier = self.entry(label);
        if matches!(earlier.definition, Definition::Equal(..)) {
            earlier.hidden = true;
            let binding = earlier.binding.take();
            self.by_label.remove(label);
            self.entry(label).binding = binding;
        }
        self.define(label, Definition::Equal(Box::new((value, here))))?
            .position = position;
        Ok(())
    }

    pub fn common(&mut self, label: &Label, size: u32, alignment: u32) -> Result<(), String> {
        if let Definition::Common {
            size: largest,
            alignment: widest,
        } = &mut self.entry(label).definition
        {
            (*largest, *widest) = (size.max(*largest), alignment.max(*widest));
            return Ok(());
        }
        self.define(label, Definition::Common { size, alignment })?
            .kind = SymbolKind::Variable;
        Ok(())
    }

    pub fn bind(&mut self, expression: &Expression, position: Option<Position>) -> Term {
        expression.substitute(&mut |label, addend| {
            if is_here(label) {
                return Term::Address(Reference::Here, addend);
            }
            let index = self.index(label);
            let entry = &mut self.entries[index as usize];
            entry.position = entry.position.or(position);
            Term::Address(Reference::Symbol(index), addend)
        })
    }
}

/// The name by which C and assembly read a parameter of the machine.
pub fn parameter_macro(parameter: &str) -> String {
    format!(
        "__MACHINE_{}__",
        parameter
            .to_ascii_uppercase()
            .replace(|c: char| !c.is_ascii_alphanumeric(), "_")
    )
}

fn is_here(label: &Label) -> bool {
    matches!(label, Label::Named(name) if &**name == ".")
}

#[derive(Clone, Copy)]
pub(crate) struct Evaluator<'a> {
    pub machine: &'a Machine,
    pub symbols: &'a Symbols,
    pub drafts: &'a [Draft],
    /// Whether their gaps have sizes yet.
    pub is_laid_out: bool,
}

impl Evaluator<'_> {
    pub fn value(self, term: &Term, here: Spot) -> Result<Value, String> {
        self.step(term, here, &mut 0)
    }

    /// `term` and its `.` in their shortest form, so that a chain of definitions does not grow deep.
    pub fn simplify(self, term: Term, here: Spot) -> (Term, Spot) {
        let Ok(Value { base, addend }) = self.value(&term, here) else {
            return (term, here);
        };
        match base {
            Base::None => (Term::Number(addend), here),
            Base::Symbol(index) => (Term::Address(Reference::Symbol(index), addend), here),
            Base::Spot(spot) => (Term::Address(Reference::Here, addend), spot),
        }
    }

    fn step(self, term: &Term, here: Spot, steps: &mut u32) -> Result<Value, String> {
        *steps += 1;
        if *steps > MAX_STEPS {
            return Err("this value is defined in terms of itself, or too deeply".into());
        }
        match *term {
            Term::Number(number) => Ok(Value::number(number)),
            Term::Address(Reference::Here, addend) => Ok(Value {
                base: Base::Spot(here),
                addend,
            }),
            Term::Address(Reference::Symbol(index), addend) => {
                let entry = &self.symbols.entries[index as usize];
                match &entry.definition {
                    Definition::Equal(equal) if entry.binding != Some(Binding::Weak) => {
                        let value = self.step(&equal.0, equal.1, steps)?;
                        Ok(Value {
                            addend: value.addend.wrapping_add(addend),
                            ..value
                        })
                    }
                    _ => Ok(Value {
                        base: Base::Symbol(index),
                        addend,
                    }),
                }
            }
            Term::Binary(operator, ref operands) => {
                let left = self.step(&operands[0], here, steps)?;
                self.binary(operator, left, self.step(&operands[1], here, steps)?)
            }
            Term::Modified(relocation, ref inner) => {
                let relocation = &self.machine[relocation];
                let operator = relocation.operator.as_deref().unwrap_or_default();
                let address = self.absolute(self.step(inner, here, steps)?);
                let address = address
                    .ok_or_else(|| format!("`{operator}` of an address must be a whole operand"))?;
                Ok(Value::number(relocation.operand(address as u32)))
            }
        }
    }

    fn binary(self, operator: Operator, left: Value, right: Value) -> Result<Value, String> {
        let apply = |a, b| operator.apply(a, b).ok_or("division by zero");
        let base = match (operator, left.base, right.base) {
            (Operator::Add, Base::None, base)
            | (Operator::Add | Operator::Subtract, base, Base::None) => base,
            (Operator::Subtract, ..) if let Some(distance) = self.distance(right, left) => {
                return Ok(Value::number(distance));
            }
            _ => {
                return match (self.absolute(left), self.absolute(right)) {
                    (Some(a), Some(b)) => Ok(Value::number(apply(a, b)?)),
                    (a, _) => {
                        Err(self.not_a_number(if a.is_none() { left } else { right }, operator))
                    }
                };
            }
        };
        Ok(Value {
            base,
            addend: apply(left.addend, right.addend)?,
        })
    }

    fn not_a_number(self, value: Value, operator: Operator) -> String {
        match value.base {
            Base::Symbol(index) if self.spot(value).is_none() => {
                format!(
                    "`{}` is not defined in this file",
                    self.symbols.entries[index as usize].label
                )
            }
            _ => format!(
                "`{}` cannot be applied to an address that only the linker knows",
                operator.spelling()
            ),
        }
    }

    /// Where in this file the value's base lies.
    pub fn spot(self, value: Value) -> Option<Spot> {
        let spot = match value.base {
            Base::Spot(spot) => spot,
            Base::Symbol(index)
                if let Definition::At(spot) = self.symbols.entries[index as usize].definition =>
            {
                spot
            }
            _ => return None,
        };
        Some(if self.is_laid_out {
            spot.settled(self.drafts)
        } else {
            spot
        })
    }

    /// The value as a number: it is one, or an address that `(address)` has fixed.
    pub fn absolute(self, value: Value) -> Option<i64> {
        if value.base == Base::None {
            return Some(value.addend);
        }
        let spot = self.spot(value)?;
        let origin = self.drafts[spot.section as usize].section.address;
        (origin != 0 && spot.gaps == 0).then(|| {
            value
                .addend
                .wrapping_add(origin.wrapping_add(spot.offset).into())
        })
    }

    pub fn distance(self, from: Value, to: Value) -> Option<i64> {
        let (start, end) = (self.spot(from)?, self.spot(to)?);
        let between = i64::from(end.offset) - i64::from(start.offset);
        ((start.section, start.gaps) == (end.section, end.gaps))
            .then(|| between.wrapping_add(to.addend).wrapping_sub(from.addend))
    }
}
