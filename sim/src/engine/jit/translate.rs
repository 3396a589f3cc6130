//! A region's instructions in Cranelift IR.
//!
//! Straight-line code is cut into *segments*. A segment makes all its checks before it changes
//! anything, so a failed check only has to say where the segment began, and the interpreter takes it
//! from there. Between segments the thread's slots are up to date in memory; host registers merely
//! hold copies. Cycles and instructions are summed here and charged to the fuel where paths join.

use std::mem::offset_of;

use connex_isa::{BinaryOp, Event};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I32, I64};
use cranelift_codegen::ir::{AbiParam, Block, InstBuilder, MemFlagsData, Type, Value};
use cranelift_frontend::FunctionBuilder;
use cranelift_jit::JITModule;
use cranelift_module::Module;
use rustc_hash::FxHashMap;

use super::COUNT_BITS;
use super::access::Verified;
use super::compiler::{Compiled, Target, signature};
use super::control::{Cost, Exits};
use super::occupancy::Occupancy;
use super::operators::{self, Operand};
use super::region::{Node, Region};
use super::tally::{Passed, Tally};
use super::trace::Traced;
use crate::engine::step::{Action, Scalar, Step, Word};
use crate::observe::profile::Stall;
use crate::reference::refill_after;
use crate::state::thread::{Home, Thread, ZERO_SLOT};

/// Compiled code touches only memory that it has checked or that the simulator owns.
pub(super) const OWN: MemFlagsData = MemFlagsData::new().with_notrap();

/// Where a segment began.
#[derive(Clone)]
pub(super) struct Segment {
    pub address: u32,
    pub cost: Cost,
    /// The code that leaves for the interpreter, once a check needs it.
    pub bail: Option<Block>,
    /// Whether something has been changed, so that it can make no more checks.
    pub committed: bool,
}

/// What is known on one path through the region.
#[derive(Clone)]
pub(super) struct Path {
    pub cost: Cost,
    pub segment: Segment,
    pub slots: FxHashMap<u8, Operand>,
    /// What the segment has yet to write: slots, the end of a shift, array steps with their words,
    /// additions to tallies, and its trace.
    pub changed: Vec<u8>,
    pub shift_ends: Option<Value>,
    pub array: Vec<(Step, Operand)>,
    pub tallies: Vec<(*mut u64, Value)>,
    pub traced: Vec<Traced>,
    /// The slots that those array steps will write.
    pub awaited: Vec<u8>,
    /// With a profile, one for each mask in the segment.
    pub occupancies: Vec<Occupancy>,
    pub verified: Vec<Verified>,
}

impl Path {
    pub fn new(address: u32, fuel: Value) -> Self {
        let cost = Cost {
            fuel,
            cycles: 0,
            passed: Vec::new(),
        };
        Self {
            segment: Segment {
                address,
                cost: cost.clone(),
                bail: None,
                committed: false,
            },
            cost,
            slots: FxHashMap::default(),
            changed: Vec::new(),
            shift_ends: None,
            array: Vec::new(),
            tallies: Vec::new(),
            traced: Vec::new(),
            awaited: Vec::new(),
            occupancies: Vec::new(),
            verified: Vec::new(),
        }
    }
}

pub(super) struct Translator<'a, 'f> {
    pub region: &'a Region,
    pub target: &'a Target,
    pub builder: &'a mut FunctionBuilder<'f>,
    pub module: &'a mut JITModule,
    pub compiled: &'a mut Compiled,
    pub thread: Value,
    pub main: Value,
    pub path: Path,
    pub exits: Exits,
}

pub(super) fn translate(
    region: &Region,
    target: &Target,
    builder: &mut FunctionBuilder,
    module: &mut JITModule,
    compiled: &mut Compiled,
) {
    let entry = builder.create_block();
    builder.append_block_params_for_function_params(entry);
    builder.switch_to_block(entry);
    let &[thread, main, fuel] = builder.block_params(entry) else {
        unreachable!("a region has three parameters")
    };
    let path = Path::new(region.nodes[0].address, fuel);
    let exits = Exits::default();
    Translator {
        region,
        target,
        builder,
        module,
        compiled,
        thread,
        main,
        path,
        exits,
    }
    .translate_paths();
}

impl Translator<'_, '_> {
    pub fn load_field(&mut self, kind: Type, offset: usize) -> Value {
        self.builder
            .ins()
            .load(kind, OWN, self.thread, offset as i32)
    }

    pub fn store_field(&mut self, value: Value, offset: usize) {
        self.builder
            .ins()
            .store(OWN, value, self.thread, offset as i32);
    }

    pub fn load_slot(&mut self, slot: u8) -> Value {
        self.load_field(I32, offset_of!(Thread, slots) + 4 * usize::from(slot))
    }

    pub fn store_slot(&mut self, slot: u8, operand: Operand) {
        let value = operand.value(self.builder);
        self.store_field(value, offset_of!(Thread, slots) + 4 * usize::from(slot));
    }

    pub fn slot(&mut self, slot: u8) -> Operand {
        if slot == ZERO_SLOT {
            return Operand::Constant(0);
        } else if let Some(&known) = self.path.slots.get(&slot) {
            return known;
        }
        let loaded = Operand::Value(self.load_slot(slot));
        self.path.slots.insert(slot, loaded);
        loaded
    }

    pub fn input(&mut self, step: &Step, position: usize) -> Operand {
        self.slot(step.inputs[position].map_or(ZERO_SLOT, Home::number))
    }

    pub fn word(&mut self, word: Word) -> Operand {
        let slot = self.slot(word.slot);
        self.binary(BinaryOp::Add, slot, Operand::Constant(word.offset))
    }

    pub fn binary(&mut self, op: BinaryOp, a: Operand, b: Operand) -> Operand {
        operators::binary(self.builder, op, a, b)
    }

    pub fn wide(&mut self, operand: Operand) -> Value {
        match operand {
            Operand::Constant(word) => self.builder.ins().iconst(I64, i64::from(word)),
            Operand::Value(word) | Operand::Truth { word, .. } => {
                self.builder.ins().uextend(I64, word)
            }
        }
    }

    /// Calls a Rust function that takes the thread and two words, and gives a byte.
    pub fn call_host(&mut self, function: usize, [first, second]: [Value; 2]) -> Value {
        let mut signature = signature(self.module.isa().default_call_conv(), 3);
        signature.returns = vec![AbiParam::new(I8)];
        let signature = self.builder.import_signature(signature);
        let function = self.builder.ins().iconst(I64, function as i64);
        let arguments = [self.thread, first, second];
        let call = self
            .builder
            .ins()
            .call_indirect(signature, function, &arguments);
        self.builder.inst_results(call)[0]
    }

    pub fn give(&mut self, step: &Step, operand: Operand) {
        let slot = step.to.expect("the step has a result").number();
        self.path.slots.insert(slot, operand);
        if !self.target.layout.scratch_slots.contains(&slot) && !self.path.changed.contains(&slot) {
            self.path.changed.push(slot);
        }
    }

    /// Translates an instruction but for its jump, and counts it as if it did not jump.
    pub fn instruction(&mut self, number: usize) {
        let node = &self.region.nodes[number];
        let checks = node.steps.iter().any(|step| step.action.may_bail());
        // Steps that need the array's results make it catch up, which cannot be undone.
        let catches_up = node.steps.iter().any(|step| self.needs_array(step));
        let awaits = node.steps.iter().any(|step| self.awaits_array(step));
        if checks && (self.path.segment.committed || catches_up || awaits) {
            self.begin_segment(node.address);
        } else if awaits {
            self.catch_up(number, &node.steps);
        }
        self.begin_occupancy(node);
        let mut shift = None;
        for (position, step) in node.steps.iter().enumerate() {
            match step.action {
                Action::Scalar(Scalar::StartShift) => shift = Some(self.start_shift(step.word)),
                Action::Scalar(Scalar::IfActive) | Action::Array(_) => {
                    self.array(number, &node.steps[position..]);
                }
                Action::Scalar(action) => self.scalar(action, number, step),
            }
        }
        self.count_occupancy(node);
        let refill = refill_after(&self.target.machine, node.address);
        self.trace(node, refill, shift);
        self.path.cost.cycles += node.latency + refill;
        self.path.cost.passed.push(Passed {
            row: node.row,
            taken: false,
            refill,
        });
    }

    fn scalar(&mut self, action: Scalar, number: usize, step: &Step) {
        let result = match action {
            Scalar::Copy => self.word(step.word),
            Scalar::Unary(op) => {
                let a = self.input(step, 0);
                operators::unary(self.builder, op, a)
            }
            Scalar::Binary(op) => {
                let (a, b) = (self.input(step, 0), self.word(step.word));
                self.binary(op, a, b)
            }
            Scalar::Select => {
                let [condition, yes, no] = [0, 1, 2].map(|position| self.input(step, position));
                self.select(condition, yes, no)
            }
            Scalar::Load { bytes, signed } => self.load(number, step, bytes, signed),
            Scalar::Store { bytes } => return self.store(number, step, bytes),
            Scalar::Check => {
                let word = self.word(step.word);
                if word != Operand::Constant(0) {
                    let failed = word.condition(self.builder);
                    self.bail_if(failed, true);
                }
                return;
            }
            Scalar::CheckLine(access) => return self.check_line(step.word, access),
            Scalar::CheckShift => {
                let (ends, now) = (self.shift_ends(), self.now());
                let busy = self
                    .builder
                    .ins()
                    .icmp(IntCC::UnsignedGreaterThan, ends, now);
                return self.bail_if(busy, true);
            }
            Scalar::Wait(event) => return self.wait(event, &self.region.nodes[number]),
            Scalar::IfActive | Scalar::StartShift | Scalar::Jump | Scalar::Branch(_) => return,
            Scalar::Bail | Scalar::Continue => unreachable!("a region has no such step"),
        };
        self.give(step, result);
    }

    pub fn select(&mut self, condition: Operand, yes: Operand, no: Operand) -> Operand {
        if let Operand::Constant(condition) = condition {
            return if condition != 0 { yes } else { no };
        }
        let condition = condition.condition(self.builder);
        let yes = yes.value(self.builder);
        let no = no.value(self.builder);
        Operand::Value(self.builder.ins().select(condition, yes, no))
    }

    /// The cycle in which the present instruction issues.
    fn now(&mut self) -> Value {
        let deadline = self.load_field(I64, offset_of!(Thread, deadline));
        let left = self
            .builder
            .ins()
            .ushr_imm_u(self.path.cost.fuel, i64::from(COUNT_BITS));
        let charged = self.builder.ins().isub(deadline, left);
        self.builder
            .ins()
            .iadd_imm_u(charged, i64::from(self.path.cost.cycles))
    }

    fn shift_ends(&mut self) -> Value {
        (self.path.shift_ends)
            .unwrap_or_else(|| self.load_field(I64, offset_of!(Thread, shift_ends)))
    }

    /// Gives the shift's duration.
    fn start_shift(&mut self, duration: Word) -> Operand {
        let duration = self.word(duration);
        let (now, cycles) = (self.now(), self.wide(duration));
        self.path.shift_ends = Some(self.builder.ins().iadd(now, cycles));
        duration
    }

    fn wait(&mut self, event: Event, node: &Node) {
        let now = self.now();
        let unhindered = self.builder.ins().iadd_imm_u(now, i64::from(node.latency));
        if event == Event::Transfers {
            let ends = self.load_field(I64, offset_of!(Thread, transfers_end));
            let held = self
                .builder
                .ins()
                .icmp(IntCC::UnsignedGreaterThan, ends, unhindered);
            return self.bail_if(held, true);
        }
        let ends = self.shift_ends();
        let ready = self.builder.ins().umax(ends, unhindered);
        let waited = self.builder.ins().isub(ready, unhindered);
        let charge = self.builder.ins().ishl_imm_u(waited, i64::from(COUNT_BITS));
        self.path.cost.fuel = self.builder.ins().isub(self.path.cost.fuel, charge);
        self.check_fuel(node.margin);
        if !self.target.ahead {
            self.tally(Tally::Stalls(node.row, Stall::Shift), waited);
        }
    }

    /// Adds `amount` to a new tally when the segment is written back, if there is a profile.
    pub fn tally(&mut self, tally: Tally, amount: Value) {
        if self.target.profiled {
            self.path
                .tallies
                .push((self.compiled.tallies.counter(tally), amount));
        }
    }

    pub fn add_to_counter(&mut self, counter: *mut u64, amount: Value) {
        let address = self
            .builder
            .ins()
            .iconst(I64, counter.expose_provenance() as i64);
        let old = self.builder.ins().load(I64, OWN, address, 0);
        let new = self.builder.ins().iadd(old, amount);
        self.builder.ins().store(OWN, new, address, 0);
    }

    /// Writes everything but the array's state to memory.
    pub fn write_back(&mut self) {
        for slot in std::mem::take(&mut self.path.changed) {
            self.store_slot(slot, self.path.slots[&slot]);
        }
        if let Some(ends) = self.path.shift_ends.take() {
            self.store_field(ends, offset_of!(Thread, shift_ends));
        }
        for (counter, amount) in std::mem::take(&mut self.path.tallies) {
            self.add_to_counter(counter, amount);
        }
        self.write_trace();
        self.path.segment.committed = true;
    }

    pub fn end_segment(&mut self) {
        self.write_back();
        self.run_array(&[]);
        self.tally_occupancies();
    }

    pub fn begin_segment(&mut self, address: u32) {
        self.end_segment();
        self.path.segment = Segment {
            address,
            cost: self.path.cost.clone(),
            bail: None,
            committed: false,
        };
    }
}
