//! Putting a function's body in the place of a call.

use connex_ir::{
    Binding, Block, BlockData, Builder, Call, Cfg, Edge, Function, Inst, Op, Operands, Slot, Table,
    Terminator, Type, Value,
};

use super::split_block;

/// Whether [`inline_call`] can take this call: the types agree, and the callee is not variadic.
pub(crate) fn can_inline(caller: &Function, call: Value, callee: &Function) -> bool {
    !callee.variadic && matches_signature(caller, call, callee)
}

pub(crate) fn matches_signature(caller: &Function, call: Value, callee: &Function) -> bool {
    let given = arguments(&caller[call]).iter().map(|&arg| caller[arg].ty);
    let wanted = callee.params().iter().map(|&param| callee[param].ty);
    given.eq(wanted) && (caller[call].ty == callee.result || caller[call].ty == Type::Void)
}

/// The operands of a call without the callee and the mask.
pub(crate) fn arguments(call: &Inst) -> &[Value] {
    let masked = matches!(call.op, Op::Call(Call { masked: true, .. }));
    &call.args[1..call.args.len() - usize::from(masked)]
}

/// Inlines `call`, an instruction of `block`, and returns the block that has what followed the call.
/// The call's value becomes that block's parameter. Both functions belong to one module.
pub(crate) fn inline_call(
    caller: &mut Function,
    block: Block,
    call: Value,
    callee: &Function,
) -> Block {
    let position = caller[block].insts.iter().rposition(|&inst| inst == call);
    let rest = split_block(
        caller,
        block,
        position.expect("the block lists the call") + 1,
    );
    caller[block].insts.pop();
    let site = caller[call].clone();
    if site.ty != Type::Void {
        (caller[call].op, caller[call].args) = (Op::Param, Operands::new());
        caller[rest].params.push(call);
    }
    let mut builder = Builder::at(caller, block, site.location);
    if super::instructions(callee).any(|inst| callee[inst].op == Op::StackAllocate) {
        let saved = builder.inst(Op::StackSave, Type::I32, &[]);
        let restore =
            (builder.function).add_inst(Op::StackRestore, Type::Void, &[saved], site.location);
        builder.function[rest].insts.insert(0, restore);
    }
    let entry = Block(builder.function.blocks.len() as u32);
    builder.jump(entry, arguments(&site));
    let mut copier = Copier {
        callee,
        first_slot: caller.slots.len() as u32,
        values: Table::filled(callee.values.len(), None),
        mask: site.args.get(arguments(&site).len() + 1).copied(),
    };
    for slot in callee.slots.values() {
        caller.slots.push(slot.clone());
    }
    let cfg = Cfg::new(callee);
    for &original in cfg.order() {
        let mut data = copier.block(caller, original);
        for edge in data.terminator.edges_mut() {
            edge.to = Block(entry.0 + cfg.position(edge.to) as u32);
        }
        if let Terminator::Return(result) = data.terminator {
            let args = result.filter(|_| site.ty != Type::Void);
            data.terminator = Terminator::Jump(Edge::new(rest, args.as_slice()));
        }
        caller.blocks.push(data);
    }
    let probes = callee.probes.iter();
    caller
        .probes
        .extend(probes.filter_map(|&(mask, probe)| Some((copier.values[mask]?, probe))));
    for binding in &callee.bindings {
        if let Some(value) = copier.values[binding.value] {
            caller.bindings.push(Binding { value, ..*binding });
        }
    }
    rest
}

struct Copier<'a> {
    callee: &'a Function,
    first_slot: u32,
    values: Table<Value, Option<Value>>,
    /// The mask of a masked call, which the callee's own calls inherit.
    mask: Option<Value>,
}

impl Copier<'_> {
    fn operand(&mut self, caller: &mut Function, value: Value) -> Value {
        *self.values[value].get_or_insert_with(|| {
            let op = match self.callee[value].op {
                Op::Slot(slot) => Op::Slot(Slot(self.first_slot + slot.0)),
                op => op,
            };
            caller.floating(op, self.callee[value].ty)
        })
    }

    /// The copy of a definition, unless another value stands for it.
    fn define(&mut self, caller: &mut Function, value: Value) -> Option<Value> {
        let mut inst = self.callee[value].clone();
        for arg in &mut inst.args {
            *arg = self.operand(caller, *arg);
        }
        match (&mut inst.op, self.mask) {
            (Op::CallerMask, Some(_)) => {
                self.values[value] = self.mask;
                return None;
            }
            (Op::Call(call), mask) => {
                inst.args.extend(mask.filter(|_| !call.masked));
                (call.masked, call.tail) = (call.masked || mask.is_some(), false);
            }
            _ => {}
        }
        self.values[value] = Some(caller.values.push(inst));
        self.values[value]
    }

    fn block(&mut self, caller: &mut Function, block: Block) -> BlockData {
        let mut data = self.callee[block].clone();
        if let Some(source) = data.source_loop.as_mut().filter(|it| it.parallel) {
            source.first_slot += self.first_slot;
        }
        for list in [&mut data.params, &mut data.insts] {
            list.retain_mut(|value| {
                self.define(caller, *value)
                    .map(|copy| *value = copy)
                    .is_some()
            });
        }
        for arg in data.terminator.uses_mut() {
            *arg = self.operand(caller, *arg);
        }
        data
    }
}
