//! Puts a function's IR into the e-graph.
//!
//! Pure operations become terms. The result of anything else is an input, and what it does (a load
//! from an address, a call of one) is a separate class, its *action*.

use connex_ir::{
    Binary, Block, Condition, Conversion, Function, Module, Op, Probe, Space, Table, Terminator,
    Type, Unary, Value,
};
use connex_isa::{BinaryOp, Direction, Fill, Mode, Reduction, UnaryOp};
use egg::Id;
use rustc_hash::FxHashMap;

use super::booleans::boolean_params;
use super::calls::tail_call;
use super::cover::Demands;
use super::graph::Graph;
use crate::code::{Base, Known};
use crate::flow::Flow;
use crate::frame::Frame;
use crate::target::Target;
use crate::target::term::Kind;
use crate::{Error, Job};

pub struct Imported {
    /// The low word of each value, and the high word of a wide one.
    pub values: Table<Value, Option<[Id; 2]>>,
    pub actions: Table<Value, Id>,
    /// The predicate of a branch, or the jump of a switch.
    pub exits: Table<Block, Id>,
    /// For the step of an induction variable, what it adds. A step is an input, since an address
    /// that mixed the values before and after it would keep both in registers.
    pub steps: FxHashMap<Value, i32>,
    pub demands: Demands,
    /// The predicates that stand for source conditions.
    pub probes: Vec<(Id, Probe)>,
}

pub fn mode_of(ty: Type) -> Mode {
    if ty == Type::Vector {
        Mode::Vector
    } else {
        Mode::Scalar
    }
}

pub fn word_count(ty: Type) -> usize {
    ty.bits().div_ceil(32) as usize
}

/// The number of the [`Kind::Input`] for a word of a value.
pub fn input_number(value: Value, word: usize) -> u32 {
    2 * value.0 + word as u32
}

/// Whether an instruction's result is a term, and not an input.
pub fn is_term(op: Op) -> bool {
    op.is_pure() && !matches!(op, Op::Builtin(_) | Op::VariadicArguments)
}

pub fn import(job: &Job, graph: &mut Graph, frame: &Frame) -> Result<Imported, Error> {
    let Job {
        function,
        flow,
        module,
        target,
        ..
    } = *job;
    let imported = Imported {
        values: Table::filled(function.values.len(), None),
        actions: Table::filled(function.values.len(), Id::default()),
        exits: Table::filled(function.blocks.len(), Id::default()),
        steps: steps(job),
        demands: Demands {
            roots: Vec::with_capacity(function.values.len()),
            homes: Vec::with_capacity(2 * function.values.len()),
            uses: Vec::with_capacity(2 * function.values.len()),
            shunned: Vec::new(),
        },
        probes: Vec::new(),
    };
    let mut importer = Importer {
        function,
        module,
        target,
        flow,
        frame,
        graph,
        imported,
        probes: function.probes.iter().copied().collect(),
        depth: 0,
    };
    let booleans = boolean_params(function, flow, job.optimizing());
    for &block in flow.cfg.order() {
        importer.depth = flow.loops.depth(block).min(255) as u8;
        for &param in &function[block].params {
            importer.input(param, booleans[param]);
        }
        let tail = tail_call(job, block);
        for &value in &function[block].insts {
            importer.instruction(value, tail == Some(value))?;
        }
        importer.terminator(block);
    }
    for constant in distributed_constants(job) {
        let [class, _] = importer.words(constant);
        importer.imported.demands.shunned.push(class);
    }
    Ok(importer.imported)
}

/// In long array loops vector registers run out first, so the scalar bank takes some of the constants
/// that no immediate can hold.
fn distributed_constants(job: &Job) -> Vec<Value> {
    const LONG: usize = 48;
    const SPARE_REGISTERS: usize = 5;
    let function = job.function;
    let mut weights = FxHashMap::<Value, f32>::default();
    for data in job
        .flow
        .loops
        .all
        .values()
        .filter(|data| data.children.is_empty())
    {
        let insts = || {
            data.blocks.iter().flat_map(|&block| {
                function[block]
                    .insts
                    .iter()
                    .map(move |&value| (&function[value], block))
            })
        };
        if insts().filter(|(inst, _)| inst.ty == Type::Vector).count() < LONG {
            continue;
        }
        for (inst, block) in insts().filter(|(inst, _)| inst.ty == Type::Vector) {
            if let Op::Compare(_)
            | Op::Binary(Binary::Mul | Binary::MulHigh | Binary::MulHighUnsigned) = inst.op
            {
                let constants = inst
                    .args
                    .iter()
                    .filter(|&&arg| function.bits_of(arg).is_some());
                constants
                    .for_each(|&arg| *weights.entry(arg).or_default() += job.flow.frequency[block]);
            }
        }
    }
    let mut constants: Vec<Value> = weights.keys().copied().collect();
    constants.sort_by(|a, b| weights[b].total_cmp(&weights[a]).then(a.cmp(b)));
    constants.truncate(SPARE_REGISTERS);
    constants
}

fn steps(job: &Job) -> FxHashMap<Value, i32> {
    let function = job.function;
    let latches = job.flow.loops.all.values().flat_map(|data| &data.latches);
    let edges = latches.flat_map(|&latch| function[latch].terminator.edges());
    let steps = edges
        .flat_map(|edge| function[edge.to].params.iter().zip(&edge.args))
        .filter_map(|(&param, &next)| {
            let &[base, amount] = &function[next].args[..] else {
                return None;
            };
            let adds = (function[next].op, function[next].ty, base)
                == (Op::Binary(Binary::Add), Type::I32, param);
            Some((
                next,
                function
                    .signed_of(amount)
                    .filter(|&amount| adds && job.target.adds_at_once(amount as i32))?
                    as i32,
            ))
        });
    steps.collect()
}

struct Importer<'a, 'r> {
    function: &'a Function,
    module: &'a Module,
    target: &'a Target<'a>,
    flow: &'a Flow,
    frame: &'a Frame,
    graph: &'a mut Graph<'r>,
    imported: Imported,
    probes: FxHashMap<Value, Probe>,
    /// The loop depth of the current block.
    depth: u8,
}

impl Importer<'_, '_> {
    fn input(&mut self, value: Value, boolean: bool) {
        let ty = self.function[value].ty;
        let mut words = [Id::default(); 2];
        for (word, id) in words.iter_mut().enumerate().take(word_count(ty)) {
            *id = self
                .graph
                .input(input_number(value, word), mode_of(ty), boolean);
            self.imported.demands.homes.push((*id, self.depth));
        }
        self.imported.values[value] = Some(words);
    }

    fn words(&mut self, value: Value) -> [Id; 2] {
        let words = self.imported.values[value].unwrap_or_else(|| self.floating(value));
        self.imported.values[value] = Some(words);
        words
    }

    /// The class of an operand.
    fn operand(&mut self, value: Value) -> Id {
        let [id, _] = self.words(value);
        self.imported.demands.uses.push(id);
        id
    }

    /// Asks for a value in registers.
    fn demand(&mut self, value: Value) {
        let words = self.words(value);
        let words = &words[..word_count(self.function[value].ty)];
        self.imported.demands.roots.extend(words);
        self.imported.demands.uses.extend(words);
    }

    /// A term that is computed in the current block.
    fn term(&mut self, kind: Kind, mode: Mode, operands: &[Id]) -> Id {
        let id = self.graph.add(kind, mode, operands);
        self.imported.demands.homes.push((id, self.depth));
        id
    }

    fn root(&mut self, kind: Kind, mode: Mode, operands: &[Id]) -> Id {
        let id = self.term(kind, mode, operands);
        self.imported.demands.roots.push(id);
        id
    }

    fn binary_with(&mut self, op: BinaryOp, mode: Mode, a: Id, b: i32) -> Id {
        let b = self.graph.number(mode, b);
        self.term(Kind::Binary(op), mode, &[a, b])
    }

    fn predicate(&mut self, value: Value) -> Id {
        let condition = self.operand(value);
        let predicate = self.term(Kind::If, mode_of(self.function[value].ty), &[condition]);
        self.imported.demands.uses.push(predicate);
        if let Some(&probe) = self.probes.get(&value) {
            self.imported.probes.push((predicate, probe));
        }
        predicate
    }

    fn floating(&mut self, value: Value) -> [Id; 2] {
        let (ty, mode) = (self.function[value].ty, mode_of(self.function[value].ty));
        let id = match self.function[value].op {
            Op::Const(bits) if word_count(ty) == 2 => {
                return [bits, bits >> 32].map(|word| self.graph.number(mode, word as i32));
            }
            Op::Const(bits) => self.graph.number(mode, bits as i32),
            Op::Address(symbol, offset) => {
                let base = match self.module.symbols[symbol].space {
                    Space::Main => Base::Symbol(symbol),
                    Space::Local => Base::Line(symbol),
                };
                self.graph.known(mode, Known::Address(base, offset))
            }
            Op::Slot(slot) => {
                let place = self.frame.slots[slot];
                let base = self.graph.add(Kind::Register(place.base), mode, &[]);
                let address = self.graph.offset(base, place.offset);
                match place.round_down {
                    Some(align) => self.binary_with(BinaryOp::And, mode, address, -(align as i32)),
                    None => address,
                }
            }
            _ => self.graph.add(Kind::Undefined, mode, &[]),
        };
        [id; 2]
    }

    fn instruction(&mut self, value: Value, is_tail: bool) -> Result<(), Error> {
        let inst = &self.function[value];
        let args = &inst.args[..];
        if is_term(inst.op) && !self.imported.steps.contains_key(&value) {
            let words = match inst.op {
                Op::Pair => [self.words(args[0])[0], self.words(args[1])[0]],
                Op::Convert(Conversion::Reinterpret) => self.words(args[0]),
                Op::Convert(Conversion::Low) => [self.words(args[0])[0]; 2],
                Op::Convert(Conversion::High) => [self.words(args[0])[1]; 2],
                _ => [self.pure(value).ok_or_else(|| self.illegal(value))?; 2],
            };
            self.imported.values[value] = Some(words);
            return Ok(());
        }
        match inst.op {
            Op::Load(access) | Op::Store(access) => {
                self.imported.actions[value] = self.access(access, args)
            }
            Op::Call(_) => {
                let callee = self.operand(args[0]);
                self.imported.actions[value] = self.root(
                    if is_tail { Kind::Jump } else { Kind::Call },
                    Mode::Scalar,
                    &[callee],
                );
                args[1..].iter().for_each(|&arg| self.demand(arg));
            }
            Op::CopyBytes { .. } | Op::FillBytes { .. } => return Err(self.illegal(value)),
            Op::AsmOutput(_) => {}
            _ => args.iter().for_each(|&arg| self.demand(arg)),
        }
        self.input(value, false);
        Ok(())
    }

    fn illegal(&self, value: Value) -> Error {
        let inst = &self.function[value];
        Error::new(
            inst.location,
            format!(
                "no code can be generated for `{}` on `{}`",
                inst.op, inst.ty
            ),
        )
    }

    fn access(&mut self, access: connex_ir::Access, args: &[Value]) -> Id {
        let (mode, bytes) = if access.is_line() {
            (Mode::Vector, 2)
        } else {
            (Mode::Scalar, access.bytes)
        };
        let address = self.operand(args[0]);
        if self.graph.use_as_address(address) {
            self.imported.demands.shunned.push(address);
        }
        match *args {
            [_, value] => {
                let operands = [address, self.operand(value)];
                self.root(Kind::Store(bytes), mode, &operands)
            }
            [_, value, mask] => {
                let operands = [address, self.operand(value), self.predicate(mask)];
                self.root(Kind::StoreWhere, mode, &operands)
            }
            _ => {
                let signed = access.signed && u32::from(bytes) * 8 < mode.bits();
                self.root(Kind::Load { bytes, signed }, mode, &[address])
            }
        }
    }

    fn pure(&mut self, value: Value) -> Option<Id> {
        let inst = &self.function[value];
        let (mode, args) = (mode_of(inst.ty), &inst.args[..]);
        if word_count(inst.ty) != 1
            || args
                .iter()
                .any(|&arg| word_count(self.function[arg].ty) != 1)
        {
            return None;
        }
        let kind = match inst.op {
            Op::Unary(Unary::Neg) => {
                let operands = [self.graph.number(mode, 0), self.operand(args[0])];
                return Some(self.term(Kind::Binary(BinaryOp::Sub), mode, &operands));
            }
            Op::Unary(Unary::Not) => {
                let operand = self.operand(args[0]);
                return Some(self.binary_with(BinaryOp::Xor, mode, operand, -1));
            }
            Op::Select => {
                let operands = [
                    self.predicate(args[0]),
                    self.operand(args[1]),
                    self.operand(args[2]),
                ];
                return Some(self.term(Kind::Select, mode, &operands));
            }
            Op::Reduce(reduction) => return Some(self.reduction(reduction, args)),
            Op::ThreadIndex if self.target.machine.threads == 1 => {
                return Some(self.graph.number(mode, 0));
            }
            op => kind_of(op)?,
        };
        let mut operands = [Id::default(); 2];
        for (operand, &arg) in operands.iter_mut().zip(args) {
            *operand = self.operand(arg);
        }
        Some(self.term(kind, mode, &operands[..args.len()]))
    }

    fn reduction(&mut self, reduction: connex_ir::Reduction, args: &[Value]) -> Id {
        let op = match reduction {
            connex_ir::Reduction::Sum => Reduction::Sum,
            connex_ir::Reduction::Max => Reduction::Max,
            connex_ir::Reduction::Or | connex_ir::Reduction::Any => Reduction::Or,
        };
        let vector = self.operand(args[0]);
        let result = match args.get(1).map(|&mask| self.predicate(mask)) {
            Some(predicate) => self.term(Kind::ReduceWhere(op), Mode::Scalar, &[vector, predicate]),
            None => self.term(Kind::Reduce(op), Mode::Scalar, &[vector]),
        };
        match reduction {
            connex_ir::Reduction::Any => self.binary_with(BinaryOp::Ne, Mode::Scalar, result, 0),
            _ => result,
        }
    }

    fn terminator(&mut self, block: Block) {
        let terminator = &self.function[block].terminator;
        match *terminator {
            Terminator::Branch { condition, .. } => {
                let predicate = self.predicate(condition);
                self.imported.demands.roots.push(predicate);
                self.imported.exits[block] = predicate;
            }
            Terminator::Switch { value, .. } => {
                debug_assert!(self.flow.tables.contains_key(&block));
                let index = self.operand(value);
                let parts = [
                    self.binary_with(BinaryOp::Shl, Mode::Scalar, index, 2),
                    self.graph
                        .known(Mode::Scalar, Known::Address(Base::Table(block), 0)),
                ];
                let entry = self.term(Kind::ADD, Mode::Scalar, &parts);
                self.graph.use_as_address(entry);
                let destination = self.term(Kind::load(Mode::Scalar), Mode::Scalar, &[entry]);
                self.imported.exits[block] = self.root(Kind::Jump, Mode::Scalar, &[destination]);
            }
            _ => terminator.uses().for_each(|value| self.demand(value)),
        }
    }
}

/// The operator that means the same as an operation, on the same operands.
pub fn kind_of(op: Op) -> Option<Kind> {
    use BinaryOp as B;
    Some(match op {
        Op::Unary(op) => Kind::Unary(match op {
            Unary::Abs => UnaryOp::Abs,
            Unary::Extend8 => UnaryOp::SignExtend8,
            Unary::Extend16 => UnaryOp::SignExtend16,
            Unary::LeadingZeros => UnaryOp::LeadingZeros,
            Unary::TrailingZeros => UnaryOp::TrailingZeros,
            Unary::CountOnes => UnaryOp::Popcount,
            Unary::Neg | Unary::Not | Unary::SwapBytes => return None,
        }),
        Op::Binary(op) => Kind::Binary(match op {
            Binary::Add => B::Add,
            Binary::Sub => B::Sub,
            Binary::Mul => B::Mul,
            Binary::MulHigh => B::MulHighS,
            Binary::MulHighUnsigned => B::MulHighU,
            Binary::Div => B::DivS,
            Binary::DivUnsigned => B::DivU,
            Binary::Rem => B::RemS,
            Binary::RemUnsigned => B::RemU,
            Binary::And => B::And,
            Binary::Or => B::Or,
            Binary::Xor => B::Xor,
            Binary::Shl => B::Shl,
            Binary::Shr => B::ShrS,
            Binary::ShrUnsigned => B::ShrU,
            Binary::RotateRight => B::RotateRight,
            Binary::Min => B::MinS,
            Binary::MinUnsigned => B::MinU,
            Binary::Max => B::MaxS,
            Binary::MaxUnsigned => B::MaxU,
        }),
        Op::Compare(condition) => Kind::Binary(match condition {
            Condition::Eq => B::Eq,
            Condition::Ne => B::Ne,
            Condition::Lt => B::LtS,
            Condition::Le => B::LeS,
            Condition::LtUnsigned => B::LtU,
            Condition::LeUnsigned => B::LeU,
        }),
        Op::Splat => Kind::Splat,
        Op::CellIndex | Op::ThreadIndex => Kind::Index,
        Op::CellShift(direction, fill) => Kind::Shift(
            match direction {
                connex_ir::Direction::Left => Direction::Left,
                connex_ir::Direction::Right => Direction::Right,
            },
            match fill {
                connex_ir::Fill::Zero => Fill::Zero,
                connex_ir::Fill::Repeat => Fill::Repeat,
                connex_ir::Fill::Rotate => Fill::Rotate,
            },
        ),
        _ => return None,
    })
}
