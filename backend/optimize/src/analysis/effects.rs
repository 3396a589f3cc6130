//! What each function of a module does to memory, and which objects are ever exposed or written.

use connex_ir::{
    AliasClass, Block, Cfg, Function, Linkage, Module, Op, Purity, Symbol, Table, Terminator,
};
use rayon::prelude::*;

use super::{Aliases, Extent, Object, Origin, Place};
use crate::Context;
use crate::calls::named_outside_code;

/// A set of shared memory, as bit sets in which several symbols or classes may share a bit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Footprint {
    symbols: u64,
    /// The classes of those accesses to symbols, and of accesses through pointers.
    direct: u32,
    indirect: u32,
}

/// Bit 0 stands for local memory.
fn classes(place: &Place) -> u32 {
    match place.class {
        _ if place.local => 1,
        AliasClass::ANY => !1,
        AliasClass(class) => 2 << (class % 31),
    }
}

impl Footprint {
    pub const ALL: Footprint = Footprint {
        symbols: u64::MAX,
        direct: u32::MAX,
        indirect: u32::MAX,
    };

    pub(super) fn names(&self, symbol: Symbol) -> bool {
        self.symbols >> (symbol.0 % 64) & 1 == 1
    }

    pub(super) fn reaches_by_pointer(&self, place: &Place) -> bool {
        self.indirect & classes(place) != 0
    }

    pub(super) fn reaches_exposed(&self, place: &Place) -> bool {
        (self.direct | self.indirect) & classes(place) != 0
    }

    fn include(&mut self, other: Footprint) {
        self.symbols |= other.symbols;
        self.direct |= other.direct;
        self.indirect |= other.indirect;
    }

    fn add(&mut self, extent: Extent) {
        match extent {
            Extent::Nothing => {}
            Extent::Shared(other) => self.include(other),
            Extent::Place(place) => match place.origin {
                Origin::Object(Object::Slot(_)) => {}
                Origin::Object(Object::Symbol(symbol)) => {
                    self.symbols |= 1 << (symbol.0 % 64);
                    self.direct |= classes(&place);
                }
                _ => self.indirect |= classes(&place),
            },
        }
    }
}

/// What a call may do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Summary {
    pub reads: Footprint,
    pub writes: Footprint,
    /// It may not return, or may do something besides touching memory.
    pub acts: bool,
}

impl Summary {
    pub fn declared(purity: Purity) -> Summary {
        let all_if = |holds| {
            if holds {
                Footprint::ALL
            } else {
                Footprint::default()
            }
        };
        let acts = purity == Purity::Writes;
        Summary {
            reads: all_if(purity != Purity::NoMemory),
            writes: all_if(acts),
            acts,
        }
    }

    /// Whether the call matters only through its result.
    pub fn is_removable(&self) -> bool {
        !self.acts && self.writes == Footprint::default()
    }

    fn include(&mut self, other: Summary) -> bool {
        let before = *self;
        self.reads.include(other.reads);
        self.writes.include(other.writes);
        self.acts |= other.acts;
        *self != before
    }
}

/// It stays true while functions are optimized, since they keep their meaning.
#[derive(Default)]
pub(crate) struct Effects {
    pub summaries: Table<Symbol, Option<Summary>>,
    /// Internal objects that are only ever reached by name.
    pub hidden: Table<Symbol, bool>,
    pub written: Table<Symbol, bool>,
}

/// One function by itself.
#[derive(Default)]
struct Scan {
    summary: Summary,
    callees: Vec<Symbol>,
    exposed: Vec<Symbol>,
    written: Vec<Symbol>,
}

impl Effects {
    pub fn new(module: &Module, context: &Context) -> Effects {
        let scans: Vec<Scan> = module
            .functions
            .par_iter()
            .map(|function| scan(function, context))
            .collect();
        let internal = module
            .symbols
            .values()
            .map(|data| data.linkage == Linkage::Internal && !data.used);
        let mut effects = Effects {
            summaries: Table::filled(module.symbols.len(), None),
            hidden: internal.collect(),
            written: Table::filled(module.symbols.len(), false),
        };
        let placed = module
            .data
            .iter()
            .filter(|data| data.section.is_some())
            .map(|data| data.symbol);
        named_outside_code(module)
            .chain(placed)
            .for_each(|symbol| effects.hidden[symbol] = false);
        let mut callers = Table::filled(module.symbols.len(), Vec::new());
        for (function, scan) in module.functions.iter().zip(scans) {
            scan.exposed
                .iter()
                .for_each(|&symbol| effects.hidden[symbol] = false);
            scan.written
                .iter()
                .for_each(|&symbol| effects.written[symbol] = true);
            if context.has_body(function.symbol) {
                scan.callees
                    .iter()
                    .for_each(|&callee| callers[callee].push(function.symbol));
                effects.summaries[function.symbol] = Some(scan.summary);
            }
        }
        let mut pending: Vec<Symbol> = module
            .functions
            .iter()
            .map(|function| function.symbol)
            .collect();
        while let Some(callee) = pending.pop() {
            for &caller in &callers[callee] {
                if let (Some(inner), Some(outer)) =
                    (effects.summaries[callee], &mut effects.summaries[caller])
                    && outer.include(inner)
                {
                    pending.push(caller);
                }
            }
        }
        effects
    }
}

fn scan(function: &Function, context: &Context) -> Scan {
    let cfg = Cfg::new(function);
    let aliases = Aliases::new(function, &cfg, context);
    let mut scan = Scan::default();
    scan.exposed.extend(
        aliases
            .escaped()
            .filter_map(|object| Origin::Object(object).symbol()),
    );
    scan.summary.acts = may_not_return(function, &cfg);
    for &inst in cfg.order().iter().flat_map(|&block| &function[block].insts) {
        let data = &function[inst];
        match (data.op, function.callee(inst)) {
            (_, Some(callee)) if context.has_body(callee) => {
                scan.callees.push(callee);
                continue;
            }
            (Op::Call(_), _) => scan.summary.acts |= context.summary(function, inst).acts,
            (Op::Asm(_), _) => scan.summary.acts = true,
            (Op::Load(access), _) if !access.volatile => {}
            (Op::Load(_) | Op::Store(_) | Op::CopyBytes { .. } | Op::FillBytes { .. }, _) => {
                scan.written
                    .extend(aliases.origin(function, data.args[0]).symbol());
                scan.summary.acts |=
                    matches!(data.op, Op::Load(access) | Op::Store(access) if access.volatile);
            }
            _ => {}
        }
        scan.summary.reads.add(aliases.reads(function, inst));
        scan.summary.writes.add(aliases.writes(function, inst));
    }
    scan.callees.sort_unstable();
    scan.callees.dedup();
    scan
}

/// Whether some block has no way to a return. C lets other loops without effects be assumed to end.
fn may_not_return(function: &Function, cfg: &Cfg) -> bool {
    let returns = |block: &Block| matches!(function[*block].terminator, Terminator::Return(_));
    let mut pending: Vec<Block> = cfg.order().iter().copied().filter(returns).collect();
    let mut seen = Table::filled(cfg.block_count(), false);
    while let Some(block) = pending.pop() {
        if !std::mem::replace(&mut seen[block], true) {
            pending.extend(cfg.predecessors(block));
        }
    }
    cfg.order().iter().any(|&block| !seen[block])
}
