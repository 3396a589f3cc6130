//! The names of types, operations and attributes, in tables that serve both directions.

use std::fmt;

use crate::{
    Access, AliasClass, Asm, Binary, Call, Condition, Conversion, Direction, Fill, FloatBinary,
    FloatCondition, Inlining, Linkage, Op, Purity, Reduction, Space, Type, Unary,
};

pub type Names<T> = &'static [(&'static str, T)];

pub fn name_of<T: PartialEq>(names: Names<T>, item: T) -> Option<&'static str> {
    let entry = names.iter().find(|entry| entry.1 == item)?;
    Some(entry.0)
}

pub fn named<T: Copy>(names: Names<T>, name: &str) -> Option<T> {
    let entry = names.iter().find(|entry| entry.0 == name)?;
    Some(entry.1)
}

pub const TYPES: Names<Type> = &[
    ("void", Type::Void),
    ("i32", Type::I32),
    ("i64", Type::I64),
    ("f32", Type::F32),
    ("f64", Type::F64),
    ("vector", Type::Vector),
];

pub const SPACES: Names<Space> = &[("main", Space::Main), ("local", Space::Local)];

pub const LINKAGES: Names<Linkage> = &[
    ("internal", Linkage::Internal),
    ("weak", Linkage::Weak),
    ("inline_only", Linkage::InlineOnly),
];

pub const INLININGS: Names<Inlining> = &[
    ("inline", Inlining::Hinted),
    ("always_inline", Inlining::Always),
    ("never_inline", Inlining::Never),
];

pub const PURITIES: Names<Purity> = &[
    ("only_reads", Purity::OnlyReads),
    ("no_memory", Purity::NoMemory),
];

#[rustfmt::skip]
const OPERATIONS: Names<Op> = &[
    ("neg", Op::Unary(Unary::Neg)),
    ("not", Op::Unary(Unary::Not)),
    ("abs", Op::Unary(Unary::Abs)),
    ("extend8", Op::Unary(Unary::Extend8)),
    ("extend16", Op::Unary(Unary::Extend16)),
    ("leading_zeros", Op::Unary(Unary::LeadingZeros)),
    ("trailing_zeros", Op::Unary(Unary::TrailingZeros)),
    ("count_ones", Op::Unary(Unary::CountOnes)),
    ("swap_bytes", Op::Unary(Unary::SwapBytes)),
    ("add", Op::Binary(Binary::Add)),
    ("sub", Op::Binary(Binary::Sub)),
    ("mul", Op::Binary(Binary::Mul)),
    ("mul_high", Op::Binary(Binary::MulHigh)),
    ("mul_high_unsigned", Op::Binary(Binary::MulHighUnsigned)),
    ("div", Op::Binary(Binary::Div)),
    ("div_unsigned", Op::Binary(Binary::DivUnsigned)),
    ("rem", Op::Binary(Binary::Rem)),
    ("rem_unsigned", Op::Binary(Binary::RemUnsigned)),
    ("and", Op::Binary(Binary::And)),
    ("or", Op::Binary(Binary::Or)),
    ("xor", Op::Binary(Binary::Xor)),
    ("shl", Op::Binary(Binary::Shl)),
    ("shr", Op::Binary(Binary::Shr)),
    ("shr_unsigned", Op::Binary(Binary::ShrUnsigned)),
    ("rotate_right", Op::Binary(Binary::RotateRight)),
    ("min", Op::Binary(Binary::Min)),
    ("min_unsigned", Op::Binary(Binary::MinUnsigned)),
    ("max", Op::Binary(Binary::Max)),
    ("max_unsigned", Op::Binary(Binary::MaxUnsigned)),
    ("eq", Op::Compare(Condition::Eq)),
    ("ne", Op::Compare(Condition::Ne)),
    ("lt", Op::Compare(Condition::Lt)),
    ("le", Op::Compare(Condition::Le)),
    ("lt_unsigned", Op::Compare(Condition::LtUnsigned)),
    ("le_unsigned", Op::Compare(Condition::LeUnsigned)),
    ("float_add", Op::FloatBinary(FloatBinary::Add)),
    ("float_sub", Op::FloatBinary(FloatBinary::Sub)),
    ("float_mul", Op::FloatBinary(FloatBinary::Mul)),
    ("float_div", Op::FloatBinary(FloatBinary::Div)),
    ("float_eq", Op::FloatCompare(FloatCondition::Eq)),
    ("float_ne", Op::FloatCompare(FloatCondition::Ne)),
    ("float_lt", Op::FloatCompare(FloatCondition::Lt)),
    ("float_le", Op::FloatCompare(FloatCondition::Le)),
    ("float_unordered", Op::FloatCompare(FloatCondition::Unordered)),
    ("sign_extend", Op::Convert(Conversion::SignExtend)),
    ("zero_extend", Op::Convert(Conversion::ZeroExtend)),
    ("low", Op::Convert(Conversion::Low)),
    ("high", Op::Convert(Conversion::High)),
    ("signed_to_float", Op::Convert(Conversion::SignedToFloat)),
    ("unsigned_to_float", Op::Convert(Conversion::UnsignedToFloat)),
    ("float_to_signed", Op::Convert(Conversion::FloatToSigned)),
    ("float_to_unsigned", Op::Convert(Conversion::FloatToUnsigned)),
    ("float_resize", Op::Convert(Conversion::FloatResize)),
    ("reinterpret", Op::Convert(Conversion::Reinterpret)),
    ("reduce.sum", Op::Reduce(Reduction::Sum)),
    ("reduce.max", Op::Reduce(Reduction::Max)),
    ("reduce.or", Op::Reduce(Reduction::Or)),
    ("reduce.any", Op::Reduce(Reduction::Any)),
    ("cell_shift.left.zero", Op::CellShift(Direction::Left, Fill::Zero)),
    ("cell_shift.left.repeat", Op::CellShift(Direction::Left, Fill::Repeat)),
    ("cell_shift.left.rotate", Op::CellShift(Direction::Left, Fill::Rotate)),
    ("cell_shift.right.zero", Op::CellShift(Direction::Right, Fill::Zero)),
    ("cell_shift.right.repeat", Op::CellShift(Direction::Right, Fill::Repeat)),
    ("cell_shift.right.rotate", Op::CellShift(Direction::Right, Fill::Rotate)),
    ("param", Op::Param),
    ("select", Op::Select),
    ("float_neg", Op::FloatNeg),
    ("pair", Op::Pair),
    ("stack_allocate", Op::StackAllocate),
    ("stack_save", Op::StackSave),
    ("stack_restore", Op::StackRestore),
    ("variadic_arguments", Op::VariadicArguments),
    ("thread_index", Op::ThreadIndex),
    ("splat", Op::Splat),
    ("cell_index", Op::CellIndex),
    ("caller_mask", Op::CallerMask),
    ("cell", Op::Cell),
    ("line", Op::Line),
];

impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(name_of(TYPES, *self).expect("every type has a name"))
    }
}

impl fmt::Display for Op {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let flag = |set: bool, name: &'static str| if set { name } else { "" };
        match *self {
            Op::Load(access) | Op::Store(access) => {
                let load = matches!(self, Op::Load(_));
                out.write_str(if load { "load" } else { "store" })?;
                match access.bytes {
                    0 => out.write_str(".line")?,
                    bytes => write!(out, ".{bytes}")?,
                }
                out.write_str(flag(access.signed, ".signed"))?;
                out.write_str(flag(access.volatile, ".volatile"))?;
                let classes = [("class", access.class), ("path", access.path)];
                let mut given = classes.iter().filter(|it| it.1 != AliasClass::ANY);
                given.try_for_each(|(name, class)| write!(out, ".{name}{}", class.0))
            }
            Op::Call(call) => {
                out.write_str("call")?;
                if let Some(named) = call.named {
                    write!(out, ".named{named}")?;
                }
                out.write_str(flag(call.masked, ".masked"))?;
                out.write_str(flag(call.tail, ".tail"))
            }
            Op::CopyBytes { align } => write!(out, "copy_bytes.{align}"),
            Op::FillBytes { align } => write!(out, "fill_bytes.{align}"),
            Op::Asm(Asm(number)) => write!(out, "asm.{number}"),
            Op::AsmOutput(number) => write!(out, "asm_output.{number}"),
            Op::Builtin(number) => write!(out, "builtin.{number}"),
            other => match name_of(OPERATIONS, other) {
                Some(name) => out.write_str(name),
                None => write!(out, "{other:?}"),
            },
        }
    }
}

/// The type that prints as `name`.
pub fn type_named(name: &str) -> Option<Type> {
    named(TYPES, name)
}

/// Every operation that has no modifiers.
pub fn operations() -> impl Iterator<Item = Op> {
    OPERATIONS.iter().map(|&(_, op)| op)
}

/// The operation that prints as `name`.
pub fn operation(name: &str) -> Option<Op> {
    if let Some(op) = named(OPERATIONS, name) {
        return Some(op);
    }
    let words: Vec<&str> = name.split('.').collect();
    let has = |word: &str| words.contains(&word);
    let after = |prefix: &str| words.iter().find_map(|word| word.strip_prefix(prefix));
    let number = words.get(1).copied().unwrap_or_default();
    let access = Access {
        bytes: number.parse().unwrap_or(0),
        signed: has("signed"),
        volatile: has("volatile"),
        class: AliasClass(after("class").map_or(Some(0), |class| class.parse().ok())?),
        path: AliasClass(after("path").map_or(Some(0), |path| path.parse().ok())?),
    };
    let align = access.bytes;
    let op = match words[0] {
        "load" => Op::Load(access),
        "store" => Op::Store(access),
        "call" => Op::Call(Call {
            named: after("named").and_then(|count| count.parse().ok()),
            masked: has("masked"),
            tail: has("tail"),
        }),
        "copy_bytes" => Op::CopyBytes { align },
        "fill_bytes" => Op::FillBytes { align },
        "asm" => Op::Asm(Asm(number.parse().ok()?)),
        "asm_output" => Op::AsmOutput(number.parse().ok()?),
        "builtin" => Op::Builtin(number.parse().ok()?),
        _ => return None,
    };
    (op.to_string() == name).then_some(op)
}
