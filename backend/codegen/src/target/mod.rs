//! Everything that code generation derives from a machine's description, before it sees a program.

mod derive;
pub mod effects;
mod instantiate;
pub mod matcher;
mod sequence;
pub mod sketch;
pub mod term;
pub mod tile;
pub mod traits;

use connex_isa::{
    Effect, Event, Expr, InstructionId, Machine, Mode, OperandKind, Place, Register, RegisterSet,
    StateId,
};
use rustc_hash::FxHashMap;

use crate::code::{Arg, Base, Class, Code, Inst, Opcode, Reg, Role};
pub use instantiate::{Filled, Filling};
use sketch::Sketch;
use term::{Kind, Term};
use tile::Tile;
use traits::{Branch, Masks, Traits};

/// The runtime's word for each thread that bounds its vector stack.
pub const VECTOR_STACK_LIMIT: Base = Base::Runtime(0);
/// The runtime's function that reports passing that bound.
pub const VECTOR_STACK_OVERFLOW: Base = Base::Runtime(1);

pub struct Target<'m> {
    pub machine: &'m Machine,
    pub tiles: Vec<Tile>,
    tiles_by_root: FxHashMap<(Kind, Mode), Vec<u16>>,
    /// The tiles that load a scalar constant.
    constants: Vec<u16>,
    /// The tiles that copy a register.
    copies: Vec<u16>,
    traits: Vec<Traits>,
    branches: Vec<Option<Branch>>,
    pub masks: Masks,
    /// The instruction that waits for a cell shift.
    pub shift_wait: Option<InstructionId>,
    /// The library's names that generated code may use.
    pub runtime: Vec<String>,
    /// The register that always reads 0.
    pub zero: Option<Reg>,
    /// By mode, the registers that can be allocated.
    pub banks: [RegisterSet; 2],
    pub caller_saved: RegisterSet,
    pub callee_saved: RegisterSet,
    /// A register that a call overwrites, and that is neither an argument nor the link.
    pub jump_register: Register,
}

impl<'m> Target<'m> {
    pub fn new(machine: &'m Machine) -> Result<Target<'m>, String> {
        let convention = &machine.convention;
        let spare = convention.caller_saved.iter().copied().find(|register| {
            machine[*register].mode == Mode::Scalar
                && *register != convention.link
                && !convention.arguments.contains(register)
        });
        let waits = machine
            .each_instruction()
            .find(|(_, it)| it.effects == [Effect::Wait(Event::Shift)] && it.operands().is_empty());
        let jump_register = spare.ok_or(
            "the convention needs a caller-saved scalar register that is neither an argument nor the link",
        )?;
        let banks = [Mode::Scalar, Mode::Vector].map(|mode| {
            let all = convention
                .caller_saved
                .iter()
                .chain(&convention.callee_saved)
                .copied();
            all.filter(|&register| machine[register].mode == mode)
                .collect()
        });
        let mut target = Target {
            machine,
            tiles: Vec::new(),
            tiles_by_root: FxHashMap::default(),
            constants: Vec::new(),
            copies: Vec::new(),
            traits: machine
                .instructions
                .iter()
                .map(|it| Traits::new(banks, it))
                .collect(),
            branches: traits::branches(machine),
            masks: Masks::new(machine),
            shift_wait: waits.map(|(id, _)| id),
            runtime: vec![
                "__vector_stack_limit".into(),
                "__vector_stack_overflow".into(),
            ],
            zero: machine.zero_register().map(Reg::from),
            banks,
            caller_saved: convention.caller_saved.iter().copied().collect(),
            callee_saved: convention.callee_saved.iter().copied().collect(),
            jump_register,
        };
        target.add_tiles();
        Ok(target)
    }

    /// The tiles whose pattern has this operator at its root.
    pub fn tiles_for(&self, kind: Kind, mode: Mode) -> &[u16] {
        self.tiles_by_root
            .get(&(kind, mode))
            .map_or(&[], Vec::as_slice)
    }

    /// The tiles that may load a constant of this mode without looking at its terms.
    pub fn constant_tiles(&self, mode: Mode) -> impl Iterator<Item = u16> {
        let mode_of = |number: u16| {
            self.tiles[usize::from(number)]
                .temporaries
                .first()
                .copied()
                .unwrap_or(Mode::Scalar)
        };
        self.constants
            .iter()
            .copied()
            .filter(move |&number| mode_of(number) == mode)
    }

    pub fn traits_of(&self, id: InstructionId) -> &Traits {
        &self.traits[usize::from(id.0)]
    }

    pub fn traits(&self, inst: &Inst) -> &Traits {
        match inst.opcode {
            _ if inst.is_call() => &Traits::OPAQUE,
            Opcode::Machine(id) => self.traits_of(id),
            Opcode::Select => &Traits::SELECT,
            Opcode::Copy | Opcode::Define | Opcode::Incoming | Opcode::IncomingAddress => {
                &Traits::COPY
            }
            Opcode::Note(_) => &Traits::NONE,
            _ => &Traits::OPAQUE,
        }
    }

    /// Whether an instruction does nothing but compute its results.
    pub fn is_removable(&self, inst: &Inst) -> bool {
        inst.role == Role::Plain && self.traits(inst).removable
    }

    /// The cycles from its issue to the next.
    pub fn latency(&self, inst: &Inst) -> u32 {
        match inst.opcode {
            Opcode::Machine(id) => self.machine[id].latency,
            Opcode::Select => self.machine.latency,
            _ => 0,
        }
    }

    /// If an instruction starts a cell shift: by how many cells.
    pub fn shift_count(&self, opcode: Opcode) -> Option<&Expr> {
        let Opcode::Machine(id) = opcode else {
            return None;
        };
        let mut effects = self.machine[id].effects.iter();
        effects.find_map(|effect| match effect {
            Effect::ShiftCells { count, .. } => Some(count),
            _ => None,
        })
    }

    /// The most cycles from the issue of a cell shift to its end. A known count is its last number.
    pub fn shift_time(&self, start: &Inst) -> u32 {
        let Some(array) = self.machine.array else {
            return 0;
        };
        let count = start.args.iter().rev().find_map(|arg| match *arg {
            Arg::Number(count) => Some(count as u32),
            _ => None,
        });
        array.shift_start + count.unwrap_or(u32::MAX).min(array.cells) * array.shift_step
    }

    pub fn takes_rider(&self, inst: &Inst) -> bool {
        matches!(inst.opcode, Opcode::Machine(id) if self.machine[id].takes_rider)
            && inst.rider.is_none()
    }

    pub fn branch(&self, opcode: Opcode) -> Option<Branch> {
        let Opcode::Machine(id) = opcode else {
            return None;
        };
        self.branches[usize::from(id.0)]
    }

    /// If an instruction sets a flag by its result: whether it is set where that is not zero.
    pub fn flag_of_result(&self, opcode: Opcode, flag: StateId) -> Option<bool> {
        let Opcode::Machine(id) = opcode else {
            return None;
        };
        let instruction = &self.machine[id];
        let result = Term::predicate(instruction.result()?.1)?;
        let (_, value) = instruction
            .sets()
            .find(|&(place, _)| place == Place::State(flag))?;
        let flag = Term::predicate(value)?;
        if flag == result {
            Some(true)
        } else {
            (flag.complement() == result).then_some(false)
        }
    }

    /// Whether one instruction adds this number to a register.
    pub fn adds_at_once(&self, number: i32) -> bool {
        let operands = [
            Sketch::Reg(self.jump_register.into()),
            Sketch::number(number),
        ];
        self.takes_one_step(Sketch::Op(Kind::ADD, Mode::Scalar, &operands))
    }

    /// Whether one instruction computes a sketch over scalars.
    pub fn takes_one_step(&self, sketch: Sketch) -> bool {
        let cover = self.cover_sketch(sketch, |_| Mode::Scalar);
        cover.is_some_and(|(tile, _)| tile.steps.len() == 1)
    }

    /// How many bytes an instruction's jump can surely span.
    pub fn reach(&self, opcode: Opcode) -> i64 {
        let Opcode::Machine(id) = opcode else {
            return 0;
        };
        let ranges = self.machine[id]
            .operands()
            .iter()
            .filter_map(|operand| operand.immediate());
        ranges
            .filter(|range| range.pc_relative)
            .map(|range| range.max.min(-range.min))
            .min()
            .unwrap_or(i64::MAX)
    }

    /// The branch that is taken when this one is not.
    pub fn inverted(&self, branch: &Inst) -> Option<Inst> {
        let (id, exchanged) = self.branch(branch.opcode)?.inverse?;
        let mut inverse = Inst {
            opcode: Opcode::Machine(id),
            probe: branch.probe.map(connex_ir::Probe::inverted),
            ..branch.clone()
        };
        if exchanged {
            inverse.args.swap(0, 1);
        }
        Some(inverse)
    }

    pub fn set_label(&self, branch: &mut Inst, base: Base, offset: i32) {
        let label = self
            .branch(branch.opcode)
            .expect("the instruction is a branch")
            .label;
        branch.args[label] = Arg::Address(base, offset, None);
    }

    /// The registers that an instruction overwrites because it is a call.
    pub fn overwritten_by(&self, inst: &Inst) -> u64 {
        match inst.role {
            Role::Call => self.caller_saved.0,
            Role::ScalarCall => self.caller_saved.0 & self.banks[Mode::Scalar as usize].0,
            _ => 0,
        }
    }

    pub fn allocatable(&self) -> RegisterSet {
        RegisterSet(self.caller_saved.0 | self.callee_saved.0)
    }

    /// The registers that an argument may not be in.
    pub fn refused(&self, inst: &Inst, position: usize) -> u64 {
        let Opcode::Machine(id) = inst.opcode else {
            return 0;
        };
        match self.machine[id]
            .operands()
            .get(position)
            .map(|operand| &operand.kind)
        {
            Some(OperandKind::Register { mode, allowed }) => {
                self.banks[*mode as usize].0 & !allowed.0
            }
            _ => 0,
        }
    }

    /// A function of empty blocks.
    pub fn empty_code(&self, blocks: usize) -> Code {
        let class = |number| {
            self.machine
                .registers
                .get(number as usize)
                .map_or(Class::Token, |info| Class::Bank(info.mode))
        };
        Code {
            blocks: connex_ir::Table::filled(blocks, Default::default()),
            classes: (0..Reg::FIRST_VIRTUAL).map(class).collect(),
            notes: Vec::new(),
            variables: Vec::new(),
            probes: Default::default(),
        }
    }
}
