//! A small reference machine: a few active cells, and arbitrary contents wherever nothing was written.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::fmt;

use connex_isa::{
    BinaryOp, Effect, Expr, ExprKind, FaultCause, INSTRUCTION_BYTES, Machine, Mode, Pattern, Place,
    Space, StateKind,
};

const CELLS: usize = 4;

/// A vector, or a scalar in every cell.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cells(pub [u32; CELLS]);

impl Cells {
    pub fn same(word: u32) -> Cells {
        Cells([word; CELLS])
    }

    pub fn from_fn(mut cell: impl FnMut(u32) -> u32) -> Cells {
        Cells(std::array::from_fn(|index| cell(index as u32)))
    }
}

impl fmt::Display for Cells {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if *self == Cells::same(self.0[0]) {
            return write!(f, "{:#x}", self.0[0]);
        }
        write!(f, "[{}]", self.0.map(|cell| format!("{cell:#x}")).join(" "))
    }
}

/// A hash that stands in for a random number, so that every run tries the same values.
pub fn mix(words: &[u32]) -> u32 {
    let round = |hash: u64, &word: &u32| {
        let product = (hash ^ u64::from(word)).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        (product ^ product >> 29)
            .wrapping_mul(0xBF58_476D_1CE4_E5B9)
            .rotate_left(31)
    };
    (words.iter().fold(0x2545_F491_4F6C_DD1D, round) >> 16) as u32
}

/// A byte of main memory by its address, or a cell of local memory by its line and column.
type Location = (Space, u32, u32);

/// What a program could observe of a pattern or a replacement.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Outcome {
    /// Whether it divides by zero or jumps to a misaligned address.
    pub undefined: bool,
    value: Option<Cells>,
    registers: BTreeMap<String, Cells>,
    memory: BTreeMap<Location, u32>,
    jump: Option<u32>,
    /// The other effects that happened, with the values that they read.
    events: Vec<String>,
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut parts = Vec::from_iter(self.undefined.then(|| "may fault".to_owned()));
        parts.extend(self.value.map(|value| format!("gives {value}")));
        parts.extend(
            self.registers
                .iter()
                .map(|(name, value)| format!("sets {name} to {value}")),
        );
        parts.extend(
            self.memory
                .iter()
                .map(|(&(space, at, cell), value)| match space {
                    Space::Main => format!("stores {value:#x} at {at:#x}"),
                    Space::Local => format!("stores {value:#x} in cell {cell} of line {at}"),
                }),
        );
        parts.extend(self.jump.map(|target| format!("jumps to {target:#x}")));
        parts.extend(self.events.iter().map(|event| format!("does {event}")));
        match parts.is_empty() {
            true => f.write_str("does nothing"),
            false => f.write_str(&parts.join(" and ")),
        }
    }
}

pub struct World<'a> {
    pub machine: &'a Machine,
    pub pc: u32,
    seed: u32,
    written: Vec<(Place, Cells)>,
    outcome: Outcome,
    divided_by_zero: Cell<bool>,
}

impl<'a> World<'a> {
    pub fn new(machine: &'a Machine, seed: u32) -> World<'a> {
        World {
            machine,
            pc: 0x1000 + (mix(&[seed]) >> 8) * INSTRUCTION_BYTES,
            seed,
            written: Vec::new(),
            outcome: Outcome::default(),
            divided_by_zero: Cell::new(false),
        }
    }

    pub fn outcome(mut self, pattern: &Pattern, variables: &[Cells]) -> Outcome {
        let value = match pattern {
            Pattern::Value(value) => Some(self.evaluate(value, variables)),
            Pattern::Effects(effects) => {
                for (position, value) in self.perform(effects, variables) {
                    self.outcome
                        .events
                        .push(format!("set variable {position} to {value}"));
                }
                None
            }
        };
        self.outcome.undefined |= self.divided_by_zero.get();
        self.finish(value)
    }

    pub fn finish(self, value: Option<Cells>) -> Outcome {
        Outcome {
            value,
            ..self.outcome
        }
    }

    pub fn get(&self, place: Place) -> Cells {
        let arbitrary = |kind: StateKind, key: [u32; 2]| {
            Cells::from_fn(|cell| match kind {
                StateKind::Scalar => mix(&[self.seed, key[0], key[1]]),
                StateKind::Vector => mix(&[self.seed, key[0], key[1], cell]) & 0xFFFF,
                StateKind::Flag => mix(&[self.seed, key[0], key[1], cell]) & 1,
            })
        };
        let written = self.written.iter().rfind(|entry| entry.0 == place);
        written.map(|entry| entry.1).unwrap_or_else(|| match place {
            Place::Register(register) => match &self.machine[register] {
                info if info.zero => Cells::default(),
                info if info.mode == Mode::Vector => {
                    arbitrary(StateKind::Vector, [1, register.0.into()])
                }
                _ => arbitrary(StateKind::Scalar, [1, register.0.into()]),
            },
            Place::State(state) => arbitrary(self.machine[state].kind, [2, state.0.into()]),
            Place::Operand(_) => unreachable!("the caller holds operands"),
        })
    }

    pub fn set(&mut self, place: Place, mut value: Cells) {
        match place {
            Place::Register(register) if self.machine[register].zero => return,
            Place::Register(register) => {
                self.outcome
                    .registers
                    .insert(self.machine[register].name.clone(), value);
            }
            Place::State(state) if self.machine[state].kind == StateKind::Flag => {
                value.0 = value.0.map(|cell| u32::from(cell != 0));
            }
            _ => {}
        }
        self.written.push((place, value));
    }

    /// Carries out parallel effects, and gives the new values of the operands that they set.
    pub fn perform(&mut self, effects: &[Effect], operands: &[Cells]) -> Vec<(u8, Cells)> {
        let holds = |test: &Expr| self.evaluate(test, operands) != Cells::default();
        let inputs = |effect: &Effect| {
            effect
                .expressions()
                .map(|e| self.evaluate(e, operands))
                .collect()
        };
        let happening = effects
            .iter()
            .filter(|effect| effect.condition().is_none_or(holds));
        let happening: Vec<(_, Vec<_>)> =
            happening.map(|effect| (effect, inputs(effect))).collect();
        let mut results = Vec::new();
        for (effect, inputs) in happening {
            match (effect, &inputs[..]) {
                (
                    &Effect::Set {
                        place: Place::Operand(position),
                        ..
                    },
                    &[value],
                ) => {
                    results.push((position, value));
                }
                (&Effect::Set { place, .. }, &[value]) => self.set(place, value),
                (&Effect::Store { access, .. }, [.., address, value]) => {
                    for cell in 0..CELLS {
                        for (location, shift, ones) in locations(access, address.0[cell], cell) {
                            self.outcome
                                .memory
                                .insert(location, value.0[cell] >> shift & ones);
                        }
                    }
                }
                (Effect::Jump { .. }, [.., target]) => {
                    self.outcome.undefined |= !target.0[0].is_multiple_of(INSTRUCTION_BYTES);
                    self.outcome.jump.get_or_insert(target.0[0]);
                }
                (
                    Effect::Fault {
                        cause: FaultCause::DivisionByZero,
                        ..
                    },
                    _,
                ) => {
                    self.outcome.undefined = true;
                }
                _ => self.outcome.events.push(event(effect, &inputs)),
            }
        }
        results
    }

    fn evaluate(&self, expression: &Expr, operands: &[Cells]) -> Cells {
        let inputs: Vec<_> = expression
            .children()
            .map(|e| self.evaluate(e, operands))
            .collect();
        let mode = expression.mode;
        Cells::from_fn(|index| {
            let cell = index as usize;
            let input = |position: usize| inputs[position].0[cell];
            mode.wrap(match expression.kind {
                ExprKind::Const(bits) => bits,
                ExprKind::Operand(position) => operands[usize::from(position)].0[cell],
                ExprKind::Register(register) => self.get(Place::Register(register)).0[cell],
                ExprKind::State(state) => self.get(Place::State(state)).0[cell],
                ExprKind::Unary(op, _) => op.apply(mode, input(0)),
                ExprKind::Binary(op, ..) => {
                    if input(1) == 0 && (BinaryOp::DivS..=BinaryOp::RemU).contains(&op) {
                        self.divided_by_zero.set(true);
                    }
                    op.apply(mode, input(0), input(1))
                }
                ExprKind::Select(..) => input(if input(0) != 0 { 1 } else { 2 }),
                ExprKind::Splat(_) => input(0),
                ExprKind::Index if mode == Mode::Vector => index,
                ExprKind::Index => self.seed % self.machine.threads,
                ExprKind::Pc => self.pc,
                ExprKind::Load { access, signed, .. } => {
                    let parts = locations(access, input(0), cell);
                    let bits = parts.fold(0, |all, (at, shift, ones)| {
                        all | (self.load(at) & ones) << shift
                    });
                    let unused = if signed {
                        32 - 8 * u32::from(access.bytes)
                    } else {
                        0
                    };
                    ((bits << unused) as i32 >> unused) as u32
                }
                ExprKind::Reduce(reduction, _) => reduction.apply(inputs[0].0.map(|c| c as u16)),
                ExprKind::Active => 1,
                ExprKind::FirstActive => u32::from(cell == 0),
                ExprKind::ShiftRegister => mix(&[self.seed, 3, index]),
                ExprKind::Mailbox(half, _) => mix(&[self.seed, 4, half as u32, input(0)]),
                ExprKind::Counter(counter) => mix(&[self.seed, 5, counter as u32]),
            })
        })
    }

    fn load(&self, location: Location) -> u32 {
        let arbitrary = || mix(&[self.seed, 6, location.0 as u32, location.1, location.2]);
        self.outcome
            .memory
            .get(&location)
            .copied()
            .unwrap_or_else(arbitrary)
    }
}

/// The locations of an access, each with the position and mask of its bits within the value.
fn locations(
    access: connex_isa::Access,
    address: u32,
    cell: usize,
) -> impl Iterator<Item = (Location, u32, u32)> {
    let count = if access.space == Space::Main {
        access.bytes.into()
    } else {
        1
    };
    (0..count).map(move |byte| match access.space {
        Space::Main => ((Space::Main, address.wrapping_add(byte), 0), 8 * byte, 0xFF),
        Space::Local => ((Space::Local, address / 4, cell as u32), 0, 0xFFFF),
    })
}

/// An effect that the world does not model, in words that are equal when two such effects are.
fn event(effect: &Effect, inputs: &[Cells]) -> String {
    let what = match effect {
        Effect::ShiftCells {
            direction, fill, ..
        } => format!("a {direction:?} {fill:?} cell shift"),
        Effect::SetMailbox { half, .. } => format!("a write to {}", half.name()),
        Effect::Mask(connex_isa::MaskChange::Enter(_)) => "a mask_enter".to_owned(),
        Effect::Fault { cause, .. } => return format!("a fault ({})", cause.name()),
        _ => format!("{effect:?}"),
    };
    inputs
        .iter()
        .fold(what, |text, input| format!("{text} {input}"))
}
