//! The figures that planning takes from the machine description.

use connex_isa::{DeviceKind, Machine};

use crate::Options;

/// Addresses below this are null pointers.
pub const LOWEST_ADDRESS: i64 = 4096;

/// Lines set aside for static vectors and for the frames of the callers.
const RESERVED_LINES: i64 = 24;

#[derive(Clone, Copy, Debug)]
pub struct Hardware {
    /// 0 if loops may not use the array.
    pub cells: i64,
    /// The lines of local memory that offloading may count on.
    pub lines: i64,
    /// 1 if loops may not use other threads.
    pub threads: i64,
    /// The cycles from one instruction of a thread to its next.
    pub latency: f64,
    pub memory_end: i64,
    pub transfer_setup: f64,
    bus_bytes: i64,
    pub costs: connex_lanes::Costs,
}

impl Hardware {
    /// `None` for a machine on which there is nowhere to send a loop.
    pub fn new(machine: &Machine, options: &Options) -> Option<Hardware> {
        let array = machine.array?;
        let (setup, bus_bytes) = machine
            .devices
            .iter()
            .find_map(|device| match device.kind {
                DeviceKind::Transfer {
                    setup, bus_bytes, ..
                } => Some((setup, bus_bytes)),
                _ => None,
            })?;
        let hardware = Hardware {
            cells: if options.array { array.cells.into() } else { 0 },
            lines: i64::from(array.lines)
                - i64::from(options.local_lines)
                - RESERVED_LINES.min(i64::from(array.lines) / 8),
            threads: if options.threads {
                machine.threads.into()
            } else {
                1
            },
            latency: machine.latency.into(),
            memory_end: i64::from(machine.memory.base) + i64::from(machine.memory.bytes),
            transfer_setup: setup.into(),
            bus_bytes: bus_bytes.into(),
            costs: connex_lanes::Costs::of(machine),
        };
        (hardware.cells > 0 || hardware.threads > 1).then_some(hardware)
    }

    /// What is left to one of the threads while all are busy.
    pub fn share(&self) -> Hardware {
        Hardware {
            lines: self.lines / self.threads,
            threads: 1,
            ..*self
        }
    }

    /// The cycles that one thread takes for so many instructions, with its share of waits and refills.
    pub fn cycles_alone(&self, slots: f64) -> f64 {
        1.15 * self.latency * slots
    }

    /// The cycles that the bus takes for a line whose cells lie this far apart, if that is known.
    pub fn line_cycles(&self, cell_stride: Option<i64>) -> f64 {
        let bytes = cell_stride.map_or(self.bus_bytes, |stride| stride.abs().min(self.bus_bytes));
        (self.cells * bytes) as f64 / self.bus_bytes as f64
    }
}
