//! Checks the effects of RTL: what an instruction sets, stores, starts and waits for.

use connex_isa::{
    Direction, Effect, Event, Expr, ExprKind, FaultCause, Fill, MaskChange, Mode, Place,
};

use super::Builder;
use super::expression::{Local, coerce};
use crate::source::Checked;
use crate::tree::{Form, Node};

/// The heads of effects.
pub const EFFECTS: &[&str] = &[
    "set",
    "if",
    "fault",
    "shift_cells",
    "mask_reset",
    "mask_enter",
    "mask_invert",
    "mask_leave",
    "wait",
    "stop",
    "system_call",
];

/// Whether two effects of one instruction would contend for the same thing.
fn contend(a: &Effect, b: &Effect) -> bool {
    match (a, b) {
        (Effect::Set { place: a, .. }, Effect::Set { place: b, .. }) => a == b,
        (Effect::Jump { .. }, Effect::Jump { .. } | Effect::Stop)
        | (Effect::Stop, Effect::Jump { .. })
        | (Effect::ShiftCells { .. }, Effect::ShiftCells { .. })
        | (Effect::Mask(_), Effect::Mask(_)) => true,
        _ => false,
    }
}

const MAX_EFFECTS: usize = 16;

impl Builder<'_> {
    /// Parallel effects. `clauses` are the other heads that could have stood among them.
    pub(super) fn effects<'n>(
        &self,
        nodes: impl IntoIterator<Item = &'n Node>,
        scope: &[Local],
        clauses: &[&'static str],
    ) -> Checked<Vec<Effect>> {
        let mut effects = Vec::new();
        for node in nodes {
            let form = node.form()?;
            let effect = self.effect(form, scope, clauses)?;
            if effects.iter().any(|earlier| contend(earlier, &effect)) {
                return Err(form.span.error("an earlier effect already decides this"));
            }
            if effects.len() == MAX_EFFECTS {
                return node.expected(&format!("at most {MAX_EFFECTS} effects"));
            }
            effects.push(effect);
        }
        Ok(effects)
    }

    fn effect(&self, form: Form, scope: &[Local], clauses: &[&'static str]) -> Checked<Effect> {
        let bare = |effect| form.exactly::<0>().map(|_| effect);
        match form.head {
            "set" => self.set(form, scope),
            "if" => self.conditional(form, scope),
            "fault" => Ok(Effect::Fault {
                condition: None,
                cause: form.only()?.keyword(FaultCause::ALL, FaultCause::name)?,
            }),
            "shift_cells" => {
                let [direction, fill, value, count] = form.exactly()?;
                Ok(Effect::ShiftCells {
                    direction: direction.keyword(Direction::ALL, Direction::name)?,
                    fill: fill.keyword(Fill::ALL, Fill::name)?,
                    value: self.in_mode(value, Mode::Vector, scope)?,
                    count: self.in_mode(count, Mode::Scalar, scope)?,
                })
            }
            "mask_reset" => bare(Effect::Mask(MaskChange::Reset)),
            "mask_enter" => {
                let condition = self.in_mode(form.only()?, Mode::Vector, scope)?;
                Ok(Effect::Mask(MaskChange::Enter(condition)))
            }
            "mask_invert" => bare(Effect::Mask(MaskChange::Invert)),
            "mask_leave" => bare(Effect::Mask(MaskChange::Leave)),
            "wait" => Ok(Effect::Wait(form.only()?.keyword(Event::ALL, Event::name)?)),
            "stop" => bare(Effect::Stop),
            "system_call" if self.machine.process.is_none() => {
                Err(form.span.error("`system_call` needs a `define_process`"))
            }
            "system_call" => bare(Effect::SystemCall),
            head => Err(form
                .span
                .unknown("effect", head, EFFECTS.iter().chain(clauses).copied())),
        }
    }

    fn set(&self, form: Form, scope: &[Local]) -> Checked<Effect> {
        let [target, source] = form.exactly()?;
        let Expr { mode, kind } = self.expression(target, scope)?;
        let value = self.in_mode(source, mode, scope)?;
        let set = |place, value| Ok(Effect::Set { place, value });
        match kind {
            ExprKind::Operand(position) if scope[usize::from(position)].in_register => {
                set(Place::Operand(position), value)
            }
            ExprKind::Register(register) => set(Place::Register(register), value),
            ExprKind::State(state) => set(Place::State(state), value),
            ExprKind::Pc => Ok(Effect::Jump {
                condition: None,
                target: value,
            }),
            ExprKind::Load {
                access, address, ..
            } => Ok(Effect::Store {
                condition: None,
                access,
                address: *address,
                value,
            }),
            ExprKind::Mailbox(half, thread) => Ok(Effect::SetMailbox {
                half,
                thread: *thread,
                value,
            }),
            _ => target.expected("a register, a state, memory, a mailbox or `pc`"),
        }
    }

    fn conditional(&self, form: Form, scope: &[Local]) -> Checked<Effect> {
        let [test, body] = form.exactly()?;
        let holds = self.expression(test, scope)?;
        let mut effect = self.effect(body.form()?, scope, &[])?;
        match &mut effect {
            Effect::Fault {
                condition: condition @ None,
                ..
            } => *condition = Some(holds),
            Effect::Jump {
                condition: condition @ None,
                ..
            }
            | Effect::Store {
                condition: condition @ None,
                ..
            } => {
                *condition = Some(coerce(holds, Mode::Scalar, test.span)?);
            }
            _ => return body.expected("a jump, a store or a fault; values use `if_then_else`"),
        }
        Ok(effect)
    }
}
