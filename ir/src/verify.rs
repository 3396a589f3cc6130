//! Checks the invariants that every pass may assume and must keep. In a function's reachable blocks:
//!
//! 1. Every edge leads to a block other than the entry, with arguments of its parameters' types.
//! 2. A value is listed once: an [`Op::Param`] among parameters, a floating value never, any other
//!    among instructions.
//! 3. Every operand has a type other than `Void`, and is floating or defined at a point that
//!    dominates its use.
//! 4. Every instruction has the operands and the type that its [`Op`] documents. A constant has no
//!    bits beyond its type's, and a slot exists.
//! 5. An [`Op::AsmOutput`] follows its statement with only other outputs between.
//! 6. A branch tests an `I32`; a switch tests an integer against distinct values of its type and has
//!    one edge more; a return gives the function's result type.
//!
//! In a module, besides:
//!
//! 7. Every symbol and `asm` statement that is named exists, and no symbol is defined twice.
//! 8. An object's alignment is a power of two, and its contents and relocations lie within it.
//!
//! Calls are not checked against their callees, since C lets them disagree.

use std::fmt;

use rustc_hash::FxHashSet;

use crate::{
    Access, Block, Cfg, Conversion, Data, Dominators, Entity, Function, Module, Op, Space, Table,
    Terminator, Type, Value,
};

/// The first broken invariant, and where.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Violation(pub String);

impl fmt::Display for Violation {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.0)
    }
}

impl std::error::Error for Violation {}

macro_rules! require {
    ($holds:expr, $($message:tt)*) => {
        if !$holds {
            return Err(Violation(format!($($message)*)));
        }
    };
}

pub fn module(module: &Module) -> Result<(), Violation> {
    let mut defined = FxHashSet::default();
    let functions = module.functions.iter().map(|function| function.symbol);
    let data = module.data.iter().map(|data| data.symbol);
    for symbol in functions
        .chain(data)
        .chain(module.aliases.iter().map(|pair| pair.0))
    {
        require!(
            module.symbols.get(symbol).is_some(),
            "{symbol} does not exist"
        );
        require!(
            defined.insert(symbol),
            "@{} is defined twice",
            module.name(symbol)
        );
    }
    let within =
        |symbol| move |Violation(why)| Violation(format!("@{}: {why}", module.name(symbol)));
    for data in &module.data {
        object(module, data).map_err(within(data.symbol))?;
    }
    module.functions.iter().try_for_each(|body| {
        let checked = function(body).and_then(|()| references(module, body));
        checked.map_err(within(body.symbol))
    })
}

fn object(module: &Module, data: &Data) -> Result<(), Violation> {
    require!(
        data.align.is_power_of_two(),
        "its alignment is not a power of two"
    );
    let fits = data.space == Space::Local || data.bytes.len() <= data.size as usize;
    require!(fits, "its contents exceed its size");
    for word in &data.relocations {
        require!(
            word.offset.saturating_add(4) <= data.size,
            "a relocation lies outside it"
        );
        require!(
            module.symbols.get(word.symbol).is_some(),
            "{} does not exist",
            word.symbol
        );
    }
    Ok(())
}

fn references(module: &Module, function: &Function) -> Result<(), Violation> {
    for (value, inst) in function.values.iter() {
        let exists = match inst.op {
            Op::Address(symbol, _) => module.symbols.get(symbol).is_some(),
            Op::Asm(asm) => module.asms.get(asm).is_some(),
            _ => true,
        };
        require!(exists, "{value} names something that does not exist");
    }
    Ok(())
}

pub fn function(function: &Function) -> Result<(), Violation> {
    for (block, data) in function.blocks.iter() {
        for edge in data.terminator.edges() {
            let exists = edge.to.index() < function.blocks.len();
            require!(exists, "{block} leads to {}, which does not exist", edge.to);
        }
    }
    let cfg = Cfg::new(function);
    require!(
        cfg.predecessors(Function::ENTRY).is_empty(),
        "an edge leads to the entry"
    );
    let checker = Checker {
        function,
        places: places(function, &cfg)?,
        dominators: Dominators::new(&cfg),
    };
    cfg.order().iter().try_for_each(|&block| {
        let checked = checker.block(block);
        checked.map_err(|Violation(why)| Violation(format!("{block}: {why}")))
    })
}

/// A block, and a position among its parameters and instructions.
type Place = (Block, usize);

fn places(function: &Function, cfg: &Cfg) -> Result<Table<Value, Option<Place>>, Violation> {
    let mut places = Table::filled(function.values.len(), None);
    for &block in cfg.order() {
        let data = &function[block];
        for (position, &value) in data.params.iter().chain(&data.insts).enumerate() {
            require!(value.index() < places.len(), "{value} does not exist");
            let op = function[value].op;
            let belongs = !op.is_floating() && (op == Op::Param) == (position < data.params.len());
            require!(
                belongs,
                "{block}: {value} is a `{op}` and cannot be listed there"
            );
            let earlier = places[value].replace((block, position));
            require!(earlier.is_none(), "{block}: {value} is listed twice");
        }
    }
    Ok(places)
}

struct Checker<'f> {
    function: &'f Function,
    places: Table<Value, Option<Place>>,
    dominators: Dominators,
}

impl Checker<'_> {
    fn block(&self, block: Block) -> Result<(), Violation> {
        let (function, data) = (self.function, &self.function[block]);
        let mut open_asm = None;
        for (index, &value) in data.insts.iter().enumerate() {
            let inst = &function[value];
            for &arg in &inst.args {
                self.operand(arg, (block, data.params.len() + index))?;
            }
            let types = self.types(&inst.args);
            let (op, ty) = (inst.op, inst.ty);
            require!(
                well_typed(op, ty, &types),
                "{value}: `{op}` cannot take {types:?} and give {ty:?}"
            );
            match op {
                Op::Asm(_) => open_asm = Some(value),
                Op::AsmOutput(_) => {
                    require!(
                        open_asm == Some(inst.args[0]),
                        "{value} does not follow its `asm`"
                    )
                }
                _ => open_asm = None,
            }
        }
        for value in data.terminator.uses() {
            self.operand(value, (block, usize::MAX))?;
        }
        self.terminator(&data.terminator)
    }

    fn types(&self, values: &[Value]) -> smallvec::SmallVec<[Type; 8]> {
        values
            .iter()
            .map(|&value| self.function[value].ty)
            .collect()
    }

    fn operand(&self, value: Value, (block, position): Place) -> Result<(), Violation> {
        require!(value.index() < self.places.len(), "{value} does not exist");
        let inst = &self.function[value];
        require!(inst.ty != Type::Void, "{value} is used but has no result");
        match (inst.op, self.places[value]) {
            (Op::Const(bits), _) => require!(
                inst.ty.wrap(bits) == bits,
                "{value} is too wide for its type"
            ),
            (Op::Slot(slot), _) => require!(
                self.function.slots.get(slot).is_some(),
                "{slot} does not exist"
            ),
            (Op::Address(..) | Op::Undefined, _) => {}
            (_, None) => require!(false, "{value} is used but no reachable block defines it"),
            (_, Some((home, at))) => {
                let dominates =
                    self.dominators.dominates(home, block) && (home != block || at < position);
                require!(dominates, "{value} does not dominate its use");
            }
        }
        Ok(())
    }

    fn terminator(&self, terminator: &Terminator) -> Result<(), Violation> {
        for edge in terminator.edges() {
            let given = self.types(&edge.args);
            let wanted = self.types(&self.function[edge.to].params);
            require!(
                given == wanted,
                "{} takes {wanted:?} but is given {given:?}",
                edge.to
            );
        }
        let ty = terminator
            .operand()
            .map_or(Type::Void, |value| self.function[value].ty);
        match terminator {
            Terminator::Branch { .. } => require!(ty == Type::I32, "a branch tests {ty}"),
            Terminator::Switch { cases, edges, .. } => {
                require!(matches!(ty, Type::I32 | Type::I64), "a switch tests {ty}");
                require!(
                    edges.len() == cases.len() + 1,
                    "a switch needs an edge for each case and one more"
                );
                let mut seen = FxHashSet::default();
                for &case in cases {
                    require!(
                        ty.wrap(case) == case && seen.insert(case),
                        "case {case} is repeated or too wide"
                    );
                }
            }
            Terminator::Return(_) => {
                require!(
                    ty == self.function.result,
                    "it returns {ty}, not {}",
                    self.function.result
                )
            }
            Terminator::Jump(_) | Terminator::Unreachable => {}
        }
        Ok(())
    }
}

fn well_typed(op: Op, ty: Type, args: &[Type]) -> bool {
    use Type::{I32, I64, Vector, Void};
    let integer = |ty| matches!(ty, I32 | I64 | Vector);
    match (op, args) {
        (Op::Unary(_), &[a]) => integer(ty) && a == ty,
        (Op::Binary(op), &[I64, count]) if op.shifts() => ty == I64 && count == I32,
        (Op::Binary(_), &[a, b]) => integer(ty) && a == ty && b == ty,
        (Op::Compare(_), &[a, b]) => integer(a) && a == b && ty == a.truth(),
        (Op::Select, &[condition, a, b]) => {
            a == ty && b == ty && (condition == I32 || (condition, ty) == (Vector, Vector))
        }
        (Op::FloatBinary(_), &[a, b]) => ty.is_float() && a == ty && b == ty,
        (Op::FloatNeg, &[a]) => ty.is_float() && a == ty,
        (Op::FloatCompare(_), &[a, b]) => a.is_float() && a == b && ty == I32,
        (Op::Convert(conversion), &[from]) => converts(conversion, from, ty),
        (Op::Pair, [I32, I32]) => ty == I64,
        (Op::Load(access), &[address]) => accesses(access, address, ty),
        (Op::Store(access), &[address, value] | &[address, value @ Vector, Vector]) => {
            ty == Void && accesses(access, address, value)
        }
        (Op::CopyBytes { align } | Op::FillBytes { align }, [I32, I32, I32]) => {
            ty == Void && align.is_power_of_two()
        }
        (Op::Call(call), [I32, rest @ ..]) => {
            let needed = usize::from(call.named.unwrap_or(0)) + usize::from(call.masked);
            needed <= rest.len() && (!call.masked || rest.last() == Some(&Vector))
        }
        (Op::Asm(_) | Op::Builtin(_), _) | (Op::AsmOutput(_), [_]) => true,
        (Op::StackRestore, [I32]) => ty == Void,
        (Op::StackSave | Op::VariadicArguments | Op::ThreadIndex, [])
        | (Op::StackAllocate, [I32])
        | (Op::Reduce(_), [Vector] | [Vector, Vector])
        | (Op::Cell, [Vector]) => ty == I32,
        (Op::Splat | Op::Line, [I32])
        | (Op::CellIndex | Op::CallerMask, [])
        | (Op::CellShift(..), [Vector, I32]) => ty == Vector,
        _ => false,
    }
}

fn accesses(access: Access, address: Type, value: Type) -> bool {
    match (access.bytes, value) {
        (0, Type::Vector) => matches!(address, Type::I32 | Type::Vector),
        (1 | 2 | 4, Type::I32) | (4, Type::F32) | (8, Type::I64 | Type::F64) => {
            address == Type::I32
        }
        _ => false,
    }
}

fn converts(conversion: Conversion, from: Type, to: Type) -> bool {
    let integer = |ty| matches!(ty, Type::I32 | Type::I64);
    match conversion {
        Conversion::SignExtend | Conversion::ZeroExtend => (from, to) == (Type::I32, Type::I64),
        Conversion::Low | Conversion::High => (from, to) == (Type::I64, Type::I32),
        Conversion::SignedToFloat | Conversion::UnsignedToFloat => integer(from) && to.is_float(),
        Conversion::FloatToSigned | Conversion::FloatToUnsigned => from.is_float() && integer(to),
        Conversion::FloatResize => from.is_float() && to.is_float() && from != to,
        Conversion::Reinterpret => from.bits() == to.bits() && from.is_float() != to.is_float(),
    }
}
