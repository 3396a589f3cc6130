//! RTL as the text that a description would have for it.

use crate::{Access, Effect, Expr, ExprKind, Machine, MaskChange, Mode, Pattern, Place};

/// Writes RTL, given the names of its operands or variables.
pub struct Notation<'a> {
    machine: &'a Machine,
    operands: Vec<&'a str>,
}

fn access_name(access: Access, signed: bool) -> &'static str {
    let mut names = Access::NAMES.iter();
    let entry = names.find(|entry| (entry.1, entry.2) == (access, signed));
    entry.expect("every access has a name").0
}

impl<'a> Notation<'a> {
    pub fn new(machine: &'a Machine, operands: impl IntoIterator<Item = &'a str>) -> Notation<'a> {
        let operands = operands.into_iter().collect();
        Notation { machine, operands }
    }

    pub fn expression(&self, expression: &Expr) -> String {
        let head = match &expression.kind {
            &ExprKind::Const(bits) => {
                return match expression.mode.signed(bits) {
                    small @ -255..=255 => small.to_string(),
                    _ => format!("{bits:#x}"),
                };
            }
            &ExprKind::Operand(position) => self.place(Place::Operand(position)),
            &ExprKind::Register(register) => self.place(Place::Register(register)),
            &ExprKind::State(state) => self.place(Place::State(state)),
            ExprKind::Index if expression.mode == Mode::Vector => "index:VHI",
            ExprKind::Index => "index",
            ExprKind::Pc => "pc",
            ExprKind::Active => "active",
            ExprKind::FirstActive => "first_active",
            ExprKind::ShiftRegister => "shift_register",
            ExprKind::Counter(counter) => counter.name(),
            ExprKind::Unary(op, _) => op.name(),
            ExprKind::Binary(op, ..) => op.name(),
            ExprKind::Select(..) => "if_then_else",
            ExprKind::Splat(_) => "splat",
            ExprKind::Load { access, signed, .. } => access_name(*access, *signed),
            ExprKind::Reduce(reduction, _) => reduction.name(),
            ExprKind::Mailbox(half, _) => half.name(),
        };
        let operands: Vec<_> = expression.children().map(|e| self.expression(e)).collect();
        match operands.is_empty() {
            true => head.to_owned(),
            false => format!("({head} {})", operands.join(" ")),
        }
    }

    fn place(&self, place: Place) -> &str {
        match place {
            Place::Operand(position) => self.operands[usize::from(position)],
            Place::Register(register) => &self.machine[register].name,
            Place::State(state) => &self.machine[state].name,
        }
    }

    pub fn effect(&self, effect: &Effect) -> String {
        let text = |expression| self.expression(expression);
        let action = match effect {
            Effect::Set { place, value } => format!("(set {} {})", self.place(*place), text(value)),
            Effect::Store {
                access,
                address,
                value,
                ..
            } => {
                let memory = access_name(*access, false);
                format!("(set ({memory} {}) {})", text(address), text(value))
            }
            Effect::Jump { target, .. } => format!("(set pc {})", text(target)),
            Effect::Fault { cause, .. } => format!("(fault {})", cause.name()),
            Effect::ShiftCells {
                direction,
                fill,
                value,
                count,
            } => {
                let (direction, fill) = (direction.name(), fill.name());
                format!(
                    "(shift_cells {direction} {fill} {} {})",
                    text(value),
                    text(count)
                )
            }
            Effect::Mask(MaskChange::Reset) => "(mask_reset)".into(),
            Effect::Mask(MaskChange::Enter(test)) => format!("(mask_enter {})", text(test)),
            Effect::Mask(MaskChange::Invert) => "(mask_invert)".into(),
            Effect::Mask(MaskChange::Leave) => "(mask_leave)".into(),
            Effect::SetMailbox {
                half,
                thread,
                value,
            } => {
                format!("(set ({} {}) {})", half.name(), text(thread), text(value))
            }
            Effect::Wait(event) => format!("(wait {})", event.name()),
            Effect::Stop => "(stop)".into(),
            Effect::SystemCall => "(system_call)".into(),
        };
        match effect.condition() {
            Some(condition) => format!("(if {} {action})", text(condition)),
            None => action,
        }
    }

    pub fn effects(&self, effects: &[Effect]) -> String {
        let texts: Vec<_> = effects.iter().map(|effect| self.effect(effect)).collect();
        texts.join(" ")
    }

    pub fn pattern(&self, pattern: &Pattern) -> String {
        match pattern {
            Pattern::Value(value) => self.expression(value),
            Pattern::Effects(effects) => self.effects(effects),
        }
    }
}
