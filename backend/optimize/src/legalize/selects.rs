//! Turns selects on a scalar condition into branches, unless the machine has a conditional move.

use connex_ir::{Block, Builder, Edge, Function, Op, Operands, Terminator, Type, Value};

use crate::Target;
use crate::edit::{Replacements, split_block};

pub(crate) fn lower_selects(function: &mut Function, target: &Target) -> bool {
    let native = target.has(Op::Select, Type::I32);
    let lowered = |function: &Function, block: Block, index: usize| {
        let wanted = !native || function[function[block].insts[index]].ty == Type::Vector;
        wanted && condition(function, block, index).is_some()
    };
    let mut replacements = Replacements::default();
    for block in function.blocks.keys() {
        // From the end, so that each instruction moves once.
        let mut end = function[block].insts.len();
        while let Some(last) = (0..end).rfind(|&index| lowered(function, block, index)) {
            end = start_of_run(function, block, last);
            branch_around(function, block, end..last + 1, &mut replacements);
        }
    }
    replacements.apply(function)
}

fn condition(function: &Function, block: Block, index: usize) -> Option<Value> {
    let inst = &function[function[block].insts[index]];
    (inst.op == Op::Select && function[inst.args[0]].ty == Type::I32).then(|| inst.args[0])
}

/// Neighbouring selects on one condition share a branch, unless one uses another.
fn start_of_run(function: &Function, block: Block, last: usize) -> usize {
    let insts = &function[block].insts;
    let mut start = last;
    while start > 0
        && condition(function, block, start - 1) == condition(function, block, last)
        && !(insts[start..=last].iter())
            .any(|&later| function[later].args.contains(&insts[start - 1]))
    {
        start -= 1;
    }
    start
}

fn branch_around(
    function: &mut Function,
    block: Block,
    run: std::ops::Range<usize>,
    replacements: &mut Replacements,
) {
    let join = split_block(function, block, run.end);
    let selects = function[block].insts.split_off(run.start);
    for &select in &selects {
        let param = function.add_param(join, function[select].ty);
        replacements.insert(select, param);
    }
    // Each side has a block, for the operands that only it needs to sink into.
    let location = function[selects[0]].location;
    let [then, otherwise] = [1, 2].map(|side| {
        let args: Operands = selects
            .iter()
            .map(|&select| function[select].args[side])
            .collect();
        let arm = function.add_block();
        function[arm].terminator = Terminator::Jump(Edge { to: join, args });
        function[arm].location = location;
        arm
    });
    let condition = function[selects[0]].args[0];
    let mut builder = Builder::at(function, block, location);
    builder.branch(condition, then, otherwise);
}
