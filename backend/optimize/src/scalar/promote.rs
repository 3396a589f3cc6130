//! Turns slots into SSA values: Cytron's placement on dominance frontiers, then one renaming walk.
//!
//! A slot qualifies when its address is only ever loaded from and stored to, at one size. A narrow
//! value is extended when it is stored, a masked store is a `Select`, and each store to a source
//! variable leaves a [`Binding`]. Some of the parameters added may be dead.

use connex_ir::{
    Access, Binary, Binding, Block, Builder, Cfg, Conversion, Dominators, Function, Op, Slot,
    SlotData, Table, Type, Unary, Value,
};
use smallvec::SmallVec;

use crate::edit::Replacements;

#[derive(Clone, Default)]
struct Candidate {
    refused: bool,
    /// The type that it is held in, and the access that reads it unchanged.
    form: Option<(Type, Access)>,
    loaded: bool,
    stores: SmallVec<[Block; 2]>,
    /// The blocks that read it before they write it.
    readers: SmallVec<[Block; 2]>,
}

type Candidates = Table<Slot, Candidate>;

pub fn promote_slots(function: &mut Function) -> bool {
    promote(function, |_| true)
}

/// Leaves the source's variables in memory, where a debugger always finds them. Like promotion
/// itself, it leaves unreachable blocks empty.
pub(crate) fn promote_temporaries(function: &mut Function) -> bool {
    let changed = promote(function, |slot| slot.variable.is_none());
    if !changed {
        super::cfg::clear_unreachable(function, &Cfg::new(function));
    }
    changed
}

fn promote(function: &mut Function, wanted: fn(&SlotData) -> bool) -> bool {
    if function.slots.is_empty() {
        return false;
    }
    let cfg = Cfg::new(function);
    let mut candidates = find_candidates(function, &cfg);
    for (slot, data) in function.slots.iter() {
        let candidate = &mut candidates[slot];
        candidate.refused |= candidate.form.is_none() || !wanted(data);
    }
    if candidates.values().all(|candidate| candidate.refused) {
        return false;
    }
    super::cfg::clear_unreachable(function, &cfg);
    let dominators = Dominators::new(&cfg);
    let merges = place_merges(&cfg, &dominators, &candidates);
    Renamer {
        current: Table::filled(candidates.len(), None),
        candidates,
        merges,
        undo: Vec::new(),
        replacements: Replacements::default(),
    }
    .run(function, &dominators);
    true
}

fn slot_of(function: &Function, value: Value) -> Option<Slot> {
    match function[value].op {
        Op::Slot(slot) => Some(slot),
        _ => None,
    }
}

fn find_candidates(function: &Function, cfg: &Cfg) -> Candidates {
    let mut candidates = Table::filled(function.slots.len(), Candidate::default());
    for &block in cfg.order() {
        for &inst in &function[block].insts {
            for (position, &arg) in function[inst].args.iter().enumerate() {
                if let Some(slot) = slot_of(function, arg) {
                    let candidate = &mut candidates[slot];
                    candidate.refused |= position > 0 || !candidate.note(function, block, inst);
                }
            }
        }
        let passed = function[block].terminator.uses();
        for slot in passed.filter_map(|arg| slot_of(function, arg)) {
            candidates[slot].refused = true;
        }
    }
    candidates
}

impl Candidate {
    /// Records an instruction whose first operand is the slot, and tells whether it is harmless.
    fn note(&mut self, function: &Function, block: Block, inst: Value) -> bool {
        let data = &function[inst];
        let (ty, access, stores) = match data.op {
            Op::Load(access) => (data.ty, access, false),
            Op::Store(access) => (function[data.args[1]].ty, access, true),
            _ => return false,
        };
        let size = self.form.map_or(access.bytes, |(_, form)| form.bytes);
        if self.form.is_none() || !(stores || self.loaded) {
            self.form = Some((ty, access));
        }
        self.loaded |= !stores;
        let stored = self.stores.last() == Some(&block);
        if (!stores || data.args.len() > 2) && !stored && self.readers.last() != Some(&block) {
            self.readers.push(block);
        }
        if stores && !stored {
            self.stores.push(block);
        }
        !access.volatile && size == access.bytes
    }
}

fn dominance_frontiers(cfg: &Cfg, dominators: &Dominators) -> Table<Block, SmallVec<[Block; 2]>> {
    let mut frontiers: Table<Block, SmallVec<_>> =
        Table::filled(cfg.block_count(), SmallVec::new());
    for &join in cfg.order() {
        for &from in cfg.predecessors(join) {
            let mut runner = Some(from);
            while let Some(block) = runner.filter(|_| runner != dominators.parent(join)) {
                if frontiers[block].last() == Some(&join) {
                    break;
                }
                frontiers[block].push(join);
                runner = dominators.parent(block);
            }
        }
    }
    frontiers
}

/// The slots that need a parameter in each block.
fn place_merges(
    cfg: &Cfg,
    dominators: &Dominators,
    candidates: &Candidates,
) -> Table<Block, Vec<Slot>> {
    let frontiers = dominance_frontiers(cfg, dominators);
    let mut merges: Table<Block, Vec<Slot>> = Table::filled(cfg.block_count(), Vec::new());
    let mut marks = Table::filled(cfg.block_count(), (None, None));
    for (slot, candidate) in candidates.iter() {
        if candidate.refused || candidate.readers.is_empty() || candidate.stores.is_empty() {
            continue;
        }
        // A store that dominates every access bounds the slot's life, which spares the search.
        let first = candidate.stores[0];
        let inside = |block| block != first && dominators.dominates(first, block);
        let mut accesses = candidate.readers.iter().chain(&candidate.stores[1..]);
        let bounded = accesses.all(|&block| inside(block));
        if !bounded {
            mark_live(cfg, slot, candidate, &mut marks);
        }
        let mut pending = candidate.stores.to_vec();
        while let Some(block) = pending.pop() {
            for &join in &frontiers[block] {
                let live = if bounded {
                    inside(join)
                } else {
                    marks[join].0 == Some(slot)
                };
                if live && merges[join].last() != Some(&slot) {
                    merges[join].push(slot);
                    pending.push(join);
                }
            }
        }
    }
    merges
}

/// Sets the first mark of the blocks that the slot is live into, and the second of those that store.
fn mark_live(
    cfg: &Cfg,
    slot: Slot,
    candidate: &Candidate,
    marks: &mut Table<Block, (Option<Slot>, Option<Slot>)>,
) {
    for &block in &candidate.stores {
        marks[block].1 = Some(slot);
    }
    let mut pending = candidate.readers.to_vec();
    while let Some(block) = pending.pop() {
        if marks[block].0.replace(slot) != Some(slot) {
            let sources = cfg.predecessors(block).iter();
            pending.extend(sources.filter(|&&from| marks[from].1 != Some(slot)));
        }
    }
}

struct Renamer {
    candidates: Candidates,
    merges: Table<Block, Vec<Slot>>,
    current: Table<Slot, Option<Value>>,
    /// What each block on the path from the entry overwrote.
    undo: Vec<(Block, Slot, Option<Value>)>,
    replacements: Replacements,
}

impl Renamer {
    fn run(&mut self, function: &mut Function, dominators: &Dominators) {
        for &block in dominators.preorder() {
            let left = |entry: &mut (Block, _, _)| !dominators.dominates(entry.0, block);
            while let Some((_, slot, old)) = self.undo.pop_if(left) {
                self.current[slot] = old;
            }
            let mut builder = Builder::new(function, block);
            self.rename_block(&mut builder);
            let mut terminator = std::mem::take(&mut function[block].terminator);
            for edge in terminator.edges_mut() {
                let slots = self.merges[edge.to].iter();
                edge.args
                    .extend(slots.map(|&slot| self.read(function, slot)));
            }
            function[block].terminator = terminator;
        }
        self.replacements.apply(function);
    }

    fn rename_block(&mut self, builder: &mut Builder) {
        let (block, function) = (builder.block, &mut *builder.function);
        let insts = std::mem::take(&mut function[block].insts);
        builder.location =
            (insts.first()).map_or(function[block].location, |&first| function[first].location);
        for index in 0..self.merges[block].len() {
            let slot = self.merges[block][index];
            let param = builder.function.add_param(block, self.form(slot).0);
            self.write(builder, slot, param);
        }
        for inst in insts {
            let address = builder.function[inst].args.first();
            let slot = address.and_then(|&address| slot_of(builder.function, address));
            match slot.filter(|&slot| !self.candidates[slot].refused) {
                Some(slot) => self.rename_access(builder, slot, inst),
                None => builder.function[block].insts.push(inst),
            }
        }
    }

    fn rename_access(&mut self, builder: &mut Builder, slot: Slot, inst: Value) {
        self.replacements.update(builder.function, inst);
        let (data, (ty, form)) = (builder.function[inst].clone(), self.form(slot));
        builder.location = data.location;
        if let Op::Load(access) = data.op {
            let mut value = self.read(builder.function, slot);
            if data.ty != ty || access.signed != form.signed {
                value = as_loaded(builder, value, data.ty, access);
            }
            return self.replacements.insert(inst, value);
        }
        let mut value = as_loaded(builder, data.args[1], ty, form);
        if let (Some(&mask), Some(old)) = (data.args.get(2), self.current[slot]) {
            value = builder.select(mask, value, old);
        }
        self.write(builder, slot, value);
    }

    fn form(&self, slot: Slot) -> (Type, Access) {
        self.candidates[slot].form.expect("a candidate is accessed")
    }

    fn read(&self, function: &mut Function, slot: Slot) -> Value {
        self.current[slot].unwrap_or_else(|| function.floating(Op::Undefined, self.form(slot).0))
    }

    fn write(&mut self, builder: &mut Builder, slot: Slot, value: Value) {
        let old = self.current[slot].replace(value);
        self.undo.push((builder.block, slot, old));
        if let Some(variable) = builder.function.slots[slot].variable {
            builder.function.bindings.push(Binding {
                variable,
                value,
                location: builder.location,
            });
        }
    }
}

/// What a load of this type and access reads where `stored` was written at the same size.
pub(crate) fn as_loaded(builder: &mut Builder, stored: Value, ty: Type, access: Access) -> Value {
    let extension = match (access.bytes, access.signed) {
        (1, true) => Unary::Extend8,
        (2, true) => Unary::Extend16,
        (1 | 2, false) => {
            return builder.binary_with(Binary::And, stored, (1 << (8 * access.bytes)) - 1);
        }
        _ if builder.ty(stored) == ty => return stored,
        _ => return builder.convert(Conversion::Reinterpret, ty, stored),
    };
    builder.unary(extension, stored)
}
