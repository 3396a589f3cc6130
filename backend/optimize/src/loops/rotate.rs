//! Turns a loop that tests at the top into a guard and a loop that tests at the bottom.

use connex_ir::{Block, Function, Op, Table, Terminator};

use super::form::shapes;
use crate::analysis::{Flow, Shape};
use crate::edit::{Cloner, edges_to, spill_escaping};
use crate::scalar::promote_slots;
use crate::{Context, Level};

pub(crate) fn rotate_loops(function: &mut Function, context: &Context, flow: &Flow) -> bool {
    let most = if context.level == Level::Size { 2 } else { 20 };
    let mut chosen = shapes(function, flow);
    chosen.retain(|shape| {
        function[shape.header].insts.len() <= most && tests_at_top(function, shape)
    });
    if chosen.is_empty() {
        return false;
    }
    let mut copied = Table::filled(function.blocks.len(), false);
    chosen.iter().for_each(|shape| copied[shape.header] = true);
    spill_escaping(function, &flow.cfg, |home, _| copied[home]);
    for shape in &chosen {
        let source_loop = function[shape.header].source_loop.take();
        let mut cloner = Cloner::default();
        cloner.clone_blocks(function, &[shape.header]);
        edges_to(function, shape.preheader, shape.header)
            .for_each(|edge| edge.to = cloner.block(shape.header));
        let edges = function[shape.header].terminator.edges().iter();
        if let Some(body) = edges.map(|edge| edge.to).find(|&to| shape.contains(to)) {
            function[body].source_loop = function[body].source_loop.or(source_loop);
        }
    }
    promote_slots(function);
    true
}

fn tests_at_top(function: &Function, shape: &Shape) -> bool {
    let exits = |block: Block| {
        let terminator = &function[block].terminator;
        matches!(terminator, Terminator::Branch { .. })
            && terminator
                .edges()
                .iter()
                .any(|edge| !shape.contains(edge.to))
    };
    let mut insts = function[shape.header].insts.iter();
    let copyable = insts.all(|&inst| !matches!(function[inst].op, Op::Asm(_) | Op::StackSave));
    let counts_at_bottom = shape.counter(function, shape.latch).is_some()
        || shape.counter(function, shape.header).is_none();
    copyable
        && shape.header != shape.latch
        && exits(shape.header)
        && !(exits(shape.latch) && counts_at_bottom)
}
