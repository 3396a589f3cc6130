//! Gives an arm a second copy, without its mask, for when all cells take it.

use connex_ir::{Block, BranchHint, Builder, Coherence, Function, Op, Reduction, Terminator, Type};
use connex_optimize::edit::{Cloner, split_block};

use crate::cost::{MASKING, Model, divergent_condition, hint_of, merged_values, probe_of_test};
use crate::mask::Literal;
use crate::predicate::needs_mask;
use crate::schedule::{Arrival, Schedule};

const MOST_INSTRUCTIONS: usize = 400;

/// Tells whether it copied anything. An arm inside a copied one is left alone, so code at most doubles.
pub fn copy_unanimous_arms(function: &mut Function, schedule: &Schedule, model: &Model) -> bool {
    let arrivals = schedule.arrivals(function);
    let mut chosen: Vec<(Block, usize)> = Vec::new();
    for &arm in &schedule.order {
        let Arrival::Branched(index) = arrivals[arm] else {
            continue;
        };
        let (fork, region) = (schedule.parent(arm), schedule.region(arm));
        let size: usize = region
            .iter()
            .map(|&block| function[block].insts.len())
            .sum();
        let ends_loop = |&block: &Block| {
            schedule
                .repeats(function, block)
                .is_some_and(|header| !schedule.is_within(header, arm))
        };
        let taken = chosen.last().is_some_and(|&(last, _)| {
            schedule.is_within(arm, last) || schedule.parent(last) == fork
        });
        let dissent = hint_of(function, fork, 1 - index);
        if !taken
            && size <= MOST_INSTRUCTIONS
            && !region.iter().any(ends_loop)
            && (dissent.taken, dissent.coherence) != (None, Coherence::Unknown)
            && model
                .prices
                .test_pays(dissent, saving(function, schedule, model, arm, index))
        {
            chosen.push((arm, index));
        }
    }
    for &(arm, index) in &chosen {
        copy_arm(function, schedule, arm, index);
    }
    !chosen.is_empty()
}

/// What is saved by running the copy, and neither the masked arm nor the other one.
fn saving(
    function: &Function,
    schedule: &Schedule,
    model: &Model,
    arm: Block,
    index: usize,
) -> f32 {
    let masked = |&block: &Block| {
        let insts = function[block]
            .insts
            .iter()
            .filter(|&&inst| needs_mask(function, inst));
        insts.count()
            + merged_values(function, schedule, block)
            + usize::from(divergent_condition(function, block).is_some())
    };
    let other = function[schedule.parent(arm)].terminator.edges()[1 - index].to;
    let alone = schedule.flow.cfg.predecessors(other).len() == 1;
    let skipped = if alone {
        model.regions[other].min(model.prices.test())
    } else {
        0.0
    };
    MASKING * schedule.region(arm).iter().map(masked).sum::<usize>() as f32 + skipped
}

fn copy_arm(function: &mut Function, schedule: &Schedule, arm: Block, index: usize) {
    let fork = schedule.parent(arm);
    let condition = divergent_condition(function, fork).expect("the arm's branch diverges");
    let mut cloner = Cloner::default();
    cloner.clone_blocks(function, schedule.region(arm));
    let mut edge = function[fork].terminator.edges()[index].clone();
    edge.to = cloner.block(arm);
    let taken = match hint_of(function, fork, index).coherence {
        Coherence::Measured { all, .. } => u16::from(all) * 257,
        _ => 49152,
    };
    let probe = probe_of_test(hint_of(function, fork, 1 - index));
    let masked = split_block(function, fork, function[fork].insts.len());
    let builder = &mut Builder::new(function, fork);
    builder.location = builder.function[masked].location;
    let others = Literal::nonzero(builder, condition)
        .on_edge(1 - index)
        .vector(builder);
    let condition = builder.inst(Op::Reduce(Reduction::Any), Type::I32, &[others]);
    builder.terminate(Terminator::Branch {
        condition,
        edges: [masked.into(), edge],
        hint: BranchHint {
            taken: Some(!taken),
            coherence: Coherence::Unknown,
            probe,
        },
    });
}
