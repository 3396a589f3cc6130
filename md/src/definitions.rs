//! Sorts expanded forms by kind, and carries out `replace` and `remove`.

use connex_isa::Mode;
use rustc_hash::FxHashMap;

use crate::expand::Group;
use crate::limits::MAX_DEFINITIONS;
use crate::source::{Checked, Span};
use crate::tree::{Form, Node};

/// How the definitions of one kind are told apart.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Key {
    /// A machine has one.
    Single,
    /// By a name that only one may have.
    Name,
    /// By a mnemonic, which variants share.
    Mnemonic,
    /// Not at all: they accumulate.
    None,
}

const KINDS: &[(&str, Key)] = &[
    ("define_machine", Key::None),
    ("define_note", Key::Name),
    ("define_parameter", Key::Name),
    ("define_target", Key::Single),
    ("define_pipeline", Key::Single),
    ("define_memory", Key::Single),
    ("define_array", Key::Single),
    ("define_device", Key::Name),
    ("define_interrupts", Key::Single),
    ("define_process", Key::Single),
    ("define_bank", Key::Name),
    ("define_state", Key::Name),
    ("define_convention", Key::Single),
    ("define_format", Key::Name),
    ("define_operand", Key::Name),
    ("define_relocation", Key::Name),
    ("define_insn", Key::Mnemonic),
    ("define_rider", Key::Mnemonic),
    ("define_alias", Key::Mnemonic),
    ("define_expand", Key::None),
    ("define_fallback", Key::None),
];

/// One variant of a definition.
#[derive(Clone, Copy)]
pub struct Definition<'a> {
    pub form: Form<'a>,
    name: &'a str,
    /// The place of its top-level form among all of them.
    order: usize,
}

/// A mnemonic whose earlier meanings are withdrawn, on one unit or on both.
struct Removal {
    unit: Option<Mode>,
    order: usize,
}

#[derive(Default)]
pub struct Definitions<'a> {
    by_kind: FxHashMap<&'a str, Vec<Definition<'a>>>,
    removals: FxHashMap<&'a str, Vec<Removal>>,
}

impl<'a> Definitions<'a> {
    pub fn sort(groups: &'a [Group]) -> Checked<Definitions<'a>> {
        let mut definitions = Definitions::default();
        for (order, group) in groups.iter().enumerate() {
            for variant in &group.variants {
                match variant.form()? {
                    form if form.head == "remove" => definitions.remove(form, order)?,
                    form => definitions.add(form, order, group.replaces)?,
                }
            }
        }
        Ok(definitions)
    }

    /// The definitions of one kind, in order.
    pub fn of(&self, kind: &str) -> impl Iterator<Item = Definition<'a>> + use<'a, '_> {
        self.by_kind.get(kind).into_iter().flatten().copied()
    }

    /// The last definition of a kind.
    pub fn single(&self, kind: &str) -> Option<Form<'a>> {
        self.of(kind).last().map(|definition| definition.form)
    }

    /// Whether, after `definition`, the mnemonic is removed or replaced; for the given unit, or
    /// for any.
    pub fn withdraws(&self, mnemonic: &str, unit: Option<Mode>, definition: Definition) -> bool {
        let mut removals = self.removals.get(mnemonic).into_iter().flatten();
        removals.any(|removal| {
            removal.order > definition.order && removal.unit.zip(unit).is_none_or(|(a, b)| a == b)
        })
    }

    fn add(&mut self, form: Form<'a>, order: usize, replaces: bool) -> Checked<()> {
        let Some(&(_, key)) = KINDS.iter().find(|kind| kind.0 == form.head) else {
            let others = [
                "include",
                "remove",
                "replace",
                "define_macro",
                "define_iterator",
            ];
            let known = KINDS.iter().map(|kind| kind.0).chain(others);
            return Err(form.span.unknown("definition", form.head, known));
        };
        let (name, span) = match key {
            Key::Single | Key::None => (form.head, form.span),
            Key::Name => form
                .shift("a name")
                .and_then(|(n, _)| Ok((n.text()?, n.span)))?,
            Key::Mnemonic => form
                .shift("its syntax")?
                .0
                .form()
                .map(|s| (s.head, s.span))?,
        };
        if key == Key::Mnemonic && replaces {
            self.withdraw(name, None, order, span)?;
        }
        let definition = Definition { form, name, order };
        let earlier = self.by_kind.entry(form.head).or_default();
        if earlier.len() == MAX_DEFINITIONS {
            let message = format!("more than {MAX_DEFINITIONS} variants of `{}`", form.head);
            return Err(span.error(message));
        }
        let unique = matches!(key, Key::Single | Key::Name);
        let same = unique.then(|| earlier.iter_mut().find(|other| other.name == name));
        match same.flatten() {
            Some(old) if replaces => *old = definition,
            Some(old) => {
                let message = format!("`{name}` is already defined; wrap this in `(replace ...)`");
                return Err(span.error(message).see(old.form.span, "defined here"));
            }
            None if replaces && key != Key::Mnemonic => {
                return Err(span.error(format!("there is no `{name}` to replace")));
            }
            None => earlier.push(definition),
        }
        Ok(())
    }

    fn remove(&mut self, form: Form<'a>, order: usize) -> Checked<()> {
        form.arguments.iter().try_for_each(|argument| {
            let (name, unit) = argument.split_type();
            self.withdraw(name.text()?, unit.map(mode).transpose()?, order, name.span)
        })
    }

    fn withdraw(
        &mut self,
        name: &'a str,
        unit: Option<Mode>,
        order: usize,
        span: Span,
    ) -> Checked<()> {
        if !self.removals.contains_key(name) && !self.mnemonics().any(|known| known == name) {
            return Err(span.unknown("instruction", name, self.mnemonics()));
        }
        let removals = self.removals.entry(name).or_default();
        removals.retain(|earlier| earlier.unit != unit);
        removals.push(Removal { unit, order });
        Ok(())
    }

    pub fn mnemonics(&self) -> impl Iterator<Item = &'a str> {
        let kinds = KINDS.iter().filter(|kind| kind.1 == Key::Mnemonic);
        kinds.flat_map(|kind| self.of(kind.0).map(|definition| definition.name))
    }
}

/// The mode that a word names.
pub fn mode(node: &Node) -> Checked<Mode> {
    node.keyword(&[Mode::Scalar, Mode::Vector], Mode::name)
}
