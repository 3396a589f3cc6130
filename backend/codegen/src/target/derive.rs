//! Draws tiles from the description's instructions and sequences.
//!
//! An instruction gives a tile for its main effect and one for each flag that it sets. Further
//! tiles come from putting zero in an operand and from running it under a mask.

use connex_isa::{
    Argument, Effect, Expansion, ExprKind, Immediate, Instruction, InstructionId, Mode,
    OperandKind, Place, Register, Replacement,
};

use super::Target;
use super::effects::{branch_condition, effect_term, expansion_holes, expansion_term, linked_jump};
use super::matcher::{MAX_HOLES, Pattern};
use super::term::{Hole, Kind, Term};
use super::tile::{CALL_COST, Outcome, Source, Step, Tile, UNIT};
use crate::code::Opcode;

/// A tile's parts, before its variants are made and priced.
#[derive(Clone)]
struct Draft {
    term: Term,
    holes: Vec<Hole>,
    temporaries: Vec<Mode>,
    steps: Vec<Step>,
    outcome: Outcome,
}

impl Target<'_> {
    pub(super) fn add_tiles(&mut self) {
        let machine = self.machine;
        for (id, instruction) in machine.each_instruction() {
            self.add_instruction(id, instruction);
        }
        for expansion in machine
            .expansions
            .iter()
            .filter(|it| it.variables.len() < MAX_HOLES)
        {
            self.expansion(expansion)
                .into_iter()
                .for_each(|draft| self.add(draft));
        }
        self.add_pseudo_tiles();
    }

    fn add_instruction(&mut self, id: InstructionId, instruction: &Instruction) {
        let traits = &self.traits[usize::from(id.0)];
        if let Some((position, value)) = instruction.result().filter(|_| traits.computes) {
            if let Some(term) = Term::of(value) {
                self.add_with_zeros(self.draft(
                    id,
                    term,
                    Outcome::Result,
                    Some((position, Source::Temporary(0))),
                ));
            }
            for (place, value) in instruction.sets() {
                if let (Place::State(flag), Some(term)) = (place, Term::predicate(value))
                    && self.masks.tests(flag)
                {
                    for (term, set) in [(term.clone(), true), (term.complement(), false)] {
                        self.add(self.draft(
                            id,
                            term,
                            Outcome::Flag { flag, set },
                            Some((position, Source::Temporary(0))),
                        ));
                    }
                }
            }
        } else if let Some(term) = effect_term(&instruction.effects, self.machine.convention.link) {
            self.add_with_zeros(self.draft(id, term, Outcome::Effect, None));
        } else if let Some(shift) = self.shift(id) {
            self.add(shift);
        } else {
            self.add_control(id, instruction);
        }
    }

    /// Branches, and jumps that link through any register.
    fn add_control(&mut self, id: InstructionId, instruction: &Instruction) {
        if let Some((term, _)) = branch_condition(instruction) {
            for (term, taken) in [(term.clone(), true), (term.complement(), false)] {
                self.add_with_zeros(self.draft(id, term, Outcome::Branch { taken }, None));
            }
        } else if let Some((Place::Operand(link), target)) = linked_jump(&instruction.effects) {
            let links = [
                (Kind::Call, Some(self.machine.convention.link)),
                (Kind::Jump, self.machine.zero_register()),
            ];
            for (kind, register) in links {
                let (Some(register), Some(target)) = (register, Term::of(target)) else {
                    continue;
                };
                let term = Term::node(kind, Mode::Scalar, vec![target]);
                self.add_with_zeros(self.draft(
                    id,
                    term,
                    Outcome::Effect,
                    Some((link, Source::Register(register))),
                ));
            }
        }
    }

    /// An instruction that starts a cell shift, followed by the one that reads its result.
    fn shift(&self, id: InstructionId) -> Option<Draft> {
        let [
            Effect::ShiftCells {
                direction,
                fill,
                value,
                count,
            },
        ] = &self.machine[id].effects[..]
        else {
            return None;
        };
        let term = Term::node(
            Kind::Shift(*direction, *fill),
            Mode::Vector,
            vec![Term::of(value)?, Term::of(count)?],
        );
        let (reader, _) = self.machine.each_instruction().find(|(_, it)| {
            it.operands().len() == 1
                && it.effects.len() == 1
                && it
                    .result()
                    .is_some_and(|(_, value)| value.kind == ExprKind::ShiftRegister)
        })?;
        let mut draft = Draft {
            temporaries: vec![Mode::Vector],
            ..self.draft(id, term, Outcome::Result, None)
        };
        draft.steps.push(Step::new(
            Opcode::Machine(reader),
            vec![Source::Temporary(0)],
        ));
        Some(draft)
    }

    /// One instruction whose operands are the term's holes, except for the one that it `writes`.
    fn draft(
        &self,
        id: InstructionId,
        term: Term,
        outcome: Outcome,
        writes: Option<(u8, Source)>,
    ) -> Draft {
        let instruction = &self.machine[id];
        let operands = instruction.operands();
        let is_used = |position: u8| term.holes() >> position & 1 == 1;
        let read = |position: u8| {
            let operand = &operands[usize::from(position)];
            let alike = |&other: &u8| {
                let candidate = &operands[usize::from(other)];
                is_used(other)
                    && candidate.immediate().is_none()
                    && candidate.mode() == operand.mode()
            };
            match operand.kind {
                _ if is_used(position) => Source::Hole(position),
                OperandKind::Immediate(_) => Source::Number(operand.first_value() as i32),
                // The operand does not matter, so it is given a register that is live anyway.
                OperandKind::Register { .. } => (0..operands.len() as u8).find(alike).map_or(
                    Source::Register(Register(operand.first_value() as u8)),
                    Source::Hole,
                ),
            }
        };
        let mut step = Step::new(
            Opcode::Machine(id),
            (0..operands.len() as u8).map(read).collect(),
        );
        let mut temporaries = Vec::new();
        if let Some((position, destination)) = writes {
            if destination == Source::Temporary(0) {
                temporaries.push(operands[usize::from(position)].mode());
            }
            let before = std::mem::replace(&mut step.sources[usize::from(position)], destination);
            step.tied = is_used(position).then_some(before);
        }
        let holes = operands.iter().map(|operand| match operand.immediate() {
            Some(immediate) => self.immediate_hole(immediate),
            None => Hole::Value(operand.mode()),
        });
        Draft {
            holes: holes.collect(),
            term,
            temporaries,
            steps: vec![step],
            outcome,
        }
    }

    fn immediate_hole(&self, immediate: &Immediate) -> Hole {
        if immediate.pc_relative {
            return Hole::Label;
        }
        let plain = immediate
            .relocations
            .iter()
            .any(|&id| self.machine[id].operator.is_none());
        let reach = self
            .machine
            .array
            .is_some_and(|array| 8 * i64::from(array.lines) <= immediate.max.min(-immediate.min));
        Hole::Number {
            min: immediate.min,
            max: immediate.max,
            scale: immediate.scale,
            lines: plain && reach,
        }
    }

    /// Adds the tile, and the simpler ones that a zero offset or the zero register makes of it.
    fn add_with_zeros(&mut self, draft: Draft) {
        let addresses = draft.outcome == Outcome::Effect
            || matches!(draft.term.root(), Some((Kind::Load { .. }, _)));
        for (hole, kind) in (0..draft.holes.len() as u8).zip(&draft.holes).rev() {
            let zero = match *kind {
                Hole::Value(Mode::Scalar) => self.machine.zero_register().map(Source::Register),
                Hole::Number {
                    min: ..=0,
                    max: 0..,
                    ..
                } if addresses || draft.term.size() == 3 => Some(Source::Number(0)),
                _ => None,
            };
            let Some(zero) = zero else { continue };
            let term = draft.term.with_zero(hole);
            if term.size() < draft.term.size() && draft.steps[0].tied.is_none() {
                let mut variant = Draft {
                    term,
                    ..draft.clone()
                };
                let sources = variant.steps[0].sources.iter_mut();
                sources
                    .filter(|source| **source == Source::Hole(hole))
                    .for_each(|source| *source = zero.clone());
                self.add(variant);
            }
        }
        self.add(draft);
    }

    fn expansion(&mut self, expansion: &Expansion) -> Option<Draft> {
        let term = expansion_term(&expansion.pattern, self.machine)?;
        let holes = expansion_holes(expansion);
        let has_result = matches!(expansion.pattern, connex_isa::Pattern::Value(_));
        let (temporaries, steps, outcome) = match &expansion.replacement {
            Replacement::Rewrite(_) => return None,
            Replacement::Library(name) => {
                let (_, mode) = term.root().filter(|_| has_result)?;
                self.runtime.push(name.clone());
                (
                    vec![mode],
                    Vec::new(),
                    Outcome::Library(self.runtime.len() as u16 - 1),
                )
            }
            Replacement::Sequence { temporaries, steps } => {
                let steps = steps.iter().map(|step| {
                    let sources = step.arguments.iter().map(|argument| match argument {
                        Argument::Variable(hole) => Source::Hole(*hole),
                        Argument::Temporary(number) => Source::Temporary(*number),
                        Argument::Register(register) => Source::Register(*register),
                        Argument::Computed(expr) => Source::Computed(expr.clone()),
                        Argument::Relocated(relocation, hole) => {
                            Source::Relocated(*relocation, *hole)
                        }
                    });
                    Step::new(Opcode::Machine(step.instruction), sources.collect())
                });
                (
                    temporaries.clone(),
                    steps.collect(),
                    if has_result {
                        Outcome::Result
                    } else {
                        Outcome::Effect
                    },
                )
            }
        };
        Some(Draft {
            term,
            holes,
            temporaries,
            steps,
            outcome,
        })
    }

    fn add_pseudo_tiles(&mut self) {
        let mut add = |term, holes: &[Hole], mode, steps, outcome| {
            self.add(Draft {
                term,
                holes: holes.to_vec(),
                temporaries: vec![mode],
                steps,
                outcome,
            });
        };
        for mode in [Mode::Scalar, Mode::Vector] {
            let step = Step::new(Opcode::Define, vec![Source::Temporary(0)]);
            add(
                Term::Node(Kind::Undefined, mode, vec![]),
                &[],
                mode,
                vec![step],
                Outcome::Result,
            );
        }
        let select = Step {
            guard: Some(0),
            ..Step::new(
                Opcode::Select,
                vec![Source::Temporary(0), Source::Hole(1), Source::Hole(2)],
            )
        };
        let term = Term::Node(Kind::Select, Mode::Vector, (0..3).map(Term::Hole).collect());
        add(
            term,
            &[Hole::Value(Mode::Vector); 3],
            Mode::Vector,
            vec![select],
            Outcome::Result,
        );
        if let Some(zero) = self.machine.zero_register() {
            let (holes, temporaries, steps) = Default::default();
            self.add(Draft {
                term: Term::Number(0),
                holes,
                temporaries,
                steps,
                outcome: Outcome::Register(zero),
            });
        }
    }

    fn add(&mut self, draft: Draft) {
        if let Some(masked) = masked(&draft) {
            self.add(masked);
        }
        let mut cost = draft.steps.iter().map(|step| self.step_cost(step)).sum();
        match (draft.outcome, &draft.steps[..]) {
            (Outcome::Library(_), _) => cost = CALL_COST,
            // An instruction that checks its operands would stop a program that is right.
            (Outcome::Result | Outcome::Flag { .. }, steps)
                if !draft.term.has(Kind::may_fault)
                    && steps.iter().any(|step| self.step_traits(step).may_fault) =>
            {
                cost = 2 * CALL_COST
            }
            (Outcome::Result, [step])
                if step
                    .sources
                    .iter()
                    .any(|it| matches!(it, Source::Register(_))) =>
            {
                cost += 1
            }
            // A flag that repeats the result can be set again from that alone.
            (Outcome::Flag { flag, .. }, [step])
                if self.flag_of_result(step.opcode, flag).is_none() =>
            {
                cost += 1
            }
            _ => {}
        }
        let Draft {
            term,
            holes,
            temporaries,
            steps,
            outcome,
        } = draft;
        let pattern = Pattern::new(term, holes);
        let number = self.tiles.len() as u16;
        match (pattern.term.root(), &pattern.term) {
            (Some(root), _) => self.tiles_by_root.entry(root).or_default().push(number),
            (None, Term::Hole(hole)) if !pattern.holes[usize::from(*hole)].is_constant() => {
                self.copies.push(number)
            }
            (None, _) => self.constants.push(number),
        }
        self.tiles.push(Tile {
            is_glued: self.is_glued(&steps),
            late: self.late(&steps, &temporaries, outcome),
            pattern,
            temporaries,
            steps,
            outcome,
            cost,
        });
    }

    pub fn step_cost(&self, step: &Step) -> u32 {
        match step.opcode {
            Opcode::Machine(id) => {
                let instruction = &self.machine[id];
                let mut time = UNIT * instruction.latency / self.machine.latency.max(1);
                if self.traits_of(id).on_array {
                    // Array code is often shared among threads, which issue during each other's stalls.
                    time -= time.saturating_sub(UNIT) * (self.machine.threads - 1)
                        / self.machine.threads;
                }
                time + u32::from(!instruction.takes_rider)
                    + if step.tied.is_some() { UNIT / 8 } else { 0 }
            }
            // It usually becomes a mask on the instruction that computes one of its operands.
            Opcode::Select => UNIT * 3 / 4,
            _ => 0,
        }
    }
}

/// The variant of an array store or reduction that runs under a predicate.
fn masked(draft: &Draft) -> Option<Draft> {
    let Term::Node(kind, mode, operands) = &draft.term else {
        return None;
    };
    let kind = match (*kind, *mode) {
        (Kind::Store(_), Mode::Vector) => Kind::StoreWhere,
        (Kind::Reduce(op), _) => Kind::ReduceWhere(op),
        _ => return None,
    };
    // The mask would also narrow a reduction among its operands.
    let reduces = |term: &Term| term.has(|kind| matches!(kind, Kind::Reduce(_)));
    if operands.iter().any(reduces) {
        return None;
    }
    let hole = draft.holes.len() as u8;
    let mut variant = draft.clone();
    let [step] = &mut variant.steps[..] else {
        return None;
    };
    step.guard = Some(hole);
    variant.holes.push(Hole::Value(Mode::Vector));
    variant.term = Term::Node(
        kind,
        *mode,
        operands.iter().cloned().chain([Term::Hole(hole)]).collect(),
    );
    Some(variant)
}
