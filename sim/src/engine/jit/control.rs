//! The paths through a region: joins, branches, fuel and the ways out.

use std::mem::offset_of;

use connex_isa::BinaryOp;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{Block, BlockArg, InstBuilder, Value};
use rustc_hash::FxHashMap;

use super::compiler::region_signature;
use super::operators::Operand;
use super::region::{Edge, Node};
use super::tally::{Passed, Tally};
use super::translate::{OWN, Path, Segment, Translator};
use super::{COUNT_BITS, Entry, TABLE_ENTRIES};
use crate::engine::step::{Action, Scalar};
use crate::observe::profile::Stall;
use crate::reference::refill;
use crate::state::thread::Thread;

/// The fuel at the last join, less any waits, and what has run since.
#[derive(Clone)]
pub(super) struct Cost {
    pub fuel: Value,
    pub cycles: u32,
    pub passed: Vec<Passed>,
}

/// The blocks that have been jumped to, and are still to be filled.
#[derive(Default)]
pub(super) struct Exits {
    joins: FxHashMap<usize, Block>,
    waiting: Vec<usize>,
    /// The taken sides of branches.
    jumps: Vec<(Block, usize, Operand, Path)>,
    bails: Vec<(Block, Segment)>,
    /// Each takes an address and fuel: to go on in another region, and in the interpreter.
    chain: Option<Block>,
    leave: Option<Block>,
}

impl Translator<'_, '_> {
    pub fn translate_paths(&mut self) {
        self.go_to_join(0);
        loop {
            let next = if let Some((block, number, target, path)) = self.exits.jumps.pop() {
                self.builder.switch_to_block(block);
                self.path = path;
                self.jump(number, target)
            } else if let Some(number) = self.exits.waiting.pop() {
                self.begin_join(number);
                Some(number)
            } else {
                break;
            };
            self.follow(next);
        }
        for (block, segment) in std::mem::take(&mut self.exits.bails) {
            self.builder.switch_to_block(block);
            self.path.cost = segment.cost;
            self.exit(segment.address, |exits| &mut exits.leave);
        }
        if let Some((address, fuel)) = self.begin_exit(self.exits.chain) {
            self.chain(Operand::Value(address), fuel);
        }
        if let Some((address, fuel)) = self.begin_exit(self.exits.leave) {
            let complement = self.builder.ins().bnot(fuel);
            self.return_at(address, complement);
        }
    }

    /// Translates instructions until the path reaches a join or leaves.
    fn follow(&mut self, mut next: Option<usize>) {
        while let Some(number) = next {
            let node = &self.region.nodes[number];
            self.instruction(number);
            let last = &node.steps[node.steps.len() - 1];
            let taken = match last.action {
                Action::Scalar(Scalar::Jump) => Operand::Constant(1),
                Action::Scalar(Scalar::Branch(op)) => {
                    let (a, b) = (self.input(last, 0), self.input(last, 1));
                    self.binary(op, a, b)
                }
                _ => Operand::Constant(0),
            };
            if taken != Operand::Constant(0) {
                let target = self.word(last.word);
                if let Operand::Constant(_) = taken {
                    next = self.jump(number, target);
                    continue;
                }
                let jump = self.fork(taken, node.fall.map_or(0, |edge| edge.address));
                self.exits
                    .jumps
                    .push((jump, number, target, self.path.clone()));
            }
            next = self.take(node.fall.expect("it does not always jump"));
        }
    }

    /// Ends the segment, and goes on at `address` where `condition` is zero. Gives the other side.
    fn fork(&mut self, condition: Operand, address: u32) -> Block {
        self.begin_segment(address);
        self.branch_off(condition)
    }

    /// Goes on where `condition` is zero, and gives the block for where it is not.
    pub fn branch_off(&mut self, condition: Operand) -> Block {
        let other = self.builder.create_block();
        let next = self.builder.create_block();
        let condition = condition.condition(self.builder);
        self.builder.ins().brif(condition, other, &[], next, &[]);
        self.builder.switch_to_block(next);
        other
    }

    /// Recounts the last instruction as a jump that has this refill.
    fn recount_as_jump(&mut self, node: &Node, refill: u32) {
        let fall = self.path.cost.passed.pop().expect("the jump was counted");
        if refill != fall.refill {
            self.trace(node, refill, None);
        }
        self.path.cost.cycles = self.path.cost.cycles - fall.refill + refill;
        self.path.cost.passed.push(Passed {
            taken: true,
            refill,
            ..fall
        });
    }

    /// Goes on after a node has jumped to `target`. Gives the next node on this path.
    fn jump(&mut self, number: usize, target: Operand) -> Option<usize> {
        let node = &self.region.nodes[number];
        let expected = node.jump.filter(|edge| edge.node.is_some());
        let edge = match (target, expected) {
            (Operand::Constant(address), _) => expected
                .filter(|edge| edge.address == address)
                .unwrap_or(Edge {
                    address,
                    node: None,
                }),
            (_, None) => {
                self.jump_anywhere(node, target);
                return None;
            }
            (_, Some(edge)) => {
                let is_expected =
                    self.binary(BinaryOp::Eq, target, Operand::Constant(edge.address));
                let (expected, path) = (self.fork(is_expected, edge.address), self.path.clone());
                self.jump_anywhere(node, target);
                self.builder.switch_to_block(expected);
                self.path = path;
                edge
            }
        };
        self.recount_as_jump(
            node,
            refill(&self.target.machine, node.address, edge.address),
        );
        if self.path.segment.cost.passed.len() == self.path.cost.passed.len() {
            // The segment began with this jump counted as a fall.
            self.begin_segment(edge.address);
        }
        self.take(edge)
    }

    fn jump_anywhere(&mut self, node: &Node, target: Operand) {
        self.recount_as_jump(node, 0);
        if let Some(fetch) = self.target.machine.fetch.filter(|fetch| fetch.refill > 0) {
            let distance = self.binary(BinaryOp::Xor, target, Operand::Constant(node.address));
            let is_far = self.binary(
                BinaryOp::GeU,
                distance,
                Operand::Constant(fetch.block_bytes),
            );
            let refill = self.binary(BinaryOp::Mul, is_far, Operand::Constant(fetch.refill));
            let cycles = self.wide(refill);
            if self.target.ahead {
                self.trace_refill(node, is_far, fetch.refill, refill);
            } else {
                self.tally(Tally::Stalls(node.row, Stall::Refill), cycles);
            }
            let charge = self.builder.ins().ishl_imm_u(cycles, i64::from(COUNT_BITS));
            self.path.cost.fuel = self.builder.ins().isub(self.path.cost.fuel, charge);
        }
        self.end_segment();
        let fuel = self.charge();
        self.chain(target, fuel);
    }

    /// Gives the edge's node if this path goes on there.
    fn take(&mut self, edge: Edge) -> Option<usize> {
        match edge.node {
            Some(number) if !self.region.nodes[number].is_join => return Some(number),
            Some(number) => self.go_to_join(number),
            None => {
                self.end_segment();
                self.exit(edge.address, |exits| &mut exits.chain);
            }
        }
        None
    }

    /// The fuel after the path's cost, which is also tallied.
    fn charge(&mut self) -> Value {
        let Cost {
            fuel,
            cycles,
            passed,
        } = self.path.cost.clone();
        if passed.is_empty() {
            return fuel;
        }
        let cost = (i64::from(cycles) << COUNT_BITS) - passed.len() as i64;
        if self.target.profiled {
            let counter = self.compiled.tallies.counter(Tally::Path {
                path: passed,
                alone: !self.target.ahead,
            });
            let one = self.builder.ins().iconst(I64, 1);
            self.add_to_counter(counter, one);
        }
        self.builder.ins().iadd_imm_s(fuel, -cost)
    }

    fn go_to_join(&mut self, number: usize) {
        self.end_segment();
        let carried = &self.region.nodes[number].carried;
        let mut arguments = vec![BlockArg::from(self.charge())];
        arguments.extend(
            carried
                .iter()
                .map(|&slot| BlockArg::from(self.slot(slot).value(self.builder))),
        );
        let block = *self.exits.joins.entry(number).or_insert_with(|| {
            let block = self.builder.create_block();
            self.builder.append_block_param(block, I64);
            carried
                .iter()
                .for_each(|_| _ = self.builder.append_block_param(block, I32));
            self.exits.waiting.push(number);
            block
        });
        self.builder.ins().jump(block, &arguments);
    }

    fn begin_join(&mut self, number: usize) {
        let (node, block) = (&self.region.nodes[number], self.exits.joins[&number]);
        self.builder.switch_to_block(block);
        let parameters = self.builder.block_params(block);
        self.path = Path::new(node.address, parameters[0]);
        let carried = parameters[1..].iter().copied().map(Operand::Value);
        self.path
            .slots
            .extend(node.carried.iter().copied().zip(carried));
        if node.checks_fuel {
            self.check_fuel(node.margin);
        }
    }

    /// Bails unless some fuel will be left after `margin` more cycles.
    pub fn check_fuel(&mut self, margin: u32) {
        let needed = i64::from(self.path.cost.cycles + margin + 1) << COUNT_BITS;
        let short =
            self.builder
                .ins()
                .icmp_imm_s(IntCC::SignedLessThan, self.path.cost.fuel, needed);
        self.bail_if(short, true);
    }

    /// The block that leaves for the start of the segment.
    pub fn bail_block(&mut self) -> Block {
        let bail = self.path.segment.bail.unwrap_or_else(|| {
            let block = self.builder.create_block();
            self.builder.set_cold_block(block);
            self.exits.bails.push((block, self.path.segment.clone()));
            block
        });
        *self.path.segment.bail.insert(bail)
    }

    /// Goes there if `condition`, being non-zero or not, is `when`.
    pub fn bail_if(&mut self, condition: Value, when: bool) {
        let (bail, next) = (self.bail_block(), self.builder.create_block());
        let (yes, no) = if when { (bail, next) } else { (next, bail) };
        self.builder.ins().brif(condition, yes, &[], no, &[]);
        self.builder.switch_to_block(next);
    }

    fn exit(&mut self, address: u32, way: fn(&mut Exits) -> &mut Option<Block>) {
        let address = Operand::Constant(address).value(self.builder);
        let fuel = self.charge();
        let block = *way(&mut self.exits).get_or_insert_with(|| {
            let block = self.builder.create_block();
            self.builder.append_block_param(block, I32);
            self.builder.append_block_param(block, I64);
            block
        });
        self.builder
            .ins()
            .jump(block, &[address.into(), fuel.into()]);
    }

    fn begin_exit(&mut self, block: Option<Block>) -> Option<(Value, Value)> {
        self.builder.switch_to_block(block?);
        let parameters = self.builder.block_params(block?);
        Some((parameters[0], parameters[1]))
    }

    /// Goes on in the region at `address`, or returns if the table has none.
    fn chain(&mut self, address: Operand, fuel: Value) {
        let place = self.binary(
            BinaryOp::And,
            address,
            Operand::Constant(4 * (TABLE_ENTRIES as u32 - 1)),
        );
        let place = self.wide(place);
        let offset = self
            .builder
            .ins()
            .ishl_imm_u(place, i64::from((size_of::<Entry>() / 4).ilog2()));
        let table = self.builder.ins().iconst(I64, self.target.table as i64);
        let entry = self.builder.ins().iadd(table, offset);
        let address = address.value(self.builder);
        let known = self
            .builder
            .ins()
            .load(I32, OWN, entry, offset_of!(Entry, address) as i32);
        let (hit, miss) = (self.builder.create_block(), self.builder.create_block());
        let found = self.builder.ins().icmp(IntCC::Equal, known, address);
        self.builder.ins().brif(found, hit, &[], miss, &[]);

        self.builder.switch_to_block(hit);
        let code = self
            .builder
            .ins()
            .load(I64, OWN, entry, offset_of!(Entry, code) as i32);
        let signature = self.builder.import_signature(region_signature());
        self.builder
            .ins()
            .return_call_indirect(signature, code, &[self.thread, self.main, fuel]);

        self.builder.set_cold_block(miss);
        self.builder.switch_to_block(miss);
        self.return_at(address, fuel);
    }

    fn return_at(&mut self, address: Value, fuel: Value) {
        self.store_field(address, offset_of!(Thread, pc));
        self.builder.ins().return_(&[fuel]);
    }
}
