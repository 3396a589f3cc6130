//! The places in memory whose contents are held in values, carried along the control flow.
//!
//! A block knows what all its predecessors know. Where they hold different values, a parameter is
//! made, but only once a load asks. A loop's header forgets whatever the loop may write. The sets
//! are small and the search of a loop is limited, which keeps the work linear.

use connex_ir::{Block, Cfg, Table, Type, Value};
use smallvec::SmallVec;

use super::Combiner;
use crate::analysis::{Extent, Place, Range};
use crate::edit::edges_to;

/// How many places are remembered at once.
const PLACES: usize = 24;
/// A block with more predecessors starts with none.
const MERGED_EDGES: usize = 8;
/// How many merges may lie between a load and the values that it stands for.
const MERGE_DEPTH: u8 = 6;
/// A loop with more blocks is taken to write everything.
const LOOP_BLOCKS: usize = 48;

#[derive(Clone, Copy, PartialEq)]
enum Content {
    /// Its low bytes are the place's.
    Value(Value),
    Merge {
        index: u32,
        depth: u8,
    },
}

#[derive(Clone, Copy)]
struct Entry {
    place: Place,
    ty: Type,
    content: Content,
    /// No store of another type can have reused the place. Only then is storing it again needless.
    is_intact: bool,
}

struct Merge {
    block: Block,
    inputs: SmallVec<[(Block, Content); 2]>,
    param: Option<Value>,
}

pub(super) struct Available {
    /// Oldest first.
    now: Vec<Entry>,
    /// What each block ends with, and how many successors have yet to read that.
    ends: Table<Block, (Vec<Entry>, usize)>,
    merges: Vec<Merge>,
}

impl Available {
    pub fn new(cfg: &Cfg) -> Available {
        let ends = Table::filled(cfg.block_count(), (Vec::new(), 0));
        Available {
            now: Vec::new(),
            ends,
            merges: Vec::new(),
        }
    }

    fn merge(&mut self, block: Block, sources: &[Block], entry: &mut Entry) -> Option<Content> {
        let mut inputs: SmallVec<[(Block, Content); 2]> = SmallVec::new();
        for &from in sources {
            let same = |other: &&Entry| other.ty == entry.ty && other.place.is_same(&entry.place);
            let other = self.ends[from].0.iter().find(same)?;
            entry.is_intact &= other.is_intact;
            inputs.push((from, other.content));
        }
        if inputs.iter().all(|input| input.1 == entry.content) {
            return Some(entry.content);
        }
        let depth = |input: &(Block, Content)| {
            if let Content::Merge { depth, .. } = input.1 {
                depth
            } else {
                0
            }
        };
        let depth = inputs
            .iter()
            .map(depth)
            .max()
            .filter(|&depth| depth < MERGE_DEPTH)?
            + 1;
        self.merges.push(Merge {
            block,
            inputs,
            param: None,
        });
        Some(Content::Merge {
            index: self.merges.len() as u32 - 1,
            depth,
        })
    }
}

impl Combiner<'_> {
    pub(super) fn enter_memory(&mut self) {
        let block = self.block;
        let (forward, back) = self.cfg.forward_and_back(block);
        let leads_here = |from: &Block| {
            self.function[*from].terminator.edges().len() > 1
                || self.function[*from]
                    .terminator
                    .edges()
                    .iter()
                    .any(|edge| edge.to == block)
        };
        let sources: SmallVec<[Block; 4]> = forward.iter().copied().filter(leads_here).collect();
        let available = &mut self.available;
        available.now = match sources[..] {
            [only] if available.ends[only].1 == 1 => std::mem::take(&mut available.ends[only].0),
            [only] => available.ends[only].0.clone(),
            [first, ..] if sources.len() <= MERGED_EDGES => {
                let mut entries = available.ends[first].0.clone();
                entries.retain_mut(|entry| {
                    let merged = available.merge(block, &sources, entry);
                    let merged =
                        merged.filter(|&content| back.is_empty() || content == entry.content);
                    merged.map(|content| entry.content = content).is_some()
                });
                entries
            }
            _ => Vec::new(),
        };
        for from in sources {
            let (entries, readers) = &mut available.ends[from];
            *readers = readers.saturating_sub(1);
            if *readers == 0 {
                *entries = Vec::new();
            }
        }
        self.forget_loop(back);
    }

    fn forget_loop(&mut self, latches: &[Block]) {
        if latches.is_empty() {
            return;
        }
        let mut blocks: SmallVec<[Block; LOOP_BLOCKS]> = SmallVec::from_slice(&[self.block]);
        let mut pending: SmallVec<[Block; 8]> = latches.into();
        while let Some(block) = pending.pop() {
            if blocks.len() == LOOP_BLOCKS
                || self.available.now.is_empty()
                || !self.dominators.dominates(self.block, block)
            {
                return self.available.now.clear();
            }
            if !blocks.contains(&block) {
                blocks.push(block);
                pending.extend_from_slice(self.cfg.predecessors(block));
            }
        }
        for block in blocks {
            for index in 0..self.function[block].insts.len() {
                self.forget(
                    &self
                        .aliases
                        .writes(self.function, self.function[block].insts[index]),
                );
            }
        }
    }

    pub(super) fn leave_memory(&mut self) {
        let edges = self.function[self.block].terminator.edges().iter();
        let readers = edges
            .filter(|edge| self.cfg.position(edge.to) > self.cfg.position(self.block))
            .count();
        if readers > 0 {
            self.available.ends[self.block] = (std::mem::take(&mut self.available.now), readers);
        }
    }

    pub(super) fn forget(&mut self, written: &Extent) {
        if *written != Extent::Nothing {
            (self.available.now).retain_mut(|entry| {
                entry.is_intact =
                    entry.is_intact && !self.aliases.may_overwrite(written, &entry.place);
                entry.is_intact
                    || !self
                        .aliases
                        .may_overlap(written, &Extent::Place(entry.place))
            });
        }
    }

    pub(super) fn remember(&mut self, place: Place, value: Value) {
        if place.size == Place::UNBOUNDED {
            return;
        }
        let (ty, entries) = (self.ty(value), &mut self.available.now);
        if entries.len() == PLACES {
            entries.remove(0);
        }
        entries.push(Entry {
            place,
            ty,
            content: Content::Value(value),
            is_intact: true,
        });
    }

    /// Whether a place already holds this value.
    pub(super) fn holds(&self, place: &Place, value: Value) -> bool {
        (self.available.now.iter()).any(|entry| {
            entry.is_intact && entry.content == Content::Value(value) && entry.place.is_same(place)
        })
    }

    /// A value whose low bytes are in the place.
    pub(super) fn recall(&mut self, place: &Place) -> Option<Value> {
        let entry = *self
            .available
            .now
            .iter()
            .rfind(|entry| entry.place.covers(place))?;
        if entry.place.size == place.size {
            return Some(self.materialize(entry.content, entry.ty));
        }
        let Content::Value(value) = entry.content else {
            return None;
        };
        let bits = self.function.bits_of(value)? >> (8 * entry.place.distance_to(place)?);
        Some(self.constant(Type::I32, bits as i64))
    }

    fn materialize(&mut self, content: Content, ty: Type) -> Value {
        let index = match content {
            Content::Value(value) => return value,
            Content::Merge { index, .. } => index as usize,
        };
        let merge = &mut self.available.merges[index];
        if let Some(param) = merge.param {
            return param;
        }
        let (block, inputs) = (merge.block, std::mem::take(&mut merge.inputs));
        let args: SmallVec<[(Block, Value); 4]> = inputs
            .into_iter()
            .map(|(from, input)| (from, self.materialize(input, ty)))
            .collect();
        let position = self.function[block].params.len();
        let param = self.function.add_param(block, ty);
        for &(from, arg) in &args {
            for edge in
                edges_to(self.function, from, block).filter(|edge| edge.args.len() == position)
            {
                edge.args.push(arg);
            }
        }
        let ranges = args
            .iter()
            .map(|&(from, arg)| self.ranges.at(self.function, arg, from));
        self.ranges
            .define(param, ranges.reduce(Range::join).unwrap_or(Range::full(ty)));
        self.aliases.define_loaded(param);
        self.available.merges[index].param = Some(param);
        param
    }
}
