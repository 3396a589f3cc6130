//! What the rest of the compiler is told of a machine: costs, built-ins and gaps.

use std::ops::RangeInclusive;

use connex_ir::{Binary, InstructionBuiltin, Op, OperandClass, Type, Unary};
use connex_isa::{BinaryOp, Direction, Fill, Machine, Mode, Reduction, UnaryOp};

use crate::Backend;
use crate::code::{Base, Reg};
use crate::finish::SHIFT_WAIT;
use crate::select::probe::{costs, kind_of, mode_of};
use crate::target::sketch::Sketch;
use crate::target::term::Kind;
use crate::target::tile::{CALL_COST, UNIT};
use crate::target::traits::SHIFT_REGISTER;

/// Every instruction whose result depends on its operands alone.
pub fn builtins(machine: &Machine) -> Vec<InstructionBuiltin> {
    let builtins = machine.each_instruction().filter_map(|(id, instruction)| {
        let (result, _) = instruction.result()?;
        let class = |position: u8| match &instruction.operands()[usize::from(position)] {
            operand if operand.immediate().is_some() => OperandClass::Immediate,
            operand if operand.mode() == Mode::Vector => OperandClass::Vector,
            _ => OperandClass::Scalar,
        };
        let inputs = instruction.inputs().map(|(position, _)| position);
        instruction.is_built_in().then(|| InstructionBuiltin {
            mnemonic: instruction.syntax.mnemonic.clone(),
            index: id.0.into(),
            operands: inputs.map(class).collect(),
            result: class(result),
        })
    });
    builtins.collect()
}

impl Backend<'_> {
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
        let byte = Kind::Load {
            bytes: 1,
            signed: true,
        };
        let less = Kind::Binary(BinaryOp::LtS);
        connex_optimize::Target {
            scalar_registers: registers(Mode::Scalar),
            vector_registers: registers(Mode::Vector),
            immediates: self.immediates(),
            narrow_offsets: self.absorbs(byte, Kind::ADD, [base, Sketch::number(1)]),
            comparing_branches: self.absorbs(Kind::If, less, [base, base]),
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

    /// The constants that one instruction adds to a register.
    fn immediates(&self) -> RangeInclusive<i64> {
        let powers = (1..31).map(|bits| 1 << bits);
        let reaches = powers.take_while(|&reach| self.target.adds_at_once(reach - 1));
        let reach = i64::from(reaches.last().unwrap_or(1));
        -reach..=reach - 1
    }

    /// Whether one instruction computes `outer` of `inner` of two scalars.
    fn absorbs(&self, outer: Kind, inner: Kind, operands: [Sketch; 2]) -> bool {
        let inner = [Sketch::Op(inner, Mode::Scalar, &operands)];
        self.target
            .takes_one_step(Sketch::Op(outer, Mode::Scalar, &inner))
    }

    /// The operations that some program may need and that nothing covers, as `name:MODE`.
    pub fn uncovered(&self) -> Vec<String> {
        let machine = self.target.machine;
        let mut operators: Vec<_> = controller_operators().collect();
        operators.extend((machine.threads > 1).then_some((Kind::Index, Mode::Scalar)));
        operators.extend(array_operators().filter(|_| machine.array.is_some()));
        let costs = costs(&self.target, &self.rules, &operators);
        let gaps = operators
            .iter()
            .zip(costs)
            .filter(|(_, cost)| cost.is_none());
        let reads_shift = |(id, _)| self.target.traits_of(id).reads & SHIFT_REGISTER != 0;
        let lacks_wait =
            self.target.shift_wait.is_none() && machine.each_instruction().any(reads_shift);
        gaps.map(|((kind, mode), _)| (kind.name(), *mode))
            .chain(lacks_wait.then(|| (SHIFT_WAIT.into(), Mode::Vector)))
            .map(|(name, mode)| format!("{name}:{}", mode.name()))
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

/// What legalization leaves on scalars and on vectors alike.
fn common_operators() -> impl Iterator<Item = Kind> {
    use BinaryOp::*;
    let binary = [
        Add, Sub, And, Or, Xor, Shl, ShrS, ShrU, Eq, Ne, LtS, LeS, LtU, LeU,
    ];
    let others = [
        Kind::Unary(UnaryOp::SignExtend8),
        Kind::If,
        Kind::Number(0x1234_5678),
    ];
    binary.map(Kind::Binary).into_iter().chain(others)
}

fn controller_operators() -> impl Iterator<Item = (Kind, Mode)> {
    let others = [
        Kind::Unary(UnaryOp::SignExtend16),
        Kind::Symbol(Base::Here),
        Kind::Jump,
        Kind::Call,
    ];
    let loads = [(1, false), (1, true), (2, false), (2, true), (4, false)]
        .map(|(bytes, signed)| Kind::Load { bytes, signed });
    let kinds = common_operators()
        .chain(others)
        .chain(loads)
        .chain([1, 2, 4].map(Kind::Store));
    kinds.map(|kind| (kind, Mode::Scalar))
}

fn array_operators() -> impl Iterator<Item = (Kind, Mode)> {
    use BinaryOp::*;
    let binary = [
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
    .map(Kind::Binary);
    let others = [
        Kind::Unary(UnaryOp::Abs),
        Kind::Splat,
        Kind::Index,
        Kind::Select,
    ];
    let accesses = [
        Kind::load(Mode::Vector),
        Kind::store(Mode::Vector),
        Kind::StoreWhere,
    ];
    let shifts = Direction::ALL
        .iter()
        .flat_map(|&way| Fill::ALL.iter().map(move |&fill| Kind::Shift(way, fill)));
    let kinds = common_operators()
        .chain(binary)
        .chain(others)
        .chain(accesses)
        .chain(shifts);
    let reductions = [Reduction::Sum, Reduction::Or, Reduction::Max].into_iter();
    let reductions = reductions.flat_map(|op| [Kind::Reduce(op), Kind::ReduceWhere(op)]);
    kinds
        .map(|kind| (kind, Mode::Vector))
        .chain(reductions.map(|kind| (kind, Mode::Scalar)))
}
