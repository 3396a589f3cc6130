//! The last arrangement before code generation, which spares registers and copies.
//!
//! An offset that an access absorbs, and a comparison that a branch absorbs, are repeated beside
//! each such user. An induction variable is stepped as late as possible, and what follows the step
//! uses the new value, so that the old and the new can share a register.

use connex_ir::{
    Binary, Block, Builder, Cfg, Condition, Dominators, Function, Inst, Op, Table, Terminator,
    Type, Value,
};

use crate::Target;
use crate::analysis::{Flow, split_offset};

/// How many steps may be held back at once.
const DELAYED: usize = 16;

pub(crate) fn localize(function: &mut Function, target: &Target) -> bool {
    let flow = Flow::new(function);
    let mut localizer = Localizer {
        target,
        flow: &flow,
        homes: function.homes(&flow.cfg),
        steps: steps(function, &flow.cfg, &flow.dominators),
        stepped: Table::filled(function.values.len(), false),
    };
    for &block in flow.cfg.order() {
        localizer.block(&mut Builder::new(function, block));
    }
    true
}

/// For each parameter that its only back edge advances by a constant, that sum.
fn steps(function: &Function, cfg: &Cfg, dominators: &Dominators) -> Table<Value, Option<Value>> {
    let mut steps = Table::filled(function.values.len(), None);
    for &block in cfg.order() {
        for edge in function[block]
            .terminator
            .edges()
            .iter()
            .filter(|edge| dominators.dominates(edge.to, block))
        {
            for (&param, &arg) in function[edge.to].params.iter().zip(&edge.args) {
                if arg != param
                    && function[arg].ty == Type::I32
                    && split_offset(function, arg).0 == param
                {
                    steps[param] = Some(arg);
                }
            }
        }
    }
    steps
}

struct Localizer<'a> {
    target: &'a Target,
    flow: &'a Flow,
    homes: Table<Value, Option<Block>>,
    steps: Table<Value, Option<Value>>,
    /// The steps that have been placed.
    stepped: Table<Value, bool>,
}

impl Localizer<'_> {
    fn block(&mut self, builder: &mut Builder) {
        let block = builder.block;
        let mut delayed: Vec<Value> = Vec::new();
        for inst in std::mem::take(&mut builder.function[block].insts) {
            builder.location = builder.function[inst].location;
            self.rebase(builder.function, block, inst);
            let Inst { op, args, .. } = &builder.function[inst];
            let advances =
                *op == Op::Binary(Binary::Add) && builder.function[args[0]].op == Op::Param;
            if advances && builder.function.bits_of(args[1]).is_some() && delayed.len() < DELAYED {
                delayed.push(inst);
                continue;
            }
            for index in 0..builder.function[inst].args.len() {
                let arg = builder.function[inst].args[index];
                builder.function[inst].args[index] =
                    match self.absorbed(builder.function, inst, index) {
                        Some((base, offset)) => self.address(builder, &mut delayed, base, offset),
                        None => self.operand(builder, &mut delayed, arg),
                    };
            }
            builder.function[block].insts.push(inst);
        }
        builder.location = builder.function[block].location;
        while let Some(&step) = delayed.first() {
            self.operand(builder, &mut delayed, step);
        }
        let mut terminator = std::mem::take(&mut builder.function[block].terminator);
        terminator
            .uses_mut()
            .for_each(|arg| *arg = self.operand(builder, &mut delayed, *arg));
        if let Terminator::Branch { condition, .. } = &mut terminator {
            *condition = self.test(builder, *condition);
        }
        builder.terminate(terminator);
    }

    fn step_of(&self, param: Value) -> Option<Value> {
        self.steps.get(param).copied().flatten()
    }

    /// The step of a variable and its size, if it has been taken on the way here.
    fn taken_step(&self, function: &Function, block: Block, param: Value) -> Option<(Value, i64)> {
        let step = self.step_of(param).filter(|&step| self.stepped[step])?;
        let dominates = self.flow.dominators.dominates(self.homes[step]?, block);
        dominates.then(|| (step, split_offset(function, step).1.into()))
    }

    /// Makes a sum of a variable and a constant start from the variable's new value.
    fn rebase(&self, function: &mut Function, block: Block, inst: Value) {
        if let (Op::Binary(Binary::Add), &[param, offset]) =
            (function[inst].op, &function[inst].args[..])
            && let (Some(offset), Some((step, size))) = (
                function.signed_of(offset),
                self.taken_step(function, block, param),
            )
        {
            function[inst].args = [step, function.constant(Type::I32, offset - size)][..].into();
        }
    }

    /// The base and the offset of an operand, if it is an address that takes an offset.
    fn absorbed(&self, function: &Function, inst: Value, index: usize) -> Option<(Value, i64)> {
        let (Op::Load(access) | Op::Store(access), 0) = (function[inst].op, index) else {
            return None;
        };
        let address = function[inst].args[0];
        let (base, offset) = split_offset(function, address);
        let takes_offset = self.target.narrow_offsets || !matches!(access.bytes, 1 | 2);
        let fits =
            self.target.immediates.contains(&offset.into()) && function[address].ty == Type::I32;
        (takes_offset && fits).then_some((base, offset.into()))
    }

    fn address(
        &mut self,
        builder: &mut Builder,
        delayed: &mut Vec<Value>,
        base: Value,
        offset: i64,
    ) -> Value {
        let (base, size) = self
            .taken_step(builder.function, builder.block, base)
            .unwrap_or((base, 0));
        let base = self.operand(builder, delayed, base);
        builder.binary_with(Binary::Add, base, offset - size)
    }

    /// Places a delayed step that is needed now. After its loop, a variable comes from its step.
    fn operand(&mut self, builder: &mut Builder, delayed: &mut Vec<Value>, value: Value) -> Value {
        if let Some(index) = delayed.iter().position(|&step| step == value) {
            builder.function[builder.block]
                .insts
                .push(delayed.remove(index));
            self.stepped[value] = true;
        }
        let is_outside = || {
            self.homes[value]
                .and_then(|header| self.flow.loops.of(header))
                .is_some_and(|id| !self.flow.loops.contains(id, builder.block))
        };
        match self.taken_step(builder.function, builder.block, value) {
            Some((step, size)) if is_outside() => builder.binary_with(Binary::Add, step, -size),
            _ => value,
        }
    }

    fn test(&self, builder: &mut Builder, condition: Value) -> Value {
        let inst = builder.function[condition].clone();
        let is_elsewhere = self
            .homes
            .get(condition)
            .is_some_and(|&home| home != Some(builder.block));
        let with_zero = inst
            .args
            .get(1)
            .is_some_and(|&arg| builder.function.bits_of(arg) == Some(0));
        match inst.op {
            Op::Compare(Condition::Ne) if with_zero => inst.args[0],
            Op::Compare(test)
                if is_elsewhere
                    && (self.target.comparing_branches || with_zero && test == Condition::Eq) =>
            {
                builder.inst(inst.op, inst.ty, &inst.args)
            }
            _ => condition,
        }
    }
}
