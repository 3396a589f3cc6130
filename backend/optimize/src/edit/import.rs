//! Copying a function from one module into another.

use connex_ir::{
    Data, Definition, File, Function, Linkage, Location, Module, Op, Symbol, Table, Value,
};
use rustc_hash::FxHashMap;

/// Copies the function `name`, with the internal functions and data that it reaches, and returns
/// its symbol in `into`, where the copy is internal. External names are only declared. Source
/// positions are kept and variables are not. Importing a name again gives the first copy.
pub fn import_function(into: &mut Module, from: &Module, name: &str) -> Option<Symbol> {
    let root = from.find(name)?;
    let definitions = from.definitions();
    let Definition::Function(_) = definitions[root] else {
        return None;
    };
    let files = (from.files.values())
        .map(|path| {
            let known = into.files.iter().find(|(_, other)| *other == path);
            let known = known.map(|(file, _)| file);
            known.unwrap_or_else(|| into.files.push(path.clone()))
        })
        .collect();
    let mut importer = Importer {
        present: into.definitions(),
        into,
        from,
        root,
        files,
        symbols: FxHashMap::default(),
        pending: Vec::new(),
    };
    let imported = importer.symbol(root);
    while let Some(symbol) = importer.pending.pop() {
        match definitions[symbol] {
            Definition::Function(index) => importer.function(&from.functions[index]),
            Definition::Data(index) => importer.data(&from.data[index]),
            Definition::Alias(target) => {
                let alias = (importer.symbol(symbol), importer.symbol(target));
                importer.into.aliases.push(alias);
            }
            Definition::Elsewhere => {}
        }
    }
    Some(imported)
}

struct Importer<'a> {
    into: &'a mut Module,
    from: &'a Module,
    root: Symbol,
    present: Table<Symbol, Definition>,
    files: Table<File, File>,
    symbols: FxHashMap<Symbol, Symbol>,
    pending: Vec<Symbol>,
}

impl Importer<'_> {
    fn symbol(&mut self, symbol: Symbol) -> Symbol {
        if let Some(&known) = self.symbols.get(&symbol) {
            return known;
        }
        let data = &self.from.symbols[symbol];
        let copied = symbol == self.root || data.linkage == Linkage::Internal;
        // No C identifier has a dot, so the copy cannot meet a name of the program's.
        let name = match copied {
            true => format!("{}.imported", data.name),
            false => data.name.clone(),
        };
        let known = self.into.find(&name);
        let new = self.into.intern(&name);
        let defined = (self.present.get(new)).is_some_and(|&it| it != Definition::Elsewhere);
        if known.is_none() {
            self.into.symbols[new].attributes = data.attributes.clone();
            if data.linkage == Linkage::Weak {
                self.into.symbols[new].linkage = Linkage::Weak;
            }
        }
        if copied && !defined {
            self.into.symbols[new].linkage = Linkage::Internal;
            self.pending.push(symbol);
        }
        self.symbols.insert(symbol, new);
        new
    }

    fn relocate(&self, location: &mut Location) {
        if let Some(file) = self.files.get(File(location.file.into())) {
            location.file = file.0 as u16;
        }
    }

    fn function(&mut self, original: &Function) {
        let mut function = original.clone();
        function.symbol = self.symbol(original.symbol);
        function.source_type = None;
        function.bindings.clear();
        function.compact();
        self.relocate(&mut function.location);
        for slot in function.slots.values_mut() {
            slot.variable = None;
        }
        for block in function.blocks.values_mut() {
            self.relocate(&mut block.location);
            if let Some(source) = &mut block.source_loop {
                self.relocate(&mut source.location);
            }
        }
        let mut renamed: Table<Value, Value> = function.values.keys().collect();
        for value in renamed.keys() {
            self.relocate(&mut function[value].location);
            match function[value].op {
                Op::Address(symbol, offset) => {
                    let op = Op::Address(self.symbol(symbol), offset);
                    renamed[value] = function.floating(op, function[value].ty);
                }
                Op::Asm(asm) => {
                    function[value].op = Op::Asm(self.into.asms.push(self.from.asms[asm].clone()));
                }
                _ => {}
            }
        }
        function.map_uses(|value| renamed[value]);
        function.compact();
        self.into.functions.push(function);
    }

    fn data(&mut self, original: &Data) {
        let mut data = original.clone();
        data.symbol = self.symbol(original.symbol);
        data.variable = None;
        for relocation in &mut data.relocations {
            relocation.symbol = self.symbol(relocation.symbol);
        }
        self.into.data.push(data);
    }
}
