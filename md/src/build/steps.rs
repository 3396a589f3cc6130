//! Instructions used as steps of an alias or an expansion, and the aliases themselves.

use connex_isa::{
    Alias, Argument, ExprKind, Immediate, Instruction, Mode, Operand, OperandKind, Place, Step,
};

use super::Builder;
use super::expression::Local;
use super::instruction::Header;
use crate::definitions::{Definition, mode};
use crate::source::Checked;
use crate::tree::{Form, Node};

const MAX_STEPS: usize = 64;

/// The names that steps can use.
pub struct Context<'a> {
    pub definition: Definition<'a>,
    pub scope: Vec<Local<'a>>,
    pub temporaries: Vec<Temporary<'a>>,
    /// The mode of a fresh register that states none; `None` where there can be none.
    pub fresh: Option<Mode>,
}

/// A fresh register of an expansion.
pub struct Temporary<'a> {
    pub name: &'a str,
    pub mode: Mode,
    /// Whether one of the steps so far writes it.
    pub written: bool,
}

impl<'a> Context<'a> {
    /// The variable or operand that `name` names, with its position.
    fn variable(&self, name: &Node) -> Option<(u8, &Local<'a>)> {
        let mut locals = (0..).zip(&self.scope);
        locals.find(|(_, local)| Some(local.name) == name.as_symbol())
    }

    /// The fresh register called `name`, which gets `mode` if it is new.
    pub fn temporary(&mut self, name: &'a str, mode: Mode) -> (u8, Mode) {
        let known = self.temporaries.iter().position(|each| each.name == name);
        let place = known.unwrap_or_else(|| {
            self.temporaries.push(Temporary {
                name,
                mode,
                written: false,
            });
            self.temporaries.len() - 1
        });
        (place as u8, self.temporaries[place].mode)
    }
}

/// An argument before it is matched with an operand.
enum Given<'a> {
    /// With the bank, if it is a register.
    Plain(Argument, Option<Mode>),
    Relocated(&'a str, u8),
}

impl<'a> Builder<'a> {
    pub(super) fn aliases(&mut self) -> Checked<()> {
        for definition in self.definitions.of("define_alias") {
            let (header, rest) = definition.form.shift("its syntax")?;
            let header = header.form()?;
            let (clauses, steps) = rest.clauses_and_others(&["printed"])?;
            let Header {
                mut syntax, scope, ..
            } = self.header(header)?;
            for Operand { kind, field, .. } in &mut syntax.operands {
                if let OperandKind::Immediate(immediate) = kind {
                    immediate.relocations = self.relocations_for(immediate, field);
                }
            }
            let printed = clauses.flag("printed")?;
            if steps.is_empty() || printed && steps.len() > 1 {
                return Err(header
                    .span
                    .error("an alias needs steps, and a printed one exactly one"));
            }
            let mut context = Context {
                definition,
                scope,
                temporaries: Vec::new(),
                fresh: None,
            };
            let steps = self.steps(steps, &mut context)?;
            let withdrawn = self.definitions.withdraws(header.head, None, definition);
            if let Some(steps) = steps.filter(|_| !withdrawn) {
                let doc = clauses.doc;
                self.machine.aliases.push(Alias {
                    syntax,
                    steps,
                    printed,
                    doc,
                });
            }
        }
        Ok(())
    }

    /// The steps, or `None` if a later definition has taken away one of their instructions.
    pub(super) fn steps(
        &self,
        nodes: impl IntoIterator<Item = &'a Node>,
        context: &mut Context<'a>,
    ) -> Checked<Option<Vec<Step>>> {
        let mut steps = Vec::new();
        for node in nodes {
            if steps.len() == MAX_STEPS {
                return node.expected(&format!("at most {MAX_STEPS} steps"));
            }
            let form = node.form()?;
            match self.step(form, context)? {
                Some(step) => steps.push(step),
                None if self
                    .definitions
                    .withdraws(form.head, None, context.definition) =>
                {
                    return Ok(None);
                }
                None if self.mnemonics.contains_key(form.head) => {
                    let message = format!("no variant of `{}` takes these operands", form.head);
                    return Err(form.span.error(message));
                }
                None => {
                    let known = self.mnemonics.keys().copied();
                    return Err(form.span.unknown("instruction", form.head, known));
                }
            }
        }
        Ok(Some(steps))
    }

    /// The first variant that takes the arguments.
    fn step(&self, form: Form<'a>, context: &mut Context<'a>) -> Checked<Option<Step>> {
        if form.arguments.len() > connex_isa::MAX_OPERANDS {
            return Ok(None);
        }
        let given = form.arguments.iter().map(|node| self.given(node, context));
        let given = given.collect::<Checked<Vec<_>>>()?;
        let mut variants = self.mnemonics.get(form.head).into_iter().flatten();
        let step = variants.find_map(|&instruction| {
            let operands = self.machine[instruction].operands();
            let arguments = given.iter().zip(operands).map(|(g, o)| self.accept(g, o));
            let arguments = arguments.collect::<Option<_>>()?;
            (given.len() == operands.len()).then_some(Step {
                instruction,
                arguments,
            })
        });
        if let Some(step) = &step {
            trace_temporaries(&self.machine[step.instruction], step, form, context)?;
        }
        Ok(step)
    }

    fn given(&self, node: &'a Node, context: &mut Context<'a>) -> Checked<Given<'a>> {
        if let Some(form) = node
            .as_form()
            .filter(|form| self.is_relocation_operator(form.head))
        {
            return match context.variable(form.only()?) {
                Some((position, local)) if !local.in_register => {
                    Ok(Given::Relocated(form.head, position))
                }
                _ => form
                    .only()?
                    .expected("a constant or an address of the pattern"),
            };
        }
        if let Some((position, local)) = context.variable(node) {
            let bank = local.in_register.then_some(local.mode);
            return Ok(Given::Plain(Argument::Variable(position), bank));
        }
        let (name, stated) = node.split_type();
        let meaning = name.as_symbol().and_then(|name| self.names.get(name));
        if let Some(meaning) = meaning
            && let ExprKind::Register(register) = meaning.kind
        {
            return Ok(Given::Plain(
                Argument::Register(register),
                Some(meaning.mode),
            ));
        }
        if let (Some(name), None, Some(usual)) = (name.as_symbol(), meaning, context.fresh) {
            let (place, mode) = context.temporary(name, stated.map_or(Ok(usual), mode)?);
            return Ok(Given::Plain(Argument::Temporary(place), Some(mode)));
        }
        let value = self.computed(node, &context.scope)?;
        Ok(Given::Plain(Argument::Computed(value), None))
    }

    fn is_relocation_operator(&self, name: &str) -> bool {
        self.machine
            .relocations
            .iter()
            .any(|r| r.operator.as_deref() == Some(name))
    }

    /// The argument for `operand`, if it takes what is given.
    fn accept(&self, given: &Given, operand: &Operand) -> Option<Argument> {
        match (given, &operand.kind) {
            (Given::Plain(argument, Some(bank)), OperandKind::Register { mode, allowed }) => {
                let excluded = matches!(argument, &Argument::Register(r) if !allowed.contains(r));
                (bank == mode && !excluded).then(|| argument.clone())
            }
            (Given::Plain(argument, None), OperandKind::Immediate(immediate)) => {
                may_fit(argument, immediate).then(|| argument.clone())
            }
            (&Given::Relocated(operator, variable), OperandKind::Immediate(immediate)) => {
                let mut relocations = immediate.relocations.iter();
                let id = relocations
                    .find(|&&id| self.machine[id].operator.as_deref() == Some(operator))?;
                Some(Argument::Relocated(*id, variable))
            }
            _ => None,
        }
    }
}

fn may_fit(argument: &Argument, immediate: &Immediate) -> bool {
    match argument {
        Argument::Computed(value) => value
            .as_constant()
            .is_none_or(|value| immediate.fits((value as i32).into())),
        _ => true,
    }
}

/// Checks that a step reads only fresh registers that hold a value, and writes none twice.
fn trace_temporaries(
    instruction: &Instruction,
    step: &Step,
    form: Form,
    context: &mut Context,
) -> Checked<()> {
    let arguments = || {
        (0..)
            .map(Place::Operand)
            .zip(&step.arguments)
            .zip(form.arguments)
    };
    for ((_, argument), node) in arguments().filter(|((place, _), _)| instruction.reads(*place)) {
        if matches!(argument, &Argument::Temporary(t) if !context.temporaries[usize::from(t)].written)
        {
            return Err(node
                .span
                .error(format!("no earlier step gives `{node}` a value")));
        }
    }
    for ((_, argument), node) in arguments().filter(|((place, _), _)| instruction.writes(*place)) {
        let overwrites = match *argument {
            Argument::Temporary(t) => {
                std::mem::replace(&mut context.temporaries[usize::from(t)].written, true)
            }
            Argument::Variable(_) => context.fresh.is_some(),
            _ => false,
        };
        if overwrites {
            return Err(node
                .span
                .error(format!("`{node}` already has a value; use a new name")));
        }
    }
    Ok(())
}
