//! Builds a module from the grammar's tree. Names such as `v7` and `b3` keep their numbers.

use rustc_hash::FxHashMap;

use super::grammar::{BlockText, EdgeText, FunctionText, Item, Operand, TerminatorText};
use crate::{
    Block, Data, Edge, Function, Location, Module, Op, Operands, Relocation, Terminator, Type,
    Value,
};

/// A name in the text, and what is wrong with it.
type Failure<'t> = (&'t str, &'static str);

/// Larger numbers are names like any other, since tables are as long as their largest number.
const NUMBER_LIMIT: u32 = 1 << 20;

pub fn module<'t>(items: Vec<Item<'t>>) -> Result<Module, Failure<'t>> {
    let mut module = Module::default();
    for item in items {
        match item {
            Item::File(name) => drop(module.files.push(name)),
            Item::FileAsm(text) => module.file_scope_asm.push(text),
            Item::Asm(asm) => drop(module.asms.push(asm)),
            Item::Symbol(data) => {
                let symbol = module.intern(&data.name);
                module.symbols[symbol] = data;
            }
            Item::Alias(alias, target) => {
                let pair = (module.intern(&alias), module.intern(&target));
                module.aliases.push(pair);
            }
            Item::Data(name, data, words) => {
                let symbol = module.intern(&name);
                let relocation = |(offset, (name, addend)): (u32, (String, i32))| Relocation {
                    offset,
                    symbol: module.intern(&name),
                    addend,
                };
                let relocations = words.into_iter().map(relocation).collect();
                module.data.push(Data {
                    symbol,
                    relocations,
                    ..data
                });
            }
            Item::Function(text) => {
                let function = function(&mut module, text)?;
                module.functions.push(function);
            }
        }
    }
    Ok(module)
}

/// Numbers the names from `first` on, and gives the number after the last.
fn number<'t>(
    names: Vec<&'t str>,
    prefix: char,
    first: u32,
) -> Result<(FxHashMap<&'t str, u32>, u32), Failure<'t>> {
    let spelled = |name: &str| {
        let digits = name.strip_prefix(prefix)?;
        let number: u32 = digits.parse().ok()?;
        ((first..NUMBER_LIMIT).contains(&number) && number.to_string() == digits).then_some(number)
    };
    let last = names.iter().filter_map(|name| spelled(name)).max();
    let mut next = last.map_or(first, |last| last + 1);
    let mut numbers = FxHashMap::default();
    for name in names {
        let number = spelled(name).unwrap_or_else(|| {
            next += 1;
            next - 1
        });
        if numbers.insert(name, number).is_some() {
            return Err((name, "is defined twice"));
        }
    }
    Ok((numbers, next))
}

fn function<'t>(module: &mut Module, text: FunctionText<'t>) -> Result<Function, Failure<'t>> {
    let mut function = Function::new(module.intern(&text.name), &[], text.result);
    (function.variadic, function.restrict) = (text.variadic, text.restrict);
    function.location = text.location;
    function.slots = text.slots.into_iter().collect();
    let definitions = text.blocks.iter().flat_map(|block| {
        let results = block.insts.iter().filter_map(|inst| inst.result);
        block.params.iter().copied().chain(results)
    });
    let (values, value_count) = number(definitions.map(|(name, _)| name).collect(), 'v', 0)?;
    let labels = text.blocks.iter().filter_map(|block| block.name);
    let (blocks, block_count) = number(labels.collect(), 'b', 1)?;
    for _ in 0..value_count {
        function.add_inst(Op::Param, Type::Void, &[], Location::default());
    }
    function
        .blocks
        .grow(block_count as usize, Default::default());
    let mut resolver = Resolver {
        module,
        function,
        values,
        blocks,
    };
    for block in text.blocks {
        resolver.block(block)?;
    }
    Ok(resolver.function)
}

struct Resolver<'m, 't> {
    module: &'m mut Module,
    function: Function,
    values: FxHashMap<&'t str, u32>,
    blocks: FxHashMap<&'t str, u32>,
}

impl<'t> Resolver<'_, 't> {
    fn block(&mut self, text: BlockText<'t>) -> Result<(), Failure<'t>> {
        let block = Block(text.name.map_or(0, |name| self.blocks[name]));
        for param in text.params {
            let value = self.define(param);
            self.function[block].params.push(value);
        }
        for inst in text.insts {
            let value = match inst.result {
                Some(result) => self.define(result),
                None => self
                    .function
                    .add_inst(inst.op, Type::Void, &[], inst.location),
            };
            let args = self.operands(inst.args)?;
            let data = &mut self.function[value];
            (data.op, data.args, data.location) = (inst.op, args, inst.location);
            self.function[block].insts.push(value);
        }
        let terminator = self.terminator(text.terminator)?;
        let data = &mut self.function[block];
        (data.terminator, data.location) = (terminator, text.location);
        data.source_loop = text.source_loop;
        Ok(())
    }

    fn define(&mut self, (name, ty): (&str, Type)) -> Value {
        let value = Value(self.values[name]);
        self.function[value].ty = ty;
        value
    }

    fn terminator(&mut self, text: TerminatorText<'t>) -> Result<Terminator, Failure<'t>> {
        Ok(match text {
            TerminatorText::Jump(edge) => Terminator::Jump(self.edge(edge)?),
            TerminatorText::Branch(condition, [then, otherwise], hint) => Terminator::Branch {
                condition: self.operand(condition)?,
                edges: [self.edge(then)?, self.edge(otherwise)?],
                hint,
            },
            TerminatorText::Switch(value, arms, default) => {
                let (cases, edges): (_, Vec<_>) = arms.into_iter().unzip();
                let edges = edges.into_iter().chain([default]);
                Terminator::Switch {
                    value: self.operand(value)?,
                    cases,
                    edges: edges
                        .map(|edge| self.edge(edge))
                        .collect::<Result<_, _>>()?,
                }
            }
            TerminatorText::Return(value) => {
                Terminator::Return(value.map(|value| self.operand(value)).transpose()?)
            }
            TerminatorText::Unreachable => Terminator::Unreachable,
        })
    }

    fn edge(&mut self, (name, args): EdgeText<'t>) -> Result<Edge, Failure<'t>> {
        let to = Block(*self.blocks.get(name).ok_or((name, "is not a block"))?);
        let args = self.operands(args)?;
        Ok(Edge { to, args })
    }

    fn operands(&mut self, texts: Vec<Operand<'t>>) -> Result<Operands, Failure<'t>> {
        texts.into_iter().map(|text| self.operand(text)).collect()
    }

    fn operand(&mut self, text: Operand<'t>) -> Result<Value, Failure<'t>> {
        Ok(match text {
            Operand::Named(name) => Value(*self.values.get(name).ok_or((name, "is not defined"))?),
            Operand::Floating(op, ty) => self.function.floating(op, ty),
            Operand::Address((name, offset)) => {
                let address = Op::Address(self.module.intern(&name), offset);
                self.function.floating(address, Type::I32)
            }
        })
    }
}
