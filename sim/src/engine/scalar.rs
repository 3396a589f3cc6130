//! The interpreter's handlers for steps on slots.

use connex_isa::{BinaryOp, Event, Mode, UnaryOp};

use super::step::{Flow, Handler, Op, Scalar, for_binary, for_unary};
use crate::fault::Access;
use crate::memory::{GRANULE_BITS, TABLE_BYTES};
use crate::permit::Permits;
use crate::thread::Thread;

pub(super) fn handler(action: Scalar) -> Handler {
    macro_rules! unary_of {
        ($op:literal) => {
            unary::<$op> as Handler
        };
    }
    macro_rules! binary_of {
        ($op:literal) => {
            binary::<$op> as Handler
        };
    }
    macro_rules! branch_of {
        ($op:literal) => {
            branch::<$op> as Handler
        };
    }
    match action {
        Scalar::Copy => copy,
        Scalar::Unary(op) => for_unary!(op, unary_of),
        Scalar::Binary(op) => for_binary!(op, binary_of),
        Scalar::Select => select,
        Scalar::IfActive => if_active,
        Scalar::Load { bytes, signed } => match (bytes, signed) {
            (1, false) => load::<1, false>,
            (1, true) => load::<1, true>,
            (2, false) => load::<2, false>,
            (2, true) => load::<2, true>,
            _ => load::<4, false>,
        },
        Scalar::Store { bytes: 1 } => store::<1>,
        Scalar::Store { bytes: 2 } => store::<2>,
        Scalar::Store { .. } => store::<4>,
        Scalar::Check => check,
        Scalar::CheckLine(Access::Store) => check_line::<true>,
        Scalar::CheckLine(_) => check_line::<false>,
        Scalar::CheckShift => check_shift,
        Scalar::StartShift => start_shift,
        Scalar::Jump => jump,
        Scalar::Branch(op) => for_binary!(op, branch_of),
        Scalar::Wait(Event::Shift) => wait::<false>,
        Scalar::Wait(Event::Transfers) => wait::<true>,
        Scalar::Bail => bail,
        Scalar::Continue => continue_elsewhere,
    }
}

#[inline(always)]
fn input(thread: &Thread, op: &Op, position: usize) -> u32 {
    thread.slots[usize::from(op.inputs[position])]
}

#[inline(always)]
fn give(thread: &mut Thread, op: &Op, value: u32) -> Flow {
    thread.slots[usize::from(op.to)] = value;
    Flow::Next
}

#[inline(always)]
pub(super) fn bail_if(condition: bool) -> Flow {
    if condition { Flow::Bail } else { Flow::Next }
}

extern "C" fn copy(thread: &mut Thread, op: &Op, _: u64) -> Flow {
    give(thread, op, op.word(thread))
}

extern "C" fn unary<const OP: usize>(thread: &mut Thread, op: &Op, _: u64) -> Flow {
    let value = const { UnaryOp::ALL[OP] }.apply(Mode::Scalar, input(thread, op, 0));
    give(thread, op, value)
}

extern "C" fn binary<const OP: usize>(thread: &mut Thread, op: &Op, _: u64) -> Flow {
    let (a, b) = (input(thread, op, 0), op.word(thread));
    give(
        thread,
        op,
        const { BinaryOp::ALL[OP] }.apply(Mode::Scalar, a, b),
    )
}

extern "C" fn select(thread: &mut Thread, op: &Op, _: u64) -> Flow {
    let chosen = if input(thread, op, 0) != 0 { 1 } else { 2 };
    give(thread, op, input(thread, op, chosen))
}

extern "C" fn if_active(thread: &mut Thread, op: &Op, _: u64) -> Flow {
    let any = thread.inactive as usize != thread.reach.cells;
    give(thread, op, if any { op.word(thread) } else { 0 })
}

/// The host address of an access, if it is aligned and its granule permits that `kind`.
///
/// # Safety
/// The thread is connected.
#[inline(always)]
unsafe fn open<const BYTES: usize>(
    thread: &Thread,
    address: u32,
    kind: Permits,
) -> Option<*mut [u8; BYTES]> {
    let shift = BYTES.trailing_zeros();
    let granule = address.rotate_right(shift) >> (GRANULE_BITS - shift);
    let main = thread.reach.main;
    // SAFETY: the table ends at `main` and has an entry for every such index.
    let allowed = unsafe {
        *main
            .sub(TABLE_BYTES)
            .cast::<Permits>()
            .add(granule as usize)
    };
    allowed
        .meets(thread.reach.permits & kind)
        .then(|| main.wrapping_add(address as usize).cast())
}

unsafe extern "C" fn load<const BYTES: usize, const SIGNED: bool>(
    thread: &mut Thread,
    op: &Op,
    _: u64,
) -> Flow {
    // SAFETY: a handler's thread is connected, and an open granule lies in the mapping.
    let Some(bytes) =
        (unsafe { open::<BYTES>(thread, op.word(thread), Permits::LOADS).map(|at| *at) })
    else {
        return Flow::Bail;
    };
    let word = std::array::from_fn(|at| if at < BYTES { bytes[at] } else { 0 });
    let unused = if SIGNED { 32 - 8 * BYTES } else { 0 };
    give(
        thread,
        op,
        (i32::from_le_bytes(word) << unused >> unused) as u32,
    )
}

unsafe extern "C" fn store<const BYTES: usize>(thread: &mut Thread, op: &Op, _: u64) -> Flow {
    if input(thread, op, 1) != 0 {
        return Flow::Next;
    }
    let value = input(thread, op, 0).to_le_bytes();
    // SAFETY: as for a load.
    let stored = unsafe {
        let at = open::<BYTES>(thread, op.word(thread), Permits::STORES);
        at.map(|at| *at = *value.as_ptr().cast())
    };
    match stored {
        Some(()) => Flow::Next,
        // SAFETY: as above.
        None if BYTES == 4 => unsafe { set_up_transfer(thread, op) },
        None => Flow::Bail,
    }
}

/// Most of a transfer's stores to the engine only set a register, which needs no reference.
///
/// # Safety
/// The thread is connected.
#[cold]
unsafe fn set_up_transfer(thread: &mut Thread, op: &Op) -> Flow {
    let reach = &thread.reach;
    match reach
        .settings_address
        .map(|address| op.word(thread).wrapping_sub(address))
    {
        Some(offset @ (0 | 4 | 8 | 12))
            if reach.permits.meets(Permits::PLAIN | Permits::IN_ORDER) =>
        {
            // SAFETY: the registers live as long as the simulator.
            unsafe { (*reach.settings)[offset as usize / 4] = input(thread, op, 0) };
            Flow::Next
        }
        _ => Flow::Bail,
    }
}

extern "C" fn check(thread: &mut Thread, op: &Op, _: u64) -> Flow {
    bail_if(op.word(thread) != 0)
}

/// Whether the line at `address` is missing or held.
///
/// # Safety
/// The thread is connected.
#[inline(always)]
pub(super) unsafe fn is_barred<const STORE: bool>(thread: &Thread, address: u32) -> bool {
    let line = address as usize / 4;
    line >= thread.reach.local_lines || {
        // SAFETY: every line has its permits.
        let allowed = unsafe { *thread.reach.line_permits.add(line) };
        !allowed.meets(
            thread.reach.permits
                & if STORE {
                    Permits::STORES
                } else {
                    Permits::LOADS
                },
        )
    }
}

unsafe extern "C" fn check_line<const STORE: bool>(thread: &mut Thread, op: &Op, _: u64) -> Flow {
    // SAFETY: a handler's thread is connected.
    bail_if(unsafe { is_barred::<STORE>(thread, op.word(thread)) })
}

extern "C" fn check_shift(thread: &mut Thread, _: &Op, cycle: u64) -> Flow {
    bail_if(thread.shift_ends > cycle)
}

extern "C" fn start_shift(thread: &mut Thread, op: &Op, cycle: u64) -> Flow {
    thread.shift_ends = cycle + u64::from(op.word(thread));
    Flow::Next
}

extern "C" fn jump(thread: &mut Thread, op: &Op, _: u64) -> Flow {
    thread.pc = op.word(thread);
    Flow::Jump
}

extern "C" fn branch<const OP: usize>(thread: &mut Thread, op: &Op, cycle: u64) -> Flow {
    let (a, b) = (input(thread, op, 0), input(thread, op, 1));
    match const { BinaryOp::ALL[OP] }.apply(Mode::Scalar, a, b) {
        0 => Flow::Fall,
        _ => jump(thread, op, cycle),
    }
}

/// The op's `offset` is the instruction's latency.
extern "C" fn wait<const TRANSFERS: bool>(thread: &mut Thread, op: &Op, cycle: u64) -> Flow {
    let event = if TRANSFERS {
        Event::Transfers
    } else {
        Event::Shift
    };
    let unhindered = cycle + u64::from(op.offset);
    match thread.wait(event, unhindered) > unhindered {
        true => Flow::Held,
        false => Flow::Next,
    }
}

extern "C" fn bail(_: &mut Thread, _: &Op, _: u64) -> Flow {
    Flow::Bail
}

extern "C" fn continue_elsewhere(_: &mut Thread, _: &Op, _: u64) -> Flow {
    Flow::Continue
}
