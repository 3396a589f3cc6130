//! Finds the scalars that may differ between the cells that are active where they are defined.
//!
//! A scalar varies if it is a `Cell` or is computed from one that varies. A parameter also varies if
//! cells can bring it different values: by different edges, or from different iterations of a loop.

use connex_ir::{Block, Function, Op, Table, Type, Value};

use crate::canonical::sources;
use crate::schedule::Schedule;

pub struct Uniformity {
    /// Never set for vectors.
    pub varying: Table<Value, bool>,
    pub schedule: Schedule,
}

impl Uniformity {
    pub fn new(function: &Function) -> Uniformity {
        let mut found = Uniformity {
            varying: Table::filled(function.values.len(), false),
            schedule: Schedule::new(function),
        };
        let homes = function.homes(&found.schedule.flow.cfg);
        while found.propagate(function, &homes) {
            let Uniformity { varying, schedule } = &mut found;
            schedule.diverge(function, |block| diverges(function, varying, block));
        }
        found
    }

    /// Whether the block's terminator tests or returns a varying value.
    pub fn diverges(&self, function: &Function, block: Block) -> bool {
        diverges(function, &self.varying, block)
    }

    fn propagate(&mut self, function: &Function, homes: &Table<Value, Option<Block>>) -> bool {
        let mut changed = false;
        for &block in &self.schedule.order {
            let params = function[block].params.iter().enumerate();
            let params = params.map(|(index, &param)| (param, Some(index)));
            for (value, index) in
                params.chain(function[block].insts.iter().map(|&inst| (inst, None)))
            {
                let data = &function[value];
                if self.varying[value] || matches!(data.ty, Type::Vector | Type::Void) {
                    continue;
                }
                self.varying[value] = match index {
                    Some(index) => self.param_varies(function, homes, block, index),
                    None => data.op == Op::Cell || data.args.iter().any(|&arg| self.varying[arg]),
                };
                changed |= self.varying[value];
            }
        }
        changed
    }

    fn param_varies(
        &self,
        function: &Function,
        homes: &Table<Value, Option<Block>>,
        block: Block,
        index: usize,
    ) -> bool {
        let (flow, mut first) = (&self.schedule.flow, None);
        let (mut contended, mut differs) = (false, false);
        for (from, edge) in sources(function, flow, block) {
            let edges = function[from].terminator.edges();
            let arg = edges[edge].args[index];
            if self.varying[arg] {
                return true;
            }
            let twice =
                self.diverges(function, from) && edges[..edge].iter().any(|edge| edge.to == block);
            contended |= twice || self.schedule.sender(from, block).is_some();
            let repeated = homes[arg].and_then(|home| flow.loops.of(home));
            differs |= repeated.is_some_and(|id| !flow.loops.contains(id, block));
            differs |= function[arg].op != Op::Undefined && *first.get_or_insert(arg) != arg;
        }
        contended && differs
    }
}

fn diverges(function: &Function, varying: &Table<Value, bool>, block: Block) -> bool {
    function[block]
        .terminator
        .operand()
        .is_some_and(|value| varying[value])
}
