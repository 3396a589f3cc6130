//! What a loop may do if cells are to run iterations that the program never comes to.

use connex_ir::{Loop, Op, Value};

use crate::nest::{Nest, Reduction};
use crate::obstacle::{Obstacle, Result};

/// Cells run ahead of the exit, so a search may do nothing that could be seen or go wrong.
pub fn check_search(nest: &Nest, reductions: &[Reduction]) -> Result<()> {
    check_harmless(nest, |_| true)?;
    let ends = |id: Loop| id == nest.root || nest.counts[id].is_some();
    match reductions.is_empty() && nest.loops().all(ends) {
        true => Ok(()),
        false => Err(Obstacle::new(
            "it may leave early, and also keeps a total or loops on its data",
        )
        .remedy("find the end in one loop, and do the work in another")),
    }
}

/// Checks that the chosen instructions may run in iterations that the program never comes to.
pub fn check_harmless(nest: &Nest, chosen: impl Fn(Value) -> bool) -> Result<()> {
    let reaches_far = |inst| {
        nest.references
            .iter()
            .any(|it| it.inst == inst && !it.is_affine() && it.object_bytes.is_none())
    };
    for (_, inst) in nest.instructions(nest.root).filter(|each| chosen(each.1)) {
        let data = &nest.function[inst];
        let harmless = match data.op {
            Op::Load(_) => !reaches_far(inst),
            Op::Binary(op) if op.divides() => !nest.ranges[data.args[1]].contains(0),
            op => !op.may_fault(),
        };
        if !harmless {
            return Err(
                Obstacle::new("it may leave early, and also writes or may fault")
                    .at(data.location)
                    .remedy("find the end in one loop, and do the work in another"),
            );
        }
    }
    Ok(())
}
