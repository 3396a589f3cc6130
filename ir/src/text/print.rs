//! Writes modules and functions as text. Malformed code prints too, so that it can be looked at.

use std::fmt::{self, Display, Formatter, from_fn};

use super::names::{INLININGS, LINKAGES, PURITIES, SPACES, name_of};
use crate::{
    AsmData, AsmOperand, Attributes, Block, BranchHint, Cfg, Coherence, Data, Edge, Function,
    Location, Module, Op, SourceLoop, Space, Symbol, SymbolData, Terminator, Type, Value,
};

impl Display for Module {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let symbol = |symbol| symbol_name(Some(self), symbol);
        for file in self.files.values() {
            writeln!(out, "file {}", quoted(file.as_bytes()))?;
        }
        for (id, data) in self.symbols.iter() {
            let properties = properties(data);
            if !properties.is_empty() {
                writeln!(out, "symbol {} {}", symbol(id), properties.join(" "))?;
            }
        }
        for &(alias, target) in &self.aliases {
            writeln!(out, "alias {} = {}", symbol(alias), symbol(target))?;
        }
        for text in &self.file_scope_asm {
            writeln!(out, "file_asm {}", quoted(text.as_bytes()))?;
        }
        self.asms.values().try_for_each(|asm| write_asm(out, asm))?;
        for data in &self.data {
            write_data(out, self, data)?;
        }
        self.functions.iter().try_for_each(|function| {
            writeln!(out)?;
            function.display(self).fmt(out)
        })
    }
}

/// Without its module, a function names symbols by number.
impl Display for Function {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let (module, function) = (None, self);
        Printer { module, function }.fmt(out)
    }
}

impl Function {
    pub fn display<'a>(&'a self, module: &'a Module) -> impl Display {
        let (module, function) = (Some(module), self);
        Printer { module, function }
    }
}

fn properties(symbol: &SymbolData) -> Vec<String> {
    let Attributes {
        inlining,
        purity,
        no_return,
        returns_twice,
        cold,
        spares_array,
        ref section,
        align,
    } = symbol.attributes;
    let words = [
        name_of(LINKAGES, symbol.linkage),
        symbol.used.then_some("used"),
        (symbol.space == Space::Local).then_some("local"),
        name_of(INLININGS, inlining),
        name_of(PURITIES, purity),
        no_return.then_some("no_return"),
        returns_twice.then_some("returns_twice"),
        cold.then_some("cold"),
        spares_array.then_some("spares_array"),
    ];
    let section = section.iter().map(|name| quoted(name.as_bytes()));
    (words.into_iter().flatten().map(String::from))
        .chain(section.map(|name| format!("section {name}")))
        .chain(align.map(|align| format!("align {align}")))
        .collect()
}

fn write_data(out: &mut Formatter, module: &Module, data: &Data) -> fmt::Result {
    let symbol = |symbol| symbol_name(Some(module), symbol);
    write!(out, "data {}", symbol(data.symbol))?;
    write_flag(out, data.space == Space::Local, "local")?;
    write!(out, " size {} align {}", data.size, data.align)?;
    write_flag(out, data.read_only, "read_only")?;
    if let Some(section) = &data.section {
        write!(out, " section {}", quoted(section.as_bytes()))?;
    }
    if !data.bytes.is_empty() {
        write!(out, " = {}", quoted(&data.bytes))?;
    }
    for word in &data.relocations {
        let target = symbol(word.symbol);
        write!(out, ", {}: {target}{:+}", word.offset, word.addend)?;
    }
    writeln!(out)
}

fn write_asm(out: &mut Formatter, asm: &AsmData) -> fmt::Result {
    let operand = |operand: &AsmOperand| match operand {
        AsmOperand::Register => "register".into(),
        AsmOperand::EarlyRegister => "early".into(),
        AsmOperand::Fixed(name) => quoted(name.as_bytes()).to_string(),
        AsmOperand::Tied(output) => output.to_string(),
        AsmOperand::Immediate => "immediate".into(),
    };
    let outputs = asm.outputs.iter();
    write!(
        out,
        "asm {} ({}) ({}) ({})",
        quoted(asm.template.as_bytes()),
        list(outputs.map(|(ty, output)| format!("{}: {ty}", operand(output)))),
        list(asm.inputs.iter().map(operand)),
        list(asm.clobbers.iter().map(|name| quoted(name.as_bytes()))),
    )?;
    write_flag(out, asm.clobbers_memory, "memory")?;
    writeln!(out)
}

fn write_flag(out: &mut Formatter, set: bool, name: &str) -> fmt::Result {
    if set { write!(out, " {name}") } else { Ok(()) }
}

fn write_number(out: &mut Formatter, name: &str, number: Option<impl Display>) -> fmt::Result {
    number.map_or(Ok(()), |number| write!(out, " {name} {number}"))
}

fn write_location(out: &mut Formatter, at: Location) -> fmt::Result {
    if out.alternate() && at.line != 0 {
        write!(out, " !{}:{}:{}", at.file, at.line, at.column)?;
    }
    Ok(())
}

fn write_loop(out: &mut Formatter, source: SourceLoop) -> fmt::Result {
    out.write_str(" loop")?;
    write_flag(out, source.independent, "independent")?;
    write_flag(out, source.parallel, "parallel")?;
    write_number(
        out,
        "first_slot",
        Some(source.first_slot).filter(|&it| it > 0),
    )?;
    write_flag(out, source.no_vectorize, "no_vectorize")?;
    write_flag(out, source.block_move, "block_move")?;
    write_number(out, "unroll", source.unroll)?;
    write_number(out, "trips", source.trips)?;
    write_location(out, source.location)
}

fn write_hint(out: &mut Formatter, hint: BranchHint) -> fmt::Result {
    write_number(out, "taken", hint.taken)?;
    match hint.coherence {
        Coherence::Unknown => Ok(()),
        Coherence::Masked => out.write_str(" masked"),
        Coherence::Coherent => out.write_str(" coherent"),
        Coherence::Measured { all, none } => write!(out, " all {all} none {none}"),
    }
}

fn list(items: impl Iterator<Item: Display>) -> String {
    let items: Vec<String> = items.map(|item| item.to_string()).collect();
    items.join(", ")
}

fn quoted(bytes: &[u8]) -> impl Display {
    from_fn(move |out| {
        out.write_str("\"")?;
        for &byte in bytes {
            match byte {
                b' '..=b'~' if byte != b'"' && byte != b'\\' => write!(out, "{}", byte as char)?,
                _ => write!(out, "\\{byte:02x}")?,
            }
        }
        out.write_str("\"")
    })
}

fn symbol_name(module: Option<&Module>, symbol: Symbol) -> impl Display {
    let plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_.$".contains(&byte);
    from_fn(
        move |out| match module.and_then(|module| module.symbols.get(symbol)) {
            None => write!(out, "@{symbol}"),
            Some(data) if data.name.bytes().all(plain) => write!(out, "@{}", data.name),
            Some(data) => write!(out, "@{}", quoted(data.name.as_bytes())),
        },
    )
}

/// `separator` and the type, unless it is the default.
fn annotation(separator: &str, ty: Type) -> impl Display {
    from_fn(move |out| match ty {
        Type::I32 => Ok(()),
        _ => write!(out, "{separator}{ty}"),
    })
}

struct Printer<'a> {
    module: Option<&'a Module>,
    function: &'a Function,
}

impl Display for Printer<'_> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let function = self.function;
        let name = symbol_name(self.module, function.symbol);
        write!(out, "function {name}({})", self.params(Function::ENTRY))?;
        write_flag(out, function.variadic, "variadic")?;
        let restrict = Some(function.restrict).filter(|&bits| bits != 0);
        write_number(out, "restrict", restrict)?;
        if function.result != Type::Void {
            write!(out, " -> {}", function.result)?;
        }
        write_location(out, function.location)?;
        writeln!(out, " {{")?;
        for (slot, data) in function.slots.iter() {
            let space = name_of(SPACES, data.space).expect("every space has a name");
            let (size, align) = (data.size, data.align);
            writeln!(out, "  {slot} = {space} size {size} align {align}")?;
        }
        for &block in Cfg::new(function).order() {
            self.write_block(out, block)?;
        }
        writeln!(out, "}}")
    }
}

impl Printer<'_> {
    fn write_block(&self, out: &mut Formatter, block: Block) -> fmt::Result {
        let data = &self.function[block];
        if block != Function::ENTRY {
            match data.params[..] {
                [] => write!(out, "{block}:")?,
                _ => write!(out, "{block}({}):", self.params(block))?,
            }
            if let Some(source) = data.source_loop {
                write_loop(out, source)?;
            }
            writeln!(out)?;
        }
        for &value in &data.insts {
            let inst = &self.function[value];
            match inst.ty {
                Type::Void => write!(out, "  {}", inst.op)?,
                ty => write!(out, "  {value}{} = {}", annotation(": ", ty), inst.op)?,
            }
            write_flag(out, !inst.args.is_empty(), &self.operands(&inst.args))?;
            write_location(out, inst.location)?;
            writeln!(out)?;
        }
        self.write_terminator(out, &data.terminator)?;
        write_location(out, data.location)?;
        writeln!(out)
    }

    fn write_terminator(&self, out: &mut Formatter, terminator: &Terminator) -> fmt::Result {
        let operand = self.operands(terminator.operand().as_slice());
        let mut edges = terminator.edges().iter().map(|edge| self.edge(edge));
        match terminator {
            Terminator::Jump(_) => write!(out, "  jump {}", list(edges)),
            Terminator::Branch { hint, .. } => {
                write!(out, "  branch {operand}, {}", list(edges))?;
                write_hint(out, *hint)
            }
            Terminator::Switch { cases, .. } => {
                let arms = cases.iter().zip(&mut edges);
                let arms = list(arms.map(|(case, edge)| format!("{case}: {edge}")));
                write!(out, "  switch {operand}, [{arms}], {}", list(edges))
            }
            Terminator::Return(None) => write!(out, "  return"),
            Terminator::Return(Some(_)) => write!(out, "  return {operand}"),
            Terminator::Unreachable => write!(out, "  unreachable"),
        }
    }

    fn params(&self, block: Block) -> String {
        let typed =
            |&param: &Value| format!("{param}{}", annotation(": ", self.function[param].ty));
        list(self.function[block].params.iter().map(typed))
    }

    fn edge(&self, edge: &Edge) -> String {
        match edge.args[..] {
            [] => edge.to.to_string(),
            _ => format!("{}({})", edge.to, self.operands(&edge.args)),
        }
    }

    fn operands(&self, values: &[Value]) -> String {
        list(values.iter().map(|&value| self.operand(value)))
    }

    fn operand(&self, value: Value) -> String {
        let Some(inst) = self.function.values.get(value) else {
            return value.to_string();
        };
        let suffix = annotation(":", inst.ty);
        match inst.op {
            Op::Const(bits) if inst.ty.is_float() => {
                match crate::evaluate::float_value(inst.ty, bits) {
                    number if number.is_finite() => format!("{number:?}{suffix}"),
                    _ => format!("{bits:#x}{suffix}"),
                }
            }
            Op::Const(bits) => format!("{}{suffix}", inst.ty.signed(bits)),
            Op::Address(symbol, 0) => symbol_name(self.module, symbol).to_string(),
            Op::Address(symbol, offset) => {
                format!("{}{offset:+}", symbol_name(self.module, symbol))
            }
            Op::Slot(slot) => slot.to_string(),
            Op::Undefined => format!("undefined{suffix}"),
            _ => value.to_string(),
        }
    }
}
