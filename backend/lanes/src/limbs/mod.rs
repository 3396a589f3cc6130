//! Splits each varying scalar into as few 16-bit limbs as its range allows.
//!
//! The result is still a lane program with the same control flow, but its only varying scalars are
//! branch conditions, each the `Cell` of a vector of zeros and ones. Every limb of every value is
//! written out exactly; dead code removal then drops the limbs that nothing reads.

mod divide;
mod float;
mod idioms;
mod integer;
mod limb;
mod number;
mod shift;

use connex_ir::{
    Binary, Block, Conversion, FloatBinary, Function, Inst, Op, Operands, Table, Terminator, Type,
    Value,
};
use connex_optimize::Target;
use connex_optimize::analysis::{Flow, Range, Ranges};
use connex_optimize::edit::Replacements;

use crate::Obstacle;
use float::Float;
use limb::{Limb, Writer};
use number::{Number, Shape};

/// One operation can become a thousand, and each takes some kilobytes to compile.
const MOST_VALUES: usize = 200_000;

pub fn split(
    function: &mut Function,
    varying: &Table<Value, bool>,
    target: &Target,
) -> Result<(), Obstacle> {
    let flow = Flow::new(function);
    let analyzed = for_analysis(function, target);
    let source = &function.clone();
    let writer = Writer::new(function.clone(), target);
    let mut splitter = Splitter {
        source,
        ranges: Ranges::inductive(&analyzed, &flow),
        flow: &flow,
        homes: source.homes(&flow.cfg),
        writer: &writer,
        varying,
        numbers: Table::filled(function.values.len(), None),
        lines: Replacements::default(),
    };
    for &block in flow.cfg.order() {
        splitter.split_params(block);
    }
    for &block in flow.cfg.order() {
        splitter.split_block(block)?;
    }
    let lines = splitter.lines;
    std::mem::swap(function, &mut writer.function());
    lines.apply(function);
    Ok(())
}

/// The same values with tighter ranges: an undefined argument is taken for zero, and a cell's
/// number for one below the count of cells.
fn for_analysis(function: &Function, target: &Target) -> Function {
    let mut copy = function.clone();
    for block in function.blocks.keys() {
        let mut terminator = std::mem::take(&mut copy[block].terminator);
        let edges = terminator.edges_mut().iter_mut();
        for arg in edges.flat_map(|edge| &mut edge.args) {
            if function[*arg].op == Op::Undefined {
                *arg = copy.constant(function[*arg].ty, 0);
            }
        }
        copy[block].terminator = terminator;
        let insts = function[block].insts.iter();
        for &inst in insts.filter(|&&inst| function[inst].op == Op::CellIndex) {
            let any = copy.floating(Op::Undefined, Type::Vector);
            let last = copy.constant(Type::Vector, i64::from(target.cells) - 1);
            (copy[inst].op, copy[inst].args) =
                (Op::Binary(Binary::MinUnsigned), [any, last][..].into());
        }
    }
    copy
}

/// The limbs that hold a range.
pub fn count(range: Range) -> usize {
    Shape::of(range).limbs
}

fn width(ty: Type) -> usize {
    ty.bits() as usize / 16
}

struct Splitter<'w> {
    source: &'w Function,
    ranges: Ranges<'w>,
    flow: &'w Flow,
    homes: Table<Value, Option<Block>>,
    writer: &'w Writer<'w>,
    varying: &'w Table<Value, bool>,
    numbers: Table<Value, Option<Number<'w>>>,
    /// The vectors that stand for instructions which made a vector of varying scalars.
    lines: Replacements,
}

impl<'w> Splitter<'w> {
    fn range(&self, value: Value) -> Range {
        self.ranges.of(self.source, value)
    }

    fn split_params(&mut self, block: Block) {
        self.writer.function()[block].params.clear();
        for &param in &self.source[block].params {
            if !self.varying[param] {
                self.writer.function()[block].params.push(param);
                continue;
            }
            self.numbers[param] = Some(Shape::of(self.range(param)).with(|_| {
                let limb = self.writer.function().add_param(block, Type::Vector);
                self.writer.limb(limb)
            }));
        }
    }

    fn split_block(&mut self, block: Block) -> Result<(), Obstacle> {
        self.writer.function()[block].insts.clear();
        self.writer.move_to(block);
        for &inst in &self.source[block].insts {
            let data = &self.source[inst];
            if self.writer.function().values.len() > MOST_VALUES {
                return Err(Obstacle::new(
                    data.location,
                    "its code for the array would be too long",
                ));
            }
            self.writer.locate(data.location);
            if self.varying[inst] {
                self.numbers[inst] = Some(self.compute(inst, block)?.within(self.range(inst)));
            } else {
                self.keep(inst, block)?;
            }
        }
        self.writer.locate(self.source[block].location);
        let terminator = self.split_terminator(block);
        self.writer.build(|builder| builder.terminate(terminator));
        Ok(())
    }

    /// An operand as it is known in a block.
    fn number(&self, value: Value, block: Block) -> Number<'w> {
        let range = self.ranges.at(self.source, value, block);
        if let Some(number) = &self.numbers[value] {
            return number.within(range);
        }
        let distributed = Shape::of(range).with(|index| self.distribute(value, index));
        distributed.within(range)
    }

    /// One limb of a scalar that the controller holds.
    fn distribute(&self, mut value: Value, index: usize) -> Limb<'w> {
        let limb = self.writer.build(|builder| {
            let ty = builder.ty(value);
            if ty.is_float() {
                let bits = if ty == Type::F32 {
                    Type::I32
                } else {
                    Type::I64
                };
                value = builder.convert(Conversion::Reinterpret, bits, value);
            }
            if ty.bits() == 64 {
                let word = [Conversion::Low, Conversion::High][index / 2];
                value = builder.convert(word, Type::I32, value);
            }
            let moved = builder.binary_with(Binary::Shr, value, 16 * (index as i64 % 2));
            builder.splat(moved)
        });
        self.writer.limb(limb)
    }

    /// The number of an instruction whose scalar result varies.
    fn compute(&self, inst: Value, block: Block) -> Result<Number<'w>, Obstacle> {
        let Inst { op, ty, args, .. } = &self.source[inst];
        let from = self.source[args[0]].ty;
        if *op == Op::Cell {
            return Ok(self.writer.limb(self.lines.resolve(args[0])).into());
        }
        if args.iter().any(|&arg| self.source[arg].ty == Type::Vector) {
            return Err(self.obstacle(inst));
        }
        if let Some(number) = self.idiom(inst, block) {
            return Ok(number);
        }
        let numbers: Vec<_> = args.iter().map(|&arg| self.number(arg, block)).collect();
        let shape = Shape::of(self.range(inst));
        Ok(match (*op, &numbers[..]) {
            (Op::Unary(op), [a]) => integer::unary(op, a, width(from), shape),
            (Op::Binary(op), [a, b]) => integer::binary(op, [a, b], width(from), shape),
            (Op::Compare(condition), [a, b]) => {
                integer::compare(condition, [a, b], width(from)).into()
            }
            (Op::Select, [condition, a, b]) => Number::select(condition.folded(), a, b, shape),
            (Op::Pair, [low, high]) => shape.with(|index| [low, high][index / 2].limb(index % 2)),
            (
                Op::Convert(Conversion::SignExtend | Conversion::Low | Conversion::Reinterpret),
                [a],
            ) => a.clone(),
            (Op::Convert(Conversion::ZeroExtend), [a]) => a.as_unsigned(2),
            (Op::Convert(Conversion::High), [a]) => a.shift_right(32),
            (Op::FloatNeg, [a]) => {
                let sign = Number::constant(self.writer, 1 << (ty.bits() - 1));
                integer::binary(Binary::Xor, [a, &sign], width(from), shape)
            }
            _ if from == Type::F64 || *ty == Type::F64 => return Err(self.obstacle(inst)),
            _ => single_precision(*op, &numbers, width(from), width(*ty))
                .ok_or_else(|| self.obstacle(inst))?,
        })
    }

    /// Keeps an instruction whose result is uniform, a vector or nothing, handing it any varying
    /// operand as a vector.
    fn keep(&mut self, inst: Value, block: Block) -> Result<(), Obstacle> {
        let data = &self.source[inst];
        let mut args = data.args.clone();
        for (position, arg) in args.iter_mut().enumerate() {
            match data.op {
                Op::Line | Op::Splat if self.varying[*arg] => {
                    self.lines
                        .insert(inst, self.number(*arg, block).low().value);
                    return Ok(());
                }
                _ if !self.varying[*arg] => {}
                Op::Select => *arg = self.number(*arg, block).folded().value,
                Op::Load(access) | Op::Store(access) if access.is_line() && position == 0 => {
                    *arg = self.number(*arg, block).low().value;
                }
                _ => return Err(self.obstacle(inst)),
            }
        }
        self.writer.build(|builder| {
            let kept = &mut builder.function[inst];
            (kept.op, kept.args) = (
                if data.op == Op::Line {
                    Op::Splat
                } else {
                    data.op
                },
                args,
            );
            builder.function[builder.block].insts.push(inst);
        });
        Ok(())
    }

    fn obstacle(&self, inst: Value) -> Obstacle {
        let data = &self.source[inst];
        let reason = match data.op {
            Op::Load(_) => "it reads main memory at an address that differs between cells",
            Op::Store(_) | Op::CopyBytes { .. } | Op::FillBytes { .. } => {
                "it writes main memory with an address or value that differs between cells"
            }
            Op::Call(_) => "it calls a function with arguments that differ between cells",
            Op::FloatBinary(_) | Op::FloatCompare(_) | Op::Convert(_) => {
                "it computes in double precision, and the array has only `float`"
            }
            op => {
                return Obstacle::new(
                    data.location,
                    format!("`{op}` needs operands that are the same in every cell"),
                );
            }
        };
        Obstacle::new(data.location, reason)
    }

    fn split_terminator(&self, block: Block) -> Terminator {
        let mut terminator = self.source[block].terminator.clone();
        for edge in terminator.edges_mut() {
            let mut args = Operands::new();
            for (&param, &arg) in self.source[edge.to].params.iter().zip(&edge.args) {
                match self.numbers[param].as_ref().map(Number::shape) {
                    None => args.push(arg),
                    Some(shape) if self.source[arg].op == Op::Undefined => {
                        let any = self.writer.function().floating(Op::Undefined, Type::Vector);
                        args.resize(args.len() + shape.limbs, any);
                    }
                    Some(shape) => {
                        let limbs = self.number(arg, block).fit(shape).limbs;
                        args.extend(limbs.iter().map(|limb| limb.value));
                    }
                }
            }
            edge.args = args;
        }
        if let Terminator::Branch { condition, .. } = &mut terminator
            && self.varying[*condition]
        {
            let holds = self.number(*condition, block).folded().truth().value;
            *condition = self
                .writer
                .build(|builder| builder.inst(Op::Cell, Type::I32, &[holds]));
        }
        terminator
    }
}

/// `from` and `to` are the limbs of the first operand's type and of the result's.
fn single_precision<'w>(op: Op, args: &[Number<'w>], from: usize, to: usize) -> Option<Number<'w>> {
    let float = |index: usize| Float::from(&args[index]);
    let truncated = |signed| float(0).truncated(Shape { limbs: to, signed });
    Some(match op {
        Op::FloatBinary(FloatBinary::Add) => float(0).add(float(1)).bits(),
        Op::FloatBinary(FloatBinary::Sub) => float(0).add(float(1).negated()).bits(),
        Op::FloatBinary(FloatBinary::Mul) => float(0).multiply(float(1)).bits(),
        Op::FloatBinary(FloatBinary::Div) => float(0).divide(float(1)).bits(),
        Op::FloatCompare(condition) => float(0).compare(condition, float(1)).into(),
        Op::Convert(Conversion::SignedToFloat) => Float::nearest(&args[0]).bits(),
        Op::Convert(Conversion::UnsignedToFloat) => {
            Float::nearest(&args[0].as_unsigned(from)).bits()
        }
        Op::Convert(Conversion::FloatToSigned) => truncated(true),
        Op::Convert(Conversion::FloatToUnsigned) => truncated(false),
        _ => return None,
    })
}
