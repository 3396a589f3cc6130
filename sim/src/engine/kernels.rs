//! The handlers for steps on lines. Each is written once, over blocks of cells, and compiled for
//! every [`Simd`] level.
//!
//! Every `unsafe` here rests on the contract of [`Handler`]: the thread is connected, so each line
//! that an op names, and each local line that has passed its check, is `stride` cells of live memory.
//! The `unsafe` methods of [`Cells`] must be given only such lines.

use std::hint::select_unpredictable;
use std::ops::Range;

use connex_isa::{BinaryOp, Direction, Fill, Mode, Reduction, UnaryOp};

use super::scalar::bail_if;
use super::step::{Flow, Handler, Kernel, Op, for_binary, for_unary};
use crate::fault::Access;
use crate::state::lines::BLOCK;
use crate::state::local::LINE_STEP;
use crate::state::permit::Permits;
use crate::state::thread::{DEPTH_LINE, MASK_LINE, PRESENT_LINE, SPARE_LINE, Thread};

/// The host instructions that array operations run on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Simd {
    /// What every processor of the host's kind has: SSE2 on x86-64, NEON on AArch64.
    Portable,
    Avx2,
    Avx512,
}

impl Simd {
    /// The levels that this host has, widest last.
    pub fn available() -> impl Iterator<Item = Self> {
        let all = [Self::Portable, Self::Avx2, Self::Avx512];
        all.into_iter().filter(|level| level.is_available())
    }

    pub fn widest() -> Self {
        Self::available().last().unwrap_or(Self::Portable)
    }

    pub fn is_available(self) -> bool {
        match self {
            Self::Portable => true,
            #[cfg(target_arch = "x86_64")]
            Self::Avx2 => is_x86_feature_detected!("avx2") && is_x86_feature_detected!("popcnt"),
            #[cfg(target_arch = "x86_64")]
            Self::Avx512 => is_x86_feature_detected!("avx512bw") && Self::Avx2.is_available(),
            #[cfg(not(target_arch = "x86_64"))]
            _ => false,
        }
    }

    fn handler<K: Run>(self) -> Handler {
        macro_rules! compiled {
            ($(#[$features:meta])?) => {{
                $(#[$features])?
                unsafe extern "C" fn handler<K: Run>(thread: &mut Thread, op: &Op, _: u64) -> Flow {
                    // SAFETY: this is a handler, so its caller keeps the contract.
                    unsafe { K::run(Cells { thread, op }) }
                }
                handler::<K>
            }};
        }
        match self {
            #[cfg(target_arch = "x86_64")]
            Self::Avx2 => compiled!(#[target_feature(enable = "avx2")]),
            #[cfg(target_arch = "x86_64")]
            Self::Avx512 => compiled!(#[target_feature(enable = "avx512bw")]),
            _ => compiled!(),
        }
    }
}

/// The handler of `kernel`, for a level that the host has.
pub(crate) fn handler(kernel: Kernel, simd: Simd) -> Handler {
    macro_rules! of {
        ($kernel:ty) => {
            Simd::handler::<$kernel> as fn(Simd) -> Handler
        };
    }
    macro_rules! unary_of {
        ($op:literal) => {
            of!(Unary<$op>)
        };
    }
    macro_rules! binary_of {
        ($op:literal) => {
            of!(Binary<$op>)
        };
    }
    macro_rules! word_of {
        ($op:literal) => {
            of!(BinaryWord<$op>)
        };
    }
    let choose = match kernel {
        Kernel::Copy => of!(Copy),
        Kernel::Splat => of!(Splat),
        Kernel::Unary(op) => for_unary!(op, unary_of),
        Kernel::Binary(op) => for_binary!(op, binary_of),
        Kernel::BinaryWord(op) => for_binary!(op, word_of),
        Kernel::Select => of!(Select),
        Kernel::FirstActive => of!(FirstActive),
        Kernel::Load => of!(Load),
        Kernel::Store => of!(Store),
        Kernel::Gather => of!(Gather),
        Kernel::Scatter => of!(Scatter),
        Kernel::CheckColumns(Access::Store) => of!(CheckColumns<true>),
        Kernel::CheckColumns(_) => of!(CheckColumns<false>),
        Kernel::Reduce(Reduction::Sum) => of!(Reduce<{ Reduction::Sum as usize }>),
        Kernel::Reduce(Reduction::Or) => of!(Reduce<{ Reduction::Or as usize }>),
        Kernel::Reduce(Reduction::Max) => of!(Reduce<{ Reduction::Max as usize }>),
        Kernel::Reduce(Reduction::Min) => of!(Reduce<{ Reduction::Min as usize }>),
        Kernel::Shift(Direction::Left, Fill::Rotate) => of!(Shift<true, { Fill::Rotate as usize }>),
        Kernel::Shift(Direction::Left, Fill::Zero) => of!(Shift<true, { Fill::Zero as usize }>),
        Kernel::Shift(Direction::Left, Fill::Repeat) => of!(Shift<true, { Fill::Repeat as usize }>),
        Kernel::Shift(_, Fill::Rotate) => of!(Shift<false, { Fill::Rotate as usize }>),
        Kernel::Shift(_, Fill::Zero) => of!(Shift<false, { Fill::Zero as usize }>),
        Kernel::Shift(_, Fill::Repeat) => of!(Shift<false, { Fill::Repeat as usize }>),
        Kernel::ResetMask => of!(ResetMask),
        Kernel::EnterMask => of!(EnterMask),
        Kernel::InvertMask => of!(InvertMask),
        Kernel::LeaveMask => of!(LeaveMask),
    };
    choose(simd)
}

type Block = [u16; BLOCK];

trait Run {
    /// # Safety
    /// That of [`Handler`].
    unsafe fn run(cells: Cells) -> Flow;
}

/// A step in progress. One exists only inside a handler.
struct Cells<'a> {
    thread: &'a mut Thread,
    op: &'a Op,
}

impl Cells<'_> {
    #[inline(always)]
    fn line(&self, line: u8) -> *mut u16 {
        let reach = &self.thread.reach;
        reach.lines.wrapping_add(usize::from(line) * reach.stride)
    }

    #[inline(always)]
    fn input(&self, position: usize) -> *mut u16 {
        self.line(self.op.inputs[position])
    }

    #[inline(always)]
    fn word(&self) -> u32 {
        self.op.word(self.thread)
    }

    #[inline(always)]
    fn local(&self, address: u32) -> *mut u16 {
        let reach = &self.thread.reach;
        reach
            .local
            .wrapping_add((address / LINE_STEP) as usize * reach.stride)
    }

    /// Writes `cell` of the `sources`' cells to every cell of `to`, which may be one of them.
    #[inline(always)]
    unsafe fn fill<const N: usize>(
        &self,
        to: *mut u16,
        sources: [*mut u16; N],
        cell: impl Fn([u16; N]) -> u16,
    ) {
        let (mut start, stride) = (0, self.thread.reach.stride);
        loop {
            let mut block: Block = [0; BLOCK];
            for (at, result) in block.iter_mut().enumerate() {
                let mut inputs = [0; N];
                for position in 0..N {
                    // SAFETY: a line is a whole number of blocks, and at least one.
                    inputs[position] = unsafe { *sources[position].add(start + at) };
                }
                *result = cell(inputs);
            }
            // SAFETY: as above.
            unsafe { *to.add(start).cast::<Block>() = block };
            start += BLOCK;
            if start >= stride {
                return;
            }
        }
    }

    #[inline(always)]
    fn is_masking(&self) -> bool {
        self.op.masked && self.thread.inactive != 0
    }

    /// Copies `from` to the cells of `to` that the step may change.
    #[inline(always)]
    unsafe fn deliver(&self, to: *mut u16, from: *mut u16) -> Flow {
        let mask = self.line(MASK_LINE);
        // SAFETY: the caller vouches for its lines, and every thread has a mask.
        unsafe {
            match self.is_masking() {
                true => self.fill(to, [from, to, mask], |[new, old, on]| new & on | old & !on),
                false => self.fill(to, [from], |[new]| new),
            }
        }
        Flow::Next
    }

    /// Gives the step's destination `cell` of the `sources`' cells.
    #[inline(always)]
    unsafe fn map<const N: usize>(
        &self,
        sources: [*mut u16; N],
        cell: impl Fn([u16; N]) -> u16,
    ) -> Flow {
        let masking = self.is_masking();
        let first = self.line(if masking { SPARE_LINE } else { self.op.to });
        // SAFETY: the caller vouches for the sources, and the others are the op's and the spare.
        unsafe {
            self.fill(first, sources, cell);
            match masking {
                true => self.deliver(self.line(self.op.to), first),
                false => Flow::Next,
            }
        }
    }

    /// Folds the cells of `line`, with `identity` in the inactive ones.
    #[inline(always)]
    unsafe fn fold<T>(
        &self,
        line: *mut u16,
        identity: u16,
        start: T,
        fold: impl Fn(T, u16) -> T,
    ) -> T {
        // SAFETY: nothing writes to either line meanwhile.
        let (line, mask) = unsafe { (self.slice(line), self.slice(self.line(MASK_LINE))) };
        let cells = line
            .iter()
            .zip(mask)
            .map(|(cell, on)| cell & on | identity & !on);
        cells.fold(start, fold)
    }

    /// A line without its padding. Nothing may write to it while the slice is in use.
    #[inline(always)]
    unsafe fn slice<'a>(&self, line: *mut u16) -> &'a [u16] {
        // SAFETY: a line has at least `cells` cells.
        unsafe { std::slice::from_raw_parts(line, self.thread.reach.cells) }
    }

    /// Each active cell with the address that input 0 has for it.
    #[inline(always)]
    unsafe fn columns(&self) -> impl Iterator<Item = (usize, u32)> {
        // SAFETY: the check that asks for them writes to no line.
        let (addresses, mask) =
            unsafe { (self.slice(self.input(0)), self.slice(self.line(MASK_LINE))) };
        let all = addresses.iter().zip(mask).enumerate();
        all.filter(|(_, (_, on))| **on != 0)
            .map(|(cell, (address, _))| (cell, u32::from(*address)))
    }

    /// Visits each cell, padding too, with its place in local memory: in the line that input 0
    /// names, or for an inactive cell in the first.
    #[inline(always)]
    unsafe fn each_column(&self, mut visit: impl FnMut(usize, usize)) {
        let addresses = self.input(0);
        let mask = self.line(MASK_LINE);
        let stride = self.thread.reach.stride;
        for start in (0..stride).step_by(BLOCK) {
            let mut places = [0u32; BLOCK];
            for (cell, place) in (start..).zip(&mut places) {
                // SAFETY: both lines have `stride` cells.
                let line = unsafe { *addresses.add(cell) & *mask.add(cell) } / LINE_STEP as u16;
                *place = u32::from(line) * stride as u32 + cell as u32;
            }
            // The places are computed on SIMD, and must be read back one by one.
            for (cell, place) in (start..).zip(std::hint::black_box(&places)) {
                visit(cell, *place as usize);
            }
        }
    }

    /// Whether all these lines exist and permit the access. If so, a thread that is ahead stamps them.
    #[inline(always)]
    unsafe fn claim(&self, lines: Range<usize>, access: Access) -> bool {
        let reach = &self.thread.reach;
        // SAFETY: each local line has its permits, which no kernel changes.
        let all = unsafe { std::slice::from_raw_parts(reach.line_permits, reach.local_lines) };
        let wanted = reach.permits & Permits::of(access);
        let least = |permits: &[Permits]| {
            permits
                .iter()
                .fold(1u16, |least, each| least.min(each.0 & wanted.0))
        };
        let is_permitted = all
            .get(lines.clone())
            .is_some_and(|permits| least(permits) != 0);
        if is_permitted && reach.permits.is_in_burst() {
            // SAFETY: both of its conditions have just been tested.
            unsafe { reach.stamper.stamp(lines, access) };
        }
        is_permitted
    }

    /// Sets each depth to `depth` of itself and `condition`'s cell, and derives the mask.
    #[inline(always)]
    unsafe fn change_depths(self, condition: *mut u16, depth: impl Fn(u16, u16) -> u16) -> Flow {
        let [depths, mask, present] =
            [DEPTH_LINE, MASK_LINE, PRESENT_LINE].map(|line| self.line(line));
        // SAFETY: the mask is read only after it has been written.
        let active = unsafe {
            self.fill(depths, [depths, condition], |[old, condition]| {
                depth(old, condition)
            });
            self.fill(mask, [depths, present], |[depth, present]| {
                if depth == 0 { present } else { 0 }
            });
            self.slice(mask)
                .iter()
                .fold(0u16, |count, on| count.wrapping_sub(*on))
        };
        self.thread.inactive = self.thread.reach.cells as u32 - u32::from(active);
        Flow::Next
    }
}

/// [`BinaryOp::apply`] for a cell, in forms that the host's SIMD has.
#[inline(always)]
fn apply(op: BinaryOp, a: u16, b: u16) -> u16 {
    let (signed_a, signed_b) = (a as i16, b as i16);
    // A quotient of 16-bit numbers is never within a float's rounding error of the next integer.
    // SAFETY: it is finite, since the divisor is not zero, and fits.
    let quotient = |a: f32, b: f32| unsafe {
        (a / if b == 0.0 { 1.0 } else { b }).to_int_unchecked::<i32>() as u16
    };
    let signed_quotient = || quotient(signed_a.into(), signed_b.into());
    match op {
        BinaryOp::MulHighS => ((i32::from(signed_a) * i32::from(signed_b)) >> 16) as u16,
        BinaryOp::MulHighU => ((u32::from(a) * u32::from(b)) >> 16) as u16,
        BinaryOp::DivS | BinaryOp::DivU if b == 0 => u16::MAX,
        BinaryOp::DivS => signed_quotient(),
        BinaryOp::DivU => quotient(a.into(), b.into()),
        BinaryOp::RemS => a.wrapping_sub(signed_quotient().wrapping_mul(b)),
        BinaryOp::RemU => a.wrapping_sub(quotient(a.into(), b.into()).wrapping_mul(b)),
        BinaryOp::Shl => a.unbounded_shl(u32::from(b & 31)),
        BinaryOp::ShrU => a.unbounded_shr(u32::from(b & 31)),
        BinaryOp::ShrS => (signed_a >> (b & 31).min(15)) as u16,
        BinaryOp::RotateRight => a.rotate_right(u32::from(b & 15)),
        BinaryOp::Carry => (a.wrapping_add(b) < a).into(),
        _ => op.apply(Mode::Vector, a.into(), b.into()) as u16,
    }
}

/// Declares each kernel as a type, with the body of its handler.
macro_rules! kernels {
    ($($name:ident $(<$($parameter:ident: $kind:ty),*>)? |$cells:ident| $body:expr;)*) => {$(
        struct $name $(<$(const $parameter: $kind),*>)?;

        impl $(<$(const $parameter: $kind),*>)? Run for $name $(<$($parameter),*>)? {
            #[inline(always)]
            unsafe fn run($cells: Cells) -> Flow {
                // SAFETY: a body names only the lines of its op, and those that every thread has.
                unsafe { $body }
            }
        }
    )*};
}

kernels! {
    Copy |cells| cells.deliver(cells.line(cells.op.to), cells.input(0));
    Load |cells| cells.deliver(cells.line(cells.op.to), cells.local(cells.word()));
    Store |cells| cells.deliver(cells.local(cells.word()), cells.input(0));
    Splat |cells| {
        let word = cells.word() as u16;
        cells.map([], |[]| word)
    };
    Unary<OP: usize> |cells| cells.map([cells.input(0)], |[a]| {
        const { UnaryOp::ALL[OP] }.apply(Mode::Vector, a.into()) as u16
    });
    Binary<OP: usize> |cells| cells.map([cells.input(0), cells.input(1)], |[a, b]| {
        apply(const { BinaryOp::ALL[OP] }, a, b)
    });
    BinaryWord<OP: usize> |cells| {
        let word = cells.word() as u16;
        cells.map([cells.input(0)], |[a]| apply(const { BinaryOp::ALL[OP] }, a, word))
    };
    Select |cells| cells.map([cells.input(0), cells.input(1), cells.input(2)], |[a, b, c]| {
        if a != 0 { b } else { c }
    });
    FirstActive |cells| {
        let spare = cells.line(SPARE_LINE);
        cells.fill(spare, [], |[]| 0);
        if let Some(first) = cells.slice(cells.line(MASK_LINE)).iter().position(|on| *on != 0) {
            *spare.add(first) = 1;
        }
        cells.deliver(cells.line(cells.op.to), spare)
    };
    Gather |cells| {
        let (spare, local) = (cells.line(SPARE_LINE), cells.thread.reach.local);
        cells.each_column(|cell, place| *spare.add(cell) = *local.add(place));
        if cells.thread.inactive != 0 {
            cells.fill(spare, [spare, cells.line(MASK_LINE)], |[cell, on]| cell & on);
        }
        cells.deliver(cells.line(cells.op.to), spare)
    };
    Scatter |cells| {
        let (values, local) = (cells.input(1), cells.thread.reach.local);
        let (mask, spare) = (cells.line(MASK_LINE), cells.line(SPARE_LINE));
        match cells.thread.inactive {
            0 if cells.thread.reach.cells >= BLOCK => {
                cells.each_column(|cell, place| *local.add(place) = *values.add(cell));
            }
            _ => cells.each_column(|cell, place| {
                let to = select_unpredictable(*mask.add(cell) != 0, local.add(place), spare);
                *to = *values.add(cell);
            }),
        }
        Flow::Next
    };
    CheckColumns<STORE: bool> |cells| {
        let access = Access::storing_if(STORE);
        let first = cells.fold(cells.input(0), u16::MAX, u16::MAX, u16::min) / LINE_STEP as u16;
        let last = cells.fold(cells.input(0), 0, 0, u16::max) / LINE_STEP as u16;
        let line = |address: u32| (address / LINE_STEP) as usize..(address / LINE_STEP) as usize + 1;
        let is_permitted = first > last
            || cells.claim(first.into()..usize::from(last) + 1, access)
            || cells.columns().all(|(_, address)| cells.claim(line(address), access));
        bail_if(!is_permitted)
    };
    Reduce<KIND: usize> |cells| {
        let line = cells.input(0);
        let result: i32 = match const { Reduction::ALL[KIND] } {
            Reduction::Sum => cells.fold(line, 0, 0, |sum, cell| sum + i32::from(cell as i16)),
            Reduction::Or => cells.fold(line, 0, 0, |all, cell| all | cell as i16).into(),
            Reduction::Max => cells.fold(line, 0x8000, i16::MIN, |best, cell| best.max(cell as i16)).into(),
            Reduction::Min => cells.fold(line, 0x7FFF, i16::MAX, |best, cell| best.min(cell as i16)).into(),
        };
        cells.thread.slots[usize::from(cells.op.to)] = result as u32;
        Flow::Next
    };
    Shift<LEFT: bool, FILL: usize> |cells| shift(cells, LEFT, const { Fill::ALL[FILL] });
    ResetMask |cells| {
        let unused = cells.line(DEPTH_LINE);
        cells.change_depths(unused, |_, _| 0)
    };
    EnterMask |cells| {
        let condition = cells.input(0);
        cells.change_depths(condition, |depth, kept| depth.wrapping_add((depth != 0 || kept == 0).into()))
    };
    InvertMask |cells| {
        let unused = cells.line(DEPTH_LINE);
        cells.change_depths(unused, |depth, _| depth ^ u16::from(depth <= 1))
    };
    LeaveMask |cells| {
        let unused = cells.line(DEPTH_LINE);
        cells.change_depths(unused, |depth, _| depth.saturating_sub(1))
    };
}

#[inline(always)]
unsafe fn shift(cells: Cells, left: bool, fill: Fill) -> Flow {
    let from = cells.input(0);
    let to = cells.line(cells.op.to);
    let distance = cells.word() as usize;
    let direct = !cells.is_masking() && from != to;
    let moved = if direct { to } else { cells.line(SPARE_LINE) };
    let count = cells.thread.reach.cells;
    // SAFETY: they are different lines, since no op names the spare.
    let (from, result) = unsafe {
        (
            cells.slice(from),
            std::slice::from_raw_parts_mut(moved, count),
        )
    };
    let ((kept, lost), (inner, entering), edge) = if left {
        let (lost, kept) = from.split_at(distance);
        (
            (kept, lost),
            result.split_at_mut(count - distance),
            from[count - 1],
        )
    } else {
        let (entering, inner) = result.split_at_mut(distance);
        (from.split_at(count - distance), (inner, entering), from[0])
    };
    inner.copy_from_slice(kept);
    match fill {
        Fill::Rotate => entering.copy_from_slice(lost),
        Fill::Zero => entering.fill(0),
        Fill::Repeat => entering.fill(edge),
    }
    if direct {
        Flow::Next
    } else {
        // SAFETY: the slices are no longer in use.
        unsafe { cells.deliver(to, moved) }
    }
}
