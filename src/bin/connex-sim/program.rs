//! The program's file, and the messages that end a run.

use crate::run::Ending;
use connex::options::MachineOptions;
use connex::{Failure, input};
use connex_asm::Executable;
use connex_debugger::Program;
use connex_isa::Machine;
use connex_sim::{Cause, Fault, Simulator, Status};
use std::path::Path;
use std::sync::Arc;

const LIMIT_STATUS: u8 = 124;
const FAULT_STATUS: u8 = 125;
pub const INTERRUPTED_STATUS: u8 = 130;

pub fn read(path: &Path, options: &MachineOptions) -> Result<(Executable, Arc<Machine>), Failure> {
    let bytes = input::read(path)?;
    let is_text = |text: &str| {
        text.contains('\n') && text.chars().all(|c| c.is_whitespace() || !c.is_control())
    };
    if str::from_utf8(&bytes).is_ok_and(is_text) {
        let advice = "this is text, not a program; build one with connexcc or connex-as";
        return Err(Failure::in_file(path, advice));
    }
    let mut executable =
        Executable::parse(&bytes).map_err(|cause| Failure::in_file(path, cause))?;
    let machine = options.load(executable.record())?;
    if !connex_asm::is_elf(&bytes) {
        executable.entry = machine.target.origin;
        executable.segments[0].address = machine.target.origin;
    } else if executable.object.elf_machine != machine.target.elf_machine {
        let advice = format!(
            "it was not built for {}; name its machine with --machine",
            machine.name()
        );
        return Err(Failure::in_file(path, advice));
    }
    Ok((executable, Arc::new(machine)))
}

/// The command's message and status for a run that ended so.
pub fn outcome<'a>(
    program: impl Fn() -> &'a Program,
    simulator: &Simulator,
    ending: &Ending,
) -> Result<(), Failure> {
    let cycle = simulator.cycle();
    let (text, status) = match ending {
        Ending::Exited(status) if *status as u8 == 0 => return Ok(()),
        Ending::Exited(status) => (String::new(), *status as u8),
        Ending::Fault(fault) => (describe(program(), simulator, fault), FAULT_STATUS),
        Ending::Limit => (
            format!(
                "stopped at the limit of {cycle} cycles{}",
                threads(program(), simulator)
            ),
            LIMIT_STATUS,
        ),
        Ending::Interrupted => (
            format!(
                "interrupted at cycle {cycle}{}",
                threads(program(), simulator)
            ),
            INTERRUPTED_STATUS,
        ),
    };
    Err(Failure::rendered(text).with_status(status))
}

fn describe(program: &Program, simulator: &Simulator, fault: &Fault) -> String {
    let Fault {
        cause,
        thread,
        cycle,
        address,
    } = fault;
    let mut text = format!(
        "fault: {cause}\n  thread {thread}, cycle {cycle}, at {}",
        program.place(*address)
    );
    text.extend(
        program
            .instruction(simulator, *address)
            .map(|instruction| format!(": {instruction}")),
    );
    text += &backtrace(program, simulator, *thread);
    if let Cause::Guard { .. } = cause {
        text += "\n  note: --no-guards allows this access";
    }
    text
}

/// What follows a line that has named the thread's own place.
fn backtrace(program: &Program, simulator: &Simulator, thread: usize) -> String {
    program
        .backtrace(simulator, thread)
        .iter()
        .skip(1)
        .map(|line| format!("\n    {line}"))
        .collect()
}

/// Where each running thread is.
fn threads(program: &Program, simulator: &Simulator) -> String {
    let running = (0..program.machine.threads as usize)
        .filter(|&thread| simulator.status(thread) != Status::Stopped);
    let describe = |thread| {
        format!(
            "\n  thread {thread} at {}{}",
            program.place(simulator.pc(thread)),
            backtrace(program, simulator, thread)
        )
    };
    running.map(describe).collect()
}
