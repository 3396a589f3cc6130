//! The program's file, and messages about places in it.

use crate::run::Ending;
use connex::options::MachineOptions;
use connex::{Failure, input};
use connex_asm::{Executable, SourceLines};
use connex_isa::{INSTRUCTION_BYTES, Machine};
use connex_sim::{Cause, Fault, Simulator, Status};
use std::fmt::Write;
use std::path::Path;
use std::sync::Arc;

const LIMIT_STATUS: u8 = 124;
const FAULT_STATUS: u8 = 125;
pub const INTERRUPTED_STATUS: u8 = 130;

pub struct Program {
    pub executable: Executable,
    pub machine: Arc<Machine>,
}

impl Program {
    pub fn read(path: &Path, options: &MachineOptions) -> Result<Self, Failure> {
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
        Ok(Self {
            executable,
            machine: Arc::new(machine),
        })
    }

    /// The command's message and status for a run that ended so.
    pub fn outcome(&self, simulator: &Simulator, ending: &Ending) -> Result<(), Failure> {
        let cycle = simulator.cycle();
        let (text, status) = match ending {
            Ending::Exited(status) if *status as u8 == 0 => return Ok(()),
            Ending::Exited(status) => (String::new(), *status as u8),
            Ending::Fault(fault) => (self.fault(simulator, fault), FAULT_STATUS),
            Ending::Limit => {
                let threads = self.threads(simulator);
                (
                    format!("stopped at the limit of {cycle} cycles{threads}"),
                    LIMIT_STATUS,
                )
            }
            Ending::Interrupted => {
                let threads = self.threads(simulator);
                (
                    format!("interrupted at cycle {cycle}{threads}"),
                    INTERRUPTED_STATUS,
                )
            }
        };
        Err(Failure::rendered(text).with_status(status))
    }

    fn fault(&self, simulator: &Simulator, fault: &Fault) -> String {
        let Fault {
            cause,
            thread,
            cycle,
            address,
        } = fault;
        let mut text = format!(
            "fault: {cause}\n  thread {thread}, cycle {cycle}, at {}",
            self.place(*address)
        );
        let word = simulator
            .main(*address, INSTRUCTION_BYTES as usize)
            .and_then(<[u8]>::first_chunk);
        let decoded =
            word.and_then(|word| self.machine.decode(u32::from_le_bytes(*word), *address));
        if let Some(decoded) = decoded.filter(|_| address.is_multiple_of(INSTRUCTION_BYTES)) {
            let _ = write!(text, ": {}", self.machine.print(&decoded));
        }
        if let Cause::Guard { .. } = cause {
            text += "\n  note: --no-guards allows this access";
        }
        text
    }

    /// A line for each running thread.
    fn threads(&self, simulator: &Simulator) -> String {
        let all = 0..self.machine.threads as usize;
        let running = all.filter(|&thread| simulator.status(thread) != Status::Stopped);
        running
            .map(|thread| {
                format!(
                    "\n  thread {thread} at {}",
                    self.place(simulator.pc(thread))
                )
            })
            .collect()
    }

    fn place(&self, address: u32) -> String {
        let mut text = format!("{address:#010x}");
        if let Some(symbol) = self.executable.symbol_at(address) {
            let _ = write!(text, " in {}", symbol.name);
        }
        if let Some((file, line)) = SourceLines::of(&self.executable.object).at(address) {
            let _ = write!(text, " ({file}:{line})");
        }
        text
    }
}
