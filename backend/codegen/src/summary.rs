//! What the rest of the compiler is told of a machine: costs, built-ins and gaps.

use connex_ir::{Binary, Op, Type, Unary};
use connex_isa::{BinaryOp, Direction, Fill, Mode, Reduction, UnaryOp};

use crate::Backend;
use crate::code::{Base, Reg};
use crate::select::probe::{costs, kind_of, mode_of};
use crate::target::sketch::Sketch;
use crate::target::term::Kind;
use crate::target::tile::{CALL_COST, UNIT};

/// An instruction that C can call as `__builtin_<mnemonic>`. Variants share a mnemonic.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Builtin {
    pub mnemonic: String,
    /// What [`Op::Builtin`] calls it.
    pub index: u32,
    pub operands: Vec<OperandClass>,
    pub result: OperandClass,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OperandClass {
    Scalar,
    Vector,
    Immediate,
}

impl Backend<'_> {
    /// Every instruction whose result depends on its operands alone.
    pub fn builtins(&self) -> Vec<Builtin> {
        let builtins = self
            .target
            .machine
            .each_instruction()
            .filter_map(|(id, instruction)| {
                let (result, _) = instruction.result()?;
                let class = |position: u8| match &instruction.operands()[usize::from(position)] {
                    operand if operand.immediate().is_some() => OperandClass::Immediate,
                    operand if operand.mode() == Mode::Vector => OperandClass::Vector,
                    _ => OperandClass::Scalar,
                };
                let inputs = instruction.inputs().map(|(position, _)| position);
                instruction.is_built_in().then(|| Builtin {
                    mnemonic: instruction.syntax.mnemonic.clone(),
                    index: id.0.into(),
                    operands: inputs.map(class).collect(),
                    result: class(result),
                })
            });
        builtins.collect()
    }

    /// What the optimizer needs to know.
    pub fn target(&self) -> connex_optimize::Target {
        let (target, machine) = (&self.target, self.target.machine);
        let optional = optional_operations();
        let operators = optional
            .iter()
            .map(|&(op, ty, _)| (kind_of(op).unwrap_or(Kind::Select), mode_of(ty)));
        let costs = costs(target, &self.rules, &operators.collect::<Vec<_>>());
        let priced = || {
            optional
                .iter()
                .zip(&costs)
                .filter_map(|(entry, cost)| Some((entry, (*cost)?)))
        };
        let time = |op| {
            priced()
                .find(|(entry, _)| (entry.0, entry.1) == (Op::Binary(op), Type::I32))
                .map_or(CALL_COST, |it| it.1)
                / UNIT
        };
        let registers = |mode| target.banks[mode as usize].0.count_ones();
        let base = Sketch::Reg(Reg(Reg::FIRST_VIRTUAL));
        let is_one = |sketch| {
            target
                .cover_sketch(sketch, |_| Mode::Scalar)
                .is_some_and(|(tile, _)| tile.steps.len() == 1)
        };
        let adds = |number| target.adds_at_once(number);
        let reach = (1..31)
            .map(|bits| 1 << bits)
            .take_while(|&reach| adds(reach - 1))
            .last()
            .unwrap_or(1);
        let (offset, pair) = ([base, Sketch::number(1)], [base, base]);
        let (address, less) = (
            [Sketch::Op(Kind::ADD, Mode::Scalar, &offset)],
            [Sketch::Op(Kind::Binary(BinaryOp::LtS), Mode::Scalar, &pair)],
        );
        connex_optimize::Target {
            scalar_registers: registers(Mode::Scalar),
            vector_registers: registers(Mode::Vector),
            immediates: -i64::from(reach)..=i64::from(reach) - 1,
            narrow_offsets: is_one(Sketch::Op(
                Kind::Load {
                    bytes: 1,
                    signed: true,
                },
                Mode::Scalar,
                &address,
            )),
            comparing_branches: is_one(Sketch::Op(Kind::If, Mode::Scalar, &less)),
            multiply_cost: time(Binary::Mul),
            divide_cost: time(Binary::Div),
            fetch_words: machine
                .fetch
                .filter(|fetch| fetch.refill > 0)
                .map_or(0, |fetch| fetch.block_bytes / connex_isa::INSTRUCTION_BYTES),
            cells: machine.array.map_or(0, |array| array.cells),
            threads: machine.threads,
            native: priced()
                .filter(|((.., limit), cost)| cost < limit)
                .map(|(&(op, ty, _), _)| (op, ty))
                .collect(),
        }
    }

    /// The operations that some program may need and that nothing covers, as `name:MODE`.
    pub fn uncovered(&self) -> Vec<String> {
        use BinaryOp::*;
        let machine = self.target.machine;
        let both = [
            Add, Sub, And, Or, Xor, Shl, ShrS, ShrU, Eq, Ne, LtS, LeS, LtU, LeU,
        ]
        .map(Kind::Binary);
        let both = both.into_iter().chain([
            Kind::Unary(UnaryOp::SignExtend8),
            Kind::If,
            Kind::Number(0x1234_5678),
        ]);
        let mut scalar = vec![
            Kind::Unary(UnaryOp::SignExtend16),
            Kind::Symbol(Base::Here),
            Kind::Jump,
            Kind::Call,
        ];
        for bytes in [1, 2, 4] {
            scalar.extend([
                Kind::Store(bytes),
                Kind::Load {
                    bytes,
                    signed: false,
                },
            ]);
            scalar.extend((bytes < 4).then_some(Kind::Load {
                bytes,
                signed: true,
            }));
        }
        scalar.extend((machine.threads > 1).then_some(Kind::Index));
        let mut vector = Vec::new();
        if machine.array.is_some() {
            vector.extend(
                [
                    Mul,
                    MulHighS,
                    MulHighU,
                    DivS,
                    RemS,
                    RotateRight,
                    MinS,
                    MaxS,
                    MinU,
                    MaxU,
                ]
                .map(Kind::Binary),
            );
            vector.extend([
                Kind::Unary(UnaryOp::Abs),
                Kind::Splat,
                Kind::Index,
                Kind::Select,
                Kind::StoreWhere,
            ]);
            vector.extend(
                [Kind::load(Mode::Vector), Kind::store(Mode::Vector)]
                    .into_iter()
                    .chain(both.clone()),
            );
            vector.extend(Direction::ALL.iter().flat_map(|&direction| {
                Fill::ALL
                    .iter()
                    .map(move |&fill| Kind::Shift(direction, fill))
            }));
            scalar.extend(
                [Reduction::Sum, Reduction::Or, Reduction::Max]
                    .into_iter()
                    .flat_map(|op| [Kind::Reduce(op), Kind::ReduceWhere(op)]),
            );
        }
        let scalar = both.chain(scalar).map(|kind| (kind, Mode::Scalar));
        let operators: Vec<_> = scalar
            .chain(vector.into_iter().map(|kind| (kind, Mode::Vector)))
            .collect();
        let gaps = operators
            .iter()
            .zip(costs(&self.target, &self.rules, &operators))
            .filter(|(_, cost)| cost.is_none());
        gaps.map(|((kind, mode), _)| format!("{}:{}", kind.name(), mode.name()))
            .collect()
    }
}

/// The operations that legalization can replace, each with the cost at which that is better.
fn optional_operations() -> Vec<(Op, Type, u32)> {
    use Binary::*;
    let counts = [Unary::LeadingZeros, Unary::TrailingZeros, Unary::CountOnes].map(Op::Unary);
    let called = [
        Mul,
        MulHigh,
        MulHighUnsigned,
        Div,
        DivUnsigned,
        Rem,
        RemUnsigned,
    ]
    .map(Op::Binary);
    let branched = [RotateRight, Min, Max, MinUnsigned, MaxUnsigned]
        .map(Op::Binary)
        .into_iter()
        .chain([Op::Select]);
    let cellwise = [DivUnsigned, RemUnsigned]
        .map(Op::Binary)
        .into_iter()
        .chain(counts);
    let mut operations = vec![(Op::Unary(Unary::Abs), Type::I32, 5 * UNIT)];
    operations.extend(
        called
            .into_iter()
            .chain(counts)
            .map(|op| (op, Type::I32, CALL_COST)),
    );
    operations.extend(branched.map(|op| (op, Type::I32, 3 * UNIT)));
    operations.extend(cellwise.map(|op| (op, Type::Vector, CALL_COST)));
    operations
}
