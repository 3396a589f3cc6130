//! Shrink-wrapping: finds the blocks that run with a frame, so that paths which need none build none.

use connex_ir::{Block, Function, Table};
use connex_isa::Mode;

use crate::Job;
use crate::code::{Code, Inst, Opcode};

/// The most copies of the prologue.
const MOST_PROLOGUES: usize = 3;

/// Whatever can be reached from a block that needs the frame has it too, so no loop builds one.
pub fn framed_blocks(code: &Code, job: &Job, may_wrap: bool) -> Table<Block, bool> {
    let everywhere = || Table::filled(code.blocks.len(), true);
    if !may_wrap {
        return everywhere();
    }
    let mut framed = Table::filled(code.blocks.len(), false);
    let needs_frame = |block: &Block| {
        code.blocks[*block]
            .insts
            .iter()
            .any(|inst| needs_frame(inst, job))
    };
    let mut pending: Vec<Block> = job.flow.order.iter().copied().filter(needs_frame).collect();
    while let Some(block) = pending.pop() {
        if !std::mem::replace(&mut framed[block], true) {
            pending.extend(&code.blocks[block].successors);
        }
    }
    let mut prologues = 0;
    for &block in job.flow.order.iter().rev() {
        let successors = &code.blocks[block].successors;
        if !framed[block] {
            // Nothing is gained by waiting once every way on needs the frame.
            framed[block] = !successors.is_empty() && successors.iter().all(|&next| framed[next]);
            prologues += successors
                .iter()
                .filter(|&&next| framed[next] && !framed[block])
                .count();
        }
    }
    if prologues > MOST_PROLOGUES || framed[Function::ENTRY] {
        everywhere()
    } else {
        framed
    }
}

fn needs_frame(inst: &Inst, job: &Job) -> bool {
    let (link, pointer) = (job.convention().link, job.stack_pointer(Mode::Scalar));
    let mut named = inst.args.iter().filter_map(|arg| arg.reg()?.physical());
    inst.is_call()
        || matches!(
            inst.opcode,
            Opcode::Spill
                | Opcode::Reload
                | Opcode::Incoming
                | Opcode::IncomingAddress
                | Opcode::Asm(_)
        )
        || inst.defs().any(|reg| reg == link.into())
        || named.any(|register| register == pointer || job.target.callee_saved.contains(register))
}
