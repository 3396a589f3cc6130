//! Splits every `I64` into two words. Floats, and switches on an `I64`, must be gone already.

use connex_ir::{
    Access, Binary, Block, Builder, Cfg, Condition, Conversion, Function, Inst, Op, Table,
    Terminator, Type, Unary, Value,
};

use super::operations::division_name;
use super::runtime::Runtime;
use crate::edit::rewrite;
use crate::scalar::clear_unreachable;

/// The low word, then the high one.
type Words = [Value; 2];

struct Splitter<'a> {
    runtime: &'a Runtime,
    words: Table<Value, Option<Words>>,
}

pub(crate) fn split_words(function: &mut Function, runtime: &Runtime) -> bool {
    if !function.values.values().any(|inst| inst.ty == Type::I64) {
        return false;
    }
    let cfg = Cfg::new(function);
    clear_unreachable(function, &cfg);
    let words = Table::filled(function.values.len(), None);
    let mut splitter = Splitter { runtime, words };
    for &block in &cfg.order()[1..] {
        splitter.split_params(function, block);
    }
    let body = std::mem::take(&mut function[Function::ENTRY].insts);
    let mut builder = Builder::new(function, Function::ENTRY);
    for param in builder.function.params().to_vec() {
        if builder.ty(param) == Type::I64 {
            splitter.words[param] = Some(halves(&mut builder, param));
        }
    }
    let opening = std::mem::replace(&mut function[Function::ENTRY].insts, body);
    rewrite(function, |builder, inst| splitter.split(builder, inst));
    function[Function::ENTRY].insts.splice(0..0, opening);
    for &block in cfg.order() {
        splitter.split_terminator(&mut Builder::new(function, block));
    }
    let mut bindings = std::mem::take(&mut function.bindings);
    bindings.retain(|binding| function[binding.value].ty != Type::I64);
    function.bindings = bindings;
    true
}

fn halves(builder: &mut Builder, value: Value) -> Words {
    [Conversion::Low, Conversion::High].map(|half| builder.convert(half, Type::I32, value))
}

/// A `Pair` that is not folded, even of constants.
fn pair(builder: &mut Builder, words: Words) -> Value {
    let pair = (builder.function).add_inst(Op::Pair, Type::I64, &words, builder.location);
    builder.function[builder.block].insts.push(pair);
    pair
}

impl Splitter<'_> {
    fn words(&self, builder: &mut Builder, value: Value) -> Words {
        match builder.function[value].op {
            Op::Const(bits) => [bits, bits >> 32].map(|word| builder.int(word as i64)),
            Op::Undefined => [builder.function.floating(Op::Undefined, Type::I32); 2],
            _ => self.words[value].expect("a definition is split before its uses"),
        }
    }

    fn split_params(&mut self, function: &mut Function, block: Block) {
        for param in std::mem::take(&mut function[block].params) {
            if function[param].ty == Type::I64 {
                self.words[param] = Some([(); 2].map(|()| function.add_param(block, Type::I32)));
            } else {
                function[block].params.push(param);
            }
        }
    }

    fn split_terminator(&self, builder: &mut Builder) {
        let data = &mut builder.function[builder.block];
        let mut terminator = std::mem::take(&mut data.terminator);
        builder.location = data.location;
        if let Terminator::Return(Some(value)) = &mut terminator {
            *value = self.passed(builder, *value);
        }
        for edge in terminator.edges_mut() {
            for arg in std::mem::take(&mut edge.args) {
                match builder.ty(arg) {
                    Type::I64 => edge.args.extend(self.words(builder, arg)),
                    _ => edge.args.push(arg),
                }
            }
        }
        builder.terminate(terminator);
    }

    /// A value as a call or a return takes it.
    fn passed(&self, builder: &mut Builder, value: Value) -> Value {
        if builder.ty(value) != Type::I64 {
            return value;
        }
        let words = self.words(builder, value);
        pair(builder, words)
    }

    fn split(&mut self, builder: &mut Builder, value: Value) -> Option<Value> {
        let inst = &builder.function[value];
        let wide = |&value: &Value| builder.ty(value) == Type::I64;
        if !wide(&value) && !inst.args.iter().any(wide) {
            return None;
        }
        let mut inst = inst.clone();
        if let Op::Call(_) | Op::Asm(_) | Op::AsmOutput(_) | Op::Builtin(_) = inst.op {
            inst.args = (inst.args.iter().map(|&arg| self.passed(builder, arg))).collect();
            builder.function[value].args = inst.args;
            builder.function[builder.block].insts.push(value);
            if inst.ty == Type::I64 {
                self.words[value] = Some(halves(builder, value));
            }
        } else if inst.ty == Type::I64 {
            self.words[value] = Some(self.wide_result(builder, &inst));
        } else {
            return Some(self.narrow_result(builder, &inst));
        }
        Some(value)
    }

    fn narrow_result(&self, builder: &mut Builder, inst: &Inst) -> Value {
        let last = self.words(builder, inst.args[inst.args.len() - 1]);
        match inst.op {
            Op::Convert(Conversion::High) => last[1],
            Op::Compare(condition) => {
                let first = self.words(builder, inst.args[0]);
                compare(builder, condition, first, last)
            }
            Op::Store(access) => {
                for (address, word) in addresses(builder, inst.args[0]).into_iter().zip(last) {
                    builder.store(Access { bytes: 4, ..access }, address, word);
                }
                last[0]
            }
            _ => last[0],
        }
    }

    fn wide_result(&self, builder: &mut Builder, inst: &Inst) -> Words {
        let first = inst.args[0];
        match inst.op {
            Op::Pair => [first, inst.args[1]],
            Op::Convert(Conversion::SignExtend) => [first, sign(builder, first)],
            Op::Convert(Conversion::ZeroExtend) => [first, builder.int(0)],
            Op::Load(access) => addresses(builder, first)
                .map(|address| builder.load(Type::I32, Access { bytes: 4, ..access }, address)),
            Op::Select => {
                let [a, b] = [1, 2].map(|index| self.words(builder, inst.args[index]));
                select(builder, first, a, b)
            }
            Op::Unary(op) => {
                let a = self.words(builder, first);
                unary(builder, op, a)
            }
            Op::Binary(op) if op.shifts() => {
                let a = self.words(builder, first);
                shift(builder, op, a, inst.args[1])
            }
            Op::Binary(op) if op.divides() => {
                let args = [0, 1].map(|index| self.passed(builder, inst.args[index]));
                let name = division_name(op, Type::I64);
                let result = self.runtime.call(builder, &name, Type::I64, &args);
                halves(builder, result)
            }
            Op::Binary(op) => {
                let [a, b] = [0, 1].map(|index| self.words(builder, inst.args[index]));
                binary(builder, op, a, b)
            }
            op => unreachable!("{op:?} has no 64-bit result once floats are gone"),
        }
    }
}

fn addresses(builder: &mut Builder, address: Value) -> Words {
    [address, builder.binary_with(Binary::Add, address, 4)]
}

fn sign(builder: &mut Builder, word: Value) -> Value {
    builder.binary_with(Binary::Shr, word, 31)
}

fn select(builder: &mut Builder, condition: Value, a: Words, b: Words) -> Words {
    [0, 1].map(|half| builder.select(condition, a[half], b[half]))
}

fn compare(builder: &mut Builder, condition: Condition, a: Words, b: Words) -> Value {
    let zero = builder.int(0);
    let low = match condition {
        Condition::Eq | Condition::Ne => {
            let [low, high] = binary(builder, Binary::Xor, a, b);
            let difference = builder.binary(Binary::Or, low, high);
            return builder.compare(condition, difference, zero);
        }
        Condition::Lt | Condition::LtUnsigned => Condition::LtUnsigned,
        Condition::Le | Condition::LeUnsigned => Condition::LeUnsigned,
    };
    let by_high = builder.compare(condition, a[1], b[1]);
    let strict = low == Condition::LtUnsigned;
    if (if strict { b[0] } else { a[0] }) == zero {
        return by_high;
    }
    let by_low = builder.compare(low, a[0], b[0]);
    let differ = builder.compare(Condition::Ne, a[1], b[1]);
    builder.select(differ, by_high, by_low)
}

fn unary(builder: &mut Builder, op: Unary, a: Words) -> Words {
    let zero = builder.int(0);
    let low = match op {
        Unary::Neg => return binary(builder, Binary::Sub, [zero; 2], a),
        Unary::Not => return a.map(|word| builder.unary(op, word)),
        Unary::SwapBytes => return [a[1], a[0]].map(|word| builder.unary(op, word)),
        Unary::Abs => {
            let signs = [sign(builder, a[1]); 2];
            let flipped = binary(builder, Binary::Xor, a, signs);
            return binary(builder, Binary::Sub, flipped, signs);
        }
        Unary::Extend8 | Unary::Extend16 => {
            let low = builder.unary(op, a[0]);
            return [low, sign(builder, low)];
        }
        Unary::CountOnes => {
            let [low, high] = a.map(|word| builder.unary(op, word));
            builder.binary(Binary::Add, low, high)
        }
        Unary::LeadingZeros | Unary::TrailingZeros => {
            let [near, far] = if op == Unary::TrailingZeros {
                a
            } else {
                [a[1], a[0]]
            };
            let whole = builder.int(32);
            let [word, skipped] = select(builder, near, [near, zero], [far, whole]);
            let count = builder.unary(op, word);
            builder.binary(Binary::Add, count, skipped)
        }
    };
    [low, zero]
}

fn binary(builder: &mut Builder, op: Binary, a: Words, b: Words) -> Words {
    let ordered = |builder: &mut Builder, condition, [less, more]: [Words; 2]| {
        let below = compare(builder, condition, a, b);
        select(builder, below, less, more)
    };
    match op {
        Binary::Add | Binary::Sub => {
            let [low, high] = [0, 1].map(|half| builder.binary(op, a[half], b[half]));
            let left = if op == Binary::Add { low } else { a[0] };
            let carry = builder.compare(Condition::LtUnsigned, left, b[0]);
            [low, builder.binary(op, high, carry)]
        }
        Binary::Mul => multiply(builder, a, b),
        Binary::MulHigh | Binary::MulHighUnsigned => multiply_high(builder, op, a, b),
        Binary::Min => ordered(builder, Condition::Lt, [a, b]),
        Binary::Max => ordered(builder, Condition::Lt, [b, a]),
        Binary::MinUnsigned => ordered(builder, Condition::LtUnsigned, [a, b]),
        Binary::MaxUnsigned => ordered(builder, Condition::LtUnsigned, [b, a]),
        _ => [0, 1].map(|half| builder.binary(op, a[half], b[half])),
    }
}

fn is_sign_extended(function: &Function, [low, high]: Words) -> bool {
    let Inst { op, args, .. } = &function[high];
    match (function.signed_of(low), function.signed_of(high)) {
        (Some(low), Some(high)) => low >> 31 == high,
        _ => {
            *op == Op::Binary(Binary::Shr)
                && args[0] == low
                && function.bits_of(args[1]) == Some(31)
        }
    }
}

fn product(builder: &mut Builder, high: Binary, a: Value, b: Value) -> Words {
    [Binary::Mul, high].map(|op| builder.binary(op, a, b))
}

fn multiply(builder: &mut Builder, a: Words, b: Words) -> Words {
    if is_sign_extended(builder.function, a) && is_sign_extended(builder.function, b) {
        return product(builder, Binary::MulHigh, a[0], b[0]);
    }
    let [low, mut high] = product(builder, Binary::MulHighUnsigned, a[0], b[0]);
    for (x, y) in [(a[0], b[1]), (a[1], b[0])] {
        let cross = builder.binary(Binary::Mul, x, y);
        high = builder.binary(Binary::Add, high, cross);
    }
    [low, high]
}

fn multiply_high(builder: &mut Builder, op: Binary, a: Words, b: Words) -> Words {
    let zero = builder.int(0);
    let accumulate = |builder: &mut Builder, x, y, addend| {
        let product = product(builder, Binary::MulHighUnsigned, x, y);
        binary(builder, Binary::Add, product, [addend, zero])
    };
    let lowest = builder.binary(Binary::MulHighUnsigned, a[0], b[0]);
    let first = accumulate(builder, a[1], b[0], lowest);
    let second = accumulate(builder, a[0], b[1], first[0]);
    let top = accumulate(builder, a[1], b[1], first[1]);
    let mut result = binary(builder, Binary::Add, top, [second[1], zero]);
    if op == Binary::MulHigh {
        for (x, y) in [(a, b), (b, a)] {
            let signs = [sign(builder, x[1]); 2];
            let excess = binary(builder, Binary::And, y, signs);
            result = binary(builder, Binary::Sub, result, excess);
        }
    }
    result
}

/// Word shifts take their count modulo 32, so bit 5 of the count only chooses where words go.
fn shift(builder: &mut Builder, op: Binary, a: Words, count: Value) -> Words {
    let far = builder.binary_with(Binary::And, count, 32);
    let rest = builder.unary(Unary::Not, count);
    // Shifts `word`, bringing in the bits that leave `other`.
    let funnel = |builder: &mut Builder, [toward, back]: [Binary; 2], word, other| {
        let kept = builder.binary(toward, word, count);
        let once = builder.binary_with(back, other, 1);
        let brought = builder.binary(back, once, rest);
        builder.binary(Binary::Or, kept, brought)
    };
    let right = [Binary::ShrUnsigned, Binary::Shl];
    let zero = builder.int(0);
    match op {
        Binary::Shl => {
            let low = builder.binary(op, a[0], count);
            let high = funnel(builder, [op, Binary::ShrUnsigned], a[1], a[0]);
            select(builder, far, [zero, low], [low, high])
        }
        Binary::RotateRight => {
            let [low, high] = select(builder, far, [a[1], a[0]], a);
            [
                funnel(builder, right, low, high),
                funnel(builder, right, high, low),
            ]
        }
        _ => {
            let high = builder.binary(op, a[1], count);
            let low = funnel(builder, right, a[0], a[1]);
            let fill = if op == Binary::Shr {
                sign(builder, a[1])
            } else {
                zero
            };
            select(builder, far, [high, fill], [low, high])
        }
    }
}
