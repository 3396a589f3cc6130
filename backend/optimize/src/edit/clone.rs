//! Copying blocks within a function.
//!
//! A value that is used outside the blocks being copied would have two definitions afterwards.
//! [`spill_escaping`] first sends such values through slots, and promoting the slots when all
//! copying is done restores SSA form.

use connex_ir::{
    Access, Binding, Block, BlockData, Builder, Cfg, Function, Op, SlotData, Space, Table, Type,
    Value,
};
use rustc_hash::FxHashMap;

/// Copies blocks and instructions, remembering the copy of each. An entry put in either map
/// beforehand redirects the copies' edges or operands.
#[derive(Clone, Default)]
pub struct Cloner {
    pub values: FxHashMap<Value, Value>,
    pub blocks: FxHashMap<Block, Block>,
}

/// Each copy looks at every binding, so in a function with more than this, copies go without.
const MOST_BINDINGS: usize = 512;

impl Cloner {
    /// The copy of a value, or the value itself if it has none.
    pub fn value(&self, value: Value) -> Value {
        self.values.get(&value).copied().unwrap_or(value)
    }

    pub fn block(&self, block: Block) -> Block {
        self.blocks.get(&block).copied().unwrap_or(block)
    }

    /// Appends a copy of an instruction to a block.
    pub fn clone_inst(&mut self, function: &mut Function, inst: Value, to: Block) -> Value {
        let mut data = function[inst].clone();
        data.args.iter_mut().for_each(|arg| *arg = self.value(*arg));
        let copy = function.values.push(data);
        function[to].insts.push(copy);
        self.values.insert(inst, copy);
        copy
    }

    /// Copies `blocks`, which are in reverse postorder. Edges among them lead to the copies, edges
    /// that leave them keep their targets, and nothing leads to the copies yet.
    pub fn clone_blocks(&mut self, function: &mut Function, blocks: &[Block]) {
        for &block in blocks {
            let copy = function.add_block();
            self.blocks.insert(block, copy);
        }
        for &block in blocks {
            let (copy, data) = (self.block(block), function[block].clone());
            for &param in &data.params {
                let new = function.add_param(copy, function[param].ty);
                self.values.insert(param, new);
            }
            for &inst in &data.insts {
                self.clone_inst(function, inst, copy);
            }
            let mut terminator = data.terminator;
            terminator
                .uses_mut()
                .for_each(|arg| *arg = self.value(*arg));
            for edge in terminator.edges_mut() {
                edge.to = self.block(edge.to);
            }
            function[copy] = BlockData {
                terminator,
                location: data.location,
                source_loop: data.source_loop,
                ..std::mem::take(&mut function[copy])
            };
        }
        let probes = function.probes.iter();
        let copies: Vec<_> = probes
            .filter_map(|(mask, probe)| Some((*self.values.get(mask)?, *probe)))
            .collect();
        function.probes.extend(copies);
        if function.bindings.len() <= MOST_BINDINGS {
            self.clone_bindings(function);
        }
    }

    /// Gives the copies the source variables of their originals.
    fn clone_bindings(&self, function: &mut Function) {
        let copies: Vec<Binding> = (function.bindings.iter())
            .filter_map(|binding| {
                let value = *self.values.get(&binding.value)?;
                Some(Binding { value, ..*binding })
            })
            .collect();
        function.bindings.extend(copies);
    }
}

/// Where `escapes(home, user)` holds of the block that defines a value and a block that uses it, the
/// value goes through a new slot. Its other users keep it.
pub fn spill_escaping(function: &mut Function, cfg: &Cfg, escapes: impl Fn(Block, Block) -> bool) {
    let homes = function.homes(cfg);
    let mut slots: Table<Value, Option<Value>> = Table::filled(function.values.len(), None);
    let mut spilled = Vec::new();
    for &block in cfg.order() {
        reload_uses(function, block, |function, value| {
            let home = homes[value].filter(|&home| home != block && escapes(home, block))?;
            Some(*slots[value].get_or_insert_with(|| {
                spilled.push((home, value));
                new_slot(function, function[value].ty)
            }))
        });
    }
    for (home, value) in spilled {
        let (ty, location) = (function[value].ty, function[value].location);
        let slot = slots[value].expect("a spilled value has a slot");
        let store = function.add_inst(Op::Store(whole(ty)), Type::Void, &[slot, value], location);
        function[home].insts.push(store);
    }
}

/// Makes a block load, at its start, each value that it uses and that `slot_of` gives a slot for.
pub fn reload_uses(
    function: &mut Function,
    block: Block,
    mut slot_of: impl FnMut(&mut Function, Value) -> Option<Value>,
) {
    remake_uses(function, block, |builder, value| {
        let (slot, ty) = (slot_of(builder.function, value)?, builder.ty(value));
        Some(builder.load(ty, whole(ty), slot))
    });
}

/// Makes a block use, for each value that `remake` takes, what that builds at the block's start.
pub(crate) fn remake_uses(
    function: &mut Function,
    block: Block,
    mut remake: impl FnMut(&mut Builder, Value) -> Option<Value>,
) {
    let insts = std::mem::take(&mut function[block].insts);
    let mut terminator = std::mem::take(&mut function[block].terminator);
    let location = function[block].location;
    let builder = &mut Builder::at(function, block, location);
    for &inst in &insts {
        for position in 0..builder.function[inst].args.len() {
            if let Some(new) = remake(builder, builder.function[inst].args[position]) {
                builder.function[inst].args[position] = new;
            }
        }
    }
    for arg in terminator.uses_mut() {
        *arg = remake(builder, *arg).unwrap_or(*arg);
    }
    function[block].terminator = terminator;
    function[block].insts.extend(insts);
}

/// The access to a whole value of this type.
pub fn whole(ty: Type) -> Access {
    match ty {
        Type::Vector => Access::LINE,
        _ => Access::plain(ty.bits() as u8 / 8),
    }
}

/// The address of a new slot that holds one value of this type.
pub fn new_slot(function: &mut Function, ty: Type) -> Value {
    let (space, size) = match ty {
        Type::Vector => (Space::Local, 4),
        _ => (Space::Main, ty.bits() / 8),
    };
    let slot = function.slots.push(SlotData {
        space,
        size,
        align: 4,
        variable: None,
    });
    function.floating(Op::Slot(slot), Type::I32)
}
