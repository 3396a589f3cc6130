//! An independent check of masks and state, for builds with debug assertions.
//!
//! It follows the riders through each block as the machine would, knowing only which token each
//! state answers to. Every instruction must find the mask and the state that it was selected with,
//! and every block must end with all cells active.

use connex_isa::{Effect, MaskChange};

use crate::Job;
use crate::code::{Cells, Code, Guard, Inst, Reg};
use crate::target::traits::{flag_test, state_bit};

/// The first instruction that would run with the wrong mask or state.
pub fn misplaced<'c>(code: &'c Code, job: &Job) -> Option<&'c Inst> {
    code.blocks.values().find_map(|data| {
        let (mut mask, mut tokens) = (None, [None; 64]);
        let wrong = data
            .insts
            .iter()
            .find(|inst| step(inst, &mut mask, &mut tokens, job).is_none());
        wrong.or(data.insts.last().filter(|_| mask.is_some()))
    })
}

fn step(
    inst: &Inst,
    mask: &mut Option<Guard>,
    tokens: &mut [Option<Reg>; 64],
    job: &Job,
) -> Option<()> {
    let traits = job.target.traits(inst);
    let has_mask = match inst.cells {
        Cells::All => mask.is_none() || !traits.on_array,
        Cells::Only(guard) => *mask == Some(guard),
        Cells::AtLeast(guard) => mask.is_none_or(|mask| mask == guard),
    };
    let has_state =
        (0..64).all(|state| traits.reads >> state & 1 == 0 || tokens[state] == inst.token_read());
    for effect in inst
        .rider
        .iter()
        .flat_map(|&rider| &job.target.machine[rider].effects)
    {
        *mask = match (effect, *mask) {
            (Effect::Mask(MaskChange::Enter(condition)), None) => {
                let (flag, set) = flag_test(condition)?;
                Some(Guard {
                    token: tokens[state_bit(flag).trailing_zeros() as usize]?,
                    flag,
                    set,
                })
            }
            (Effect::Mask(MaskChange::Invert), Some(open)) => Some(open.inverted()),
            (Effect::Mask(MaskChange::Leave | MaskChange::Reset), Some(_)) => None,
            _ => return None,
        };
    }
    (0..64)
        .filter(|state| traits.writes >> state & 1 == 1)
        .for_each(|state| tokens[state] = inst.token_made());
    (has_mask && has_state).then_some(())
}
