//! Calls that end a function: those of itself become loops, and the others are marked.

use connex_ir::{
    Binary, Block, Builder, Call, Cfg, Edge, Function, Op, Operands, Terminator, Value,
};

use crate::Context;
use crate::analysis::{Aliases, Object};
use crate::edit::{Replacements, arguments, instructions, matches_signature, split_entry};

/// What a block returns, at once or by way of a block that does nothing else.
fn returned(function: &Function, block: Block) -> Option<Option<Value>> {
    match &function[block].terminator {
        Terminator::Return(value) => Some(*value),
        Terminator::Jump(edge) if function[edge.to].insts.is_empty() => {
            let Terminator::Return(value) = function[edge.to].terminator else {
                return None;
            };
            Some(value.map(|value| function.before_edge(edge, value)))
        }
        _ => None,
    }
}

fn is_plain_call(function: &Function, inst: Value) -> bool {
    matches!(function[inst].op, Op::Call(Call { masked: false, .. }))
}

/// Whether nothing that is called can see the frame.
fn has_private_frame(function: &Function, context: &Context) -> bool {
    let grows = instructions(function)
        .any(|inst| matches!(function[inst].op, Op::StackAllocate | Op::VariadicArguments));
    let escapes = || {
        Aliases::new(function, &Cfg::new(function), context)
            .escaped()
            .any(|object| matches!(object, Object::Slot(_)))
    };
    !grows && !function.variadic && (function.slots.is_empty() || !escapes())
}

pub(crate) fn mark_tail_calls(function: &mut Function, context: &Context) -> bool {
    let ends = |block: Block| {
        let (&call, result) = (function[block].insts.last()?, returned(function, block)?);
        (is_plain_call(function, call) && result.is_none_or(|result| result == call))
            .then_some((block, call, result))
    };
    let calls: Vec<_> = function.blocks.keys().filter_map(ends).collect();
    if calls.is_empty() || !has_private_frame(function, context) {
        return false;
    }
    for (block, call, result) in calls {
        if let Op::Call(flags) = &mut function[call].op {
            flags.tail = true;
        }
        function[block].terminator = Terminator::Return(result);
    }
    true
}

/// A call of the function itself, whose result is returned, perhaps after one operation with `other`.
struct Recursion {
    block: Block,
    call: Value,
    pending: Option<(Binary, Value)>,
}

impl Recursion {
    /// Replaces the call by a jump to `body`. `total` is the parameter that gathers what is pending.
    fn jump_back(self, function: &mut Function, body: Block, total: Option<(Binary, Value)>) {
        let Recursion {
            block,
            call,
            pending,
        } = self;
        let mut args = Operands::from(arguments(&function[call]));
        let mut insts = std::mem::take(&mut function[block].insts);
        insts.retain(|&inst| inst != call && !function[inst].args.contains(&call));
        function[block].insts = insts;
        let mut builder = Builder::at(function, block, function[call].location);
        args.extend(total.map(|(op, total)| {
            pending.map_or(total, |(_, other)| builder.binary(op, total, other))
        }));
        builder.jump(body, &args);
    }
}

fn recursion(function: &Function, block: Block) -> Option<Recursion> {
    let (insts, result) = (&function[block].insts, returned(function, block)?);
    let position = insts
        .iter()
        .rposition(|&inst| !function[inst].op.is_pure())?;
    let call = insts[position];
    if function.callee(call) != Some(function.symbol)
        || !is_plain_call(function, call)
        || !matches_signature(function, call, function)
    {
        return None;
    }
    let mut users = insts[position + 1..]
        .iter()
        .filter(|&&inst| function[inst].args.contains(&call));
    let pending = match (users.next(), users.next()) {
        (None, _) if result.is_none_or(|result| result == call) => None,
        (Some(&last), None) if result == Some(last) && insts.last() == Some(&last) => {
            let Op::Binary(op @ (Binary::Add | Binary::Mul)) = function[last].op else {
                return None;
            };
            Some((op, *function[last].args.iter().find(|&&arg| arg != call)?))
        }
        _ => return None,
    };
    Some(Recursion {
        block,
        call,
        pending,
    })
}

/// An addition or multiplication that waits for the result is gathered on the way down instead.
pub(crate) fn loop_tail_recursion(function: &mut Function, context: &Context) -> bool {
    let find = |function: &Function| -> Vec<Recursion> {
        function
            .blocks
            .keys()
            .filter_map(|block| recursion(function, block))
            .collect()
    };
    if !context.has_body(function.symbol)
        || find(function).is_empty()
        || !has_private_frame(function, context)
    {
        return false;
    }
    let body = split_entry(function);
    let mut replacements = Replacements::default();
    let mut first = Operands::from(function.params());
    for &param in &first {
        let varying = function.add_param(body, function[param].ty);
        replacements.insert(param, varying);
    }
    replacements.apply(function);
    let mut recursions = find(function);
    let op = recursions
        .iter()
        .find_map(|it| it.pending.map(|pending| pending.0));
    recursions.retain(|it| it.pending.is_none_or(|pending| Some(pending.0) == op));
    let total = op.map(|op| {
        first.push(function.constant(function.result, (op == Binary::Mul).into()));
        (op, function.add_param(body, function.result))
    });
    function[Function::ENTRY].terminator = Terminator::Jump(Edge {
        to: body,
        args: first,
    });
    function.restrict = 0;
    for recursion in recursions {
        recursion.jump_back(function, body, total);
    }
    for block in function.blocks.keys() {
        if let (Some((op, total)), &Terminator::Return(Some(value))) =
            (total, &function[block].terminator)
        {
            let mut builder = Builder::ending(function, block);
            let result = builder.binary(op, total, value);
            builder.terminate(Terminator::Return(Some(result)));
        }
    }
    true
}
