//! Reorders a block where the order costs time. Instructions do not overlap on these machines, so
//! that is only around cell shifts, and where a loop's next value is made while its last is needed.

use crate::Job;
use crate::code::{Code, Inst, Opcode, Reg, Role};
use crate::target::traits::SHIFT_REGISTER;

/// How many instructions one may be moved across.
const WINDOW: usize = 64;

/// Computes the value for a block's parameter after the last use of the parameter, so that the two
/// can share a register.
pub fn delay_updates(code: &mut Code, job: &Job) {
    let homes = code.homes();
    for data in job.flow.loops.all.values() {
        for &latch in &data.latches {
            let pairs = code.blocks[data.header]
                .params
                .iter()
                .copied()
                .zip(code.blocks[latch].arguments.iter().copied());
            for (param, next) in pairs.collect::<Vec<_>>() {
                delay(&mut code.blocks[homes[next]].insts, param, next, job);
            }
        }
    }
}

fn delay(insts: &mut [Inst], param: Reg, next: Reg, job: &Job) -> Option<()> {
    let reads = |inst: &Inst, reg: Reg| inst.uses().any(|used| used == reg);
    let last = insts[..insts.len() - 1]
        .iter()
        .rposition(|inst| reads(inst, param))?;
    let place = insts[..last]
        .iter()
        .rposition(|inst| inst.result() == Some(next))?;
    let is_plain = insts[place].role == Role::Plain
        && job.target.traits(&insts[place]).computes
        && insts[place].args.iter().all(|arg| arg.is_free());
    let passes = |inst: &Inst| {
        !reads(inst, next)
            && !inst.is_call()
            && (job.is_movable(&insts[place]) || job.target.is_removable(inst))
    };
    if is_plain && insts[place + 1..=last].iter().all(passes) {
        insts[place..=last].rotate_left(1);
    }
    None
}

/// Puts other work between the start of each cell shift and the reading of its result.
pub fn overlap_shifts(code: &mut Code, job: &Job) {
    let target = job.target;
    let is_barrier = |inst: &Inst| {
        let traits = target.traits(inst);
        (traits.reads | traits.writes) & SHIFT_REGISTER != 0
            || !matches!(inst.role, Role::Plain | Role::Pinned)
            || inst.opcode == Opcode::Define
    };
    for insts in code.blocks.values_mut().map(|data| &mut data.insts) {
        for position in 0..insts.len() {
            if target.traits(&insts[position]).writes != SHIFT_REGISTER {
                continue;
            }
            let (mut start, mut reader) = (position, position + 1);
            let time = |insts: &[Inst]| insts.iter().map(|inst| target.latency(inst)).sum::<u32>();
            let duration = target.shift_time(&insts[start]);
            let is_short = |insts: &[Inst], start, reader| {
                reader - start < WINDOW && time(&insts[start..reader]) < duration
            };
            while start > 0 && is_short(insts, start, reader) {
                // The load of its count goes up with it.
                let feeds = |inst: &Inst| {
                    inst.defs()
                        .any(|reg| insts[start].uses().any(|used| used == reg))
                };
                let first = start
                    - usize::from(
                        feeds(&insts[start - 1])
                            && insts[start - 1].uses().count() == 0
                            && job.is_movable(&insts[start - 1]),
                    );
                if first == 0 || is_barrier(&insts[first - 1]) || feeds(&insts[first - 1]) {
                    break;
                }
                insts[first - 1..=start].rotate_left(1);
                start -= 1;
            }
            while is_short(insts, start, reader) && !is_barrier(&insts[reader + 1]) {
                if insts[reader + 1]
                    .uses()
                    .any(|reg| Some(reg) == insts[reader].result())
                {
                    break;
                }
                insts.swap(reader, reader + 1);
                reader += 1;
            }
        }
    }
}
