//! What a pass over one function may know of the module around it.

use std::time::Instant;

use connex_ir::{
    Binary, Data, Definition, Function, Linkage, Module, Op, Purity, Symbol, Table, Value,
};

use crate::analysis::{Effects, Summary};
use crate::calls::standard_purity;
use crate::edit::instructions;
use crate::{Level, Options, Target};

/// How far back the arithmetic of an address is followed.
const ALIGNMENT_DEPTH: u32 = 4;

/// A larger object is not taken for a constant unless it is declared one, since the simulator may be
/// asked to load data into it.
const LARGEST_INFERRED_CONSTANT: u32 = 8;

pub struct Context<'a> {
    pub level: Level,
    pub target: &'a Target,
    /// Its functions may be away being optimized.
    pub module: &'a Module,
    pub(crate) options: &'a Options<'a>,
    facts: Facts,
}

/// What is learned from a whole module, before its functions are taken away.
pub(crate) struct Facts {
    definitions: Table<Symbol, Definition>,
    has_other_names: Table<Symbol, bool>,
    effects: Effects,
}

impl Facts {
    pub fn new(module: &Module) -> Facts {
        let mut has_other_names = Table::filled(module.symbols.len(), false);
        for &(alias, target) in &module.aliases {
            (has_other_names[alias], has_other_names[target]) = (true, true);
        }
        Facts {
            definitions: module.definitions(),
            has_other_names,
            effects: Effects::default(),
        }
    }

    pub fn with_effects(module: &Module, options: &Options) -> Facts {
        let context = Context::new(module, options);
        Facts {
            effects: Effects::new(module, &context),
            ..context.facts
        }
    }
}

impl<'a> Context<'a> {
    pub fn new(module: &'a Module, options: &'a Options) -> Context<'a> {
        Context::knowing(Facts::new(module), module, options)
    }

    pub(crate) fn knowing(facts: Facts, module: &'a Module, options: &'a Options) -> Context<'a> {
        Context {
            level: options.level,
            target: &options.target,
            module,
            options,
            facts,
        }
    }

    /// Runs a pass under the observer's eye, and hands on its result.
    pub(crate) fn run<T>(
        &self,
        name: &'static str,
        function: &mut Function,
        pass: impl FnOnce(&mut Function) -> T,
    ) -> T {
        let Some(observer) = self.options.observer else {
            return pass(function);
        };
        let start = Instant::now();
        let result = pass(function);
        observer.after_pass(name, start.elapsed(), self.module, function);
        result
    }

    /// What a symbol is sure to name.
    fn definition(&self, symbol: Symbol) -> Option<Definition> {
        let definition = self.facts.definitions.get(symbol).copied();
        definition.filter(|_| self.module.symbols[symbol].linkage != Linkage::Weak)
    }

    pub(crate) fn data(&self, symbol: Symbol) -> Option<&'a Data> {
        let Definition::Data(index) = self.definition(symbol)? else {
            return None;
        };
        Some(&self.module.data[index])
    }

    /// The object that a symbol names, if nothing changes it.
    pub(crate) fn constant_data(&self, symbol: Symbol) -> Option<&'a Data> {
        let is_unwritten = || !self.is_exposed(symbol) && !self.facts.effects.written[symbol];
        self.data(symbol).filter(|data| {
            data.read_only || (data.size <= LARGEST_INFERRED_CONSTANT && is_unwritten())
        })
    }

    /// Whether calls of a symbol run a function of this module.
    pub(crate) fn has_body(&self, symbol: Symbol) -> bool {
        matches!(self.definition(symbol), Some(Definition::Function(_)))
            && self.module.symbols[symbol].linkage != Linkage::InlineOnly
    }

    pub(crate) fn has_other_names(&self, symbol: Symbol) -> bool {
        self.facts.has_other_names.get(symbol) == Some(&true)
    }

    /// Whether an object may be reached other than by its name.
    pub(crate) fn is_exposed(&self, symbol: Symbol) -> bool {
        self.facts.effects.hidden.get(symbol) != Some(&true)
    }

    /// The name of a function that may be taken for the C library's.
    pub(crate) fn library_name(&self, symbol: Symbol) -> Option<&'a str> {
        let is_elsewhere = self.definition(symbol) == Some(Definition::Elsewhere);
        (is_elsewhere && !self.options.no_builtins).then(|| self.module.name(symbol))
    }

    pub(crate) fn summary(&self, function: &Function, call: Value) -> Summary {
        let Some(callee) = function.callee(call) else {
            return Summary::declared(Purity::Writes);
        };
        let declared = self.module.symbols[callee].attributes.purity;
        match self.facts.effects.summaries.get(callee) {
            _ if declared != Purity::Writes => Summary::declared(declared),
            Some(&Some(inferred)) => inferred,
            _ => Summary::declared(self.library_name(callee).map_or(declared, standard_purity)),
        }
    }

    /// Such a function keeps its variables in memory, and is not optimized.
    pub fn calls_returns_twice(&self, function: &Function) -> bool {
        let mut callees = instructions(function).filter_map(|inst| function.callee(inst));
        callees.any(|callee| self.module.symbols[callee].attributes.returns_twice)
    }

    /// A power of two that divides an address or a length.
    pub fn alignment(&self, function: &Function, value: Value) -> u32 {
        1 << self.low_zeros(function, value, ALIGNMENT_DEPTH).min(31)
    }

    fn low_zeros(&self, function: &Function, value: Value, depth: u32) -> u32 {
        let of = |operand| self.low_zeros(function, operand, depth - 1);
        match (function[value].op, &function[value].args[..]) {
            (Op::Const(bits), _) => (bits as u32).trailing_zeros(),
            (Op::Slot(slot), _) => function.slots[slot].align.trailing_zeros(),
            (Op::Address(symbol, offset), _) => {
                let align = self.data(symbol).map_or(1, |data| data.align);
                (align | offset as u32).trailing_zeros()
            }
            _ if depth == 0 => 0,
            (Op::Binary(Binary::Add | Binary::Sub), &[a, b]) => of(a).min(of(b)),
            (Op::Binary(Binary::Mul), &[a, b]) => of(a) + of(b),
            (Op::Binary(Binary::Shl), &[a, b]) => {
                of(a) + function.bits_of(b).map_or(0, |count| count as u32 & 31)
            }
            _ => 0,
        }
    }
}
