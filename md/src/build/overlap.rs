//! Checks that a word means at most one instruction, and that so does a line of assembly.

use connex_isa::{Instruction, Operand, OperandKind};

use crate::source::Checked;
use crate::tree::Form;

/// Operands with more values than this are taken to allow every bit pattern.
const MAX_LISTED: i64 = 256;

pub fn check(instructions: &[Instruction], headers: &[Form]) -> Checked<()> {
    let known: Vec<_> = instructions.iter().map(known_bits).collect();
    for (later, b) in instructions.iter().enumerate() {
        let (mask, bits) = known[later];
        for (earlier, a) in instructions[..later].iter().enumerate() {
            let agree = (known[earlier].1 ^ bits) & known[earlier].0 & mask == 0;
            let message = if a.name.eq_ignore_ascii_case(&b.name) && same_text(a, b) {
                format!(
                    "`{}` already takes these operands; wrap this in `(replace ...)`",
                    a.name
                )
            } else if agree && can_share(a, b) && can_share(b, a) {
                let word = known[earlier].1 | bits;
                format!(
                    "the encoding of `{}` overlaps `{}`, as in {word:#010x}",
                    b.name, a.name
                )
            } else {
                continue;
            };
            return Err(headers[later]
                .span
                .error(message)
                .see(headers[earlier].span, "defined here"));
        }
    }
    Ok(())
}

/// What an operand may put in its field, if that is a short list.
fn patterns(operand: &Operand) -> Option<Vec<u32>> {
    let insert = |value: i64| operand.field.insert(value as u32);
    match &operand.kind {
        OperandKind::Register { allowed, .. } => Some(
            allowed
                .iter()
                .map(|register| insert(register.0.into()))
                .collect(),
        ),
        OperandKind::Immediate(immediate) => {
            let values = (immediate.min..=immediate.max).step_by(immediate.scale as usize);
            let few = (immediate.max - immediate.min) / i64::from(immediate.scale) < MAX_LISTED;
            few.then(|| values.map(insert).collect())
        }
    }
}

/// The mask and value of the bits that are the same in every word of the instruction.
fn known_bits(instruction: &Instruction) -> (u32, u32) {
    let (mut mask, mut bits) = (instruction.mask, instruction.bits);
    for operand in instruction.operands() {
        let (low, high) = match &operand.kind {
            OperandKind::Register { allowed, .. } => {
                (allowed.0.trailing_zeros(), allowed.0.ilog2())
            }
            OperandKind::Immediate(immediate) => (immediate.min as u32, immediate.max as u32),
        };
        let varying = u32::MAX
            .checked_shr((low ^ high).leading_zeros())
            .unwrap_or(0);
        mask |= operand.field.insert(!varying);
        bits |= operand.field.insert(low & !varying);
    }
    (mask, bits)
}

/// Whether each operand of `a` has a value that `b` allows in the same bits.
fn can_share(a: &Instruction, b: &Instruction) -> bool {
    a.operands().iter().all(|operand| {
        let field = operand.field.mask();
        let rival = b
            .operands()
            .iter()
            .find(|other| other.field.mask() == field);
        let allowed = |&pattern: &u32| {
            (pattern ^ b.bits) & b.mask & field == 0
                && rival.is_none_or(|rival| rival.decode(pattern, 0).is_some())
        };
        patterns(operand).is_none_or(|patterns| patterns.iter().any(allowed))
    })
}

/// Whether some operands would suit both.
fn same_text(a: &Instruction, b: &Instruction) -> bool {
    let mut pairs = a.operands().iter().zip(b.operands());
    a.syntax.pieces == b.syntax.pieces
        && pairs.all(|pair| match (&pair.0.kind, &pair.1.kind) {
            (
                OperandKind::Register { allowed: a, .. },
                OperandKind::Register { allowed: b, .. },
            ) => a.0 & b.0 != 0,
            (OperandKind::Immediate(a), OperandKind::Immediate(b)) => {
                a.min <= b.max && b.min <= a.max
            }
            _ => false,
        })
}
