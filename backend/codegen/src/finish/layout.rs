//! Orders the blocks so that few jumps run, and aligns loops so that they span few fetch blocks.

use connex_ir::{Block, Function, Loop, Table};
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
    Jump(Block, connex_ir::Location),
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
    let mut pieces: Vec<Vec<Item>> = Vec::with_capacity(order.len());
    for (position, &block) in order.iter().enumerate() {
        pieces.push(items_of(
            code,
            job,
            block,
            order.get(position + 1).copied(),
            &weights[block],
        ));
    }
    align_loops(job, &order, &mut pieces);
    let mut items = Vec::with_capacity(pieces.iter().map(Vec::len).sum());
    pieces.into_iter().for_each(|piece| items.extend(piece));
    items
}

fn edge_weights(code: &Code, job: &Job) -> Table<Block, SmallVec<[f32; 2]>> {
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

/// Pettis and Hansen's method: join blocks into chains along the edges that save the most.
fn chain(
    code: &Code,
    job: &Job,
    blocks: &[Block],
    weights: &Table<Block, SmallVec<[f32; 2]>>,
) -> Vec<Block> {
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
    let count = code.blocks.len();
    let (mut next, mut is_first) = (Table::filled(count, None), Table::filled(count, true));
    // Of a block at either end of a chain, the block at the other.
    let mut other_end: Table<Block, Block> = code.blocks.keys().collect();
    for (_, from, to) in edges {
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
    let mut current = onward(block).filter(|&to| Some(to) != next && job.is_for_speed())?;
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

fn items_of(
    code: &mut Code,
    job: &Job,
    block: Block,
    next: Option<Block>,
    weights: &[f32],
) -> Vec<Item> {
    let data = &mut code.blocks[block];
    let mut insts = std::mem::take(&mut data.insts);
    let last = insts.pop().expect("an instruction ends every block");
    let location = last.location;
    let mut items: Vec<Item> = [Item::Label(block)]
        .into_iter()
        .chain(insts.into_iter().map(Item::Inst))
        .collect();
    let onward = match (last.opcode, last.role, &data.successors[..]) {
        (Opcode::Jump, _, &[to]) => Some(to),
        (_, Role::Branch, &[taken, other]) if taken == other => Some(taken),
        (_, Role::Branch, &[taken, other]) => {
            let invert = Some(taken) == next || Some(other) != next && weights[1] > weights[0];
            let (mut branch, to, onward) = match job.target.inverted(&last).filter(|_| invert) {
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
    items
}

impl Item {
    /// Its usual number of instructions.
    pub fn words(&self, job: &Job) -> u32 {
        match self {
            Item::Inst(inst) => inst.words(job.module),
            Item::Branch(..) | Item::Jump(..) => 1,
            Item::Label(_) | Item::Align => 0,
        }
    }
}

/// Starts a loop on a fetch block if it would otherwise span one more than it must. A nest that
/// fits one fetch block is treated as one loop. The function itself starts on a fetch block.
fn align_loops(job: &Job, order: &[Block], pieces: &mut [Vec<Item>]) {
    let (flow, Some(bytes)) = (job.flow, job.fetch_bytes()) else {
        return;
    };
    let size = bytes / INSTRUCTION_BYTES;
    let mut starts = vec![0];
    pieces.iter().for_each(|items| {
        starts
            .push(starts[starts.len() - 1] + items.iter().map(|item| item.words(job)).sum::<u32>())
    });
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
    let mut padding = 0;
    for (position, words) in units {
        let offset = (starts[position] + padding) % size;
        if (offset + words).div_ceil(size) > words.div_ceil(size) && position > 0 {
            let before = &mut pieces[position - 1];
            let falls = !matches!(
                before.last(),
                Some(
                    Item::Jump(..)
                        | Item::Inst(Inst {
                            role: Role::Leave | Role::Switch,
                            ..
                        })
                )
            );
            if falls && size - offset > 1 {
                before.push(Item::Jump(order[position], Default::default()));
            }
            before.push(Item::Align);
            padding += size - offset;
        }
    }
}
