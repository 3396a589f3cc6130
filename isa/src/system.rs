//! What surrounds the instructions: memories, the array, devices, interrupts and the host.

use crate::{Register, StateId};

/// What the compiler, assembler and linker must know besides instructions.
#[derive(Clone, Debug, Default)]
pub struct Target {
    pub elf_machine: u16,
    pub elf_flags: u32,
    /// Where the linker puts the first code, and where a raw image is loaded and entered.
    pub origin: u32,
    /// The libconnex port.
    pub port: String,
    /// Predefined C macros and their values.
    pub macros: Vec<(String, String)>,
    pub char_is_signed: bool,
    /// What starts a comment in assembly. Tools write the first.
    pub comments: Vec<String>,
    /// Whether `.align n` means 2ⁿ bytes, not `n`.
    pub align_is_log2: bool,
}

/// Main memory: little-endian bytes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Memory {
    pub base: u32,
    pub bytes: u32,
    /// Whether an access at an address that its size does not divide works; otherwise it faults.
    pub misaligned: bool,
}

/// The SIMD array and its local memory.
#[derive(Clone, Copy, Debug)]
pub struct Array {
    /// A power of two from 16 to 4096.
    pub cells: u32,
    /// Line `n` has address `4 * n`.
    pub lines: u32,
    /// A cell shift by `n` issued at `t` ends at `t + shift_start + n * shift_step`.
    pub shift_start: u32,
    pub shift_step: u32,
}

/// Each thread's instruction buffer.
#[derive(Clone, Copy, Debug)]
pub struct Fetch {
    /// A power of two.
    pub block_bytes: u32,
    /// Cycles added when a thread's next instruction lies in another block.
    pub refill: u32,
}

/// A memory-mapped device. The layout of its words belongs to its kind.
#[derive(Clone, Debug)]
pub struct Device {
    pub name: String,
    pub base: u32,
    pub kind: DeviceKind,
    pub doc: String,
}

/// The devices that the simulator supplies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeviceKind {
    Serial,
    /// A transfer started at `t` begins at `t + start` at the earliest, and lasts `setup` cycles
    /// plus, for each line, `cells * min(cell stride, bus_bytes) / bus_bytes` rounded up.
    Transfer {
        start: u32,
        setup: u32,
        bus_bytes: u32,
        /// The most transfers that may be queued, counting the running one.
        queue: u32,
    },
    /// The count rises every `period` cycles.
    Timer {
        period: u32,
    },
    Host,
}

impl DeviceKind {
    /// The size of the device's block of words.
    pub fn bytes(self) -> u32 {
        match self {
            DeviceKind::Serial | DeviceKind::Transfer { .. } => 20,
            DeviceKind::Timer { .. } => 12,
            DeviceKind::Host => 8,
        }
    }
}

/// How a thread enters one kind of interrupt.
#[derive(Clone, Copy, Debug)]
pub struct Interrupt {
    pub vector: u32,
    /// Receives the return address.
    pub link: Register,
    /// Scalar state: the interrupt can be taken while it is not zero.
    pub enable: StateId,
}

/// The two kinds of interrupt.
#[derive(Clone, Copy, Debug)]
pub struct Interrupts {
    /// From the timer. Taking it clears its own enable.
    pub hardware: Interrupt,
    /// From a mailbox. Taking it clears both enables.
    pub software: Interrupt,
    /// Taking a software interrupt sets this to 1 if hardware ones were disabled, else to 0.
    pub hardware_was_disabled: StateId,
    /// Cycles from taking an interrupt until the thread is ready.
    pub latency: u32,
}

/// Present when programs run as Linux processes: they start with `argc` and `argv` on the stack
/// and reach the host by [`crate::Effect::SystemCall`].
#[derive(Clone, Debug)]
pub struct Process {
    pub number: Register,
    pub arguments: Vec<Register>,
    pub result: Register,
    /// The initial stack lies below this address.
    pub stack_top: u32,
}
