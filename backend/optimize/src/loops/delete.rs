//! Removes counted loops that have no effect and whose values nothing uses afterwards. C lets a loop
//! that tests a variable and does nothing be assumed to end.

use connex_ir::{Function, Loop, Table, Terminator};

use super::form::shapes;
use crate::Context;
use crate::analysis::Flow;
use crate::edit::for_each_use;
use crate::scalar::must_stay;

pub(crate) fn delete_loops(function: &mut Function, context: &Context, flow: &Flow) -> bool {
    let loops = &flow.loops;
    let mut needed: Table<Loop, bool> = Table::filled(loops.all.len(), false);
    for &block in flow.cfg.order() {
        if let Some(id) = loops.of(block).filter(|&id| !needed[id]) {
            needed[id] = function[block]
                .insts
                .iter()
                .any(|&inst| must_stay(function, context, inst));
        }
    }
    if needed.values().all(|&needed| needed) {
        return false;
    }
    let homes = function.homes(&flow.cfg);
    for_each_use(function, &flow.cfg, |user, value| {
        for id in homes[value]
            .into_iter()
            .flat_map(|home| loops.around(home))
            .take_while(|&id| !loops.contains(id, user))
        {
            needed[id] = true;
        }
    });
    let mut deleted = Table::filled(loops.all.len(), false);
    for shape in shapes(function, flow) {
        if needed[shape.id] || !loops[shape.id].children.iter().all(|&child| deleted[child]) {
            continue;
        }
        let &[(from, index)] = &shape.exits(function)[..] else {
            continue;
        };
        let exit = function[from].terminator.edges()[index].clone();
        let invariant = exit.args.iter().all(|&arg| !shape.defines(&homes, arg));
        if invariant && shape.counter(function, from).is_some() {
            function[shape.preheader].terminator = Terminator::Jump(exit);
            deleted[shape.id] = true;
        }
    }
    deleted.values().any(|&deleted| deleted)
}
