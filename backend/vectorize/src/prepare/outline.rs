//! Copies a loop into a function of its own, where it can be reshaped without harm to the original.
//!
//! The copy's parameters are the values that the loop takes from its surroundings. It ends by
//! storing each parameter of the loop's header, volatile, at eight times its position: these *marks*
//! keep the loop's state alive and findable through any later pass.

use connex_ir::{
    Access, Binary, Block, Builder, Conversion, Function, Linkage, Loop, Module, Op, SlotData,
    Space, Terminator, Type, Unary, Value,
};
use connex_optimize::analysis::{Flow, Range};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::cone::cone;

/// How far back the arithmetic that feeds a loop is followed, so that related bounds stay related.
const SLICE_DEPTH: u32 = 8;

/// A function whose loops are being considered.
pub struct Site<'a> {
    pub module: &'a Module,
    pub function: &'a Function,
    pub flow: &'a Flow,
    /// What is known of a value in a block.
    pub range_at: &'a dyn Fn(Value, Block) -> Range,
}

#[derive(Clone)]
pub struct Outline {
    pub function: Function,
    /// For each parameter, the value in the original function.
    pub arguments: Vec<Value>,
    /// Whether it may make loads that the original does not.
    pub speculates: bool,
}

struct Outliner<'a> {
    site: &'a Site<'a>,
    preheader: Block,
    outline: Outline,
    values: FxHashMap<Value, Value>,
    /// Addresses in the slots that only the loop uses, which the copy must compute for itself.
    private: FxHashSet<Value>,
}

/// `preheader` ends in the only jump into the loop.
pub fn outline(site: &Site, id: Loop, preheader: Block) -> Outline {
    let (old, data) = (site.function, &site.flow.loops[id]);
    let mut function = Function::new(old.symbol, &[], Type::Void);
    function.location = old[data.header]
        .source_loop
        .map_or(old.location, |it| it.location);
    let private = private_addresses(site, id);
    if !private.is_empty() {
        // They keep their numbers, which inner loops go by.
        let unnamed = |slot: &SlotData| SlotData {
            variable: None,
            ..*slot
        };
        function.slots = old.slots.values().map(unnamed).collect();
    }
    let mut outliner = Outliner {
        site,
        preheader,
        outline: Outline {
            function,
            arguments: Vec::new(),
            speculates: false,
        },
        values: FxHashMap::default(),
        private,
    };
    let new = &mut outliner.outline.function;
    let exit = new.add_block();
    let blocks: FxHashMap<Block, Block> = data
        .blocks
        .iter()
        .map(|&block| (block, new.add_block()))
        .collect();
    for &block in &data.blocks {
        outliner.copy_block(block, blocks[&block]);
    }
    let copies = data.blocks.iter().map(|block| (*block, blocks[block]));
    for (from, to) in copies.chain([(preheader, Function::ENTRY)]) {
        let mut terminator = old[from].terminator.clone();
        for edge in terminator.edges_mut() {
            match blocks.get(&edge.to) {
                Some(&copy) => edge.to = copy,
                None => *edge = exit.into(),
            }
        }
        terminator
            .uses_mut()
            .for_each(|value| *value = outliner.import(*value, 0));
        outliner.outline.function[to].terminator = terminator;
    }
    let mut builder = Builder::new(&mut outliner.outline.function, exit);
    for (position, param) in old[data.header].params.iter().enumerate() {
        let (address, value) = (builder.int(8 * position as i64), outliner.values[param]);
        let bytes = (builder.ty(value).bits() / 8) as u8;
        builder.store(
            Access {
                volatile: true,
                ..Access::plain(bytes)
            },
            address,
            value,
        );
    }
    builder.terminate(Terminator::Return(None));
    outliner.outline
}

impl Outliner<'_> {
    fn copy_block(&mut self, from: Block, to: Block) {
        let old = self.site.function;
        for &param in &old[from].params {
            let copy = self.outline.function.add_param(to, old[param].ty);
            self.values.insert(param, copy);
        }
        for &inst in &old[from].insts {
            self.copy_inst(inst, to, 0);
        }
        let block = &mut self.outline.function[to];
        (block.location, block.source_loop) = (old[from].location, old[from].source_loop);
    }

    fn copy_inst(&mut self, value: Value, to: Block, depth: u32) -> Value {
        let inst = &self.site.function[value];
        let args: Vec<Value> = inst
            .args
            .iter()
            .map(|&arg| self.import(arg, depth))
            .collect();
        let copy = self
            .outline
            .function
            .add_inst(inst.op, inst.ty, &args, inst.location);
        self.outline.function[to].insts.push(copy);
        self.values.insert(value, copy);
        copy
    }

    fn import(&mut self, value: Value, depth: u32) -> Value {
        use Binary::{Add, Mul, Or, Shl, Sub};
        if let Some(&copy) = self.values.get(&value) {
            return copy;
        }
        let (old, new) = (self.site.function, &mut self.outline.function);
        let copy = match old[value].op {
            op @ Op::Slot(_) if self.private.contains(&value) => new.floating(op, Type::I32),
            _ if self.private.contains(&value) => self.copy_inst(value, Function::ENTRY, depth + 1),
            // It may be null, so it is a pointer like any other.
            Op::Address(symbol, _) if self.site.module.symbols[symbol].linkage == Linkage::Weak => {
                self.parameter(value)
            }
            op @ (Op::Const(_) | Op::Address(..) | Op::Undefined) => {
                new.floating(op, old[value].ty)
            }
            Op::Binary(Add | Sub | Mul | Shl | Or)
            | Op::Unary(Unary::Neg | Unary::Not)
            | Op::Convert(Conversion::SignExtend | Conversion::ZeroExtend)
                if depth < SLICE_DEPTH =>
            {
                self.copy_inst(value, Function::ENTRY, depth + 1)
            }
            _ => self.parameter(value),
        };
        self.values.insert(value, copy);
        copy
    }

    /// Passes a value in, restating its range as arithmetic that changes nothing.
    fn parameter(&mut self, value: Value) -> Value {
        let (old, new) = (self.site.function, &mut self.outline.function);
        let param = new.add_param(Function::ENTRY, old[value].ty);
        let position = old.params().iter().position(|&other| other == value);
        let restrict =
            position.is_some_and(|position| position < 64 && old.restrict >> position & 1 != 0);
        if (restrict || matches!(old[value].op, Op::Slot(_))) && self.outline.arguments.len() < 64 {
            new.restrict |= 1 << self.outline.arguments.len();
        }
        self.outline.arguments.push(value);
        let range = (self.site.range_at)(value, self.preheader);
        let mut builder = Builder::new(new, Function::ENTRY);
        match old[value].ty {
            Type::I32 if range.is_within(0, 0xFFFF) => builder.binary_with(
                Binary::And,
                param,
                ((range.high + 1) as u64).next_power_of_two() as i64 - 1,
            ),
            Type::I32 if range.is_within(-0x80, 0x7F) => builder.unary(Unary::Extend8, param),
            Type::I32 if range.is_within(-0x8000, 0x7FFF) => builder.unary(Unary::Extend16, param),
            _ => param,
        }
    }
}

/// Under `omp parallel for`, a variable that is declared in the loop, and used only there, is each thread's own.
/// Gives the addresses of those, and what has been computed from them before the loop.
fn private_addresses(site: &Site, id: Loop) -> FxHashSet<Value> {
    let Site { function, flow, .. } = *site;
    let hints = function[flow.loops[id].header]
        .source_loop
        .unwrap_or_default();
    if !hints.parallel {
        return FxHashSet::default();
    }
    let (mut computed, mut used) = (Vec::new(), Vec::new());
    let blocks = flow.cfg.order().iter();
    for &block in blocks.filter(|&&block| !flow.loops.contains(id, block)) {
        used.extend(function[block].terminator.uses());
        for &inst in &function[block].insts {
            match function[inst].op.is_pure() {
                true => computed.push(inst),
                false => used.extend(&function[inst].args),
            }
        }
    }
    let outside: FxHashSet<Value> = computed.iter().copied().collect();
    let touched: FxHashSet<Value> = cone(function, used, |it| !outside.contains(&it)).collect();
    let is_inner = |op| matches!(op, Op::Slot(slot) if slot.0 >= hints.first_slot && function.slots[slot].space == Space::Main);
    let is_private = |&value: &Value| is_inner(function[value].op) && !touched.contains(&value);
    let mut private: FxHashSet<Value> = function.values.keys().filter(is_private).collect();
    for inst in computed {
        if function[inst].args.iter().any(|arg| private.contains(arg)) {
            private.insert(inst);
        }
    }
    private
}
