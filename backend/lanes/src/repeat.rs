//! Peels and unrolls a divergent loop once it is masked. An iteration without active cells then
//! changes nothing, so only the last copy asks whether any remain.

use connex_ir::{Block, Function, SourceLoop, Terminator};
use connex_optimize::edit::Cloner;

use crate::plan::Repetition;

/// A loop whose values enter, go round and leave in variables.
pub struct Body<'a> {
    /// The block that jumps to it.
    pub entry: Block,
    /// The header first.
    pub blocks: &'a [Block],
    pub latch: Block,
    /// The block whose branch is the counted exit.
    pub counting: Option<Block>,
}

pub fn repeat(function: &mut Function, body: Body, repetition: Repetition) {
    let Repetition {
        peeled,
        stride,
        counted,
        ..
    } = repetition;
    let header = body.blocks[0];
    let source_loop = function[header].source_loop.take();
    let mut copies = vec![Cloner::default(); (peeled + stride) as usize];
    // The last one maps every block to itself.
    for copy in copies.iter_mut().rev().skip(1) {
        copy.clone_blocks(function, body.blocks);
    }
    for pair in copies.windows(2) {
        function[pair[0].block(body.latch)].terminator =
            Terminator::Jump(pair[1].block(header).into());
    }
    let round = copies[peeled as usize].block(header);
    function[body.entry].terminator = Terminator::Jump(copies[0].block(header).into());
    function[body.latch].terminator.edges_mut()[0].to = round;
    function[round].source_loop = source_loop.map(|source| SourceLoop {
        unroll: Some(1),
        trips: None,
        ..source
    });
    let Some((block, ((_, exit), iteration))) = body.counting.zip(counted) else {
        return;
    };
    let leaving = iteration
        .checked_sub(peeled)
        .map_or(iteration, |later| peeled + later % stride);
    for (index, copy) in (0..).zip(&copies) {
        match &mut function[copy.block(block)].terminator {
            Terminator::Branch { hint, .. } if index == leaving => {
                hint.taken = None;
                let skipped = [0, 1].map(|side| if side == exit { leaving } else { stride - 1 });
                hint.probe = hint
                    .probe
                    .map(|probe| probe.with_skipped(1 - exit, skipped));
            }
            terminator => *terminator = Terminator::Jump(terminator.edges()[1 - exit].clone()),
        }
    }
}
