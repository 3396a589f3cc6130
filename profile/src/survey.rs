//! Numbers the conditions of a module as the frontend leaves it, and lists them and its loops.

use std::hash::{Hash, Hasher};

use connex_ir::{
    Binary, Block, Cfg, Condition, Dominators, File, Function, Location, Loops, Module, Op, Probe,
    Reduction, Tally, Terminator, Value,
};
use rustc_hash::FxHasher;
use serde::{Deserialize, Serialize};

use crate::Launch;

/// The functions of one module. Their conditions are numbered from 0, in this order.
#[derive(Serialize, Deserialize)]
pub struct Survey(pub(crate) Vec<Surveyed>);

#[derive(Serialize, Deserialize)]
pub(crate) struct Surveyed {
    pub name: String,
    pub file: String,
    pub fingerprint: String,
    /// Lines and columns.
    pub conditions: Vec<(u32, u16)>,
    pub loops: Vec<SurveyedLoop>,
    /// Those of the nests that start in it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub launches: Vec<Launch>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct SurveyedLoop {
    pub at: (u32, u16),
    /// The conditions that leave it, by their place in the function, and whether by holding.
    pub exits: Vec<(usize, bool)>,
    /// Whether the first exit comes before the body.
    pub tests_first: bool,
    /// Its scalar form then runs only the entries that were too short to send away.
    pub offloaded: bool,
    #[serde(skip)]
    pub header: Option<Block>,
    #[serde(skip)]
    file: u16,
}

impl Survey {
    /// Gives every branch of the module a probe.
    pub fn new(module: &mut Module) -> Survey {
        let (mut functions, mut first) = (Vec::new(), 0);
        for index in 0..module.functions.len() {
            let conditions = place_probes(&mut module.functions[index], first);
            let function = &module.functions[index];
            let file = module.files.get(File(function.location.file.into()));
            functions.push(Surveyed {
                name: module.name(function.symbol).into(),
                file: file.cloned().unwrap_or_default(),
                fingerprint: format!("{:016x}", fingerprint(function, module)),
                loops: list_loops(function, first),
                conditions,
                launches: Vec::new(),
            });
            first += functions[index].conditions.len() as u32;
        }
        Survey(functions)
    }

    pub fn add_launch(&mut self, launch: Launch) {
        let mut end = 0;
        let owner = self.0.iter_mut().find(|function| {
            end += function.conditions.len() as u32;
            launch.loops.first().is_some_and(|root| root.exit < end)
        });
        if let Some(function) = owner {
            function.launches.push(launch);
        }
    }

    pub(crate) fn launches(&self) -> impl Iterator<Item = &Launch> {
        self.0.iter().flat_map(|function| &function.launches)
    }

    /// Notes the loops that the vectorizer took.
    pub fn mark_offloaded(&mut self, locations: impl Iterator<Item = Location>) {
        let locations: rustc_hash::FxHashSet<Location> = locations.collect();
        for listed in self.0.iter_mut().flat_map(|function| &mut function.loops) {
            let ((line, column), file) = (listed.at, listed.file);
            listed.offloaded = locations.contains(&Location { line, column, file });
        }
    }
}

fn place_probes(function: &mut Function, first: u32) -> Vec<(u32, u16)> {
    let mut conditions = Vec::new();
    for block in function.blocks.keys() {
        let Terminator::Branch { condition, .. } = function[block].terminator else {
            continue;
        };
        let next = first + conditions.len() as u32;
        let probe = match function[condition].op {
            Op::Reduce(Reduction::Any) => probe_where(function, function[condition].args[0], next),
            _ => Probe::new(next, Tally::Scalar),
        };
        let data = &mut function[block];
        if probe.condition == next {
            conditions.push((data.location.line, data.location.column));
        }
        if let Terminator::Branch { hint, .. } = &mut data.terminator {
            hint.probe = Some(probe);
        }
    }
    conditions
}

/// Watches the mask of an arm of a `where`, and gives the probe for the jump over that arm. An
/// `elsewhere` shares the condition of its `where`.
fn probe_where(function: &mut Function, mask: Value, next: u32) -> Probe {
    let own = match function[mask].op {
        Op::Binary(Binary::And) => function[mask].args[1],
        _ => mask,
    };
    let negates = function[own].op == Op::Compare(Condition::Eq)
        && function.bits_of(function[own].args[1]) == Some(0);
    let opposite = negates.then(|| function[own].args[0]);
    let twin = function
        .probes
        .iter()
        .rev()
        .find(|(value, _)| Some(*value) == opposite);
    if let Some((_, twin)) = twin.filter(|(_, twin)| twin.holds_on(0)) {
        return Probe::new(twin.condition, Tally::Failing);
    }
    let cells = Probe::new(next, Tally::Cells);
    function.probes.extend([(mask, cells), (own, cells)]);
    function
        .probes
        .extend(opposite.map(|value| (value, cells.inverted())));
    Probe::new(next, Tally::Holding)
}

fn list_loops(function: &Function, first: u32) -> Vec<SurveyedLoop> {
    if function
        .blocks
        .values()
        .all(|block| block.source_loop.is_none())
    {
        return Vec::new();
    }
    let cfg = Cfg::new(function);
    let loops = Loops::new(&cfg, &Dominators::new(&cfg));
    let listed = loops.all.iter().rev().filter_map(|(id, data)| {
        let Location { line, column, file } = function[data.header].source_loop?.location;
        let exit = |&block: &Block| {
            let Terminator::Branch { edges, hint, .. } = &function[block].terminator else {
                return None;
            };
            let side = edges.iter().position(|edge| !loops.contains(id, edge.to))?;
            Some(((hint.probe?.condition - first) as usize, side == 0))
        };
        Some(SurveyedLoop {
            at: (line, column),
            exits: data.blocks.iter().filter_map(exit).collect(),
            tests_first: exit(&data.header).is_some() && !data.latches.contains(&data.header),
            offloaded: false,
            header: Some(data.header),
            file,
        })
    });
    listed.collect()
}

/// Leaves out positions, and the numbers that the rest of the module decides.
fn fingerprint(function: &Function, module: &Module) -> u64 {
    let mut hasher = FxHasher::default();
    for inst in function.values.values() {
        match inst.op {
            Op::Address(symbol, offset) => {
                (module.name(symbol).split('.').next(), offset).hash(&mut hasher)
            }
            Op::Asm(asm) => module.asms[asm].template.hash(&mut hasher),
            op => op.hash(&mut hasher),
        }
        (inst.ty, &inst.args[..]).hash(&mut hasher);
    }
    for block in function.blocks.values() {
        (block.insts.len(), block.terminator.operand()).hash(&mut hasher);
        block
            .terminator
            .edges()
            .iter()
            .for_each(|edge| edge.to.hash(&mut hasher));
    }
    hasher.finish()
}
