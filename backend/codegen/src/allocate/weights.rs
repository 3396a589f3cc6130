//! How often each loop uses the values that are live at its header.

use connex_ir::{Loop, Table};
use rustc_hash::FxHashMap;

use super::needs::Needs;
use crate::Job;
use crate::code::{Code, Inst, Reg};

pub type Weights = Table<Loop, FxHashMap<Reg, f32>>;

/// Works from the inside out, so that each instruction is looked at once however deep the nest.
pub fn weigh_loops(
    code: &Code,
    job: &Job,
    needs: &Needs,
    is_constant: impl Fn(Reg) -> bool,
) -> Weights {
    let (flow, mut weights) = (job.flow, Weights::default());
    for (id, data) in flow.loops.all.iter() {
        let mut own: FxHashMap<Reg, f32> = needs.blocks[data.header]
            .incoming
            .iter()
            .map(|&(value, _)| (value, 0.0))
            .collect();
        let mut add = |value: Reg, weight: f32| {
            // A value that goes on to become a parameter is the same variable.
            let mut same = needs
                .successors(value)
                .take(if is_constant(value) { 1 } else { 4 });
            if let Some(value) = same.find(|value| own.contains_key(value)) {
                *own.entry(value).or_default() += weight;
            }
        };
        for &block in data
            .blocks
            .iter()
            .filter(|&&block| flow.loops.of(block) == Some(id))
        {
            let used = code.blocks[block]
                .insts
                .iter()
                .flat_map(Inst::uses)
                .filter(|value| value.is_virtual());
            used.for_each(|value| add(value, flow.frequency[block]));
        }
        for &child in &data.children {
            let incoming = &needs.blocks[flow.loops[child].header].incoming;
            incoming
                .iter()
                .for_each(|(value, _)| add(*value, weights[child][value]));
        }
        weights.push(own);
    }
    weights
}
