//! The order in which the controller visits the blocks of a canonical lane program, and where cells
//! wait meanwhile. This is Moll and Hack's partial linearization.
//!
//! Blocks form a tree: the dominator tree, with each loop's exits hung from its preheader. Its
//! preorder is topological, and keeps every subtree (a *region*) and every loop together. At a
//! divergent branch the cells of both edges wait; at a uniform one only those of the edge taken.
//! The controller then always goes to the earliest block at which cells may be waiting.

use connex_ir::{Block, Function, Table};
use connex_optimize::analysis::{Flow, Shape};
use smallvec::SmallVec;

pub struct Schedule {
    pub flow: Flow,
    pub order: Vec<Block>,
    positions: Table<Block, usize>,
    parents: Table<Block, Block>,
    sizes: Table<Block, usize>,
    /// Where the other cells may be waiting while a block runs.
    waiting: Table<Block, Waiting>,
}

/// The positions of blocks that cells wait at, in order, each with that of the latest block which
/// sent some there. Cells that left a loop in an earlier iteration count as sent by its preheader.
#[derive(Clone, Default, PartialEq)]
struct Waiting(SmallVec<[(usize, usize); 4]>);

impl Waiting {
    fn add(&mut self, at: usize, from: usize) {
        match self.0.binary_search_by_key(&at, |entry| entry.0) {
            Ok(index) => self.0[index].1 = from.max(self.0[index].1),
            Err(index) => self.0.insert(index, (at, from)),
        }
    }
}

/// How the cells that run a block relate to those that ran its parent.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Arrival {
    /// They are the same.
    Together,
    /// They took this edge of the parent's divergent branch.
    Branched(usize),
    /// They came by several ways, or at several times.
    Gathered,
    /// The block heads a divergent loop, and they have not left it yet.
    Remaining,
}

impl Schedule {
    /// The schedule if no branch diverges.
    pub fn new(function: &Function) -> Schedule {
        let (flow, count) = (Flow::new(function), function.blocks.len());
        let mut parents = Table::filled(count, Function::ENTRY);
        let mut sizes = Table::filled(count, 1);
        for &block in flow.cfg.order()[1..].iter().rev() {
            let above = flow
                .dominators
                .parent(block)
                .expect("only the entry has no dominator");
            let left = flow
                .loops
                .around(above)
                .take_while(|&id| !flow.loops.contains(id, block));
            let preheader = left
                .last()
                .and_then(|id| flow.dominators.parent(flow.loops[id].header));
            parents[block] = preheader.unwrap_or(above);
            sizes[parents[block]] += sizes[block];
        }
        let (mut positions, mut next) = (Table::filled(count, 0), Table::filled(count, 1));
        let mut order = vec![Function::ENTRY; flow.cfg.order().len()];
        for &block in &flow.cfg.order()[1..] {
            positions[block] = next[parents[block]];
            next[parents[block]] += sizes[block];
            next[block] = positions[block] + 1;
            order[positions[block]] = block;
        }
        Schedule {
            flow,
            order,
            positions,
            parents,
            sizes,
            waiting: Table::filled(count, Waiting::default()),
        }
    }

    /// Takes account of the blocks whose branches diverge, which may only grow from call to call.
    pub fn diverge(&mut self, function: &Function, diverges: impl Fn(Block) -> bool) {
        let mut again = true;
        while std::mem::take(&mut again) {
            for position in 0..self.order.len() {
                let block = self.order[position];
                let targets = function[block]
                    .terminator
                    .edges()
                    .iter()
                    .map(|edge| edge.to);
                let targets: SmallVec<[Block; 2]> = targets.collect();
                if let Some(header) = self.repeats(function, block) {
                    again |= self.carry(block, header);
                } else if diverges(block) || targets.is_empty() {
                    self.proceed(block, &targets);
                } else {
                    targets
                        .into_iter()
                        .for_each(|target| self.proceed(block, &[target]));
                }
            }
        }
    }

    fn proceed(&mut self, block: Block, targets: &[Block]) {
        let mut waiting = self.waiting[block].clone();
        for &target in targets {
            waiting.add(self.positions[target], self.positions[block]);
        }
        if let Some((first, rest)) = waiting.0.split_first() {
            let next = &mut self.waiting[self.order[first.0]];
            rest.iter().for_each(|&(at, from)| next.add(at, from));
        }
    }

    /// Lets the cells that have left a loop wait through its later iterations.
    fn carry(&mut self, latch: Block, header: Block) -> bool {
        let (before, preheader) = (self.waiting[header].clone(), self.positions[header] - 1);
        for (at, from) in self.waiting[latch].clone().0 {
            self.waiting[header].add(at, from.min(preheader));
        }
        if self.arrival(header, None) == Arrival::Remaining {
            self.proceed(latch, &[]);
        }
        self.waiting[header] != before
    }

    /// The header of the loop whose latch this is.
    pub fn repeats(&self, function: &Function, block: Block) -> Option<Block> {
        let to = function[block].terminator.edges().first()?.to;
        (self.positions[to] <= self.positions[block]).then_some(to)
    }

    pub fn is_header(&self, block: Block) -> bool {
        let loops = &self.flow.loops;
        loops.of(block).is_some_and(|id| loops[id].header == block)
    }

    pub fn shape(&self, function: &Function, header: Block) -> Shape<'_> {
        let id = self.flow.loops.of(header).expect("it heads a loop");
        Shape::new(function, &self.flow, id).expect("every loop is canonical")
    }

    /// The entry is its own parent.
    pub fn parent(&self, block: Block) -> Block {
        self.parents[block]
    }

    /// A block and its descendants, in order. A header's region is its loop.
    pub fn region(&self, block: Block) -> &[Block] {
        &self.order[self.positions[block]..][..self.sizes[block]]
    }

    pub fn precedes(&self, block: Block, other: Block) -> bool {
        self.positions[block] < self.positions[other]
    }

    pub fn is_within(&self, block: Block, region: Block) -> bool {
        self.positions[block].wrapping_sub(self.positions[region]) < self.sizes[region]
    }

    /// Where the controller goes from a block once its cells have set out for these targets.
    pub fn next(&self, block: Block, targets: impl IntoIterator<Item = Block>) -> Option<Block> {
        let waited = self.waiting[block]
            .0
            .first()
            .map(|entry| self.order[entry.0]);
        targets
            .into_iter()
            .chain(waited)
            .min_by_key(|&to| self.positions[to])
    }

    /// While `block` runs, the latest block that may have sent cells to wait at `target`.
    pub fn sender(&self, block: Block, target: Block) -> Option<Block> {
        let mut entries = self.waiting[block].0.iter();
        let entry = entries.find(|entry| entry.0 == self.positions[target])?;
        Some(self.order[entry.1])
    }

    /// `edge` is the parent's edge to the block, if no other edge leads there.
    fn arrival(&self, block: Block, edge: Option<usize>) -> Arrival {
        let parent = self.positions[self.parent(block)];
        match edge {
            _ if self.waiting[block].0.iter().all(|entry| entry.1 < parent) => Arrival::Together,
            _ if self.is_header(block) => Arrival::Remaining,
            Some(index) => Arrival::Branched(index),
            None => Arrival::Gathered,
        }
    }

    pub fn arrivals(&self, function: &Function) -> Table<Block, Arrival> {
        let mut arrivals = Table::filled(self.positions.len(), Arrival::Together);
        for &block in &self.order[1..] {
            let parent = self.parent(block);
            let edge =
                (function[parent].terminator.edges().iter()).position(|edge| edge.to == block);
            let alone = self.flow.cfg.predecessors(block).len() == 1;
            arrivals[block] = self.arrival(block, edge.filter(|_| alone));
        }
        arrivals
    }
}
