//! Machine code for one function, from selection to emission.
//!
//! Before allocation it is in SSA form over virtual registers, with block parameters; afterwards
//! every register is physical. Its blocks are those of the prepared IR, so that one [`crate::flow`]
//! analysis serves both. Every block ends with an instruction that leaves it.
//!
//! State that instructions pass without naming it (flags, the high half of a product, the shift
//! register) appears as *tokens*: registers of [`Class::Token`], which are never allocated.

use connex_ir::{Asm, Block, Entity, Location, Probe, Symbol, Table, entity};
use connex_isa::{InstructionId, Mode, Register, RelocationId, RiderId, StateId};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

entity!(
    /// A physical register below [`Reg::FIRST_VIRTUAL`], otherwise a virtual one or a token.
    Reg,
    "%"
);

impl Reg {
    pub const FIRST_VIRTUAL: u32 = 64;

    #[inline]
    pub fn physical(self) -> Option<Register> {
        (self.0 < Self::FIRST_VIRTUAL).then_some(Register(self.0 as u8))
    }

    #[inline]
    pub fn is_virtual(self) -> bool {
        self.0 >= Self::FIRST_VIRTUAL
    }
}

impl From<Register> for Reg {
    fn from(register: Register) -> Reg {
        Reg(register.0.into())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Bank(Mode),
    Token,
}

/// What an address is relative to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Base {
    Symbol(Symbol),
    /// A symbol in local memory, whose address is known to be small.
    Line(Symbol),
    /// A name in [`crate::target::Target::runtime`].
    Runtime(u16),
    Block(Block),
    /// The jump table of this block.
    Table(Block),
    /// The instruction that holds the address.
    Here,
}

/// A value that is fixed once the program is linked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Known {
    /// Of a vector, the value of every cell, sign-extended.
    Number(i32),
    Address(Base, i32),
}

impl Known {
    pub fn number(self) -> Option<i32> {
        match self {
            Known::Number(number) => Some(number),
            Known::Address(..) => None,
        }
    }
}

/// Where the allocator may put an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Constraint {
    Free,
    Fixed(Register),
    /// A result in the register of the operand at this position.
    Tied(u8),
    /// A result that is written while the inputs are still needed.
    Early,
    /// The operand is a token.
    State,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Arg {
    Use(Reg, Constraint),
    Def(Reg, Constraint),
    Number(i32),
    /// An address, or the part of it that a relocation's operator takes.
    Address(Base, i32, Option<RelocationId>),
}

impl Arg {
    pub fn read(reg: impl Into<Reg>) -> Arg {
        Arg::Use(reg.into(), Constraint::Free)
    }

    pub fn write(reg: impl Into<Reg>) -> Arg {
        Arg::Def(reg.into(), Constraint::Free)
    }

    /// Whether it needs a register.
    #[inline]
    pub fn is_allocated(self) -> bool {
        matches!(self, Arg::Use(reg, it) | Arg::Def(reg, it) if reg.is_virtual() && it != Constraint::State)
    }

    /// Whether it is neither state nor bound to some register.
    #[inline]
    pub fn is_free(self) -> bool {
        !matches!(self, Arg::Use(_, it) | Arg::Def(_, it) if it != Constraint::Free)
    }

    #[inline]
    pub fn reg(self) -> Option<Reg> {
        match self {
            Arg::Use(reg, _) | Arg::Def(reg, _) => Some(reg),
            Arg::Number(_) | Arg::Address(..) => None,
        }
    }
}

impl From<Known> for Arg {
    fn from(known: Known) -> Arg {
        match known {
            Known::Number(number) => Arg::Number(number),
            Known::Address(base, offset) => Arg::Address(base, offset, None),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Opcode {
    /// Its first arguments are the instruction's operands; any others only constrain allocation.
    Machine(InstructionId),
    /// `(result, source)`
    Copy,
    /// `(result, yes, no)`: `yes` in the cells of the guard.
    Select,
    /// Defines registers with no code: a function's parameters, or values that do not matter.
    Define,
    /// `(result, offset)`: a word or line of the caller's frame.
    Incoming,
    /// `(result, offset)`: an address relative to the stack pointer's value at entry.
    IncomingAddress,
    /// `(slot, source)`
    Spill,
    /// `(result, slot)`
    Reload,
    /// `(outputs…, inputs…, clobbers…)`
    Asm(Asm),
    /// Takes the block's only edge.
    Jump,
    /// Ends a block whose end is never reached.
    Unreachable,
    /// A note for the debugger, by its place in [`Code::notes`].
    Note(u32),
}

/// What an instruction does to the flow of control.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Role {
    #[default]
    Plain,
    /// A volatile access, or a step that must stay with its neighbours.
    Pinned,
    /// Overwrites all state and the caller-saved registers.
    Call,
    /// The same, but for the array's registers.
    ScalarCall,
    /// Takes the block's first edge if its condition holds, else the second.
    Branch,
    /// Jumps through the block's table.
    Switch,
    /// A return or a tail call: the epilogue goes before it.
    Leave,
}

/// The cells in which a flag is set, or clear, as the instruction that defines `token` leaves it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Guard {
    pub token: Reg,
    pub flag: StateId,
    pub set: bool,
}

impl Guard {
    pub fn inverted(self) -> Guard {
        Guard {
            set: !self.set,
            ..self
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Probes(FxHashMap<(Reg, StateId), Probe>);

impl Probes {
    pub fn insert(&mut self, guard: Guard, probe: Probe) {
        self.0
            .insert((guard.token, guard.flag), probe.inverted_if(!guard.set));
    }

    /// Gives a guard's probe only once, however often its region is opened.
    pub fn take(&mut self, guard: Guard) -> Option<Probe> {
        let probe = self.0.remove(&(guard.token, guard.flag))?;
        Some(probe.inverted_if(!guard.set))
    }
}

/// The cells in which an array instruction runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Cells {
    #[default]
    All,
    Only(Guard),
    /// Its result matters only in these cells, so it may run in them or in all.
    AtLeast(Guard),
}

pub type Args = SmallVec<[Arg; 4]>;

#[derive(Debug)]
pub struct Inst {
    pub opcode: Opcode,
    pub role: Role,
    pub args: Args,
    pub cells: Cells,
    pub rider: Option<RiderId>,
    /// After allocation, the virtual register that it computes, copies, loads or stores.
    pub value: Option<Reg>,
    /// Of a branch, or of the mask that its rider applies.
    pub probe: Option<Probe>,
    pub location: Location,
}

impl Clone for Inst {
    /// A `SmallVec` clones item by item, which is much slower than copying a slice.
    #[inline]
    fn clone(&self) -> Inst {
        let args = Args::from_slice(&self.args);
        Inst { args, ..*self }
    }
}

impl Inst {
    #[inline]
    pub fn new(opcode: Opcode, args: &[Arg], location: Location) -> Inst {
        Inst {
            opcode,
            role: Role::Plain,
            args: Args::from_slice(args),
            cells: Cells::All,
            rider: None,
            value: None,
            probe: None,
            location,
        }
    }

    pub fn copy(to: Reg, from: Reg, location: Location) -> Inst {
        Inst::new(Opcode::Copy, &[Arg::write(to), Arg::read(from)], location)
    }

    #[inline]
    pub fn is_call(&self) -> bool {
        matches!(self.role, Role::Call | Role::ScalarCall)
    }

    #[inline]
    pub fn guard(&self) -> Option<Guard> {
        match self.cells {
            Cells::Only(guard) => Some(guard),
            Cells::All | Cells::AtLeast(_) => None,
        }
    }

    /// The registers and tokens that it reads.
    #[inline]
    pub fn uses(&self) -> impl Iterator<Item = Reg> {
        let named = self.args.iter().filter_map(|arg| match *arg {
            Arg::Use(reg, _) => Some(reg),
            _ => None,
        });
        named.chain(self.guard().map(|guard| guard.token))
    }

    /// The registers and tokens that it writes.
    #[inline]
    pub fn defs(&self) -> impl Iterator<Item = Reg> {
        self.args.iter().filter_map(|arg| match *arg {
            Arg::Def(reg, _) => Some(reg),
            _ => None,
        })
    }

    /// The first register that it writes.
    #[inline]
    pub fn result(&self) -> Option<Reg> {
        self.args.iter().find_map(|arg| match *arg {
            Arg::Def(reg, constraint) if constraint != Constraint::State => Some(reg),
            _ => None,
        })
    }

    /// The token for the state that it leaves.
    #[inline]
    pub fn token_made(&self) -> Option<Reg> {
        self.args.iter().find_map(|arg| match *arg {
            Arg::Def(token, Constraint::State) => Some(token),
            _ => None,
        })
    }

    /// The token for the state that it reads, its guard aside.
    #[inline]
    pub fn token_read(&self) -> Option<Reg> {
        self.args.iter().find_map(|arg| match *arg {
            Arg::Use(token, Constraint::State) => Some(token),
            _ => None,
        })
    }

    /// How many of the machine's instructions it is taken to be.
    pub fn words(&self, module: &connex_ir::Module) -> u32 {
        match self.opcode {
            Opcode::Asm(asm) => module.asms[asm].template.lines().count() as u32,
            Opcode::Note(_) | Opcode::Define => 0,
            _ => 1,
        }
    }

    pub fn map_uses(&mut self, mut new: impl FnMut(Reg) -> Reg) {
        for arg in &mut self.args {
            if let Arg::Use(reg, _) = arg {
                *reg = new(*reg);
            }
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct BlockCode {
    pub params: Vec<Reg>,
    pub insts: Vec<Inst>,
    /// No edge leads from a block with several to a block with several predecessors.
    pub successors: SmallVec<[Block; 2]>,
    /// For the parameters of its only successor.
    pub arguments: Vec<Reg>,
    /// Of a switch, the successor for each value.
    pub table: Vec<Block>,
}

impl BlockCode {
    pub fn last(&self) -> &Inst {
        self.insts.last().expect("an instruction ends every block")
    }

    /// Adds an instruction just before the one that ends the block.
    pub fn append(&mut self, inst: Inst) {
        self.insts.insert(self.insts.len() - 1, inst);
    }
}

#[derive(Clone, Debug)]
pub struct Code {
    pub blocks: Table<Block, BlockCode>,
    pub classes: Table<Reg, Class>,
    pub notes: Vec<connex_asm::Statement>,
    /// The source variables that virtual registers stand for, by register.
    pub variables: Vec<crate::debug::Standing>,
    /// The guards that stand for source conditions.
    pub probes: Probes,
}

/// The instructions of each block.
pub type Insts = Table<Block, Vec<Inst>>;

impl Code {
    /// Gives every block new instructions, and returns the old ones.
    pub fn replace_insts(&mut self, mut insts: Insts) -> Insts {
        for (data, insts) in self.blocks.values_mut().zip(insts.values_mut()) {
            std::mem::swap(&mut data.insts, insts);
        }
        insts
    }

    pub fn fresh(&mut self, class: Class) -> Reg {
        self.classes.push(class)
    }

    #[inline]
    pub fn is_vector(&self, reg: Reg) -> bool {
        self.classes[reg] == Class::Bank(Mode::Vector)
    }

    #[inline]
    pub fn mode(&self, reg: Reg) -> Mode {
        if self.is_vector(reg) {
            Mode::Vector
        } else {
            Mode::Scalar
        }
    }

    pub fn insts(&self) -> impl Iterator<Item = &Inst> {
        self.blocks.values().flat_map(|block| &block.insts)
    }

    /// How often each register is read.
    pub fn use_counts(&self) -> Table<Reg, u32> {
        let mut counts = Table::filled(self.classes.len(), 0);
        for block in self.blocks.values() {
            for inst in &block.insts {
                inst.uses().for_each(|reg| counts[reg] += 1);
            }
            block.arguments.iter().for_each(|&reg| counts[reg] += 1);
        }
        counts
    }

    /// The block that defines each virtual register.
    pub fn homes(&self) -> Table<Reg, Block> {
        let mut homes = Table::filled(self.classes.len(), Block::new(0));
        for (block, data) in self.blocks.iter() {
            let defined = data
                .insts
                .iter()
                .flat_map(Inst::defs)
                .chain(data.params.iter().copied());
            defined
                .filter(|reg| reg.is_virtual())
                .for_each(|reg| homes[reg] = block);
        }
        homes
    }
}
