//! The dominator tree, by Cooper, Harvey and Kennedy's iteration, with constant-time queries.

use crate::{Block, Cfg, Function, Table};

pub struct Dominators {
    parents: Table<Block, Option<Block>>,
    preorder: Vec<Block>,
    /// The span of `preorder` that holds a block and all that it dominates.
    spans: Table<Block, (u32, u32)>,
}

impl Dominators {
    pub fn new(cfg: &Cfg) -> Dominators {
        let parents = immediate_dominators(cfg);
        let mut sizes = Table::filled(cfg.block_count(), 1u32);
        for &block in cfg.order().iter().rev() {
            if let Some(parent) = parents[block] {
                sizes[parent] += sizes[block];
            }
        }
        let mut spans = Table::filled(cfg.block_count(), (u32::MAX, 0));
        let mut next = Table::filled(cfg.block_count(), 0);
        let mut preorder = vec![Function::ENTRY; cfg.order().len()];
        for &block in cfg.order() {
            let start = parents[block].map_or(0, |parent| {
                next[parent] += sizes[block];
                next[parent] - sizes[block]
            });
            spans[block] = (start, start + sizes[block]);
            next[block] = start + 1;
            preorder[start as usize] = block;
        }
        Dominators {
            parents,
            preorder,
            spans,
        }
    }

    /// The immediate dominator; `None` for the entry and for unreachable blocks.
    pub fn parent(&self, block: Block) -> Option<Block> {
        self.parents[block]
    }

    /// Whether every path to `inner` passes `outer`. A block dominates itself.
    #[inline]
    pub fn dominates(&self, outer: Block, inner: Block) -> bool {
        let (start, end) = self.spans[outer];
        (start..end).contains(&self.spans[inner].0)
    }

    /// The tree in preorder, siblings in reverse postorder.
    pub fn preorder(&self) -> &[Block] {
        &self.preorder
    }

    /// The closest block that dominates both.
    pub fn common(&self, mut one: Block, other: Block) -> Block {
        while !self.dominates(one, other) {
            one = self.parents[one].expect("the entry dominates every reachable block");
        }
        one
    }
}

fn immediate_dominators(cfg: &Cfg) -> Table<Block, Option<Block>> {
    let mut parents: Table<Block, Option<Block>> = Table::filled(cfg.block_count(), None);
    // Blocks climbed for one join lie below its answer so far, and are not climbed again.
    let (mut climbed, mut join) = (Table::filled(cfg.block_count(), 0u32), 0);
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for &block in &cfg.order()[1..] {
            join += 1;
            let meet = |mut answer: Block, mut other: Block| {
                while answer != other && climbed[other] != join {
                    let later = if cfg.position(answer) > cfg.position(other) {
                        &mut answer
                    } else {
                        &mut other
                    };
                    climbed[*later] = join;
                    *later = parents[*later].expect("only the entry lacks a dominator");
                }
                answer
            };
            let seen = cfg.predecessors(block).iter().copied();
            let parent = seen
                .filter(|&from| from == Function::ENTRY || parents[from].is_some())
                .reduce(meet);
            changed |= std::mem::replace(&mut parents[block], parent) != parent;
        }
    }
    parents
}
