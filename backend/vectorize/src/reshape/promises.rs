//! Finds what the body of an `omp parallel for` may run, so that its threads do not share what is one thread's own.
//!
//! The optimizer takes a thread's index for a constant, and computes it before the loop. So these look at a
//! module as the frontend leaves it.

use connex_ir::{Block, Definition, Function, Module, Op, Symbol, Table};
use connex_optimize::analysis::Flow;
use rustc_hash::FxHashSet;

/// A parallel loop, and what it does itself or through the module's functions.
pub struct Reach {
    /// The index of the function that holds it.
    pub owner: usize,
    header: Block,
    pub blocks: Vec<Block>,
    /// The indices of the functions that it may come to.
    pub functions: FxHashSet<usize>,
    /// The callees that are defined elsewhere. `None` is a pointer.
    pub unseen: FxHashSet<Option<Symbol>>,
    asks_thread: bool,
}

/// What some blocks do themselves.
#[derive(Default)]
struct Deeds {
    callees: FxHashSet<Option<Symbol>>,
    asks_thread: bool,
}

/// Makes ordinary loops of the parallel ones that may use a thread-local variable or the thread's index.
pub fn withdraw_promises(module: &mut Module) {
    for reach in parallel_loops(module).iter().filter(|it| it.asks_thread) {
        if let Some(source) = &mut module.functions[reach.owner][reach.header].source_loop {
            (source.parallel, source.independent, source.first_slot) = (false, false, 0);
        }
    }
}

pub fn parallel_loops(module: &Module) -> Vec<Reach> {
    let is_parallel = |function: &Function, block: Block| {
        function[block].source_loop.is_some_and(|it| it.parallel)
    };
    let mut owners = (module.functions.iter().enumerate())
        .filter(|(_, function)| function.blocks.keys().any(|it| is_parallel(function, it)))
        .peekable();
    if owners.peek().is_none() {
        return Vec::new();
    }
    let whole = |function: &Function| Deeds::of(function, function.blocks.keys());
    let deeds: Vec<Deeds> = module.functions.iter().map(whole).collect();
    let (definitions, mut found) = (module.definitions(), Vec::new());
    for (owner, function) in owners {
        let flow = Flow::new(function);
        for data in (flow.loops.all.values()).filter(|it| is_parallel(function, it.header)) {
            let mut reach = Reach {
                owner,
                header: data.header,
                blocks: data.blocks.clone(),
                functions: FxHashSet::default(),
                unseen: FxHashSet::default(),
                asks_thread: false,
            };
            let own = Deeds::of(function, data.blocks.iter().copied());
            reach.follow(&own, &deeds, &definitions);
            found.push(reach);
        }
    }
    found
}

impl Reach {
    fn follow(&mut self, own: &Deeds, all: &[Deeds], definitions: &Table<Symbol, Definition>) {
        let mut pending = vec![own];
        while let Some(deeds) = pending.pop() {
            self.asks_thread |= deeds.asks_thread;
            for &callee in &deeds.callees {
                // A pointer or an alias may turn out to be any of them.
                let targets = match callee.map(|it| definitions[it]) {
                    Some(Definition::Function(index)) => index..index + 1,
                    _ if !self.unseen.insert(callee) => continue,
                    Some(Definition::Elsewhere) => continue,
                    _ => 0..all.len(),
                };
                let new = targets.filter(|&index| self.functions.insert(index));
                pending.extend(new.map(|index| &all[index]));
            }
        }
    }
}

impl Deeds {
    fn of(function: &Function, blocks: impl Iterator<Item = Block>) -> Deeds {
        let mut deeds = Deeds::default();
        for &inst in blocks.flat_map(|block| &function[block].insts) {
            match function[inst].op {
                Op::Call(_) => _ = deeds.callees.insert(function.callee(inst)),
                op => deeds.asks_thread |= op == Op::ThreadIndex,
            }
        }
        deeds
    }
}
