//! A function's body: blocks of instructions, each instruction being the value that it computes.
//!
//! An instruction is live while a block lists it (or, for a floating one, while something uses it).
//! Passes drop instructions and blocks by no longer listing or reaching them; the tables only grow,
//! until [`Function::compact`].

use std::ops::{Index, IndexMut};

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::debug::{SourceType, Variable};
use crate::{Cfg, Location, Op, Probe, Space, Symbol, Table, Type, entity};

entity!(Value, "v");
entity!(Block, "b");
entity!(
    /// Space in the frame, in either memory.
    Slot,
    "slot"
);

pub type Operands = SmallVec<[Value; 4]>;

#[derive(Clone, Debug)]
pub struct Function {
    pub symbol: Symbol,
    pub result: Type,
    pub variadic: bool,
    /// Bit `n`: parameter `n` is a `restrict` pointer.
    pub restrict: u64,
    pub values: Table<Value, Inst>,
    /// The parameters of [`Function::ENTRY`] are the function's, and no edge leads to it.
    pub blocks: Table<Block, BlockData>,
    pub slots: Table<Slot, SlotData>,
    pub location: Location,
    pub source_type: Option<SourceType>,
    pub bindings: Vec<Binding>,
    /// Masks that stand for source conditions. Like a binding, an entry is not a use.
    pub probes: Vec<(Value, Probe)>,
    floating: FxHashMap<(Op, Type), Value>,
}

/// What is known of a function from its declaration.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Attributes {
    pub inlining: Inlining,
    pub purity: Purity,
    pub no_return: bool,
    /// Like `setjmp`: a caller keeps its variables in memory and is not inlined.
    pub returns_twice: bool,
    pub cold: bool,
    /// It runs no array instruction, so vectors stay in their registers across a call.
    pub spares_array: bool,
    pub section: Option<String>,
    pub align: Option<u32>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Inlining {
    #[default]
    Default,
    Hinted,
    Always,
    Never,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Purity {
    #[default]
    Writes,
    OnlyReads,
    NoMemory,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Inst {
    pub op: Op,
    pub ty: Type,
    pub args: Operands,
    pub location: Location,
}

impl Clone for Inst {
    /// A `SmallVec` clones item by item, which is much slower than copying a slice.
    #[inline]
    fn clone(&self) -> Inst {
        let args = Operands::from_slice(&self.args);
        Inst { args, ..*self }
    }
}

#[derive(Clone, Debug, Default)]
pub struct BlockData {
    pub params: Vec<Value>,
    pub insts: Vec<Value>,
    pub terminator: Terminator,
    /// Where the terminator comes from.
    pub location: Location,
    /// Set on the header of each loop that the source spells out. Passes keep it on the header.
    pub source_loop: Option<SourceLoop>,
}

/// A loop statement, and what pragmas and profiles say of it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SourceLoop {
    pub location: Location,
    /// `omp simd` or `ivdep`: no iteration depends on another through memory.
    pub independent: bool,
    /// `omp parallel for`.
    pub parallel: bool,
    /// Slots with lower numbers were declared outside a parallel loop, so its threads share them.
    pub first_slot: u32,
    pub no_vectorize: bool,
    /// It stands for a copy or a fill, which the library does faster than a plain loop.
    pub block_move: bool,
    /// The unrolling asked for; 1 forbids it.
    pub unroll: Option<u16>,
    /// How many iterations an entry usually makes.
    pub trips: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edge {
    pub to: Block,
    pub args: Operands,
}

impl Edge {
    pub fn new(to: Block, args: &[Value]) -> Edge {
        Edge {
            to,
            args: Operands::from_slice(args),
        }
    }
}

impl From<Block> for Edge {
    fn from(to: Block) -> Edge {
        Edge::new(to, &[])
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Terminator {
    Jump(Edge),
    /// Takes `edges[0]` if the `I32` condition is not zero, else `edges[1]`.
    Branch {
        condition: Value,
        edges: [Edge; 2],
        hint: BranchHint,
    },
    /// Takes `edges[n]` if the integer equals `cases[n]`, else the one further edge, which is last.
    Switch {
        value: Value,
        cases: Vec<u64>,
        edges: Vec<Edge>,
    },
    Return(Option<Value>),
    #[default]
    Unreachable,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct BranchHint {
    /// The chance of `edges[0]`, out of 65535.
    pub taken: Option<u16>,
    pub coherence: Coherence,
    pub probe: Option<Probe>,
}

impl BranchHint {
    /// The hint of the same branch with its edges exchanged.
    pub fn inverted(self) -> BranchHint {
        let coherence = match self.coherence {
            Coherence::Measured { all, none } => Coherence::Measured {
                all: none,
                none: all,
            },
            other => other,
        };
        BranchHint {
            taken: self.taken.map(|chance| !chance),
            probe: self.probe.map(Probe::inverted),
            coherence,
        }
    }
}

/// Whether neighbouring iterations, and so the cells, tend to agree at a branch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Coherence {
    #[default]
    Unknown,
    /// The programmer asks for plain masking.
    Masked,
    /// The programmer asks for jumps over arms that no cell takes.
    Coherent,
    /// How often all cells, and no cell, took `edges[0]`, out of 255.
    Measured { all: u8, none: u8 },
}

impl Terminator {
    pub fn edges(&self) -> &[Edge] {
        match self {
            Terminator::Jump(edge) => std::slice::from_ref(edge),
            Terminator::Branch { edges, .. } => edges,
            Terminator::Switch { edges, .. } => edges,
            Terminator::Return(_) | Terminator::Unreachable => &[],
        }
    }

    pub fn edges_mut(&mut self) -> &mut [Edge] {
        self.parts_mut().1
    }

    /// The number of the edge that a branch or a switch takes when it tests these bits.
    pub fn edge_taken(&self, bits: u64) -> usize {
        match self {
            Terminator::Switch { cases, .. } => {
                (cases.iter().position(|&case| case == bits)).unwrap_or(cases.len())
            }
            _ => usize::from(bits == 0),
        }
    }

    /// The value that it tests or returns.
    pub fn operand(&self) -> Option<Value> {
        match *self {
            Terminator::Branch {
                condition: value, ..
            }
            | Terminator::Switch { value, .. } => Some(value),
            Terminator::Return(value) => value,
            Terminator::Jump(_) | Terminator::Unreachable => None,
        }
    }

    /// The operand, then the arguments of every edge.
    pub fn uses(&self) -> impl Iterator<Item = Value> {
        self.operand().into_iter().chain(
            self.edges()
                .iter()
                .flat_map(|edge| edge.args.iter().copied()),
        )
    }

    pub fn uses_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        let (operand, edges) = self.parts_mut();
        operand
            .into_iter()
            .chain(edges.iter_mut().flat_map(|edge| edge.args.iter_mut()))
    }

    fn parts_mut(&mut self) -> (Option<&mut Value>, &mut [Edge]) {
        match self {
            Terminator::Jump(edge) => (None, std::slice::from_mut(edge)),
            Terminator::Branch {
                condition, edges, ..
            } => (Some(condition), edges),
            Terminator::Switch { value, edges, .. } => (Some(value), edges),
            Terminator::Return(value) => (value.as_mut(), &mut []),
            Terminator::Unreachable => (None, &mut []),
        }
    }
}

#[derive(Clone, Debug)]
pub struct SlotData {
    pub space: Space,
    pub size: u32,
    pub align: u32,
    pub variable: Option<Variable>,
}

/// A source variable that left its slot: it has this value from the assignment at `location` on.
/// A binding is not a use, and lapses when its value dies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Binding {
    pub variable: Variable,
    pub value: Value,
    pub location: Location,
}

impl Function {
    pub const ENTRY: Block = Block(0);

    pub fn new(symbol: Symbol, params: &[Type], result: Type) -> Function {
        let mut function = Function {
            symbol,
            result,
            variadic: false,
            restrict: 0,
            values: Table::default(),
            blocks: Table::default(),
            slots: Table::default(),
            location: Location::default(),
            source_type: None,
            bindings: Vec::new(),
            probes: Vec::new(),
            floating: FxHashMap::default(),
        };
        function.add_block();
        for &ty in params {
            function.add_param(Self::ENTRY, ty);
        }
        function
    }

    pub fn params(&self) -> &[Value] {
        &self[Self::ENTRY].params
    }

    pub fn add_block(&mut self) -> Block {
        self.blocks.push(BlockData::default())
    }

    pub fn add_param(&mut self, block: Block, ty: Type) -> Value {
        let param = self.add_inst(Op::Param, ty, &[], Location::default());
        self[block].params.push(param);
        param
    }

    /// Makes an instruction that no block lists yet.
    pub fn add_inst(&mut self, op: Op, ty: Type, args: &[Value], location: Location) -> Value {
        self.values.push(Inst {
            op,
            ty,
            args: Operands::from_slice(args),
            location,
        })
    }

    /// The function's one value for this floating operation. Such a value is never changed in place.
    pub fn floating(&mut self, op: Op, ty: Type) -> Value {
        debug_assert!(op.is_floating());
        let new = || {
            self.values.push(Inst {
                op,
                ty,
                args: Operands::new(),
                location: Location::default(),
            })
        };
        *self.floating.entry((op, ty)).or_insert_with(new)
    }

    pub fn constant(&mut self, ty: Type, value: i64) -> Value {
        self.floating(Op::Const(ty.wrap(value as u64)), ty)
    }

    /// The bits of a constant, zero-extended.
    pub fn bits_of(&self, value: Value) -> Option<u64> {
        if let Op::Const(bits) = self[value].op {
            Some(bits)
        } else {
            None
        }
    }

    /// The value of a constant, sign-extended.
    pub fn signed_of(&self, value: Value) -> Option<i64> {
        self.bits_of(value).map(|bits| self[value].ty.signed(bits))
    }

    /// The symbol that a call names, unless it is indirect.
    pub fn callee(&self, call: Value) -> Option<Symbol> {
        match (
            self[call].op,
            self[call].args.first().map(|&callee| self[callee].op),
        ) {
            (Op::Call(_), Some(Op::Address(symbol, 0))) => Some(symbol),
            _ => None,
        }
    }

    /// What an edge passes for `value` if that is a parameter of its target, and otherwise `value`.
    pub fn before_edge(&self, edge: &Edge, value: Value) -> Value {
        let index = self[edge.to].params.iter().position(|&it| it == value);
        index.map_or(value, |index| edge.args[index])
    }

    /// Whether a block is a promise that it is never entered.
    pub fn is_dead_end(&self, block: Block) -> bool {
        self[block].insts.is_empty() && self[block].terminator == Terminator::Unreachable
    }

    /// The block that lists each value; `None` for floating and dead ones.
    pub fn homes(&self, cfg: &Cfg) -> Table<Value, Option<Block>> {
        let mut homes = Table::filled(self.values.len(), None);
        for &block in cfg.order() {
            for &value in self[block].params.iter().chain(&self[block].insts) {
                homes[value] = Some(block);
            }
        }
        homes
    }

    /// Passes every use of a value, and every binding and probe, through `new`.
    pub fn map_uses(&mut self, mut new: impl FnMut(Value) -> Value) {
        for block in self.blocks.values_mut() {
            for &inst in &block.insts {
                self.values[inst]
                    .args
                    .iter_mut()
                    .for_each(|arg| *arg = new(*arg));
            }
            block.terminator.uses_mut().for_each(|arg| *arg = new(*arg));
        }
        self.bindings
            .iter_mut()
            .for_each(|binding| binding.value = new(binding.value));
        self.probes
            .iter_mut()
            .for_each(|(mask, _)| *mask = new(*mask));
    }

    /// Renumbers blocks in reverse postorder and values in order of appearance, dropping dead ones.
    pub fn compact(&mut self) {
        let cfg = Cfg::new(self);
        let mut values = std::mem::take(&mut self.values);
        let mut blocks = std::mem::take(&mut self.blocks);
        let listed = |&block: &Block| blocks[block].params.len() + blocks[block].insts.len();
        let count: usize = cfg.order().iter().map(listed).sum();
        self.values.reserve(count + self.floating.len());
        self.blocks.reserve(cfg.order().len());
        self.floating.clear();
        let mut renamed: Table<Value, Option<Value>> = Table::filled(values.len(), None);
        for &block in cfg.order() {
            let mut data = std::mem::take(&mut blocks[block]);
            for value in data.params.iter_mut().chain(&mut data.insts) {
                let args = std::mem::take(&mut values[*value].args);
                let new = self.values.push(Inst {
                    args,
                    ..values[*value]
                });
                renamed[std::mem::replace(value, new)] = Some(new);
            }
            for edge in data.terminator.edges_mut() {
                edge.to = Block(cfg.position(edge.to) as u32);
            }
            self.blocks.push(data);
        }
        let mut bindings = std::mem::take(&mut self.bindings);
        bindings.retain(|binding| {
            renamed[binding.value].is_some() || values[binding.value].op.is_floating()
        });
        self.bindings = bindings;
        self.probes.retain(|&(mask, _)| renamed[mask].is_some());
        let (listed, mut floating) = (self.values.len(), Vec::new());
        self.map_uses(|old| {
            *renamed[old].get_or_insert_with(|| {
                assert!(
                    values[old].op.is_floating(),
                    "{old} is used but no reachable block defines it"
                );
                floating.push(old);
                Value((listed + floating.len() - 1) as u32)
            })
        });
        for old in floating {
            self.floating(values[old].op, values[old].ty);
        }
    }

    /// Drops the slots that a compact function does not name. The rest keep their order.
    pub fn drop_unnamed_slots(&mut self) {
        let slot_of = |op| {
            if let Op::Slot(slot) = op {
                Some(slot)
            } else {
                None
            }
        };
        let floating = self.floating.iter();
        let mut named: Vec<(Slot, Value)> = floating
            .filter_map(|(key, &value)| Some((slot_of(key.0)?, value)))
            .collect();
        if named.len() == self.slots.len() {
            return;
        }
        named.sort_unstable();
        self.floating.retain(|key, _| slot_of(key.0).is_none());
        let old = std::mem::take(&mut self.slots);
        for &(slot, value) in &named {
            let inst = &mut self.values[value];
            inst.op = Op::Slot(self.slots.push(old[slot].clone()));
            self.floating.insert((inst.op, inst.ty), value);
        }
        for source in self.blocks.values_mut().flat_map(|it| &mut it.source_loop) {
            source.first_slot = named.partition_point(|it| it.0.0 < source.first_slot) as u32;
        }
    }
}

impl Index<Value> for Function {
    type Output = Inst;
    #[inline]
    fn index(&self, value: Value) -> &Inst {
        &self.values[value]
    }
}

impl IndexMut<Value> for Function {
    #[inline]
    fn index_mut(&mut self, value: Value) -> &mut Inst {
        &mut self.values[value]
    }
}

impl Index<Block> for Function {
    type Output = BlockData;
    #[inline]
    fn index(&self, block: Block) -> &BlockData {
        &self.blocks[block]
    }
}

impl IndexMut<Block> for Function {
    #[inline]
    fn index_mut(&mut self, block: Block) -> &mut BlockData {
        &mut self.blocks[block]
    }
}
