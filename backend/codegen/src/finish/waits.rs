//! Adds a wait before reading a cell shift, unless the instructions between surely take long enough.

use connex_isa::Mode;

use crate::code::{Code, Inst, Opcode};
use crate::target::traits::SHIFT_REGISTER;
use crate::{Error, Job};

/// What messages call the operation.
pub const SHIFT_WAIT: &str = "wait for a shift";

pub fn insert_waits(code: &mut Code, job: &Job) -> Result<(), Error> {
    let (target, machine) = (job.target, job.target.machine);
    if machine.array.is_none() {
        return Ok(());
    }
    for data in code.blocks.values_mut() {
        // The cycles from the next issue until the shift ends.
        let (mut remaining, mut position) = (0u32, 0);
        while let Some(inst) = data.insts.get(position) {
            position += 1;
            let Opcode::Machine(id) = inst.opcode else {
                continue;
            };
            let traits = target.traits_of(id);
            if traits.reads & SHIFT_REGISTER != 0 && remaining > 0 {
                let missing = || Error::uncovered(inst.location, SHIFT_WAIT, Mode::Vector);
                let wait = target.shift_wait.ok_or_else(missing)?;
                data.insts.insert(
                    position - 1,
                    Inst::new(Opcode::Machine(wait), &[], inst.location),
                );
                remaining = 0;
                continue;
            }
            if traits.writes & SHIFT_REGISTER != 0 {
                remaining = target.shift_time(inst);
            }
            remaining = remaining.saturating_sub(machine[id].latency);
        }
    }
    Ok(())
}
