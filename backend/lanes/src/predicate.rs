//! Keeps the inactive cells from writing, counting or faulting in one instruction.

use connex_ir::{Binary, Builder, Function, Op, Reduction, Type, Value};
use connex_optimize::edit::new_slot;

use crate::Obstacle;
use crate::mask::{Literal, is_boolean, range_anywhere};

/// Whether an instruction differs under a mask.
pub fn needs_mask(function: &Function, inst: Value) -> bool {
    let data = &function[inst];
    match data.op {
        Op::Store(access) => access.is_line(),
        Op::Load(_) => function[data.args[0]].ty == Type::Vector,
        Op::Reduce(_) => true,
        _ => data.ty == Type::Vector && may_divide_by_zero(function, inst),
    }
}

/// Whether an instruction of the controller must not run unless some cell is active.
pub fn needs_a_cell(function: &Function, inst: Value) -> bool {
    match function[inst].op {
        Op::Load(access) => !access.is_line() || access.volatile,
        Op::Builtin(_) => true,
        _ => function[inst].ty != Type::Vector && may_divide_by_zero(function, inst),
    }
}

fn may_divide_by_zero(function: &Function, inst: Value) -> bool {
    let data = &function[inst];
    matches!(data.op, Op::Binary(op) if op.divides())
        && range_anywhere(function, data.args[1]).contains(0)
}

/// Rewrites the operands of an instruction that the caller is about to append.
pub fn predicate(builder: &mut Builder, inst: Value, active: Literal) -> Result<(), Obstacle> {
    let data = builder.function[inst].clone();
    let mut args = data.args;
    match data.op {
        op if !needs_mask(builder.function, inst) && op.has_effects() => {
            let action = match op {
                Op::Call(_) => "calls a function",
                Op::Load(_) => "reads a volatile object",
                Op::Store(_) | Op::CopyBytes { .. } | Op::FillBytes { .. } => "writes main memory",
                _ => "has an effect on the controller",
            };
            let reason = format!("it {action} under a condition that differs between cells");
            return Err(Obstacle::new(data.location, reason));
        }
        _ if !needs_mask(builder.function, inst) => return Ok(()),
        Op::Reduce(Reduction::Any) if is_boolean(builder.function, args[0]) => {
            args[0] = active
                .and(builder, Literal::boolean(args[0]))
                .vector(builder);
        }
        Op::Store(_) | Op::Reduce(_) => {
            let operands = if data.ty == Type::Void { 2 } else { 1 };
            let own = args
                .drain(operands..)
                .next()
                .map(|own| Literal::nonzero(builder, own));
            args.push(
                own.map_or(active, |own| active.and(builder, own))
                    .vector(builder),
            );
        }
        Op::Load(_) => {
            // A line of the thread's own stack exists, and no transfer is filling it.
            let line = new_slot(builder.function, Type::Vector);
            let harmless = builder.splat(line);
            args[0] = active.select(builder, args[0], harmless);
        }
        _ => {
            let inactive = active.negated().vector(builder);
            args[1] = builder.binary(Binary::Or, args[1], inactive);
        }
    }
    builder.function[inst].args = args;
    Ok(())
}
