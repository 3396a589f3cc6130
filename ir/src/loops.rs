//! The forest of natural loops. A cycle with several entries is no loop.

use crate::{Block, Cfg, Dominators, Table, entity};

entity!(Loop, "loop");

#[derive(Clone, Debug)]
pub struct LoopData {
    pub header: Block,
    pub parent: Option<Loop>,
    /// In the order of their headers.
    pub children: Vec<Loop>,
    /// 1 for an outermost loop.
    pub depth: u32,
    /// The sources of the back edges.
    pub latches: Vec<Block>,
    /// All its blocks, those of inner loops included, in reverse postorder.
    pub blocks: Vec<Block>,
}

pub struct Loops {
    /// A loop comes before the loops around it.
    pub all: Table<Loop, LoopData>,
    innermost: Table<Block, Option<Loop>>,
}

impl Loops {
    pub fn new(cfg: &Cfg, dominators: &Dominators) -> Loops {
        let mut loops = Loops {
            all: Table::default(),
            innermost: Table::filled(cfg.block_count(), None),
        };
        for &header in cfg.order().iter().rev() {
            let back = cfg
                .predecessors(header)
                .iter()
                .filter(|&&from| dominators.dominates(header, from));
            let mut latches: Vec<Block> = back.copied().collect();
            latches.dedup();
            if !latches.is_empty() {
                loops.discover(cfg, header, latches);
            }
        }
        for id in loops.all.keys().rev() {
            if let Some(parent) = loops.all[id].parent {
                loops.all[id].depth = loops.all[parent].depth + 1;
                loops.all[parent].children.push(id);
            }
        }
        for &block in cfg.order() {
            let mut around = loops.innermost[block];
            while let Some(id) = around {
                loops.all[id].blocks.push(block);
                around = loops.all[id].parent;
            }
        }
        loops
    }

    /// Walks back from the latches, claiming free blocks and adopting the loops already found.
    fn discover(&mut self, cfg: &Cfg, header: Block, latches: Vec<Block>) {
        let mut pending = latches.clone();
        let id = self.all.push(LoopData {
            header,
            parent: None,
            children: vec![],
            depth: 1,
            latches,
            blocks: vec![],
        });
        self.innermost[header] = Some(id);
        while let Some(block) = pending.pop() {
            match self.around(block).last() {
                None => {
                    self.innermost[block] = Some(id);
                    pending.extend(cfg.predecessors(block));
                }
                Some(inner) if inner != id => {
                    self.all[inner].parent = Some(id);
                    pending.extend(cfg.predecessors(self.all[inner].header));
                }
                Some(_) => {}
            }
        }
    }

    /// The innermost loop of a block. Blocks made since the analysis are in none.
    pub fn of(&self, block: Block) -> Option<Loop> {
        self.innermost.get(block).copied().flatten()
    }

    /// The loops that hold a block, from the inside out.
    pub fn around(&self, block: Block) -> impl Iterator<Item = Loop> {
        std::iter::successors(self.of(block), |&id| self.all[id].parent)
    }

    pub fn contains(&self, id: Loop, block: Block) -> bool {
        self.around(block).find(|&other| other >= id) == Some(id)
    }

    pub fn depth(&self, block: Block) -> u32 {
        self.of(block).map_or(0, |id| self.all[id].depth)
    }

    /// The outermost loops, in the order of their headers.
    pub fn roots(&self) -> impl Iterator<Item = Loop> {
        self.all
            .keys()
            .rev()
            .filter(|&id| self.all[id].parent.is_none())
    }
}

impl std::ops::Index<Loop> for Loops {
    type Output = LoopData;
    fn index(&self, id: Loop) -> &LoopData {
        &self.all[id]
    }
}
