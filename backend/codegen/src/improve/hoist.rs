//! Moves constants, and whatever else selection has left invariant, out of loops, and shares equal ones.
//!
//! It does not count registers: where they run out, the allocator computes a constant again.

use connex_ir::{Block, Table};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::Job;
use crate::code::{Arg, Args, Code, Inst, Opcode, Reg};

/// Within how many blocks equal constants are shared. Further apart they would only be live longer.
const NEARBY: usize = 24;

pub fn hoist_invariants(code: &mut Code, job: &Job) {
    let mut homes = code.homes();
    let mut renamed: Table<Reg, Reg> = code.classes.keys().collect();
    let mut constant = Table::filled(code.classes.len(), false);
    let mut computed: FxHashMap<(Opcode, Args), SmallVec<[Reg; 1]>> = FxHashMap::default();
    for &block in &job.flow.order {
        let mut insts = std::mem::take(&mut code.blocks[block].insts);
        insts.retain_mut(|inst| {
            inst.map_uses(|reg| renamed[reg]);
            let Some(result) = inst.result().filter(|_| job.is_movable(inst)) else {
                return true;
            };
            constant[result] = inst.uses().all(|reg| !reg.is_virtual() || constant[reg]);
            let place = best_place(job, inst, block, &homes);
            if place == block && !constant[result] {
                return true;
            }
            let inputs = inst
                .args
                .iter()
                .copied()
                .filter(|arg| !matches!(arg, Arg::Def(..)));
            let equals = computed.entry((inst.opcode, inputs.collect())).or_default();
            let is_near =
                |home| job.flow.cfg.position(place) < job.flow.cfg.position(home) + NEARBY;
            let serves = |other: &&Reg| {
                job.flow.dominators.dominates(homes[**other], place) && is_near(homes[**other])
            };
            if let Some(&other) = equals.iter().rev().take(4).find(serves) {
                renamed[result] = other;
                return false;
            }
            equals.push(result);
            homes[result] = place;
            if place != block {
                code.blocks[place].append(inst.clone());
            }
            place == block
        });
        code.blocks[block].insts = insts;
        code.blocks[block]
            .arguments
            .iter_mut()
            .for_each(|reg| *reg = renamed[*reg]);
    }
}

/// The block itself, or the entry of a loop around it, whichever runs least often.
fn best_place(job: &Job, inst: &Inst, block: Block, homes: &Table<Reg, Block>) -> Block {
    let flow = job.flow;
    let is_ready = |place: &Block| {
        inst.uses()
            .all(|reg| flow.dominators.dominates(homes[reg], *place))
    };
    let entries = flow
        .loops
        .around(block)
        .map(|id| flow.preheader(id))
        .take_while(is_ready);
    entries.fold(block, |best, place| {
        if flow.frequency[place] < 0.6 * flow.frequency[best] {
            place
        } else {
            best
        }
    })
}
