//! What the allocator must know ahead: how soon each value is used, what it lives across, and where
//! it is bound.

use connex_ir::{Block, Table};
use connex_isa::Register;

use crate::Job;
use crate::code::{Arg, BlockCode, Code, Constraint, Inst, Reg};
use crate::liveness::Liveness;

/// The distance to the next use of a value that has none.
pub const DEAD: u32 = u32::MAX;
/// What leaving a loop adds to a distance.
pub const BEYOND_LOOP: u32 = 1 << 14;
/// The greatest distance to a use.
const FAR: u32 = 1 << 28;

#[derive(Clone, Default)]
pub struct BlockNeeds {
    /// The values that are live at its start, parameters first, with the distance to their next use.
    pub incoming: Vec<(Reg, u32)>,
    /// By mode, the distance to the next call that overwrites such registers, and how many it has.
    pub to_call: [u32; 2],
    pub calls: [u32; 2],
    /// By mode, the most values that are live at once.
    pub pressure: [u32; 2],
}

#[derive(Clone, Copy, Default)]
pub struct ValueNeeds {
    /// How often it is used, and how often a call runs while it is live.
    pub uses: f32,
    pub crossings: f32,
    /// The parameter or tied result that it most often becomes, and how often.
    pub toward: Option<(Reg, f32)>,
    /// The register that its first constrained use wants.
    pub fixed: Option<Register>,
}

pub struct Needs {
    pub blocks: Table<Block, BlockNeeds>,
    pub values: Table<Reg, ValueNeeds>,
    /// The last block outside loops through which every call is reached; `None` if there is no call.
    pub frame_point: Option<Block>,
}

impl Needs {
    pub fn new(code: &Code, job: &Job) -> Needs {
        let (flow, live) = (job.flow, Liveness::new(code, job.flow));
        let of_block = |(block, data): (Block, &BlockCode)| BlockNeeds {
            incoming: data
                .params
                .iter()
                .chain(&live.live_in[block])
                .map(|&value| (value, FAR))
                .collect(),
            to_call: [FAR; 2],
            ..BlockNeeds::default()
        };
        let blocks = code.blocks.iter().map(of_block).collect();
        let mut needs = Needs {
            blocks,
            values: Table::filled(code.classes.len(), ValueNeeds::default()),
            frame_point: None,
        };
        let mut scan = Scan {
            distance: Table::filled(code.classes.len(), DEAD),
            calls_after: Table::filled(code.classes.len(), 0),
            live: [0; 2],
            calls: [0; 2],
        };
        // The second round brings what the first found at loop headers round the back edges.
        let in_loops = flow
            .order
            .iter()
            .rev()
            .filter(|&&block| job.optimizing() && flow.loops.of(block).is_some());
        in_loops.for_each(|&block| needs.scan(code, job, block, &mut scan, 0.0));
        flow.order
            .iter()
            .rev()
            .for_each(|&block| needs.scan(code, job, block, &mut scan, flow.frequency[block]));
        let calling = flow
            .order
            .iter()
            .copied()
            .filter(|&block| needs.blocks[block].calls[0] > 0);
        needs.frame_point = calling
            .reduce(|one, other| flow.dominators.common(one, other))
            .map(|block| flow.outside_loops(block));
        needs
    }

    /// Calls `each` with the values that are live past a block's end and their distances from its
    /// start, perhaps several times for one value.
    pub fn outgoing(&self, code: &Code, job: &Job, block: Block, mut each: impl FnMut(Reg, u32)) {
        let data = &code.blocks[block];
        for &next in &data.successors {
            let base = data.insts.len() as u32 + edge_length(job, block, next);
            for (position, &(value, distance)) in self.blocks[next].incoming.iter().enumerate() {
                if distance != DEAD {
                    each(
                        data.arguments.get(position).copied().unwrap_or(value),
                        (base + distance).min(FAR),
                    );
                }
            }
        }
    }

    /// Goes backward through a block that runs with this frequency.
    fn scan(&mut self, code: &Code, job: &Job, block: Block, scan: &mut Scan, frequency: f32) {
        let data = &code.blocks[block];
        (scan.live, scan.calls) = Default::default();
        self.outgoing(code, job, block, |value, distance| {
            scan.need(code, value, distance)
        });
        let mut to_call = [0, 1].map(|mode| {
            let onward = data
                .successors
                .iter()
                .map(|&next| self.blocks[next].to_call[mode] + edge_length(job, block, next));
            (onward.min().unwrap_or(FAR) + data.insts.len() as u32).min(FAR)
        });
        let mut pressure = scan.live;
        for (&value, &param) in data.arguments.iter().zip(
            data.successors
                .first()
                .map_or(&[][..], |&next| &code.blocks[next].params),
        ) {
            self.lead(value, param, frequency);
        }
        for (position, inst) in data.insts.iter().enumerate().rev() {
            let results = self.scan_results(code, inst, scan, frequency);
            for mode in (0..2)
                .filter(|&mode| job.target.overwritten_by(inst) & job.target.banks[mode].0 != 0)
            {
                (scan.calls[mode], to_call[mode]) = (scan.calls[mode] + 1, position as u32);
            }
            for arg in inst.args.iter().filter(|arg| arg.is_allocated()) {
                let Arg::Use(value, constraint) = *arg else {
                    continue;
                };
                scan.need(code, value, position as u32);
                self.values[value].uses += frequency;
                if let Constraint::Fixed(register) = constraint {
                    self.values[value].fixed = Some(register);
                }
            }
            pressure = [0, 1].map(|mode| pressure[mode].max(scan.live[mode]).max(results[mode]));
        }
        let mut incoming = std::mem::take(&mut self.blocks[block].incoming);
        for (value, distance) in &mut incoming {
            *distance = scan.distance[*value];
            self.end(code, scan, *value, frequency);
        }
        self.blocks[block] = BlockNeeds {
            incoming,
            to_call,
            calls: scan.calls,
            pressure,
        };
    }

    /// Ends the lives of an instruction's results. Gives, by mode, the registers taken just after it.
    fn scan_results(
        &mut self,
        code: &Code,
        inst: &Inst,
        scan: &mut Scan,
        frequency: f32,
    ) -> [u32; 2] {
        let mut taken = scan.live;
        for arg in inst.args.iter().filter(|arg| arg.is_allocated()) {
            let Arg::Def(value, constraint) = *arg else {
                continue;
            };
            taken[code.mode(value) as usize] += u32::from(scan.distance[value] == DEAD);
            self.end(code, scan, value, frequency);
            if let Constraint::Tied(input) = constraint
                && let Some(base) = inst.args[usize::from(input)].reg()
                && scan.distance[base] == DEAD
            {
                self.lead(base, value, f32::INFINITY);
            }
        }
        taken
    }

    /// Notes that a value goes on to become another, if that is its most frequent fate so far.
    fn lead(&mut self, value: Reg, next: Reg, frequency: f32) {
        let toward = &mut self.values[value].toward;
        if value != next && toward.is_none_or(|(_, other)| frequency > other) {
            *toward = Some((next, frequency));
        }
    }

    /// Reaches the start of a value's life in this block.
    fn end(&mut self, code: &Code, scan: &mut Scan, value: Reg, frequency: f32) {
        if std::mem::replace(&mut scan.distance[value], DEAD) != DEAD {
            let mode = code.mode(value) as usize;
            scan.live[mode] -= 1;
            self.values[value].crossings +=
                (scan.calls[mode] - scan.calls_after[value]) as f32 * frequency;
        }
    }

    /// A value, and those that it goes on to become.
    pub fn successors(&self, value: Reg) -> impl Iterator<Item = Reg> {
        std::iter::successors(Some(value), |&value| {
            self.values[value].toward.map(|(next, _)| next)
        })
        .take(12)
    }
}

struct Scan {
    distance: Table<Reg, u32>,
    /// For a live value, how many of the block's calls follow its last use.
    calls_after: Table<Reg, u32>,
    live: [u32; 2],
    calls: [u32; 2],
}

impl Scan {
    fn need(&mut self, code: &Code, value: Reg, distance: u32) {
        if self.distance[value] == DEAD {
            let mode = code.mode(value) as usize;
            self.live[mode] += 1;
            self.calls_after[value] = self.calls[mode];
        }
        self.distance[value] = self.distance[value].min(distance);
    }
}

/// A use is as good as far away if it lies outside the loop, or down an unlikely edge.
fn edge_length(job: &Job, from: Block, to: Block) -> u32 {
    let flow = job.flow;
    let rarity = if flow.cfg.predecessors(to).len() == 1 {
        flow.frequency[from] / flow.frequency[to]
    } else {
        1.0
    };
    let leaves = flow.loops.depth(to) < flow.loops.depth(from);
    if leaves {
        BEYOND_LOOP
    } else {
        (8.0 * (rarity - 1.0)).clamp(0.0, 1000.0) as u32
    }
}
