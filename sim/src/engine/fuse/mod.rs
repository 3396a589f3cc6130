//! Fusing a run of array steps into host loops.
//!
//! A kernel reads its lines from memory and writes its result back. A fused loop takes one host
//! register's worth of cells through all the steps, so values pass in registers, and a flag or
//! register that a later step overwrites is never computed. Cranelift has no vectors wider than 128
//! bits, so `lanes` turns the steps into lane operations and `avx2` encodes those.

mod avx2;
mod lanes;

use connex_isa::UnaryOp;

use super::kernels::Simd;
use super::step::{Action, Kernel, Scalar, Step};
use crate::state::thread::Layout;

/// Of a routine's code.
pub(super) const ALIGNMENT: usize = 32;

/// A step's word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Argument {
    Constant(u32),
    /// This one of the thread's `arguments`.
    Passed(usize),
}

pub(super) fn accepts(step: &Step, simd: Simd) -> bool {
    use UnaryOp::{LeadingZeros, Popcount, TrailingZeros};
    simd >= Simd::Avx2
        && match step.action {
            Action::Scalar(action) => action == Scalar::IfActive,
            Action::Array(Kernel::Unary(op)) => {
                !matches!(op, LeadingZeros | TrailingZeros | Popcount)
            }
            Action::Array(Kernel::Shift(..)) => step.to != step.inputs[0],
            Action::Array(kernel) => !matches!(
                kernel,
                Kernel::FirstActive | Kernel::Gather | Kernel::Scatter | Kernel::CheckColumns(_)
            ),
        }
}

/// The code of an `extern "sysv64" fn(&mut Thread)` that runs as many of `steps` as there are
/// `arguments`. The rest are those that are sure to follow.
pub(super) fn compile(steps: &[Step], arguments: &[Argument], layout: &Layout) -> Vec<u8> {
    let mut routine = avx2::Routine::new(layout.cells);
    let mut start = 0;
    while start < arguments.len() {
        let end = start + loop_length(&steps[start..arguments.len()]);
        let body =
            |all_active| lanes::body(&steps[start..], &arguments[start..end], layout, all_active);
        routine.add_loop(&body(true), &body(false));
        start = end;
    }
    routine.finish()
}

/// How many steps can share a loop. A cell shift reads other lanes than its own, so its source must
/// not change during the loop.
fn loop_length(steps: &[Step]) -> usize {
    let is_shift = |step: &Step| matches!(step.action, Action::Array(Kernel::Shift(..)));
    let clash = |shift: &Step, other: &Step| is_shift(shift) && shift.inputs[0] == other.to;
    let ends_before = |&next: &usize| {
        let reductions = steps[..=next].iter().filter_map(Step::reduces_to);
        reductions.count() > avx2::MOST_REDUCTIONS
            || steps[..next]
                .iter()
                .any(|step| clash(step, &steps[next]) || clash(&steps[next], step))
    };
    (1..steps.len()).find(ends_before).unwrap_or(steps.len())
}
