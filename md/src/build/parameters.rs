//! A machine's name, notes and parameters, and the settings that change the parameters.

use connex_isa::{Expr, Mode, Note, Parameter};

use super::{Builder, Failure, origin};
use crate::source::Checked;
use crate::tree::{Form, Node};

/// A name that can also stand in C and in a machine record.
pub fn identifier(node: &Node) -> Checked<&str> {
    let name = node.text()?;
    let plain = |c: char| c.is_ascii_alphanumeric() || c == '_';
    if !name.chars().all(plain) || name.chars().next().is_none_or(|c| c.is_ascii_digit()) {
        return node.expected("a name of letters, digits and `_`");
    }
    Ok(name)
}

/// Why the parameter cannot have this value, if it cannot.
fn objection(parameter: &Parameter, value: i64) -> Option<String> {
    let Parameter { name, min, max, .. } = parameter;
    let (kind, fits) = match parameter.power_of_two {
        true => ("a power of two ", value.count_ones() == 1),
        false => ("", true),
    };
    let allowed = fits && (min..=max).contains(&&value);
    (!allowed).then(|| format!("`{name}` must be {kind}from {min} to {max}, not {value}"))
}

impl<'a> Builder<'a> {
    pub(super) fn title(&mut self, form: Form<'a>) -> Checked<()> {
        let (name, rest) = form.shift("a name")?;
        self.machine.identity.name = name.symbol()?.to_owned();
        self.machine.doc = rest.clauses(&[])?.doc;
        Ok(())
    }

    pub(super) fn note(&mut self, form: Form<'a>) -> Checked<()> {
        let (title, rest) = form.shift("a title")?;
        let clauses = rest.clauses(&["origin"])?;
        self.machine.notes.push(Note {
            title: title.text()?.to_owned(),
            origin: origin(&clauses)?,
            text: clauses.doc,
        });
        Ok(())
    }

    pub(super) fn parameter(&mut self, form: Form<'a>) -> Checked<()> {
        let (name, rest) = form.shift("a name")?;
        let (default, rest) = rest.shift("a default value")?;
        let clauses = rest.clauses(&["range", "power_of_two", "origin"])?;
        let (min, max) = clauses.value("range")?.range()?;
        let parameter = Parameter {
            name: identifier(name)?.to_owned(),
            value: default.number()?,
            default: default.number()?,
            min,
            max,
            power_of_two: clauses.flag("power_of_two")?,
            origin: origin(&clauses)?,
            doc: clauses.doc,
        };
        if let Some(message) = objection(&parameter, parameter.default) {
            return Err(default.span.error(message));
        }
        self.machine.parameters.push(parameter);
        Ok(())
    }

    /// Applies the settings, then makes each parameter a constant of RTL.
    pub(super) fn settle_parameters(&mut self, settings: &[(String, i64)]) -> Result<(), Failure> {
        let machine = &mut self.machine;
        for (name, value) in settings {
            let Some(parameter) = machine.parameters.iter_mut().find(|p| p.name == *name) else {
                let names: Vec<_> = machine.parameters.iter().map(|p| &*p.name).collect();
                let names = if names.is_empty() {
                    "none".into()
                } else {
                    names.join(", ")
                };
                return Err(Failure::Plain(format!(
                    "{} has no parameter {name:?}; it has {names}",
                    machine.name()
                )));
            };
            if let Some(message) = objection(parameter, *value) {
                return Err(Failure::Plain(message));
            }
            parameter.value = *value;
        }
        let changed = machine.parameters.iter().filter(|p| p.value != p.default);
        machine.identity.settings = changed.map(|p| (p.name.clone(), p.value)).collect();
        for (place, definition) in self.definitions.of("define_parameter").enumerate() {
            let value = self.machine.parameters[place].value as u32;
            self.declare(
                &definition.form.arguments[0],
                Expr::constant(Mode::Scalar, value),
            )?;
        }
        Ok(())
    }
}
