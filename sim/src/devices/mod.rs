//! Everything that the threads share, and the checked way to load from it and store to it.

mod timer;
mod transfer;

use std::ops::Range;
use std::sync::Arc;

use connex_isa::{DeviceKind, Machine};

use crate::fault::{Access, Cause};
use crate::host::{Host, NeedsInput, Outcome, Stream};
use crate::state::local::Local;
use crate::state::memory::Memory;
use crate::state::thread::{MOST_THREADS, Thread};
use timer::Timer;
pub use transfer::Transfer;
use transfer::{Bus, Starter, TransferEngine};

/// A mailbox with this bit in its low word calls the thread in the two bits below.
pub(crate) const CALLING: u32 = 4;

// The offsets of device registers.
const SERIAL_BAUD: u32 = 0;
const SERIAL_WRITE: u32 = 4;
const SERIAL_READ: u32 = 8;
const SERIAL_WAITING: u32 = 16;
const HOST_EXIT: u32 = 0;

/// Why an instruction did not issue.
pub(crate) enum Trap {
    Fault(Cause),
    NeedsInput,
}

impl From<Cause> for Trap {
    fn from(cause: Cause) -> Self {
        Self::Fault(cause)
    }
}

impl From<NeedsInput> for Trap {
    fn from(_: NeedsInput) -> Self {
        Self::NeedsInput
    }
}

/// The state of the devices and mailboxes.
#[derive(Clone, Default)]
pub(crate) struct Devices {
    pub transfers: TransferEngine,
    pub timer: Timer,
    baud_divisor: u32,
    /// Low word first. Threads that the machine lacks have one too.
    pub mailboxes: [[u32; 2]; MOST_THREADS],
    pub exit_status: Option<i32>,
}

impl Devices {
    pub fn new(machine: &Machine) -> Self {
        let mut devices = Self::default();
        for device in &machine.devices {
            match device.kind {
                DeviceKind::Transfer {
                    start,
                    setup,
                    bus_bytes: bytes,
                    queue,
                } => {
                    devices.transfers = TransferEngine::new(Bus {
                        start,
                        setup,
                        bytes,
                        queue,
                    });
                }
                DeviceKind::Timer { period } => devices.timer = Timer::new(period),
                DeviceKind::Serial | DeviceKind::Host => {}
            }
        }
        devices
    }
}

/// What the reference has reached since this was cleared.
#[derive(Clone, Copy, Default)]
pub(crate) struct Touched {
    pub memory: bool,
    pub device: bool,
}

/// The memories, the devices and the host.
pub(crate) struct System {
    /// Whether the host must not be called now, because memory is not as it would be in this cycle.
    pub host_is_barred: bool,
    pub machine: Arc<Machine>,
    pub memory: Memory,
    pub local: Local,
    pub devices: Devices,
    pub host: Host,
    /// The bytes of main memory that checked stores and host calls have written since it was cleared.
    pub written: Vec<Range<u32>>,
    pub touched: Touched,
}

impl System {
    /// The device at `address` and the offset into it.
    pub fn device_at(&self, address: u32) -> Option<(DeviceKind, u32)> {
        self.machine.devices.iter().find_map(|device| {
            let offset = address.wrapping_sub(device.base);
            (offset < device.kind.bytes()).then_some((device.kind, offset))
        })
    }

    /// Checks an access, and finds its device unless it goes to main memory.
    pub fn route(
        &mut self,
        address: u32,
        bytes: u8,
        access: Access,
    ) -> Result<Option<(DeviceKind, u32)>, Cause> {
        let device = self.device_at(address);
        let any_alignment = self.machine.memory.misaligned && device.is_none();
        if !any_alignment && !address.is_multiple_of(bytes.into()) {
            return Err(Cause::Misaligned { address, access });
        }
        match device {
            None => self.memory.check(address, bytes.into(), access)?,
            Some(_) if bytes != 4 => return Err(Cause::DeviceWidth { address, access }),
            Some(_) => {}
        }
        self.touched.memory |= device.is_none();
        self.touched.device |= device.is_some();
        Ok(device)
    }

    pub fn load(&mut self, address: u32, bytes: u8, cycle: u64) -> Result<u32, Trap> {
        Ok(match self.route(address, bytes, Access::Load)? {
            None => self.memory.load(address, bytes.into()),
            Some((DeviceKind::Serial, SERIAL_BAUD)) => self.devices.baud_divisor,
            Some((DeviceKind::Serial, SERIAL_READ)) => {
                self.host.input()?.pop_front().unwrap_or(0).into()
            }
            Some((DeviceKind::Serial, SERIAL_WAITING)) => self.host.input()?.len() as u32,
            Some((DeviceKind::Timer { .. }, offset)) => self.devices.timer.read(offset, cycle),
            Some(_) => 0,
        })
    }

    pub fn store(
        &mut self,
        address: u32,
        bytes: u8,
        value: u32,
        thread: &mut Thread,
        cycle: u64,
    ) -> Result<(), Trap> {
        match self.route(address, bytes, Access::Store)? {
            None => {
                self.memory.store(address, bytes.into(), value);
                (self.written).push(address..address.saturating_add(bytes.into()));
            }
            Some((DeviceKind::Serial, SERIAL_BAUD)) => self.devices.baud_divisor = value,
            Some((DeviceKind::Serial, SERIAL_WRITE)) => {
                self.host.print(Stream::Output, &[value as u8]);
            }
            Some((DeviceKind::Serial, _)) => {}
            Some((DeviceKind::Timer { .. }, offset)) => {
                self.devices.timer.write(offset, value, cycle);
            }
            Some((DeviceKind::Transfer { .. }, offset)) => {
                self.write_transfer_register(offset, value, thread, cycle)?;
            }
            Some((DeviceKind::Host, HOST_EXIT)) => self.devices.exit_status = Some(value as i32),
            Some((DeviceKind::Host, _)) => self.serve_request_block(value, cycle)?,
        }
        Ok(())
    }

    /// A store by the next instruction of `thread` to the transfer engine.
    pub fn write_transfer_register(
        &mut self,
        offset: u32,
        value: u32,
        thread: &mut Thread,
        cycle: u64,
    ) -> Result<(), Cause> {
        let starter = Starter {
            thread: thread.index as usize,
            address: thread.pc,
            cycle,
        };
        let engine = &mut self.devices.transfers;
        if let Some(end) = engine.write(offset, value, starter, &self.memory, &mut self.local)? {
            thread.transfers_end = end;
        }
        Ok(())
    }

    fn serve_request_block(&mut self, block: u32, cycle: u64) -> Result<(), Trap> {
        let (address, access) = (block, Access::Store);
        if self.route(address, 4, access)?.is_some() {
            return Err(Cause::Unmapped { address, access }.into());
        }
        let word = |index: usize| self.memory.word(block.wrapping_add(4 * index as u32));
        let request = std::array::from_fn(|index| word(index).unwrap_or(0));
        if let Some(result) = self.host_call(request, cycle)? {
            self.memory.store(block, 4, result);
            self.written.push(block..block.saturating_add(4));
        }
        Ok(())
    }

    /// The result of a host call, unless it ended the run.
    pub fn host_call(&mut self, request: [u32; 7], cycle: u64) -> Result<Option<u32>, Trap> {
        self.touched.memory = true;
        if self.host_is_barred {
            return Ok(None);
        }
        Ok(match self.host.call(request, &mut self.memory, cycle)? {
            Outcome::Returned(result, filled) => {
                self.written.extend((!filled.is_empty()).then_some(filled));
                Some(result as u32)
            }
            Outcome::Exited(status) => {
                self.devices.exit_status = Some(status);
                None
            }
        })
    }
}
