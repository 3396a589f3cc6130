//! The ways in which a program can stop the simulation, and their wording.

use std::fmt;

/// A fault: the instruction at `address` could not issue. It has changed nothing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    pub cause: Cause,
    pub thread: usize,
    pub cycle: u64,
    pub address: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Access {
    Fetch,
    Load,
    Store,
}

/// What touching a guarded range means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GuardKind {
    Null,
    Code,
    StackOverflow,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cause {
    IllegalInstruction {
        word: u32,
    },
    Misaligned {
        address: u32,
        access: Access,
    },
    Unmapped {
        address: u32,
        access: Access,
    },
    /// A device register was accessed as anything but a word.
    DeviceWidth {
        address: u32,
        access: Access,
    },
    Guard {
        kind: GuardKind,
        address: u32,
        access: Access,
    },
    LineOutOfRange {
        line: u32,
        lines: usize,
    },
    LineInFlight {
        line: u32,
        access: Access,
    },
    DivisionByZero,
    ShiftInProgress {
        ends: u64,
    },
    QueueFull {
        capacity: usize,
    },
    BadStride {
        stride: i32,
    },
    TransferLeavesMain {
        first: i64,
        last: i64,
    },
    TransferLeavesLocal {
        line: u32,
        count: u32,
        lines: usize,
    },
    NoSuchThread {
        thread: usize,
    },
    /// The program's own breakpoint instruction.
    Breakpoint,
}

impl Access {
    /// For handlers and compiled code, which can pass only a flag.
    #[inline(always)]
    pub(crate) fn storing_if(stores: bool) -> Self {
        if stores { Self::Store } else { Self::Load }
    }
}

impl fmt::Display for Access {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Fetch => "fetch from",
            Self::Load => "load from",
            Self::Store => "store to",
        })
    }
}

impl fmt::Display for GuardKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Null => "null dereference",
            Self::Code => "write to code",
            Self::StackOverflow => "stack overflow",
        })
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::IllegalInstruction { word } => write!(f, "illegal instruction {word:#010x}"),
            Self::Misaligned { address, access } => {
                write!(f, "misaligned {access} {address:#010x}")
            }
            Self::Unmapped { address, access } => {
                write!(f, "{access} unmapped address {address:#010x}")
            }
            Self::DeviceWidth { address, access } => {
                write!(f, "{access} device register {address:#010x} is not a word")
            }
            Self::Guard {
                kind,
                address,
                access,
            } => write!(f, "{kind}: {access} {address:#010x}"),
            Self::LineOutOfRange { line, lines } => {
                write!(f, "line {line} is past the {lines} lines of local memory")
            }
            Self::LineInFlight { line, access } => {
                write!(
                    f,
                    "{access} local line {line} before its transfer has ended"
                )
            }
            Self::DivisionByZero => f.write_str("division by zero"),
            Self::ShiftInProgress { ends } => {
                write!(f, "the shift register is busy until cycle {ends}")
            }
            Self::QueueFull { capacity } => {
                write!(f, "the transfer queue already holds {capacity} transfers")
            }
            Self::BadStride { stride } => {
                write!(f, "a transfer's cell stride, {stride}, is odd or negative")
            }
            Self::TransferLeavesMain { first, last } => {
                write!(
                    f,
                    "a transfer of bytes {first} to {last} leaves main memory"
                )
            }
            Self::TransferLeavesLocal { line, count, lines } => write!(
                f,
                "a transfer of {count} lines from line {line} leaves the {lines} lines of local memory"
            ),
            Self::NoSuchThread { thread } => write!(f, "the machine has no thread {thread}"),
            Self::Breakpoint => f.write_str("breakpoint instruction"),
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} (thread {}, cycle {}, address {:#010x})",
            self.cause, self.thread, self.cycle, self.address
        )
    }
}

impl std::error::Error for Fault {}
