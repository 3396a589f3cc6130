//! An instruction's word as a row of boxes.

use connex_isa::{Instruction, Machine};

/// What one bit of a word is for.
#[derive(Clone, Copy, PartialEq)]
enum Use {
    Fixed,
    /// The operand's position, and the slice of its field.
    Operand(usize, usize),
    Rider,
    Unused,
}

fn use_of(machine: &Machine, instruction: &Instruction, bit: u8) -> Use {
    for (position, operand) in instruction.operands().iter().enumerate() {
        let mut slices = operand.field.0.iter();
        if let Some(slice) = slices.position(|s| (s.word_low..s.word_low + s.width).contains(&bit))
        {
            return Use::Operand(position, slice);
        }
    }
    if instruction.mask >> bit & 1 == 1 {
        Use::Fixed
    } else if instruction.takes_rider && machine.rider_mask >> bit & 1 == 1 {
        Use::Rider
    } else {
        Use::Unused
    }
}

fn label(instruction: &Instruction, purpose: Use, bits: &[u8]) -> String {
    match purpose {
        Use::Fixed => bits
            .iter()
            .map(|bit| (instruction.bits >> bit & 1).to_string())
            .collect(),
        Use::Rider => "rider".to_owned(),
        Use::Unused => "-".to_owned(),
        Use::Operand(position, slice) => {
            let operand = &instruction.operands()[position];
            let (name, slice) = (&operand.name, operand.field.0[slice]);
            let (low, high) = (slice.value_low, slice.value_low + slice.width - 1);
            match u32::from(slice.width) {
                width if width == operand.field.bits() => name.clone(),
                1 => format!("{name}[{low}]"),
                _ => format!("{name}[{high}:{low}]"),
            }
        }
    }
}

/// Two lines for the bits in `shown`: their numbers, and what they hold.
pub fn diagram(machine: &Machine, instruction: &Instruction, shown: u32) -> String {
    let bits: Vec<u8> = (0..32).rev().filter(|bit| shown >> bit & 1 == 1).collect();
    let purpose = |bit: &u8| use_of(machine, instruction, *bit);
    let (mut numbers, mut boxes) = (String::new(), String::new());
    for run in bits.chunk_by(|a, b| *a == b + 1 && purpose(a) == purpose(b)) {
        let label = label(instruction, purpose(&run[0]), run);
        let high = run[0].to_string();
        let low = run[1..]
            .last()
            .map_or(String::new(), |low| format!(" {low}"));
        let width = (label.len() + 2)
            .max(2 * run.len() - 1)
            .max(high.len() + low.len());
        numbers += &format!(" {high}{low:>0$}", width - high.len());
        boxes += &format!("|{label:^width$}");
    }
    format!("{}\n{boxes}|\n", numbers.trim_end())
}
