//! Terms for a description's effects and expansions.

use connex_isa::{
    BinaryOp, Effect, Expansion, Expr, ExprKind, INSTRUCTION_BYTES, Instruction, Machine, Mode,
    Place, Register, VariableKind,
};

use super::term::{Hole, Kind, Term};

/// The predicate of a conditional branch to a label, and the label's position.
pub fn branch_condition(instruction: &Instruction) -> Option<(Term, u8)> {
    let [
        Effect::Jump {
            condition: Some(condition),
            target,
        },
    ] = &instruction.effects[..]
    else {
        return None;
    };
    let ExprKind::Operand(label) = target.kind else {
        return None;
    };
    instruction.operands()[usize::from(label)].immediate()?;
    Some((Term::predicate(condition)?, label))
}

/// Of a jump that leaves its return address somewhere: that place, and its target.
pub fn linked_jump(effects: &[Effect]) -> Option<(Place, &Expr)> {
    let [one, other] = effects else { return None };
    [(one, other), (other, one)]
        .into_iter()
        .find_map(|pair| match pair {
            (
                Effect::Set { place, value },
                Effect::Jump {
                    condition: None,
                    target,
                },
            ) if is_next_address(value) => Some((*place, target)),
            _ => None,
        })
}

fn is_next_address(value: &Expr) -> bool {
    let ExprKind::Binary(BinaryOp::Add, a, b) = &value.kind else {
        return false;
    };
    let mut orders = [(a, b), (b, a)].into_iter();
    orders
        .any(|(pc, step)| pc.kind == ExprKind::Pc && step.as_constant() == Some(INSTRUCTION_BYTES))
}

/// The term for the effects of an instruction or an expansion that has no result.
pub fn effect_term(effects: &[Effect], link: Register) -> Option<Term> {
    let node = |kind, mode, operands: &[&Expr]| {
        let operands = operands
            .iter()
            .map(|expr| Term::of(expr))
            .collect::<Option<_>>()?;
        Some(Term::node(kind, mode, operands))
    };
    if let Some((_, target)) =
        linked_jump(effects).filter(|&(place, _)| place == Place::Register(link))
    {
        return node(Kind::Call, Mode::Scalar, &[target]);
    }
    let mut main = effects
        .iter()
        .filter(|effect| !matches!(effect, Effect::Fault { .. }));
    match (main.next()?, main.next()) {
        (
            Effect::Store {
                condition: None,
                access,
                address,
                value,
            },
            None,
        ) => node(Kind::Store(access.bytes), value.mode, &[address, value]),
        (
            Effect::Jump {
                condition: None,
                target,
            },
            None,
        ) => node(Kind::Jump, Mode::Scalar, &[target]),
        _ => None,
    }
}

/// The holes for an expansion's variables.
pub fn expansion_holes(expansion: &Expansion) -> Vec<Hole> {
    let holes = expansion
        .variables
        .iter()
        .map(|variable| match variable.kind {
            VariableKind::Value(mode) => Hole::Value(mode),
            VariableKind::Constant { min, max } => Hole::Number {
                min,
                max,
                scale: 1,
                lines: false,
            },
            VariableKind::Address => Hole::Known,
        });
    holes.collect()
}

/// The term for an expansion's pattern or rewrite.
pub fn expansion_term(pattern: &connex_isa::Pattern, machine: &Machine) -> Option<Term> {
    match pattern {
        connex_isa::Pattern::Value(expr) => Term::of(expr),
        connex_isa::Pattern::Effects(effects) => effect_term(effects, machine.convention.link),
    }
}
