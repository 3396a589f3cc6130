//! The shape of a function's control flow, which no later pass changes, and how often each block runs.

use connex_ir::{
    Block, BranchHint, Builder, Cfg, Condition, Dominators, Function, Loop, Loops, Module, Op,
    Table, Terminator,
};
use connex_optimize::Level;
use connex_optimize::edit::split_edge;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// How many iterations a loop is taken to make when nothing says.
const USUAL_TRIPS: f32 = 12.0;
/// The chance of going where the program ends or says that it seldom goes.
const COLD: f32 = 0.0005;

/// A return that more edges lead to stays shared.
const MOST_RETURNS: u32 = 12;

pub struct Flow {
    pub cfg: Cfg,
    pub dominators: Dominators,
    pub loops: Loops,
    /// The blocks in a reverse postorder that keeps each loop together.
    pub order: Vec<Block>,
    /// Each block's place in that order.
    places: Table<Block, usize>,
    /// How often each block runs in one call, estimated.
    pub frequency: Table<Block, f32>,
    /// For each switch, the number of the edge that each value takes.
    pub tables: FxHashMap<Block, Vec<usize>>,
    /// Whether the stack pointer moves after the prologue, so that the frame pointer stands in for it.
    pub moves_stack: bool,
}

impl Flow {
    /// Gives each switch a test of its range and each critical edge a block, then analyses the result.
    pub fn prepare(function: &mut Function, module: &Module, level: Level) -> Flow {
        if level.is_for_speed() {
            copy_returns(function);
        }
        let tables = function
            .blocks
            .keys()
            .filter_map(|block| guard_switch(function, block))
            .collect();
        split_edges(function);
        let cfg = Cfg::new(function);
        let dominators = Dominators::new(&cfg);
        let loops = Loops::new(&cfg, &dominators);
        let order = loop_order(&cfg, &loops);
        let mut insts = order.iter().flat_map(|&block| &function[block].insts);
        let moves_stack =
            insts.any(|&value| matches!(function[value].op, Op::StackAllocate | Op::StackRestore));
        let mut places = Table::filled(function.blocks.len(), usize::MAX);
        order
            .iter()
            .enumerate()
            .for_each(|(place, &block)| places[block] = place);
        let mut flow = Flow {
            places,
            cfg,
            dominators,
            loops,
            order,
            frequency: Table::default(),
            tables,
            moves_stack,
        };
        flow.frequency = flow.estimate(function, &flow.cold_blocks(function, module));
        flow
    }

    pub fn contains(&self, id: Loop, block: Block) -> bool {
        let first = self.places[self.loops[id].header];
        (first..first + self.loops[id].blocks.len()).contains(&self.places[block])
    }

    /// The block from which a loop is entered.
    pub fn preheader(&self, id: Loop) -> Block {
        self.dominators
            .parent(self.loops[id].header)
            .expect("no edge leads to the entry")
    }

    /// The closest block outside all loops that dominates a block.
    pub fn outside_loops(&self, mut block: Block) -> Block {
        while let Some(id) = self.loops.of(block) {
            block = self.preheader(id);
        }
        block
    }

    fn cold_blocks(&self, function: &Function, module: &Module) -> Table<Block, bool> {
        let mut cold = Table::filled(function.blocks.len(), false);
        for &block in self.cfg.order().iter().rev() {
            let data = &function[block];
            let mut callees = data.insts.iter().filter_map(|&inst| function.callee(inst));
            cold[block] = callees.any(|callee| module.symbols[callee].attributes.cold)
                || !matches!(data.terminator, Terminator::Return(_))
                    && data.terminator.edges().iter().all(|edge| cold[edge.to]);
        }
        cold
    }

    /// The chance of each edge of a block.
    fn chances(
        &self,
        function: &Function,
        block: Block,
        cold: &Table<Block, bool>,
    ) -> SmallVec<[f32; 2]> {
        let edges = function[block].terminator.edges();
        let Terminator::Branch {
            condition, hint, ..
        } = function[block].terminator
        else {
            return SmallVec::from_elem(1.0 / edges.len() as f32, edges.len());
        };
        let leaves = |side: usize| {
            self.loops
                .of(block)
                .filter(|&id| !self.contains(id, edges[side].to))
        };
        let staying = |id: Loop| {
            let trips = function[self.loops[id].header]
                .source_loop
                .and_then(|source| source.trips);
            1.0 - 1.0 / trips.map_or(USUAL_TRIPS, |trips| (trips as f32).clamp(1.5, 1000.0))
        };
        let first = match (
            hint.taken,
            cold[edges[0].to],
            cold[edges[1].to],
            leaves(0),
            leaves(1),
        ) {
            (Some(taken), ..) => (f32::from(taken) / f32::from(u16::MAX)).clamp(COLD, 1.0 - COLD),
            (_, _, _, Some(id), None) if !cold[edges[0].to] => 1.0 - staying(id),
            (_, _, _, None, Some(id)) if !cold[edges[1].to] => staying(id),
            (_, true, false, ..) => COLD,
            (_, false, true, ..) => 1.0 - COLD,
            _ => match function[condition].op {
                Op::Compare(Condition::Eq) => 0.4,
                Op::Compare(Condition::Ne) => 0.6,
                _ => 0.5,
            },
        };
        SmallVec::from_buf([first, 1.0 - first])
    }

    /// Wu and Larus's method: from the inside out, find each loop's chance of going round again.
    fn estimate(&self, function: &Function, cold: &Table<Block, bool>) -> Table<Block, f32> {
        let count = function.blocks.len();
        let mut chances = Table::filled(count, SmallVec::new());
        self.cfg
            .order()
            .iter()
            .for_each(|&block| chances[block] = self.chances(function, block, cold));
        let (mut frequency, mut trips) = (Table::filled(count, 0.0f32), Table::filled(count, 1.0));
        for blocks in self
            .loops
            .all
            .values()
            .map(|data| &data.blocks[..])
            .chain([self.cfg.order()])
        {
            blocks.iter().for_each(|&block| frequency[block] = 0.0);
            frequency[blocks[0]] = 1.0;
            let mut again = 0.0;
            for &block in blocks {
                frequency[block] = (frequency[block] * trips[block]).clamp(1e-12, 1e24);
                for (edge, chance) in function[block]
                    .terminator
                    .edges()
                    .iter()
                    .zip(&chances[block])
                {
                    let share = frequency[block] * chance;
                    if edge.to == blocks[0] {
                        again += share;
                    } else if self.cfg.position(edge.to) > self.cfg.position(block) {
                        frequency[edge.to] += share;
                    }
                }
            }
            trips[blocks[0]] = 1.0 / (1.0 - again).max(0.001);
        }
        frequency
    }
}

/// Moves a switch behind a test of its range, and leaves it one edge for each destination.
fn guard_switch(function: &mut Function, block: Block) -> Option<(Block, Vec<usize>)> {
    if !matches!(function[block].terminator, Terminator::Switch { .. }) {
        return None;
    }
    let Terminator::Switch {
        value,
        cases,
        edges,
    } = std::mem::take(&mut function[block].terminator)
    else {
        return None;
    };
    let default = &edges[cases.len()];
    let mut entries = vec![default; cases.iter().max().map_or(1, |&last| last as usize + 1)];
    cases
        .iter()
        .zip(&edges)
        .for_each(|(&case, edge)| entries[case as usize] = edge);
    let (mut distinct, mut numbers) = (Vec::new(), FxHashMap::default());
    let table: Vec<usize> = entries
        .into_iter()
        .map(|edge| {
            *numbers.entry((edge.to, &edge.args)).or_insert_with(|| {
                distinct.push(edge.clone());
                distinct.len() - 1
            })
        })
        .collect();
    let (mut builder, mut inside) = (Builder::ending(function, block), block);
    if !builder.function.is_dead_end(default.to) {
        inside = builder.function.add_block();
        let count = builder.int(table.len() as i64);
        let condition = builder.compare(Condition::LtUnsigned, value, count);
        let hint = BranchHint {
            taken: Some(u16::MAX / 8 * 7),
            ..BranchHint::default()
        };
        builder.terminate(Terminator::Branch {
            condition,
            edges: [inside.into(), default.clone()],
            hint,
        });
    }
    builder.block = inside;
    builder.terminate(Terminator::Switch {
        value,
        cases: Vec::new(),
        edges: distinct,
    });
    Some((inside, table))
}

/// How many edges lead to each block.
fn count_entries(function: &Function) -> Table<Block, u32> {
    let mut entries = Table::filled(function.blocks.len(), 0);
    function
        .blocks
        .values()
        .flat_map(|data| data.terminator.edges())
        .for_each(|edge| entries[edge.to] += 1);
    entries
}

/// Turns each edge to a block that only returns into a return, which saves a jump and may save a frame.
fn copy_returns(function: &mut Function) {
    let entries = count_entries(function);
    for block in function.blocks.keys() {
        for side in 0..function[block].terminator.edges().len() {
            let edge = &function[block].terminator.edges()[side];
            let data = &function[edge.to];
            let is_shared = (2..=MOST_RETURNS).contains(&entries[edge.to]);
            let (Terminator::Return(result), [], true) =
                (&data.terminator, &data.insts[..], is_shared)
            else {
                continue;
            };
            let result = result.map(|value| function.before_edge(edge, value));
            let location = data.location;
            let mut own = block;
            if !matches!(function[block].terminator, Terminator::Jump(_)) {
                own = function.add_block();
                function[block].terminator.edges_mut()[side] = own.into();
            }
            (function[own].terminator, function[own].location) =
                (Terminator::Return(result), location);
        }
    }
}

/// Leaves arguments, and edges to a block with other predecessors, to plain jumps.
fn split_edges(function: &mut Function) {
    let entries = count_entries(function);
    for block in function.blocks.keys() {
        if matches!(function[block].terminator, Terminator::Jump(_)) {
            continue;
        }
        for side in 0..function[block].terminator.edges().len() {
            let edge = &function[block].terminator.edges()[side];
            if entries[edge.to] > 1 || !edge.args.is_empty() {
                split_edge(function, block, side);
            }
        }
    }
}

fn loop_order(cfg: &Cfg, loops: &Loops) -> Vec<Block> {
    let mut order = Vec::with_capacity(cfg.order().len());
    let mut stack = vec![(None, cfg.order().iter())];
    while let Some((around, blocks)) = stack.last_mut() {
        let Some(&block) = blocks.next() else {
            stack.pop();
            continue;
        };
        match loops.of(block) {
            id if id == *around => order.push(block),
            Some(id) if loops[id].header == block && loops[id].parent == *around => {
                stack.push((Some(id), loops[id].blocks.iter()))
            }
            _ => {}
        }
    }
    order
}
