//! The reachable blocks of a function, their order and their predecessors.

use smallvec::SmallVec;

use crate::{Block, Function, Table};

const UNREACHED: u32 = u32::MAX;

pub struct Cfg {
    order: Vec<Block>,
    positions: Table<Block, u32>,
    predecessors: Table<Block, SmallVec<[Block; 4]>>,
}

impl Cfg {
    pub fn new(function: &Function) -> Cfg {
        let count = function.blocks.len();
        let mut positions = Table::filled(count, UNREACHED);
        let mut order = Vec::with_capacity(count);
        let mut stack = vec![(Function::ENTRY, 0)];
        positions[Function::ENTRY] = 0;
        while let Some((block, visited)) = stack.pop() {
            // Taking the last edge first leaves the first successor earliest in the order.
            match function[block].terminator.edges().iter().nth_back(visited) {
                None => order.push(block),
                Some(edge) => {
                    stack.push((block, visited + 1));
                    if std::mem::replace(&mut positions[edge.to], 0) == UNREACHED {
                        stack.push((edge.to, 0));
                    }
                }
            }
        }
        order.reverse();
        let mut predecessors: Table<Block, SmallVec<_>> = Table::filled(count, SmallVec::new());
        for (position, &block) in order.iter().enumerate() {
            positions[block] = position as u32;
            for edge in function[block].terminator.edges() {
                predecessors[edge.to].push(block);
            }
        }
        Cfg {
            order,
            positions,
            predecessors,
        }
    }

    /// The reachable blocks in reverse postorder.
    pub fn order(&self) -> &[Block] {
        &self.order
    }

    /// A reachable block's index in [`Cfg::order`].
    pub fn position(&self, block: Block) -> usize {
        self.positions[block] as usize
    }

    pub fn is_reachable(&self, block: Block) -> bool {
        self.positions
            .get(block)
            .is_some_and(|&position| position != UNREACHED)
    }

    /// The reachable source of each edge to `block`, once for every edge, in order.
    pub fn predecessors(&self, block: Block) -> &[Block] {
        &self.predecessors[block]
    }

    /// The number of blocks, reachable or not: the length of a side table.
    pub fn block_count(&self) -> usize {
        self.positions.len()
    }
}
