//! The interpreter's two loops: one for a thread that has the machine to itself, and one that
//! interleaves threads in issue order.
//!
//! Both run until a *horizon*, the first cycle in which anything but an instruction can happen.

use connex_isa::{INSTRUCTION_BYTES, Machine};

use super::code::{Code, Source};
use super::step::{Flow, Op};
use crate::profile::Before;
use crate::reference::refill;
use crate::schedule::Clock;
use crate::thread::Thread;

/// Why a loop returned.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Pause {
    /// The next instruction in issue order needs the reference.
    Bailed,
    Reschedule,
}

/// Runs `thread`, which issues next, while no other can.
pub(crate) fn alone(
    code: &mut Code,
    source: &mut Source,
    thread: &mut Thread,
    clock: &mut Clock,
    horizon: u64,
) -> Pause {
    let machine = source.machine;
    let (mut cycle, mut issued, mut last_issue) = (thread.ready.max(clock.next), 0, 0);
    let mut at = code.find(thread.pc, source);
    let pause = loop {
        let (op, flow) = loop {
            // SAFETY: a run of ops ends with one that never gives `Flow::Next`.
            let op = unsafe { code.ops.get_unchecked(at) };
            // SAFETY: the scheduler connects its threads, and lowering checks before it reaches.
            let flow = unsafe { (op.handler)(thread, op, cycle) };
            if flow != Flow::Next || cycle + u64::from(op.cycles) >= horizon && op.last {
                break (op, flow);
            }
            last_issue = if op.last { cycle } else { last_issue };
            cycle += u64::from(op.cycles);
            issued += u64::from(op.last);
            at += 1;
        };
        match flow {
            Flow::Bail => {
                thread.pc = op.address;
                break Pause::Bailed;
            }
            Flow::Continue => thread.pc = op.address,
            _ => {
                (last_issue, issued) = (cycle, issued + 1);
                cycle = finish(machine, code, thread, op, flow, cycle);
                if cycle >= horizon || flow == Flow::Yield {
                    break Pause::Reschedule;
                }
            }
        }
        at = code.find(thread.pc, source);
    };
    if issued > 0 {
        thread.issued += issued;
        thread.ready = cycle;
        clock.issue(thread.index as usize, last_issue);
    }
    pause
}

/// Sets the thread's next address after `op` has ended an instruction that issued in `cycle`, and
/// gives the cycle in which it is ready.
#[inline(always)]
fn finish(
    machine: &Machine,
    code: &Code,
    thread: &mut Thread,
    op: &Op,
    flow: Flow,
    cycle: u64,
) -> u64 {
    if flow != Flow::Jump {
        thread.pc = op.address.wrapping_add(INSTRUCTION_BYTES);
    }
    let unhindered = cycle + u64::from(code.sites[op.site as usize].latency);
    unhindered.max(thread.held_until) + u64::from(refill(machine, op.address, thread.pc))
}

/// Runs all the threads. With `PROFILE`, counts each instruction in the source's profiler.
pub(crate) fn interleaved<const PROFILE: bool>(
    code: &mut Code,
    source: &mut Source,
    threads: &mut [Thread],
    clock: &mut Clock,
    horizon: u64,
) -> Pause {
    let mut cursors = [0; 4];
    for thread in threads.iter().filter(|thread| thread.is_running()) {
        cursors[thread.index as usize] = code.find(thread.pc, source);
    }
    let pause = loop {
        let (index, cycle) = clock.choose(threads);
        if cycle >= horizon {
            break Pause::Reschedule;
        }
        let (thread, at) = (&mut threads[index], &mut cursors[index % 4]);
        let before = Before::of(thread);
        let (op, flow) = loop {
            // SAFETY: as in `alone`.
            let op = unsafe { code.ops.get_unchecked(*at) };
            let flow = unsafe { (op.handler)(thread, op, cycle) };
            *at += 1;
            if flow != Flow::Next || op.last {
                break (op, flow);
            }
        };
        let (address, site) = (op.address, op.site as usize);
        match flow {
            Flow::Next => thread.ready = cycle + u64::from(op.cycles),
            Flow::Bail => {
                *at -= 1;
                break Pause::Bailed;
            }
            Flow::Continue => {
                *at = code.find(address, source);
                continue;
            }
            Flow::Jump | Flow::Yield => {
                thread.ready = finish(source.machine, code, thread, op, flow, cycle);
                *at = code.find(thread.pc, source);
            }
        }
        thread.issued += 1;
        clock.issue(index, cycle);
        if PROFILE && let Some(profiler) = &mut source.profiler {
            profiler.issue(
                code.sites[site].row,
                before,
                thread,
                cycle,
                flow == Flow::Jump,
            );
        }
        if flow == Flow::Yield {
            break Pause::Reschedule;
        }
    };
    for thread in threads.iter_mut().filter(|thread| thread.is_running()) {
        thread.pc = code.ops[cursors[thread.index as usize]].address;
    }
    pause
}
