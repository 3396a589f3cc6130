//! Removes instructions whose results nothing reads, and tokens for state that nothing reads.

use crate::Job;
use crate::code::{Arg, Code, Constraint};

pub fn remove_dead(code: &mut Code, job: &Job) {
    let mut uses = code.use_counts();
    for &block in job.flow.order.iter().rev() {
        let insts = &mut code.blocks[block].insts;
        let mut kept = insts.len();
        for position in (0..insts.len()).rev() {
            let inst = &mut insts[position];
            if job.target.is_removable(inst)
                && inst.defs().all(|reg| reg.is_virtual() && uses[reg] == 0)
            {
                inst.uses().for_each(|reg| uses[reg] -= 1);
                continue;
            }
            if let Some(place) = inst.args.iter().position(
                |arg| matches!(*arg, Arg::Def(token, Constraint::State) if uses[token] == 0),
            ) {
                inst.args.remove(place);
            }
            kept -= 1;
            insts.swap(position, kept);
        }
        insts.drain(..kept);
    }
}
