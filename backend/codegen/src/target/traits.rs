//! What the passes need to know of each instruction, read off its RTL once.

use connex_isa::{
    BinaryOp, Effect, Expr, ExprKind, Instruction, InstructionId, Machine, MaskChange, Mode,
    Operand, OperandKind, Place, RegisterSet, RiderId, Space, StateId, StateKind,
};

use super::effects::branch_condition;
use super::term::{Kind, Term};

/// A set of the machine's states, one bit each, with the shift register as the highest.
pub type States = u64;

pub const SHIFT_REGISTER: States = 1 << 63;

pub fn state_bit(state: StateId) -> States {
    1 << state.0.min(62)
}

#[derive(Clone, Debug)]
pub struct Traits {
    /// It sets a register operand and perhaps state, and does nothing else but fault.
    pub computes: bool,
    /// It can be dropped if nothing reads what it sets.
    pub removable: bool,
    pub may_fault: bool,
    /// The memory that it reads, and that it writes.
    pub loads: Option<Space>,
    pub stores: Option<Space>,
    /// The mask affects it.
    pub on_array: bool,
    /// Each cell of its result depends on the same cell of its operands alone.
    pub cellwise: bool,
    pub reads: States,
    pub writes: States,
    /// Some operand takes only part of its bank.
    pub restricted: bool,
    /// A bit for each operand that it writes.
    pub written: u8,
}

impl Traits {
    /// Those of a pseudo-instruction that does nothing.
    pub const NONE: Traits = Traits {
        computes: false,
        removable: false,
        may_fault: false,
        loads: None,
        stores: None,
        on_array: false,
        cellwise: false,
        reads: 0,
        writes: 0,
        restricted: false,
        written: 0,
    };
    /// Those of one that only gives a register its value.
    pub const COPY: Traits = Traits {
        computes: true,
        removable: true,
        ..Traits::NONE
    };
    pub const SELECT: Traits = Traits {
        on_array: true,
        cellwise: true,
        ..Traits::COPY
    };
    /// Those of one that may do anything.
    pub const OPAQUE: Traits = Traits {
        on_array: true,
        may_fault: true,
        writes: States::MAX,
        ..Traits::NONE
    };

    pub fn new(banks: [RegisterSet; 2], instruction: &Instruction) -> Traits {
        let mut traits = Traits {
            removable: true,
            on_array: instruction.uses_array(),
            ..Traits::NONE
        };
        for effect in &instruction.effects {
            match *effect {
                Effect::Set {
                    place: Place::Operand(position),
                    ..
                } => traits.written |= 1 << position,
                Effect::Set {
                    place: Place::State(state),
                    ..
                } => traits.writes |= state_bit(state),
                Effect::ShiftCells { .. } => traits.writes |= SHIFT_REGISTER,
                Effect::Fault { .. } => traits.may_fault = true,
                Effect::Store { access, .. } => {
                    (traits.stores, traits.removable) = (Some(access.space), false)
                }
                _ => traits.removable = false,
            }
        }
        traits.computes = traits.removable && traits.written.is_power_of_two();
        traits.restricted = instruction.operands().iter().any(|it| match it.kind {
            OperandKind::Register { mode, allowed } => banks[mode as usize].0 & !allowed.0 != 0,
            OperandKind::Immediate(_) => false,
        });
        traits.removable &= traits.written != 0 || traits.writes != 0;
        traits.cellwise = traits.computes
            && instruction
                .result()
                .is_some_and(|(_, value)| value.mode == Mode::Vector);
        instruction
            .effects
            .iter()
            .flat_map(Effect::expressions)
            .for_each(|expr| traits.note_reads(expr));
        traits
    }

    fn note_reads(&mut self, expr: &Expr) {
        match expr.kind {
            ExprKind::State(state) => self.reads |= state_bit(state),
            ExprKind::ShiftRegister => self.reads |= SHIFT_REGISTER,
            ExprKind::Load { access, .. } => {
                (self.loads, self.may_fault) = (Some(access.space), true)
            }
            ExprKind::Reduce(..) | ExprKind::Active | ExprKind::FirstActive => {
                self.cellwise = false
            }
            _ => {}
        }
        expr.children().for_each(|child| self.note_reads(child));
    }
}

/// The riders that change the mask.
#[derive(Clone, Debug, Default)]
pub struct Masks {
    /// Narrows the mask to the cells in which a flag is set, or clear.
    enter: Vec<(StateId, bool, RiderId)>,
    /// Makes every cell active again, from one level of nesting.
    pub leave: Option<RiderId>,
    pub invert: Option<RiderId>,
}

impl Masks {
    pub fn new(machine: &Machine) -> Masks {
        let mut masks = Masks::default();
        for (id, rider) in machine.each_rider() {
            match &rider.effects[..] {
                [Effect::Mask(MaskChange::Enter(condition))] => {
                    let tested = flag_test(condition)
                        .filter(|&(flag, _)| machine[flag].kind == StateKind::Flag);
                    masks
                        .enter
                        .extend(tested.map(|(flag, set)| (flag, set, id)));
                }
                [Effect::Mask(MaskChange::Leave)] => masks.leave = Some(id),
                [Effect::Mask(MaskChange::Reset)] => masks.leave = masks.leave.or(Some(id)),
                [Effect::Mask(MaskChange::Invert)] => masks.invert = Some(id),
                _ => {}
            }
        }
        masks
    }

    pub fn enter(&self, flag: StateId, set: bool) -> Option<RiderId> {
        self.enter
            .iter()
            .find(|entry| (entry.0, entry.1) == (flag, set))
            .map(|entry| entry.2)
    }

    /// Whether a region can be opened on the flag, either way, and closed again.
    pub fn tests(&self, flag: StateId) -> bool {
        self.leave.is_some()
            && self.enter(flag, true).is_some()
            && self.enter(flag, false).is_some()
    }
}

/// The flag that a condition tests, and whether it holds when that is set.
pub fn flag_test(condition: &Expr) -> Option<(StateId, bool)> {
    match &condition.kind {
        ExprKind::State(flag) => Some((*flag, true)),
        ExprKind::Binary(op, inner, constant) => {
            let (flag, set) = flag_test(inner)?;
            match (op, constant.as_constant()?) {
                (BinaryOp::Ne, 0) => Some((flag, set)),
                (BinaryOp::Eq, 0) | (BinaryOp::Xor, 1) => Some((flag, !set)),
                _ => None,
            }
        }
        _ => None,
    }
}

/// A conditional branch to a label.
#[derive(Clone, Copy, Debug)]
pub struct Branch {
    /// The position of its label.
    pub label: usize,
    /// The branch with the opposite condition, and whether it takes the first two registers exchanged.
    pub inverse: Option<(InstructionId, bool)>,
}

pub fn branches(machine: &Machine) -> Vec<Option<Branch>> {
    let conditions: Vec<Option<(Term, u8)>> =
        machine.instructions.iter().map(branch_condition).collect();
    let describe = |(branch, condition): (&Instruction, &Option<(Term, u8)>)| {
        let (condition, label) = condition.as_ref()?;
        let inverse = [false, true].into_iter().find_map(|exchanged| {
            let wanted = Some((opposite(condition, exchanged)?, *label));
            let mut others = machine.each_instruction().zip(&conditions);
            let ((id, _), _) = others.find(|&((_, other), condition)| {
                *condition == wanted && takes_operands_of(other, branch, exchanged)
            })?;
            Some((id, exchanged))
        });
        Some(Branch {
            label: usize::from(*label),
            inverse,
        })
    };
    let instructions = machine.instructions.iter();
    instructions.zip(&conditions).map(describe).collect()
}

/// Whether a branch takes all that another does, with the first two operands perhaps `exchanged`.
fn takes_operands_of(taker: &Instruction, giver: &Instruction, exchanged: bool) -> bool {
    let mut given: Vec<&OperandKind> = giver.operands().iter().map(|it| &it.kind).collect();
    if exchanged && given.len() > 1 {
        given.swap(0, 1);
    }
    let takes = |(taken, given): (&Operand, &OperandKind)| match (&taken.kind, given) {
        (OperandKind::Register { allowed, .. }, OperandKind::Register { allowed: given, .. }) => {
            given.0 & !allowed.0 == 0
        }
        (OperandKind::Immediate(taken), OperandKind::Immediate(given)) => {
            taken.pc_relative && given.pc_relative
                || taken.fits(given.min) && taken.fits(given.max) && given.scale % taken.scale == 0
        }
        _ => false,
    };
    given.len() == taker.operands().len() && taker.operands().iter().zip(given).all(takes)
}

fn opposite(predicate: &Term, exchanged: bool) -> Option<Term> {
    use BinaryOp::*;
    let Term::Node(Kind::If, mode, tested) = predicate else {
        return Some(predicate.clone().complement()).filter(|_| !exchanged);
    };
    let Term::Node(Kind::Binary(op), _, pair) = &tested[0] else {
        return Some(predicate.clone().complement()).filter(|_| !exchanged);
    };
    let pairs = [
        (Eq, Ne),
        (Ne, Eq),
        (LtS, GeS),
        (LeS, GtS),
        (LtU, GeU),
        (LeU, GtU),
    ];
    let (_, op) = pairs.into_iter().find(|(from, _)| from == op)?;
    let operands = pair.iter().map(|term| match *term {
        Term::Hole(hole @ 0..=1) if exchanged => Term::Hole(1 - hole),
        _ => term.clone(),
    });
    let comparison = Term::node(Kind::Binary(op), *mode, operands.collect());
    Some(Term::node(Kind::If, *mode, vec![comparison]))
}
