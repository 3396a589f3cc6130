//! Moves an instruction past a branch when only one side needs it. Edges have blocks of their own
//! by now, so this finds places that the optimizer did not have.

use connex_ir::{Block, Table};

use crate::Job;
use crate::code::{Code, Inst, Reg};

/// How far from the branch an instruction may be, since its operands have to last that long.
const REACH: usize = 24;

pub fn sink_into_branches(code: &mut Code, job: &Job) {
    let (flow, uses) = (job.flow, code.use_counts());
    // The closest block that dominates every use.
    let mut needed_in: Table<Reg, Option<Block>> = Table::filled(code.classes.len(), None);
    for &block in &flow.order {
        let data = &code.blocks[block];
        for reg in data
            .insts
            .iter()
            .flat_map(Inst::uses)
            .chain(data.arguments.iter().copied())
            .filter(|reg| reg.is_virtual())
        {
            needed_in[reg] =
                Some(needed_in[reg].map_or(block, |other| flow.dominators.common(other, block)));
        }
    }
    for &block in &flow.order {
        let data = &code.blocks[block];
        let &[one, other] = &data.successors[..] else {
            continue;
        };
        // Code on an empty edge usually costs a jump as well.
        let share = |side: Block| {
            if code.blocks[side].insts.len() > 1 {
                0.95
            } else {
                0.45
            }
        };
        let sides = [one, other].map(|side| {
            Some(side).filter(|&side| flow.frequency[side] < share(side) * flow.frequency[block])
        });
        for position in (data.insts.len().saturating_sub(REACH)..data.insts.len() - 1).rev() {
            let inst = &code.blocks[block].insts[position];
            let Some(place) = inst
                .result()
                .filter(|_| job.is_movable(inst))
                .and_then(|result| needed_in[result])
            else {
                continue;
            };
            if let Some(side) = sides
                .into_iter()
                .flatten()
                .find(|&side| flow.dominators.dominates(side, place))
            {
                let inst = code.blocks[block].insts.remove(position);
                inst.uses()
                    .filter(|&reg| uses[reg] == 1)
                    .for_each(|reg| needed_in[reg] = Some(side));
                code.blocks[side].insts.insert(0, inst);
            }
        }
    }
}
