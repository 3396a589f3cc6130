//! Reorders a block where the order costs time. Instructions do not overlap on these machines, so
//! that is only around cell shifts, and where a loop's next value is made while its last is needed.

use connex_ir::Table;

use crate::Job;
use crate::code::{Code, Inst, Opcode, Reg, Role};
use crate::target::traits::SHIFT_REGISTER;

/// How many instructions one may be moved across.
const WINDOW: usize = 64;

/// Computes the value for a block's parameter after the last use of the value that it replaces, so
/// that the two can share a register.
pub fn delay_updates(code: &mut Code, job: &Job) {
    let (homes, uses, loops) = (code.homes(), code.use_counts(), &job.flow.loops);
    let mut outlives_loop = Table::filled(code.classes.len(), false);
    for (block, data) in code.blocks.iter() {
        for reg in data
            .insts
            .iter()
            .flat_map(Inst::uses)
            .chain(data.arguments.iter().copied())
        {
            outlives_loop[reg] |= loops
                .of(homes[reg])
                .is_some_and(|id| !job.flow.contains(id, block));
        }
    }
    for &block in &job.flow.order {
        for position in 0..code.blocks[block].arguments.len() {
            let data = &code.blocks[block];
            let next = data.arguments[position];
            let param = code.blocks[data.successors[0]].params[position];
            let is_latch = job.flow.dominators.dominates(data.successors[0], block);
            let insts = &mut code.blocks[homes[next]].insts;
            let Some(place) = insts
                .iter()
                .rev()
                .take(8 * WINDOW)
                .position(|inst| inst.result() == Some(next))
            else {
                continue;
            };
            let place = insts.len() - 1 - place;
            let step =
                Some(&insts[place]).filter(|inst| job.is_movable(inst) && inst.uses().count() == 1);
            let stepped = step.and_then(|inst| inst.uses().next());
            if stepped == Some(param)
                && outlives_loop[param]
                && uses[next] == 1
                && homes[next] != block
            {
                let step = insts.remove(place);
                code.blocks[block].append(step);
            } else if let Some(old) = is_latch.then_some(param).or(stepped) {
                delay(&mut insts[place..], old, next, job);
            }
        }
    }
}

/// Moves the first instruction, which makes `next`, past the last that reads `old`.
fn delay(insts: &mut [Inst], old: Reg, next: Reg, job: &Job) {
    let reads = |inst: &Inst, reg: Reg| inst.uses().any(|used| used == reg);
    let Some(last) = insts[..insts.len() - 1]
        .iter()
        .rposition(|inst| reads(inst, old))
    else {
        return;
    };
    let is_plain = insts[0].role == Role::Plain
        && job.target.traits(&insts[0]).computes
        && insts[0].args.iter().all(|arg| arg.is_free());
    let is_movable = job.is_movable(&insts[0]);
    let passes = |inst: &Inst| {
        !reads(inst, next) && !inst.is_call() && (is_movable || job.target.is_removable(inst))
    };
    let spoils = insts[last].role == Role::Pinned && job.target.traits(&insts[0]).writes != 0;
    if is_plain && !spoils && insts[1..=last].iter().all(passes) {
        insts[..=last].rotate_left(1);
    }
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
