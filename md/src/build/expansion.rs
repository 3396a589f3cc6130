//! Expansions, which tell the selector how to compute what no one instruction does.
//!
//! A *fallback* is an expansion that is kept only if no instruction and no sequence computes its
//! pattern, so that a machine pays nothing for the ones it does not need.

use connex_isa::{
    Argument, Effect, Expansion, Expr, ExprKind, Mode, OperandKind, Pattern, Place, Register,
    Replacement, Step, Variable, VariableKind,
};

use super::Builder;
use super::effect::EFFECTS;
use super::expression::{Local, operation};
use super::parameters::identifier;
use super::steps::Context;
use crate::definitions::{Definition, mode};
use crate::source::Checked;
use crate::tree::{Form, Kind, Node};

const MAX_VARIABLES: usize = 8;
/// The type of a variable that stands for any link-time constant.
const ADDRESS: &str = "address";
/// The fresh register that receives a pattern's value.
const RESULT: &str = "result";

/// The holes of a pattern.
#[derive(Default)]
struct Variables<'a> {
    scope: Vec<Local<'a>>,
    list: Vec<Variable>,
}

fn is_effect(node: &Node) -> bool {
    node.as_form()
        .is_some_and(|form| form.head == "parallel" || EFFECTS.contains(&form.head))
}

/// Whether no operand occurs twice, as one does in a square. `seen` has a bit for each so far.
fn is_general(value: &Expr, seen: &mut u32) -> bool {
    match value.kind {
        ExprKind::Operand(position) => {
            std::mem::replace(seen, *seen | 1 << position) >> position & 1 == 0
        }
        _ => value.children().all(|child| is_general(child, seen)),
    }
}

impl<'a> Builder<'a> {
    pub(super) fn expansions(&mut self) -> Checked<()> {
        for definition in self.definitions.of("define_expand") {
            self.expansion(definition, None)?;
        }
        let direct = self.direct_shapes();
        for definition in self.definitions.of("define_fallback") {
            self.expansion(definition, Some(&direct))?;
        }
        Ok(())
    }

    /// The values that an instruction or a sequence computes from registers alone.
    fn direct_shapes(&self) -> Vec<Expr> {
        let instructions = self.machine.instructions.iter().filter(|instruction| {
            instruction.only_computes()
                && instruction
                    .operands()
                    .iter()
                    .all(|operand| operand.immediate().is_none_or(|code| code.min == code.max))
        });
        let results = instructions.filter_map(|instruction| Some(instruction.result()?.1));
        let sequences = self.machine.expansions.iter().filter_map(|expansion| {
            let in_registers = |v: &Variable| matches!(v.kind, VariableKind::Value(_));
            match (&expansion.pattern, &expansion.replacement) {
                (Pattern::Value(value), Replacement::Sequence { .. }) => expansion
                    .variables
                    .iter()
                    .all(in_registers)
                    .then_some(value),
                _ => None,
            }
        });
        results
            .chain(sequences)
            .filter(|value| is_general(value, &mut 0))
            .cloned()
            .collect()
    }

    fn expansion(&mut self, definition: Definition<'a>, direct: Option<&[Expr]>) -> Checked<()> {
        let (_, parts) = definition.form.clauses_and_others(&[])?;
        let &[written, replacement] = &parts[..] else {
            return Err(definition
                .form
                .span
                .error("expected a pattern and its replacement"));
        };
        let mut variables = Variables::default();
        self.find_variables(written, Mode::Scalar, &mut variables)?;
        let pattern = self.pattern(written, None, &variables.scope)?;
        let needless = match (&pattern, direct) {
            (Pattern::Value(value), Some(direct)) => direct.iter().any(|d| d.same_shape(value)),
            _ => false,
        };
        if needless || self.machine.array.is_none() && pattern.uses_array() {
            return Ok(());
        }
        let replacement = self.replacement(replacement, &pattern, definition, variables.scope)?;
        if let Some(replacement) = replacement {
            self.expansion_spans.push(written.span);
            self.machine.expansions.push(Expansion {
                variables: variables.list,
                pattern,
                replacement,
            });
        }
        Ok(())
    }

    /// Makes a variable of each new name. One without a type takes the nearest stated mode.
    fn find_variables(
        &self,
        node: &'a Node,
        usual: Mode,
        found: &mut Variables<'a>,
    ) -> Checked<()> {
        if let Kind::List(_) = node.kind {
            let (form, stated) = operation(node)?;
            let keywords = match form.head {
                "shift_cells" => 2,
                "fault" | "wait" => 1,
                _ => 0,
            };
            let mut operands = form.arguments.iter().skip(keywords);
            return operands
                .try_for_each(|o| self.find_variables(o, stated.unwrap_or(usual), found));
        }
        let (name, stated) = node.split_type();
        let is_new = |name: &&str| {
            !self.names.contains_key(name) && found.scope.iter().all(|local| local.name != *name)
        };
        let Some(name) = name.as_symbol().filter(is_new) else {
            return Ok(());
        };
        if found.list.len() == MAX_VARIABLES {
            return node.expected(&format!("at most {MAX_VARIABLES} variables"));
        }
        let kind = stated.map_or(Ok(VariableKind::Value(usual)), |t| self.variable_kind(t))?;
        found.scope.push(match kind {
            VariableKind::Value(mode) => Local {
                name,
                mode,
                in_register: true,
            },
            _ => Local::constant(name),
        });
        found.list.push(Variable {
            name: name.to_owned(),
            kind,
        });
        Ok(())
    }

    fn variable_kind(&self, stated: &Node) -> Checked<VariableKind> {
        if stated.as_symbol() == Some(ADDRESS) {
            return Ok(VariableKind::Address);
        }
        if let Ok(mode) = mode(stated) {
            return Ok(VariableKind::Value(mode));
        }
        match self.operand_kind(stated)? {
            OperandKind::Immediate(range) if range.scale == 1 && !range.pc_relative => {
                Ok(VariableKind::Constant {
                    min: range.min,
                    max: range.max,
                })
            }
            _ => stated.expected("a mode, a plain range or `address`"),
        }
    }

    /// A value, an effect or `(parallel EFFECT ...)`; of the same sort as `like`, if given.
    fn pattern(&self, node: &Node, like: Option<&Pattern>, scope: &[Local]) -> Checked<Pattern> {
        match like {
            Some(Pattern::Value(value)) => {
                self.in_mode(node, value.mode, scope).map(Pattern::Value)
            }
            None if !is_effect(node) => self.expression(node, scope).map(Pattern::Value),
            _ => {
                let effects = match node.form()? {
                    form if form.head == "parallel" => form.arguments,
                    _ => std::slice::from_ref(node),
                };
                self.effects(effects, scope, &[]).map(Pattern::Effects)
            }
        }
    }

    fn replacement(
        &self,
        node: &'a Node,
        pattern: &Pattern,
        definition: Definition<'a>,
        scope: Vec<Local<'a>>,
    ) -> Checked<Option<Replacement>> {
        let form = node.form()?;
        match form.head {
            "rewrite" => Ok(Some(Replacement::Rewrite(self.pattern(
                form.only()?,
                Some(pattern),
                &scope,
            )?))),
            "library" => Ok(Some(Replacement::Library(
                identifier(form.only()?)?.to_owned(),
            ))),
            "emit" => {
                let context = Context {
                    definition,
                    scope,
                    temporaries: Vec::new(),
                    fresh: Some(Mode::Scalar),
                };
                self.sequence(form, pattern, context)
            }
            head => Err(form
                .span
                .unknown("replacement", head, ["rewrite", "emit", "library"])),
        }
    }

    /// Reads `(emit STEP ...)`; `None` if one of its instructions has been removed.
    fn sequence(
        &self,
        form: Form<'a>,
        pattern: &Pattern,
        mut context: Context<'a>,
    ) -> Checked<Option<Replacement>> {
        if let Pattern::Value(value) = pattern {
            context.fresh = Some(value.mode);
            context.temporary(RESULT, value.mode);
        }
        form.shift("an instruction")?;
        let Some(steps) = self.steps(form.arguments, &mut context)? else {
            return Ok(None);
        };
        if let Some(unset) = context.temporaries.iter().find(|each| !each.written) {
            let message = format!("no step gives `{}` a value", unset.name);
            return Err(form.span.error(message));
        }
        for (step, node) in steps.iter().zip(form.arguments) {
            if let Some(register) = self.overwritten(step, pattern) {
                let name = &self.machine[register].name;
                let message = format!(
                    "this step overwrites `{name}`, where the compiler may keep a value; \
                     use a fresh register or a state"
                );
                return Err(node.span.error(message));
            }
        }
        let temporaries = context.temporaries.iter().map(|each| each.mode).collect();
        Ok(Some(Replacement::Sequence { temporaries, steps }))
    }

    /// A register that the compiler allocates, and that a step sets though its pattern does not.
    fn overwritten(&self, step: &Step, pattern: &Pattern) -> Option<Register> {
        let convention = &self.machine.convention;
        let is_meant = |register| {
            let sets = |it: &Effect| matches!(*it, Effect::Set { place, .. } if place == Place::Register(register));
            matches!(pattern, Pattern::Effects(effects) if effects.iter().any(sets))
        };
        let places = self.machine[step.instruction].sets();
        let mut registers = places.filter_map(|(place, _)| match place {
            Place::Register(register) => Some(register),
            Place::Operand(position) => match step.arguments[usize::from(position)] {
                Argument::Register(register) => Some(register),
                _ => None,
            },
            Place::State(_) => None,
        });
        registers.find(|register| {
            let mut allocated = convention
                .caller_saved
                .iter()
                .chain(&convention.callee_saved);
            allocated.any(|it| it == register) && !is_meant(*register)
        })
    }
}
