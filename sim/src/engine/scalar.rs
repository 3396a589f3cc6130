//! The interpreter's handlers for steps on slots. Those that are `unsafe` have the contract of
//! [`Handler`].

use connex_isa::{BinaryOp, Event, Mode, UnaryOp};

use super::step::{Chained, Flow, Handler, Op, Scalar, for_binary, for_unary, with_chained};
use crate::ahead::{Stamper, Unit};
use crate::fault::Access;
use crate::state::local::LINE_STEP;
use crate::state::memory::{GRANULE_BITS, TABLE_BYTES};
use crate::state::permit::Permits;
use crate::state::thread::Thread;

pub(super) fn handler(action: Scalar) -> (Handler, Chained) {
    macro_rules! unary_of {
        ($op:literal) => {
            with_chained!(unary::<$op>)
        };
    }
    macro_rules! binary_of {
        ($op:literal) => {
            with_chained!(binary::<$op>)
        };
    }
    macro_rules! branch_of {
        ($op:literal) => {
            with_chained!(branch::<$op>)
        };
    }
    match action {
        Scalar::Copy => with_chained!(copy),
        Scalar::Unary(op) => for_unary!(op, unary_of),
        Scalar::Binary(op) => for_binary!(op, binary_of),
        Scalar::Select => with_chained!(select),
        Scalar::IfActive => with_chained!(if_active),
        Scalar::Load { bytes, signed } => match (bytes, signed) {
            (1, false) => with_chained!(load::<1, false>),
            (1, true) => with_chained!(load::<1, true>),
            (2, false) => with_chained!(load::<2, false>),
            (2, true) => with_chained!(load::<2, true>),
            _ => with_chained!(load::<4, false>),
        },
        Scalar::Store { bytes: 1 } => with_chained!(store::<1>),
        Scalar::Store { bytes: 2 } => with_chained!(store::<2>),
        Scalar::Store { .. } => with_chained!(store::<4>),
        Scalar::Check => with_chained!(check),
        Scalar::CheckLine(Access::Store) => with_chained!(check_line::<true>),
        Scalar::CheckLine(_) => with_chained!(check_line::<false>),
        Scalar::CheckShift => with_chained!(check_shift),
        Scalar::StartShift => with_chained!(start_shift),
        Scalar::Jump => with_chained!(jump),
        Scalar::Branch(op) => for_binary!(op, branch_of),
        Scalar::Wait(Event::Shift) => with_chained!(wait::<false>),
        Scalar::Wait(Event::Transfers) => with_chained!(wait::<true>),
        Scalar::Bail => with_chained!(bail),
        Scalar::Continue => with_chained!(continue_elsewhere),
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

/// The permits of the granule of an access of so many `bytes`, or none if it is misaligned.
///
/// # Safety
/// The thread is connected.
#[inline(always)]
unsafe fn permits(thread: &Thread, address: u32, bytes: usize) -> Permits {
    let shift = bytes.trailing_zeros();
    let granule = address.rotate_right(shift) >> (GRANULE_BITS - shift);
    // SAFETY: the table ends at `main` and has an entry for every such index.
    unsafe { *(thread.reach.main.sub(TABLE_BYTES).cast::<Permits>()).add(granule as usize) }
}

/// Whether an access is to a split granule, and its word allows it.
///
/// # Safety
/// The thread is connected.
#[inline(always)]
unsafe fn is_admitted(thread: &Thread, address: u32, bytes: usize, access: Access) -> bool {
    // SAFETY: a thread that lacks the plain permits is in an epoch, which has records.
    unsafe {
        permits(thread, address, bytes).meets(Permits::SPLIT & Permits::of(access))
            && !thread.reach.permits.meets(Permits::PLAIN)
            && (*thread.reach.stamper.records).admit(thread, address, access)
    }
}

/// Checks and stamps an access for compiled code, where its granule may be split.
///
/// # Safety
/// The thread is connected, and in a burst.
pub(super) unsafe extern "C" fn admit<const STORE: bool>(
    thread: &Thread,
    address: u64,
    bytes: usize,
) -> bool {
    let (address, access) = (address as u32, Access::storing_if(STORE));
    let place = Unit::Granule(address as usize >> GRANULE_BITS).place(thread.reach.local_lines);
    // SAFETY: the caller has promised it, and only what is permitted is stamped.
    unsafe {
        if !permits(thread, address, bytes).meets(thread.reach.permits & Permits::of(access)) {
            return is_admitted(thread, address, bytes, access);
        }
        thread.reach.stamper.stamp(place..place + 1, access);
    }
    true
}

unsafe extern "C" fn load<const BYTES: usize, const SIGNED: bool>(
    thread: &mut Thread,
    op: &Op,
    _: u64,
) -> Flow {
    #[inline(always)]
    unsafe fn read<const BYTES: usize, const SIGNED: bool>(thread: &mut Thread, op: &Op) -> Flow {
        // SAFETY: a permitted granule lies in the mapping.
        let bytes: [u8; BYTES] = unsafe { *thread.reach.main.add(op.word(thread) as usize).cast() };
        let word = std::array::from_fn(|at| if at < BYTES { bytes[at] } else { 0 });
        let unused = if SIGNED { 32 - 8 * BYTES } else { 0 };
        give(
            thread,
            op,
            (i32::from_le_bytes(word) << unused >> unused) as u32,
        )
    }
    #[cold]
    #[inline(never)]
    unsafe extern "C" fn slowly<const BYTES: usize, const SIGNED: bool>(
        thread: &mut Thread,
        op: &Op,
    ) -> Flow {
        // SAFETY: as below, and a granule that admits an access is open.
        unsafe {
            match is_admitted(thread, op.word(thread), BYTES, Access::Load) {
                true => read::<BYTES, SIGNED>(thread, op),
                false => Flow::Bail,
            }
        }
    }
    // SAFETY: a handler's thread is connected.
    unsafe {
        match permits(thread, op.word(thread), BYTES).meets(thread.reach.permits & Permits::LOADS) {
            true => read::<BYTES, SIGNED>(thread, op),
            false => slowly::<BYTES, SIGNED>(thread, op),
        }
    }
}

unsafe extern "C" fn store<const BYTES: usize>(thread: &mut Thread, op: &Op, _: u64) -> Flow {
    #[inline(always)]
    unsafe fn write<const BYTES: usize>(thread: &mut Thread, op: &Op) -> Flow {
        let (value, address) = (input(thread, op, 0).to_le_bytes(), op.word(thread) as usize);
        // SAFETY: a permitted granule lies in the mapping.
        unsafe { (thread.reach.main.add(address)).copy_from_nonoverlapping(value.as_ptr(), BYTES) };
        Flow::Next
    }
    /// Most of a transfer's stores to the engine only set a register, which needs no reference.
    #[cold]
    #[inline(never)]
    unsafe extern "C" fn slowly<const BYTES: usize>(thread: &mut Thread, op: &Op) -> Flow {
        let (reach, address) = (&thread.reach, op.word(thread));
        // SAFETY: as below, and the registers live as long as the simulator.
        unsafe {
            match reach
                .settings_address
                .map(|base| address.wrapping_sub(base))
            {
                Some(offset @ (0 | 4 | 8 | 12)) if BYTES == 4 && !reach.permits.is_in_burst() => {
                    (*reach.settings)[offset as usize / 4] = input(thread, op, 0);
                    Flow::Next
                }
                _ if is_admitted(thread, address, BYTES, Access::Store) => {
                    write::<BYTES>(thread, op)
                }
                _ => Flow::Bail,
            }
        }
    }
    if input(thread, op, 1) != 0 {
        return Flow::Next;
    }
    // SAFETY: a handler's thread is connected.
    unsafe {
        match permits(thread, op.word(thread), BYTES).meets(thread.reach.permits & Permits::STORES)
        {
            true => write::<BYTES>(thread, op),
            false => slowly::<BYTES>(thread, op),
        }
    }
}

extern "C" fn check(thread: &mut Thread, op: &Op, _: u64) -> Flow {
    bail_if(op.word(thread) != 0)
}

/// Whether a thread that lacks the right to a line is in a burst, and can get it.
///
/// # Safety
/// The thread is connected.
#[cold]
pub(super) unsafe extern "C" fn acquire_line(thread: &Thread, line: usize, stores: usize) -> bool {
    let Stamper { records, local, .. } = thread.reach.stamper;
    let wanted = (line, Access::storing_if(stores != 0));
    thread.reach.permits.is_in_burst()
        // SAFETY: a thread in a burst has both, and no engine holds a reference to either.
        && unsafe { (*records).acquire_line(&mut *local, thread.index as usize, wanted) }
}

unsafe extern "C" fn check_line<const STORE: bool>(thread: &mut Thread, op: &Op, _: u64) -> Flow {
    let (reach, line) = (&thread.reach, (op.word(thread) / LINE_STEP) as usize);
    let wanted = reach.permits & Permits::of(Access::storing_if(STORE));
    // SAFETY: a handler's thread is connected, and every line has its permits.
    let is_permitted = || unsafe {
        (*reach.line_permits.add(line)).meets(wanted) || acquire_line(thread, line, STORE.into())
    };
    bail_if(line >= reach.local_lines || !is_permitted())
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
