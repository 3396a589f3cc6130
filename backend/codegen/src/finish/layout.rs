//! Orders the blocks so that few jumps run, and aligns loops so that they span few fetch blocks.

use connex_ir::{Block, Function, Location, Loop, Table};
use connex_isa::INSTRUCTION_BYTES;
use smallvec::SmallVec;

use crate::Job;
use crate::code::{Base, BlockCode, Code, Inst, Opcode, Role};

/// A function is a list of these.
pub enum Item {
    Label(Block),
    Inst(Inst),
    /// A branch, with its label set.
    Branch(Inst, Block),
    Jump(Block, Location),
    /// Padding up to the next fetch block.
    Align,
}

pub fn lay_out(code: &mut Code, job: &Job) -> Vec<Item> {
    let mut weights = edge_weights(code, job);
    let blocks = skip_empty_blocks(code, job);
    let order = if job.optimizing() {
        chain(code, job, &blocks, &weights)
    } else {
        blocks
    };
    let copies = order
        .iter()
        .enumerate()
        .map(|(position, &block)| copy_onward(code, job, block, order.get(position + 1).copied()));
    let copies: Vec<_> = copies.collect();
    for (&block, copy) in order.iter().zip(copies) {
        let Some((last, tail)) = copy else { continue };
        weights[block] = weights[last].clone();
        let data = &mut code.blocks[block];
        data.insts.pop();
        data.insts.extend(tail.insts);
        data.successors = tail.successors;
    }
    let most = |&block: &Block| code.blocks[block].insts.len() + 2;
    let mut items = Vec::with_capacity(order.iter().map(most).sum());
    for (position, &block) in order.iter().enumerate() {
        let next = order.get(position + 1).copied();
        list_block(code, job, block, next, &weights[block], &mut items);
    }
    match job.fetch_bytes().filter(|_| !job.flow.loops.all.is_empty()) {
        Some(bytes) => align_loops(job, bytes / INSTRUCTION_BYTES, &order, items),
        None => items,
    }
}

/// How often each edge of each block is taken.
type Weights = Table<Block, SmallVec<[f32; 2]>>;

fn edge_weights(code: &Code, job: &Job) -> Weights {
    let frequency = &job.flow.frequency;
    let of_block = |(block, data): (Block, &BlockCode)| {
        data.successors
            .iter()
            .map(|&to| {
                frequency[if data.successors.len() == 1 {
                    block
                } else {
                    to
                }]
            })
            .collect()
    };
    code.blocks.iter().map(of_block).collect()
}

/// Leads edges past the blocks that only jump, and gives the blocks that remain.
fn skip_empty_blocks(code: &mut Code, job: &Job) -> Vec<Block> {
    let mut forward: Table<Block, Block> = code.blocks.keys().collect();
    let resolve = |forward: &Table<Block, Block>, mut block: Block| {
        while forward[block] != block {
            block = forward[block];
        }
        block
    };
    for &block in job.flow.order[1..].iter().rev() {
        if let [
            Inst {
                opcode: Opcode::Jump,
                ..
            },
        ] = code.blocks[block].insts[..]
        {
            forward[block] = resolve(&forward, code.blocks[block].successors[0]);
        }
    }
    for data in code.blocks.values_mut() {
        data.successors
            .iter_mut()
            .chain(&mut data.table)
            .for_each(|to| *to = resolve(&forward, *to));
    }
    job.flow
        .order
        .iter()
        .copied()
        .filter(|&block| forward[block] == block)
        .collect()
}

/// The edges along which one block could follow another, those that save the most first.
fn ranked_edges(
    code: &Code,
    job: &Job,
    blocks: &[Block],
    weights: &Weights,
) -> Vec<(Block, Block)> {
    let mut places = Table::filled(code.blocks.len(), 0);
    blocks
        .iter()
        .enumerate()
        .for_each(|(place, &block)| places[block] = place);
    let mut edges: Vec<(f32, Block, Block)> = Vec::new();
    for &block in blocks
        .iter()
        .filter(|&&block| code.blocks[block].last().role != Role::Switch)
    {
        // A branch goes either way at no cost; only if neither way follows it does the rarer need a jump.
        let saved = weights[block].iter().copied().fold(f32::INFINITY, f32::min);
        for (&to, &weight) in code.blocks[block].successors.iter().zip(&weights[block]) {
            let certainty = if weights[block].len() == 1 { 1.5 } else { 1.0 };
            let is_back = job.flow.dominators.dominates(to, block);
            // With a fetch buffer, moving a block out of line costs two refills each time that it runs.
            let is_deeper =
                |other: Block| job.flow.loops.depth(other) > job.flow.loops.depth(block);
            let is_rare =
                |&other: &Block| is_deeper(other) || job.flow.frequency[other] < weight / 6.0;
            let mut skipped = blocks
                .get(places[block] + 1..places[to])
                .unwrap_or_default()
                .iter()
                .take(32);
            if job.fetch_bytes().is_none() || skipped.all(is_rare) {
                edges.push((
                    (certainty * saved + weight / 64.0) * if is_back { 0.99 } else { 1.0 },
                    block,
                    to,
                ));
            }
        }
    }
    edges.sort_by(|a, b| b.0.total_cmp(&a.0));
    edges.into_iter().map(|(_, from, to)| (from, to)).collect()
}

/// Pettis and Hansen's method: join blocks into chains along the edges that save the most.
fn chain(code: &Code, job: &Job, blocks: &[Block], weights: &Weights) -> Vec<Block> {
    let count = code.blocks.len();
    let (mut next, mut is_first) = (Table::filled(count, None), Table::filled(count, true));
    // Of a block at either end of a chain, the block at the other.
    let mut other_end: Table<Block, Block> = code.blocks.keys().collect();
    for (from, to) in ranked_edges(code, job, blocks, weights) {
        if next[from].is_none() && is_first[to] && other_end[from] != to {
            (next[from], is_first[to]) = (Some(to), false);
            let (first, last) = (other_end[from], other_end[to]);
            (other_end[first], other_end[last]) = (last, first);
        }
    }
    let members = |first: Block| std::iter::successors(Some(first), |&block| next[block]);
    let mut firsts: Vec<Block> = blocks
        .iter()
        .copied()
        .filter(|&block| is_first[block])
        .collect();
    let is_cold = |first: Block| members(first).all(|block| job.flow.frequency[block] < 0.01);
    firsts.sort_by_cached_key(|&first| first != Function::ENTRY && is_cold(first));
    firsts.into_iter().flat_map(members).collect()
}

/// For a block that would end in a jump: a copy of what follows, up to the next branch or return,
/// if that is short. Also gives the last block copied.
fn copy_onward(
    code: &Code,
    job: &Job,
    block: Block,
    next: Option<Block>,
) -> Option<(Block, BlockCode)> {
    let onward = |block: Block| {
        (code.blocks[block].last().opcode == Opcode::Jump).then(|| code.blocks[block].successors[0])
    };
    let mut current =
        onward(block).filter(|&to| Some(to) != next && job.options.level.is_for_speed())?;
    let (frequency, mut insts) = (job.flow.frequency[block], Vec::new());
    let budget = if frequency > 0.5 {
        10
    } else if frequency > 0.02 {
        4
    } else {
        0
    };
    for _ in 0..budget {
        let data = &code.blocks[current];
        let words = insts
            .iter()
            .chain(&data.insts)
            .map(|inst| inst.words(job.module))
            .take(8 * budget + 1)
            .sum::<u32>();
        if words as usize > budget
            || data.insts.len() > 8 * budget
            || data
                .insts
                .iter()
                .any(|inst| matches!(inst.opcode, Opcode::Asm(_)))
        {
            return None;
        }
        insts.extend_from_slice(&data.insts);
        match onward(current) {
            None => {
                return Some((
                    current,
                    BlockCode {
                        insts,
                        successors: data.successors.clone(),
                        ..BlockCode::default()
                    },
                ));
            }
            Some(to) => current = to,
        }
        insts.pop();
    }
    None
}

fn list_block(
    code: &mut Code,
    job: &Job,
    block: Block,
    next: Option<Block>,
    weights: &[f32],
    items: &mut Vec<Item>,
) {
    let data = &mut code.blocks[block];
    let mut insts = std::mem::take(&mut data.insts);
    let last = insts.pop().expect("an instruction ends every block");
    let location = last.location;
    items.push(Item::Label(block));
    items.extend(insts.into_iter().map(Item::Inst));
    let onward = match (last.opcode, last.role, &data.successors[..]) {
        (Opcode::Jump, _, &[to]) => Some(to),
        (_, Role::Branch, &[taken, other]) if taken == other => Some(taken),
        (_, Role::Branch, &[taken, other]) => {
            let invert = Some(taken) == next || Some(other) != next && weights[1] > weights[0];
            let inverse = invert.then(|| job.target.inverted(&last)).flatten();
            let (mut branch, to, onward) = match inverse {
                Some(inverse) => (inverse, other, taken),
                None => (last, taken, other),
            };
            job.target.set_label(&mut branch, Base::Block(to), 0);
            items.push(Item::Branch(branch, to));
            Some(onward)
        }
        (Opcode::Unreachable, ..) => None,
        _ => {
            items.push(Item::Inst(last));
            None
        }
    };
    items.extend(
        onward
            .filter(|&to| Some(to) != next)
            .map(|to| Item::Jump(to, location)),
    );
}

impl Item {
    fn falls_through(&self) -> bool {
        match self {
            Item::Inst(inst) => !matches!(inst.role, Role::Leave | Role::Switch),
            other => !matches!(other, Item::Jump(..)),
        }
    }

    /// Its usual number of instructions.
    pub fn words(&self, job: &Job) -> u32 {
        match self {
            Item::Inst(inst) => inst.words(job.module),
            Item::Branch(..) | Item::Jump(..) => 1,
            Item::Label(_) | Item::Align => 0,
        }
    }
}

/// Starts a loop on a fetch block of `size` words if it would otherwise span one more than it must.
/// The function itself starts on a fetch block.
fn align_loops(job: &Job, size: u32, order: &[Block], items: Vec<Item>) -> Vec<Item> {
    let (mut starts, mut total) = (Vec::with_capacity(order.len() + 1), 0);
    for item in &items {
        starts.extend(matches!(item, Item::Label(_)).then_some(total));
        total += item.words(job);
    }
    starts.push(total);
    let mut units = alignment_units(job, size, order, &starts)
        .into_iter()
        .peekable();
    let (mut aligned, mut padding) = (Vec::with_capacity(items.len() + 2 * units.len()), 0);
    for item in items {
        while let Item::Label(block) = item
            && let Some((position, words)) = units.next_if(|unit| order[unit.0] == block)
        {
            let offset = (starts[position] + padding) % size;
            if (offset + words).div_ceil(size) > words.div_ceil(size) && position > 0 {
                if size - offset > 1 && aligned.last().is_none_or(Item::falls_through) {
                    aligned.push(Item::Jump(block, Default::default()));
                }
                aligned.push(Item::Align);
                padding += size - offset;
            }
        }
        aligned.push(item);
    }
    aligned
}

/// The first position and the words of each loop that is worth aligning, in order. A nest that fits
/// one fetch block is treated as one loop. `starts` has the word at which each block starts.
fn alignment_units(job: &Job, size: u32, order: &[Block], starts: &[u32]) -> Vec<(usize, u32)> {
    let flow = job.flow;
    let mut spans: Table<Loop, Option<(usize, usize)>> = Table::filled(flow.loops.all.len(), None);
    for (position, &block) in order.iter().enumerate() {
        for id in flow
            .loops
            .around(block)
            .filter(|&id| flow.frequency[block] > flow.frequency[flow.loops[id].header] / 5.0)
        {
            spans[id] = Some((spans[id].map_or(position, |(first, _)| first), position));
        }
    }
    let words = |id: Loop| spans[id].map_or(0, |(first, last)| starts[last + 1] - starts[first]);
    let is_unit = |id: Loop| {
        let data = &flow.loops[id];
        let repeats = flow.frequency[data.header] > 2.0 * flow.frequency[flow.preheader(id)];
        repeats
            && (data.children.is_empty() || words(id) <= size)
            && data.parent.is_none_or(|parent| words(parent) > size)
    };
    let mut units: Vec<(usize, u32)> = spans
        .keys()
        .filter(|&id| is_unit(id))
        .filter_map(|id| Some((spans[id]?.0, words(id))))
        .collect();
    units.sort_unstable();
    units
}
