//! Tiles: the ways to compute a pattern, drawn from the description's instructions and sequences.
//!
//! An instruction gives a tile for its main effect and one for each flag that it sets. Further
//! tiles come from putting zero in an operand and from running it under a mask.

use connex_isa::{
    Argument, Effect, Expansion, Expr, ExprKind, Immediate, Instruction, InstructionId, Machine,
    Mode, OperandKind, Place, Register, RelocationId, Replacement, StateId, VariableKind,
};

use super::Target;
use super::matcher::{MAX_HOLES, Pattern};
use super::term::{Hole, Kind, Term};
use crate::code::Opcode;

/// The cost of an instruction of the usual latency. Smaller amounts break ties.
pub const UNIT: u32 = 32;
/// The cost of a call to the library.
pub const CALL_COST: u32 = 64 * UNIT;

#[derive(Clone, Debug)]
pub struct Tile {
    pub pattern: Pattern,
    /// The mode of each register that the steps define.
    pub temporaries: Vec<Mode>,
    pub steps: Vec<Step>,
    pub outcome: Outcome,
    pub cost: u32,
}

#[derive(Clone, Debug)]
pub struct Step {
    pub opcode: Opcode,
    pub sources: Vec<Source>,
    /// What the result's register holds before, if the instruction reads that too.
    pub tied: Option<Source>,
    /// The hole of the predicate under which it runs.
    pub guard: Option<u8>,
}

/// Where an operand of a step comes from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Source {
    Hole(u8),
    Temporary(u8),
    Register(Register),
    Number(i32),
    Computed(Expr),
    Relocated(RelocationId, u8),
}

/// Where the pattern's value is once the steps have run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// It has none.
    Effect,
    /// In temporary 0.
    Result,
    /// In a register that is never allocated.
    Register(Register),
    /// The predicate holds where the flag is `set`.
    Flag { flag: StateId, set: bool },
    /// The last step is a branch, which is taken when the predicate is `taken`.
    Branch { taken: bool },
    /// In the result of this runtime function, called with the holes.
    Library(u16),
}

impl Tile {
    /// The hole of the predicate under which it runs.
    pub fn guard(&self) -> Option<usize> {
        self.steps
            .iter()
            .find_map(|step| step.guard)
            .map(usize::from)
    }
}

impl Step {
    fn new(opcode: Opcode, sources: Vec<Source>) -> Step {
        Step {
            opcode,
            sources,
            tied: None,
            guard: None,
        }
    }
}

/// The term for the effects of an instruction or an expansion that has no result.
pub fn effect_term(effects: &[Effect], link: Register) -> Option<Term> {
    let node = |kind, mode, operands: &[&Expr]| {
        let operands = operands
            .iter()
            .map(|expr| Term::of(expr))
            .collect::<Option<_>>()?;
        Some(Term::node(kind, mode, operands))
    };
    let effects: Vec<&Effect> = effects
        .iter()
        .filter(|effect| !matches!(effect, Effect::Fault { .. }))
        .collect();
    match effects[..] {
        [
            Effect::Store {
                condition: None,
                access,
                address,
                value,
            },
        ] => node(Kind::Store(access.bytes), value.mode, &[address, value]),
        [
            Effect::Jump {
                condition: None,
                target,
            },
        ] => node(Kind::Jump, Mode::Scalar, &[target]),
        [
            Effect::Set { place, .. },
            Effect::Jump {
                condition: None,
                target,
            },
        ]
        | [
            Effect::Jump {
                condition: None,
                target,
            },
            Effect::Set { place, .. },
        ] if *place == Place::Register(link) => node(Kind::Call, Mode::Scalar, &[target]),
        _ => None,
    }
}

/// The holes for an expansion's variables.
pub fn expansion_holes(expansion: &Expansion) -> Vec<Hole> {
    let holes = expansion
        .variables
        .iter()
        .map(|variable| match variable.kind {
            VariableKind::Value(mode) => Hole::Value(mode),
            VariableKind::Constant { min, max } => Hole::Number {
                min,
                max,
                scale: 1,
                lines: false,
            },
            VariableKind::Address => Hole::Known,
        });
    holes.collect()
}

/// The term for an expansion's pattern or rewrite.
pub fn expansion_term(pattern: &connex_isa::Pattern, machine: &Machine) -> Option<Term> {
    match pattern {
        connex_isa::Pattern::Value(expr) => Term::of(expr),
        connex_isa::Pattern::Effects(effects) => effect_term(effects, machine.convention.link),
    }
}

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
            self.add_expansion(expansion);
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
        } else {
            self.add_control(id, instruction);
        }
    }

    /// Branches, jumps that link through any register, and cell shifts.
    fn add_control(&mut self, id: InstructionId, instruction: &Instruction) -> Option<()> {
        match &instruction.effects[..] {
            [
                Effect::Jump {
                    condition: Some(condition),
                    target:
                        Expr {
                            kind: ExprKind::Operand(label),
                            ..
                        },
                },
            ] => {
                instruction.operands()[usize::from(*label)].immediate()?;
                let term = Term::predicate(condition)?;
                for (term, taken) in [(term.clone(), true), (term.complement(), false)] {
                    self.add_with_zeros(self.draft(id, term, Outcome::Branch { taken }, None));
                }
            }
            [
                Effect::Set {
                    place: Place::Operand(link),
                    ..
                },
                Effect::Jump {
                    condition: None,
                    target,
                },
            ]
            | [
                Effect::Jump {
                    condition: None,
                    target,
                },
                Effect::Set {
                    place: Place::Operand(link),
                    ..
                },
            ] => {
                let links = [
                    (Kind::Call, Some(self.machine.convention.link)),
                    (Kind::Jump, self.machine.zero_register()),
                ];
                for (kind, register) in links {
                    let term = Term::node(kind, Mode::Scalar, vec![Term::of(target)?]);
                    self.add_with_zeros(self.draft(
                        id,
                        term,
                        Outcome::Effect,
                        Some((*link, Source::Register(register?))),
                    ));
                }
            }
            [
                Effect::ShiftCells {
                    direction,
                    fill,
                    value,
                    count,
                },
            ] => {
                let term = Term::node(
                    Kind::Shift(*direction, *fill),
                    Mode::Vector,
                    vec![Term::of(value)?, Term::of(count)?],
                );
                let mut draft = self.draft(id, term, Outcome::Result, None);
                let (reader, instruction) = self.machine.each_instruction().find(|(_, it)| {
                    matches!(
                        it.effects[..],
                        [Effect::Set {
                            value: Expr {
                                kind: ExprKind::ShiftRegister,
                                ..
                            },
                            place: Place::Operand(0)
                        }]
                    ) && it.operands().len() == 1
                })?;
                draft.temporaries = vec![instruction.operands()[0].mode()];
                draft.steps.push(Step::new(
                    Opcode::Machine(reader),
                    vec![Source::Temporary(0)],
                ));
                self.add(draft);
            }
            _ => {}
        }
        None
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

    fn add_expansion(&mut self, expansion: &Expansion) -> Option<()> {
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
        self.add(Draft {
            term,
            holes,
            temporaries,
            steps,
            outcome,
        });
        None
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
