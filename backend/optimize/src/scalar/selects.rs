//! If-conversion: a branch around a few harmless instructions becomes selects.

use connex_ir::{
    Block, Builder, Cfg, Coherence, Edge, Function, Op, Operands, Table, Terminator, Type, Unary,
    Value,
};

use crate::Context;
use crate::edit::Replacements;
use crate::loops::is_speculable;

/// Converts, innermost first, every branch whose two arms have at most `budget` instructions
/// together, unless its cells are said to agree.
pub fn convert_branches(function: &mut Function, budget: usize) -> bool {
    convert(function, budget, |_, _| true)
}

/// Converts only the branches that then simplify to arithmetic.
pub(crate) fn form_selects(function: &mut Function, context: &Context) -> bool {
    convert(function, 1, |function, pairs| {
        let &[[a, b]] = pairs else { return false };
        let negates = |one: Value, other: Value| {
            function[one].op == Op::Unary(Unary::Neg) && function[one].args[0] == other
        };
        let has_abs = context.target.has(Op::Unary(Unary::Abs), Type::I32);
        let is_flag = matches!(
            [a, b].map(|arm| function.bits_of(arm)),
            [Some(0), Some(1)] | [Some(1), Some(0)]
        );
        function[a].ty == Type::I32 && (is_flag || has_abs && (negates(a, b) || negates(b, a)))
    })
}

fn convert(
    function: &mut Function,
    budget: usize,
    wanted: impl Fn(&Function, &[[Value; 2]]) -> bool,
) -> bool {
    let cfg = Cfg::new(function);
    let mut entries: Table<Block, usize> = function
        .blocks
        .keys()
        .map(|block| cfg.predecessors(block).len())
        .collect();
    let (mut replacements, mut changed) = (Replacements::default(), false);
    for &block in cfg.order().iter().rev() {
        let Some(diamond) = Diamond::at(function, &entries, block, budget) else {
            continue;
        };
        let differing: Vec<_> = (diamond.pairs.iter().copied())
            .filter(|[a, b]| a != b)
            .collect();
        if !wanted(function, &differing) {
            continue;
        }
        let args = diamond.flatten(function, block);
        entries[diamond.join] -= 1;
        changed = true;
        // An enclosing branch must see one block here.
        if entries[diamond.join] == 1 && function[diamond.join].insts.len() <= budget {
            let join = std::mem::take(&mut function[diamond.join]);
            join.params
                .iter()
                .zip(args)
                .for_each(|(&param, arg)| replacements.insert(param, arg));
            function[block].insts.extend(join.insts);
            (function[block].terminator, function[block].location) =
                (join.terminator, join.location);
        }
    }
    replacements.apply(function);
    changed
}

/// A branch whose two ways meet again, each at once or after one harmless block.
struct Diamond {
    condition: Value,
    arms: [Option<Block>; 2],
    join: Block,
    /// What the two ways pass to each of the join's parameters.
    pairs: Vec<[Value; 2]>,
}

impl Diamond {
    fn at(
        function: &Function,
        entries: &Table<Block, usize>,
        block: Block,
        budget: usize,
    ) -> Option<Diamond> {
        let &Terminator::Branch {
            condition,
            ref edges,
            hint,
        } = &function[block].terminator
        else {
            return None;
        };
        let mut sides = (edges.each_ref()).map(|edge| side(function, entries, edge, budget));
        if let Some(direct) = (0..2).find(|&index| edges[index].to == sides[1 - index].1.to) {
            sides[direct] = (None, &edges[direct]);
        }
        let (arms, [then, otherwise]) = (sides.map(|side| side.0), sides.map(|side| side.1));
        let sizes = arms.iter().flatten().map(|&arm| function[arm].insts.len());
        let pairs = then.args.iter().zip(&otherwise.args).map(|(&a, &b)| [a, b]);
        let converts = then.to == otherwise.to
            && sizes.sum::<usize>() <= budget
            && matches!(hint.coherence, Coherence::Unknown | Coherence::Masked);
        converts.then(|| Diamond {
            condition,
            arms,
            join: then.to,
            pairs: pairs.collect(),
        })
    }

    /// Moves both arms into the branch's block, and gives the arguments of its jump to the join.
    fn flatten(&self, function: &mut Function, block: Block) -> Operands {
        for arm in self.arms.into_iter().flatten() {
            let insts = std::mem::take(&mut function[arm]).insts;
            function[block].insts.extend(insts);
        }
        let mut builder = Builder::ending(function, block);
        let select = |&[a, b]: &[Value; 2]| builder.select(self.condition, a, b);
        let args: Operands = self.pairs.iter().map(select).collect();
        builder.jump(self.join, &args);
        args
    }
}

/// The arm that an edge enters, if it is one, and the edge that goes on from there.
fn side<'f>(
    function: &'f Function,
    entries: &Table<Block, usize>,
    edge: &'f Edge,
    budget: usize,
) -> (Option<Block>, &'f Edge) {
    let data = &function[edge.to];
    let harmless = || {
        data.insts.len() <= budget && data.insts.iter().all(|&inst| is_speculable(function, inst))
    };
    match &data.terminator {
        Terminator::Jump(onward)
            if entries[edge.to] == 1 && data.params.is_empty() && harmless() =>
        {
            (Some(edge.to), onward)
        }
        _ => (None, edge),
    }
}
