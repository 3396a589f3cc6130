//! Register allocation over both banks, with `regalloc2`.

use connex_ir::{Block, Table};
use connex_isa::{Mode, Register, RegisterSet};
use regalloc2 as ra;
use rustc_hash::FxHashMap;

use crate::code::{Arg, Code, Constraint, Inst, Opcode, Reg, Role};
use crate::{Error, Job};

/// By mode, the number of spill slots.
pub type Spills = [u32; 2];

struct Problem {
    ranges: Vec<ra::InstRange>,
    successors: Vec<Vec<ra::Block>>,
    predecessors: Vec<Vec<ra::Block>>,
    params: Vec<Vec<ra::VReg>>,
    arguments: Vec<Vec<ra::VReg>>,
    cold: Vec<bool>,
    /// For each instruction: where its operands end, what it overwrites, and whether it ends a block
    /// with successors or without.
    insts: Vec<(u32, ra::PRegSet, Option<bool>)>,
    operands: Vec<ra::Operand>,
    registers: usize,
}

fn class(mode: Mode) -> ra::RegClass {
    if mode == Mode::Scalar {
        ra::RegClass::Int
    } else {
        ra::RegClass::Vector
    }
}

fn is_allocated(arg: &Arg) -> bool {
    matches!(*arg, Arg::Use(reg, it) | Arg::Def(reg, it) if reg.is_virtual() && it != Constraint::State)
}

pub fn allocate(code: &mut Code, job: &Job, reserved: RegisterSet) -> Result<Spills, Error> {
    let (target, machine) = (job.target, job.target.machine);
    let preg = |register: Register| ra::PReg::new(register.0.into(), class(machine[register].mode));
    let set = |bits: u64, mode| {
        RegisterSet(bits & !reserved.0 & machine.bank(mode).0)
            .iter()
            .map(preg)
            .collect::<ra::PRegSet>()
    };
    let calls = code.insts().any(|inst| inst.role == Role::Call);
    let costly = target.callee_saved.0 | u64::from(!calls) << machine.convention.link.0;
    let by_class = |bits| {
        [
            set(bits, Mode::Scalar),
            ra::PRegSet::empty(),
            set(bits, Mode::Vector),
        ]
    };
    let environment = ra::MachineEnv {
        preferred_regs_by_class: by_class(target.caller_saved.0 & !costly),
        non_preferred_regs_by_class: by_class(costly),
        scratch_by_class: [None; 3],
        fixed_stack_slots: Vec::new(),
    };
    let problem = Problem::new(code, job, &preg, reserved);
    let output =
        ra::run(&problem, &environment, &ra::RegallocOptions::default()).map_err(|error| {
            Error::new(
                job.function.location,
                format!("registers cannot be allocated: {error}"),
            )
        })?;
    let mut slots: [FxHashMap<usize, i32>; 2] = Default::default();
    for (number, &block) in job.flow.order.iter().enumerate() {
        let data = &mut code.blocks[block];
        let mut location = data.insts[0].location;
        let mut old = std::mem::take(&mut data.insts).into_iter();
        (data.params, data.arguments) = Default::default();
        for item in output.block_insts_and_edits(&problem, ra::Block::new(number)) {
            match item {
                ra::InstOrEdit::Inst(place) => {
                    let mut inst = old.next().expect("the allocator keeps every instruction");
                    for (arg, allocation) in inst
                        .args
                        .iter_mut()
                        .filter(|arg| is_allocated(arg))
                        .zip(output.inst_allocs(place))
                    {
                        if let (Arg::Use(reg, _) | Arg::Def(reg, _), Some(register)) =
                            (arg, allocation.as_reg())
                        {
                            *reg = Reg(register.hw_enc() as u32);
                        }
                    }
                    location = inst.location;
                    data.insts.push(inst);
                }
                ra::InstOrEdit::Edit(&ra::Edit::Move { from, to }) => {
                    let vector = from
                        .as_reg()
                        .or(to.as_reg())
                        .is_some_and(|it| it.class() == ra::RegClass::Vector);
                    let slots = &mut slots[usize::from(vector)];
                    let mut slot = |allocation: ra::Allocation| {
                        let next = slots.len() as i32;
                        Arg::Number(*slots.entry(allocation.index()).or_insert(next))
                    };
                    let [source, destination] =
                        [from, to].map(|it| it.as_reg().map(|it| Reg(it.hw_enc() as u32)));
                    data.insts.push(match (destination, source) {
                        (Some(to), Some(from)) => Inst::copy(to, from, location),
                        (Some(reg), None) => {
                            Inst::new(Opcode::Reload, &[Arg::write(reg), slot(from)], location)
                        }
                        (None, Some(reg)) => {
                            Inst::new(Opcode::Spill, &[slot(to), Arg::read(reg)], location)
                        }
                        (None, None) => {
                            unreachable!("the allocator moves between slots through a register")
                        }
                    });
                }
            }
        }
    }
    Ok(slots.map(|slots| slots.len() as u32))
}

impl Problem {
    fn new(
        code: &Code,
        job: &Job,
        preg: &impl Fn(Register) -> ra::PReg,
        reserved: RegisterSet,
    ) -> Problem {
        let order = &job.flow.order;
        let mut numbers = Table::filled(code.blocks.len(), ra::Block::invalid());
        order
            .iter()
            .enumerate()
            .for_each(|(number, &block)| numbers[block] = ra::Block::new(number));
        let vreg = |reg: Reg| {
            ra::VReg::new(
                reg.0 as usize,
                class(if code.is_vector(reg) {
                    Mode::Vector
                } else {
                    Mode::Scalar
                }),
            )
        };
        let blocks = |blocks: &[Block]| blocks.iter().map(|&block| numbers[block]).collect();
        let vregs = |regs: &[Reg]| regs.iter().map(|&reg| vreg(reg)).collect();
        let mut problem = Problem {
            ranges: Vec::new(),
            successors: order
                .iter()
                .map(|&block| blocks(&code.blocks[block].successors))
                .collect(),
            predecessors: order
                .iter()
                .map(|&block| blocks(job.flow.cfg.predecessors(block)))
                .collect(),
            params: order
                .iter()
                .map(|&block| vregs(&code.blocks[block].params))
                .collect(),
            arguments: order
                .iter()
                .map(|&block| vregs(&code.blocks[block].arguments))
                .collect(),
            cold: order
                .iter()
                .map(|&block| job.flow.frequency[block] < 0.01)
                .collect(),
            insts: Vec::new(),
            operands: Vec::new(),
            registers: code.classes.len(),
        };
        for &block in order {
            let (first, data) = (problem.insts.len(), &code.blocks[block]);
            for (position, inst) in data.insts.iter().enumerate() {
                let mut clobbers = inst
                    .defs()
                    .filter_map(Reg::physical)
                    .collect::<RegisterSet>()
                    .0;
                clobbers |= if inst.role == Role::Call {
                    job.target.caller_saved.0
                } else {
                    0
                };
                let late = matches!(inst.opcode, Opcode::Asm(_)) && clobbers != 0;
                for arg in inst.args.iter().filter(|arg| is_allocated(arg)) {
                    problem.operands.push(match *arg {
                        Arg::Use(reg, Constraint::Fixed(register)) => {
                            ra::Operand::reg_fixed_use(vreg(reg), preg(register))
                        }
                        Arg::Use(reg, _) if late => ra::Operand::reg_use_at_end(vreg(reg)),
                        Arg::Use(reg, _) => ra::Operand::reg_use(vreg(reg)),
                        Arg::Def(reg, Constraint::Fixed(register)) => {
                            clobbers &= !(1 << register.0);
                            ra::Operand::reg_fixed_def(vreg(reg), preg(register))
                        }
                        Arg::Def(reg, Constraint::Tied(input)) => {
                            let position = inst.args[..usize::from(input)]
                                .iter()
                                .filter(|arg| is_allocated(arg))
                                .count();
                            ra::Operand::reg_reuse_def(vreg(reg), position)
                        }
                        Arg::Def(reg, Constraint::Early) => {
                            ra::Operand::reg_def_at_start(vreg(reg))
                        }
                        Arg::Def(reg, _) => ra::Operand::reg_def(vreg(reg)),
                        Arg::Number(_) | Arg::Address(..) => {
                            unreachable!("only registers are allocated")
                        }
                    });
                }
                clobbers &= job.target.allocatable().0 & !reserved.0;
                let clobbers = if clobbers == 0 {
                    ra::PRegSet::empty()
                } else {
                    RegisterSet(clobbers).iter().map(preg).collect()
                };
                let ends =
                    (position + 1 == data.insts.len()).then_some(!data.successors.is_empty());
                problem
                    .insts
                    .push((problem.operands.len() as u32, clobbers, ends));
            }
            problem.ranges.push(ra::InstRange::new(
                ra::Inst::new(first),
                ra::Inst::new(problem.insts.len()),
            ));
        }
        problem
    }
}

impl ra::Function for Problem {
    fn num_insts(&self) -> usize {
        self.insts.len()
    }
    fn num_blocks(&self) -> usize {
        self.ranges.len()
    }
    fn entry_block(&self) -> ra::Block {
        ra::Block::new(0)
    }
    fn block_insns(&self, block: ra::Block) -> ra::InstRange {
        self.ranges[block.index()]
    }
    fn block_succs(&self, block: ra::Block) -> &[ra::Block] {
        &self.successors[block.index()]
    }
    fn block_preds(&self, block: ra::Block) -> &[ra::Block] {
        &self.predecessors[block.index()]
    }
    fn block_params(&self, block: ra::Block) -> &[ra::VReg] {
        &self.params[block.index()]
    }
    fn is_ret(&self, inst: ra::Inst) -> bool {
        self.insts[inst.index()].2 == Some(false)
    }
    fn is_branch(&self, inst: ra::Inst) -> bool {
        self.insts[inst.index()].2 == Some(true)
    }
    fn branch_blockparams(&self, block: ra::Block, _: ra::Inst, _: usize) -> &[ra::VReg] {
        &self.arguments[block.index()]
    }
    fn inst_operands(&self, inst: ra::Inst) -> &[ra::Operand] {
        let start = inst
            .index()
            .checked_sub(1)
            .map_or(0, |before| self.insts[before].0);
        &self.operands[start as usize..self.insts[inst.index()].0 as usize]
    }
    fn inst_clobbers(&self, inst: ra::Inst) -> ra::PRegSet {
        self.insts[inst.index()].1
    }
    fn num_vregs(&self) -> usize {
        self.registers
    }
    fn spillslot_size(&self, _: ra::RegClass) -> usize {
        1
    }
    fn is_block_cold(&self, block: ra::Block) -> bool {
        self.cold[block.index()]
    }
}
