//! Tests on random values that an expansion does what its pattern does.
//!
//! Both sides run in one [`World`], whose registers, state and memory hold arbitrary values. They
//! must give the same value, writes and jump; only a sequence may change machine state on the way.
//! A trial in which the pattern divides by zero or jumps to a misaligned address proves nothing,
//! and is skipped.

mod world;

use connex_isa::{
    Argument, Expansion, INSTRUCTION_BYTES, Machine, Mode, Operand, Pattern, Place, Replacement,
    Step, Variable, VariableKind,
};

use world::{Cells, Outcome, World, mix};

/// Whether the expansion could be compared, or a counterexample.
pub fn expansion(machine: &Machine, expansion: &Expansion, trials: u32) -> Result<bool, String> {
    for seed in 0..trials {
        let variables = (0..).zip(&expansion.variables);
        let values: Vec<_> = variables.map(|(place, v)| sample(v, seed, place)).collect();
        let expected = World::new(machine, seed).outcome(&expansion.pattern, &values);
        if expected.undefined {
            continue;
        }
        let found = match &expansion.replacement {
            Replacement::Library(_) => return Ok(false),
            Replacement::Rewrite(pattern) => {
                Ok(World::new(machine, seed).outcome(pattern, &values))
            }
            Replacement::Sequence { temporaries, steps } => {
                let sequence = Sequence {
                    world: World::new(machine, seed),
                    variables: &values,
                    temporaries: vec![Cells::default(); temporaries.len()],
                };
                sequence.run(steps, matches!(expansion.pattern, Pattern::Value(_)))
            }
        };
        let fault = match found {
            Ok(found) if found == expected => continue,
            Ok(found) => format!("the pattern {expected}, but its replacement {found}"),
            Err(message) => message,
        };
        let inputs = expansion.variables.iter().zip(&values);
        let inputs: Vec<_> = inputs
            .map(|(v, value)| format!("{} = {value}", v.name))
            .collect();
        return Err(format!(
            "this expansion is wrong: with {}, {fault}",
            inputs.join(", ")
        ));
    }
    Ok(true)
}

/// A word that is often small, near a power of two, aligned, or equal to another variable's.
fn interesting(seed: u32, place: u32, cell: u32) -> u32 {
    let shared = mix(&[seed, cell, u32::MAX]).is_multiple_of(8);
    let key = [seed, if shared { 0 } else { place }, cell];
    let (choice, bits) = (mix(&key), mix(&[mix(&key)]));
    let sign = if choice & 8 == 0 { 1 } else { u32::MAX };
    sign.wrapping_mul(match choice % 8 {
        0 => bits % 3,
        1 => bits % 40,
        2 | 3 => (1u32 << (bits % 32))
            .wrapping_add((bits >> 8) % 3)
            .wrapping_sub(1),
        4 => bits >> ((choice >> 8) % 32),
        5 => bits & !3,
        _ => bits,
    })
}

fn sample(variable: &Variable, seed: u32, place: u32) -> Cells {
    let word = interesting(seed, place, 0);
    match variable.kind {
        VariableKind::Value(Mode::Vector) => {
            Cells::from_fn(|cell| Mode::Vector.wrap(interesting(seed, place, cell)))
        }
        VariableKind::Value(Mode::Scalar) | VariableKind::Address => Cells::same(word),
        VariableKind::Constant { min, max } => {
            Cells::same((min + i64::from(word as i32).rem_euclid(max - min + 1)) as u32)
        }
    }
}

struct Sequence<'a> {
    world: World<'a>,
    variables: &'a [Cells],
    temporaries: Vec<Cells>,
}

impl Sequence<'_> {
    /// Runs the steps so that the last one lies where the pattern does.
    fn run(mut self, steps: &[Step], has_value: bool) -> Result<Outcome, String> {
        let machine = self.world.machine;
        self.world.pc -= steps.len() as u32 * INSTRUCTION_BYTES;
        for step in steps {
            self.world.pc += INSTRUCTION_BYTES;
            let instruction = &machine[step.instruction];
            let arguments = step.arguments.iter().zip(instruction.operands());
            let operands = arguments.map(|(argument, operand)| self.operand(argument, operand));
            let operands = operands.collect::<Result<Vec<_>, _>>()?;
            for (position, value) in self.world.perform(&instruction.effects, &operands) {
                match step.arguments[usize::from(position)] {
                    Argument::Temporary(place) => self.temporaries[usize::from(place)] = value,
                    Argument::Register(register) => {
                        self.world.set(Place::Register(register), value)
                    }
                    _ => unreachable!("steps write only temporaries and named registers"),
                }
            }
        }
        Ok(self.world.finish(has_value.then(|| self.temporaries[0])))
    }

    fn operand(&self, argument: &Argument, operand: &Operand) -> Result<Cells, String> {
        let words: Vec<_> = self.variables.iter().map(|value| value.0[0]).collect();
        let value = match argument {
            Argument::Variable(place) => self.variables[usize::from(*place)],
            Argument::Temporary(place) => self.temporaries[usize::from(*place)],
            Argument::Register(register) => self.world.get(Place::Register(*register)),
            Argument::Computed(value) => Cells::same(
                value
                    .evaluate_with(&words)
                    .expect("it reads only variables"),
            ),
            Argument::Relocated(relocation, place) => {
                let target = words[usize::from(*place)];
                Cells::same(self.world.machine[*relocation].operand(target) as u32)
            }
        };
        let Some(immediate) = operand.immediate().filter(|i| !i.pc_relative) else {
            return Ok(value);
        };
        let written = i64::from(value.0[0] as i32);
        let accepted = immediate
            .accept(written)
            .map(|value| Cells::same(value as u32));
        accepted.ok_or_else(|| format!("{written} does not fit the operand `{}`", operand.name))
    }
}
