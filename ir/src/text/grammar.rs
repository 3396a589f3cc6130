//! The grammar of the text form, which yields a tree whose names are not yet resolved.

use super::names::{self, INLININGS, LINKAGES, Names, PURITIES, SPACES, TYPES};
use crate::{
    AsmData, AsmOperand, Attributes, BranchHint, Coherence, Data, Location, Op, Slot, SlotData,
    SourceLoop, Symbol, SymbolData, Type, evaluate,
};

pub enum Item<'t> {
    File(String),
    FileAsm(String),
    Asm(AsmData),
    Symbol(SymbolData),
    Alias(String, String),
    /// The name, the rest, and the relocations.
    Data(String, Data, Vec<(u32, (String, i32))>),
    Function(FunctionText<'t>),
}

pub struct FunctionText<'t> {
    pub name: String,
    pub variadic: bool,
    pub restrict: u64,
    pub result: Type,
    pub location: Location,
    pub slots: Vec<SlotData>,
    pub blocks: Vec<BlockText<'t>>,
}

pub struct BlockText<'t> {
    /// The entry has none.
    pub name: Option<&'t str>,
    pub params: Vec<(&'t str, Type)>,
    pub source_loop: Option<SourceLoop>,
    pub insts: Vec<InstText<'t>>,
    pub terminator: TerminatorText<'t>,
    pub location: Location,
}

pub struct InstText<'t> {
    pub result: Option<(&'t str, Type)>,
    pub op: Op,
    pub args: Vec<Operand<'t>>,
    pub location: Location,
}

pub enum Operand<'t> {
    Named(&'t str),
    Address((String, i32)),
    Floating(Op, Type),
}

pub type EdgeText<'t> = (&'t str, Vec<Operand<'t>>);

pub enum TerminatorText<'t> {
    Jump(EdgeText<'t>),
    Branch(Operand<'t>, [EdgeText<'t>; 2], BranchHint),
    Switch(Operand<'t>, Vec<(u64, EdgeText<'t>)>, EdgeText<'t>),
    Return(Option<Operand<'t>>),
    Unreachable,
}

peg::parser! { pub grammar ir() for str {
    pub rule module() -> Vec<Item<'input>> = _ end()* items:(item:item() (end()+ / ![_]) { item })* { items }

    rule item() -> Item<'input>
        = key("file") name:string() { Item::File(name) }
        / key("file_asm") text:string() { Item::FileAsm(text) }
        / key("alias") alias:symbol() mark("=") target:symbol() { Item::Alias(alias, target) }
        / declaration() / data() / asm() / function()

    rule declaration() -> Item<'input>
        = key("symbol") name:symbol() linkage:one_of(LINKAGES)? used:flag("used") space:one_of(SPACES)?
          inlining:one_of(INLININGS)? purity:one_of(PURITIES)? no_return:flag("no_return")
          returns_twice:flag("returns_twice") cold:flag("cold") spares_array:flag("spares_array")
          section:section()? align:field("align")?
        {
            let (inlining, purity) = (inlining.unwrap_or_default(), purity.unwrap_or_default());
            let attributes = Attributes { inlining, purity, no_return, returns_twice, cold, spares_array, section, align };
            Item::Symbol(SymbolData { name, linkage: linkage.unwrap_or_default(), used, space: space.unwrap_or_default(), attributes })
        }

    rule data() -> Item<'input>
        = key("data") name:symbol() space:one_of(SPACES)? size:field("size") align:field("align")
          read_only:flag("read_only") section:section()? bytes:(mark("=") bytes:bytes() { bytes })?
          words:(mark(",") offset:number() mark(":") target:address() { (offset, target) })*
        {
            let (space, bytes) = (space.unwrap_or_default(), bytes.unwrap_or_default());
            Item::Data(name, Data { space, bytes, read_only, section, ..Data::zeroed(Symbol(0), size, align) }, words)
        }

    rule asm() -> Item<'input>
        = key("asm") template:string() outputs:tuple(<operand:asm_operand() ty:typed() { (ty, operand) }>)
          inputs:tuple(<asm_operand()>) clobbers:tuple(<string()>) clobbers_memory:flag("memory")
        { Item::Asm(AsmData { template, outputs, inputs, clobbers, clobbers_memory }) }

    rule asm_operand() -> AsmOperand
        = key("register") { AsmOperand::Register }
        / key("early") { AsmOperand::EarlyRegister }
        / key("immediate") { AsmOperand::Immediate }
        / name:string() { AsmOperand::Fixed(name) }
        / output:number() { AsmOperand::Tied(output) }

    rule function() -> Item<'input>
        = key("function") name:symbol() params:tuple(<definition()>) variadic:flag("variadic")
          restrict:field("restrict")? result:(mark("->") ty:one_of(TYPES) { ty })? location:location()
          mark("{") end()+ slots:slot()* entry:body() rest:block()* mark("}")
        {
            let blocks = [BlockText { params, ..entry }].into_iter().chain(rest).collect();
            let (restrict, result) = (restrict.unwrap_or(0), result.unwrap_or(Type::Void));
            Item::Function(FunctionText { name, variadic, restrict, result, location, slots, blocks })
        }

    rule slot() -> SlotData
        = word() mark("=") space:one_of(SPACES) size:field("size") align:field("align") end()+
        { SlotData { space, size, align, variable: None } }

    rule block() -> BlockText<'input>
        = name:word() params:tuple(<definition()>)? mark(":") source_loop:source_loop()? end()+ body:body()
        { BlockText { name: Some(name), params: params.unwrap_or_default(), source_loop, ..body } }

    rule source_loop() -> SourceLoop
        = key("loop") independent:flag("independent") parallel:flag("parallel") first_slot:field("first_slot")?
          no_vectorize:flag("no_vectorize") block_move:flag("block_move")
          unroll:field("unroll")? trips:field("trips")? location:location()
        { SourceLoop { location, independent, parallel, first_slot: first_slot.unwrap_or(0), no_vectorize, block_move, unroll, trips } }

    rule body() -> BlockText<'input>
        = insts:inst()* terminator:terminator() location:location() end()+
        { BlockText { name: None, params: vec![], source_loop: None, insts, terminator, location } }

    rule inst() -> InstText<'input>
        = result:(result:definition() mark("=") { result })? op:operation()
          args:operand() ** mark(",") location:location() end()+
        { InstText { result, op, args, location } }

    rule terminator() -> TerminatorText<'input>
        = key("jump") edge:edge() { TerminatorText::Jump(edge) }
        / key("branch") condition:operand() mark(",") then:edge() mark(",") otherwise:edge()
          taken:field("taken")? coherence:coherence()
          { TerminatorText::Branch(condition, [then, otherwise], BranchHint { taken, coherence, probe: None }) }
        / key("switch") value:operand() mark(",")
          mark("[") arms:(case:number() mark(":") edge:edge() { (case, edge) }) ** mark(",") mark("]")
          mark(",") default:edge()
          { TerminatorText::Switch(value, arms, default) }
        / key("return") value:operand()? { TerminatorText::Return(value) }
        / key("unreachable") { TerminatorText::Unreachable }

    rule coherence() -> Coherence
        = key("masked") { Coherence::Masked }
        / key("coherent") { Coherence::Coherent }
        / all:field("all") none:field("none") { Coherence::Measured { all, none } }
        / { Coherence::Unknown }

    rule edge() -> EdgeText<'input> = to:word() args:tuple(<operand()>)? { (to, args.unwrap_or_default()) }

    rule operand() -> Operand<'input>
        = key("undefined") ty:typed() { Operand::Floating(Op::Undefined, ty) }
        / "slot" slot:number() { Operand::Floating(Op::Slot(Slot(slot)), Type::I32) }
        / address:address() { Operand::Address(address) }
        / value:float() ty:typed() { Operand::Floating(Op::Const(evaluate::float_bits(ty, value)), ty) }
        / bits:integer() ty:typed() { Operand::Floating(Op::Const(ty.wrap(bits as u64)), ty) }
        / name:word() { Operand::Named(name) }

    rule definition() -> (&'input str, Type) = name:word() ty:typed() { (name, ty) }
    rule typed() -> Type = mark(":") ty:one_of(TYPES) { ty } / { Type::I32 }
    rule operation() -> Op = name:word() {? names::operation(name).ok_or("an operation") }
    rule section() -> String = key("section") name:string() { name }
    rule address() -> (String, i32) = name:symbol() offset:number()? { (name, offset.unwrap_or(0)) }
    rule symbol() -> String = "@" name:(string() / name:$(letter()+) _ { name.into() }) { name }

    rule location() -> Location
        = "!" file:number() ":" line:number() ":" column:number() { Location { line, column, file } }
        / { Location::default() }

    rule tuple<T>(element: rule<T>) -> Vec<T> = mark("(") items:element() ** mark(",") mark(")") { items }
    rule field<T: TryFrom<i128>>(name: &'static str) -> T = key(name) value:number() { value }
    rule flag(name: &'static str) -> bool = key(name) { true } / { false }
    rule key(name: &'static str) = found:word() {? if found == name { Ok(()) } else { Err(name) } }
    rule one_of<T: Copy>(table: Names<T>) -> T = name:word() {? names::named(table, name).ok_or("a keyword") }
    rule mark(text: &'static str) = found:$([_]*<{text.len()}>) _ {? if found == text { Ok(()) } else { Err(text) } }

    rule number<T: TryFrom<i128>>() -> T = value:integer() {? T::try_from(value).or(Err("a number in range")) }
    rule integer() -> i128
        = "0x" digits:$(hex()+) _ {? i128::from_str_radix(digits, 16).or(Err("a smaller number")) }
        / text:$(['+' | '-']? digits()) _ {? text.parse().or(Err("a smaller number")) }
    rule float() -> f64
        = text:$("-"? digits() &['.' | 'e'] ("." digits())? ("e" "-"? digits())?) _ {? text.parse().or(Err("a float")) }

    rule string() -> String = bytes:bytes() {? String::from_utf8(bytes).or(Err("UTF-8")) }
    rule bytes() -> Vec<u8> = "\"" bytes:byte()* "\"" _ { bytes }
    rule byte() -> u8
        = "\\" digits:$(hex()*<2>) {? u8::from_str_radix(digits, 16).or(Err("a byte")) }
        / !['"' | '\\'] character:[' '..='~'] { character as u8 }

    rule word() -> &'input str = !digits() name:$(letter()+) _ { name }
    rule letter() = quiet! { ['a'..='z' | 'A'..='Z' | '0'..='9' | '_' | '.' | '$'] } / expected!("a name")
    rule digits() = quiet! { ['0'..='9']+ } / expected!("a number")
    rule hex() = ['0'..='9' | 'a'..='f' | 'A'..='F']
    rule end() = "\n" _
    rule _ = quiet! { [' ' | '\t' | '\r']* (";" [^'\n']*)? }
}}
