//! Finds the controller's loads that cannot fault even though no cell is active.
//!
//! Memory is mapped for some way on both sides of every object, since transfers read whole lines.
//! So a load is harmless a few bytes from one that the program was bound to make.

use connex_ir::{Binary, Block, Function, Op, Table, Value};
use connex_optimize::analysis::Shape;
use smallvec::SmallVec;

use crate::schedule::Schedule;

/// The most bytes between two loads of one iteration, or between one load in two iterations.
const NEAR: i64 = 16;
const DEEPEST_SUM: u32 = 8;

/// A load's address, as a sum of multiples of values.
#[derive(Default)]
struct Sum {
    terms: SmallVec<[(Value, i64); 4]>,
    offset: i64,
}

impl Sum {
    /// Modulo 2³², as addresses are.
    fn add(&mut self, function: &Function, value: Value, factor: i32, depth: u32) {
        let inst = &function[value];
        let constant = |index: usize| function.signed_of(inst.args[index]).map(|it| it as i32);
        let mut part = |index: usize, by: i32| {
            self.add(
                function,
                inst.args[index],
                factor.wrapping_mul(by),
                depth + 1,
            )
        };
        match inst.op {
            Op::Const(bits) => self.offset += i64::from(factor.wrapping_mul(bits as i32)),
            _ if depth == DEEPEST_SUM => self.terms.push((value, factor.into())),
            Op::Binary(op @ (Binary::Add | Binary::Sub)) => {
                part(0, 1);
                part(1, if op == Binary::Add { 1 } else { -1 });
            }
            Op::Binary(Binary::Mul) if let Some(by) = constant(1) => part(0, by),
            Op::Binary(Binary::Shl) if let Some(count @ 0..32) = constant(1) => part(0, 1 << count),
            _ => self.terms.push((value, factor.into())),
        }
    }
}

struct Load {
    inst: Value,
    block: Block,
    address: Sum,
    bytes: i64,
}

impl Load {
    /// Whether a move by so many bytes is short, and keeps it aligned.
    fn may_move(&self, distance: i64) -> bool {
        distance.abs() <= NEAR && distance % self.bytes == 0
    }
}

/// The plain loads from main memory of a lane program.
pub struct Loads<'a> {
    function: &'a Function,
    schedule: &'a Schedule,
    homes: Table<Value, Option<Block>>,
    all: Vec<Load>,
}

impl<'a> Loads<'a> {
    pub fn new(function: &'a Function, schedule: &'a Schedule) -> Loads<'a> {
        let mut all = Vec::new();
        for &block in &schedule.order {
            for &inst in &function[block].insts {
                if let Op::Load(access) = function[inst].op
                    && !access.is_line()
                    && !access.volatile
                {
                    let mut address = Sum::default();
                    address.add(function, function[inst].args[0], 1, 0);
                    address.terms.sort_unstable();
                    all.push(Load {
                        inst,
                        block,
                        address,
                        bytes: access.bytes.into(),
                    });
                }
            }
        }
        let homes = function.homes(&schedule.flow.cfg);
        Loads {
            function,
            schedule,
            homes,
            all,
        }
    }

    fn find(&self, inst: Value) -> Option<&Load> {
        let is_load = matches!(self.function[inst].op, Op::Load(_));
        is_load.then(|| self.all.iter().find(|load| load.inst == inst))?
    }

    /// Whether it is a load beside one that an earlier block has made on every way here.
    pub fn follows_neighbour(&self, inst: Value) -> bool {
        let Some(load) = self.find(inst) else {
            return false;
        };
        self.all.iter().any(|other| {
            other.block != load.block
                && other.bytes >= load.bytes
                && other.address.terms == load.address.terms
                && load.may_move(load.address.offset - other.address.offset)
                && self.schedule.is_within(load.block, other.block)
        })
    }

    /// Whether it is a load that every iteration of a loop makes, each beside the one before.
    pub fn creeps(&self, inst: Value) -> bool {
        let (function, flow) = (self.function, &self.schedule.flow);
        let distance = |load: &Load| {
            let shape = Shape::new(function, flow, flow.loops.of(load.block)?)?;
            let moved = |&(value, factor): &(Value, i64)| match self.homes[value] {
                Some(home) if shape.contains(home) => {
                    Some(factor * function.signed_of(shape.induction(function, value)?.step)?)
                }
                _ => Some(0),
            };
            let mut terms = load.address.terms.iter().map(moved);
            let distance = terms.try_fold(0i64, |sum, moved| sum.checked_add(moved?))?;
            shape.always_runs(load.block).then_some(distance)
        };
        self.find(inst)
            .is_some_and(|load| distance(load).is_some_and(|distance| load.may_move(distance)))
    }
}
