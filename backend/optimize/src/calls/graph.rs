//! Who calls whom, and which symbols are used in other ways.

use connex_ir::{Definition, Linkage, Module, Op, Symbol, Table};

use crate::edit::instructions;

pub(crate) struct CallGraph {
    /// For each function of the module, the functions that it calls, once for every call.
    callees: Vec<Vec<usize>>,
    symbols: Table<Symbol, Node>,
}

#[derive(Clone, Default)]
struct Node {
    body: Option<usize>,
    calls: u32,
    address_taken: bool,
    private: bool,
}

impl CallGraph {
    pub fn new(module: &Module) -> CallGraph {
        let definitions = module.definitions();
        let node = |(symbol, data): (Symbol, &connex_ir::SymbolData)| Node {
            body: match definitions[symbol] {
                Definition::Function(index) if data.linkage != Linkage::Weak => Some(index),
                _ => None,
            },
            private: data.linkage == Linkage::Internal && !data.used,
            ..Node::default()
        };
        let mut symbols: Table<Symbol, Node> = module.symbols.iter().map(node).collect();
        let mut callees = vec![Vec::new(); module.functions.len()];
        for (function, callees) in module.functions.iter().zip(&mut callees) {
            let mut taken = Vec::new();
            for inst in instructions(function) {
                let callee = function.callee(inst);
                if let Some(callee) = callee {
                    symbols[callee].calls += 1;
                    callees.extend(symbols[callee].body);
                }
                taken.extend(&function[inst].args[usize::from(callee.is_some())..]);
            }
            let blocks = function.blocks.values();
            let passed = blocks.flat_map(|block| block.terminator.uses());
            for value in taken.into_iter().chain(passed) {
                if let Op::Address(symbol, _) = function[value].op {
                    symbols[symbol].address_taken = true;
                }
            }
        }
        for symbol in named_outside_code(module) {
            symbols[symbol].address_taken = true;
        }
        CallGraph { callees, symbols }
    }

    /// The index of the function that a call of this symbol is sure to reach.
    pub fn body(&self, symbol: Symbol) -> Option<usize> {
        self.symbols.get(symbol)?.body
    }

    pub fn calls_to(&self, symbol: Symbol) -> u32 {
        self.symbols[symbol].calls
    }

    pub fn is_address_taken(&self, symbol: Symbol) -> bool {
        self.symbols[symbol].address_taken
    }

    /// Whether the module's direct calls are the only way in.
    pub fn has_known_callers(&self, symbol: Symbol) -> bool {
        self.symbols[symbol].private && !self.is_address_taken(symbol)
    }

    /// The functions in waves. Each comes after those that it calls, except where a call closes a cycle.
    pub fn bottom_up(&self) -> Vec<Vec<usize>> {
        let count = self.callees.len();
        let (mut heights, mut seen) = (vec![None; count], vec![false; count]);
        let mut waves: Vec<Vec<usize>> = Vec::new();
        let mut stack: Vec<(usize, bool)> = (0..count).map(|index| (index, false)).collect();
        while let Some((index, leaving)) = stack.pop() {
            let callees = self.callees[index].iter();
            if leaving {
                let below = callees.filter_map(|&callee| heights[callee]).max();
                let height = below.map_or(0, |below: usize| below + 1);
                heights[index] = Some(height);
                waves.resize(waves.len().max(height + 1), Vec::new());
                waves[height].push(index);
            } else if !std::mem::replace(&mut seen[index], true) {
                stack.push((index, true));
                stack.extend(callees.map(|&callee| (callee, false)));
            }
        }
        waves
    }
}

/// The symbols that data, aliases or the text of assembly statements name.
pub(crate) fn named_outside_code(module: &Module) -> impl Iterator<Item = Symbol> {
    let relocations = module.data.iter().flat_map(|data| &data.relocations);
    let aliases = module
        .aliases
        .iter()
        .flat_map(|&(alias, target)| [alias, target]);
    (relocations.map(|word| word.symbol).chain(aliases)).chain(named_in_assembly(module))
}

pub(super) fn named_in_assembly(module: &Module) -> impl Iterator<Item = Symbol> {
    let templates = module.asms.values().map(|asm| &asm.template);
    let texts = templates.chain(&module.file_scope_asm);
    let words = texts.flat_map(|text| text.split(|c: char| !c.is_alphanumeric() && c != '_'));
    words.filter_map(|word| module.find(word))
}
