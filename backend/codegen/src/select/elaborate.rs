//! Writes the chosen tiles out as machine code.
//!
//! Blocks are visited in dominator order. A class is computed where the program computed it, or
//! else where it is first needed, and serves every block that this one dominates. Constants are
//! loaded again in each block and after each call; a later pass moves them to better places.

use connex_ir::{Block, Location, Op, Probe, Terminator, Value};
use connex_isa::{BinaryOp, Mode, OperandKind};
use egg::Id;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::calls::tail_call;
use super::choices::Choice;
use super::cover::Cover;
use super::import::{Imported, input_number, is_term, mode_of, word_count};
use super::store::Lists;
use crate::code::{Arg, Base, Class, Code, Constraint, Guard, Inst, Known, Opcode, Reg, Role};
use crate::frame::Frame;
use crate::target::matcher::{Bindings, Bound, Classes};
use crate::target::sketch::Sketch;
use crate::target::term::{Kind, Term};
use crate::target::tile::{Outcome, Source, Tile};
use crate::target::{Filled, Filling};
use crate::{Error, Job};

pub enum Failure {
    Uncovered(Id, Location),
    Error(Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Failure {
        Failure::Error(error)
    }
}

pub type Elaborated<T> = Result<T, Failure>;

/// What a tile leaves behind.
#[derive(Clone, Copy)]
enum Computed {
    Nothing,
    Reg(Reg),
    Guard(Guard),
    /// The last instruction is a branch, taken when the predicate is this.
    Branch(bool),
    /// The result and the token of a head.
    Head(Reg, Reg),
}

#[derive(Clone, Copy)]
struct Available {
    computed: Computed,
    block: Block,
    epoch: u32,
}

pub struct Elaborator<'a> {
    pub job: &'a Job<'a>,
    pub frame: &'a Frame,
    graph: &'a Lists,
    cover: &'a Cover<'a>,
    pub imported: &'a Imported,
    pub code: Code,
    block: Block,
    pub insts: Vec<Inst>,
    pub location: Location,
    /// Counts blocks and calls: constants loaded in an earlier epoch are not used.
    pub epoch: u32,
    available: Vec<Option<Available>>,
    inputs: Vec<Reg>,
    probes: FxHashMap<usize, Probe>,
}

pub fn elaborate(
    job: &Job,
    frame: &Frame,
    graph: &Lists,
    cover: &Cover,
    imported: &Imported,
) -> Elaborated<Code> {
    let function = job.function;
    let mut elaborator = Elaborator {
        job,
        frame,
        graph,
        cover,
        imported,
        code: job.target.empty_code(function.blocks.len()),
        block: connex_ir::Function::ENTRY,
        insts: Vec::new(),
        location: function.location,
        epoch: 0,
        available: vec![None; cover.item_count()],
        inputs: vec![Reg(0); 2 * function.values.len()],
        probes: (imported.probes.iter())
            .map(|&(class, probe)| (graph.canonical(class), probe))
            .collect(),
    };
    for &block in job.flow.dominators.preorder() {
        elaborator.block(block)?;
    }
    if job.options.debug {
        let register = |value| elaborator.inputs[input_number(value, 0) as usize];
        elaborator.code.variables = crate::debug::variables(job, register);
    }
    Ok(elaborator.code)
}

impl Elaborator<'_> {
    fn block(&mut self, block: Block) -> Elaborated<()> {
        let data = &self.job.function[block];
        (self.block, self.epoch) = (block, self.epoch + 1);
        self.insts.reserve(data.insts.len() + 4);
        if block == connex_ir::Function::ENTRY {
            self.receive_parameters();
        } else {
            self.code.blocks[block].params = data
                .params
                .iter()
                .flat_map(|&param| self.fresh_inputs(param))
                .collect();
        }
        let tail = tail_call(self.job, block);
        for (position, &value) in data.insts.iter().enumerate() {
            self.locate(self.job.function[value].location);
            if tail == Some(value) {
                self.call(value, true)?;
                break;
            }
            self.instruction(value, &data.insts[position + 1..])?;
        }
        if tail.is_none() {
            self.locate(data.location);
            self.terminator(&data.terminator)?;
        }
        self.code.blocks[block].insts = std::mem::take(&mut self.insts);
        Ok(())
    }

    fn locate(&mut self, location: Location) {
        if location.line != 0 {
            self.location = location;
        }
    }

    fn instruction(&mut self, value: Value, following: &[Value]) -> Elaborated<()> {
        match self.job.function[value].op {
            Op::Binary(_) if self.imported.steps.contains_key(&value) => {
                let before = self.words(self.job.function[value].args[0])?[0];
                let after = self.scalar(
                    BinaryOp::Add,
                    before,
                    Sketch::number(self.imported.steps[&value]),
                )?;
                self.define(value, 0, after);
            }
            op if is_term(op) => {
                let class = self.class_of(value, 0);
                if self.cover.is_needed(self.graph.canonical(class))
                    && !self.graph.class(class).2.floating
                {
                    self.define_as(value, class)?;
                }
            }
            Op::Load(access) | Op::Store(access) => {
                let start = self.insts.len();
                self.define_as(value, self.imported.actions[value])?;
                for inst in self.insts[start..].iter_mut().filter(|_| access.volatile) {
                    if self.job.target.traits(inst).loads.is_some() {
                        inst.role = Role::Pinned;
                    }
                }
            }
            Op::Call(_) => self.call(value, false)?,
            Op::Asm(asm) => self.inline_assembly(value, asm, following)?,
            Op::AsmOutput(_) => {}
            Op::Builtin(index) => self.builtin(value, index)?,
            _ => self.stack_operation(value)?,
        }
        Ok(())
    }

    fn define_as(&mut self, value: Value, class: Id) -> Elaborated<()> {
        if let Computed::Reg(result) = self.compute(class)? {
            self.define(value, 0, result);
        }
        Ok(())
    }

    fn terminator(&mut self, terminator: &Terminator) -> Elaborated<()> {
        let block = self.block;
        let mut successors: SmallVec<[Block; 2]> =
            terminator.edges().iter().map(|edge| edge.to).collect();
        match terminator {
            Terminator::Jump(edge) => {
                for &arg in &edge.args {
                    let words = self.words(arg)?;
                    self.code.blocks[block].arguments.extend(words);
                }
                self.push(Opcode::Jump, &[]);
            }
            Terminator::Branch { hint, .. } => {
                let mut probe = hint.probe;
                if let Computed::Branch(false) = self.compute(self.imported.exits[block])? {
                    successors.swap(0, 1);
                    probe = probe.map(Probe::inverted);
                }
                self.last().probe = probe;
                self.last().role = Role::Branch;
            }
            Terminator::Switch { .. } => {
                self.compute(self.imported.exits[block])?;
                self.last().role = Role::Switch;
                self.code.blocks[block].table = self.job.flow.tables[&block]
                    .iter()
                    .map(|&edge| successors[edge])
                    .collect();
            }
            Terminator::Return(value) => self.leave(*value)?,
            Terminator::Unreachable => self.push(Opcode::Unreachable, &[]),
        }
        self.code.blocks[block].successors = successors;
        Ok(())
    }

    pub fn push(&mut self, opcode: Opcode, args: &[Arg]) {
        self.insts.push(Inst::new(opcode, args, self.location));
    }

    pub fn last(&mut self) -> &mut Inst {
        self.insts.last_mut().expect("a tile has just been written")
    }

    pub fn fresh(&mut self, mode: Mode) -> Reg {
        self.code.fresh(Class::Bank(mode))
    }

    pub fn define(&mut self, value: Value, word: usize, reg: Reg) {
        self.inputs[input_number(value, word) as usize] = reg;
    }

    /// New registers for the words of a value that is an input.
    pub fn fresh_inputs(&mut self, value: Value) -> SmallVec<[Reg; 2]> {
        let ty = self.job.function[value].ty;
        let fresh = |word| {
            let reg = self.fresh(mode_of(ty));
            self.define(value, word, reg);
            reg
        };
        (0..word_count(ty)).map(fresh).collect()
    }

    pub fn class_of(&self, value: Value, word: usize) -> Id {
        self.imported.values[value].expect("every operand is imported")[word]
    }

    pub fn known(&self, value: Value) -> Option<Known> {
        self.graph.class(self.class_of(value, 0)).2.known
    }

    /// Virtual registers with the words of a value.
    pub fn words(&mut self, value: Value) -> Elaborated<SmallVec<[Reg; 2]>> {
        let ty = self.job.function[value].ty;
        let mut words = SmallVec::new();
        for word in 0..word_count(ty) {
            let Computed::Reg(reg) = self.compute(self.class_of(value, word))? else {
                unreachable!("a value has a register")
            };
            words.push(self.in_virtual(reg));
        }
        Ok(words)
    }

    pub fn in_virtual(&mut self, reg: Reg) -> Reg {
        if reg.is_virtual() {
            return reg;
        }
        let copy = self.code.fresh(self.code.classes[reg]);
        self.insts.push(Inst::copy(copy, reg, self.location));
        copy
    }

    /// Does the action of a class, which leaves no value.
    pub fn perform(&mut self, class: Id) -> Elaborated<()> {
        self.compute(class).map(drop)
    }

    fn lookup(&self, item: usize, floating: bool) -> Option<Computed> {
        let is_here = |found: &Available| match floating {
            true => found.epoch == self.epoch,
            false => self.job.flow.dominators.dominates(found.block, self.block),
        };
        self.available[item]
            .filter(is_here)
            .map(|found| found.computed)
    }

    fn remember(&mut self, item: usize, computed: Computed) {
        self.available[item] = Some(Available {
            computed,
            block: self.block,
            epoch: self.epoch,
        });
    }

    fn compute(&mut self, class: Id) -> Elaborated<Computed> {
        let (class, nodes, facts) = self.graph.class(class);
        let item = usize::from(class);
        if let Some(computed) = self.lookup(item, facts.floating) {
            return Ok(computed);
        }
        let choice = self
            .cover
            .choice(item)
            .ok_or(Failure::Uncovered(class, self.location))?;
        let Some(tile) = choice.tile else {
            let held = nodes.iter().find_map(|node| match node.kind {
                Kind::Input(number) => Some(self.inputs[number as usize]),
                Kind::Register(register) => Some(register.into()),
                _ => None,
            });
            return Ok(Computed::Reg(
                held.expect("a class without a tile is in a register"),
            ));
        };
        let computed = self.apply(&self.job.target.tiles[usize::from(tile)], choice)?;
        if let (Computed::Guard(guard), Some(&probe)) = (computed, self.probes.get(&item)) {
            self.code.probes.insert(guard, probe);
        }
        if !facts.effect && !matches!(computed, Computed::Branch(_)) {
            self.remember(item, computed);
        }
        Ok(computed)
    }

    fn apply(&mut self, tile: &Tile, choice: &Choice) -> Elaborated<Computed> {
        let mut filling = Filling::default();
        // The predicate goes last, so that nothing disturbs its flag.
        let guard = tile.guard();
        for hole in (0..choice.bindings.len())
            .filter(|&hole| Some(hole) != guard)
            .chain(guard)
        {
            filling.holes[hole] = match choice.bindings[hole] {
                Bound::Nothing => Filled::Nothing,
                Bound::Known(known) => Filled::Known(known),
                Bound::Class(class) => match self.compute(class)? {
                    Computed::Reg(reg) => Filled::Reg(reg),
                    Computed::Guard(guard) => Filled::Guard(guard),
                    _ => return Err(Failure::Uncovered(class, self.location)),
                },
            };
        }
        let computed = self.write_tile(tile, filling, choice.head.map(|head| head as usize))?;
        self.note_shift_counts(tile, &choice.bindings);
        Ok(computed)
    }

    /// Gives each cell shift of the latest tile its count as a last argument, for the timing of
    /// waits. One that is not known is the greatest.
    fn note_shift_counts(&mut self, tile: &Tile, bindings: &Bindings) {
        let (target, graph) = (self.job.target, self.graph);
        let steps = tile.steps.iter().rev();
        let shifts = steps.filter_map(|step| Some((step, target.shift_count(step.opcode)?)));
        let starts =
            (self.insts.iter_mut().rev()).filter(|it| target.shift_count(it.opcode).is_some());
        for ((step, count), start) in shifts.zip(starts) {
            let operand = |position: u8| {
                let position = usize::from(position);
                match (start.args[position], &step.sources[position]) {
                    (Arg::Number(number), _) => Some(number),
                    (_, &Source::Hole(hole)) => match bindings[usize::from(hole)] {
                        Bound::Class(class) => graph.class(class).2.known?.number(),
                        _ => None,
                    },
                    _ => None,
                }
            };
            let count = Term::of(count).and_then(|count| count.evaluate(&operand));
            start.args.push(Arg::Number(count.unwrap_or(-1)));
        }
    }

    fn write_tile(
        &mut self,
        tile: &Tile,
        mut filling: Filling,
        head: Option<usize>,
    ) -> Elaborated<Computed> {
        let target = self.job.target;
        filling.temporaries = tile
            .temporaries
            .iter()
            .map(|&mode| self.fresh(mode))
            .collect();
        let mut token = None;
        for (number, step) in tile.steps.iter().enumerate() {
            let mut inst = target.instantiate(step, &filling, self.location);
            self.replace_refused(&mut inst);
            if tile.is_glued {
                self.insts.push(Inst {
                    role: Role::Pinned,
                    ..inst
                });
                continue;
            }
            let head = head.filter(|_| number == 0);
            if let Some(Computed::Head(result, state)) =
                head.and_then(|head| self.lookup(head, false))
            {
                filling
                    .temporaries
                    .iter_mut()
                    .filter(|reg| Some(**reg) == inst.result())
                    .for_each(|reg| *reg = result);
                token = Some(state);
                continue;
            }
            let traits = target.traits(&inst);
            if let Some(token) = token.filter(|_| traits.reads != 0) {
                inst.args.push(Arg::Use(token, Constraint::State));
            }
            if traits.writes != 0 {
                let state = *token.insert(self.code.fresh(Class::Token));
                inst.args.push(Arg::Def(state, Constraint::State));
                if let (Some(head), Some(result)) = (head, inst.result()) {
                    self.remember(head, Computed::Head(result, state));
                }
            }
            self.insts.push(inst);
        }
        Ok(match tile.outcome {
            Outcome::Effect => Computed::Nothing,
            Outcome::Result => Computed::Reg(filling.temporaries[0]),
            Outcome::Register(register) => Computed::Reg(register.into()),
            Outcome::Flag { flag, set } => Computed::Guard(Guard {
                token: token.expect("a flag is state"),
                flag,
                set,
            }),
            Outcome::Branch { taken } => Computed::Branch(taken),
            Outcome::Library(name) => {
                self.call_library(Base::Runtime(name), &filling.holes, filling.temporaries[0])?;
                Computed::Reg(filling.temporaries[0])
            }
        })
    }

    /// Copies the stack pointer, or another register that is never allocated, for an operand that
    /// cannot name it.
    fn replace_refused(&mut self, inst: &mut Inst) {
        let Opcode::Machine(id) = inst.opcode else {
            return;
        };
        let operands = self.job.target.machine[id].operands();
        for (arg, operand) in inst.args.iter_mut().zip(operands) {
            if let Arg::Use(reg, _) = arg
                && let OperandKind::Register { allowed, .. } = operand.kind
                && reg.physical().is_some_and(|it| !allowed.contains(it))
            {
                *reg = self.in_virtual(*reg);
            }
        }
    }

    /// Computes a sketch, with as many tiles as it takes.
    pub fn sketch(&mut self, sketch: Sketch) -> Elaborated<Option<Reg>> {
        let cover = self
            .job
            .target
            .cover_sketch(sketch, |reg| self.code.mode(reg));
        match (sketch, cover) {
            (Sketch::Reg(reg), _) => Ok(Some(reg)),
            (_, Some((tile, filling))) => Ok(match self.write_tile(tile, filling, None)? {
                Computed::Reg(reg) => Some(reg),
                _ => None,
            }),
            (Sketch::Op(kind, mode, operands), None)
                if operands.iter().any(|it| !matches!(it, Sketch::Reg(_))) =>
            {
                let mut regs = SmallVec::<[Sketch; 2]>::new();
                for &operand in operands {
                    regs.extend(self.sketch(operand)?.map(Sketch::Reg));
                }
                self.sketch(Sketch::Op(kind, mode, &regs))
            }
            (Sketch::Op(kind, mode, _), None) => {
                Err(Error::uncovered(self.location, &kind.name(), mode).into())
            }
            (Sketch::Known(_), None) => {
                Err(Error::uncovered(self.location, "constant", Mode::Scalar).into())
            }
        }
    }
}
