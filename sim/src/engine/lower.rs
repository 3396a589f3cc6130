//! From one decoded instruction's RTL to steps.
//!
//! The steps come in two runs. The first computes into scratch space and makes every check. The
//! second, the *commits*, changes the thread and the memories, in an order that lets each still
//! read the state from before the instruction. Only the first commit can bail.

use std::ops::Range;

use connex_isa::{
    BinaryOp, Decoded, Effect, Expr, ExprKind, Fill, Machine, MaskChange, Mode, Reduction, Space,
};

use super::step::{Action, Kernel, Scalar, Step, Word};
use crate::fault::Access;
use crate::reference::{Bound, Part};
use crate::state::location::Location;
use crate::state::thread::{
    Home, INDEX_LINE, INDEX_SLOT, Layout, MASK_LINE, SHIFT_LINE, ZERO_SLOT,
};

/// The steps of the instruction at `address`; `None` if only the reference can run it.
pub(super) fn lower(
    machine: &Machine,
    layout: &Layout,
    decoded: &Decoded,
    address: u32,
) -> Option<Vec<Step>> {
    let mut lowering = Lowering {
        machine,
        layout,
        address,
        free_slots: layout.scratch_slots.clone(),
        free_lines: layout.scratch_lines.clone(),
        steps: Vec::new(),
        commits: Vec::new(),
        store: None,
        ending: None,
    };
    for part in Part::both(machine, decoded) {
        for effect in &part.instruction.effects {
            lowering.effect(effect, part)?;
        }
    }
    lowering.finish()
}

struct Lowering<'a> {
    machine: &'a Machine,
    layout: &'a Layout,
    address: u32,
    free_slots: Range<u8>,
    free_lines: Range<u8>,
    steps: Vec<Step>,
    commits: Vec<Step>,
    /// The store to main memory, which is the first commit.
    store: Option<Step>,
    /// The jump or wait, which is the last.
    ending: Option<Step>,
}

impl Lowering<'_> {
    fn effect(&mut self, effect: &Effect, part: Part) -> Option<()> {
        match effect {
            Effect::Set { place, value } => self.set(part.location(*place), value, part)?,
            Effect::Store {
                condition,
                access,
                address,
                value,
            } => match (access.space, condition) {
                (Space::Main, _) => {
                    self.store_main(condition.as_ref(), access.bytes, address, value, part)?
                }
                (Space::Local, None) => {
                    let value = self.home(value, part)?;
                    let step = self.local_access(address, Some(value), part)?;
                    self.commit(step, None, part);
                }
                (Space::Local, Some(_)) => return None,
            },
            Effect::Jump { condition, target } => {
                let target = self.word(target, part)?;
                let jump = match condition {
                    Some(condition) => self.branch(condition, target, part)?,
                    None => Step::scalar(Scalar::Jump, &[], target),
                };
                self.end_with(jump)?;
            }
            Effect::Fault { condition, .. } => {
                let mut holds = self.home(condition.as_ref()?, part)?;
                if let Home::Line(_) = holds {
                    let any = Kernel::Reduce(Reduction::Or);
                    holds = self.compute(Step::kernel(any, &[holds], Word::ZERO))?;
                }
                self.check(Scalar::Check, Word::slot(holds.number()));
            }
            Effect::ShiftCells {
                direction,
                fill,
                value,
                count,
            } => {
                self.check(Scalar::CheckShift, Word::ZERO);
                let (value, count) = (self.home(value, part)?, self.home(count, part)?);
                let distance = self.start_shift(*fill, count)?;
                let shift = Step::kernel(Kernel::Shift(*direction, *fill), &[value], distance);
                self.commit(shift, Some(Home::Line(SHIFT_LINE)), part);
            }
            Effect::Mask(change) => self.change_mask(change, part)?,
            Effect::Wait(event) => {
                let latency = Word::constant(part.instruction.latency);
                part.masked.then_some(())?;
                self.end_with(Step::scalar(Scalar::Wait(*event), &[], latency))?;
            }
            Effect::SetMailbox { .. } | Effect::Stop | Effect::SystemCall => return None,
        }
        Some(())
    }

    fn store_main(
        &mut self,
        condition: Option<&Expr>,
        bytes: u8,
        address: &Expr,
        value: &Expr,
        part: Part,
    ) -> Option<()> {
        let unless = match condition {
            Some(condition) => {
                let holds = self.home(condition, part)?;
                self.compute(Step::scalar(
                    Scalar::Binary(BinaryOp::Eq),
                    &[holds],
                    Word::ZERO,
                ))?
            }
            None => Home::Slot(ZERO_SLOT),
        };
        let inputs = [self.home(value, part)?, unless];
        let store = Step::scalar(Scalar::Store { bytes }, &inputs, self.word(address, part)?);
        self.store.replace(store).is_none().then_some(())
    }

    fn change_mask(&mut self, change: &MaskChange, part: Part) -> Option<()> {
        let (kernel, condition) = match change {
            MaskChange::Reset => (Kernel::ResetMask, None),
            MaskChange::Enter(kept) => (Kernel::EnterMask, Some(self.home(kept, part)?)),
            MaskChange::Invert => (Kernel::InvertMask, None),
            MaskChange::Leave => (Kernel::LeaveMask, None),
        };
        let is_first = !self.commits.iter().any(Step::changes_mask);
        is_first.then(|| {
            self.commits
                .push(Step::kernel(kernel, condition.as_slice(), Word::ZERO))
        })
    }

    fn set(&mut self, location: Location, value: &Expr, part: Part) -> Option<()> {
        let mut step = self.step(value, part)?;
        let is_truth = |expr: &Expr| match expr.kind {
            ExprKind::Binary(op, ..) => op.is_comparison() || op == BinaryOp::Carry,
            _ => expr.kind == ExprKind::Active,
        };
        if location.is_flag(self.machine) && !is_truth(value) {
            step = Step::kernel(
                Kernel::BinaryWord(BinaryOp::Ne),
                &[self.compute(step)?],
                Word::ZERO,
            );
        }
        let enables = self.machine.interrupts.iter();
        let mut enables = enables.flat_map(|all| [all.hardware.enable, all.software.enable]);
        // Only the scheduler knows what an interrupt enable changes.
        enables
            .all(|enable| location != Location::State(enable))
            .then_some(())?;
        match location.home(self.layout) {
            Home::Slot(ZERO_SLOT) if !is_load(&step) => {}
            Home::Slot(ZERO_SLOT) => _ = self.compute(step)?,
            home => self.commit(step, Some(home), part),
        }
        Some(())
    }

    fn branch(&mut self, condition: &Expr, target: Word, part: Part) -> Option<Step> {
        let (op, a, b) = match &condition.kind {
            ExprKind::Binary(op, a, b) => (*op, self.home(a, part)?, self.home(b, part)?),
            _ => (
                BinaryOp::Ne,
                self.home(condition, part)?,
                Home::Slot(ZERO_SLOT),
            ),
        };
        Some(Step::scalar(Scalar::Branch(op), &[a, b], target))
    }

    /// Commits the end of a shift by `count`, and gives its distance.
    fn start_shift(&mut self, fill: Fill, count: Home) -> Option<Word> {
        let array = self.machine.array?;
        let mut apply =
            |op, a, b| self.compute(Step::scalar(Scalar::Binary(op), &[a], Word::constant(b)));
        let distance = match fill {
            Fill::Rotate => apply(BinaryOp::And, count, array.cells - 1)?,
            Fill::Zero | Fill::Repeat => apply(BinaryOp::MinU, count, array.cells)?,
        };
        let moving = match array.shift_step {
            1 => distance,
            step => apply(BinaryOp::Mul, distance, step)?,
        };
        let duration = Word {
            slot: moving.number(),
            offset: array.shift_start,
        };
        (self.commits).push(Step::scalar(Scalar::StartShift, &[], duration));
        Some(Word::slot(distance.number()))
    }

    /// Checks an access to local memory, and gives the step that stores `value` or else loads.
    fn local_access(&mut self, address: &Expr, value: Option<Home>, part: Part) -> Option<Step> {
        let access = value.map_or(Access::Load, |_| Access::Store);
        if address.mode == Mode::Scalar {
            let address = self.word(address, part)?;
            self.check(Scalar::CheckLine(access), address);
            let kernel = value.map_or(Kernel::Load, |_| Kernel::Store);
            return Some(Step::kernel(kernel, value.as_slice(), address));
        }
        // The kernels that follow each cell's address know only of active cells.
        part.masked.then_some(())?;
        let addresses = self.home(address, part)?;
        (self.steps).push(Step::kernel(
            Kernel::CheckColumns(access),
            &[addresses],
            Word::ZERO,
        ));
        Some(match value {
            Some(value) => Step::kernel(Kernel::Scatter, &[addresses, value], Word::ZERO),
            None => Step::kernel(Kernel::Gather, &[addresses], Word::ZERO),
        })
    }

    fn check(&mut self, check: Scalar, word: Word) {
        self.steps.push(Step::scalar(check, &[], word));
    }

    fn commit(&mut self, step: Step, to: Option<Home>, part: Part) {
        let masked = part.masked && !matches!(to, Some(Home::Slot(_)));
        self.commits.push(Step { to, masked, ..step });
    }

    fn end_with(&mut self, step: Step) -> Option<()> {
        self.ending.replace(step).is_none().then_some(())
    }

    /// Runs `step` into scratch space, unless an earlier step has computed the same.
    fn compute(&mut self, step: Step) -> Option<Home> {
        if let Some(home) = self.computed(step) {
            return Some(home);
        }
        let to = match step.action {
            Action::Scalar(_) | Action::Array(Kernel::Reduce(_)) => {
                Home::Slot(self.free_slots.next()?)
            }
            Action::Array(_) => Home::Line(self.free_lines.next()?),
        };
        self.steps.push(Step {
            to: Some(to),
            ..step
        });
        Some(to)
    }

    fn computed(&self, step: Step) -> Option<Home> {
        let same = |earlier: &&Step| {
            Step {
                to: None,
                ..**earlier
            } == step
        };
        self.steps.iter().find(same)?.to
    }

    fn home(&mut self, expr: &Expr, part: Part) -> Option<Home> {
        let step = self.step(expr, part)?;
        match step.action {
            Action::Scalar(Scalar::Copy) if step.word.offset == 0 => {
                Some(Home::Slot(step.word.slot))
            }
            Action::Array(Kernel::Copy) => step.inputs[0],
            _ => self.compute(step),
        }
    }

    fn word(&mut self, expr: &Expr, part: Part) -> Option<Word> {
        let step = self.step(expr, part)?;
        match step.action {
            Action::Scalar(Scalar::Copy) => Some(step.word),
            _ => Some(Word::slot(self.compute(step)?.number())),
        }
    }

    /// The step that gives `expr`, after those that give its inputs.
    fn step(&mut self, expr: &Expr, part: Part) -> Option<Step> {
        let is_scalar = expr.mode == Mode::Scalar;
        let either = |scalar, kernel| match is_scalar {
            true => Action::Scalar(scalar),
            false => Action::Array(kernel),
        };
        let word = |word| Step::new(either(Scalar::Copy, Kernel::Splat), &[], word);
        let contents = |location: Location| Step::copy(location.home(self.layout));
        Some(match &expr.kind {
            ExprKind::Const(value) => word(Word::constant(*value)),
            ExprKind::Pc => word(Word::constant(self.address)),
            ExprKind::Operand(position) => match part.operand(*position) {
                Bound::Location(location) => contents(location),
                Bound::Immediate(value) => word(Word::constant(value)),
            },
            ExprKind::Register(register) => contents(Location::Register(*register)),
            ExprKind::State(state) => contents(Location::State(*state)),
            ExprKind::Splat(a) => word(self.word(a, part)?),
            ExprKind::Index if is_scalar => Step::copy(Home::Slot(INDEX_SLOT)),
            ExprKind::Index => Step::copy(Home::Line(INDEX_LINE)),
            ExprKind::Unary(op, a) => {
                let action = either(Scalar::Unary(*op), Kernel::Unary(*op));
                Step::new(action, &[self.home(a, part)?], Word::ZERO)
            }
            ExprKind::Binary(op, a, b) if is_scalar => self.scalar_binary(*op, a, b, part)?,
            ExprKind::Binary(op, a, b) => self.array_binary(*op, a, b, part)?,
            ExprKind::Select(a, b, c) => {
                let inputs = [
                    self.home(a, part)?,
                    self.home(b, part)?,
                    self.home(c, part)?,
                ];
                Step::new(either(Scalar::Select, Kernel::Select), &inputs, Word::ZERO)
            }
            &ExprKind::Load {
                access,
                signed,
                ref address,
            } if access.space == Space::Main => {
                let bytes = access.bytes;
                Step::scalar(
                    Scalar::Load { bytes, signed },
                    &[],
                    self.word(address, part)?,
                )
            }
            ExprKind::Load { address, .. } => self.local_access(address, None, part)?,
            ExprKind::Reduce(reduction, a) => self.reduce(*reduction, a, part)?,
            ExprKind::Active => {
                let mask = [Home::Line(MASK_LINE)];
                Step::kernel(Kernel::BinaryWord(BinaryOp::And), &mask, Word::constant(1))
            }
            ExprKind::FirstActive => Step::kernel(Kernel::FirstActive, &[], Word::ZERO),
            ExprKind::ShiftRegister => {
                self.check(Scalar::CheckShift, Word::ZERO);
                Step::copy(Home::Line(SHIFT_LINE))
            }
            ExprKind::Mailbox(..) | ExprKind::Counter(_) => return None,
        })
    }

    fn reduce(&mut self, reduction: Reduction, a: &Expr, part: Part) -> Option<Step> {
        if reduction == Reduction::Or
            && let Some(value) = a.as_constant()
        {
            let extended = Word::constant(Mode::Vector.signed(value) as u32);
            return Some(Step::scalar(Scalar::IfActive, &[], extended));
        }
        let cells = self.home(a, part)?;
        Some(Step::kernel(
            Kernel::Reduce(reduction),
            &[cells],
            Word::ZERO,
        ))
    }

    fn array_binary(&mut self, op: BinaryOp, a: &Expr, b: &Expr, part: Part) -> Option<Step> {
        let a = self.home(a, part)?;
        Some(match &b.kind {
            ExprKind::Const(_) | ExprKind::Splat(_) => {
                Step::kernel(Kernel::BinaryWord(op), &[a], self.step(b, part)?.word)
            }
            _ => Step::kernel(Kernel::Binary(op), &[a, self.home(b, part)?], Word::ZERO),
        })
    }

    fn scalar_binary(&mut self, op: BinaryOp, a: &Expr, b: &Expr, part: Part) -> Option<Step> {
        let (left, right) = (self.word(a, part)?, self.word(b, part)?);
        let offset = op.apply(Mode::Scalar, left.offset, right.offset);
        let folded = match (op, left.slot, right.slot) {
            (_, ZERO_SLOT, ZERO_SLOT) => Word::constant(offset),
            (BinaryOp::Add | BinaryOp::Sub, slot, ZERO_SLOT) | (BinaryOp::Add, ZERO_SLOT, slot) => {
                Word { slot, offset }
            }
            _ => {
                return Some(Step::scalar(
                    Scalar::Binary(op),
                    &[self.home(a, part)?],
                    right,
                ));
            }
        };
        Some(Step::scalar(Scalar::Copy, &[], folded))
    }

    fn finish(mut self) -> Option<Vec<Step>> {
        // A load stays a commit only where nothing can have changed before it bails.
        let alone = self.commits.len() == 1 && self.store.is_none();
        let mut commits = std::mem::take(&mut self.commits);
        for commit in &mut commits {
            let value = Step {
                to: None,
                masked: false,
                ..*commit
            };
            let reads_memory = matches!(value.action, Action::Array(Kernel::Load | Kernel::Gather));
            if self.computed(value).is_some() || !alone && (is_load(commit) || reads_memory) {
                let (to, masked) = (commit.to, commit.masked);
                *commit = Step {
                    to,
                    masked,
                    ..Step::copy(self.compute(value)?)
                };
            }
        }
        let written = |commit: &Step| commit.to;
        let homes: Vec<Home> = commits.iter().filter_map(written).collect();
        (1..homes.len())
            .all(|at| !homes[..at].contains(&homes[at]))
            .then_some(())?;
        // A trace has room for one reason why an instruction's timing varies.
        let shifts = commits
            .iter()
            .any(|step| step.action == Action::Scalar(Scalar::StartShift));
        (!shifts || self.ending.is_none()).then_some(())?;
        // Compiled code may bail at a wait, which is too late after a store.
        let waits = self.ending.is_some_and(|step| step.action.may_bail());
        (!waits || self.store.is_none()).then_some(())?;
        let ordered = self.order(commits)?;
        let mut steps = self.steps;
        steps.extend(self.store.into_iter().chain(ordered).chain(self.ending));
        if steps.is_empty() {
            steps.push(Step::scalar(Scalar::Check, &[], Word::ZERO));
        }
        Some(steps)
    }

    /// Puts each commit before those that overwrite its inputs, saving an input where no order
    /// does. A change of mask goes last, since any kernel may read the old one.
    fn order(&mut self, mut commits: Vec<Step>) -> Option<Vec<Step>> {
        commits.sort_by_key(Step::changes_mask);
        let mut ordered = Vec::new();
        while !commits.is_empty() {
            let is_needed = |position: usize| {
                let others = commits
                    .iter()
                    .enumerate()
                    .filter(|(other, _)| *other != position);
                let readers = others.map(|(_, step)| step).chain(&self.ending);
                readers
                    .flat_map(Step::reads)
                    .any(|home| Some(home) == commits[position].to)
            };
            let may_go = |&position: &usize| position == 0 || !commits[position].changes_mask();
            if let Some(position) = (0..commits.len()).filter(may_go).find(|&at| !is_needed(at)) {
                ordered.push(commits.remove(position));
                continue;
            }
            let old = commits[0].to?;
            let saved = self.compute(Step::copy(old))?;
            for step in commits.iter_mut().chain(&mut self.ending) {
                step.rename(old, saved);
            }
        }
        Some(ordered)
    }
}

fn is_load(step: &Step) -> bool {
    matches!(step.action, Action::Scalar(Scalar::Load { .. }))
}
