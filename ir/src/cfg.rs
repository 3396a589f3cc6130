//! The reachable blocks of a function, their order and their predecessors.

use crate::{Block, Entity, Function, Table};

const UNREACHED: u32 = u32::MAX;

pub struct Cfg {
    order: Vec<Block>,
    positions: Table<Block, u32>,
    /// Those of block `n` are `predecessors[starts[n]..starts[n + 1]]`.
    starts: Vec<u32>,
    predecessors: Vec<Block>,
}

impl Cfg {
    pub fn new(function: &Function) -> Cfg {
        let count = function.blocks.len();
        let mut positions = Table::filled(count, UNREACHED);
        let mut order = Vec::with_capacity(count);
        let mut starts = vec![0; count + 1];
        let edges = |block: Block| function[block].terminator.edges().iter();
        let mut stack = Vec::with_capacity(count.min(64));
        stack.push((Function::ENTRY, edges(Function::ENTRY)));
        positions[Function::ENTRY] = 0;
        while let Some((block, rest)) = stack.last_mut() {
            // Taking the last edge first leaves the first successor earliest in the order.
            let Some(edge) = rest.next_back() else {
                order.push(*block);
                stack.pop();
                continue;
            };
            starts[edge.to.index()] += 1;
            if std::mem::replace(&mut positions[edge.to], 0) == UNREACHED {
                stack.push((edge.to, edges(edge.to)));
            }
        }
        order.reverse();
        // Each count becomes the end of its list, and moves to the start as the list fills.
        (0..count).for_each(|index| starts[index + 1] += starts[index]);
        let mut predecessors = vec![Function::ENTRY; starts[count] as usize];
        for (position, &block) in order.iter().enumerate().rev() {
            positions[block] = position as u32;
            for edge in edges(block) {
                starts[edge.to.index()] -= 1;
                predecessors[starts[edge.to.index()] as usize] = block;
            }
        }
        Cfg {
            order,
            positions,
            starts,
            predecessors,
        }
    }

    /// The reachable blocks in reverse postorder.
    #[inline]
    pub fn order(&self) -> &[Block] {
        &self.order
    }

    /// A reachable block's index in [`Cfg::order`].
    #[inline]
    pub fn position(&self, block: Block) -> usize {
        self.positions[block] as usize
    }

    #[inline]
    pub fn is_reachable(&self, block: Block) -> bool {
        self.positions
            .get(block)
            .is_some_and(|&position| position != UNREACHED)
    }

    /// The reachable source of each edge to `block`, once for every edge, in order.
    #[inline]
    pub fn predecessors(&self, block: Block) -> &[Block] {
        &self.predecessors
            [self.starts[block.index()] as usize..self.starts[block.index() + 1] as usize]
    }

    /// The predecessors that come before `block` in the order, and those whose edges lead back to it.
    #[inline]
    pub fn forward_and_back(&self, block: Block) -> (&[Block], &[Block]) {
        let all = self.predecessors(block);
        all.split_at(all.partition_point(|&from| self.position(from) < self.position(block)))
    }

    /// The number of blocks, reachable or not: the length of a side table.
    pub fn block_count(&self) -> usize {
        self.positions.len()
    }
}
