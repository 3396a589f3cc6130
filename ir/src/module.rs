//! A translation unit: symbols, the functions and data that define them, and source positions.

use rustc_hash::FxHashMap;

use crate::debug::{self, DebugInfo};
use crate::{Function, Table, Type, entity};

entity!(Symbol, "symbol");
entity!(
    /// A source file.
    File,
    "file"
);
entity!(
    /// An inline assembly statement.
    Asm,
    "asm"
);

#[derive(Clone, Debug, Default)]
pub struct Module {
    pub symbols: Table<Symbol, SymbolData>,
    pub functions: Vec<Function>,
    pub data: Vec<Data>,
    /// `(alias, target)`: a second name for something defined here.
    pub aliases: Vec<(Symbol, Symbol)>,
    pub asms: Table<Asm, AsmData>,
    /// Assembly written outside any function.
    pub file_scope_asm: Vec<String>,
    pub files: Table<File, String>,
    pub debug: DebugInfo,
    by_name: FxHashMap<String, Symbol>,
}

impl Module {
    /// The symbol of this name, made external and undefined if it is new.
    pub fn intern(&mut self, name: &str) -> Symbol {
        self.find(name).unwrap_or_else(|| {
            let symbol = self.symbols.push(SymbolData {
                name: name.into(),
                ..SymbolData::default()
            });
            self.by_name.insert(name.into(), symbol);
            symbol
        })
    }

    /// A new internal symbol, named `stem.N` if the stem is taken.
    pub fn fresh(&mut self, stem: &str) -> Symbol {
        let symbol = self.intern(&self.unused_name(stem));
        self.symbols[symbol].linkage = Linkage::Internal;
        symbol
    }

    /// Frees a name for the linker's use: an internal symbol that has it becomes `name.N`.
    pub fn release_name(&mut self, name: &str) {
        if let Some(symbol) = self.find(name)
            && self.symbols[symbol].linkage == Linkage::Internal
        {
            let other = self.unused_name(name);
            self.by_name.remove(name);
            self.by_name.insert(other.clone(), symbol);
            self.symbols[symbol].name = other;
        }
    }

    fn unused_name(&self, stem: &str) -> String {
        let mut name = stem.to_owned();
        let mut number = self.symbols.len();
        while self.by_name.contains_key(&name) {
            name = format!("{stem}.{number}");
            number += 1;
        }
        name
    }

    pub fn find(&self, name: &str) -> Option<Symbol> {
        self.by_name.get(name).copied()
    }

    pub fn name(&self, symbol: Symbol) -> &str {
        &self.symbols[symbol].name
    }

    /// Whether a place lies in one of the toolchain's own files.
    pub fn is_built_in(&self, location: Location) -> bool {
        self.files
            .get(File(location.file.into()))
            .is_some_and(|name| name.starts_with("<libconnex>"))
    }

    /// What defines each symbol, as things stand.
    pub fn definitions(&self) -> Table<Symbol, Definition> {
        let mut table = Table::filled(self.symbols.len(), Definition::Elsewhere);
        for (index, function) in self.functions.iter().enumerate() {
            table[function.symbol] = Definition::Function(index);
        }
        for (index, data) in self.data.iter().enumerate() {
            table[data.symbol] = Definition::Data(index);
        }
        for &(alias, target) in &self.aliases {
            table[alias] = Definition::Alias(target);
        }
        table
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Definition {
    Elsewhere,
    /// An index into [`Module::functions`].
    Function(usize),
    /// An index into [`Module::data`].
    Data(usize),
    Alias(Symbol),
}

#[derive(Clone, Debug, Default)]
pub struct SymbolData {
    /// As the linker sees it, and unique in the module.
    pub name: String,
    pub linkage: Linkage,
    /// Kept although nothing here refers to it.
    pub used: bool,
    /// The memory that it lies in. Addresses in local memory are short, and load faster.
    pub space: Space,
    /// What a declaration or definition says of a function.
    pub attributes: crate::Attributes,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Linkage {
    #[default]
    External,
    Internal,
    /// Another definition may replace this one; if there is none at all, its address is 0.
    Weak,
    /// A C `inline` definition: it may be inlined, but is never emitted, and calls go elsewhere.
    InlineOnly,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Space {
    #[default]
    Main,
    /// The array's memory, where sizes and offsets count 4 a line.
    Local,
}

/// An object of static storage duration.
#[derive(Clone, Debug)]
pub struct Data {
    pub symbol: Symbol,
    pub space: Space,
    pub size: u32,
    pub align: u32,
    /// The leading contents; the rest is zero. In local memory, two bytes for each cell of each line.
    pub bytes: Vec<u8>,
    pub relocations: Vec<Relocation>,
    pub read_only: bool,
    /// Set for `section` attributes, thread-local variables and tables of constructors.
    pub section: Option<String>,
    pub variable: Option<debug::Variable>,
}

impl Data {
    /// A writable object of zeros in main memory.
    pub fn zeroed(symbol: Symbol, size: u32, align: u32) -> Data {
        let (bytes, relocations) = Default::default();
        Data {
            symbol,
            space: Space::Main,
            size,
            align,
            bytes,
            relocations,
            read_only: false,
            section: None,
            variable: None,
        }
    }
}

/// A word of data that holds `symbol + addend`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Relocation {
    pub offset: u32,
    pub symbol: Symbol,
    pub addend: i32,
}

/// A place in the source. Line 0 means none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Location {
    pub line: u32,
    pub column: u16,
    /// The number of a [`File`].
    pub file: u16,
}

/// An extended `asm` statement. In the template `%N` is operand `N` and `%%` a percent sign; outputs
/// are numbered first. The instruction's operands are the inputs, in order.
#[derive(Clone, Debug, Default)]
pub struct AsmData {
    pub template: String,
    pub outputs: Vec<(Type, AsmOperand)>,
    pub inputs: Vec<AsmOperand>,
    /// Names of the registers that it overwrites.
    pub clobbers: Vec<String>,
    pub clobbers_memory: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum AsmOperand {
    /// Any register of the value's bank.
    Register,
    /// An output that is written before the inputs are read.
    EarlyRegister,
    /// The register of this name.
    Fixed(String),
    /// An input that shares the register of this output.
    Tied(u8),
    /// A constant or an address, written into the text.
    Immediate,
}
