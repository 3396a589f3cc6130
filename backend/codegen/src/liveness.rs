//! Which virtual registers are live where blocks meet, found by walking back from each use.

use connex_ir::{Block, Table};

use crate::code::{Class, Code, Inst, Reg};
use crate::flow::Flow;

pub struct Liveness {
    /// Ascending, and without the block's parameters.
    pub live_in: Table<Block, Vec<Reg>>,
    /// Ascending, and without registers that only its jump's arguments use.
    pub live_out: Table<Block, Vec<Reg>>,
}

impl Liveness {
    pub fn new(code: &Code, flow: &Flow) -> Liveness {
        let homes = code.homes();
        let mut uses: Vec<(Reg, Block)> = Vec::new();
        for (block, data) in code.blocks.iter() {
            let used = data
                .insts
                .iter()
                .flat_map(Inst::uses)
                .chain(data.arguments.iter().copied());
            let foreign = used.filter(|&reg| {
                reg.is_virtual() && homes[reg] != block && code.classes[reg] != Class::Token
            });
            uses.extend(foreign.map(|reg| (reg, block)));
        }
        uses.sort_unstable();
        let empty = || Table::filled(code.blocks.len(), Vec::new());
        let mut live = Liveness {
            live_in: empty(),
            live_out: empty(),
        };
        let mut pending = Vec::new();
        for (reg, block) in uses {
            pending.push(block);
            while let Some(block) = pending.pop() {
                if block != homes[reg] && live.live_in[block].last() != Some(&reg) {
                    live.live_in[block].push(reg);
                    for &before in flow.cfg.predecessors(block) {
                        if live.live_out[before].last() != Some(&reg) {
                            live.live_out[before].push(reg);
                            pending.push(before);
                        }
                    }
                }
            }
        }
        live
    }
}
