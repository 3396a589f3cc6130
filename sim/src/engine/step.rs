//! Steps: one instruction's RTL as three-address code over a thread's slots and lines.

use connex_isa::{BinaryOp, Direction, Event, Fill, Reduction, UnaryOp};

use crate::ahead::Unit;
use crate::fault::Access;
use crate::state::local::LINE_STEP;
use crate::state::memory::GRANULE_BITS;
use crate::state::thread::{Home, Thread, ZERO_SLOT};

/// A scalar operand: the contents of a slot plus a constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Word {
    pub slot: u8,
    pub offset: u32,
}

impl Word {
    /// Also the word of a step that has no use for one.
    pub const ZERO: Self = Self::constant(0);

    pub const fn constant(offset: u32) -> Self {
        let slot = ZERO_SLOT;
        Self { slot, offset }
    }

    pub fn slot(slot: u8) -> Self {
        Self { slot, offset: 0 }
    }

    pub fn as_constant(self) -> Option<u32> {
        (self.slot == ZERO_SLOT).then_some(self.offset)
    }
}

/// What a step does with its inputs `a`, `b` and `c` and its `word`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Action {
    Scalar(Scalar),
    Array(Kernel),
}

/// An action on slots.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Scalar {
    /// `word`.
    Copy,
    Unary(UnaryOp),
    /// Of `a` and `word`.
    Binary(BinaryOp),
    Select,
    /// `word` if any cell is active, and otherwise 0.
    IfActive,
    /// From address `word`. It may bail.
    Load {
        bytes: u8,
        signed: bool,
    },
    /// Of `a` at address `word`, unless `b` is not zero. It may bail.
    Store {
        bytes: u8,
    },
    /// Bails unless `word` is zero.
    Check,
    /// Bails unless the line at address `word` exists and is free.
    CheckLine(Access),
    /// Bails unless the last cell shift has ended.
    CheckShift,
    /// Notes that a cell shift ends in `word` cycles.
    StartShift,
    /// To `word`.
    Jump,
    /// To `word`, if the operator gives a non-zero result for `a` and `b`.
    Branch(BinaryOp),
    Wait(Event),
    /// Always bails.
    Bail,
    /// No instruction: the one at `word` follows, and was decoded elsewhere.
    Continue,
}

/// An action on lines.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kernel {
    Copy,
    /// `word` in every cell.
    Splat,
    Unary(UnaryOp),
    Binary(BinaryOp),
    /// Of `a` and `word`.
    BinaryWord(BinaryOp),
    Select,
    FirstActive,
    /// The line at address `word`.
    Load,
    /// Of `a` to the line at address `word`.
    Store,
    /// From the addresses in `a`.
    Gather,
    /// Of `b` to the addresses in `a`.
    Scatter,
    /// Bails unless the lines at the addresses in `a` exist and are free.
    CheckColumns(Access),
    /// Of `a`, to a slot.
    Reduce(Reduction),
    /// `a` moved by `word` cells, which is at most the cell count.
    Shift(Direction, Fill),
    ResetMask,
    /// Keeps the cells where `a` is not zero.
    EnterMask,
    InvertMask,
    LeaveMask,
}

impl Action {
    pub fn may_bail(self) -> bool {
        use Scalar::*;
        match self {
            Self::Scalar(action) => matches!(
                action,
                Load { .. } | Store { .. } | Check | CheckLine(_) | CheckShift | Wait(_)
            ),
            Self::Array(kernel) => matches!(kernel, Kernel::CheckColumns(_)),
        }
    }
}

impl Kernel {
    pub fn changes_mask(self) -> bool {
        use Kernel::*;
        matches!(self, ResetMask | EnterMask | InvertMask | LeaveMask)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Step {
    pub action: Action,
    pub to: Option<Home>,
    pub inputs: [Option<Home>; 3],
    pub word: Word,
    /// Whether a kernel spares inactive cells.
    pub masked: bool,
}

impl Step {
    pub fn new(action: Action, inputs: &[Home], word: Word) -> Self {
        Self {
            action,
            to: None,
            inputs: std::array::from_fn(|position| inputs.get(position).copied()),
            word,
            masked: false,
        }
    }

    pub fn scalar(action: Scalar, inputs: &[Home], word: Word) -> Self {
        Self::new(Action::Scalar(action), inputs, word)
    }

    pub fn kernel(kernel: Kernel, inputs: &[Home], word: Word) -> Self {
        Self::new(Action::Array(kernel), inputs, word)
    }

    pub fn copy(from: Home) -> Self {
        match from {
            Home::Slot(slot) => Self::scalar(Scalar::Copy, &[], Word::slot(slot)),
            Home::Line(_) => Self::kernel(Kernel::Copy, &[from], Word::ZERO),
        }
    }

    /// The slots and lines that it names as inputs.
    pub fn reads(&self) -> impl Iterator<Item = Home> + use<> {
        let inputs = self.inputs.into_iter().flatten();
        inputs.chain([Home::Slot(self.word.slot)])
    }

    /// Reads `new` wherever it read `old`.
    pub fn rename(&mut self, old: Home, new: Home) {
        for input in self.inputs.iter_mut().flatten() {
            *input = if *input == old { new } else { *input };
        }
        if Home::Slot(self.word.slot) == old {
            self.word.slot = new.number();
        }
    }

    /// The slot that it gives a result of the array to.
    pub fn reduces_to(&self) -> Option<u8> {
        let reduces = matches!(
            self.action,
            Action::Scalar(Scalar::IfActive) | Action::Array(Kernel::Reduce(_))
        );
        self.to.filter(|_| reduces).map(Home::number)
    }

    pub fn changes_mask(&self) -> bool {
        matches!(self.action, Action::Array(kernel) if kernel.changes_mask())
    }
}

/// What happens after a step.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub(crate) enum Flow {
    Next,
    Bail,
    /// The instruction is done and has set the thread's `pc`.
    Jump,
    /// It is done, and is a branch that was not taken.
    Fall,
    /// It is done, and has left the thread waiting.
    Held,
    Continue,
}

/// Performs a step of an instruction that issues in the given cycle.
///
/// # Safety
/// The thread is connected, and the [`Op`] was made for its layout and for a SIMD level that the host
/// has. A step that reaches local memory follows the check of its lines.
pub(crate) type Handler = unsafe extern "C" fn(&mut Thread, &Op, u64) -> Flow;

/// The op at which a chain of ops ended, and how.
#[repr(C)]
pub(crate) struct Ended {
    pub op: *const Op,
    pub flow: Flow,
}

/// Performs a step and then, while their flow is [`Flow::Next`], those after it, in a run that would
/// end in the given cycle. Each jumps to the next, which is quicker than returning to a loop.
///
/// # Safety
/// That of [`Handler`], for an op among those of its run.
pub(crate) type Chained = unsafe extern "C" fn(&mut Thread, *const Op, u64) -> Ended;

/// A handler with its [`Chained`] form.
macro_rules! with_chained {
    ($handler:expr) => {
        (
            $handler as Handler,
            $crate::engine::step::chained!(|_| $handler),
        )
    };
}

/// The [`Chained`] form of the handler that an expression gives for the op.
macro_rules! chained {
    (|$op:pat_param| $handler:expr) => {{
        use $crate::engine::step::{Chained, Ended, Flow, Op};
        unsafe extern "C" fn chained(
            thread: &mut $crate::state::thread::Thread,
            op: *const Op,
            run_ends: u64,
        ) -> Ended {
            // SAFETY: the caller keeps the contract. A run is short, and its last op never goes on.
            unsafe {
                let $op = &*op;
                match $handler(thread, &*op, run_ends - u64::from((*op).cycles_left)) {
                    Flow::Next => ((*op.add(1)).chained)(thread, op.add(1), run_ends),
                    flow => Ended { op, flow },
                }
            }
        }
        chained as Chained
    }};
}

/// The memory that a step checks at the address in its word.
#[derive(Clone, Copy)]
enum Touch {
    Nothing,
    LoadsMain,
    StoresMain,
    LoadsLine,
    StoresLine,
}

/// A step, packed for the interpreter.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Op {
    pub chained: Chained,
    pub handler: Handler,
    pub to: u8,
    pub inputs: [u8; 3],
    pub slot: u8,
    pub masked: bool,
    /// Whether it is its instruction's last.
    pub last: bool,
    touch: Touch,
    pub offset: u32,
    /// In an instruction's last: the cycles until the one after it can issue. Otherwise 0.
    pub cycles: u32,
    /// The cycles and instructions from here to the end of its run, if no branch is taken.
    pub cycles_left: u32,
    pub instructions_left: u8,
    /// In an instruction's last: how many of its steps are on the array.
    pub kernels: u8,
    /// The instruction's address.
    pub address: u32,
    /// Its place among the decoded instructions.
    pub site: u32,
}

impl Op {
    pub fn new(step: &Step, (handler, chained): (Handler, Chained)) -> Self {
        let number = |home: Option<Home>| home.map_or(0, Home::number);
        Self {
            chained,
            handler,
            to: number(step.to),
            inputs: step.inputs.map(number),
            slot: step.word.slot,
            masked: step.masked,
            last: false,
            touch: match step.action {
                Action::Scalar(Scalar::Load { .. }) => Touch::LoadsMain,
                Action::Scalar(Scalar::Store { .. }) => Touch::StoresMain,
                Action::Scalar(Scalar::CheckLine(Access::Store)) => Touch::StoresLine,
                Action::Scalar(Scalar::CheckLine(_)) => Touch::LoadsLine,
                _ => Touch::Nothing,
            },
            offset: step.word.offset,
            cycles: 0,
            kernels: 0,
            cycles_left: 0,
            instructions_left: 0,
            address: 0,
            site: 0,
        }
    }

    #[inline(always)]
    pub fn word(&self, thread: &Thread) -> u32 {
        thread.slots[usize::from(self.slot)].wrapping_add(self.offset)
    }

    /// The unit whose permits it checks next, and for which access.
    #[inline(always)]
    pub fn touched(&self, thread: &Thread) -> Option<(Unit, Access)> {
        let granule = || Unit::Granule(self.word(thread) as usize >> GRANULE_BITS);
        let line = || Unit::Line((self.word(thread) / LINE_STEP) as usize);
        match self.touch {
            Touch::Nothing => None,
            Touch::LoadsMain => Some((granule(), Access::Load)),
            Touch::StoresMain if thread.slots[usize::from(self.inputs[1])] != 0 => None,
            Touch::StoresMain => Some((granule(), Access::Store)),
            Touch::LoadsLine => Some((line(), Access::Load)),
            Touch::StoresLine => Some((line(), Access::Store)),
        }
    }
}

/// `$make!(N)` for the position `N` of `$op` among the binary operators, so that each operator gets
/// its own copy of a generic handler.
macro_rules! for_binary {
    ($op:expr, $make:ident) => {
        $crate::engine::step::for_position!($op, $make;
            0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30)
    };
}

macro_rules! for_unary {
    ($op:expr, $make:ident) => {
        $crate::engine::step::for_position!($op, $make; 0 1 2 3 4 5 6 7)
    };
}

macro_rules! for_position {
    ($op:expr, $make:ident; $($position:literal)*) => {
        [$($make!($position)),*][$op as usize]
    };
}

const _: () = assert!(BinaryOp::ALL.len() == 31 && UnaryOp::ALL.len() == 8);

pub(crate) use {chained, for_binary, for_position, for_unary, with_chained};
