//! Leads a launch that has done all of a loop's iterations past the loop, through a copy of its header.
//! The original loop is then entered only as the source enters it, and is optimized as if nothing had happened.

use connex_ir::{Block, Function, Terminator};
use connex_optimize::analysis::Flow;
use connex_optimize::edit;

pub struct Finished {
    /// Ends in a jump that gives the header's parameters their last values.
    pub done: Block,
    pub header: Block,
}

pub fn bypass(function: &mut Function, launches: &[Finished]) {
    let flow = Flow::new(function);
    let exit_of = |header: Block| {
        let id = flow
            .loops
            .of(header)
            .filter(|&id| flow.loops[id].header == header)?;
        let edges = flow.loops[id].blocks.iter().flat_map(|&from| {
            function[from]
                .terminator
                .edges()
                .iter()
                .enumerate()
                .map(move |edge| (from, edge))
        });
        let exits: Vec<_> = edges
            .filter(|(_, (_, edge))| !flow.loops.contains(id, edge.to))
            .collect();
        if let [(from, (index, _))] = exits[..] {
            (from == header).then_some(index)
        } else {
            None
        }
    };
    let chosen: Vec<(&Finished, usize)> = launches
        .iter()
        .filter_map(|launch| Some((launch, exit_of(launch.header)?)))
        .collect();
    let leaves = |home: Block, user: Block| {
        chosen.iter().any(|(launch, _)| launch.header == home)
            && flow
                .loops
                .of(home)
                .is_some_and(|id| !flow.loops.contains(id, user))
    };
    edit::spill_escaping(function, &flow.cfg, leaves);
    for (launch, exit) in chosen {
        let mut cloner = edit::Cloner::default();
        cloner.clone_blocks(function, &[launch.header]);
        let copy = cloner.block(launch.header);
        function[copy].terminator =
            Terminator::Jump(function[copy].terminator.edges()[exit].clone());
        function[copy].source_loop = None;
        function[launch.done].terminator.edges_mut()[0].to = copy;
    }
}
